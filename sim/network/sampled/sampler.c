#include "network/sampled/sampler.h"

#include "network/sampled/packet_count.h"
#include "network/sampled/sample.h"
#include "network/sampled/shadow.h"
#include "network/stats.h"

#include <math.h>

/* Steps of the golden ratio cover the critical operations evenly, however many are taken. */
#define GOLDEN_STEP 0.6180339887498949
/* A probe that would break the cap is cut again to this share of what is left. */
#define RECUT_SHARE 0.999

/* Groups are parted only if ranks arrive at operations on the fabric no more than this many times,
 * which takes a replay about a second. */
#define MOST_ARRIVALS_APART 4e6

const OperationRecord *sampler_critical_record(const Sampler *sampler, const Stratum *stratum,
                                               size_t point)
{
    return &g_array_index(sampler->log, OperationRecord, stratum->sensitivity.operations[point]);
}

double sampler_chance(const Sampler *sampler, const OperationRecord *record)
{
    return correction_chance(sampler->correction, record->group_class, record->spec,
                             hash_add(sampler->draw, (uint64_t)record->start_ps));
}

double sampler_delay_share(const Sampler *sampler, const OperationRecord *record)
{
    const CollectiveCost *cost = flow_model_cost(sampler->model, record->group_class, record->spec);
    return fmax(0, 1 - (double)cost_total_ps(cost) / operation_duration_ps(record));
}

static TimeFactors draw_factors(const void *data, uint32_t group_class, uint32_t spec,
                                SimTime now_ps)
{
    const Sampler *sampler = data;
    const TimeFactors mean = correction_mean(sampler->correction, group_class, spec);
    const double chance = sampler_chance(
        sampler, &(OperationRecord){.start_ps = now_ps, .group_class = group_class, .spec = spec});
    return (TimeFactors){mean.alone * chance, mean.others * chance, mean.includes_timeouts};
}

bool sampler_replay(Sampler *sampler, bool observed, GError **error)
{
    g_clear_pointer(&sampler->timing, g_free);
    g_clear_pointer(&sampler->correction, correction_free);
    g_clear_pointer(&sampler->stats, network_stats_free);
    g_array_set_size(sampler->log, 0);
    sampler->replayed_probes = sampler->probe_count;
    sampler->correction = correction_new(sampler->model, sampler->samples, NO_PROBE);
    sampler->stats = sampler->step->stats == NULL ? NULL : network_stats_new();
    const FlowCorrections corrections = {draw_factors, sampler};
    const ReplayOutputs outputs = {observed, sampler->log};
    sampler->timing =
        flow_replay(sampler->model, sampler->step, corrections, &outputs, sampler->stats, error);
    for (uint32_t i = 0; sampler->timing != NULL && i < sampler->stratum_count; i++) {
        Stratum *stratum = &sampler->strata[i];
        stratum->sensitivity =
            sensitivity_find(sampler->step->job_index, sampler->model->symmetry->classes,
                             sampler->log, sampler->timing, stratum->job, stratum->dimension);
    }
    return sampler->timing != NULL;
}

static double count_arrivals(const JobIndex *job_index)
{
    double arrivals = 0;
    for (uint32_t group = 0; group < job_index->group_count; group++) {
        const IndexedComm *comm = job_index_comm_of_group(job_index, group);
        for (uint32_t spec = 0; spec < comm->specs->len; spec++) {
            if (job_index->groups[group].costs[spec].fabric_bytes > 0) {
                arrivals +=
                    job_index_spec(job_index, group, spec)->instances * comm->source->group_size;
            }
        }
    }
    return arrivals;
}

bool sampler_can_draw_apart(const Sampler *sampler)
{
    return count_arrivals(sampler->step->job_index) * sampler->step->steps <= MOST_ARRIVALS_APART;
}

/* What probes found in a passing state would be taken to hold at all times. The fabric of the start
 * stands in for one that is cut. */
static void choose_fabric(Sampler *sampler)
{
    const JobIndex *job_index = sampler->step->job_index;
    sampler->topology = *job_index->set.network.topology;
    sampler->topology.faults = NULL;
    sampler->traffic = sampler->model->traffic;
    sampler->fabric = flow_model_new_fabric(job_index);
    if (sampler->fabric == NULL) {
        return;
    }
    changing_fabric_seek_usual(sampler->fabric, sampler->timing->jobs[0].end_ps);
    const FabricState *state = changing_fabric_state(sampler->fabric, true);
    if (state != NULL && !flow_traffic_is_cut(state->traffic)) {
        sampler->topology = state->topology;
        sampler->traffic = state->traffic;
    }
}

