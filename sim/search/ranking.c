#include "search/ranking.h"

#include "search/floor.h"

#include <math.h>

/* Layouts run in rounds of a fixed size, so that which ones run does not depend on threads. */
#define ROUND_LAYOUTS 16

/* Each has a tighter bound than the one before, which costs more to find. */
typedef enum { BRANCH_DEGREES, BRANCH_TUNING, BRANCH_WITH_FLOOR } BranchKind;

/* Neighbouring candidates with the same degrees, and a time that none of them beats. */
typedef struct {
    Candidate *first;
    uint32_t count;
    double bound_s;
    BranchKind kind;
} Branch;

typedef struct {
    const RankingRules *rules;
    const Setup *base; /* resolved, at analytic fidelity */
    const Cluster *cluster;
    GArray *branches; /* Branch: those that wait, the least bound last */
    GPtrArray *round; /* Candidate: those in hand */
    GArray *best;     /* Candidate: see Ranking */
} Race;

static void find_bound(void *data, uint32_t index)
{
    const Race *race = data;
    Branch *branch = &g_array_index(race->branches, Branch, index);
    const Candidate *leanest = branch->first;
    Recompute recompute = RECOMPUTE_FULL;
    for (const Candidate *other = branch->first; other < branch->first + branch->count; other++) {
        leanest = other->workload.layout.micro_batch > leanest->workload.layout.micro_batch
                      ? other
                      : leanest;
        recompute = MIN(recompute, other->workload.layout.recompute);
    }
    Workload workload = leanest->workload;
    workload.layout.recompute = recompute;
    branch->bound_s = leanest->given ? 0 : mean_stage_work_s(&workload, race->cluster);
}

static void find_floor(void *data, uint32_t index)
{
    const Race *race = data;
    Candidate *candidate = race->round->pdata[index];
    candidate->floor_s = candidate->given ? 0 : step_floor_s(&candidate->workload, race->cluster);
}

/* Layouts differ in their workload alone, so all share one setup's fabric. Side traffic is left to
 * the runs that confirm the best. */
static void find_time(void *data, uint32_t index)
{
    const Race *race = data;
    Candidate *candidate = race->round->pdata[index];
    JobSetup job = race->base->jobs[0];
    job.workload = candidate->workload;
    Setup setup = *race->base;
    setup.jobs = &job;
    setup.job_count = 1;
    g_autoptr(StepResult) result = step_run(&setup, &(RunOptions){.brief = true}, NULL);
    candidate->step_s = result != NULL ? result->jobs[0].step_s : INFINITY;
}

static int compare_numbers(double first, double second)
{
    return (first > second) - (first < second);
}

static int least_bound_last(const void *a, const void *b)
{
    return compare_numbers(((const Branch *)b)->bound_s, ((const Branch *)a)->bound_s);
}

static int by_time(const void *a, const void *b)
{
    const Candidate *first = a;
    const Candidate *second = b;
    if (first->step_s != second->step_s) {
        return compare_numbers(first->step_s, second->step_s);
    }
    return first->given != second->given
               ? second->given - first->given
               : compare_numbers(first->memory_bytes, second->memory_bytes);
}

static bool same_degrees(const Candidate *a, const Candidate *b)
{
    const Layout *first = &a->workload.layout;
    const Layout *second = &b->workload.layout;
    return first->tp == second->tp && first->cp == second->cp && first->pp == second->pp &&
           first->ep == second->ep && first->etp == second->etp;
}

/* Whether so short a step would put the candidate among the first `count` of the best. */
static bool would_place(const Race *race, const Candidate *candidate, double step_s, guint count)
{
    uint32_t ahead = 0;
    for (guint i = 0; i < count; i++) {
        const Candidate *other = &g_array_index(race->best, Candidate, i);
        if (other->fits && other->step_s <= step_s &&
            (same_degrees(other, candidate) || ++ahead == race->rules->wanted)) {
            return false;
        }
    }
    return true;
}

static void enter_round(Race *race)
{
    for (guint i = 0; i < race->round->len; i++) {
        if (isfinite(((const Candidate *)race->round->pdata[i])->step_s)) {
            g_array_append_vals(race->best, race->round->pdata[i], 1);
        }
    }
    g_array_sort(race->best, by_time);
    for (guint i = 0; i < race->best->len;) {
        const Candidate *candidate = &g_array_index(race->best, Candidate, i);
        if (candidate->given || would_place(race, candidate, candidate->step_s, i)) {
            i++;
        } else {
            g_array_remove_index(race->best, i);
        }
    }
}

/* Returns how many layouts ran. */
static void list_branches(GArray *all, GArray *branches)
{
    for (guint i = 0; i < all->len; i++) {
        Candidate *candidate = &g_array_index(all, Candidate, i);
        if (i == 0 || candidate->given || !same_degrees(candidate - 1, candidate)) {
            g_array_append_vals(branches, &(Branch){.first = candidate}, 1);
        }
        g_array_index(branches, Branch, branches->len - 1).count++;
    }
}

