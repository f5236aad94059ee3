/* How the fabric is run: load balancing, flow control, loss recovery and congestion control.
 * network_params documents each field; each load balancer and congestion control has its own keys.
 * Fill a NetworkConfig from that table, then resolve it. */
#ifndef WEFT_NETWORK_CONFIG_H
#define WEFT_NETWORK_CONFIG_H

#include "core/error.h"
#include "core/param.h"
#include "core/units.h"
#include "topology/graph.h"

typedef struct CongestionControl CongestionControl;
typedef struct NetworkConfig NetworkConfig;

enum { TRAFFIC_CLASSES_MAX = 4, CONTROL_PACKET_BYTES = 64 };
/* The most load balancers, or congestion controls, with those of plug-ins. */
enum { POLICIES_MAX = 32 };

/* A timeout doubles at most this many times in a row. */
enum { BACKOFF_MAX = 6 };

/* How long NCCL tries before it gives a connection up: 7 retries of 4.3 s. */
#define CONNECTION_PATIENCE_PS (30 * PS_PER_S)

/* How a load balancer spreads one queue pair over the candidate routes. */
typedef enum {
    SPREAD_BY_HASH,        /* one path: see paths.h */
    SPREAD_BY_DESTINATION, /* one path, the same for all who send to a host */
    SPREAD_EVENLY,         /* an equal share on each candidate, blind to load */
    SPREAD_BY_LOAD
} FlowSpread;

typedef enum {
    DETOURS_AUTO = PARAM_AUTO,
    DETOURS_MINIMAL,
    DETOURS_VALIANT,
    DETOURS_UGAL,
    DETOURS_PROGRESSIVE,
    DETOURS_OMNIWAR, /* to a switch it is progressive, on other candidates */
    DETOURS_COUNT
} Detours;

typedef enum {
    FLOW_CONTROL_CREDIT,
    FLOW_CONTROL_PFC,
    FLOW_CONTROL_LOSSY,
    FLOW_CONTROL_COUNT
} FlowControl;

typedef enum {
    RECOVERY_AUTO = PARAM_AUTO,
    RECOVERY_NONE,
    RECOVERY_GO_BACK_N,
    RECOVERY_SELECTIVE
} Recovery;

/* NULL-terminated, by value. */

extern const char *const detours_names[];
extern const char *const flow_control_names[];

typedef struct {
    int64_t min_bytes;
    int64_t max_bytes;
    double max_probability;
    double at_gbps; /* the rate that given thresholds are for; 0 if they are for any */
} EcnConfig;

typedef struct {
    double alpha;
    int64_t xoff_bytes; /* 0: alpha times the free shared buffer */
    int64_t xon_gap_bytes;
    int64_t headroom_bytes;
    SimTime response_ps;
} PfcConfig;

struct NetworkConfig {
    int32_t routing; /* in load_balancers */
    Detours detours;
    FlowControl flow_control;
    Recovery recovery;
    int32_t congestion; /* in congestion_controls */
    int32_t trimming;
    int32_t traffic_classes;
    int32_t virtual_lanes;
    int32_t reorder_packets; /* 0: a gap is never taken for a loss */
    int32_t ack_packets;     /* 0: no acknowledgements are simulated */
    int64_t mtu_bytes;
    int64_t header_bytes;
    int64_t buffer_bytes;
    int64_t adaptive_bytes;
    int64_t detour_bias_bytes;
    SimTime cnp_interval_ps;
    SimTime timeout_ps;
    SimTime convergence_ps;
    int64_t border_buffer_bytes;
    int32_t retries; /* PARAM_AUTO: as many as fit in CONNECTION_PATIENCE_PS */
    double loss_rate;
    SimTime series_ps; /* 0: no time series */
    EcnConfig ecn;
    PfcConfig pfc;
    PolicySettings routing_settings;
    PolicySettings congestion_settings;
    bool cut_through;
    /* No keys: resolving sets them. See limits.h for what stays "auto". */
    SimTime local_round_trip_ps;   /* the longest of the paths that have no long cable */
    SimTime longest_round_trip_ps; /* of all */
    bool loses;                    /* a packet may be dropped or trimmed */
    bool links_lose;               /* a link may go down, or corrupt a packet */
    bool record_transfers;         /* no key: fills NetworkStats.transfer_records */
    /* No key: a program's own control, which takes the place of `congestion`. */
    const CongestionControl *custom_control;
};

extern const ParamTable network_params;

/* The candidates that the fabric must be built with. The config need not be resolved. */
RouteSet network_config_route_set(const NetworkConfig *config);

/* Replaces every "auto" that means the same for all links and paths, and refuses a mix that makes
 * no sense, with the reason. */
bool network_config_resolve(NetworkConfig *config, const Topology *topology, GError **error);

/* The rest take a resolved config. */

/* The payload that a NIC's links carry, after headers. */
double network_payload_bytes_per_s(const NetworkConfig *config, const Topology *topology);

/* What one full packet takes from host to host over one switch. */
SimTime network_hop_latency_ps(const NetworkConfig *config, const Topology *topology);

/* The wait after so many timeouts in a row. */
static inline SimTime network_backoff_ps(SimTime timeout_ps, uint32_t timeouts)
{
    return timeout_ps << MIN(timeouts, BACKOFF_MAX);
}

/* Whether a connection goes on after so many timeouts in a row, of which the first took timeout_ps.
 */
bool network_has_retries_left(const NetworkConfig *config, uint32_t timeouts, SimTime timeout_ps);

FlowSpread network_config_spread(const NetworkConfig *config);

/* Whether a flow's path follows its hash, so that two flows placed alike may fare differently. */
bool network_config_hashes_paths(const NetworkConfig *config);

/* Whether the load balancer of that name draws one path for each flow from the seed. */
bool network_routing_draws_paths(const char *name);

/* Whether a flow's packets take different paths, and so overtake each other. */
bool network_config_scatters(const NetworkConfig *config);

/* The program's own control, or the one that `congestion` names, with its settings. */
CongestionControl network_config_control(const NetworkConfig *config);

/* Adds what the user should know of a config that does run: char *, for the array to free. */
void network_config_notes(const NetworkConfig *config, const Topology *topology, GPtrArray *notes);

#endif
