/* From a setup's keys to flows between the hosts of its fabric. */
#include "run/flows/traffic.h"

#include "formats/htsim/matrix_read.h"
#include "network/limits.h"
#include "setup/flows_keys.h"

#include <math.h>

#define ALL_FLOWS_MAX_BYTES 1e18

void flows_free(Flows *flows)
{
    if (flows != NULL) {
        matrix_free(flows->matrix);
        g_free(flows->host_of_node);
        arrival_process_free(flows->arrivals);
        matrix_free(flows->background);
        g_free(flows->background_host_of_node);
        g_free(flows);
    }
}

double flows_link_gbps(const Flows *flows, uint32_t node)
{
    const Topology *topology = flows->setup->fabric;
    const Host *host = &topology->hosts[flows->host_of_node[node]];
    double gbps = 0;
    for (uint32_t port = host->first_port; port < host->first_port + host->port_count; port++) {
        gbps += topology->ports[port].failed ? 0 : topology->ports[port].gbps;
    }
    return gbps;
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

/* Otherwise nodes take whole servers, as a job's ranks do. */
static bool takes_first_hosts(const Setup *setup)
{
    return is_packed(&setup->jobs[0].placement) && setup->flows.background.hosts == 0;
}

/* A list names the servers of the measured flows, and leaves the background the first free ones. */
static PlacedJob background_to_place(const Setup *setup)
{
    static const PlacementConfig packed = {.policy = PLACEMENT_PACKED};
    const PlacementConfig *own = &setup->jobs[0].placement;
    return (PlacedJob){own->servers.count > 0 ? &packed : own,
                       (uint32_t)setup->flows.background.hosts, NULL};
}

static void size_fabric(Setup *setup, uint32_t nodes)
{
    if (setup->topology.hosts == PARAM_AUTO && setup->topology.file == NULL) {
        const Server server = server_of_nics(&setup->server);
        const PlacedJob jobs[] = {{&setup->jobs[0].placement, nodes, NULL},
                                  background_to_place(setup)};
        const uint32_t hosts = placement_hosts_needed(&server, jobs, G_N_ELEMENTS(jobs));
        setup->topology.hosts = (int32_t)MIN(takes_first_hosts(setup) ? nodes : hosts, INT32_MAX);
    }
}

static Matrix *read_matrix(Setup *setup, GError **error)
{
    g_autoptr(Matrix) matrix = matrix_read(setup->flows.file, setup->flows.start_unit, error);
    if (matrix == NULL) {
        return NULL;
    }
    setup->jobs[0].workload.layout.world_size = 0;
    size_fabric(setup, matrix->node_count);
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

/* The nodes of a pattern, or 0 if the setup leaves that to the fabric. */
static uint32_t nodes_asked(const Setup *setup)
{
    const JobSetup *job = &setup->jobs[0];
    const int32_t gpus = job->workload.layout.world_size;
    const Server server = {.gpus = setup->server.gpus, .nics = server_of_nics(&setup->server).nics};
    return gpus > 0 ? server_host_of_gpu(&server, (uint32_t)gpus - 1) + 1
                    : job->placement.servers.count * (uint32_t)server.nics;
}

/* The hosts that are up, and that the background leaves. */
static uint32_t nodes_available(const Setup *setup)
{
    const uint32_t unit = takes_first_hosts(setup) ? 1 : (uint32_t)setup->server.nics;
    int64_t units = -ceil_div(setup->flows.background.hosts, unit);
    for (uint32_t first = 0; first + unit <= setup->fabric->host_count; first += unit) {
        bool up = true;
        for (uint32_t host = first; host < first + unit; host++) {
            up &= topology_host_is_up(setup->fabric, host);
        }
        units += up;
    }
    return (uint32_t)MAX(units, 0) * unit;
}

/* What one host can send until the window ends. */
static double bytes_until_window_ends(const Setup *setup)
{
    return (double)(setup->flows.warmup_ps + setup->flows.duration_ps) /
           ps_per_byte_at_gbps(setup->fabric->host_gbps);
}

/* In a window, each of a flow's queue pairs may have the link to itself. */
static void resolve_bytes(Setup *setup)
{
    FlowsConfig *config = &setup->flows;
    const double endless_bytes =
        1.1 * bytes_until_window_ends(setup) * setup->collectives.queue_pairs;
    if (config->bytes == PARAM_AUTO && config->sizes == NULL) {
        config->bytes = config->load > 0 ? setup->network.mtu_bytes
                                         : (int64_t)fmin(ceil(endless_bytes), FLOW_MAX_BYTES);
    }
}

static Matrix *generate_matrix(Setup *setup, GError **error)
{
    const uint32_t asked = nodes_asked(setup);
    const int64_t left = MAX((int64_t)setup->topology.hosts - setup->flows.background.hosts, 0);
    if (!matrix_check_size(setup->flows.pattern, asked > 0 ? asked : left, error)) {
        return NULL;
    }
    if (asked > 0 && setup->flows.background.hosts > 0) {
        size_fabric(setup, asked);
    }
    if (!setup_resolve(setup, SETUP_FOR_FABRIC, error)) {
        return NULL;
    }
    const uint32_t available = nodes_available(setup);
    const uint32_t needed = MAX(asked, 2);
    if (available < needed && available < setup->fabric->host_count) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "the flows need %u hosts, but only %u of %u are up and free: raise "
                       "network.hosts",
                       needed, available, setup->fabric->host_count);
        return NULL;
    }
    resolve_bytes(setup);
    return matrix_generate(&setup->flows, asked > 0 ? asked : available, (uint64_t)setup->seed,
                           error);
}

