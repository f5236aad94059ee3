/* The keys that describe a model, and their checks. */
#include "workload/model.h"

#define FIELD(name) offsetof(Model, name)

/* With these, no count of parameters overflows before model_resolve has bounded their product. */
#define MAX_LAYERS 4096
#define MAX_WIDTH (1 << 20)
#define MAX_HEADS 4096
#define MAX_EXPERTS 65536
#define MAX_TOP_K 256
#define MAX_DRAWN_LOADS (1 << 20)
#define MAX_VOCAB (1 << 24)
#define MAX_PARAMETERS 1e15
#define MAX_LIST_ITEMS 64
#define USUAL_NODE_RANKS 8

const char *const model_kind_names[] = {"transformer", "resnet", "dlrm", "traffic", NULL};
static const char *const norm_names[] = {"rms", "layer", NULL};
static const char *const dispatcher_names[] = {"all-to-all", "all-gather", "by-node", NULL};

static const Param params[] = {
    {"model.name", PARAM_TEXT, FIELD(name), NULL, 0, 0, NULL, "What results call the model."},
    {"model.kind", PARAM_CHOICE, FIELD(kind), "transformer", 0, 0, model_kind_names,
     "Which generator makes the trace; traffic is a job that only communicates."},
    {"model.layers", PARAM_INT, FIELD(layers), NULL, 1, MAX_LAYERS, NULL, "Transformer layers."},
    {"model.hidden", PARAM_INT, FIELD(hidden), NULL, 1, MAX_WIDTH, NULL, "The hidden size."},
    {"model.ffn", PARAM_INT, FIELD(ffn), "auto", 1, 4 * MAX_WIDTH, NULL,
     "The width of a dense MLP; auto is four times the hidden size."},
    {"model.heads", PARAM_INT, FIELD(heads), NULL, 1, MAX_HEADS, NULL, "Attention heads."},
    {"model.kv_heads", PARAM_INT, FIELD(kv_heads), "auto", 1, MAX_HEADS, NULL,
     "Key and value heads, fewer in grouped-query attention; auto is one for each head."},
    {"model.head_dim", PARAM_INT, FIELD(head_dim), "auto", 1, MAX_WIDTH, NULL,
     "The size of a head, less model.rope_dim; auto is hidden / heads."},
    {"model.vocab", PARAM_INT, FIELD(vocab), NULL, 1, MAX_VOCAB, NULL,
     "The vocabulary, before it is padded to a multiple of 128 x TP."},
    {"model.positions", PARAM_INT, FIELD(positions), "0", 0, MAX_VOCAB, NULL,
     "Rows of a learned position table; 0 for none."},
    {"model.window", PARAM_INT, FIELD(window), "0", 0, INT32_MAX, NULL,
     "The sliding window of attention in every layer; 0 for the whole sequence."},
    {"model.gated_mlp", PARAM_BOOL, FIELD(gated_mlp), "false", 0, 0, NULL,
     "Three matrices in an MLP (SwiGLU) rather than two."},
    {"model.tied_embeddings", PARAM_SWITCH, FIELD(tied_embeddings), "auto", 0, 0, NULL,
     "The output layer shares the embedding's weights; auto is true unless the MLP is gated."},
    {"model.norm", PARAM_CHOICE, FIELD(norm), "rms", 0, 0, norm_names,
     "RMS norm has a scale; layer norm also has a bias."},
    {"model.qkv_bias", PARAM_BOOL, FIELD(qkv_bias), "false", 0, 0, NULL,
     "Queries, keys and values have biases."},
    {"model.output_bias", PARAM_BOOL, FIELD(output_bias), "false", 0, 0, NULL,
     "Attention's output projection has a bias."},
    {"model.mlp_bias", PARAM_BOOL, FIELD(mlp_bias), "false", 0, 0, NULL,
     "MLPs and experts have biases."},
    {"model.kv_lora_rank", PARAM_INT, FIELD(kv_lora_rank), "0", 0, MAX_WIDTH, NULL,
     "The rank of compressed keys and values; above 0 it selects latent attention."},
    {"model.q_lora_rank", PARAM_INT, FIELD(q_lora_rank), "0", 0, MAX_WIDTH, NULL,
     "Latent attention: the rank of compressed queries; 0 leaves them whole."},
    {"model.rope_dim", PARAM_INT, FIELD(rope_dim), "0", 0, MAX_WIDTH, NULL,
     "Latent attention: the rotary part of a query or key head."},
    {"model.value_dim", PARAM_INT, FIELD(value_dim), "auto", 1, MAX_WIDTH, NULL,
     "The size of a value head; auto is model.head_dim."},

    {"moe.experts", PARAM_INT, FIELD(moe.experts), "0", 0, MAX_EXPERTS, NULL,
     "Routed experts in place of each MLP; 0 for a dense model."},
    {"moe.top_k", PARAM_INT, FIELD(moe.top_k), "auto", 0, MAX_TOP_K, NULL,
     "Experts that each token visits; auto is 2, as in Megatron-LM."},
    {"moe.ffn", PARAM_INT, FIELD(moe.ffn), "auto", 0, 4 * MAX_WIDTH, NULL,
     "The width of one expert; auto is model.ffn."},
    {"moe.shared_ffn", PARAM_INT, FIELD(moe.shared_ffn), "0", 0, 4 * MAX_WIDTH, NULL,
     "The total width of the shared experts, which every token visits."},
    {"moe.dense_layers", PARAM_INT, FIELD(moe.dense_layers), "0", 0, MAX_LAYERS, NULL,
     "Dense layers before the first that has experts."},
    {"moe.layer_freq", PARAM_INT, FIELD(moe.layer_freq), "1", 1, MAX_LAYERS, NULL,
     "From there on, one layer in this many has experts."},
    {"moe.skip_layers", PARAM_INT_LIST, FIELD(moe.skip_layers), NULL, 0, MAX_LAYERS, NULL,
     "Further layers, counted from 0, that stay dense."},
    {"moe.skew", PARAM_REAL, FIELD(moe.skew), "0", 0, 10, NULL,
     "The spread of the experts' loads: standard deviation over mean of a seeded log-normal."},
    {"moe.capacity_factor", PARAM_REAL, FIELD(moe.capacity_factor), "0", 0, 1000, NULL,
     "An expert takes at most this many times the mean load and drops the rest; 0 drops none."},
    {"moe.pad_to_capacity", PARAM_BOOL, FIELD(moe.pad_to_capacity), "false", 0, 0, NULL,
     "Every expert's input is padded to its capacity."},
    {"moe.dispatcher", PARAM_CHOICE, FIELD(moe.dispatcher), "all-to-all", 0, 0, dispatcher_names,
     "Tokens go to their experts alone; are gathered by every rank of the expert group; or, as in "
     "DeepEP, go once to each node that needs them and fan out there."},
    {"moe.node_ranks", PARAM_INT, FIELD(moe.node_ranks), "auto", 0, MAX_EXPERTS, NULL,
     "The neighbouring EP ranks that the by-node dispatcher takes for one node; auto is 8."},
    {"moe.node_limit", PARAM_INT, FIELD(moe.node_limit), "0", 0, MAX_EXPERTS, NULL,
     "The router keeps a token's experts on at most this many nodes, which saves the by-node "
     "dispatcher copies; 0 for no limit."},

    {"resnet.blocks", PARAM_INT_LIST, FIELD(resnet.blocks), NULL, 1, 1000, NULL,
     "Bottleneck blocks in each stage of a ResNet."},
    {"resnet.image_size", PARAM_INT, FIELD(resnet.image_size), NULL, 32, 16384, NULL,
     "The side of an image, in pixels."},
    {"resnet.classes", PARAM_INT, FIELD(resnet.classes), NULL, 1, MAX_VOCAB, NULL,
     "Outputs of the classifier."},

    {"dlrm.tables", PARAM_INT, FIELD(dlrm.tables), NULL, 1, 4096, NULL, "Embedding tables."},
    {"dlrm.rows", PARAM_INT64, FIELD(dlrm.rows), NULL, 1, 1e10, NULL, "Mean rows of a table."},
    {"dlrm.dim", PARAM_INT, FIELD(dlrm.dim), NULL, 1, 4096, NULL, "The size of an embedding."},
    {"dlrm.lookups", PARAM_INT, FIELD(dlrm.lookups), NULL, 1, 4096, NULL,
     "Rows summed for each sample and table."},
    {"dlrm.bottom_mlp", PARAM_INT_LIST, FIELD(dlrm.bottom_mlp), NULL, 1, MAX_WIDTH, NULL,
     "The dense features, then the widths of the MLP that they enter; the last is dlrm.dim."},
    {"dlrm.top_mlp", PARAM_INT_LIST, FIELD(dlrm.top_mlp), NULL, 1, MAX_WIDTH, NULL,
     "The widths of the MLP after the interaction."},

    {"traffic.collective", PARAM_CHOICE, FIELD(traffic.collective), "all_to_all", 0, 0,
     collective_kind_names, "What a traffic job runs over all its ranks; sendrecv is a shift."},
    {"traffic.bytes", PARAM_BYTES, FIELD(traffic.bytes), NULL, 1, 1e13, NULL,
     "One rank's whole buffer in each collective of a traffic job."},
    {"traffic.repeat", PARAM_INT, FIELD(traffic.repeat), "1", 1, 1e6, NULL,
     "Collectives in one step of a traffic job."},
    {"traffic.stride", PARAM_INT, FIELD(traffic.stride), "1", 1, INT32_MAX, NULL,
     "In a shift, each rank sends to the one this many further on."},
    {"traffic.gap_us", PARAM_US, FIELD(traffic.gap_ps), "0", 0, 1e7, NULL,
     "A traffic job's pause after each collective."},
};

