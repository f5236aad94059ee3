#include "network/jobs/classes.h"

#include "core/keymap.h"
#include "core/numbering.h"
#include "core/random.h"

typedef struct {
    uint64_t *ranks;
    uint64_t *groups;
    uint64_t *hosts;
} Colours;

static void partitioning_clear(Partitioning *partitioning)
{
    g_free(partitioning->class_of);
    g_free(partitioning->first);
    g_free(partitioning->size);
}

static Partitioning partition_by_colour(const uint64_t *colours, uint32_t count)
{
    g_autoptr(GHashTable) numbers = keymap_new(NULL);
    Partitioning result = {0, g_new(uint32_t, count + 1), g_new(uint32_t, count + 1),
                           g_new0(uint32_t, count + 1)};
    uint32_t number = 0;
    for (uint32_t item = 0; item < count; item++) {
        if (item == 0 || colours[item] != colours[item - 1]) {
            number = keymap_number(numbers, colours[item]);
        }
        if (number == result.count) {
            result.first[result.count++] = item;
        }
        result.class_of[item] = number;
        result.size[number]++;
    }
    return result;
}

/* A group or a NIC takes the colours of its ranks, in any order; then a rank takes theirs. */
static void refine(const JobIndex *job_index, const Colours *colours)
{
    for (uint32_t group = 0; group < job_index->group_count; group++) {
        colours->groups[group] = hash_mix(colours->groups[group]);
    }
    for (uint32_t index = 0; index < job_index->rank_count; index++) {
        const IndexedRank *rank = &job_index->ranks[index];
        colours->hosts[rank->host] += colours->ranks[index];
        for (uint32_t i = 0; i < rank->membership_count; i++) {
            colours->groups[rank->memberships[i].group] += colours->ranks[index];
        }
    }
    for (uint32_t index = 0; index < job_index->rank_count; index++) {
        const IndexedRank *rank = &job_index->ranks[index];
        uint64_t colour = hash_add(colours->ranks[index], colours->hosts[rank->host]);
        for (uint32_t i = 0; i < rank->membership_count; i++) {
            colour = hash_mix(colour + colours->groups[rank->memberships[i].group]);
        }
        colours->ranks[index] = colour;
    }
}

static bool is_one_way(const IndexedComm *comm)
{
    for (uint32_t spec = 0; spec < comm->specs->len && comm->source->group_size == 2; spec++) {
        if (g_array_index(comm->specs, CollectiveSpec, spec).op->collective == COLLECTIVE_SEND) {
            return true;
        }
    }
    return false;
}

static void paint_ranks(const JobIndex *job_index, uint64_t *colours, bool discrete)
{
    g_autofree bool *one_way = g_new(bool, job_index->comm_count + 1);
    for (uint32_t comm = 0; comm < job_index->comm_count; comm++) {
        one_way[comm] = is_one_way(&job_index->comms[comm]);
    }
    for (uint32_t index = 0; index < job_index->rank_count; index++) {
        const IndexedRank *rank = &job_index->ranks[index];
        uint64_t colour = hash_add(hash_add(rank->job, rank->program), discrete ? index
                                                                       : job_index->set.jittered
                                                                           ? rank->lockstep.leader
                                                                           : rank->slow);
        colour = hash_add(colour + rank->faults, (uint64_t)(rank->nic_share * 0x1p32));
        for (uint32_t i = 0; i < rank->membership_count; i++) {
            if (one_way[rank->memberships[i].comm]) {
                colour = hash_mix(colour + rank->memberships[i].position);
            }
        }
        colours[index] = colour;
    }
}

static void count_member_classes(const JobIndex *job_index, Classes *classes)
{
    Numbering seen = numbering_new(classes->ranks.count);
    classes->member_counts = g_new0(uint32_t, classes->groups.count + 1);
    for (uint32_t number = 0; number < classes->groups.count; number++) {
        const uint32_t group = classes->groups.first[number];
        numbering_restart(&seen);
        for (uint32_t at = 0; at < job_index_comm_of_group(job_index, group)->source->group_size;
             at++) {
            numbering_get(&seen, classes->ranks.class_of[job_index_member(job_index, group, at)]);
        }
        classes->member_counts[number] = seen.count;
    }
    numbering_clear(&seen);
}

static Classes *build(const JobIndex *job_index, const uint64_t *group_marks, bool discrete)
{
    const Colours colours = {g_new(uint64_t, job_index->rank_count),
                             g_new(uint64_t, job_index->group_count + 1),
                             g_new0(uint64_t, job_index->host_count)};
    paint_ranks(job_index, colours.ranks, discrete);
    for (uint32_t group = 0; group < job_index->group_count; group++) {
        colours.groups[group] =
            hash_add(job_index->groups[group].comm, job_index->groups[group].cost_hash) +
            (group_marks == NULL ? 0 : group_marks[group]);
    }
    Classes *classes = g_new0(Classes, 1);
    classes->ranks = partition_by_colour(colours.ranks, job_index->rank_count);
    for (uint32_t before = 0; before != classes->ranks.count;) {
        before = classes->ranks.count;
        refine(job_index, &colours);
        partitioning_clear(&classes->ranks);
        classes->ranks = partition_by_colour(colours.ranks, job_index->rank_count);
    }
    classes->groups = partition_by_colour(colours.groups, job_index->group_count);
    classes->hosts = partition_by_colour(colours.hosts, job_index->host_count);
    count_member_classes(job_index, classes);
    g_free(colours.ranks);
    g_free(colours.groups);
    g_free(colours.hosts);
    return classes;
}

Classes *classes_new(const JobIndex *job_index, const uint64_t *group_marks)
{
    return build(job_index, group_marks, false);
}

Classes *classes_new_discrete(const JobIndex *job_index)
{
    return build(job_index, NULL, true);
}

void classes_free(Classes *classes)
{
    if (classes == NULL) {
        return;
    }
    partitioning_clear(&classes->ranks);
    partitioning_clear(&classes->groups);
    partitioning_clear(&classes->hosts);
    g_free(classes->member_counts);
    g_free(classes);
}
