/* Spends packets on the moments of one replay after another, and keeps what was seen.
 *
 * A moment is drawn for one stratum and shows others in passing. Each sighting is weighted by one
 * over the density of all draws that could have brought it (the balance heuristic of multiple
 * importance sampling), so that what is seen in passing counts without bias. */
#ifndef WEFT_REPLAY_SAMPLING_CAMPAIGN_H
#define WEFT_REPLAY_SAMPLING_CAMPAIGN_H

#include "replay/sampling/probe.h"

/* A probe, and for each part the share of the step that hangs on it. */
typedef struct {
    Probe *probe;
    uint32_t part_count;
    double *stakes;
} Venture;

/* A scene at one moment. */
typedef struct {
    const Survey *survey;
    const Scene *scene;
    Venture *venture;
    uint32_t moment;
    double stands_for_ps;
} Sighting;

typedef struct {
    const Roster *roster;
    uint32_t *bands;
    SceneFinder *finder;
    Network *network;
    GPtrArray *surveys;  /* Survey, a pass each */
    GPtrArray *moments;  /* GPtrArray of Scene */
    GPtrArray *ventures; /* Venture */
    GHashTable *by_signature;
    GArray *sightings; /* Sighting */
    int64_t packets;
} Campaign;

Campaign *campaign_new(const Roster *roster, const Classes *ideal_classes, GError **error);
void campaign_free(Campaign *campaign);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Campaign, campaign_free)

/* Takes the survey, and visits its moments until the campaign has simulated `packets`. For a
 * situation that matters and has never been seen it goes on to `most_packets`. */
bool campaign_explore(Campaign *campaign, Survey *survey, double packets, double most_packets,
                      GError **error);

/* Visits again where doubt weighs most, until it is negligible or `packets` have been simulated.
 * Sets `changed` if it visited any. */
bool campaign_refine(Campaign *campaign, double packets, bool *changed, GError **error);

Paces *campaign_paces(const Campaign *campaign);

#endif
