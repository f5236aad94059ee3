/* Under jitter no two ranks compute alike. But ranks that meet every few kernels only ever go at
 * the pace of their slowest, so they can draw as one and share a timeline. There are two levels:
 * the ranks of a folded group, as TP has, and the folded groups that a frequent blocking collective
 * joins, as EP's all-to-alls do. */
#ifndef WEFT_NETWORK_JOBS_LOCKSTEP_H
#define WEFT_NETWORK_JOBS_LOCKSTEP_H

#include "network/jobs/job_index.h"

/* Joins the ranks of a new index, and leaves each job one foldable communicator at most. It changes
 * nothing without jitter, or where faults set some ranks apart. */
void lockstep_join(JobIndex *job_index);

#endif
