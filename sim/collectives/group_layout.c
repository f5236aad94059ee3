#include "collectives/group_layout.h"

#include <stdbool.h>
#include <stdlib.h>

typedef struct {
    uint32_t domain_order;
    uint32_t gpu;
    uint32_t member;
} Seat;

static int compare_seats(const void *left, const void *right)
{
    const Seat *a = left;
    const Seat *b = right;
    if (a->domain_order != b->domain_order) {
        return a->domain_order < b->domain_order ? -1 : 1;
    }
    return (a->gpu > b->gpu) - (a->gpu < b->gpu);
}

static void sort_members(GroupLayout *layout, const uint32_t *gpus)
{
    g_autoptr(GHashTable) order_of_domain = g_hash_table_new(NULL, NULL);
    g_autofree Seat *seats = g_new(Seat, layout->size);
    bool sorted = true;
    for (uint32_t member = 0; member < layout->size; member++) {
        void *domain = GUINT_TO_POINTER(server_domain_of_gpu(&layout->server, gpus[member]));
        uint32_t order = GPOINTER_TO_UINT(g_hash_table_lookup(order_of_domain, domain));
        if (order == 0) {
            order = member + 1;
            g_hash_table_insert(order_of_domain, domain, GUINT_TO_POINTER(order));
        }
        seats[member] = (Seat){order, gpus[member], member};
        sorted = sorted && (member == 0 || compare_seats(&seats[member - 1], &seats[member]) < 0);
    }
    if (!sorted) {
        qsort(seats, layout->size, sizeof *seats, compare_seats);
    }
    for (uint32_t position = 0; position < layout->size; position++) {
        layout->gpus[position] = seats[position].gpu;
        layout->members[position] = seats[position].member;
    }
}

static void list_members(GroupLayout *layout, const uint32_t *gpus)
{
    for (uint32_t member = 0; member < layout->size; member++) {
        if (member > 0 && gpus[member] < gpus[member - 1]) {
            sort_members(layout, gpus);
            return;
        }
        layout->gpus[member] = gpus[member];
        layout->members[member] = member;
    }
}

static GroupDomain read_domain(GroupLayout *layout, uint32_t first)
{
    const uint32_t id = server_domain_of_gpu(&layout->server, layout->gpus[first]);
    GroupDomain domain = {.first = first};
    uint32_t on_nic = 0;
    for (uint32_t position = first;
         position < layout->size &&
         server_domain_of_gpu(&layout->server, layout->gpus[position]) == id;
         position++) {
        layout->hosts[position] = server_host_of_gpu(&layout->server, layout->gpus[position]);
        if (position == first || layout->hosts[position] != layout->hosts[position - 1]) {
            domain.nics++;
            on_nic = 0;
        }
        on_nic++;
        layout->most_on_a_nic = MAX(layout->most_on_a_nic, on_nic);
        domain.size++;
    }
    return domain;
}

GroupLayout *group_layout_new(const Server *server, const uint32_t *gpus, uint32_t size)
{
    GroupLayout *layout = g_new(GroupLayout, 1);
    *layout = (GroupLayout){.server = *server,
                            .size = size,
                            .gpus = g_new(uint32_t, size),
                            .hosts = g_new(uint32_t, size),
                            .members = g_new(uint32_t, size),
                            .domains = g_new(GroupDomain, size),
                            .smallest_domain = size,
                            .fewest_nics = size};
    list_members(layout, gpus);
    for (uint32_t first = 0; first < size;) {
        const GroupDomain domain = read_domain(layout, first);
        layout->domains[layout->domain_count++] = domain;
        layout->smallest_domain = MIN(layout->smallest_domain, domain.size);
        layout->largest_domain = MAX(layout->largest_domain, domain.size);
        layout->fewest_nics = MIN(layout->fewest_nics, domain.nics);
        first += domain.size;
    }
    return layout;
}

void group_layout_free(GroupLayout *layout)
{
    if (layout != NULL) {
        g_free(layout->gpus);
        g_free(layout->hosts);
        g_free(layout->members);
        g_free(layout->domains);
        g_free(layout);
    }
}

uint32_t group_layout_gateway(const GroupLayout *layout, uint32_t domain, uint32_t lane,
                              uint32_t lanes)
{
    const GroupDomain *own = &layout->domains[domain];
    /* Spread over the domain, unless a smaller one must find the same rails in it. */
    const bool alike = layout->smallest_domain == layout->largest_domain;
    uint32_t nics_to_skip = alike ? lane * own->nics / lanes : lane;
    uint32_t position = own->first;
    while (nics_to_skip > 0) {
        position++;
        nics_to_skip -= layout->hosts[position] != layout->hosts[position - 1];
    }
    return position;
}
