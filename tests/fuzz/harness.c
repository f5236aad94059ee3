/* libFuzzer's entry point. Beyond crashes, leaks and hangs, it fails on a warning of GLib and on a
 * refusal that says nothing. */
#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static char *scratch_path;
static int scratch_file = -1;

static void remove_scratch(void)
{
    g_autofree char *directory = g_path_get_dirname(scratch_path);
    unlink(scratch_path);
    rmdir(directory);
}

static void start(void)
{
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    g_autofree char *directory = g_dir_make_tmp("weft-fuzz-XXXXXX", NULL);
    g_assert_nonnull(directory);
    scratch_path = g_build_filename(directory, fuzz_file_name, NULL);
    scratch_file = open(scratch_path, O_WRONLY | O_CREAT, 0600);
    g_assert_cmpint(scratch_file, >=, 0);
    atexit(remove_scratch);
}

bool fuzz_leaves_directory(const FuzzInput *input)
{
    g_autofree char *text = g_malloc0(input->size + 1);
    size_t length = 0;
    for (size_t i = 0; i < input->size; i++) { /* the zeros of UTF-16 are dropped */
        text[length] = (char)input->bytes[i];
        length += input->bytes[i] != 0;
    }
    return strchr(text, '/') != NULL || strstr(text, "..") != NULL ||
           strstr(text, "\\u002") != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (scratch_file < 0) {
        start();
    }
    g_assert_true(pwrite(scratch_file, bytes, size, 0) == (ssize_t)size);
    g_assert_true(ftruncate(scratch_file, (off_t)size) == 0);
    g_autoptr(GError) error = NULL;
    if (fuzz_read(&(FuzzInput){scratch_path, bytes, size}, &error)) {
        g_assert_no_error(error);
    } else {
        g_assert_error(error, WEFT_ERROR, WEFT_ERROR_INPUT);
        g_assert_cmpstr(error->message, !=, "");
    }
    return 0;
}