const ParamTable model_params = {params, G_N_ELEMENTS(params)};

static bool require(bool given, const char *key, GError **error)
{
    return given || fail_input(error, "%s is missing: set it, or name a preset as the model", key);
}

static bool require_list(const IntList *list, uint32_t least, uint32_t most, const char *key,
                         GError **error)
{
    return (list->count >= least && list->count <= most) ||
           fail_input(error, "%s has %u items: give %u to %u", key, list->count, least, most);
}

static void fill(int32_t *value, int32_t fallback)
{
    *value = *value == PARAM_AUTO ? fallback : *value;
}

static bool has_moe_settings(const Moe *moe)
{
    return moe->top_k > 0 || moe->ffn > 0 || moe->shared_ffn > 0 || moe->dense_layers > 0 ||
           moe->layer_freq > 1 || moe->skip_layers.count > 0 || moe->skew > 0 ||
           moe->capacity_factor > 0 || moe->pad_to_capacity || moe->node_limit > 0 ||
           moe->dispatcher != DISPATCH_ALL_TO_ALL;
}

static bool check_moe_layers(const Model *model, GError **error)
{
    const IntList *skipped = &model->moe.skip_layers;
    for (uint32_t i = 0; i < skipped->count; i++) {
        if (skipped->values[i] >= model->layers) {
            return fail_input(error, "moe.skip_layers lists %d, but the layers run from 0 to %d",
                              skipped->values[i], model->layers - 1);
        }
    }
    for (int32_t layer = 0; layer < model->layers; layer++) {
        if (model_layer_is_moe(model, layer)) {
            return true;
        }
    }
    return fail_input(error,
                      "moe.dense_layers (%d) and moe.skip_layers leave none of the %d layers with "
                      "experts",
                      model->moe.dense_layers, model->layers);
}

