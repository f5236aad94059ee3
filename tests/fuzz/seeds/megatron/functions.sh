#!/bin/bash
#SBATCH -N 2 --gres=gpu:8,nvme:1
. ./site.sh
size() {
    local name=${1:-small}
    shift
    case $name in
        [sS]mall) LAYERS=4 ;;&
        big) LAYERS=8 ;&
        *) [[ ! ($name == "b"* || -z $name) ]] && return ;;
    esac
    unset TP
}
function train {
    for part in a b; do
        [ -f $part ] || continue
        DATA+=(--data-path $part)
    done
    ((tries++))
    NCCL_DEBUG=WARN srun python pretrain_gpt.py --num-layers $LAYERS --hidden-size 256 \
        --num-attention-heads 4 --seq-length 128 --micro-batch-size 1 "${DATA[@]}" "$@" 2>&1 | tee log
}
(cd logs; read -r last < <(ls)) &
while ! size small 1; do break; done
size
train --bf16 --vocab-size $'1024'
