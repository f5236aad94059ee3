#include "topology/route_table.h"

#include "topology/route_lists.h"

#include <math.h>
#include <string.h>

#define UNKNOWN UINT32_MAX

enum {
    TABLE_CELLS_MAX = 1 << 28, /* 1 GiB */
    RATE_WEIGHT_MAX = 16       /* the most often that a fast link is listed beside a slow one */
};

typedef struct {
    const Topology *topology; /* with the healthy routes, if any */
    Routes *routes;
    RouteDraft draft;
    uint32_t family_states; /* shortest paths use the states and lanes after these */
    uint32_t target;
    uint32_t *lists;    /* towards the target, by state and switch; UNKNOWN until visited */
    uint32_t *distance; /* from each switch to the target; UNKNOWN if there is no way */
    uint32_t *intact; /* by healthy route: its list if no candidate is lost; UNKNOWN until needed */
    const uint32_t *peers; /* by port, close together; UNKNOWN if it has failed */
    GArray *queue;         /* uint32_t */
} Builder;

static uint32_t cell_of(const Builder *builder, uint32_t node, uint32_t state)
{
    return state * builder->topology->switch_count + node;
}

static const Port *port_of(const Topology *topology, uint32_t node, uint32_t port)
{
    return &topology->ports[topology->switches[node].first_port + port];
}

static bool has_working_host(const Topology *topology, uint32_t node)
{
    const Switch *here = &topology->switches[node];
    for (uint32_t i = here->fabric_port_count; i < here->port_count; i++) {
        if (!port_of(topology, node, i)->failed) {
            return true;
        }
    }
    return false;
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    const uint32_t first = *(const uint32_t *)a;
    const uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* Hosts whose working ports lead to the same switches share a target. */
static void assign_targets(Topology *topology)
{
    g_autoptr(GHashTable) targets =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    g_autoptr(GArray) switches = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < topology->host_count; i++) {
        Host *host = &topology->hosts[i];
        g_array_set_size(switches, 0);
        for (uint32_t port = host->first_port; port < host->first_port + host->port_count; port++) {
            if (!topology->ports[port].failed) {
                g_array_append_val(switches, topology->ports[port].peer);
            }
        }
        g_array_sort(switches, compare_nodes);
        GBytes *key = g_bytes_new(switches->data, switches->len * sizeof(uint32_t));
        const uint32_t *known = g_hash_table_lookup(targets, key);
        host->target = known != NULL ? *known : g_hash_table_size(targets);
        g_hash_table_replace(targets, key, g_memdup2(&host->target, sizeof host->target));
    }
    topology->target_count = g_hash_table_size(targets);
}

static void measure_distances(Builder *builder, const Host *goal)
{
    const Topology *topology = builder->topology;
    GArray *queue = g_array_set_size(builder->queue, 0);
    memset(builder->distance, 0xff, topology->switch_count * sizeof(uint32_t));
    for (uint32_t i = goal->first_port; i < goal->first_port + goal->port_count; i++) {
        if (!topology->ports[i].failed) {
            builder->distance[topology->ports[i].peer] = 0;
            g_array_append_val(queue, topology->ports[i].peer);
        }
    }
    for (guint next = 0; next < queue->len; next++) {
        const uint32_t node = g_array_index(queue, uint32_t, next);
        for (uint32_t i = 0; i < topology->switches[node].fabric_port_count; i++) {
            const Port *port = port_of(topology, node, i);
            if (!port->failed && builder->distance[port->peer] == UNKNOWN) {
                builder->distance[port->peer] = builder->distance[node] + 1;
                g_array_append_val(queue, port->peer);
            }
        }
    }
}

/* Those of a healthy route's candidates that still lead to the target. */
static uint32_t keep_survivors(Builder *builder, uint32_t node, const Route *route)
{
    for (uint32_t i = 0; i < (uint32_t)route->minimal_count + route->detour_count; i++) {
        const RouteCandidate candidate = route->candidates[i];
        const Port *port = port_of(builder->topology, node, candidate.port);
        if (!port->failed &&
            builder->lists[cell_of(builder, port->peer, candidate.state)] != LIST_NO_ROUTE) {
            g_array_append_val(i < route->minimal_count ? builder->draft.minimal
                                                        : builder->draft.detours,
                               candidate);
        }
    }
    return routes_keep(builder->routes, &builder->draft);
}

/* Fills in a cell from the family's routes. They are a few hops long and never loop, which bounds
 * the recursion. */
