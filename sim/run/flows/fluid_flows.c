/* Each flow is a fluid on the links of its routes, after the delay of its first packet. Adaptive
 * routes are balanced once, for all expected flows at their senders' full rates, and again
 * for each state that faults.events leaves the fabric in. */
#include "network/flow/fluid_network.h"
#include "network/flow/router.h"
#include "network/limits.h"
#include "run/flows/flow_network.h"

#include <math.h>

typedef struct {
    LinkLoads *loads;   /* NULL if the place is free */
    TransferPlan *plan; /* only where links change */
    uint64_t tag;
    int64_t bytes;
    int64_t packets;
    double fluid_bytes;   /* the payload of as long a time on the wire, in full packets */
    double counted_bytes; /* of those, whose time on earlier routes is in busy_ps */
} Fluid;

typedef struct {
    NetworkSpec spec;
    TransferPlan *expected; /* only where links change */
    Router *router;         /* of the fabric before any fault of faults.events */
    ChangingFabric *fabric; /* with a Router in each state; NULL if no link changes */
    FluidNetwork *network;
    GArray *fluids;     /* Fluid, by handle */
    GArray *handles;    /* uint32_t: that of the fluid with each tag of the network */
    GArray *spare_tags; /* uint32_t */
    double *busy_ps;    /* by link; these three count the flows that have ended */
    double bytes;
    int64_t packets;
    double bytes_asked;
} FluidFlows;

static Fluid *fluid_at(const FluidFlows *flows, uint32_t handle)
{
    return &g_array_index(flows->fluids, Fluid, handle);
}

static void fluid_clear(gpointer data)
{
    Fluid *fluid = data;
    g_clear_pointer(&fluid->loads, g_free);
    g_clear_pointer(&fluid->plan, transfer_plan_free);
}

/* Those of the transfers that have a route. */
static TransferPlan *routable_copy(const TransferPlan *plan, const Topology *topology)
{
    TransferPlan *copy = transfer_plan_new();
    for (guint i = 0; i < plan->transfers->len; i++) {
        const Transfer *transfer = &g_array_index(plan->transfers, Transfer, i);
        if (route_exists(topology, transfer->source, transfer->destination)) {
            transfer_plan_add(copy, transfer);
        }
    }
    return copy;
}

/* Every port is a link of its own. */
static Router *balanced_router(NetworkSpec spec, const Topology *topology, const TransferPlan *all)
{
    spec.topology = topology;
    g_autoptr(TransferPlan) expected = routable_copy(all, topology);
    g_autofree double *sent = g_new0(double, topology->host_count);
    double most = 1;
    for (guint i = 0; i < expected->transfers->len; i++) {
        const Transfer *transfer = &g_array_index(expected->transfers, Transfer, i);
        most = fmax(most, sent[transfer->source] += (double)transfer->bytes);
    }
    Router *router = router_new(&spec);
    router_offer(router, expected,
                 most / network_payload_bytes_per_s(spec.config, topology) * PS_PER_S);
    router_balance(router);
    return router;
}

static void *make_router(const void *data, const Topology *topology)
{
    const FluidFlows *flows = data;
    return balanced_router(flows->spec, topology, flows->expected);
}

static void route(void *data, const FabricState *state, uint32_t handle, FluidSpec *spec)
{
    const FluidFlows *flows = data;
    Fluid *fluid = fluid_at(flows, handle);
    const bool has_route = state != NULL && router_check(state->traffic, fluid->plan, NULL);
    g_free(fluid->loads);
    fluid->loads = router_loads(has_route ? state->traffic : flows->router, 0, fluid->plan);
    spec->loads = fluid->loads;
    spec->least_ps = spec->bytes * fluid->loads->peak_ps_per_byte;
}

/* Of its present route, once it has sent so many of its fluid_bytes. */
static void add_busy_time(const Fluid *fluid, double sent_bytes, double *busy_ps)
{
    link_loads_add_busy(fluid->loads, sent_bytes - fluid->counted_bytes, busy_ps);
}

