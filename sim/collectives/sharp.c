/* All-reduce in the fabric's switches. Each domain reduces first; each gateway then sends its share
 * up a tree of switches once, and receives the sum once.
 *
 * Such a tree puts one stream each way on every link that it uses. The plan does the same without
 * summing in the switches: each gateway streams to that of the next domain in the order of the
 * wiring, so one stream leaves and one enters every leaf and pod. */
#include "collectives/algorithm.h"

#include <math.h>

static int compare_domains(const void *left, const void *right, void *data)
{
    const GroupLayout *layout = data;
    const uint32_t a = layout->gpus[layout->domains[*(const uint32_t *)left].first];
    const uint32_t b = layout->gpus[layout->domains[*(const uint32_t *)right].first];
    return (a > b) - (a < b);
}

static void add_streams(const Schedule *schedule, const Edge *edge, uint32_t lanes)
{
    const GroupLayout *layout = schedule->layout;
    const uint32_t count = layout->domain_count;
    g_autoptr(GArray) order = g_array_sized_new(false, false, sizeof(uint32_t), count);
    for (uint32_t domain = 0; domain < count; domain++) {
        g_array_append_val(order, domain);
    }
    g_array_sort_with_data(order, compare_domains, (void *)layout);
    for (uint32_t lane = 0; lane < lanes; lane++) {
        for (uint32_t index = 0; index < count; index++) {
            const uint32_t from = g_array_index(order, uint32_t, index);
            const uint32_t to = g_array_index(order, uint32_t, (index + 1) % count);
            edge_add(schedule, edge, group_layout_gateway(layout, from, lane, lanes),
                     group_layout_gateway(layout, to, lane, lanes), lane);
        }
    }
}

static CollectiveCost build(const Schedule *schedule)
{
    const uint32_t local = schedule->layout->largest_domain;
    const Channels channels = schedule_channels(schedule, schedule->protocol->channel_bytes);
    const bool nvls = nvls_available(schedule);
    /* Without NVLS, members send their shares straight to the gateways and back. */
    const double local_load = nvls ? 1 + 1.0 / local : 2 * (local - 1.0) / local;
    double rate = fmin(channels.lane_bytes_per_s, schedule_link_bytes_per_s(schedule, PATH_FABRIC));
    SimTime local_ps = 0;
    if (nvls) {
        rate = fmin(rate, nvls_bytes_per_s(schedule) / channels.lanes);
        local_ps = nvls_latency_ps(schedule);
    } else if (local > 1) {
        rate = fmin(rate, schedule_link_bytes_per_s(schedule, PATH_SCALE_UP) / local_load /
                              channels.lanes);
        local_ps = 2 * schedule_hop_ps(schedule, PATH_SCALE_UP);
    }
    const double bytes = schedule_wire_bytes(schedule);
    const Edge edge =
        edge_new(schedule, PATH_FABRIC, channels.connections, bytes / channels.lanes, 1, rate);
    if (schedule->plan != NULL) {
        add_streams(schedule, &edge, channels.lanes);
    }

    CollectiveCost cost = cost_of_run(edge_whole_ps(schedule, &edge), edge_busy_ps(&edge));
    cost.launch_ps = local_ps;
    cost.nic_bytes = edge_total_bytes(&edge);
    cost.scale_up_bytes = llround(bytes * local_load);
    cost.fabric_bytes = cost.nic_bytes * channels.lanes * schedule->layout->domain_count;
    cost.nic_flows = edge.flows;
    cost.streaming = true;
    return cost;
}

static Fit fit(const Schedule *schedule)
{
    return schedule->config->sharp && schedule->collective->kind == COLLECTIVE_ALL_REDUCE &&
                   schedule->protocol->kind == PROTOCOL_SIMPLE && schedule_spans_domains(schedule)
               ? FIT_AUTOMATIC
               : FIT_NEVER;
}

const Algorithm sharp_algorithm = {.kind = ALGORITHM_SHARP, .fit = fit, .build = build};
