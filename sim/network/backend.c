#include "network/backend.h"

#include "network/jobs/lockstep.h"

JobIndex *backend_index_jobs(const JobSet *set, GError **error)
{
    JobIndex *job_index = job_index_new(set, error);
    if (job_index != NULL) {
        lockstep_join(job_index);
    }
    return job_index;
}

static bool submit(Backend *backend, uint32_t group_class, G_GNUC_UNUSED uint32_t spec,
                   SimTime now_ps, G_GNUC_UNUSED GError **error)
{
    event_heap_set(backend->timers, group_class, now_ps);
    return true;
}

static bool advance(G_GNUC_UNUSED Backend *backend, G_GNUC_UNUSED SimTime now_ps,
                    G_GNUC_UNUSED GError **error)
{
    return true;
}

static bool expire(G_GNUC_UNUSED Backend *backend, G_GNUC_UNUSED uint32_t group_class,
                   G_GNUC_UNUSED SimTime now_ps)
{
    return true;
}

Backend backend_instant(const Classes *classes)
{
    static const BackendOps ops = {submit, advance, expire, NULL};
    return (Backend){.ops = &ops, .classes = classes};
}

void backend_free(Backend *backend)
{
    if (backend != NULL) {
        backend->ops->free(backend);
    }
}
