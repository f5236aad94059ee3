#include "network/flow/router.h"

#include "core/keymap.h"
#include "network/flow/balancing.h"
#include "network/limits.h"
#include "network/paths.h"

#include <math.h>

/* Ports are loaded alike if their marks agree in this many bits. */
#define MARK_BITS 36

typedef struct {
    uint32_t link;
    double amount;
} LinkAmount;

/* What one unit of traffic does on its way from a switch to a target. */
typedef struct {
    double weight_ahead;
    uint32_t count;
    uint32_t last_count;
    /* The links that it loads, and then the target's switches that it reaches. */
    LinkAmount links[];
} Passage;

struct Router {
    NetworkSpec spec;
    const Topology *topology;
    PathRules rules;
    FlowSpread spread;
    bool one_port; /* a queue pair keeps to one port of its NIC */
    uint32_t link_count;
    double *ps_per_byte; /* by link */
    Balancing balancing;
    GArray *offered; /* Commodity */
    GPtrArray *sets; /* the weights of each */
    /* By port: its load if every commodity of every set had a random size. */
    double *marks;
    Random random;
    uint32_t *link_of_port;
    LinkTally tally;
    uint32_t set;         /* whose weights and passages are in use */
    GHashTable *passages; /* by switch and target */
    GHashTable *latencies;
};

/* A link whose credits take longer to return than to use up is idle for the rest. */
static double credited_share(const NetworkConfig *config, const Topology *topology, uint32_t index)
{
    const Port *port = &topology->ports[index];
    if (config->flow_control != FLOW_CONTROL_CREDIT || topology_is_host(topology, port->peer)) {
        return 1;
    }
    return fmin(1, (double)port_channel_bytes(config, topology, port->reverse, port->gbps) /
                       port_loop_bytes(topology, index, port->gbps));
}

Router *router_new(const NetworkSpec *spec)
{
    const Topology *topology = spec->topology;
    const NetworkConfig *config = spec->config;
    const uint32_t gpus =
        (uint32_t)ceil_div(topology->host_count, spec->server.nics) * (uint32_t)spec->server.gpus;
    const uint32_t link_count = topology->port_count + 2 * gpus;
    Router *router = g_new(Router, 1);
    *router = (Router){.spec = *spec,
                       .topology = topology,
                       .rules = path_rules(topology, spec->seed),
                       .spread = network_config_spread(config),
                       .one_port = !network_config_scatters(config),
                       .link_count = link_count,
                       .ps_per_byte = g_new(double, link_count),
                       .offered = g_array_new(FALSE, FALSE, sizeof(Commodity)),
                       .sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                       .marks = g_new0(double, topology->port_count),
                       .random = random_stream(0, "marks", 0),
                       .link_of_port = g_new(uint32_t, topology->port_count),
                       .tally = link_tally_new(link_count),
                       .set = UINT32_MAX,
                       .passages = keymap_new(g_free),
                       .latencies = keymap_new(NULL)};
    balancing_init(&router->balancing, topology, config, router->ps_per_byte);
    const double with_headers =
        (double)(config->mtu_bytes + config->header_bytes) / (double)config->mtu_bytes;
    for (uint32_t port = 0; port < topology->port_count; port++) {
        const double efficiency = port < topology->switch_port_count ? 1 : spec->nic_efficiency;
        router->ps_per_byte[port] =
            ps_per_byte_at_gbps(topology->ports[port].gbps) * with_headers / efficiency;
        router->ps_per_byte[port] /= credited_share(config, topology, port);
        router->link_of_port[port] = port;
    }
    for (uint32_t link = topology->port_count; link < link_count; link++) {
        router->ps_per_byte[link] = (double)PS_PER_S / spec->scale_up_bytes_per_s;
    }
    return router;
}

void router_free(Router *router)
{
    g_free(router->ps_per_byte);
    balancing_clear(&router->balancing);
    g_array_unref(router->offered);
    g_ptr_array_unref(router->sets);
    g_free(router->marks);
    g_free(router->link_of_port);
    link_tally_free(&router->tally);
    g_hash_table_unref(router->passages);
    g_hash_table_unref(router->latencies);
    g_free(router);
}

