/* Fluids with a clock of their own, driven as the packet engine is: submit, run, and hear of ends.
 */
#ifndef WEFT_NETWORK_FLOW_FLUID_NETWORK_H
#define WEFT_NETWORK_FLOW_FLUID_NETWORK_H

#include "network/flow/outages.h"

typedef struct FluidNetwork FluidNetwork;

/* `fabric` and `owner` are as for outages_new, with handles for ids. */
FluidNetwork *fluid_network_new(const NetworkSpec *spec, uint32_t link_count,
                                ChangingFabric *fabric, FluidOwner owner);
void fluid_network_free(FluidNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FluidNetwork, fluid_network_free)

/* Starts it at start_ps or now, whichever is later. The handle, and the operation's loads, must
 * hold until its completion has been reported. */
uint32_t fluid_network_submit(FluidNetwork *network, const FluidOperation *operation,
                              SimTime start_ps, uint64_t tag);

/* Advances to the next end of an operation, which it appends to `completions`
 * (NetworkCompletion), or else to until_ps. With TIME_NEVER it returns when nothing is left. Fails
 * if a connection runs out of retries. */
bool fluid_network_run(FluidNetwork *network, SimTime until_ps, GArray *completions,
                       GError **error);

SimTime fluid_network_now_ps(const FluidNetwork *network);
double fluid_network_delivered_bytes(const FluidNetwork *network, uint32_t handle);

#endif
