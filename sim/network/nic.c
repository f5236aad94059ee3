#include "network/nic.h"

#include "network/ledger.h"
#include "network/port.h"
#include "network/queue_pair.h"

static Nic *nic_of(const Network *network, uint32_t port)
{
    return &network->nics[port - network->topology->switch_port_count];
}

void nic_wake_at(Partition *partition, uint32_t port, SimTime time_ps)
{
    Nic *nic = nic_of(partition->network, port);
    if (time_ps < nic->wake_ps) {
        nic->wake_ps = time_ps;
        partition_post(partition, time_ps, (Event){.kind = EVENT_NIC_WAKE, .channel = port});
    }
}

/* A flow that has just sent mostly belongs at the end, so the search starts there. */
ALWAYS_INLINE void enlist(Sender *senders, Nic *nic, uint32_t flow, SimTime turn_ps)
{
    Sender *sender = &senders[flow];
    uint32_t later = NONE;
    uint32_t earlier = nic->last[sender->traffic_class];
    while (earlier != NONE && senders[earlier].turn_ps > turn_ps) {
        later = earlier;
        earlier = senders[earlier].earlier;
    }
    sender->turn_ps = turn_ps;
    sender->earlier = earlier;
    sender->later = later;
    *(earlier == NONE ? &nic->first[sender->traffic_class] : &senders[earlier].later) = flow;
    *(later == NONE ? &nic->last[sender->traffic_class] : &senders[later].earlier) = flow;
}

ALWAYS_INLINE void delist_first(Sender *senders, Nic *nic, const Sender *sender)
{
    nic->first[sender->traffic_class] = sender->later;
    *(sender->later == NONE ? &nic->last[sender->traffic_class] : &senders[sender->later].earlier) =
        NONE;
}

static uint32_t last_payload(const Network *network, const FlowSpec *spec, uint32_t chunk_end)
{
    const int64_t bytes = chunk_end == spec->packets
                              ? spec->bytes - (spec->chunks - 1) * spec->chunk_bytes
                              : spec->chunk_bytes;
    return (uint32_t)((bytes - 1) % network->config.mtu_bytes + 1);
}

static uint32_t chunk_end_of(const FlowSpec *spec, uint32_t sequence)
{
    return MIN((sequence / spec->chunk_packets + 1) * spec->chunk_packets, spec->packets);
}

void nic_seek(const Network *network, uint32_t flow, uint32_t sequence)
{
    const FlowSpec *spec = &network->flows.specs[flow];
    Sender *sender = &network->flows.senders[flow];
    sender->next = sequence;
    sender->chunk_end = chunk_end_of(spec, sequence);
    sender->last_bytes = (uint16_t)last_payload(network, spec, sender->chunk_end);
}

static bool has_work(const Network *network, uint32_t flow)
{
    const Sender *sender = &network->flows.senders[flow];
    return sender->next < sender->released ||
           (network->rules.acknowledged && network->flows.ledgers[flow].lost != NULL);
}

static void park(Sender *sender, uint32_t flow)
{
    sender->status = SENDER_PARKED;
    sender->later = sender->queue_pair->parked;
    sender->queue_pair->parked = flow;
}

static void join(Partition *partition, uint32_t flow, SimTime now_ps)
{
    const Network *network = partition->network;
    Sender *sender = &network->flows.senders[flow];
    const QueuePair *pair = sender->queue_pair;
    const SimTime turn_ps = MAX(now_ps, MAX(sender->pace_ps, queue_pair_turn_ps(pair)));
    sender->status = SENDER_QUEUED;
    enlist(network->flows.senders, nic_of(network, pair->port), flow, turn_ps);
    nic_wake_at(partition, pair->port, MAX(turn_ps, network->links[pair->port].free_ps));
}

void nic_offer(Partition *partition, uint32_t flow, SimTime now_ps)
{
    Sender *sender = &partition->network->flows.senders[flow];
    if (sender->status != SENDER_IDLE || !has_work(partition->network, flow)) {
        return;
    }
    /* Idle time earns no burst. */
    sender->pace_ps = MAX(sender->pace_ps, now_ps);
    sender->queue_pair->pace_ps = MAX(sender->queue_pair->pace_ps, now_ps);
    if (sender->queue_pair->parked != NONE) {
        park(sender, flow);
    } else {
        join(partition, flow, now_ps);
    }
}

