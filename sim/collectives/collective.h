/* One collective on one group, in two forms that must agree: a plan of transfers for the packet
 * engine, and its cost in closed form when it runs alone on an ideal fabric (every pair of hosts
 * one switch apart, and nothing blocks). */
#ifndef WEFT_COLLECTIVES_COLLECTIVE_H
#define WEFT_COLLECTIVES_COLLECTIVE_H

#include "collectives/collective_config.h"
#include "core/collective_kind.h"
#include "network/transfer.h"
#include "topology/server.h"

#include <stdbool.h>

/* The hardware and software under a collective. */
typedef struct {
    const CollectiveConfig *config;
    Server server;
    double link_bytes_per_s;   /* payload that a NIC's link carries, after headers */
    SimTime fabric_latency_ps; /* what one packet takes from host to host over one switch */
    int64_t mtu_bytes;         /* that packet's payload */
    bool rails;                /* NIC i of every server is on rail i */
} Machine;

typedef struct {
    CollectiveKind kind;
    int64_t bytes;        /* may be 0 */
    const uint32_t *gpus; /* the members, in rank order */
    uint32_t size;
    const double *shares; /* all-to-all: the fraction for each member; NULL for equal */
    bool transposed;      /* member j sends share j to everyone, rather than receives it */
    uint64_t key;         /* names the communicator; with the channel it makes the flow keys */
    /* If not 0, the algorithm, protocol and channels are those of this size: a probe that shrinks
     * `bytes` keeps the shape of the real plan. */
    int64_t tuned_bytes;
} Collective;

/* Depends on the members only through which of them share a domain, a NIC or a rail. */
typedef struct {
    SimTime launch_ps;      /* all time outside the plan, counted before its start */
    SimTime run_ps;         /* from the start of the plan to its end */
    SimTime fill_ps;        /* the part of run_ps in which its bottleneck waits for latency */
    int64_t nic_bytes;      /* through the busiest NIC, one way; 0 inside one domain */
    int64_t scale_up_bytes; /* through the busiest GPU's NVLink, one way */
    int64_t fabric_bytes;   /* the sum over the plan's fabric transfers */
    double nic_flows;       /* queue pairs sending at once on a NIC: its weight when shared */
    /* All transfers run at once as one pipeline, so a probe keeps their chunks and drops their
     * tails. Otherwise it shrinks `bytes`. */
    bool streaming;
    /* A ring that waits for latency sends in bursts this far apart, so a probe must span several.
     * 0 if it sends without a break. */
    SimTime burst_period_ps;
    AlgorithmKind algorithm; /* a broadcast or reduce reports the ring that it cuts open */
    ProtocolKind protocol;
} CollectiveCost;

/* Takes time linear in the group's size. A group of one costs nothing. */
CollectiveCost collective_cost(const Machine *machine, const Collective *collective);

/* The caller frees it. */
TransferPlan *collective_plan(const Machine *machine, const Collective *collective);

/* nccl-tests' bus bandwidth is bytes over time, times this. */
double collective_bus_factor(CollectiveKind kind, uint32_t size);

/* What collectives achieve of one GPU's NVLink, and the share of a link that they can fill. */
double machine_scale_up_bytes_per_s(const Machine *machine);
double machine_nic_efficiency(const Machine *machine);

#endif
