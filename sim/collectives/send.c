/* A send from the first member to the second, or a shift from every member to the next. With PXN,
 * a message leaves by a NIC on the receiver's rail if a member of the sender's domain owns one. */
#include "collectives/algorithm.h"

#include <math.h>

/* NCCL sends up to this much to one peer with LL. */
#define LARGEST_LL_BYTES (16 * KIB)
/* NCCL's chunk on NVLink; it keeps a long message from holding the link. */
#define NVLINK_CHUNK_BYTES (512.0 * KIB)
/* In one domain, NCCL gives a peer more than its share of the channels only at this much each. */
#define BYTES_PER_ADDED_CHANNEL (16.0 * MIB)

Fit send_fit(const Schedule *schedule, double peer_bytes)
{
    switch (schedule->protocol->kind) {
    case PROTOCOL_SIMPLE:
        return FIT_AUTOMATIC;
    case PROTOCOL_LL:
        return peer_bytes <= LARGEST_LL_BYTES ? FIT_AUTOMATIC : FIT_ON_REQUEST;
    default:
        return FIT_NEVER;
    }
}

double send_bytes_per_s(const Schedule *schedule, TransferPath path)
{
    const CollectiveConfig *config = schedule->config;
    return config->send_efficiency * fmin(schedule_link_bytes_per_s(schedule, path),
                                          config->channels * config->channel_gb_per_s * 1e9);
}

double send_peer_bytes_per_s(const Schedule *schedule, double peer_bytes)
{
    const CollectiveConfig *config = schedule->config;
    const double peers = MIN(schedule->layout->size, (uint32_t)config->peers_in_flight);
    const double wanted = fmax(config->channels / peers, peer_bytes / BYTES_PER_ADDED_CHANNEL);
    const double channels =
        schedule_spans_domains(schedule) ? config->channels : CLAMP(wanted, 1, config->channels);
    return channels * config->channel_gb_per_s * 1e9;
}

Edge send_edge(const Schedule *schedule, TransferPath path, uint32_t connections, double bytes,
               double bytes_per_s)
{
    Edge edge = edge_new(schedule, path, connections, bytes, 1, bytes_per_s);
    if (path == PATH_SCALE_UP) {
        edge.chunk_bytes =
            ceil_div(edge.bytes, (int64_t)ceil((double)edge.bytes / NVLINK_CHUNK_BYTES));
    }
    return edge;
}

SimTime send_handshake_ps(const Schedule *schedule)
{
    return schedule->config->nvlink_hop_ps;
}

/* Positions, but for the domain's index. */
typedef struct {
    uint32_t domain;
    uint32_t from;
    uint32_t relay; /* whose NIC it leaves by */
    uint32_t to;
    bool remote;
} Message;

static uint32_t relay_of(const Schedule *schedule, const Message *message)
{
    const GroupLayout *layout = schedule->layout;
    const GroupDomain *domain = &layout->domains[message->domain];
    const bool pxn = schedule->machine->rails && schedule->config->pxn;
    for (uint32_t step = 0; pxn && step < domain->size; step++) {
        const uint32_t position = group_domain_step(domain, message->from, step);
        if (group_layout_rail(layout, position) == group_layout_rail(layout, message->to)) {
            return position;
        }
    }
    return message->from;
}

/* One for each member, by rank; a send uses the first alone. */
static Message *list_messages(const Schedule *schedule)
{
    const GroupLayout *layout = schedule->layout;
    Message *messages = g_new0(Message, layout->size);
    for (uint32_t domain = 0, position = 0; position < layout->size; position++) {
        domain += position == layout->domains[domain].first + layout->domains[domain].size;
        messages[layout->members[position]] = (Message){.domain = domain, .from = position};
    }
    for (uint32_t member = 0; member < layout->size; member++) {
        Message *message = &messages[member];
        const Message *next = &messages[(member + 1) % layout->size];
        message->to = next->from;
        message->remote = next->domain != message->domain;
        message->relay = message->remote ? relay_of(schedule, message) : message->from;
    }
    return messages;
}

/* The first position on the same NIC. */
static uint32_t nic_of(const GroupLayout *layout, uint32_t position)
{
    while (position > 0 && layout->hosts[position - 1] == layout->hosts[position]) {
        position--;
    }
    return position;
}

typedef struct {
    uint32_t remote;
    uint32_t on_busiest_nic;
    bool relayed;
} Census;

static Census count_messages(const GroupLayout *layout, const Message *messages, uint32_t count)
{
    Census census = {0};
    g_autofree uint32_t *sent = g_new0(uint32_t, layout->size);
    g_autofree uint32_t *received = g_new0(uint32_t, layout->size);
    for (const Message *message = messages; message < messages + count; message++) {
        if (message->remote) {
            const uint32_t out = ++sent[nic_of(layout, message->relay)];
            const uint32_t in = ++received[nic_of(layout, message->to)];
            census.remote++;
            census.on_busiest_nic = MAX(census.on_busiest_nic, MAX(out, in));
            census.relayed = census.relayed || message->relay != message->from;
        }
    }
    return census;
}

static CollectiveCost build(const Schedule *schedule)
{
    const uint32_t count =
        schedule->collective->kind == COLLECTIVE_SEND ? 1 : schedule->layout->size;
    g_autofree Message *messages = list_messages(schedule);
    const Census census = count_messages(schedule->layout, messages, count);
    const double bytes = schedule_wire_bytes(schedule);
    const Edge nvlink =
        send_edge(schedule, PATH_SCALE_UP, 1, bytes,
                  fmin(schedule_link_bytes_per_s(schedule, PATH_SCALE_UP),
                       send_peer_bytes_per_s(schedule, (double)schedule->tuned_bytes)));
    const Channels channels =
        schedule_channels(schedule, protocol_of(PROTOCOL_SIMPLE)->channel_bytes);
    Edge fabric =
        send_edge(schedule, PATH_FABRIC, channels.connections, bytes,
                  send_bytes_per_s(schedule, PATH_FABRIC) / MAX(1, census.on_busiest_nic));
    fabric.latency_ps += census.relayed ? nvlink.latency_ps : 0;
    for (uint32_t index = 0; schedule->plan != NULL && index < count; index++) {
        const Message *message = &messages[index];
        edge_add(schedule, message->remote ? &fabric : &nvlink, message->relay, message->to,
                 message->from);
    }

    const bool local = census.remote < count;
    const double nvlink_ps = local ? edge_whole_ps(schedule, &nvlink) : 0;
    const double fabric_ps = census.remote > 0 ? edge_whole_ps(schedule, &fabric) : 0;
    CollectiveCost cost = cost_of_run(fmax(nvlink_ps, fabric_ps),
                                      edge_busy_ps(fabric_ps > nvlink_ps ? &fabric : &nvlink));
    cost.launch_ps = send_handshake_ps(schedule);
    cost.nic_bytes = edge_total_bytes(&fabric) * census.on_busiest_nic;
    cost.scale_up_bytes = local || census.relayed ? nvlink.bytes : 0;
    cost.fabric_bytes = edge_total_bytes(&fabric) * census.remote;
    cost.nic_flows = fabric.flows * census.on_busiest_nic;
    cost.streaming = true;
    return cost;
}

static Fit fit(const Schedule *schedule)
{
    const CollectiveKind kind = schedule->collective->kind;
    return kind == COLLECTIVE_SEND || kind == COLLECTIVE_SHIFT
               ? send_fit(schedule, (double)schedule->tuned_bytes)
               : FIT_NEVER;
}

const Algorithm send_algorithm = {.kind = ALGORITHM_DIRECT, .fit = fit, .build = build};
