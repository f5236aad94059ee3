/* What any trace communicates, counted without running it. Counts are doubles, since a step's
 * bytes over all ranks can pass 2^63; they are exact up to 2^53. */
#ifndef WEFT_WORKLOAD_TRAFFIC_H
#define WEFT_WORKLOAD_TRAFFIC_H

#include "workload/trace.h"

/* Summed over ranks. A send counts at its sender alone. */
typedef struct {
    double operations;
    double buffer_bytes; /* whole buffers, as nccl-tests states a size */
    double sent_bytes;   /* what leaves the ranks if every collective runs on a ring */
} TrafficCount;

typedef struct {
    TrafficCount by_kind[DIMENSION_COUNT][COLLECTIVE_KIND_COUNT];
    TrafficCount by_dimension[DIMENSION_COUNT];
    TrafficCount total;
    double compute_s; /* summed over ranks too */
} Traffic;

/* The trace must pass trace_check. */
Traffic traffic_of_trace(const Trace *trace);
Traffic traffic_of_rank(const Trace *trace, uint32_t rank);

#endif
