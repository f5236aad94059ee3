#include "network/port.h"

#include "network/nic.h"

static void queue_push(Queue *queue, BlockCache *blocks, const Event *packet)
{
    if (block_boundary(queue->tail)) {
        Block *block = block_take(blocks);
        if (queue->head == NULL) {
            queue->head = block->events;
            queue->moved = true;
        } else {
            block_before(queue->tail)->next = block;
        }
        queue->tail = block->events;
    }
    *queue->tail++ = *packet;
    queue->bytes += packet->bytes;
}

static Event queue_pop(Queue *queue, BlockCache *blocks)
{
    const Event packet = *queue->head++;
    queue->bytes -= packet.bytes;
    queue->moved = true;
    if (queue->head == queue->tail) {
        block_give(blocks, block_before(queue->head));
        queue->head = NULL;
        queue->tail = NULL;
    } else if (block_boundary(queue->head)) {
        Block *block = block_before(queue->head);
        queue->head = block->next->events;
        block_give(blocks, block);
    }
    return packet;
}

static uint32_t own_channel(const Rules *rules, uint32_t channel)
{
    return channel & ((1U << rules->channel_shift) - 1);
}

void port_signal(Partition *partition, uint32_t channel, Event event, SimTime now_ps)
{
    const Network *network = partition->network;
    const Link *link = &network->links[channel >> network->rules.channel_shift];
    event.channel = link->peer_channel + own_channel(&network->rules, channel);
    calendar_post(&partition->calendar, link->peer_partition, now_ps + link->latency_ps, event);
}

void port_return_credits(Partition *partition, uint32_t channel, SimTime now_ps)
{
    Channel *input = &partition->network->channels[channel];
    port_signal(partition, channel, (Event){.kind = EVENT_CREDIT, .sequence = input->held_bytes},
                now_ps);
    input->held_bytes = 0;
}

static int64_t pause_threshold_bytes(const Network *network, uint32_t at_switch)
{
    const PfcConfig *pfc = &network->config.pfc;
    const int64_t free_bytes = network->shared_bytes[at_switch];
    if (free_bytes <= 0) {
        return 0;
    }
    const int64_t bytes =
        pfc->xoff_bytes > 0 ? pfc->xoff_bytes : (int64_t)(pfc->alpha * (double)free_bytes);
    return MIN(bytes, AMPLE_CREDITS);
}

/* Counts a packet that must wait against its input. False if the headroom is full. */
static bool pfc_admit(Partition *partition, const Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    Channel *input = &network->channels[packet->channel];
    const int64_t held_bytes = (int64_t)input->held_bytes + packet->bytes;
    if (input->paused_at_bytes > 0 &&
        held_bytes > input->paused_at_bytes + network->config.pfc.headroom_bytes) {
        return false;
    }
    input->held_bytes += packet->bytes;
    network->shared_bytes[input->node] -= packet->bytes;
    if (input->paused_at_bytes == 0 && held_bytes > pause_threshold_bytes(network, input->node)) {
        input->paused_at_bytes = input->held_bytes;
        partition->worker->counters.pauses++;
        port_signal(partition, packet->channel, (Event){.kind = EVENT_PAUSE}, now_ps);
    }
    return true;
}

static void pfc_release(Partition *partition, const Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    Channel *input = &network->channels[packet->channel];
    input->held_bytes -= packet->bytes;
    network->shared_bytes[input->node] += packet->bytes;
    if (input->paused_at_bytes > 0 &&
        (input->held_bytes == 0 || input->held_bytes + network->config.pfc.xon_gap_bytes <=
                                       pause_threshold_bytes(network, input->node))) {
        input->paused_at_bytes = 0;
        port_signal(partition, packet->channel, (Event){.kind = EVENT_RESUME}, now_ps);
    }
}

static float queue_bytes(const Link *link, SimTime now_ps)
{
    return (float)link_wait_ps(link, now_ps) * link->bytes_per_ps;
}