static void leave(void *data, uint32_t handle, const FluidSpec *rest)
{
    const FluidFlows *flows = data;
    Fluid *fluid = fluid_at(flows, handle);
    add_busy_time(fluid, fluid->fluid_bytes - rest->bytes, flows->busy_ps);
    fluid->counted_bytes = fluid->fluid_bytes - rest->bytes;
}

static char *name_flow(const void *data, uint32_t handle)
{
    const Transfer *first = &g_array_index(fluid_at(data, handle)->plan->transfers, Transfer, 0);
    return g_strdup_printf("the flow from host %u to host %u", first->source, first->destination);
}

static void *create(const NetworkSpec *spec, const TransferPlan *expected, bool certain,
                    GError **error)
{
    if (spec->config->series_ps > 0) {
        weft_set_error(
            error, WEFT_ERROR_INPUT,
            "queues and rates over time of bare flows need packets: remove fidelity=flow");
        return NULL;
    }
    FluidFlows *flows = g_new(FluidFlows, 1);
    const TrafficMaker maker = {make_router, (GDestroyNotify)router_free, flows};
    *flows = (FluidFlows){.spec = *spec,
                          .router = balanced_router(*spec, spec->topology, expected),
                          .fabric = changing_fabric_new(spec, maker),
                          .fluids = g_array_new(FALSE, TRUE, sizeof(Fluid)),
                          .handles = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
                          .spare_tags = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_array_set_clear_func(flows->fluids, fluid_clear);
    if (flows->fabric != NULL) {
        flows->expected = routable_copy(expected, spec->topology);
    } else if (certain) {
        router_merge_ports(flows->router);
    }
    const uint32_t link_count = router_link_count(flows->router);
    flows->network = fluid_network_new(spec, link_count, flows->fabric,
                                       (FluidOwner){route, leave, name_flow, flows});
    flows->busy_ps = g_new0(double, link_count);
    return flows;
}

static void destroy(void *network)
{
    FluidFlows *flows = network;
    fluid_network_free(flows->network);
    router_free(flows->router);
    g_clear_pointer(&flows->fabric, changing_fabric_free);
    g_clear_pointer(&flows->expected, transfer_plan_free);
    g_array_unref(flows->fluids);
    g_array_unref(flows->handles);
    g_array_unref(flows->spare_tags);
    g_free(flows->busy_ps);
    g_free(flows);
}

static uint32_t take_tag(FluidFlows *flows)
{
    GArray *spare = flows->spare_tags;
    if (spare->len == 0) {
        return g_array_set_size(flows->handles, flows->handles->len + 1)->len - 1;
    }
    const uint32_t tag = g_array_index(spare, uint32_t, spare->len - 1);
    g_array_set_size(spare, spare->len - 1);
    return tag;
}

static bool submit(void *network, const TransferPlan *plan, SimTime start_ps, uint64_t tag,
                   uint32_t *handle, GError **error)
{
    FluidFlows *flows = network;
    const NetworkConfig *config = flows->spec.config;
    if (!router_check(flows->router, plan, error)) {
        return false;
    }
    Fluid fluid = {.loads = router_loads(flows->router, 0, plan),
                   .plan = flows->fabric == NULL ? NULL : routable_copy(plan, flows->spec.topology),
                   .tag = tag,
                   .bytes = transfer_plan_fabric_bytes(plan)};
    fluid.packets = ceil_div(fluid.bytes, config->mtu_bytes);
    fluid.fluid_bytes = (double)(fluid.bytes + fluid.packets * config->header_bytes) *
                        (double)config->mtu_bytes / (double)network_wire_bytes(config);
    const Transfer *first = &g_array_index(plan->transfers, Transfer, 0);
    const RoutePath path = route_path(flows->spec.topology, first->source, first->destination);
    const int64_t first_bytes = MIN(fluid.bytes, config->mtu_bytes);
    const double first_ps =
        (double)(first_bytes + config->header_bytes) * ps_per_byte_at_gbps(path.min_gbps);
    const FluidOperation operation = {
        .fluid = {.loads = fluid.loads,
                  .bytes = fluid.fluid_bytes,
                  .least_ps = fluid.fluid_bytes * fluid.loads->peak_ps_per_byte,
                  .weight = plan->transfers->len,
                  .traffic_class = CLAMP(plan->priority, 0, config->traffic_classes - 1)},
        .delay_ps = fmax(0, (double)network_flow_time_ps(config, &path, first_bytes) - first_ps),
        .risk = timeout_risk(&flows->spec, plan)};
    const uint32_t own_tag = take_tag(flows);
    *handle = fluid_network_submit(flows->network, &operation, start_ps, own_tag);
    g_array_index(flows->handles, uint32_t, own_tag) = *handle;
    g_array_set_size(flows->fluids, MAX(flows->fluids->len, *handle + 1));
    *fluid_at(flows, *handle) = fluid;
    flows->bytes_asked += (double)fluid.bytes;
    return true;
}

static bool run(void *network, SimTime until_ps, GArray *completions, GError **error)
{
    FluidFlows *flows = network;
    const guint first = completions->len;
    if (!fluid_network_run(flows->network, until_ps, completions, error)) {
        return false;
    }
    for (guint i = first; i < completions->len; i++) {
        NetworkCompletion *completion = &g_array_index(completions, NetworkCompletion, i);
        const uint32_t own_tag = (uint32_t)completion->tag;
        Fluid *fluid = fluid_at(flows, g_array_index(flows->handles, uint32_t, own_tag));
        g_array_append_val(flows->spare_tags, own_tag);
        completion->tag = fluid->tag;
        add_busy_time(fluid, fluid->fluid_bytes, flows->busy_ps);
        flows->bytes += (double)fluid->bytes;
        flows->packets += fluid->packets;
        fluid_clear(fluid);
    }
    return true;
}

static SimTime now_ps(const void *network)
{
    return fluid_network_now_ps(((const FluidFlows *)network)->network);
}

static int64_t delivered_bytes(const void *network, uint32_t handle,
                               G_GNUC_UNUSED uint32_t transfers)
{
    const FluidFlows *flows = network;
    const Fluid *fluid = fluid_at(flows, handle);
    const double share = fluid_network_delivered_bytes(flows->network, handle) / fluid->fluid_bytes;
    return CLAMP((int64_t)(share * (double)fluid->bytes), 0, fluid->bytes - 1);
}

static int64_t data_packets(const void *network)
{
    return ((const FluidFlows *)network)->packets;
}

static void collect(void *network, double weight, NetworkStats *stats)
{
    const FluidFlows *flows = network;
    g_autofree double *busy_ps =
        g_memdup2(flows->busy_ps, router_link_count(flows->router) * sizeof(double));
    double bytes = flows->bytes;
    for (uint32_t handle = 0; handle < flows->fluids->len; handle++) {
        if (fluid_at(flows, handle)->loads != NULL) {
            add_busy_time(fluid_at(flows, handle),
                          fluid_network_delivered_bytes(flows->network, handle), busy_ps);
            bytes += (double)delivered_bytes(flows, handle, 1);
        }
    }
    if (stats->busy_ps == NULL) {
        stats->port_count = flows->spec.topology->port_count;
        stats->busy_ps = g_new0(double, stats->port_count);
    }
    for (uint32_t port = 0; port < stats->port_count; port++) {
        stats->busy_ps[port] += weight * busy_ps[router_link_of_port(flows->router, port)];
    }
    stats->bytes_asked += weight * flows->bytes_asked;
    stats->bytes_delivered += weight * bytes;
    stats->data_packets += weight * (double)flows->packets;
}

const FlowNetwork fluid_flow_network = {create,          destroy,      submit,  run,  now_ps,
                                        delivered_bytes, data_packets, collect, NULL, false};
