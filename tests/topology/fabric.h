/* Builds fabrics for tests from settings such as "network.hosts=64 node.nics=4". */
#ifndef WEFT_TESTS_TOPOLOGY_FABRIC_H
#define WEFT_TESTS_TOPOLOGY_FABRIC_H

#include "support/support.h"
#include "topology/topology.h"

#include <string.h>

typedef struct {
    TopologyConfig config;
    Server server;
    Topology *topology; /* NULL if it was refused */
    GError *error;
} Fabric;

static inline void fabric_clear(Fabric *fabric)
{
    param_clear(&topology_params, &fabric->config);
    topology_free(fabric->topology);
    g_clear_error(&fabric->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fabric, fabric_clear)

static inline Fabric fabric_try(uint64_t seed, const char *settings)
{
    Fabric fabric = {0};
    param_defaults(&topology_params, &fabric.config);
    param_defaults(&server_params, &fabric.server);
    g_auto(GStrv) words = g_strsplit(settings, " ", -1);
    for (char **word = words; *word != NULL; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        if (pair[0] != NULL && g_str_has_prefix(pair[0], "node.")) {
            g_assert_true(param_set(&server_params, &fabric.server, pair[0], pair[1], NULL));
        } else if (pair[0] != NULL) {
            g_assert_true(param_set(&topology_params, &fabric.config, pair[0], pair[1], NULL));
        }
    }
    if (server_resolve(&fabric.server, &fabric.error) &&
        topology_resolve(&fabric.config, &fabric.server, 0, &fabric.error)) {
        fabric.topology = topology_new(&fabric.config, &fabric.server, seed, &fabric.error);
    }
    return fabric;
}

static inline G_GNUC_PRINTF(1, 2) Fabric fabric_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *settings = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const Fabric fabric = fabric_try(1, settings);
    if (fabric.topology == NULL) {
        g_error("%s: %s", settings, fabric.error->message);
    }
    return fabric;
}

static inline void fabric_refused(const char *settings, const char *part)
{
    g_auto(Fabric) fabric = fabric_try(1, settings);
    g_assert_error(fabric.error, WEFT_ERROR, WEFT_ERROR_INPUT);
    assert_contains(fabric.error->message, part);
}

#endif