static uint32_t prune(Builder *builder, uint32_t node, uint32_t state)
{
    const Topology *topology = builder->topology;
    uint32_t *list = &builder->lists[cell_of(builder, node, state)];
    if (*list != UNKNOWN) {
        return *list;
    }
    if (node == builder->target) {
        return *list = LIST_ARRIVED;
    }
    const Route *route = route_find(topology, node, builder->target, state);
    const uint32_t *peers = &builder->peers[topology->switches[node].first_port];
    bool intact = true;
    for (uint32_t i = 0; i < (uint32_t)route->minimal_count + route->detour_count; i++) {
        const RouteCandidate candidate = route->candidates[i];
        const uint32_t peer = peers[candidate.port];
        uint32_t next = peer == UNKNOWN ? LIST_NO_ROUTE
                                        : builder->lists[cell_of(builder, peer, candidate.state)];
        next = next == UNKNOWN ? prune(builder, peer, candidate.state) : next;
        intact &= next != LIST_NO_ROUTE;
    }
    if (!intact) {
        return *list = keep_survivors(builder, node, route);
    }
    uint32_t *known = &builder->intact[route - topology->routes->lists];
    if (*known == UNKNOWN) {
        *known = keep_survivors(builder, node, route);
    }
    return *list = *known;
}

static bool rises(const Topology *topology, const Port *port)
{
    const uint8_t from = topology->switches[port->node].level;
    const uint8_t to = topology->switches[port->peer].level;
    return from != to ? from < to : port->node < port->peer;
}

static bool leads_on(const Builder *builder, const Port *port)
{
    return !port->failed && builder->distance[port->peer] + 1 == builder->distance[port->node];
}

/* A slowed link counts at its full rate: routing does not know of it. */
static double slowest_way_on_gbps(const Builder *builder, uint32_t node)
{
    double gbps = INFINITY;
    for (uint32_t i = 0; i < builder->topology->switches[node].fabric_port_count; i++) {
        const Port *port = port_of(builder->topology, node, i);
        if (leads_on(builder, port) && !port->slowed) {
            gbps = MIN(gbps, port->gbps);
        }
    }
    return gbps;
}

/* A packet's phase counts its changes between rising and falling, from rising. Queues the cells
 * that the list leads to. */
static bool list_shortest(Builder *builder, uint32_t cell, GError **error)
{
    const Topology *topology = builder->topology;
    g_assert(topology->switch_count > 0);
    const uint32_t node = cell % topology->switch_count;
    const uint32_t state = cell / topology->switch_count;
    if (builder->distance[node] == 0) {
        builder->lists[cell] = LIST_ARRIVED;
        return true;
    }
    const uint32_t phase = state < builder->family_states ? 0 : state - builder->family_states;
    const double slowest_gbps = slowest_way_on_gbps(builder, node);
    const uint32_t port_count = topology->switches[node].fabric_port_count;
    const long weight_max = MIN(RATE_WEIGHT_MAX, UINT16_MAX / MAX(port_count, 1));
    for (uint32_t i = 0; i < port_count; i++) {
        const Port *port = port_of(topology, node, i);
        if (!leads_on(builder, port)) {
            continue;
        }
        const uint32_t next_phase = phase + (rises(topology, port) != (phase % 2 == 0));
        const uint32_t next_state = builder->family_states + next_phase;
        if (next_state >= ROUTE_STATES_MAX) {
            return fail_input(error,
                              "the shortest paths of this fabric need more than %u virtual lanes "
                              "to be free of deadlock",
                              builder->routes->lane_of_state[state] + 1U);
        }
        builder->routes->state_count = MAX(builder->routes->state_count, next_state + 1);
        const long weight = CLAMP(lround(port->gbps / slowest_gbps), 1, weight_max);
        for (long copy = 0; copy < weight; copy++) {
            route_offer(builder->draft.minimal, (int32_t)i, 1, next_state,
                        (int32_t)MIN(builder->distance[node], UINT16_MAX));
        }
        const uint32_t next = cell_of(builder, port->peer, next_state);
        if (builder->lists[next] == UNKNOWN) {
            builder->lists[next] = LIST_NO_ROUTE;
            g_array_append_val(builder->queue, next);
        }
    }
    builder->lists[cell] = routes_keep(builder->routes, &builder->draft);
    return true;
}

static bool fail_cut(const Builder *builder, uint32_t node, uint32_t goal_host, GError **error)
{
    const Topology *topology = builder->topology;
    const uint32_t host =
        port_of(topology, node, topology->switches[node].fabric_port_count)->peer -
        topology->switch_count;
    return fail_input(error,
                      "the network.failed keys cut the fabric: with %u links down, nothing joins "
                      "switch %u (host %u) to switch %u (host %u)",
                      topology->failed_links, node, host, builder->target, goal_host);
}

