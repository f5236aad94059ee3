/* `flow` fidelity, against the rates of links, `analytic` and the packet engine. */
#include "network/flow/flow_backend.h"
#include "network/pairs.h"
#include "network/stats.h"
#include "support/stage.h"
#include "support/support.h"

#include <math.h>

#define SMALL                                                                                      \
    "model=gpt-7b model.layers=2 model.hidden=1024 model.ffn=4096 model.heads=8 model.kv_heads=8 " \
    "model.vocab=4096 world_size=16 node.gpus=2 node.nics=2 batch.global=16 batch.micro=1 "        \
    "batch.seq_len=1024 moe.experts=8 moe.top_k=2 parallel.ep=8"

typedef struct {
    const char *name;
    const char *settings;
    double slowdown; /* the bytes over the narrowest cut, against one link's */
} Cut;

static const Cut cuts[] = {
    {"thin-tree", "network.hosts_per_switch=16 network.oversubscription=4", 4},
    {"planes", "network.hosts_per_switch=16 network.oversubscription=4 network.planes=2", 4},
    {"static", "network.hosts_per_switch=16 network.routing=static", 1},
    /* Eight hosts a switch send to the switch opposite: over one link, or also round by the other
     * two, whose links all four switches' detours share. */
    {"minimal",
     "network.topology=hyperx network.hyperx.sizes=4 network.hyperx.links=1 "
     "network.hosts_per_switch=8 "
     "network.detours=minimal",
     8},
    {"detours",
     "network.topology=hyperx network.hyperx.sizes=4 network.hyperx.links=1 "
     "network.hosts_per_switch=8 "
     "network.detours=progressive",
     4},
    /* 4 km hold 2 MB in a round trip, and the credits are for 500 kB. */
    {"credits",
     "network.hosts_per_switch=16 network.cables.local_m=4000 network.buffer_bytes=500000", 4},
    {"slow-host", "network.slowed.links=h7 network.slowed.rate=0.25", 4},
};

static void test_runs_at_the_narrowest_cut(gconstpointer data)
{
    const Cut *cut = data;
    g_autoptr(Trace) trace = pairs_trace(32, 4 * GIB);
    g_autoptr(Stage) stage =
        stage_new(trace, "world_size=32 " PAIRS_CLUSTER " fidelity=flow %s", cut->settings);
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    assert_near((double)outcome->jobs[0].step_ps,
                cut->slowdown * 4 * (double)GIB * ps_per_byte_at_gbps(400), 0.03);
    g_assert_cmpint(outcome->data_packets_simulated, ==, 0);
}

static void test_one_switch_is_ideal(void)
{
    g_autoptr(Stage) stage =
        stage_new(NULL, SMALL " network.hosts_per_switch=16 overlap.dp=false fidelity=flow");
    g_assert_cmpuint(stage->setup->fabric->switch_count, ==, 1);
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    assert_near((double)outcome->jobs[0].step_ps,
                (double)(outcome->jobs[0].step_ps - outcome->jobs[0].fabric_penalty_ps), 1e-4);
}

/* Port by port, so the hashes are the engine's own. */
static void test_loads_the_links_that_packets_do(gconstpointer routing)
{
    g_autoptr(NetworkStats) fluids = network_stats_new();
    g_autoptr(NetworkStats) packets = network_stats_new();
    SimTime steps_ps[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(Stage) stage = stage_new(
            NULL, SMALL " network.hosts_per_switch=4 network.congestion=none %s fidelity=%s",
            (const char *)routing, i == 0 ? "flow" : "packet");
        stage->replay.stats = i == 0 ? fluids : packets;
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        steps_ps[i] = outcome->jobs[0].step_ps;
    }
    assert_near((double)steps_ps[0], (double)steps_ps[1], 0.05);
    assert_near(fluids->bytes_delivered, packets->bytes_delivered, 1e-9);
    assert_near(fluids->bytes_delivered, fluids->bytes_asked, 1e-9);
    for (uint32_t port = 0; port < packets->port_count; port++) {
        assert_near(fluids->busy_ps[port] + 1, packets->busy_ps[port] + 1, 0.01);
    }
}

