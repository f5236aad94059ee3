#include "fuzz/fuzz.h"

#include <unistd.h>

const char fuzz_file_name[] = "trace.0.et";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    const bool read = fuzz_import(input->path, NULL, 4, error);
    /* Sends and receives need the file of a second rank. */
    g_autofree char *directory = g_path_get_dirname(input->path);
    g_autofree char *twin = g_build_filename(directory, "trace.1.et", NULL);
    g_assert_cmpint(link(input->path, twin), ==, 0);
    fuzz_import(input->path, NULL, 0, NULL);
    unlink(twin);
    return read;
}
