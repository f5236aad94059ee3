#include "network/sampled/probe.h"

#include "core/keymap.h"

#include <math.h>

/* A link joins its users if it is this busy, as a share of the busiest that the target uses. */
#define BUSY_SHARE 0.8
/* Congestion control needs a few round trips to do anything. */
#define LEAST_ROUND_TRIPS 4
/* A whole target is preceded by at most this many of its group's earlier operations. */
#define MOST_EARLIER 31
/* The first of them, and this share of the rest, are not measured. */
#define WARM_UP_SHARE 0.3
#define SHORTER_SHARE 0.25

/* An operation of one group, from the start of its plan to its end. */
typedef struct {
    Window time;
    uint32_t group;
    uint32_t spec;
    uint32_t comm;
    uint32_t domain; /* of the group's first member */
} Instance;

typedef struct {
    const FlowModel *model;
    FlowTraffic *traffic;
    const GArray *log;
    bool *region; /* by group */
    bool cuts_target;
} Cutter;

static Window overlap(Window one, Window other)
{
    return (Window){MAX(one.start_ps, other.start_ps), MIN(one.end_ps, other.end_ps)};
}

static double share_inside(const Instance *instance, Window window)
{
    return fmax(0, window_length_ps(overlap(instance->time, window))) /
           window_length_ps(instance->time);
}

static const CollectiveCost *cost_of(const Cutter *cutter, uint32_t group, uint32_t spec)
{
    return &cutter->model->job_index->groups[group].costs[spec];
}

static const Partitioning *classes_of(const Cutter *cutter)
{
    return &cutter->model->symmetry->classes->groups;
}

static Window time_of(const Cutter *cutter, const OperationRecord *record)
{
    const uint32_t group = classes_of(cutter)->first[record->group_class];
    const SimTime start_ps = record->start_ps + cost_of(cutter, group, record->spec)->launch_ps;
    return (Window){MIN(start_ps, record->end_ps - 1), record->end_ps};
}

/* Those that reach into the window: of all groups, or of the region's. */
static GArray *list_instances(const Cutter *cutter, Window window, bool in_region)
{
    const JobIndex *job_index = cutter->model->job_index;
    const Partitioning *classes = classes_of(cutter);
    g_autofree uint32_t *next_in_class = g_new(uint32_t, job_index->group_count);
    g_autofree uint32_t *first_in_class = g_new0(uint32_t, classes->count);
    for (uint32_t group = job_index->group_count; group-- > 0;) {
        if (!in_region || cutter->region[group]) {
            next_in_class[group] = first_in_class[classes->class_of[group]];
            first_in_class[classes->class_of[group]] = group + 1;
        }
    }
    GArray *instances = g_array_new(FALSE, FALSE, sizeof(Instance));
    for (guint i = 0; i < cutter->log->len; i++) {
        const OperationRecord *record = &g_array_index(cutter->log, OperationRecord, i);
        if (record->end_ps <= window.start_ps || record->start_ps >= window.end_ps) {
            continue;
        }
        const Window time = time_of(cutter, record);
        for (uint32_t at = first_in_class[record->group_class];
             at != 0 && time.start_ps < window.end_ps; at = next_in_class[at - 1]) {
            const uint32_t gpu = job_index->ranks[job_index_member(job_index, at - 1, 0)].gpu;
            const Instance instance = {time, at - 1, record->spec, job_index->groups[at - 1].comm,
                                       server_domain_of_gpu(&job_index->set.machine.server, gpu)};
            g_array_append_val(instances, instance);
        }
    }
    return instances;
}

static double bytes_inside(const Cutter *cutter, const Instance *instance, Window window)
{
    return share_inside(instance, window) *
           (double)cost_of(cutter, instance->group, instance->spec)->fabric_bytes;
}

static double count_packets(const Cutter *cutter, const GArray *instances, const bool *region,
                            Window window)
{
    double bytes = 0;
    for (guint i = 0; i < instances->len; i++) {
        const Instance *instance = &g_array_index(instances, Instance, i);
        bytes += region[instance->group] ? bytes_inside(cutter, instance, window) : 0;
    }
    return bytes / (double)cutter->model->job_index->set.mtu_bytes;
}

