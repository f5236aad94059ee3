#include "replay/durations.h"

#include <math.h>

#define FINE_BITS 6
#define BUCKET_COUNT (64 << FINE_BITS)

typedef struct {
    double weight;
    SimTime longest_ps;
} Bucket;

struct Durations {
    double weight;
    Bucket buckets[BUCKET_COUNT];
};

Durations *durations_new(void)
{
    return g_new0(Durations, 1);
}

void durations_free(Durations *durations)
{
    g_free(durations);
}

void durations_add(Durations *durations, SimTime length_ps, double weight)
{
    const uint64_t value = (uint64_t)length_ps;
    const unsigned shift = g_bit_storage(value | 1U << FINE_BITS) - FINE_BITS - 1;
    Bucket *bucket = &durations->buckets[(shift << FINE_BITS) + (value >> shift)];
    bucket->weight += weight;
    bucket->longest_ps = MAX(bucket->longest_ps, length_ps);
    durations->weight += weight;
}

static SimTime quantile_ps(const Durations *durations, double share)
{
    double below = 0;
    SimTime longest_ps = 0;
    for (size_t i = 0; i < BUCKET_COUNT && below < share * durations->weight; i++) {
        below += durations->buckets[i].weight;
        longest_ps = MAX(longest_ps, durations->buckets[i].longest_ps);
    }
    return longest_ps;
}

CollectiveTimes durations_summarise(const Durations *durations)
{
    return (CollectiveTimes){llround(durations->weight), quantile_ps(durations, 0.5),
                             quantile_ps(durations, 0.99), quantile_ps(durations, INFINITY)};
}
