#include "network/config.h"

#include "network/limits.h"
#include "network/packet/balancing/load_balancer.h"
#include "network/packet/congestion/controls.h"
#include "topology/fault_schedule.h"

#include <inttypes.h>
#include <math.h>

/* Where long cables leave the fabric in parts, paths from so many of its hosts are tried. */
enum { SOURCES_TRIED = 64 };

double network_payload_bytes_per_s(const NetworkConfig *config, const Topology *topology)
{
    return topology->host_gbps * 1e9 / 8 * (double)config->mtu_bytes /
           (double)network_wire_bytes(config);
}

SimTime network_hop_latency_ps(const NetworkConfig *config, const Topology *topology)
{
    const double send_ps = (double)network_wire_bytes(config) * topology->host_ports *
                           ps_per_byte_at_gbps(topology->host_gbps);
    return 2 * topology->host_delay_ps + (config->cut_through ? 1 : 2) * time_round(send_ps) +
           topology->switch_latency_ps;
}

FlowSpread network_config_spread(const NetworkConfig *config)
{
    return load_balancer_of(config)->spread;
}

bool network_config_hashes_paths(const NetworkConfig *config)
{
    return !network_config_scatters(config);
}

bool network_routing_draws_paths(const char *name)
{
    const int index = policy_find(load_balancers, name);
    const LoadBalancer *balancer = index >= 0 ? (const LoadBalancer *)load_balancers[index] : NULL;
    return balancer != NULL && !balancer->per_packet && balancer->spread != SPREAD_BY_DESTINATION;
}

bool network_has_retries_left(const NetworkConfig *config, uint32_t timeouts, SimTime timeout_ps)
{
    if (config->retries != PARAM_AUTO) {
        return timeouts <= (uint32_t)config->retries;
    }
    const uint32_t doublings = MIN(timeouts, BACKOFF_MAX);
    const int64_t waited = ((int64_t)(timeouts - doublings + 1) << doublings) - 1;
    return !config->links_lose || waited * timeout_ps < CONNECTION_PATIENCE_PS;
}

bool network_config_scatters(const NetworkConfig *config)
{
    return load_balancer_of(config)->per_packet;
}

static void settle(int64_t *field, int64_t value)
{
    if (*field == PARAM_AUTO) {
        *field = value;
    }
}

static void settle_count(int32_t *field, int64_t value)
{
    if (*field == PARAM_AUTO) {
        *field = (int32_t)value;
    }
}

RouteSet network_config_route_set(const NetworkConfig *config)
{
    const LoadBalancer *balancer = load_balancer_of(config);
    switch (config->detours) {
    case DETOURS_VALIANT:
    case DETOURS_UGAL:
        return ROUTES_VALIANT;
    case DETOURS_PROGRESSIVE:
        return ROUTES_PROGRESSIVE;
    case DETOURS_OMNIWAR:
        return ROUTES_OMNIWAR;
    default:
        if (config->detours == DETOURS_AUTO && balancer->compares_queues && balancer->per_packet) {
            return ROUTES_ADAPTIVE;
        }
        return balancer->spread == SPREAD_BY_DESTINATION ? ROUTES_ALL_SHORTEST : ROUTES_MINIMAL;
    }
}

static bool resolve_routing(NetworkConfig *config, const Topology *topology, GError **error)
{
    const LoadBalancer *balancer = load_balancer_of(config);
    if (config->detours == DETOURS_AUTO) {
        const bool adaptive = network_config_route_set(config) == ROUTES_ADAPTIVE;
        config->detours = !adaptive || !topology->has_detours     ? DETOURS_MINIMAL
                          : topology->route_set == ROUTES_OMNIWAR ? DETOURS_OMNIWAR
                                                                  : DETOURS_PROGRESSIVE;
    }
    if (config->detours != DETOURS_MINIMAL && !topology->has_detours) {
        return fail_input(
            error,
            "network.detours is %s, but this fabric has no longer routes to take: set "
            "it to minimal or auto",
            detours_names[config->detours]);
    }
    if (config->detours >= DETOURS_UGAL && !balancer->compares_queues) {
        return fail_input(error,
                          "network.detours %s compares queues, which switches under "
                          "network.routing %s do not: use adaptive, notified or flowlet routing, "
                          "or minimal or valiant detours",
                          detours_names[config->detours], balancer->policy.name);
    }
    if (config->detours != DETOURS_MINIMAL && balancer->spread == SPREAD_BY_DESTINATION) {
        return fail_input(error,
                          "network.detours is %s, but network.routing %s has one shortest route to "
                          "each destination: set it to minimal or auto",
                          detours_names[config->detours], balancer->policy.name);
    }
    const CongestionControl control = network_config_control(config);
    if (control.reads_load && network_config_scatters(config)) {
        return fail_input(error,
                          "network.congestion %s steers by the load of one path, but "
                          "network.routing %s spreads a flow's packets over many: use ecmp or "
                          "flowlet routing, or another congestion control",
                          control.name, balancer->policy.name);
    }
    return true;
}

