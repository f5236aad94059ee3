#include "replay/execute.h"

#include <math.h>

#include "core/keymap.h"

static const Program *program_of(const JobIndex *job_index, uint32_t rank)
{
    return trace_program(job_index->set.jobs[job_index->ranks[rank].job].trace,
                         job_index->ranks[rank].program);
}

static void build_timeline(Timelines *all, uint32_t class, StreamState *streams,
                           GHashTable *programs_seen)
{
    const JobIndex *job_index = all->job_index;
    const CompiledTraces *compiled = all->execution->compiled;
    const uint32_t number = all->classes->ranks.first[class];
    const IndexedRank *rank = &job_index->ranks[number];
    const Program *program = program_of(job_index, number);
    Timeline *timeline = &all->timelines[class];
    *timeline = (Timeline){.rank = number,
                           .job = rank->job,
                           .uneven = rank->slow || all->jitter > 0,
                           .lockstep = rank->lockstep,
                           .slow_factor = rank->slow ? all->replay->config->slow_factor : 1,
                           .streams = streams,
                           .stream_count = program->stream_count,
                           .events = g_new0(EventCount, program->event_count)};
    timeline->observed = all->execution->outputs.observed && all->replay->observer.span != NULL &&
                         g_hash_table_add(programs_seen, (gpointer)program);
    for (uint32_t index = 0; index < program->stream_count; index++) {
        const Routine *routine =
            &compiled->routines[compiled->first_routine[rank->job] + program->streams[index]];
        const uint32_t id = all->classes->groups.count + (uint32_t)(streams - all->streams) + index;
        streams[index] =
            (StreamState){.timeline = timeline,
                          .id = id,
                          .index = index,
                          .callers = g_new(Frame, routine->depth),
                          .jitter = {hash_add(hash_add(all->replay->network.seed, index),
                                              job_index->ranks[rank->lockstep.leader].gpu)}};
        if (rank->faults != 0) {
            streams[index].speed = gpu_speed_new(job_index->set.network.topology->faults, number);
        }
    }
    const bool as_before = class > 0 &&
                           timeline[-1].lockstep.folded_ranks == rank->lockstep.folded_ranks &&
                           timeline[-1].lockstep.groups == rank->lockstep.groups;
    timeline->slowest_rank =
        as_before ? timeline[-1].slowest_rank : largest_draw(rank->lockstep.folded_ranks);
    timeline->slowest_group =
        as_before ? timeline[-1].slowest_group : largest_draw(rank->lockstep.groups);
}

static void timelines_init(Timelines *all, const Execution *execution)
{
    const Classes *classes = execution->backend->classes;
    *all = (Timelines){.execution = execution,
                       .replay = execution->replay,
                       .job_index = execution->job_index,
                       .classes = classes,
                       .jitter = execution->replay->config->jitter};
    all->quantiles = all->jitter > 0 ? normal_quantiles_new() : NULL;
    for (uint32_t number = 0; number < classes->ranks.count; number++) {
        all->stream_count += program_of(all->job_index, classes->ranks.first[number])->stream_count;
    }
    all->timers = event_heap_new(classes->groups.count + all->stream_count);
    execution->backend->timers = &all->timers;
    all->timelines = g_new0(Timeline, classes->ranks.count + 1);
    all->streams = g_new0(StreamState, all->stream_count + 1);
    all->rendezvous = g_new0(Rendezvous, classes->groups.count + 1);
    for (uint32_t number = 0; number < classes->groups.count; number++) {
        all->rendezvous[number].member_count = classes->member_counts[number];
    }
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        all->durations_ps[dimension] = g_new0(Histogram, 1);
    }
    all->timing = g_malloc0(timing_bytes(all->replay->job_count, all->replay->config->steps));
    all->jobs = g_new0(JobProgress, all->replay->job_count);
    g_autoptr(GHashTable) programs_seen = keymap_new(NULL);
    StreamState *streams = all->streams;
    for (uint32_t number = 0; number < classes->ranks.count; number++) {
        build_timeline(all, number, streams, programs_seen);
        streams += all->timelines[number].stream_count;
    }
    for (uint32_t index = 0; index < all->replay->job_count; index++) {
        const Job *job = &all->replay->jobs[index];
        if (!(job->endless && execution->free_communication)) {
            job_begin_step(all, index, job->start_ps);
            all->jobs_left += !job->endless && all->jobs[index].timelines_left > 0;
        }
    }
}

