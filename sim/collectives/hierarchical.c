/* A collective in phases, as Horovod runs it: a reduce-scatter inside each domain, a ring along
 * each rail, and an all-gather inside each domain. The phases do not overlap, so only the rings are
 * in the plan. NCCL has no such algorithm, and the automatic choice never takes it. */
#include "collectives/algorithm.h"

/* In the largest domain. */
static SimTime local_phase_ps(const Schedule *schedule, CollectiveKind kind)
{
    const GroupLayout *layout = schedule->layout;
    const GroupDomain *domain = layout->domains;
    while (domain->size < layout->largest_domain) {
        domain++;
    }
    const Collective phase = {.kind = kind,
                              .bytes = schedule->collective->bytes,
                              .gpus = layout->gpus + domain->first,
                              .size = domain->size,
                              .tuned_bytes = schedule->tuned_bytes};
    const CollectiveCost cost = collective_cost(schedule->machine, &phase);
    return cost.launch_ps + cost.run_ps;
}

static CollectiveCost build(const Schedule *schedule)
{
    CollectiveCost cost = ring_across_domains(schedule);
    if (schedule->collective->kind != COLLECTIVE_ALL_GATHER) {
        cost.launch_ps += local_phase_ps(schedule, COLLECTIVE_REDUCE_SCATTER);
    }
    if (schedule->collective->kind != COLLECTIVE_REDUCE_SCATTER) {
        cost.launch_ps += local_phase_ps(schedule, COLLECTIVE_ALL_GATHER);
    }
    return cost;
}

static Fit fit(const Schedule *schedule)
{
    const bool wanted = schedule->config->algorithm == ALGORITHM_HIERARCHICAL;
    return wanted && schedule_spans_domains(schedule) ? ring_algorithm.fit(schedule) : FIT_NEVER;
}

const Algorithm hierarchical_algorithm = {
    .kind = ALGORITHM_HIERARCHICAL, .fit = fit, .build = build};
