/* A setup: every module's settings for one run, checked against their tables. Load it, resolve it
 * for a purpose, and hand it to cluster.h or run.h. Errors name the file and the key. */
#ifndef WEFT_SETUP_SETUP_H
#define WEFT_SETUP_SETUP_H

#include "setup/document.h"
#include "setup/settings.h"

/* Applies presets and keys, and leaves "auto" as it is: the caller may still change fields. */
Setup *setup_new(const Document *document, GError **error);
void setup_free(Setup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Setup, setup_free)

/* Fills every "auto", reads any trace file, builds the fabric, and refuses what cannot run.
 * Call it once. */
bool setup_resolve(Setup *setup, SetupPurpose purpose, GError **error);

/* document_load, setup_new and setup_resolve. Path and sets may be NULL. */
Setup *setup_load(const char *path, char *const *sets, SetupPurpose purpose, GError **error);

/* Whether the purpose runs the job's model or trace. */
static inline bool setup_runs_workload(const Setup *setup, const JobSetup *job)
{
    return setup->purpose != SETUP_FOR_FABRIC &&
           (setup->purpose != SETUP_FOR_BENCH || job != setup->jobs);
}

/* Bare flows run as packets, unless this. */
static inline bool setup_has_fluid_flows(const Setup *setup)
{
    return setup->purpose == SETUP_FOR_FABRIC && g_strcmp0(setup->scenario, "flows") == 0 &&
           fidelity_of(&setup->replay.fidelity) == &flow_fidelity;
}

/* Copies them. */
void setup_add_notes(Setup *setup, const GPtrArray *notes);

/* For bare flows and a bench: a note for each given section that only a training step reads. */
void setup_note_idle_training_keys(Setup *setup);
#define FLUID_OUTAGE_NOTE                                                                          \
    "fluids only estimate the timeouts after a link goes down, and no interval holds that "        \
    "error: check the time with fidelity=packet"

/* For a run with fluids: notes what they leave out of the cost of lost packets. */
void setup_note_fluid_losses(const Setup *setup);

/* Every key that the purpose reads, with its resolved value. Loading it gives the same setup. */
cJSON *setup_to_json(const Setup *setup);

#endif