static void test_a_stage_is_a_class(void)
{
    g_autoptr(Stage) stage =
        stage_new(NULL, "model=gpt-175b world_size=2048 parallel.tp=8 parallel.pp=16 "
                        "batch.global=256 batch.micro=1 batch.seq_len=2048 fidelity=flow");
    g_autoptr(JobIndex) job_index = replay_index_jobs(&stage->replay, NULL);
    g_autoptr(FlowModel) model = flow_model_new(job_index, NULL);
    g_assert_cmpuint(model->symmetry->classes->ranks.count, ==, 16);
}

/* A jitter too small to matter still puts every rank in a class of its own. */
static void test_classes_change_nothing(gconstpointer settings)
{
    double steps_ps[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(Stage) stage =
            stage_new(NULL,
                      SMALL " world_size=64 batch.global=128 parallel.pp=2 overlap.slowdown=0 "
                            "network.hosts_per_switch=8 %s fidelity=flow faults.compute_jitter=%g",
                      (const char *)settings, i * 1e-12);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        g_assert_cmpint(outcome->jobs[0].fabric_penalty_ps, >, outcome->jobs[0].step_ps / 20);
        steps_ps[i] = (double)outcome->jobs[0].step_ps;
    }
    assert_near(steps_ps[0], steps_ps[1], 5e-3);
}

#define TWO_LEAVES                                                                                 \
    "world_size=8 " PAIRS_CLUSTER " network.hosts_per_switch=4 network.fat_tree.spines=4 "

static double pairs_step_ms(const char *fidelity, const char *settings)
{
    g_autoptr(Trace) trace = pairs_trace(8, 100000000);
    g_autoptr(Stage) stage = stage_new(trace, TWO_LEAVES "fidelity=%s %s", fidelity, settings);
    return stage_step_ps(stage) / (double)PS_PER_MS;
}

/* 100 MB take 2 ms, and each leaf has four uplinks. */
static void test_links_change_in_mid_run(void)
{
    const double healthy_ms = pairs_step_ms("flow", "");
    assert_near(healthy_ms, 2, 0.03);
    const struct {
        const char *settings;
        double lost_ms;
    } cases[] = {
        {"faults.events.a.links=h0 faults.events.a.at_us=500 faults.events.a.for_us=1000 "
         "faults.events.a.rate=0.5",
         0.5},
        {"faults.events.a.links=0-2 faults.events.a.at_us=500 faults.events.a.for_us=1000 "
         "faults.events.a.rate=0.5",
         1.0 / 8},
        /* It stands still until its first retry after routes converge, and does the rest on three
         * uplinks. */
        {"faults.events.a.links=0-2 faults.events.a.at_us=500 network.convergence_us=700 "
         "network.timeout_us=800",
         0.8 + 1.5 / 3},
        {"faults.events.a.links=0-2 faults.events.a.at_us=500 network.routing=reps "
         "network.timeout_us=100",
         0.1 + 1.5 / 3},
        /* Its last packets are lost at 1.9 ms, and its third retry is the first to find a path. */
        {"network.routing=static faults.events.a.links=0-2 faults.events.a.at_us=1900 "
         "faults.events.a.for_us=400 network.timeout_us=100",
         0.1 + 0.2 + 0.4},
        {"network.routing=static faults.events.a.links=0-2 faults.events.a.at_us=500 "
         "faults.events.a.for_us=100 faults.events.a.every_us=1000",
         0.2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpfloat_with_epsilon(pairs_step_ms("flow", cases[i].settings) - healthy_ms,
                                       cases[i].lost_ms, 0.04);
    }
}

/* One all-to-all in ten or so loses one of its last packets, and the
 * other ranks of its TP group wait with it. */
static void test_lost_packets_cost_timeouts(void)
{
    const char *const settings[] = {"fidelity=flow", "fidelity=flow network.loss_rate=0.00002",
                                    "fidelity=packet network.loss_rate=0.00002"};
    double steps_ps[G_N_ELEMENTS(settings)];
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(Stage) stage =
            stage_new(NULL,
                      SMALL " world_size=32 node.gpus=4 node.nics=4 parallel.tp=4 batch.global=256 "
                            "batch.seq_len=512 moe.experts=8 moe.top_k=2 parallel.ep=8 %s",
                      settings[i]);
        steps_ps[i] = stage_step_ps(stage);
    }
    g_assert_cmpfloat(steps_ps[0], <, 0.6 * steps_ps[2]);
    assert_near(steps_ps[1], steps_ps[2], 0.15);
}

