/* Small traces whose step can be worked out on paper. */
#include "core/random.h"
#include "replay/jitter.h"
#include "support/stage.h"
#include "support/support.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

/* A GPU a server, sends that take just their time on the wire, and a budget too small for `sampled`
 * to simulate them whole at once. */
#define CLUSTER                                                                                    \
    "sampling.packets=10000 world_size=2 node.gpus=1 node.nics=1 node.nic_efficiency=1 "           \
    "collectives.send_efficiency=1 "                                                               \
    "collectives.channel_gb_per_s=100 collectives.launch_us=0 collectives.ramp_us=0 "              \
    "node.nic_hop_ns=0"
#define SEND_BYTES (64 * MIB)

static const char *const fidelities[] = {"analytic", "sampled", "packet"};

static Op compute(SimTime length_ps)
{
    return (Op){.kind = OP_COMPUTE, .compute_ps = length_ps};
}

static Op send_on(uint32_t comm)
{
    return (Op){
        .kind = OP_COLLECTIVE, .target = comm, .collective = COLLECTIVE_SEND, .bytes = SEND_BYTES};
}

static uint32_t add_pair(Trace *trace, Dimension dimension, uint32_t from, uint32_t to)
{
    uint32_t ranks[] = {from, to};
    const Communicator comm = {dimension_names[dimension], dimension, 0, 1, 2, ranks};
    return trace_add_communicator(trace, &comm);
}

static uint32_t add_program(Trace *trace, const Op *first, uint32_t first_count, const Op *second,
                            uint32_t second_count)
{
    uint32_t streams[] = {trace_add_block(trace, first, first_count),
                          second == NULL ? 0 : trace_add_block(trace, second, second_count)};
    const Program program = {"program", streams, second == NULL ? 1 : 2, 1};
    return trace_add_program(trace, &program);
}

static double wire_ps(const Stage *stage)
{
    const NetworkConfig *network = &stage->setup->network;
    const double packets = (double)SEND_BYTES / (double)network->mtu_bytes;
    return packets * (double)(network->mtu_bytes + network->header_bytes) *
           ps_per_byte_at_gbps(400);
}

static void test_send_waits_for_the_later(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const uint32_t comm = add_pair(trace, DIMENSION_PP, 0, 1);
    const Op sender[] = {compute(3 * PS_PER_MS), send_on(comm)};
    const Op receiver[] = {compute(PS_PER_MS), send_on(comm), compute(2 * PS_PER_MS)};
    trace->program_of_rank[0] = add_program(trace, sender, 2, NULL, 0);
    trace->program_of_rank[1] = add_program(trace, receiver, 3, NULL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(fidelities); i++) {
        g_autoptr(Stage) stage = stage_new(trace, CLUSTER " fidelity=%s", fidelities[i]);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        g_assert_cmpint(outcome->jobs[0].compute_ps, ==, 3 * PS_PER_MS);
        g_assert_cmpint(outcome->jobs[0].bubble_ps, ==, 2 * PS_PER_MS);
        assert_near((double)outcome->jobs[0].exposed_ps[DIMENSION_PP], wire_ps(stage), 0.01);
        assert_near((double)outcome->collective_times[DIMENSION_PP].max_ps, wire_ps(stage), 0.01);
        g_assert_cmpint(outcome->collective_times[DIMENSION_PP].count, ==, 1);
        assert_near((double)outcome->data_packets_represented, SEND_BYTES / 4096.0, 0.001);
    }
}

static void test_hidden_send_costs_its_share_of_the_gpu(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op beside = send_on(add_pair(trace, DIMENSION_DP, 0, 1));
    const Op work = compute(10 * PS_PER_MS);
    add_program(trace, &work, 1, &beside, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(fidelities); i++) {
        g_autoptr(Stage) stage =
            stage_new(trace, CLUSTER " fidelity=%s overlap.slowdown=0.25", fidelities[i]);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        assert_near((double)outcome->jobs[0].exposed_ps[DIMENSION_DP], wire_ps(stage) / 4, 0.01);
    }
}

