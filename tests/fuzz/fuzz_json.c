#include "core/json.h"
#include "fuzz/fuzz.h"

const char fuzz_file_name[] = "input.json";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    g_autoptr(cJSON) json = json_read(input->path, JSON_SMALL_FILE_BYTES, error);
    if (json == NULL) {
        return false;
    }
    g_autofree char *printed = json_print(json);
    g_autoptr(GError) fault = NULL;
    g_autoptr(cJSON) copy = json_parse(printed, "the printed copy", &fault);
    g_assert_no_error(fault);
    g_autofree char *again = json_print(copy);
    g_assert_cmpstr(again, ==, printed);
    return true;
}
