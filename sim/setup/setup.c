/* From a document to a setup's structs, and back. setup_resolve.c checks them. */
#include "setup/setup.h"

#include "core/text.h"
#include "formats/notes.h"
#include "setup/fault_events.h"
#include "setup/goal_algorithm.h"
#include "setup/job_files.h"
#include "setup/keys.h"
#include "setup/preset.h"

#include <string.h>

enum { SETUP_FORMAT = 1 };

static JobSetup *add_job(Setup *setup, const char *name)
{
    setup->jobs = g_renew(JobSetup, setup->jobs, setup->job_count + 1);
    JobSetup *job = &setup->jobs[setup->job_count++];
    *job = (JobSetup){.name = g_strdup(name)};
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        if (group->per_job || name == NULL) {
            param_defaults(group->table, key_group_config(group, setup, job));
        }
    }
    return job;
}

static void clear_job(const Setup *setup, JobSetup *job)
{
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        if (group->per_job) {
            param_clear(group->table, key_group_config(group, setup, job));
        }
    }
    g_clear_pointer(&job->imported, import_free);
    g_clear_pointer(&job->node_of_rank, g_free);
    g_free(job->name);
}

void setup_free(Setup *setup)
{
    if (setup == NULL) {
        return;
    }
    g_clear_pointer(&setup->fabric, topology_free);
    g_clear_pointer(&setup->bill, bill_unref);
    for (uint32_t i = 0; i < setup->job_count; i++) {
        clear_job(setup, &setup->jobs[i]);
    }
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        if (!group->per_job) {
            param_clear(group->table, key_group_config(group, setup, NULL));
        }
    }
    goal_algorithm_free(setup->goal_algorithm);
    g_clear_pointer(&setup->topology.events, g_array_unref);
    g_free(setup->jobs);
    g_free(setup->source);
    g_ptr_array_unref(setup->notes);
    g_ptr_array_unref(setup->given_keys);
    g_free(setup);
}

void setup_add_notes(Setup *setup, const GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++) {
        g_ptr_array_add(setup->notes, g_strdup(notes->pdata[i]));
    }
}

void setup_note_idle_training_keys(Setup *setup)
{
    static const char *const sections[] = {"availability", "diloco"};
    for (size_t section = 0; section < G_N_ELEMENTS(sections); section++) {
        bool given = false;
        for (guint i = 0; i < setup->given_keys->len; i++) {
            given |= key_is_within(setup->given_keys->pdata[i], sections[section]);
        }
        if (given) {
            g_ptr_array_add(
                setup->notes,
                g_strdup_printf("%s.* has no effect without a training step", sections[section]));
        }
    }
}

static bool reset_section(Setup *setup, JobSetup *job, const DocumentEntry *entry)
{
    bool found = false;
    if (job->name == NULL && key_is_within("faults.events", entry->key)) {
        g_clear_pointer(&setup->topology.events, g_array_unref);
    }
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        for (ParamWalk at = {group->table};
             (group->per_job || job->name == NULL) && param_next(&at);) {
            if (key_is_within(at.param->key, entry->key)) {
                found = param_set_json(at.param, key_holder(group, at.param, setup, job),
                                       entry->value, NULL);
            }
        }
    }
    return found;
}

static bool check_format(const cJSON *value, GError **error)
{
    g_autofree char *text = json_print_compact(value);
    return (cJSON_IsNumber(value) && value->valuedouble == SETUP_FORMAT) ||
           fail_input(error, "format is %s, but this version of Weft reads format %d", text,
                      SETUP_FORMAT);
}

