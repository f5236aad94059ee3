/* Resolves each module's part of a setup in turn, cheapest first, so that mistakes show at once. */
#include "network/plugin.h"
#include "setup/setup.h"

#include "formats/fabric/fabric_file.h"
#include "setup/goal_algorithm.h"
#include "setup/keys.h"
#include "setup/side_jobs.h"
#include "topology/fault_schedule.h"

static bool resolve_import(Setup *setup, JobSetup *job, GError **error)
{
    if (workload_is_given(&job->workload)) {
        return fail_input(error, "both a model and trace.file are given: remove one, for instance "
                                 "with --set model=null");
    }
    job->imported =
        import_trace(&job->import, (uint32_t)job->workload.layout.world_size, &setup->gpu, error);
    if (job->imported == NULL) {
        return false;
    }
    job->workload.layout.world_size = (int32_t)job->imported->trace->rank_count;
    setup_add_notes(setup, job->imported->notes);
    /* A profile's kernels were timed beside their collectives already. */
    if (job->imported->format == TRACE_FORMAT_KINETO && setup->job_count == 1 &&
        !g_ptr_array_find_with_equal_func(setup->given_keys, "overlap.slowdown", g_str_equal,
                                          NULL)) {
        setup->replay.overlap_slowdown = 0;
    }
    if (job->measured_step_s == 0 && job->import.compute_scale == 1) {
        job->measured_step_s = MIN(job->imported->recorded_step_s, 86400);
    }
    return true;
}

static bool resolve_job(Setup *setup, JobSetup *job, GError **error)
{
    job->workload.gpu = setup->gpu;
    if (setup->purpose != SETUP_FOR_TRACE && !placement_resolve(&job->placement, error)) {
        return false;
    }
    if (!setup_runs_workload(setup, job)) {
        return true;
    }
    if (job->import.file != NULL) {
        return resolve_import(setup, job, error);
    }
    if (!workload_is_given(&job->workload) && setup->has_flows) {
        return fail_input(error,
                          "model is missing: without one, the keys flows.* are for `weft flows`");
    }
    if (!workload_is_given(&job->workload)) {
        return fail_input(error, "model is missing: give a setup file, a preset (--set "
                                 "model=gpt-7b) or a trace");
    }
    if (!workload_resolve(&job->workload, error)) {
        return false;
    }
    workload_note_idle_keys(&job->workload, setup->notes);
    return true;
}

static bool check_run(const Setup *setup, GError **error)
{
    if (setup->purpose == SETUP_FOR_RUN && g_strcmp0(setup->scenario, "bench") == 0) {
        return fail_input(error, "the keys bench.* are for `weft bench`: run that, or remove them");
    }
    if (setup->jobs[0].background) {
        return fail_input(error, "background is true of the first job, which is the one measured: "
                                 "put background traffic under \"jobs\", after it");
    }
    const IntList *slow = &setup->replay.slow_ranks;
    const int32_t ranks = setup->jobs[0].workload.layout.world_size;
    for (uint32_t i = 0; i < slow->count; i++) {
        if (slow->values[i] >= ranks) {
            return fail_input(error, "rank %d is to be slow, but world_size is %d", slow->values[i],
                              ranks);
        }
    }
    return true;
}

static uint32_t needed_hosts(const Setup *setup)
{
    g_autofree PlacedJob *jobs = g_new(PlacedJob, setup->job_count);
    for (uint32_t i = 0; i < setup->job_count; i++) {
        jobs[i] = job_to_place(&setup->jobs[i]);
    }
    return placement_hosts_needed(&setup->server, jobs, setup->job_count);
}

static bool has_priorities(const JobSetup *job)
{
    const Trace *trace = job->imported != NULL ? job->imported->trace : NULL;
    for (uint32_t i = 0; trace != NULL && i < trace->communicators->len; i++) {
        if (trace_communicator(trace, i)->priority > 0) {
            return true;
        }
    }
    return job->workload.layout.overlap.priority;
}

static void provide_traffic_classes(Setup *setup)
{
    for (const JobSetup *job = setup->jobs; job < setup->jobs + setup->job_count; job++) {
        if (setup_runs_workload(setup, job) && has_priorities(job) &&
            setup->network.traffic_classes < 2) {
            setup->network.traffic_classes = 2;
            g_ptr_array_add(
                setup->notes,
                g_strdup_printf("%s needs two traffic classes, so network.traffic_classes is 2",
                                job->imported != NULL ? "the trace's priority"
                                                      : "overlap.priority"));
        }
    }
}

static void note_straddling_groups(Setup *setup)
{
    for (const JobSetup *job = setup->jobs; job < setup->jobs + setup->job_count; job++) {
        char *warning =
            setup_runs_workload(setup, job) && job->imported == NULL
                ? workload_domain_warning(&job->workload, server_usable_gpus(&setup->server))
                : NULL;
        if (warning != NULL) {
            g_ptr_array_add(setup->notes, warning);
        }
    }
}