uint32_t router_link_count(const Router *router)
{
    return router->link_count;
}

static const Transfer *transfer_at(const TransferPlan *plan, guint index)
{
    return &g_array_index(plan->transfers, Transfer, index);
}

bool router_check(const Router *router, const TransferPlan *plan, GError **error)
{
    for (guint i = 0; i < plan->transfers->len; i++) {
        const Transfer *transfer = transfer_at(plan, i);
        if (transfer->path == PATH_FABRIC &&
            !route_exists(router->topology, transfer->source, transfer->destination)) {
            return fail_run(error, "the fabric is cut: no route leads from host %u to host %u",
                            transfer->source, transfer->destination);
        }
    }
    return true;
}

/* Ports that are one link carry the same, so only the one that stands for them counts. */
static void add_amount(Router *router, uint32_t port, double amount)
{
    if (router->link_of_port[port] == port) {
        link_tally_add(&router->tally, port, amount);
    }
}

static bool follows_one_path(const Router *router)
{
    return router->spread == SPREAD_BY_HASH || router->spread == SPREAD_BY_DESTINATION;
}

static void follow_path(Router *router, const Transfer *transfer, uint32_t port_turn)
{
    const Topology *topology = router->topology;
    const PathKey key =
        path_key(&router->rules, transfer->flow_key, transfer->source, transfer->destination);
    const uint32_t target = topology->hosts[transfer->destination].target;
    uint32_t ports[HOST_PORTS_MAX];
    const uint32_t count =
        route_first_ports(topology, transfer->source, transfer->destination, ports);
    uint32_t port = ports[port_turn % count];
    for (uint32_t state = 0;;) {
        add_amount(router, port, (double)transfer->bytes);
        const uint32_t at_switch = topology->ports[port].peer;
        const Route *route = route_find(topology, at_switch, target, state);
        if (route->minimal_count == 0) {
            add_amount(router, path_last_port(&router->rules, at_switch, key.egress, key.label),
                       (double)transfer->bytes);
            return;
        }
        const uint32_t choices =
            route->minimal_count +
            (router->spec.config->detours == DETOURS_VALIANT ? route->detour_count : 0U);
        const RouteCandidate *next =
            &route->candidates[router->spread == SPREAD_BY_DESTINATION
                                   ? route_static_choice(topology, at_switch, transfer->destination,
                                                         route->minimal_count)
                                   : path_hashed_candidate(key.egress, key.label, at_switch,
                                                           choices)];
        port = topology->switches[at_switch].first_port + next->port;
        state = next->state;
    }
}

static uint32_t first_ports_of(const Router *router, const Transfer *transfer, uint32_t port_turn)
{
    const Host *source = &router->topology->hosts[transfer->source];
    if (source->port_count == 1) {
        return 1;
    }
    uint32_t ports[HOST_PORTS_MAX];
    const uint32_t count =
        route_first_ports(router->topology, transfer->source, transfer->destination, ports);
    if (router->one_port) {
        return 1U << (ports[port_turn % count] - source->first_port);
    }
    uint32_t bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        bits |= 1U << (ports[i] - source->first_port);
    }
    return bits;
}

static void list_commodities(const Router *router, const TransferPlan *plan, double scale,
                             GArray *commodities)
{
    g_autofree uint32_t *turns = path_port_turns(&router->rules, plan);
    for (guint i = 0; i < plan->transfers->len; i++) {
        const Transfer *transfer = transfer_at(plan, i);
        if (transfer->path != PATH_FABRIC) {
            continue;
        }
        const Commodity next = {router->topology->hosts[transfer->destination].target,
                                transfer->source, transfer->destination,
                                first_ports_of(router, transfer, turns[i]),
                                (double)transfer->bytes * scale};
        Commodity *last = commodities->len == 0
                              ? NULL
                              : &g_array_index(commodities, Commodity, commodities->len - 1);
        if (last != NULL && last->source == next.source && last->destination == next.destination &&
            last->first_ports == next.first_ports) {
            last->amount += next.amount;
        } else {
            g_array_append_val(commodities, next);
        }
    }
}

