/* Time and units. Simulated time is an integer count of picoseconds, which lasts 106 days.
 * Sizes are bytes. Gb/s and GB/s are decimal; KiB, MiB and GiB are binary. */
#ifndef WEFT_CORE_UNITS_H
#define WEFT_CORE_UNITS_H

#include <stdint.h>

typedef int64_t SimTime;

#define PS_PER_NS INT64_C(1000)
#define PS_PER_US INT64_C(1000000)
#define PS_PER_MS INT64_C(1000000000)
#define PS_PER_S INT64_C(1000000000000)
#define TIME_NEVER INT64_MAX

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

static inline double time_to_s(SimTime time_ps)
{
    return (double)time_ps / (double)PS_PER_S;
}

static inline double time_to_us(SimTime time_ps)
{
    return (double)time_ps / (double)PS_PER_US;
}

/* Rounds a non-negative span, and saturates far enough below TIME_NEVER that a sum cannot wrap. */
static inline SimTime time_round(double time_ps)
{
    const SimTime longest_ps = TIME_NEVER / 4;
    return time_ps < (double)longest_ps ? (SimTime)__builtin_llrint(time_ps) : longest_ps;
}

static inline SimTime time_from_s(double seconds)
{
    return time_round(seconds * (double)PS_PER_S);
}

static inline double ps_per_byte_at_gbps(double gbps)
{
    return 8000.0 / gbps;
}

static inline int64_t ceil_div(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

#endif
