/* The keys that describe servers and the fabric between them, and the rules that size a fabric
 * for a number of hosts. docs/fabrics.md states the rules. */
#ifndef WEFT_TOPOLOGY_TOPOLOGY_CONFIG_H
#define WEFT_TOPOLOGY_TOPOLOGY_CONFIG_H

#include "core/error.h"
#include "core/param.h"
#include "core/units.h"
#include "topology/server.h"

enum { TOPOLOGY_HOSTS_MAX = 1 << 21, TOPOLOGY_RADIX_MAX = 2048 };

typedef enum { FAMILY_FAT_TREE, FAMILY_DRAGONFLY, FAMILY_HYPERX, FAMILY_FILE } TopologyFamily;

/* NULL-terminated, by family. */
extern const char *const topology_family_names[];

typedef struct {
    int32_t tiers;
    int32_t leaves; /* of a pod; two tiers are one pod */
    int32_t spines; /* of a pod */
    int32_t cores;  /* in all, at three tiers */
} FatTreeShape;

typedef struct {
    int32_t groups;
    int32_t leaves; /* of a group */
    int32_t spines;
    int32_t local_links;  /* between a leaf and a spine */
    int32_t global_links; /* between two groups */
} DragonflyShape;

typedef struct {
    IntList sizes; /* switches along each dimension */
    IntList links; /* between two switches, in each dimension */
} HyperxShape;

typedef struct {
    char **links; /* "3-40", "3-40:1" or "h12": see docs/fabrics.md */
    IntList switches;
    double link_fraction;
    double switch_fraction;
} FaultSet;

/* Relative units. */
typedef struct {
    double chassis;
    double switch_port;
    double transceiver;
    double fibre_per_m;
    double copper_cable;
    double copper_reach_m;
} Prices;

typedef struct {
    TopologyFamily family;
    char *file;
    int32_t hosts;
    double link_gbps;
    double oversubscription;
    bool rails;
    int32_t radix;
    int32_t hosts_per_switch;
    SimTime link_delay_ps; /* PARAM_AUTO: by cable length */
    SimTime switch_latency_ps;
    double cable_ns_per_m;
    double host_cable_m;
    double local_cable_m;
    double global_cable_m;
    FatTreeShape fat_tree;
    DragonflyShape dragonfly;
    HyperxShape hyperx;
    FaultSet failed;
    FaultSet slowed;
    double slowed_rate; /* what is left of a slowed link's rate */
    Prices prices;
} TopologyConfig;

extern const ParamTable topology_params; /* of a TopologyConfig */
extern const ParamTable server_params;   /* of a Server */

bool server_resolve(Server *server, GError **error);

/* Sizes the fabric for network.hosts, or for needed_hosts where that is "auto", and fills in the
 * shape. A file gives its own size. Resolving again changes nothing.
 */
bool topology_resolve(TopologyConfig *config, const Server *server, uint32_t needed_hosts,
                      GError **error);

#endif
