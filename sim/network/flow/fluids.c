#include "network/flow/fluids.h"

#include <math.h>
#include <string.h>

/* Loads are floats, so a link that is exactly full may seem a little more than that. */
#define ROUNDING 1e-5
/* Fluids whose fair rates are this close are frozen in one round. */
#define SAME_LEVEL 1e-3
/* A fluid changes its routes for a gain of this share. */
#define WORTH_MOVING 0.02

/* Once a change has reached this many fluids, the next may wait for this share of its fluid's time.
 * Others are too quick after a start for as long as they are too slow after a stop. */
#define MANY_FLUIDS 16
#define WAITING_SHARE 0.03

enum { CACHE_LINE_BYTES = 64, FEW_USERS = 10 };

/* Loads are shares of the link's full rate. Each start and stop of a fluid visits all its links, so
 * one with few users takes a single cache line. */
typedef struct {
    double excess;   /* what its users would take at their top rates, less 1 */
    uint32_t *users; /* their ids: in `few_users` until they outgrow it */
    uint32_t user_count;
    uint32_t user_room;
    uint32_t few_users[FEW_USERS];
} FluidLink;

/* An overloaded link, while rates are being found. */
typedef struct {
    double spare;
    double weight; /* the load that one more unit of level would add */
    uint64_t visit;
} Filling;

typedef struct {
    FluidSpec spec;  /* `bytes` is what was left at since_ps */
    double top_rate; /* rates are bytes a picosecond */
    double rate;     /* negative until it has one */
    double progress; /* the rate at which its bytes dwindle: see FluidSpec.extra_loss */
    SimTime since_ps;
    SimTime wait_ps; /* for which its start or stop may stay unsolved */
    uint64_t visit;
    bool running;
    bool stale;
    /* While rates are being found: its loads on overloaded links, in Fluids.contested. */
    uint32_t first;
    uint32_t count;
} Fluid;

typedef struct {
    double level; /* a lower bound of the fluid's rate over its weight */
    uint32_t id;
} Candidate;

typedef struct {
    uint32_t *items;
    uint32_t count;
} IdList;

struct Fluids {
    FluidLink *links;
    Filling *fillings; /* by link */
    uint32_t link_count;
    Fluid *all;
    uint32_t id_room;
    uint64_t visit;
    IdList stale;
    SimTime settle_by_ps;
    uint32_t last_reach; /* the fluids in the largest component of the last solution */
    IdList component;
    Candidate *queue;
    LinkLoad *contested;
    size_t contested_room;
};

Fluids *fluids_new(uint32_t link_count)
{
    Fluids *fluids = g_new0(Fluids, 1);
    fluids->links = g_aligned_alloc(link_count + 1, sizeof(FluidLink), CACHE_LINE_BYTES);
    fluids->fillings = g_new0(Filling, link_count + 1);
    fluids->link_count = link_count;
    fluids->settle_by_ps = TIME_NEVER;
    for (FluidLink *link = fluids->links; link < fluids->links + link_count; link++) {
        *link = (FluidLink){.excess = -1, .users = link->few_users, .user_room = FEW_USERS};
    }
    return fluids;
}

void fluids_free(Fluids *fluids)
{
    for (uint32_t link = 0; link < fluids->link_count; link++) {
        if (fluids->links[link].user_room > FEW_USERS) {
            g_free(fluids->links[link].users);
        }
    }
    g_aligned_free(fluids->links);
    g_free(fluids->fillings);
    g_free(fluids->all);
    g_free(fluids->stale.items);
    g_free(fluids->component.items);
    g_free(fluids->queue);
    g_free(fluids->contested);
    g_free(fluids);
}

static void make_room(Fluids *fluids, uint32_t id)
{
    if (id >= fluids->id_room) {
        const uint32_t room = 2 * id + 1;
        fluids->all = g_renew(Fluid, fluids->all, room);
        memset(fluids->all + fluids->id_room, 0, (room - fluids->id_room) * sizeof(Fluid));
        fluids->stale.items = g_renew(uint32_t, fluids->stale.items, room);
        fluids->component.items = g_renew(uint32_t, fluids->component.items, room);
        fluids->queue = g_renew(Candidate, fluids->queue, room);
        fluids->id_room = room;
    }
}