void nic_open_window(Partition *partition, QueuePair *queue_pair, SimTime now_ps)
{
    while (queue_pair->parked != NONE && !queue_pair_is_full(queue_pair)) {
        const uint32_t flow = queue_pair->parked;
        Sender *sender = &partition->network->flows.senders[flow];
        queue_pair->parked = sender->later;
        sender->status = SENDER_IDLE;
        if (has_work(partition->network, flow)) {
            join(partition, flow, now_ps);
        }
    }
}

void nic_release(Partition *partition, uint32_t flow, uint32_t chunks, SimTime now_ps)
{
    const Network *network = partition->network;
    const FlowSpec *spec = &network->flows.specs[flow];
    Sender *sender = &network->flows.senders[flow];
    if (sender->queue_pair == NULL) {
        sender->queue_pair = queue_pair_find(partition, spec, sender->traffic_class);
        nic_seek(network, flow, 0);
    }
    sender->released = MIN(chunks * spec->chunk_packets, spec->packets);
    nic_offer(partition, flow, now_ps);
}

/* Fills in the number and size of the flow's next packet, which ends a chunk or not. */
ALWAYS_INLINE void take_next(const Network *network, Sender *sender, Event *packet)
{
    packet->sequence = sender->next++;
    packet->bytes = (uint16_t)network->rules.full_bytes;
    if (G_UNLIKELY(sender->next == sender->chunk_end)) {
        packet->bytes = (uint16_t)(sender->last_bytes + network->config.header_bytes);
        packet->flags = FLAG_WANTS_ACK;
        nic_seek(network, packet->flow, sender->next);
    }
}

/* Resends go first. But a flow may stop for its window only once its newest packet has asked for an
 * acknowledgement, or the last few would never get one. */
static bool take_lost(const Network *network, const Sender *sender, Event *packet)
{
    Ledger *ledger = &network->flows.ledgers[packet->flow];
    const QueuePair *pair = sender->queue_pair;
    const bool fills = pair->in_flight_bytes + ledger->packet_bytes >= pair->limits.window_bytes;
    if (ledger->lost == NULL || (fills && !ledger->asked && sender->next < sender->released)) {
        return false;
    }
    const FlowSpec *spec = &network->flows.specs[packet->flow];
    packet->sequence = sequence_set_take(&ledger->lost);
    packet->bytes = (uint16_t)network->rules.full_bytes;
    if (packet->sequence + 1 == chunk_end_of(spec, packet->sequence)) {
        packet->bytes = (uint16_t)(last_payload(network, spec, packet->sequence + 1) +
                                   network->config.header_bytes);
    }
    return true;
}

/* A pace may fall one packet behind, which is what waiting for a turn costs. */
static inline SimTime paced(SimTime pace_ps, SimTime start_ps, double gap_ps)
{
    return MAX(pace_ps + (SimTime)gap_ps, start_ps);
}

/* Sends one packet of the flow at the head of its list, and takes the flow off the list. */
ALWAYS_INLINE void send(Partition *partition, uint32_t port, uint32_t flow, SimTime start_ps,
                        bool acknowledged)
{
    const Network *network = partition->network;
    const Rules *rules = &network->rules;
    Sender *sender = &network->flows.senders[flow];
    QueuePair *pair = sender->queue_pair;
    Event packet = {.flow = flow,
                    .exit = pair->exit,
                    .sent = stamp_of(start_ps),
                    .entropy = queue_pair_entropy(partition, pair, start_ps),
                    .state = (uint8_t)(sender->traffic_class << STATE_CLASS_SHIFT)};
    if (!acknowledged || !take_lost(network, sender, &packet)) {
        take_next(network, sender, &packet);
    }
    if (acknowledged) {
        packet.flags |= ledger_send(partition, flow, packet.sequence, packet.flags, start_ps);
    }
    const double payload_bytes = (double)(packet.bytes - network->config.header_bytes);
    sender->pace_ps = paced(sender->pace_ps, start_ps, payload_bytes * sender->ps_per_byte);
    pair->pace_ps = paced(pair->pace_ps, start_ps, (float)packet.bytes * pair->ps_per_byte);

    Link *link = &network->links[port];
    const uint32_t own = rules->channel_of_state[packet.state];
    const SimTime send_ps = link_send_ps(link, packet.bytes);
    network->channels[(port << rules->channel_shift) + own].credits -=
        rules->credits ? packet.bytes : 0;
    link_transmit(&partition->calendar, link, own, &packet, start_ps, send_ps);
    link->free_ps = start_ps + ((send_ps * rules->nic_stretch) >> BYTE_TIME_SHIFT);
}

