#include "network/flow/outages.h"

#include "network/config.h"

typedef enum { CONNECTION_IDLE, CONNECTION_SENDING, CONNECTION_HELD } ConnectionPhase;

/* All those of one fluid. */
typedef struct {
    ConnectionPhase phase;
    FluidSpec rest; /* while it is held */
    OutageRecovery recovery;
    double window_bytes; /* of all together */
    SimTime held_ps;     /* since when */
    SimTime retry_ps;    /* its next; once it sends again, what it cannot end before */
    uint32_t timeouts;
} Connection;

struct Outages {
    const NetworkConfig *config;
    ChangingFabric *fabric;
    Fluids *fluids;
    FluidOwner owner;
    GArray *connections; /* by id */
    uint32_t busy_count; /* of those that are not idle */
    EventHeap retries;
};

Outages *outages_new(const NetworkConfig *config, ChangingFabric *fabric, Fluids *fluids,
                     FluidOwner owner)
{
    Outages *outages = g_new(Outages, 1);
    *outages = (Outages){.config = config,
                         .fabric = fabric,
                         .fluids = fluids,
                         .owner = owner,
                         .connections = g_array_new(FALSE, TRUE, sizeof(Connection)),
                         .retries = event_heap_new(0)};
    if (fabric != NULL) {
        changing_fabric_seek(fabric, 0);
    }
    return outages;
}

void outages_free(Outages *outages)
{
    g_array_unref(outages->connections);
    event_heap_clear(&outages->retries);
    g_free(outages);
}

static Connection *connection_at(const Outages *outages, uint32_t id)
{
    return &g_array_index(outages->connections, Connection, id);
}

static void await_retry(Outages *outages, uint32_t id, SimTime now_ps)
{
    Connection *connection = connection_at(outages, id);
    /* Of packets that take many paths some get through, and restart the clock a round trip later.
     */
    const bool drifts = connection->timeouts > 0 && network_config_scatters(outages->config);
    connection->retry_ps =
        now_ps + (drifts ? outages->config->local_round_trip_ps : 0) +
        (connection->recovery.timeout_ps << MIN(connection->timeouts, BACKOFF_MAX));
    event_heap_set(&outages->retries, id, connection->retry_ps);
}

/* On a single path, the first packet after an outage shows the receiver the gap, if the sender
 * has any left that it may send. */
static bool sees_gap(const Outages *outages, const Connection *connection, SimTime now_ps)
{
    const FluidSpec *rest = &connection->rest;
    const double ps_per_byte = rest->least_ps / rest->bytes;
    return !network_config_scatters(outages->config) &&
           (double)(now_ps - connection->held_ps) <
               MIN(rest->bytes, connection->window_bytes) * ps_per_byte;
}

/* Starts the rest of the fluid on the present routes, or holds it. */
static void place(Outages *outages, uint32_t id, SimTime now_ps)
{
    Connection *connection = connection_at(outages, id);
    FluidSpec *rest = &connection->rest;
    const bool held = connection->phase == CONNECTION_HELD;
    outages->owner.route(outages->owner.data, changing_fabric_state(outages->fabric), id, rest);
    if (changing_fabric_blocks(outages->fabric, rest->loads)) {
        if (!held) {
            connection->phase = CONNECTION_HELD;
            connection->held_ps = connection->retry_ps = now_ps;
            connection->timeouts = 0;
        }
        if (connection->retry_ps == now_ps) {
            await_retry(outages, id, now_ps);
        }
        return;
    }
    if (held && sees_gap(outages, connection, now_ps)) {
        connection->retry_ps = now_ps;
    }
    if (held && connection->recovery.in_order && connection->retry_ps > now_ps) {
        return;
    }
    if (rest->other_loads != NULL && changing_fabric_blocks(outages->fabric, rest->other_loads)) {
        rest->other_loads = NULL;
    }
    if (held) {
        event_heap_set(&outages->retries, id, TIME_NEVER);
    }
    connection->phase = CONNECTION_SENDING;
    fluids_start(outages->fluids, id, rest, now_ps);
}

