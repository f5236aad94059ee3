#include "network/flow/changing_fabric.h"

#include "core/keymap.h"
#include "core/numbering.h"
#include "core/random.h"
#include "network/config.h"
#include "network/packet/balancing/load_balancer.h"
#include "topology/fault_schedule.h"
#include "topology/topology.h"

/* States are kept for links that flap, but several of those have too many between them. */
#define MOST_STATES 32
/* Loads are floats. */
#define ROUNDING 1e-5

typedef struct {
    FabricState state;
    Topology *rerouted; /* NULL if no link is routed round */
    GDestroyNotify free_traffic;
} KeptState;

/* All zero is a healthy one. */
typedef struct {
    double lost_share; /* of its rate, while it is up */
    bool down;
    bool routed_round;
} PortState;

struct ChangingFabric {
    const Topology *topology;
    const LoadBalancer *balancer;
    /* Planes or detours, which traffic may take though no fluid yet loads them. */
    bool has_other_ways;
    Numbering present_ports; /* for changing_fabric_offers */
    TrafficMaker maker;
    FaultCursor *links;
    FaultCursor *routes; /* follows `links` by convergence_ps */
    SimTime convergence_ps;
    PortState *ports;
    uint64_t hash; /* of their rates and routes; 0 for the healthy fabric */
    uint64_t converged_hash;
    GHashTable *states; /* KeptState, by those */
};

static void kept_state_free(gpointer data)
{
    KeptState *kept = data;
    kept->free_traffic(kept->state.traffic);
    g_free(kept->state.topology.ports);
    g_clear_pointer(&kept->rerouted, topology_free);
    g_free(kept);
}

ChangingFabric *changing_fabric_new(const NetworkSpec *network, TrafficMaker maker)
{
    const Topology *topology = network->topology;
    if (!fault_schedule_changes_links(topology->faults)) {
        return NULL;
    }
    ChangingFabric *fabric = g_new(ChangingFabric, 1);
    *fabric = (ChangingFabric){.topology = topology,
                               .balancer = load_balancer_of(network->config),
                               .has_other_ways = topology->plane_count > 1 ||
                                                 (network_config_scatters(network->config) &&
                                                  topology->has_detours &&
                                                  network->config->detours != DETOURS_MINIMAL),
                               .present_ports = numbering_new(topology->port_count),
                               .maker = maker,
                               .links = fault_cursor_new(topology->faults),
                               .routes = fault_cursor_new(topology->faults),
                               .convergence_ps = network->config->convergence_ps,
                               .ports = g_new0(PortState, topology->port_count),
                               .states = keymap_new(kept_state_free)};
    return fabric;
}

void changing_fabric_free(ChangingFabric *fabric)
{
    fault_cursor_free(fabric->links);
    fault_cursor_free(fabric->routes);
    g_free(fabric->ports);
    numbering_clear(&fabric->present_ports);
    g_hash_table_unref(fabric->states);
    g_free(fabric);
}

SimTime changing_fabric_next_ps(const ChangingFabric *fabric)
{
    return MIN(fault_cursor_next_ps(fabric->links),
               fault_cursor_delayed_ps(fabric->routes, fabric->convergence_ps));
}

static bool is_left_out(const PortState *port, bool converged)
{
    return port->routed_round || (converged && port->down);
}

static uint64_t port_hash(const PortState *port, uint32_t index, bool converged)
{
    const uint64_t change =
        2 * (uint64_t)(port->lost_share * 0x1p52) + is_left_out(port, converged);
    return change == 0 ? 0 : hash_add(change, index);
}

bool changing_fabric_take(ChangingFabric *fabric)
{
    const bool of_routes = fault_cursor_delayed_ps(fabric->routes, fabric->convergence_ps) <
                           fault_cursor_next_ps(fabric->links);
    const GArray *changes = fault_cursor_take(of_routes ? fabric->routes : fabric->links);
    const uint64_t before = fabric->hash;
    bool toggled = false;
    for (guint i = 0; i < changes->len; i++) {
        const FaultChange *change = &g_array_index(changes, FaultChange, i);
        if (change->is_rank) {
            continue;
        }
        PortState *port = &fabric->ports[change->index];
        fabric->hash -= port_hash(port, change->index, false);
        fabric->converged_hash -= port_hash(port, change->index, true);
        if (of_routes) {
            port->routed_round = change->rate == 0;
        } else {
            toggled |= port->down != (change->rate == 0);
            port->down = change->rate == 0;
            port->lost_share = port->down ? 0 : 1 - change->rate;
        }
        fabric->hash += port_hash(port, change->index, false);
        fabric->converged_hash += port_hash(port, change->index, true);
    }
    return toggled || fabric->hash != before;
}

void changing_fabric_seek(ChangingFabric *fabric, SimTime time_ps)
{
    fault_cursor_free(fabric->links);
    fault_cursor_free(fabric->routes);
    fabric->links = fault_cursor_new(fabric->topology->faults);
    fabric->routes = fault_cursor_new(fabric->topology->faults);
    memset(fabric->ports, 0, fabric->topology->port_count * sizeof(PortState));
    fabric->hash = fabric->converged_hash = 0;
    changing_fabric_trim(fabric);
    while (changing_fabric_next_ps(fabric) < time_ps) {
        changing_fabric_take(fabric);
    }
}

