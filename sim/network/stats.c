#include "network/stats.h"

#include <math.h>

NetworkStats *network_stats_new(void)
{
    NetworkStats *stats = g_new0(NetworkStats, 1);
    stats->queue_series = g_array_new(FALSE, FALSE, sizeof(QueueSample));
    stats->rate_series = g_array_new(FALSE, FALSE, sizeof(RateSample));
    stats->transfer_records = g_array_new(FALSE, FALSE, sizeof(TransferRecord));
    return stats;
}

void network_stats_free(NetworkStats *stats)
{
    if (stats == NULL) {
        return;
    }
    g_array_unref(stats->queue_series);
    g_array_unref(stats->rate_series);
    g_array_unref(stats->transfer_records);
    g_free(stats->busy_ps);
    g_free(stats);
}

/* The middle of the bin, but 0 for the first, which holds the empty queues. */
static double bin_value(uint32_t bin)
{
    const uint32_t steps = 1U << HISTOGRAM_OCTAVE_BITS;
    const int octave = (int)(bin >> HISTOGRAM_OCTAVE_BITS);
    return bin == 0 ? 0 : ldexp(1 + (bin % steps + 0.5) / steps, octave) - 1;
}

static double quantile(const Histogram *histogram, double rank)
{
    double below = 0;
    for (uint32_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
        below += histogram->counts[bin];
        if (below >= rank) {
            return fmin(bin_value(bin), histogram->max);
        }
    }
    return histogram->max;
}

Quantiles histogram_quantiles(const Histogram *histogram)
{
    double total = 0;
    for (uint32_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
        total += histogram->counts[bin];
    }
    return (Quantiles){quantile(histogram, 0.5 * total), quantile(histogram, 0.99 * total),
                       histogram->max};
}

double network_stats_utilisation(const NetworkStats *stats, uint32_t port, SimTime duration_ps)
{
    if (port >= stats->port_count || duration_ps <= 0) {
        return 0;
    }
    /* The engine stops up to a window after the last flow, and a port may be sending until then. */
    return fmin(stats->busy_ps[port] / (double)duration_ps, 1);
}

TierUtilisation network_stats_tier(const NetworkStats *stats, const Topology *topology,
                                   LinkTier tier, SimTime duration_ps)
{
    TierUtilisation result = {0};
    for (uint32_t port = 0; port < topology->port_count; port++) {
        if (topology->ports[port].tier == tier && !topology->ports[port].failed) {
            const double share = network_stats_utilisation(stats, port, duration_ps);
            result.ports++;
            result.mean += share;
            result.max = fmax(result.max, share);
        }
    }
    result.mean /= MAX(result.ports, 1);
    return result;
}

uint32_t network_stats_hottest(const NetworkStats *stats, uint32_t limit, uint32_t *ports)
{
    uint32_t count = 0;
    for (uint32_t port = 0; port < stats->port_count; port++) {
        const double busy_ps = stats->busy_ps[port];
        if (busy_ps <= 0) {
            continue;
        }
        uint32_t place = count;
        count = MIN(count + 1, limit);
        for (; place > 0 && stats->busy_ps[ports[place - 1]] < busy_ps; place--) {
            if (place < limit) {
                ports[place] = ports[place - 1];
            }
        }
        if (place < limit) {
            ports[place] = port;
        }
    }
    return count;
}
