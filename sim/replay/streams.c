/* A stream runs ahead of the clock through all that concerns no one else, and sleeps off that time
 * before it meets, signals or waits. */
#include "replay/timelines.h"

#include <math.h>

/* How far a stream has run ahead, and how much of that was compute. */
typedef struct {
    SimTime total_ps;
    SimTime compute_ps;
} RunAhead;

static Dimension dimension_of(const Timelines *all, const Instruction *instruction)
{
    return all->job_index->comms[instruction->target].source->dimension;
}

static SimTime background_so_far_ps(const Timelines *all, const Timeline *timeline)
{
    return timeline->background_ps +
           (timeline->background_count > 0 ? all->now_ps - timeline->background_since_ps : 0);
}

static void change_background(const Timelines *all, Timeline *timeline, bool starts)
{
    timeline->background_ps = background_so_far_ps(all, timeline);
    timeline->background_since_ps = all->now_ps;
    timeline->background_count =
        starts ? timeline->background_count + 1 : timeline->background_count - 1;
}

/* Kernels of several streams that overlap count once. */
static void count_busy(const Timelines *all, Timeline *timeline, RunAhead lead)
{
    const SimTime end_ps = all->now_ps + lead.total_ps;
    if (lead.compute_ps > 0 && end_ps > timeline->busy_until_ps) {
        timeline->busy_ps += MIN(lead.compute_ps, end_ps - timeline->busy_until_ps);
        timeline->busy_until_ps = end_ps;
    }
}

/* What compute that starts now takes, where faults slow or stop the GPU. */
static SimTime through_faults_ps(Timelines *all, StreamState *stream, SimTime work_ps)
{
    if (stream->speed == NULL) {
        return work_ps;
    }
    const SimTime end_ps = gpu_speed_end_ps(stream->speed, all->now_ps, work_ps);
    if (end_ps == TIME_NEVER && all->error == NULL) {
        weft_set_error(&all->error, WEFT_ERROR_RUN,
                       "the step cannot end: faults.events takes the GPU of rank %u down for good",
                       stream->speed->rank);
    }
    return end_ps == TIME_NEVER ? work_ps : end_ps - all->now_ps;
}

static void sleep_off(Timelines *all, StreamState *stream, RunAhead lead)
{
    lead.total_ps += through_faults_ps(all, stream, lead.compute_ps) - lead.compute_ps;
    count_busy(all, stream->timeline, lead);
    if (stream->index == 0 && lead.compute_ps > 0) {
        stream->compute_share = (double)lead.compute_ps / (double)lead.total_ps;
        stream->background_mark_ps = background_so_far_ps(all, stream->timeline);
    }
    event_heap_set(&all->timers, stream->id, all->now_ps + lead.total_ps);
}

/* What a jitter of 1 makes a rank wait for the slowest of its lockstep, on average. The slowest
 * group falls behind with the root of the variance that it has gathered since they all met. */
static inline double wait_for_slowest_ps(StreamState *stream, const Segments *segments,
                                         double deviation_ps)
{
    const Timeline *timeline = stream->timeline;
    const double before_ps = sqrt(stream->apart_ps2);
    stream->apart_ps2 += deviation_ps * deviation_ps;
    return timeline->slowest_rank.mean * (segments->sizes_ps + sqrt(segments->open_ps2)) +
           timeline->slowest_group.mean * (sqrt(stream->apart_ps2) - before_ps);
}

/* Draws follow the rank and the count alone, so every execution of a replay sees the same. What
 * ranks that jitter as one wait for each other is not compute. */
static inline RunAhead run_kernels(const Timelines *all, StreamState *stream, SimTime mean_ps,
                                   const Segments *segments)
{
    const Timeline *timeline = stream->timeline;
    if (!timeline->uneven || mean_ps == 0) {
        return (RunAhead){mean_ps, mean_ps};
    }
    double own_ps = (double)mean_ps;
    double wait_ps = 0;
    if (all->jitter > 0) {
        const double deviation_ps = timeline->slowest_rank.deviation * sqrt(segments->squares_ps2);
        const double normal = normal_quantile(all->quantiles, random_next(&stream->jitter));
        own_ps += all->jitter * timeline->slowest_group.deviation * deviation_ps * normal;
        wait_ps = all->jitter * wait_for_slowest_ps(stream, segments, deviation_ps);
    }
    return (RunAhead){time_round(MAX(0, own_ps + wait_ps) * timeline->slow_factor),
                      time_round(MAX(0, own_ps) * timeline->slow_factor)};
}

