#include "workload/layout.h"

int32_t layout_shard_ranks(const Layout *layout, int32_t replicas)
{
    if (layout->sharding == SHARD_NONE) {
        return 1;
    }
    /* Experts have fewer replicas than dense layers, and take the largest group that fits. */
    int32_t ranks = layout->shard_size == 0 ? replicas : MIN(layout->shard_size, replicas);
    while (replicas % ranks != 0) {
        ranks--;
    }
    return ranks;
}

/* Part `index` of `total` items cut into `parts`. The short parts are the last, the first, and
 * then those that follow the first, which hold the most activations. */
static LayerRange even_part(int32_t total, int32_t parts, int32_t index)
{
    const int32_t longest = (total + parts - 1) / parts;
    const int32_t shorts = longest * parts - total;
    const int32_t leading = MAX(0, shorts - 1);
    const bool is_short = index < leading || (shorts > 0 && index == parts - 1);
    return (LayerRange){index * longest - MIN(index, leading), longest - is_short};
}

static int32_t stage_layers(const Layout *layout, int32_t layers, int32_t stage)
{
    const int32_t first = layout->first_stage_layers;
    const int32_t last = layout->last_stage_layers;
    if (stage == 0 && first > 0) {
        return first;
    }
    if (stage == layout->pp - 1 && last > 0) {
        return last;
    }
    const int32_t free_stages = layout->pp - (first > 0) - (last > 0);
    return even_part(layers - first - last, free_stages, stage - (first > 0)).count;
}

LayerRange layout_chunk_layers(const Layout *layout, int32_t layers, int32_t stage, int32_t chunk)
{
    const int32_t index = chunk * layout->pp + stage;
    if (layout->first_stage_layers == 0 && layout->last_stage_layers == 0) {
        return even_part(layers, layout->pp * layout->vpp, index);
    }
    LayerRange range = {0, 0};
    for (int32_t i = 0; i <= index; i++) {
        const int32_t total = stage_layers(layout, layers, i % layout->pp);
        range.first += range.count;
        range.count = even_part(total, layout->vpp, i / layout->pp).count;
    }
    return range;
}
