/* Carries fluids over a fabric whose links change. Each follows the present routes and rates. One
 * that meets a dead link and cannot go round it stands still, while its connections try again after
 * ever longer timeouts, until they find a path or give up. */
#ifndef WEFT_NETWORK_FLOW_OUTAGES_H
#define WEFT_NETWORK_FLOW_OUTAGES_H

#include "core/error.h"
#include "network/flow/changing_fabric.h"
#include "network/flow/fluids.h"

/* What the owner of the fluids knows of each. */
typedef struct {
    /* Sets its loads on that state, which is NULL for the healthy one. With no route there, it
     * keeps those of the healthy fabric. It is not running at the time. */
    void (*route)(void *data, const FabricState *state, uint32_t id, FluidSpec *fluid);
    /* It has left the links of `rest`, with the bytes of that still to send. */
    void (*leave)(void *data, uint32_t id, const FluidSpec *rest);
    /* Whose connections they are, as "the group of rank 3". The caller frees it. */
    char *(*name)(const void *data, uint32_t id);
    void *data;
} FluidOwner;

typedef struct Outages Outages;

/* Starts at time 0, and borrows all three. With no `fabric` it only passes calls on to the fluids.
 */
Outages *outages_new(const NetworkConfig *config, ChangingFabric *fabric, Fluids *fluids,
                     FluidOwner owner);
void outages_free(Outages *outages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outages, outages_free)

/* In the place of fluids_start and fluids_stop. The second returns the earliest time at which the
 * operation ends, since it may still wait for a retry. */
void outages_start(Outages *outages, uint32_t id, const FluidOperation *operation, SimTime now_ps);
SimTime outages_stop(Outages *outages, uint32_t id, SimTime now_ps);

/* Goes through all changes and retries up to the heap's next timer or until_ps, and settles the
 * fluids after each. Fails if a connection runs out of retries. */
bool outages_advance(Outages *outages, SimTime now_ps, SimTime until_ps, EventHeap *timers,
                     GError **error);

/* In the place of fluids_bytes_left. */
double outages_bytes_left(const Outages *outages, uint32_t id, SimTime now_ps);

#endif
