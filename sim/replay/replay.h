/* Runs the traces of one or more jobs on a cluster, at some fidelity, and accounts for
 * the time. docs/model.md defines the measures. */
#ifndef WEFT_REPLAY_REPLAY_H
#define WEFT_REPLAY_REPLAY_H

#include "replay/config.h"

/* Means over the steps. */
typedef struct {
    SimTime step_ps;
    SimTime compute_ps;
    SimTime bubble_ps;
    SimTime exposed_total_ps; /* these three add up to the step */
    SimTime exposed_ps[DIMENSION_COUNT];
    SimTime fabric_penalty_ps;
    double overhead_ci95;
    SimTime step_ci95_ps;
    SimTime end_ps; /* of its last step */
} JobOutcome;

typedef struct {
    JobOutcome *jobs;       /* zero for an endless job */
    SimTime *steps_ps;      /* each of the first job */
    SimTime *free_steps_ps; /* the same with free communication */
    CollectiveTimes collective_times[DIMENSION_COUNT];
    int64_t data_packets_simulated;
    int64_t data_packets_represented;
    char *warning; /* may be NULL */
} ReplayOutcome;

/* The index borrows from the replay. */
JobIndex *replay_index_jobs(const Replay *replay, GError **error);

/* Fails if ranks wait for each other for ever, naming them, or if the network does. */
ReplayOutcome *replay_run(const Replay *replay, GError **error);
void replay_outcome_free(ReplayOutcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplayOutcome, replay_outcome_free)

#endif