static double region_packets(const Cutter *cutter, Window window)
{
    g_autoptr(GArray) instances = list_instances(cutter, window, true);
    return count_packets(cutter, instances, cutter->region, window);
}

static const LinkLoads *loads_of(const Cutter *cutter, uint32_t group, uint32_t spec)
{
    const FlowTraffic *traffic = cutter->traffic;
    return flow_traffic_loads(traffic, group, flow_traffic_routing(traffic, group, spec));
}

/* By link: for how long it sends in the window. The caller frees them. */
static double *find_busy_ps(const Cutter *cutter, const GArray *instances, Window window)
{
    double *busy_ps = g_new0(double, flow_traffic_link_count(cutter->traffic));
    for (guint i = 0; i < instances->len; i++) {
        const Instance *instance = &g_array_index(instances, Instance, i);
        const LinkLoads *loads = loads_of(cutter, instance->group, instance->spec);
        const double bytes = bytes_inside(cutter, instance, window);
        for (uint32_t k = 0; k < loads->count; k++) {
            busy_ps[loads->links[k].link] += bytes * loads->links[k].ps_per_byte;
        }
    }
    return busy_ps;
}

/* Adds the groups that use a link marked in `busy_ps`, after marking the region's busy links by a
 * negative time. Returns whether there were any. */
static bool add_neighbours(const Cutter *cutter, const GArray *instances, double *busy_ps,
                           double least_busy_ps, bool *region)
{
    const Instance *all = (const Instance *)instances->data;
    for (guint i = 0; i < instances->len; i++) {
        const LinkLoads *loads = loads_of(cutter, all[i].group, all[i].spec);
        for (uint32_t k = 0; region[all[i].group] && k < loads->count; k++) {
            if (busy_ps[loads->links[k].link] >= least_busy_ps) {
                busy_ps[loads->links[k].link] = -1;
            }
        }
    }
    bool added = false;
    for (guint i = 0; i < instances->len; i++) {
        const LinkLoads *loads = loads_of(cutter, all[i].group, all[i].spec);
        for (uint32_t k = 0; !region[all[i].group] && k < loads->count; k++) {
            region[all[i].group] = busy_ps[loads->links[k].link] < 0;
            added |= region[all[i].group];
        }
    }
    return added;
}

/* The target's own neighbours on busy links always join it. While the packets last, so do theirs,
 * then those on any link, and then all groups. */
static void find_region(const Cutter *cutter, const Instance *target, Window window,
                        double most_packets)
{
    const uint32_t group_count = cutter->model->job_index->group_count;
    g_autoptr(GArray) instances = list_instances(cutter, window, false);
    g_autofree double *busy_ps = find_busy_ps(cutter, instances, window);
    const LinkLoads *loads = loads_of(cutter, target->group, target->spec);
    double least_busy_ps = 0;
    for (uint32_t i = 0; i < loads->count; i++) {
        least_busy_ps = fmax(least_busy_ps, BUSY_SHARE * busy_ps[loads->links[i].link]);
    }
    cutter->region[target->group] = true;
    add_neighbours(cutter, instances, busy_ps, least_busy_ps, cutter->region);
    g_autofree bool *wider = g_memdup2(cutter->region, group_count);
    const double least_ps[] = {least_busy_ps, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(least_ps); i++) {
        while (add_neighbours(cutter, instances, busy_ps, least_ps[i], wider)) {
            if (count_packets(cutter, instances, wider, window) > most_packets) {
                return;
            }
            memcpy(cutter->region, wider, group_count);
        }
    }
    memset(wider, true, group_count);
    if (2 * count_packets(cutter, instances, wider, window) <= most_packets) {
        memcpy(cutter->region, wider, group_count);
    }
}

static Window random_part(Window whole, double part_ps, Random *random)
{
    if (part_ps >= window_length_ps(whole)) {
        return whole;
    }
    const SimTime start_ps =
        whole.start_ps + time_round(random_unit(random) * (window_length_ps(whole) - part_ps));
    return (Window){start_ps, start_ps + MAX(1, time_round(part_ps))};
}

