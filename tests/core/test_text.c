#include "core/file.h"
#include "core/text.h"
#include "support/support.h"

#include <string.h>

static char *decoded(const char *bytes, size_t length, GError **error)
{
    g_assert_true(file_write(test_path("book.xlsx"), bytes, (gssize)length, NULL));
    return text_read(test_path("book.xlsx"), 100, error);
}

static void test_encodings(void)
{
    static const char *const encodings[] = {"UTF-8",    "UTF-16", "UTF-16LE",
                                            "UTF-16BE", "UTF-32", "WINDOWS-1252"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        gsize length = 0;
        g_autofree char *bytes =
            g_convert("ab\r\nµs\u00a0x\ry\n", -1, encodings[i], "UTF-8", NULL, &length, NULL);
        g_autofree char *text = decoded(bytes, length, NULL);
        g_assert_cmpstr(text, ==, "ab\nµs x\ny\n");
    }
    g_autofree char *marked = decoded("\xef\xbb\xbfxy\x1a", 6, NULL);
    g_assert_cmpstr(marked, ==, "xy");
}

/* Plain ASCII is read by a shorter way, which must miss no byte that needs a change. */
static void test_one_odd_byte_anywhere(void)
{
    static const char *const cases[][2] = {{"\r", "\n"}, {"\xb5", "µ"}, {"\xc2\xa0", " "}};
    static const char plain[] = "abcdefghijklmnopq";
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int at = 0; at < (int)sizeof plain; at++) {
            g_autofree char *bytes =
                g_strdup_printf("%.*s%s%s", at, plain, cases[i][0], &plain[at]);
            g_autofree char *clean =
                g_strdup_printf("%.*s%s%s", at, plain, cases[i][1], &plain[at]);
            g_autofree char *text = decoded(bytes, strlen(bytes), NULL);
            g_assert_cmpstr(text, ==, clean);
        }
    }
    g_autofree char *ended = decoded("xy\x1a", 3, NULL);
    g_assert_cmpstr(ended, ==, "xy");
}

static void test_start_ends_between_characters(void)
{
    g_autofree char *start = text_read_start(test_file("start", "µs µs"), 5);
    g_assert_cmpstr(start, ==, "µs ");
}

static void test_binary(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(decoded("PK\3\4\0\0\0x", 8, &error));
    assert_bad_input(&error, "book.xlsx: not a text file");
}

static void test_numbers(void)
{
    int64_t whole = 0;
    double real = 0;
    g_assert_true(text_to_int64(" 1e3 ", &whole) && whole == 1000);
    g_assert_true(text_to_int64("8.0", &whole) && whole == 8);
    g_assert_true(text_to_int64("9007199254740993", &whole) && whole == 9007199254740993);
    g_assert_true(text_to_double("-2.5e-1", &real) && real == -0.25);
    static const char *const neither[] = {"", "nan", "inf", "1e999", "0x10", "1,5", "2 3", "4x"};
    for (size_t i = 0; i < G_N_ELEMENTS(neither); i++) {
        g_assert_false(text_to_double(neither[i], &real));
        g_assert_false(text_to_int64(neither[i], &whole));
    }
    g_assert_false(text_to_int64("2.5", &whole));
    g_assert_false(text_to_int64("9223372036854775808", &whole));
}

static void test_sizes(void)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } sizes[] = {{"7", 7},
                 {"2kB", 2000},
                 {"2K", 2048},
                 {"1.5 MiB", 1572864},
                 {"3gb", 3000000000},
                 {"1T", INT64_C(1) << 40}};
    int64_t bytes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_assert_true(text_to_bytes(sizes[i].text, &bytes));
        g_assert_cmpint(bytes, ==, sizes[i].bytes);
    }
    g_assert_false(text_to_bytes("1.5", &bytes));
    g_assert_false(text_to_bytes("4 apples", &bytes));
    g_assert_false(text_to_bytes("1e9TiB", &bytes));
}

static void test_doubles_read_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        const double value = g_rand_double(random) / g_rand_double_range(random, 1e-9, 1);
        double back = 0;
        g_assert_true(text_to_double(text_from_double(value).text, &back) && back == value);
    }
    g_assert_cmpstr(text_from_double(0.1).text, ==, "0.1");
}

static void assert_shown(ShortText shown, const char *expected)
{
    g_assert_cmpstr(shown.text, ==, expected);
}

static void test_for_people(void)
{
    assert_shown(text_from_count(1048576), "1,048,576");
    assert_shown(text_from_count(-100000), "-100,000");
    assert_shown(text_from_seconds(0.0032), "3.2 ms");
    assert_shown(text_from_seconds(0.99996), "1 s");
    assert_shown(text_from_seconds(250), "4 min 10 s");
    assert_shown(text_from_seconds(720), "12 min");
    assert_shown(text_from_seconds(7200), "2.0 h");
    assert_shown(text_from_bytes(1572864), "1.5 MiB");
}

static void test_names(void)
{
    static const char *const names[] = {"fat-tree", "dragonfly+", "hyperx", NULL};
    g_assert_cmpint(text_find_name(names, "FAT_Tree"), ==, 0);
    g_assert_cmpint(text_find_name(names, "fat"), ==, -1);
    g_assert_cmpuint(text_distance("kitten", "sitting"), ==, 3);
    g_assert_cmpuint(text_distance("seed", "sede"), ==, 1);
    g_assert_cmpstr(text_nearest(names, "dragonfly"), ==, "dragonfly+");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/one-odd-byte-anywhere", test_one_odd_byte_anywhere);
    g_test_add_func("/text/start-ends-between-characters", test_start_ends_between_characters);
    g_test_add_func("/text/encodings", test_encodings);
    g_test_add_func("/text/binary", test_binary);
    g_test_add_func("/text/numbers", test_numbers);
    g_test_add_func("/text/sizes", test_sizes);
    g_test_add_func("/text/doubles-read-back", test_doubles_read_back);
    g_test_add_func("/text/for-people", test_for_people);
    g_test_add_func("/text/names", test_names);
    return g_test_run();
}
