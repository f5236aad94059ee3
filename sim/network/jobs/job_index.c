#include "network/jobs/job_index.h"

#include "core/keymap.h"
#include "core/numbering.h"
#include "core/random.h"
#include "network/jobs/bare_flow.h"
#include "topology/fault_schedule.h"

typedef struct {
    uint64_t hash;
    CollectiveCost costs[];
} CostTable;

static uint64_t spec_hash_of_op(uint32_t job, const Op *op)
{
    uint64_t hash = hash_add(op->collective, (uint64_t)op->bytes);
    if (op->exchange != EXCHANGE_NCCL) {
        hash = hash_add(hash_add(hash, op->exchange), (uint64_t)op->domain_bytes);
    }
    return op->shares == 0 ? hash : hash_add(hash_add(hash + job, op->shares), op->transposed);
}

static uint64_t spec_key(const JobIndex *job_index, uint32_t job, const Op *op)
{
    return hash_add(spec_hash_of_op(job, op), job_index->jobs[job].first_comm + op->target);
}

uint32_t job_index_spec_of_op(const JobIndex *job_index, uint32_t job, const Op *op)
{
    return GPOINTER_TO_UINT(keymap_get(job_index->spec_numbers, spec_key(job_index, job, op))) - 1;
}

static void number_everything(JobIndex *job_index)
{
    const JobSet *set = &job_index->set;
    job_index->jobs = g_new0(IndexedJob, set->job_count);
    for (uint32_t job = 0; job < set->job_count; job++) {
        job_index->jobs[job] = (IndexedJob){job_index->rank_count, job_index->comm_count};
        job_index->rank_count += set->jobs[job].trace->rank_count;
        job_index->comm_count += set->jobs[job].trace->communicators->len;
    }
    job_index->ranks = g_new0(IndexedRank, job_index->rank_count);
    job_index->comms = g_new0(IndexedComm, job_index->comm_count);
    for (uint32_t job = 0; job < set->job_count; job++) {
        const Trace *trace = set->jobs[job].trace;
        for (uint32_t rank = 0; rank < trace->rank_count; rank++) {
            const uint32_t gpu = set->jobs[job].gpu_of_rank[rank];
            const uint32_t host = server_host_of_gpu(&set->machine.server, gpu);
            const uint32_t number = job_index->jobs[job].first_rank + rank;
            job_index->ranks[number] = (IndexedRank){.job = job,
                                                     .program = trace->program_of_rank[rank],
                                                     .gpu = gpu,
                                                     .host = host,
                                                     .lockstep = {number, 1, 1, NO_COMM}};
            job_index->host_count = MAX(job_index->host_count, host + 1);
        }
        for (uint32_t comm = 0; comm < trace->communicators->len; comm++) {
            const Communicator *source = trace_communicator(trace, comm);
            job_index->comms[job_index->jobs[job].first_comm + comm] =
                (IndexedComm){.job = job,
                              .source = source,
                              .first_group = job_index->group_count,
                              .specs = g_array_new(FALSE, FALSE, sizeof(CollectiveSpec))};
            job_index->group_count += source->group_count;
        }
    }
    job_index->groups = g_new0(IndexedGroup, job_index->group_count);
}

static bool mark_slow_ranks(JobIndex *job_index, GError **error)
{
    const IntList *slow = &job_index->set.slow_ranks;
    const uint32_t rank_count = job_index->set.jobs[0].trace->rank_count;
    for (uint32_t i = 0; i < slow->count; i++) {
        if ((uint32_t)slow->values[i] >= rank_count) {
            return fail_input(error, "faults.slow_ranks: there is no rank %d in a job of %u ranks",
                              slow->values[i], rank_count);
        }
        job_index->ranks[slow->values[i]].slow = true;
    }
    return true;
}

