#include "network/ideal/ideal_backend.h"

#include "core/keymap.h"
#include "core/random.h"
#include "network/config.h"

/* Between its chunks even a busy stream leaves this share of a link to those of lower priority. */
#define LEAST_LEFTOVER 0.02

/* Collectives inside a domain and the NVLink legs of those that leave it are separate pools, as
 * they are at packet fidelity. */
typedef enum {
    RESOURCE_NIC_OUT,
    RESOURCE_NIC_IN,
    RESOURCE_LEG,
    RESOURCE_LOCAL_OUT,
    RESOURCE_LOCAL_IN,
    RESOURCE_KIND_COUNT
} ResourceKind;

/* What a group class asks of one link. Several of its groups may be on the same NIC. */
typedef struct Demand {
    uint32_t group_class;
    uint32_t link;
    ResourceKind kind;
    uint32_t copies;
    double capacity; /* what faults have left of the link */

    uint32_t send_copies; /* those that count for a one-way send */
    double share;         /* a share of the link; 0 while the demand is not made */
    double weight;
    int32_t traffic_class; /* on a NIC, higher ones are served first */
    double granted;        /* a share of the demand */
    struct Demand *next;
} Demand;

typedef enum { FLUID_IDLE, FLUID_LAUNCHING, FLUID_SENDING } FluidState;

typedef struct {
    Demand *demands;
    uint32_t demand_count;
    const IndexedComm *comm;
    FluidState state;
    uint32_t spec;
    bool stale;
    double left_ps; /* of its ideal duration, at since_ps */
    SimTime since_ps;
    double slowdown; /* 0 until it has a share */
} Fluid;

typedef struct {
    Backend backend;
    const JobIndex *job_index;
    double link_ps_per_byte[RESOURCE_KIND_COUNT];
    Fluid *fluids;  /* by group class */
    Demand **links; /* the demands now made on each */
    uint32_t *stale;
    uint32_t stale_count;
} IdealBackend;

static Demand *demand_on(IdealBackend *ideal, GHashTable *index, uint32_t group_class,
                         ResourceKind kind, uint32_t owner_class)
{
    const uint32_t link = owner_class * RESOURCE_KIND_COUNT + kind;
    const uint64_t key = hash_add(group_class, link);
    Fluid *fluid = &ideal->fluids[group_class];
    uint32_t number = GPOINTER_TO_UINT(keymap_get(index, key));
    if (number == 0) {
        number = ++fluid->demand_count;
        keymap_put(index, key, GUINT_TO_POINTER(number));
        fluid->demands = g_renew(Demand, fluid->demands, number);
        fluid->demands[number - 1] =
            (Demand){.group_class = group_class, .link = link, .kind = kind, .capacity = 1};
    }
    return &fluid->demands[number - 1];
}

static void add_nic(IdealBackend *ideal, GHashTable *index, const IndexedRank *rank,
                    const Membership *membership, GHashTable *counted)
{
    const uint32_t group_class = ideal->backend.classes->groups.class_of[membership->group];
    const uint32_t host_class = ideal->backend.classes->hosts.class_of[rank->host];
    /* Two members behind one NIC are one demand: the cost already counts both. */
    if (!g_hash_table_add(counted, GSIZE_TO_POINTER(hash_add(membership->group, rank->host)))) {
        return;
    }
    for (ResourceKind kind = RESOURCE_NIC_OUT; kind <= RESOURCE_NIC_IN; kind++) {
        Demand *demand = demand_on(ideal, index, group_class, kind, host_class);
        demand->copies++;
        demand->capacity = rank->nic_share;
        demand->traffic_class =
            CLAMP(job_index_comm_of_group(ideal->job_index, membership->group)->source->priority, 0,
                  ideal->job_index->set.network.config->traffic_classes - 1);
        demand->send_copies += (membership->position == 0) == (kind == RESOURCE_NIC_OUT);
    }
}

static void add_nvlink(IdealBackend *ideal, GHashTable *index, uint32_t rank_class,
                       const Membership *membership)
{
    const uint32_t group_class = ideal->backend.classes->groups.class_of[membership->group];
    const bool local = ideal->job_index->groups[membership->group].local;
    const ResourceKind last = local ? RESOURCE_LOCAL_IN : RESOURCE_LEG;
    for (ResourceKind kind = local ? RESOURCE_LOCAL_OUT : RESOURCE_LEG; kind <= last; kind++) {
        Demand *demand = demand_on(ideal, index, group_class, kind, rank_class);
        demand->copies = 1;
        demand->send_copies = (membership->position == 0) == (kind != RESOURCE_LOCAL_IN);
    }
}

