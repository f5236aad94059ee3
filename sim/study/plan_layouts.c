#include "study/plan_layouts.h"

#include "study/run.h"

#include <math.h>

/* The edges of the search. Past them a layout only loses; a kept key may lie beyond. */
#define TP_DOMAINS_MAX 2
#define TP_ALWAYS_TRIED 8
#define CP_TOKENS_MIN 1024 /* of a sequence, on one rank */
#define MICRO_BATCH_MAX 16

const char *const knob_keys[] = {"parallel.tp", "parallel.cp",  "parallel.pp",
                                 "parallel.ep", "parallel.etp", "parallel.vpp",
                                 "batch.micro", "recompute",    NULL};

typedef struct {
    Ranking *ranking;
    uint32_t kept;
    Workload draft;  /* unresolved, with the knobs turned so far */
    GArray *fitting; /* Candidate */
    double least_memory_bytes;
    GError *refusal; /* of the first layout that cannot run */
} Search;

static int32_t *knob_in(Layout *layout, Knob knob)
{
    return (int32_t *)((char *)layout + param_find(&layout_params, knob_keys[knob])->offset);
}

static bool is_kept(const Search *search, Knob knob)
{
    return (search->kept >> knob & 1) != 0;
}

static bool make_candidate(const Workload *draft, Candidate *candidate, GError **error)
{
    *candidate = (Candidate){.workload = *draft};
    if (!workload_resolve(&candidate->workload, error)) {
        return false;
    }
    const WorkloadSummary summary = workload_summarize(&candidate->workload);
    candidate->memory_bytes = summary.memory.total_bytes;
    candidate->tokens = (double)summary.tokens;
    candidate->fits = summary.fits;
    return true;
}

/* Recomputation only costs time, so the least of it that fits is the one to keep. */
static void try_draft(Search *search)
{
    LayoutCounts *counts = &search->ranking->counts;
    Workload draft = search->draft;
    const bool open = !is_kept(search, KNOB_RECOMPUTE);
    const Recompute last = open ? RECOMPUTE_FULL : draft.layout.recompute;
    for (Recompute recompute = open ? RECOMPUTE_NONE : last; recompute <= last; recompute++) {
        Candidate candidate;
        draft.layout.recompute = recompute;
        if (!make_candidate(&draft, &candidate,
                            search->refusal == NULL ? &search->refusal : NULL)) {
            return;
        }
        counts->valid++;
        search->least_memory_bytes = fmin(search->least_memory_bytes, candidate.memory_bytes);
        if (candidate.fits) {
            g_array_append_val(search->fitting, candidate);
            return;
        }
        counts->too_large++;
    }
}

static int32_t data_parallel_ranks(const Layout *layout)
{
    return (int32_t)MAX(1, layout->world_size / ((int64_t)layout->tp * layout->cp * layout->pp));
}

/* A knob takes the divisors of `whole` up to `most`. */
typedef struct {
    int32_t whole; /* 0: any number */
    int32_t most;
} Choices;

static Choices choices_of(const Search *search, Knob knob)
{
    const Layout *layout = &search->draft.layout;
    const Model *model = &search->draft.model;
    const Server *server = &search->ranking->setup->server;
    const bool transformer = model->kind == MODEL_TRANSFORMER;
    const int32_t share = MAX(1, layout->global_batch / data_parallel_ranks(layout));
    if (!transformer) {
        return knob == KNOB_MICRO ? (Choices){share, share} : (Choices){1, 1};
    }
    switch (knob) {
    case KNOB_TP:
        return (Choices){
            layout->world_size,
            MAX(TP_ALWAYS_TRIED, TP_DOMAINS_MAX * MAX(server->gpus, server->domain_gpus))};
    case KNOB_CP:
        return (Choices){layout->world_size / layout->tp, layout->seq_len / CP_TOKENS_MIN};
    case KNOB_PP:
        return (Choices){layout->world_size / layout->tp / layout->cp, model->layers};
    case KNOB_EP:
        return (Choices){model->moe.experts, model->moe.experts};
    case KNOB_ETP:
        return (Choices){layout->tp, layout->tp};
    case KNOB_VPP:
        return (Choices){0, layout->pp > 1 ? (int32_t)ceil_div(model->layers, layout->pp) : 1};
    default:
        return (Choices){share, MICRO_BATCH_MAX};
    }
}

