/* What holds of any run, over random fabrics, settings, faults and traffic. `-m slow` tries a
 * hundred times as many. */
#include "network/random_case.h"

static void check_speed_limits(const Rig *rig)
{
    const Topology *topology = rig->topology;
    for (guint tag = 0; tag < rig->jobs->len; tag++) {
        const Job *job = rig_job(rig, tag);
        const Port *out = &topology->ports[topology->hosts[job->source].first_port];
        const Port *in = &topology->ports[topology->hosts[job->destination].first_port];
        const double gbps = MIN(out->gbps, in->gbps) * topology->hosts->port_count;
        const double least_ps =
            (double)job->bytes * ps_per_byte_at_gbps(gbps) + (double)(out->delay_ps + in->delay_ps);
        g_assert_true(job->bytes == 0 || (double)(job->end_ps - job->start_ps) >= least_ps);
    }
    for (uint32_t port = 0; port < topology->port_count; port++) {
        const double share = rig->stats->busy_ps[port] / (double)network_now_ps(rig->network);
        g_assert_cmpfloat(share, <=, topology->ports[port].failed ? 0 : 1);
    }
}

/* The later rounds start while the packets of the one before are still under way. */
static uint64_t play(Rig *rig, uint64_t seed)
{
    int64_t bytes = 0;
    for (uint64_t round = 0; round < 3; round++) {
        bytes += random_case_traffic(rig, hash_add(seed, round), 16);
        rig_run(rig);
    }
    g_assert_cmpfloat(rig->stats->bytes_delivered, ==, bytes);
    check_speed_limits(rig);
    return rig_digest(rig);
}

static void test_random_runs(void)
{
    const uint64_t seeds = g_test_slow() ? 100000 : 1000;
    uint64_t runs = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        g_autofree char *keys = seed % 10 == 1
                                    ? random_case_planes(seed, 3)
                                    : random_case_keys(seed, 4, seed % 3 == 0 ? 400 : 64);
        g_autoptr(Rig) rig = rig_describe(keys);
        if (!rig_open(rig)) {
            continue;
        }
        g_test_message("%s", keys);
        runs++;
        const uint64_t digest = play(rig, seed);
        if (seed % 4 == 0) {
            /* A reset in mid-flight leaves nothing behind. */
            random_case_traffic(rig, seed, 16);
            rig_run_until(rig, network_now_ps(rig->network) + 12 * PS_PER_US);
            network_reset(rig->network, 0);
            g_array_set_size(rig->jobs, 0);
            g_assert_cmphex(play(rig, seed), ==, digest);
        }
    }
    g_assert_cmpuint(runs, >, seeds / 3);
}

static uint64_t shift_digest(const char *keys, uint64_t draw)
{
    g_autoptr(Rig) rig = rig_new("hosts=128 congestion=none %s", keys);
    network_reset(rig->network, draw);
    rig_shift(rig, 64, 256 * KIB);
    rig_run(rig);
    return rig_times_digest(rig);
}

static void test_seeds(void)
{
    g_assert_cmphex(shift_digest("seed=1", 0), ==, shift_digest("seed=1", 0));
    g_assert_cmphex(shift_digest("seed=1", 0), !=, shift_digest("seed=2", 0));
    g_assert_cmphex(shift_digest("seed=1", 0), !=, shift_digest("seed=1", 1));
    g_assert_cmphex(shift_digest("routing=ecmp", 0), ==, shift_digest("routing=ecmp", 1));
    g_assert_cmphex(shift_digest("routing=ecmp", 0), !=, shift_digest("routing=ecmp seed=2", 0));
}

static void test_watching_changes_nothing(void)
{
    g_assert_cmphex(shift_digest("", 0), ==, shift_digest("series_us=0.3", 0));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/properties/random-runs", test_random_runs);
    g_test_add_func("/properties/seeds", test_seeds);
    g_test_add_func("/properties/watching-changes-nothing", test_watching_changes_nothing);
    return g_test_run();
}