/* Each traffic class is marked and dropped by its own queue. */
static float class_bytes(const Network *network, uint32_t channel, SimTime now_ps)
{
    const Rules *rules = &network->rules;
    const Link *link = &network->links[channel >> rules->channel_shift];
    if (network->config.traffic_classes == 1) {
        return queue_bytes(link, now_ps);
    }
    const Queue *lanes = &network->queues[channel - own_channel(rules, channel) % rules->lanes];
    int64_t bytes = 0;
    for (uint32_t lane = 0; lane < rules->lanes; lane++) {
        bytes += lanes[lane].bytes;
    }
    return (float)bytes;
}

static bool marks(Partition *partition, float bytes)
{
    const EcnConfig *ecn = &partition->network->config.ecn;
    if (bytes <= (float)ecn->min_bytes) {
        return false;
    }
    const uint32_t scale = 1U << 24;
    return bytes >= (float)ecn->max_bytes ||
           (double)partition_random(partition, scale) * (double)(ecn->max_bytes - ecn->min_bytes) <
               ((double)bytes - (double)ecn->min_bytes) * ecn->max_probability * scale;
}

/* The packet leaves its input's buffer now, and the link when its turn comes. */
ALWAYS_INLINE void depart(Partition *partition, uint32_t channel, Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    const Rules *rules = &network->rules;
    const uint32_t port = channel >> rules->channel_shift;
    Link *link = &network->links[port];
    const SimTime start_ps = MAX(link->free_ps, now_ps);
    const SimTime send_ps = link_send_ps(link, packet->bytes);
    if (rules->marks && marks(partition, class_bytes(network, channel, now_ps))) {
        packet->flags |= FLAG_MARKED;
    }
    if (network->meters != NULL) {
        const uint8_t load =
            meter_pass(network, port, start_ps, send_ps, link_wait_ps(link, now_ps));
        packet->load = MAX(packet->load, load);
    }
    link_transmit(&partition->calendar, link, own_channel(rules, channel), packet, start_ps,
                  send_ps);
    if (rules->credits) {
        Channel *output = &network->channels[channel];
        Channel *input = &network->channels[packet->channel];
        output->credits -= packet->bytes;
        input->held_bytes += packet->bytes;
        if (input->held_bytes >= rules->credit_batch_bytes) {
            port_return_credits(partition, packet->channel, now_ps);
        }
    }
}

/* The highest class that can send, and within it the lanes in turn. NONE if nothing can. */
static uint32_t next_channel(const Network *network, Link *link, uint32_t first)
{
    const uint32_t lanes = network->rules.lanes;
    for (uint32_t rank = (uint32_t)network->config.traffic_classes; rank-- > 0;) {
        for (uint32_t tried = 0, lane = link->last_lane; tried < lanes; tried++) {
            lane = lane + 1 < lanes ? lane + 1 : 0;
            const uint32_t channel = first + rank * lanes + lane;
            const Event *head = network->queues[channel].head;
            if (head != NULL && network->channels[channel].credits >= head->bytes) {
                link->last_lane = (uint8_t)lane;
                return channel;
            }
        }
    }
    return NONE;
}

static void set_calm(const Partition *partition, Link *link)
{
    const Network *network = partition->network;
    if (link->waiting_ps > 0 || link->paused_channels > 0) {
        link->calm_ps = -1;
        return;
    }
    float bytes = partition->deepest_bytes;
    if (network->rules.marks) {
        bytes = MIN(bytes, (float)network->config.ecn.min_bytes);
    }
    link->calm_ps = (int32_t)MIN(bytes / link->bytes_per_ps, (float)link->ahead_ps);
}

static void serve(Partition *partition, uint32_t port, SimTime now_ps)
{
    const Network *network = partition->network;
    Link *link = &network->links[port];
    while (link->waiting_ps > 0) {
        if (link->free_ps - now_ps > link->ahead_ps) {
            link->waking = true;
            partition_post(partition, link->free_ps - link->ahead_ps / 4,
                           (Event){.kind = EVENT_PORT_WAKE, .channel = port});
            break;
        }
        const uint32_t channel = next_channel(network, link, port << network->rules.channel_shift);
        if (channel == NONE) {
            break;
        }
        Event packet = queue_pop(&network->queues[channel], partition->calendar.blocks);
        link->waiting_ps -= link_send_ps(link, packet.bytes);
        /* Within a slot, a packet may have been queued ahead of its time. */
        const uint32_t early_ps = packet.time - (uint32_t)now_ps;
        now_ps += early_ps >> network->rules.slot_shift == 0 ? early_ps : 0;
        depart(partition, channel, &packet, now_ps);
        if (network->shared_bytes != NULL) {
            pfc_release(partition, &packet, now_ps);
        }
    }
    set_calm(partition, link);
}

