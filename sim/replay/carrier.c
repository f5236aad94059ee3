#include "replay/carrier.h"

/* Simulated time between two looks at the progress. */
#define PROGRESS_PS (100 * PS_PER_US)

/* A group mostly repeats one action, so its last plan is kept. */
typedef struct {
    TransferPlan *plan;
    uint32_t action;
} KeptPlan;

struct Carrier {
    const Roster *roster;
    Network *network;
    KeptPlan *kept; /* by group */
    GArray *completions;
    uint32_t in_flight;
    int64_t expected_packets;
    SimTime next_progress_ps;
};

Carrier *carrier_new(const Roster *roster, int64_t expected_packets, GError **error)
{
    Network *network = network_new(&roster->replay->network, error);
    if (network == NULL) {
        return NULL;
    }
    Carrier *carrier = g_new(Carrier, 1);
    *carrier = (Carrier){.roster = roster,
                         .network = network,
                         .kept = g_new0(KeptPlan, roster->group_count + 1),
                         .completions = g_array_new(FALSE, FALSE, sizeof(NetworkCompletion)),
                         .expected_packets = expected_packets};
    return carrier;
}

void carrier_free(Carrier *carrier)
{
    if (carrier == NULL) {
        return;
    }
    for (uint32_t group = 0; group < carrier->roster->group_count; group++) {
        transfer_plan_free(carrier->kept[group].plan);
    }
    network_free(carrier->network);
    g_free(carrier->kept);
    g_array_unref(carrier->completions);
    g_free(carrier);
}

bool carrier_start(Carrier *carrier, uint32_t group, uint32_t action, uint32_t id, SimTime now_ps,
                   GError **error)
{
    KeptPlan *kept = &carrier->kept[group];
    if (kept->plan == NULL || kept->action != action) {
        transfer_plan_free(kept->plan);
        *kept = (KeptPlan){roster_plan(carrier->roster, group, action, 1), action};
    }
    const SimTime start_ps = now_ps + carrier->roster->groups[group].costs[action].launch_ps;
    uint32_t handle = 0;
    carrier->in_flight++;
    return network_submit(carrier->network, kept->plan, start_ps, id, &handle, error);
}

static void report_progress(Carrier *carrier)
{
    const ReplayObserver *observer = &carrier->roster->replay->observer;
    if (observer->progress != NULL &&
        network_now_ps(carrier->network) >= carrier->next_progress_ps) {
        const int64_t done = network_data_packets(carrier->network);
        observer->progress(observer->data, done, MAX(done, carrier->expected_packets));
        carrier->next_progress_ps = network_now_ps(carrier->network) + PROGRESS_PS;
    }
}

bool carrier_catch_up(Carrier *carrier, Agenda *agenda, GError **error)
{
    while (carrier->in_flight > 0 && network_now_ps(carrier->network) < agenda_next_ps(agenda)) {
        const SimTime until_ps =
            MIN(agenda_next_ps(agenda), network_now_ps(carrier->network) + PROGRESS_PS);
        g_array_set_size(carrier->completions, 0);
        if (!network_run(carrier->network, until_ps, carrier->completions, error)) {
            return false;
        }
        for (guint i = 0; i < carrier->completions->len; i++) {
            const NetworkCompletion *done =
                &g_array_index(carrier->completions, NetworkCompletion, i);
            agenda_set(agenda, (uint32_t)done->tag, done->end_ps);
            carrier->in_flight--;
        }
        report_progress(carrier);
    }
    return true;
}

const Network *carrier_network(const Carrier *carrier)
{
    return carrier->network;
}
