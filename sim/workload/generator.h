/* What every part of a generator shares: the workload, the trace being written, and the layout's
 * communicators, each made when it is first used. */
#ifndef WEFT_WORKLOAD_GENERATOR_H
#define WEFT_WORKLOAD_GENERATOR_H

#include "workload/workload.h"

typedef enum {
    GROUP_TP,
    GROUP_CP,
    GROUP_EP,      /* one rank of each node, where dispatch goes by node */
    GROUP_EP_NODE, /* the EP ranks of one such node */
    GROUP_EXPERT_TP,
    GROUP_EXPERT_ALL,    /* EP and the experts' TP together */
    GROUP_SHARDS,        /* the ranks that divide one copy of the dense parameters */
    GROUP_REPLICAS,      /* those that hold the same shard */
    GROUP_EXPERT_SHARDS, /* the same two for experts */
    GROUP_EXPERT_REPLICAS,
    GROUP_TABLES, /* all ranks, over which DLRM's embedding tables are spread */
    GROUP_COUNT
} Group;

typedef struct {
    const Workload *workload;
    Trace *trace;
    uint64_t seed;
    uint32_t communicators[GROUP_COUNT]; /* 1 + the index, or 0 until made */
} Generator;

/* A collective on one of the layout's groups. */
typedef struct {
    Group group;
    CollectiveKind kind;
    double bytes;
    uint32_t shares; /* as in Op */
    bool transposed;
} Exchange;

/* The collective with `beside_s` of compute, or that compute alone on a group of one. */
Op generator_exchange(Generator *generator, Exchange exchange, double beside_s, const char *label);

/* A new communicator that pairs each rank of one stage with its counterpart in another. */
uint32_t generator_pair_stages(Generator *generator, const char *name, int32_t from, int32_t to);

/* What differs between kinds of model: one file each, and one row in workload.c. */
typedef struct {
    void (*generate)(Generator *generator);
    /* Leaves the peak, the total memory and `fits` to the caller. */
    WorkloadSummary (*summarize)(const Workload *workload);
} ModelFamily;

extern const ModelFamily transformer_family;
extern const ModelFamily resnet_family;
extern const ModelFamily dlrm_family;
extern const ModelFamily chatter_family;

#endif
