/* Ways in which models of a network fail outside the cases that they were built on. */
#include "formats/jobs.h"

/* Buffers grow with the rate, and at 1,600 Gb/s hold 1 MiB from each sender without a pause. */
#define PFC                                                                                        \
    "flows.pattern=incast flows.bytes=4MiB flows.senders=8 world_size=16 network.congestion=none " \
    "network.flow_control=pfc "
#define HOSTS "h0 a 400\nh1 a 400\nh2 b 400\nh3 b 400\n"
#define ACROSS "flows.pattern=shift flows.bytes=8MiB network.congestion=none network.file=%s "

static void test_lossless_fabric_drops_nothing(void)
{
    static const char *const links[] = {"network.link_gbps=100", "network.link_gbps=1600",
                                        "network.link_delay_ns=5000"};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        g_autoptr(cJSON) result = job_run(PFC "%s", links[i]);
        g_assert_cmpfloat(number(result, "network.pauses"), >, 0);
        g_assert_cmpfloat(number(result, "network.drops"), ==, 0);
    }
    g_auto(Output) starved = weft_run(
        "flows --set flows.pattern=incast --set flows.bytes=1MiB --set world_size=16 --set "
        "network.congestion=none --set network.flow_control=pfc --set "
        "network.pfc.headroom_bytes=0");
    assert_contains(starved.err, "headroom");
}

static void test_any_graph_is_used_in_full(void)
{
    /* Two flows each way share paths of 300 and 100 Gb/s. */
    const char *unequal = test_file("unequal.txt", HOSTS "a x 300\nx b 300\na y 100\ny b 100\n");
    assert_near(job_number("fct_us.max", ACROSS, unequal), 2 * 8.0 * MIB * 8 / 400e3, 0.1);
    const char *doubled = test_file("doubled.txt", HOSTS "a b 400\na b 400\n");
    assert_near(job_number("fct_us.max", ACROSS, doubled), 8.0 * MIB * 8 / 400e3, 0.1);
    const char *ports = test_file("ports.txt", "h0 a 200\nh0 b 200\nh1 a 200\nh1 b 200\n");
    assert_near(job_number("fct_us.max", ACROSS, ports), 8.0 * MIB * 8 / 400e3, 0.1);
    const char *far = test_file("far.txt", HOSTS "a b 800Gbps 2ms\n");
    g_autoptr(cJSON) result = job_run(ACROSS "flows.bytes=64KiB network.flow_control=lossy", far);
    g_assert_cmpfloat(number(result, "network.retransmissions"), ==, 0);
    assert_near(number(result, "fct_us.max"), 2000, 0.01);
    job_refused("no route", ACROSS, test_file("apart.txt", HOSTS));
}

static void test_tiny_messages_follow_the_same_model(void)
{
    double flow_us = 0;
    double collective_us = 0;
    for (int bytes = 1; bytes <= 65536; bytes *= 16) {
        g_autoptr(cJSON) flow = job_run("flows.pattern=single world_size=2 flows.bytes=%d", bytes);
        g_assert_cmpfloat(number(flow, "network.bytes_delivered"), ==, bytes);
        g_assert_cmpfloat(number(flow, "fct_us.max"), >, flow_us);
        flow_us = number(flow, "fct_us.max");
        const double time_us = job_number(
            "time_us", "bench.collective=all_reduce world_size=16 fidelity=packet bench.bytes=%d",
            bytes);
        g_assert_cmpfloat(time_us, >, 0);
        g_assert_cmpfloat(time_us, >=, collective_us);
        collective_us = time_us;
    }
}

static void assert_says(const char *settings, const char *words)
{
    g_autoptr(cJSON) result = job_run("world_size=16 %s", settings);
    g_autofree char *text = cJSON_PrintUnformatted(result);
    assert_contains(text, words);
}

#define BARE "flows.pattern=single flows.bytes=1MiB "
#define BENCH "bench.collective=all_gather bench.bytes=1MiB "
#define LATE "faults.events.a.links=h0 faults.events.a.at_us=1e8"
#define SLOW_RANK "faults.events.a.ranks=0 faults.events.a.rate=0.5"

/* A healthy result must not pass for that of a fault. */
static void test_idle_faults_are_said(void)
{
    assert_says(BARE LATE, "faults.events.a never happened");
    assert_says(BENCH "faults.compute_jitter=0.1 flows.pattern=shift", "jitter has no effect");
    assert_says(BENCH "checkpoint.hosts=1 checkpoint.bytes=1 checkpoint.every_steps=2",
                "every_steps has no effect");
    const char *slowed =
        "world_size=16 " BENCH "fidelity=flow faults.events.a.links=h0 faults.events.a.at_us=100 "
        "faults.events.a.rate=0.01";
    g_assert_cmpfloat(job_number("time_us", "%s steps=8", slowed), ==,
                      job_number("time_us", "%s", slowed));
    assert_says(BENCH LATE, "faults.events.a never happened");
    assert_says("model=gpt-7b model.layers=2 batch.global=16 batch.seq_len=128 fidelity=flow " LATE,
                "faults.events.a never happened");
    assert_says(BARE SLOW_RANK, "on ranks do not act");
    assert_says(BENCH SLOW_RANK, "slowing its ranks");
    assert_says(BENCH "steps=2", "a bench has no steps");
    assert_says(BARE "availability.restart_s=5", "availability.* has no effect");
    assert_says(BENCH "availability.restart_s=5", "availability.* has no effect");
    assert_says(BARE "diloco.steps=4", "diloco.* has no effect");
    assert_says(BENCH "diloco.steps=4", "diloco.* has no effect");
    assert_says(BARE "fidelity=flow network.loss_rate=0.01", "one draw of the timeouts");
    assert_says(BENCH "fidelity=flow network.loss_rate=0.01", "one draw of the timeouts");
    assert_says(BENCH LATE, "only estimate the timeouts");
}

/* A busy ring makes all four planes late now and then, which is no reason to leave any idle. */
static void test_late_planes_are_all_used(void)
{
    const char *ring =
        "bench.collective=all_reduce bench.bytes=32MiB world_size=64 node.gpus=1 node.gpu=gb200 "
        "node.nic=connectx-8 node.domain_gpus=1 network.preset=spectrum-x network.link_gbps=400 "
        "network.hosts_per_switch=16";
    assert_near(job_number("time_us", "%s fidelity=packet", ring),
                job_number("time_us", "%s fidelity=flow", ring), 0.06);
}

/* Found anew by each collective, a plane at a tenth of its rate would double this step. */
static void test_a_slow_plane_is_remembered(void)
{
    const char *job =
        "model=gpt-7b model.layers=2 model.vocab=8192 world_size=32 parallel.tp=4 batch.global=8 "
        "batch.seq_len=2048 network.preset=spectrum-x network.slowed.links=h31:0 "
        "network.slowed.rate=0.1";
    g_assert_cmpfloat(job_number("step_time_s", "%s fidelity=packet", job), <,
                      1.5 * job_number("step_time_s", "%s fidelity=flow", job));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pitfalls/lossless-drops", test_lossless_fabric_drops_nothing);
    g_test_add_func("/pitfalls/foreign-graphs", test_any_graph_is_used_in_full);
    g_test_add_func("/pitfalls/tiny-messages", test_tiny_messages_follow_the_same_model);
    g_test_add_func("/pitfalls/idle-faults", test_idle_faults_are_said);
    g_test_add_func("/pitfalls/late-planes", test_late_planes_are_all_used);
    g_test_add_func("/pitfalls/slow-plane", test_a_slow_plane_is_remembered);
    return g_test_run();
}
