/* Under jitter no two ranks compute alike. But ranks that meet every few kernels only ever go at
 * the pace of their slowest, so they can draw as one and share a timeline. There are two levels:
 * the ranks of a folded group, as TP has, and the folded groups that a frequent blocking collective
 * joins, as EP's all-to-alls do. */
#ifndef WEFT_NETWORK_JOBS_LOCKSTEP_H
#define WEFT_NETWORK_JOBS_LOCKSTEP_H

#include "network/jobs/job_index.h"

/* Sets each rank's Lockstep in an index that is otherwise complete. Under jitter it leaves each job
 * one foldable communicator at most. With `even_ranks` false, faults set some ranks apart and all
 * draw alone. */
void lockstep_find(JobIndex *job_index, bool even_ranks);

#endif
