#include "network/flow/traffic.h"

#include "core/keymap.h"
#include "core/random.h"
#include "network/config.h"
#include "network/flow/plan_time.h"
#include "network/flow/router.h"

#include <math.h>

/* Plans have one pattern if their transfers' sizes agree to one part in this many of the largest.
 */
#define PATTERN_RESOLUTION 100
/* Links this many times slower hold up any plan. */
#define FAR_SLOWER 16

typedef struct {
    uint32_t *of_spec;
    uint32_t *largest_spec; /* by pattern */
    uint32_t count;
} Patterns;

typedef struct {
    LinkLoads **loads; /* by routing */
    uint64_t latency_hash;
} GroupTraffic;

enum { ROUTINGS_A_PATTERN = 2 };

#define ANY_PROGRAM UINT32_MAX

/* The groups of a communicator whose routes are balanced together. */
typedef struct {
    const IndexedComm *comm;
    uint32_t program; /* of their first members */
    uint32_t spec;
    uint32_t routing;
} GroupSet;

struct FlowTraffic {
    const JobIndex *job_index;
    Router *router;
    bool may_be_cut;
    bool cut;
    Patterns *patterns; /* by communicator */
    GroupTraffic *groups;
    GHashTable *offsets_ps; /* double, by cost: see closed_form_offset_ps */
};

static bool crosses_fabric(const JobIndex *job_index, uint32_t group, uint32_t spec)
{
    return job_index->groups[group].costs[spec].fabric_bytes > 0;
}

static uint64_t pattern_hash(const TransferPlan *plan)
{
    const Transfer *transfers = (const Transfer *)plan->transfers->data;
    int64_t largest = 1;
    for (guint i = 0; i < plan->transfers->len; i++) {
        largest = MAX(largest, transfers[i].bytes);
    }
    uint64_t hash = 0;
    for (guint i = 0; i < plan->transfers->len; i++) {
        const Transfer *transfer = &transfers[i];
        const double size = PATTERN_RESOLUTION * (double)transfer->bytes / (double)largest;
        hash = hash_add(hash + transfer->flow_key + transfer->path,
                        (uint64_t)transfer->source << 32 | transfer->destination);
        hash = hash_add(hash, (uint64_t)llround(size));
    }
    return hash;
}

/* Groups of one shape have the same plans but for their hosts, so one of each shape is asked. */
static Patterns find_patterns(const JobIndex *job_index, const IndexedComm *comm)
{
    const uint32_t spec_count = comm->specs->len;
    g_autofree uint64_t *hashes = g_new0(uint64_t, spec_count + 1);
    g_autoptr(GHashTable) shapes = keymap_new(NULL);
    for (uint32_t i = 0; i < comm->source->group_count && spec_count > 0; i++) {
        const uint32_t group = comm->first_group + i;
        if (!g_hash_table_add(shapes, (gpointer)job_index->groups[group].costs)) {
            continue;
        }
        for (uint32_t spec = 0; spec < spec_count; spec++) {
            if (crosses_fabric(job_index, group, spec)) {
                g_autoptr(TransferPlan) plan = job_index_plan(job_index, group, spec);
                hashes[spec] = hash_add(hashes[spec], pattern_hash(plan) + group);
            }
        }
    }
    Patterns patterns = {g_new(uint32_t, spec_count + 1), g_new(uint32_t, spec_count + 1), 0};
    g_autoptr(GHashTable) numbers = keymap_new(NULL);
    const CollectiveSpec *specs = (const CollectiveSpec *)comm->specs->data;
    for (uint32_t spec = 0; spec < spec_count; spec++) {
        const uint32_t pattern = patterns.of_spec[spec] = keymap_number(numbers, hashes[spec]);
        if (pattern == patterns.count ||
            specs[spec].op->bytes > specs[patterns.largest_spec[pattern]].op->bytes) {
            patterns.largest_spec[pattern] = spec;
        }
        patterns.count = MAX(patterns.count, pattern + 1);
    }
    return patterns;
}

/* By transfer. The caller frees them. */
static SimTime *list_latencies_ps(FlowTraffic *traffic, const TransferPlan *plan)
{
    SimTime *latencies_ps = g_new0(SimTime, plan->transfers->len + 1);
    const Transfer *transfers = (const Transfer *)plan->transfers->data;
    for (guint i = 0; i < plan->transfers->len; i++) {
        if (transfers[i].path == PATH_FABRIC) {
            latencies_ps[i] =
                router_latency_ps(traffic->router, transfers[i].source, transfers[i].destination);
        }
    }
    return latencies_ps;
}

SimTime flow_traffic_latency_ps(FlowTraffic *traffic, const TransferPlan *plan)
{
    g_autofree SimTime *latencies_ps = list_latencies_ps(traffic, plan);
    SimTime longest_ps = 0;
    for (guint i = 0; i < plan->transfers->len; i++) {
        longest_ps = MAX(longest_ps, latencies_ps[i]);
    }
    return longest_ps;
}

static uint32_t program_of(const JobIndex *job_index, uint32_t group)
{
    return job_index->ranks[job_index_member(job_index, group, 0)].program;
}