static gint by_target_and_source(gconstpointer one, gconstpointer other)
{
    const Commodity *a = one;
    const Commodity *b = other;
    return a->target != b->target ? (a->target > b->target ? 1 : -1)
                                  : (a->source > b->source) - (a->source < b->source);
}

void router_offer(Router *router, const TransferPlan *plan, double duration_ps)
{
    if (!follows_one_path(router)) {
        list_commodities(router, plan, 1 / duration_ps, router->offered);
    }
}

bool router_balance(Router *router)
{
    g_array_sort(router->offered, by_target_and_source);
    GArray *lowered = balancing_settle(&router->balancing, router->offered);
    g_ptr_array_add(router->sets, lowered);
    for (guint i = 0; i < router->offered->len; i++) {
        g_array_index(router->offered, Commodity, i).amount = 1 + random_unit(&router->random);
    }
    LinkTally *tally = &router->balancing.tally;
    balancing_carry(&router->balancing, router->offered);
    for (uint32_t i = 0; i < tally->count; i++) {
        const uint32_t port = tally->used[i];
        router->marks[port] += tally->amounts[port] * router->ps_per_byte[port];
    }
    link_tally_clear(tally);
    g_array_set_size(router->offered, 0);
    return lowered->len > 0;
}

void router_merge_ports(Router *router)
{
    g_autoptr(GHashTable) firsts = keymap_new(NULL);
    for (uint32_t port = 0; port < router->topology->port_count; port++) {
        int exponent = 0;
        const double fraction = frexp(router->marks[port], &exponent);
        const uint64_t key = hash_add((uint64_t)exponent, (uint64_t)ldexp(fraction, MARK_BITS));
        const guint first = fraction == 0 ? port + 1 : GPOINTER_TO_UINT(keymap_get(firsts, key));
        router->link_of_port[port] = first == 0 ? port : first - 1;
        if (first == 0) {
            keymap_put(firsts, key, GUINT_TO_POINTER(port + 1));
        }
    }
}

uint32_t router_link_of_port(const Router *router, uint32_t port)
{
    return router->link_of_port[port];
}

static const Passage *passage_of(Router *router, uint32_t at_switch, uint32_t destination)
{
    const Host *host = &router->topology->hosts[destination];
    const uint64_t key = hash_add(at_switch, host->target);
    Passage *passage = keymap_get(router->passages, key);
    if (passage != NULL) {
        return passage;
    }
    Spreading *spreading = router->balancing.spreading;
    LinkTally *tally = &router->balancing.tally;
    spreading_begin(spreading, host->target);
    spreading_inject(spreading, at_switch, 1);
    spreading_carry(spreading, tally);
    uint32_t count = 0;
    for (uint32_t i = 0; i < tally->count; i++) {
        count += router->link_of_port[tally->used[i]] == tally->used[i];
    }
    passage = g_malloc0(sizeof(Passage) + (count + host->port_count) * sizeof(LinkAmount));
    passage->weight_ahead = spreading_weight_ahead(spreading, at_switch);
    for (uint32_t i = 0; i < tally->count; i++) {
        const uint32_t port = tally->used[i];
        if (router->link_of_port[port] == port) {
            passage->links[passage->count++] = (LinkAmount){port, tally->amounts[port]};
        }
    }
    for (uint32_t i = 0; i < host->port_count; i++) {
        const uint32_t last = router->topology->ports[host->first_port + i].peer;
        const LinkAmount arrival = {last, spreading_arrived(spreading, last)};
        if (arrival.amount > 0) {
            passage->links[passage->count + passage->last_count++] = arrival;
        }
    }
    link_tally_clear(tally);
    return keymap_put(router->passages, key, passage);
}