/* TIME_NEVER if no cable is long. */
static SimTime shortest_long_cable_ps(const Topology *topology)
{
    SimTime shortest_ps = TIME_NEVER;
    for (uint32_t port = 0; port < topology->switch_port_count; port++) {
        if (port_is_long(topology, port)) {
            shortest_ps = MIN(shortest_ps, topology->ports[port].delay_ps);
        }
    }
    return shortest_ps;
}

static void measure_round_trips(NetworkConfig *config, const Topology *topology)
{
    const RoutePath longest = route_longest_path(topology);
    const SimTime long_ps = shortest_long_cable_ps(topology);
    config->longest_round_trip_ps = network_round_trip_ps(config, &longest);
    config->local_round_trip_ps = config->longest_round_trip_ps;
    if (long_ps == TIME_NEVER) {
        return;
    }
    SimTime local_ps = 0;
    const uint32_t stride = (uint32_t)ceil_div(topology->host_count, SOURCES_TRIED);
    for (uint32_t source = 0; source < topology->host_count; source += stride) {
        for (uint32_t host = 0; host < topology->host_count; host++) {
            if (host > 0 && topology->hosts[host].target == topology->hosts[host - 1].target) {
                continue;
            }
            const RoutePath path = route_path(topology, source, host);
            const SimTime round_trip_ps = network_round_trip_ps(config, &path);
            config->longest_round_trip_ps = MAX(config->longest_round_trip_ps, round_trip_ps);
            if (path.links > 0 &&
                path.delay_ps - (path.links - 1) * topology->switch_latency_ps < long_ps) {
                local_ps = MAX(local_ps, round_trip_ps);
            }
        }
    }
    config->local_round_trip_ps = local_ps > 0 ? local_ps : config->local_round_trip_ps;
}

/* The least and the most that the switches' ports have of each limit. */
typedef struct {
    PortLimits least;
    PortLimits most;
    bool long_cables;
} PortSurvey;

static void widen(int64_t *least, int64_t *most, int64_t value)
{
    *least = MIN(*least, value);
    *most = MAX(*most, value);
}

static PortSurvey survey_ports(const NetworkConfig *config, const Topology *topology)
{
    PortSurvey survey = {.least = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}};
    for (uint32_t port = 0; port < topology->switch_port_count; port++) {
        const PortLimits limits = port_limits(config, topology, port, topology->ports[port].gbps);
        widen(&survey.least.buffer_bytes, &survey.most.buffer_bytes, limits.buffer_bytes);
        widen(&survey.least.overrun_bytes, &survey.most.overrun_bytes, limits.overrun_bytes);
        widen(&survey.least.mark_min_bytes, &survey.most.mark_min_bytes, limits.mark_min_bytes);
        widen(&survey.least.mark_max_bytes, &survey.most.mark_max_bytes, limits.mark_max_bytes);
        survey.long_cables |= port_is_long(topology, port);
    }
    return survey;
}

static bool resolve_buffers(NetworkConfig *config, const Topology *topology, GError **error)
{
    settle_count(&config->virtual_lanes, ROUTE_LANES_MAX);
    settle(&config->adaptive_bytes, 16 * network_wire_bytes(config));
    settle(&config->detour_bias_bytes, 8 * network_wire_bytes(config));
    settle(&config->pfc.xon_gap_bytes, 8 * network_wire_bytes(config));
    const PortSurvey ports = survey_ports(config, topology);
    if (!ports.long_cables) {
        settle(&config->pfc.headroom_bytes, ports.most.overrun_bytes);
    }
    config->loses =
        config->flow_control == FLOW_CONTROL_LOSSY ||
        (config->flow_control == FLOW_CONTROL_PFC && config->pfc.headroom_bytes != PARAM_AUTO &&
         config->pfc.headroom_bytes < ports.most.overrun_bytes);
    const int32_t lanes = config->flow_control == FLOW_CONTROL_CREDIT
                              ? MIN(config->virtual_lanes, (int32_t)topology->lane_count)
                              : 1;
    const int64_t least_bytes = network_wire_bytes(config) * lanes * config->traffic_classes;
    if (ports.least.buffer_bytes < least_bytes) {
        return fail_input(error,
                          "%s is %" PRId64 ", but a packet of %" PRId64
                          " bytes for each of %d lanes and %d traffic classes needs %" PRId64,
                          ports.least.buffer_bytes == config->border_buffer_bytes
                              ? "network.sites.buffer_bytes"
                              : "network.buffer_bytes",
                          ports.least.buffer_bytes, network_wire_bytes(config), lanes,
                          config->traffic_classes, least_bytes);
    }
    return true;
}