static RunAhead run_one_segment(const Timelines *all, StreamState *stream, SimTime mean_ps,
                                double squares_ps2)
{
    if (!stream->timeline->uneven) {
        return (RunAhead){mean_ps, mean_ps};
    }
    /* The segment may have begun in an earlier instruction, which has counted that much of it. */
    const Segments added = {-sqrt(stream->open_ps2), squares_ps2, stream->open_ps2 + squares_ps2};
    stream->open_ps2 = added.open_ps2;
    return run_kernels(all, stream, mean_ps, &added);
}

static void report_span(const Timelines *all, const StreamState *stream, const Op *op,
                        SimTime start_ps, SimTime end_ps)
{
    const Timeline *timeline = stream->timeline;
    const ReplayObserver *observer = &all->replay->observer;
    const ReplaySpan span = {.job = timeline->job,
                             .trace = all->job_index->set.jobs[timeline->job].trace,
                             .rank =
                                 timeline->rank - all->job_index->jobs[timeline->job].first_rank,
                             .op = op,
                             .start_ps = start_ps,
                             .end_ps = end_ps};
    observer->span(observer->data, &span);
}

/* Reports the part of a stretch before its rendezvous, or the part from there on. */
static void report_fused_ops(const Timelines *all, const StreamState *stream,
                             const Instruction *stretch, bool after_rendezvous, SimTime start_ps,
                             double scale)
{
    bool met = false;
    for (guint i = 0; i < stretch->fused_ops->len; i++) {
        const FusedOp *fused = &g_array_index(stretch->fused_ops, FusedOp, i);
        met |= fused->op->kind == OP_COLLECTIVE;
        if (met == after_rendezvous) {
            const SimTime end_ps = start_ps + time_round((double)fused->length_ps * scale);
            report_span(all, stream, fused->op, start_ps, end_ps);
            start_ps = end_ps;
        }
    }
}

static void run_lead(const Timelines *all, StreamState *stream, const Instruction *stretch,
                     RunAhead *lead)
{
    const RunAhead kernels = run_one_segment(all, stream, stretch->lead_ps, stretch->squares_ps2);
    if (stream->timeline->observed) {
        report_fused_ops(all, stream, stretch, false, all->now_ps + lead->total_ps,
                         (double)kernels.total_ps / (double)MAX(stretch->lead_ps, 1));
    }
    lead->total_ps += kernels.total_ps;
    lead->compute_ps += kernels.compute_ps;
}

static void run_together(const Timelines *all, StreamState *stream, const Instruction *stretch,
                         RunAhead *lead)
{
    const RunAhead kernels = run_kernels(all, stream, stretch->compute_ps, &stretch->together);
    stream->open_ps2 = stretch->together.open_ps2;
    if (stream->timeline->observed) {
        report_fused_ops(all, stream, stretch, true, all->now_ps + lead->total_ps,
                         (double)(kernels.total_ps + stretch->exposed_ps) /
                             (double)MAX(stretch->compute_ps + stretch->exposed_ps, 1));
    }
    const SimTime exposed_ps = all->execution->free_communication ? 0 : stretch->exposed_ps;
    stream->path.ps[dimension_of(all, stretch)] += exposed_ps;
    lead->total_ps += kernels.total_ps + exposed_ps;
    lead->compute_ps += kernels.compute_ps;
}

static StreamState *take_arrivals(Rendezvous *rendezvous)
{
    rendezvous->arrival_count = 0;
    return g_steal_pointer(&rendezvous->arrivals);
}

static void start_stretch(Timelines *all, Rendezvous *rendezvous)
{
    const CriticalPath latest = rendezvous->arrivals->path;
    for (StreamState *stream = take_arrivals(rendezvous); stream != NULL;
         stream = stream->next_at_rendezvous) {
        RunAhead lead = {0, 0};
        stream->path = latest;
        run_together(all, stream, g_steal_pointer(&stream->blocked_on), &lead);
        sleep_off(all, stream, lead);
    }
}