static void mark_stale(Fluids *fluids, uint32_t id)
{
    if (!fluids->all[id].stale) {
        fluids->all[id].stale = true;
        fluids->stale.items[fluids->stale.count++] = id;
    }
}

static void mark_users_stale(Fluids *fluids, const FluidLink *link)
{
    for (uint32_t i = 0; i < link->user_count; i++) {
        mark_stale(fluids, link->users[i]);
    }
}

static void grow_users(FluidLink *link)
{
    uint32_t *users = g_new(uint32_t, 2 * (size_t)link->user_room);
    memcpy(users, link->users, link->user_count * sizeof *users);
    if (link->user_room > FEW_USERS) {
        g_free(link->users);
    }
    link->users = users;
    link->user_room *= 2;
}

void fluids_start(Fluids *fluids, uint32_t id, const FluidSpec *spec, SimTime now_ps)
{
    make_room(fluids, id);
    Fluid *fluid = &fluids->all[id];
    const LinkLoads *loads = spec->loads;
    *fluid = (Fluid){.spec = *spec,
                     .top_rate = 1 / fmax(spec->least_ps / spec->bytes, loads->peak_ps_per_byte),
                     .rate = -1,
                     .since_ps = now_ps,
                     .running = true,
                     .stale = fluid->stale};
    fluid->wait_ps = (SimTime)(WAITING_SHARE * spec->bytes / fluid->top_rate);
    fluids->settle_by_ps = MIN(fluids->settle_by_ps, now_ps + fluid->wait_ps);
    for (const LinkLoad *load = loads->links; load < loads->links + loads->count; load++) {
        FluidLink *link = &fluids->links[load->link];
        if (link->user_count == link->user_room) {
            grow_users(link);
        }
        link->users[link->user_count++] = id;
        link->excess += fluid->top_rate * load->ps_per_byte;
        if (spec->other_loads != NULL && link->excess > ROUNDING) {
            mark_users_stale(fluids, link);
        }
    }
    mark_stale(fluids, id);
}

void fluids_stop(Fluids *fluids, uint32_t id, SimTime now_ps)
{
    Fluid *fluid = &fluids->all[id];
    const LinkLoads *loads = fluid->spec.loads;
    fluid->running = false;
    fluids->settle_by_ps = MIN(fluids->settle_by_ps, now_ps + fluid->wait_ps);
    for (const LinkLoad *load = loads->links; load < loads->links + loads->count; load++) {
        FluidLink *link = &fluids->links[load->link];
        uint32_t *user = link->users;
        while (*user != id) {
            user++;
        }
        *user = link->users[--link->user_count];
        if (link->excess > ROUNDING) {
            mark_users_stale(fluids, link);
        }
        link->excess =
            link->user_count == 0 ? -1 : link->excess - fluid->top_rate * load->ps_per_byte;
    }
}

const LinkLoads *fluids_loads(const Fluids *fluids, uint32_t id)
{
    return fluids->all[id].spec.loads;
}

double fluids_bytes_left(const Fluids *fluids, uint32_t id, SimTime now_ps)
{
    const Fluid *fluid = &fluids->all[id];
    return fmax(0, fluid->spec.bytes - fluid->progress * (double)(now_ps - fluid->since_ps));
}

FluidSpec fluids_interrupt(Fluids *fluids, uint32_t id, SimTime now_ps)
{
    FluidSpec rest = fluids->all[id].spec;
    const double left_bytes = fmax(1, fluids_bytes_left(fluids, id, now_ps));
    rest.least_ps *= left_bytes / rest.bytes;
    rest.bytes = left_bytes;
    fluids_stop(fluids, id, now_ps);
    return rest;
}

static void swap_routes(Fluids *fluids, uint32_t id, SimTime now_ps)
{
    const Fluid before = fluids->all[id];
    FluidSpec rest = fluids_interrupt(fluids, id, now_ps);
    rest.loads = before.spec.other_loads;
    rest.other_loads = before.spec.loads;
    fluids_start(fluids, id, &rest, now_ps);
    fluids->all[id].since_ps = before.rate < 0 ? before.since_ps : now_ps;
}

