/* The values of the key `fidelity`. Each is one row, which replays a step on its back end as often
 * as it needs, and gives the step's timing and the network's statistics. */
#ifndef WEFT_NETWORK_FIDELITY_H
#define WEFT_NETWORK_FIDELITY_H

#include "core/param.h"
#include "network/backend.h"

/* Means over the steps. */
typedef struct {
    SimTime step_ps;
    SimTime end_ps;                       /* of its last step */
    double compute_ps;                    /* the mean over the ranks */
    SimTime critical_ps[DIMENSION_COUNT]; /* communication on the path to the last rank's end */
    uint32_t last_operation; /* on that path, in the first step: see OperationRecord.previous */
} JobTiming;

/* How long the collectives of one dimension took, over all groups. */
typedef struct {
    int64_t count;
    SimTime median_ps;
    SimTime p99_ps;
    SimTime max_ps;
} CollectiveTimes;

/* What one replay gave. The time of each step of the first job follows `jobs`. */
typedef struct {
    CollectiveTimes collective_times[DIMENSION_COUNT];
    double fabric_packets;
    JobTiming jobs[];
} Timing;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timing, g_free)

static inline size_t timing_bytes(uint32_t job_count, int32_t steps)
{
    return sizeof(Timing) + job_count * sizeof(JobTiming) + (size_t)steps * sizeof(SimTime);
}

static inline SimTime *timing_steps_ps(const Timing *timing, uint32_t job_count)
{
    return (SimTime *)&timing->jobs[job_count];
}

typedef struct {
    int32_t index; /* into `fidelity_rows` */
    PolicySettings settings;
} FidelityConfig;

/* A collective that crossed the fabric. */
typedef struct {
    SimTime start_ps; /* when its last member arrived */
    SimTime end_ps;
    uint32_t group_class;
    uint32_t spec;
    uint32_t previous; /* 1 + the index of the last one that its start waited for; 0 if none */
} OperationRecord;

/* Never 0, so it can divide. */
static inline double operation_duration_ps(const OperationRecord *record)
{
    return (double)MAX(record->end_ps - record->start_ps, 1);
}

typedef struct {
    bool
        observed; /* the replay's observer gets its spans: for the one whose timing is the answer */
    GArray *log;  /* OperationRecord, of each job's first step, as they end; may be NULL */
} ReplayOutputs;

typedef struct Step Step;

/* What replay hands to a fidelity. */
struct Step {
    const FidelityConfig *config;
    const JobIndex *job_index;
    const Classes *classes; /* on an ideal fabric */
    /* Runs the traces once. */
    Timing *(*replay)(const Step *step, Backend *backend, const ReplayOutputs *outputs,
                      GError **error);
    int32_t steps;
    bool has_observer;
    NetworkStats *stats; /* to fill; may be NULL */
    /* To call now and then during long work; may be NULL. */
    void (*progress)(void *data, int64_t done_packets, int64_t total_packets);
    void *progress_data;
};

typedef struct {
    Timing *ideal; /* on an ideal fabric */
    Timing *timing;
    double *step_rel_ci95; /* by job: half the 95% interval of the step, as a share of it */
    int64_t packets_simulated;
    int64_t packets_represented;
    char *warning; /* may be NULL */
} StepEstimate;

typedef struct {
    Policy policy;
    bool ideal_fabric; /* it reads no key of the fabric between NICs */
    bool every_packet; /* it can give tables over time */
    /* Finds `ideal` and a zeroed step_rel_ci95 in the estimate, and fills the rest. */
    bool (*estimate)(const Step *step, StepEstimate *estimate, GError **error);
    /* The most packets that it simulates for one step; NULL for no limit. */
    double (*packet_limit)(const FidelityConfig *config);
} Fidelity;

extern const Policy *const fidelity_rows[];
extern const Fidelity packet_fidelity;
extern const Fidelity sampled_fidelity;
extern const Fidelity analytic_fidelity;
extern const Fidelity flow_fidelity;

/* A packet_limit. */
double fidelity_no_packets(const FidelityConfig *config);

const Fidelity *fidelity_of(const FidelityConfig *config);
void fidelity_choose(FidelityConfig *config, const Fidelity *fidelity);
/* The struct that the row's keys fill. */
const void *fidelity_settings(const FidelityConfig *config, const Fidelity *fidelity);

/* Fills an estimate that starts zeroed. Clear it whether this fails or not. */
bool fidelity_estimate(const Step *step, StepEstimate *estimate, GError **error);
void step_estimate_clear(StepEstimate *estimate);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StepEstimate, step_estimate_clear)

#endif