void changing_fabric_seek_usual(ChangingFabric *fabric, SimTime until_ps)
{
    g_autoptr(GHashTable) lengths_ps = keymap_new(NULL);
    SimTime longest_ps = 0;
    SimTime usual_ps = 0;
    changing_fabric_seek(fabric, 0);
    for (SimTime from_ps = 0; from_ps < until_ps;) {
        const SimTime to_ps = MIN(changing_fabric_next_ps(fabric), until_ps);
        const SimTime length_ps =
            (SimTime)GPOINTER_TO_SIZE(keymap_get(lengths_ps, fabric->converged_hash)) + to_ps -
            from_ps;
        keymap_put(lengths_ps, fabric->converged_hash, GSIZE_TO_POINTER(length_ps));
        usual_ps = length_ps > longest_ps ? to_ps : usual_ps;
        longest_ps = MAX(longest_ps, length_ps);
        if (to_ps < until_ps) {
            changing_fabric_take(fabric);
        }
        from_ps = to_ps;
    }
    changing_fabric_seek(fabric, usual_ps);
}

static KeptState *kept_state_new(const ChangingFabric *fabric, bool converged)
{
    const uint32_t port_count = fabric->topology->port_count;
    g_autofree bool *routed_round = g_new(bool, port_count);
    for (uint32_t port = 0; port < port_count; port++) {
        routed_round[port] = is_left_out(&fabric->ports[port], converged);
    }
    KeptState *kept = g_new0(KeptState, 1);
    if (memchr(routed_round, true, port_count) != NULL) {
        kept->rerouted = topology_rerouted(fabric->topology, routed_round);
    }
    Topology *topology = &kept->state.topology;
    *topology = kept->rerouted != NULL ? *kept->rerouted : *fabric->topology;
    topology->faults = NULL;
    topology->ports = g_memdup2(topology->ports, port_count * sizeof(Port));
    for (uint32_t port = 0; port < port_count; port++) {
        topology->ports[port].gbps *= 1 - fabric->ports[port].lost_share;
    }
    kept->state.traffic = fabric->maker.make(fabric->maker.data, topology);
    kept->free_traffic = fabric->maker.free;
    return kept;
}

const FabricState *changing_fabric_state(ChangingFabric *fabric, bool converged)
{
    const uint64_t hash = converged ? fabric->converged_hash : fabric->hash;
    const KeptState *kept = keymap_get(fabric->states, hash);
    if (kept == NULL && hash != 0) {
        kept = keymap_put(fabric->states, hash, kept_state_new(fabric, converged));
    }
    return kept == NULL ? NULL : &kept->state;
}

void changing_fabric_trim(ChangingFabric *fabric)
{
    if (g_hash_table_size(fabric->states) >= MOST_STATES) {
        g_hash_table_remove_all(fabric->states);
    }
}

static bool is_switch_down(const ChangingFabric *fabric, const Switch *at)
{
    for (uint32_t port = at->first_port; port < at->first_port + at->port_count; port++) {
        if (!fabric->ports[port].down && !fabric->topology->ports[port].failed) {
            return false;
        }
    }
    return true;
}

/* A sender that hears of its paths or planes leaves a dead one. A NIC sees its own dead port, and
 * so does a switch that compares queues, though on the way down it has no other. Nothing reaches
 * the ports of a dead switch. */
static bool is_avoided(const ChangingFabric *fabric, const Port *port)
{
    const Topology *topology = fabric->topology;
    if (fabric->balancer->hear != NULL ||
        (fabric->balancer->per_packet && topology->plane_count > 1) ||
        topology_is_host(topology, port->node)) {
        return true;
    }
    const Switch *at = &topology->switches[port->node];
    return (fabric->balancer->compares_queues && !topology_is_host(topology, port->peer) &&
            topology->switches[port->peer].level >= at->level) ||
           is_switch_down(fabric, at);
}

RouteDamage changing_fabric_damage(const ChangingFabric *fabric, const LinkLoads *loads)
{
    RouteDamage damage = DAMAGE_NONE;
    for (const LinkLoad *load = loads->links; load < loads->links + loads->count; load++) {
        if (load->link < fabric->topology->port_count && fabric->ports[load->link].down) {
            if (!is_avoided(fabric, &fabric->topology->ports[load->link])) {
                return DAMAGE_LOSES;
            }
            damage = DAMAGE_AVOIDED;
        }
    }
    return damage;
}

/* In proportion to the mean number of links that a byte crosses. */
static double path_length(const ChangingFabric *fabric, const LinkLoad *load)
{
    return load->link >= fabric->topology->port_count
               ? 0
               : load->ps_per_byte * fabric->topology->ports[load->link].gbps *
                     (1 - fabric->ports[load->link].lost_share);
}

bool changing_fabric_offers(ChangingFabric *fabric, const LinkLoads *present,
                            const LinkLoads *wanted)
{
    const uint32_t port_count = fabric->topology->port_count;
    if (fabric->has_other_ways) {
        return true;
    }
    double spare_length = 0;
    numbering_restart(&fabric->present_ports);
    for (const LinkLoad *load = present->links; load < present->links + present->count; load++) {
        spare_length += (1 + ROUNDING) * path_length(fabric, load);
        if (load->link < port_count) {
            numbering_get(&fabric->present_ports, load->link);
        }
    }
    for (const LinkLoad *load = wanted->links; load < wanted->links + wanted->count; load++) {
        spare_length -= path_length(fabric, load);
        if (load->link < port_count && !numbering_has(&fabric->present_ports, load->link)) {
            return false;
        }
    }
    return spare_length >= 0;
}
