/* The hardware of a resolved setup, built: the fabric, where each rank runs, and the descriptions
 * that the collectives and the packet engine take. The setup must outlive it. */
#ifndef WEFT_STUDY_CLUSTER_H
#define WEFT_STUDY_CLUSTER_H

#include "study/setup.h"
#include "topology/topology.h"

typedef struct {
    Topology *topology;
    PlacedJob *jobs; /* by job of the setup; rank_count is 0 where it gives no world_size */
    uint32_t job_count;
    Machine machine;
    NetworkSpec network;
} Cluster;

Cluster *cluster_new(const Setup *setup, uint32_t threads, GError **error);
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

/* Needs no fabric, unless the setup's comes from a file. */
Machine cluster_machine(const Setup *setup);

#endif
