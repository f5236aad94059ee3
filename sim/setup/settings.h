/* The structs that a setup's keys fill: every module's settings for one run. */
#ifndef WEFT_SETUP_SETTINGS_H
#define WEFT_SETUP_SETTINGS_H

#include "collectives/collective_keys.h"
#include "formats/import.h"
#include "network/config.h"
#include "replay/replay.h"
#include "setup/availability_config.h"
#include "setup/bench_config.h"
#include "topology/bill/bill.h"
#include "topology/placement.h"
#include "topology/topology.h"
#include "workload/flows/flows_config.h"
#include "workload/workload.h"

#define SETUP_MAX_JOBS 256

typedef struct {
    char *name;        /* under "jobs"; NULL for the job of the top-level keys */
    Workload workload; /* workload.layout.world_size counts the ranks of any job */
    ImportConfig import;
    PlacementConfig placement;
    SimTime start_ps;
    bool background;
    double measured_step_s; /* 0 if none was */
    char *framework;
    char *software;
    /* Of side traffic, which no user wrote: side_jobs.h. Its world_size counts storage's GPUs. */
    bool side;
    int32_t every_steps; /* as Job.every_steps */
    uint32_t *node_of_rank;
    Import *imported; /* once resolved, where import.file is set */
} JobSetup;

/* Without its gpu_of_rank. */
static inline PlacedJob job_to_place(const JobSetup *job)
{
    return (PlacedJob){&job->placement, (uint32_t)job->workload.layout.world_size, NULL};
}

static inline const char *job_name(const JobSetup *job)
{
    return job->name != NULL ? job->name : "main";
}

typedef enum {
    SETUP_FOR_TRACE,  /* a model and a batch, or a trace; no fabric is sized */
    SETUP_FOR_FABRIC, /* world_size or the fabric's own size; any model is passed over */
    SETUP_FOR_RUN,    /* both */
    SETUP_FOR_BENCH /* a run whose first job is the collective of bench.*; any model is passed over
                     */
} SetupPurpose;

typedef struct {
    int32_t hosts;       /* 0: there is no checkpoint */
    int64_t bytes;       /* of each GPU; 0 for its share of the model's state */
    int32_t every_steps; /* 0 if not given */
} CheckpointConfig;

typedef struct Setup {
    char *name;
    int64_t seed;
    JobSetup *jobs; /* at least one; a result's main figures are of the first */
    uint32_t job_count;
    Gpu gpu; /* resolving copies it to every job */
    Server server;
    TopologyConfig topology;
    FaultEvent event_pattern; /* only the defaults: the events are in topology.events */
    NetworkConfig network;
    CollectiveConfig collectives;
    struct GoalAlgorithm *goal_algorithm; /* once resolved, if collectives.goal.file is given */
    ReplayConfig replay;
    AvailabilityConfig availability;
    BenchConfig bench;
    FlowsConfig flows;
    CheckpointConfig checkpoint;
    char *gpu_preset;
    char *nic_preset;
    char *network_preset;
    const char *scenario;  /* "bench" or else "flows" if any of their keys is given, else NULL */
    bool has_flows;        /* any of their keys is given */
    SetupPurpose purpose;  /* once resolved */
    Topology *fabric;      /* once resolved, unless for a trace */
    Bill *bill;            /* likewise */
    char *source;          /* its file; may be NULL */
    GPtrArray *notes;      /* char *: what was assumed, for the user */
    GPtrArray *given_keys; /* char *: those that the user or a preset wrote */
} Setup;

#endif
