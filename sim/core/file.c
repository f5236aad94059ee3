#include "core/file.h"

#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY_PREFIX ".weft-partial-"

/* `room` is what to try first. One byte more than a file holds shows that it has ended. */
static char *read_stream(FILE *file, size_t room, size_t most, size_t *length)
{
    char *contents = NULL;
    for (*length = 0;; room = MIN(2 * room, most)) {
        contents = g_realloc(contents, room + 1);
        *length += fread(contents + *length, 1, room - *length, file);
        if (*length < room || room == most) {
            contents[*length] = '\0';
            return contents;
        }
    }
}

static char *read_open_file(FILE *file, const char *path, int64_t max_bytes, size_t *length,
                            GError **error)
{
    struct stat status;
    const int64_t stated =
        fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    g_autofree char *contents =
        stated > max_bytes ? NULL
                           : read_stream(file, (size_t)stated + 1, (size_t)max_bytes + 1, length);
    if (contents == NULL || (int64_t)*length > max_bytes) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "%s: larger than the limit of %s for this kind of file", path,
                       text_from_bytes((double)max_bytes).text);
        return NULL;
    }
    if (ferror(file)) {
        weft_set_error(error, WEFT_ERROR_INPUT, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&contents);
}

char *file_read(const char *path, int64_t max_bytes, size_t *length, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        weft_set_error(error, WEFT_ERROR_INPUT, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    char *contents = read_open_file(file, path, max_bytes, length, error);
    fclose(file);
    return contents;
}

static bool write_in_place(const char *path, const char *contents, size_t length, GError **error)
{
    FILE *file = fopen(path, "wbe");
    bool done = file != NULL;
    if (done) {
        done = fwrite(contents, 1, length, file) == length;
        done = fclose(file) == 0 && done;
    }
    return done || fail_run(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool write_all(int file, const char *contents, size_t length)
{
    while (length > 0) {
        const ssize_t written = write(file, contents, length);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        contents += MAX(written, 0);
        length -= (size_t)MAX(written, 0);
    }
    return true;
}

/* Returns 0 or the errno. `old` is NULL for a new file. */
static int replace(const char *path, const struct stat *old, const char *contents, size_t length)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(directory, TEMPORARY_PREFIX "XXXXXX", NULL);
    const int file = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
                                    old != NULL ? (int)(old->st_mode & 0777) : 0666);
    if (file < 0) {
        return errno;
    }
    /* Without the flush, a power cut could leave an empty file in place of the old one. */
    int fault =
        write_all(file, contents, length) && (old == NULL || fdatasync(file) == 0) ? 0 : errno;
    if (close(file) != 0 && fault == 0) {
        fault = errno;
    }
    if (fault == 0 && rename(temporary, path) != 0) {
        fault = errno;
    }
    if (fault != 0) {
        unlink(temporary);
    }
    return fault;
}

bool file_write(const char *path, const char *contents, gssize length, GError **error)
{
    if (!file_check_writable(path, error)) {
        return false;
    }
    const size_t size = length < 0 ? strlen(contents) : (size_t)length;
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        return write_in_place(path, contents, size, error);
    }
    g_autofree char *link_target = realpath(path, NULL);
    const int fault =
        replace(link_target != NULL ? link_target : path, exists ? &status : NULL, contents, size);
    return fault == 0 || fail_run(error, "cannot write %s: %s", path, g_strerror(fault));
}

void file_remove_leftovers(const char *directory)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        if (g_str_has_prefix(name, TEMPORARY_PREFIX)) {
            g_autofree char *path = g_build_filename(directory, name, NULL);
            unlink(path);
        }
    }
}

bool file_check_writable(const char *path, GError **error)
{
    if (path[0] == '\0') {
        return fail_input(error, "the name of the file to write is empty");
    }
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return !S_ISDIR(status.st_mode) ||
               fail_input(error, "cannot write %s: it is a directory", path);
    }
    g_autofree char *directory = g_path_get_dirname(path);
    return access(directory, W_OK | X_OK) == 0 ||
           fail_input(error, "cannot write %s: %s: %s", path, directory, g_strerror(errno));
}

bool file_make_directory(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0777) == 0 ||
           fail_input(error, "cannot create the directory %s: %s", path, g_strerror(errno));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char **file_list(const char *directory, const char *suffix, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    if (listing == NULL) {
        weft_set_error(error, WEFT_ERROR_INPUT, "%s: %s", directory, g_strerror(errno));
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new();
    for (const char *name; (name = g_dir_read_name(listing)) != NULL;) {
        if (name[0] != '.' && strlen(name) >= strlen(suffix) &&
            g_ascii_strcasecmp(name + strlen(name) - strlen(suffix), suffix) == 0) {
            g_ptr_array_add(names, g_strdup(name));
        }
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}
