/* Side traffic beside a job that only shifts 20 MB between four servers of one GPU on one switch.
 */
#include "formats/jobs.h"

#define JOB                                                                                        \
    "model=traffic traffic.collective=sendrecv traffic.bytes=20MB world_size=4 node.gpus=1 "       \
    "node.nic_efficiency=1 network.hosts_per_switch=8 network.congestion=none "
/* What a link takes for a byte of payload. */
#define BYTE_S (8 / 400e9 * 4160 / 4096)

static const cJSON *side_of(const cJSON *result)
{
    return cJSON_GetArrayItem(json_at(result, "jobs"), 1);
}

/* A NIC that is never idle ends when it has sent both. */
static void test_flows_share_the_nics(gconstpointer fidelity)
{
    g_autoptr(cJSON) result = job_run(
        JOB "fidelity=%s flows.beside=true flows.pattern=shift flows.shift=1 flows.bytes=40MB",
        (const char *)fidelity);
    g_assert_cmpstr(json_text(side_of(result), "name"), ==, "flows");
    assert_near(number(side_of(result), "alone_step_time_s"), 40e6 * BYTE_S, 0.01);
    assert_near(number(side_of(result), "step_time_s"), 60e6 * BYTE_S, 0.02);
    g_assert_cmpfloat(number(result, "slowdown"), >, 1.05);
    g_assert_cmpfloat(number(result, "slowdown"), <, 2);
}

static void test_checkpoint(gconstpointer fidelity)
{
    g_autoptr(cJSON) result =
        job_run(JOB "fidelity=%s checkpoint.hosts=2 checkpoint.bytes=10MB", (const char *)fidelity);
    g_assert_cmpfloat(number(result, "fabric.hosts"), ==, 6);
    assert_near(number(side_of(result), "alone_step_time_s"), 20e6 * BYTE_S, 0.02);
    g_assert_cmpfloat(number(result, "slowdown"), >, 1.03);
}

static void test_checkpoint_holds_the_state(void)
{
    g_autoptr(cJSON) result =
        job_run("model=gpt-7b model.layers=2 world_size=16 batch.global=16 batch.seq_len=128 "
                "node.nic_efficiency=1 node.nics=4 checkpoint.hosts=1 fidelity=analytic");
    assert_near(number(side_of(result), "alone_step_time_s"),
                14 * number(result, "parameters") * BYTE_S, 0.001);
}

/* One that ends within a step slows the steps that it starts with, and no other. */
static void test_checkpoints_follow_the_steps(gconstpointer fidelity)
{
    g_autoptr(cJSON) result = job_run(
        JOB "fidelity=%s checkpoint.hosts=4 checkpoint.bytes=2MB checkpoint.every_steps=3 steps=7",
        (const char *)fidelity);
    const double alone_s = number(json_at(result, "jobs")->child, "alone_step_time_s");
    for (int step = 0; step < 7; step++) {
        const double step_s =
            cJSON_GetNumberValue(cJSON_GetArrayItem(json_at(result, "steps.times_s"), step));
        if (step % 3 == 0) {
            g_assert_cmpfloat(step_s, >, 1.02 * alone_s);
            g_assert_cmpfloat(step_s, <, 1.01 * (alone_s + 2e6 * BYTE_S));
        } else {
            assert_near(step_s, alone_s, 0.002);
        }
    }
    assert_near(number(side_of(result), "alone_step_time_s"), 2e6 * BYTE_S, 0.1);
}

/* Each takes longer than a step, so the three follow each other and the run lasts until they end.
 */
static void test_late_checkpoints_queue(void)
{
    g_autoptr(cJSON) result =
        job_run(JOB "fidelity=flow checkpoint.hosts=1 checkpoint.bytes=50MB steps=3");
    assert_near(number(side_of(result), "step_time_s"), 4 * 50e6 * BYTE_S, 0.03);
    g_autofree char *text = cJSON_PrintUnformatted(result);
    assert_contains(text, "falls behind");
    g_assert_cmpfloat(number(result, "step_time_s"), <, 50e6 * BYTE_S);
}

/* A flow that repeats on every NIC takes its share of each from the collective. */
static void test_bench(gconstpointer fidelity)
{
    g_autoptr(cJSON) result = job_run(
        "bench.collective=sendrecv bench.bytes=20MB world_size=4 node.gpus=1 "
        "network.hosts_per_switch=8 "
        "network.congestion=none flows.pattern=shift flows.shift=1 flows.repeat=true fidelity=%s",
        (const char *)fidelity);
    const cJSON *row = json_at(result, "rows")->child;
    g_assert_cmpfloat(number(row, "time_us"), >, 1.05 * number(row, "alone_time_us"));
    g_assert_cmpfloat(number(row, "time_us"), <, 2.05 * number(row, "alone_time_us"));
    g_assert_cmpstr(json_text(json_at(result, "setup.flows"), "pattern"), ==, "shift");
}

