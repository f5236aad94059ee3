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
/* Makes that change. Returns whether it was one of any link or route. */
bool changing_fabric_take(ChangingFabric *fabric);
/* Starts again, and makes all changes before that time. */
void changing_fabric_seek(ChangingFabric *fabric, SimTime time_ps);
/* Seeks the converged state that the fabric is in for longest before that time. */
void changing_fabric_seek_usual(ChangingFabric *fabric, SimTime until_ps);

/* NULL while routes and rates are those of the start. With `converged`, as if routes had followed
 * every link that is down. */
const FabricState *changing_fabric_state(ChangingFabric *fabric, bool converged);
/* States hold until this or a seek, which free them if there are many. */
void changing_fabric_trim(ChangingFabric *fabric);

/* What the dead links among some loads do, from the least harm to the most. */
typedef enum {
    DAMAGE_NONE,
    DAMAGE_AVOIDED, /* senders or switches leave them without waiting for routes */
    DAMAGE_LOSES
} RouteDamage;

RouteDamage changing_fabric_damage(const ChangingFabric *fabric, const LinkLoads *loads);

/* Whether the routes that gave a fluid its `present` loads can give it the `wanted` ones, which
 * they cannot if those take new links or longer paths. */
bool changing_fabric_offers(ChangingFabric *fabric, const LinkLoads *present,
                            const LinkLoads *wanted);

#endif
