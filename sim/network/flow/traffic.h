/* The collectives of all jobs as loads on the real links, group by group. Collectives of one
 * communicator that differ only in size have one pattern, and share their loads.
 *
 * Adaptive routes depend on what else runs, so a pattern may have two routings: one balanced for
 * all groups of the communicator at once, and one for those of the same pipeline stage alone. */
#ifndef WEFT_NETWORK_FLOW_TRAFFIC_H
#define WEFT_NETWORK_FLOW_TRAFFIC_H

#include "network/flow/fluids.h"
#include "network/jobs/job_index.h"

typedef struct FlowTraffic FlowTraffic;

typedef enum {
    TRAFFIC_BY_PORT = 1,   /* every port is a link of its own */
    TRAFFIC_MAY_BE_CUT = 2 /* a group that lacks a route gets no loads, where else it is an error */
} TrafficFlags;

/* `topology` is the job index's, or the same with other routes and rates. */
FlowTraffic *flow_traffic_new(const JobIndex *job_index, const Topology *topology, unsigned flags,
                              GError **error);
void flow_traffic_free(FlowTraffic *traffic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowTraffic, flow_traffic_free)

/* Whether some group lacks a route. */
bool flow_traffic_is_cut(const FlowTraffic *traffic);
uint32_t flow_traffic_link_count(const FlowTraffic *traffic);
uint32_t flow_traffic_link_of_port(const FlowTraffic *traffic, uint32_t port);
uint32_t flow_traffic_routing_count(const FlowTraffic *traffic, uint32_t group);
/* The first routing of the collective's pattern; the second follows it. */
uint32_t flow_traffic_routing(const FlowTraffic *traffic, uint32_t group, uint32_t spec);
/* NULL if the pattern stays inside a domain, or needs no second routing. */
const LinkLoads *flow_traffic_loads(const FlowTraffic *traffic, uint32_t group, uint32_t routing);
/* Equal for groups whose transfers have the same latencies. */
uint64_t flow_traffic_latency_hash(const FlowTraffic *traffic, uint32_t group);

/* `plan` is the collective's, with each transfer cut to `share` of its bytes. */
FluidOperation flow_traffic_operation(FlowTraffic *traffic, uint32_t group, uint32_t spec,
                                      const TransferPlan *plan, double share);

/* The longest that a packet of the plan takes from host to host on an empty fabric. */
SimTime flow_traffic_latency_ps(FlowTraffic *traffic, const TransferPlan *plan);

#endif
