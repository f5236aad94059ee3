/* Bare flows as fluids while links change, against arithmetic and the packet engine. */
#include "formats/jobs.h"

/* Four flows of 2 ms each way between two leaves with four uplinks. */
#define SHIFT                                                                                      \
    "network.hosts=8 network.hosts_per_switch=4 network.fat_tree.spines=4 network.header_bytes=0 " \
    "flows.pattern=shift flows.shift=4 flows.bytes=100MB "
#define EVENT "faults.events.a.at_us=500 faults.events.a."

static void test_time_lost(void)
{
    const struct {
        const char *settings;
        double lost_us;
    } cases[] = {
        {EVENT "links=h0 faults.events.a.for_us=1000 faults.events.a.rate=0.5", 500},
        {EVENT "links=0-2 faults.events.a.rate=0.5", 1500.0 / 7},
        /* They go on over three uplinks, and what is lost until routes converge is soon found. */
        {EVENT "links=0-2 network.convergence_us=700", 1500.0 / 3},
        /* Those into the leaf lose packets to the end, and wait a timeout from the first loss. */
        {EVENT "links=0-2 faults.events.a.at_us=1700 network.timeout_us=1100", 1700 + 1100 - 2000},
        /* Both leaves see that the spine is dead, and so does MRC's sender of any link. */
        {EVENT "switches=2 faults.events.a.at_us=1700 network.timeout_us=900", 300.0 / 3},
        {EVENT "links=0-2 faults.events.a.at_us=1700 network.routing=mrc", 300.0 / 3},
        /* The next packet shows the gap. */
        {EVENT "links=h0 faults.events.a.for_us=400 network.routing=static", 400},
        /* Its last packets are lost, so it waits for its third retry, after 100 + 200 + 400 us. */
        {EVENT "links=0-2 faults.events.a.at_us=1900 faults.events.a.for_us=400 "
               "network.routing=static network.timeout_us=100",
         700},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const double fluid_us =
            job_number("fct_us.max", SHIFT "fidelity=flow %s", cases[i].settings);
        assert_near(fluid_us, 2000 + cases[i].lost_us, 0.01);
        if (strstr(cases[i].settings, "static") != NULL) {
            assert_near(job_number("fct_us.max", SHIFT "fidelity=packet %s", cases[i].settings),
                        fluid_us, 0.02);
        }
    }
}

/* A NIC leaves its own dead port at once, though routes take a second to follow. */
static void test_a_nic_leaves_its_dead_port(void)
{
    const char *const ports[] = {"h0:0", "h0:1"};
    for (size_t i = 0; i < G_N_ELEMENTS(ports); i++) {
        assert_near(
            job_number(
                "fct_us.max",
                "network.hosts=8 network.planes=2 network.routing=ecmp "
                "network.header_bytes=0 flows.pattern=single flows.bytes=50MB fidelity=flow " EVENT
                "links=%s",
                ports[i]),
            2000, 0.01);
    }
}

/* Neighbours on a torus have one shortest path, so even a sender that leaves dead paths waits for
 * new routes. Retries 100, 200, 400 ... us apart find them at 6.3 ms. */
static void test_no_way_round_before_routes_converge(void)
{
    const char *const routings[] = {"mrc", "spray", "adaptive"};
    for (size_t i = 0; i < G_N_ELEMENTS(routings); i++) {
        const double slowest_us =
            job_number("fct_us.max",
                       "network.topology=torus network.torus.sizes=4,4 network.hosts=16 "
                       "network.hosts_per_switch=1 "
                       "flows.pattern=shift flows.shift=1 flows.bytes=30MB fidelity=flow "
                       "network.timeout_us=100 "
                       "network.convergence_us=5000 network.routing=%s " EVENT "links=0-1",
                       routings[i]);
        assert_near(slowest_us, 500 + 6300, 0.05);
    }
}

/* Seven planes and a tenth are left of eight, at whichever end the slow port is. */
static void test_a_slow_plane_costs_its_share(void)
{
    const char *const faults[] = {"network.slowed.rate=0.1 network.slowed.links=h0:0",
                                  "network.slowed.rate=0.1 network.slowed.links=h7:0",
                                  "faults.events.a.rate=0.1 faults.events.a.links=h7:3"};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        assert_near(job_number("fct_us.max",
                               "network.hosts=8 network.planes=8 network.header_bytes=0 "
                               "flows.pattern=single flows.bytes=50MB fidelity=flow %s",
                               faults[i]),
                    1000 * 8 / 7.1, 0.02);
    }
}

