#include "network/flow/outages.h"

#include "network/packet/balancing/load_balancer.h"

/* Whatever network.retries says, so that the clock cannot overflow. */
#define LONGEST_HOLD_PS (86400 * PS_PER_S)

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
    bool struck;       /* a link has just gone down under it */
    SimTime losing_ps; /* since when it has been losing packets as it sends; else TIME_NEVER */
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

static bool survives_next_retry(const Outages *outages, const Connection *connection)
{
    return connection->retry_ps - connection->held_ps < LONGEST_HOLD_PS &&
           network_has_retries_left(outages->config, connection->timeouts + 1,
                                    connection->recovery.timeout_ps);
}

/* One that has just been struck may have other paths. Any other would find none before the fabric
 * next changes, so its retries until then are only counted. */
static void await_retry(Outages *outages, uint32_t id, bool struck)
{
    Connection *connection = connection_at(outages, id);
    const SimTime change_ps = struck ? 0 : changing_fabric_next_ps(outages->fabric);
    /* Of packets that take many paths some get through, and restart the clock a round trip later.
     */
    const SimTime drift_ps =
        network_config_scatters(outages->config) ? outages->config->local_round_trip_ps : 0;
    for (;; connection->timeouts++) {
        connection->retry_ps +=
            (connection->timeouts > 0 ? drift_ps : 0) +
            network_backoff_ps(connection->recovery.timeout_ps, connection->timeouts);
        if (connection->retry_ps >= change_ps || !survives_next_retry(outages, connection)) {
            break;
        }
    }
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

/* What is lost twice is found only by the next timeout. */
static void stop_losing(Connection *connection, SimTime now_ps)
{
    const SimTime timeout_ps = connection->recovery.timeout_ps;
    if (connection->losing_ps < now_ps) {
        connection->retry_ps = connection->losing_ps +
                               ceil_div(now_ps - connection->losing_ps, timeout_ps) * timeout_ps;
    }
    connection->losing_ps = TIME_NEVER;
}

/* Whether it can go on over the paths that are left, before routes have converged. */
static bool goes_round(const Outages *outages, const Connection *connection, RouteDamage damage)
{
    const bool scatters = network_config_scatters(outages->config);
    const OutageRecovery *recovery = &connection->recovery;
    if (damage == DAMAGE_LOSES) {
        /* Retries that still met the dead link would back off, as those of a held fluid do. */
        return scatters && !recovery->in_order &&
               outages->config->convergence_ps <= recovery->timeout_ps &&
               network_has_retries_left(outages->config, 1, recovery->timeout_ps);
    }
    /* What was on the link is lost all the same. */
    return !(connection->struck && scatters && recovery->in_order) ||
           load_balancer_of(outages->config)->probes_paths;
}

/* Gives the rest of the fluid its loads. Returns whether they all work. */
static bool find_routes(Outages *outages, uint32_t id, SimTime now_ps)
{
    Connection *connection = connection_at(outages, id);
    FluidSpec *rest = &connection->rest;
    ChangingFabric *fabric = outages->fabric;
    outages->owner.route(outages->owner.data, changing_fabric_state(fabric, false), id, rest);
    const RouteDamage damage = changing_fabric_damage(fabric, rest->loads);
    bool works = damage == DAMAGE_NONE;
    if (!works && goes_round(outages, connection, damage)) {
        g_autofree LinkLoads *present = link_loads_new(rest->loads->links, rest->loads->count);
        outages->owner.route(outages->owner.data, changing_fabric_state(fabric, true), id, rest);
        works = changing_fabric_damage(fabric, rest->loads) == DAMAGE_NONE &&
                changing_fabric_offers(fabric, present, rest->loads);
    }
    if (works && damage == DAMAGE_LOSES) {
        connection->losing_ps = MIN(connection->losing_ps, now_ps);
    } else {
        stop_losing(connection, now_ps);
    }
    if (rest->other_loads != NULL &&
        changing_fabric_damage(fabric, rest->other_loads) != DAMAGE_NONE) {
        rest->other_loads = NULL;
    }
    connection->struck = false;
    return works;
}

/* Starts the rest of the fluid, or holds it. */
static void place(Outages *outages, uint32_t id, SimTime now_ps)
{
    Connection *connection = connection_at(outages, id);
    const bool held = connection->phase == CONNECTION_HELD;
    const bool struck = connection->struck;
    if (!find_routes(outages, id, now_ps)) {
        if (!held) {
            connection->phase = CONNECTION_HELD;
            connection->held_ps = connection->retry_ps = now_ps;
            connection->timeouts = 0;
        }
        if (connection->retry_ps == now_ps) {
            await_retry(outages, id, struck);
        }
        return;
    }
    if (held && sees_gap(outages, connection, now_ps)) {
        connection->retry_ps = now_ps;
    }
    if (held && connection->retry_ps > now_ps &&
        (connection->recovery.in_order || !survives_next_retry(outages, connection))) {
        return;
    }
    if (held) {
        event_heap_set(&outages->retries, id, TIME_NEVER);
    }
    connection->phase = CONNECTION_SENDING;
    fluids_start(outages->fluids, id, &connection->rest, now_ps);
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
        .losing_ps = TIME_NEVER,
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
    stop_losing(connection_at(outages, id), now_ps);
    return MAX(now_ps, connection_at(outages, id)->retry_ps);
}

static void follow_change(Outages *outages, SimTime now_ps, EventHeap *timers)
{
    bool changed = false;
    while (changing_fabric_next_ps(outages->fabric) == now_ps) {
        changed |= changing_fabric_take(outages->fabric);
    }
    if (!changed) {
        return;
    }
    for (uint32_t id = 0; id < outages->connections->len; id++) {
        Connection *connection = connection_at(outages, id);
        if (connection->phase == CONNECTION_SENDING) {
            connection->rest = fluids_interrupt(outages->fluids, id, now_ps);
            outages->owner.leave(outages->owner.data, id, &connection->rest);
            connection->struck =
                changing_fabric_damage(outages->fabric, connection->rest.loads) != DAMAGE_NONE;
            event_heap_set(timers, id, TIME_NEVER);
        }
    }
    changing_fabric_trim(outages->fabric);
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
    if (!survives_next_retry(outages, connection)) {
        g_autofree char *name = outages->owner.name(outages->owner.data, id);
        return fail_run(error,
                        "a connection of %s ran out of retries %.6g s after a link went down under "
                        "it at %.6g s: no working path was found in that time (see network.retries "
                        "and network.convergence_us)",
                        name, time_to_s(now_ps - connection->held_ps),
                        time_to_s(connection->held_ps));
    }
    connection->timeouts++;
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
