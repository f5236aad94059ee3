#include "run/run.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

typedef struct {
    const Setup *setup;
    Cluster *cluster;
    JobStep *steps;
    Job *jobs;
    ReplayOutcome *outcome;
} Run;

JobStep job_step_make(const Setup *setup, uint32_t job)
{
    const Import *imported = setup->jobs[job].imported;
    const Workload *workload = &setup->jobs[job].workload;
    if (imported != NULL) {
        return (JobStep){.trace = imported->trace, .summary = imported->summary};
    }
    const WorkloadSummary summary = workload_summarize(workload);
    Trace *trace = workload_generate(workload, (uint64_t)setup->seed);
    return (JobStep){trace, trace, summary, workload_memory_warning(workload, &summary)};
}

void job_step_clear(JobStep *step)
{
    g_clear_pointer(&step->generated, trace_free);
    g_clear_pointer(&step->warning, g_free);
}

static void run_clear(Run *run)
{
    for (uint32_t i = 0; run->steps != NULL && i < run->setup->job_count; i++) {
        job_step_clear(&run->steps[i]);
    }
    g_free(run->steps);
    g_free(run->jobs);
    g_clear_pointer(&run->outcome, replay_outcome_free);
    cluster_free(run->cluster);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

Job run_job(const Setup *setup, const Cluster *cluster, uint32_t job, const Trace *trace)
{
    return (Job){.name = job_name(&setup->jobs[job]),
                 .trace = trace,
                 .file = setup->jobs[job].import.file,
                 .gpu_of_rank = cluster->jobs[job].gpu_of_rank,
                 .start_ps = setup->jobs[job].start_ps,
                 .endless = setup->jobs[job].background,
                 .bare = setup->jobs[job].side,
                 .every_steps = setup->jobs[job].every_steps};
}

Replay run_describe_replay(const Setup *setup, const Cluster *cluster, const Job *jobs)
{
    return (Replay){.config = &setup->replay,
                    .jobs = jobs,
                    .job_count = setup->job_count,
                    .machine = cluster->machine,
                    .network = cluster->network,
                    .mtu_bytes = setup->network.mtu_bytes};
}

static void make_jobs(Run *run)
{
    const Setup *setup = run->setup;
    run->steps = g_new(JobStep, setup->job_count);
    run->jobs = g_new(Job, setup->job_count);
    for (uint32_t i = 0; i < setup->job_count; i++) {
        run->steps[i] = job_step_make(setup, i);
        run->jobs[i] = run_job(setup, run->cluster, i, run->steps[i].trace);
    }
}

/* A trace file may not say. */
static double if_known(double value)
{
    return value > 0 ? value : NAN;
}

static JobResult measure_job(const JobOutcome *outcome, const JobStep *step)
{
    const WorkloadSummary *summary = &step->summary;
    const double step_s = time_to_s(outcome->step_ps);
    const double per_s = step_s > 0 ? 1 / step_s : 0;
    JobResult job = {
        .world_size = step->trace->rank_count,
        .step_s = step_s,
        .step_ci95_s = time_to_s(outcome->step_ci95_ps),
        .compute_s = time_to_s(outcome->compute_ps),
        .bubble_s = time_to_s(outcome->bubble_ps),
        .exposed_total_s = time_to_s(outcome->exposed_total_ps),
        .overhead = step_s > 0 ? time_to_s(outcome->exposed_total_ps) / step_s : 0,
        .overhead_ci95 = outcome->overhead_ci95,
        .fabric_penalty_s = time_to_s(outcome->fabric_penalty_ps),
        .parameters = if_known((double)summary->parameters),
        .active_parameters = if_known((double)summary->active_parameters),
        .memory_gb = if_known(summary->memory.total_bytes / 1e9),
        .tokens_per_s = if_known((double)summary->tokens * per_s),
        .mfu =
            if_known(summary->flops > 0 ? summary->flops * per_s / summary->peak_flops_per_s : 0)};
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        job.exposed_s[dimension] = time_to_s(outcome->exposed_ps[dimension]);
    }
    return job;
}

