/* Links that fail, slow down, return and corrupt packets during a run. */
#include "network/packet/random_case.h"
#include "topology/fault_schedule.h"

/* Two leaves of four hosts, switches 0 and 1, under four spines. */
#define LEAVES                                                                                     \
    "hosts=8 radix=8 fat_tree.tiers=2 hosts_per_switch=4 fat_tree.spines=4 congestion=none "
/* What it takes alone: 64 MiB at 400 Gb/s. */
#define FLOW_BYTES (64 * MIB)
#define FLOW_US 1363.15

static void add_event(Rig *rig, const char *keys)
{
    g_auto(GStrv) words = g_strsplit(keys, " ", -1);
    g_autofree char *joined = g_strjoinv(" faults.events.NAME.", words);
    g_autofree char *settings = g_strconcat("faults.events.NAME.", joined, NULL);
    FaultEvent event = {.name = g_strdup("event")};
    test_config(&fault_event_params, &event, settings);
    g_array_append_val(rig->fabric.events, event);
}

static Rig *rig_with(const char *keys, const char *event)
{
    Rig *rig = rig_describe(keys);
    add_event(rig, event);
    rig_open(rig);
    g_assert_no_error(rig->error);
    return rig;
}

static double flow_us(Rig *rig)
{
    rig_send(rig, 0, 4, FLOW_BYTES);
    return time_to_us(rig_run(rig));
}

/* Half the rate for 400 us costs 200 us, and loses nothing. */
static void test_slow_spell(void)
{
    static const char *const events[] = {"links=h0 at_us=100 for_us=400 rate=0.5",
                                         "links=h4 at_us=100 for_us=400 rate=0.5",
                                         "links=h4 at_us=100 for_us=100 every_us=400 rate=0.5"};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        g_autoptr(Rig) rig = rig_with(LEAVES, events[i]);
        assert_near(flow_us(rig), FLOW_US + 200, 0.005);
        g_assert_cmpint(rig->config.ack_packets, ==, 0);
    }
}

static void test_slow_link_is_the_same_however_written(void)
{
    g_autoptr(Rig) event = rig_with(LEAVES "routing=spray", "links=0-2 rate=0.125");
    g_autoptr(Rig) fixed = rig_new(LEAVES "routing=spray slowed.links=0-2 slowed.rate=0.125");
    const double fixed_us = flow_us(fixed);
    assert_near(flow_us(event), fixed_us, 0.001);
    assert_near(fixed_us, 2 * FLOW_US, 0.2); /* about a quarter of the hashes take it */
}

/* The NIC stops while its link is down. What was on the 20 us of cable is lost, and sent again. */
static void test_packets_in_flight_are_lost(void)
{
    g_autoptr(Rig) rig =
        rig_with(LEAVES "routing=ecmp recovery=selective link_delay_ns=20000 flow_control=pfc",
                 "links=h0 at_us=500 for_us=300");
    assert_near(flow_us(rig), FLOW_US + 80 + 300 + 20, 0.01);
    assert_near(rig->stats->drops, 20e6 / (WIRE_BYTES * LINK_PS_PER_BYTE), 0.05);
    g_assert_cmpfloat(rig->stats->retransmissions, ==, rig->stats->drops);
}

/* Three spines of four go down, the flow's among them. It waits for the routes. If it has nothing
 * left to send by then, it also waits for a timeout: they come after 100 us, 200 more, 400 more and
 * so on. */
static void test_ecmp_waits_for_convergence(void)
{
    static const int cases[][3] = {{400, 400, 2}, {2000, 3100, 5}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys =
            g_strdup_printf(LEAVES "routing=ecmp timeout_us=100 convergence_us=%d", cases[i][0]);
        g_autoptr(Rig) rig = rig_with(keys, "switches=2,3,4 at_us=500");
        assert_near(flow_us(rig), FLOW_US + cases[i][1], 0.01);
        g_assert_cmpfloat(rig->stats->timeouts, ==, cases[i][2]);
    }
}

