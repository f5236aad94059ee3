/* One loop serves every setting. The common ones have quicker loops that take a block of packets
 * in two passes: the first finds the candidates, which no other packet can change, and the second
 * books the link. Each pass is short and all but free of branches, so the processor overlaps the
 * cache misses of many packets. */
#include "network/forward.h"

#include "network/balance.h"

/* The most entries of Network.fan_of_route; pages that are never used cost nothing. */
#define FAN_TABLE_MAX (INT64_C(1) << 27)

/* Counted from the switch's first. */
static uint32_t last_port(const Network *network, uint32_t at_switch, const Event *packet)
{
    const Topology *topology = network->topology;
    if (!network->rules.multi_port) {
        return packet->exit & ((1U << network->rules.exit_shift) - 1);
    }
    const bool by_packet = network_config_scatters(&network->config);
    const uint32_t draw = packet->entropy + (by_packet ? packet->sequence : 0);
    return route_last_port(topology, at_switch, packet->exit, draw) -
           topology->switches[at_switch].first_port;
}

static const Route *route_of(const Network *network, uint32_t at_switch, const Event *packet)
{
    return route_find(network->topology, at_switch, exit_target(network, packet->exit),
                      packet->state & STATE_ROUTE_MASK);
}

static void sample_queue(const Partition *partition, const Link *link, SimTime wait_ps)
{
    const float bytes = (float)wait_ps * link->bytes_per_ps;
    partition->worker->counters.queue_bytes[MIN(histogram_bin(bytes), HISTOGRAM_BINS - 1)]++;
}

ALWAYS_INLINE void charge_credits(Partition *partition, const Network *network, Channel *output,
                                  const Event *packet, SimTime now_ps)
{
    Channel *input = &network->channels[packet->channel];
    output->credits -= packet->bytes;
    input->held_bytes += packet->bytes;
    if (G_UNLIKELY(input->held_bytes >= network->rules.credit_batch_bytes)) {
        port_return_credits(partition, packet->channel, now_ps);
    }
}

static void forward_any(Partition *partition, Event *packet, const Event *end, SimTime slot_ps)
{
    const Network *network = partition->network;
    const Rules *rules = &network->rules;
    partition->worker->counters.switch_hops += end - packet;
    for (; packet < end; packet++) {
        const SimTime now_ps = event_time_ps(packet, slot_ps);
        const uint32_t at_switch = network->channels[packet->channel].node;
        const Route *route = route_of(network, at_switch, packet);
        uint32_t port = network->topology->switches[at_switch].first_port;
        uint8_t state = packet->state & (uint8_t)~STATE_ROUTE_MASK;
        if (route->minimal_count == 0) {
            port += last_port(network, at_switch, packet);
        } else {
            const uint32_t index = balance_choose(partition, at_switch, route, packet, now_ps);
            packet->flags |= index >= route->minimal_count ? FLAG_DETOURED : 0;
            port += route->candidates[index].port;
            state |= route->candidates[index].state;
        }
        Link *link = &network->links[port];
        const uint32_t own = rules->channel_of_state[state];
        const uint32_t channel = (port << rules->channel_shift) + own;
        Channel *output = &network->channels[channel];
        if (partition_random(partition, QUEUE_SAMPLING) == 0) {
            sample_queue(partition, link, link_wait_ps(link, now_ps));
        }
        const SimTime start_ps = MAX(link->free_ps, now_ps);
        if (start_ps - now_ps > link->calm_ps || output->credits < packet->bytes ||
            network->meters != NULL) {
            packet->state = state;
            port_offer(partition, channel, packet, now_ps);
            continue;
        }
        link_transmit(&partition->calendar, link, own, packet, start_ps,
                      link_send_ps(link, packet->bytes))
            ->state = state;
        if (rules->credits) {
            charge_credits(partition, network, output, packet, now_ps);
        }
    }
}

/* A candidate as one word: the port of the topology, and above it the lane and the state. */
enum { WAY_LANE_SHIFT = 32, WAY_STATE_SHIFT = 40 };

typedef struct {
    uint64_t ways[2];
    SimTime look_mask; /* all ones if there is more to look at than these */
    SimTime wait_ps;   /* on ways[0], once that is the one taken */
} Pick;

ALWAYS_INLINE uint64_t way_of(const RouteCandidate *candidate, uint32_t first_port)
{
    const uint64_t rest = (uint64_t)(candidate->lane | candidate->state << 8);
    return (rest << WAY_LANE_SHIFT) + first_port + candidate->port;
}

static uint16_t learn_fan(const Network *network, uint32_t at_switch, const Event *packet)
{
    return (uint16_t)(route_of(network, at_switch, packet) - network->topology->routes->lists + 1);
}

