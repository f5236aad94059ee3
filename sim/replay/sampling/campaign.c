#include "replay/sampling/campaign.h"

#include "core/random.h"
#include "replay/keymap.h"
#include "replay/sampling/bands.h"

/* Finding a moment's scenes takes time even where all have been probed. */
#define MOST_MOMENTS 256
#define MOST_REFUSALS 24
/* Shares of the step: a situation that must be seen, and doubt that is not worth a visit. */
#define MUST_SEE 0.005
#define NEGLIGIBLE_DOUBT 3e-5
/* A visit takes a longer stride while it needs less than this share of the packets left. */
#define CHEAP_SHARE 0.06
#define LONGEST_STRIDE 3
/* The moments of the ideal replay give way to those of a replay at measured paces. */
#define EARLIER_PASS_WEIGHT 0.2

static void venture_free(gpointer venture)
{
    probe_free(((Venture *)venture)->probe);
    g_free(((Venture *)venture)->stakes);
    g_free(venture);
}

Campaign *campaign_new(const Roster *roster, const Classes *ideal_classes, GError **error)
{
    Network *network = network_new(&roster->replay->network, error);
    if (network == NULL) {
        return NULL;
    }
    Campaign *campaign = g_new(Campaign, 1);
    *campaign =
        (Campaign){.roster = roster,
                   .bands = bands_find(roster, ideal_classes),
                   .network = network,
                   .surveys = g_ptr_array_new_with_free_func((GDestroyNotify)survey_free),
                   .moments = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                   .ventures = g_ptr_array_new_with_free_func(venture_free),
                   .by_signature = keymap_new(NULL),
                   .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting))};
    campaign->finder = scene_finder_new(roster, campaign->bands);
    return campaign;
}

void campaign_free(Campaign *campaign)
{
    if (campaign == NULL) {
        return;
    }
    g_array_unref(campaign->sightings);
    g_hash_table_unref(campaign->by_signature);
    g_ptr_array_unref(campaign->ventures);
    g_ptr_array_unref(campaign->moments);
    g_ptr_array_unref(campaign->surveys);
    network_free(campaign->network);
    scene_finder_free(campaign->finder);
    g_free(campaign->bands);
    g_free(campaign);
}

/* Adds a venture for each scene of a new kind, and returns the packets that those need. */
static double add_ventures(Campaign *campaign, const Survey *survey, const GPtrArray *scenes)
{
    double packets = 0;
    for (guint i = 0; i < scenes->len; i++) {
        const Scene *scene = scenes->pdata[i];
        if (keymap_get(campaign->by_signature, scene->signature) == NULL) {
            Venture *venture =
                keymap_put(campaign->by_signature, scene->signature, g_new(Venture, 1));
            *venture = (Venture){probe_new(survey, scene), scene->part_count,
                                 g_new0(double, scene->part_count)};
            g_ptr_array_add(campaign->ventures, venture);
            packets += probe_next_packets(venture->probe, 0);
        }
    }
    return packets;
}

static gboolean is_unvisited(G_GNUC_UNUSED gpointer signature, gpointer venture,
                             G_GNUC_UNUSED gpointer data)
{
    return !probe_visited(((Venture *)venture)->probe);
}

/* Takes the scenes. */
static bool visit_moment(Campaign *campaign, Survey *survey, GPtrArray *scenes, GError **error)
{
    g_ptr_array_add(campaign->moments, scenes);
    for (guint i = 0; i < scenes->len; i++) {
        const Scene *scene = scenes->pdata[i];
        const Sighting sighting = {survey, scene,
                                   keymap_get(campaign->by_signature, scene->signature),
                                   campaign->moments->len, 0};
        Probe *probe = sighting.venture->probe;
        if (!probe_visited(probe) &&
            !probe_visit(probe, campaign->network, 0, &campaign->packets, error)) {
            return false;
        }
        g_array_append_val(campaign->sightings, sighting);
        for (guint index = 0; index < scene->actors->len; index++) {
            survey_note_seen(survey, g_array_index(scene->actors, Actor, index).spell);
        }
    }
    return true;
}

static double draw_density(const Sighting *sighting)
{
    const Actor *actors = (const Actor *)sighting->scene->actors->data;
    double density = 0;
    for (guint index = 0; index < sighting->scene->actors->len; index++) {
        if (index == 0 || actors[index].cohort != actors[index - 1].cohort) {
            density += survey_draw_density(sighting->survey, actors[index].spell);
        }
    }
    return density;
}

static double work_of(const Sighting *sighting, const Actor *actor)
{
    return sighting->stands_for_ps / survey_spell(sighting->survey, actor->spell)->slowness;
}

/* Shares out each situation's importance among the parts that show it. */
static void place_stakes(Campaign *campaign, const Survey *survey)
{
    g_autoptr(GHashTable) numbers = keymap_new(NULL);
    for (guint i = 0; i < survey->situations->len; i++) {
        keymap_put(numbers, g_array_index(survey->situations, Situation, i).key,
                   GUINT_TO_POINTER(i + 1));
    }
    for (guint i = 0; i < campaign->ventures->len; i++) {
        Venture *venture = campaign->ventures->pdata[i];
        memset(venture->stakes, 0, venture->part_count * sizeof(double));
    }
    g_autofree double *totals_ps = g_new0(double, survey->situations->len + 1);
    for (int round = 0; round < 2; round++) {
        for (guint i = 0; i < campaign->sightings->len; i++) {
            const Sighting *sighting = &g_array_index(campaign->sightings, Sighting, i);
            for (guint index = 0; index < sighting->scene->actors->len; index++) {
                const Actor *actor = &g_array_index(sighting->scene->actors, Actor, index);
                const guint number = GPOINTER_TO_UINT(
                    keymap_get(numbers, survey_situation(sighting->survey, actor->spell)->key));
                if (round == 0) {
                    totals_ps[number] += work_of(sighting, actor);
                } else if (number > 0) {
                    sighting->venture->stakes[actor->part] +=
                        g_array_index(survey->situations, Situation, number - 1).importance *
                        work_of(sighting, actor) / totals_ps[number];
                }
            }
        }
    }
}