/* Every retry falls in the next outage. Packets that take many paths drift out of step with it, and
 * those of one path never do. */
static void test_timeouts_in_step_with_a_flap(void)
{
    const char *flap = "faults.events.a.links=0-2 faults.events.a.at_us=500 "
                       "faults.events.a.for_us=100 faults.events.a.every_us=1000 "
                       "network.timeout_us=1000 network.convergence_us=500";
    const double step_ms = pairs_step_ms("flow", flap);
    g_assert_cmpfloat(step_ms, >, 1 + 2 + 4 + 8 + 16 + 32 + 64); /* a round trip is under 15 us */
    g_autoptr(Trace) trace = pairs_trace(8, 100000000);
    g_autoptr(Stage) stage = stage_new(
        trace, TWO_LEAVES "fidelity=flow %s faults.events.a.for_us=400 network.routing=static",
        flap);
    g_autoptr(GError) error = NULL;
    g_assert_null(replay_run(&stage->replay, &error));
    g_assert_error(error, WEFT_ERROR, WEFT_ERROR_RUN);
    assert_contains(error->message, "ran out of retries");
}

/* A ring cannot run ahead of a lost packet, so even a short outage costs it a whole timeout. */
static void test_a_ring_waits_out_each_timeout(void)
{
    const char *outage = "faults.events.a.links=0-2 faults.events.a.at_us=500 "
                         "faults.events.a.for_us=100 network.timeout_us=1500";
    assert_near(pairs_step_ms("flow", outage), 2 + 1.5, 0.03);
    assert_near(pairs_step_ms("packet", outage), 2 + 1.5, 0.05);
}

/* 1,000 packets cross four links. */
static void test_timeouts_follow_their_chances(void)
{
    g_autoptr(Trace) trace = pairs_trace(8, MIB);
    g_autoptr(Stage) stage =
        stage_new(trace, TWO_LEAVES "network.loss_rate=0.0001 network.timeout_us=100 "
                                    "network.reorder_packets=0");
    g_autoptr(TransferPlan) plan = transfer_plan_new();
    transfer_plan_add(plan,
                      &(Transfer){PATH_FABRIC, 0, 4, .bytes = 4096000, .chunk_bytes = 4096000});
    const TimeoutRisk risk = timeout_risk(&stage->replay.network, plan);
    assert_near(risk.losses, 0.4, 1e-3);
    assert_near(risk.timeout_ps, 100 * PS_PER_US, 1e-9);
    enum { DRAWS = 100000 };
    Random random = random_stream(1, "timeouts", 0);
    double sum = 0;
    for (int i = 0; i < DRAWS; i++) {
        sum += timeout_draw_ps((TimeoutRisk){1, 0.01, 1}, &random);
    }
    assert_near(sum / DRAWS, (1 - exp(-1)) + 2 * 0.01, 0.01);
    g_assert_cmpfloat(timeout_draw_ps((TimeoutRisk){100, 1, PS_PER_S}, &random), ==, 31 * PS_PER_S);
}

static void test_a_dead_link_ends_the_run(void)
{
    g_autoptr(Trace) trace = pairs_trace(8, 100000000);
    g_autoptr(Stage) stage = stage_new(
        trace, TWO_LEAVES "fidelity=flow faults.events.a.links=h1 faults.events.a.at_us=500");
    g_autoptr(GError) error = NULL;
    g_assert_null(replay_run(&stage->replay, &error));
    g_assert_cmpint(error->code, ==, WEFT_ERROR_RUN);
    g_assert_nonnull(strstr(error->message, "rank 1 ran out of retries"));
}

/* Its neighbour always has something to do next. */
static void test_a_dead_link_ends_the_run_beside_a_background_job(void)
{
    g_autoptr(Stage) stage =
        stage_new(NULL, SMALL
                  " fidelity=flow faults.events.a.links=h1 network.retries=3 jobs.b.model=traffic "
                  "jobs.b.world_size=8 jobs.b.traffic.bytes=4MiB jobs.b.background=true");
    JobStep neighbour = job_step_make(stage->setup, 1);
    const Job jobs[] = {stage->job, run_job(stage->setup, stage->cluster, 1, neighbour.trace)};
    const Replay replay = run_describe_replay(stage->setup, stage->cluster, jobs);
    g_autoptr(GError) error = NULL;
    g_assert_null(replay_run(&replay, &error));
    job_step_clear(&neighbour);
    assert_contains(error->message, "ran out of retries");
}