static void test_adaptive_switch_leaves_its_dead_port(void)
{
    g_autoptr(Rig) rig = rig_with(LEAVES "convergence_us=1e6", "links=0-2 at_us=500");
    assert_near(flow_us(rig), FLOW_US, 0.01);
    g_assert_cmpfloat(rig->stats->drops, <, 10);
}

/* A quarter of the paths die at the far side, and routing never learns of it. */
static void test_senders_retire_paths(void)
{
    static const char *const balancers[] = {"spray", "reps", "mrc"};
    for (size_t i = 0; i < G_N_ELEMENTS(balancers); i++) {
        g_autofree char *keys = g_strdup_printf(
            LEAVES "flow_control=lossy congestion=nscc convergence_us=1e9 routing=%s",
            balancers[i]);
        g_autoptr(Rig) rig = rig_with(keys, "links=1-2 at_us=100");
        const double time_us = flow_us(rig);
        g_test_message("%s: %.0f us, %.0f drops", balancers[i], time_us, rig->stats->drops);
        g_assert_true(i == 0 ? rig->stats->drops > 3000
                             : rig->stats->drops < 100 && time_us < 1.2 * FLOW_US);
    }
}

/* Each flow is too short to overtake a loss by reorder_packets, and a quarter of its replies would
 * meet the dead link. None waits for a timeout. */
static void test_mrc_needs_no_timeout(void)
{
    g_autoptr(Rig) rig = rig_with(
        LEAVES "flow_control=lossy congestion=nscc routing=mrc timeout_us=10000", "links=1-2");
    for (uint32_t flow = 0; flow < 16; flow++) {
        rig_send(rig, flow / 4, 4 + flow % 4, 256 * KIB);
    }
    g_assert_cmpfloat(time_to_us(rig_run(rig)), <, 1000);
    g_assert_cmpfloat(rig->stats->drops, >, 16 * 64 / 5.0);
    g_assert_cmpfloat(rig->stats->timeouts, ==, 0);
}

/* From the start or at once, here or there: a plane of four costs a quarter. */
static void test_plane_goes_down(void)
{
    static const char *const events[] = {"links=h0:1 at_us=10", "links=h4:1 at_us=10",
                                         "switches=0 at_us=10"};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        g_autoptr(Rig) rig =
            rig_with(LEAVES "planes=4 flow_control=lossy congestion=nscc routing=mrc", events[i]);
        assert_near(flow_us(rig), FLOW_US * 4 / 3, 0.1);
    }
}

/* Only the sender's own ports are known to be dead, and routing never learns of the others. */
static void test_one_plane_of_eight_is_left(void)
{
    g_autoptr(Rig) rig = rig_with(
        LEAVES
        "planes=8 flow_control=lossy congestion=nscc routing=mrc trimming=true convergence_us=1e9",
        "links=h4:0,h4:1,h4:2,h4:3,h4:4,h4:5,h4:6 at_us=10");
    for (uint32_t source = 0; source < 4; source++) {
        rig_send(rig, source, 4, FLOW_BYTES / 32);
    }
    assert_near(time_to_us(rig_run(rig)), FLOW_US, 0.15);
}

/* Whichever of its two ports a queue pair is on, it goes on over the other. */
static void test_ordered_flow_changes_plane(void)
{
    static const char *const events[] = {"links=h0:0 at_us=100", "links=h0:1 at_us=100",
                                         "links=h4:0 at_us=100", "links=h4:1 at_us=100"};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        g_autoptr(Rig) rig =
            rig_with(LEAVES "planes=2 routing=ecmp timeout_us=100 convergence_us=50", events[i]);
        assert_near(flow_us(rig), 2 * FLOW_US, 0.05);
    }
}

/* 100 us x (1 + 2 + 4 + 8), or NCCL's 30 s. The second flow never gets a packet out. */
static void test_retries_run_out(void)
{
    static const char *const events[] = {"links=h4 at_us=100", "links=h0"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(events); i++) {
        g_autoptr(Rig) rig = rig_with(
            i % 2 ? LEAVES "routing=ecmp" : LEAVES "timeout_us=100 retries=3", events[i / 2]);
        rig_send(rig, 0, 4, 8 * MIB);
        g_assert_false(rig_try_run(rig, TIME_NEVER));
        g_assert_error(rig->error, WEFT_ERROR, WEFT_ERROR_RUN);
        assert_contains(rig->error->message, "from host 0 to host 4 ran out of retries");
        assert_near(time_to_us(network_now_ps(rig->network)),
                    i % 2 ? 30e6 : 1500 + (i == 0 ? 100 : 0), 0.01);
    }
}

