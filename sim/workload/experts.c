#include "workload/experts.h"

#include "core/random.h"
#include "workload/layer.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

/* For each token and expert: the softmax, the choice, the balancing loss and the counts, in 32
 * bits and many small kernels. */
static const Sweep routing = {48, 24, 20};
/* For each element of a token's copies: a gather into another order. */
static const Sweep permutation = {4, 4, 2};

/* What one layer's loads mean for the ranks of an EP group, as multiples of the even load. */
typedef struct {
    double mean;
    double busiest;
    uint32_t shares;
} RankLoads;

/* Scales the loads to a mean of one, with none above `most`. */
static void normalize(double *loads, int32_t count, double most)
{
    for (bool clipped = true; clipped;) {
        double spare = count;
        double below = 0;
        for (int32_t i = 0; i < count; i++) {
            spare -= loads[i] == most ? most : 0;
            below += loads[i] == most ? 0 : loads[i];
        }
        clipped = false;
        for (int32_t i = 0; i < count; i++) {
            if (loads[i] != most) {
                loads[i] = MIN(most, loads[i] * spare / below);
                clipped |= loads[i] == most;
            }
        }
    }
}

void experts_draw_loads(const Moe *moe, uint64_t seed, int32_t layer, double *loads)
{
    if (!experts_are_uneven(moe)) {
        for (int32_t i = 0; i < moe->experts; i++) {
            loads[i] = experts_even_load(moe);
        }
        return;
    }
    Random random = random_stream(seed, "expert loads", (uint64_t)layer);
    const double sigma = sqrt(log1p(moe->skew * moe->skew));
    for (int32_t i = 0; i < moe->experts; i++) {
        loads[i] = exp(sigma * gsl_cdf_ugaussian_Pinv(fmax(random_unit(&random), DBL_EPSILON)));
    }
    /* A token visits an expert at most once. */
    normalize(loads, moe->experts, (double)moe->experts / moe->top_k);
    for (int32_t i = 0; i < moe->experts && moe->capacity_factor > 0; i++) {
        loads[i] = MIN(loads[i], moe->capacity_factor);
    }
}

static RankLoads load_ranks(Generator *generator, int32_t layer)
{
    const Moe *moe = &generator->workload->model.moe;
    const int32_t ranks = generator->workload->layout.ep;
    if (!experts_are_uneven(moe)) {
        return (RankLoads){experts_even_load(moe), experts_even_load(moe), 0};
    }
    const int32_t each = moe->experts / ranks;
    g_autofree double *loads = g_new0(double, (size_t)moe->experts);
    g_autofree double *shares = g_new0(double, (size_t)ranks);
    experts_draw_loads(moe, generator->seed, layer, loads);
    for (int32_t i = 0; i < moe->experts; i++) {
        shares[i / each] += loads[i] / each;
    }
    RankLoads result = {0};
    for (int32_t rank = 0; rank < ranks; rank++) {
        result.mean += shares[rank] / ranks;
        result.busiest = MAX(result.busiest, shares[rank]);
    }
    for (int32_t rank = 0; rank < ranks; rank++) {
        shares[rank] /= result.mean * ranks;
    }
    if (ranks > 1 && moe->dispatcher == DISPATCH_ALL_TO_ALL) {
        result.shares = trace_add_shares(generator->trace, shares, (uint32_t)ranks);
    }
    return result;
}

/* The copies of tokens that a rank sends out at the even load. */
static double copies(const Workload *workload)
{
    return layer_own_tokens(&workload->layout) * workload->model.moe.top_k;
}

static void add_sweep(Products *sum, const Gpu *gpu, Sweep sweep, double elements)
{
    sum->forward_s += gpu_memory_s(gpu, sweep.forward_bytes * elements, sweep.kernels);
    sum->input_s += gpu_memory_s(gpu, sweep.backward_bytes * elements, sweep.kernels);
}

/* All that a rank does between dispatch and combine. Its experts run as one grouped product. */
static Products expert_work(const Tape *tape, double load)
{
    const Workload *workload = tape->workload;
    const Model *model = &workload->model;
    const Layout *layout = &workload->layout;
    const double count = (double)model->moe.experts / layout->ep;
    const double rows = copies(workload) * layout->etp * load;
    const double width = (double)model->moe.ffn / layout->etp;
    const double up_width = (model->gated_mlp ? 2 : 1) * width;
    const bool fp8 = layer_is_fp8(layout);
    const Products up =
        tape_products(tape, (Matmul){rows / count, model->hidden, up_width, count, fp8, 0});
    const Products down =
        tape_products(tape, (Matmul){rows / count, width, model->hidden, count, fp8, 0});
    Products sum = {up.forward_s + down.forward_s, up.input_s + down.input_s,
                    up.weights_s + down.weights_s};
    add_sweep(&sum, &workload->gpu, layer_activation(workload), rows * width);
    if (count > 1 && model->moe.dispatcher == DISPATCH_ALL_TO_ALL && layout->ep * layout->etp > 1) {
        /* Tokens arrive in the order of their senders, and are sorted by expert and back. */
        add_sweep(&sum, &workload->gpu, permutation, rows * model->hidden);
        add_sweep(&sum, &workload->gpu, permutation, rows * model->hidden);
    }
    return sum;
}