static void start_collective(Timelines *all, uint32_t group_class, const Instruction *collective)
{
    Rendezvous *rendezvous = &all->rendezvous[group_class];
    const uint32_t group = all->classes->groups.first[group_class];
    const CollectiveCost *cost = &all->job_index->groups[group].costs[collective->spec];
    rendezvous->start_ps = all->now_ps;
    const SimTime due_ps = all->now_ps + cost_total_ps(cost);
    for (StreamState *stream = rendezvous->arrivals; stream != NULL;
         stream = stream->next_at_rendezvous) {
        if (stream->index > 0) {
            change_background(all, stream->timeline, true);
            if (due_ps > stream->timeline->background_due_ps) {
                stream->timeline->background_dimension = dimension_of(all, collective);
                stream->timeline->background_due_ps = due_ps;
            }
        }
    }
    Backend *backend = all->execution->backend;
    if (all->error == NULL) {
        backend->ops->submit(backend, group_class, collective->spec, all->now_ps, &all->error);
    }
}

static void arrive(Timelines *all, StreamState *stream, const Instruction *instruction,
                   uint32_t group_class)
{
    Rendezvous *rendezvous = &all->rendezvous[group_class];
    stream->blocked_on = instruction;
    stream->next_at_rendezvous = rendezvous->arrivals;
    rendezvous->arrivals = stream;
    if (instruction->kind == OP_COLLECTIVE) {
        const double mean_ps = (double)instruction->compute_ps;
        const RunAhead beside =
            run_one_segment(all, stream, instruction->compute_ps, mean_ps * mean_ps);
        stream->beside_end_ps = all->now_ps + through_faults_ps(all, stream, beside.total_ps);
        stream->open_ps2 = 0;
        count_busy(all, stream->timeline, beside);
    }
    if (++rendezvous->arrival_count < rendezvous->member_count) {
        return;
    }
    if (instruction->kind == OP_COLLECTIVE) {
        start_collective(all, group_class, instruction);
    } else {
        start_stretch(all, rendezvous);
    }
}

static void signal_event(Timelines *all, const StreamState *stream, EventCount *event)
{
    StreamState *waiter = g_steal_pointer(&event->waiter);
    if (waiter == NULL) {
        event->count++;
        return;
    }
    waiter->path = stream->path;
    waiter->blocked_on = NULL;
    event_heap_set(&all->timers, waiter->id, all->now_ps);
}

/* Returns whether the stream can go on. */
static bool wait_for_event(StreamState *stream, const Instruction *wait, EventCount *event)
{
    if (event->count > 0) {
        event->count--;
        return true;
    }
    event->waiter = stream;
    stream->blocked_on = wait;
    return false;
}

static inline Frame frame_of(const Routine *routine, uint32_t runs)
{
    const Instruction *first = routine->instructions;
    return (Frame){first, routine->count > 0 ? first + routine->count : first, routine->count,
                   runs};
}

static void timeline_begin(Timelines *all, Timeline *timeline, SimTime start_ps)
{
    const Trace *trace = all->job_index->set.jobs[timeline->job].trace;
    const Program *program = trace_program(trace, all->job_index->ranks[timeline->rank].program);
    const CompiledTraces *compiled = all->execution->compiled;
    timeline->streams_left = timeline->stream_count;
    timeline->round_start_ps = start_ps;
    /* A signal that the last step left over must not end a wait of this one. */
    for (uint32_t event = 0; event < program->event_count; event++) {
        timeline->events[event].count = 0;
    }
    for (uint32_t index = 0; index < timeline->stream_count; index++) {
        StreamState *stream = &timeline->streams[index];
        stream->frame = frame_of(
            &compiled->routines[compiled->first_routine[timeline->job] + program->streams[index]],
            1);
        stream->apart_ps2 = 0;
        stream->path = (CriticalPath){0};
        event_heap_set(&all->timers, stream->id, start_ps);
    }
}

void job_begin_step(Timelines *all, uint32_t job, SimTime start_ps)
{
    all->jobs[job].step_start_ps = start_ps;
    all->jobs[job].between_steps = false;
    for (uint32_t number = 0; number < all->classes->ranks.count; number++) {
        Timeline *timeline = &all->timelines[number];
        if (timeline->job == job && timeline->stream_count > 0) {
            all->jobs[job].timelines_left++;
            timeline_begin(all, timeline, start_ps);
        }
    }
}

