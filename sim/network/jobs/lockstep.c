#include "network/jobs/lockstep.h"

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

/* Only the busiest communicator stays folded. */
static void join_folded_groups(JobIndex *job_index, uint32_t job)
{
    IndexedComm *busiest = NULL;
    for (IndexedComm *comm = job_index->comms; comm < job_index->comms + job_index->comm_count;
         comm++) {
        if (comm->job == job && comm->foldable) {
            busiest = busiest == NULL || count_instances(comm) > count_instances(busiest) ? comm
                                                                                          : busiest;
            comm->foldable = false;
        }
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

/* The membership in which the rank meets others more often than in all its other unfolded ones
 * together, and does nothing else meanwhile; NULL if it has none. */
static const Membership *pacing_membership(const JobIndex *job_index, const IndexedRank *rank,
                                           const double *instances)
{
    const Membership *busiest = NULL;
    double all = 0;
    for (const Membership *member = rank->memberships;
         member < rank->memberships + rank->membership_count; member++) {
        if (!job_index->comms[member->comm].foldable) {
            all += instances[member->comm];
            busiest = busiest == NULL || instances[member->comm] > instances[busiest->comm]
                          ? member
                          : busiest;
        }
    }
    if (busiest == NULL || instances[busiest->comm] <= MAX(all / 2, FEWEST_MEETINGS)) {
        return NULL;
    }
    const IndexedComm *comm = &job_index->comms[busiest->comm];
    return comm->background || comm->overlapped ? NULL : busiest;
}

/* What the group's members would share. Its `comm` is NO_COMM unless all are paced by this group,
 * and run one program. `seen_in` holds, by leader, one more than the last group that counted it. */
static Lockstep join_group(const JobIndex *job_index, uint32_t group, const double *instances,
                           uint32_t *seen_in)
{
    const IndexedRank *first = &job_index->ranks[job_index_member(job_index, group, 0)];
    Lockstep joined = {.leader = UINT32_MAX,
                       .folded_ranks = first->lockstep.folded_ranks,
                       .comm = job_index->groups[group].comm};
    for (uint32_t at = 0; at < job_index->comms[joined.comm].source->group_size; at++) {
        const IndexedRank *rank = &job_index->ranks[job_index_member(job_index, group, at)];
        const Membership *pacing = pacing_membership(job_index, rank, instances);
        if (pacing == NULL || pacing->group != group || rank->program != first->program ||
            rank->lockstep.folded_ranks != joined.folded_ranks) {
            return first->lockstep;
        }
        joined.leader = MIN(joined.leader, rank->lockstep.leader);
        joined.groups += seen_in[rank->lockstep.leader] != group + 1;
        seen_in[rank->lockstep.leader] = group + 1;
    }
    return joined;
}

/* The ranks of one folded group may lie in several paced groups, which must then join the same
 * folded groups. If any do not, none is joined. */
static void join_paced_groups(JobIndex *job_index)
{
    g_autofree double *instances = g_new(double, job_index->comm_count + 1);
    g_autofree uint32_t *seen_in = g_new0(uint32_t, job_index->rank_count);
    g_autofree Lockstep *joined = g_new(Lockstep, job_index->rank_count);
    for (uint32_t comm = 0; comm < job_index->comm_count; comm++) {
        instances[comm] = count_instances(&job_index->comms[comm]);
    }
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        joined[rank] = job_index->ranks[rank].lockstep;
    }
    for (uint32_t group = 0; group < job_index->group_count; group++) {
        const Lockstep shared = join_group(job_index, group, instances, seen_in);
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

void lockstep_find(JobIndex *job_index, bool even_ranks)
{
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        job_index->ranks[rank].lockstep = (Lockstep){rank, 1, 1, NO_COMM};
    }
    if (job_index->set.jittered && even_ranks) {
        for (uint32_t job = 0; job < job_index->set.job_count; job++) {
            join_folded_groups(job_index, job);
        }
        join_paced_groups(job_index);
    }
}
