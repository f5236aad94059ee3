#include "network/packet/engine/link_faults.h"

#include "network/packet/nic/nic.h"
#include "network/packet/switch/forward.h"
#include "network/packet/switch/port.h"
#include "topology/fault_schedule.h"
#include "topology/topology.h"

#include <string.h>

/* A sender knows that a path lost a packet once later ones on other paths have been acknowledged.
 */
enum { DETECTION_ROUND_TRIPS = 2 };

struct LinkFaults {
    EventRun *forward; /* the loops behind the filters */
    EventRun *receive;
    FaultCursor *links;  /* NULL without a schedule */
    FaultCursor *routes; /* the same changes, taken later; NULL if no link goes down */
    bool *down;          /* by port */
    bool *avoided;       /* by port: down, as far as routing knows */
    Topology *rerouted;  /* the last that was needed, since a link that flaps needs it again */
    bool *rerouted_for;
    bool *told; /* by partition, during one change */
};

static void lose(Partition *partition, const Event *packet, bool corrupted, SimTime now_ps)
{
    const Network *network = partition->network;
    if (packet->kind <= EVENT_AT_HOST) {
        partition->worker->counters.drops++;
        if (packet->kind == EVENT_AT_SWITCH && network->derived.credits) {
            port_free_credits(partition, network, packet->channel, packet->bytes, now_ps);
        }
        if (network->balancer.hear != NULL || network->derived.any_port) {
            const QueuePair *pair = network->flows.senders[packet->flow].queue_pair;
            const SimTime time_ps =
                MAX(now_ps + DETECTION_ROUND_TRIPS *
                                 MAX(pair->base_rtt_ps, network->derived.round_trip_ps),
                    network->end_slot << network->derived.slot_shift);
            calendar_post(&partition->calendar, partition_of_host(network, pair->source), time_ps,
                          (Event){.kind = EVENT_PATH_LOST,
                                  .flow = packet->flow,
                                  .sequence = packet->entropy,
                                  .egress = corrupted ? NONE : packet->sequence,
                                  .channel = packet->load});
            return; /* it counts as dropped once the sender has heard */
        }
    }
    atomic_fetch_add_explicit(&network->flows.ack_states[packet->flow].dropped, 1,
                              memory_order_relaxed);
}

void link_faults_lose(Partition *partition, const Event *packet, SimTime now_ps)
{
    lose(partition, packet, false, now_ps);
}

static bool is_corrupted(Partition *partition, uint32_t port)
{
    const Network *network = partition->network;
    const double *own = network->topology->port_loss;
    const double kept = (1 - network->config.loss_rate) * (1 - (own != NULL ? own[port] : 0));
    if (kept >= 1) {
        return false;
    }
    partition->random = random_step(partition->random);
    return (double)(partition->random >> 11) * 0x1p-53 >= kept;
}

static const Event *filter_data(Partition *partition, Event *packet, const Event *end,
                                SimTime slot_ps)
{
    const Network *network = partition->network;
    Event *kept = packet;
    for (; packet < end; packet++) {
        const uint32_t port = packet->channel >> network->derived.channel_shift;
        if (port_is_down(network, port) || is_corrupted(partition, port)) {
            lose(partition, packet, !port_is_down(network, port), event_time_ps(packet, slot_ps));
        } else {
            *kept++ = *packet;
        }
    }
    return kept;
}

/* A sender that probes paths would have sent it on a working one of the same length, so it crosses
 * a dead link between switches unharmed. */
static bool loses_control_packet(const Network *network, uint32_t port)
{
    const Topology *topology = network->topology;
    return port_is_down(network, port) &&
           (!network->balancer.probes_paths || port >= topology->switch_port_count ||
            topology_is_host(topology, topology->ports[port].peer));
}

const Event *link_faults_filter_others(Partition *partition, Event *event, const Event *end,
                                       SimTime slot_ps)
{
    const Network *network = partition->network;
    Event *kept = event;
    for (; event < end; event++) {
        if (event->kind >= EVENT_ACK &&
            loses_control_packet(network, event->channel >> network->derived.channel_shift)) {
            link_faults_lose(partition, event, event_time_ps(event, slot_ps));
        } else {
            *kept++ = *event;
        }
    }
    return kept;
}

static void filter_and_forward(Partition *partition, Event *first, const Event *end,
                               SimTime slot_ps)
{
    const Network *network = partition->network;
    EventRun *run = network->port_down != NULL ? forward_any : network->faults->forward;
    run(partition, first, filter_data(partition, first, end, slot_ps), slot_ps);
}

static void filter_and_receive(Partition *partition, Event *first, const Event *end,
                               SimTime slot_ps)
{
    partition->network->faults->receive(partition, first,
                                        filter_data(partition, first, end, slot_ps), slot_ps);
}

