#include "network/flow/timeouts.h"

#include "network/limits.h"

#include <math.h>

/* Where transfers wait for each other, a pause may follow any chunk. */
static int64_t unnoticed_packets(const TransferPlan *plan, const Transfer *transfer,
                                 int64_t mtu_bytes, int32_t reorder_packets)
{
    const int64_t packets = ceil_div(transfer->bytes, mtu_bytes);
    const int64_t bursts =
        plan->dependencies->len > 0 ? ceil_div(transfer->bytes, transfer->chunk_bytes) : 1;
    return reorder_packets == 0 ? packets : MIN(packets, bursts * reorder_packets);
}

TimeoutRisk timeout_risk(const NetworkSpec *network, const TransferPlan *plan)
{
    const NetworkConfig *config = network->config;
    TimeoutRisk risk = {.recovery.window_share = 1,
                        .recovery.in_order =
                            plan->dependencies->len > 0 || config->recovery == RECOVERY_GO_BACK_N};
    for (guint i = 0; i < plan->transfers->len && config->links_lose; i++) {
        const Transfer *transfer = &g_array_index(plan->transfers, Transfer, i);
        if (transfer->path != PATH_FABRIC) {
            continue;
        }
        const RoutePath path =
            route_path(network->topology, transfer->source, transfer->destination);
        const PathTimers timers =
            path_timers(config, network_round_trip_ps(config, &path), network->topology->host_gbps);
        const double path_loss = -expm1(path.links * log1p(-config->loss_rate));
        const double losses =
            path_loss *
            (double)unnoticed_packets(plan, transfer, config->mtu_bytes, timers.reorder_packets);
        risk.recovery.timeout_ps = MAX(risk.recovery.timeout_ps, timers.timeout_ps);
        if (transfer->window_bytes > 0 && transfer->window_bytes < transfer->bytes) {
            risk.recovery.in_order = true;
            risk.recovery.window_share =
                fmin(risk.recovery.window_share,
                     (double)transfer->window_bytes / (double)transfer->bytes);
        }
        if (losses > 0) {
            risk.losses += losses;
            risk.path_loss += (path_loss - risk.path_loss) * losses / risk.losses;
            risk.timeout_ps += ((double)timers.timeout_ps - risk.timeout_ps) * losses / risk.losses;
        }
    }
    return risk;
}

/* One draw decides all rounds, since a later one needs the earlier. */
double timeout_draw_ps(TimeoutRisk risk, Random *random)
{
    if (risk.losses == 0) {
        return 0;
    }
    const double least_losses = -log1p(-random_unit(random));
    double wait_ps = 0;
    for (int round = 0; risk.losses > least_losses && wait_ps < CONNECTION_PATIENCE_PS; round++) {
        wait_ps += ldexp(risk.timeout_ps, MIN(round, BACKOFF_MAX));
        risk.losses *= risk.path_loss;
    }
    return wait_ps;
}