/* Returns whether any rank's speed changes during a run. */
static bool mark_faults(JobIndex *job_index)
{
    const Topology *topology = job_index->set.network.topology;
    for (IndexedRank *rank = job_index->ranks; rank < job_index->ranks + job_index->rank_count;
         rank++) {
        rank->nic_share = 1;
        const Host *host = topology == NULL ? NULL : &topology->hosts[rank->host];
        for (uint32_t i = 0; host != NULL && i < host->port_count; i++) {
            const Port *port = &topology->ports[host->first_port + i];
            if (port->slowed || port->failed) {
                rank->nic_share = topology_host_gbps(topology, rank->host) / topology->host_gbps;
            }
        }
    }
    bool any = false;
    for (uint32_t i = 0;
         topology != NULL && topology->faults != NULL && i < topology->faults->count; i++) {
        const GArray *ranks = topology->faults->faults[i].ranks;
        for (guint k = 0; k < ranks->len; k++) {
            const uint32_t rank = g_array_index(ranks, uint32_t, k);
            if (rank < job_index->set.jobs[0].trace->rank_count && !job_index->set.no_gpu_faults) {
                job_index->ranks[rank].faults += hash_mix(i + UINT64_C(1));
                any = true;
            }
        }
    }
    return any;
}

static void count_spec(JobIndex *job_index, uint32_t job, const Op *op, double rank_runs,
                       bool background)
{
    IndexedComm *comm = &job_index->comms[job_index->jobs[job].first_comm + op->target];
    g_assert(comm->specs != NULL);
    const uint64_t key = spec_key(job_index, job, op);
    guint number = GPOINTER_TO_UINT(keymap_get(job_index->spec_numbers, key));
    if (number == 0) {
        const CollectiveSpec spec = {op, spec_hash_of_op(job, op), 0};
        number = g_array_append_val(comm->specs, spec)->len;
        keymap_put(job_index->spec_numbers, key, GUINT_TO_POINTER(number));
    }
    const double instances =
        rank_runs / ((double)comm->source->group_count * comm->source->group_size);
    g_array_index(comm->specs, CollectiveSpec, number - 1).instances += instances;
    comm->background |= background;
    comm->overlapped += op->compute_ps > 0 ? instances : 0;
}

/* Goes backward, since a block is in the background if a later one that calls it is. */
static void find_specs(JobIndex *job_index, uint32_t job)
{
    const Trace *trace = job_index->set.jobs[job].trace;
    g_autofree double *runs = g_new0(double, trace->blocks->len + 1);
    g_autofree bool *background = g_new0(bool, trace->blocks->len + 1);
    for (uint32_t rank = 0; rank < trace->rank_count; rank++) {
        const Program *program = trace_program(trace, trace->program_of_rank[rank]);
        for (uint32_t stream = 0; stream < program->stream_count; stream++) {
            runs[program->streams[stream]]++;
            background[program->streams[stream]] |= stream > 0;
        }
    }
    trace_count_calls(trace, runs);
    for (uint32_t index = trace->blocks->len; index-- > 0;) {
        const Block *block = trace_block(trace, index);
        for (uint32_t i = 0; i < block->op_count && runs[index] > 0; i++) {
            const Op *op = &block->ops[i];
            if (op->kind == OP_CALL) {
                background[op->target] |= background[index];
            } else if (op->kind == OP_COLLECTIVE) {
                count_spec(job_index, job, op, runs[index], background[index]);
            }
        }
    }
}

/* Counts each rank's memberships, and fills them in as well once they have room. */
static size_t visit_memberships(JobIndex *job_index)
{
    size_t total = 0;
    for (uint32_t group = 0; group < job_index->group_count; group++) {
        const IndexedComm *comm = job_index_comm_of_group(job_index, group);
        for (uint32_t at = 0; at < comm->source->group_size && comm->specs->len > 0; at++) {
            IndexedRank *rank = &job_index->ranks[job_index_member(job_index, group, at)];
            if (rank->memberships != NULL) {
                rank->memberships[rank->membership_count] =
                    (Membership){job_index->groups[group].comm, group, at};
            }
            rank->membership_count++;
            total++;
        }
    }
    return total;
}

static void find_memberships(JobIndex *job_index)
{
    for (uint32_t comm = 0; comm < job_index->comm_count; comm++) {
        g_assert(job_index->comms[comm].source != NULL);
        for (uint32_t i = 0; i < job_index->comms[comm].source->group_count; i++) {
            job_index->groups[job_index->comms[comm].first_group + i].comm = comm;
        }
    }
    job_index->memberships = g_new(Membership, visit_memberships(job_index) + 1);
    Membership *next = job_index->memberships;
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        job_index->ranks[rank].memberships = next;
        next += job_index->ranks[rank].membership_count;
        job_index->ranks[rank].membership_count = 0;
    }
    visit_memberships(job_index);
}

