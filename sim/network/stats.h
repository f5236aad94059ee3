/* What the packet engine saw, summed over any number of network_collect calls. Counts are real
 * numbers because each call weights its own. */
#ifndef WEFT_NETWORK_STATS_H
#define WEFT_NETWORK_STATS_H

#include "topology/topology.h"

/* Bins are logarithmic, 32 to an octave, so a quantile is good to about 2%. */
enum { HISTOGRAM_OCTAVE_BITS = 5, HISTOGRAM_BINS = 48 << HISTOGRAM_OCTAVE_BITS };

typedef struct {
    double counts[HISTOGRAM_BINS];
    double max;
} Histogram;

/* All zero for an empty histogram. */
typedef struct {
    double median;
    double p99;
    double max;
} Quantiles;

/* A switch port that had a queue when sampled. */
typedef struct {
    SimTime time_ps;
    uint32_t port; /* of the topology */
    int64_t bytes;
} QueueSample;

/* The payload that an unfinished fabric transfer delivered in the period that ends at time_ps. */
typedef struct {
    SimTime time_ps;
    uint64_t tag; /* of its plan */
    uint32_t transfer;
    uint32_t source; /* hosts */
    uint32_t destination;
    double gbps;
} RateSample;

/* A fabric transfer that has been delivered. */
typedef struct {
    uint64_t tag; /* of its plan */
    uint32_t transfer;
    uint32_t source; /* hosts */
    uint32_t destination;
    int64_t bytes;
    SimTime start_ps; /* when its first chunk could leave */
    SimTime end_ps;
} TransferRecord;

/* Each series stops at this many samples, and sets series_truncated. */
enum { SERIES_SAMPLES_MAX = 2000000 };

typedef struct NetworkStats NetworkStats;

struct NetworkStats {
    double data_packets; /* delivered, not counting duplicates */
    double bytes_asked;  /* payload of the fabric transfers submitted */
    double bytes_delivered;
    double switch_hops; /* passages of a data packet through a switch */
    double acks;        /* congestion notifications and negative ones included */
    double drops;
    double trims;
    double ecn_marks; /* packets that arrived marked */
    double pauses;
    double retransmissions;
    double timeouts;
    double detours; /* delivered packets that left the minimal routes */
    double notifications;
    Histogram queue_bytes; /* the queue that a packet found at each switch port */
    Histogram latency_ns;  /* from a packet's first bit sent to its last received */
    double *busy_ps;       /* for each port of the topology; NULL before the first collect */
    uint32_t port_count;
    /* Filled when network.series_us is set. Times count from the network's last reset. */
    GArray *queue_series;     /* QueueSample */
    GArray *rate_series;      /* RateSample */
    GArray *transfer_records; /* TransferRecord, plan by plan, with record_transfers */
    bool series_truncated;
};

NetworkStats *network_stats_new(void);
void network_stats_free(NetworkStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetworkStats, network_stats_free)

/* Inline for the packet path: the exponent and leading bits of a float are a logarithm. */
static inline uint32_t histogram_bin(float value)
{
    const union {
        float real;
        uint32_t bits;
    } shifted = {value + 1.0F};
    return (shifted.bits >> (23 - HISTOGRAM_OCTAVE_BITS)) - (127U << HISTOGRAM_OCTAVE_BITS);
}

Quantiles histogram_quantiles(const Histogram *histogram);

/* The share of duration_ps for which a port was sending. */
double network_stats_utilisation(const NetworkStats *stats, uint32_t port, SimTime duration_ps);

typedef struct {
    uint32_t ports; /* working ones; the rest is 0 if there are none */
    double mean;
    double max;
} TierUtilisation;

TierUtilisation network_stats_tier(const NetworkStats *stats, const Topology *topology,
                                   LinkTier tier, SimTime duration_ps);

/* Fills `ports` with the busiest, at most `limit` and none idle, and returns how many. */
uint32_t network_stats_hottest(const NetworkStats *stats, uint32_t limit, uint32_t *ports);

#endif