/* Six links that are slowed out of step take the fabric through more states than are kept. None is
 * slowed enough to matter, as the tree is twice as wide as it need be. */
static void test_many_states_of_the_fabric(void)
{
    g_autoptr(GString) events = g_string_new("network.oversubscription=0.5");
    for (int i = 0; i < 6; i++) {
        g_string_append_printf(events,
                               " faults.events.e%d.links=%d-%d faults.events.e%d.rate=0.9 "
                               "faults.events.e%d.for_us=%d faults.events.e%d.every_us=%d",
                               i, i % 2, 2 + i / 2, i, i, 10 << i, i, 20 << i);
    }
    assert_near(pairs_step_ms("flow", events->str), pairs_step_ms("flow", ""), 0.01);
}

/* Down for 3 ms of every 10 from 1 ms on, and slowed for good from 40 ms. */
static void test_usual_state_of_the_fabric(void)
{
    g_autoptr(Trace) trace = pairs_trace(8, MIB);
    g_autoptr(Stage) stage = stage_new(
        trace, TWO_LEAVES
        "faults.events.a.links=0-2 faults.events.a.at_us=1000 faults.events.a.for_us=3000 "
        "faults.events.a.every_us=10000 faults.events.b.links=1-3 faults.events.b.at_us=40000 "
        "faults.events.b.rate=0.5");
    g_autoptr(JobIndex) job_index = replay_index_jobs(&stage->replay, NULL);
    ChangingFabric *fabric = flow_model_new_fabric(job_index);
    changing_fabric_seek_usual(fabric, 3 * PS_PER_MS);
    g_assert_cmpuint(changing_fabric_state(fabric, true)->topology.failed_links, ==, 1);
    changing_fabric_seek_usual(fabric, 70 * PS_PER_MS);
    g_assert_null(changing_fabric_state(fabric, true));
    changing_fabric_seek_usual(fabric, 100 * PS_PER_MS);
    g_assert_cmpuint(changing_fabric_state(fabric, true)->topology.failed_links, ==, 0);
    changing_fabric_free(fabric);
}

static void test_analytic_sees_a_slow_nic(void)
{
    assert_near(pairs_step_ms("analytic", "network.slowed.links=h7 network.slowed.rate=0.25"), 8,
                0.02);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        g_autofree char *path = g_strconcat("/flow/cut/", cuts[i].name, NULL);
        g_test_add_data_func(path, &cuts[i], test_runs_at_the_narrowest_cut);
    }
    g_test_add_func("/flow/one-switch", test_one_switch_is_ideal);
    g_test_add_data_func("/flow/links/ecmp", "network.routing=ecmp",
                         test_loads_the_links_that_packets_do);
    g_test_add_data_func("/flow/links/static", "network.routing=static",
                         test_loads_the_links_that_packets_do);
    g_test_add_data_func("/flow/links/valiant",
                         "network.routing=ecmp network.topology=hyperx network.detours=valiant",
                         test_loads_the_links_that_packets_do);
    g_test_add_func("/flow/classes/stages", test_a_stage_is_a_class);
    g_test_add_data_func("/flow/classes/tree", "network.oversubscription=4",
                         test_classes_change_nothing);
    g_test_add_data_func("/flow/classes/hyperx", "network.topology=hyperx network.detours=minimal",
                         test_classes_change_nothing);
    g_test_add_func("/flow/events/links", test_links_change_in_mid_run);
    g_test_add_func("/flow/events/retries", test_a_dead_link_ends_the_run);
    g_test_add_func("/flow/events/background",
                    test_a_dead_link_ends_the_run_beside_a_background_job);
    g_test_add_func("/flow/events/many-states", test_many_states_of_the_fabric);
    g_test_add_func("/flow/analytic-slow-nic", test_analytic_sees_a_slow_nic);
    g_test_add_func("/flow/timeouts", test_lost_packets_cost_timeouts);
    g_test_add_func("/flow/timeouts-in-step", test_timeouts_in_step_with_a_flap);
    g_test_add_func("/flow/usual-state", test_usual_state_of_the_fabric);
    g_test_add_func("/flow/ring-waits", test_a_ring_waits_out_each_timeout);
    g_test_add_func("/flow/timeout-chances", test_timeouts_follow_their_chances);
    return g_test_run();
}