static void lose(Partition *partition, Link *link, Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    if (network->config.trimming) {
        partition->worker->counters.trims++;
        packet->kind = EVENT_TRIMMED;
        link_transmit_control(&partition->calendar, link, packet, now_ps);
    } else {
        partition->worker->counters.drops++;
        atomic_fetch_add_explicit(&network->flows.ledgers[packet->flow].dropped, 1,
                                  memory_order_relaxed);
    }
}

static bool overflows(const Network *network, uint32_t channel, const Event *packet, SimTime now_ps)
{
    const NetworkConfig *config = &network->config;
    return config->flow_control == FLOW_CONTROL_LOSSY &&
           ((int64_t)class_bytes(network, channel, now_ps) + packet->bytes) *
                   config->traffic_classes >
               config->buffer_bytes;
}

void port_offer(Partition *partition, uint32_t channel, Event *packet, SimTime now_ps)
{
    const Network *network = partition->network;
    const uint32_t port = channel >> network->rules.channel_shift;
    Link *link = &network->links[port];
    Channel *output = &network->channels[channel];
    partition->deepest_bytes = MAX(partition->deepest_bytes, queue_bytes(link, now_ps));
    if (link->arrival == EVENT_AT_HOST) {
        output->credits = INT32_MAX; /* a host takes all that its link brings */
    }
    if (overflows(network, channel, packet, now_ps)) {
        lose(partition, link, packet, now_ps);
    } else if (link->waiting_ps == 0 && link->free_ps - now_ps <= link->ahead_ps &&
               output->credits >= packet->bytes) {
        depart(partition, channel, packet, now_ps);
        set_calm(partition, link);
    } else if (network->shared_bytes != NULL && !pfc_admit(partition, packet, now_ps)) {
        lose(partition, link, packet, now_ps);
    } else {
        queue_push(&network->queues[channel], partition->calendar.blocks, packet);
        link->waiting_ps += link_send_ps(link, packet->bytes);
        link->calm_ps = -1;
        if (!link->waking && output->credits >= network->queues[channel].head->bytes) {
            serve(partition, port, now_ps);
        }
    }
}

void port_wake(Partition *partition, uint32_t port, SimTime now_ps)
{
    const Network *network = partition->network;
    Link *link = &network->links[port];
    const uint32_t shift = network->rules.channel_shift;
    for (uint32_t own = 0; link->arrival == EVENT_AT_HOST && own < 1U << shift; own++) {
        network->channels[(port << shift) + own].credits = INT32_MAX;
    }
    link->waking = false;
    serve(partition, port, now_ps);
}

void port_hear(Partition *partition, const Event *event, SimTime now_ps)
{
    const Network *network = partition->network;
    const uint32_t port = event->channel >> network->rules.channel_shift;
    Link *link = &network->links[port];
    Channel *output = &network->channels[event->channel];
    const bool was_blocked = output->credits < (int32_t)network->rules.full_bytes;
    if (event->kind == EVENT_CREDIT) {
        output->credits += (int32_t)event->sequence;
    } else if (event->kind == EVENT_PAUSE) {
        output->credits = 0;
        link->paused_channels++;
        link->calm_ps = -1;
    } else {
        output->credits = AMPLE_CREDITS;
        link->paused_channels--;
    }
    if (!was_blocked) {
        return;
    }
    if (port >= network->topology->switch_port_count) {
        nic_wake_at(partition, port, now_ps);
    } else if (!link->waking) {
        serve(partition, port, now_ps);
    }
}
