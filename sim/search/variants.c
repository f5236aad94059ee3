#include "search/variants.h"

#include "core/text.h"
#include "search/layouts.h"

/* Keys that change nothing at analytic fidelity. */
static const char *const shape_keys[] = {"network.topology",
                                         "network.oversubscription",
                                         "network.routing",
                                         "network.congestion",
                                         "network.radix",
                                         "network.planes",
                                         NULL};

typedef struct {
    char *key;
    char **values;
} VariedKey;

static void axis_free(void *data)
{
    VariedKey *axis = data;
    g_free(axis->key);
    g_strfreev(axis->values);
    g_free(axis);
}

static void variant_free(void *data)
{
    Variant *variant = data;
    trial_free(variant->keys);
    g_free(variant->label);
    g_free(variant->ranking_key);
    document_free(variant->document);
    g_free(variant);
}

static char *key_of(const char *setting)
{
    return g_strstrip(g_ascii_strdown(setting, (gssize)strcspn(setting, "=")));
}

static bool is_varied(const GPtrArray *axes, const char *key)
{
    for (guint i = 0; i < axes->len; i++) {
        if (text_same_name(((const VariedKey *)axes->pdata[i])->key, key)) {
            return true;
        }
    }
    return false;
}

static bool is_set(char *const *sets, const char *key)
{
    for (; sets != NULL && *sets != NULL; sets++) {
        g_autofree char *own = key_of(*sets);
        if (text_same_name(own, key) || key_is_within(key, own)) {
            return true;
        }
    }
    return false;
}

static bool add_axis(GPtrArray *axes, const char *text, GError **error)
{
    const char *equals = strchr(text, '=');
    if (equals == NULL || equals[1] == '\0') {
        return fail_input(
            error, "--vary %s: give a key and its values, as in network.link_gbps=200,400", text);
    }
    g_autofree char *key = key_of(text);
    if (is_varied(axes, key)) {
        return fail_input(error, "--vary names %s twice: give all its values at once", key);
    }
    VariedKey *axis = g_new(VariedKey, 1);
    *axis = (VariedKey){g_steal_pointer(&key), g_strsplit(equals + 1, ",", -1)};
    g_ptr_array_add(axes, axis);
    return true;
}

static bool list_axes(const SearchRequest *request, GPtrArray *axes, GError **error)
{
    g_autoptr(GString) families = g_string_new("network.topology");
    for (int32_t i = 0, count = 0; family_at(i) != NULL; i++) {
        if (family_at(i)->planned) {
            g_string_append_printf(families, "%c%s", count++ == 0 ? '=' : ',',
                                   family_at(i)->policy.name);
        }
    }
    const char *const fabrics[] = {families->str, "network.oversubscription=1,2,4"};
    for (char *const *text = request->vary; text != NULL && *text != NULL; text++) {
        if (!add_axis(axes, *text, error)) {
            return false;
        }
    }
    for (size_t i = 0; request->fabrics && i < G_N_ELEMENTS(fabrics); i++) {
        g_autofree char *key = key_of(fabrics[i]);
        if (!is_varied(axes, key) && !is_set(request->sets, key)) {
            add_axis(axes, fabrics[i], NULL);
        }
    }
    return true;
}

static void drop_section(const Document *document, const char *section, Trial *keys)
{
    for (guint i = 0; i < document->entries->len; i++) {
        const char *key = document_entry(document, i)->key;
        if (strcmp(key, section) == 0 || key_is_within(key, section)) {
            trial_set(keys, "%s=null", section);
            return;
        }
    }
}

/* What a setup says of one fabric's shape would clash with another's. */
static void drop_shape(const Document *document, Trial *keys)
{
    drop_section(document, "network.hosts_per_switch", keys);
    for (int32_t i = 0; family_at(i) != NULL; i++) {
        drop_section(document, family_at(i)->key_section, keys);
    }
}

static void append_label(GString *label, const char *key, const char *value)
{
    if (text_same_name(key, "network.oversubscription")) {
        g_string_append_printf(label, "%s%s:1", label->len > 0 ? " " : "", value);
    } else if (text_same_name(key, "network.topology")) {
        g_string_append_printf(label, "%s%s", label->len > 0 ? ", " : "", value);
    } else {
        const char *dot = strrchr(key, '.');
        g_string_append_printf(label, "%s%s %s", label->len > 0 ? ", " : "",
                               dot == NULL ? key : dot + 1, value);
    }
}

/* The last axis changes fastest. */
static Variant *variant_new(const SearchRequest *request, const GPtrArray *axes, guint index,
                            guint count)
{
    Variant *variant = g_new0(Variant, 1);
    variant->keys = trial_new();
    if (is_varied(axes, "network.topology") || is_varied(axes, "network.oversubscription") ||
        is_varied(axes, "network.planes") || is_varied(axes, "world_size")) {
        drop_shape(request->document, variant->keys);
    }
    GString *label = g_string_new(NULL);
    GString *ranking_key = g_string_new(NULL);
    for (guint i = 0; i < axes->len; i++) {
        const VariedKey *axis = axes->pdata[i];
        count /= g_strv_length(axis->values);
        const char *value = g_strstrip(axis->values[index / count]);
        index %= count;
        trial_set(variant->keys, "%s=%s", axis->key, value);
        append_label(label, axis->key, value);
        g_string_append_printf(ranking_key, "%s,",
                               text_find_name(shape_keys, axis->key) < 0 ? value : "");
    }
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) {
        const bool kept = request->keep_layout || is_set(request->sets, knob_keys[knob]) ||
                          is_varied(axes, knob_keys[knob]);
        variant->kept |= (uint32_t)kept << knob;
    }
    variant->label = g_string_free(label, false);
    variant->ranking_key = g_string_free(ranking_key, false);
    return variant;
}