static bool generate_background(Flows *flows, GError **error)
{
    const BackgroundConfig *background = &flows->setup->flows.background;
    if (background->hosts == 0) {
        return true;
    }
    FlowsConfig config = {.pattern = background->pattern,
                          .bytes = background->bytes,
                          .senders = PARAM_AUTO,
                          .shift = PARAM_AUTO};
    flows->background = matrix_generate(&config, (uint32_t)background->hosts,
                                        hash_mix((uint64_t)flows->setup->seed), error);
    if (flows->background == NULL) {
        g_prefix_error(error, "flows.background: ");
        return false;
    }
    flows->background_host_of_node = g_new0(uint32_t, flows->background->node_count);
    return true;
}

/* A file's node is the host of its number, as in htsim; a pattern passes over hosts that are down.
 */
static void take_first_hosts(Flows *flows)
{
    const Setup *setup = flows->setup;
    uint32_t host = 0;
    for (uint32_t node = 0; node < flows->matrix->node_count; node++) {
        while (setup->flows.pattern != PATTERN_FILE && !topology_host_is_up(setup->fabric, host)) {
            host++;
        }
        flows->host_of_node[node] = host++;
    }
}

static bool place_nodes(Flows *flows, GError **error)
{
    const Setup *setup = flows->setup;
    flows->host_of_node = g_new0(uint32_t, flows->matrix->node_count);
    if (takes_first_hosts(setup)) {
        take_first_hosts(flows);
        return true;
    }
    const Server server = server_of_nics(&setup->server);
    PlacedJob jobs[] = {{&setup->jobs[0].placement, flows->matrix->node_count, flows->host_of_node},
                        background_to_place(setup)};
    jobs[1].gpu_of_rank = flows->background_host_of_node;
    return placement_assign(setup->fabric, &server, (uint64_t)setup->seed, jobs,
                            flows->background != NULL ? 2 : 1, error);
}

bool flows_check_route(const Topology *topology, uint32_t source_host, uint32_t destination_host,
                       GError **error)
{
    if (route_exists(topology, source_host, destination_host)) {
        return true;
    }
    const bool up = topology_host_is_up(topology, source_host) &&
                    topology_host_is_up(topology, destination_host);
    return fail_input(
        error, "there is no route from host %u to host %u: %s", source_host, destination_host,
        up ? "the fabric is cut between them" : "network.failed has cut one of them off");
}

static bool check_routes(const Topology *topology, const Matrix *matrix,
                         const uint32_t *host_of_node, GError **error)
{
    for (uint32_t i = 0; matrix != NULL && i < matrix->flows->len; i++) {
        const uint32_t source = host_of_node[matrix_flow(matrix, i)->source];
        const uint32_t destination = host_of_node[matrix_flow(matrix, i)->destination];
        if (!flows_check_route(topology, source, destination, error)) {
            return false;
        }
    }
    return true;
}

static bool check_flows(Flows *flows, GError **error)
{
    const Topology *topology = flows->setup->fabric;
    double bytes = 0;
    for (uint32_t i = 0; i < flows->matrix->flows->len; i++) {
        const MatrixFlow *flow = matrix_flow(flows->matrix, i);
        bytes += (double)flow->bytes;
        if (bytes > ALL_FLOWS_MAX_BYTES) {
            return fail_input(error, "the flows exceed the limit of %g bytes in all",
                              ALL_FLOWS_MAX_BYTES);
        }
        flows->packet_count += ceil_div(flow->bytes, flows->setup->network.mtu_bytes);
    }
    return check_routes(topology, flows->matrix, flows->host_of_node, error) &&
           check_routes(topology, flows->background, flows->background_host_of_node, error);
}

