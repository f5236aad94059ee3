/* Hand-made traces of two ranks, each with one fault. */
#include "support/support.h"
#include "workload/trace_check.h"
#include "workload/traffic.h"

#define BLOCK(trace, ...)                                                                          \
    trace_add_block(trace, (Op[]){__VA_ARGS__}, sizeof((Op[]){__VA_ARGS__}) / sizeof(Op))

static Op collective(CollectiveKind kind, int64_t bytes)
{
    return (Op){.kind = OP_COLLECTIVE, .collective = kind, .bytes = bytes};
}

static Op reduce(int64_t bytes)
{
    return collective(COLLECTIVE_ALL_REDUCE, bytes);
}

static Op call(uint32_t block, uint32_t repeat)
{
    return (Op){.kind = OP_CALL, .target = block, .repeat = repeat};
}

static Trace *pair(uint32_t ranks, uint32_t second)
{
    Trace *trace = trace_new(ranks);
    trace_add_communicator(trace,
                           &(Communicator){"pair", DIMENSION_DP, 0, 1, 2, (uint32_t[]){0, second}});
    return trace;
}

static void run_on(Trace *trace, uint32_t rank, uint32_t block)
{
    trace->program_of_rank[rank] = trace_add_program(trace, &(Program){"one", &block, 1, 1});
}

/* Frees the trace. */
static void assert_fault(Trace *trace, const char *part)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(trace_check(trace, &error));
    g_assert_error(error, WEFT_ERROR, WEFT_ERROR_INPUT);
    assert_contains(error->message, part);
    trace_free(trace);
}

/* (a b) x n is a, (b a) x (n - 1), b. */
static void test_loops_match(void)
{
    const uint32_t many = 4000000000;
    g_autoptr(Trace) trace = pair(2, 1);
    const uint32_t both = BLOCK(trace, reduce(1), reduce(2));
    const uint32_t turned = BLOCK(trace, reduce(2), reduce(1));
    run_on(trace, 0, BLOCK(trace, call(both, many), call(turned, 0)));
    run_on(trace, 1, BLOCK(trace, reduce(1), call(turned, many - 1), reduce(2)));
    g_assert_true(trace_check(trace, NULL));
    assert_near(traffic_of_trace(trace).total.sent_bytes, 2 * 3.0 * many, 1e-12);
}

static void test_unmatched(void)
{
    const Op others[][2] = {{reduce(2), reduce(1)},
                            {reduce(1), reduce(3)},
                            {reduce(1), collective(COLLECTIVE_ALL_GATHER, 2)},
                            {reduce(1), {.kind = OP_COMPUTE}}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        Trace *trace = pair(2, 1);
        run_on(trace, 0, BLOCK(trace, reduce(1), reduce(2)));
        run_on(trace, 1, trace_add_block(trace, others[i], 2));
        assert_fault(trace, i < 3 ? "ranks 0 and 1 differ" : "asks for 2 and rank 1 for 1");
    }
}

static void test_bad_operations(void)
{
    const struct {
        Op op;
        const char *part;
    } cases[] = {
        {call(0, 1), "only blocks before"},
        {reduce(-1), "size of 0 or more"},
        {{.kind = OP_COLLECTIVE, .target = 1}, "no communicator 1"},
        {{.kind = OP_COLLECTIVE, .shares = 1}, "no list of shares"},
        {{.kind = OP_COMPUTE, .compute_ps = -1}, "negative"},
        {{.kind = OP_WAIT}, "signalled 0 times"},
        {{.kind = OP_SIGNAL, .target = 1}, "has 1 events"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Trace *trace = pair(2, 1);
        run_on(trace, 0, BLOCK(trace, cases[i].op));
        assert_fault(trace, cases[i].part);
    }
}

static void test_bad_groups(void)
{
    const struct {
        uint32_t ranks;
        uint32_t second;
        const char *part;
    } cases[] = {{2, 0, "rank 0 twice"}, {2, 2, "rank 2 in a job of 2"}, {3, 1, "rank 2 uses it"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Trace *trace = pair(cases[i].ranks, cases[i].second);
        run_on(trace, 0, BLOCK(trace, reduce(1)));
        assert_fault(trace, cases[i].part);
    }
}

static void test_bad_programs(void)
{
    assert_fault(pair(2, 1), "runs program 0");

    Trace *trace = pair(2, 1);
    uint32_t block = BLOCK(trace, reduce(1));
    trace_add_program(trace, &(Program){"two", (uint32_t[]){block, block}, 2, 0});
    assert_fault(trace, "two streams use communicator 0");

    trace = pair(2, 1);
    block = BLOCK(trace, reduce(1));
    for (int depth = 1; depth <= TRACE_MAX_CALL_DEPTH; depth++) {
        block = BLOCK(trace, call(block, UINT32_MAX));
    }
    assert_fault(trace, "nest more than 64");

    trace = pair(2, 1);
    trace_add_shares(trace, (double[]){0.5, 0.4}, 2);
    assert_fault(trace, "add up to 1");
}

static void test_who_sends(void)
{
    g_autoptr(Trace) trace = pair(2, 1);
    Op uneven = collective(COLLECTIVE_ALL_TO_ALL, 1000);
    uneven.shares = trace_add_shares(trace, (double[]){0.25, 0.75}, 2);
    run_on(trace, 0,
           BLOCK(trace, collective(COLLECTIVE_SEND, 1), collective(COLLECTIVE_REDUCE, 10), uneven));
    g_assert_true(trace_check(trace, NULL));
    g_assert_cmpfloat(traffic_of_rank(trace, 0).total.sent_bytes, ==, 751);
    g_assert_cmpfloat(traffic_of_rank(trace, 1).total.sent_bytes, ==, 260);
    g_assert_cmpfloat(traffic_of_trace(trace).total.sent_bytes, ==, 1011);
    g_assert_cmpfloat(traffic_of_trace(trace).total.operations, ==, 5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/trace-check/loops-match", test_loops_match);
    g_test_add_func("/trace-check/unmatched", test_unmatched);
    g_test_add_func("/trace-check/bad-operations", test_bad_operations);
    g_test_add_func("/trace-check/bad-groups", test_bad_groups);
    g_test_add_func("/trace-check/bad-programs", test_bad_programs);
    g_test_add_func("/traffic/who-sends", test_who_sends);
    return g_test_run();
}
