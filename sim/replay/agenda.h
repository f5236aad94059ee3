/* The replay's pending events: at most one for each of a fixed set of ids, which can be moved.
 * Equal times come out by ascending id. A binary heap, as GLib has none that allows a move. */
#ifndef WEFT_REPLAY_AGENDA_H
#define WEFT_REPLAY_AGENDA_H

#include "core/units.h"

typedef struct {
    SimTime at_ps;
    uint32_t id;
} Appointment;

typedef struct {
    Appointment *heap; /* from index 1 */
    uint32_t *place;   /* by id; 0 when it has no event */
    uint32_t count;
} Agenda;

Agenda agenda_new(uint32_t id_count);
void agenda_clear(Agenda *agenda);
void agenda_set(Agenda *agenda, uint32_t id, SimTime at_ps);
Appointment agenda_pop(Agenda *agenda);

static inline SimTime agenda_next_ps(const Agenda *agenda)
{
    return agenda->count == 0 ? TIME_NEVER : agenda->heap[1].at_ps;
}

#endif