/* To the end of the last of the region that starts with the target. */
static Window whole_batch(const Cutter *cutter, const Instance *target)
{
    g_autoptr(GArray) instances = list_instances(cutter, target->time, true);
    Window window = target->time;
    for (guint i = 0; i < instances->len; i++) {
        const Instance *other = &g_array_index(instances, Instance, i);
        if (other->comm == target->comm && other->time.start_ps == target->time.start_ps) {
            window.end_ps = MAX(window.end_ps, other->time.end_ps);
        }
    }
    return window;
}

/* Connections and switches keep their state from one operation to the next, so the window takes in
 * the group's earlier ones, as far as the packets last. Returns when the warm-up ends. */
static SimTime add_earlier(const Cutter *cutter, uint32_t target, double most_packets,
                           Window *window)
{
    const OperationRecord *records = (const OperationRecord *)cutter->log->data;
    Window earlier[MOST_EARLIER];
    int found = 0;
    for (uint32_t at = target; at-- > 0 && found < MOST_EARLIER;) {
        if (records[at].group_class == records[target].group_class) {
            earlier[found++] = time_of(cutter, &records[at]);
        }
    }
    int taken = 0;
    for (int too_many = found + 1; too_many - taken > 1;) {
        const int tried = MIN(2 * taken + 1, (taken + too_many) / 2);
        const Window wider = {earlier[tried - 1].start_ps, window->end_ps};
        if (region_packets(cutter, wider) <= most_packets) {
            taken = tried;
        } else {
            too_many = tried;
        }
    }
    if (taken == 0) {
        return window->start_ps;
    }
    window->start_ps = earlier[taken - 1].start_ps;
    return earlier[taken - 1 - (int)(WARM_UP_SHARE * taken)].end_ps;
}

static gint by_batch(gconstpointer one, gconstpointer other)
{
    const Instance *a = one;
    const Instance *b = other;
    if (a->time.start_ps != b->time.start_ps) {
        return a->time.start_ps > b->time.start_ps ? 1 : -1;
    }
    return a->comm != b->comm ? (a->comm > b->comm ? 1 : -1)
                              : (a->domain > b->domain) - (a->domain < b->domain);
}

static ProbeOperation cut_operation(const Cutter *cutter, const Instance *instance, double share)
{
    TransferPlan *plan = job_index_plan(cutter->model->job_index, instance->group, instance->spec);
    for (guint i = 0; i < plan->transfers->len && share < 1; i++) {
        Transfer *transfer = &g_array_index(plan->transfers, Transfer, i);
        transfer->bytes = MAX(1, llround((double)transfer->bytes * share));
        transfer->chunk_bytes = MIN(transfer->chunk_bytes, transfer->bytes);
    }
    return (ProbeOperation){.group = instance->group,
                            .spec = instance->spec,
                            .share = share,
                            .plan = plan,
                            .fluid = flow_traffic_operation(cutter->traffic, instance->group,
                                                            instance->spec, plan, share),
                            .next = NO_OPERATION};
}

static Probe *cut(const Cutter *cutter, Window window, SimTime warm_ps, double scale)
{
    g_autoptr(GArray) instances = list_instances(cutter, window, true);
    g_array_sort(instances, by_batch);
    const Instance *all = (const Instance *)instances->data;
    g_autoptr(GHashTable) latest = keymap_new(NULL); /* by group: 1 + its last operation so far */
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){g_array_new(FALSE, FALSE, sizeof(ProbeOperation)),
                     g_array_new(FALSE, FALSE, sizeof(ProbeBatch)), NULL};
    for (guint first = 0, end = 0; first < instances->len; first = end) {
        const SimTime start_ps = MAX(all[first].time.start_ps, window.start_ps);
        ProbeBatch batch = {.first = first, .rest_ps = start_ps - window.start_ps};
        for (; end < instances->len && by_batch(&all[first], &all[end]) == 0; end++) {
            const double share = share_inside(&all[end], window);
            ProbeOperation operation = cut_operation(cutter, &all[end], share * scale);
            operation.batch = probe->batches->len;
            operation.outlasts = cutter->cuts_target && all[end].time.end_ps >= window.end_ps;

            const guint before = GPOINTER_TO_UINT(keymap_get(latest, all[end].group));
            keymap_put(latest, all[end].group, GUINT_TO_POINTER(end + 1));
            if (before != 0) {
                g_array_index(probe->operations, ProbeOperation, before - 1).next = end;
                operation.queued = start_ps - all[before - 1].time.end_ps <=
                                   cost_of(cutter, all[end].group, all[end].spec)->launch_ps;
                batch.rest_ps = MIN(batch.rest_ps, start_ps - all[before - 1].time.end_ps);
                batch.waits++;
            }
            g_array_append_val(probe->operations, operation);
            const bool fills =
                2 * share * window_length_ps(all[end].time) >= window_length_ps(window);
            batch.measured |= start_ps >= warm_ps && (2 * share >= 1 || fills);
            batch.count++;
        }
        batch.rest_ps = time_round((double)batch.rest_ps * scale);
        g_array_append_val(probe->batches, batch);
    }
    return probe;
}

