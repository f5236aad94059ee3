/* Runs bare flows to their end, or to that of their window, and says what the figures lack. */
#include "run/flows/driver.h"
#include "run/flows/flows.h"
#include "topology/fault_schedule.h"

#include <inttypes.h>
#include <math.h>

/* Simulated time between two reports of progress. */
#define SLICE_PS (50 * PS_PER_US)
/* A larger shortfall of the accepted load, beyond what chance explains, gets a warning. */
#define STEADY_SHORTFALL 0.02

/* A background's packets are not known beforehand: they are taken to be as many for each host. */
static int64_t packets_expected(const Flows *flows, int64_t packets_done)
{
    const double background_nodes = flows->background != NULL ? flows->background->node_count : 0;
    const double factor = 1 + background_nodes / flows->matrix->node_count;
    return MAX(packets_done, (int64_t)((double)flows->packet_count * factor));
}

static bool drive(const FlowsRig *rig, const FlowsOptions *options, GError **error)
{
    const FlowsDriver *driver = rig->flows->arrivals != NULL ? &arrivals_driver : &matrix_driver;
    void *state = NULL;
    bool sound = driver->start(rig, &state, error);
    SimTime slice_ps = SLICE_PS;
    int64_t packets = 0;
    for (bool finished = false; sound && !finished;) {
        sound = driver->step(state, wire_now_ps(rig->wire) + slice_ps, &finished, error);
        const int64_t before = packets;
        packets = wire_packets(rig->wire);
        slice_ps = packets == before ? MIN(2 * slice_ps, PS_PER_S) : SLICE_PS;
        if (options->progress != NULL) {
            options->progress(options->progress_data, packets,
                              packets_expected(rig->flows, packets));
        }
    }
    driver->free(state);
    return sound;
}

static bool simulate(const Flows *flows, const FlowsOptions *options, RunRecord *record,
                     FlowsMeasures *measures, GError **error)
{
    const bool listed = options->tables != NULL && options->tables->flows != NULL;
    g_autoptr(Wire) wire = wire_new(flows, options->threads, record->stats, error);
    g_autoptr(FlowTally) tally = flow_tally_new(flows, listed ? record->stats : NULL);
    if (wire == NULL || !drive(&(FlowsRig){flows, wire, tally}, options, error) ||
        !wire_finish(wire, error) ||
        !flow_tally_measure(tally, wire_window(wire), measures, error)) {
        return false;
    }
    record->duration_ps = measures->span_ps;
    record->packets_represented = wire_packets(wire);
    if (record->setup != NULL) {
        run_record_warn_of_late_events(record, wire_now_ps(wire));
    }
    record->packets_simulated = setup_has_fluid_flows(flows->setup) ? 0 : wire_packets(wire);
    return true;
}

static void note_shared_classes(const Flows *flows)
{
    const Setup *setup = flows->setup;
    g_autoptr(GArray) prios = matrix_prios(flows->matrix);
    if (prios->len > (guint)setup->network.traffic_classes) {
        g_ptr_array_add(setup->notes,
                        g_strdup_printf("the flows have %u priorities, but "
                                        "network.traffic_classes is %d, so some share a class",
                                        prios->len, setup->network.traffic_classes));
    }
}

static void note_faults(const Setup *setup)
{
    if (fault_schedule_changes_ranks(setup->fabric->faults)) {
        g_ptr_array_add(setup->notes,
                        g_strdup("bare flows have no GPUs, so faults.events on ranks do not act"));
    }
    if (setup_has_fluid_flows(setup)) {
        setup_note_fluid_losses(setup);
    }
}

static void warn_of_unsteady_load(const Flows *flows, FlowsResult *result)
{
    const FlowsMeasures *measures = &result->measures;
    /* A busy sender may have a large flow under way at either edge of the window. */
    const double busy_senders = flows->matrix->flows->len * measures->offered_load;
    const double chance =
        (double)flow_sizes_largest(flows->arrivals->sizes) * sqrt(busy_senders) / measures->bytes;
    if (measures->accepted_load < (1 - STEADY_SHORTFALL - chance) * measures->offered_load) {
        run_record_warn(
            &result->record,
            "a load of %.3f was offered and %.3f accepted: the fabric is saturated, or the "
            "warm-up and the window are short for these flows, so times depend on their length",
            measures->offered_load, measures->accepted_load);
    }
    if (measures->unfinished > 0) {
        run_record_warn(&result->record,
                        "%" PRId64 " of %" PRId64 " flows had not ended after flows.drain_us, so "
                        "completion times and slowdowns are lower bounds",
                        measures->unfinished, measures->count);
    }
}

/* Runs the same flows on the same hosts with no background. */
static bool run_alone(const Flows *flows, uint32_t threads, FlowsResult *result, GError **error)
{
    Flows alone = *flows;
    alone.background = NULL;
    g_autoptr(NetworkStats) stats = network_stats_new();
    g_auto(FlowsMeasures) measures = {0};
    const bool ran = simulate(&alone, &(FlowsOptions){.threads = threads},
                              &(RunRecord){.stats = stats}, &measures, error);
    result->alone_duration_us = measures.duration_us;
    return ran;
}

static int by_place_in_matrix(const void *left, const void *right)
{
    const TransferRecord *a = left;
    const TransferRecord *b = right;
    return (a->transfer > b->transfer) - (a->transfer < b->transfer);
}

FlowsResult *flows_run(const Flows *flows, const FlowsOptions *options, GError **error)
{
    g_autoptr(FlowsResult) result = g_new0(FlowsResult, 1);
    RunRecord *record = &result->record;
    *record = run_record_start(flows->setup, false);
    note_shared_classes(flows);
    note_faults(flows->setup);
    if (!simulate(flows, options, record, &result->measures, error)) {
        return NULL;
    }
    g_array_sort(record->stats->transfer_records, by_place_in_matrix);
    if (options->tables != NULL &&
        !tables_write(options->tables, flows->setup, record->stats, record->duration_ps, error)) {
        return NULL;
    }
    if (flows->background != NULL && !flows_config_has_window(&flows->setup->flows) &&
        !run_alone(flows, options->threads, result, error)) {
        return NULL;
    }
    if (flows->arrivals != NULL) {
        warn_of_unsteady_load(flows, result);
    }
    run_record_finish(record);
    return g_steal_pointer(&result);
}

void flows_result_free(FlowsResult *result)
{
    if (result != NULL) {
        run_record_clear(&result->record);
        flows_measures_clear(&result->measures);
        g_free(result);
    }
}
