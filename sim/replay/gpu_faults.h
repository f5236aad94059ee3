/* GPUs that faults.events slow or stop during a run. */
#ifndef WEFT_REPLAY_GPU_FAULTS_H
#define WEFT_REPLAY_GPU_FAULTS_H

#include "topology/fault_schedule.h"

/* The speed of one rank over time. */
typedef struct {
    FaultCursor *cursor;
    uint32_t rank;
    double rate;
} GpuSpeed;

GpuSpeed *gpu_speed_new(const FaultSchedule *schedule, uint32_t rank);
void gpu_speed_free(GpuSpeed *speed);

/* When work that starts at start_ps ends; TIME_NEVER if the GPU is down for good. A call must not
 * start before the last one ended. */
SimTime gpu_speed_end_ps(GpuSpeed *speed, SimTime start_ps, SimTime work_ps);

#endif
