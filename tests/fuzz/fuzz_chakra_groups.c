#include "fuzz/fuzz.h"

const char fuzz_file_name[] = "groups.json";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    return fuzz_import("tests/fuzz/seeds/chakra/named_group.et", input->path, 0, error);
}
