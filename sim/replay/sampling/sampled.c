#include "replay/sampling/sampled.h"

#include "replay/sampling/spending.h"
#include "replay/sampling/tally.h"

#include <math.h>

/* `sampling.packets` is for a fabric of up to this many hosts, and grows with a larger one. */
#define BUDGET_HOSTS 8192.0
/* A step of more packets than this gets at most one in MOST_SHARE. */
#define SMALL_STEP_PACKETS 1e8
#define MOST_SHARE 11.0
/* The share of the budget that may be gone by the end of each pass. */
static const double pass_shares[] = {0.35, 0.6, 0.8};
/* A wide error bar may overdraw the budget this many times. */
#define OVERDRAFT 3.0
/* What no number of packets removes, since a fluid has one pace from start to end and its members
 * start together: shares of a collective's time, and of what the fabric added to it. */
#define FLUID_ERROR 0.003
#define FLUID_ERROR_OF_ADDED 0.05
/* Shares of `sampling.packets`. A step below the first costs less whole than probed; one below the
 * second is simulated whole if probes leave more than DOUBTFUL_STEP of it open. */
#define TINY_STEP_SHARE 0.125
#define AFFORDABLE_STEP_SHARE 6.0
#define DOUBTFUL_STEP 0.005
/* Beyond this many, a timeline for each rank costs more than a tiny step's packets. */
#define TINY_STEP_RANKS 1024
/* Sends slowed by more than this share have collided, and pipelines no longer keep in step. */
#define DRIFT_SPREAD 0.02
/* A pass that moves the step by less than this share leaves its moments as they were. */
#define SETTLED_CHANGE 0.01

static Budget find_budget(const Roster *roster, const Timing *ideal)
{
    const double asked =
        (double)roster->replay->config->sample_packets * fmax(1, roster->host_count / BUDGET_HOSTS);
    const double most = fmax(ideal->fabric_packets, SMALL_STEP_PACKETS) / MOST_SHARE;
    return (Budget){asked, fmin(fmin(asked, most), ideal->fabric_packets),
                    fmin(asked * OVERDRAFT, most), most};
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

/* Updates `steps_ps`, by job, and returns whether one has moved. */
static bool steps_moved(const Replay *replay, const Timing *timing, SimTime *steps_ps)
{
    bool moved = false;
    for (uint32_t job = 0; job < replay->job_count; job++) {
        const SimTime step_ps = timing->jobs[job].step_ps;
        moved |= fabs((double)(step_ps - steps_ps[job])) > SETTLED_CHANGE * (double)step_ps;
        steps_ps[job] = step_ps;
    }
    return moved;
}

/* A situation that was never seen may be off by all that the fabric added anywhere in its family,
 * and by half of what its company is thought to add. */
static double situation_error(const Campaign *campaign, const Paces *paces,
                              const Situation *situation)
{
    const double error = paces_error(paces, situation->key);
    if (error < 0) {
        return campaign_spread(campaign, situation->family) + situation_crowding(situation) / 2;
    }
    const double excess =
        paces_excess(paces, situation->group, situation->action, situation->company);
    return hypot(error, FLUID_ERROR + FLUID_ERROR_OF_ADDED * fabs(1 - 1 / excess));
}

static bool is_send(const Campaign *campaign, const Situation *situation)
{
    return roster_action(campaign->roster, situation->group, situation->action)->op->collective ==
           COLLECTIVE_SEND;
}

static bool drifts(const Campaign *campaign, uint32_t job)
{
    const GArray *situations = campaign_survey(campaign)->situations;
    bool collide = false;
    for (guint i = 0; i < situations->len; i++) {
        const Situation *situation = &g_array_index(situations, Situation, i);
        collide |= situation->comm->job == job && is_send(campaign, situation) &&
                   campaign_spread(campaign, situation->family) > DRIFT_SPREAD;
    }
    return collide;
}

/* Pipelines may drift further apart than replay has them. Then their sends stop colliding, and a
 * ring's members have their company at different times, which slows it as much again. */
static double drift_error(const Campaign *campaign, const Paces *paces, const Situation *situation)
{
    if (!is_send(campaign, situation)) {
        return situation->company != 0 ? situation_crowding(situation) : 0;
    }
    return fabs(1 -
                1 / paces_excess(paces, situation->group, situation->action, situation->company));
}

/* Errors add up within a dimension, whose situations share their probes' faults, and in quadrature
 * between dimensions. */
static double step_error(const Campaign *campaign, const Paces *paces, uint32_t job)
{
    const Survey *survey = campaign_survey(campaign);
    const bool drifting = drifts(campaign, job);
    double errors[DIMENSION_COUNT] = {0};
    for (guint i = 0; i < survey->situations->len; i++) {
        const Situation *situation = &g_array_index(survey->situations, Situation, i);
        if (situation->comm->job == job) {
            errors[situation->comm->source->dimension] +=
                situation->importance *
                hypot(situation_error(campaign, paces, situation),
                      drifting ? drift_error(campaign, paces, situation) : 0);
        }
    }
    double error = 0;
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        error = hypot(error, errors[dimension]);
    }
    return error;
}

