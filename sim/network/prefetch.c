#include "network/prefetch.h"

/* A cache line is fetched only where a window has this many events for each. */
enum { EVENTS_A_PORT = 2, EVENTS_A_ROUTE_LINE = 8 };

static void prefetch_range(const void *first, const void *end)
{
    for (const char *line = first; line < (const char *)end; line += CACHE_LINE) {
        __builtin_prefetch(line, 0, 2);
    }
}

static void prefetch_ports(const Network *network, PortRange ports)
{
    const uint32_t shift = network->rules.channel_shift;
    prefetch_range(&network->channels[ports.first << shift],
                   &network->channels[ports.end << shift]);
    prefetch_range(&network->links[ports.first], &network->links[ports.end]);
}

bool prefetch_partition(const Partition *partition)
{
    const Network *network = partition->network;
    const Topology *topology = network->topology;
    if (network->partition_count == 1 ||
        partition->events < EVENTS_A_PORT * (topology->port_count / network->partition_count)) {
        return false;
    }
    const size_t row = network->fan_states * network->fan_targets;
    const size_t route_lines =
        row * sizeof(uint16_t) * topology->switch_count / network->partition_count / CACHE_LINE;
    const bool routes = row > 0 && partition->events >= EVENTS_A_ROUTE_LINE * route_lines;
    for (uint32_t i = partition->first_node; i < partition->end_node; i++) {
        const uint32_t node = network->nodes[i];
        const PortRange ports = ports_of_node(topology, node);
        prefetch_ports(network, ports);
        if (topology_is_host(topology, node)) {
            const uint32_t flow = network->nics[ports.first - topology->switch_port_count].first[0];
            if (flow != NONE) {
                __builtin_prefetch(network->flows.senders[flow].queue_pair, 0, 2);
            }
        } else if (routes) {
            prefetch_range(&network->fan_of_route[node * row],
                           &network->fan_of_route[(node + 1) * row]);
        }
    }
    return true;
}
