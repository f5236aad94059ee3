/* Nodes of a graph that wait their turn: the earliest comes first, then the lowest index. */
#ifndef WEFT_WORKLOAD_IMPORT_READY_LIST_H
#define WEFT_WORKLOAD_IMPORT_READY_LIST_H

#include <glib.h>
#include <stdint.h>

/* `times` has an entry for each node, which must not change while the node is listed. */
static inline gint ready_list_compare(gconstpointer left, gconstpointer right, gpointer times)
{
    const uint32_t a = GPOINTER_TO_UINT(left);
    const uint32_t b = GPOINTER_TO_UINT(right);
    const double *time = times;
    if (time[a] != time[b]) {
        return time[a] < time[b] ? -1 : 1;
    }
    return (a > b) - (a < b);
}

static inline GTree *ready_list_new(double *times)
{
    return g_tree_new_with_data(ready_list_compare, times);
}

static inline void ready_list_add(GTree *ready, uint32_t node)
{
    g_tree_insert(ready, GUINT_TO_POINTER(node), NULL);
}

static inline uint32_t ready_list_take(GTree *ready)
{
    gpointer key = g_tree_node_key(g_tree_node_first(ready));
    g_tree_remove(ready, key);
    return GPOINTER_TO_UINT(key);
}

#endif
