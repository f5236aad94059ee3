#include "network/flow/fluid_network.h"

typedef enum { SLOT_DELAYED, SLOT_SENDING, SLOT_RETRYING } SlotPhase;

typedef struct {
    FluidOperation operation;
    uint64_t tag;
    SlotPhase phase;
} Slot;

struct FluidNetwork {
    Fluids *fluids;
    Outages *outages;
    Random random;
    EventHeap timers; /* by handle */
    SimTime now_ps;
    GArray *slots;        /* Slot, by handle */
    GArray *free_handles; /* uint32_t */
};

FluidNetwork *fluid_network_new(const NetworkSpec *spec, uint32_t link_count,
                                ChangingFabric *fabric, FluidOwner owner)
{
    FluidNetwork *network = g_new(FluidNetwork, 1);
    *network = (FluidNetwork){.fluids = fluids_new(link_count),
                              .random = random_stream(spec->seed, "timeouts", 0),
                              .timers = event_heap_new(0),
                              .slots = g_array_new(FALSE, TRUE, sizeof(Slot)),
                              .free_handles = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    network->outages = outages_new(spec->config, fabric, network->fluids, owner);
    return network;
}

void fluid_network_free(FluidNetwork *network)
{
    outages_free(network->outages);
    fluids_free(network->fluids);
    event_heap_clear(&network->timers);
    g_array_unref(network->slots);
    g_array_unref(network->free_handles);
    g_free(network);
}

static uint32_t take_handle(FluidNetwork *network)
{
    GArray *handles = network->free_handles;
    if (handles->len == 0) {
        const uint32_t before = network->slots->len;
        g_array_set_size(network->slots, 2 * before + 1);
        event_heap_grow(&network->timers, before, network->slots->len);
        for (uint32_t handle = network->slots->len; handle-- > before;) {
            g_array_append_val(handles, handle);
        }
    }
    const uint32_t handle = g_array_index(handles, uint32_t, handles->len - 1);
    g_array_set_size(handles, handles->len - 1);
    return handle;
}

uint32_t fluid_network_submit(FluidNetwork *network, const FluidOperation *operation,
                              SimTime start_ps, uint64_t tag)
{
    const uint32_t handle = take_handle(network);
    g_array_index(network->slots, Slot, handle) = (Slot){*operation, tag, SLOT_DELAYED};
    event_heap_set(&network->timers, handle,
                   MAX(start_ps, network->now_ps) + time_round(operation->delay_ps));
    return handle;
}

/* Moves the operation on to its next phase. Returns whether it has ended. */
static bool expire(FluidNetwork *network, uint32_t handle)
{
    Slot *slot = &g_array_index(network->slots, Slot, handle);
    if (slot->phase == SLOT_RETRYING) {
        return true;
    }
    if (slot->phase == SLOT_DELAYED) {
        slot->phase = SLOT_SENDING;
        outages_start(network->outages, handle, &slot->operation, network->now_ps);
        return false;
    }
    slot->phase = SLOT_RETRYING;
    const SimTime retry_ps = outages_stop(network->outages, handle, network->now_ps);
    const double timeouts_ps = timeout_draw_ps(slot->operation.risk, &network->random);
    const SimTime end_ps = MAX(retry_ps, network->now_ps + time_round(timeouts_ps));
    if (end_ps > network->now_ps) {
        event_heap_set(&network->timers, handle, end_ps);
    }
    return end_ps == network->now_ps;
}

bool fluid_network_run(FluidNetwork *network, SimTime until_ps, GArray *completions, GError **error)
{
    for (;;) {
        if (event_heap_next_ps(&network->timers) > network->now_ps) {
            fluids_settle(network->fluids, network->now_ps, &network->timers);
            if (!outages_advance(network->outages, network->now_ps, until_ps, &network->timers,
                                 error)) {
                return false;
            }
        }
        const SimTime next_ps = event_heap_next_ps(&network->timers);
        if (next_ps > until_ps || next_ps == TIME_NEVER) {
            network->now_ps =
                until_ps == TIME_NEVER ? network->now_ps : MAX(network->now_ps, until_ps);
            return true;
        }
        const Timer timer = event_heap_pop(&network->timers);
        network->now_ps = timer.at_ps;
        if (expire(network, timer.id)) {
            const NetworkCompletion completion = {g_array_index(network->slots, Slot, timer.id).tag,
                                                  timer.at_ps};
            g_array_append_val(completions, completion);
            g_array_append_val(network->free_handles, timer.id);
            return true;
        }
    }
}

SimTime fluid_network_now_ps(const FluidNetwork *network)
{
    return network->now_ps;
}

double fluid_network_delivered_bytes(const FluidNetwork *network, uint32_t handle)
{
    const Slot *slot = &g_array_index(network->slots, Slot, handle);
    const double bytes = slot->operation.fluid.bytes;
    return slot->phase == SLOT_DELAYED ? 0
           : slot->phase == SLOT_RETRYING
               ? bytes
               : bytes - outages_bytes_left(network->outages, handle, network->now_ps);
}