/* Begins the next step of each job that is between two, unless it must wait for the first job. */
static void begin_due_steps(Timelines *all)
{
    for (uint32_t job = 0; job < all->replay->job_count; job++) {
        const JobProgress *progress = &all->jobs[job];
        const int64_t due_step = (int64_t)progress->steps_done * all->replay->jobs[job].every_steps;
        if (progress->between_steps && (job == 0 || due_step <= all->jobs[0].steps_done)) {
            job_begin_step(all, job, all->now_ps);
        }
    }
}

static void end_step(Timelines *all, uint32_t job, const CriticalPath *path)
{
    JobProgress *progress = &all->jobs[job];
    JobTiming *timing = &all->timing->jobs[job];
    const SimTime step_ps = all->now_ps - progress->step_start_ps;
    timing->step_ps += step_ps;
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        timing->critical_ps[dimension] += path->ps[dimension];
    }
    if (job == 0) {
        timing_steps_ps(all->timing, all->replay->job_count)[progress->steps_done] = step_ps;
    }
    if (progress->steps_done++ == 0) {
        timing->last_operation = path->last_operation;
    }
    timing->end_ps = all->now_ps;
    progress->between_steps = progress->steps_done < job_step_count(all, job);
    all->jobs_left -= !progress->between_steps;
    begin_due_steps(all);
}

static void end_stream(Timelines *all, const StreamState *stream)
{
    Timeline *timeline = stream->timeline;
    const Job *job = &all->job_index->set.jobs[timeline->job];
    if (--timeline->streams_left > 0) {
        return;
    }
    if (job->endless) {
        if (all->now_ps > timeline->round_start_ps) {
            timeline_begin(all, timeline, all->now_ps);
        }
        return;
    }
    if (--all->jobs[timeline->job].timelines_left == 0) {
        end_step(all, timeline->job, &stream->path);
    }
}

/* NULL at the stream's end. Enters and leaves calls on the way. */
static inline const Instruction *peek(const Timelines *all, StreamState *stream)
{
    Frame *frame = &stream->frame;
    for (;;) {
        if (frame->next != frame->end) {
            const Instruction *instruction = frame->next;
            if (instruction->kind != OP_CALL) {
                return instruction;
            }
            frame->next++;
            stream->callers[stream->caller_count++] = *frame;
            *frame = frame_of(&all->execution->compiled->routines[instruction->target],
                              instruction->repeat);
        } else if (frame->runs_left > 1) {
            frame->runs_left--;
            frame->next -= frame->count;
        } else if (stream->caller_count > 0) {
            *frame = stream->callers[--stream->caller_count];
        } else {
            return NULL;
        }
    }
}

static inline void consume(StreamState *stream)
{
    stream->frame.next++;
    stream->led = false;
}

static inline uint32_t class_on(const Timelines *all, StreamState *stream, uint32_t comm)
{
    KnownClass *known = &stream->known[comm % KNOWN_CLASSES];
    if (known->comm_plus_one != comm + 1) {
        const Membership *membership =
            job_index_membership(all->job_index, stream->timeline->rank, comm);
        g_assert(membership != NULL);
        *known = (KnownClass){comm + 1, all->classes->groups.class_of[membership->group]};
    }
    return known->group_class;
}

/* Does the instruction if it needs no one else; otherwise gives the group class that it needs. */
static inline bool run_alone(Timelines *all, StreamState *stream, const Instruction *instruction,
                             RunAhead *lead, uint32_t *group_class)
{
    const bool stretch = instruction->kind == OP_COMPUTE;
    if (stretch && !stream->led) {
        run_lead(all, stream, instruction, lead);
        stream->led = true;
    }
    if (instruction->target == NO_COMM) {
        return true;
    }
    *group_class = class_on(all, stream, instruction->target);
    if (all->rendezvous[*group_class].member_count > 1) {
        return false;
    }
    if (stretch) {
        run_together(all, stream, instruction, lead);
    }
    return stretch;
}

static void advance(Timelines *all, StreamState *stream)
{
    RunAhead lead = {0, 0};
    for (bool running = true; running;) {
        const Instruction *next = peek(all, stream);
        uint32_t group_class = 0;
        const bool meets =
            next != NULL && (next->kind == OP_COMPUTE || next->kind == OP_COLLECTIVE);
        if (meets && run_alone(all, stream, next, &lead, &group_class)) {
            consume(stream);
            continue;
        }
        if (lead.total_ps > 0) {
            sleep_off(all, stream, lead);
            return;
        }
        if (next == NULL) {
            end_stream(all, stream);
            return;
        }
        consume(stream);
        running = false;
        if (meets) {
            arrive(all, stream, next, group_class);
        } else if (next->kind == OP_IDLE) {
            sleep_off(all, stream, (RunAhead){next->compute_ps, 0});
        } else if (next->kind == OP_WAIT) {
            running = wait_for_event(stream, next, &stream->timeline->events[next->target]);
        } else {
            signal_event(all, stream, &stream->timeline->events[next->target]);
            running = true;
        }
    }
}

