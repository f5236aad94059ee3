/* Max-min sharing, against answers worked out by hand and against its definition. */
#include "core/random.h"
#include "network/flow/fluid_network.h"
#include "support/support.h"

enum { LINKS = 12, FLUIDS = 16 };

/* Every link carries a byte a picosecond. `links` has a bit for each that the fluid crosses. */
static FluidOperation crossing(GPtrArray *owner, uint32_t links, double bytes)
{
    LinkLoad loads[LINKS];
    uint32_t count = 0;
    for (uint32_t link = 0; link < LINKS; link++) {
        if ((links >> link & 1) != 0) {
            loads[count++] = (LinkLoad){link, 1};
        }
    }
    LinkLoads *kept = link_loads_new(loads, count);
    g_ptr_array_add(owner, kept);
    return (FluidOperation){.fluid = {.loads = kept, .bytes = bytes, .least_ps = 1, .weight = 1}};
}

static void assert_ends(const FluidOperation *operations, const double *ends_ps, uint32_t count)
{
    g_autoptr(FluidNetwork) network =
        fluid_network_new(&(NetworkSpec){0}, LINKS, NULL, (FluidOwner){0});
    g_autoptr(GArray) ended = g_array_new(FALSE, FALSE, sizeof(NetworkCompletion));
    for (uint32_t i = 0; i < count; i++) {
        fluid_network_submit(network, &operations[i], 0, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        fluid_network_run(network, TIME_NEVER, ended, NULL);
        const NetworkCompletion *done = &g_array_index(ended, NetworkCompletion, i);
        assert_near((double)done->end_ps, ends_ps[done->tag], 1e-5);
    }
}

/* Three share link 0. The fourth gets the two thirds of link 1 that the first leaves. */
static void test_leftover_is_used(void)
{
    g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(g_free);
    const FluidOperation operations[] = {crossing(loads, 3, 1e6), crossing(loads, 1, 1e6),
                                         crossing(loads, 1, 1e6), crossing(loads, 2, 3e6)};
    assert_ends(operations, (double[]){3e6, 3e6, 3e6, 4e6}, 4);
}

static void test_weights_limits_and_classes(void)
{
    g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(g_free);
    FluidOperation operations[] = {crossing(loads, 1, 3e6), crossing(loads, 1, 3e6)};
    operations[0].fluid.weight = 3;
    assert_ends(operations, (double[]){4e6, 6e6}, 2);
    operations[0].fluid.least_ps = 12e6;
    assert_ends(operations, (double[]){12e6, 4e6}, 2);
    operations[0].fluid.least_ps = 1;
    operations[1].fluid.traffic_class = 1;
    assert_ends(operations, (double[]){6e6, 3e6}, 2);
}

/* Sharing doubles a time of 1e6. Twice that loss trebles it, and none leaves it. */
static void test_extra_loss_scales_what_others_add(void)
{
    g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(g_free);
    FluidOperation operations[] = {crossing(loads, 1, 1e6), crossing(loads, 1, 1e6),
                                   crossing(loads, 2, 1e6)};
    for (int extra_loss = -1; extra_loss <= 1; extra_loss++) {
        for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
            operations[i].fluid.extra_loss = extra_loss;
        }
        const double shared_ps = (2 + extra_loss) * 1e6;
        assert_ends(operations, (double[]){shared_ps, shared_ps, 1e6}, 3);
    }
}

/* Starts 200 fluids on one link at random times, and gives the mean of their ends. */
static double mean_end_ps(void (*settle)(Fluids *, SimTime, EventHeap *))
{
    enum { COUNT = 200 };
    g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(g_free);
    const FluidOperation operation = crossing(loads, 1, 1e6);
    g_autoptr(Fluids) fluids = fluids_new(LINKS);
    Random random = random_stream(1, "starts", 0);
    EventHeap timers = event_heap_new(COUNT);
    bool started[COUNT] = {false};
    for (uint32_t id = 0; id < COUNT; id++) {
        event_heap_set(&timers, id, random_below(&random, 2000000));
    }
    double sum_ps = 0;
    for (int event = 0; event < 2 * COUNT; event++) {
        const Timer timer = event_heap_pop(&timers);
        if (started[timer.id]) {
            fluids_stop(fluids, timer.id, timer.at_ps);
            sum_ps += (double)timer.at_ps;
        } else {
            fluids_start(fluids, timer.id, &operation.fluid, timer.at_ps);
        }
        started[timer.id] = true;
        settle(fluids, timer.at_ps, &timers);
    }
    event_heap_clear(&timers);
    return sum_ps / COUNT;
}

static void test_waiting_to_settle_changes_little(void)
{
    const double exact_ps = mean_end_ps(fluids_settle);
    const double waited_ps = mean_end_ps(fluids_settle_soon);
    g_assert_cmpfloat(waited_ps, !=, exact_ps);
    assert_near(waited_ps, exact_ps, 0.002);
}

static void test_takes_the_freer_routes(void)
{
    g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(g_free);
    FluidOperation operations[] = {crossing(loads, 1, 1e6), crossing(loads, 1, 1e6)};
    operations[1].fluid.least_ps = 1e6;
    operations[1].fluid.other_loads = crossing(loads, 2, 1).fluid.loads;
    assert_ends(operations, (double[]){1e6, 1e6}, 2);
}

/* No link is overfull, and every fluid has a full link on which no other is faster. */
static void test_random_shares_are_max_min(void)
{
    Random random = random_stream(1, "fluids", 0);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(FluidNetwork) network =
            fluid_network_new(&(NetworkSpec){0}, LINKS, NULL, (FluidOwner){0});
        uint32_t links[FLUIDS];
        uint32_t handles[FLUIDS];
        for (uint32_t i = 0; i < FLUIDS; i++) {
            links[i] = 1U << random_below(&random, LINKS);
            links[i] |= 1U << random_below(&random, LINKS);
            const FluidOperation operation = crossing(loads, links[i], 1e9);
            handles[i] = fluid_network_submit(network, &operation, random_below(&random, 1000), i);
        }
        double rates[FLUIDS];
        double sums[LINKS] = {0};
        double fastest[LINKS] = {0};
        fluid_network_run(network, 100000000, NULL, NULL);
        for (uint32_t i = 0; i < FLUIDS; i++) {
            rates[i] = fluid_network_delivered_bytes(network, handles[i]) / 1e8;
            for (uint32_t link = 0; link < LINKS; link++) {
                sums[link] += rates[i] * (links[i] >> link & 1);
                fastest[link] = MAX(fastest[link], rates[i] * (links[i] >> link & 1));
            }
        }
        for (uint32_t i = 0; i < FLUIDS; i++) {
            bool held = false;
            for (uint32_t link = 0; link < LINKS; link++) {
                g_assert_cmpfloat(sums[link], <, 1.001);
                held |= (links[i] >> link & 1) != 0 && sums[link] > 0.997 &&
                        rates[i] > 0.997 * fastest[link];
            }
            g_assert_true(held);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fluids/leftover", test_leftover_is_used);
    g_test_add_func("/fluids/weights-limits-classes", test_weights_limits_and_classes);
    g_test_add_func("/fluids/other-routes", test_takes_the_freer_routes);
    g_test_add_func("/fluids/max-min", test_random_shares_are_max_min);
    g_test_add_func("/fluids/extra-loss", test_extra_loss_scales_what_others_add);
    g_test_add_func("/fluids/settle-soon", test_waiting_to_settle_changes_little);
    return g_test_run();
}
