/* The keys of the collectives: the hardware under NCCL (node.*), and NCCL's own settings
 * (collectives.*). The defaults are those of the h100 preset; docs/validation.md says how the
 * calibrated ones were found. */
#ifndef WEFT_COLLECTIVES_COLLECTIVE_CONFIG_H
#define WEFT_COLLECTIVES_COLLECTIVE_CONFIG_H

#include "core/error.h"
#include "core/param.h"
#include "core/units.h"

typedef enum {
    ALGORITHM_AUTO,
    ALGORITHM_RING,
    ALGORITHM_TREE,
    ALGORITHM_HIERARCHICAL,
    ALGORITHM_NVLS,
    ALGORITHM_SHARP,
    ALGORITHM_DIRECT, /* sends and receives: the only way to run a send, shift or all-to-all */
    ALGORITHM_COUNT
} AlgorithmKind;

typedef enum {
    PROTOCOL_AUTO,
    PROTOCOL_LL,
    PROTOCOL_LL128,
    PROTOCOL_SIMPLE,
    PROTOCOL_COUNT
} ProtocolKind;

/* NULL-terminated, by kind. */
extern const char *const algorithm_names[];
extern const char *const protocol_names[];

typedef struct CollectiveConfig {
    double nvlink_gb_per_s; /* nominal, of one GPU, each way */
    double nvlink_efficiency;
    double nvls_efficiency; /* 0 where the NVLink switch cannot reduce */
    SimTime nvlink_hop_ps;
    SimTime nvlink_fence_ps;
    double nic_efficiency;
    SimTime nic_hop_ps;
    bool gpudirect;
    double pcie_gb_per_s;
    SimTime staging_ps;

    AlgorithmKind algorithm;
    ProtocolKind protocol;
    bool sharp;
    bool pxn;
    int32_t channels;
    int32_t fabric_channels;
    int32_t channels_per_nic;
    int32_t queue_pairs;
    int32_t peers_in_flight;
    double channel_gb_per_s;
    double tree_efficiency;
    double send_efficiency;
    SimTime launch_ps;
    SimTime ramp_ps;
    SimTime proxy_ps;
} CollectiveConfig;

extern const ParamTable collective_params;

/* Refuses an algorithm that the hardware or the protocol rules out. */
bool collective_config_resolve(CollectiveConfig *config, GError **error);

#endif
