#include "network/jobs/lockstep.h"

#include "core/keymap.h"
#include "core/random.h"

/* The slowest of several is drawn from a normal distribution, which only a sum of many follows. */
#define FEWEST_MEETINGS 32

static double count_instances(const IndexedComm *comm)
{
    double instances = 0;
    for (uint32_t spec = 0; spec < comm->specs->len; spec++) {
        instances += g_array_index(comm->specs, CollectiveSpec, spec).instances;
    }
    return instances;
}

static Lockstep *lockstep_of(JobIndex *job_index, uint32_t group, uint32_t position)
{
    return &job_index->ranks[job_index_member(job_index, group, position)].lockstep;
}

/* Only the busiest communicator stays folded, of those that mostly make their members wait. */
static void join_folded_groups(JobIndex *job_index, uint32_t job)
{
    IndexedComm *busiest = NULL;
    for (IndexedComm *comm = job_index->comms; comm < job_index->comms + job_index->comm_count;
         comm++) {
        if (comm->job != job) {
            continue;
        }
        if (comm->foldable && 2 * comm->overlapped <= count_instances(comm) &&
            (busiest == NULL || count_instances(comm) > count_instances(busiest))) {
            busiest = comm;
        }
        comm->foldable = false;
    }
    for (uint32_t i = 0; busiest != NULL && i < busiest->source->group_count; i++) {
        const uint32_t group = busiest->first_group + i;
        busiest->foldable = true;
        for (uint32_t at = 0; at < busiest->source->group_size; at++) {
            Lockstep *lockstep = lockstep_of(job_index, group, at);
            lockstep->leader = job_index_member(job_index, group, 0);
            lockstep->folded_ranks = busiest->source->group_size;
        }
    }
}

/* The communicator on which the rank's program meets others more often than on all other unfolded
 * ones together, and does nothing else meanwhile; NO_COMM if it has none. */
static uint32_t find_pacing_comm(const JobIndex *job_index, const IndexedRank *rank)
{
    const Trace *trace = job_index->set.jobs[rank->job].trace;
    const Program *program = trace_program(trace, rank->program);
    const IndexedComm *comms = &job_index->comms[job_index->jobs[rank->job].first_comm];
    g_autofree double *runs = g_new0(double, trace->blocks->len + 1);
    g_autofree double *meetings = g_new0(double, trace->communicators->len + 1);
    for (uint32_t stream = 0; stream < program->stream_count; stream++) {
        runs[program->streams[stream]]++;
    }
    trace_count_calls(trace, runs);
    uint32_t busiest = 0;
    double all = 0;
    for (uint32_t index = 0; index < trace->blocks->len; index++) {
        const Block *block = trace_block(trace, index);
        for (uint32_t i = 0; i < block->op_count && runs[index] > 0; i++) {
            const Op *op = &block->ops[i];
            if (op->kind == OP_COLLECTIVE && !comms[op->target].foldable) {
                all += runs[index];
                meetings[op->target] += runs[index];
                busiest = meetings[op->target] > meetings[busiest] ? op->target : busiest;
            }
        }
    }
    return meetings[busiest] > MAX(all / 2, FEWEST_MEETINGS) && !comms[busiest].background &&
                   comms[busiest].overlapped == 0
               ? job_index->jobs[rank->job].first_comm + busiest
               : NO_COMM;
}

/* `known` holds one more than each answer so far, by job and program. */
static uint32_t pacing_comm(const JobIndex *job_index, const IndexedRank *rank, GHashTable *known)
{
    const uint64_t key = hash_add(rank->job, rank->program);
    size_t answer = GPOINTER_TO_SIZE(keymap_get(known, key));
    if (answer == 0) {
        answer = (size_t)find_pacing_comm(job_index, rank) + 1;
        keymap_put(known, key, GSIZE_TO_POINTER(answer));
    }
    return (uint32_t)(answer - 1);
}

/* What the group's members would share. Its `comm` is NO_COMM unless all run one program, which
 * this group paces. `seen_in` holds, by leader, one more than the last group that counted it. */
static Lockstep join_group(const JobIndex *job_index, uint32_t group, GHashTable *pacing_comms,
                           uint32_t *seen_in)
{
    const IndexedRank *first = &job_index->ranks[job_index_member(job_index, group, 0)];
    Lockstep joined = {.leader = UINT32_MAX,
                       .folded_ranks = first->lockstep.folded_ranks,
                       .comm = job_index->groups[group].comm};
    for (uint32_t at = 0; at < job_index->comms[joined.comm].source->group_size; at++) {
        const IndexedRank *rank = &job_index->ranks[job_index_member(job_index, group, at)];
        if (rank->program != first->program || rank->lockstep.folded_ranks != joined.folded_ranks) {
            return first->lockstep;
        }
        joined.leader = MIN(joined.leader, rank->lockstep.leader);
        joined.groups += seen_in[rank->lockstep.leader] != group + 1;
        seen_in[rank->lockstep.leader] = group + 1;
    }
    return joined.groups > 1 && pacing_comm(job_index, first, pacing_comms) == joined.comm
               ? joined
               : first->lockstep;
}

/* The ranks of one folded group may lie in several paced groups, which must then join the same
 * folded groups. If any do not, none is joined. */
static void join_paced_groups(JobIndex *job_index)
{
    g_autoptr(GHashTable) pacing_comms = keymap_new(NULL);
    g_autofree uint32_t *seen_in = g_new0(uint32_t, job_index->rank_count);
    g_autofree Lockstep *joined = g_new(Lockstep, job_index->rank_count);
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        joined[rank] = job_index->ranks[rank].lockstep;
    }
    for (uint32_t group = 0; group < job_index->group_count; group++) {
        const Lockstep shared = join_group(job_index, group, pacing_comms, seen_in);
        const uint32_t size = job_index_comm_of_group(job_index, group)->source->group_size;
        for (uint32_t at = 0; shared.comm != NO_COMM && at < size; at++) {
            joined[job_index_member(job_index, group, at)] = shared;
        }
    }
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        const Lockstep *of_leader = &joined[job_index->ranks[rank].lockstep.leader];
        if (memcmp(&joined[rank], of_leader, sizeof(Lockstep)) != 0) {
            return;
        }
    }
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        job_index->ranks[rank].lockstep = joined[rank];
    }
}

void lockstep_join(JobIndex *job_index)
{
    if (job_index->set.jittered && job_index->even_ranks) {
        for (uint32_t job = 0; job < job_index->set.job_count; job++) {
            join_folded_groups(job_index, job);
        }
        join_paced_groups(job_index);
    }
}