ALWAYS_INLINE const Fan *fan_of(const Network *network, uint32_t at_switch, const Event *packet)
{
    uint16_t *known = &network->fan_of_route[at_switch * network->fan_switch_stride +
                                             packet->state * network->fan_state_stride +
                                             (packet->exit >> network->rules.exit_shift)];
    if (G_UNLIKELY(*known == 0)) {
        *known = learn_fan(network, at_switch, packet);
    }
    return &network->fans[*known];
}

/* Adaptive routing draws two different minimal candidates, if there are two. */
ALWAYS_INLINE void pick_all(Partition *partition, const Event *packet, const Event *end,
                            Pick *restrict pick, bool adaptive)
{
    const Network *network = partition->network;
    const Switch *switches = network->topology->switches;
    uint64_t random = partition->random;
    for (; packet < end; packet++, pick++) {
        const uint32_t at_switch = network->channels[packet->channel].node;
        const Fan *fan = fan_of(network, at_switch, packet);
        const uint32_t first_port =
            switches[at_switch].first_port + (packet->exit & fan->exit_mask);
        if (adaptive) {
            random = random_step(random);
            const uint64_t draw = (random >> 32) * fan->count;
            const uint64_t first = draw >> 32;
            const uint64_t ahead = first + 1 + (((draw & UINT32_MAX) * (fan->count - 1U)) >> 32);
            const uint64_t second = MIN(ahead, ahead - fan->count);
            pick->ways[0] = way_of(&fan->candidates[first], first_port);
            pick->ways[1] = way_of(&fan->candidates[second], first_port);
            pick->look_mask = fan->look_mask;
            __builtin_prefetch(&network->links[(uint32_t)pick->ways[1]]);
        } else {
            pick->ways[0] =
                way_of(&fan->candidates[balance_hash(packet, at_switch, fan->count)], first_port);
        }
        __builtin_prefetch(&network->links[(uint32_t)pick->ways[0]]);
    }
    partition->random = random;
}

static uint64_t look_further(Partition *partition, Event *packet, uint64_t way, SimTime now_ps)
{
    const Network *network = partition->network;
    const uint32_t at_switch = network->channels[packet->channel].node;
    const uint32_t first_port = network->topology->switches[at_switch].first_port;
    const Route *route =
        &network->topology->routes->lists[fan_of(network, at_switch, packet) - network->fans - 1];
    const SimTime wait_ps = link_wait_ps(&network->links[(uint32_t)way], now_ps);
    const uint32_t index =
        balance_look_further(partition, &network->links[first_port], route, wait_ps, now_ps);
    if (index == NONE) {
        return way;
    }
    packet->flags |= index >= route->minimal_count ? FLAG_DETOURED : 0;
    return way_of(&route->candidates[index], first_port);
}

/* Between two idle links, the one that has been idle for longer. */
ALWAYS_INLINE uint64_t better_way(Partition *partition, const Network *network, Event *packet,
                                  const Pick *pick, SimTime now_ps)
{
    const Link *first = &network->links[(uint32_t)pick->ways[0]];
    const Link *second = &network->links[(uint32_t)pick->ways[1]];
    const SimTime first_ps = first->free_ps + first->waiting_ps;
    const SimTime second_ps = second->free_ps + second->waiting_ps;
    const uint64_t way = pick->ways[second_ps < first_ps];
    if (G_UNLIKELY(((MIN(first_ps, second_ps) - now_ps) & pick->look_mask) >
                   network->rules.second_look_ps)) {
        return look_further(partition, packet, way, now_ps);
    }
    return way;
}

/* The last three arguments are constants, so each loop holds only the mechanisms that are on. */
ALWAYS_INLINE void forward(Partition *partition, Event *first, const Event *end, SimTime slot_ps,
                           bool adaptive, bool credits, bool metered)
{
    const Network *network = partition->network;
    const Rules *rules = &network->rules;
    Pick picks[BLOCK_EVENTS];
    pick_all(partition, first, end, picks, adaptive);
    Pick *pick = picks;
    for (Event *packet = first; packet < end; packet++, pick++) {
        const SimTime now_ps = event_time_ps(packet, slot_ps);
        const uint64_t way =
            adaptive ? better_way(partition, network, packet, pick, now_ps) : pick->ways[0];
        const uint32_t port = (uint32_t)way;
        const uint32_t lane = (uint8_t)(way >> WAY_LANE_SHIFT) & rules->lane_mask;
        const uint32_t channel = (port << rules->channel_shift) + lane;
        Link *link = &network->links[port];
        Channel *output = &network->channels[channel];
        const SimTime start_ps = MAX(link->free_ps, now_ps);
        pick->ways[0] = way;
        pick->wait_ps = start_ps - now_ps;
        if (G_UNLIKELY(start_ps - now_ps > link->calm_ps ||
                       (credits && output->credits < packet->bytes))) {
            pick->wait_ps += link->waiting_ps;
            packet->state = (uint8_t)(way >> WAY_STATE_SHIFT);
            port_offer(partition, channel, packet, now_ps);
            continue;
        }
        const SimTime send_ps = link_send_ps(link, packet->bytes);
        Event *copy = link_transmit(&partition->calendar, link, lane, packet, start_ps, send_ps);
        copy->state = (uint8_t)(way >> WAY_STATE_SHIFT);
        if (metered) {
            const uint8_t load = meter_pass(network, port, start_ps, send_ps, start_ps - now_ps);
            copy->load = MAX(packet->load, load);
        }
        if (credits) {
            charge_credits(partition, network, output, packet, now_ps);
        }
    }
    partition->worker->counters.switch_hops += end - first;
    const uint32_t sampled = partition_random(partition, QUEUE_SAMPLING);
    if (sampled < end - first) {
        sample_queue(partition, &network->links[(uint32_t)picks[sampled].ways[0]],
                     picks[sampled].wait_ps);
    }
}

