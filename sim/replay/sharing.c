#include "replay/sharing.h"

#include "core/random.h"
#include "network/config.h"
#include "replay/keymap.h"

/* Between its chunks even a busy stream leaves this share of a link to those of lower priority. */
#define LEAST_LEFTOVER 0.02

/* Collectives inside a domain and the NVLink legs of those that leave it are separate pools, as
 * they are at packet fidelity. */
typedef enum {
    LINK_NIC_OUT,
    LINK_NIC_IN,
    LINK_LEG,
    LINK_LOCAL_OUT,
    LINK_LOCAL_IN,
    LINK_KIND_COUNT
} LinkKind;

/* What a group class asks of one link. Several of its groups may be on the same NIC. */
typedef struct Claim {
    uint32_t group_class;
    uint32_t link;
    LinkKind kind;
    uint32_t copies;
    uint32_t send_copies; /* those that count for a one-way send */
    double demand;        /* a share of the link; 0 while the claim is not made */
    double weight;
    int32_t traffic_class; /* on a NIC, higher ones are served first */
    double granted;        /* a share of the demand */
    struct Claim *next;
} Claim;

typedef struct {
    GPtrArray *claims; /* Claim */
    const RosterComm *comm;
    bool active;
    bool stale;
    double left_ps; /* of its ideal duration, at spell.start_ps */
    double slowness;
    SimTime ended_ps;
    uint64_t instances;
    Spell spell;
} Flow;

struct Sharing {
    const Roster *roster;
    const Classes *classes;
    const Paces *paces;
    Agenda *agenda;
    GArray *spells;
    double link_ps_per_byte[LINK_KIND_COUNT];
    Flow *flows;   /* by group class */
    Claim **links; /* the claims now made on each */
    uint32_t *stale;
    uint32_t stale_count;
};

static Claim *claim_on(Sharing *sharing, GHashTable *index, uint32_t group_class, LinkKind kind,
                       uint32_t owner_class)
{
    const uint32_t link = owner_class * LINK_KIND_COUNT + kind;
    const uint64_t key = hash_add(group_class, link);
    Claim *claim = keymap_get(index, key);
    if (claim == NULL) {
        claim = keymap_put(index, key, g_new(Claim, 1));
        *claim = (Claim){.group_class = group_class, .link = link, .kind = kind};
        g_ptr_array_add(sharing->flows[group_class].claims, claim);
    }
    return claim;
}

static void claim_nic(Sharing *sharing, GHashTable *index, const RosterRank *rank,
                      const Membership *membership, GHashTable *counted)
{
    const uint32_t group_class = sharing->classes->groups.class_of[membership->group];
    const uint32_t host_class = sharing->classes->hosts.class_of[rank->host];
    /* Two members behind one NIC are one claim: the cost already counts both. */
    if (!g_hash_table_add(counted, GSIZE_TO_POINTER(hash_add(membership->group, rank->host)))) {
        return;
    }
    for (LinkKind kind = LINK_NIC_OUT; kind <= LINK_NIC_IN; kind++) {
        Claim *claim = claim_on(sharing, index, group_class, kind, host_class);
        claim->copies++;
        claim->traffic_class =
            CLAMP(roster_comm_of_group(sharing->roster, membership->group)->source->priority, 0,
                  sharing->roster->replay->network.config->traffic_classes - 1);
        claim->send_copies += (membership->position == 0) == (kind == LINK_NIC_OUT);
    }
}

static void claim_nvlink(Sharing *sharing, GHashTable *index, uint32_t rank_class,
                         const Membership *membership)
{
    const uint32_t group_class = sharing->classes->groups.class_of[membership->group];
    const bool local = sharing->roster->groups[membership->group].local;
    const LinkKind last = local ? LINK_LOCAL_IN : LINK_LEG;
    for (LinkKind kind = local ? LINK_LOCAL_OUT : LINK_LEG; kind <= last; kind++) {
        Claim *claim = claim_on(sharing, index, group_class, kind, rank_class);
        claim->copies = 1;
        claim->send_copies = (membership->position == 0) == (kind != LINK_LOCAL_IN);
    }
}

static void list_claims(Sharing *sharing)
{
    const Roster *roster = sharing->roster;
    const Classes *classes = sharing->classes;
    g_autoptr(GHashTable) index = keymap_new(NULL);
    g_autoptr(GHashTable) counted = keymap_new(NULL);
    for (uint32_t number = 0; number < roster->rank_count; number++) {
        const RosterRank *rank = &roster->ranks[number];
        const uint32_t rank_class = classes->ranks.class_of[number];
        const bool first_rank = classes->ranks.first[rank_class] == number;
        const bool first_host =
            classes->hosts.first[classes->hosts.class_of[rank->host]] == rank->host;
        for (uint32_t i = 0; i < rank->membership_count && (first_rank || first_host); i++) {
            const Membership *membership = &rank->memberships[i];
            const bool local = roster->groups[membership->group].local;
            if (first_host && !local) {
                claim_nic(sharing, index, rank, membership, counted);
            }
            if (first_rank && (!local || roster->comms[membership->comm].contended)) {
                claim_nvlink(sharing, index, rank_class, membership);
            }
        }
    }
}

