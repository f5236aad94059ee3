#include "collectives/algorithm.h"

#include "core/random.h"

#include <math.h>

Channels schedule_channels(const Schedule *schedule, int64_t channel_bytes)
{
    const CollectiveConfig *config = schedule->config;
    const bool spans = schedule_spans_domains(schedule);
    const double most = spans ? MIN(config->channels, config->fabric_channels) : config->channels;
    const double wanted = (double)schedule->tuned_bytes / (double)channel_bytes;
    Channels channels = {.count = CLAMP(wanted, 1, most)};
    const uint32_t whole = (uint32_t)ceil(channels.count);
    channels.lanes = spans ? MIN(whole, schedule->layout->fewest_nics) : 1;
    channels.connections = MIN(whole / channels.lanes, (uint32_t)config->channels_per_nic);
    channels.lane_bytes_per_s = channels.count * config->channel_gb_per_s * 1e9 / channels.lanes *
                                (spans ? schedule->protocol->fabric_channel_share : 1);
    return channels;
}

SimTime schedule_hop_ps(const Schedule *schedule, TransferPath path)
{
    const CollectiveConfig *config = schedule->config;
    if (path == PATH_SCALE_UP) {
        return config->nvlink_hop_ps +
               time_round((double)config->nvlink_fence_ps * schedule->protocol->fence_share);
    }
    return config->nic_hop_ps + schedule->protocol->nic_extra_ps +
           (config->gpudirect ? 0 : 2 * config->staging_ps);
}

double schedule_link_bytes_per_s(const Schedule *schedule, TransferPath path)
{
    const Machine *machine = schedule->machine;
    return path == PATH_SCALE_UP ? machine_scale_up_bytes_per_s(machine)
                                 : machine->link_bytes_per_s * machine_nic_efficiency(machine);
}

int64_t schedule_pipeline_chunks(const Schedule *schedule, const Channels *channels,
                                 uint32_t wanted)
{
    const Protocol *protocol = schedule->protocol;
    const double bytes = (double)schedule->collective->bytes / channels->count;
    const double chunk_bytes = CLAMP(bytes / wanted, (double)protocol->grain_bytes,
                                     (double)protocol->pipeline_chunk_bytes);
    return (int64_t)fmax(1, ceil(bytes / chunk_bytes - 1e-6));
}

Edge edge_new(const Schedule *schedule, TransferPath path, uint32_t connections, double bytes,
              int64_t chunks, double bytes_per_s)
{
    const uint32_t flows =
        path == PATH_FABRIC ? connections * (uint32_t)schedule->config->queue_pairs : 1;
    const double chunk_bytes = whole_bytes(bytes / (double)chunks / flows);
    return (Edge){.path = path,
                  .flows = flows,
                  .bytes = (int64_t)chunk_bytes * chunks,
                  .chunk_bytes = (int64_t)chunk_bytes,
                  .bytes_per_s = bytes_per_s / flows,
                  .latency_ps = schedule_hop_ps(schedule, path)};
}

double edge_hop_ps(const Schedule *schedule, const Edge *edge)
{
    if (edge->path == PATH_SCALE_UP) {
        return (double)edge->latency_ps + edge_chunk_ps(edge);
    }
    /* The last packet leaves at the start of its turn. If short, it saves time on both links. */
    const Machine *machine = schedule->machine;
    const int64_t last_bytes = (edge->chunk_bytes - 1) % machine->mtu_bytes + 1;
    const double until_last_s = (double)(edge->chunk_bytes - last_bytes) / edge->bytes_per_s;
    const double saved_s =
        2 * (double)(machine->mtu_bytes - last_bytes) / machine->link_bytes_per_s;
    return (double)edge->latency_ps + until_last_s * (double)PS_PER_S +
           fmax(0, (double)machine->fabric_latency_ps - saved_s * (double)PS_PER_S);
}

EdgeHandle edge_add(const Schedule *schedule, const Edge *edge, uint32_t from, uint32_t to,
                    uint32_t channel)
{
    const uint32_t *ends =
        edge->path == PATH_FABRIC ? schedule->layout->hosts : schedule->layout->gpus;
    const EdgeHandle handle = {schedule->plan->transfers->len, edge->flows};
    const uint64_t channel_key = hash_add(schedule->collective->key, channel);
    for (uint32_t flow = 0; flow < edge->flows; flow++) {
        const Transfer transfer = {.path = edge->path,
                                   .source = ends[from],
                                   .destination = ends[to],
                                   .flow_key = hash_add(channel_key, flow),
                                   .bytes = edge->bytes,
                                   .chunk_bytes = edge->chunk_bytes,
                                   .chunk_latency_ps = edge->latency_ps,
                                   .max_bytes_per_s = edge->bytes_per_s};
        transfer_plan_add(schedule->plan, &transfer);
    }
    return handle;
}

void edge_depend(const Schedule *schedule, EdgeHandle before, EdgeHandle after, int32_t lead_chunks)
{
    for (uint32_t flow = 0; flow < after.count; flow++) {
        const bool paired = before.count == after.count;
        const uint32_t end = paired ? flow + 1 : before.count;
        for (uint32_t source = paired ? flow : 0; source < end; source++) {
            transfer_plan_depend(schedule->plan, before.first + source, after.first + flow,
                                 lead_chunks);
        }
    }
}

CollectiveCost cost_of_run(double run_ps, double busy_ps)
{
    return (CollectiveCost){.run_ps = time_round(run_ps),
                            .fill_ps = time_round(fmax(0, run_ps - busy_ps))};
}
