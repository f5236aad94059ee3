#include "replay/paces.h"

#include "core/random.h"
#include "replay/keymap.h"

#include <string.h>

typedef struct {
    GArray *values; /* double */
    double sum;
    bool drawn;
} Samples;

struct Paces {
    const Roster *roster;
    GHashTable *samples; /* Samples, by situation and by the wider keys below */
    uint64_t *marks;
};

static void samples_free(gpointer samples)
{
    g_array_unref(((Samples *)samples)->values);
    g_free(samples);
}

Paces *paces_new(const Roster *roster)
{
    Paces *paces = g_new(Paces, 1);
    *paces = (Paces){roster, keymap_new(samples_free), g_new0(uint64_t, roster->group_count + 1)};
    return paces;
}

void paces_free(Paces *paces)
{
    if (paces != NULL) {
        g_hash_table_unref(paces->samples);
        g_free(paces->marks);
        g_free(paces);
    }
}

static uint64_t situation_key(uint32_t group, uint32_t action, uint64_t company)
{
    return hash_mix(hash_mix((uint64_t)group << 32 | action) + company);
}

/* Any action of the group, alone. */
static uint64_t group_key(uint32_t group)
{
    return situation_key(group, UINT32_MAX, 0);
}

/* Any group of the dimension, alone. */
static uint64_t dimension_key(const Paces *paces, uint32_t group)
{
    const RosterComm *comm = roster_comm_of_group(paces->roster, group);
    return situation_key(UINT32_MAX, comm->job, comm->source->dimension + 1U);
}

static void add_sample(Paces *paces, uint64_t key, double slowness, bool drawn)
{
    Samples *samples = keymap_get(paces->samples, key);
    if (samples == NULL || (drawn && !samples->drawn)) {
        samples = keymap_put(paces->samples, key, g_new(Samples, 1));
        *samples = (Samples){g_array_new(FALSE, FALSE, sizeof(double)), 0, drawn};
    }
    if (drawn == samples->drawn) {
        g_array_append_val(samples->values, slowness);
        samples->sum += slowness;
    }
}

void paces_add(Paces *paces, uint32_t group, uint32_t action, uint64_t company, double slowness,
               bool drawn)
{
    add_sample(paces, situation_key(group, action, company), slowness, drawn);
    if (company == 0) {
        add_sample(paces, group_key(group), slowness, drawn);
        add_sample(paces, dimension_key(paces, group), slowness, drawn);
    }
    uint64_t bits = 0;
    memcpy(&bits, &slowness, sizeof bits);
    paces->marks[group] =
        hash_add(paces->marks[group] + drawn, situation_key(0, action, company) + bits);
}

static double mean_of(const Samples *samples)
{
    return samples->sum / samples->values->len;
}

double paces_slowness(const Paces *paces, uint32_t group, uint32_t action, uint64_t company,
                      uint32_t turn, double shared_slowness, bool *measured)
{
    const Samples *samples = keymap_get(paces->samples, situation_key(group, action, company));
    *measured = samples != NULL;
    if (samples != NULL) {
        const uint32_t count = samples->values->len;
        const bool frequent = roster_action(paces->roster, group, action)->instances >= 2 * count;
        return frequent ? g_array_index(samples->values, double, turn % count) : mean_of(samples);
    }
    const uint64_t wider[] = {situation_key(group, action, 0), group_key(group),
                              dimension_key(paces, group)};
    for (size_t i = 0; i < G_N_ELEMENTS(wider) && samples == NULL; i++) {
        samples = keymap_get(paces->samples, wider[i]);
    }
    if (samples == NULL) {
        return shared_slowness;
    }
    return company == 0 ? mean_of(samples) : shared_slowness * mean_of(samples);
}

const uint64_t *paces_marks(const Paces *paces)
{
    return paces->marks;
}
