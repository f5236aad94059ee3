/* A setup: every module's settings for one run, checked against their tables. Load it, resolve it
 * for a purpose, and hand it to cluster.h or run.h. Errors name the file and the key. */
#ifndef WEFT_STUDY_SETUP_H
#define WEFT_STUDY_SETUP_H

#include "collectives/collective_config.h"
#include "network/network_config.h"
#include "replay/replay.h"
#include "study/document.h"
#include "topology/placement.h"
#include "topology/topology_config.h"
#include "workload/import/import.h"
#include "workload/workload.h"

#define SETUP_MAX_JOBS 256

typedef struct {
    char *name;        /* under "jobs"; NULL for the job of the top-level keys */
    Workload workload; /* workload.layout.world_size counts the ranks of any job */
    ImportConfig import;
    PlacementConfig placement;
    SimTime start_ps;
    bool background;
    char *framework;
    Import *imported; /* once resolved, where import.file is set */
} JobSetup;

typedef enum {
    SETUP_FOR_TRACE,  /* a model and a batch, or a trace; no fabric is sized */
    SETUP_FOR_FABRIC, /* world_size or the fabric's own size; any model is passed over */
    SETUP_FOR_RUN     /* both */
} SetupPurpose;

typedef struct {
    char *name;
    int64_t seed;
    JobSetup *jobs; /* at least one; a result's main figures are of the first */
    uint32_t job_count;
    Gpu gpu; /* resolving copies it to every job */
    Server server;
    TopologyConfig topology;
    NetworkConfig network;
    CollectiveConfig collectives;
    ReplayConfig replay;
    char *gpu_preset;
    char *nic_preset;
    char *network_preset;
    SetupPurpose purpose; /* once resolved */
    char *source;         /* its file; may be NULL */
    GPtrArray *notes;     /* char *: what was assumed, for the user */
} Setup;

/* Applies presets and keys, and leaves "auto" as it is: the caller may still change fields. */
Setup *setup_new(const Document *document, GError **error);
void setup_free(Setup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Setup, setup_free)

/* Fills every "auto", reads any trace file, and refuses what cannot run. Call it once. */
bool setup_resolve(Setup *setup, SetupPurpose purpose, GError **error);

/* document_load, setup_new and setup_resolve. Path and sets may be NULL. */
Setup *setup_load(const char *path, char *const *sets, SetupPurpose purpose, GError **error);

/* Every key that the purpose reads, with its resolved value. Loading it gives the same setup. */
cJSON *setup_to_json(const Setup *setup);

#endif
