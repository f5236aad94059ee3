#include "network/packet/nic/planes.h"

/* Even a dead plane gets a packet now and then, which finds out when it is back. */
#define MOST_SLOWNESS 256.0F
/* Each packet takes this much off what was last heard, so a plane that is no longer reported is
 * soon trusted again. */
#define KEPT_SLOWNESS 0.875F
#define LEAST_SLOWNESS 1.02F
/* A busy fabric makes all planes late, and sets them this far apart by chance. */
#define LIKE_SLOWNESS 2.0F
/* Long enough to last from one collective to the next, and through the longest backoff. */
enum { MEMORY_ROUND_TRIPS = 2000 };

static PlaneLoads *loads_of(const Network *network, QueuePair *pair)
{
    return (PlaneLoads *)(void *)((char *)pair + network->derived.planes_offset);
}

float planes_slowness(const Network *network, QueuePair *pair, uint32_t port)
{
    return (pair->late_ports >> port & 1) != 0 ? loads_of(network, pair)->ports[port].slowness : 1;
}

/* Until the others have sent their shares. */
static void pass_over(const Network *network, QueuePair *pair, uint32_t port)
{
    PlaneLoad *load = &loads_of(network, pair)->ports[port];
    const float others = (float)(__builtin_popcount(pair->usable_ports) - 1);
    load->next_bytes = pair->sent_bytes + (uint32_t)((0.5F + load->slowness * others) *
                                                     (float)network->derived.full_bytes);
}

void planes_hear(const Network *network, QueuePair *pair, uint32_t port, float slowness,
                 SimTime now_ps)
{
    PlaneLoads *loads = loads_of(network, pair);
    if ((pair->late_ports >> port & 1) == 0) {
        pair->late_ports |= 1U << port;
        loads->ports[port].next_bytes = pair->sent_bytes;
    }
    loads->ports[port].slowness = MIN(slowness, MOST_SLOWNESS);
    loads->until_ps =
        now_ps + MEMORY_ROUND_TRIPS * MAX(pair->base_rtt_ps, network->derived.round_trip_ps);
}

void planes_hear_loss(const Network *network, QueuePair *pair, uint32_t port, SimTime now_ps)
{
    planes_hear(network, pair, port, 2 * planes_slowness(network, pair, port), now_ps);
    pass_over(network, pair, port);
}

/* Of ports that are all late. */
static uint32_t least_slow(const PlaneLoads *loads, uint32_t ports)
{
    float least = MOST_SLOWNESS;
    for (uint32_t left = ports; left != 0; left &= left - 1) {
        least = MIN(least, loads->ports[__builtin_ctz(left)].slowness);
    }
    for (uint32_t left = ports; left != 0; left &= left - 1) {
        if (loads->ports[__builtin_ctz(left)].slowness > LIKE_SLOWNESS * least) {
            ports &= ~(left & -left);
        }
    }
    return ports;
}

uint32_t planes_open(const Network *network, QueuePair *pair, SimTime now_ps)
{
    const PlaneLoads *loads = loads_of(network, pair);
    if (now_ps >= loads->until_ps) {
        pair->late_ports = 0;
    }
    uint32_t open = pair->usable_ports;
    for (uint32_t late = pair->late_ports; late != 0; late &= late - 1) {
        if ((int32_t)(loads->ports[__builtin_ctz(late)].next_bytes - pair->sent_bytes) > 0) {
            open &= ~(late & -late);
        }
    }
    return open != 0 ? open : least_slow(loads, pair->usable_ports);
}

void planes_use(const Network *network, QueuePair *pair, uint32_t port)
{
    PlaneLoad *load = &loads_of(network, pair)->ports[port];
    pass_over(network, pair, port);
    load->slowness = 1 + (load->slowness - 1) * KEPT_SLOWNESS;
    if (load->slowness < LEAST_SLOWNESS) {
        pair->late_ports &= ~(1U << port);
    }
}