/* The step's 95% interval as a share of it. */
static double step_error(const JobOutcome *outcome)
{
    return (double)outcome->step_ci95_ps / (double)MAX(outcome->step_ps, 1);
}

/* Runs the job again on the same GPUs of the same fabric, with no other. */
static bool add_slowdown(const Run *run, uint32_t job, JobResult *result, GError **error)
{
    Replay replay = run_describe_replay(run->setup, run->cluster, run->jobs);
    replay.no_gpu_faults = job > 0;
    replay.jobs = &run->jobs[job];
    replay.job_count = 1;
    g_autoptr(ReplayOutcome) alone = replay_run(&replay, error);
    if (alone == NULL) {
        return false;
    }
    result->alone_step_s = time_to_s(alone->jobs[0].step_ps);
    result->alone_step_ci95_s = time_to_s(alone->jobs[0].step_ci95_ps);
    result->slowdown = result->alone_step_s > 0 ? result->step_s / result->alone_step_s : 1;
    result->slowdown_ci95 =
        result->slowdown * hypot(step_error(&run->outcome->jobs[job]), step_error(&alone->jobs[0]));
    return true;
}

static void warn_of_late_side_traffic(const Run *run, RunRecord *record)
{
    for (uint32_t i = 1; i < run->setup->job_count; i++) {
        const Job *job = &run->jobs[i];
        if (job->every_steps == 0 || job->every_steps >= run->setup->replay.steps) {
            continue;
        }
        const SimTime interval_ps = job->every_steps * run->outcome->jobs[0].step_ps;
        if (run->outcome->jobs[i].step_ps > interval_ps) {
            run_record_warn(
                record,
                "the side traffic \"%s\" takes %.3g s but is due every %.3g s, so it falls behind",
                job->name, time_to_s(run->outcome->jobs[i].step_ps), time_to_s(interval_ps));
        }
    }
}

static void add_warnings(const Run *run, RunRecord *record)
{
    for (uint32_t i = 0; i < run->setup->job_count; i++) {
        const char *name = run->setup->jobs[i].name;
        const char *warning = run->steps[i].warning;
        if (warning != NULL && name == NULL) {
            run_record_warn(record, "%s", warning);
        } else if (warning != NULL) {
            run_record_warn(record, "jobs.%s: %s", name, warning);
        }
    }
    warn_of_late_side_traffic(run, record);
    if (run->outcome->warning != NULL) {
        run_record_warn(record, "%s", run->outcome->warning);
    }
}

static SimTime run_start_ps(const Run *run)
{
    SimTime first_ps = TIME_NEVER;
    for (uint32_t i = 0; i < run->setup->job_count; i++) {
        first_ps = MIN(first_ps, run->jobs[i].start_ps);
    }
    return first_ps;
}

static SimTime run_end_ps(const Run *run)
{
    SimTime last_ps = 0;
    for (uint32_t i = 0; i < run->setup->job_count; i++) {
        last_ps = MAX(last_ps, run->outcome->jobs[i].end_ps);
    }
    return last_ps;
}

static StepSeries measure_steps(const ReplayOutcome *outcome, uint32_t count)
{
    StepSeries series = {count, g_new(double, count), g_new(double, count)};
    for (uint32_t i = 0; i < count; i++) {
        series.times_s[i] = time_to_s(outcome->steps_ps[i]);
        series.overheads[i] = (double)(outcome->steps_ps[i] - outcome->free_steps_ps[i]) /
                              (double)MAX(outcome->steps_ps[i], 1);
    }
    g_autofree double *sorted_s = g_memdup2(series.times_s, count * sizeof(double));
    gsl_sort(sorted_s, 1, count);
    series.std_s = count > 1 ? gsl_stats_sd(sorted_s, 1, count) : 0;
    series.p50_s = gsl_stats_quantile_from_sorted_data(sorted_s, 1, count, 0.5);
    series.p99_s = gsl_stats_quantile_from_sorted_data(sorted_s, 1, count, 0.99);
    return series;
}

