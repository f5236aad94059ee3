/* A plain edge list: a link a line, "NAME NAME [RATE [DELAY]]", under an optional header row.
 * Names such as h3, host3, gpu3 or nic3 are hosts; where there are none, the nodes with one link
 * are. Hosts and switches are each numbered in the natural order of their names. */
#include "topology/fabric_file.h"

#include "core/text.h"

#include <string.h>

typedef enum { FROM, TO, RATE, DELAY, COLUMN_COUNT } Column;

typedef struct {
    const char *name;
    Column column;
    double unit; /* of a bare number: Gb/s or ps */
} Heading;

static const Heading headings[] = {
    {"from", FROM, 0},
    {"source", FROM, 0},
    {"src", FROM, 0},
    {"node_a", FROM, 0},
    {"to", TO, 0},
    {"target", TO, 0},
    {"destination", TO, 0},
    {"dst", TO, 0},
    {"node_b", TO, 0},
    {"gbps", RATE, 1},
    {"rate", RATE, 1},
    {"bandwidth", RATE, 1},
    {"rate_gbps", RATE, 1},
    {"link_gbps", RATE, 1},
    {"bandwidth_gbps", RATE, 1},
    {"delay", DELAY, 1e3},
    {"delay_ns", DELAY, 1e3},
    {"delay_us", DELAY, 1e6},
    {"latency", DELAY, 1e3},
    {"latency_ns", DELAY, 1e3},
    {"latency_us", DELAY, 1e6},
};

typedef struct {
    char *name; /* lower case */
    uint32_t degree;
    uint32_t number; /* among hosts or switches */
    bool is_host;
} Node;

typedef struct {
    Node *ends[2];
    FileLink link;
    uint32_t line;
} Edge;

typedef struct {
    uint32_t place[COLUMN_COUNT]; /* on a line; past its end if absent */
    double unit[COLUMN_COUNT];
    uint32_t width;
    bool has_header;
    GHashTable *node_of_name;
    GPtrArray *nodes;
    GArray *edges;
} List;

static void node_free(gpointer node)
{
    g_free(((Node *)node)->name);
    g_free(node);
}

static const Heading *find_heading(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++) {
        if (text_same_name(headings[i].name, word)) {
            return &headings[i];
        }
    }
    return NULL;
}

static bool is_header(const WordReader *reader)
{
    return find_heading(word_at(reader, 0)) != NULL && find_heading(word_at(reader, 1)) != NULL;
}

static bool read_header(List *list, const WordReader *reader, GError **error)
{
    memset(list->place, 0xff, sizeof list->place);
    list->width = reader->words->len;
    list->has_header = true;
    for (uint32_t i = 0; i < list->width; i++) {
        const Heading *heading = find_heading(word_at(reader, i));
        if (heading == NULL || list->place[heading->column] < i) {
            return fail_input(
                error,
                "the column \"%.40s\" is unknown or repeated: they are from, to, gbps "
                "and delay_ns",
                word_at(reader, i));
        }
        list->place[heading->column] = i;
        list->unit[heading->column] = heading->unit;
    }
    return MAX(list->place[FROM], list->place[TO]) < list->width ||
           fail_input(error, "the header needs the columns from and to");
}

static Node *node_named(List *list, const char *word)
{
    g_autofree char *name = g_ascii_strdown(word, -1);
    Node *node = g_hash_table_lookup(list->node_of_name, name);
    if (node == NULL) {
        node = g_new0(Node, 1);
        node->name = g_steal_pointer(&name);
        g_ptr_array_add(list->nodes, node);
        g_hash_table_insert(list->node_of_name, node->name, node);
    }
    node->degree++;
    return node;
}

