/* From a setup's keys to flows between the hosts of its fabric. */
#include "study/flows.h"

#include "topology/route.h"

#define ALL_FLOWS_MAX_BYTES 1e18

void flows_free(Flows *flows)
{
    if (flows != NULL) {
        matrix_free(flows->matrix);
        g_free(flows->host_of_node);
        g_free(flows);
    }
}

static void add_failed_links(FaultSet *failed, const GPtrArray *names)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = failed->links; name != NULL && *name != NULL; name++) {
        g_strv_builder_add(builder, *name);
        g_hash_table_add(known, *name);
    }
    for (guint i = 0; i < names->len; i++) {
        if (g_hash_table_add(known, names->pdata[i])) {
            g_strv_builder_add(builder, names->pdata[i]);
        }
    }
    g_strfreev(failed->links);
    failed->links = g_strv_builder_end(builder);
}

/* Servers whose ranks are their NICs. */
static Server server_of_nics(const Server *server)
{
    const int32_t nics = server->nics == PARAM_AUTO ? server->gpus : server->nics;
    return (Server){nics, nics, nics};
}

static bool is_packed(const PlacementConfig *placement)
{
    return placement->servers.count == 0 &&
           (placement->policy == PLACEMENT_PACKED || (int32_t)placement->policy == PARAM_AUTO);
}

static Matrix *read_matrix(Setup *setup, GError **error)
{
    g_autoptr(Matrix) matrix = matrix_read(setup->flows.file, setup->flows.start_unit, error);
    if (matrix == NULL) {
        return NULL;
    }
    JobSetup *job = &setup->jobs[0];
    job->workload.layout.world_size = 0;
    if (setup->topology.hosts == PARAM_AUTO && setup->topology.file == NULL) {
        const Server server = server_of_nics(&setup->server);
        const PlacedJob placed = {&job->placement, matrix->node_count, NULL};
        setup->topology.hosts =
            (int32_t)(is_packed(&job->placement)
                          ? matrix->node_count
                          : MIN(placement_hosts_needed(&server, &placed, 1), TOPOLOGY_HOSTS_MAX));
    }
    if (matrix->failed_links->len > 0) {
        add_failed_links(&setup->topology.failed, matrix->failed_links);
    }
    setup_add_notes(setup, matrix->notes);
    if (!setup_resolve(setup, SETUP_FOR_FABRIC, error)) {
        return NULL;
    }
    if (matrix->node_count > setup->fabric->host_count) {
        weft_set_error(error, WEFT_ERROR_INPUT, "%s has %u nodes, but %s only %u hosts",
                       setup->flows.file, matrix->node_count,
                       setup->topology.file != NULL ? setup->topology.file : "network.hosts gives",
                       setup->fabric->host_count);
        return NULL;
    }
    return g_steal_pointer(&matrix);
}

static Matrix *generate_matrix(Setup *setup, GError **error)
{
    if (!setup_resolve(setup, SETUP_FOR_FABRIC, error)) {
        return NULL;
    }
    const int32_t gpus = setup->jobs[0].workload.layout.world_size;
    const uint32_t nodes = gpus > 0 ? server_host_of_gpu(&setup->server, (uint32_t)gpus - 1) + 1
                                    : setup->fabric->host_count;
    return matrix_generate(&setup->flows, nodes, (uint64_t)setup->seed, error);
}

/* Packed, a node is the host of its number, as in htsim, even if that host is down. */
static bool place_nodes(Flows *flows, GError **error)
{
    const Setup *setup = flows->setup;
    const uint32_t count = flows->matrix->node_count;
    flows->host_of_node = g_new(uint32_t, count);
    for (uint32_t node = 0; node < count; node++) {
        flows->host_of_node[node] = node;
    }
    const Server server = server_of_nics(&setup->server);
    const PlacedJob job = {&setup->jobs[0].placement, count, flows->host_of_node};
    return is_packed(job.config) ||
           placement_assign(setup->fabric, &server, (uint64_t)setup->seed, &job, 1, error);
}

static bool check_flows(Flows *flows, GError **error)
{
    const Topology *topology = flows->setup->fabric;
    double bytes = 0;
    for (uint32_t i = 0; i < flows->matrix->flows->len; i++) {
        const MatrixFlow *flow = matrix_flow(flows->matrix, i);
        const uint32_t source = flows->host_of_node[flow->source];
        const uint32_t destination = flows->host_of_node[flow->destination];
        if (!route_exists(topology, source, destination)) {
            const bool up =
                topology_host_is_up(topology, source) && topology_host_is_up(topology, destination);
            return fail_input(
                error, "there is no route from host %u to host %u: %s", source, destination,
                up ? "the fabric is cut between them" : "network.failed has cut one of them off");
        }
        bytes += (double)flow->bytes;
        if (bytes > ALL_FLOWS_MAX_BYTES) {
            return fail_input(error, "the flows exceed the limit of %g bytes in all",
                              ALL_FLOWS_MAX_BYTES);
        }
        flows->packet_count += ceil_div(flow->bytes, flows->setup->network.mtu_bytes);
    }
    return true;
}

Flows *flows_prepare(Setup *setup, GError **error)
{
    if (setup->job_count > 1) {
        weft_set_error(error, WEFT_ERROR_INPUT, "bare flows take no \"jobs\": remove that key");
        return NULL;
    }
    if (!flows_config_resolve(&setup->flows, error)) {
        return NULL;
    }
    setup->network.record_transfers = false; /* the table of flows comes from the matrix */
    g_autoptr(Flows) flows = g_new0(Flows, 1);
    flows->setup = setup;
    flows->matrix = setup->flows.pattern == PATTERN_FILE ? read_matrix(setup, error)
                                                         : generate_matrix(setup, error);
    return flows->matrix != NULL && place_nodes(flows, error) && check_flows(flows, error)
               ? g_steal_pointer(&flows)
               : NULL;
}
