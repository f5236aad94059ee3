#include "workload/traffic.h"

/* In place of a position: the mean over a group's members. */
#define ANY_MEMBER UINT32_MAX

/* The share of the buffer that one member sends. */
static double sent_share(const Trace *trace, const Op *op, uint32_t position)
{
    const uint32_t size = trace_communicator(trace, op->target)->group_size;
    const double others = (size - 1.0) / size;
    const Shares *shares = trace_shares(trace, op);
    if (op->collective == COLLECTIVE_ALL_REDUCE) {
        return 2 * others;
    }
    if (op->collective == COLLECTIVE_SHIFT) {
        return size > 1;
    }
    if (position == ANY_MEMBER) {
        return others;
    }
    if (op->collective == COLLECTIVE_SEND || op->collective == COLLECTIVE_BROADCAST) {
        return position + 1 < size;
    }
    if (op->collective == COLLECTIVE_REDUCE) {
        return position > 0;
    }
    if (shares == NULL) {
        return others;
    }
    return op->transposed ? shares->fractions[position] * (size - 1)
                          : 1 - shares->fractions[position];
}

static void count_collective(Traffic *traffic, const Trace *trace, const Op *op, double runs,
                             uint32_t position)
{
    const Dimension dimension = trace_communicator(trace, op->target)->dimension;
    const double share = sent_share(trace, op, position);
    const double operations = op->collective == COLLECTIVE_SEND ? runs * share : runs;
    TrafficCount *counts[] = {&traffic->by_kind[dimension][op->collective],
                              &traffic->by_dimension[dimension], &traffic->total};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        counts[i]->operations += operations;
        counts[i]->buffer_bytes += operations * (double)op->bytes;
        counts[i]->sent_bytes += runs * share * (double)op->bytes;
    }
}

/* `runs` is how often each block is run as a stream. `positions` is by communicator, or NULL for
 * any member. */
static Traffic count_blocks(const Trace *trace, double *runs, const uint32_t *positions)
{
    Traffic traffic = {0};
    trace_count_calls(trace, runs);
    for (uint32_t index = trace->blocks->len; index-- > 0;) {
        const Block *block = trace_block(trace, index);
        for (uint32_t i = 0; i < block->op_count && runs[index] > 0; i++) {
            const Op *op = &block->ops[i];
            if (op->kind == OP_COMPUTE || op->kind == OP_COLLECTIVE) {
                traffic.compute_s += runs[index] * time_to_s(op->compute_ps);
            }
            if (op->kind == OP_COLLECTIVE) {
                count_collective(&traffic, trace, op, runs[index],
                                 positions == NULL ? ANY_MEMBER : positions[op->target]);
            }
        }
    }
    return traffic;
}

static void count_streams(const Trace *trace, uint32_t program_index, double ranks, double *runs)
{
    const Program *program = trace_program(trace, program_index);
    for (uint32_t stream = 0; stream < program->stream_count; stream++) {
        runs[program->streams[stream]] += ranks;
    }
}

Traffic traffic_of_trace(const Trace *trace)
{
    g_autofree double *ranks = g_new0(double, trace->programs->len + 1);
    g_autofree double *runs = g_new0(double, trace->blocks->len + 1);
    for (uint32_t rank = 0; rank < trace->rank_count; rank++) {
        ranks[trace->program_of_rank[rank]]++;
    }
    for (uint32_t program = 0; program < trace->programs->len; program++) {
        count_streams(trace, program, ranks[program], runs);
    }
    return count_blocks(trace, runs, NULL);
}

static uint32_t position_in(const Communicator *comm, uint32_t rank)
{
    for (size_t at = 0; at < (size_t)comm->group_count * comm->group_size; at++) {
        if (comm->ranks[at] == rank) {
            return (uint32_t)(at % comm->group_size);
        }
    }
    return ANY_MEMBER;
}

Traffic traffic_of_rank(const Trace *trace, uint32_t rank)
{
    g_autofree double *runs = g_new0(double, trace->blocks->len + 1);
    g_autofree uint32_t *positions = g_new0(uint32_t, trace->communicators->len + 1);
    for (uint32_t comm = 0; comm < trace->communicators->len; comm++) {
        positions[comm] = position_in(trace_communicator(trace, comm), rank);
    }
    count_streams(trace, trace->program_of_rank[rank], 1, runs);
    return count_blocks(trace, runs, positions);
}
