#include "network/flow/balancing.h"

#include "network/paths.h"

#include <math.h>

#define MOST_ROUNDS 40
/* Weights are final when none moves by more than this share in a round. */
#define SETTLED 2e-3
/* A weight is divided by its port's utilisation to this power. Below 1, rounds do not overshoot. */
#define GAIN 0.7

void balancing_init(Balancing *balancing, const Topology *topology, const NetworkConfig *config,
                    const double *ps_per_byte)
{
    double *weights = g_new(double, topology->port_count);
    for (uint32_t port = 0; port < topology->port_count; port++) {
        weights[port] = 1;
    }
    *balancing = (Balancing){.topology = topology,
                             .ps_per_byte = ps_per_byte,
                             .weights = weights,
                             .spreading = spreading_new(topology, config, weights),
                             .tally = link_tally_new(topology->port_count)};
}

void balancing_clear(Balancing *balancing)
{
    balancing_use(balancing, NULL);
    g_free(balancing->weights);
    spreading_free(balancing->spreading);
    link_tally_free(&balancing->tally);
}

void balancing_use(Balancing *balancing, GArray *lowered)
{
    for (guint i = 0; balancing->lowered != NULL && i < balancing->lowered->len; i++) {
        balancing->weights[g_array_index(balancing->lowered, PortWeight, i).port] = 1;
    }
    g_clear_pointer(&balancing->lowered, g_array_unref);
    balancing->lowered = lowered == NULL ? NULL : g_array_ref(lowered);
    for (guint i = 0; lowered != NULL && i < lowered->len; i++) {
        const PortWeight *entry = &g_array_index(lowered, PortWeight, i);
        balancing->weights[entry->port] = entry->weight;
    }
}

/* Whether port i of the source leads to port i of the destination alone. */
static bool has_planes(const Topology *topology, const Commodity *commodity)
{
    return topology->plane_count > 1 &&
           topology->hosts[commodity->source].port_count == topology->plane_count &&
           topology->hosts[commodity->destination].port_count == topology->plane_count;
}

/* A NIC with several ports hears how its packets fared, so it weighs each by all that lies ahead.
 */
double balancing_port_weight(const Balancing *balancing, const Commodity *commodity, uint32_t port,
                             double weight_ahead)
{
    const Topology *topology = balancing->topology;
    const double weight = fmin(
        balancing->weights[topology->hosts[commodity->source].first_port + port], weight_ahead);
    if (!has_planes(topology, commodity)) {
        return weight;
    }
    const Port *last = &topology->ports[topology->hosts[commodity->destination].first_port + port];
    return fmin(weight, balancing->weights[last->reverse]);
}

static void inject(Balancing *balancing, const Commodity *commodity)
{
    const Topology *topology = balancing->topology;
    const Host *source = &topology->hosts[commodity->source];
    const Port *ports = &topology->ports[source->first_port];
    const Port *last_ports = &topology->ports[topology->hosts[commodity->destination].first_port];
    double weights[HOST_PORTS_MAX];
    double sum = 0;
    for (uint32_t i = 0; i < source->port_count; i++) {
        weights[i] = (commodity->first_ports >> i & 1) == 0
                         ? 0
                         : balancing_port_weight(
                               balancing, commodity, i,
                               spreading_weight_ahead(balancing->spreading, ports[i].peer));
        sum += weights[i];
    }
    for (uint32_t i = 0; i < source->port_count; i++) {
        if (weights[i] > 0) {
            const double amount = commodity->amount * weights[i] / sum;
            link_tally_add(&balancing->tally, source->first_port + i, amount);
            spreading_inject(balancing->spreading, ports[i].peer, amount);
            if (has_planes(topology, commodity)) {
                link_tally_add(&balancing->tally, last_ports[i].reverse, amount);
            }
        }
    }
}

