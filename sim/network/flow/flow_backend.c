#include "network/flow/flow_backend.h"

#include "network/config.h"
#include "network/flow/outages.h"
#include "network/ideal/ideal_backend.h"
#include "network/stats.h"

#include <math.h>

typedef enum { CLASS_LOCAL, CLASS_DELAYED, CLASS_SENDING, CLASS_RETRYING } ClassPhase;

typedef struct {
    ClassPhase phase;
    uint32_t spec;
    size_t operation;
    TimeFactors factors;
    SimTime timeouts_ps;  /* that it will wait out, once its fluid has ended */
    double counted_bytes; /* whose time on links that it has left is in busy_ps */
} ClassState;

typedef struct {
    Backend backend;
    FlowModel *model;
    FlowCorrections corrections;
    Backend *local; /* for collectives inside a domain */
    Fluids *fluids;
    ClassState *states;
    Outages *outages;
    double *bytes_sent; /* by one group, as Symmetry.loads; unused where links change */
    double *busy_ps;    /* by link of the traffic */
    double bytes_asked;
    double bytes_delivered;
} FlowBackend;

static bool submit(Backend *backend, uint32_t group_class, uint32_t spec, SimTime now_ps,
                   GError **error)
{
    FlowBackend *flow = (FlowBackend *)backend;
    const Partitioning *groups = &backend->classes->groups;
    const CollectiveCost *cost = flow_model_cost(flow->model, group_class, spec);
    ClassState *state = &flow->states[group_class];
    if (cost->fabric_bytes == 0) {
        state->phase = CLASS_LOCAL;
        flow->local->timers = backend->timers;
        return flow->local->ops->submit(flow->local, group_class, spec, now_ps, error);
    }
    const FluidOperation *operation = flow_model_operation(flow->model, group_class, spec);
    const FlowCorrections *corrections = &flow->corrections;
    *state = (ClassState){CLASS_DELAYED, spec, flow_model_index(flow->model, group_class, spec),
                          corrections->factors == NULL
                              ? (TimeFactors){1, 1}
                              : corrections->factors(corrections->data, group_class, spec, now_ps)};
    flow->bytes_asked += operation->fluid.bytes * groups->size[group_class];
    if (operation->risk.losses > 0 && !state->factors.includes_timeouts) {
        const uint64_t seed = flow->model->job_index->set.network.seed;
        Random random = {hash_add(hash_add(seed, group_class), (uint64_t)now_ps)};
        state->timeouts_ps = time_round(timeout_draw_ps(operation->risk, &random));
    }
    const double delay_ps = operation->delay_ps * state->factors.alone;
    event_heap_set(backend->timers, group_class, now_ps + cost->launch_ps + time_round(delay_ps));
    return true;
}

static uint32_t group_of(const FlowBackend *flow, uint32_t group_class)
{
    return flow->backend.classes->groups.first[group_class];
}

static void route(void *data, const FabricState *state, uint32_t group_class, FluidSpec *fluid)
{
    const FlowBackend *flow = data;
    const FlowTraffic *healthy = flow->model->traffic;
    const uint32_t group = group_of(flow, group_class);
    const uint32_t routing = flow_traffic_routing(healthy, group, flow->states[group_class].spec);
    const FlowTraffic *traffic =
        state != NULL && flow_traffic_loads(state->traffic, group, routing) != NULL ? state->traffic
                                                                                    : healthy;
    fluid->loads = flow_traffic_loads(traffic, group, routing);
    fluid->other_loads = flow_traffic_loads(traffic, group, routing + 1);
}

static char *name_group(const void *data, uint32_t group_class)
{
    const FlowBackend *flow = data;
    const JobIndex *job_index = flow->model->job_index;
    const uint32_t rank = job_index_member(job_index, group_of(flow, group_class), 0);
    return g_strdup_printf("the group of rank %u",
                           rank - job_index->jobs[job_index->ranks[rank].job].first_rank);
}

static bool advance(Backend *backend, SimTime now_ps, GError **error)
{
    FlowBackend *flow = (FlowBackend *)backend;
    if (event_heap_next_ps(backend->timers) <= now_ps) {
        return true;
    }
    flow->local->timers = backend->timers;
    if (!flow->local->ops->advance(flow->local, now_ps, error)) {
        return false;
    }
    fluids_settle_soon(flow->fluids, now_ps, backend->timers);
    return outages_advance(flow->outages, now_ps, TIME_NEVER, backend->timers, error);
}

static void leave(void *data, uint32_t group_class, const FluidSpec *rest)
{
    FlowBackend *flow = data;
    ClassState *state = &flow->states[group_class];
    const double sent_bytes =
        flow->model->operations[state->operation].fluid.bytes - rest->bytes / state->factors.alone;
    link_loads_add_busy(rest->loads, sent_bytes - state->counted_bytes, flow->busy_ps);
    state->counted_bytes = sent_bytes;
}

