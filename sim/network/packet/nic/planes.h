/* How a NIC shares a queue pair's packets among its ports, each of which may lead into a plane of
 * its own. It takes the port that will be free first, and so follows the load on its own links.
 *
 * For what lies beyond them, the receiver reports a plane whose packets take clearly longer than
 * the flow's others. The sender then uses that plane less, in inverse proportion to its round trip.
 * That keeps as many bytes in flight on each plane, so a slow one carries what it can, with a short
 * queue. Private to the packet engine. */
#ifndef WEFT_NETWORK_PACKET_NIC_PLANES_H
#define WEFT_NETWORK_PACKET_NIC_PLANES_H

#include "network/packet/engine/engine.h"

typedef struct {
    float slowness;      /* its round trip over that of the others; only for a late port */
    uint32_t next_bytes; /* it may be used again once QueuePair.sent_bytes has reached this */
} PlaneLoad;

typedef struct {
    SimTime until_ps; /* with no news by then, all planes count as equal again */
    PlaneLoad ports[];
} PlaneLoads;

/* A slowness travels in an EVENT_LATE in these units. */
enum { SLOWNESS_ONE = 256 };

/* At the receiver: the slowness of a packet's plane, or 0 if it has not been late for long. */
ALWAYS_INLINE uint32_t planes_judge(const Network *network, const Event *packet, SimTime now_ps)
{
    enum { USUAL_WEIGHT = 16, LATE_PACKETS = 4, LATE_SHARE = 4 };
    PlaneWatch *watch = &network->flows.watches[packet->flow];
    const uint32_t latency = stamp_of(now_ps) - packet->sent;
    const uint32_t before = MIN(watch->usual_latency, latency);
    const uint32_t excess = latency - before;
    /* It falls at once and rises slowly, so it follows the quickest planes. */
    watch->usual_latency = before + excess / USUAL_WEIGHT;
    const uint32_t plane = 1U << packet->load;
    const uint32_t margin = LATE_PACKETS * network->derived.packet_stamps;
    uint32_t late = excess > MAX(before / LATE_SHARE, margin) ? plane : 0;
    /* Chance makes single packets late on any busy fabric, but seldom twice as slow. */
    for (uint32_t i = 0; i < LATE_IN_A_ROW; i++) {
        const uint32_t earlier = watch->late[i];
        watch->late[i] = (earlier & ~plane) | late;
        late &= earlier;
    }
    if (G_LIKELY(late == 0 && excess <= MAX(before, margin))) {
        return 0;
    }
    return SLOWNESS_ONE +
           (uint32_t)MIN((uint64_t)excess * SLOWNESS_ONE / (2 * (uint64_t)before + 1), UINT16_MAX);
}

/* At the sender. A port is counted from the host's first. */
void planes_hear(const Network *network, QueuePair *pair, uint32_t port, float slowness,
                 SimTime now_ps);
/* The plane has lost a packet, so the next ones take others. */
void planes_hear_loss(const Network *network, QueuePair *pair, uint32_t port, SimTime now_ps);
/* 1 for a port that is not late. */
float planes_slowness(const Network *network, QueuePair *pair, uint32_t port);
/* Of a queue pair with late ports: the bits of those that its next packet may take. If all are
 * passed over, those are the least slow. */
uint32_t planes_open(const Network *network, QueuePair *pair, SimTime now_ps);
/* It is about to send on a late port. */
void planes_use(const Network *network, QueuePair *pair, uint32_t port);

#endif
