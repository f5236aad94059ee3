/* Results do not depend on the number of threads. */
#include "network/random_case.h"

/* The permutation fills the windows enough for every thread to be woken. 0 if it is refused. */
static uint64_t digest_on(const char *keys, uint32_t threads, uint64_t seed)
{
    g_autoptr(Rig) rig = rig_describe(keys);
    rig->spec.threads = threads;
    if (!rig_open(rig) || rig->topology->failed_switches > 0) {
        return 0;
    }
    rig_permutation(rig, 64 * KIB);
    random_case_traffic(rig, seed, 32);
    rig_run(rig);
    return rig_digest(rig);
}

static void test_random_runs(void)
{
    uint32_t runs = 0;
    for (uint64_t seed = 0; runs < (g_test_slow() ? 300 : 16); seed++) {
        g_autofree char *keys = random_case_keys(seed, 512, 768);
        const uint64_t digest = digest_on(keys, 1, seed);
        if (digest != 0) {
            g_test_message("%s", keys);
            g_assert_cmphex(digest_on(keys, 2 + runs++ % 2, seed), ==, digest);
        }
    }
}

static void test_many_threads(void)
{
    const char *keys = "hosts=8192 congestion=nscc flow_control=lossy";
    g_assert_cmphex(digest_on(keys, 64, 1), ==, digest_on(keys, 1, 1));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/threads/random-runs", test_random_runs);
    g_test_add_func("/threads/many-threads", test_many_threads);
    return g_test_run();
}
