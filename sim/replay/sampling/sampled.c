#include "replay/sampling/sampled.h"

#include "replay/sampling/tally.h"

#include <math.h>

/* `sampling.packets` is for a fabric of up to this many hosts, and grows with a larger one. */
#define BUDGET_HOSTS 8192.0
/* A step of more packets than this gets at most one in MOST_SHARE. */
#define SMALL_STEP_PACKETS 1e8
#define MOST_SHARE 11.0
/* The budget's shares: for the moments of a pass, and for all of the first. */
#define EXPLORING_SHARE 0.3
#define FIRST_PASS_SHARE 0.55
/* What must be seen may overdraw the budget this many times. */
#define OVERDRAFT 2.0
/* A fabric that adds less to a step than this share leaves its moments as they were. */
#define SECOND_PASS_PENALTY 0.01

typedef struct {
    double packets;
    double most_packets;
} Budget;

static Budget find_budget(const Roster *roster, const Timing *ideal)
{
    const double asked =
        (double)roster->replay->config->sample_packets * fmax(1, roster->host_count / BUDGET_HOSTS);
    const double most = fmax(ideal->fabric_packets / MOST_SHARE,
                             fmin(ideal->fabric_packets, SMALL_STEP_PACKETS / MOST_SHARE));
    return (Budget){fmin(asked, most), fmin(asked * OVERDRAFT, most)};
}

/* A replay at the paces measured so far. */
typedef struct {
    Paces *paces;
    Classes *classes;
    Execution execution;
    Timing *timing;
} Pass;

static void pass_clear(Pass *pass)
{
    paces_free(pass->paces);
    classes_free(pass->classes);
    timing_free(pass->timing);
    g_clear_pointer(&pass->execution.spells, g_array_unref);
    *pass = (Pass){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

static bool pass_run(Pass *pass, const Campaign *campaign, const Code *code, bool last,
                     GError **error)
{
    pass_clear(pass);
    pass->paces = campaign_paces(campaign);
    pass->classes = classes_new(campaign->roster, paces_marks(pass->paces));
    pass->execution = (Execution){.roster = campaign->roster,
                                  .code = code,
                                  .classes = pass->classes,
                                  .paces = pass->paces,
                                  .spells = last ? NULL : g_array_new(FALSE, FALSE, sizeof(Spell)),
                                  .observed = last};
    pass->timing = execute(&pass->execution, error);
    return pass->timing != NULL;
}

static double change_of_step(const Timing *timing, const Timing *other, uint32_t job)
{
    return fabs((double)(timing->jobs[job].step_ps - other->jobs[job].step_ps)) /
           (double)MAX(timing->jobs[job].step_ps, 1);
}

/* A situation that was never seen may be off by all that its company and the fabric are thought to
 * add. */
static double situation_error(const Paces *paces, const Situation *situation)
{
    const double error = paces_error(paces, situation->key);
    if (error >= 0) {
        return error;
    }
    const double excess =
        paces_excess(paces, situation->group, situation->action, situation->company);
    return fabs(excess - 1) / excess + (1 - situation->rank_work_ps / situation->rank_time_ps) / 2;
}

/* Errors add up within a dimension, whose situations share their probes' faults, and in quadrature
 * between dimensions. */
static double step_error(const Survey *survey, const Paces *paces, uint32_t job)
{
    double errors[DIMENSION_COUNT] = {0};
    for (guint i = 0; i < survey->situations->len; i++) {
        const Situation *situation = &g_array_index(survey->situations, Situation, i);
        if (situation->comm->job == job) {
            errors[situation->comm->source->dimension] +=
                situation->importance * situation_error(paces, situation);
        }
    }
    double error = 0;
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        error = hypot(error, errors[dimension]);
    }
    return error;
}

static bool needs_second_pass(const Replay *replay, const Timing *timing, const Timing *ideal)
{
    bool needed = false;
    for (uint32_t job = 0; job < replay->job_count; job++) {
        needed |= change_of_step(timing, ideal, job) > SECOND_PASS_PENALTY;
    }
    return needed;
}

bool sampled_run(const Execution *analytic, const Timing *ideal, Sampled *sampled, GError **error)
{
    const Replay *replay = analytic->roster->replay;
    const Budget budget = find_budget(analytic->roster, ideal);
    g_autoptr(Campaign) campaign = campaign_new(analytic->roster, analytic->classes, error);
    g_auto(Pass) pass = {0};
    bool changed = false;
    if (campaign == NULL ||
        !campaign_explore(campaign, survey_new(analytic, ideal, analytic->classes),
                          EXPLORING_SHARE * budget.packets, budget.most_packets, error) ||
        !campaign_refine(campaign, FIRST_PASS_SHARE * budget.packets, &changed, error) ||
        !pass_run(&pass, campaign, analytic->code, false, error)) {
        return false;
    }
    changed = needs_second_pass(replay, pass.timing, ideal);
    const double second_packets =
        fmin((double)campaign->packets + EXPLORING_SHARE * budget.packets, budget.packets);
    if ((changed &&
         !campaign_explore(campaign, survey_new(&pass.execution, pass.timing, analytic->classes),
                           second_packets, budget.most_packets, error)) ||
        !campaign_refine(campaign, budget.packets, &changed, error)) {
        return false;
    }
    if ((changed || replay->observer.span != NULL) &&
        !pass_run(&pass, campaign, analytic->code, true, error)) {
        return false;
    }
    const Survey *survey = campaign->surveys->pdata[campaign->surveys->len - 1];
    *sampled = (Sampled){g_steal_pointer(&pass.timing), g_new(double, replay->job_count),
                         campaign->packets};
    for (uint32_t job = 0; job < replay->job_count; job++) {
        sampled->step_error[job] = step_error(survey, pass.paces, job);
    }
    if (replay->stats != NULL) {
        tally_statistics(campaign, sampled->timing, replay->stats);
    }
    return true;
}
