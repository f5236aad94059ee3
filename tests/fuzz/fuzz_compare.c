#include "fuzz/fuzz.h"
#include "report/compare.h"

const char fuzz_file_name[] = "result.json";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    cJSON_Delete(compare_paths("tests/fuzz/seeds/compare/step.json", input->path, NULL));
    g_autoptr(cJSON) comparison = compare_paths(input->path, input->path, error);
    return comparison != NULL;
}
