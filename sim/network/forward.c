#include "network/forward.h"

#include "network/balance.h"

typedef enum { CHOICE_HASHED, CHOICE_ADAPTIVE, CHOICE_ANY, CHOICE_COUNT } Choice;

/* Counted from the switch's first. */
static inline uint32_t last_port(const Network *network, uint32_t at_switch, const Event *packet)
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

static void sample_queue(const Partition *partition, const Link *link, SimTime now_ps)
{
    const float bytes = (float)link_wait_ps(link, now_ps) * link->bytes_per_ps;
    partition->worker->counters.queue_bytes[MIN(histogram_bin(bytes), HISTOGRAM_BINS - 1)]++;
}

/* The last three arguments are constants, so each loop holds only the mechanisms that are on. */
ALWAYS_INLINE void forward(Partition *partition, const Event *packet, const Event *end,
                           SimTime slot_ps, Choice choice, bool credits, bool metered)
{
    const Network *const network = partition->network;
    const Rules *const rules = &network->rules;
    partition->worker->counters.switch_hops += end - packet;
    for (; packet < end; packet++) {
        const SimTime now_ps = event_time_ps(packet, slot_ps);
        Channel *input = &network->channels[packet->channel];
        const uint32_t at_switch = input->node;
        const uint32_t target = choice == CHOICE_ANY ? exit_target(network, packet->exit)
                                                     : packet->exit >> rules->exit_shift;
        const Route *route =
            route_find(network->topology, at_switch, target, packet->state & STATE_ROUTE_MASK);
        uint32_t port = network->topology->switches[at_switch].first_port;
        const uint64_t random = random_step(partition->random);
        partition->random = random;
        uint32_t state = packet->state & ~(uint32_t)STATE_ROUTE_MASK;
        uint8_t flags = packet->flags;
        if (route->minimal_count == 0) {
            port += choice == CHOICE_ANY ? last_port(network, at_switch, packet)
                                         : packet->exit & ((1U << rules->exit_shift) - 1);
        } else {
            uint32_t index = 0;
            if (choice == CHOICE_HASHED) {
                index = balance_hash(packet, at_switch, route->minimal_count);
            } else if (choice == CHOICE_ADAPTIVE) {
                const Link *links = &network->links[port];
                SimTime wait_ps = 0;
                index = balance_better_of_two(links, route, random, now_ps, &wait_ps);
                if (G_UNLIKELY(wait_ps > rules->second_look_ps)) {
                    index = balance_look_further(partition, links, route, index, now_ps);
                    flags |= index >= route->minimal_count ? FLAG_DETOURED : 0;
                }
            } else {
                Event copy = *packet;
                index = balance_choose(partition, at_switch, route, &copy, now_ps);
                flags = copy.flags | (index >= route->minimal_count ? FLAG_DETOURED : 0);
            }
            port += route->candidates[index].port;
            state |= route->candidates[index].state;
        }

        Link *link = &network->links[port];
        const uint32_t own = rules->channel_of_state[state];
        const uint32_t channel = (port << rules->channel_shift) + own;
        Channel *output = &network->channels[channel];
        const SimTime start_ps = MAX(link->free_ps, now_ps);
        const int32_t bytes = packet->bytes;
        if (G_UNLIKELY((random & (uint64_t)(QUEUE_SAMPLING - 1) << 23) == 0)) {
            sample_queue(partition, link, now_ps);
        }
        if (G_UNLIKELY(start_ps - now_ps > link->calm_ps || (credits && output->credits < bytes))) {
            Event waiting = *packet;
            waiting.state = (uint8_t)state;
            waiting.flags = flags;
            port_offer(partition, channel, &waiting, now_ps);
            continue;
        }
        const SimTime send_ps = link_send_ps(link, (uint32_t)bytes);
        Event *copy = link_transmit(&partition->calendar, link, own, packet, start_ps, send_ps);
        copy->state = (uint8_t)state;
        copy->flags = flags;
        if (metered) {
            const uint8_t load = meter_pass(network, port, start_ps, send_ps, start_ps - now_ps);
            copy->load = MAX(packet->load, load);
        }
        if (credits) {
            output->credits -= bytes;
            input->held_bytes += (uint32_t)bytes;
            if (G_UNLIKELY(input->held_bytes >= rules->credit_batch_bytes)) {
                port_return_credits(partition, packet->channel, now_ps);
            }
        }
    }
}

#define LOOP(name, choice, credits, metered)                                                       \
    static void name(Partition *partition, const Event *event, const Event *end, SimTime slot_ps)  \
    {                                                                                              \
        forward(partition, event, end, slot_ps, choice, credits, metered);                         \
    }

LOOP(hashed, CHOICE_HASHED, false, false)
LOOP(hashed_credits, CHOICE_HASHED, true, false)
LOOP(hashed_metered, CHOICE_HASHED, partition->network->rules.credits, true)
LOOP(adaptive, CHOICE_ADAPTIVE, false, false)
LOOP(adaptive_credits, CHOICE_ADAPTIVE, true, false)
LOOP(any, CHOICE_ANY, partition->network->rules.credits, partition->network->meters != NULL)

EventRun *forward_loop(const Network *network)
{
    const NetworkConfig *config = &network->config;
    const bool credits = network->rules.credits;
    if (network->rules.multi_port || config->routing == ROUTING_FLOWLET ||
        config->routing == ROUTING_NOTIFIED || config->detours == DETOURS_VALIANT ||
        config->detours == DETOURS_UGAL) {
        return any;
    }
    if (config->routing == ROUTING_ADAPTIVE) {
        return credits ? adaptive_credits : adaptive;
    }
    if (network->control.reads_load) {
        return hashed_metered;
    }
    return credits ? hashed_credits : hashed;
}

void forward_control(Partition *partition, uint32_t at_switch, const Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    const Route *route =
        route_find(network->topology, at_switch, exit_target(network, packet->exit),
                   packet->state & STATE_ROUTE_MASK);
    uint32_t port = network->topology->switches[at_switch].first_port;
    Event copy = *packet;
    if (route->minimal_count == 0) {
        port += last_port(network, at_switch, packet);
    } else {
        const RouteCandidate *next =
            &route->candidates[balance_hash(packet, at_switch, route->minimal_count)];
        port += next->port;
        copy.state = next->state;
    }
    link_transmit_control(&partition->calendar, &network->links[port], copy, now_ps);
}