static bool simulate(Run *run, const RunOptions *options, NetworkStats *stats, GError **error)
{
    run->cluster = cluster_new(run->setup, options->threads, error);
    if (run->cluster == NULL) {
        return false;
    }
    make_jobs(run);
    Replay replay = run_describe_replay(run->setup, run->cluster, run->jobs);
    replay.observer = options->observer;
    replay.stats = stats;
    run->outcome = replay_run(&replay, error);
    return run->outcome != NULL;
}

StepResult *step_run(const Setup *setup, const RunOptions *options, GError **error)
{
    static const RunOptions defaults = {0};
    options = options != NULL ? options : &defaults;
    g_autoptr(StepResult) result = g_new0(StepResult, 1);
    RunRecord *record = &result->record;
    *record = run_record_start(setup, options->brief);
    result->jobs = g_new0(JobResult, setup->job_count);
    g_auto(Run) run = {.setup = setup};
    if (!simulate(&run, options, record->stats, error)) {
        return NULL;
    }
    for (uint32_t i = 0; i < setup->job_count; i++) {
        result->jobs[i] = measure_job(&run.outcome->jobs[i], &run.steps[i]);
        if (setup->jobs[i].side) {
            result->jobs[i].world_size = result->jobs[0].world_size;
        }
        if (setup->job_count > 1 && !run.jobs[i].endless && !options->brief &&
            !add_slowdown(&run, i, &result->jobs[i], error)) {
            return NULL;
        }
    }
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        result->collective_times[dimension] = run.outcome->collective_times[dimension];
    }
    result->steps = measure_steps(run.outcome, (uint32_t)setup->replay.steps);
    result->availability =
        availability_of(&setup->availability, exposure_of_job(setup, run.cluster, 0));
    record->duration_ps = run_end_ps(&run) - run_start_ps(&run);
    record->packets_simulated = run.outcome->data_packets_simulated;
    record->packets_represented = run.outcome->data_packets_represented;
    add_warnings(&run, record);
    run_record_warn_of_late_events(record, run_end_ps(&run));
    if (options->tables != NULL &&
        !tables_write(options->tables, setup, record->stats, record->duration_ps, error)) {
        return NULL;
    }
    run_record_finish(record);
    return g_steal_pointer(&result);
}

StepResult *step_run_document(const Document *document, const RunOptions *options, GError **error)
{
    g_autoptr(Setup) setup = setup_new(document, error);
    if (setup == NULL || !setup_resolve(setup, SETUP_FOR_RUN, error)) {
        return NULL;
    }
    StepResult *result = step_run(setup, options, error);
    if (result != NULL) {
        result->own_setup = g_steal_pointer(&setup);
    }
    return result;
}

void step_result_free(StepResult *result)
{
    if (result != NULL) {
        run_record_clear(&result->record);
        setup_free(result->own_setup);
        g_free(result->jobs);
        g_free(result->steps.times_s);
        g_free(result->steps.overheads);
        g_free(result);
    }
}

static bool run_analytically(const Setup *setup, int64_t *packets, GError **error)
{
    Setup analytic = *setup;
    fidelity_choose(&analytic.replay.fidelity, &analytic_fidelity);
    g_auto(Run) run = {.setup = &analytic};
    const bool done = simulate(&run, &(RunOptions){0}, NULL, error);
    *packets = done ? run.outcome->data_packets_represented : 0;
    return done;
}

int64_t run_packet_count(const Setup *setup)
{
    int64_t packets = 0;
    run_analytically(setup, &packets, NULL);
    return packets;
}

bool run_check_traces(const Setup *setup, GError **error)
{
    for (const JobSetup *job = setup->jobs; job < setup->jobs + setup->job_count; job++) {
        if (job->imported != NULL && job->imported->format == TRACE_FORMAT_WEFT) {
            int64_t packets = 0;
            return run_analytically(setup, &packets, error);
        }
    }
    return true;
}