static void join_component(Fluids *fluids, uint32_t id)
{
    if (fluids->all[id].visit != fluids->visit) {
        fluids->all[id].visit = fluids->visit;
        fluids->component.items[fluids->component.count++] = id;
    }
}

/* Returns a bit for each traffic class in the component. */
static uint32_t find_component(Fluids *fluids, uint32_t start)
{
    uint32_t classes = 0;
    uint32_t used = 0;
    fluids->component.count = 0;
    join_component(fluids, start);
    for (uint32_t next = 0; next < fluids->component.count; next++) {
        Fluid *fluid = &fluids->all[fluids->component.items[next]];
        const LinkLoads *loads = fluid->spec.loads;
        if (used + loads->count > fluids->contested_room) {
            fluids->contested_room = 2 * ((size_t)used + loads->count);
            fluids->contested = g_renew(LinkLoad, fluids->contested, fluids->contested_room);
        }
        classes |= 1U << fluid->spec.traffic_class;
        fluid->first = used;
        for (const LinkLoad *load = loads->links; load < loads->links + loads->count; load++) {
            const FluidLink *link = &fluids->links[load->link];
            if (link->excess <= ROUNDING) {
                continue;
            }
            fluids->contested[used++] = *load;
            Filling *filling = &fluids->fillings[load->link];
            if (filling->visit != fluids->visit) {
                *filling = (Filling){.spare = 1, .visit = fluids->visit};
                for (uint32_t i = 0; i < link->user_count; i++) {
                    join_component(fluids, link->users[i]);
                }
            }
        }
        fluid->count = used - fluid->first;
    }
    return classes;
}

/* The level at which the first of the fluid's links would fill, or it would reach its top rate. */
static double level_of(const Fluids *fluids, const Fluid *fluid)
{
    double level = fluid->top_rate / fluid->spec.weight;
    const LinkLoad *load = fluids->contested + fluid->first;
    for (const LinkLoad *end = load + fluid->count; load < end; load++) {
        const Filling *link = &fluids->fillings[load->link];
        if (link->spare < level * link->weight && link->weight > 0) {
            level = link->spare / link->weight;
        }
    }
    return MAX(level, 0);
}

static void sift_down(Candidate *queue, uint32_t count, uint32_t place)
{
    const Candidate moving = queue[place];
    for (uint32_t child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
        child += child + 1 < count && queue[child + 1].level < queue[child].level;
        if (queue[child].level >= moving.level) {
            break;
        }
        queue[place] = queue[child];
    }
    queue[place] = moving;
}

static void freeze(Fluids *fluids, uint32_t id, double level, SimTime now_ps, EventHeap *timers)
{
    Fluid *fluid = &fluids->all[id];
    const double rate = level * fluid->spec.weight;
    const LinkLoad *load = fluids->contested + fluid->first;
    for (const LinkLoad *end = load + fluid->count; load < end; load++) {
        Filling *link = &fluids->fillings[load->link];
        link->spare -= rate * load->ps_per_byte;
        link->weight -= fluid->spec.weight * load->ps_per_byte;
    }
    if (fabs(rate - fluid->rate) > ROUNDING * rate) {
        const double left_bytes = fmax(fluids_bytes_left(fluids, id, now_ps), DBL_EPSILON);
        fluid->spec.least_ps *= left_bytes / fluid->spec.bytes;
        fluid->spec.bytes = left_bytes;
        fluid->since_ps = fluid->rate < 0 ? fluid->since_ps : now_ps;
        fluid->rate = rate;
        const double extra = fluid->spec.extra_loss;
        fluid->progress = rate > 0 ? rate / (1 + extra - extra * rate / fluid->top_rate) : 0;
        event_heap_set(timers, id,
                       rate > 0
                           ? MAX(now_ps, fluid->since_ps + time_round(left_bytes / fluid->progress))
                           : TIME_NEVER);
    }
}

