/* All-reduce in the NVLink switch. Each member reads its share of the buffer summed by the switch
 * and writes it back by multicast. Across domains each gateway also runs a double binary tree on
 * its share (NCCL's NVLSTree), and the switch only bounds the tree's rate and adds its latency. */
#include "collectives/algorithm.h"

#include <math.h>

/* NCCL turns to NVLS from five GPUs of a domain up. Between NVL72 racks, the published sweeps
 * mostly show a ring or a plain tree. */
enum { FEWEST_AUTOMATIC = 5, SERVER_GPUS = 8 };

bool nvls_available(const Schedule *schedule)
{
    return schedule->config->nvls_efficiency > 0 && schedule->layout->largest_domain > 1;
}

/* What a GPU sends, and receives, for each byte of the buffer. */
static double link_load(const Schedule *schedule)
{
    return 1 + 1.0 / schedule->layout->largest_domain;
}

double nvls_bytes_per_s(const Schedule *schedule)
{
    const CollectiveConfig *config = schedule->config;
    const double link = fmin(schedule_link_bytes_per_s(schedule, PATH_SCALE_UP),
                             config->channels * config->channel_gb_per_s * 1e9);
    return fmin(config->nvlink_gb_per_s * 1e9 * config->nvls_efficiency,
                link / link_load(schedule));
}

/* A hop for each peer that it hears from. On 8 H100 this gives NCCL's own figure of 25 us. */
SimTime nvls_latency_ps(const Schedule *schedule)
{
    return (schedule->layout->largest_domain - 1) * schedule_hop_ps(schedule, PATH_SCALE_UP);
}

static CollectiveCost build(const Schedule *schedule)
{
    if (schedule_spans_domains(schedule)) {
        CollectiveCost cost = tree_across_domains(schedule, nvls_bytes_per_s(schedule));
        cost.launch_ps += nvls_latency_ps(schedule);
        return cost;
    }
    /* A transfer to the neighbour loads both links as the switch does. */
    const uint32_t size = schedule->layout->size;
    const double load = link_load(schedule);
    Edge edge = edge_new(schedule, PATH_SCALE_UP, 1, schedule_wire_bytes(schedule) * load, 1,
                         nvls_bytes_per_s(schedule) * load);
    edge.latency_ps = nvls_latency_ps(schedule);
    for (uint32_t position = 0; schedule->plan != NULL && position < size; position++) {
        edge_add(schedule, &edge, position, (position + 1) % size, 0);
    }
    CollectiveCost cost = cost_of_run(edge_whole_ps(schedule, &edge), edge_busy_ps(&edge));
    cost.scale_up_bytes = edge.bytes;
    cost.streaming = true;
    return cost;
}

/* The switch keeps all members in step, so a rack gets up to speed more slowly than a server. */
static double ramps(const Schedule *schedule)
{
    return fmax(1, (double)schedule->layout->largest_domain / SERVER_GPUS);
}

static Fit fit(const Schedule *schedule)
{
    const GroupLayout *layout = schedule->layout;
    if (schedule->collective->kind != COLLECTIVE_ALL_REDUCE ||
        schedule->protocol->kind != PROTOCOL_SIMPLE || !nvls_available(schedule)) {
        return FIT_NEVER;
    }
    const bool usual = layout->smallest_domain >= FEWEST_AUTOMATIC &&
                       (layout->domain_count == 1 || layout->largest_domain <= SERVER_GPUS);
    return usual ? FIT_AUTOMATIC : FIT_ON_REQUEST;
}

const Algorithm nvls_algorithm = {
    .kind = ALGORITHM_NVLS, .fit = fit, .build = build, .ramps = ramps};