Sampler *sampler_new(const Step *step, double packet_budget, double packet_cap, GError **error)
{
    const JobSet *set = &step->job_index->set;
    g_autoptr(Sampler) sampler = g_new(Sampler, 1);
    *sampler = (Sampler){.step = step,
                         .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
                         .draw = set->network.seed,
                         .unforeseen_gain_ps = g_new0(double, set->job_count),
                         .model = flow_model_new(step->job_index, error),
                         .strata = g_new(Stratum, (size_t)set->job_count * DIMENSION_COUNT),
                         .stratum_count = set->job_count * DIMENSION_COUNT,
                         .packet_budget = packet_budget,
                         .packet_cap = packet_cap,
                         .log = g_array_new(FALSE, FALSE, sizeof(OperationRecord))};
    for (uint32_t i = 0; i < sampler->stratum_count; i++) {
        Stratum *stratum = &sampler->strata[i];
        *stratum = (Stratum){.job = i / DIMENSION_COUNT,
                             .dimension = (Dimension)(i % DIMENSION_COUNT),
                             .random = random_stream(set->network.seed, "probes", i),
                             .probes = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
        stratum->position = random_unit(&stratum->random);
    }
    if (sampler->model == NULL || !sampler_replay(sampler, false, error)) {
        return NULL;
    }
    sampler->fluids = fluids_new(flow_traffic_link_count(sampler->model->traffic));
    NetworkSpec spec = set->network;
    choose_fabric(sampler);
    spec.topology = &sampler->topology;
    sampler->packets = network_new(&spec, error);
    return sampler->packets == NULL ? NULL : g_steal_pointer(&sampler);
}

void sampler_free(Sampler *sampler)
{
    for (uint32_t i = 0; i < sampler->stratum_count; i++) {
        g_array_unref(sampler->strata[i].probes);
        g_clear_pointer(&sampler->strata[i].stats, network_stats_free);
    }
    g_clear_pointer(&sampler->packets, network_free);
    g_clear_pointer(&sampler->fabric, changing_fabric_free);
    g_clear_pointer(&sampler->fluids, fluids_free);
    g_clear_pointer(&sampler->correction, correction_free);
    g_clear_pointer(&sampler->model, flow_model_free);
    g_clear_pointer(&sampler->stats, network_stats_free);
    g_free(sampler->strata);
    g_array_unref(sampler->log);
    g_free(sampler->timing);
    g_array_unref(sampler->samples);
    g_free(sampler->unforeseen_gain_ps);
    g_free(sampler);
}

static void report_progress(void *data)
{
    const Sampler *sampler = data;
    const int64_t done = llround(sampler->packet_count) + network_data_packets(sampler->packets);
    if (sampler->step->progress != NULL) {
        sampler->step->progress(sampler->step->progress_data, done,
                                MAX(done, llround(sampler->packet_budget)));
    }
}

static bool run_both(Sampler *sampler, Stratum *stratum, const Probe *probe, ProbeTimes *times,
                     GError **error)
{
    network_reset(sampler->packets, random_next(&stratum->random));
    times->packets = probe_run(probe, sampler->packets, report_progress, sampler, error);
    if (times->packets == NULL || !network_audit(sampler->packets, error)) {
        return false;
    }
    times->fluid_ps = shadow_times_ps(probe, times->packets, sampler->fluids);
    stratum->packets += (double)network_data_packets(sampler->packets);
    sampler->packet_count += (double)network_data_packets(sampler->packets);
    return true;
}

/* A probe is sized by its bytes, so one of many short packets may have to be cut again, from the
 * same place. */
static Probe *cut_within_cap(const Sampler *sampler, uint32_t target, ProbeLimits limits,
                             Random *random)
{
    const double left = sampler->packet_cap - sampler->packet_count;
    for (const Random first_draw = *random;; *random = first_draw) {
        g_autoptr(Probe) probe =
            probe_new(sampler->model, sampler->traffic, sampler->log, target, limits, random);
        const double packets =
            packet_count_of_probe(probe, sampler->step->job_index->set.mtu_bytes);
        if (packets <= left) {
            return g_steal_pointer(&probe);
        }
        limits.most_packets *= RECUT_SHARE * left / packets;
    }
}

/* Packets may find trouble where fluids see none. So a class that has been probed gives its place
 * to one of its communicator that runs the same at the same time, if there is any. */
static uint32_t slowest_unprobed_peer(const Sampler *sampler, uint32_t target)
{
    const Partitioning *classes = &sampler->model->symmetry->classes->groups;
    const IndexedGroup *groups = sampler->step->job_index->groups;
    const OperationRecord *records = (const OperationRecord *)sampler->log->data;
    const OperationRecord *own = &records[target];
    g_autofree bool *probed = g_new0(bool, classes->count);
    for (guint i = 0; i < sampler->samples->len; i++) {
        probed[classes->class_of[g_array_index(sampler->samples, Sample, i).group]] = true;
    }
    SimTime longest_ps = 0;
    for (guint i = 0; probed[own->group_class] && i < sampler->log->len; i++) {
        const OperationRecord *peer = &records[i];
        if (!probed[peer->group_class] && peer->spec == own->spec &&
            groups[classes->first[peer->group_class]].comm ==
                groups[classes->first[own->group_class]].comm &&
            peer->start_ps < own->end_ps && peer->end_ps > own->start_ps &&
            peer->end_ps - peer->start_ps > longest_ps) {
            longest_ps = peer->end_ps - peer->start_ps;
            target = i;
        }
    }
    return target;
}

/* Packets differ most from fluids where those are held up, so critical time counts by its delay. */
static uint32_t next_target(const Sampler *sampler, Stratum *stratum)
{
    double sums[SENSITIVITY_POINTS];
    double sum = 0;
    for (size_t point = 0; point < SENSITIVITY_POINTS; point++) {
        sum += USUAL_LOSS +
               sampler_delay_share(sampler, sampler_critical_record(sampler, stratum, point));
        sums[point] = sum;
    }
    stratum->position = fmod(stratum->position + GOLDEN_STEP, 1);
    size_t point = 0;
    while (point + 1 < SENSITIVITY_POINTS && sums[point] < stratum->position * sum) {
        point++;
    }
    return slowest_unprobed_peer(sampler, stratum->sensitivity.operations[point]);
}

bool sampler_probe(Sampler *sampler, Stratum *stratum, ProbeLimits limits, GError **error)
{
    const uint32_t target = next_target(sampler, stratum);
    g_autoptr(Probe) probe = cut_within_cap(sampler, target, limits, &stratum->random);
    if (probe == NULL) {
        stratum->unaffordable = true;
        return true;
    }
    g_auto(ProbeTimes) times = {0};
    g_auto(ProbeTimes) shorter = {0};
    if ((probe->shorter != NULL && !run_both(sampler, stratum, probe->shorter, &shorter, error)) ||
        !run_both(sampler, stratum, probe, &times, error)) {
        return false;
    }
    samples_add(sampler->samples, probe, sampler->probe_count, &times, &shorter);
    g_array_append_val(stratum->probes, sampler->probe_count);
    sampler->probe_count++;
    if (sampler->step->stats != NULL) {
        stratum->stats = stratum->stats != NULL ? stratum->stats : network_stats_new();
        network_collect(sampler->packets, 1, stratum->stats);
    }
    return true;
}

void sampler_collect(const Sampler *sampler, NetworkStats *stats)
{
    const JobIndex *job_index = sampler->step->job_index;
    const Partitioning *classes = &sampler->model->symmetry->classes->groups;
    g_autofree double *bytes = g_new0(double, sampler->stratum_count);
    double probed_bytes = 0;
    for (guint i = 0; i < sampler->log->len; i++) {
        const OperationRecord *record = &g_array_index(sampler->log, OperationRecord, i);
        const uint32_t group = classes->first[record->group_class];
        const IndexedComm *comm = job_index_comm_of_group(job_index, group);
        const uint32_t stratum = comm->job * DIMENSION_COUNT + comm->source->dimension;
        if (sampler->strata[stratum].stats != NULL) {
            const double sent = (double)job_index->groups[group].costs[record->spec].fabric_bytes *
                                classes->size[record->group_class];
            bytes[stratum] += sent;
            probed_bytes += sent;
        }
    }
    g_autoptr(NetworkStats) sum = network_stats_new();
    for (uint32_t i = 0; i < sampler->stratum_count; i++) {
        const NetworkStats *probes = sampler->strata[i].stats;
        if (bytes[i] > 0) {
            network_stats_add_counts(sum, probes,
                                     bytes[i] / probed_bytes * sampler->stats->data_packets /
                                         probes->data_packets);
        }
    }
    sum->data_packets = sampler->stats->data_packets;
    sum->bytes_asked = sampler->stats->bytes_asked;
    sum->bytes_delivered = sampler->stats->bytes_delivered;
    network_stats_add_counts(stats, sum, 1);
    network_stats_add_busy(stats, sampler->stats);
}
