/* Who takes part in a replay: the ranks, communicators and groups of all jobs under one numbering,
 * the distinct collectives asked of each communicator ("specs"), and what each costs each group
 * on an ideal fabric. It never changes once built, and borrows what the JobSet points to. */
#ifndef WEFT_NETWORK_JOBS_JOB_INDEX_H
#define WEFT_NETWORK_JOBS_JOB_INDEX_H

#include "collectives/collective.h"
#include "network/spec.h"
#include "workload/trace.h"

typedef struct {
    const char *name;
    const Trace *trace;
    const char *file;            /* that the trace came from, for errors; may be NULL */
    const uint32_t *gpu_of_rank; /* only the ranks of bare flows share GPUs with others */
    SimTime start_ps;
    bool endless; /* background traffic: repeats until the other jobs have ended */
    bool bare;    /* its operations are those of bare_flow.h */
    /* Unless 0, it runs once for so many steps of the first job, from the start of the first of
     * them or as its own last run ends. */
    int32_t every_steps;
} Job;

/* The jobs of one replay, and the cluster under them. */
typedef struct {
    const Job *jobs;
    uint32_t job_count;
    Machine machine;
    NetworkSpec network; /* on an ideal fabric its topology may be NULL */
    int64_t mtu_bytes;
    IntList slow_ranks; /* of the first job */
    bool no_gpu_faults; /* the first job is not the one whose ranks faults.events name */
    bool jittered;      /* no two ranks compute alike */
} JobSet;

typedef struct {
    uint32_t comm;
    uint32_t group;
    uint32_t position;
} Membership;

#define NO_COMM UINT32_MAX

/* The ranks that draw their jitter as one: see lockstep.h. */
typedef struct {
    uint32_t leader;       /* one of them, and the same for all */
    uint32_t folded_ranks; /* in each folded group */
    uint32_t groups;       /* of those */
    uint32_t comm;         /* on which the groups meet; NO_COMM if nothing joins them */
} Lockstep;

typedef struct {
    uint32_t job;
    uint32_t program; /* in the job's trace */
    uint32_t gpu;
    uint32_t host;
    bool slow;
    uint64_t faults;  /* 0, or a hash of the faults.events that name it */
    double nic_share; /* of its rate that its NIC has left after slowed and failed links */
    Lockstep lockstep;
    uint32_t membership_count;
    Membership *memberships; /* by ascending communicator; only those with specs */
} IndexedRank;

typedef struct {
    const Op *op;     /* the first that asks for it */
    uint64_t hash;    /* equal for equal kinds and sizes, on any communicator */
    double instances; /* a step, the mean over the groups */
} CollectiveSpec;

typedef struct {
    uint32_t job;
    const Communicator *source;
    uint32_t first_group;
    GArray *specs;     /* CollectiveSpec */
    bool background;   /* used from a stream other than the main one */
    double overlapped; /* the instances that have compute beside them on their own stream */
    bool contended; /* inside a domain, it may have to share NVLink with another collective there */
    bool foldable;  /* blocking, inside one domain, and alike for all who use it */
} IndexedComm;

typedef struct {
    uint32_t comm;
    uint64_t shape;              /* equal where members sit alike in servers and domains */
    bool local;                  /* inside one domain */
    uint64_t cost_hash;          /* equal where all costs are */
    const CollectiveCost *costs; /* by spec */
} IndexedGroup;

typedef struct {
    uint32_t first_rank;
    uint32_t first_comm;
} IndexedJob;

typedef struct {
    JobSet set;
    IndexedJob *jobs;
    IndexedRank *ranks;
    uint32_t rank_count;
    IndexedComm *comms;
    uint32_t comm_count;
    IndexedGroup *groups;
    uint32_t group_count;
    uint32_t host_count; /* one more than the highest in use */
    bool even_ranks;     /* no fault sets the speed of one apart */
    Membership *memberships;
    GHashTable *spec_numbers;
    GHashTable *cost_tables;
} JobIndex;

/* Every rank is a lockstep of its own; lockstep_join completes the index. */
JobIndex *job_index_new(const JobSet *set, GError **error);
void job_index_free(JobIndex *job_index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobIndex, job_index_free)

/* The index, within its communicator, of the spec that a collective asks for. */
uint32_t job_index_spec_of_op(const JobIndex *job_index, uint32_t job, const Op *op);

/* NULL if the rank is in no group of the communicator. */
const Membership *job_index_membership(const JobIndex *job_index, uint32_t rank, uint32_t comm);

/* The plan of a spec on a group. */
TransferPlan *job_index_plan(const JobIndex *job_index, uint32_t group, uint32_t spec);

static inline const IndexedComm *job_index_comm_of_group(const JobIndex *job_index, uint32_t group)
{
    return &job_index->comms[job_index->groups[group].comm];
}

static inline const CollectiveSpec *job_index_spec(const JobIndex *job_index, uint32_t group,
                                                   uint32_t spec)
{
    return &g_array_index(job_index_comm_of_group(job_index, group)->specs, CollectiveSpec, spec);
}

static inline uint32_t job_index_member(const JobIndex *job_index, uint32_t group,
                                        uint32_t position)
{
    const IndexedComm *comm = job_index_comm_of_group(job_index, group);
    const size_t row = (size_t)(group - comm->first_group) * comm->source->group_size;
    return job_index->jobs[comm->job].first_rank + comm->source->ranks[row + position];
}

static inline SimTime cost_total_ps(const CollectiveCost *cost)
{
    return cost->launch_ps + cost->run_ps;
}

#endif
