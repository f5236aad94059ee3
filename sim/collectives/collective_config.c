#include "collectives/collective_config.h"

const char *const algorithm_names[] = {"auto", "ring",  "tree",   "hierarchical",
                                       "nvls", "sharp", "direct", NULL};
const char *const protocol_names[] = {"auto", "ll", "ll128", "simple", NULL};

/* "direct" is never a choice: what can use it can use nothing else. */
static const char *const algorithm_choices[] = {"auto", "ring",  "tree", "hierarchical",
                                                "nvls", "sharp", NULL};

#define FIELD(name) offsetof(CollectiveConfig, name)

static const Param params[] = {
    {"node.nvlink_gb_per_s", PARAM_REAL, FIELD(nvlink_gb_per_s), "450", 0.001, 1e9, NULL,
     "Nominal scale-up bandwidth of one GPU in GB/s, each way (data sheet)."},
    {"node.nvlink_efficiency", PARAM_REAL, FIELD(nvlink_efficiency), "0.825", 0.001, 1, NULL,
     "The share of that bandwidth which a large ring reaches (calibrated)."},
    {"node.nvls_efficiency", PARAM_REAL, FIELD(nvls_efficiency), "0.616", 0, 1, NULL,
     "Buffer bytes that the NVLink switch all-reduces a second, over that bandwidth; 0 where it "
     "cannot (calibrated)."},
    {"node.nvlink_hop_ns", PARAM_NS, FIELD(nvlink_hop_ps), "676", 0, 1e9, NULL,
     "One hop from GPU to GPU in a domain with the LL protocol, software included (calibrated)."},
    {"node.nvlink_fence_ns", PARAM_NS, FIELD(nvlink_fence_ps), "2850", 0, 1e9, NULL,
     "What the Simple protocol's memory fence adds to that hop (calibrated)."},
    {"node.nic_efficiency", PARAM_REAL, FIELD(nic_efficiency), "0.97", 0.001, 1, NULL,
     "The share of its link that a NIC fills under a large ring (calibrated)."},
    {"node.nic_hop_ns", PARAM_NS, FIELD(nic_hop_ps), "9710", 0, 1e9, NULL,
     "What software and the two NICs add to a hop over the fabric with the LL protocol "
     "(calibrated)."},
    {"node.gpudirect", PARAM_BOOL, FIELD(gpudirect), "true", 0, 0, NULL,
     "GPUDirect RDMA; without it, traffic is staged through host memory over PCIe."},
    {"node.pcie_gb_per_s", PARAM_REAL, FIELD(pcie_gb_per_s), "64", 0.001, 1e9, NULL,
     "PCIe bandwidth between a NIC's GPU and the host in GB/s, each way; used without GPUDirect "
     "(PCIe 5 x16)."},
    {"node.staging_ns", PARAM_NS, FIELD(staging_ps), "2000", 0, 1e9, NULL,
     "What each of the two copies through host memory adds to a hop without GPUDirect (an "
     "assumption)."},
    {"collectives.algorithm", PARAM_CHOICE, FIELD(algorithm), "auto", 0, 0, algorithm_choices,
     "Runs every collective that this algorithm can run; the rest take the fastest, as all do "
     "with auto."},
    {"collectives.protocol", PARAM_CHOICE, FIELD(protocol), "auto", 0, 0, protocol_names,
     "Used wherever the algorithm has this protocol; auto takes the fastest."},
    {"collectives.sharp", PARAM_BOOL, FIELD(sharp), "false", 0, 0, NULL,
     "The fabric's switches can reduce, so the automatic choice may take sharp."},
    {"collectives.pxn", PARAM_BOOL, FIELD(pxn), "true", 0, 0, NULL,
     "On rail-optimised wiring, sends cross to the receiver's rail over NVLink (NCCL's default)."},
    {"collectives.channels", PARAM_INT, FIELD(channels), "32", 1, 1024, NULL,
     "The most channels (thread blocks) of one collective."},
    {"collectives.fabric_channels", PARAM_INT, FIELD(fabric_channels), "16", 1, 1024, NULL,
     "The most channels of a collective that spans domains (typical of 8 NICs; an assumption)."},
    {"collectives.channels_per_nic", PARAM_INT, FIELD(channels_per_nic), "2", 1, 64, NULL,
     "Connections that a ring, tree or send opens on each NIC to one peer (NCCL duplicates its "
     "rings)."},
    {"network.queue_pairs", PARAM_INT, FIELD(queue_pairs), "1", 1, 128, NULL,
     "Queue pairs that one connection is striped over, each hashed on its own by ECMP (NCCL's "
     "default)."},
    {"collectives.peers_in_flight", PARAM_INT, FIELD(peers_in_flight), "8", 1, 4096, NULL,
     "Rounds of an all-to-all that run at once (NCCL's batch)."},
    {"collectives.channel_gb_per_s", PARAM_REAL, FIELD(channel_gb_per_s), "22.3", 0.001, 1e9, NULL,
     "What one channel can move along a ring, in GB/s (calibrated)."},
    {"collectives.tree_efficiency", PARAM_REAL, FIELD(tree_efficiency), "0.92", 0.001, 1, NULL,
     "The share of its bottleneck's rate that a tree reaches (NCCL's tuning model)."},
    {"collectives.send_efficiency", PARAM_REAL, FIELD(send_efficiency), "0.951", 0.001, 1, NULL,
     "The share of a ring's rate on a link that all-to-alls, and sends over the fabric, reach "
     "(calibrated)."},
    {"collectives.launch_us", PARAM_US, FIELD(launch_ps), "5.49", 0, 1e6, NULL,
     "The time to launch a collective (calibrated)."},
    {"collectives.ramp_us", PARAM_US, FIELD(ramp_ps), "11.5", 0, 1e6, NULL,
     "A collective that streams for a time t loses sqrt(ramp x t) in getting up to speed "
     "(calibrated)."},
    {"collectives.proxy_ns", PARAM_NS, FIELD(proxy_ps), "1860", 0, 1e9, NULL,
     "What the host's proxy thread takes to post one message to a NIC with LL; Simple takes three "
     "times as long (calibrated)."},
};

const ParamTable collective_params = {params, G_N_ELEMENTS(params)};

bool collective_config_resolve(CollectiveConfig *config, GError **error)
{
    const bool in_switch =
        config->algorithm == ALGORITHM_NVLS || config->algorithm == ALGORITHM_SHARP;
    if (config->algorithm == ALGORITHM_NVLS && config->nvls_efficiency == 0) {
        return fail_input(error, "collectives.algorithm is nvls, but this GPU's NVLink switch "
                                 "cannot reduce (node.nvls_efficiency is 0): choose another "
                                 "algorithm, or a node.gpu from h100 on");
    }
    if (in_switch && config->protocol != PROTOCOL_AUTO && config->protocol != PROTOCOL_SIMPLE) {
        return fail_input(error,
                          "collectives.algorithm %s has only the simple protocol, but "
                          "collectives.protocol is %s",
                          algorithm_names[config->algorithm], protocol_names[config->protocol]);
    }
    config->sharp = config->sharp || config->algorithm == ALGORITHM_SHARP;
    return true;
}