static bool is_in(const JobIndex *job_index, const GroupSet *set, uint32_t group)
{
    return crosses_fabric(job_index, group, set->spec) &&
           (set->program == ANY_PROGRAM || set->program == program_of(job_index, group));
}

static bool offer_set(FlowTraffic *traffic, const GroupSet *set, GError **error)
{
    const JobIndex *job_index = traffic->job_index;
    for (uint32_t i = 0; i < set->comm->source->group_count; i++) {
        const uint32_t group = set->comm->first_group + i;
        if (is_in(job_index, set, group)) {
            g_autoptr(TransferPlan) plan = job_index_plan(job_index, group, set->spec);
            const CollectiveCost *cost = &job_index->groups[group].costs[set->spec];
            if (router_check(traffic->router, plan, error)) {
                router_offer(traffic->router, plan, (double)MAX(cost->run_ps - cost->fill_ps, 1));
            } else if (!traffic->may_be_cut) {
                return false;
            }
        }
    }
    return true;
}

/* Appends the router's new sets to `sets` (GroupSet). */
static bool balance_pattern(FlowTraffic *traffic, GroupSet set, GArray *sets, GError **error)
{
    if (!offer_set(traffic, &set, error)) {
        return false;
    }
    g_array_append_val(sets, set);
    if (!router_balance(traffic->router)) {
        return true;
    }
    g_autoptr(GHashTable) seen = keymap_new(NULL);
    g_autoptr(GArray) programs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < set.comm->source->group_count; i++) {
        const uint32_t program = program_of(traffic->job_index, set.comm->first_group + i);
        if (keymap_number(seen, program) == programs->len) {
            g_array_append_val(programs, program);
        }
    }
    set.routing++;
    for (guint i = 0; i < programs->len && programs->len > 1; i++) {
        set.program = g_array_index(programs, uint32_t, i);
        offer_set(traffic, &set, NULL);
        g_array_append_val(sets, set);
        router_balance(traffic->router);
    }
    return true;
}

/* Plans are made a second time, since those of all groups could fill the memory. */
static void load_set(FlowTraffic *traffic, const GroupSet *set, uint32_t number)
{
    for (uint32_t i = 0; i < set->comm->source->group_count; i++) {
        const uint32_t group = set->comm->first_group + i;
        if (!is_in(traffic->job_index, set, group)) {
            continue;
        }
        g_autoptr(TransferPlan) plan = job_index_plan(traffic->job_index, group, set->spec);
        if (traffic->may_be_cut && !router_check(traffic->router, plan, NULL)) {
            traffic->cut = true;
            continue;
        }
        g_autofree SimTime *latencies_ps = list_latencies_ps(traffic, plan);
        GroupTraffic *own = &traffic->groups[group];
        own->loads[set->routing] = router_loads(traffic->router, number, plan);
        for (guint k = 0; k < plan->transfers->len; k++) {
            own->latency_hash += hash_add(set->routing, (uint64_t)latencies_ps[k]);
        }
    }
}

FlowTraffic *flow_traffic_new(const JobIndex *job_index, const Topology *topology, unsigned flags,
                              GError **error)
{
    NetworkSpec spec = job_index->set.network;
    spec.topology = topology;
    g_autoptr(FlowTraffic) traffic = g_new(FlowTraffic, 1);
    *traffic = (FlowTraffic){.job_index = job_index,
                             .router = router_new(&spec),
                             .may_be_cut = (flags & TRAFFIC_MAY_BE_CUT) != 0,
                             .patterns = g_new0(Patterns, job_index->comm_count + 1),
                             .groups = g_new0(GroupTraffic, job_index->group_count + 1),
                             .offsets_ps = keymap_new(g_free)};
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(GroupSet));
    for (uint32_t index = 0; index < job_index->comm_count; index++) {
        const IndexedComm *comm = &job_index->comms[index];
        const Patterns patterns = traffic->patterns[index] = find_patterns(job_index, comm);
        for (uint32_t i = 0; i < comm->source->group_count; i++) {
            traffic->groups[comm->first_group + i].loads =
                g_new0(LinkLoads *, (size_t)ROUTINGS_A_PATTERN * patterns.count);
        }
        for (uint32_t pattern = 0; pattern < patterns.count; pattern++) {
            const GroupSet all = {comm, ANY_PROGRAM, patterns.largest_spec[pattern],
                                  ROUTINGS_A_PATTERN * pattern};
            if (!balance_pattern(traffic, all, sets, error)) {
                return NULL;
            }
        }
    }
    if ((flags & TRAFFIC_BY_PORT) == 0) {
        router_merge_ports(traffic->router);
    }
    for (guint number = 0; number < sets->len; number++) {
        load_set(traffic, &g_array_index(sets, GroupSet, number), number);
    }
    return g_steal_pointer(&traffic);
}