/* What collectives on other streams took from the compute that has just been slept off. */
static SimTime lost_compute_ps(const Timelines *all, StreamState *stream)
{
    const SimTime beside = background_so_far_ps(all, stream->timeline) - stream->background_mark_ps;
    const double taken = all->replay->config->overlap_slowdown * stream->compute_share;
    stream->compute_share = 0;
    /* Making up for it is slowed too, while the collective lasts. */
    return time_round((double)beside * taken /
                      (stream->timeline->background_count > 0 ? 1 - taken : 1));
}

void stream_wake(Timelines *all, StreamState *stream)
{
    const SimTime lost_ps = stream->compute_share > 0 ? lost_compute_ps(all, stream) : 0;
    if (lost_ps > 0) {
        stream->path.ps[stream->timeline->background_dimension] += lost_ps;
        event_heap_set(&all->timers, stream->id, all->now_ps + lost_ps);
    } else {
        advance(all, stream);
    }
}

static void count_collective(Timelines *all, uint32_t group_class, const Instruction *collective,
                             CriticalPath *path)
{
    const uint32_t group = all->classes->groups.first[group_class];
    const double groups = all->classes->groups.size[group_class];
    const int64_t bytes = all->job_index->groups[group].costs[collective->spec].fabric_bytes;
    all->timing->fabric_packets += groups * (double)ceil_div(bytes, all->job_index->set.mtu_bytes);
    histogram_add(all->durations_ps[dimension_of(all, collective)],
                  (double)(all->now_ps - all->rendezvous[group_class].start_ps), groups);
    GArray *log = all->execution->outputs.log;
    const uint32_t job = job_index_comm_of_group(all->job_index, group)->job;
    const bool first_step = all->jobs[all->replay->jobs[job].endless ? 0 : job].steps_done == 0;
    if (log != NULL && bytes > 0 && first_step) {
        const OperationRecord record = {all->rendezvous[group_class].start_ps, all->now_ps,
                                        group_class, collective->spec, path->last_operation};
        path->last_operation = g_array_append_val(log, record)->len;
    }
}

static void leave_collective(Timelines *all, StreamState *stream, SimTime start_ps,
                             const CriticalPath *latest)
{
    const Instruction *collective = g_steal_pointer(&stream->blocked_on);
    const Dimension dimension = dimension_of(all, collective);
    if (stream->index > 0) {
        change_background(all, stream->timeline, false);
    }
    if (stream->timeline->observed) {
        report_span(all, stream, collective->op, start_ps, all->now_ps);
    }
    const SimTime hidden_ps = MAX(0, MIN(all->now_ps, stream->beside_end_ps) - start_ps);
    const SimTime lost_ps = time_round((double)hidden_ps * all->replay->config->overlap_slowdown);
    if (stream->beside_end_ps + lost_ps > all->now_ps) {
        stream->path.ps[dimension] += lost_ps;
        event_heap_set(&all->timers, stream->id, stream->beside_end_ps + lost_ps);
    } else {
        if (collective->target == stream->timeline->lockstep.comm) {
            stream->apart_ps2 = 0;
        }
        stream->path = *latest;
        stream->path.ps[dimension] += all->now_ps - start_ps - hidden_ps;
        advance(all, stream);
    }
}

void rendezvous_end(Timelines *all, uint32_t group_class)
{
    Rendezvous *rendezvous = &all->rendezvous[group_class];
    const SimTime start_ps = rendezvous->start_ps;
    CriticalPath latest = rendezvous->arrivals->path;
    count_collective(all, group_class, rendezvous->arrivals->blocked_on, &latest);
    for (StreamState *stream = take_arrivals(rendezvous); stream != NULL;) {
        StreamState *following = stream->next_at_rendezvous;
        leave_collective(all, stream, start_ps, &latest);
        stream = following;
    }
}