static bool resolve_moe(Model *model, GError **error)
{
    Moe *moe = &model->moe;
    fill(&moe->top_k, MIN(2, moe->experts));
    fill(&moe->ffn, moe->experts > 0 ? model->ffn : 0);
    fill(&moe->node_ranks, moe->dispatcher == DISPATCH_BY_NODE ? USUAL_NODE_RANKS : 0);
    if ((moe->node_ranks > 0) != (moe->dispatcher == DISPATCH_BY_NODE)) {
        return fail_input(error,
                          "moe.node_ranks is %d with moe.dispatcher %s: it must be above 0 with "
                          "by-node, and 0 or auto with any other",
                          moe->node_ranks, dispatcher_names[moe->dispatcher]);
    }
    if (moe->experts == 0) {
        return !has_moe_settings(moe) ||
               fail_input(error, "moe.experts is 0, so the other moe keys would have no effect: "
                                 "set moe.experts or remove them");
    }
    if (moe->top_k < 1 || moe->top_k > moe->experts) {
        return fail_input(error, "moe.top_k (%d) must be from 1 to moe.experts (%d)", moe->top_k,
                          moe->experts);
    }
    if (moe->ffn < 1) {
        return fail_input(error, "moe.ffn is 0: give an expert's width, or leave it out");
    }
    if (moe->pad_to_capacity && moe->capacity_factor == 0) {
        return fail_input(error, "moe.pad_to_capacity needs a moe.capacity_factor above 0");
    }
    if (moe->skew > 0 && (int64_t)model->layers * moe->experts > MAX_DRAWN_LOADS) {
        return fail_input(error,
                          "with moe.skew, model.layers x moe.experts (%d x %d) may be at most %d",
                          model->layers, moe->experts, MAX_DRAWN_LOADS);
    }
    return check_moe_layers(model, error);
}

