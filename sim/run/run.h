/* One training step: from a resolved setup, through its traces and the replay, to a result. */
#ifndef WEFT_RUN_RUN_H
#define WEFT_RUN_RUN_H

#include "run/availability.h"
#include "run/result.h"
#include "run/tables.h"
#include "setup/cluster.h"

/* One job's step, generated or imported. */
typedef struct {
    const Trace *trace;
    Trace *generated; /* the same, where it is not the setup's own */
    WorkloadSummary summary;
    char *warning; /* that it does not fit in memory; else NULL */
} JobStep;

/* The setup is resolved for a trace or a run, and must outlive the step. */
JobStep job_step_make(const Setup *setup, uint32_t job);
void job_step_clear(JobStep *step);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobStep, job_step_clear)

/* For a caller that replays traces of its own. `jobs` has one for each of the setup's. */
Job run_job(const Setup *setup, const Cluster *cluster, uint32_t job, const Trace *trace);
Replay run_describe_replay(const Setup *setup, const Cluster *cluster, const Job *jobs);

typedef struct {
    uint32_t threads; /* 0 is 1 */
    ReplayObserver observer;
    /* Leaves the fabric and the network's statistics out of the record, and runs no job alone
     * for its slowdown: for searches. */
    bool brief;
    const TablePaths *tables; /* may be NULL; see tables_prepare */
} RunOptions;

/* One job's measures, which docs/model.md defines. All but the size are zero for a background job.
 */
typedef struct {
    uint32_t world_size;
    double step_s;
    double step_ci95_s;
    double compute_s;
    double bubble_s;
    double exposed_total_s;
    double exposed_s[DIMENSION_COUNT];
    double overhead;
    double overhead_ci95;
    double fabric_penalty_s;
    double parameters; /* these five are NaN where a trace file does not say */
    double active_parameters;
    double memory_gb;
    double tokens_per_s;
    double mfu;
    double alone_step_s; /* these four only beside other jobs */
    double alone_step_ci95_s;
    double slowdown;
    double slowdown_ci95;
} JobResult;

/* The half-width of the step time's 95% interval, over that time. */
static inline double job_step_error(const JobResult *job)
{
    return job->step_s > 0 ? job->step_ci95_s / job->step_s : 0;
}

/* Of the first job, where it ran several steps. */
typedef struct {
    uint32_t count;
    double *times_s;
    double *overheads;
    double std_s;
    double p50_s;
    double p99_s;
} StepSeries;

typedef struct {
    RunRecord record;
    StepSeries steps;
    JobResult *jobs; /* as the setup's */
    CollectiveTimes collective_times[DIMENSION_COUNT];
    Availability availability; /* of the first job */
    Setup *own_setup;          /* the record's, where the result was made from a document */
} StepResult;

/* Options may be NULL. The setup must outlive the result. */
StepResult *step_run(const Setup *setup, const RunOptions *options, GError **error);
/* setup_new, setup_resolve and step_run. */
StepResult *step_run_document(const Document *document, const RunOptions *options, GError **error);
void step_result_free(StepResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepResult, step_result_free)

/* The data packets of the whole step, from an analytic replay; 0 if that fails. */
int64_t run_packet_count(const Setup *setup);

/* Fails if ranks would wait for each other in a cycle. Only a trace in Weft's own format can hide
 * one from its reader, since its loops are never written out. */
bool run_check_traces(const Setup *setup, GError **error);

#endif
