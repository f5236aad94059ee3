#include "replay/jitter.h"

#include <glib.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>
#include <math.h>

/* The integrals run this many deviations each way, in steps of one over STEPS. */
enum { REACH = 8, STEPS = 8 };

void segments_add_kernels(Segments *segments, double squares_ps2)
{
    segments->squares_ps2 += squares_ps2;
    segments->open_ps2 += squares_ps2;
}

void segments_append(Segments *segments, double lead_ps2, const Segments *rest, uint32_t repeat)
{
    if (repeat > 0) {
        segments->sizes_ps += sqrt(segments->open_ps2 + lead_ps2) + repeat * rest->sizes_ps +
                              (repeat - 1) * sqrt(rest->open_ps2 + lead_ps2);
        segments->squares_ps2 += repeat * (lead_ps2 + rest->squares_ps2);
        segments->open_ps2 = rest->open_ps2;
    }
}

LargestDraw largest_draw(uint32_t count)
{
    double mean = 0;
    double square = 0;
    for (int step = -REACH * STEPS; count > 1 && step <= REACH * STEPS; step++) {
        const double value = (double)step / STEPS;
        const double chance = count * gsl_ran_ugaussian_pdf(value) *
                              pow(gsl_cdf_ugaussian_P(value), count - 1) / STEPS;
        mean += value * chance;
        square += value * value * chance;
    }
    return (LargestDraw){mean, count > 1 ? sqrt(square - mean * mean) : 1};
}

NormalQuantiles *normal_quantiles_new(void)
{
    NormalQuantiles *quantiles = g_new0(NormalQuantiles, 1);
    for (int bin = 1; bin < QUANTILE_BINS; bin++) {
        quantiles->at[bin] = gsl_cdf_ugaussian_Pinv((double)bin / QUANTILE_BINS);
    }
    return quantiles;
}

double normal_tail_quantile(uint64_t bits)
{
    return gsl_cdf_ugaussian_Pinv((double)(bits >> 11 | 1) * 0x1p-53);
}
