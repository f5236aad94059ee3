#include "replay/execute.h"

#include "replay/keymap.h"
#include "replay/timelines.h"

static const Program *program_of(const Roster *roster, uint32_t rank)
{
    return trace_program(roster->replay->jobs[roster->ranks[rank].job].trace,
                         roster->ranks[rank].program);
}

static void build_timeline(Timelines *all, uint32_t class, Stream *streams,
                           GHashTable *programs_seen)
{
    const Roster *roster = all->roster;
    const Code *code = all->execution->code;
    const uint32_t number = all->classes->ranks.first[class];
    const RosterRank *rank = &roster->ranks[number];
    const Program *program = program_of(roster, number);
    Timeline *timeline = &all->timelines[class];
    *timeline = (Timeline){.rank = number,
                           .job = rank->job,
                           .uneven = rank->slow || roster->replay->config->jitter > 0,
                           .streams = streams,
                           .stream_count = program->stream_count,
                           .events = g_new0(Event, program->event_count)};
    timeline->observed = all->execution->observed && roster->replay->observer.span != NULL &&
                         g_hash_table_add(programs_seen, (gpointer)program);
    for (uint32_t index = 0; index < program->stream_count; index++) {
        const Routine *routine =
            &code->routines[code->first_routine[rank->job] + program->streams[index]];
        const uint32_t id = all->classes->groups.count + (uint32_t)(streams - all->streams) + index;
        streams[index] = (Stream){
            .timeline = timeline, .id = id, .index = index, .frames = g_new(Frame, routine->depth)};
    }
    const Job *job = &roster->replay->jobs[rank->job];
    if (!(job->endless && all->execution->free_communication) && program->stream_count > 0) {
        all->timelines_left += !job->endless;
        timeline_begin(all, timeline, job->start_ps);
    }
}

static void timelines_init(Timelines *all, const Execution *execution)
{
    const Classes *classes = execution->classes;
    *all = (Timelines){.execution = execution, .roster = execution->roster, .classes = classes};
    for (uint32_t number = 0; number < classes->ranks.count; number++) {
        all->stream_count += program_of(all->roster, classes->ranks.first[number])->stream_count;
    }
    all->agenda = agenda_new(classes->groups.count + all->stream_count);
    if (!execution->free_communication) {
        all->sharing =
            sharing_new(all->roster, classes, execution->paces, &all->agenda, execution->spells);
    }
    all->timelines = g_new0(Timeline, classes->ranks.count + 1);
    all->streams = g_new0(Stream, all->stream_count + 1);
    all->meetings = g_new0(Meeting, classes->groups.count + 1);
    for (uint32_t number = 0; number < classes->groups.count; number++) {
        all->meetings[number].member_count = classes->member_counts[number];
    }
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        all->durations[dimension] = durations_new();
    }
    all->timing = g_new0(Timing, 1);
    all->timing->jobs = g_new0(JobTiming, all->roster->replay->job_count);
    g_autoptr(GHashTable) programs_seen = keymap_new(NULL);
    Stream *streams = all->streams;
    for (uint32_t number = 0; number < classes->ranks.count; number++) {
        build_timeline(all, number, streams, programs_seen);
        streams += all->timelines[number].stream_count;
    }
}

static void timelines_clear(Timelines *all)
{
    for (uint32_t index = 0; index < all->stream_count; index++) {
        g_free(all->streams[index].frames);
    }
    for (uint32_t number = 0; number < all->classes->ranks.count; number++) {
        g_free(all->timelines[number].events);
    }
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        durations_free(all->durations[dimension]);
    }
    g_clear_pointer(&all->sharing, sharing_free);
    agenda_clear(&all->agenda);
    g_free(all->timelines);
    g_free(all->streams);
    g_free(all->meetings);
    timing_free(all->timing);
}

static bool run_events(Timelines *all, GError **error)
{
    Carrier *carrier = all->execution->carrier;
    while (all->timelines_left > 0) {
        if (all->sharing != NULL && agenda_next_ps(&all->agenda) > all->now_ps) {
            sharing_settle(all->sharing, all->now_ps);
        }
        if (carrier != NULL && !carrier_catch_up(carrier, &all->agenda, error)) {
            return false;
        }
        if (agenda_next_ps(&all->agenda) == TIME_NEVER) {
            timelines_explain_stall(all, error);
            return false;
        }
        const Appointment next = agenda_pop(&all->agenda);
        all->now_ps = next.at_ps;
        if (next.id < all->classes->groups.count) {
            meeting_wake(all, next.id);
        } else {
            stream_wake(all, &all->streams[next.id - all->classes->groups.count]);
        }
        if (all->error != NULL) {
            g_propagate_error(error, all->error);
            return false;
        }
    }
    return true;
}

/* Folded collectives never reach a meeting of their own. */
static void count_folded(Timelines *all)
{
    for (uint32_t index = 0; index < all->roster->comm_count; index++) {
        const RosterComm *comm = &all->roster->comms[index];
        for (uint32_t action = 0; comm->foldable && action < comm->actions->len; action++) {
            durations_add(all->durations[comm->source->dimension],
                          cost_total_ps(&all->roster->groups[comm->first_group].costs[action]),
                          g_array_index(comm->actions, Action, action).instances *
                              comm->source->group_count);
        }
    }
}

static void sum_up(Timelines *all)
{
    count_folded(all);
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        all->timing->collective_times[dimension] = durations_summarise(all->durations[dimension]);
    }
    for (uint32_t number = 0; number < all->classes->ranks.count; number++) {
        const Timeline *timeline = &all->timelines[number];
        all->timing->jobs[timeline->job].compute_ps +=
            (double)timeline->busy_ps * all->classes->ranks.size[number] /
            all->roster->replay->jobs[timeline->job].trace->rank_count;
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

void timing_free(Timing *timing)
{
    if (timing != NULL) {
        g_free(timing->jobs);
        g_free(timing);
    }
}
