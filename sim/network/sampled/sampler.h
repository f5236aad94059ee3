/* Probes a step in the packet engine, keeps what was seen, and replays the step by it. A stratum is
 * one dimension of one job, and its probes are independent replicates. */
#ifndef WEFT_NETWORK_SAMPLED_SAMPLER_H
#define WEFT_NETWORK_SAMPLED_SAMPLER_H

#include "network/sampled/correction.h"
#include "network/sampled/probe_run.h"
#include "network/sampled/sensitivity.h"
#include "topology/graph.h"

/* What the fabric may add where fluids see nothing, as a share of an operation. */
#define USUAL_LOSS 0.05

typedef struct {
    uint32_t job;
    Dimension dimension;
    Sensitivity sensitivity;
    Random random;
    double position; /* of its next target among the critical operations, from 0 to 1 */
    GArray *probes;  /* uint32_t: their numbers */
    double packets;
    bool unaffordable;   /* the packets left do not suffice for another probe */
    NetworkStats *stats; /* of its probes */
} Stratum;

typedef struct {
    const Step *step;
    FlowModel *model;
    /* Probes run on the fabric as it mostly is, where no fault comes or goes. */
    ChangingFabric *fabric; /* may own what the next two borrow; NULL if no link changes */
    Topology topology;
    FlowTraffic *traffic;
    Network *packets;
    Fluids *fluids;
    GArray *samples; /* Sample */
    Stratum *strata; /* by job and dimension */
    uint32_t stratum_count;
    uint32_t probe_count;
    double packet_count;
    double packet_budget;       /* by which probes are sized; their short packets may overdraw it */
    double packet_cap;          /* never exceeded */
    double *unforeseen_gain_ps; /* by job, over all replays; the caller adds to it */
    /* The latest replay: */
    uint32_t replayed_probes; /* probe_count at that time */
    GArray *log;
    Timing *timing;
    Correction *correction;
    uint64_t draw; /* of chance; the caller may change it before the next replay */
    NetworkStats *stats;
} Sampler;

/* Replays the step with fluids alone. */
Sampler *sampler_new(const Step *step, double packet_budget, double packet_cap, GError **error);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Replays the step with the factors that the probes so far give. */
bool sampler_replay(Sampler *sampler, bool observed, GError **error);

/* Whether a replay is quick even with a timeline for each group. */
bool sampler_can_draw_apart(const Sampler *sampler);

/* Runs one more probe of the stratum, or marks it unaffordable. */
bool sampler_probe(Sampler *sampler, Stratum *stratum, ProbeLimits limits, GError **error);

/* Of the latest replay; `point` is below SENSITIVITY_POINTS. */
const OperationRecord *sampler_critical_record(const Sampler *sampler, const Stratum *stratum,
                                               size_t point);
/* The factor by which chance lengthened that operation. */
double sampler_chance(const Sampler *sampler, const OperationRecord *record);
/* The share of its time that it would not take on an ideal fabric. */
double sampler_delay_share(const Sampler *sampler, const OperationRecord *record);

/* Adds the fluids' bytes and busy times, and the probes' counts scaled to the step. */
void sampler_collect(const Sampler *sampler, NetworkStats *stats);

#endif
