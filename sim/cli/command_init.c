#include "cli/cli.h"
#include "core/embedded.h"
#include "core/file.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

extern const Command init_command;

/* The folders of configs/, each once. */
static char **folder_names(void)
{
    g_auto(GStrv) paths = embedded_list("");
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **path = paths; *path != NULL; path++) {
        g_autofree char *folder = g_path_get_dirname(*path);
        if (strcmp(folder, ".") != 0 && g_hash_table_add(seen, g_strdup(folder))) {
            g_strv_builder_add(names, folder);
        }
    }
    return g_strv_builder_end(names);
}

/* By its whole name or its last part: "experiments/incast" or "incast". */
static const char *find_folder(char **folders, const char *name, GError **error)
{
    const int whole = text_find_name((const char *const *)folders, name);
    if (whole >= 0) {
        return folders[whole];
    }
    for (char **folder = folders; *folder != NULL; folder++) {
        g_autofree char *last = g_path_get_basename(*folder);
        if (text_same_name(last, name)) {
            return *folder;
        }
    }
    weft_set_error(error, WEFT_ERROR_INPUT,
                   "nothing built in is called \"%s\"; did you mean \"%s\"? `weft init --list` "
                   "lists all",
                   name, text_nearest((const char *const *)folders, name));
    return NULL;
}

/* A file that is there already must be the same, so that no edit is ever lost. */
static bool copy_file(const char *text, const char *path, bool write, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *existing = text_read(path, JSON_SMALL_FILE_BYTES, NULL);
        return g_strcmp0(existing, text) == 0 ||
               fail_input(error,
                          "%s exists and differs, so nothing was written; name another directory",
                          path);
    }
    g_autofree char *directory = g_path_get_dirname(path);
    return !write || (file_make_directory(directory, error) && file_write(path, text, -1, error));
}

static bool copy_folder(const char *folder, const char *directory, bool write, GError **error)
{
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_auto(GStrv) names = embedded_list(prefix);
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *source = g_strconcat(prefix, *name, NULL);
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        if (!copy_file(embedded_text(source), path, write, error)) {
            return false;
        }
        if (write) {
            puts(path);
        }
    }
    return true;
}

static bool init(const char *name, const char *target, GError **error)
{
    g_auto(GStrv) folders = folder_names();
    const char *folder = find_folder(folders, name != NULL ? name : "study", error);
    if (folder == NULL) {
        return false;
    }
    g_autofree char *directory = target != NULL ? g_strdup(target) : g_path_get_basename(folder);
    if (!copy_folder(folder, directory, false, error) ||
        !copy_folder(folder, directory, true, error)) {
        return false;
    }
    if (!g_str_has_prefix(folder, "presets/") && strcmp(folder, "measured") != 0) {
        g_autofree char *quoted = g_shell_quote(directory);
        fflush(stdout);
        cli_note("edit these, then: weft sweep %s -o out && weft report out", quoted);
    }
    return true;
}

static bool run(char **argv, GError **error)
{
    g_auto(CliArgs) args = {0};
    g_autofree char *name = NULL;
    gboolean list = FALSE;
    const GOptionEntry entries[] = {
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &name, "What to copy (default: study)", "NAME"},
        {"list", 0, 0, G_OPTION_ARG_NONE, &list, "List the built-in studies and presets", NULL},
        {0},
    };
    if (!cli_parse(&init_command, argv, entries, &args, error)) {
        return false;
    }
    if (!list) {
        return init(name, cli_argument(&args, 0), error);
    }
    g_auto(GStrv) folders = folder_names();
    for (char **folder = folders; *folder != NULL; folder++) {
        puts(*folder);
    }
    return true;
}

const Command init_command = {
    .name = "init",
    .usage = "[DIR]",
    .summary = "Copy the study, an experiment or presets into a directory, to edit",
    .details = "DIR is by default named after what is copied. No file is ever overwritten.",
    .example = "  weft init my-study\n  weft init --from presets/gpus my-gpus",
    .max_arguments = 1,
    .run = run,
};
