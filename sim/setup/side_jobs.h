/* Side traffic on the NICs of the first job: the flows of flows.*, and a checkpoint to storage
 * hosts. Each becomes a job of bare flows at the end of the setup's list. */
#ifndef WEFT_SETUP_SIDE_JOBS_H
#define WEFT_SETUP_SIDE_JOBS_H

#include "setup/settings.h"

extern const ParamTable checkpoint_params;

/* For a run or a bench, before the fabric is sized: adds the jobs, of which the checkpoint's takes
 * servers. */
bool side_jobs_add(Setup *setup, GError **error);
/* Once the fabric is resolved: gives them their flows. */
bool side_jobs_resolve(Setup *setup, GError **error);

/* The GPU behind each rank's NIC, given those of the first job and of the job's own servers. The
 * caller frees them. */
uint32_t *side_job_gpus(const Setup *setup, const JobSetup *job, const uint32_t *first_job_gpus,
                        const uint32_t *own_gpus);

#endif
