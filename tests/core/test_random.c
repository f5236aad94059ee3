#include "core/random.h"

#include <glib.h>

static void test_matches_splitmix64(void)
{
    Random random = {0};
    g_assert_cmphex(random_next(&random), ==, UINT64_C(0xe220a8397b1dcdaf));
    g_assert_cmphex(random_next(&random), ==, UINT64_C(0x6e789e6aa1b965f4));
}

static void test_streams_differ(void)
{
    const uint64_t state = random_stream(1, "ecn", 0).state;
    g_assert_cmphex(state, !=, random_stream(2, "ecn", 0).state);
    g_assert_cmphex(state, !=, random_stream(1, "ecn", 1).state);
    g_assert_cmphex(state, !=, random_stream(1, "route", 0).state);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/random/matches-splitmix64", test_matches_splitmix64);
    g_test_add_func("/random/streams-differ", test_streams_differ);
    return g_test_run();
}
