/* `sampled` against `packet`, on steps small enough to simulate whole. */
#include "network/pairs.h"
#include "network/stats.h"
#include "support/stage.h"
#include "support/support.h"

#define SMALL                                                                                      \
    "model=gpt-7b model.layers=2 model.hidden=1024 model.ffn=4096 model.heads=8 model.kv_heads=8 " \
    "model.vocab=4096 "                                                                            \
    "world_size=16 node.gpus=2 node.nics=2 network.hosts_per_switch=4 batch.global=256 "           \
    "batch.micro=1 batch.seq_len=2048 sampling.packets=1000000"
#define MOE " moe.experts=8 moe.top_k=2 parallel.ep=8"

static void test_agrees_with_packets(gconstpointer settings)
{
    g_autoptr(Stage) exact = stage_new(NULL, SMALL " %s fidelity=packet", (const char *)settings);
    g_autoptr(Stage) sampled =
        stage_new(NULL, SMALL " %s fidelity=sampled", (const char *)settings);
    g_autoptr(ReplayOutcome) truth = stage_replay(exact);
    g_autoptr(ReplayOutcome) estimate = stage_replay(sampled);
    g_assert_cmpint(truth->jobs[0].fabric_penalty_ps, >, 0);
    assert_near((double)estimate->jobs[0].step_ps, (double)truth->jobs[0].step_ps, 0.02);
    assert_near((double)estimate->jobs[0].exposed_total_ps, (double)truth->jobs[0].exposed_total_ps,
                0.05);
    assert_near((double)estimate->data_packets_represented, (double)truth->data_packets_simulated,
                0.02);
    g_assert_cmpint(estimate->data_packets_simulated, <, truth->data_packets_simulated / 2);
}

/* Probes on the healthy fabric would make this step 16% too short. */
static void test_probes_see_a_lasting_fault(void)
{
    double steps_ps[2];
    for (size_t i = 0; i < 2; i++) {
        g_autoptr(Stage) stage = stage_new(
            NULL,
            SMALL MOE " network.fat_tree.spines=4 network.preset=ultra-ethernet placement=random "
                      "faults.events.a.links=leaf0:0 faults.events.a.rate=0.1 fidelity=%s",
            i == 0 ? "sampled" : "packet");
        steps_ps[i] = stage_step_ps(stage);
    }
    assert_near(steps_ps[0], steps_ps[1], 0.05);
}

#define PIPELINES SMALL " parallel.pp=2 network.topology=hyperx batch.global=1024"

/* Pipelines whose sends collide drift apart. In lockstep this step would be 7% longer. */
static void test_interval_covers_drifting_pipelines(void)
{
    g_autoptr(Stage) exact = stage_new(NULL, PIPELINES " fidelity=packet");
    g_autoptr(Stage) sampled = stage_new(NULL, PIPELINES);
    g_autoptr(ReplayOutcome) truth = stage_replay(exact);
    g_autoptr(ReplayOutcome) estimate = stage_replay(sampled);
    const JobOutcome *real = &truth->jobs[0];
    const JobOutcome *job = &estimate->jobs[0];
    assert_near((double)job->step_ps, (double)real->step_ps, 0.02);
    g_assert_cmpfloat(job->overhead_ci95, >, 0);
    g_assert_cmpfloat_with_epsilon((double)job->exposed_total_ps / (double)job->step_ps,
                                   (double)real->exposed_total_ps / (double)real->step_ps,
                                   job->overhead_ci95);
}

static double host_utilisation(const char *fidelity)
{
    g_autoptr(Stage) stage = stage_new(NULL, SMALL MOE " fidelity=%s", fidelity);
    g_autoptr(NetworkStats) stats = network_stats_new();
    stage->replay.stats = stats;
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    assert_near(stats->data_packets, (double)outcome->data_packets_represented, 1e-6);
    return network_stats_tier(stats, stage->setup->fabric, TIER_HOST, outcome->jobs[0].step_ps)
        .mean;
}

static void test_statistics_are_the_steps(void)
{
    assert_near(host_utilisation("sampled"), host_utilisation("packet"), 0.03);
}