void link_faults_prepare(Network *network)
{
    const Topology *topology = network->topology;
    if (topology->faults == NULL && !network->config.links_lose) {
        return;
    }
    network->faults = g_new(LinkFaults, 1);
    *network->faults = (LinkFaults){.forward = network->forward,
                                    .receive = network->receive,
                                    .down = g_new0(bool, topology->port_count),
                                    .avoided = g_new0(bool, topology->port_count),
                                    .rerouted_for = g_new0(bool, topology->port_count),
                                    .told = g_new(bool, network->partition_count)};
    if (network->config.links_lose) {
        network->forward = filter_and_forward;
        network->receive = filter_and_receive;
    }
}

void link_faults_free(LinkFaults *faults)
{
    if (faults == NULL) {
        return;
    }
    fault_cursor_free(faults->links);
    fault_cursor_free(faults->routes);
    topology_free(faults->rerouted);
    g_free(faults->down);
    g_free(faults->avoided);
    g_free(faults->rerouted_for);
    g_free(faults->told);
    g_free(faults);
}

void link_faults_reset(Network *network)
{
    const Topology *topology = network->topology;
    LinkFaults *faults = network->faults;
    if (topology->faults == NULL) {
        return;
    }
    fault_cursor_free(faults->links);
    fault_cursor_free(faults->routes);
    faults->links = fault_cursor_new(topology->faults);
    faults->routes = network->config.links_lose ? fault_cursor_new(topology->faults) : NULL;
    memset(faults->down, 0, topology->port_count);
    memset(faults->avoided, 0, topology->port_count);
    network->port_down = NULL;
    network->paths.topology = topology;
}

SimTime link_faults_next_ps(const Network *network)
{
    const LinkFaults *faults = network->faults;
    return faults == NULL
               ? TIME_NEVER
               : MIN(fault_cursor_delayed_ps(faults->links, 0),
                     fault_cursor_delayed_ps(faults->routes, network->config.convergence_ps));
}

/* Its NICs look again at which ports they may use. */
static void tell_nics(Network *network, uint32_t partition)
{
    if (!network->faults->told[partition]) {
        network->faults->told[partition] = true;
        event_loop_post(network, partition, network->now_ps, (Event){.kind = EVENT_LINKS_CHANGED});
    }
}

static bool change_link(Network *network, const FaultChange *change, GError **error)
{
    const uint32_t port = change->index;
    const Port *wire = &network->topology->ports[port];
    const uint32_t index = network->partition_of_node[wire->node];
    const bool from_host = topology_is_host(network->topology, wire->node);
    const bool down = change->rate == 0;
    if (!network->partitions[index].prepared) {
        partition_prepare(&network->partitions[index]);
    }
    if (down != network->faults->down[port]) {
        network->faults->down[port] = down;
        network->port_down = network->faults->down;
        const uint32_t shift = network->derived.channel_shift;
        for (uint32_t own = 0; from_host && own < 1U << shift; own++) {
            network->channels[(port << shift) + own].credits += down ? -DOWN_CREDITS : DOWN_CREDITS;
            tell_nics(network, index);
        }
    }
    if (down) {
        return true;
    }
    const double gbps = wire->gbps * change->rate;
    link_set_rate(network, port, gbps);
    if (from_host) {
        return true;
    }
    port_retime(network, port);
    return port_class_find(network, port, gbps, &network->links[port].port_class, error);
}

static const Topology *converged(const Network *network)
{
    LinkFaults *faults = network->faults;
    const size_t ports = network->topology->port_count;
    if (memchr(faults->avoided, true, ports) == NULL) {
        return network->topology;
    }
    if (memcmp(faults->avoided, faults->rerouted_for, ports) != 0) {
        topology_free(faults->rerouted);
        faults->rerouted = topology_rerouted(network->topology, faults->avoided);
        memcpy(faults->rerouted_for, faults->avoided, ports);
    }
    return faults->rerouted;
}

static void change_routes(Network *network)
{
    LinkFaults *faults = network->faults;
    const GArray *changes = fault_cursor_take(faults->routes);
    bool any = false;
    for (guint i = 0; i < changes->len; i++) {
        const FaultChange *change = &g_array_index(changes, FaultChange, i);
        if (!change->is_rank) {
            any |= faults->avoided[change->index] != (change->rate == 0);
            faults->avoided[change->index] = change->rate == 0;
        }
    }
    if (!any) {
        return;
    }
    network->paths.topology = converged(network);
    network->port_down = faults->down;
    for (uint32_t index = 0; index < network->partition_count; index++) {
        expiring_map_clear(&network->partitions[index].remembered);
        if (network->derived.most_host_ports > 1 && network->partitions[index].prepared) {
            tell_nics(network, index);
        }
    }
}

bool link_faults_apply(Network *network, GError **error)
{
    LinkFaults *faults = network->faults;
    memset(faults->told, 0, network->partition_count);
    if (fault_cursor_delayed_ps(faults->links, 0) > link_faults_next_ps(network)) {
        change_routes(network);
        return true;
    }
    const GArray *changes = fault_cursor_take(faults->links);
    for (guint i = 0; i < changes->len; i++) {
        const FaultChange *change = &g_array_index(changes, FaultChange, i);
        if (!change->is_rank && !change_link(network, change, error)) {
            return false;
        }
    }
    return true;
}