/* The choice's step is that of a run of the saved setup, in which the flows slow it. */
static void test_plan(void)
{
    g_autoptr(cJSON) plan =
        weft_json("plan --set parallel.tp=1 --set parallel.pp=1 --set model=gpt-7b --set "
                  "model.layers=2 --set world_size=4 --set node.gpus=1 "
                  "--set batch.global=4 --set batch.seq_len=128 --set fidelity=flow --set "
                  "flows.pattern=shift "
                  "--set flows.shift=1 --set flows.repeat=true --set checkpoint.hosts=1 -o %s",
                  test_path("best.json"));
    g_autoptr(cJSON) run = weft_json("run %s", test_path("best.json"));
    g_assert_cmpfloat(number(plan, "best.step_time_s"), ==, number(run, "step_time_s"));
    g_assert_cmpfloat(number(run, "slowdown"), >, 1.01);
    g_assert_cmpint(cJSON_GetArraySize(json_at(run, "jobs")), ==, 3);
    g_assert_true(cJSON_IsTrue(json_at(plan, "short_setup.flows.beside")));
}

static void test_matrix_with_triggers(gconstpointer fidelity)
{
    const char *matrix =
        test_file("chain.cm", "Nodes 4\n0->1 start 100 size 1000000 send_done_trigger 1\n"
                              "2->3 start 0 size 1000000 recv_done_trigger 1\n"
                              "1->0 trigger 1 size 2000000\ntrigger id 1 barrier count 2\n");
    g_autoptr(cJSON) result =
        job_run(JOB "fidelity=%s flows.beside=true flows.file=%s", (const char *)fidelity, matrix);
    assert_near(number(side_of(result), "alone_step_time_s"), 100e-6 + 3e6 * BYTE_S, 0.02);
}

/* The job gets what the arrivals leave of each link. As a fluid it runs at the rate of its slowest
 * link at each moment, so an arrival at any of the four holds it up. */
static void test_arrivals(gconstpointer fidelity)
{
    g_autoptr(cJSON) result = job_run(
        JOB "fidelity=%s flows.beside=true flows.pattern=shift flows.shift=1 flows.load=0.2 "
            "flows.bytes=20kB flows.duration_us=200",
        (const char *)fidelity);
    g_assert_true(cJSON_IsTrue(json_at(side_of(result), "background")));
    const double nics = g_str_equal(fidelity, "packet") ? 1 : 4;
    g_assert_cmpfloat(number(result, "slowdown"), >, 0.9 / (1 - 0.2));
    g_assert_cmpfloat(number(result, "slowdown"), <, 1.1 / pow(1 - 0.2, nics));
}

static void test_result_runs_again(void)
{
    const char *setup =
        test_file("job.json", "{\"flows\": {\"pattern\": \"permutation\", \"repeat\": true}, "
                              "\"checkpoint\": {\"hosts\": 1, \"bytes\": 1e6},"
                              "\"jobs\": {\"train\": {\"model\": \"traffic\", \"traffic.bytes\": "
                              "1e7, \"world_size\": 16}}}");
    weft_refuses("`weft run` puts them beside", "flows %s", setup);
    g_autoptr(cJSON) first =
        weft_json("run %s --set fidelity=flow -o %s", setup, test_path("result.json"));
    g_autoptr(cJSON) again = weft_json("run %s", test_path("result.json"));
    g_assert_cmpint(cJSON_GetArraySize(json_at(again, "jobs")), ==, 3);
    g_assert_cmpfloat(number(again, "step_time_s"), ==, number(first, "step_time_s"));
}

static void test_refusals(void)
{
    weft_refuses("needs every packet", "run --set flows.pattern=shift --flows %s",
                 test_path("flows.csv"));
    job_refused("no route leads",
                "model=traffic traffic.bytes=1 world_size=16 network.topology=rail-only "
                "checkpoint.hosts=4 checkpoint.bytes=1");
    job_refused("needs checkpoint.hosts", JOB "checkpoint.bytes=1MB");
    job_refused("every_steps needs checkpoint.hosts", JOB "checkpoint.every_steps=2");
    job_refused("checkpoint.bytes is missing", JOB "checkpoint.hosts=1");
    job_refused("does not apply beside", JOB "flows.beside=true flows.load=0.1 flows.drain_us=1");
    job_refused("only 4 NICs", JOB "flows.beside=true flows.file=%s",
                test_file("wide.cm", "Nodes 5\n0->4 start 0 size 1\n"));
    job_refused("a oneshot, or a barrier", JOB "flows.beside=true flows.file=%s",
                test_file("multi.cm", "Nodes 2\n0->1 start 0 size 1 send_done_trigger 1\n1->0 "
                                      "trigger 1 size 1\ntrigger id 1 multishot\n"));
}

int main(int argc, char **argv)
{
    static const char *const fidelities[] = {"analytic", "flow", "packet"};
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {{"flows", test_flows_share_the_nics},
                 {"checkpoint", test_checkpoint},
                 {"every-steps", test_checkpoints_follow_the_steps},
                 {"bench", test_bench},
                 {"triggers", test_matrix_with_triggers},
                 {"arrivals", test_arrivals}};
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests) * G_N_ELEMENTS(fidelities); i++) {
        const char *fidelity = fidelities[i % G_N_ELEMENTS(fidelities)];
        g_autofree char *name =
            g_strdup_printf("/side/%s/%s", tests[i / G_N_ELEMENTS(fidelities)].name, fidelity);
        g_test_add_data_func(name, fidelity, tests[i / G_N_ELEMENTS(fidelities)].run);
    }
    g_test_add_func("/side/checkpoint-holds-the-state", test_checkpoint_holds_the_state);
    g_test_add_func("/side/runs-again", test_result_runs_again);
    g_test_add_func("/side/late-checkpoints", test_late_checkpoints_queue);
    g_test_add_func("/side/plan", test_plan);
    g_test_add_func("/side/refusals", test_refusals);
    return g_test_run();
}
