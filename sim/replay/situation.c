#include "replay/situation.h"

#include "core/random.h"

/* From here on latency is about a hundredth of a collective, so sizes within a factor of two fare
 * alike. */
#define LONG_RUN_PS (400 * PS_PER_US)
/* Longer than congestion control takes to settle. */
#define STEADY_RUN_PS PS_PER_MS

/* A broadcast or a reduce runs as an open chain, with a long fill. */
static bool is_ring(const Roster *roster, uint32_t group, uint32_t action)
{
    const CollectiveKind kind = roster_action(roster, group, action)->op->collective;
    return roster->groups[group].costs[action].algorithm == ALGORITHM_RING &&
           kind != COLLECTIVE_BROADCAST && kind != COLLECTIVE_REDUCE;
}

/* All rings load the fabric alike, whatever they compute. */
uint64_t family_key(const Roster *roster, uint32_t group, uint32_t action)
{
    const RosterComm *comm = roster_comm_of_group(roster, group);
    const AlgorithmKind algorithm = roster->groups[group].costs[action].algorithm;
    const uint64_t kind = is_ring(roster, group, action)
                              ? 0
                              : roster_action(roster, group, action)->op->collective + 1;
    return hash_add((uint64_t)comm->job << 32 | (uint64_t)comm->source->dimension << 16 |
                        (uint64_t)algorithm << 8 | kind,
                    comm->source->group_size);
}

static uint64_t pattern_key(const Roster *roster, uint32_t group, uint32_t action)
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

bool is_unbroken(const Roster *roster, uint32_t group, uint32_t action)
{
    return (is_ring(roster, group, action) &&
            roster->groups[group].costs[action].burst_period_ps == 0) ||
           roster_action(roster, group, action)->op->collective == COLLECTIVE_SEND;
}

bool is_steady(const Roster *roster, uint32_t group, uint32_t action)
{
    const CollectiveCost *cost = &roster->groups[group].costs[action];
    return cost->streaming && cost->run_ps >= STEADY_RUN_PS && is_unbroken(roster, group, action);
}

uint64_t probe_key(const Roster *roster, uint32_t group, uint32_t action)
{
    const ProtocolKind protocol = roster->groups[group].costs[action].protocol;
    return is_steady(roster, group, action) ? hash_mix(family_key(roster, group, action) + protocol)
                                            : pattern_key(roster, group, action);
}
