#include "replay/timelines.h"

#define STREAMS_NAMED 6

static void describe_wait(const Timelines *all, const Stream *stream, GString *text)
{
    const Roster *roster = all->roster;
    const Timeline *timeline = stream->timeline;
    const Instruction *wait = stream->blocked_on;
    g_string_append_printf(text, "\n  rank %u, stream %u",
                           timeline->rank - roster->jobs[timeline->job].first_rank, stream->index);
    if (roster->replay->job_count > 1) {
        g_string_append_printf(text, " of job %u", timeline->job);
    }
    if (wait->kind == OP_WAIT) {
        g_string_append_printf(text, " waits for its event %u", wait->target);
        return;
    }
    const Communicator *comm = roster->comms[wait->target].source;
    const uint32_t group = roster_membership(roster, timeline->rank, wait->target)->group;
    const Meeting *meeting = &all->meetings[all->classes->groups.class_of[group]];
    g_string_append_printf(text, " waits on communicator \"%s\"",
                           comm->name == NULL ? "" : comm->name);
    for (uint32_t at = 0; at < comm->group_size; at++) {
        const uint32_t member = roster_member(roster, group, at);
        const Timeline *other = &all->timelines[all->classes->ranks.class_of[member]];
        const Stream *arrival = meeting->arrivals;
        while (arrival != NULL && arrival->timeline != other) {
            arrival = arrival->next_at_meeting;
        }
        if (arrival == NULL) {
            g_string_append_printf(text, " for rank %u",
                                   member - roster->jobs[timeline->job].first_rank);
            return;
        }
    }
}

void timelines_explain_stall(const Timelines *all, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t blocked = 0;
    const char *file = NULL;
    for (uint32_t index = 0; index < all->stream_count; index++) {
        if (all->streams[index].blocked_on != NULL && ++blocked <= STREAMS_NAMED) {
            describe_wait(all, &all->streams[index], text);
            file = file != NULL ? file
                                : all->roster->replay->jobs[all->streams[index].timeline->job].file;
        }
    }
    weft_set_error(error, WEFT_ERROR_INPUT,
                   "%s%sthe trace cannot finish: its ranks wait in a cycle%s%s",
                   file == NULL ? "" : file, file == NULL ? "" : ": ", text->str,
                   blocked > STREAMS_NAMED ? "\n  and more" : "");
}