static double two_sends_over_one(const char *fidelity, bool opposed)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op one = send_on(add_pair(trace, DIMENSION_PP, 0, 1));
    const Op other = send_on(add_pair(trace, DIMENSION_DP, opposed, !opposed));
    add_program(trace, &one, 1, &other, 1);
    g_autoptr(Stage) stage = stage_new(trace, CLUSTER " fidelity=%s", fidelity);
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    return (double)outcome->jobs[0].step_ps / wire_ps(stage);
}

static void test_sends_share_a_nic_one_way(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fidelities); i++) {
        assert_near(two_sends_over_one(fidelities[i], false), 2, 0.01);
        assert_near(two_sends_over_one(fidelities[i], true), 1, 0.02);
    }
}

/* Two GPUs behind each NIC send a quarter of the buffer to each of two others: one buffer in all.
 */
static void test_members_behind_one_nic_count_once(void)
{
    g_autoptr(Trace) trace = trace_new(4);
    const Communicator all = {"all", DIMENSION_EP, 0, 1, 4, (uint32_t[]){0, 1, 2, 3}};
    Op exchange = send_on(trace_add_communicator(trace, &all));
    exchange.collective = COLLECTIVE_ALL_TO_ALL;
    add_program(trace, &exchange, 1, NULL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(fidelities); i++) {
        g_autoptr(Stage) stage =
            stage_new(trace, CLUSTER " world_size=4 node.gpus=2 fidelity=%s", fidelities[i]);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        assert_near((double)outcome->jobs[0].step_ps, wire_ps(stage), 0.03);
    }
}

/* `count` GPUs of one server each send to its first, which takes all on streams of their own.
 * Returns what its NVLink could have carried meanwhile. */
static double nvlink_incast_bytes(uint32_t count)
{
    g_autoptr(Trace) trace = trace_new(count + 1);
    g_autofree uint32_t *streams = g_new(uint32_t, count);
    for (uint32_t sender = 1; sender <= count; sender++) {
        const Op send = send_on(add_pair(trace, DIMENSION_OTHER, sender, 0));
        trace->program_of_rank[sender] = add_program(trace, &send, 1, NULL, 0);
        streams[sender - 1] = trace_add_block(trace, &send, 1);
    }
    trace->program_of_rank[0] = trace_add_program(trace, &(Program){"sink", streams, count, 1});
    g_autoptr(Stage) stage = stage_new(trace, "world_size=%u", count + 1);
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    return (double)outcome->jobs[0].step_ps * machine_scale_up_bytes_per_s(&stage->replay.machine) /
           PS_PER_S;
}

static void test_nvlink_takes_no_more_than_its_rate(void)
{
    assert_near(nvlink_incast_bytes(7), 7.0 * SEND_BYTES, 0.05);
}

/* The urgent send is followed by compute, so the step is as long as both sends only if it goes
 * first. */
static void test_higher_class_goes_first(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    uint32_t ranks[] = {0, 1};
    const Communicator urgent = {"urgent", DIMENSION_PP, 1, 1, 2, ranks};
    const Op first[] = {send_on(trace_add_communicator(trace, &urgent)), compute(PS_PER_MS)};
    const Op other = send_on(add_pair(trace, DIMENSION_DP, 0, 1));
    add_program(trace, first, 2, &other, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(fidelities); i++) {
        g_autoptr(Stage) stage =
            stage_new(trace, CLUSTER " fidelity=%s network.traffic_classes=2 overlap.slowdown=0",
                      fidelities[i]);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        assert_near((double)outcome->jobs[0].step_ps, 2 * wire_ps(stage), 0.02);
    }
}