/* The flow that can start soonest from from_ps on, the highest class among equals; or NONE. */
ALWAYS_INLINE uint32_t next_flow(const Network *network, const Nic *nic, uint32_t port,
                                 SimTime from_ps, SimTime *start_ps)
{
    const Rules *rules = &network->rules;
    const Channel *channels = &network->channels[port << rules->channel_shift];
    uint32_t chosen = NONE;
    *start_ps = TIME_NEVER;
    for (uint32_t rank = (uint32_t)network->config.traffic_classes; rank-- > 0;) {
        const uint32_t flow = nic->first[rank];
        if (flow != NONE && channels[rank * rules->lanes].credits >= (int32_t)rules->full_bytes) {
            const SimTime turn_ps = MAX(from_ps, network->flows.senders[flow].turn_ps);
            chosen = turn_ps < *start_ps ? flow : chosen;
            *start_ps = MIN(turn_ps, *start_ps);
        }
    }
    return chosen;
}

/* Gives departures to the next few packets. */
ALWAYS_INLINE void serve(Partition *partition, uint32_t port, SimTime now_ps, bool acknowledged)
{
    const Network *network = partition->network;
    Sender *senders = network->flows.senders;
    Nic *nic = nic_of(network, port);
    const Link *link = &network->links[port];
    if (nic->wake_ps != now_ps) {
        return;
    }
    nic->wake_ps = TIME_NEVER;
    for (;;) {
        SimTime start_ps = 0;
        const uint32_t flow = next_flow(network, nic, port, MAX(now_ps, link->free_ps), &start_ps);
        if (flow == NONE) {
            return;
        }
        if (start_ps - now_ps > network->rules.nic_ahead_ps) {
            nic_wake_at(partition, port, start_ps);
            return;
        }
        Sender *sender = &senders[flow];
        QueuePair *pair = sender->queue_pair;
        delist_first(senders, nic, sender);
        if (acknowledged && !has_work(network, flow)) {
            sender->status = SENDER_IDLE;
            continue;
        }
        if (G_UNLIKELY(start_ps >= pair->limits.review_ps)) {
            queue_pair_review(network, pair, start_ps);
            if (pair->pace_ps > start_ps) {
                enlist(senders, nic, flow, queue_pair_turn_ps(pair));
                continue;
            }
        }
        send(partition, port, flow, start_ps, acknowledged);
        if (G_UNLIKELY(pair->usable_ports != 0)) {
            queue_pair_change_port(network, pair);
        }
        if (acknowledged && queue_pair_is_full(pair)) {
            park(sender, flow);
        } else if (acknowledged ? !has_work(network, flow) : sender->next == sender->released) {
            sender->status = SENDER_IDLE;
        } else if (G_UNLIKELY(pair->port != port)) {
            join(partition, flow, start_ps);
        } else {
            enlist(senders, nic, flow,
                   MAX(link->free_ps, MAX(sender->pace_ps, queue_pair_turn_ps(pair))));
        }
    }
}

HOT_LOOP void nic_run(Partition *partition, Event *event, const Event *end, SimTime slot_ps)
{
    const bool acknowledged = partition->network->rules.acknowledged;
    for (; event < end; event++) {
        if (acknowledged) {
            serve(partition, event->channel, event_time_ps(event, slot_ps), true);
        } else {
            serve(partition, event->channel, event_time_ps(event, slot_ps), false);
        }
    }
}

void nic_send_control(Partition *partition, uint32_t host, uint32_t other_host, Event packet,
                      SimTime now_ps)
{
    const Network *network = partition->network;
    uint32_t port = network->topology->hosts[host].first_port;
    if (network->rules.multi_port) {
        uint32_t ports[HOST_PORTS_MAX];
        port =
            ports[packet.entropy % route_first_ports(network->topology, host, other_host, ports)];
    }
    link_transmit_control(&partition->calendar, &network->links[port], &packet, now_ps);
}
