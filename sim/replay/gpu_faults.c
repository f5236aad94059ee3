#include "replay/gpu_faults.h"

/* Work that has stood still for so many changes of other faults never goes on. */
#define MOST_IDLE_CHANGES 10000000

GpuSpeed *gpu_speed_new(const FaultSchedule *schedule, uint32_t rank)
{
    GpuSpeed *speed = g_new(GpuSpeed, 1);
    *speed = (GpuSpeed){fault_cursor_new(schedule), rank, 1};
    return speed;
}

void gpu_speed_free(GpuSpeed *speed)
{
    fault_cursor_free(speed->cursor);
    g_free(speed);
}

SimTime gpu_speed_end_ps(GpuSpeed *speed, SimTime start_ps, SimTime work_ps)
{
    double left_ps = (double)work_ps;
    SimTime now_ps = start_ps;
    for (int idle_changes = 0; idle_changes < MOST_IDLE_CHANGES;) {
        const SimTime next_ps = fault_cursor_next_ps(speed->cursor);
        if (next_ps > now_ps) {
            const double possible_ps = (double)(next_ps - now_ps) * speed->rate;
            if (possible_ps >= left_ps) {
                return now_ps + (left_ps > 0 ? time_round(left_ps / speed->rate) : 0);
            }
            if (next_ps == TIME_NEVER) {
                break;
            }
            left_ps -= possible_ps;
            now_ps = next_ps;
        }
        const GArray *changes = fault_cursor_take(speed->cursor);
        for (guint i = 0; i < changes->len; i++) {
            const FaultChange *change = &g_array_index(changes, FaultChange, i);
            speed->rate =
                change->is_rank && change->index == speed->rank ? change->rate : speed->rate;
        }
        idle_changes = speed->rate > 0 ? 0 : idle_changes + 1;
    }
    return TIME_NEVER;
}
