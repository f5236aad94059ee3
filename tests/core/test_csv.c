#include "core/csv.h"
#include "support/support.h"

#include <math.h>

static const char *const required[] = {"name", "time_us", NULL};

static void test_forms_of_one_table(void)
{
    static const char *const forms[] = {
        "name,time_us\na b,1234.5\nc,2\n",
        "name;time_us\na b;1234,5\nc;2",
        "sep=;\nname;time_us\na b;1.234,5\nc;2\n",
        "name\ttime_us\t\t\na b\t1 234.5\t\t\nc\t2\n",
        "In May\n,\nName , Time US\n\n\"a b\",\"1,234.5\"\n,\n# note\nname,time_us\nc, 2\n",
        "time_us|name\n1234.5|a b\n2|c\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(CsvTable) table = csv_parse(forms[i], "t.csv", required, NULL);
        g_assert_cmpuint(csv_row_count(table), ==, 2);
        g_assert_cmpstr(csv_cell(table, 0, csv_column(table, "name")), ==, "a b");
        double first = 0;
        int64_t second = 0;
        g_assert_true(csv_number(table, 0, csv_column(table, "time_us"), &first, NULL));
        g_assert_true(csv_integer(table, 1, csv_column(table, "time_us"), &second, NULL));
        g_assert_true(first == 1234.5 && second == 2);
    }
}

static void test_faults_are_named(void)
{
    static const char *const faults[][2] = {
        {"", "empty"},
        {"name,time_us,\"note\na,1\n", "line 1: a quote is never closed"},
        {"name,other\n", "no column \"time_us\""},
        {"name,time_us,NAME\n", "duplicate column \"NAME\""},
        {"name,time_us\na,1\nb,1,5\n", "line 3: 3 cells under a header of 2"},
        {"name,time_us\n\"a,1\n", "line 2: a quote is never closed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(csv_parse(faults[i][0], "t.csv", required, &error));
        assert_bad_input(&error, faults[i][1]);
    }
}

static void test_spreadsheet_errors_are_no_comments(void)
{
    g_autoptr(CsvTable) table = csv_parse("a,b\n#N/A,1\n# note\n,\n#REF!,2\n", "t.csv", NULL, NULL);
    g_assert_cmpuint(csv_row_count(table), ==, 2);
    g_assert_cmpuint(csv_line(table, 1), ==, 5);
}

static void test_ambiguous_numbers(void)
{
    g_autoptr(CsvTable) table =
        csv_parse("a;b;c\n1,024;1,024;n/a\n2;0,5;1.5\n", "t.csv", NULL, NULL);
    g_autoptr(GError) error = NULL;
    double value = 0;
    int64_t whole = 0;
    g_assert_false(csv_number(table, 0, 0, &value, &error));
    assert_bad_input(&error, "line 2: a is \"1,024\", which could be a fraction or thousands");
    g_assert_true(csv_number(table, 0, 1, &value, NULL) && value == 1.024);
    g_assert_true(csv_integer(table, 0, 0, &whole, NULL) && whole == 1024);
    g_assert_true(csv_is_blank(table, 0, 2));
    g_assert_false(csv_integer(table, 1, 2, &whole, &error));
    assert_bad_input(&error, "must be a whole number");
}

static void test_text_stays_text(void)
{
    static const char *const texts[] = {"=1+1", "+x",  "-x",   "@x",     "'=x",
                                        "#x",   "a,b", "a\"b", "a\nb;c", "plain"};
    g_autoptr(GString) out = g_string_new("text,number,gap\n");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        csv_add_text(out, texts[i]);
        csv_add_number(out, -0.1 * (double)i);
        csv_add_number(out, NAN);
        csv_end_row(out);
    }
    assert_contains(out->str, "\n'=1+1,");
    assert_contains(out->str, "\n'@x,");
    g_autoptr(CsvTable) table = csv_parse(out->str, "t.csv", NULL, NULL);
    g_assert_cmpuint(csv_row_count(table), ==, G_N_ELEMENTS(texts));
    for (uint32_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        double value = 1;
        g_assert_cmpstr(csv_cell(table, i, 0), ==, texts[i]);
        g_assert_true(csv_number(table, i, 1, &value, NULL) && value == -0.1 * i);
        g_assert_true(csv_is_blank(table, i, 2));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/csv/forms-of-one-table", test_forms_of_one_table);
    g_test_add_func("/csv/faults-are-named", test_faults_are_named);
    g_test_add_func("/csv/ambiguous-numbers", test_ambiguous_numbers);
    g_test_add_func("/csv/text-stays-text", test_text_stays_text);
    g_test_add_func("/csv/spreadsheet-errors", test_spreadsheet_errors_are_no_comments);
    return g_test_run();
}