/* Of its two routings, all its bytes count for the one that it ended on. */
static void count_delivery(FlowBackend *flow, uint32_t group_class)
{
    const FlowModel *model = flow->model;
    const ClassState *state = &flow->states[group_class];
    const FluidSpec *fluid = &model->operations[state->operation].fluid;
    const LinkLoads *loads = fluids_loads(flow->fluids, group_class);
    flow->bytes_delivered += fluid->bytes * flow->backend.classes->groups.size[group_class];
    if (model->fabric != NULL) {
        link_loads_add_busy(loads, fluid->bytes - state->counted_bytes, flow->busy_ps);
        return;
    }
    const uint32_t routing =
        flow_traffic_routing(model->traffic, group_of(flow, group_class), state->spec);
    flow->bytes_sent[model->symmetry->first_loads[group_class] + routing +
                     (loads != fluid->loads)] += fluid->bytes;
}

static bool expire(Backend *backend, uint32_t group_class, SimTime now_ps)
{
    FlowBackend *flow = (FlowBackend *)backend;
    ClassState *state = &flow->states[group_class];
    if (state->phase == CLASS_LOCAL) {
        return flow->local->ops->expire(flow->local, group_class, now_ps);
    }
    if (state->phase == CLASS_SENDING) {
        const SimTime retry_ps = outages_stop(flow->outages, group_class, now_ps);
        const SimTime end_ps = MAX(now_ps + state->timeouts_ps, retry_ps);
        count_delivery(flow, group_class);
        state->phase = CLASS_RETRYING;
        if (end_ps > now_ps) {
            event_heap_set(backend->timers, group_class, end_ps);
            return false;
        }
    }
    if (state->phase == CLASS_RETRYING) {
        state->phase = CLASS_LOCAL;
        return true;
    }
    FluidOperation operation = flow->model->operations[state->operation];
    operation.fluid.bytes *= state->factors.alone;
    operation.fluid.least_ps *= state->factors.alone;
    operation.fluid.extra_loss = state->factors.others / state->factors.alone - 1;
    outages_start(flow->outages, group_class, &operation, now_ps);
    state->phase = CLASS_SENDING;
    return false;
}

static void collect(const FlowBackend *flow, const Timing *timing, NetworkStats *stats)
{
    const FlowModel *model = flow->model;
    const NetworkSpec *network = &model->job_index->set.network;
    for (uint32_t group = 0; model->fabric == NULL && group < model->job_index->group_count;
         group++) {
        const uint32_t first =
            model->symmetry->first_loads[flow->backend.classes->groups.class_of[group]];
        for (uint32_t routing = 0; routing < flow_traffic_routing_count(model->traffic, group);
             routing++) {
            link_loads_add_busy(flow_traffic_loads(model->traffic, group, routing),
                                flow->bytes_sent[first + routing], flow->busy_ps);
        }
    }
    if (stats->busy_ps == NULL) {
        stats->port_count = network->topology->port_count;
        stats->busy_ps = g_new0(double, stats->port_count);
    }
    for (uint32_t port = 0; port < stats->port_count; port++) {
        /* What a NIC cannot fill of its link is idle time. */
        const bool of_nic = port >= network->topology->switch_port_count;
        stats->busy_ps[port] += flow->busy_ps[flow_traffic_link_of_port(model->traffic, port)] *
                                (of_nic ? network->nic_efficiency : 1);
    }
    stats->bytes_asked += flow->bytes_asked;
    stats->bytes_delivered += flow->bytes_delivered;
    stats->data_packets += timing->fabric_packets;
}

Timing *flow_replay(FlowModel *model, const Step *step, FlowCorrections corrections,
                    const ReplayOutputs *outputs, NetworkStats *stats, GError **error)
{
    static const BackendOps ops = {submit, advance, expire, NULL};
    const JobIndex *job_index = model->job_index;
    const Classes *classes = model->symmetry->classes;
    g_autoptr(Backend) local = ideal_backend_new(job_index, classes);
    g_autoptr(Fluids) fluids = fluids_new(model->symmetry->link_count);
    g_autofree ClassState *states = g_new0(ClassState, classes->groups.count + 1);
    g_autofree double *bytes_sent = g_new0(double, model->symmetry->loads->len + 1);
    g_autofree double *busy_ps = g_new0(double, flow_traffic_link_count(model->traffic));
    FlowBackend flow = {.backend = {.ops = &ops, .classes = classes},
                        .model = model,
                        .corrections = corrections,
                        .local = local,
                        .fluids = fluids,
                        .states = states,
                        .bytes_sent = bytes_sent,
                        .busy_ps = busy_ps};
    g_autoptr(Outages) outages = outages_new(job_index->set.network.config, model->fabric, fluids,
                                             (FluidOwner){route, leave, name_group, &flow});
    flow.outages = outages;
    Timing *timing = step->replay(step, &flow.backend, outputs, error);
    if (timing != NULL && stats != NULL) {
        collect(&flow, timing, stats);
    }
    return timing;
}

static bool estimate_by_fluids(const Step *step, StepEstimate *estimate, GError **error)
{
    g_autoptr(FlowModel) model = flow_model_new(step->job_index, error);
    if (model != NULL) {
        estimate->timing = flow_replay(model, step, (FlowCorrections){0},
                                       &(ReplayOutputs){.observed = true}, step->stats, error);
    }
    if (estimate->timing == NULL) {
        return false;
    }
    estimate->packets_represented = llround(estimate->timing->fabric_packets);
    return true;
}

const Fidelity flow_fidelity = {.policy = {.name = "flow"},
                                .estimate = estimate_by_fluids,
                                .packet_limit = fidelity_no_packets};
