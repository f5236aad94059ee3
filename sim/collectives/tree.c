/* All-reduce on a double binary tree. The trees join domains, and inside each the members form a
 * chain that ends at the gateway. Chunks are reduced upward and broadcast downward. Each lane gives
 * half its data to each tree; a domain is a leaf in one of them, or nearly so.
 *
 *          0                the first tree of 8 domains; the second is its mirror image
 *          4                (for an odd count, the same shifted by one)
 *      2       6
 *    1   3   5   7
 */
#include "collectives/algorithm.h"

#include <math.h>

/* NCCL halves a tree's chunks only until there are a few for each hop, so at middling sizes much of
 * the time goes into filling it. */
enum { TREES = 2, CHUNKS_PER_HOP = 2 };

typedef struct {
    Channels channels;
    bool chains; /* false if something else reduces inside the domains */
    Edge fabric;
    Edge nvlink;
} Tree;

/* Of a node other than the root, 0. */
static uint32_t parent_of(uint32_t node, uint32_t count)
{
    const uint32_t bit = node & -node;
    const uint32_t parent = (node ^ bit) | (bit << 1);
    return parent < count ? parent : node ^ bit;
}

static uint32_t depth_of(uint32_t node, uint32_t count)
{
    uint32_t depth = 0;
    for (; node != 0; node = parent_of(node, count)) {
        depth++;
    }
    return depth;
}

static uint32_t domain_of(uint32_t node, uint32_t count, uint32_t half)
{
    if (half == 0) {
        return node;
    }
    return count % 2 == 0 ? count - 1 - node : (node + 1) % count;
}

/* Where the edges of one domain meet those of its parent and children. */
typedef struct {
    uint32_t gateway;
    EdgeHandle inputs[3]; /* its chain and its children: the reduction waits for them all */
    uint32_t input_count;
    EdgeHandle outputs[3]; /* the same, downward */
} Junction;

static void add_branch(Junction *junction, EdgeHandle up, EdgeHandle down)
{
    junction->inputs[junction->input_count] = up;
    junction->outputs[junction->input_count++] = down;
}

static void add_chain(const Schedule *schedule, const Tree *tree, const GroupDomain *domain,
                      Junction *junction, uint32_t channel)
{
    EdgeHandle up = {0};
    EdgeHandle down = {0};
    for (uint32_t step = domain->size - 1; step > 0; step--) {
        const uint32_t lower = group_domain_step(domain, junction->gateway, step);
        const uint32_t upper = group_domain_step(domain, junction->gateway, step - 1);
        const EdgeHandle next_up = edge_add(schedule, &tree->nvlink, lower, upper, channel);
        const EdgeHandle next_down = edge_add(schedule, &tree->nvlink, upper, lower, channel);
        edge_depend(schedule, up, next_up, 0);
        edge_depend(schedule, next_down, down, 0);
        up = next_up;
        down = next_down;
    }
    add_branch(junction, up, down);
}

static void add_tree(const Schedule *schedule, const Tree *tree, uint32_t lane, uint32_t half)
{
    const GroupLayout *layout = schedule->layout;
    const uint32_t count = layout->domain_count;
    const uint32_t channel = lane * TREES + half;
    g_autofree Junction *junctions = g_new0(Junction, count);
    g_autofree EdgeHandle *ups = g_new0(EdgeHandle, count);
    g_autofree EdgeHandle *downs = g_new0(EdgeHandle, count);
    for (uint32_t node = 0; node < count; node++) {
        const uint32_t domain = domain_of(node, count, half);
        junctions[node].gateway = group_layout_gateway(layout, domain, lane, tree->channels.lanes);
        if (tree->chains) {
            add_chain(schedule, tree, &layout->domains[domain], &junctions[node], channel);
        }
    }
    for (uint32_t node = 1; node < count; node++) {
        Junction *parent = &junctions[parent_of(node, count)];
        const uint32_t own = junctions[node].gateway;
        ups[node] = edge_add(schedule, &tree->fabric, own, parent->gateway, channel);
        downs[node] = edge_add(schedule, &tree->fabric, parent->gateway, own, channel);
        add_branch(parent, ups[node], downs[node]);
    }
    for (uint32_t node = 0; node < count; node++) {
        const Junction *junction = &junctions[node];
        for (uint32_t branch = 0; branch < junction->input_count; branch++) {
            edge_depend(schedule, junction->inputs[branch], ups[node], 0);
            edge_depend(schedule, downs[node], junction->outputs[branch], 0);
            for (uint32_t other = 0; node == 0 && other < junction->input_count; other++) {
                edge_depend(schedule, junction->inputs[branch], junction->outputs[other], 0);
            }
        }
    }
}