static bool build_topology(Setup *setup, GError **error)
{
    TopologyConfig *config = &setup->topology;
    g_autoptr(FileGraph) graph =
        config->file != NULL ? fabric_file_read(config, &setup->server, error) : NULL;
    config->graph = graph;
    config->route_set = network_config_route_set(&setup->network);
    if ((config->file == NULL || graph != NULL) && server_resolve(&setup->server, error) &&
        topology_resolve(config, &setup->server, needed_hosts(setup), error)) {
        setup->fabric = topology_new(config, &setup->server, (uint64_t)setup->seed, error);
    }
    config->graph = NULL;
    return setup->fabric != NULL;
}

static bool make_bill(Setup *setup, GError **error)
{
    g_autoptr(PriceList) list = price_list_read(setup->topology.prices.list, error);
    if (list == NULL) {
        return false;
    }
    if (list->note != NULL) {
        g_ptr_array_add(setup->notes, g_strdup(list->note));
    }
    setup->bill = bill_new(setup->fabric, &setup->topology, list, error);
    return setup->bill != NULL;
}

static bool check_events(const Setup *setup, GError **error)
{
    const FaultSchedule *schedule = setup->fabric->faults;
    const uint32_t ranks = (uint32_t)setup->jobs[0].workload.layout.world_size;
    for (uint32_t i = 0; schedule != NULL && i < schedule->count; i++) {
        const GArray *named = schedule->faults[i].ranks;
        if (named->len > 0 && g_array_index(named, uint32_t, named->len - 1) >= ranks) {
            return fail_input(
                error, "faults.events.%s.ranks: there is no rank %u; world_size is %u",
                schedule->faults[i].name, g_array_index(named, uint32_t, named->len - 1), ranks);
        }
    }
    return true;
}

static void note_empty_sites(Setup *setup)
{
    const Topology *fabric = setup->fabric;
    const uint32_t sites = (uint32_t)ceil_div(needed_hosts(setup), fabric->site_hosts);
    if (sites > 0 && sites < fabric->site_count && setup->jobs[0].placement.servers.count == 0) {
        g_ptr_array_add(setup->notes,
                        g_strdup_printf("sites fill in order, and the jobs need only %u of the %u, "
                                        "which have %u NICs each",
                                        sites, fabric->site_count, fabric->site_hosts));
    }
}

static bool resolve_fabric(Setup *setup, GError **error)
{
    provide_traffic_classes(setup);
    if (!goal_algorithm_load(&setup->collectives, &setup->goal_algorithm, setup->notes, error) ||
        !collective_config_resolve(&setup->collectives, error) || !build_topology(setup, error) ||
        !make_bill(setup, error)) {
        return false;
    }
    note_straddling_groups(setup);
    note_empty_sites(setup);
    if (setup->fabric->note != NULL) {
        g_ptr_array_add(setup->notes, g_strdup(setup->fabric->note));
    }
    if (!network_config_resolve(&setup->network, setup->fabric, error)) {
        return false;
    }
    network_config_notes(&setup->network, setup->fabric, setup->notes);
    return true;
}

/* With no world_size, the collective takes every GPU of the fabric that no other job does. */
static bool resolve_bench(Setup *setup, GError **error)
{
    int32_t *ranks = &setup->jobs[0].workload.layout.world_size;
    if (*ranks == 0) {
        const uint32_t taken = MIN(needed_hosts(setup), setup->fabric->host_count);
        const int64_t gpus = (int64_t)(setup->fabric->host_count - taken) * setup->server.gpus /
                             setup->server.nics * server_usable_gpus(&setup->server) /
                             setup->server.domain_gpus;
        if (gpus < 1 || gpus > MAX_WORLD_SIZE) {
            return fail_input(error, "world_size is missing: say how many ranks take part");
        }
        *ranks = (int32_t)gpus;
    }
    if (!check_run(setup, error)) {
        return false;
    }
    setup->scenario = "bench";
    return bench_config_resolve(&setup->bench, *ranks, error);
}

/* Whether a shared key, or one of the first job, is a number other than its default. */
static bool is_changed(const Setup *setup, const char *key)
{
    const KeyGroup *group = NULL;
    const Param *param = keys_find(key, &group);
    g_autoptr(cJSON) value = param_to_json(param, key_holder(group, param, setup, setup->jobs));
    return cJSON_GetNumberValue(value) != g_ascii_strtod(param->fallback, NULL);
}

void setup_note_fluid_losses(const Setup *setup)
{
    if (fault_schedule_takes_links_down(setup->fabric->faults)) {
        g_ptr_array_add(setup->notes, g_strdup(FLUID_OUTAGE_NOTE));
    }
    if (fidelity_of(&setup->replay.fidelity)->packet_limit == fidelity_no_packets &&
        setup->network.loss_rate > 0) {
        g_ptr_array_add(
            setup->notes,
            g_strdup("fluids make one draw of the timeouts that network.loss_rate causes, "
                     "and pay nothing for what is sent again, so they are too quick where "
                     "many packets are lost: set fidelity=sampled"));
    }
}

