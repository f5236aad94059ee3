#include "replay/replay.h"

#include "replay/sampling/sampled.h"
#include "replay/sharing.h"

#include <math.h>

static Timing *run_packets(const Execution *analytic, const Timing *ideal, int64_t *packets,
                           GError **error)
{
    const Roster *roster = analytic->roster;
    g_autoptr(Carrier) carrier = carrier_new(roster, llround(ideal->fabric_packets), error);
    if (carrier == NULL) {
        return NULL;
    }
    g_autoptr(Classes) classes = classes_new_discrete(roster);
    const Execution execution = {.roster = roster,
                                 .code = analytic->code,
                                 .classes = classes,
                                 .carrier = carrier,
                                 .observed = true};
    Timing *timing = execute(&execution, error);
    *packets = network_data_packets(carrier_network(carrier));
    if (timing != NULL && roster->replay->stats != NULL) {
        network_collect(carrier_network(carrier), 1, roster->replay->stats);
    }
    return timing;
}

static Timing *run_free(const Roster *roster, const Classes *classes, GError **error)
{
    g_autoptr(Code) code = code_compile(roster, classes, error);
    const Execution execution = {
        .roster = roster, .code = code, .classes = classes, .free_communication = true};
    return code == NULL ? NULL : execute(&execution, error);
}

/* Rounds the running sum, so that the parts add up to the total exactly. */
static void share_out(const JobTiming *timing, JobOutcome *job)
{
    SimTime critical_ps = 0;
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        critical_ps += timing->critical_ps[dimension];
    }
    SimTime so_far_ps = 0;
    SimTime given_ps = 0;
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        so_far_ps += timing->critical_ps[dimension];
        const bool last = critical_ps > 0 ? so_far_ps == critical_ps : dimension == DIMENSION_OTHER;
        const double share = (double)so_far_ps / (double)MAX(critical_ps, 1);
        const SimTime due_ps =
            last ? job->exposed_total_ps : time_round(share * (double)job->exposed_total_ps);
        job->exposed_ps[dimension] = due_ps - given_ps;
        given_ps = due_ps;
    }
}

static JobOutcome account(const JobTiming *timing, const JobTiming *ideal, const JobTiming *instant,
                          double step_error)
{
    const SimTime compute_ps = MIN(time_round(instant->compute_ps), instant->step_ps);
    JobOutcome job = {.step_ps = timing->step_ps,
                      .compute_ps = compute_ps,
                      .bubble_ps = instant->step_ps - compute_ps,
                      .exposed_total_ps = timing->step_ps - instant->step_ps,
                      .fabric_penalty_ps = timing->step_ps - ideal->step_ps};
    /* overhead = 1 - free step / step, and only the step is uncertain. */
    job.overhead_ci95 = step_error * (double)instant->step_ps / (double)MAX(timing->step_ps, 1);
    job.step_ci95_ps = time_round(step_error * (double)timing->step_ps);
    share_out(timing, &job);
    return job;
}

static ReplayOutcome *run_at_fidelity(const Execution *analytic, const Timing *ideal,
                                      const Timing *instant, GError **error)
{
    const Replay *replay = analytic->roster->replay;
    Sampled run = {NULL, NULL, 0};
    if (replay->config->fidelity == FIDELITY_SAMPLED &&
        !sampled_run(analytic, ideal, &run, error)) {
        return NULL;
    }
    int64_t represented = llround((run.timing != NULL ? run.timing : ideal)->fabric_packets);
    if (replay->config->fidelity != FIDELITY_ANALYTIC && run.timing == NULL) {
        run.timing = run_packets(analytic, ideal, &represented, error);
        if (run.timing == NULL) {
            return NULL;
        }
        run.packets_simulated += represented;
    }
    const Timing *timing = run.timing != NULL ? run.timing : ideal;
    ReplayOutcome *outcome = g_new0(ReplayOutcome, 1);
    outcome->jobs = g_new0(JobOutcome, replay->job_count);
    for (uint32_t job = 0; job < replay->job_count; job++) {
        outcome->jobs[job] = account(&timing->jobs[job], &ideal->jobs[job], &instant->jobs[job],
                                     run.step_error == NULL ? 0 : run.step_error[job]);
    }
    memcpy(outcome->collective_times, timing->collective_times, sizeof outcome->collective_times);
    outcome->data_packets_simulated = run.packets_simulated;
    outcome->data_packets_represented = represented;
    timing_free(run.timing);
    g_free(run.step_error);
    return outcome;
}

ReplayOutcome *replay_run(const Replay *replay, GError **error)
{
    g_autoptr(Roster) roster = roster_new(replay, error);
    if (roster == NULL) {
        return NULL;
    }
    g_autoptr(Classes) classes = classes_new(roster, NULL);
    g_autoptr(Timing) instant = run_free(roster, classes, error);
    g_autoptr(Code) code = instant == NULL ? NULL : code_compile(roster, NULL, error);
    if (code == NULL) {
        return NULL;
    }
    g_autoptr(GArray) spells = g_array_new(FALSE, FALSE, sizeof(Spell));
    const Fidelity fidelity = replay->config->fidelity;
    const Execution analytic = {.roster = roster,
                                .code = code,
                                .classes = classes,
                                .spells = fidelity == FIDELITY_SAMPLED ? spells : NULL,
                                .observed = fidelity == FIDELITY_ANALYTIC};
    g_autoptr(Timing) ideal = execute(&analytic, error);
    return ideal == NULL ? NULL : run_at_fidelity(&analytic, ideal, instant, error);
}

void replay_outcome_free(ReplayOutcome *outcome)
{
    if (outcome != NULL) {
        g_free(outcome->jobs);
        g_free(outcome);
    }
}
