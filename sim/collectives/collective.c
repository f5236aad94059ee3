/* Chooses the algorithm and protocol. NCCL ranks them by a rough model of its own; here the ones
 * that it would consider are ranked by their cost. */
#include "collectives/collective.h"

#include "collectives/algorithm.h"

#include <math.h>

static const Algorithm *const algorithms[] = {
    &ring_algorithm, &chain_algorithm, &tree_algorithm,       &hierarchical_algorithm,
    &nvls_algorithm, &sharp_algorithm, &all_to_all_algorithm, &send_algorithm,
};

double machine_scale_up_bytes_per_s(const Machine *machine)
{
    return machine->config->nvlink_gb_per_s * 1e9 * machine->config->nvlink_efficiency;
}

double machine_nic_efficiency(const Machine *machine)
{
    const CollectiveConfig *config = machine->config;
    if (config->gpudirect) {
        return config->nic_efficiency;
    }
    /* A GPU and its NIC share one PCIe link to the host. Each way, it then carries both what is
     * sent and what is received. */
    const double staged_bytes_per_s = config->pcie_gb_per_s * 1e9 / 2;
    return config->nic_efficiency * fmin(1, staged_bytes_per_s / machine->link_bytes_per_s);
}

/* What the GPUs lose in getting up to speed; LL, which never waits at a fence, loses nothing.
 * Behind a NIC, they stream only for as long as their NVLink does. */
static SimTime ramp_ps(const Algorithm *algorithm, const Schedule *schedule,
                       const CollectiveCost *cost)
{
    const double nvlink_s =
        (double)cost->scale_up_bytes / machine_scale_up_bytes_per_s(schedule->machine);
    const double streaming_ps = schedule_spans_domains(schedule)
                                    ? nvlink_s * (double)PS_PER_S
                                    : (double)(cost->run_ps - cost->fill_ps);
    const double ramps = algorithm->ramps == NULL ? 1 : algorithm->ramps(schedule);
    const double own_ps = schedule->protocol->fence_share * (double)schedule->config->ramp_ps;
    return time_round(sqrt(ramps * own_ps * streaming_ps));
}

static CollectiveCost build(const Algorithm *algorithm, const Schedule *schedule)
{
    CollectiveCost cost = algorithm->build(schedule);
    cost.launch_ps += schedule->config->launch_ps;
    cost.launch_ps += ramp_ps(algorithm, schedule, &cost);
    cost.algorithm = algorithm->kind;
    cost.protocol = schedule->protocol->kind;
    return cost;
}

/* How well a pair meets the keys: the algorithm counts for more than the protocol, and either for
 * more than being what NCCL would consider. Negative if it cannot run. */
static int preference(const Algorithm *algorithm, const Schedule *schedule)
{
    const CollectiveConfig *config = schedule->config;
    const Fit fit = algorithm->fit(schedule);
    if (fit == FIT_NEVER) {
        return -1;
    }
    /* LL128 relies on 128-byte stores that arrive whole, which staging does not give. */
    const bool torn = schedule->protocol->kind == PROTOCOL_LL128 && !config->gpudirect &&
                      schedule_spans_domains(schedule);
    return (algorithm->kind == config->algorithm ? 8 : 0) +
           (schedule->protocol->kind == config->protocol ? 4 : 0) + (fit == FIT_AUTOMATIC ? 2 : 0) +
           (torn ? 0 : 1);
}

/* Sets the schedule's protocol. */
static const Algorithm *choose(Schedule *schedule)
{
    Collective tuned = *schedule->collective;
    tuned.bytes = schedule->tuned_bytes;
    Schedule trial = *schedule;
    trial.collective = &tuned;
    trial.plan = NULL;

    const Algorithm *best = NULL;
    int best_preference = 0;
    SimTime best_ps = TIME_NEVER;
    for (size_t index = 0; index < G_N_ELEMENTS(algorithms); index++) {
        for (ProtocolKind kind = PROTOCOL_SIMPLE; kind > PROTOCOL_AUTO; kind--) {
            trial.protocol = protocol_of(kind);
            const int preferred = preference(algorithms[index], &trial);
            if (preferred < best_preference) {
                continue;
            }
            const CollectiveCost cost = build(algorithms[index], &trial);
            if (preferred > best_preference || cost.launch_ps + cost.run_ps < best_ps) {
                best = algorithms[index];
                best_preference = preferred;
                best_ps = cost.launch_ps + cost.run_ps;
                schedule->protocol = trial.protocol;
            }
        }
    }
    g_assert(best != NULL);
    return best;
}

static CollectiveCost schedule_collective(const Machine *machine, const Collective *collective,
                                          TransferPlan *plan)
{
    if (collective->size < 2) {
        return (CollectiveCost){0};
    }
    g_autoptr(GroupLayout) layout =
        group_layout_new(&machine->server, collective->gpus, collective->size);
    Schedule schedule = {.machine = machine,
                         .config = machine->config,
                         .collective = collective,
                         .layout = layout,
                         .tuned_bytes = collective->tuned_bytes != 0 ? collective->tuned_bytes
                                                                     : collective->bytes,
                         .plan = plan};
    const Algorithm *algorithm = choose(&schedule);
    return build(algorithm, &schedule);
}

CollectiveCost collective_cost(const Machine *machine, const Collective *collective)
{
    return schedule_collective(machine, collective, NULL);
}

TransferPlan *collective_plan(const Machine *machine, const Collective *collective)
{
    TransferPlan *plan = transfer_plan_new();
    schedule_collective(machine, collective, plan);
    return plan;
}

double collective_bus_factor(CollectiveKind kind, uint32_t size)
{
    const double others = (size - 1.0) / size;
    switch (kind) {
    case COLLECTIVE_ALL_REDUCE:
        return 2 * others;
    case COLLECTIVE_REDUCE_SCATTER:
    case COLLECTIVE_ALL_GATHER:
    case COLLECTIVE_ALL_TO_ALL:
        return others;
    default:
        return 1;
    }
}