static void note_idle_keys(Setup *setup)
{
    const Fidelity *fidelity = fidelity_of(&setup->replay.fidelity);
    const bool blind = fidelity->ideal_fabric;
    const bool no_packets = fidelity->packet_limit == fidelity_no_packets;
    const bool bench = setup->purpose == SETUP_FOR_BENCH;
    const bool only_bench = bench && (setup->job_count == 1 || setup->jobs[1].side);
    if (only_bench) {
        setup_note_idle_training_keys(setup);
    }
    if (!blind && !fidelity->every_packet) {
        setup_note_fluid_losses(setup);
    }
    const char *software = setup->jobs[0].software;
    const struct {
        bool idle;
        const char *note;
    } cases[] = {
        {setup->jobs[0].imported == NULL && is_changed(setup, "trace.compute_scale"),
         "trace.compute_scale has no effect without a trace"},
        {setup->replay.slow_ranks.count == 0 && is_changed(setup, "faults.slow_rank_factor"),
         "faults.slow_rank_factor has no effect without faults.slow_ranks"},
        {setup->fabric->slowed_links == 0 && is_changed(setup, "network.slowed.rate"),
         "network.slowed.rate has no effect, as no link is slowed"},
        {only_bench && setup->replay.jitter > 0,
         "a bench computes nothing, so faults.compute_jitter has no effect"},
        {setup->checkpoint.every_steps > 0 && (bench || setup->replay.steps == 1),
         "checkpoint.every_steps has no effect on a single step"},
        {bench && setup->replay.steps > 1, "a bench has no steps, so `steps` has no effect"},
        {bench && fault_schedule_changes_ranks(setup->fabric->faults),
         "a bench computes nothing, so slowing its ranks in faults.events has no effect"},
        {blind && fault_schedule_changes_links(setup->fabric->faults),
         "faults.events on links and switches have no effect at fidelity analytic: set "
         "fidelity=flow"},
        {blind && setup->network.loss_rate > 0,
         "network.loss_rate has no effect at fidelity analytic"},
        {no_packets && *plugins_digest() != '\0',
         "a plug-in acts on packets, and this fidelity simulates none: set fidelity=sampled"},
        {blind && (setup->fabric->failed_links > 0 || setup->fabric->slowed_links > 0 ||
                   setup->job_count > 1 || is_changed(setup, "network.oversubscription")),
         "at fidelity analytic the fabric never blocks, so oversubscription, faults between "
         "switches and other jobs cost nothing"},
        {blind && setup->fabric->site_count > 1,
         "at fidelity analytic the links between sites cost nothing, whatever their rate and "
         "length: set fidelity=flow"},
        {software != NULL && g_str_has_suffix(software, "-fsdp") &&
             setup->jobs[0].workload.layout.sharding == SHARD_OPTIMIZER &&
             setup->jobs[0].imported == NULL,
         "software sets kernels and the host, not sharding, so this run shards only the optimizer: "
         "for FSDP set framework=fsdp"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (cases[i].idle) {
            g_ptr_array_add(setup->notes, g_strdup(cases[i].note));
        }
    }
}

static bool resolve_all(Setup *setup, GError **error)
{
    for (uint32_t i = 0; i < setup->job_count; i++) {
        if (!resolve_job(setup, &setup->jobs[i], error)) {
            if (setup->jobs[i].name != NULL) {
                g_prefix_error(error, "jobs.%s: ", setup->jobs[i].name);
            }
            return false;
        }
    }
    const bool bench = setup->purpose == SETUP_FOR_BENCH;
    const bool run = setup->purpose == SETUP_FOR_RUN;
    return (!run || check_run(setup, error)) && (!(run || bench) || side_jobs_add(setup, error)) &&
           (setup->purpose == SETUP_FOR_TRACE || resolve_fabric(setup, error)) &&
           (!bench || resolve_bench(setup, error)) && side_jobs_resolve(setup, error) &&
           (setup->purpose == SETUP_FOR_TRACE || check_events(setup, error));
}

bool setup_resolve(Setup *setup, SetupPurpose purpose, GError **error)
{
    setup->purpose = purpose;
    const bool resolved = resolve_all(setup, error);
    if (!resolved && setup->source != NULL) {
        g_prefix_error(error, "%s: ", setup->source);
    }
    if (resolved && (purpose == SETUP_FOR_RUN || purpose == SETUP_FOR_BENCH)) {
        note_idle_keys(setup);
    }
    return resolved;
}

Setup *setup_load(const char *path, char *const *sets, SetupPurpose purpose, GError **error)
{
    g_autoptr(Document) document = document_load(path, sets, error);
    g_autoptr(Setup) setup = document == NULL ? NULL : setup_new(document, error);
    return setup != NULL && setup_resolve(setup, purpose, error) ? g_steal_pointer(&setup) : NULL;
}
