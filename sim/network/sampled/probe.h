/* A probe is a part of a replay that is small enough for packets: one operation, the groups that
 * share busy links with it, and all that they send in a window of time. An operation that reaches
 * beyond the window is cut to the share of it that lies inside. */
#ifndef WEFT_NETWORK_SAMPLED_PROBE_H
#define WEFT_NETWORK_SAMPLED_PROBE_H

#include "core/random.h"
#include "network/flow/flow_backend.h"

#define NO_OPERATION UINT32_MAX

typedef struct {
    SimTime start_ps;
    SimTime end_ps;
} Window;

static inline double window_length_ps(Window window)
{
    return (double)(window.end_ps - window.start_ps);
}

typedef struct {
    uint32_t group;
    uint32_t spec;
    double share;
    TransferPlan *plan;
    FluidOperation fluid;
    uint32_t batch;
    uint32_t next; /* the group's next operation */
    bool queued;   /* behind the group's last, so it starts as that ends and waits for no other */
    bool outlasts; /* the window of a probe whose target is cut */
} ProbeOperation;

/* Operations that start together on the same servers, such as the all-to-alls of one TP group's
 * members. Their next ones wait for all of them. */
typedef struct {
    uint32_t first; /* operation */
    uint32_t count;
    uint32_t waits;  /* earlier operations of its groups */
    SimTime rest_ps; /* from the end of the last of those, or from the probe's start */
    bool measured;   /* it is neither the warm-up nor a sliver at the window's edge */
} ProbeBatch;

typedef struct Probe {
    GArray *operations; /* ProbeOperation, batch by batch */
    GArray *batches;    /* ProbeBatch */
    /* Where the target is cut: the same at a quarter of the size. The two together tell what is
     * lost once, at a start or an end, from what is lost all the time. */
    struct Probe *shorter;
} Probe;

/* A probe lasts as long as the largest of the first three allows. */
typedef struct {
    double round_trips; /* of the target's longest path */
    double hops;        /* of a chunk on that path, software included */
    double packets;
    double most_packets;
} ProbeLimits;

/* `target` indexes the log (OperationRecord) of a replay of the model, and `traffic` is on the
 * fabric that the probe will run on. NULL if the packets do not suffice for a window that outlasts
 * a few round trips. */
Probe *probe_new(const FlowModel *model, FlowTraffic *traffic, const GArray *log, uint32_t target,
                 ProbeLimits limits, Random *random);
void probe_free(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

#endif