static bool check_job(const Setup *setup, GError **error)
{
    const JobSetup *job = &setup->jobs[0];
    if (setup->job_count > 1 || job->name != NULL) {
        return fail_input(
            error,
            "`weft plan` is for one job: remove \"jobs\", or compare setups with `weft sweep`");
    }
    if (job->import.file != NULL || !workload_is_given(&job->workload) ||
        !workload_trains(&job->workload)) {
        return fail_input(
            error, "model is missing: `weft plan` needs one (--set model=llama-70b), since a trace "
                   "or bare traffic has no layout to search");
    }
    return job->workload.layout.world_size > 0 ||
           fail_input(error, "world_size is missing: give the number of GPUs");
}

/* In a small cluster two oversubscriptions may round to the same fabric. */
static char *identity_of(const Variant *variant, const Setup *setup)
{
    GString *identity = g_string_new(setup->fabric->shape);
    g_string_append_printf(identity, ", %u ports", setup->fabric->port_count);
    for (guint i = 0; i < variant->keys->sets->len; i++) {
        const char *set = variant->keys->sets->pdata[i];
        g_string_append_printf(identity, "\n%s",
                               g_str_has_prefix(set, "network.oversubscription=") ? "" : set);
    }
    return g_string_free(identity, false);
}

/* Every shape would tie, and the cheapest be advised. */
static bool check_fidelity(const Setup *setup, const GPtrArray *axes, GError **error)
{
    for (const char *const *key = shape_keys; *key != NULL; key++) {
        if (fidelity_of(&setup->replay.fidelity)->ideal_fabric && is_varied(axes, *key)) {
            return fail_input(error,
                              "fidelity is analytic, whose fabric is ideal, so it cannot tell one "
                              "%s from another: add --set fidelity=sampled",
                              *key);
        }
    }
    return true;
}

static GPtrArray *build_variants(const SearchRequest *request, const GPtrArray *axes, guint count,
                                 GPtrArray *notes, GError **error)
{
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL); /* to a Variant */
    g_autoptr(GError) cause = NULL;
    for (guint i = 0; i < count; i++) {
        Variant *variant = variant_new(request, axes, i, count);
        g_ptr_array_add(variants, variant);
        variant->document = trial_document(variant->keys, request->document, error);
        g_autoptr(Setup) setup =
            variant->document == NULL ? NULL : setup_new(variant->document, error);
        if (setup == NULL || !check_job(setup, error) || !check_fidelity(setup, axes, error)) {
            return NULL;
        }
        g_clear_error(&cause);
        if (!setup_resolve(setup, SETUP_FOR_FABRIC, &cause)) {
            g_ptr_array_add(notes,
                            g_strdup_printf("%s is left out: %s", variant->label, cause->message));
        }
        g_autofree char *identity = cause == NULL ? identity_of(variant, setup) : NULL;
        const Variant *twin = cause == NULL ? g_hash_table_lookup(seen, identity) : NULL;
        if (twin != NULL) {
            g_ptr_array_add(
                notes, g_strdup_printf("%s is left out: at this size it is the same fabric as %s",
                                       variant->label, twin->label));
        }
        if (cause != NULL || twin != NULL) {
            g_ptr_array_remove(variants, variant);
        } else {
            g_hash_table_insert(seen, g_steal_pointer(&identity), variant);
        }
    }
    if (variants->len == 0) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    return g_steal_pointer(&variants);
}

GPtrArray *variants_list(const SearchRequest *request, GPtrArray *notes, GError **error)
{
    g_autoptr(GPtrArray) axes = g_ptr_array_new_with_free_func(axis_free);
    if (!list_axes(request, axes, error)) {
        return NULL;
    }
    uint64_t count = 1;
    for (guint i = 0; i < axes->len; i++) {
        count *= g_strv_length(((const VariedKey *)axes->pdata[i])->values);
        if (count > VARIANTS_MAX) {
            weft_set_error(error, WEFT_ERROR_INPUT,
                           "--vary makes more than the limit of %d combinations: use `weft sweep`",
                           VARIANTS_MAX);
            return NULL;
        }
    }
    return build_variants(request, axes, (guint)count, notes, error);
}

bool variants_suit_flow(const GPtrArray *variants)
{
    const GPtrArray *sets = ((const Variant *)variants->pdata[0])->keys->sets;
    for (guint i = 0; i < sets->len; i++) {
        g_autofree char *key = key_of(sets->pdata[i]);
        const bool of_transport =
            param_find(&network_params, key) != NULL && !text_same_name(key, "network.routing");
        if (of_transport || text_same_name(key, "network.preset") ||
            text_same_name(key, "fidelity") || key_is_within(key, "sampling")) {
            return false;
        }
    }
    return true;
}