static void resolve_link_losses(NetworkConfig *config, const Topology *topology)
{
    config->links_lose = config->loss_rate > 0 ||
                         fault_schedule_takes_links_down(topology->faults) ||
                         (topology->port_loss != NULL && config->recovery != RECOVERY_NONE);
    config->loses |= config->links_lose;
    settle(&config->convergence_ps,
           load_balancer_of(config)->compares_queues ? PS_PER_MS : PS_PER_S);
}

static bool resolve_recovery(NetworkConfig *config, GError **error)
{
    const bool lossy = config->flow_control == FLOW_CONTROL_LOSSY;
    const bool loses = config->loses;
    const CongestionControl control = network_config_control(config);
    settle_count(&config->trimming, lossy && control.needs_acks && control.reads_marks);
    if (config->trimming && !lossy) {
        return fail_input(error,
                          "network.trimming is on, but no queue overflows under "
                          "network.flow_control %s: use lossy, or turn trimming off",
                          flow_control_names[config->flow_control]);
    }
    if (config->recovery == RECOVERY_AUTO) {
        const bool selective =
            network_config_scatters(config) || (control.needs_acks && !control.reads_load);
        config->recovery = !loses      ? RECOVERY_NONE
                           : selective ? RECOVERY_SELECTIVE
                                       : RECOVERY_GO_BACK_N;
    }
    if (loses && config->recovery == RECOVERY_NONE) {
        return fail_input(error,
                          "network.recovery is none, but %s loses packets: use go-back-n or "
                          "selective",
                          lossy                   ? "network.flow_control lossy"
                          : config->loss_rate > 0 ? "network.loss_rate"
                          : config->links_lose    ? "a link that faults.events takes down"
                                                  : "so small a network.pfc.headroom_bytes");
    }
    const LoadBalancer *balancer = load_balancer_of(config);
    const bool echoes = balancer->hear != NULL;
    const bool needs_acks = echoes || control.needs_acks || config->recovery != RECOVERY_NONE;
    settle_count(&config->ack_packets, echoes ? 1 : needs_acks ? 4 : 0);
    if (needs_acks && config->ack_packets == 0) {
        return fail_input(error, "network.ack_packets is 0, but %s%s needs acknowledgements",
                          echoes               ? balancer->policy.name
                          : control.needs_acks ? control.name
                                               : "loss recovery",
                          echoes ? " routing" : "");
    }
    return true;
}

static bool hosts_are_alike(const Topology *topology)
{
    for (uint32_t host = 0; host < topology->host_count; host++) {
        const double gbps = topology_host_gbps(topology, host);
        if (gbps > 0 && gbps != topology->host_gbps) {
            return false;
        }
    }
    return true;
}

static void resolve_timers(NetworkConfig *config, const Topology *topology)
{
    if (!config->links_lose && (!config->loses || config->trimming)) {
        settle_count(&config->reorder_packets, 0);
    } else if (load_balancer_keeps_order(load_balancer_of(config))) {
        settle_count(&config->reorder_packets, 1);
    }
    if (config->longest_round_trip_ps == config->local_round_trip_ps && hosts_are_alike(topology)) {
        const PathTimers timers = path_timers(config, 0, topology->host_gbps);
        config->timeout_ps = timers.timeout_ps;
        config->cnp_interval_ps = timers.cnp_interval_ps;
        config->reorder_packets = timers.reorder_packets;
    }
    load_balancers_resolve(config);
    congestion_controls_resolve(config);
}

static bool resolve_ports(NetworkConfig *config, const Topology *topology, GError **error)
{
    EcnConfig *ecn = &config->ecn;
    if (ecn->max_bytes != PARAM_AUTO && ecn->min_bytes > ecn->max_bytes) {
        return fail_input(error,
                          "network.ecn.min_bytes (%" PRId64
                          ") is above network.ecn.max_bytes (%" PRId64 ")",
                          ecn->min_bytes, ecn->max_bytes);
    }
    const CongestionControl control = network_config_control(config);
    if (ecn->max_probability < 0) {
        ecn->max_probability = control.reads_marks && !control.needs_acks ? 0.01 : 1;
    }
    const PortSurvey ports = survey_ports(config, topology);
    if (ecn->at_gbps == 0 && ports.least.mark_max_bytes == ports.most.mark_max_bytes) {
        settle(&ecn->max_bytes, ports.most.mark_max_bytes);
        settle(&ecn->min_bytes, ports.most.mark_min_bytes);
    }
    if (ports.least.buffer_bytes == ports.most.buffer_bytes) {
        settle(&config->buffer_bytes, ports.most.buffer_bytes);
    }
    return true;
}

bool network_config_resolve(NetworkConfig *config, const Topology *topology, GError **error)
{
    measure_round_trips(config, topology);
    if (!resolve_routing(config, topology, error) || !resolve_buffers(config, topology, error)) {
        return false;
    }
    resolve_link_losses(config, topology);
    if (!resolve_recovery(config, error)) {
        return false;
    }
    resolve_timers(config, topology);
    return resolve_ports(config, topology, error);
}