void flow_traffic_free(FlowTraffic *traffic)
{
    for (uint32_t group = 0; group < traffic->job_index->group_count; group++) {
        for (uint32_t i = 0; i < flow_traffic_routing_count(traffic, group); i++) {
            g_free(traffic->groups[group].loads[i]);
        }
        g_free(traffic->groups[group].loads);
    }
    for (uint32_t comm = 0; comm < traffic->job_index->comm_count; comm++) {
        g_free(traffic->patterns[comm].of_spec);
        g_free(traffic->patterns[comm].largest_spec);
    }
    router_free(traffic->router);
    g_free(traffic->patterns);
    g_free(traffic->groups);
    g_hash_table_unref(traffic->offsets_ps);
    g_free(traffic);
}

bool flow_traffic_is_cut(const FlowTraffic *traffic)
{
    return traffic->cut;
}

uint32_t flow_traffic_link_count(const FlowTraffic *traffic)
{
    return router_link_count(traffic->router);
}

uint32_t flow_traffic_link_of_port(const FlowTraffic *traffic, uint32_t port)
{
    return router_link_of_port(traffic->router, port);
}

uint32_t flow_traffic_routing_count(const FlowTraffic *traffic, uint32_t group)
{
    return ROUTINGS_A_PATTERN * traffic->patterns[traffic->job_index->groups[group].comm].count;
}

uint32_t flow_traffic_routing(const FlowTraffic *traffic, uint32_t group, uint32_t spec)
{
    return ROUTINGS_A_PATTERN *
           traffic->patterns[traffic->job_index->groups[group].comm].of_spec[spec];
}

const LinkLoads *flow_traffic_loads(const FlowTraffic *traffic, uint32_t group, uint32_t routing)
{
    return traffic->groups[group].loads[routing];
}

uint64_t flow_traffic_latency_hash(const FlowTraffic *traffic, uint32_t group)
{
    return traffic->groups[group].latency_hash;
}

static PlanConditions ideal_conditions(const Machine *machine)
{
    return (PlanConditions){.latency_ps = machine->fabric_latency_ps,
                            .nic_bytes_per_s =
                                machine->link_bytes_per_s * machine_nic_efficiency(machine),
                            .scale_up_bytes_per_s = machine_scale_up_bytes_per_s(machine),
                            .slowdown = 1};
}

/* What the collective's own closed form adds to the longest path of its plan on an ideal fabric.
 * With it a collective that is alone under one switch takes exactly its analytic time. */
static double closed_form_offset_ps(FlowTraffic *traffic, uint32_t group, uint32_t spec)
{
    const JobIndex *job_index = traffic->job_index;
    const CollectiveCost *cost = &job_index->groups[group].costs[spec];
    double *offset_ps = g_hash_table_lookup(traffic->offsets_ps, cost);
    if (offset_ps == NULL) {
        const PlanConditions ideal = ideal_conditions(&job_index->set.machine);
        g_autoptr(TransferPlan) plan = job_index_plan(job_index, group, spec);
        offset_ps = g_new(double, 1);
        *offset_ps = (double)cost->run_ps - plan_time_ps(plan, &ideal);
        g_hash_table_insert(traffic->offsets_ps, (gpointer)cost, offset_ps);
    }
    return *offset_ps;
}

/* The delay is what stays of the time however slow the links are. */
FluidOperation flow_traffic_operation(FlowTraffic *traffic, uint32_t group, uint32_t spec,
                                      const TransferPlan *plan, double share)
{
    const JobIndex *job_index = traffic->job_index;
    const CollectiveCost *cost = &job_index->groups[group].costs[spec];
    g_autofree SimTime *latencies_ps = list_latencies_ps(traffic, plan);
    PlanConditions conditions = ideal_conditions(&job_index->set.machine);
    conditions.latencies_ps = latencies_ps;
    const double offset_ps = share * closed_form_offset_ps(traffic, group, spec);
    const double alone_ps = fmax(1, plan_time_ps(plan, &conditions) + offset_ps);
    conditions.slowdown = FAR_SLOWER;
    const double slow_ps = plan_time_ps(plan, &conditions);
    conditions.slowdown = 2 * FAR_SLOWER;
    const double fixed_ps = 2 * slow_ps - plan_time_ps(plan, &conditions);
    const double busy_ps = share * (double)PS_PER_S *
                           fmax((double)cost->nic_bytes / conditions.nic_bytes_per_s,
                                (double)cost->scale_up_bytes / conditions.scale_up_bytes_per_s);
    const double delay_ps = fmax(0, fmin(fixed_ps, alone_ps - busy_ps));
    const double busy_nics = (double)cost->fabric_bytes / (double)MAX(cost->nic_bytes, 1);
    const uint32_t routing = flow_traffic_routing(traffic, group, spec);
    return (FluidOperation){
        .fluid = {.loads = flow_traffic_loads(traffic, group, routing),
                  .other_loads = flow_traffic_loads(traffic, group, routing + 1),
                  .bytes = (double)transfer_plan_fabric_bytes(plan),
                  .least_ps = alone_ps - delay_ps,
                  .weight = fmax(1, cost->nic_flows) * busy_nics,
                  .traffic_class =
                      CLAMP(plan->priority, 0, job_index->set.network.config->traffic_classes - 1)},
        .delay_ps = delay_ps,
        .risk = timeout_risk(&job_index->set.network, plan)};
}
