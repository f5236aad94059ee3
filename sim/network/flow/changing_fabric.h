/* The fabric as fluids see it while faults.events come and go: which links are down, and the state
 * of its routes and rates. Routes follow a link that goes down or returns after a delay. Each state
 * has its own loads, on links that are single ports. */
#ifndef WEFT_NETWORK_FLOW_CHANGING_FABRIC_H
#define WEFT_NETWORK_FLOW_CHANGING_FABRIC_H

#include "network/flow/link_loads.h"
#include "network/spec.h"
#include "topology/graph.h"

/* Puts the caller's traffic on one state of the fabric, which it may borrow. */
typedef struct {
    void *(*make)(const void *data, const Topology *topology);
    GDestroyNotify free;
    const void *data;
} TrafficMaker;

/* The fabric with some links routed round, and some slowed. */
typedef struct {
    Topology topology; /* with no faults to come */
    void *traffic;
} FabricState;

typedef struct ChangingFabric ChangingFabric;

/* NULL if no link changes. */
ChangingFabric *changing_fabric_new(const NetworkSpec *network, TrafficMaker maker);
void changing_fabric_free(ChangingFabric *fabric);

/* TIME_NEVER if nothing changes any more. */
SimTime changing_fabric_next_ps(const ChangingFabric *fabric);
/* Makes that change. */
void changing_fabric_take(ChangingFabric *fabric);
/* Starts again, and makes all changes before that time. */
void changing_fabric_seek(ChangingFabric *fabric, SimTime time_ps);

/* NULL while routes and rates are those of the start. A state holds until another is asked for. */
const FabricState *changing_fabric_state(ChangingFabric *fabric);

/* Whether one of these links is down. */
bool changing_fabric_blocks(const ChangingFabric *fabric, const LinkLoads *loads);

#endif
