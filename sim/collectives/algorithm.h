/* What a collective algorithm is, and the parts that algorithms are built from. Private to this
 * folder.
 *
 * An algorithm has one function that sizes its edges, returns their closed-form cost and, if given
 * a plan, adds the same edges to it, so that the two forms cannot drift apart. Every edge has a
 * rate, and the rates on one link add up to no more than it carries.
 *
 * NCCL's channels that enter a domain by the same NIC are merged into one "lane". On the fabric
 * they stay separate flows. */
#ifndef WEFT_COLLECTIVES_ALGORITHM_H
#define WEFT_COLLECTIVES_ALGORITHM_H

#include "collectives/collective.h"
#include "collectives/group_layout.h"
#include "collectives/protocol.h"

#include <math.h>

typedef struct {
    const Machine *machine;
    const CollectiveConfig *config;
    const Collective *collective;
    const GroupLayout *layout; /* of at least two members */
    const Protocol *protocol;
    int64_t tuned_bytes;
    TransferPlan *plan; /* NULL if only the cost is wanted */
} Schedule;

typedef enum {
    FIT_NEVER,
    FIT_ON_REQUEST, /* only if a key asks for this algorithm or protocol */
    FIT_AUTOMATIC
} Fit;

typedef struct {
    AlgorithmKind kind;
    Fit (*fit)(const Schedule *schedule);
    /* launch_ps holds only the time before and after the plan that is the algorithm's own. */
    CollectiveCost (*build)(const Schedule *schedule);
    /* How many times collectives.ramp_us applies; NULL for once. */
    double (*ramps)(const Schedule *schedule);
} Algorithm;

extern const Algorithm ring_algorithm;
extern const Algorithm chain_algorithm;
extern const Algorithm tree_algorithm;
extern const Algorithm hierarchical_algorithm;
extern const Algorithm nvls_algorithm;
extern const Algorithm sharp_algorithm;
extern const Algorithm all_to_all_algorithm;
extern const Algorithm send_algorithm;

typedef struct {
    double count; /* fractional, so that time is continuous in size */
    uint32_t lanes;
    uint32_t connections;    /* of one lane on the fabric */
    double lane_bytes_per_s; /* that a lane's channels can move */
} Channels;

/* As many as the size warrants, at channel_bytes each. */
Channels schedule_channels(const Schedule *schedule, int64_t channel_bytes);

static inline bool schedule_spans_domains(const Schedule *schedule)
{
    return schedule->layout->domain_count > 1;
}

/* The collective's size with the protocol's flags. */
static inline double schedule_wire_bytes(const Schedule *schedule)
{
    return (double)schedule->collective->bytes / schedule->protocol->payload_share;
}

/* What the proxy thread takes for one message over the fabric. It posts them one by one. */
static inline SimTime schedule_proxy_ps(const Schedule *schedule)
{
    return schedule->config->proxy_ps * schedule->protocol->proxy_turns;
}

/* The software latency of one hop. */
SimTime schedule_hop_ps(const Schedule *schedule, TransferPath path);

/* What one NIC, or one GPU's NVLink, carries at most. */
double schedule_link_bytes_per_s(const Schedule *schedule, TransferPath path);

/* At least one. The margin keeps a size that divides evenly from being rounded up. */
static inline double whole_bytes(double bytes)
{
    return fmax(1, ceil(bytes - 1e-6));
}

/* One edge of a graph: `flows` equal transfers side by side. Sizes and rates are those of one. */
typedef struct {
    TransferPath path;
    uint32_t flows;
    int64_t bytes;
    int64_t chunk_bytes;
    double bytes_per_s;
    SimTime latency_ps;
} Edge;

/* An edge that carries `bytes` in all, in `chunks` equal chunks, at bytes_per_s in all and no
 * faster. Each chunk of each flow is rounded up to a whole byte. */
Edge edge_new(const Schedule *schedule, TransferPath path, uint32_t connections, double bytes,
              int64_t chunks, double bytes_per_s);

static inline int64_t edge_total_bytes(const Edge *edge)
{
    return edge->bytes * edge->flows;
}

/* From one chunk's start to the next one's. */
static inline double edge_chunk_ps(const Edge *edge)
{
    return (double)edge->chunk_bytes / edge->bytes_per_s * (double)PS_PER_S;
}

/* From the first chunk's start to the end of the last one's turn. */
static inline double edge_busy_ps(const Edge *edge)
{
    return (double)edge->bytes / edge->bytes_per_s * (double)PS_PER_S;
}

/* From a chunk's release to its delivery. */
double edge_hop_ps(const Schedule *schedule, const Edge *edge);

/* From the first chunk's release to the last one's delivery, if none waits for another edge. */
static inline double edge_whole_ps(const Schedule *schedule, const Edge *edge)
{
    return edge_busy_ps(edge) - edge_chunk_ps(edge) + edge_hop_ps(schedule, edge);
}

/* The transfers of one edge in a plan; none if count is 0. */
typedef struct {
    uint32_t first;
    uint32_t count;
} EdgeHandle;

/* Adds the edge between two positions. Edges of one channel between the same two NICs share their
 * queue pairs. */
EdgeHandle edge_add(const Schedule *schedule, const Edge *edge, uint32_t from, uint32_t to,
                    uint32_t channel);

/* As transfer_plan_depend: flow by flow if both have as many, else each on all. */
void edge_depend(const Schedule *schedule, EdgeHandle before, EdgeHandle after,
                 int32_t lead_chunks);

/* How many chunks a chain or tree cuts each channel's data into: as wanted, as far as the protocol
 * has chunks of that size. */
int64_t schedule_pipeline_chunks(const Schedule *schedule, const Channels *channels,
                                 uint32_t wanted);

/* A cost whose bottleneck is busy for busy_ps of run_ps. */
CollectiveCost cost_of_run(double run_ps, double busy_ps);

/* Shared between algorithms: a ring, and a double binary tree, over the domains' gateways alone.
 * The tree all-reduces at most local_bytes_per_s. */
CollectiveCost ring_across_domains(const Schedule *schedule);
CollectiveCost tree_across_domains(const Schedule *schedule, double local_bytes_per_s);

/* Whether the NVLink switch can reduce for this group, what it all-reduces a second, and its
 * latency. */
bool nvls_available(const Schedule *schedule);
double nvls_bytes_per_s(const Schedule *schedule);
SimTime nvls_latency_ps(const Schedule *schedule);

/* What sends and all-to-alls have in common: the protocols for a message of this size, the rate
 * of one link and of the channels to one peer, a message as an edge, and the time in which the
 * receiver says that it is ready. */
Fit send_fit(const Schedule *schedule, double peer_bytes);
double send_bytes_per_s(const Schedule *schedule, TransferPath path);
double send_peer_bytes_per_s(const Schedule *schedule, double peer_bytes);
Edge send_edge(const Schedule *schedule, TransferPath path, uint32_t connections, double bytes,
               double bytes_per_s);
SimTime send_handshake_ps(const Schedule *schedule);

#endif
