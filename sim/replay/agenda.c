#include "replay/agenda.h"

#include <glib.h>
#include <stdbool.h>

Agenda agenda_new(uint32_t id_count)
{
    return (Agenda){g_new0(Appointment, (size_t)id_count + 2), g_new0(uint32_t, id_count + 1), 0};
}

void agenda_clear(Agenda *agenda)
{
    g_free(agenda->heap);
    g_free(agenda->place);
}

static inline bool is_before(Appointment left, Appointment right)
{
    return (left.at_ps < right.at_ps) | ((left.at_ps == right.at_ps) & (left.id < right.id));
}

static inline void put(Agenda *agenda, uint32_t place, Appointment appointment)
{
    agenda->heap[place] = appointment;
    agenda->place[appointment.id] = place;
}

static void settle(Agenda *agenda, uint32_t place, Appointment appointment)
{
    const Appointment *heap = agenda->heap;
    for (; place > 1 && is_before(appointment, heap[place / 2]); place /= 2) {
        put(agenda, place, heap[place / 2]);
    }
    for (uint32_t child = place * 2; child <= agenda->count; child = place * 2) {
        child += (child < agenda->count) & is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], appointment)) {
            break;
        }
        put(agenda, place, heap[child]);
        place = child;
    }
    put(agenda, place, appointment);
}

void agenda_set(Agenda *agenda, uint32_t id, SimTime at_ps)
{
    const uint32_t place = agenda->place[id] != 0 ? agenda->place[id] : ++agenda->count;
    settle(agenda, place, (Appointment){at_ps, id});
}

Appointment agenda_pop(Agenda *agenda)
{
    const Appointment first = agenda->heap[1];
    const Appointment last = agenda->heap[agenda->count--];
    if (agenda->count > 0) {
        settle(agenda, 1, last);
    }
    agenda->place[first.id] = 0;
    return first;
}
