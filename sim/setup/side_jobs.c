#include "setup/side_jobs.h"

#include "formats/htsim/matrix_read.h"
#include "setup/flows_keys.h"
#include "workload/flows/arrivals.h"
#include "workload/flows/matrix_trace.h"

#include <math.h>
#include <string.h>

#define FLOWS_JOB "flows"
#define CHECKPOINT_JOB "checkpoint"
/* Weights in bf16, and their fp32 copy with Adam's two moments. */
#define STATE_BYTES_A_PARAMETER 14
/* Arrivals repeat after about so many at each sender, unless flows.duration_us says otherwise. */
#define USUAL_ARRIVALS 16

static const Param params[] = {
    {"checkpoint.hosts", PARAM_INT, offsetof(CheckpointConfig, hosts), NULL, 1, TOPOLOGY_HOSTS_MAX,
     .help = "Storage NICs on the same fabric, to which the first job writes a checkpoint as its "
             "step starts."},
    {"checkpoint.bytes", PARAM_BYTES, offsetof(CheckpointConfig, bytes), NULL, 1, FLOW_MAX_BYTES,
     .help = "What each GPU writes; by default its even share of 14 bytes a parameter."},
    {"checkpoint.every_steps", PARAM_INT, offsetof(CheckpointConfig, every_steps), NULL, 1, 1000000,
     .help = "With `steps`, one is written in the first step and then every so many; by default in "
             "each."},
};

const ParamTable checkpoint_params = {params, G_N_ELEMENTS(params)};

static bool add_job(Setup *setup, const char *name, int32_t gpus, int32_t every_steps,
                    GError **error)
{
    for (uint32_t i = 0; i < setup->job_count; i++) {
        if (g_strcmp0(setup->jobs[i].name, name) == 0) {
            return fail_input(error, "jobs.%s has the name of the side traffic: rename it", name);
        }
    }
    setup->jobs = g_renew(JobSetup, setup->jobs, setup->job_count + 1);
    JobSetup *job = memset(&setup->jobs[setup->job_count++], 0, sizeof(JobSetup));
    job->name = g_strdup(name);
    job->side = true;
    job->every_steps = every_steps;
    job->imported = g_new(Import, 1);
    *job->imported = (Import){.notes = g_ptr_array_new()};
    job->start_ps = setup->jobs[0].start_ps;
    job->workload.layout.world_size = gpus;
    return true;
}

static bool check_flows(const FlowsConfig *config, GError **error)
{
    const char *unread = config->background.hosts > 0       ? "flows.background"
                         : config->victim                   ? "flows.victim"
                         : config->until != UNTIL_DELIVERED ? "flows.until"
                         : config->at_once != PARAM_AUTO    ? "flows.at_once"
                         : config->warmup_ps != PARAM_AUTO  ? "flows.warmup_us"
                         : config->drain_ps != PARAM_AUTO   ? "flows.drain_us"
                         : config->size_classes.count > 0   ? "flows.size_classes"
                         : config->load == 0 && flows_config_has_window(config)
                             ? "flows.duration_us without flows.load"
                             : NULL;
    return unread == NULL ||
           fail_input(error, "%s is for `weft flows`, and does not apply beside a step", unread);
}

bool side_jobs_add(Setup *setup, GError **error)
{
    const CheckpointConfig *checkpoint = &setup->checkpoint;
    if (setup->has_flows) {
        setup->flows.beside = true;
        if (!check_flows(&setup->flows, error) || !flows_config_resolve(&setup->flows, error) ||
            !add_job(setup, FLOWS_JOB, 0, 1, error)) {
            return false;
        }
    }
    if (checkpoint->hosts == 0) {
        return (checkpoint->bytes == 0 && checkpoint->every_steps == 0) ||
               fail_input(error, "checkpoint.%s needs checkpoint.hosts, to write to",
                          checkpoint->bytes > 0 ? "bytes" : "every_steps");
    }
    const Server *server = &setup->server;
    const int64_t servers =
        ceil_div(checkpoint->hosts, server->nics == PARAM_AUTO ? server->gpus : server->nics);
    return add_job(setup, CHECKPOINT_JOB, (int32_t)MIN(servers * server->gpus, INT32_MAX),
                   MAX(checkpoint->every_steps, 1), error);
}

/* The nodes of side traffic are the first job's NICs in the order of its ranks, then storage. */
static uint32_t first_job_nics(const Setup *setup)
{
    return server_host_of_gpu(&setup->server,
                              (uint32_t)setup->jobs[0].workload.layout.world_size - 1) +
           1;
}

static Matrix *checkpoint_matrix(const Setup *setup, GError **error)
{
    const JobSetup *job = &setup->jobs[0];
    const uint32_t gpus = (uint32_t)job->workload.layout.world_size;
    int64_t bytes = setup->checkpoint.bytes;
    if (bytes == 0 && setup->purpose == SETUP_FOR_RUN) {
        const WorkloadSummary summary =
            job->imported != NULL ? job->imported->summary : workload_summarize(&job->workload);
        bytes = ceil_div(summary.parameters, gpus) * STATE_BYTES_A_PARAMETER;
    }
    if (bytes == 0) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "checkpoint.bytes is missing, and the job's parameters are not known");
        return NULL;
    }
    const uint32_t nics = first_job_nics(setup);
    Matrix *matrix = matrix_new(nics + (uint32_t)setup->checkpoint.hosts);
    for (uint32_t rank = 0; rank < gpus; rank++) {
        const uint32_t nic = server_host_of_gpu(&setup->server, rank);
        matrix_add_flow(matrix, nic, nics + nic % (uint32_t)setup->checkpoint.hosts, bytes);
    }
    return matrix;
}