const Membership *job_index_membership(const JobIndex *job_index, uint32_t rank, uint32_t comm)
{
    const Membership *list = job_index->ranks[rank].memberships;
    uint32_t count = job_index->ranks[rank].membership_count;
    while (count > 1) {
        const uint32_t half = count / 2;
        list += list[half].comm <= comm ? half : 0;
        count -= half;
    }
    return count == 1 && list->comm == comm ? list : NULL;
}

/* The caller frees `gpus`. */
static Collective describe(const JobIndex *job_index, uint32_t group, uint32_t spec,
                           uint32_t **gpus)
{
    const IndexedComm *comm = job_index_comm_of_group(job_index, group);
    const Op *op = job_index_spec(job_index, group, spec)->op;
    const Shares *shares = trace_shares(job_index->set.jobs[comm->job].trace, op);
    *gpus = g_new0(uint32_t, comm->source->group_size);
    for (uint32_t at = 0; at < comm->source->group_size; at++) {
        (*gpus)[at] = job_index->ranks[job_index_member(job_index, group, at)].gpu;
    }
    return (Collective){
        .kind = op->collective,
        .bytes = op->bytes,
        .gpus = *gpus,
        .size = comm->source->group_size,
        .shares = shares == NULL ? NULL : shares->fractions,
        .transposed = op->transposed,
        .exchange = op->exchange,
        .domain_bytes = op->domain_bytes,
        .key = hash_add(job_index->groups[group].comm - job_index->jobs[comm->job].first_comm,
                        (*gpus)[0])};
}

static bool is_bare(const JobIndex *job_index, uint32_t group)
{
    return job_index->set.jobs[job_index_comm_of_group(job_index, group)->job].bare;
}

TransferPlan *job_index_plan(const JobIndex *job_index, uint32_t group, uint32_t spec)
{
    g_autofree uint32_t *gpus = NULL;
    const Collective collective = describe(job_index, group, spec, &gpus);
    TransferPlan *plan = (is_bare(job_index, group) ? bare_flow_plan : collective_plan)(
        &job_index->set.machine, &collective);
    plan->priority = job_index_comm_of_group(job_index, group)->source->priority;
    return plan;
}

static const CostTable *cost_table(JobIndex *job_index, uint32_t group, uint64_t specs_hash)
{
    const uint64_t key = hash_add(specs_hash, job_index->groups[group].shape);
    CostTable *table = keymap_get(job_index->cost_tables, key);
    if (table != NULL) {
        return table;
    }
    const uint32_t count = job_index_comm_of_group(job_index, group)->specs->len;
    table = g_malloc0(sizeof(CostTable) + count * sizeof(CollectiveCost));
    for (uint32_t spec = 0; spec < count; spec++) {
        g_autofree uint32_t *gpus = NULL;
        const Collective collective = describe(job_index, group, spec, &gpus);
        const CollectiveCost cost = (is_bare(job_index, group) ? bare_flow_cost : collective_cost)(
            &job_index->set.machine, &collective);
        const int64_t fields[] = {cost.launch_ps,      cost.run_ps,       cost.nic_bytes,
                                  cost.scale_up_bytes, cost.fabric_bytes, (int64_t)cost.nic_flows};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            table->hash = hash_add(table->hash, (uint64_t)fields[i]);
        }
        table->costs[spec] = cost;
    }
    return keymap_put(job_index->cost_tables, key, table);
}

