#include "network/packet/nic/reliability.h"

#include "network/packet/nic/nic.h"
#include "network/packet/nic/planes.h"
#include "network/packet/nic/queue_pair.h"
#include "network/packet/switch/port.h"

static void set_in_flight(AckState *acks, QueuePair *pair, int64_t packets)
{
    pair->in_flight_bytes += (double)((packets - acks->in_flight) * acks->packet_bytes);
    acks->in_flight = (int32_t)packets;
}

static void post_timer(Partition *partition, uint32_t flow, SimTime time_ps)
{
    partition->network->flows.ack_states[flow].timing = true;
    partition_post(partition, time_ps, (Event){.kind = EVENT_TIMER, .flow = flow});
}

static void restart_clock(AckState *acks, SimTime now_ps)
{
    acks->progress_ps = now_ps;
    acks->overdue = acks->sent;
}

void reliability_start_timer(Partition *partition, uint32_t flow, SimTime now_ps)
{
    AckState *acks = &partition->network->flows.ack_states[flow];
    restart_clock(acks, now_ps);
    if (!acks->timing) {
        post_timer(partition, flow,
                   now_ps + partition->network->flows.senders[flow].queue_pair->timeout_ps);
    }
}

static void advance(const Network *network, uint32_t flow, uint32_t acked, SimTime now_ps)
{
    AckState *acks = &network->flows.ack_states[flow];
    if (acked > acks->acked) {
        acks->acked = acked;
        acks->timeouts = 0;
        restart_clock(acks, now_ps);
    }
    if (G_UNLIKELY(acked > network->flows.senders[flow].next)) {
        nic_seek(network, flow, acked);
    }
}

/* `settled` packets have just been acknowledged or reported lost. */
static void count_in_flight(const Network *network, uint32_t flow, uint32_t settled)
{
    const Sender *sender = &network->flows.senders[flow];
    AckState *acks = &network->flows.ack_states[flow];
    if (network->config.recovery == RECOVERY_GO_BACK_N) {
        set_in_flight(acks, sender->queue_pair, sender->next - acks->acked);
    } else if (acks->acked == acks->sent) {
        set_in_flight(acks, sender->queue_pair, 0);
        g_clear_pointer(&acks->lost, g_free);
    } else {
        const int64_t packets = (int64_t)acks->in_flight - settled;
        set_in_flight(acks, sender->queue_pair,
                      network->config.links_lose ? MAX(packets, 0) : packets);
    }
}

static uint32_t newly_acknowledged(const Network *network, const Event *ack)
{
    if (!network->config.links_lose) {
        return ack->bytes;
    }
    AckState *acks = &network->flows.ack_states[ack->flow];
    const int16_t ahead = (int16_t)(ack->bytes - acks->counted);
    /* One that was overtaken is behind, but none that moves `acked` is. */
    if (ahead <= 0 && ack->sequence <= acks->acked) {
        return 0;
    }
    acks->counted = ack->bytes;
    return (uint16_t)ahead;
}

static void hear_ack(const Network *network, const Event *ack, SimTime now_ps)
{
    QueuePair *pair = network->flows.senders[ack->flow].queue_pair;
    const uint32_t packets = newly_acknowledged(network, ack);
    const bool marked = (ack->flags & FLAG_MARKED) != 0;
    advance(network, ack->flow, ack->sequence, now_ps);
    count_in_flight(network, ack->flow, packets);
    if (packets > 0) {
        queue_pair_hear_path(network, pair, marked ? PATH_MARKED : PATH_CLEAR, ack->entropy,
                             now_ps);
    }
    if (network->control.needs_acks && packets > 0) {
        SimTime rtt_ps = stamp_age_ps(ack->sent, now_ps);
        if (G_UNLIKELY(pair->late_ports != 0)) {
            /* The delay of one slow plane is no reason to slow the others. */
            rtt_ps = (SimTime)((float)rtt_ps / planes_slowness(network, pair, ack->load));
        }
        queue_pair_hear(network, pair,
                        &(CongestionSignal){
                            .kind = SIGNAL_ACK,
                            .now_ps = now_ps,
                            .bytes = packets * network->flows.ack_states[ack->flow].packet_bytes,
                            .rtt_ps = rtt_ps,
                            .marked = marked,
                            .load = load_of_code(ack->load)});
    }
}

static void hear_nack(const Network *network, const Event *nack, SimTime now_ps)
{
    AckState *acks = &network->flows.ack_states[nack->flow];
    if (nack->sequence < acks->acked) {
        return;
    }
    if (network->config.recovery == RECOVERY_GO_BACK_N) {
        advance(network, nack->flow, nack->sequence, now_ps);
        nic_seek(network, nack->flow, nack->sequence);
    } else if (!sequence_set_add(&acks->lost, nack->sequence)) {
        return;
    }
    count_in_flight(network, nack->flow, 1);
    queue_pair_hear(
        network, network->flows.senders[nack->flow].queue_pair,
        &(CongestionSignal){.kind = SIGNAL_LOSS, .now_ps = now_ps, .bytes = acks->packet_bytes});
}

static void hear_missing(Partition *partition, const Event *nack, SimTime now_ps)
{
    hear_nack(partition->network, nack, now_ps);
    nic_offer(partition, nack->flow, now_ps);
}