static bool apply_entry(Setup *setup, JobSetup *job, const DocumentEntry *entry, GError **error)
{
    if (strcmp(entry->key, "format") == 0) {
        return check_format(entry->value, error);
    }
    if (fault_events_have_key(entry->key)) {
        return job->name == NULL
                   ? fault_events_apply(&setup->topology, entry, error)
                   : fail_input(error,
                                "faults.events is shared by all jobs: move it to the top level");
    }
    const KeyGroup *group = NULL;
    const Param *param = keys_find(entry->key, &group);
    if (param == NULL) {
        return (cJSON_IsNull(entry->value) && reset_section(setup, job, entry)) ||
               keys_refuse(entry->key, error);
    }
    if (job->name != NULL && !group->per_job) {
        return fail_input(error, "%s is shared by all jobs: move it to the top level", param->key);
    }
    if (group->scenario != NULL) {
        setup->has_flows |= g_str_equal(group->scenario, "flows");
        if (g_strcmp0(setup->scenario, "bench") != 0) {
            setup->scenario = group->scenario;
        }
    }
    void *config = key_group_config(group, setup, job);
    if (param->type == PARAM_PATH && cJSON_IsString(entry->value) &&
        (param->choices == NULL || text_find_name(param->choices, entry->value->valuestring) < 0)) {
        g_autofree char *path = document_path(entry, entry->value->valuestring);
        return param_set(group->table, config, param->key, path, error);
    }
    return param_set_json(param, param_holder(group->table, param, config), entry->value, error);
}

static bool is_auto(const cJSON *value)
{
    return cJSON_IsString(value) && text_same_name(value->valuestring, "auto");
}

/* The job's own keys start at `first`. */
static void note_given(Setup *setup, const JobSetup *job, guint first, const DocumentEntry *entry)
{
    char *key = job->name != NULL ? g_strconcat("jobs.", job->name, ".", entry->key, NULL)
                                  : g_strdup(entry->key);
    for (guint i = setup->given_keys->len; i-- > first;) {
        const char *earlier = setup->given_keys->pdata[i];
        if (strcmp(earlier, key) == 0 || key_is_within(earlier, key)) {
            g_ptr_array_remove_index(setup->given_keys, i);
        }
    }
    if (entry->derived || cJSON_IsNull(entry->value) || is_auto(entry->value)) {
        g_free(key);
    } else {
        g_ptr_array_add(setup->given_keys, key);
    }
}

/* The key that chooses another policy than the entry's; NULL if there is none. Only of what the
 * user wrote: a preset may well hold the keys of a policy that they then change. */
static const Param *unchosen_by(const Setup *setup, const JobSetup *job, const DocumentEntry *entry,
                                const KeyGroup **group)
{
    const Param *param =
        entry->derived || entry->origin == NULL ? NULL : keys_find(entry->key, group);
    g_autoptr(cJSON) fallback = cJSON_CreateNull();
    const Param *choice = param == NULL ? NULL
                                        : param_unchosen_by((*group)->table, param,
                                                            key_group_config(*group, setup, job));
    return choice == NULL || param_same_value(param, entry->value, fallback) ? NULL : choice;
}

static void note_unchosen_keys(Setup *setup, const JobSetup *job, const Document *document)
{
    g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < document->entries->len; i++) {
        const KeyGroup *group = NULL;
        const Param *choice = unchosen_by(setup, job, document_entry(document, i), &group);
        if (choice == NULL || !g_hash_table_add(noted, (gpointer)choice)) {
            continue;
        }
        g_autoptr(cJSON) chosen = param_to_json(choice, key_group_config(group, setup, job));
        g_autoptr(GString) keys = g_string_new(document_entry(document, i)->key);
        const char *verb = "has";
        for (guint later = i + 1; later < document->entries->len; later++) {
            const DocumentEntry *entry = document_entry(document, later);
            if (unchosen_by(setup, job, entry, &group) == choice &&
                strstr(keys->str, entry->key) == NULL) {
                g_string_append_printf(keys, ", %s", entry->key);
                verb = "have";
            }
        }
        note_add(setup->notes, "%s %s no effect, as %s is %s", keys->str, verb, choice->key,
                 cJSON_GetStringValue(chosen));
    }
}

