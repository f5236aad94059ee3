/* All that the replays of one step with fluids share: its traffic, the classes that fare alike, and
 * the operation that each collective is on each class. */
#ifndef WEFT_NETWORK_FLOW_FLOW_MODEL_H
#define WEFT_NETWORK_FLOW_FLOW_MODEL_H

#include "network/flow/changing_fabric.h"
#include "network/flow/symmetry.h"

typedef struct {
    const JobIndex *job_index;
    FlowTraffic *traffic;   /* before any fault of faults.events */
    ChangingFabric *fabric; /* with a FlowTraffic in each state; NULL if no link changes */
    Symmetry *symmetry;
    size_t *first_operation;    /* by class of groups */
    FluidOperation *operations; /* by class and spec; filled when first needed */
    size_t operation_count;
} FlowModel;

FlowModel *flow_model_new(const JobIndex *job_index, GError **error);
void flow_model_free(FlowModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowModel, flow_model_free)

/* One like the model's own, whose states no replay frees. */
ChangingFabric *flow_model_new_fabric(const JobIndex *job_index);

/* Makes every group a class of its own, as they are from the start where links change or corrupt
 * packets. Returns whether that changed the classes. */
bool flow_model_part_groups(FlowModel *model);

static inline size_t flow_model_index(const FlowModel *model, uint32_t group_class, uint32_t spec)
{
    return model->first_operation[group_class] + spec;
}

static inline const CollectiveCost *flow_model_cost(const FlowModel *model, uint32_t group_class,
                                                    uint32_t spec)
{
    const uint32_t group = model->symmetry->classes->groups.first[group_class];
    return &model->job_index->groups[group].costs[spec];
}

/* Of a collective that crosses the fabric. */
const FluidOperation *flow_model_operation(FlowModel *model, uint32_t group_class, uint32_t spec);

#endif