static void test_budget_holds_and_seed_decides(void)
{
    g_autoptr(Stage) stage = stage_new(NULL, SMALL MOE " batch.global=1024 network.routing=ecmp");
    g_autoptr(ReplayOutcome) first = stage_replay(stage);
    g_autoptr(ReplayOutcome) second = stage_replay(stage);
    g_assert_cmpint(first->data_packets_simulated, <=, 1000000);
    g_assert_cmpfloat(first->jobs[0].overhead_ci95, >, 0);
    g_assert_cmpint(first->jobs[0].step_ps, ==, second->jobs[0].step_ps);
    g_assert_cmpint(first->data_packets_simulated, ==, second->data_packets_simulated);
    g_autoptr(Stage) reseeded =
        stage_new(NULL, SMALL MOE " batch.global=1024 network.routing=ecmp seed=2");
    g_autoptr(ReplayOutcome) other = stage_replay(reseeded);
    g_assert_cmpint(other->jobs[0].step_ps, !=, first->jobs[0].step_ps);
}

/* The second is a step of few bytes, in 16,256 messages of a packet each. */
static void test_cap_counts_short_packets(void)
{
    const char *const settings[] = {SMALL MOE " batch.global=128",
                                    "model=traffic world_size=128 node.gpus=1 node.nics=1 "
                                    "traffic.collective=all_to_all traffic.bytes=1KiB"};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(Stage) stage = stage_new(NULL, "%s sampling.packets=10000", settings[i]);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        g_assert_cmpint(outcome->data_packets_simulated, <=, 10000);
    }
}

/* Fluids see no congestion here, so the interval alone would pass for a good answer. */
static void test_no_packets_is_said(void)
{
    g_autoptr(Trace) trace = pairs_trace(8, GIB);
    g_autoptr(Stage) stage = stage_new(trace, "world_size=8 " PAIRS_CLUSTER " sampling.share=1e-6");
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    g_assert_cmpint(outcome->data_packets_simulated, ==, 0);
    assert_contains(outcome->warning, "dimension dp is timed by fluids alone");
}

static void test_tiny_step_runs_whole(void)
{
    g_autoptr(Stage) exact =
        stage_new(NULL, SMALL " batch.global=16 network.routing=ecmp fidelity=packet");
    g_autoptr(Stage) sampled =
        stage_new(NULL, SMALL " batch.global=16 network.routing=ecmp sampling.packets=16000000");
    g_autoptr(ReplayOutcome) truth = stage_replay(exact);
    g_autoptr(ReplayOutcome) estimate = stage_replay(sampled);
    g_assert_cmpint(estimate->jobs[0].step_ps, ==, truth->jobs[0].step_ps);
    g_assert_cmpint(estimate->data_packets_simulated, ==, truth->data_packets_simulated);
    g_assert_cmpfloat(estimate->jobs[0].overhead_ci95, ==, 0);
}

/* Every host sends to one on another leaf, through a quarter as many uplinks. */
static void test_long_ring_runs_at_the_bottleneck(void)
{
    g_autoptr(Trace) trace = pairs_trace(32, 4 * GIB);
    g_autoptr(Stage) stage =
        stage_new(trace, "world_size=32 " PAIRS_CLUSTER " network.hosts_per_switch=16 "
                         "network.oversubscription=4 sampling.packets=300000");
    g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
    assert_near((double)outcome->jobs[0].step_ps, 4 * 4 * (double)GIB * ps_per_byte_at_gbps(400),
                0.05);
    g_assert_cmpint(outcome->data_packets_simulated, >, 0);
}

/* This HPCC leaves 40% of each link unused, which fluids know nothing of. */
static void test_packets_find_what_fluids_miss(void)
{
    double steps_ps[3];
    const char *const names[] = {"flow", "sampled", "packet"};
    g_autoptr(Trace) trace = pairs_trace(8, 128 * MIB);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Stage) stage = stage_new(
            trace,
            "world_size=8 " PAIRS_CLUSTER " network.hosts_per_switch=4 network.oversubscription=2 "
            "network.routing=ecmp network.flow_control=pfc network.congestion=hpcc "
            "network.hpcc.utilisation=0.6 sampling.packets=100000 fidelity=%s",
            names[i]);
        steps_ps[i] = stage_step_ps(stage);
    }
    g_assert_cmpfloat(steps_ps[0], <, 0.8 * steps_ps[2]);
    assert_near(steps_ps[1], steps_ps[2], 0.04);
}