static bool resolve_attention(Model *model, GError **error)
{
    if (model->head_dim == PARAM_AUTO && model->hidden % model->heads != 0) {
        return fail_input(error,
                          "model.heads (%d) does not divide model.hidden (%d): change one, or set "
                          "model.head_dim",
                          model->heads, model->hidden);
    }
    fill(&model->head_dim, model->hidden / model->heads);
    fill(&model->value_dim, model->head_dim);
    fill(&model->kv_heads, model->heads);
    if (model->heads % model->kv_heads != 0) {
        return fail_input(error, "model.kv_heads (%d) must divide model.heads (%d)",
                          model->kv_heads, model->heads);
    }
    if (model->kv_lora_rank == 0 && (model->q_lora_rank > 0 || model->rope_dim > 0)) {
        return fail_input(error, "model.q_lora_rank and model.rope_dim belong to latent attention: "
                                 "set model.kv_lora_rank too");
    }
    if (model->kv_lora_rank > 0 && model->kv_heads != model->heads) {
        return fail_input(error,
                          "latent attention has keys and values for every head: remove "
                          "model.kv_heads (%d) or make it model.heads (%d)",
                          model->kv_heads, model->heads);
    }
    return true;
}

static bool check_size(const Model *model, GError **error)
{
    const LayerParameters dense = model_layer_parameters(model, false);
    const LayerParameters moe = model_layer_parameters(model, true);
    const double layer =
        (double)MAX(dense.sliced, moe.sliced) + (double)moe.expert * (double)model->moe.experts;
    return layer * model->layers <= MAX_PARAMETERS ||
           fail_input(error,
                      "the model has about %.3g parameters, and the limit is %g: check "
                      "model.layers, model.hidden, model.ffn and moe.experts",
                      layer * model->layers, MAX_PARAMETERS);
}

static bool resolve_transformer(Model *model, GError **error)
{
    if (!require(model->layers > 0, "model.layers", error) ||
        !require(model->hidden > 0, "model.hidden", error) ||
        !require(model->heads > 0, "model.heads", error) ||
        !require(model->vocab > 0, "model.vocab", error)) {
        return false;
    }
    fill(&model->ffn, 4 * model->hidden);
    fill(&model->tied_embeddings, !model->gated_mlp);
    return resolve_attention(model, error) && resolve_moe(model, error) && check_size(model, error);
}

