#include "run/bench.h"

typedef struct {
    const Setup *setup;
    const RunOptions *options;
    Cluster *cluster;
    JobStep *neighbours; /* by job; the first is unused */
    Job *jobs;
    RunRecord *record;
} Bench;

static void bench_clear(Bench *bench)
{
    for (uint32_t job = 1; bench->neighbours != NULL && job < bench->setup->job_count; job++) {
        job_step_clear(&bench->neighbours[job]);
    }
    g_free(bench->neighbours);
    g_free(bench->jobs);
    cluster_free(bench->cluster);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static bool bench_start(Bench *bench, RunRecord *record, const RunOptions *options, GError **error)
{
    const Setup *setup = record->setup;
    *bench = (Bench){.setup = setup, .options = options, .record = record};
    bench->cluster = cluster_new(setup, bench->options->threads, error);
    if (bench->cluster == NULL) {
        return false;
    }
    bench->neighbours = g_new0(JobStep, setup->job_count);
    bench->jobs = g_new0(Job, setup->job_count);
    for (uint32_t job = 1; job < setup->job_count; job++) {
        bench->neighbours[job] = job_step_make(setup, job);
        bench->jobs[job] = run_job(setup, bench->cluster, job, bench->neighbours[job].trace);
    }
    return true;
}

static uint32_t rank_count(const Setup *setup)
{
    return (uint32_t)setup->jobs[0].workload.layout.world_size;
}

static uint32_t group_size(const Setup *setup)
{
    return setup->bench.collective == COLLECTIVE_SEND
               ? 2
               : rank_count(setup) / (uint32_t)setup->bench.groups;
}

static uint32_t rank_of(const Setup *setup, uint32_t group, uint32_t member)
{
    const uint32_t groups = (uint32_t)setup->bench.groups;
    const bool receiver = setup->bench.collective == COLLECTIVE_SEND && member == 1;
    return group + (receiver ? rank_count(setup) - groups : member * groups);
}

/* NULL if they are equal. */
static double *list_shares(const Setup *setup)
{
    const IntList *weights = &setup->bench.weights;
    if (weights->count == 0) {
        return NULL;
    }
    const uint32_t size = group_size(setup);
    double sum = 0;
    for (uint32_t member = 0; member < size; member++) {
        sum += weights->values[member % weights->count];
    }
    double *shares = g_new(double, size);
    for (uint32_t member = 0; member < size; member++) {
        shares[member] = weights->values[member % weights->count] / sum;
    }
    return shares;
}

CollectiveCost bench_cost(const Setup *setup, const Cluster *cluster, int64_t bytes)
{
    const uint32_t size = group_size(setup);
    g_autofree uint32_t *gpus = g_new(uint32_t, size);
    g_autofree double *shares = list_shares(setup);
    for (uint32_t member = 0; member < size; member++) {
        gpus[member] = cluster->jobs[0].gpu_of_rank[rank_of(setup, 0, member)];
    }
    const Collective collective = {.kind = setup->bench.collective,
                                   .bytes = bytes,
                                   .gpus = gpus,
                                   .size = size,
                                   .shares = shares};
    return collective_cost(&cluster->machine, &collective);
}

static uint32_t add_program(Trace *trace, const char *name, const Op *op)
{
    uint32_t block = trace_add_block(trace, op, 1);
    return trace_add_program(trace, &(Program){.name = name, .streams = &block, .stream_count = 1});
}

static Trace *make_trace(const Setup *setup, int64_t bytes)
{
    const uint32_t groups = (uint32_t)setup->bench.groups;
    const uint32_t size = group_size(setup);
    g_autofree uint32_t *ranks = g_new(uint32_t, groups * size);
    for (uint32_t index = 0; index < groups * size; index++) {
        ranks[index] = rank_of(setup, index / size, index % size);
    }
    Trace *trace = trace_new(rank_count(setup));
    const Communicator world = {.name = "bench",
                                .dimension = DIMENSION_OTHER,
                                .group_count = groups,
                                .group_size = size,
                                .ranks = ranks};
    g_autofree double *shares = list_shares(setup);
    const Op op = {.kind = OP_COLLECTIVE,
                   .target = trace_add_communicator(trace, &world),
                   .collective = setup->bench.collective,
                   .bytes = bytes,
                   .shares = shares == NULL ? 0 : trace_add_shares(trace, shares, size)};
    add_program(trace, "member", &op);
    if (groups * size < trace->rank_count) {
        const uint32_t bystander = add_program(trace, "bystander", &(Op){.kind = OP_IDLE});
        for (uint32_t rank = groups; rank < trace->rank_count - groups; rank++) {
            trace->program_of_rank[rank] = bystander;
        }
    }
    return trace;
}

static BenchRow make_row(const Bench *bench, int64_t bytes, const JobOutcome *outcome)
{
    const Setup *setup = bench->setup;
    const CollectiveCost cost = bench_cost(setup, bench->cluster, bytes);
    const double seconds = time_to_s(MAX(outcome->step_ps, 1));
    const double gb_per_s = (double)bytes / seconds / 1e9;
    return (BenchRow){.bytes = bytes,
                      .time_us = time_to_us(outcome->step_ps),
                      .time_ci95_us = time_to_us(outcome->step_ci95_ps),
                      .algorithm_gb_per_s = gb_per_s,
                      .bus_gb_per_s = gb_per_s * collective_bus_factor(setup->bench.collective,
                                                                       group_size(setup)),
                      .fabric_penalty_us = time_to_us(outcome->fabric_penalty_ps),
                      .nic_utilisation = (double)cost.nic_bytes /
                                         bench->cluster->machine.link_bytes_per_s / seconds,
                      .nvlink_utilisation =
                          (double)cost.scale_up_bytes /
                          machine_nominal_scale_up_bytes_per_s(&bench->cluster->machine) / seconds,
                      .algorithm = collective_algorithm_name(cost.algorithm),
                      .protocol = protocol_names[cost.protocol]};
}

static bool add_slowdown(Replay replay, BenchRow *row, GError **error)
{
    replay.job_count = 1;
    replay.stats = NULL;
    g_autoptr(ReplayOutcome) alone = replay_run(&replay, error);
    if (alone == NULL) {
        return false;
    }
    row->alone_time_us = time_to_us(MAX(alone->jobs[0].step_ps, 1));
    return true;
}

static bool add_row(Bench *bench, int64_t bytes, GArray *rows, GError **error)
{
    const Setup *setup = bench->setup;
    g_autoptr(Trace) trace = make_trace(setup, bytes);
    bench->jobs[0] = run_job(setup, bench->cluster, 0, trace);
    Replay replay = run_describe_replay(setup, bench->cluster, bench->jobs);
    ReplayConfig once = setup->replay;
    once.steps = 1;
    replay.config = &once;
    replay.stats = bench->record->stats;
    replay.observer = bench->options->observer;
    g_autoptr(ReplayOutcome) outcome = replay_run(&replay, error);
    if (outcome == NULL) {
        return false;
    }
    bench->record->duration_ps += outcome->jobs[0].step_ps;
    bench->record->packets_simulated += outcome->data_packets_simulated;
    bench->record->packets_represented += outcome->data_packets_represented;
    if (outcome->warning != NULL) {
        run_record_warn(bench->record, "at %" G_GINT64_FORMAT " bytes, %s", bytes,
                        outcome->warning);
    }
    const BenchRow row = make_row(bench, bytes, &outcome->jobs[0]);
    g_array_append_val(rows, row);
    return setup->job_count == 1 ||
           add_slowdown(replay, &g_array_index(rows, BenchRow, rows->len - 1), error);
}

/* Leaves out the sizes at which `only` is not what runs, unless that is ALGORITHM_AUTO. */
static GArray *sweep_sizes(Bench *bench, int32_t only, GError **error)
{
    const BenchConfig *config = &bench->setup->bench;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(BenchRow));
    for (int64_t bytes = config->bytes; bytes >= 0; bytes = bench_next_bytes(config, bytes)) {
        const bool wanted = only == ALGORITHM_AUTO ||
                            bench_cost(bench->setup, bench->cluster, bytes).algorithm == only;
        if (wanted && !add_row(bench, bytes, rows, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&rows);
}

/* A key that cannot act is said so, since the result would pass for the one asked for. */
static void add_warnings(const Bench *bench)
{
    const Setup *setup = bench->setup;
    const CollectiveConfig *config = &setup->collectives;
    const CollectiveCost cost = bench_cost(setup, bench->cluster, setup->bench.max_bytes);
    const char *collective = collective_kind_names[setup->bench.collective];
    if (config->algorithm != ALGORITHM_AUTO && config->algorithm != cost.algorithm) {
        run_record_warn(bench->record,
                        "collectives.algorithm %s cannot run %s on these ranks, so %s ran",
                        collective_algorithm_name(config->algorithm), collective,
                        collective_algorithm_name(cost.algorithm));
    }
    if (config->protocol != PROTOCOL_AUTO && config->protocol != cost.protocol) {
        run_record_warn(bench->record, "%s has no protocol %s, so %s ran", collective,
                        protocol_names[config->protocol], protocol_names[cost.protocol]);
    }
}

/* Each size starts at time 0, so only the use of links adds up over a sweep. */
static bool check_tables(const Setup *setup, const TablePaths *tables, GError **error)
{
    const bool over_time = tables != NULL && (tables->flows != NULL || tables->queues != NULL ||
                                              tables->rates != NULL);
    return !over_time || bench_next_bytes(&setup->bench, setup->bench.bytes) < 0 ||
           fail_input(error, "a table of flows, queues or rates is for one size: give bench.bytes "
                             "(--bytes) and no bench.max_bytes");
}

BenchResult *bench_run(const Setup *setup, const RunOptions *options, GError **error)
{
    static const RunOptions defaults = {0};
    options = options != NULL ? options : &defaults;
    g_autoptr(BenchResult) result = g_new0(BenchResult, 1);
    RunRecord *record = &result->record;
    *record = run_record_start(setup, options->brief);
    g_auto(Bench) bench = {0};
    if (!bench_start(&bench, record, options, error) ||
        !check_tables(setup, options->tables, error)) {
        return NULL;
    }
    result->ranks = group_size(setup);
    result->rows = sweep_sizes(&bench, ALGORITHM_AUTO, error);
    if (result->rows == NULL ||
        (options->tables != NULL &&
         !tables_write(options->tables, setup, record->stats, record->duration_ps, error))) {
        return NULL;
    }
    add_warnings(&bench);
    run_record_warn_of_late_events(record, record->duration_ps);
    run_record_finish(record);
    return g_steal_pointer(&result);
}

void bench_result_free(BenchResult *result)
{
    if (result != NULL) {
        run_record_clear(&result->record);
        g_clear_pointer(&result->rows, g_array_unref);
        g_clear_pointer(&result->by_algorithm, g_ptr_array_unref);
        g_free(result);
    }
}

bool bench_run_each_algorithm(BenchResult *result, const RunOptions *options, GError **error)
{
    result->by_algorithm = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int32_t kind = ALGORITHM_AUTO + 1; collective_algorithms[kind] != NULL; kind++) {
        Setup forced = *result->record.setup;
        forced.collectives.algorithm = kind;
        if (!collective_config_resolve(&forced.collectives, NULL)) {
            continue;
        }
        g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
        RunRecord record = {.setup = &forced, .warnings = warnings};
        g_auto(Bench) bench = {0};
        g_autoptr(GArray) rows =
            bench_start(&bench, &record, options, error) ? sweep_sizes(&bench, kind, error) : NULL;
        if (rows == NULL) {
            return false;
        }
        for (guint i = 0; i < warnings->len; i++) {
            run_record_warn(&result->record, "in the plot, for %s %s",
                            collective_algorithm_name(kind), (const char *)warnings->pdata[i]);
        }
        if (rows->len > 0) {
            g_ptr_array_add(result->by_algorithm, g_steal_pointer(&rows));
        }
    }
    return true;
}
