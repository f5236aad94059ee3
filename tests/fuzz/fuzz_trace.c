#include "fuzz/fuzz.h"

const char fuzz_file_name[] = "input.txt";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    /* AICB's short header needs a GPU count from outside. */
    return fuzz_import(input->path, NULL, 0, NULL) || fuzz_import(input->path, NULL, 8, error);
}
