/* Load balancing in a switch: which of a route's candidates a packet takes. The two common
 * choices are inline. Private to this folder. */
#ifndef WEFT_NETWORK_BALANCE_H
#define WEFT_NETWORK_BALANCE_H

#include "core/random.h"
#include "network/port.h"

/* Both return an index into route->candidates, for a packet that has not arrived. */

/* Under any policy. May change the packet's flags. */
uint32_t balance_choose(Partition *partition, uint32_t at_switch, const Route *route, Event *packet,
                        SimTime now_ps);
/* Where the better of two queues is long: looks at more, and at detours if they are progressive. */
uint32_t balance_look_further(Partition *partition, const Link *links, const Route *route,
                              uint32_t best, SimTime now_ps);

/* An EVENT_NOTIFY has arrived. */
void balance_hear(Partition *partition, const Event *event, SimTime now_ps);

/* Differs from switch to switch, or every tier would make the same choice. */
static inline uint32_t balance_hash(const Event *packet, uint32_t node, uint32_t count)
{
    const uint64_t hash =
        hash_mix(((uint64_t)packet->exit << 16 | packet->entropy) + node * HASH_GOLDEN);
    return (uint32_t)(((hash >> 32) * count) >> 32);
}

/* The shorter queue of two different minimal candidates, drawn by the high bits of `random`. */
ALWAYS_INLINE uint32_t balance_better_of_two(const Link *links, const Route *route, uint64_t random,
                                             SimTime now_ps, SimTime *wait_ps)
{
    const uint32_t count = route->minimal_count;
    const uint32_t first = (uint32_t)(((random >> 44) * count) >> 20);
    uint32_t second = first + 1 + (((uint32_t)(random >> 28) & 0xffff) * (count - 1) >> 16);
    second -= second >= count ? count : 0;
    const SimTime first_ps = link_wait_ps(&links[route->candidates[first].port], now_ps);
    const SimTime second_ps = link_wait_ps(&links[route->candidates[second].port], now_ps);
    *wait_ps = MIN(first_ps, second_ps);
    return first ^ ((first ^ second) & -(uint32_t)(second_ps < first_ps));
}

#endif