static SimTime whole_us(double time_ps)
{
    return (SimTime)fmin(ceil(time_ps / PS_PER_US), 1e9) * PS_PER_US;
}

static bool prepare_arrivals(Flows *flows, FlowsConfig *config, GError **error)
{
    const Setup *setup = flows->setup;
    flows->arrivals =
        arrival_process_new(config, flows->matrix, setup->network.mtu_bytes,
                            setup->network.header_bytes, (uint64_t)setup->seed, error);
    if (flows->arrivals == NULL) {
        return false;
    }
    const double ps_per_byte = ps_per_byte_at_gbps(setup->fabric->host_gbps);
    const double trip_ps = (double)setup->network.longest_round_trip_ps;
    const double largest_ps =
        flows_wire_bytes(flows, flow_sizes_largest(flows->arrivals->sizes)) * ps_per_byte;
    const double mean_bytes = flows->arrivals->mean_wire_bytes;
    if (!flows_config_has_window(config)) {
        config->duration_ps = whole_us(fmax(50 * trip_ps, 10 * largest_ps));
    }
    if (config->warmup_ps == PARAM_AUTO) {
        config->warmup_ps = whole_us(fmax((double)config->duration_ps / 5, 2 * largest_ps));
    }
    if (config->drain_ps == PARAM_AUTO) {
        config->drain_ps = whole_us((double)config->duration_ps + 10 * largest_ps);
    }
    if (config->at_once == PARAM_AUTO) {
        const uint32_t port = setup->fabric->ports[setup->fabric->hosts[0].first_port].reverse;
        const PortLimits limits =
            port_limits(&setup->network, setup->fabric, port, setup->fabric->ports[port].gbps);
        const double room_bytes = 4 * trip_ps / ps_per_byte + 2 * (double)limits.buffer_bytes;
        config->at_once = (int32_t)fmin(128 + room_bytes / mean_bytes, 1e6);
    }
    const double arrivals =
        config->load * flows->matrix->flows->len * bytes_until_window_ends(setup) / mean_bytes;
    flows->packet_count = (int64_t)fmin(
        arrivals * flow_sizes_mean_pieces(flows->arrivals->sizes, setup->network.mtu_bytes), 1e18);
    return true;
}

Flows *flows_prepare(Setup *setup, GError **error)
{
    if (g_strcmp0(setup->scenario, "bench") == 0) {
        weft_set_error(
            error, WEFT_ERROR_INPUT,
            "the keys bench.* are for `weft bench`, which runs the flows beside its collective");
        return NULL;
    }
    if (flows_are_beside(setup)) {
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "bare flows take no \"jobs\" or checkpoint: `weft run` puts them beside a "
                       "job's step, and flows.background.hosts gives them a neighbour");
        return NULL;
    }
    if (workload_is_given(&setup->jobs[0].workload) || setup->jobs[0].import.file != NULL) {
        g_ptr_array_add(setup->notes, g_strdup("the flows run alone; `weft run`, or flows.beside "
                                               "in a sweep, puts them beside the job's step"));
    }
    if (fidelity_of(&setup->replay.fidelity)->ideal_fabric) {
        g_ptr_array_add(setup->notes, g_strdup("bare flows have no ideal fabric, so they run as "
                                               "packets; fidelity flow is quicker"));
    }
    const BackgroundConfig *background = &setup->flows.background;
    if (!flows_config_resolve(&setup->flows, error) ||
        !matrix_check_size(background->pattern, background->hosts, error)) {
        return NULL;
    }
    if (setup->replay.slow_ranks.count > 0 || setup->replay.jitter > 0) {
        g_ptr_array_add(setup->notes, g_strdup("bare flows have no GPUs, so faults.* do not act"));
    }
    if (setup->replay.steps > 1) {
        g_ptr_array_add(setup->notes,
                        g_strdup("bare flows have no steps, so `steps` does not act"));
    }
    setup_note_idle_training_keys(setup);
    setup->network.record_transfers = false; /* the table of flows comes from the matrix */
    g_autoptr(Flows) flows = g_new0(Flows, 1);
    flows->setup = setup;
    flows->matrix = setup->flows.pattern == PATTERN_FILE ? read_matrix(setup, error)
                                                         : generate_matrix(setup, error);
    return flows->matrix != NULL && generate_background(flows, error) &&
                   place_nodes(flows, error) && check_flows(flows, error) &&
                   (setup->flows.load == 0 || prepare_arrivals(flows, &setup->flows, error))
               ? g_steal_pointer(&flows)
               : NULL;
}
