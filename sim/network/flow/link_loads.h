/* What an operation asks of the links. A link is a port of the topology or, after those, one
 * direction of a GPU's NVLink. */
#ifndef WEFT_NETWORK_FLOW_LINK_LOADS_H
#define WEFT_NETWORK_FLOW_LINK_LOADS_H

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint32_t link;
    float ps_per_byte; /* of the link's time, for each byte that the operation sends in all */
} LinkLoad;

typedef struct {
    uint32_t count;
    float peak_ps_per_byte;
    LinkLoad links[];
} LinkLoads;

/* The caller frees it with g_free. */
static inline LinkLoads *link_loads_new(const LinkLoad *links, uint32_t count)
{
    LinkLoads *loads = g_malloc(sizeof(LinkLoads) + count * sizeof(LinkLoad));
    loads->count = count;
    loads->peak_ps_per_byte = 0;
    for (uint32_t i = 0; i < count; i++) {
        loads->links[i] = links[i];
        loads->peak_ps_per_byte = MAX(loads->peak_ps_per_byte, links[i].ps_per_byte);
    }
    return loads;
}

/* Adds the time that these bytes take on each link. `loads` may be NULL. */
static inline void link_loads_add_busy(const LinkLoads *loads, double bytes, double *busy_ps)
{
    for (uint32_t i = 0; loads != NULL && i < loads->count; i++) {
        busy_ps[loads->links[i].link] += bytes * loads->links[i].ps_per_byte;
    }
}

#endif