/* Progressive filling. Freezing a fluid can only raise the others' levels, so a level that was
 * found earlier stays a lower bound, and needs a second look only when it is the lowest. */
static void fill_class(Fluids *fluids, int32_t traffic_class, SimTime now_ps, EventHeap *timers)
{
    Candidate *queue = fluids->queue;
    uint32_t count = 0;
    for (uint32_t i = 0; i < fluids->component.count; i++) {
        const Fluid *fluid = &fluids->all[fluids->component.items[i]];
        if (fluid->spec.traffic_class == traffic_class) {
            queue[count++].id = fluids->component.items[i];
            const LinkLoad *load = fluids->contested + fluid->first;
            for (const LinkLoad *end = load + fluid->count; load < end; load++) {
                fluids->fillings[load->link].weight += fluid->spec.weight * load->ps_per_byte;
            }
        }
    }
    for (uint32_t place = count; place-- > 0;) {
        queue[place].level = level_of(fluids, &fluids->all[queue[place].id]);
        sift_down(queue, count, place);
    }
    while (count > 0) {
        const double level = level_of(fluids, &fluids->all[queue->id]);
        if (level <= queue->level * (1 + SAME_LEVEL)) {
            freeze(fluids, queue->id, level, now_ps, timers);
            *queue = queue[--count];
        } else {
            queue->level = level;
        }
        sift_down(queue, count, 0);
    }
}

static void add_demand(Fluids *fluids, const LinkLoads *loads, double rate)
{
    for (const LinkLoad *load = loads->links; load < loads->links + loads->count; load++) {
        fluids->links[load->link].excess += rate * load->ps_per_byte;
    }
}

/* Of the busiest of these links, were this rate added; at least 1. */
static double overload(const Fluids *fluids, const LinkLoads *loads, double rate)
{
    double excess = 0;
    for (const LinkLoad *load = loads->links; load < loads->links + loads->count; load++) {
        excess = MAX(excess, fluids->links[load->link].excess + rate * load->ps_per_byte);
    }
    return 1 + excess;
}

static void choose_routes(Fluids *fluids, uint32_t id, SimTime now_ps)
{
    const Fluid *fluid = &fluids->all[id];
    const FluidSpec *spec = &fluid->spec;
    if (!fluid->running || spec->other_loads == NULL) {
        return;
    }
    const double rate = spec->bytes / spec->least_ps;
    add_demand(fluids, spec->loads, -fluid->top_rate);
    const bool moves = overload(fluids, spec->other_loads, rate) * (1 + WORTH_MOVING) <
                       overload(fluids, spec->loads, rate);
    add_demand(fluids, spec->loads, fluid->top_rate);
    if (moves) {
        swap_routes(fluids, id, now_ps);
    }
}

void fluids_settle(Fluids *fluids, SimTime now_ps, EventHeap *timers)
{
    for (uint32_t i = 0; i < fluids->stale.count; i++) {
        choose_routes(fluids, fluids->stale.items[i], now_ps);
    }
    fluids->visit++;
    fluids->last_reach = fluids->stale.count > 0 ? 0 : fluids->last_reach;
    for (uint32_t i = 0; i < fluids->stale.count; i++) {
        Fluid *fluid = &fluids->all[fluids->stale.items[i]];
        fluid->stale = false;
        if (!fluid->running || fluid->visit == fluids->visit) {
            continue;
        }
        const uint32_t classes = find_component(fluids, fluids->stale.items[i]);
        fluids->last_reach = MAX(fluids->last_reach, fluids->component.count);
        for (int32_t served = g_bit_nth_msf(classes, -1); served >= 0;
             served = g_bit_nth_msf(classes, served)) {
            fill_class(fluids, served, now_ps, timers);
        }
    }
    fluids->stale.count = 0;
    fluids->settle_by_ps = TIME_NEVER;
}

void fluids_settle_soon(Fluids *fluids, SimTime now_ps, EventHeap *timers)
{
    if (fluids->last_reach < MANY_FLUIDS || event_heap_next_ps(timers) >= fluids->settle_by_ps) {
        fluids_settle(fluids, now_ps, timers);
    }
}