static bool apply_document(Setup *setup, JobSetup *job, const Document *document, GError **error)
{
    g_autoptr(Document) expanded =
        job_files_check_trace_keys(document, error) ? preset_expand(document, error) : NULL;
    if (expanded == NULL) {
        return false;
    }
    setup_add_notes(setup, expanded->notes);
    const guint first_given = setup->given_keys->len;
    for (guint i = 0; i < expanded->entries->len; i++) {
        const DocumentEntry *entry = document_entry(expanded, i);
        if (!apply_entry(setup, job, entry, error)) {
            if (job->name != NULL) {
                g_prefix_error(error, "jobs.%s: ", job->name);
            }
            if (entry->origin != NULL) {
                g_prefix_error(error, "%s: ", entry->origin);
            }
            return false;
        }
        note_given(setup, job, first_given, entry);
    }
    note_unchosen_keys(setup, job, document);
    return true;
}

/* The names under "jobs", in the order in which they first appear, less those set to null. */
static bool list_jobs(const Document *document, GPtrArray *names, GError **error)
{
    for (guint i = 0; i < document->entries->len; i++) {
        const DocumentEntry *entry = document_entry(document, i);
        g_auto(GStrv) parts = g_strsplit(entry->key, ".", 3);
        if (g_strcmp0(parts[0], "jobs") != 0) {
            continue;
        }
        guint index = 0;
        const bool known = parts[1] != NULL &&
                           g_ptr_array_find_with_equal_func(names, parts[1], g_str_equal, &index);
        if (parts[1] != NULL && parts[2] != NULL) {
            if (!known) {
                g_ptr_array_add(names, g_strdup(parts[1]));
            }
        } else if (!cJSON_IsNull(entry->value)) {
            return fail_input(error,
                              "%s: %s must hold keys, as in \"jobs\": {\"NAME\": {\"model\": ...}}",
                              entry->origin, entry->key);
        } else if (parts[1] == NULL || known) {
            g_ptr_array_remove_range(names, index, known ? 1 : names->len);
        }
        if (names->len >= SETUP_MAX_JOBS) {
            return fail_input(error, "%s: more than the limit of %d jobs", entry->origin,
                              SETUP_MAX_JOBS - 1);
        }
    }
    return true;
}

/* One job's keys with their prefix taken off; for NULL, all that are under no job. */
static Document *keys_of_job(const Document *document, const char *name)
{
    Document *own = document_new();
    g_autofree char *section = g_strconcat("jobs.", name, NULL);
    for (guint i = 0; i < document->entries->len; i++) {
        const DocumentEntry *entry = document_entry(document, i);
        const bool all_jobs = strcmp(entry->key, "jobs") == 0;
        if (name == NULL) {
            if (!all_jobs && !key_is_within(entry->key, "jobs")) {
                document_append(own, entry, NULL);
            }
        } else if (key_is_within(entry->key, section)) {
            document_append(own, entry, entry->key + strlen(section) + 1);
        } else if (all_jobs || strcmp(entry->key, section) == 0) {
            g_ptr_array_set_size(own->entries, 0);
        }
    }
    return own;
}

/* With named jobs, the top level is a job of its own only if it has a job's keys. */
static bool has_job_keys(const Document *document)
{
    for (guint i = 0; i < document->entries->len; i++) {
        const char *key = document_entry(document, i)->key;
        const KeyGroup *group = NULL;
        if (strcmp(key, "model") == 0 || (keys_find(key, &group) != NULL && group->per_job)) {
            return true;
        }
    }
    return false;
}