Sharing *sharing_new(const Roster *roster, const Classes *classes, const Paces *paces,
                     Agenda *agenda, GArray *spells)
{
    const Machine *machine = &roster->replay->machine;
    const double nic =
        (double)PS_PER_S / (machine->link_bytes_per_s * machine_nic_efficiency(machine));
    const double scale_up = (double)PS_PER_S / machine_scale_up_bytes_per_s(machine);
    const size_t owners = MAX(classes->ranks.count, classes->hosts.count);
    Sharing *sharing = g_new(Sharing, 1);
    *sharing = (Sharing){.roster = roster,
                         .classes = classes,
                         .paces = paces,
                         .agenda = agenda,
                         .spells = spells,
                         .link_ps_per_byte = {nic, nic, scale_up, scale_up, scale_up},
                         .flows = g_new0(Flow, classes->groups.count + 1),
                         .links = g_new0(Claim *, owners * LINK_KIND_COUNT),
                         .stale = g_new(uint32_t, classes->groups.count + 1)};
    for (uint32_t number = 0; number < classes->groups.count; number++) {
        sharing->flows[number].claims = g_ptr_array_new_with_free_func(g_free);
        sharing->flows[number].comm = roster_comm_of_group(roster, classes->groups.first[number]);
    }
    list_claims(sharing);
    return sharing;
}

void sharing_free(Sharing *sharing)
{
    for (uint32_t number = 0; number < sharing->classes->groups.count; number++) {
        g_ptr_array_unref(sharing->flows[number].claims);
    }
    g_free(sharing->flows);
    g_free(sharing->links);
    g_free(sharing->stale);
    g_free(sharing);
}

static void mark_stale(Sharing *sharing, uint32_t group_class)
{
    if (!sharing->flows[group_class].stale) {
        sharing->flows[group_class].stale = true;
        sharing->stale[sharing->stale_count++] = group_class;
    }
}

/* Weighted max-min fairness within one class: raise the level until it stops rising. */
static double fair_level(const Claim *claims, int32_t traffic_class, double capacity)
{
    double level = 0;
    for (;;) {
        double spare = capacity;
        double weight = 0;
        for (const Claim *claim = claims; claim != NULL; claim = claim->next) {
            if (claim->traffic_class == traffic_class) {
                const bool met = claim->demand <= level * claim->weight;
                spare -= met ? claim->demand : 0;
                weight += met ? 0 : claim->weight;
            }
        }
        if (weight == 0 || spare / weight <= level) {
            return level;
        }
        level = spare / weight;
    }
}

static void divide_link(Sharing *sharing, Claim *claims)
{
    if (claims->next == NULL) {
        claims->granted = claims->demand <= 1 ? 1 : 1 / claims->demand;
        mark_stale(sharing, claims->group_class);
        return;
    }
    double capacity = 1;
    for (int32_t served = sharing->roster->replay->network.config->traffic_classes; served-- > 0;) {
        const double level = fair_level(claims, served, MAX(capacity, LEAST_LEFTOVER));
        for (Claim *claim = claims; claim != NULL; claim = claim->next) {
            if (claim->traffic_class == served) {
                claim->granted = MIN(1, level * claim->weight / claim->demand);
                capacity -= claim->granted * claim->demand;
                mark_stale(sharing, claim->group_class);
            }
        }
    }
}

void sharing_start(Sharing *sharing, uint32_t group_class, uint32_t action, SimTime now_ps)
{
    const uint32_t group = sharing->classes->groups.first[group_class];
    const CollectiveCost *cost = &sharing->roster->groups[group].costs[action];
    const bool send =
        roster_action(sharing->roster, group, action)->op->collective == COLLECTIVE_SEND;
    Flow *flow = &sharing->flows[group_class];
    flow->active = true;
    flow->instances++;
    flow->left_ps = (double)cost->run_ps;
    flow->slowness = 1;
    flow->spell = (Spell){.start_ps = now_ps,
                          .group_class = group_class,
                          .action = action,
                          .rest_ps = (float)(now_ps - flow->ended_ps)};
    mark_stale(sharing, group_class);
    const double per_ps = 1 / MAX(flow->left_ps, 1);
    for (guint i = 0; i < flow->claims->len; i++) {
        Claim *claim = flow->claims->pdata[i];
        const bool on_nic = claim->kind <= LINK_NIC_IN;
        const double copies = send ? claim->send_copies : claim->copies;
        const double busy_ps = (double)(on_nic ? cost->nic_bytes : cost->scale_up_bytes) *
                               sharing->link_ps_per_byte[claim->kind];
        claim->demand = copies * MIN(1, busy_ps * per_ps);
        if (claim->demand > 0) {
            claim->weight = copies * (on_nic ? MAX(cost->nic_flows, 1) : 1);
            claim->next = sharing->links[claim->link];
            sharing->links[claim->link] = claim;
            divide_link(sharing, claim);
        }
    }
}

