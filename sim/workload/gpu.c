#include "workload/gpu.h"

#include <glib.h>
#include <math.h>

#define FIELD(name) offsetof(Gpu, name)

static const Param params[] = {
    {"node.tflops", PARAM_REAL, FIELD(tflops), "989", 0.001, 1e12, NULL,
     "One GPU's dense 16-bit peak in TFLOP/s, from its data sheet."},
    {"node.fp8_tflops", PARAM_REAL, FIELD(fp8_tflops), "1979", 0, 1e12, NULL,
     "One GPU's dense FP8 peak in TFLOP/s, from its data sheet; 0 if it has no FP8."},
    {"node.memory_gb", PARAM_REAL, FIELD(memory_gb), "80", 0.001, 1e9, NULL,
     "One GPU's memory in GB, from its data sheet."},
    {"node.memory_tb_per_s", PARAM_REAL, FIELD(memory_tb_per_s), "3.35", 0.001, 1e12, NULL,
     "One GPU's peak memory bandwidth in TB/s, from its data sheet."},
    {"node.sms", PARAM_INT, FIELD(sms), "132", 1, 1e6, NULL,
     "One GPU's streaming multiprocessors, which a small matrix product cannot all fill."},
    {"node.matmul_efficiency", PARAM_REAL, FIELD(matmul_efficiency), "0.635", 0.001, 1, NULL,
     "The share of the 16-bit peak that large matrix products sustain in training (calibrated)."},
    {"node.fp8_efficiency", PARAM_REAL, FIELD(fp8_efficiency), "0.605", 0.001, 1, NULL,
     "The share of the FP8 peak that large matrix products sustain in training (calibrated)."},
    {"node.attention_efficiency", PARAM_REAL, FIELD(attention_efficiency), "0.64", 0.001, 1, NULL,
     "The share of the 16-bit peak that flash attention sustains on long sequences (a benchmark of "
     "FlashAttention-3 on H100)."},
    {"node.attention_start_keys", PARAM_REAL, FIELD(attention_start_keys), "230", 0, 1e6, NULL,
     "Starting and finishing a query costs flash attention as much as this many more keys (the "
     "same benchmark)."},
    {"node.memory_efficiency", PARAM_REAL, FIELD(memory_efficiency), "0.55", 0.001, 1, NULL,
     "The share of the peak memory bandwidth that memory-bound kernels reach (calibrated)."},
    {"node.kernel_us", PARAM_US, FIELD(kernel_ps), "5", 0, 1e6, NULL,
     "What every kernel costs beyond its work, to start and to drain (an assumption)."},
};

const ParamTable gpu_params = {params, G_N_ELEMENTS(params)};

/* The outputs that one multiprocessor computes at a time. */
#define TILE_ELEMENTS (128.0 * 128.0)

static double memory_bytes_per_s(const Gpu *gpu)
{
    return gpu->memory_tb_per_s * 1e12 * gpu->memory_efficiency;
}

double gpu_matmul_s(const Gpu *gpu, const Matmul *matmul)
{
    const double flops_per_s = 1e12 * (matmul->fp8 ? gpu->fp8_tflops * gpu->fp8_efficiency
                                                   : gpu->tflops * gpu->matmul_efficiency);
    const double outputs = matmul->count * matmul->rows * matmul->columns;
    const double inputs = matmul->count * matmul->inner * (matmul->rows + matmul->columns);
    /* Tiles run in waves, and on average the last wave is half empty. A product of less than a
     * wave is split along its inner dimension, so it never wastes more than its own size. */
    const double wasted = fmin(outputs, 0.5 * gpu->sms * TILE_ELEMENTS);
    const double arithmetic_s = 2 * matmul->inner * (outputs + wasted) / flops_per_s;
    const double memory_s =
        ((matmul->fp8 ? 1 : 2) * inputs + fmax(2, matmul->output_bytes) * outputs) /
        memory_bytes_per_s(gpu);
    return time_to_s(gpu->kernel_ps) + fmax(arithmetic_s, memory_s);
}

double gpu_matmul_waves(const Gpu *gpu, const Matmul *matmul)
{
    return matmul->count * matmul->rows * matmul->columns / (gpu->sms * TILE_ELEMENTS);
}

double gpu_attention_s(const Gpu *gpu, double flops)
{
    return time_to_s(gpu->kernel_ps) + flops / (gpu->tflops * 1e12 * gpu->attention_efficiency);
}

double gpu_memory_s(const Gpu *gpu, double bytes, double kernels)
{
    return kernels * time_to_s(gpu->kernel_ps) + bytes / memory_bytes_per_s(gpu);
}