static void list_demands(IdealBackend *ideal)
{
    const JobIndex *job_index = ideal->job_index;
    const Classes *classes = ideal->backend.classes;
    g_autoptr(GHashTable) index = keymap_new(NULL);
    g_autoptr(GHashTable) counted = keymap_new(NULL);
    for (uint32_t number = 0; number < job_index->rank_count; number++) {
        const IndexedRank *rank = &job_index->ranks[number];
        const uint32_t rank_class = classes->ranks.class_of[number];
        const bool first_rank = classes->ranks.first[rank_class] == number;
        const bool first_host =
            classes->hosts.first[classes->hosts.class_of[rank->host]] == rank->host;
        for (uint32_t i = 0; i < rank->membership_count && (first_rank || first_host); i++) {
            const Membership *membership = &rank->memberships[i];
            const bool local = job_index->groups[membership->group].local;
            if (first_host && !local) {
                add_nic(ideal, index, rank, membership, counted);
            }
            if (first_rank && (!local || job_index->comms[membership->comm].contended)) {
                add_nvlink(ideal, index, rank_class, membership);
            }
        }
    }
}

static void mark_stale(IdealBackend *ideal, uint32_t group_class)
{
    if (!ideal->fluids[group_class].stale) {
        ideal->fluids[group_class].stale = true;
        ideal->stale[ideal->stale_count++] = group_class;
    }
}

/* Weighted max-min fairness within one class: raise the level until it stops rising. */
static double fair_level(const Demand *demands, int32_t traffic_class, double capacity)
{
    double level = 0;
    for (;;) {
        double spare = capacity;
        double weight = 0;
        for (const Demand *demand = demands; demand != NULL; demand = demand->next) {
            if (demand->traffic_class == traffic_class) {
                const bool met = demand->share <= level * demand->weight;
                spare -= met ? demand->share : 0;
                weight += met ? 0 : demand->weight;
            }
        }
        if (weight == 0 || spare / weight <= level) {
            return level;
        }
        level = spare / weight;
    }
}

static void divide_link(IdealBackend *ideal, Demand *demands)
{
    if (demands->next == NULL) {
        demands->granted = demands->share <= 1 ? 1 : 1 / demands->share;
        mark_stale(ideal, demands->group_class);
        return;
    }
    double capacity = 1;
    for (int32_t served = ideal->job_index->set.network.config->traffic_classes; served-- > 0;) {
        const double level = fair_level(demands, served, MAX(capacity, LEAST_LEFTOVER));
        for (Demand *demand = demands; demand != NULL; demand = demand->next) {
            if (demand->traffic_class == served) {
                demand->granted = MIN(1, level * demand->weight / demand->share);
                capacity -= demand->granted * demand->share;
                mark_stale(ideal, demand->group_class);
            }
        }
    }
}

static void start_fluid(IdealBackend *ideal, uint32_t group_class, uint32_t spec, SimTime now_ps)
{
    const uint32_t group = ideal->backend.classes->groups.first[group_class];
    const CollectiveCost *cost = &ideal->job_index->groups[group].costs[spec];
    const bool send =
        job_index_spec(ideal->job_index, group, spec)->op->collective == COLLECTIVE_SEND;
    Fluid *fluid = &ideal->fluids[group_class];
    fluid->state = FLUID_SENDING;
    fluid->left_ps = (double)cost->run_ps;
    fluid->since_ps = now_ps;
    fluid->slowdown = 0;
    mark_stale(ideal, group_class);
    const double per_ps = 1 / MAX(fluid->left_ps, 1);
    for (uint32_t i = 0; i < fluid->demand_count; i++) {
        Demand *demand = &fluid->demands[i];
        const bool on_nic = demand->kind <= RESOURCE_NIC_IN;
        const double copies = send ? demand->send_copies : demand->copies;
        const double busy_ps = (double)(on_nic ? cost->nic_bytes : cost->scale_up_bytes) *
                               ideal->link_ps_per_byte[demand->kind];
        demand->share = copies * MIN(1, busy_ps * per_ps) / demand->capacity;
        if (demand->share > 0) {
            demand->weight = copies * (on_nic ? MAX(cost->nic_flows, 1) : 1);
            demand->next = ideal->links[demand->link];
            ideal->links[demand->link] = demand;
            divide_link(ideal, demand);
        }
    }
}

static void end_fluid(IdealBackend *ideal, uint32_t group_class)
{
    Fluid *fluid = &ideal->fluids[group_class];
    fluid->state = FLUID_IDLE;
    for (uint32_t i = 0; i < fluid->demand_count; i++) {
        Demand *demand = &fluid->demands[i];
        if (demand->share > 0) {
            Demand **place = &ideal->links[demand->link];
            while (*place != demand) {
                place = &(*place)->next;
            }
            *place = demand->next;
            demand->share = 0;
            if (ideal->links[demand->link] != NULL) {
                divide_link(ideal, ideal->links[demand->link]);
            }
        }
    }
}