void reliability_hear(Partition *partition, const Event *reply, SimTime now_ps)
{
    const Network *network = partition->network;
    Sender *sender = &network->flows.senders[reply->flow];
    sender->replies++;
    if (reply->kind == EVENT_CNP) {
        queue_pair_hear(
            network, sender->queue_pair,
            &(CongestionSignal){.kind = SIGNAL_NOTICE, .now_ps = now_ps, .marked = true});
        return;
    }
    if (reply->kind == EVENT_LATE) {
        planes_hear(network, sender->queue_pair, reply->load, (float)reply->sequence / SLOWNESS_ONE,
                    now_ps);
        return;
    }
    if (reply->kind == EVENT_ACK) {
        hear_ack(network, reply, now_ps);
    } else {
        hear_missing(partition, reply, now_ps);
    }
    if (sender->queue_pair->parked != NONE) {
        nic_open_window(partition, sender->queue_pair, now_ps);
    }
}

void reliability_hear_path_lost(Partition *partition, const Event *event, SimTime now_ps)
{
    const Network *network = partition->network;
    QueuePair *pair = network->flows.senders[event->flow].queue_pair;
    queue_pair_hear_path(network, pair, PATH_LOST, (uint16_t)event->sequence, now_ps);
    if (network->derived.any_port) {
        planes_hear_loss(network, pair, event->channel, now_ps);
    }
    /* What a dead path took goes again at once, unless a timeout says that no path may be left. */
    if (network->balancer.probes_paths && network->config.recovery == RECOVERY_SELECTIVE &&
        event->egress != NONE && network->flows.ack_states[event->flow].timeouts == 0) {
        hear_missing(partition, &(Event){.flow = event->flow, .sequence = event->egress}, now_ps);
        nic_open_window(partition, pair, now_ps);
    }
    atomic_fetch_add_explicit(&network->flows.ack_states[event->flow].dropped, 1,
                              memory_order_relaxed);
}

/* Probes take a queue pair's ports in turn; every other one keeps to those that are not late. */
static Link *probe_link(const Network *network, const QueuePair *pair, uint32_t timeouts)
{
    const uint32_t prompt = pair->usable_ports & ~pair->late_ports;
    const uint32_t among = timeouts % 2 == 1 && prompt != 0 ? prompt : pair->usable_ports;
    const uint32_t ports = nth_bit(among, timeouts / 2 % (uint32_t)__builtin_popcount(among));
    return &network->links[network->topology->hosts[pair->source].first_port +
                           (uint32_t)__builtin_ctz(ports)];
}

/* Asks the receiver what it lacks. A probe overtakes data, so it leaves out what was sent lately.
 */
static void send_probe(Partition *partition, uint32_t flow, SimTime now_ps)
{
    const Network *network = partition->network;
    const Sender *sender = &network->flows.senders[flow];
    const QueuePair *pair = sender->queue_pair;
    AckState *acks = &network->flows.ack_states[flow];
    const bool silent = now_ps - sender->turn_ps > pair->timeout_ps / 2;
    const Event probe = {
        .kind = EVENT_PROBE,
        .flow = flow,
        .egress = pair->egress,
        .sequence = silent ? acks->sent : acks->overdue,
        .sent = stamp_of(now_ps),
        .entropy = (uint16_t)(pair->label + (network->balancer.per_packet ? acks->launched : 0))};
    acks->launched++;
    link_transmit_control(&partition->calendar, probe_link(network, pair, acks->timeouts), &probe,
                          now_ps);
}

static SimTime deadline_ps(const AckState *acks, const QueuePair *pair)
{
    return acks->progress_ps + network_backoff_ps(pair->timeout_ps, acks->timeouts);
}

static void time_out(Partition *partition, uint32_t flow, SimTime now_ps)
{
    const Network *network = partition->network;
    QueuePair *pair = network->flows.senders[flow].queue_pair;
    AckState *acks = &network->flows.ack_states[flow];
    partition->worker->counters.timeouts++;
    acks->timeouts++;
    if (!network_has_retries_left(&network->config, acks->timeouts, pair->timeout_ps) &&
        partition->worker->given_up == NONE) {
        partition->worker->given_up = flow;
    }
    /* Where a link may be down, go-back-N sends everything again only once the receiver answers. */
    if (network->config.recovery == RECOVERY_GO_BACK_N && !network->config.links_lose) {
        nic_seek(network, flow, acks->acked);
        count_in_flight(network, flow, 0);
    } else {
        send_probe(partition, flow, now_ps);
    }
    if (network->config.links_lose && network->config.recovery == RECOVERY_SELECTIVE) {
        /* Lost replies may have left the window full of packets that are long gone. */
        set_in_flight(acks, pair, 0);
    }
    restart_clock(acks, now_ps);
    queue_pair_hear_path(network, pair, PATH_TIMED_OUT, pair->label, now_ps);
    queue_pair_hear(network, pair, &(CongestionSignal){.kind = SIGNAL_TIMEOUT, .now_ps = now_ps});
    nic_offer(partition, flow, now_ps);
    nic_open_window(partition, pair, now_ps);
}

void reliability_check_timer(Partition *partition, uint32_t flow, SimTime now_ps)
{
    const Network *network = partition->network;
    const Sender *sender = &network->flows.senders[flow];
    const QueuePair *pair = sender->queue_pair;
    AckState *acks = &network->flows.ack_states[flow];
    const bool stalled = network->port_down != NULL && sender->status == SENDER_QUEUED &&
                         queue_pair_is_cut_off(network, pair);
    if (acks->acked == acks->sent && !stalled) {
        acks->timing = false;
        return;
    }
    if (now_ps >= deadline_ps(acks, pair)) {
        time_out(partition, flow, now_ps);
    }
    /* Progress may end the backoff at any moment, but after so many timeouts it is not soon. */
    const SimTime soonest_ps =
        acks->timeouts > BACKOFF_MAX ? TIME_NEVER : now_ps + pair->timeout_ps;
    post_timer(partition, flow, MIN(deadline_ps(acks, pair), soonest_ps));
}