static uint32_t random_member(const Partitioning *classes, uint32_t number, Random *random)
{
    uint32_t item = classes->first[number];
    for (uint32_t left = random_below(random, classes->size[number]); left > 0;) {
        left -= classes->class_of[++item] == number;
    }
    return item;
}

static double longest_software_ps(const TransferPlan *plan)
{
    SimTime longest_ps = 0;
    for (guint i = 0; i < plan->transfers->len; i++) {
        longest_ps = MAX(longest_ps, g_array_index(plan->transfers, Transfer, i).chunk_latency_ps);
    }
    return (double)longest_ps;
}

Probe *probe_new(const FlowModel *model, FlowTraffic *traffic, const GArray *log, uint32_t target,
                 ProbeLimits limits, Random *random)
{
    const JobIndex *job_index = model->job_index;
    const OperationRecord *record = &g_array_index(log, OperationRecord, target);
    g_autofree bool *region = g_new0(bool, job_index->group_count);
    Cutter cutter = {model, traffic, log, region};
    const uint32_t group = random_member(classes_of(&cutter), record->group_class, random);
    const Instance instance = {time_of(&cutter, record), group, record->spec,
                               job_index->groups[group].comm, 0};
    g_autoptr(TransferPlan) plan = job_index_plan(job_index, group, record->spec);
    const double round_trip_ps = 2 * (double)flow_traffic_latency_ps(traffic, plan);

    find_region(&cutter, &instance, instance.time, fmin(limits.packets, limits.most_packets));
    Window window = whole_batch(&cutter, &instance);
    double packets = region_packets(&cutter, window);
    const double wanted_ps = fmax(limits.round_trips * round_trip_ps,
                                  limits.hops * (round_trip_ps / 2 + longest_software_ps(plan)));
    const double wanted =
        fmax(limits.packets, packets * fmin(1, wanted_ps / window_length_ps(window)));
    if (packets <= fmin(2 * wanted, limits.most_packets)) {
        const SimTime warm_ps =
            add_earlier(&cutter, target, fmin(2 * limits.packets, limits.most_packets), &window);
        return cut(&cutter, window, warm_ps, 1);
    }
    const double allowed = fmin(wanted, limits.most_packets / (1 + SHORTER_SHARE));
    while (packets > allowed) {
        const double part_ps = window_length_ps(window) * allowed / (packets + 1);
        if (part_ps < LEAST_ROUND_TRIPS * round_trip_ps) {
            return NULL;
        }
        window = random_part(overlap(window, instance.time), part_ps, random);
        packets = region_packets(&cutter, window);
    }
    cutter.cuts_target = true;
    Probe *probe = cut(&cutter, window, window.start_ps, 1);
    probe->shorter = cut(&cutter, window, window.start_ps, SHORTER_SHARE);
    return probe;
}

void probe_free(Probe *probe)
{
    for (guint i = 0; i < probe->operations->len; i++) {
        transfer_plan_free(g_array_index(probe->operations, ProbeOperation, i).plan);
    }
    g_clear_pointer(&probe->shorter, probe_free);
    g_array_unref(probe->operations);
    g_array_unref(probe->batches);
    g_free(probe);
}