static void add_passage(Router *router, const Passage *passage, const Host *host, double amount)
{
    for (uint32_t i = 0; i < passage->count; i++) {
        link_tally_add(&router->tally, passage->links[i].link, amount * passage->links[i].amount);
    }
    const Port *ports = &router->topology->ports[host->first_port];
    double shares[HOST_PORTS_MAX];
    double sum = 0;
    for (uint32_t i = 0; i < host->port_count; i++) {
        shares[i] = 0;
        for (uint32_t k = passage->count; k < passage->count + passage->last_count; k++) {
            if (passage->links[k].link == ports[i].peer && !ports[i].failed) {
                shares[i] = passage->links[k].amount;
            }
        }
        sum += shares[i];
    }
    for (uint32_t i = 0; i < host->port_count && sum > 0; i++) {
        add_amount(router, ports[i].reverse, amount * shares[i] / sum);
    }
}

/* As balancing_carry does, but from passages that many groups share. */
static void add_commodity(Router *router, const Commodity *commodity)
{
    const Topology *topology = router->topology;
    const Host *source = &topology->hosts[commodity->source];
    const Passage *passages[HOST_PORTS_MAX];
    double weights[HOST_PORTS_MAX];
    double sum = 0;
    for (uint32_t i = 0; i < source->port_count; i++) {
        const uint32_t port = source->first_port + i;
        passages[i] = (commodity->first_ports >> i & 1) == 0
                          ? NULL
                          : passage_of(router, topology->ports[port].peer, commodity->destination);
        weights[i] = passages[i] == NULL ? 0
                                         : balancing_port_weight(&router->balancing, commodity, i,
                                                                 passages[i]->weight_ahead);
        sum += weights[i];
    }
    for (uint32_t i = 0; i < source->port_count; i++) {
        if (passages[i] != NULL) {
            const double amount = commodity->amount * weights[i] / sum;
            add_amount(router, source->first_port + i, amount);
            add_passage(router, passages[i], &topology->hosts[commodity->destination], amount);
        }
    }
}

LinkLoads *router_loads(Router *router, uint32_t set, const TransferPlan *plan)
{
    if (router->set != set) {
        router->set = set;
        balancing_use(&router->balancing, router->sets->pdata[set]);
        g_hash_table_remove_all(router->passages);
    }
    LinkTally *tally = &router->tally;
    g_autofree uint32_t *turns = path_port_turns(&router->rules, plan);
    for (guint i = 0; i < plan->transfers->len; i++) {
        const Transfer *transfer = transfer_at(plan, i);
        if (transfer->path == PATH_SCALE_UP) {
            const uint32_t first = router->topology->port_count;
            link_tally_add(tally, first + 2 * transfer->source, (double)transfer->bytes);
            link_tally_add(tally, first + 2 * transfer->destination + 1, (double)transfer->bytes);
        } else if (follows_one_path(router)) {
            follow_path(router, transfer, turns[i]);
        }
    }
    router_offer(router, plan, 1);
    for (guint i = 0; i < router->offered->len; i++) {
        add_commodity(router, &g_array_index(router->offered, Commodity, i));
    }
    g_array_set_size(router->offered, 0);

    const double bytes = (double)transfer_plan_fabric_bytes(plan);
    const uint32_t count = tally->count;
    g_autofree LinkLoad *links = g_new(LinkLoad, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t link = tally->used[i];
        links[i] =
            (LinkLoad){link, (float)(tally->amounts[link] * router->ps_per_byte[link] / bytes)};
    }
    link_tally_clear(tally);
    return link_loads_new(links, count);
}

SimTime router_latency_ps(Router *router, uint32_t source, uint32_t destination)
{
    const Topology *topology = router->topology;
    const bool by_target = !topology->hosts_differ;
    const uint64_t key = (uint64_t)(by_target ? topology->hosts[source].target : source) << 32 |
                         (by_target ? topology->hosts[destination].target : destination);
    SimTime latency_ps = (SimTime)GPOINTER_TO_SIZE(keymap_get(router->latencies, hash_mix(key)));
    if (latency_ps == 0) {
        const NetworkConfig *config = router->spec.config;
        const RoutePath path = route_path(topology, source, destination);
        latency_ps = network_flow_time_ps(config, &path, config->mtu_bytes);
        keymap_put(router->latencies, hash_mix(key), GSIZE_TO_POINTER(latency_ps));
    }
    return latency_ps;
}