/* The arrivals of one period. Each sender's are spread over it as they would be. */
static Matrix *arrivals_matrix(Setup *setup, const Matrix *senders, GError **error)
{
    FlowsConfig *config = &setup->flows;
    g_autoptr(ArrivalProcess) process =
        arrival_process_new(config, senders, setup->network.mtu_bytes, setup->network.header_bytes,
                            (uint64_t)setup->seed, error);
    if (process == NULL) {
        return NULL;
    }
    const double gbps = setup->fabric->host_gbps;
    if (!flows_config_has_window(config)) {
        const double count =
            fmin(USUAL_ARRIVALS, MATRIX_TRACE_FLOWS_MAX / 2.0 / senders->flows->len);
        const double period_us = count * arrivals_start(process, 0, gbps).mean_gap_ps / PS_PER_US;
        config->duration_ps = (SimTime)fmin(ceil(period_us), 1e9) * PS_PER_US;
    }
    g_autoptr(Matrix) matrix = matrix_new(senders->node_count);
    double bytes = 0;
    for (uint32_t sender = 0; sender < senders->flows->len; sender++) {
        for (Arrivals at = arrivals_start(process, sender, gbps);
             at.next.start_ps < config->duration_ps && matrix->flows->len <= MATRIX_TRACE_FLOWS_MAX;
             arrivals_advance(&at, process)) {
            g_array_append_val(matrix->flows, at.next);
            bytes += (double)at.next.bytes;
        }
    }
    if (matrix->flows->len == 0) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "no flow arrives in flows.duration_us: lengthen it");
        return NULL;
    }
    const double wire_bytes =
        bytes * process->mean_wire_bytes / flow_sizes_mean_pieces(process->sizes, 1);
    const double load =
        wire_bytes * ps_per_byte_at_gbps(gbps) / (double)config->duration_ps / senders->flows->len;
    g_ptr_array_add(
        setup->notes,
        g_strdup_printf("beside a step, the %u arrivals of %g us repeat; they offer a load of %.3g",
                        matrix->flows->len, time_to_us(config->duration_ps), load));
    return g_steal_pointer(&matrix);
}

static Matrix *flows_matrix(Setup *setup, GError **error)
{
    FlowsConfig *config = &setup->flows;
    const uint32_t nics = first_job_nics(setup);
    if (config->pattern != PATTERN_FILE) {
        g_autoptr(Matrix) matrix = matrix_generate(config, nics, (uint64_t)setup->seed, error);
        return matrix == NULL || config->load == 0 ? g_steal_pointer(&matrix)
                                                   : arrivals_matrix(setup, matrix, error);
    }
    g_autoptr(Matrix) matrix = matrix_read(config->file, config->start_unit, error);
    if (matrix != NULL && matrix->node_count > nics) {
        weft_set_error(error, WEFT_ERROR_INPUT, "%s has %u nodes, but the job only %u NICs",
                       config->file, matrix->node_count, nics);
        return NULL;
    }
    if (matrix != NULL && matrix->failed_links->len > 0) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "%s fails links: beside a step, name them in network.failed.links",
                       config->file);
        return NULL;
    }
    return g_steal_pointer(&matrix);
}

static bool resolve_job(Setup *setup, JobSetup *job, GError **error)
{
    const FlowsConfig *config = &setup->flows;
    const bool of_flows = g_str_equal(job->name, FLOWS_JOB);
    const bool arrives = of_flows && config->load > 0;
    g_autoptr(Matrix) matrix =
        of_flows ? flows_matrix(setup, error) : checkpoint_matrix(setup, error);
    Trace *trace =
        matrix == NULL ? NULL : matrix_trace(matrix, arrives ? config->duration_ps : 0, error);
    if (trace == NULL) {
        return false;
    }
    job->background = arrives || (of_flows && config->repeat);
    job->imported->trace = trace;
    job->node_of_rank = g_new(uint32_t, trace->rank_count);
    for (uint32_t rank = 0; rank < trace->rank_count; rank++) {
        const MatrixFlow *flow = matrix_flow(matrix, rank / 2);
        job->node_of_rank[rank] = rank % 2 == 0 ? flow->source : flow->destination;
    }
    for (guint i = 0; i < matrix->notes->len; i++) {
        g_ptr_array_add(setup->notes, g_strdup(matrix->notes->pdata[i]));
    }
    return true;
}

bool side_jobs_resolve(Setup *setup, GError **error)
{
    for (JobSetup *job = setup->jobs; job < setup->jobs + setup->job_count; job++) {
        if (job->side && !resolve_job(setup, job, error)) {
            return false;
        }
    }
    return true;
}

uint32_t *side_job_gpus(const Setup *setup, const JobSetup *job, const uint32_t *first_job_gpus,
                        const uint32_t *own_gpus)
{
    const uint32_t nics = first_job_nics(setup);
    const uint32_t count = job->imported->trace->rank_count;
    uint32_t *gpus = g_new(uint32_t, count);
    for (uint32_t rank = 0; rank < count; rank++) {
        const uint32_t node = job->node_of_rank[rank];
        const int64_t nic = node < nics ? node : node - nics;
        gpus[rank] =
            (node < nics ? first_job_gpus
                         : own_gpus)[ceil_div(nic * setup->server.gpus, setup->server.nics)];
    }
    return gpus;
}
