#include "search/search.h"

#include "core/text.h"
#include "run/resolution.h"
#include "search/ranking.h"
#include "search/variants.h"
#include "topology/fault_schedule.h"

#include <math.h>

const char *const search_goal_names[] = {"fastest", "cheapest", "lowest-price", "lowest-power",
                                         NULL};

static void option_clear(void *option)
{
    trial_free(((SearchOption *)option)->trial);
}

double option_step_s(const SearchOption *option)
{
    return option->confirmed ? option->trial->job.step_s : option->candidate->step_s;
}

double option_tokens_per_s(const SearchOption *option)
{
    return option->candidate->tokens / option_step_s(option);
}

double option_expense(const SearchOption *option, SearchGoal goal)
{
    const FabricRecord *fabric = &option->trial->fabric;
    return goal == GOAL_LOWEST_PRICE   ? fabric->bill->price
           : goal == GOAL_LOWEST_POWER ? fabric->bill->watts
                                       : fabric->summary.cost;
}

static const Ranking *ranking_of(SearchResult *result, const SearchRequest *request,
                                 const Variant *variant, GError **error)
{
    Ranking *ranking = g_hash_table_lookup(result->rankings, variant->ranking_key);
    if (ranking != NULL) {
        return ranking;
    }
    const RankingRules rules = {variant->kept, MAX(request->top, request->confirm),
                                request->exhaustive};
    ranking = ranking_new(variant->document, &rules, &request->pool, error);
    if (ranking != NULL) {
        g_hash_table_insert(result->rankings, variant->ranking_key, ranking);
        result->given = result->given != NULL ? result->given : ranking->setup;
        result->counts.valid += ranking->counts.valid;
        result->counts.too_large += ranking->counts.too_large;
        result->counts.ranked += ranking->counts.ranked;
        result->counts.batch_clash += ranking->counts.batch_clash;
    }
    return ranking;
}

static void add_options(SearchResult *result, const SearchRequest *request, const Variant *variant,
                        const Ranking *ranking)
{
    uint32_t place = 0; /* among those that fit */
    for (guint i = 0; i < ranking->candidates->len; i++) {
        const Candidate *candidate = &g_array_index(ranking->candidates, Candidate, i);
        SearchOption option = {variant->label, candidate, trial_new(),
                               .confirmed = candidate->given || place < request->confirm};
        for (guint j = 0; j < variant->keys->sets->len; j++) {
            trial_set(option.trial, "%s", (const char *)variant->keys->sets->pdata[j]);
        }
        candidate_set_keys(candidate, ranking->setup, option.trial);
        g_array_append_val(result->options, option);
        place += candidate->fits;
    }
}

static bool rank_variants(SearchResult *result, const SearchRequest *request, GError **error)
{
    g_autoptr(GError) cause = NULL;
    for (guint i = 0; i < result->variants->len; i++) {
        const Variant *variant = result->variants->pdata[i];
        g_clear_error(&cause);
        const Ranking *ranking = ranking_of(result, request, variant, &cause);
        if (ranking != NULL) {
            add_options(result, request, variant, ranking);
        } else {
            g_ptr_array_add(result->notes,
                            g_strdup_printf("%s is left out: %s", variant->label, cause->message));
        }
    }
    if (result->options->len == 0) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return result->options->len > 0;
}

/* Confirmed options come first, since an analytic time is only a bound. */
static int by_merit(const void *a, const void *b)
{
    const SearchOption *first = a;
    const SearchOption *second = b;
    if (first->confirmed != second->confirmed) {
        return first->confirmed ? -1 : 1;
    }
    return (option_tokens_per_s(first) < option_tokens_per_s(second)) -
           (option_tokens_per_s(first) > option_tokens_per_s(second));
}

/* Each variant's first layout runs, and then the others. Among several variants, one whose analytic
 * time cannot beat what the first achieved stays unconfirmed. */
