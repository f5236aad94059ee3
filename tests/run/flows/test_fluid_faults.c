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
        /* They stand still until routes converge, and do the rest on three uplinks. */
        {EVENT "links=0-2 network.convergence_us=700", 700 + 1500.0 / 3},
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

static void test_a_dead_link_ends_the_run(void)
{
    g_auto(GStrv) sets =
        g_strsplit(SHIFT EVENT "links=h0 fidelity=flow network.retries=2", " ", -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) document = document_load(NULL, sets, &error);
    g_assert_null(job_try(document, &error));
    g_assert_error(error, WEFT_ERROR, WEFT_ERROR_RUN);
    assert_contains(error->message, "host 0");
    assert_contains(error->message, "ran out of retries");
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
    g_test_add_func("/fluid-faults/losses", test_losses_cost_timeouts);
    g_test_add_func("/fluid-faults/dead-link", test_a_dead_link_ends_the_run);
    g_test_add_func("/fluid-faults/window", test_a_window_sees_the_outage);
    g_test_add_func("/fluid-faults/arrivals", test_arrivals_outlast_flaps);
    return g_test_run();
}
