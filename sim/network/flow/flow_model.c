#include "network/flow/flow_model.h"

#include "network/config.h"
#include "topology/fault_schedule.h"

static uint32_t spec_count(const FlowModel *model, uint32_t group_class)
{
    const uint32_t group = model->symmetry->classes->groups.first[group_class];
    return job_index_comm_of_group(model->job_index, group)->specs->len;
}

static void set_symmetry(FlowModel *model, Symmetry *symmetry)
{
    const uint32_t class_count = symmetry->classes->groups.count;
    *model = (FlowModel){model->job_index, model->traffic, model->fabric, symmetry,
                         g_new(size_t, class_count + 1)};
    for (uint32_t number = 0; number < class_count; number++) {
        model->first_operation[number] = model->operation_count;
        model->operation_count += spec_count(model, number);
    }
    model->operations = g_new0(FluidOperation, model->operation_count + 1);
}

static void clear_symmetry(FlowModel *model)
{
    symmetry_free(model->symmetry);
    g_free(model->first_operation);
    g_free(model->operations);
}

static void *make_traffic(const void *job_index, const Topology *topology)
{
    return flow_traffic_new(job_index, topology, TRAFFIC_MAY_BE_CUT | TRAFFIC_BY_PORT, NULL);
}

ChangingFabric *flow_model_new_fabric(const JobIndex *job_index)
{
    const TrafficMaker maker = {make_traffic, (GDestroyNotify)flow_traffic_free, job_index};
    return changing_fabric_new(&job_index->set.network, maker);
}

FlowModel *flow_model_new(const JobIndex *job_index, GError **error)
{
    const NetworkSpec *network = &job_index->set.network;
    const bool changes = fault_schedule_changes_links(network->topology->faults);
    FlowTraffic *traffic =
        flow_traffic_new(job_index, network->topology, changes ? TRAFFIC_BY_PORT : 0, error);
    if (traffic == NULL) {
        return NULL;
    }
    FlowModel *model = g_new(FlowModel, 1);
    *model = (FlowModel){job_index, traffic, flow_model_new_fabric(job_index)};
    set_symmetry(model, changes ? symmetry_new_discrete(job_index, traffic)
                                : symmetry_new(job_index, traffic, network->config->loss_rate > 0));
    return model;
}

bool flow_model_part_groups(FlowModel *model)
{
    if (model->symmetry->classes->groups.count == model->job_index->group_count) {
        return false;
    }
    clear_symmetry(model);
    set_symmetry(model, symmetry_new(model->job_index, model->traffic, true));
    return true;
}

void flow_model_free(FlowModel *model)
{
    flow_traffic_free(model->traffic);
    g_clear_pointer(&model->fabric, changing_fabric_free);
    clear_symmetry(model);
    g_free(model);
}

const FluidOperation *flow_model_operation(FlowModel *model, uint32_t group_class, uint32_t spec)
{
    FluidOperation *operation = &model->operations[flow_model_index(model, group_class, spec)];
    if (operation->fluid.loads == NULL) {
        const uint32_t group = model->symmetry->classes->groups.first[group_class];
        g_autoptr(TransferPlan) plan = job_index_plan(model->job_index, group, spec);
        *operation = flow_traffic_operation(model->traffic, group, spec, plan, 1);
        const uint32_t routing = flow_traffic_routing(model->traffic, group, spec);
        FluidSpec *fluid = &operation->fluid;
        if (model->symmetry->loads->len > 0) {
            fluid->loads = symmetry_loads(model->symmetry, group_class, routing);
            fluid->other_loads = fluid->other_loads == NULL
                                     ? NULL
                                     : symmetry_loads(model->symmetry, group_class, routing + 1);
        }
    }
    return operation;
}