/* Returns whether all members run one program. */
static bool find_shape(JobIndex *job_index, uint32_t group, Numbering *servers, Numbering *domains)
{
    const Machine *machine = &job_index->set.machine;
    const Server *server = &machine->server;
    const uint32_t program = job_index->ranks[job_index_member(job_index, group, 0)].program;
    bool one_program = true;
    uint64_t shape = 0;
    numbering_restart(servers);
    numbering_restart(domains);
    for (uint32_t at = 0; at < job_index_comm_of_group(job_index, group)->source->group_size;
         at++) {
        const IndexedRank *rank = &job_index->ranks[job_index_member(job_index, group, at)];
        const uint64_t in_server = numbering_get(servers, rank->gpu / (uint32_t)server->gpus);
        const uint64_t in_domain = numbering_get(domains, server_domain_of_gpu(server, rank->gpu));
        shape = hash_add(shape, (in_domain << 42) + (in_server << 20) +
                                    rank->gpu % (uint32_t)server->gpus);
        if (machine->site_hosts > 0 || machine->rail_count > 1) {
            const uint64_t rail =
                server_host_of_gpu(server, rank->gpu) % MAX(machine->rail_count, 1);
            shape = hash_add(shape, rail << 32 | machine_site_of_gpu(machine, rank->gpu));
        }
        one_program &= rank->program == program;
    }
    job_index->groups[group].shape = shape;
    job_index->groups[group].local = domains->count == 1;
    if (is_bare(job_index, group)) {
        job_index->groups[group].shape = 0;
        job_index->groups[group].local =
            job_index_spec(job_index, group, 0)->op->collective != COLLECTIVE_SEND;
        return false;
    }
    return one_program;
}

static void find_costs(JobIndex *job_index)
{
    const size_t gpu_bound =
        ((size_t)job_index->host_count + 1) * (size_t)job_index->set.machine.server.gpus;
    Numbering servers = numbering_new(job_index->host_count);
    Numbering domains =
        numbering_new(gpu_bound / (size_t)job_index->set.machine.server.domain_gpus);
    for (uint32_t index = 0; index < job_index->comm_count; index++) {
        IndexedComm *comm = &job_index->comms[index];
        uint64_t specs_hash = 0;
        for (uint32_t spec = 0; spec < comm->specs->len; spec++) {
            specs_hash =
                hash_add(specs_hash, g_array_index(comm->specs, CollectiveSpec, spec).hash);
        }
        comm->foldable = job_index->even_ranks && !comm->background && comm->specs->len > 0;
        for (uint32_t i = 0; i < comm->source->group_count && comm->specs->len > 0; i++) {
            IndexedGroup *group = &job_index->groups[comm->first_group + i];
            const bool one_program =
                find_shape(job_index, comm->first_group + i, &servers, &domains);
            const CostTable *table = cost_table(job_index, comm->first_group + i, specs_hash);
            group->costs = table->costs;
            group->cost_hash = table->hash;
            comm->foldable &= one_program && group->local &&
                              table->hash == job_index->groups[comm->first_group].cost_hash;
        }
    }
    numbering_clear(&servers);
    numbering_clear(&domains);
}

static void find_contention(JobIndex *job_index)
{
    for (const IndexedRank *rank = job_index->ranks;
         rank < job_index->ranks + job_index->rank_count; rank++) {
        const Membership *last = rank->memberships + rank->membership_count;
        bool overlaps = false;
        for (const Membership *member = rank->memberships; member < last; member++) {
            overlaps |=
                job_index->groups[member->group].local && job_index->comms[member->comm].background;
        }
        for (const Membership *member = rank->memberships; member < last && overlaps; member++) {
            if (job_index->groups[member->group].local) {
                job_index->comms[member->comm].contended = true;
                job_index->comms[member->comm].foldable = false;
            }
        }
    }
}

JobIndex *job_index_new(const JobSet *set, GError **error)
{
    g_autoptr(JobIndex) job_index = g_new0(JobIndex, 1);
    job_index->set = *set;
    job_index->spec_numbers = keymap_new(NULL);
    job_index->cost_tables = keymap_new(g_free);
    number_everything(job_index);
    if (!mark_slow_ranks(job_index, error)) {
        return NULL;
    }
    for (uint32_t job = 0; job < set->job_count; job++) {
        find_specs(job_index, job);
    }
    find_memberships(job_index);
    job_index->even_ranks = !mark_faults(job_index) && set->slow_ranks.count == 0;
    find_costs(job_index);
    find_contention(job_index);
    return g_steal_pointer(&job_index);
}

void job_index_free(JobIndex *job_index)
{
    if (job_index == NULL) {
        return;
    }
    for (uint32_t comm = 0; comm < job_index->comm_count; comm++) {
        g_array_unref(job_index->comms[comm].specs);
    }
    g_free(job_index->jobs);
    g_free(job_index->ranks);
    g_free(job_index->comms);
    g_free(job_index->groups);
    g_free(job_index->memberships);
    g_hash_table_unref(job_index->spec_numbers);
    g_hash_table_unref(job_index->cost_tables);
    g_free(job_index);
}