/* One packet in a million is lost on each of four links. With no reordering limit only a timeout
 * finds it, so a flow of 24,415 packets waits with a chance of 1 - exp(-0.098). */
static void test_losses_cost_timeouts(void)
{
    const double mean_us =
        job_number("fct_us.mean", "network.hosts=2048 flows.pattern=shift flows.shift=1024 "
                                  "flows.bytes=100MB network.header_bytes=0 fidelity=flow "
                                  "network.loss_rate=1e-6 network.reorder_packets=0 "
                                  "network.timeout_us=10000");
    assert_near(mean_us - 2000, 10000 * (1 - exp(-4e-6 * 24415)), 0.2);
}

static void test_retries_run_out(void)
{
    const char *const cases[] = {
        "links=h0 network.retries=2", "links=h0 network.retries=1000000000",
        "links=h0 network.retries=100000 network.timeout_us=1e7",
        /* They could go on after the outage, but only a timeout finds what it took. */
        "links=0-2 faults.events.a.for_us=100 network.retries=0"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *settings = g_strconcat(SHIFT "fidelity=flow " EVENT, cases[i], NULL);
        g_auto(GStrv) sets = g_strsplit(settings, " ", -1);
        g_autoptr(GError) error = NULL;
        g_autoptr(Document) document = document_load(NULL, sets, &error);
        g_assert_null(job_try(document, &error));
        g_assert_error(error, WEFT_ERROR, WEFT_ERROR_RUN);
        assert_contains(error->message, "a connection of the flow from host");
        assert_contains(error->message, "ran out of retries");
    }
}

/* The first port is full until it fails, and its flow ends on another. */
static void test_links_keep_their_busy_time(void)
{
    g_autoptr(cJSON) result =
        job_run(SHIFT "fidelity=flow network.routing=static network.convergence_us=0 " EVENT
                      "links=0-2 faults.events.a.at_us=1900");
    g_auto(GStrv) ports =
        g_strsplit(cJSON_GetStringValue(json_at(result, "network.port_percent")), " ", -1);
    assert_near(g_ascii_strtod(ports[0], NULL), 100 * 1900 / number(result, "duration_us"), 0.01);
}

/* A host that is cut off for half of the window sends and receives for the other half. */
static void test_a_window_sees_the_outage(void)
{
    g_autoptr(cJSON) result =
        job_run(SHIFT "fidelity=flow flows.warmup_us=0 flows.duration_us=1000 " EVENT "links=h0");
    assert_near(number(result, "accepted_load"), (6 + 2 * 0.5) / 8, 0.01);
    assert_near(number(result, "accepted_load_min"), 0.5, 0.02);
}

/* Whatever the outages, every arrival is delivered in the end. */
static void test_arrivals_outlast_flaps(void)
{
    for (int seed = 1; seed <= 8; seed++) {
        g_autoptr(cJSON) result = job_run(
            "network.hosts=8 network.hosts_per_switch=4 network.fat_tree.spines=4 fidelity=flow "
            "flows.load=0.2 flows.bytes=200kB flows.duration_us=4000 flows.drain_us=100000 "
            "network.timeout_us=70 network.convergence_us=%d network.routing=%s seed=%d " EVENT
            "links=0-2 faults.events.a.for_us=%d faults.events.a.every_us=997",
            37 * seed, seed % 2 == 0 ? "ecmp" : "adaptive", seed, 41 * seed);
        g_assert_cmpfloat(number(result, "unfinished"), ==, 0);
        g_assert_cmpfloat(number(result, "fct_us.max"), >, 70);
        assert_near(number(result, "accepted_load"), number(result, "offered_load"), 0.1);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fluid-faults/time-lost", test_time_lost);
    g_test_add_func("/fluid-faults/own-port", test_a_nic_leaves_its_dead_port);
    g_test_add_func("/fluid-faults/slow-plane", test_a_slow_plane_costs_its_share);
    g_test_add_func("/fluid-faults/no-way-round", test_no_way_round_before_routes_converge);
    g_test_add_func("/fluid-faults/losses", test_losses_cost_timeouts);
    g_test_add_func("/fluid-faults/retries", test_retries_run_out);
    g_test_add_func("/fluid-faults/busy-time", test_links_keep_their_busy_time);
    g_test_add_func("/fluid-faults/window", test_a_window_sees_the_outage);
    g_test_add_func("/fluid-faults/arrivals", test_arrivals_outlast_flaps);
    return g_test_run();
}
