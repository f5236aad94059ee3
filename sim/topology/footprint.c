#include "topology/footprint.h"

#include "topology/route.h"

typedef struct {
    uint32_t node;
    uint32_t state;
} Visit;

/* Sets the bit, and says whether it was clear. */
static bool claim(uint64_t *bits, size_t index)
{
    const uint64_t bit = UINT64_C(1) << (index % 64);
    const bool clear = (bits[index / 64] & bit) == 0;
    bits[index / 64] |= bit;
    return clear;
}

static void reach(GArray *queue, uint64_t *visited, Visit visit)
{
    if (claim(visited, (size_t)visit.node * ROUTE_STATES_MAX + visit.state)) {
        g_array_append_val(queue, visit);
    }
}

void topology_footprint(const Topology *topology, uint32_t source_host, uint32_t destination_host,
                        GArray *ports)
{
    const uint32_t target = topology->hosts[destination_host].target;
    g_autofree uint64_t *listed = g_new0(uint64_t, topology->switch_port_count / 64 + 1);
    g_autofree uint64_t *visited =
        g_new0(uint64_t, (size_t)topology->switch_count * ROUTE_STATES_MAX / 64 + 1);
    g_autofree uint32_t *starts = g_new(uint32_t, topology->hosts[source_host].port_count);
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(Visit));
    const uint32_t start_count = route_first_ports(topology, source_host, destination_host, starts);
    for (uint32_t i = 0; i < start_count; i++) {
        reach(queue, visited, (Visit){topology->ports[starts[i]].peer, 0});
    }
    for (guint next = 0; next < queue->len; next++) {
        const Visit here = g_array_index(queue, Visit, next);
        const Route *route = route_find(topology, here.node, target, here.state);
        for (int i = 0; i < route->minimal_count + route->detour_count; i++) {
            const RouteCandidate candidate = route->candidates[i];
            const uint32_t port = topology->switches[here.node].first_port + candidate.port;
            if (claim(listed, port)) {
                g_array_append_val(ports, port);
            }
            reach(queue, visited, (Visit){topology->ports[port].peer, candidate.state});
        }
    }
}