static void run_options(SearchResult *result, const WorkPool *pool, const Document *document)
{
    g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL); /* by variant */
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (guint i = 0; i < result->options->len; i++) {
        SearchOption *option = search_option(result, i);
        const bool leads =
            option->candidate->fits && !g_hash_table_contains(leaders, option->variant);
        if (leads) {
            g_hash_table_insert(leaders, (void *)option->variant, option->trial);
        }
        if (option->confirmed &&
            (leads || option->candidate->given || result->variants->len == 1)) {
            g_ptr_array_add(first, option->trial);
        } else if (option->confirmed) {
            g_ptr_array_add(waiting, option);
        }
    }
    trials_run(pool, "confirming the best", document, first);
    g_autoptr(GPtrArray) second = g_ptr_array_new();
    for (guint i = 0; i < waiting->len; i++) {
        SearchOption *option = waiting->pdata[i];
        const Trial *leader = g_hash_table_lookup(leaders, option->variant);
        option->confirmed = leader->error != NULL || option->candidate->step_s < leader->job.step_s;
        if (option->confirmed) {
            g_ptr_array_add(second, option->trial);
        }
    }
    trials_run(pool, "confirming the next best", document, second);
}

/* Returns the fastest option that fits. */
static const SearchOption *confirm(SearchResult *result, const SearchRequest *request,
                                   GError **error)
{
    g_autoptr(Document) document = document_copy(request->document);
    if (result->variants->len > 1 && document_find(document, "fidelity") == NULL &&
        variants_suit_flow(result->variants)) {
        result->fidelity = flow_fidelity.policy.name;
        document_set(document, "fidelity", "%s", result->fidelity);
    }
    run_options(result, &request->pool, document);
    g_autoptr(GError) cause = NULL;
    for (guint i = result->options->len; i-- > 0;) {
        SearchOption *option = search_option(result, i);
        if (option->trial->error != NULL) {
            g_clear_error(&cause);
            cause = g_steal_pointer(&option->trial->error);
            g_ptr_array_add(result->notes,
                            g_strdup_printf("a layout%s%s is left out, since its run failed: %s",
                                            *option->variant != '\0' ? " of " : "", option->variant,
                                            cause->message));
            g_array_remove_index(result->options, i);
        }
    }
    g_array_sort(result->options, by_merit);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const SearchOption *fastest = NULL;
    for (guint i = 0; i < result->options->len; i++) {
        SearchOption *option = search_option(result, i);
        option->best_of_variant = option->confirmed && option->candidate->fits &&
                                  g_hash_table_add(seen, (void *)option->variant);
        fastest = fastest == NULL && option->best_of_variant ? option : fastest;
    }
    if (fastest == NULL) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return fastest;
}

/* By the estimates alone: were error bars to count, one cheap fabric with a wide one would hide
 * every other. */
static bool is_on_frontier(const SearchResult *result, const SearchOption *option)
{
    for (guint i = 0; i < result->options->len; i++) {
        const SearchOption *other = search_option(result, i);
        const bool beaten =
            option_expense(other, result->goal) < option_expense(option, result->goal)
                ? option_tokens_per_s(other) * (1 + STEP_NEGLIGIBLE) >= option_tokens_per_s(option)
                : option_expense(other, result->goal) == option_expense(option, result->goal) &&
                      other < option;
        if (other->best_of_variant && beaten) {
            return false;
        }
    }
    return true;
}

static bool ties(const SearchOption *option, const SearchOption *fastest)
{
    const double own = option_tokens_per_s(option) / option_tokens_per_s(fastest);
    const double error =
        hypot(own * job_step_error(&option->trial->job), job_step_error(&fastest->trial->job));
    return option != fastest && fabs(1 - own) <= fmax(error, STEP_NEGLIGIBLE);
}

static double throughput_needed(const SearchResult *result, double fastest_tokens_per_s)
{
    return result->tokens_per_s > 0 ? result->tokens_per_s
                                    : (1 - result->within) * fastest_tokens_per_s;
}

static const SearchOption *cheapest_near(const SearchResult *result, const SearchOption *fastest)
{
    const SearchOption *cheapest = fastest;
    for (guint i = 0; i < result->options->len; i++) {
        const SearchOption *option = search_option(result, i);
        if (option->best_of_variant &&
            option_tokens_per_s(option) >=
                throughput_needed(result, option_tokens_per_s(fastest)) &&
            option_expense(option, result->goal) < option_expense(cheapest, result->goal)) {
            cheapest = option;
        }
    }
    return cheapest;
}

