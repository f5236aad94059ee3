/* Broadcast and reduce, which NCCL runs on its rings: chunks are pipelined along a ring that is
 * cut open at the first member, away from it or towards it. */
#include "collectives/algorithm.h"

#include <math.h>

/* Enough that little of the time goes into filling the chain; our estimate. */
enum { CHUNKS_PER_HOP = 16 };

typedef struct {
    Channels channels;
    Edge fabric;
    Edge nvlink;
    uint32_t root; /* position */
} Chain;

/* Extends a lane by an edge, given in the direction of a broadcast. */
static void extend(const Schedule *schedule, const Edge *edge, uint32_t from, uint32_t to,
                   uint32_t lane, EdgeHandle *last)
{
    const EdgeHandle nearer_root = *last;
    if (schedule->collective->kind == COLLECTIVE_BROADCAST) {
        *last = edge_add(schedule, edge, from, to, lane);
        edge_depend(schedule, nearer_root, *last, 0);
    } else {
        *last = edge_add(schedule, edge, to, from, lane);
        edge_depend(schedule, *last, nearer_root, 0);
    }
}

static void add_lane(const Schedule *schedule, const Chain *chain, uint32_t lane)
{
    const GroupLayout *layout = schedule->layout;
    EdgeHandle last = {0};
    uint32_t previous = 0;
    for (uint32_t index = 0; index < layout->domain_count; index++) {
        const GroupDomain *domain = &layout->domains[index];
        const uint32_t gateway = group_layout_gateway(layout, index, lane, chain->channels.lanes);
        if (index > 0) {
            extend(schedule, &chain->fabric, previous, gateway, lane, &last);
        }
        const uint32_t entry = index == 0 ? chain->root : gateway;
        for (uint32_t step = 0; step + 1 < domain->size; step++) {
            extend(schedule, &chain->nvlink, group_domain_step(domain, entry, step),
                   group_domain_step(domain, entry, step + 1), lane, &last);
        }
        previous = gateway;
    }
}

static CollectiveCost build(const Schedule *schedule)
{
    const GroupLayout *layout = schedule->layout;
    const uint32_t fabric_hops = layout->domain_count - 1;
    const uint32_t nvlink_hops = layout->size - layout->domain_count;
    Chain chain = {.channels = schedule_channels(schedule, schedule->protocol->channel_bytes)};
    const uint32_t lanes = chain.channels.lanes;
    double rate = chain.channels.lane_bytes_per_s;
    if (fabric_hops > 0) {
        rate = fmin(rate, schedule_link_bytes_per_s(schedule, PATH_FABRIC));
    }
    if (nvlink_hops > 0) {
        rate = fmin(rate, schedule_link_bytes_per_s(schedule, PATH_SCALE_UP) / lanes);
    }
    const double bytes = schedule_wire_bytes(schedule) / lanes;
    const int64_t chunks =
        schedule_pipeline_chunks(schedule, &chain.channels, (layout->size - 1) * CHUNKS_PER_HOP);
    chain.fabric = edge_new(schedule, PATH_FABRIC, chain.channels.connections, bytes, chunks, rate);
    chain.nvlink = edge_new(schedule, PATH_SCALE_UP, 1, bytes, chunks, rate);
    while (layout->members[chain.root] != 0) {
        chain.root++;
    }
    for (uint32_t lane = 0; schedule->plan != NULL && lane < lanes; lane++) {
        add_lane(schedule, &chain, lane);
    }

    const Edge *slowest = fabric_hops > 0 ? &chain.fabric : &chain.nvlink;
    const double first_chunk_ps = fabric_hops * edge_hop_ps(schedule, &chain.fabric) +
                                  nvlink_hops * edge_hop_ps(schedule, &chain.nvlink);
    CollectiveCost cost = cost_of_run(
        first_chunk_ps + edge_busy_ps(slowest) - edge_chunk_ps(slowest), edge_busy_ps(slowest));
    cost.streaming = true;
    cost.scale_up_bytes = nvlink_hops > 0 ? chain.nvlink.bytes * lanes : 0;
    if (fabric_hops > 0) {
        cost.nic_bytes = edge_total_bytes(&chain.fabric);
        cost.fabric_bytes = cost.nic_bytes * lanes * fabric_hops;
        cost.nic_flows = chain.fabric.flows;
    }
    return cost;
}

static Fit fit(const Schedule *schedule)
{
    const CollectiveKind kind = schedule->collective->kind;
    return kind == COLLECTIVE_BROADCAST || kind == COLLECTIVE_REDUCE ? FIT_AUTOMATIC : FIT_NEVER;
}

const Algorithm chain_algorithm = {.kind = ALGORITHM_RING, .fit = fit, .build = build};
