/* The faults that come and go during a run (faults.events.*), as changes to ports and ranks in the
 * order of their times. A schedule never changes; each reader has its own cursor. */
#ifndef WEFT_TOPOLOGY_FAULT_SCHEDULE_H
#define WEFT_TOPOLOGY_FAULT_SCHEDULE_H

#include "topology/topology_config.h"

/* Of a FaultEvent. Its keys have "NAME" in the place of the event's name. */
extern const ParamTable fault_event_params;

/* One event, with its names looked up. */
typedef struct {
    char *name;
    GArray *ports; /* uint32_t, ascending; both directions of each link */
    GArray *ranks; /* uint32_t, ascending; of the first job */
    SimTime at_ps;
    SimTime for_ps;   /* 0: for good */
    SimTime every_ps; /* 0: once */
    double rate;
} ScheduledFault;

struct FaultSchedule {
    ScheduledFault *faults;
    uint32_t count;
};

/* `events` holds at least one FaultEvent. Fails on one that names nothing, or whose times clash.
 * The caller checks the ranks against its job. */
FaultSchedule *fault_schedule_new(const Topology *topology, const GArray *events, GError **error);
void fault_schedule_free(FaultSchedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FaultSchedule, fault_schedule_free)

/* `schedule` may be NULL. */
bool fault_schedule_changes_links(const FaultSchedule *schedule);
bool fault_schedule_takes_links_down(const FaultSchedule *schedule);
bool fault_schedule_changes_ranks(const FaultSchedule *schedule);

typedef struct {
    bool is_rank;
    uint32_t index; /* of the port or the rank */
    double rate;    /* the share of its speed at the start that it has from now on; 0 is down */
} FaultChange;

typedef struct FaultCursor FaultCursor;

/* Starts at time 0, with nothing changed. */
FaultCursor *fault_cursor_new(const FaultSchedule *schedule);
void fault_cursor_free(FaultCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FaultCursor, fault_cursor_free)

/* When the next changes come; TIME_NEVER if none does. */
SimTime fault_cursor_next_ps(const FaultCursor *cursor);

/* The same for a reader that follows them after a delay. `cursor` may be NULL. */
static inline SimTime fault_cursor_delayed_ps(const FaultCursor *cursor, SimTime delay_ps)
{
    const SimTime next_ps = cursor != NULL ? fault_cursor_next_ps(cursor) : TIME_NEVER;
    return next_ps == TIME_NEVER ? TIME_NEVER : next_ps + delay_ps;
}

/* Returns them (FaultChange; the cursor's own, until its next call) and moves on. Where faults
 * overlap the lowest rate holds, so a change may repeat the rate before it. */
const GArray *fault_cursor_take(FaultCursor *cursor);

#endif
