#include "study/job_files.h"

#include "study/keys.h"
#include "workload/import/fragment.h"

#include <string.h>

static bool describes_job(const char *key)
{
    const KeyGroup *group = NULL;
    return strcmp(key, "model") == 0 || strcmp(key, "model.preset") == 0 ||
           (keys_find(key, &group) != NULL &&
            (group->use == KEYS_MODEL || group->use == KEYS_IMPORT));
}

/* A setup's job would otherwise show through wherever the other file is silent. Its world_size
 * stays, since neither a script nor a trace need state one. */
static void drop_job(Document *document, const char *replacement, bool keep_trace_keys)
{
    bool dropped = false;
    for (guint i = document->entries->len; i-- > 0;) {
        const char *key = document_entry(document, i)->key;
        if (describes_job(key) && strcmp(key, "world_size") != 0 &&
            !(keep_trace_keys && key_is_within(key, "trace"))) {
            g_ptr_array_remove_index(document->entries, i);
            dropped = true;
        }
    }
    if (dropped) {
        g_ptr_array_add(document->notes,
                        g_strdup_printf("%s takes the place of the model, layout and batch of %s",
                                        replacement, document->source));
    }
    document->layer++;
}

static bool add_megatron(Document *document, const char *path, GError **error)
{
    g_autoptr(cJSON) fragment = megatron_read(path, document->notes, error);
    if (fragment == NULL) {
        return false;
    }
    drop_job(document, path, false);
    if (document->source == NULL) {
        document->source = g_strdup(path);
    }
    return document_merge(document, fragment, path, NULL, error);
}

static bool add_trace(Document *document, const char *path, GError **error)
{
    drop_job(document, path, true);
    g_autoptr(cJSON) fragment = cJSON_CreateObject();
    json_put_text(fragment, "trace.file", path);
    return document_merge(document, fragment, "--trace", NULL, error);
}

Document *job_files_load(const JobFiles *files, char *const *sets, GError **error)
{
    if (files->megatron != NULL && files->trace != NULL) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "--megatron and --trace each give the job: keep one");
        return NULL;
    }
    g_autoptr(Document) document = document_load(files->setup, NULL, error);
    const bool read = document != NULL &&
                      (files->megatron == NULL || add_megatron(document, files->megatron, error)) &&
                      (files->trace == NULL || add_trace(document, files->trace, error)) &&
                      document_apply_sets(document, sets, error);
    return read ? g_steal_pointer(&document) : NULL;
}