/* Takes the branches with the least bounds, and drops those that cannot place. Degrees open into
 * their tunings; a tuning goes to `sized`, and once it has its floor to `timed`. */
static void take_round(Race *race, GPtrArray *timed, GPtrArray *sized)
{
    g_autoptr(GArray) opened = g_array_new(false, false, sizeof(Branch));
    for (uint32_t taken = 0; taken < ROUND_LAYOUTS && race->branches->len > 0;) {
        const Branch branch = g_array_index(race->branches, Branch, race->branches->len - 1);
        g_array_set_size(race->branches, race->branches->len - 1);
        if (!race->rules->exhaustive &&
            !would_place(race, branch.first, branch.bound_s, race->best->len)) {
            continue;
        }
        taken++;
        if (branch.kind != BRANCH_DEGREES) {
            g_ptr_array_add(branch.kind == BRANCH_TUNING ? sized : timed, branch.first);
            continue;
        }
        for (Candidate *tuning = branch.first; tuning < branch.first + branch.count; tuning++) {
            const double bound_s = branch.bound_s * (1 + mean_fill_share(&tuning->workload));
            g_array_append_vals(opened, &(Branch){tuning, 1, bound_s, BRANCH_TUNING}, 1);
        }
    }
    g_array_append_vals(race->branches, opened->data, opened->len);
}

/* Branch and bound: a set of degrees is opened only if its bound could place, and a layout runs
 * only if its floor could. Returns how many ran. */
static uint32_t run_race(Race *race, const WorkPool *pool)
{
    const WorkPool quiet = {.threads = pool->threads};
    uint32_t ran = 0;
    work_pool_run(pool, "sizing up degrees", race->branches->len, find_bound, race);
    while (race->branches->len > 0) {
        g_autoptr(GPtrArray) timed = g_ptr_array_new();
        g_autoptr(GPtrArray) sized = g_ptr_array_new();
        g_array_sort(race->branches, least_bound_last);
        take_round(race, timed, sized);
        race->round = sized;
        work_pool_run(&quiet, NULL, sized->len, find_floor, race);
        for (guint i = 0; i < sized->len; i++) {
            Candidate *candidate = sized->pdata[i];
            g_array_append_vals(race->branches,
                                &(Branch){candidate, 1, candidate->floor_s, BRANCH_WITH_FLOOR}, 1);
        }
        race->round = timed;
        work_pool_run(&quiet, NULL, timed->len, find_time, race);
        enter_round(race);
        race->round = NULL;
        ran += timed->len;
        if (pool->progress != NULL && timed->len + sized->len > 0) {
            pool->progress(pool->data, "ranking layouts", ran, 0);
        }
    }
    return ran;
}

static Setup *analytic_setup(const Document *document, const Setup *unresolved,
                             const Candidate *candidate, GError **error)
{
    g_autoptr(Trial) trial = trial_new();
    candidate_set_keys(candidate, unresolved, trial);
    trial_set(trial, "fidelity=analytic");
    g_autoptr(Document) changed = trial_document(trial, document, error);
    g_autoptr(Setup) setup = changed == NULL ? NULL : setup_new(changed, error);
    return setup != NULL && setup_resolve(setup, SETUP_FOR_RUN, error) ? g_steal_pointer(&setup)
                                                                       : NULL;
}

Ranking *ranking_new(const Document *document, const RankingRules *rules, const WorkPool *pool,
                     GError **error)
{
    g_autoptr(Ranking) ranking = g_new0(Ranking, 1);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Candidate));
    ranking->candidates = g_array_new(false, false, sizeof(Candidate));
    ranking->setup = setup_new(document, error);
    if (ranking->setup == NULL ||
        !layouts_list(ranking->setup, document, rules->kept, all, &ranking->counts, error)) {
        return NULL;
    }
    g_autoptr(Setup) base =
        analytic_setup(document, ranking->setup, &g_array_index(all, Candidate, 0), error);
    g_autoptr(Cluster) cluster = base == NULL ? NULL : cluster_new(base, 1, error);
    if (cluster == NULL) {
        return NULL;
    }
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(Branch));
    list_branches(all, branches);
    ranking->counts.ranked =
        run_race(&(Race){rules, base, cluster, branches, NULL, ranking->candidates}, pool);
    for (guint i = 0; i < ranking->candidates->len; i++) {
        if (g_array_index(ranking->candidates, Candidate, i).fits) {
            return g_steal_pointer(&ranking);
        }
    }
    /* No layout ran to its end: the first one says why. */
    g_autoptr(StepResult) result = step_run(base, &(RunOptions){.brief = true}, error);
    g_assert(result == NULL);
    return NULL;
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