static bool check_resnet(const Resnet *resnet, GError **error)
{
    return require_list(&resnet->blocks, 1, 5, "resnet.blocks", error) &&
           require(resnet->image_size > 0, "resnet.image_size", error) &&
           require(resnet->classes > 0, "resnet.classes", error);
}

static bool check_dlrm(const Dlrm *dlrm, GError **error)
{
    if (!require(dlrm->tables > 0, "dlrm.tables", error) ||
        !require(dlrm->rows > 0, "dlrm.rows", error) ||
        !require(dlrm->dim > 0, "dlrm.dim", error) ||
        !require(dlrm->lookups > 0, "dlrm.lookups", error) ||
        !require_list(&dlrm->bottom_mlp, 2, MAX_LIST_ITEMS, "dlrm.bottom_mlp", error) ||
        !require_list(&dlrm->top_mlp, 1, MAX_LIST_ITEMS, "dlrm.top_mlp", error)) {
        return false;
    }
    const int32_t last = dlrm->bottom_mlp.values[dlrm->bottom_mlp.count - 1];
    return last == dlrm->dim ||
           fail_input(error, "dlrm.bottom_mlp must end with dlrm.dim (%d), not with %d", dlrm->dim,
                      last);
}

static bool check_traffic(const Chatter *traffic, GError **error)
{
    if (traffic->collective == COLLECTIVE_SEND) {
        return fail_input(error, "traffic.collective send joins two ranks only: use sendrecv");
    }
    if (traffic->stride != 1 && traffic->collective != COLLECTIVE_SHIFT) {
        return fail_input(error, "traffic.stride needs traffic.collective sendrecv");
    }
    return require(traffic->bytes > 0, "traffic.bytes", error);
}

/* Refuses the keys of a kind of model other than the chosen one. */
static bool check_kind(const Model *model, GError **error)
{
    const Resnet *resnet = &model->resnet;
    const Dlrm *dlrm = &model->dlrm;
    const Chatter *traffic = &model->traffic;
    const bool described[] = {
        [MODEL_TRANSFORMER] = model->layers > 0 || model->hidden > 0 || model->heads > 0 ||
                              model->vocab > 0 || model->ffn > 0 || model->moe.experts > 0 ||
                              has_moe_settings(&model->moe),
        [MODEL_RESNET] = resnet->blocks.count > 0 || resnet->image_size > 0 || resnet->classes > 0,
        [MODEL_DLRM] = dlrm->tables > 0 || dlrm->rows > 0 || dlrm->dim > 0 || dlrm->lookups > 0 ||
                       dlrm->bottom_mlp.count > 0 || dlrm->top_mlp.count > 0,
        [MODEL_TRAFFIC] =
            traffic->bytes > 0 || traffic->repeat > 1 || traffic->stride > 1 || traffic->gap_ps > 0,
    };
    for (ModelKind kind = MODEL_TRANSFORMER; kind <= MODEL_TRAFFIC; kind++) {
        if (described[kind] && kind != model->kind) {
            return fail_input(error,
                              "model.kind is %s, but the setup has keys of the kind %s: remove "
                              "them or change the model",
                              model_kind_names[model->kind], model_kind_names[kind]);
        }
    }
    return true;
}

bool model_resolve(Model *model, GError **error)
{
    if (!check_kind(model, error)) {
        return false;
    }
    switch (model->kind) {
    case MODEL_RESNET:
        return check_resnet(&model->resnet, error);
    case MODEL_DLRM:
        return check_dlrm(&model->dlrm, error);
    case MODEL_TRAFFIC:
        return check_traffic(&model->traffic, error);
    default:
        return resolve_transformer(model, error);
    }
}