static void test_events_order_streams(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op first[] = {compute(PS_PER_MS), {.kind = OP_SIGNAL}};
    const Op second[] = {{.kind = OP_WAIT}, {.kind = OP_IDLE, .compute_ps = 4 * PS_PER_MS}};
    const Op loop = {.kind = OP_CALL, .target = trace_add_block(trace, first, 2), .repeat = 3};
    const Op drain = {.kind = OP_CALL, .target = trace_add_block(trace, second, 2), .repeat = 3};
    add_program(trace, &loop, 1, &drain, 1);
    g_autoptr(Stage) stage = stage_new(trace, CLUSTER);
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    g_assert_cmpint(outcome->jobs[0].step_ps, ==, 13 * PS_PER_MS);
    g_assert_cmpint(outcome->jobs[0].compute_ps, ==, 3 * PS_PER_MS);
}

static void test_signals_end_with_their_step(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op first[] = {compute(PS_PER_MS), {.kind = OP_SIGNAL}, {.kind = OP_SIGNAL}};
    const Op second[] = {{.kind = OP_WAIT}, {.kind = OP_IDLE, .compute_ps = 4 * PS_PER_MS}};
    add_program(trace, first, 3, second, 2);
    g_autoptr(Stage) stage = stage_new(trace, CLUSTER " steps=2");
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    g_assert_cmpint(outcome->steps_ps[0], ==, 5 * PS_PER_MS);
    g_assert_cmpint(outcome->steps_ps[1], ==, 5 * PS_PER_MS);
}

static void test_all_wait_for_a_slow_rank(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op round[] = {compute(PS_PER_MS), send_on(add_pair(trace, DIMENSION_PP, 0, 1))};
    const Op loop = {.kind = OP_CALL, .target = trace_add_block(trace, round, 2), .repeat = 4};
    add_program(trace, &loop, 1, NULL, 0);
    g_autoptr(Stage) stage = stage_new(
        trace, CLUSTER " fidelity=analytic faults.slow_ranks=[1] faults.slow_rank_factor=1.5");
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    g_assert_cmpint(outcome->jobs[0].compute_ps, ==, 5 * PS_PER_MS);
    g_assert_cmpint(outcome->jobs[0].bubble_ps, ==, PS_PER_MS);
}

/* The larger of two normal draws lies sigma / sqrt(pi) above their mean. */
static void test_jitter_costs_the_expected_maximum(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op round[] = {compute(PS_PER_MS), send_on(add_pair(trace, DIMENSION_PP, 0, 1))};
    const Op loop = {.kind = OP_CALL, .target = trace_add_block(trace, round, 2), .repeat = 10000};
    add_program(trace, &loop, 1, NULL, 0);
    g_autoptr(Stage) stage =
        stage_new(trace, CLUSTER " fidelity=analytic faults.compute_jitter=0.1");
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    assert_near((double)outcome->jobs[0].bubble_ps / (double)outcome->jobs[0].compute_ps,
                0.1 / 1.772454, 0.03);
}

/* Without jitter every step is the first again. With it, two GPUs' steps of one kernel each are the
 * larger of two normal draws, whose deviation is sigma times the root of 1 - 1 / pi. */
static void test_steps_follow_each_other(void)
{
    enum { STEPS = 4000 };
    g_autoptr(Trace) trace = trace_new(2);
    add_program(trace, (Op[]){compute(PS_PER_MS)}, 1, NULL, 0);
    g_autoptr(Stage) steady = stage_new(trace, CLUSTER " fidelity=analytic steps=3");
    g_autoptr(ReplayOutcome) same = stage_replay(steady);
    g_assert_cmpint(same->jobs[0].step_ps, ==, PS_PER_MS);
    g_assert_cmpint(same->jobs[0].compute_ps, ==, PS_PER_MS);
    g_assert_cmpint(same->steps_ps[2], ==, PS_PER_MS);
    g_autoptr(Stage) stage =
        stage_new(trace, CLUSTER " fidelity=flow faults.compute_jitter=0.1 steps=%d", STEPS);
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    const double mean_ps = (double)outcome->jobs[0].step_ps;
    double squares_ps2 = 0;
    for (int step = 0; step < STEPS; step++) {
        squares_ps2 += pow((double)outcome->steps_ps[step] - mean_ps, 2);
    }
    assert_near(mean_ps, (1 + 0.1 / sqrt(G_PI)) * (double)PS_PER_MS, 0.005);
    assert_near(sqrt(squares_ps2 / STEPS), 0.1 * sqrt(1 - 1 / G_PI) * (double)PS_PER_MS, 0.04);
}