/* Nobody writes half of all keys by hand: that is a result's setup, cut out of the result. */
static void note_stale_values(Setup *setup, const Document *document)
{
    size_t key_count = 0;
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        for (ParamWalk at = {group->table}; param_next(&at);) {
            key_count++;
        }
    }
    guint from_sets = 0;
    for (guint i = 0; i < document->entries->len; i++) {
        from_sets += g_strcmp0(document_entry(document, i)->origin, "--set") == 0;
    }
    if (from_sets > 0 && setup->source != NULL &&
        document->entries->len - from_sets > key_count / 2) {
        g_ptr_array_add(
            setup->notes,
            g_strdup_printf(
                "%s is a resolved setup, so what was derived from its old values does not follow "
                "--set; start from the whole result, or from the setup as it was written",
                setup->source));
    }
}

Setup *setup_new(const Document *document, GError **error)
{
    g_autoptr(Setup) setup = g_new0(Setup, 1);
    setup->source = g_strdup(document->source);
    setup->notes = g_ptr_array_new_with_free_func(g_free);
    setup->given_keys = g_ptr_array_new_with_free_func(g_free);
    setup_add_notes(setup, document->notes);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Document) top = keys_of_job(document, NULL);
    note_stale_values(setup, top);
    if (!list_jobs(document, names, error) ||
        !apply_document(setup, add_job(setup, NULL), top, error)) {
        return NULL;
    }
    if (names->len > 0 && !has_job_keys(top)) {
        clear_job(setup, &setup->jobs[--setup->job_count]);
    }
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(Document) own = keys_of_job(document, names->pdata[i]);
        if (!apply_document(setup, add_job(setup, names->pdata[i]), own, error)) {
            return NULL;
        }
    }
    for (uint32_t i = 0; i < setup->job_count; i++) {
        workload_assume_sites(&setup->jobs[i].workload, setup->topology.sites.count);
    }
    return g_steal_pointer(&setup);
}

static bool is_read(const KeyGroup *group, const Setup *setup, const JobSetup *job)
{
    const bool has_work = setup_runs_workload(setup, job);
    switch (group->use) {
    case KEYS_MODEL:
        return has_work && job->import.file == NULL;
    case KEYS_IMPORT:
        return has_work && job->import.file != NULL;
    case KEYS_GPU:
        return setup_runs_workload(setup, &setup->jobs[setup->job_count - 1]);
    case KEYS_FABRIC:
        return setup->purpose != SETUP_FOR_TRACE;
    case KEYS_RUN:
        return setup->purpose == SETUP_FOR_RUN || setup->purpose == SETUP_FOR_BENCH;
    case KEYS_SCENARIO:
        return g_strcmp0(setup->scenario, group->scenario) == 0 ||
               (setup->has_flows && g_str_equal(group->scenario, "flows"));
    case KEYS_NAMED:
        return false;
    default:
        return true;
    }
}

static void echo_job(const Setup *setup, const JobSetup *job, bool per_job, bool shared,
                     cJSON *object)
{
    if (per_job && job->workload.layout.world_size > 0) {
        json_put_number(object, "world_size", job->workload.layout.world_size);
    }
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        if ((group->per_job ? per_job : shared) && is_read(group, setup, job)) {
            keys_echo(group, setup, job, object);
        }
    }
}

cJSON *setup_to_json(const Setup *setup)
{
    cJSON *json = cJSON_CreateObject();
    echo_job(setup, &setup->jobs[0], setup->jobs[0].name == NULL, true, json);
    if (setup_has_fluid_flows(setup)) {
        json_put_text(json, "fidelity", flow_fidelity.policy.name);
    }
    if (setup->purpose != SETUP_FOR_TRACE) {
        fault_events_echo(&setup->topology, json);
    }
    for (uint32_t i = 0; i < setup->job_count; i++) {
        if (setup->jobs[i].name != NULL && !setup->jobs[i].side) {
            g_autofree char *path = g_strconcat("jobs.", setup->jobs[i].name, NULL);
            cJSON *job = cJSON_CreateObject();
            echo_job(setup, &setup->jobs[i], true, false, job);
            json_put(json, path, job);
        }
    }
    return json;
}