static bool is_worth_trying(const Search *search, Knob knob, Choices choices, int32_t value)
{
    if (knob == KNOB_VPP) { /* more chunks help only if the largest gets smaller */
        return value == 1 || ceil_div(choices.most, value) < ceil_div(choices.most, value - 1);
    }
    if (knob == KNOB_ETP) { /* experts are cut as the rest is, or not at all */
        return value == search->draft.layout.tp ||
               (value == 1 && search->draft.model.moe.experts > 0);
    }
    return choices.whole % value == 0;
}

static void turn_knobs(Search *search, Knob knob)
{
    Layout *layout = &search->draft.layout;
    if (knob == KNOB_RECOMPUTE) {
        try_draft(search);
        return;
    }
    if (knob == KNOB_EP && layout->global_batch % data_parallel_ranks(layout) != 0) {
        search->ranking->counts.batch_clash++;
    }
    if (is_kept(search, knob)) {
        turn_knobs(search, knob + 1);
        return;
    }
    const Choices choices = choices_of(search, knob);
    for (int32_t value = 1; value <= MAX(1, choices.most); value++) {
        if (is_worth_trying(search, knob, choices, value)) {
            *knob_in(layout, knob) = value;
            turn_knobs(search, knob + 1);
        }
    }
}

static bool list_layouts(Search *search, GError **error)
{
    Layout *layout = &search->draft.layout;
    if (layout->world_size == 0) {
        return workload_resolve(&search->draft, error); /* which says what is missing */
    }
    layout->dp = PARAM_AUTO;
    if (!is_kept(search, KNOB_PP)) {
        layout->first_stage_layers = layout->last_stage_layers = 0;
    }
    turn_knobs(search, KNOB_TP);
    if (search->ranking->counts.valid == 0) {
        return fail_input(error, "no layout can run; of the simplest one: %s",
                          search->refusal != NULL ? search->refusal->message : "it has no degrees");
    }
    return search->fitting->len > 0 ||
           fail_input(error,
                      "no layout fits in memory: the smallest of %u needs %.1f GB a GPU, and "
                      "node.memory_gb is %g. Raise world_size, or set parallel.sharding=parameters",
                      search->ranking->counts.valid, search->least_memory_bytes / 1e9,
                      search->draft.gpu.memory_gb);
}

/* A setup gives a layout if it sets a degree that the search would change. */
static void add_given(Search *search, const Document *document)
{
    bool gives = false;
    for (Knob knob = KNOB_TP; knob <= KNOB_EP; knob++) {
        gives |= !is_kept(search, knob) && document_find(document, knob_keys[knob]) != NULL;
    }
    Workload own = search->ranking->setup->jobs[0].workload;
    own.gpu = search->draft.gpu;
    Candidate candidate;
    if (gives && make_candidate(&own, &candidate, NULL)) {
        candidate.given = true;
        g_array_append_val(search->fitting, candidate);
    }
}

void candidate_set_keys(const Candidate *candidate, const Ranking *ranking, Trial *trial)
{
    const Layout *layout = &candidate->workload.layout;
    const Layout *own = &ranking->setup->jobs[0].workload.layout;
    if (candidate->given) {
        return;
    }
    for (const char *const *key = knob_keys; *key != NULL; key++) {
        g_autoptr(cJSON) value = param_to_json(param_find(&layout_params, *key), layout);
        if (cJSON_IsString(value)) {
            trial_set(trial, "%s=%s", *key, value->valuestring);
        } else {
            trial_set(trial, "%s=%d", *key, value->valueint);
        }
    }
    if (own->dp != PARAM_AUTO) {
        trial_set(trial, "parallel.dp=%d", layout->dp);
    }
    if (own->first_stage_layers != layout->first_stage_layers ||
        own->last_stage_layers != layout->last_stage_layers) {
        trial_set(trial, "parallel.first_stage_layers=0");
        trial_set(trial, "parallel.last_stage_layers=0");
    }
}

