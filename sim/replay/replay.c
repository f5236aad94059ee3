#include "replay/replay.h"

#include "replay/execute.h"

typedef struct {
    Step step;
    const Replay *replay;
    const CompiledTraces *compiled;
} CompiledStep;

static Timing *replay_step(const Step *step, Backend *backend, const ReplayOutputs *outputs,
                           GError **error)
{
    const CompiledStep *whole = (const CompiledStep *)step;
    const Execution execution = {.replay = whole->replay,
                                 .job_index = step->job_index,
                                 .compiled = whole->compiled,
                                 .backend = backend,
                                 .outputs = *outputs};
    return execute(&execution, error);
}

static Timing *run_free(const Replay *replay, const JobIndex *job_index, const Classes *classes,
                        GError **error)
{
    g_autoptr(CompiledTraces) compiled = compile_traces(replay, job_index, classes, error);
    Backend instant = backend_instant(classes);
    const Execution execution = {.replay = replay,
                                 .job_index = job_index,
                                 .compiled = compiled,
                                 .backend = &instant,
                                 .free_communication = true};
    return compiled == NULL ? NULL : execute(&execution, error);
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
                      .end_ps = timing->end_ps,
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

static ReplayOutcome *outcome_new(const Replay *replay, const StepEstimate *estimate,
                                  const Timing *instant)
{
    ReplayOutcome *outcome = g_new0(ReplayOutcome, 1);
    outcome->jobs = g_new0(JobOutcome, replay->job_count);
    for (uint32_t job = 0; job < replay->job_count; job++) {
        outcome->jobs[job] = account(&estimate->timing->jobs[job], &estimate->ideal->jobs[job],
                                     &instant->jobs[job], estimate->step_rel_ci95[job]);
    }
    const size_t steps_bytes = (size_t)replay->config->steps * sizeof(SimTime);
    outcome->steps_ps =
        g_memdup2(timing_steps_ps(estimate->timing, replay->job_count), steps_bytes);
    outcome->free_steps_ps = g_memdup2(timing_steps_ps(instant, replay->job_count), steps_bytes);
    memcpy(outcome->collective_times, estimate->timing->collective_times,
           sizeof outcome->collective_times);
    outcome->data_packets_simulated = estimate->packets_simulated;
    outcome->data_packets_represented = estimate->packets_represented;
    outcome->warning = g_strdup(estimate->warning);
    return outcome;
}

JobIndex *replay_index_jobs(const Replay *replay, GError **error)
{
    const JobSet set = {.jobs = replay->jobs,
                        .job_count = replay->job_count,
                        .machine = replay->machine,
                        .network = replay->network,
                        .mtu_bytes = replay->mtu_bytes,

                        .slow_ranks =
                            replay->no_gpu_faults ? (IntList){0} : replay->config->slow_ranks,
                        .no_gpu_faults = replay->no_gpu_faults,
                        .jittered = replay->config->jitter > 0};
    return backend_index_jobs(&set, error);
}

ReplayOutcome *replay_run(const Replay *replay, GError **error)
{
    g_autoptr(JobIndex) job_index = replay_index_jobs(replay, error);
    if (job_index == NULL) {
        return NULL;
    }
    g_autoptr(Classes) classes = classes_new(job_index, NULL);
    g_autoptr(Timing) instant = run_free(replay, job_index, classes, error);
    g_autoptr(CompiledTraces) compiled =
        instant == NULL ? NULL : compile_traces(replay, job_index, NULL, error);
    if (compiled == NULL) {
        return NULL;
    }
    const CompiledStep whole = {.step = {.config = &replay->config->fidelity,
                                         .job_index = job_index,
                                         .classes = classes,
                                         .replay = replay_step,
                                         .steps = replay->config->steps,
                                         .has_observer = replay->observer.span != NULL,
                                         .stats = replay->stats,
                                         .progress = replay->observer.progress,
                                         .progress_data = replay->observer.data},
                                .replay = replay,
                                .compiled = compiled};
    g_auto(StepEstimate) estimate = {0};
    return fidelity_estimate(&whole.step, &estimate, error)
               ? outcome_new(replay, &estimate, instant)
               : NULL;
}

void replay_outcome_free(ReplayOutcome *outcome)
{
    if (outcome != NULL) {
        g_free(outcome->jobs);
        g_free(outcome->steps_ps);
        g_free(outcome->free_steps_ps);
        g_free(outcome->warning);
        g_free(outcome);
    }
}
