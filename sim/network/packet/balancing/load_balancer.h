/* The load balancers that network.routing names. A sender gives each packet an entropy, and each
 * switch picks one of the route's candidates; a balancer decides either or both. Each is one file,
 * with its keys, and one row of load_balancers. */
#ifndef WEFT_NETWORK_PACKET_BALANCING_LOAD_BALANCER_H
#define WEFT_NETWORK_PACKET_BALANCING_LOAD_BALANCER_H

#include "network/config.h"
#include "network/packet/balancing/balancer.h"
#include "network/packet/engine/event.h"

typedef struct Partition Partition;
typedef struct PortChoice PortChoice;

typedef struct {
    Policy policy;
    FlowSpread spread;
    bool per_packet;      /* a flow's packets take different paths, over all ports of its NIC */
    bool compares_queues; /* in switches, so it can weigh detours */
    bool names_uplink; /* a leaf does not hash the entropy: a run of them takes its ports in turn */
    bool probes_paths; /* it knows which work: for control packets, and to resend at once */
    size_t state_bytes; /* for each queue pair; zeroed before `start` */
    /* Any of the functions may be NULL. */

    /* Replaces the "auto" of its keys. */
    void (*resolve)(void *settings, const NetworkConfig *config);

    /* In a NIC: see Balancer. */
    void (*start)(void *state, const void *settings, uint16_t label);
    uint16_t (*entropy)(void *state, const void *settings, const BalancerSend *send);
    void (*hear)(void *state, const void *settings, PathNews news, uint16_t entropy,
                 SimTime now_ps);

    /* In a switch: the index of a candidate. Without it, switches hash the entropy. That and
     * choose_shorter_queue have loops compiled for them; any other runs in the general loop. */
    uint32_t (*choose)(PortChoice *choice, Event *packet);
    /* An EVENT_NOTIFY that `choose` sent has arrived. */
    void (*hear_switch)(Partition *partition, const Event *event, SimTime now_ps);
    const Balancer *plugged_in; /* what a plug-in's row was made from */
} LoadBalancer;

/* Each leads a LoadBalancer. NULL-terminated; only plugin_load adds to it. */
extern const Policy *load_balancers[POLICIES_MAX + 1];

const LoadBalancer *load_balancer_of(const NetworkConfig *config);
const void *load_balancer_settings(const NetworkConfig *config);
void load_balancers_resolve(NetworkConfig *config);

static inline bool load_balancer_keeps_order(const LoadBalancer *balancer)
{
    return balancer->spread == SPREAD_BY_HASH || balancer->spread == SPREAD_BY_DESTINATION;
}

#endif