static bool route_to(Builder *builder, uint32_t goal_host, const GArray *sources, GError **error)
{
    const Topology *topology = builder->topology;
    const bool generated = topology->routes != NULL;
    builder->target = topology->hosts[goal_host].target;
    memset(builder->lists, 0xff, ROUTE_STATES_MAX * sizeof(uint32_t) * topology->switch_count);
    g_autoptr(GArray) stranded = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < sources->len; i++) {
        const uint32_t node = g_array_index(sources, uint32_t, i);
        if (!generated || prune(builder, node, 0) == LIST_NO_ROUTE) {
            g_array_append_val(stranded, node);
        }
    }
    if (stranded->len == 0) {
        return true;
    }
    measure_distances(builder, &topology->hosts[goal_host]);
    g_array_set_size(builder->queue, 0);
    for (guint i = 0; i < stranded->len; i++) {
        const uint32_t node = g_array_index(stranded, uint32_t, i);
        if (builder->distance[node] != UNKNOWN) {
            g_array_append_val(builder->queue, node); /* its cell in state 0 */
        } else if (generated) {
            return fail_cut(builder, node, goal_host, error);
        }
    }
    for (guint next = 0; next < builder->queue->len; next++) {
        if (!list_shortest(builder, g_array_index(builder->queue, uint32_t, next), error)) {
            return false;
        }
    }
    return true;
}

/* Copies the target's column into the table, which grows by a layer for each new state. */
static bool store_column(const Builder *builder, size_t *table_cells, GError **error)
{
    const Topology *topology = builder->topology;
    Routes *routes = builder->routes;
    const size_t rows = (size_t)routes->state_count * topology->switch_count;
    const size_t cells = rows * topology->target_count;
    if (cells > TABLE_CELLS_MAX) {
        return fail_input(error,
                          "a fabric with failed links or from a file is routed by table, and %u "
                          "switches by %u destinations exceed the limit of %d entries",
                          topology->switch_count, topology->target_count, TABLE_CELLS_MAX);
    }
    if (cells > *table_cells) {
        routes->table = g_renew(uint32_t, routes->table, cells);
        memset(routes->table + *table_cells, 0, (cells - *table_cells) * sizeof(uint32_t));
        *table_cells = cells;
    }
    for (size_t row = 0; row < rows; row++) {
        if (builder->lists[row] != UNKNOWN) {
            routes->table[row * topology->target_count + builder->target] = builder->lists[row];
        }
    }
    return true;
}

static bool fill_table(Builder *builder, GError **error)
{
    const Topology *topology = builder->topology;
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t node = 0; node < topology->switch_count; node++) {
        if (has_working_host(topology, node)) {
            g_array_append_val(sources, node);
        }
    }
    if (sources->len == 0) {
        return fail_input(error, "the network.failed keys cut every host off the fabric");
    }
    g_autofree bool *routed = g_new0(bool, topology->target_count);
    size_t table_cells = 0;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        const uint32_t target = topology->hosts[host].target;
        if (!routed[target] && topology_host_is_up(topology, host)) {
            routed[target] = true;
            if (!route_to(builder, host, sources, error) ||
                !store_column(builder, &table_cells, error)) {
                return false;
            }
        }
    }
    return true;
}

static uint32_t *working_peers(const Topology *topology)
{
    uint32_t *peers = g_new(uint32_t, topology->port_count);
    for (uint32_t i = 0; i < topology->port_count; i++) {
        peers[i] = topology->ports[i].failed ? UNKNOWN : topology->ports[i].peer;
    }
    return peers;
}

bool route_table_build(Topology *topology, GError **error)
{
    const Routes *healthy = topology->routes;
    if (healthy == NULL) {
        assign_targets(topology);
    }
    g_autofree uint32_t *lists = g_new(uint32_t, (size_t)ROUTE_STATES_MAX * topology->switch_count);
    g_autofree uint32_t *distance = g_new(uint32_t, topology->switch_count);
    g_autofree uint32_t *peers = working_peers(topology);
    const size_t healthy_lists = healthy != NULL ? healthy->list_count : 1;
    g_autofree uint32_t *intact = g_new(uint32_t, healthy_lists);
    memset(intact, 0xff, healthy_lists * sizeof *intact);
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_auto(RouteDraft) draft = route_draft_new();
    Routes *routes = routes_new_table();
    Builder builder = {.topology = topology,
                       .routes = routes,
                       .draft = draft,
                       .family_states = healthy != NULL ? healthy->state_count : 0,
                       .lists = lists,
                       .distance = distance,
                       .intact = intact,
                       .peers = peers,
                       .queue = queue};
    uint32_t family_lanes = 0;
    for (uint32_t state = 0; state < ROUTE_STATES_MAX; state++) {
        if (healthy != NULL && state < builder.family_states) {
            routes->lane_of_state[state] = healthy->lane_of_state[state];
            family_lanes = MAX(family_lanes, healthy->lane_of_state[state] + 1U);
        } else {
            routes->lane_of_state[state] =
                (uint8_t)(family_lanes + (state - builder.family_states) / 2);
        }
    }
    routes->state_count = MAX(builder.family_states, 1);
    const bool filled = fill_table(&builder, error);
    routes_free(topology->routes);
    topology->routes = routes;
    return filled;
}