/* A host with several ports gets its traffic in the proportions in which the target's arrived. */
static void deliver(Balancing *balancing, const Commodity *commodity)
{
    const Host *host = &balancing->topology->hosts[commodity->destination];
    const Port *ports = &balancing->topology->ports[host->first_port];
    double shares[HOST_PORTS_MAX];
    double sum = 0;
    for (uint32_t i = 0; i < host->port_count; i++) {
        shares[i] = host->port_count == 1 ? 1
                    : ports[i].failed     ? 0
                                          : spreading_arrived(balancing->spreading, ports[i].peer);
        sum += shares[i];
    }
    for (uint32_t i = 0; i < host->port_count && sum > 0; i++) {
        link_tally_add(&balancing->tally, ports[i].reverse, commodity->amount * shares[i] / sum);
    }
}

void balancing_carry(Balancing *balancing, const GArray *commodities)
{
    const Commodity *all = (const Commodity *)commodities->data;
    for (guint first = 0, end = 0; first < commodities->len; first = end) {
        spreading_begin(balancing->spreading, all[first].target);
        for (; end < commodities->len && all[end].target == all[first].target; end++) {
            inject(balancing, &all[end]);
        }
        spreading_carry(balancing->spreading, &balancing->tally);
        for (guint i = first; i < end; i++) {
            if (!has_planes(balancing->topology, &all[i])) {
                deliver(balancing, &all[i]);
            }
        }
    }
}

/* The links of hosts with one port offer no choice, so such hosts of one switch are one source. */
static GArray *merge_sources(const Topology *topology, const GArray *commodities)
{
    GArray *merged = g_array_new(FALSE, FALSE, sizeof(Commodity));
    Commodity *last = NULL;
    for (guint i = 0; i < commodities->len; i++) {
        const Commodity *next = &g_array_index(commodities, Commodity, i);
        const Host *source = &topology->hosts[next->source];
        if (last != NULL && last->target == next->target && source->port_count == 1 &&
            topology->hosts[last->source].target == source->target &&
            topology->hosts[next->destination].port_count == 1) {
            last->amount += next->amount;
        } else {
            g_array_append_val(merged, *next);
            last = &g_array_index(merged, Commodity, merged->len - 1);
        }
    }
    return merged;
}

static bool offers_choice(const Topology *topology, const Port *port)
{
    const uint32_t end = topology_is_host(topology, port->node) ? port->node : port->peer;
    return !topology_is_host(topology, end) ||
           topology->hosts[end - topology->switch_count].port_count > 1;
}

/* Returns the largest change, as a share of the weight. */
static double update_weights(Balancing *balancing, GArray *lowered)
{
    double change = 0;
    for (uint32_t i = 0; i < balancing->tally.count; i++) {
        const uint32_t port = balancing->tally.used[i];
        const double utilisation = balancing->tally.amounts[port] * balancing->ps_per_byte[port];
        const double before = balancing->weights[port];
        if ((utilisation > 1 || before < 1) &&
            offers_choice(balancing->topology, &balancing->topology->ports[port])) {
            balancing->weights[port] = fmin(1, before * pow(utilisation, -GAIN));
            change = fmax(change, fabs(balancing->weights[port] / before - 1));
            if (before == 1) {
                g_array_append_vals(lowered, &(PortWeight){port, 1}, 1);
            }
        }
    }
    return change;
}

GArray *balancing_settle(Balancing *balancing, const GArray *commodities)
{
    GArray *lowered = g_array_new(FALSE, FALSE, sizeof(PortWeight));
    balancing_use(balancing, lowered);
    g_autoptr(GArray) merged = merge_sources(balancing->topology, commodities);
    double change = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && change > SETTLED; round++) {
        balancing_carry(balancing, merged);
        change = update_weights(balancing, lowered);
        link_tally_clear(&balancing->tally);
    }
    for (guint i = 0; i < lowered->len; i++) {
        PortWeight *entry = &g_array_index(lowered, PortWeight, i);
        entry->weight = balancing->weights[entry->port];
    }
    return lowered;
}
