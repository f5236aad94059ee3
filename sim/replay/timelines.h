/* The state of one execution, for execute.c (set-up and the event loop), streams.c (what a
 * stream does) and stall.c (why none can go on).
 *
 * The event heap's ids are the group classes, for the ends of collectives, and then the streams. */
#ifndef WEFT_REPLAY_TIMELINES_H
#define WEFT_REPLAY_TIMELINES_H

#include "core/histogram.h"
#include "core/random.h"
#include "replay/compile.h"
#include "replay/gpu_faults.h"

typedef struct {
    const Replay *replay;
    const JobIndex *job_index;
    const CompiledTraces *compiled;
    Backend *backend;
    bool free_communication; /* folded collectives take no time, and endless jobs stay out */
    ReplayOutputs outputs;
} Execution;

typedef struct {
    const Instruction *next;
    const Instruction *end;
    uint32_t count; /* of the routine's instructions */
    uint32_t runs_left;
} Frame;

/* Communication on the longest path that leads to a stream's present. */
typedef struct {
    SimTime ps[DIMENSION_COUNT];
    uint32_t last_operation; /* as OperationRecord.previous */
} CriticalPath;

typedef struct Timeline Timeline;

/* A remembered answer to "which group class does this communicator mean here?" */
typedef struct {
    uint32_t comm_plus_one;
    uint32_t group_class;
} KnownClass;

enum { KNOWN_CLASSES = 4 };

typedef struct StreamState {
    Timeline *timeline;
    uint32_t id; /* on the event heap */
    uint32_t index;
    Frame frame;
    const Instruction *blocked_on; /* a rendezvous or a wait; NULL if neither */
    struct StreamState *next_at_rendezvous;
    double compute_share; /* of its present sleep; 0 once checked for lost time */
    KnownClass known[KNOWN_CLASSES];
    Frame *callers;
    uint32_t caller_count;
    bool led;        /* the next stretch's lead has been computed already */
    GpuSpeed *speed; /* NULL unless faults.events names its rank */
    CriticalPath path;
    SimTime beside_end_ps;      /* of the compute that runs beside its collective */
    SimTime background_mark_ps; /* Timeline.background_ps when its sleep began */
    Random jitter;
    double open_ps2;  /* see Segments */
    double apart_ps2; /* the variance that a folded group has gathered since its lockstep met */
} StreamState;

typedef struct {
    uint64_t count;
    StreamState *waiter;
} EventCount;

struct Timeline {
    uint32_t rank; /* the one that stands for the class */
    uint32_t job;
    bool observed;
    bool uneven; /* its compute is slowed or jittered */
    StreamState *streams;
    uint32_t stream_count;
    uint32_t streams_left;
    EventCount *events;
    SimTime round_start_ps;
    Lockstep lockstep;
    LargestDraw slowest_rank;  /* of a folded group */
    LargestDraw slowest_group; /* of the lockstep */
    double slow_factor;        /* 1 unless it is one of faults.slow_ranks */
    /* The time so far for which a collective of another stream has been running. */
    SimTime background_ps;
    SimTime background_since_ps;
    uint32_t background_count;
    Dimension background_dimension; /* of the collective beside compute that is due to end last */
    SimTime background_due_ps;
    SimTime busy_ps;
    SimTime busy_until_ps;
};

typedef struct {
    StreamState *arrivals; /* the latest first */
    uint32_t arrival_count;
    uint32_t member_count; /* classes, not ranks */
    SimTime start_ps;
} Rendezvous;

typedef struct {
    uint32_t timelines_left; /* in this step */
    int32_t steps_done;
    bool between_steps;
    SimTime step_start_ps;
} JobProgress;

typedef struct {
    const Execution *execution;
    const Replay *replay;
    const JobIndex *job_index;
    const Classes *classes;
    double jitter;
    NormalQuantiles *quantiles; /* NULL without jitter */
    SimTime now_ps;
    EventHeap timers;
    Timeline *timelines; /* by rank class */
    StreamState *streams;
    uint32_t stream_count;
    Rendezvous *rendezvous; /* by group class */
    JobProgress *jobs;
    uint32_t jobs_left; /* of those that end */
    Histogram *durations_ps[DIMENSION_COUNT];
    Timing *timing;
    GError *error;
} Timelines;

static inline int32_t job_step_count(const Timelines *all, uint32_t job)
{
    return (int32_t)ceil_div(all->replay->config->steps,
                             MAX(all->replay->jobs[job].every_steps, 1));
}

/* Puts every stream of the job at its start, to begin at start_ps. */
void job_begin_step(Timelines *all, uint32_t job, SimTime start_ps);
void stream_wake(Timelines *all, StreamState *stream);
/* The back end has completed the class's collective. */
void rendezvous_end(Timelines *all, uint32_t group_class);

/* Sets the error that says who waits for what. */
void timelines_explain_stall(const Timelines *all, GError **error);

#endif
