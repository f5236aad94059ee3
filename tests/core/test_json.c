#include "support/support.h"

#include <math.h>

static void test_faults_are_named(void)
{
    static const char *const faults[][2] = {
        {"", "empty"},
        {"{\"a\": 1,\n}", "line 2, column 1: malformed JSON: remove the comma"},
        {"{\"a\": 1 \"b\": 2}", "a comma or a colon is missing"},
        {"{// note\n}", "no comments"},
        {"{'a': 1}", "straight double quotes"},
        {"{“a”: 1}", "straight double quotes"},
        {"{\"a\": NaN}", "finite number"},
        {"{\"a\": True}", "true, false"},
        {"{\"a\": {\"b\": 1e999}}", "a.b: the number is too large"},
        {"{\"a\": \"C:\\data\"}", "write a backslash as"},
        {"{\"a\": \"x\\u0000y\"}", "not an escape"},
        {"{\"a\": \"open\n}", "no closing quote"},
        {"{\"a\": [1", "ends before a bracket is closed"},
        {"{\"a\": {\"b\": 1, \"b\": 2}}", "duplicate key \"a.b\""},
        {"{} {}", "line 1, column 4"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(json_parse(faults[i][0], "job.json", &error));
        assert_contains(error->message, "job.json: ");
        assert_bad_input(&error, faults[i][1]);
    }
}

static cJSON *parse_nested(gsize depth, GError **error)
{
    g_autofree char *opening = g_strnfill(depth, '[');
    g_autofree char *closing = g_strnfill(depth, ']');
    g_autofree char *text = g_strconcat(opening, closing, NULL);
    return json_parse(text, "deep", error);
}

static void test_depth(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(cJSON) deepest = parse_nested(JSON_MAX_DEPTH, NULL);
    g_assert_nonnull(deepest);
    g_assert_null(parse_nested(JSON_MAX_DEPTH + 1, &error));
    assert_bad_input(&error, "limit of 64 levels");
}

static void test_size(void)
{
    g_autoptr(GString) text = g_string_new("[0");
    for (int i = 0; i < JSON_SMALL_FILE_VALUES; i++) {
        g_string_append(text, ",0");
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(json_parse_small(g_string_append_c(text, ']')->str, "long", &error));
    assert_bad_input(&error, "limit of 1,048,576 values");

    g_string_erase(text, 400, (gssize)text->len - 401);
    g_string_append(g_string_prepend(text, "{\"a\":"), "}");
    g_autoptr(cJSON) json = json_parse_small(text->str, "short", NULL);
    g_autofree char *start = json_excerpt(json);
    g_assert_cmpstr(start, ==, g_string_truncate(text, 80)->str);
}

static void test_printing_is_exact(void)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    json_put_number(json, "a.b", 0.1 + 0.2);
    json_put_number(json, "a.c", NAN);
    json_put_text(json, "d", "tab\t\"quote\"");
    g_autofree char *text = json_print(json);
    g_autoptr(cJSON) back = json_parse(text, "printed", NULL);
    g_assert_true(json_number_at(back, "a.b", 0) == 0.1 + 0.2);
    g_assert_true(cJSON_IsNull(json_at(back, "a.c")));
    g_assert_cmpstr(json_text_at(back, "D", NULL), ==, "tab\t\"quote\"");
}

static void test_paths(void)
{
    g_autoptr(cJSON) json = json_parse("{\"a\": 1, \"t\": \"x\"}", "paths", NULL);
    json_put_number(json, "a.b", 2);
    json_put_number(json, "a.b", 3);
    g_autofree char *text = json_print_compact(json);
    g_assert_cmpstr(text, ==, "{\"a\":{\"b\":3},\"t\":\"x\"}");
    g_assert_cmpfloat(json_number_at(json, "t", -1), ==, -1);
    g_assert_null(json_at(json, "t.u"));
    g_assert_null(json_at(NULL, "a"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json/faults-are-named", test_faults_are_named);
    g_test_add_func("/json/depth", test_depth);
    g_test_add_func("/json/printing-is-exact", test_printing_is_exact);
    g_test_add_func("/json/paths", test_paths);
    g_test_add_func("/json/size", test_size);
    return g_test_run();
}
