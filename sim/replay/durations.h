/* A weighted distribution of times, in buckets about 1% wide. A quantile is the longest time seen
 * in its bucket, so it is always one that occurred. */
#ifndef WEFT_REPLAY_DURATIONS_H
#define WEFT_REPLAY_DURATIONS_H

#include "replay/replay.h"

typedef struct Durations Durations;

Durations *durations_new(void);
void durations_free(Durations *durations);
void durations_add(Durations *durations, SimTime length_ps, double weight);
CollectiveTimes durations_summarise(const Durations *durations);

#endif