static void set_slowdown(IdealBackend *ideal, uint32_t group_class, SimTime now_ps)
{
    Fluid *fluid = &ideal->fluids[group_class];
    double granted = 1;
    for (uint32_t i = 0; i < fluid->demand_count; i++) {
        const Demand *demand = &fluid->demands[i];
        granted = demand->share > 0 ? MIN(granted, demand->granted) : granted;
    }
    if (1 / granted == fluid->slowdown) {
        return;
    }
    if (now_ps > fluid->since_ps) {
        fluid->left_ps -= (double)(now_ps - fluid->since_ps) / fluid->slowdown;
        fluid->since_ps = now_ps;
    }
    fluid->slowdown = 1 / granted;
    event_heap_set(ideal->backend.timers, group_class,
                   now_ps + time_round(MAX(fluid->left_ps, 0) * fluid->slowdown));
}

static bool submit(Backend *backend, uint32_t group_class, uint32_t spec, SimTime now_ps,
                   G_GNUC_UNUSED GError **error)
{
    IdealBackend *ideal = (IdealBackend *)backend;
    const IndexedGroup *group =
        &ideal->job_index->groups[backend->classes->groups.first[group_class]];
    const CollectiveCost *cost = &group->costs[spec];
    Fluid *fluid = &ideal->fluids[group_class];
    const bool alone =
        (group->local && !fluid->comm->contended) || cost->fabric_bytes + cost->scale_up_bytes == 0;
    fluid->state = alone ? FLUID_IDLE : FLUID_LAUNCHING;
    fluid->spec = spec;
    event_heap_set(backend->timers, group_class,
                   now_ps + (alone ? cost_total_ps(cost) : cost->launch_ps));
    return true;
}

/* Moves the ends of all whose share has changed, once all events of this instant are in. */
static bool advance(Backend *backend, SimTime now_ps, G_GNUC_UNUSED GError **error)
{
    IdealBackend *ideal = (IdealBackend *)backend;
    if (event_heap_next_ps(backend->timers) <= now_ps) {
        return true;
    }
    for (uint32_t i = 0; i < ideal->stale_count; i++) {
        Fluid *fluid = &ideal->fluids[ideal->stale[i]];
        fluid->stale = false;
        if (fluid->state == FLUID_SENDING) {
            set_slowdown(ideal, ideal->stale[i], now_ps);
        }
    }
    ideal->stale_count = 0;
    return true;
}

static bool expire(Backend *backend, uint32_t group_class, SimTime now_ps)
{
    IdealBackend *ideal = (IdealBackend *)backend;
    const Fluid *fluid = &ideal->fluids[group_class];
    if (fluid->state == FLUID_LAUNCHING) {
        start_fluid(ideal, group_class, fluid->spec, now_ps);
        return false;
    }
    if (fluid->state == FLUID_SENDING) {
        end_fluid(ideal, group_class);
    }
    return true;
}

static void free_backend(Backend *backend)
{
    IdealBackend *ideal = (IdealBackend *)backend;
    for (uint32_t number = 0; number < backend->classes->groups.count; number++) {
        g_free(ideal->fluids[number].demands);
    }
    g_free(ideal->fluids);
    g_free(ideal->links);
    g_free(ideal->stale);
    g_free(ideal);
}

Backend *ideal_backend_new(const JobIndex *job_index, const Classes *classes)
{
    static const BackendOps ops = {submit, advance, expire, free_backend};
    const Machine *machine = &job_index->set.machine;
    const double nic =
        (double)PS_PER_S / (machine->link_bytes_per_s * machine_nic_efficiency(machine));
    const double scale_up = (double)PS_PER_S / machine_scale_up_bytes_per_s(machine);
    const size_t owners = MAX(classes->ranks.count, classes->hosts.count);
    IdealBackend *ideal = g_new(IdealBackend, 1);
    *ideal = (IdealBackend){.backend = {.ops = &ops, .classes = classes},
                            .job_index = job_index,

                            .link_ps_per_byte = {nic, nic, scale_up, scale_up, scale_up},
                            .fluids = g_new0(Fluid, classes->groups.count + 1),
                            .links = g_new0(Demand *, owners * RESOURCE_KIND_COUNT),
                            .stale = g_new(uint32_t, classes->groups.count + 1)};
    for (uint32_t number = 0; number < classes->groups.count; number++) {
        ideal->fluids[number].comm =
            job_index_comm_of_group(job_index, classes->groups.first[number]);
    }
    list_demands(ideal);
    return &ideal->backend;
}
