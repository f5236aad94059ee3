/* The layouts that a job could run in, ranked at analytic fidelity. */
#ifndef WEFT_STUDY_PLAN_LAYOUTS_H
#define WEFT_STUDY_PLAN_LAYOUTS_H

#include "study/setup.h"
#include "study/trials.h"

/* Those up to KNOB_ETP say which GPUs talk to which; the rest tune such a layout. */
typedef enum {
    KNOB_TP,
    KNOB_CP,
    KNOB_PP,
    KNOB_EP,
    KNOB_ETP,
    KNOB_VPP,
    KNOB_MICRO,
    KNOB_RECOMPUTE,
    KNOB_COUNT
} Knob;

/* The setup's key for each; NULL-terminated. */
extern const char *const knob_keys[];

typedef struct {
    Workload workload; /* resolved; its lists belong to the ranking */
    double memory_bytes;
    double step_s; /* analytic */
    double tokens; /* a step */
    bool fits;
    bool given; /* the setup's own */
} Candidate;

typedef struct {
    uint32_t valid;       /* combinations that can run */
    uint32_t too_large;   /* of those, for the memory */
    uint32_t ranked;      /* run at analytic fidelity */
    uint32_t batch_clash; /* degrees whose DP does not divide the batch */
} LayoutCounts;

typedef struct {
    Setup *setup; /* unresolved */
    /* Candidate, the fastest first: the best tuning of each set of degrees, and the setup's own
     * layout if it gives one. Never empty. */
    GArray *candidates;
    LayoutCounts counts;
} Ranking;

/* A knob whose bit is set in `kept` keeps the document's value. Fails if no layout fits. */
Ranking *ranking_new(const Document *document, uint32_t kept, const Crew *crew, GError **error);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

/* Adds the keys that turn the ranking's document into this candidate. */
void candidate_set_keys(const Candidate *candidate, const Ranking *ranking, Trial *trial);

/* Adds "parallel", "batch" and "recompute", as a setup has them. */
void candidate_describe(const Candidate *candidate, cJSON *object);

#endif
