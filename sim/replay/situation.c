#include "replay/situation.h"

#include "core/random.h"

/* From here on latency is about a hundredth of a collective, so sizes within a factor of two fare
 * alike. */
#define LONG_RUN_PS (400 * PS_PER_US)
/* Longer than congestion control takes to settle. */
#define STEADY_RUN_PS PS_PER_MS

/* All rings load the fabric alike, whatever they compute. */
uint64_t family_key(const Roster *roster, uint32_t group, uint32_t action)
{
    const RosterComm *comm = roster_comm_of_group(roster, group);
    const AlgorithmKind algorithm = roster->groups[group].costs[action].algorithm;
    const uint64_t kind =
        algorithm == ALGORITHM_RING ? 0 : roster_action(roster, group, action)->op->collective;
    return hash_add((uint64_t)comm->job << 32 | (uint64_t)comm->source->dimension << 16 |
                        (uint64_t)algorithm << 8 | kind,
                    comm->source->group_size);
}

uint64_t pattern_key(const Roster *roster, uint32_t group, uint32_t action)
{
    const CollectiveCost *cost = &roster->groups[group].costs[action];
    const Action *asked = roster_action(roster, group, action);
    const bool exact =
        cost->run_ps < LONG_RUN_PS || cost->burst_period_ps > 0 || asked->op->shares != 0;
    const uint64_t size =
        exact ? asked->form : g_bit_storage((uint64_t)cost->run_ps) << 8 | cost->protocol;
    return hash_mix(family_key(roster, group, action) + size);
}

uint64_t situation_key(const Roster *roster, uint32_t group, uint32_t action, Company company)
{
    return hash_mix(hash_mix(pattern_key(roster, group, action)) + company);
}

bool is_steady(const CollectiveCost *cost)
{
    return cost->streaming && cost->burst_period_ps == 0 && cost->run_ps >= STEADY_RUN_PS &&
           (cost->algorithm == ALGORITHM_RING || cost->algorithm == ALGORITHM_DIRECT);
}

uint64_t probe_key(const Roster *roster, uint32_t group, uint32_t action)
{
    const CollectiveCost *cost = &roster->groups[group].costs[action];
    return is_steady(cost) ? hash_mix(family_key(roster, group, action) + cost->protocol)
                           : pattern_key(roster, group, action);
}