/* A slow rank that is no slower keeps TP collectives from being folded, so each rank draws alone.
 */
static void test_folded_jitter_is_that_of_single_ranks(void)
{
    double bubbles_ps[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(Stage) stage =
            stage_new(NULL,
                      "model=gpt-7b world_size=16 parallel.tp=8 batch.global=32 batch.seq_len=1024 "
                      "fidelity=analytic faults.compute_jitter=0.1%s",
                      i == 0 ? "" : " faults.slow_ranks=3 faults.slow_rank_factor=1");
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        bubbles_ps[i] = (double)outcome->jobs[0].bubble_ps;
    }
    assert_near(bubbles_ps[0], bubbles_ps[1], 0.1);
}

#define JITTERED_MOE                                                                               \
    "model=gpt-7b model.layers=8 world_size=32 parallel.tp=2 parallel.ep=8 moe.experts=8 "         \
    "moe.top_k=2 batch.global=64 batch.seq_len=1024 fidelity=analytic faults.compute_jitter=0.2 "

static uint32_t count_locksteps(const char *settings)
{
    g_autoptr(Stage) stage = stage_new(NULL, JITTERED_MOE "%s", settings);
    g_autoptr(JobIndex) job_index = replay_index_jobs(&stage->replay, NULL);
    uint32_t leaders = 0;
    for (uint32_t rank = 0; rank < job_index->rank_count; rank++) {
        leaders += job_index->ranks[rank].lockstep.leader == rank;
    }
    return leaders;
}

/* All-to-alls join the eight TP groups that they span, unless compute goes on beside them. */
static void test_experts_jitter_in_lockstep(void)
{
    g_assert_cmpuint(count_locksteps(""), ==, 2);
    g_assert_cmpuint(count_locksteps("overlap.ep=true"), ==, 16);
    /* The first stage has no experts, so its eight TP groups never meet. */
    g_assert_cmpuint(count_locksteps("parallel.pp=2 moe.dense_layers=4 batch.global=256"), ==,
                     8 + 1);
    /* A ring of CP hides its sends behind compute, so its ranks draw alone. */
    g_assert_cmpuint(count_locksteps("parallel.tp=1 parallel.ep=1 parallel.cp=8"), ==, 32);
    JobOutcome jobs[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(Stage) stage =
            stage_new(NULL, JITTERED_MOE "steps=20%s",
                      i == 0 ? "" : " faults.slow_ranks=3 faults.slow_rank_factor=1");
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        jobs[i] = outcome->jobs[0];
    }
    assert_near((double)jobs[0].step_ps, (double)jobs[1].step_ps, 0.01);
    assert_near((double)jobs[0].compute_ps, (double)jobs[1].compute_ps, 0.005);
    assert_near((double)jobs[0].bubble_ps, (double)jobs[1].bubble_ps, 0.05);
}

static void test_normal_quantiles(void)
{
    g_autofree NormalQuantiles *quantiles = normal_quantiles_new();
    Random random = random_stream(1, "quantiles", 0);
    for (int i = 0; i < 100000; i++) {
        const uint64_t bits = random_next(&random);
        g_assert_cmpfloat_with_epsilon(normal_quantile(quantiles, bits),
                                       gsl_cdf_ugaussian_Pinv((double)bits * 0x1p-64), 1e-3);
    }
    g_assert_true(isfinite(normal_quantile(quantiles, 0) + normal_quantile(quantiles, UINT64_MAX)));
}