static void weigh_sightings(Campaign *campaign, const Survey *survey)
{
    for (guint i = 0; i < campaign->sightings->len; i++) {
        Sighting *sighting = &g_array_index(campaign->sightings, Sighting, i);
        sighting->stands_for_ps = sighting->survey == survey
                                      ? 1 / draw_density(sighting)
                                      : sighting->stands_for_ps * EARLIER_PASS_WEIGHT;
    }
    place_stakes(campaign, survey);
}

static bool must_see(const Campaign *campaign, const Situation *situation)
{
    bool seen = false;
    for (guint pass = 0; pass < campaign->surveys->len; pass++) {
        const GArray *situations = ((const Survey *)campaign->surveys->pdata[pass])->situations;
        for (guint i = 0; i < situations->len; i++) {
            const Situation *other = &g_array_index(situations, Situation, i);
            seen |= other->key == situation->key && other->moments > 0;
        }
    }
    return !seen && situation->importance >= MUST_SEE;
}

bool campaign_explore(Campaign *campaign, Survey *survey, double packets, double most_packets,
                      GError **error)
{
    g_ptr_array_add(campaign->surveys, survey);
    Moment moment;
    for (uint32_t refusals = 0; survey->moments < MOST_MOMENTS && refusals < MOST_REFUSALS &&
                                survey_next_moment(survey, &moment);) {
        g_autoptr(GPtrArray) scenes = scenes_of_moment(campaign->finder, survey, &moment);
        const guint known = campaign->ventures->len;
        const double needed = add_ventures(campaign, survey, scenes);
        const double limit =
            must_see(campaign, survey_situation(survey, moment.spell)) ? most_packets : packets;
        if (needed > 0 && known > 0 && (double)campaign->packets + needed > limit) {
            g_hash_table_foreach_remove(campaign->by_signature, is_unvisited, NULL);
            g_ptr_array_set_size(campaign->ventures, (gint)known);
            survey_stratum(survey, moment.spell)->closed = true;
            refusals++;
            continue;
        }
        survey_accept(survey, &moment);
        if (!visit_moment(campaign, survey, g_steal_pointer(&scenes), error)) {
            return false;
        }
    }
    weigh_sightings(campaign, survey);
    return true;
}

static double doubt_at_stake(const Venture *venture)
{
    double doubt = 0;
    for (uint32_t part = 0; part < venture->part_count; part++) {
        doubt += venture->stakes[part] * probe_reading(venture->probe, part).doubt;
    }
    return doubt;
}

bool campaign_refine(Campaign *campaign, double packets, bool *changed, GError **error)
{
    for (;;) {
        const double left = packets - (double)campaign->packets;
        Probe *best = NULL;
        double best_worth = 0;
        for (guint i = 0; i < campaign->ventures->len; i++) {
            const Venture *venture = campaign->ventures->pdata[i];
            const double doubt = doubt_at_stake(venture);
            const double needed = probe_next_packets(venture->probe, 1);
            if (doubt > NEGLIGIBLE_DOUBT && needed <= left && doubt / needed > best_worth) {
                best = venture->probe;
                best_worth = doubt / needed;
            }
        }
        if (best == NULL) {
            return true;
        }
        int stride = 1;
        while (stride < LONGEST_STRIDE &&
               probe_next_packets(best, stride + 1) < CHEAP_SHARE * left) {
            stride++;
        }
        *changed = true;
        if (!probe_visit(best, campaign->network, stride, &campaign->packets, error)) {
            return false;
        }
    }
}

/* A band that spans several scenes of a moment goes at the pace of the slowest. */
static void add_samples(const Campaign *campaign, const Sighting *sighting, GHashTable *of_moment,
                        GArray *samples)
{
    for (guint index = 0; index < sighting->scene->actors->len; index++) {
        const Actor *actor = &g_array_index(sighting->scene->actors, Actor, index);
        const Spell *spell = survey_spell(sighting->survey, actor->spell);
        const Reading reading = probe_reading(sighting->venture->probe, actor->part);
        const PaceSample sample = {
            actor->group,   spell->action, spell->company,          sighting->moment,
            reading.excess, reading.doubt, work_of(sighting, actor)};
        const uint64_t key = hash_add(survey_situation(sighting->survey, actor->spell)->key,
                                      campaign->bands[actor->group]);
        const guint stored = GPOINTER_TO_UINT(keymap_get(of_moment, key));
        if (stored == 0) {
            keymap_put(of_moment, key, GUINT_TO_POINTER(g_array_append_val(samples, sample)->len));
        } else if (sample.excess > g_array_index(samples, PaceSample, stored - 1).excess) {
            g_array_index(samples, PaceSample, stored - 1) = sample;
        }
    }
}

Paces *campaign_paces(const Campaign *campaign)
{
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(PaceSample));
    g_autoptr(GHashTable) of_moment = keymap_new(NULL);
    const Sighting *sightings = (const Sighting *)campaign->sightings->data;
    for (guint i = 0; i < campaign->sightings->len; i++) {
        if (i > 0 && sightings[i].moment != sightings[i - 1].moment) {
            g_hash_table_remove_all(of_moment);
        }
        add_samples(campaign, &sightings[i], of_moment, samples);
    }
    return paces_new(campaign->roster, campaign->bands, samples);
}
