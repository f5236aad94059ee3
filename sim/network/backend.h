/* A back end carries the collectives of one replay, and says when each ends. Replay sees nothing
 * else of the network.
 *
 * An operation is one collective on one class of groups, and a class has one at a time. The back
 * end keeps one timer a class in the replay's event heap, under the class's number. */
#ifndef WEFT_NETWORK_BACKEND_H
#define WEFT_NETWORK_BACKEND_H

#include "core/event_heap.h"
#include "network/jobs/classes.h"

typedef struct Backend Backend;

typedef struct {
    /* Every member has arrived. */
    bool (*submit)(Backend *backend, uint32_t group_class, uint32_t spec, SimTime now_ps,
                   GError **error);
    /* Afterwards no operation can end before the heap's next timer without having set its own. */
    bool (*advance)(Backend *backend, SimTime now_ps, GError **error);
    /* The class's timer has expired. Returns whether its operation is complete. */
    bool (*expire)(Backend *backend, uint32_t group_class, SimTime now_ps);
    void (*free)(Backend *backend);
} BackendOps;

/* The first member of each back end's own state. It serves one replay. */
struct Backend {
    const BackendOps *ops;
    const Classes *classes; /* those that it cannot tell apart: replay runs one timeline for each */
    EventHeap *timers;      /* the replay's, which sets it */
};

/* The complete index of the jobs, which replay and its back ends share. */
JobIndex *backend_index_jobs(const JobSet *set, GError **error);

/* Every collective ends as it starts. It holds nothing to free. */
Backend backend_instant(const Classes *classes);

void backend_free(Backend *backend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Backend, backend_free)

#endif