void candidate_describe(const Candidate *candidate, cJSON *object)
{
    const Layout *layout = &candidate->workload.layout;
    for (const char *const *key = knob_keys; *key != NULL; key++) {
        json_put(object, *key, param_to_json(param_find(&layout_params, *key), layout));
    }
    json_put_number(object, "parallel.dp", layout->dp);
}

typedef struct {
    const Setup *base; /* resolved, at analytic fidelity */
    GArray *candidates;
} Timing;

/* Layouts differ in their workload alone, so all share one setup's fabric. */
static void time_candidate(void *data, uint32_t index)
{
    const Timing *timing = data;
    Candidate *candidate = &g_array_index(timing->candidates, Candidate, index);
    JobSetup job = timing->base->jobs[0];
    job.workload = candidate->workload;
    Setup setup = *timing->base;
    setup.jobs = &job;
    g_autoptr(cJSON) result = run_setup(&setup, &(RunOptions){.brief = true}, NULL);
    candidate->step_s = json_number_at(result, "step_time_s", INFINITY);
}

static bool time_candidates(const Search *search, const Document *document, const Crew *crew,
                            GError **error)
{
    g_autoptr(Trial) trial = trial_new();
    candidate_set_keys(&g_array_index(search->fitting, Candidate, 0), search->ranking, trial);
    trial_set(trial, "fidelity=analytic");
    g_autoptr(Document) first = trial_document(trial, document, error);
    g_autoptr(Setup) base = first == NULL ? NULL : setup_new(first, error);
    if (base == NULL || !setup_resolve(base, SETUP_FOR_RUN, error)) {
        return false;
    }
    /* What fails for every layout, such as a placement, is the user's to hear. */
    g_autoptr(cJSON) result = run_setup(base, &(RunOptions){.brief = true}, error);
    if (result == NULL) {
        return false;
    }
    crew_work(crew, "ranking layouts", search->fitting->len, time_candidate,
              &(Timing){base, search->fitting});
    search->ranking->counts.ranked = search->fitting->len;
    return true;
}

static int by_time(const void *a, const void *b)
{
    const Candidate *first = a;
    const Candidate *second = b;
    if (first->step_s != second->step_s) {
        return first->step_s < second->step_s ? -1 : 1;
    }
    if (first->given != second->given) {
        return first->given ? -1 : 1;
    }
    return (first->memory_bytes > second->memory_bytes) -
           (first->memory_bytes < second->memory_bytes);
}

static void keep_best_tunings(const Search *search)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_array_sort(search->fitting, by_time);
    for (guint i = 0; i < search->fitting->len; i++) {
        const Candidate *candidate = &g_array_index(search->fitting, Candidate, i);
        const Layout *layout = &candidate->workload.layout;
        const bool best =
            candidate->fits && isfinite(candidate->step_s) &&
            g_hash_table_add(seen, g_strdup_printf("%d %d %d %d %d", layout->tp, layout->cp,
                                                   layout->pp, layout->ep, layout->etp));
        if (best || candidate->given) {
            g_array_append_val(search->ranking->candidates, *candidate);
        }
    }
}

Ranking *ranking_new(const Document *document, uint32_t kept, const Crew *crew, GError **error)
{
    g_autoptr(Ranking) ranking = g_new0(Ranking, 1);
    ranking->candidates = g_array_new(false, false, sizeof(Candidate));
    ranking->setup = setup_new(document, error);
    if (ranking->setup == NULL) {
        return NULL;
    }
    g_autoptr(GArray) fitting = g_array_new(false, false, sizeof(Candidate));
    Search search = {ranking, kept, ranking->setup->jobs[0].workload, fitting, INFINITY, NULL};
    search.draft.gpu = ranking->setup->gpu;
    const bool listed = list_layouts(&search, error);
    g_clear_error(&search.refusal);
    if (!listed) {
        return NULL;
    }
    add_given(&search, document);
    if (!time_candidates(&search, document, crew, error)) {
        return NULL;
    }
    keep_best_tunings(&search);
    return g_steal_pointer(&ranking);
}

void ranking_free(Ranking *ranking)
{
    if (ranking == NULL) {
        return;
    }
    setup_free(ranking->setup);
    g_array_unref(ranking->candidates);
    g_free(ranking);
}
