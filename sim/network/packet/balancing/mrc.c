/* The spraying of MRC (Multipath Reliable Connection): the sender names its paths, as with SRv6,
 * and takes them in turn. It passes over one that came back marked, and retires one that lost a
 * packet. A trimmed packet is only sent again. Where MRC probes a retired path, this tries it again
 * with data. */
#include "network/packet/balancing/load_balancer.h"

#include "network/paths.h"

#include <string.h>

enum { PATHS_MAX = 256, WORDS = PATHS_MAX / 64 };

typedef struct {
    int32_t paths;
    SimTime retire_ps;
} MrcConfig;

#define FIELD(name) offsetof(MrcConfig, name)

static const Param params[] = {
    {"network.mrc.paths", PARAM_INT, FIELD(paths), "256", 1, PATHS_MAX, NULL,
     "Entropy values of a queue pair under mrc routing (128 to 256 are in use)."},
    {"network.mrc.retire_us", PARAM_US, FIELD(retire_ps), "10000", 0.001, 1e9, NULL,
     "How long after it first retires a path a queue pair tries all of them again (an "
     "assumption)."},
};

static const ParamTable mrc_params = {params, G_N_ELEMENTS(params)};

typedef struct {
    uint16_t label;
    uint8_t turns[HOST_PORTS_MAX]; /* by plane: how many of its paths it has passed */
    int32_t retired_count;
    SimTime restore_ps;
    uint64_t avoided[WORDS]; /* bits by path: marked since its last turn, or retired */
    uint64_t retired[WORDS];
} Mrc;

static void start(void *state, G_GNUC_UNUSED const void *settings, uint16_t label)
{
    ((Mrc *)state)->label = label;
}

static void restore_all(Mrc *mrc)
{
    memset(mrc->retired, 0, sizeof mrc->retired);
    mrc->retired_count = 0;
}

/* The paths are dealt to the planes. If all of one plane's are retired, it takes them none the
 * less. */
static uint16_t entropy(void *state, const void *settings, const BalancerSend *send)
{
    const uint32_t paths = (uint32_t)((const MrcConfig *)settings)->paths;
    Mrc *mrc = state;
    if (mrc->retired_count > 0 && send->now_ps >= mrc->restore_ps) {
        restore_all(mrc);
    }
    uint8_t *turn = &mrc->turns[send->port];
    for (uint32_t passed = 0;; passed += send->port_count) {
        const uint32_t path = send->port + *turn * send->port_count;
        const uint64_t bit = UINT64_C(1) << path % 64;
        *turn = path + send->port_count < paths ? (uint8_t)(*turn + 1) : 0;
        if ((mrc->avoided[path / 64] & bit) == 0 || passed >= paths) {
            return (uint16_t)(mrc->label + path);
        }
        mrc->avoided[path / 64] &= ~bit | mrc->retired[path / 64];
    }
}

static void hear(void *state, const void *settings, PathNews news, uint16_t used, SimTime now_ps)
{
    const MrcConfig *config = settings;
    Mrc *mrc = state;
    const uint16_t path = used - mrc->label;
    if ((news != PATH_MARKED && news != PATH_LOST) || path >= config->paths) {
        return;
    }
    const uint64_t bit = UINT64_C(1) << path % 64;
    mrc->avoided[path / 64] |= bit;
    if (news == PATH_MARKED || (mrc->retired[path / 64] & bit) != 0) {
        return;
    }
    mrc->retired[path / 64] |= bit;
    if (mrc->retired_count++ == 0) {
        mrc->restore_ps = now_ps + config->retire_ps;
    }
    /* With so many gone, the fault is not one of paths. */
    if (4 * mrc->retired_count > 3 * config->paths) {
        restore_all(mrc);
    }
}

const LoadBalancer mrc_balancer = {.policy = {"mrc", &mrc_params, sizeof(MrcConfig)},
                                   .spread = SPREAD_BY_LOAD,
                                   .per_packet = true,
                                   .names_uplink = true,
                                   .probes_paths = true,
                                   .state_bytes = sizeof(Mrc),
                                   .start = start,
                                   .entropy = entropy,
                                   .hear = hear};