/* One all-to-all in ten or so waits out a timeout, and the other ranks of its TP group with it. */
static void test_rare_timeouts_stall_many(void)
{
    double steps_ps[2];
    const char *const names[] = {"sampled", "packet"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Stage) stage = stage_new(NULL,
                                           SMALL " world_size=32 node.gpus=4 node.nics=4 "
                                                 "parallel.tp=4 batch.global=256 batch.seq_len=512 "
                                                 "network.loss_rate=0.0003 fidelity=%s" MOE,
                                           names[i]);
        steps_ps[i] = stage_step_ps(stage);
    }
    assert_near(steps_ps[0], steps_ps[1], 0.15);
}

/* The probes see too few packets to meet a loss. The step has some, and must not pass for clean. */
static void test_timeouts_too_rare_to_probe_still_count(void)
{
    double steps_ps[2];
    for (size_t i = 0; i < G_N_ELEMENTS(steps_ps); i++) {
        g_autoptr(Stage) stage =
            stage_new(NULL, SMALL MOE " sampling.packets=50000 network.loss_rate=%g", i ? 1e-6 : 0);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        g_assert_cmpint(outcome->data_packets_simulated, >, 0);
        steps_ps[i] = (double)outcome->jobs[0].step_ps;
    }
    g_assert_cmpfloat(steps_ps[1], >, steps_ps[0] + 3 * PS_PER_MS);
}

/* Every all-to-all of the step meets all others on thin uplinks. Fluids drift apart and gain by it,
 * where packets under NSCC keep in step. */
static void test_interval_covers_a_gain_by_drift(void)
{
    JobOutcome jobs[2];
    const char *const names[] = {"sampled", "packet"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Stage) stage = stage_new(
            NULL,
            SMALL MOE " world_size=32 placement=random network.oversubscription=4 "
                      "network.hosts_per_switch=8 network.preset=ultra-ethernet fidelity=%s",
            names[i]);
        g_autoptr(ReplayOutcome) outcome = stage_replay(stage);
        jobs[i] = outcome->jobs[0];
    }
    g_assert_cmpint(llabs(jobs[0].step_ps - jobs[1].step_ps), <=, jobs[0].step_ci95_ps);
}

static void test_tolerance_is_met_or_explained(void)
{
    g_autoptr(Stage) loose =
        stage_new(NULL, SMALL MOE " network.routing=ecmp sampling.tolerance=0.1");
    g_autoptr(Stage) tight =
        stage_new(NULL, SMALL MOE " network.routing=ecmp sampling.tolerance=0.0001");
    g_autoptr(ReplayOutcome) met = stage_replay(loose);
    g_autoptr(ReplayOutcome) missed = stage_replay(tight);
    g_assert_null(met->warning);
    g_assert_cmpint(met->jobs[0].step_ci95_ps, <=, met->jobs[0].step_ps / 10);
    g_assert_cmpint(missed->data_packets_simulated, >, met->data_packets_simulated);
    g_assert_nonnull(strstr(missed->warning, "sampling.tolerance asks for 0.01%"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/sampled/dense",
                         "model.layers=12 batch.global=32 network.topology=hyperx",
                         test_agrees_with_packets);
    g_test_add_func("/sampled/drift", test_interval_covers_drifting_pipelines);
    g_test_add_data_func("/sampled/moe", "network.topology=dragonfly+" MOE,
                         test_agrees_with_packets);
    g_test_add_data_func("/sampled/oversubscribed", "network.oversubscription=2" MOE,
                         test_agrees_with_packets);
    g_test_add_func("/sampled/faults", test_probes_see_a_lasting_fault);
    g_test_add_func("/sampled/statistics", test_statistics_are_the_steps);
    g_test_add_func("/sampled/budget-and-seed", test_budget_holds_and_seed_decides);
    g_test_add_func("/sampled/cap", test_cap_counts_short_packets);
    g_test_add_func("/sampled/no-packets", test_no_packets_is_said);
    g_test_add_func("/sampled/tiny-step", test_tiny_step_runs_whole);
    g_test_add_func("/sampled/long-ring", test_long_ring_runs_at_the_bottleneck);
    g_test_add_func("/sampled/transport", test_packets_find_what_fluids_miss);
    g_test_add_func("/sampled/stalls", test_rare_timeouts_stall_many);
    g_test_add_func("/sampled/tolerance", test_tolerance_is_met_or_explained);
    g_test_add_func("/sampled/rare-timeouts", test_timeouts_too_rare_to_probe_still_count);
    g_test_add_func("/sampled/gain-by-drift", test_interval_covers_a_gain_by_drift);
    return g_test_run();
}