static void close_spell(Sharing *sharing, Flow *flow, SimTime now_ps)
{
    if (now_ps == flow->spell.start_ps) {
        return;
    }
    const uint32_t group = sharing->classes->groups.first[flow->spell.group_class];
    if (sharing->spells != NULL &&
        sharing->roster->groups[group].costs[flow->spell.action].fabric_bytes > 0) {
        flow->spell.end_ps = now_ps;
        g_array_append_val(sharing->spells, flow->spell);
    }
    flow->left_ps -= (double)(now_ps - flow->spell.start_ps) / flow->slowness;
    flow->spell.start_ps = now_ps;
}

void sharing_end(Sharing *sharing, uint32_t group_class, SimTime now_ps)
{
    Flow *flow = &sharing->flows[group_class];
    close_spell(sharing, flow, now_ps);
    flow->active = false;
    flow->ended_ps = now_ps;
    for (guint i = 0; i < flow->claims->len; i++) {
        Claim *claim = flow->claims->pdata[i];
        if (claim->demand > 0) {
            Claim **place = &sharing->links[claim->link];
            while (*place != claim) {
                place = &(*place)->next;
            }
            *place = claim->next;
            claim->demand = 0;
            if (sharing->links[claim->link] != NULL) {
                divide_link(sharing, sharing->links[claim->link]);
            }
        }
    }
}

static Company find_company(const Sharing *sharing, const Flow *flow)
{
    Company company = 0;
    for (guint i = 0; i < flow->claims->len; i++) {
        const Claim *own = flow->claims->pdata[i];
        if (own->demand == 0 || own->kind > LINK_NIC_IN) {
            continue;
        }
        for (const Claim *claim = sharing->links[own->link]; claim != NULL; claim = claim->next) {
            const RosterComm *other = sharing->flows[claim->group_class].comm;
            if (other != flow->comm) {
                company |= 1U << (other->job == flow->comm->job ? other->source->dimension
                                                                : DIMENSION_COUNT);
            }
        }
    }
    return company;
}

static void set_pace(Sharing *sharing, Flow *flow, SimTime now_ps)
{
    const uint32_t group = sharing->classes->groups.first[flow->spell.group_class];
    double granted = 1;
    for (guint i = 0; i < flow->claims->len; i++) {
        const Claim *claim = flow->claims->pdata[i];
        granted = claim->demand > 0 ? MIN(granted, claim->granted) : granted;
    }
    const bool sampling = sharing->paces != NULL || sharing->spells != NULL;
    const Company company = sampling ? find_company(sharing, flow) : 0;
    double slowness = 1 / granted;
    if (sharing->paces != NULL && !sharing->roster->groups[group].local) {
        const uint32_t action = flow->spell.action;
        const double added = paces_excess(sharing->paces, group, action, company) - 1;
        slowness *= 1 + added * (added > 0 ? paces_luck(sharing->paces, group, action, company,
                                                        flow->instances)
                                           : 1);
        slowness = MAX(slowness, 1);
    }
    const bool begun = flow->spell.slowness > 0;
    if (begun && slowness == flow->slowness && company == flow->spell.company) {
        return;
    }
    close_spell(sharing, flow, now_ps);
    flow->slowness = slowness;
    flow->spell.company = company;
    flow->spell.slowness = (float)slowness;
    flow->spell.shared_slowness = (float)(1 / granted);
    agenda_set(sharing->agenda, flow->spell.group_class,
               now_ps + time_round(MAX(flow->left_ps, 0) * slowness));
}

void sharing_settle(Sharing *sharing, SimTime now_ps)
{
    for (uint32_t i = 0; i < sharing->stale_count; i++) {
        Flow *flow = &sharing->flows[sharing->stale[i]];
        flow->stale = false;
        if (flow->active) {
            set_pace(sharing, flow, now_ps);
        }
    }
    sharing->stale_count = 0;
}
