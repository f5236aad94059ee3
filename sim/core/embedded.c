#include "core/embedded.h"

#include "core/text.h"

#include <string.h>

static const struct {
    const char *path;
    const char *text;
} files[] = {
#include "configs.inc"
    {NULL, NULL},
};

const char *embedded_text(const char *path)
{
    for (size_t i = 0; files[i].path != NULL; i++) {
        if (text_same_name(files[i].path, path)) {
            return files[i].text;
        }
    }
    return NULL;
}

char **embedded_list(const char *prefix)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (size_t i = 0; files[i].path != NULL; i++) {
        if (g_str_has_prefix(files[i].path, prefix)) {
            g_strv_builder_add(paths, files[i].path + strlen(prefix));
        }
    }
    return g_strv_builder_end(paths);
}