static void note_rivals(const SearchResult *result, const SearchRequest *request,
                        const SearchOption *best)
{
    uint32_t rivals = 0;
    double most = 0;
    for (guint i = 0; i < result->options->len; i++) {
        const SearchOption *option = search_option(result, i);
        const double lead = option_tokens_per_s(option) / option_tokens_per_s(best) - 1;
        if (!option->confirmed && option->variant == best->variant &&
            lead > fmax(job_step_error(&best->trial->job), STEP_NEGLIGIBLE)) {
            rivals++;
            most = fmax(most, lead);
        }
    }
    if (rivals > 0) {
        g_ptr_array_add(result->notes,
                        g_strdup_printf("%u layout%s not confirmed could still be up "
                                        "to %.3g%% faster: --confirm %u tries %s",
                                        rivals, rivals == 1 ? "" : "s", 100 * most,
                                        request->confirm + rivals, rivals == 1 ? "it" : "them"));
    }
}

static void note_doubt(const SearchResult *result)
{
    const SearchOption *cheapest = result->cheapest;
    const bool checked =
        result->best_check != NULL && result->best == cheapest && result->goal != GOAL_FASTEST;
    const JobResult *job = checked ? &result->best_check->job : &cheapest->trial->job;
    const JobResult *fastest = !checked                        ? &result->fastest->trial->job
                               : result->fastest_check != NULL ? &result->fastest_check->job
                                                               : job;
    const double needed = throughput_needed(result, fastest->tokens_per_s);
    const double least = job->tokens_per_s * (1 - job_step_error(job));
    if ((cheapest != result->fastest || result->tokens_per_s > 0) && least < needed) {
        g_ptr_array_add(
            result->notes,
            g_strdup_printf(job->tokens_per_s < needed
                                ? "with packets, %s falls short of the throughput asked for, by up "
                                  "to %.2g%%: --set fidelity=sampled compares every variant so"
                                : "within its error, %s may fall short of the throughput asked for "
                                  "by %.2g%%: a smaller sampling.tolerance narrows that",
                            cheapest->variant, 100 * (1 - least / needed)));
    }
}

static void note_spares(const SearchResult *result)
{
    const Server *server = &result->best_setup->server;
    const int32_t whole = 1 << (g_bit_storage((gulong)server->domain_gpus) - 1);
    const int32_t spare = server->domain_gpus - whole;
    if (spare > 0 && spare % server->gpus == 0 &&
        document_find(result->best_document, "node.spare_gpus") == NULL) {
        g_ptr_array_add(
            result->notes,
            g_strdup_printf("NVLink domains of %d GPUs cut groups of %d in two: --vary "
                            "node.spare_gpus=0,%d also tries racks that keep them whole",
                            server->domain_gpus, whole, spare));
    }
}

static void note_surroundings(const SearchResult *result)
{
    if (result->best_setup->job_count > 1) {
        g_ptr_array_add(result->notes,
                        g_strdup("confirmed steps have the side traffic beside them; layouts were "
                                 "ranked without it, and its own time does not count"));
    }
    if (fault_schedule_takes_links_down(result->best_setup->fabric->faults) &&
        !g_str_equal(result->fidelity, packet_fidelity.policy.name)) {
        g_ptr_array_add(result->notes, g_strdup(FLUID_OUTAGE_NOTE));
    }
}

static void note_batch(const SearchResult *result)
{
    const Layout *layout = &result->fastest->candidate->workload.layout;
    const int32_t odd = layout->world_size / (layout->world_size & -layout->world_size);
    if (result->counts.batch_clash > 0 && layout->global_batch % odd != 0) {
        /* The roundest multiple of the odd factor that stays near the batch. */
        int32_t step = odd;
        while (step < layout->world_size && step <= layout->global_batch / 8) {
            step *= 2;
        }
        g_ptr_array_add(
            result->notes,
            g_strdup_printf(
                "batch.global (%d) rules out %u sets of degrees, whose DP does not divide it: "
                "%ld would allow more",
                layout->global_batch, result->counts.batch_clash,
                step * MAX(1, lround((double)layout->global_batch / step))));
    }
}

