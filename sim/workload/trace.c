#include "workload/trace.h"

const char *const dimension_names[] = {"tp", "cp", "pp", "dp", "ep", "other", NULL};

static void clear_program(gpointer item)
{
    g_free(((Program *)item)->streams);
}

static void clear_block(gpointer item)
{
    g_free(((Block *)item)->ops);
}

static void clear_communicator(gpointer item)
{
    g_free(((Communicator *)item)->ranks);
}

static void clear_shares(gpointer item)
{
    g_free(((Shares *)item)->fractions);
}

static GArray *owning_array(guint item_bytes, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, item_bytes);
    g_array_set_clear_func(array, clear);
    return array;
}

Trace *trace_new(uint32_t rank_count)
{
    Trace *trace = g_new0(Trace, 1);
    trace->rank_count = rank_count;
    trace->program_of_rank = g_new0(uint32_t, rank_count);
    trace->programs = owning_array(sizeof(Program), clear_program);
    trace->blocks = owning_array(sizeof(Block), clear_block);
    trace->communicators = owning_array(sizeof(Communicator), clear_communicator);
    trace->shares = owning_array(sizeof(Shares), clear_shares);
    trace->strings = g_string_chunk_new(1024);
    return trace;
}

void trace_free(Trace *trace)
{
    if (trace == NULL) {
        return;
    }
    g_free(trace->program_of_rank);
    g_array_unref(trace->programs);
    g_array_unref(trace->blocks);
    g_array_unref(trace->communicators);
    g_array_unref(trace->shares);
    g_string_chunk_free(trace->strings);
    g_free(trace);
}

uint32_t trace_add_block(Trace *trace, const Op *ops, uint32_t op_count)
{
    const Block block = {g_memdup2(ops, sizeof(Op) * op_count), op_count};
    return g_array_append_val(trace->blocks, block)->len - 1;
}

uint32_t trace_add_program(Trace *trace, const Program *program)
{
    Program copy = *program;
    copy.name = trace_intern(trace, program->name);
    copy.streams = g_memdup2(program->streams, sizeof(uint32_t) * program->stream_count);
    return g_array_append_val(trace->programs, copy)->len - 1;
}

uint32_t trace_add_communicator(Trace *trace, const Communicator *communicator)
{
    Communicator copy = *communicator;
    copy.name = trace_intern(trace, communicator->name);
    copy.ranks = g_memdup2(copy.ranks, sizeof(uint32_t) * copy.group_count * copy.group_size);
    return g_array_append_val(trace->communicators, copy)->len - 1;
}

uint32_t trace_add_shares(Trace *trace, const double *fractions, uint32_t count)
{
    const Shares shares = {g_memdup2(fractions, sizeof(double) * count), count};
    return g_array_append_val(trace->shares, shares)->len;
}

const char *trace_intern(Trace *trace, const char *text)
{
    return text == NULL ? NULL : g_string_chunk_insert_const(trace->strings, text);
}

/* Blocks call only earlier blocks, so one backward pass counts them all. */
void trace_count_calls(const Trace *trace, double *runs)
{
    for (uint32_t index = trace->blocks->len; index-- > 0;) {
        const Block *block = trace_block(trace, index);
        for (uint32_t i = 0; i < block->op_count; i++) {
            if (block->ops[i].kind == OP_CALL) {
                runs[block->ops[i].target] += runs[index] * block->ops[i].repeat;
            }
        }
    }
}