G_STATIC_ASSERT((int)QUEUE_SAMPLING >= (int)BLOCK_EVENTS);

#define LOOP(name, adaptive, credits, metered)                                                     \
    HOT_LOOP static void name(Partition *partition, Event *event, const Event *end,                \
                              SimTime slot_ps)                                                     \
    {                                                                                              \
        forward(partition, event, end, slot_ps, adaptive, credits, metered);                       \
    }

LOOP(hashed, false, false, false)
LOOP(hashed_credits, false, true, false)
LOOP(hashed_metered, false, partition->network->rules.credits, true)
LOOP(adaptive, true, false, false)
LOOP(adaptive_credits, true, true, false)

static bool is_common(const Network *network)
{
    const NetworkConfig *config = &network->config;
    const Topology *topology = network->topology;
    const int64_t entries =
        (int64_t)topology->switch_count * topology->routes->state_count * topology->target_count;
    return !network->rules.multi_port && config->traffic_classes == 1 &&
           config->routing != ROUTING_FLOWLET && config->routing != ROUTING_NOTIFIED &&
           config->detours != DETOURS_VALIANT && config->detours != DETOURS_UGAL &&
           (network->rules.lanes == 1 || network->rules.lanes == topology->lane_count) &&
           topology->routes->list_count < UINT16_MAX && entries <= FAN_TABLE_MAX;
}

static void list_fans(Network *network)
{
    static const RouteCandidate way_out = {0};
    const Topology *topology = network->topology;
    const Routes *routes = topology->routes;
    const bool detours = network->config.detours == DETOURS_PROGRESSIVE;
    network->fans = g_new0(Fan, routes->list_count + 1);
    for (uint32_t list = 0; list < routes->list_count; list++) {
        const Route *route = &routes->lists[list];
        const bool more = route->minimal_count > 2 || (detours && route->detour_count > 0);
        network->fans[list + 1] =
            route->minimal_count == 0
                ? (Fan){&way_out, (1U << network->rules.exit_shift) - 1, 1, 0}
                : (Fan){route->candidates, 0, route->minimal_count, more ? -1 : 0};
    }
    network->fan_state_stride = topology->target_count;
    network->fan_switch_stride = topology->target_count * routes->state_count;
    network->fan_of_route =
        g_new0(uint16_t, (size_t)topology->switch_count * network->fan_switch_stride);
}

void forward_prepare(Network *network)
{
    const bool credits = network->rules.credits;
    if (!is_common(network)) {
        network->forward = forward_any;
        return;
    }
    list_fans(network);
    if (network->config.routing == ROUTING_ADAPTIVE) {
        network->forward = credits ? adaptive_credits : adaptive;
    } else if (network->control.reads_load) {
        network->forward = hashed_metered;
    } else {
        network->forward = credits ? hashed_credits : hashed;
    }
}

void forward_control(Partition *partition, uint32_t at_switch, const Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    uint32_t port = network->topology->switches[at_switch].first_port;
    uint8_t state = 0;
    if (network->fans != NULL) {
        const Fan *fan = fan_of(network, at_switch, packet);
        const RouteCandidate *next = &fan->candidates[balance_hash(packet, at_switch, fan->count)];
        port += next->port + (packet->exit & fan->exit_mask);
        state = next->state;
    } else {
        const Route *route = route_of(network, at_switch, packet);
        if (route->minimal_count == 0) {
            port += last_port(network, at_switch, packet);
        } else {
            const uint32_t index = balance_hash(packet, at_switch, route->minimal_count);
            port += route->candidates[index].port;
            state = route->candidates[index].state;
        }
    }
    link_transmit_control(&partition->calendar, &network->links[port], packet, now_ps)->state =
        state;
}
