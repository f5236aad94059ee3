/* Fluids that share links max-min fairly: strictly by traffic class, and within one in proportion
 * to their weights. A change is solved only among the fluids that it can reach through links that
 * are asked for more than they have. */
#ifndef WEFT_NETWORK_FLOW_FLUIDS_H
#define WEFT_NETWORK_FLOW_FLUIDS_H

#include "core/event_heap.h"
#include "network/flow/link_loads.h"
#include "network/flow/timeouts.h"

typedef struct {
    const LinkLoads *loads;       /* borrowed while the fluid runs */
    const LinkLoads *other_loads; /* routes that it takes while they are less busy; may be NULL */
    double bytes;
    double least_ps; /* that its senders need, however free the links are */
    double weight;   /* its flows: on a full link every flow gets the same rate */
    int32_t traffic_class;
    /* It loses this share more time to other fluids than its rate explains; at least -1. */
    double extra_loss;
} FluidSpec;

/* A collective or a flow: a delay in which it loads no link, and then a fluid. */
typedef struct {
    FluidSpec fluid;
    double delay_ps;
    TimeoutRisk risk;
} FluidOperation;

/* Its time where no link holds it up. */
static inline double fluid_operation_free_ps(const FluidOperation *operation)
{
    return operation->delay_ps + operation->fluid.least_ps;
}

typedef struct Fluids Fluids;

Fluids *fluids_new(uint32_t link_count);
void fluids_free(Fluids *fluids);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fluids, fluids_free)

/* An id is any small number that no running fluid has. */
void fluids_start(Fluids *fluids, uint32_t id, const FluidSpec *spec, SimTime now_ps);
void fluids_stop(Fluids *fluids, uint32_t id, SimTime now_ps);
/* Stops it, and returns what is left of it. Its timer stays as it was. */
FluidSpec fluids_interrupt(Fluids *fluids, uint32_t id, SimTime now_ps);

/* Finds the new rates, and sets the timer of each fluid whose end has moved, under its id. Call it
 * before time advances. */
void fluids_settle(Fluids *fluids, SimTime now_ps, EventHeap *timers);

/* The same, but where many fluids share links it waits for changes that are about to follow, and
 * solves them together. A new fluid's rate then counts from its start. The caller must come back at
 * the heap's next timer. */
void fluids_settle_soon(Fluids *fluids, SimTime now_ps, EventHeap *timers);

/* The loads that it has now, or had when it stopped. */
const LinkLoads *fluids_loads(const Fluids *fluids, uint32_t id);
double fluids_bytes_left(const Fluids *fluids, uint32_t id, SimTime now_ps);

#endif