static void judge_options(SearchResult *result)
{
    for (guint i = 0; i < result->options->len; i++) {
        SearchOption *option = search_option(result, i);
        option->ties_with_fastest = option->confirmed && ties(option, result->fastest);
        option->on_frontier = option->best_of_variant && is_on_frontier(result, option);
    }
    for (guint i = 0; i < result->variants->len; i++) {
        const Variant *variant = result->variants->pdata[i];
        result->kept = variant->label == result->fastest->variant ? variant->kept : result->kept;
    }
    result->cheapest = cheapest_near(result, result->fastest);
    result->best = result->goal == GOAL_FASTEST ? result->fastest : result->cheapest;
}

static bool resolve_best(SearchResult *result, const SearchRequest *request, GError **error)
{
    result->best_document = trial_document(result->best->trial, request->document, error);
    result->best_setup =
        result->best_document == NULL ? NULL : setup_new(result->best_document, error);
    if (result->best_setup != NULL && result->best_setup->has_flows) {
        /* A sweep of the saved setup would else run the flows without the job. */
        document_set(result->best_document, "flows.beside", "true");
    }
    return result->best_setup != NULL && setup_resolve(result->best_setup, SETUP_FOR_RUN, error);
}

static Trial *add_check(GPtrArray *trials, const SearchOption *option)
{
    Trial *trial = trial_new();
    for (guint i = 0; i < option->trial->sets->len; i++) {
        trial_set(trial, "%s", (const char *)option->trial->sets->pdata[i]);
    }
    g_ptr_array_add(trials, trial);
    return trial;
}

/* Fluids leave out what the transport loses, so packets have the last word on the choice. */
static void check_choice(SearchResult *result, const SearchRequest *request)
{
    g_autoptr(GPtrArray) trials = g_ptr_array_new();
    result->best_check = add_check(trials, result->best);
    result->fastest_check =
        result->best == result->fastest ? NULL : add_check(trials, result->fastest);
    trials_run(&request->pool, "checking the choice", request->document, trials);
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = trials->pdata[i];
        if (trial->error != NULL) {
            g_ptr_array_add(result->notes,
                            g_strdup_printf("the choice could not be checked with packets: %s",
                                            trial->error->message));
            g_clear_pointer(&result->best_check, trial_free);
            g_clear_pointer(&result->fastest_check, trial_free);
            return;
        }
    }
}

static bool check_reach(const SearchResult *result, GError **error)
{
    const double most = option_tokens_per_s(result->fastest);
    return most >= result->tokens_per_s ||
           fail_input(error,
                      "--throughput asks for %s tokens/s, but the fastest that was found gives %s: "
                      "ask for less, or add GPUs with --vary world_size",
                      text_from_count(llround(result->tokens_per_s)).text,
                      text_from_count(llround(most)).text);
}

SearchResult *search_run(const SearchRequest *request, GError **error)
{
    const Stopwatch started = stopwatch_start();
    g_autoptr(SearchResult) result = g_new(SearchResult, 1);
    *result = (SearchResult){.goal = request->goal,
                             .within = request->within,
                             .tokens_per_s = request->tokens_per_s,
                             .options = g_array_new(false, false, sizeof(SearchOption)),
                             .notes = g_ptr_array_new_with_free_func(g_free),
                             .rankings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                               (GDestroyNotify)ranking_free)};
    g_array_set_clear_func(result->options, option_clear);
    result->variants = variants_list(request, result->notes, error);
    result->fastest = result->variants != NULL && rank_variants(result, request, error)
                          ? confirm(result, request, error)
                          : NULL;
    if (result->fastest == NULL || !check_reach(result, error)) {
        return NULL;
    }
    judge_options(result);
    if (!resolve_best(result, request, error)) {
        return NULL;
    }
    if (result->fidelity != NULL) {
        check_choice(result, request);
    } else {
        result->fidelity = setup_fidelity_name(result->best_setup);
    }
    note_rivals(result, request, result->best);
    note_doubt(result);
    note_batch(result);
    note_spares(result);
    note_surroundings(result);
    result->spent = stopwatch_elapsed(started);
    return g_steal_pointer(&result);
}

void search_result_free(SearchResult *result)
{
    if (result != NULL) {
        g_array_unref(result->options);
        g_hash_table_unref(result->rankings);
        g_clear_pointer(&result->variants, g_ptr_array_unref);
        g_ptr_array_unref(result->notes);
        g_clear_pointer(&result->best_document, document_free);
        trial_free(result->best_check);
        trial_free(result->fastest_check);
        setup_free(result->best_setup);
        g_free(result);
    }
}
