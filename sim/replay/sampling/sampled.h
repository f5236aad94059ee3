/* `sampled` fidelity: replays with collectives as fluids, at paces measured in the packet engine
 * on moments drawn from the replay before. docs/fidelity.md describes the method. */
#ifndef WEFT_REPLAY_SAMPLING_SAMPLED_H
#define WEFT_REPLAY_SAMPLING_SAMPLED_H

#include "replay/execute.h"

typedef struct {
    Timing *timing;
    double *step_error; /* by job: half the 95% interval of the step time, as a share of it */
    int64_t packets_simulated;
} Sampled;

/* `analytic` has been run, with spells, and gave `ideal`. The caller frees the fields. Gives no
 * timing, and leaves the replay's statistics and observer alone, where the step is small enough
 * that every packet should be simulated instead. */
bool sampled_run(const Execution *analytic, const Timing *ideal, Sampled *sampled, GError **error);

#endif
