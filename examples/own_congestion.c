/* Adds a congestion control to Weft from outside, and tries it on an incast beside the built-in
 * ones. The control is DCTCP's rule: once a round trip, shrink the window by half the smoothed
 * share of marked bytes, or else grow it by a packet.
 *
 *     cc own_congestion.c $(pkg-config --cflags --libs weft) -o own_congestion */
#include <weft/congestion.h>
#include <weft/weft.h>

#include <math.h>
#include <stdio.h>

typedef struct {
    double gain;
} Settings;

/* Of one queue pair. */
typedef struct {
    double marked_share;
    double bytes;
    double marked_bytes;
} State;

static void start(void *memory, const CongestionPath *path, CongestionLimits *limits)
{
    State *state = memory;
    state->marked_share = 1;
    limits->window_bytes = 1.5 * path->line_bytes_per_ps * (double)path->longest_rtt_ps;
}

static void hear(void *memory, const CongestionPath *path, const CongestionSignal *signal,
                 CongestionLimits *limits)
{
    const Settings *settings = path->settings;
    State *state = memory;
    state->bytes += signal->bytes;
    state->marked_bytes += signal->kind != SIGNAL_ACK || signal->marked ? signal->bytes : 0;
    if (state->bytes < limits->window_bytes) {
        return;
    }
    state->marked_share +=
        settings->gain * (state->marked_bytes / state->bytes - state->marked_share);
    if (state->marked_bytes > 0) {
        limits->window_bytes =
            fmax(limits->window_bytes * (1 - state->marked_share / 2), path->packet_bytes);
    } else {
        limits->window_bytes += path->packet_bytes;
    }
    state->bytes = state->marked_bytes = 0;
}

static const Settings settings = {.gain = 1.0 / 16};

static const CongestionControl dctcp = {.name = "dctcp",
                                        .state_bytes = sizeof(State),
                                        .settings = &settings,
                                        .needs_acks = true,
                                        .reads_marks = true,
                                        .start = start,
                                        .hear = hear};

static WeftStatus report(WeftSetup *setup, const char *name)
{
    WeftResult *result = NULL;
    const WeftStatus status = weft_simulate(setup, &result);
    if (status != WEFT_OK) {
        fprintf(stderr, "%s: %s\n", name, weft_setup_error(setup));
        return status;
    }
    printf("%-8s %16.0f %18.0f\n", name, weft_result_number(result, "fct_us.max"),
           weft_result_number(result, "network.latency_us.median"));
    weft_result_free(result);
    return WEFT_OK;
}

int main(void)
{
    WeftSetup *setup = weft_setup_new();
    weft_setup_set(setup, "network.hosts", "64");
    weft_setup_set(setup, "flows",
                   "{\"pattern\": \"incast\", \"senders\": 16, \"bytes\": \"8MB\"}");
    printf("%-8s %16s %18s\n", "control", "last flow (us)", "packet delay (us)");
    WeftStatus status = WEFT_OK;
    const char *const built_in[] = {"none", "dcqcn"};
    for (int i = 0; i < 2 && status == WEFT_OK; i++) {
        weft_setup_set(setup, "network.congestion", built_in[i]);
        status = report(setup, built_in[i]);
    }
    if (status == WEFT_OK) {
        weft_setup_use_congestion(setup, &dctcp);
        status = report(setup, dctcp.name);
    }
    weft_setup_free(setup);
    return (int)status;
}
