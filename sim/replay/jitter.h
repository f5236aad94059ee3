/* Random compute times. Ranks in lockstep wait for the slowest of them at each collective, so they
 * draw as one: the largest of as many normal draws. */
#ifndef WEFT_REPLAY_JITTER_H
#define WEFT_REPLAY_JITTER_H

#include <stdint.h>

/* Compute that waits cut into segments. A segment's size is the root of the sum of its kernels'
 * squared times. */
typedef struct {
    double sizes_ps;    /* the sum over the closed segments */
    double squares_ps2; /* of all kernels */
    double open_ps2;    /* of those since the last wait */
} Segments;

void segments_add_kernels(Segments *segments, double squares_ps2);
/* Appends `repeat` times: kernels, a wait, and then the segments of `rest`. */
void segments_append(Segments *segments, double lead_ps2, const Segments *rest, uint32_t repeat);

/* The mean and the standard deviation of the largest of some standard normal draws. */
typedef struct {
    double mean;
    double deviation;
} LargestDraw;

LargestDraw largest_draw(uint32_t count);

enum { QUANTILE_BITS = 10, QUANTILE_BINS = 1 << QUANTILE_BITS, TAIL_BINS = 8 };

/* Of the standard normal distribution, at equal steps of chance. A step draws millions of times,
 * and a straight line between two of these is several times as quick as GSL's generators. */
typedef struct {
    double at[QUANTILE_BINS]; /* but for the first, which would be infinite */
} NormalQuantiles;

/* The caller frees it with g_free. */
NormalQuantiles *normal_quantiles_new(void);

/* The exact quantile of the chance `bits` / 2^64, for the bins that are too curved for a line. */
double normal_tail_quantile(uint64_t bits);

/* Within 0.001 of the exact quantile. */
static inline double normal_quantile(const NormalQuantiles *quantiles, uint64_t bits)
{
    const uint64_t bin = bits >> (64 - QUANTILE_BITS);
    if (bin < TAIL_BINS || bin >= QUANTILE_BINS - TAIL_BINS) {
        return normal_tail_quantile(bits);
    }
    const double within = (uint32_t)(bits >> (32 - QUANTILE_BITS)) * 0x1p-32;
    return quantiles->at[bin] + within * (quantiles->at[bin + 1] - quantiles->at[bin]);
}

#endif