static void test_gpus_slow_and_stop_in_mid_run(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    add_program(trace, (Op[]){compute(PS_PER_MS)}, 1, NULL, 0);
    g_autoptr(Stage) stage =
        stage_new(trace, CLUSTER
                  " fidelity=flow steps=4 faults.events.a.ranks=1 faults.events.a.at_us=1500 "
                  "faults.events.a.for_us=300 faults.events.b.ranks=0 faults.events.b.at_us=3300 "
                  "faults.events.b.rate=0.5");
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    const SimTime expected_us[] = {1000, 1300, 1000, 2000};
    for (size_t i = 0; i < G_N_ELEMENTS(expected_us); i++) {
        g_assert_cmpint(outcome->steps_ps[i], ==, expected_us[i] * PS_PER_US);
    }
    g_autoptr(Stage) dead =
        stage_new(trace, CLUSTER " faults.events.a.ranks=1 faults.events.a.at_us=500");
    g_autoptr(GError) error = NULL;
    g_assert_null(replay_run(&dead->replay, &error));
    g_assert_nonnull(strstr(error->message, "rank 1 down for good"));
}

static void test_cycle_is_named(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op out = send_on(add_pair(trace, DIMENSION_PP, 0, 1));
    const Op back = send_on(add_pair(trace, DIMENSION_DP, 1, 0));
    trace->program_of_rank[0] = add_program(trace, (Op[]){out, back}, 2, NULL, 0);
    trace->program_of_rank[1] = add_program(trace, (Op[]){back, out}, 2, NULL, 0);
    g_autoptr(Stage) stage = stage_new(trace, CLUSTER);
    g_autoptr(GError) error = NULL;
    g_assert_null(replay_run(&stage->replay, &error));
    assert_contains(error->message, "rank 0, stream 0 waits on communicator \"pp\" for rank 1");
}

static void test_endless_step_is_refused(void)
{
    g_autoptr(Trace) trace = trace_new(2);
    const Op work = compute(1000 * PS_PER_S);
    const Op loop = {
        .kind = OP_CALL, .target = trace_add_block(trace, &work, 1), .repeat = UINT32_MAX};
    add_program(trace, &loop, 1, NULL, 0);
    g_autoptr(Stage) stage = stage_new(trace, CLUSTER);
    g_autoptr(GError) error = NULL;
    g_assert_null(replay_run(&stage->replay, &error));
    assert_contains(error->message, "more than 10 days");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timing/send-waits-for-the-later", test_send_waits_for_the_later);
    g_test_add_func("/timing/hidden-send", test_hidden_send_costs_its_share_of_the_gpu);
    g_test_add_func("/timing/sends-share-a-nic", test_sends_share_a_nic_one_way);
    g_test_add_func("/timing/members-share-a-nic", test_members_behind_one_nic_count_once);
    g_test_add_func("/timing/classes", test_higher_class_goes_first);
    g_test_add_func("/timing/nvlink-incast", test_nvlink_takes_no_more_than_its_rate);
    g_test_add_func("/timing/events", test_events_order_streams);
    g_test_add_func("/timing/spare-signal", test_signals_end_with_their_step);
    g_test_add_func("/timing/slow-rank", test_all_wait_for_a_slow_rank);
    g_test_add_func("/timing/jitter", test_jitter_costs_the_expected_maximum);
    g_test_add_func("/timing/folded-jitter", test_folded_jitter_is_that_of_single_ranks);
    g_test_add_func("/timing/lockstep", test_experts_jitter_in_lockstep);
    g_test_add_func("/timing/normal-quantiles", test_normal_quantiles);
    g_test_add_func("/timing/steps", test_steps_follow_each_other);
    g_test_add_func("/timing/gpu-faults", test_gpus_slow_and_stop_in_mid_run);
    g_test_add_func("/timing/cycle", test_cycle_is_named);
    g_test_add_func("/timing/endless-step", test_endless_step_is_refused);
    return g_test_run();
}