static void timelines_clear(Timelines *all)
{
    for (uint32_t index = 0; index < all->stream_count; index++) {
        g_free(all->streams[index].callers);
        g_clear_pointer(&all->streams[index].speed, gpu_speed_free);
    }
    for (uint32_t number = 0; number < all->classes->ranks.count; number++) {
        g_free(all->timelines[number].events);
    }
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        g_free(all->durations_ps[dimension]);
    }
    event_heap_clear(&all->timers);
    g_free(all->timelines);
    g_free(all->quantiles);
    g_free(all->jobs);
    g_free(all->streams);
    g_free(all->rendezvous);
    g_free(all->timing);
}

static bool run_events(Timelines *all, GError **error)
{
    Backend *backend = all->execution->backend;
    while (all->jobs_left > 0) {
        if (!backend->ops->advance(backend, all->now_ps, error)) {
            return false;
        }
        if (event_heap_next_ps(&all->timers) == TIME_NEVER) {
            timelines_explain_stall(all, error);
            return false;
        }
        const Timer next = event_heap_pop(&all->timers);
        all->now_ps = next.at_ps;
        if (next.id >= all->classes->groups.count) {
            stream_wake(all, &all->streams[next.id - all->classes->groups.count]);
        } else if (backend->ops->expire(backend, next.id, all->now_ps)) {
            rendezvous_end(all, next.id);
        }
        if (all->error != NULL) {
            g_propagate_error(error, all->error);
            return false;
        }
    }
    return true;
}

/* Folded collectives never reach a rendezvous of their own. */
static void count_folded(Timelines *all)
{
    for (uint32_t index = 0; index < all->job_index->comm_count; index++) {
        const IndexedComm *comm = &all->job_index->comms[index];
        for (uint32_t spec = 0; comm->foldable && spec < comm->specs->len; spec++) {
            histogram_add(
                all->durations_ps[comm->source->dimension],
                (double)cost_total_ps(&all->job_index->groups[comm->first_group].costs[spec]),
                g_array_index(comm->specs, CollectiveSpec, spec).instances *
                    all->replay->config->steps * comm->source->group_count);
        }
    }
}

static void sum_up(Timelines *all)
{
    count_folded(all);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        const Histogram *durations = all->durations_ps[dimension];
        const Quantiles times = histogram_quantiles(durations);
        all->timing->collective_times[dimension] =
            (CollectiveTimes){llround(durations->weight), (SimTime)times.median, (SimTime)times.p99,
                              (SimTime)times.max};
    }
    for (uint32_t number = 0; number < all->classes->ranks.count; number++) {
        const Timeline *timeline = &all->timelines[number];
        all->timing->jobs[timeline->job].compute_ps +=
            (double)timeline->busy_ps * all->classes->ranks.size[number] /
            all->job_index->set.jobs[timeline->job].trace->rank_count;
    }
    for (uint32_t job = 0; job < all->replay->job_count; job++) {
        JobTiming *timing = &all->timing->jobs[job];
        const int32_t steps = job_step_count(all, job);
        timing->step_ps /= steps;
        timing->compute_ps /= steps;
        for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
            timing->critical_ps[dimension] /= steps;
        }
    }
}

Timing *execute(const Execution *execution, GError **error)
{
    Timelines all;
    Timing *timing = NULL;
    timelines_init(&all, execution);
    if (run_events(&all, error)) {
        sum_up(&all);
        timing = g_steal_pointer(&all.timing);
    }
    timelines_clear(&all);
    return timing;
}
