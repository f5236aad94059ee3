#include "core/collective_kind.h"

#include <stddef.h>

const char *const collective_kind_names[] = {
    "all_reduce", "reduce_scatter", "all_gather", "all_to_all", "broadcast",
    "reduce",     "send",           "sendrecv",   NULL,
};