void outages_start(Outages *outages, uint32_t id, const FluidOperation *operation, SimTime now_ps)
{
    if (outages->fabric == NULL) {
        fluids_start(outages->fluids, id, &operation->fluid, now_ps);
        return;
    }
    const uint32_t count = outages->connections->len;
    if (id >= count) {
        g_array_set_size(outages->connections, 2 * id + 1);
        event_heap_grow(&outages->retries, count, outages->connections->len);
    }
    *connection_at(outages, id) = (Connection){
        .rest = operation->fluid,
        .recovery = operation->risk.recovery,
        .window_bytes = operation->fluid.bytes * operation->risk.recovery.window_share};
    outages->busy_count++;
    place(outages, id, now_ps);
}

SimTime outages_stop(Outages *outages, uint32_t id, SimTime now_ps)
{
    fluids_stop(outages->fluids, id, now_ps);
    if (outages->fabric == NULL) {
        return now_ps;
    }
    outages->busy_count--;
    connection_at(outages, id)->phase = CONNECTION_IDLE;
    return MAX(now_ps, connection_at(outages, id)->retry_ps);
}

/* All leave the links before any asks for the new state, which may take the place of theirs. */
static void follow_change(Outages *outages, SimTime now_ps, EventHeap *timers)
{
    for (uint32_t id = 0; id < outages->connections->len; id++) {
        if (connection_at(outages, id)->phase == CONNECTION_SENDING) {
            connection_at(outages, id)->rest = fluids_interrupt(outages->fluids, id, now_ps);
            event_heap_set(timers, id, TIME_NEVER);
        }
    }
    while (changing_fabric_next_ps(outages->fabric) == now_ps) {
        changing_fabric_take(outages->fabric);
    }
    for (uint32_t id = 0; id < outages->connections->len; id++) {
        const Connection *connection = connection_at(outages, id);
        const bool due = connection->phase == CONNECTION_HELD && connection->retry_ps == now_ps;
        if (connection->phase != CONNECTION_IDLE && !due) {
            place(outages, id, now_ps);
        }
    }
}

static bool retry(Outages *outages, uint32_t id, SimTime now_ps, GError **error)
{
    Connection *connection = connection_at(outages, id);
    if (!network_has_retries_left(outages->config, ++connection->timeouts,
                                  connection->recovery.timeout_ps)) {
        g_autofree char *name = outages->owner.name(outages->owner.data, id);
        return fail_run(error,
                        "a connection of %s ran out of retries %.6g s after a link went down under "
                        "it at %.6g s: no working path was found in that time (see network.retries "
                        "and network.convergence_us)",
                        name, time_to_s(now_ps - connection->held_ps),
                        time_to_s(connection->held_ps));
    }
    place(outages, id, now_ps);
    return true;
}

bool outages_advance(Outages *outages, SimTime now_ps, SimTime until_ps, EventHeap *timers,
                     GError **error)
{
    while (outages->fabric != NULL) {
        const SimTime change_ps = changing_fabric_next_ps(outages->fabric);
        const SimTime next_ps = MIN(change_ps, event_heap_next_ps(&outages->retries));
        const SimTime limit_ps = MIN(until_ps, event_heap_next_ps(timers));
        const bool over = limit_ps == TIME_NEVER && outages->busy_count == 0;
        if (next_ps > limit_ps || next_ps == TIME_NEVER || over) {
            return true;
        }
        fluids_settle(outages->fluids, now_ps, timers);
        if (event_heap_next_ps(timers) < next_ps) {
            return true;
        }
        now_ps = next_ps;
        if (change_ps == now_ps) {
            follow_change(outages, now_ps, timers);
        }
        while (event_heap_next_ps(&outages->retries) == now_ps) {
            if (!retry(outages, event_heap_pop(&outages->retries).id, now_ps, error)) {
                return false;
            }
        }
        fluids_settle(outages->fluids, now_ps, timers);
    }
    return true;
}

double outages_bytes_left(const Outages *outages, uint32_t id, SimTime now_ps)
{
    return outages->fabric != NULL && connection_at(outages, id)->phase == CONNECTION_HELD
               ? connection_at(outages, id)->rest.bytes
               : fluids_bytes_left(outages->fluids, id, now_ps);
}