static bool read_edge(List *list, const WordReader *reader, GError **error)
{
    uint32_t width = reader->words->len;
    width -= strcmp(word_at(reader, width - 1), "{}") == 0; /* NetworkX's empty attributes */
    if (list->has_header && width != list->width) {
        return fail_input(error, "it has %u values, but the header has %u", width, list->width);
    }
    if (width < 2 || width > list->width) {
        return fail_input(error, "a link is \"NAME NAME [RATE [DELAY]]\", as in \"h0 leaf0 400Gbps "
                                 "50ns\"");
    }
    if (list->edges->len == FILE_LINKS_MAX) {
        return fail_input(error, "more than the limit of %d links", FILE_LINKS_MAX);
    }
    Edge edge = {.line = reader->line};
    if ((list->place[RATE] < width &&
         !fabric_file_rate(word_at(reader, list->place[RATE]), list->unit[RATE], &edge.link.gbps,
                           error)) ||
        (list->place[DELAY] < width &&
         !fabric_file_delay(word_at(reader, list->place[DELAY]), list->unit[DELAY],
                            &edge.link.delay_ps, error))) {
        return false;
    }
    edge.ends[0] = node_named(list, word_at(reader, list->place[FROM]));
    edge.ends[1] = node_named(list, word_at(reader, list->place[TO]));
    g_array_append_val(list->edges, edge);
    return edge.ends[0] != edge.ends[1] ||
           fail_input(error, "\"%.40s\" is linked to itself", edge.ends[0]->name);
}

static bool names_a_host(const char *name)
{
    static const char *const prefixes[] = {"h", "host", "gpu", "nic"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i])) {
            const char *rest = name + strlen(prefixes[i]);
            if (g_ascii_isdigit(rest[strspn(rest, "-_")])) {
                return true;
            }
        }
    }
    return false;
}

/* Runs of digits compare as numbers, so h2 comes before h10. */
static int compare_naturally(gconstpointer first, gconstpointer second)
{
    const char *a = (*(Node *const *)first)->name;
    const char *b = (*(Node *const *)second)->name;
    while (*a != '\0' || *b != '\0') {
        size_t length = 1;
        if (g_ascii_isdigit(*a) && g_ascii_isdigit(*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, "0123456789");
            const size_t other = strspn(b, "0123456789");
            if (length != other) {
                return length < other ? -1 : 1;
            }
        }
        const int order = strncmp(a, b, length);
        if (order != 0) {
            return order;
        }
        a += length;
        b += length;
    }
    return 0;
}

static void number_nodes(const List *list, FabricFile *file)
{
    g_ptr_array_sort(list->nodes, compare_naturally);
    bool by_name = false;
    for (guint i = 0; i < list->nodes->len; i++) {
        by_name |= names_a_host(((Node *)list->nodes->pdata[i])->name);
    }
    for (guint i = 0; i < list->nodes->len; i++) {
        Node *node = list->nodes->pdata[i];
        node->is_host = by_name ? names_a_host(node->name) : node->degree == 1;
        node->number = node->is_host ? file->host_count++ : file->switch_count++;
    }
}

static bool add_links(const List *list, FabricFile *file, GError **error)
{
    if (file->host_count < 2) {
        return fail_input(error, "it has fewer than two hosts: name them h0, h1 and so on");
    }
    for (guint i = 0; i < list->edges->len; i++) {
        Edge edge = g_array_index(list->edges, Edge, i);
        const bool swap = edge.ends[1]->is_host;
        const Node *first = edge.ends[swap];
        const Node *second = edge.ends[!swap];
        if (second->is_host) {
            return fail_input(error,
                              "line %u: \"%.40s\" and \"%.40s\" are both hosts, and a host "
                              "links only to switches",
                              edge.line, second->name, first->name);
        }
        edge.link.a = first->number;
        edge.link.b = second->number;
        edge.link.to_host = first->is_host;
        g_array_append_val(file->links, edge.link);
    }
    return true;
}

bool edge_list_read(WordReader *reader, FabricFile *file, GError **error)
{
    g_autoptr(GHashTable) node_of_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(node_free);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    List list = {.place = {FROM, TO, RATE, DELAY},
                 .unit = {[RATE] = 1, [DELAY] = PS_PER_NS},
                 .width = COLUMN_COUNT,
                 .node_of_name = node_of_name,
                 .nodes = nodes,
                 .edges = edges};
    do {
        if (is_header(reader) ? !read_header(&list, reader, error)
                              : !read_edge(&list, reader, error)) {
            g_prefix_error(error, "line %u: ", reader->line);
            return false;
        }
    } while (word_reader_next(reader));
    number_nodes(&list, file);
    return add_links(&list, file, error);
}