/* Paces decide which collectives meet, and those that meet decide the paces. Leaves the last replay
 * in `pass`. */
static bool settle_moments(Campaign *campaign, const Execution *analytic, const Timing *ideal,
                           const Budget *budget, Pass *pass, GError **error)
{
    const Replay *replay = analytic->roster->replay;
    g_autofree SimTime *steps_ps = g_new0(SimTime, replay->job_count);
    steps_moved(replay, ideal, steps_ps);
    g_ptr_array_add(campaign->surveys, survey_new(analytic, ideal, analytic->classes));
    for (size_t i = 0; i < G_N_ELEMENTS(pass_shares); i++) {
        if (!spend(campaign, budget, pass_shares[i], error) ||
            !pass_run(pass, campaign, analytic->code, false, error)) {
            return false;
        }
        if (!steps_moved(replay, pass->timing, steps_ps)) {
            break;
        }
        g_ptr_array_add(campaign->surveys,
                        survey_new(&pass->execution, pass->timing, analytic->classes));
    }
    return true;
}

static bool is_tiny(const Roster *roster, const Timing *ideal, const Budget *budget)
{
    return ideal->fabric_packets > 0 && roster->rank_count <= TINY_STEP_RANKS &&
           ideal->fabric_packets <= TINY_STEP_SHARE * budget->asked_packets;
}

bool sampled_run(const Execution *analytic, const Timing *ideal, Sampled *sampled, GError **error)
{
    const Replay *replay = analytic->roster->replay;
    const Budget budget = find_budget(analytic->roster, ideal);
    *sampled = (Sampled){0};
    if (is_tiny(analytic->roster, ideal, &budget)) {
        return true;
    }
    g_autoptr(Campaign) campaign = campaign_new(analytic->roster, analytic->classes, error);
    g_auto(Pass) pass = {0};
    if (campaign == NULL || !settle_moments(campaign, analytic, ideal, &budget, &pass, error)) {
        return false;
    }
    const guint sightings = campaign->sightings->len;
    const int64_t packets = campaign->packets;
    if (!spend(campaign, &budget, 1, error)) {
        return false;
    }
    sampled->packets_simulated = campaign->packets;

    g_autoptr(Paces) paces = campaign_paces(campaign);
    g_autofree double *step_errors = g_new(double, replay->job_count);
    bool doubtful = false;
    for (uint32_t job = 0; job < replay->job_count; job++) {
        step_errors[job] = step_error(campaign, paces, job);
        doubtful |= step_errors[job] > DOUBTFUL_STEP;
    }
    if (doubtful &&
        ideal->fabric_packets <= AFFORDABLE_STEP_SHARE * (double)replay->config->sample_packets) {
        return true;
    }
    const bool changed = campaign->sightings->len > sightings || campaign->packets > packets;
    if ((changed || replay->observer.span != NULL) &&
        !pass_run(&pass, campaign, analytic->code, true, error)) {
        return false;
    }
    sampled->timing = g_steal_pointer(&pass.timing);
    sampled->step_error = g_steal_pointer(&step_errors);
    if (replay->stats != NULL) {
        tally_statistics(campaign, sampled->timing, replay->stats);
    }
    return true;
}
