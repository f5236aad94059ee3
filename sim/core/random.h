/* Hashes and random streams (SplitMix64), small enough to inline on the packet path.
 * Every consumer takes its own stream, so that one drawing more never moves another. */
#ifndef WEFT_CORE_RANDOM_H
#define WEFT_CORE_RANDOM_H

#include <stdint.h>

#define HASH_GOLDEN UINT64_C(0x9e3779b97f4a7c15)

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* Depends on the order of the values. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    return hash_mix(hash * 3 + HASH_GOLDEN + hash_mix(value + HASH_GOLDEN));
}

static inline Random random_stream(uint64_t seed, const char *purpose, uint64_t index)
{
    uint64_t state = hash_add(seed, index);
    for (; *purpose != '\0'; purpose++) {
        state = hash_add(state, (unsigned char)*purpose);
    }
    return (Random){state};
}

static inline uint64_t random_next(Random *random)
{
    random->state += HASH_GOLDEN;
    return hash_mix(random->state);
}

static inline uint32_t random_below(Random *random, uint32_t bound)
{
    return (uint32_t)(((random_next(random) >> 32) * bound) >> 32);
}

/* In [0, 1). */
static inline double random_unit(Random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

#endif