/* A packet crosses four links, and each try is lost with the same chance. */
static void test_loss_rate(void)
{
    g_autoptr(Rig) rig =
        rig_new(LEAVES "loss_rate=0.01 routing=ecmp recovery=selective timeout_us=10");
    const double kept = pow(0.99, 4);
    assert_near(flow_us(rig), FLOW_US / kept, 0.03);
    assert_near(rig->stats->drops, rig->stats->data_packets * (1 / kept - 1), 0.1);
    g_autoptr(Rig) refused = rig_describe(LEAVES "loss_rate=0.01 recovery=none");
    g_assert_false(rig_open(refused));
    assert_bad_input(&refused->error, "network.loss_rate loses packets");
}

/* Any setting delivers every byte and passes its audit through flaps, on one thread as on two. */
static void test_random_flaps(void)
{
    uint32_t lossy_runs = 0;
    for (uint64_t seed = 0; seed < (g_test_thorough() ? 3000 : 60); seed++) {
        uint64_t digests[2] = {0};
        for (uint32_t threads = 1; threads <= (seed % 10 == 0 ? 2 : 1); threads++) {
            g_autofree char *drawn = random_case_keys(seed, 24, seed % 10 == 0 ? 300 : 64);
            g_autofree char *keys = g_strdup_printf(
                "%s planes=%d convergence_us=%d loss_rate=%g threads=%u", drawn,
                seed % 3 == 0 ? 2 : 1, seed % 2 == 0 ? 3 : 40, seed % 5 == 0 ? 0.002 : 0, threads);
            g_autoptr(Rig) rig = rig_describe(keys);
            add_event(rig, "switches=1 at_us=3 for_us=20");
            add_event(rig, "links=h0,h5 at_us=8 for_us=5");
            add_event(rig, "switches=0 at_us=1 for_us=7 every_us=20000 rate=0.3");
            if (!rig_open(rig)) {
                g_assert_error(rig->error, WEFT_ERROR, WEFT_ERROR_INPUT);
                continue;
            }
            g_test_message("%s", keys);
            random_case_traffic(rig, seed, 40);
            rig_run(rig);
            digests[threads - 1] = rig_digest(rig);
            lossy_runs += rig->stats->drops > 0;
        }
        g_assert_true(seed % 10 != 0 || digests[0] == digests[1]);
    }
    g_assert_cmpuint(lossy_runs, >, 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/faults/slow-spell", test_slow_spell);
    g_test_add_func("/faults/slow-link-is-the-same-however-written",
                    test_slow_link_is_the_same_however_written);
    g_test_add_func("/faults/packets-in-flight-are-lost", test_packets_in_flight_are_lost);
    g_test_add_func("/faults/ecmp-waits-for-convergence", test_ecmp_waits_for_convergence);
    g_test_add_func("/faults/adaptive-switch-leaves-its-dead-port",
                    test_adaptive_switch_leaves_its_dead_port);
    g_test_add_func("/faults/senders-retire-paths", test_senders_retire_paths);
    g_test_add_func("/faults/one-plane-left", test_one_plane_of_eight_is_left);
    g_test_add_func("/faults/mrc-short-flows", test_mrc_needs_no_timeout);
    g_test_add_func("/faults/plane-goes-down", test_plane_goes_down);
    g_test_add_func("/faults/ordered-flow-changes-plane", test_ordered_flow_changes_plane);
    g_test_add_func("/faults/retries-run-out", test_retries_run_out);
    g_test_add_func("/faults/loss-rate", test_loss_rate);
    g_test_add_func("/faults/random-flaps", test_random_flaps);
    return g_test_run();
}
