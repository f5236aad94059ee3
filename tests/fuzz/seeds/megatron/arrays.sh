#!/bin/bash
#SBATCH --nodes=4
#SBATCH --gres=gpu:8
export CUDA_DEVICE_MAX_CONNECTIONS=1
GPUS_PER_NODE=8
SIZE=${1:-small}
TP=${TP:-2}
case "$SIZE" in
small | tiny) LAYERS=8 HIDDEN=1024 ;;
*) LAYERS=32 HIDDEN=4096 ;;
esac

MODEL_ARGS=(
    --num-layers "$LAYERS"
    --hidden-size $HIDDEN # --hidden-size 2048
    --num-attention-heads $((HIDDEN / 64))
    --group-query-attention --num-query-groups 4
    --swiglu --normalization RMSNorm --disable-bias-linear
    --position-embedding-type rope
    --seq-length=2048 --vocab-size 32000
)
MOE_ARGS="--num-experts 8 --expert-model-parallel-size 4 \
    --moe-layer-freq ([0]*2+[1]*6) --moe-token-dispatcher-type alltoall"
if [ "$TP" -gt 1 ] && [[ -z "$NO_SP" ]]; then
    MODEL_ARGS+=(--sequence-parallel)
fi
cat >notes.txt <<EOF
it's --num-layers 99
EOF

srun torchrun --nproc_per_node $GPUS_PER_NODE --nnodes "$SLURM_NNODES" --master_addr "$(hostname)" \
    pretrain_gpt.py "${MODEL_ARGS[@]}" ${MOE_ARGS} \
    --tensor-model-parallel-size "$TP" --pipeline-model-parallel-size 2 \
    --num-layers-per-virtual-pipeline-stage 2 \
    --micro-batch-size 1 --global-batch-size 64 --bf16 --lr 1e-4 \
    --use-distributed-optimizer --overlap-grad-reduce --cpu-offloading-num-layers 2 2>&1 | tee log