/* The way to the experts and back, which is the same in both directions. */
typedef struct {
    Exchange dispatch;
    Exchange gather;
    Exchange scatter;
    Exchange combine;
} Route;

static Route route_of(const Workload *workload, const RankLoads *loads)
{
    const Layout *layout = &workload->layout;
    const double token_bytes = ELEMENT_BYTES * workload->model.hidden;
    if (workload->model.moe.dispatcher == DISPATCH_ALL_GATHER) {
        const double bytes = token_bytes * layer_own_tokens(layout) * layout->etp * layout->ep;
        return (Route){.dispatch = {GROUP_EXPERT_ALL, COLLECTIVE_ALL_GATHER, bytes, 0, false},
                       .combine = {GROUP_EXPERT_ALL, COLLECTIVE_REDUCE_SCATTER, bytes, 0, false}};
    }
    const double sent = token_bytes * copies(workload) * loads->mean;
    const double gathered = token_bytes * copies(workload) * loads->busiest * layout->etp;
    return (Route){{GROUP_EP, COLLECTIVE_ALL_TO_ALL, sent, loads->shares, false},
                   {GROUP_EXPERT_TP, COLLECTIVE_ALL_GATHER, gathered, 0, false},
                   {GROUP_EXPERT_TP, COLLECTIVE_REDUCE_SCATTER, gathered, 0, false},
                   {GROUP_EP, COLLECTIVE_ALL_TO_ALL, sent, loads->shares, true}};
}

static void add_idle(Tape *tape, Pass pass, double seconds)
{
    tape_add(tape, pass, (Op){.kind = OP_IDLE, .compute_ps = time_from_s(MAX(0, seconds))});
}

static void add_round_trip(Tape *tape, Pass pass, const Route *route, double mean_s,
                           double busiest_s)
{
    const double beside_s = tape->workload->layout.overlap.ep ? mean_s / 2 : 0;
    tape_exchange_then(tape, pass, route->dispatch, beside_s, true);
    tape_exchange(tape, pass, route->gather);
    tape_compute(tape, pass, mean_s - 2 * beside_s);
    add_idle(tape, pass, busiest_s - mean_s);
    tape_exchange(tape, pass, route->scatter);
    tape_exchange_then(tape, pass, route->combine, beside_s, true);
}

static void add_routed(Tape *tape, const RankLoads *loads)
{
    const Route route = route_of(tape->workload, loads);
    const Products mean = expert_work(tape, loads->mean);
    const Products busiest = expert_work(tape, loads->busiest);
    tape_step(tape);
    add_round_trip(tape, PASS_FORWARD, &route, mean.forward_s, busiest.forward_s);
    if (tape_defers_weights(tape)) {
        add_round_trip(tape, PASS_BACKWARD, &route, mean.input_s, busiest.input_s);
        tape_compute(tape, PASS_WEIGHTS, mean.weights_s);
        add_idle(tape, PASS_WEIGHTS, busiest.weights_s - mean.weights_s);
    } else {
        add_round_trip(tape, PASS_BACKWARD, &route, mean.input_s + mean.weights_s,
                       busiest.input_s + busiest.weights_s);
    }
}

void experts_add(Tape *tape, int32_t layer)
{
    const Workload *workload = tape->workload;
    const Model *model = &workload->model;
    const double tokens = layer_own_tokens(&workload->layout);
    const RankLoads loads = load_ranks(tape->generator, layer);
    const double permuted = copies(workload) * loads.mean * model->hidden;
    const Matmul router = {tokens, model->hidden, model->moe.experts, 1, false, 0};
    tape_multiply(tape, tape_products(tape, router));
    tape_sweep(tape, routing, tokens * model->moe.experts);
    tape_sweep(tape, permutation, permuted);
    add_routed(tape, &loads);
    tape_sweep(tape, permutation, permuted);
    if (model->moe.shared_ffn > 0) {
        layer_add_mlp(tape, model->moe.shared_ffn);
    }
}