/* From the member that is farthest from a root, to that root. */
static double climb_ps(const Schedule *schedule, const Tree *tree)
{
    const GroupLayout *layout = schedule->layout;
    const uint32_t count = layout->domain_count;
    const double fabric_ps = edge_hop_ps(schedule, &tree->fabric);
    const double nvlink_ps = tree->chains ? edge_hop_ps(schedule, &tree->nvlink) : 0;
    if (layout->smallest_domain == layout->largest_domain) {
        /* No node is deeper than node 1. */
        return depth_of(MIN(1, count - 1), count) * fabric_ps +
               (layout->largest_domain - 1) * nvlink_ps;
    }
    double longest_ps = 0;
    for (uint32_t node = 0; node < count; node++) {
        const uint32_t size = MAX(layout->domains[domain_of(node, count, 0)].size,
                                  layout->domains[domain_of(node, count, 1)].size);
        longest_ps = fmax(longest_ps, depth_of(node, count) * fabric_ps + (size - 1) * nvlink_ps);
    }
    return longest_ps;
}

/* local_bytes_per_s is the most that a domain all-reduces a second. */
static CollectiveCost build_tree(const Schedule *schedule, bool chains, double local_bytes_per_s)
{
    const GroupLayout *layout = schedule->layout;
    Tree tree = {.channels = schedule_channels(schedule, schedule->protocol->channel_bytes),
                 .chains = chains};
    const uint32_t lanes = tree.channels.lanes;
    /* The busiest NIC has a parent and two children in one tree, and a parent in the other. */
    const uint32_t nic_edges = MIN(layout->domain_count, 4);
    double rate = local_bytes_per_s / lanes / TREES;
    /* The channel of a chain both reduces and broadcasts; with NVLS, other channels do that. */
    rate = fmin(rate, tree.channels.lane_bytes_per_s / TREES / (chains ? 2 : 1));
    if (schedule_spans_domains(schedule)) {
        rate = fmin(rate, schedule_link_bytes_per_s(schedule, PATH_FABRIC) / nic_edges);
    }
    rate *= schedule->config->tree_efficiency;

    const uint32_t depth =
        g_bit_storage(layout->domain_count - 1) + (chains ? layout->largest_domain - 1 : 0);
    const int64_t chunks =
        schedule_pipeline_chunks(schedule, &tree.channels, 2 * depth * CHUNKS_PER_HOP);
    const double bytes = schedule_wire_bytes(schedule) / lanes / TREES;
    const uint32_t connections = MAX(1, tree.channels.connections / TREES);
    tree.fabric = edge_new(schedule, PATH_FABRIC, connections, bytes, chunks, rate);
    tree.nvlink = edge_new(schedule, PATH_SCALE_UP, 1, bytes, chunks, rate);
    for (uint32_t index = 0; schedule->plan != NULL && index < lanes * TREES; index++) {
        add_tree(schedule, &tree, index / TREES, index % TREES);
    }

    const Edge *slowest = schedule_spans_domains(schedule) ? &tree.fabric : &tree.nvlink;
    CollectiveCost cost =
        cost_of_run(2 * climb_ps(schedule, &tree) + edge_busy_ps(slowest) - edge_chunk_ps(slowest),
                    edge_busy_ps(slowest));
    cost.streaming = true;
    cost.scale_up_bytes =
        tree.nvlink.bytes * lanes * TREES * (chains ? MIN(layout->largest_domain - 1, 2) : 1);
    if (schedule_spans_domains(schedule)) {
        const int64_t edge_bytes = edge_total_bytes(&tree.fabric);
        cost.nic_bytes = edge_bytes * nic_edges;
        cost.fabric_bytes = edge_bytes * 2 * (layout->domain_count - 1) * lanes * TREES;
        cost.nic_flows = tree.fabric.flows * nic_edges;
    }
    return cost;
}

CollectiveCost tree_across_domains(const Schedule *schedule, double local_bytes_per_s)
{
    return build_tree(schedule, false, local_bytes_per_s);
}

static CollectiveCost build(const Schedule *schedule)
{
    /* A member in the middle of a chain sends every byte both up and down. */
    const uint32_t passes = MIN(schedule->layout->largest_domain - 1, 2);
    const double link_bytes_per_s = schedule_link_bytes_per_s(schedule, PATH_SCALE_UP);
    return build_tree(schedule, true, passes == 0 ? INFINITY : link_bytes_per_s / passes);
}

static Fit fit(const Schedule *schedule)
{
    if (schedule->collective->kind != COLLECTIVE_ALL_REDUCE) {
        return FIT_NEVER;
    }
    return schedule_spans_domains(schedule) ? FIT_AUTOMATIC : FIT_ON_REQUEST;
}

const Algorithm tree_algorithm = {.kind = ALGORITHM_TREE, .fit = fit, .build = build};
