#include "core/file.h"
#include "support/support.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void test_failed_write_keeps_the_old(void)
{
    const char *path = test_file("quota/result.json", "old");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    g_autoptr(GError) error = NULL;
    const bool written = file_write(path, "new and too long", -1, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    g_assert_false(written);
    g_assert_error(error, WEFT_ERROR, WEFT_ERROR_RUN);
    assert_contains(error->message, path);
    g_autofree char *text = test_read(path);
    g_assert_cmpstr(text, ==, "old");
    g_assert_cmpint(unlink(path), ==, 0);
    g_assert_cmpint(rmdir(test_path("quota")), ==, 0);
}

static void test_links_and_modes_survive(void)
{
    const char *target = test_file("target", "old");
    g_assert_cmpint(chmod(target, 0600), ==, 0);
    g_assert_cmpint(symlink(target, test_path("link")), ==, 0);
    g_assert_true(file_write(test_path("link"), "new", -1, NULL));
    g_autofree char *text = test_read(target);
    g_assert_cmpstr(text, ==, "new");
    struct stat status;
    g_assert_true(stat(target, &status) == 0 && (status.st_mode & 0777) == 0600);
}

static void test_refusals(void)
{
    g_autoptr(GError) error = NULL;
    size_t length = 0;
    g_assert_null(file_read(test_file("big", "12345"), 4, &length, &error));
    assert_bad_input(&error, "larger than the limit of 4 B");
    g_assert_null(file_read(test_path("absent"), 4, &length, &error));
    assert_bad_input(&error, "absent: No such file");
    g_assert_false(file_write(test_path("absent/file"), "", 0, &error));
    assert_bad_input(&error, "cannot write");
    g_assert_false(file_write(test_path(""), "", 0, &error));
    assert_bad_input(&error, "it is a directory");
    g_assert_false(file_make_directory(test_path("big/under"), &error));
    assert_bad_input(&error, "cannot create the directory");
}

static void test_listing(void)
{
    test_file("list/b.JSON", "");
    test_file("list/a.json", "");
    test_file("list/.hidden.json", "");
    test_file("list/a.json~", "");
    g_auto(GStrv) names = file_list(test_path("list"), ".json", NULL);
    g_assert_cmpstrv(names, ((const char *const[]){"a.json", "b.JSON", NULL}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/file/failed-write-keeps-the-old", test_failed_write_keeps_the_old);
    g_test_add_func("/file/links-and-modes-survive", test_links_and_modes_survive);
    g_test_add_func("/file/refusals", test_refusals);
    g_test_add_func("/file/listing", test_listing);
    return g_test_run();
}
