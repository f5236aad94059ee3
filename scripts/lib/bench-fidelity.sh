#!/bin/bash
# `flow` and `sampled` beside `packet`, on jobs drawn from a seed. docs/fidelity.md holds the figures.
set -euo pipefail
root=$(cd "$(dirname "$(readlink -f "$0")")/../.." && pwd)
weft=${WEFT_BIN:-$root/build/weft}

usage() {
    cat <<'END'
Usage: scripts/bench fidelity [--seed N] [--count N] [--keep-packets] [OPTION of weft sweep...]

Draws --count jobs (56) from --seed (6), runs each at `packet`, `flow` and `sampled` fidelity, and
fails if a bound is missed. Runs are kept in build/bench/, and are redone for another version of the
model; --keep-packets keeps those at `packet` even then, while the other two are being worked on.
END
}

# A job has this many packets: enough that none runs whole, and few enough for an hour's benchmark.
readonly LEAST_PACKETS=4e7 MOST_PACKETS=1.2e8 MOST_TRIES=300

seed=6
count=56 # the plain jobs of fidelity_jobs.jq, and one with each of its additions
keep_packets=false
options=()
while (($# > 0)); do
    case $1 in
    --seed) seed=${2:?} && shift ;;
    --count) count=${2:?} && shift ;;
    --keep-packets) keep_packets=true ;;
    -h | --help) usage; exit 0 ;;
    *) options+=("$1") ;;
    esac
    shift
done
out=$root/build/bench/fidelity-$seed
mkdir -p "$out/jobs" "$out/traces"

# Tries sizes until the setup is valid and has a fitting number of packets. Only `analytic` is asked,
# so that nothing which is being judged chooses its own cases.
draw() {
    local job=$1 file=$2 try
    jq -nc -L "$root/scripts/lib" \
        "include \"fidelity_jobs\"; range($MOST_TRIES) | draw_job($seed; $job; .) | .setup.name = \"\(\"00$job\"[-3:]) \(.setup | label_of) \(.format // \"\")\"" \
        >"$out/tries"
    while read -r try; do
        jq '.setup | .comment = .name | del(.name)' <<<"$try" >"$out/try.json"
        "$weft" run "$out/try.json" --set fidelity=analytic --set faults.compute_jitter=0 --json \
            >"$out/try-result.json" 2>"$out/refusal" || continue
        if jq -e ".network.data_packets_represented | . >= $LEAST_PACKETS and . <= $MOST_PACKETS" \
            "$out/try-result.json" >/dev/null; then
            keep "$(jq -r '.format // ""' <<<"$try")" "$file"
            return
        fi
    done <"$out/tries"
    echo "job $job: no try of $MOST_TRIES fits. The last refusal: $(<"$out/refusal")" >&2
    return 1
}

keep() {
    local format=$1 file=$2 trace
    trace=traces/$(basename "$file" .json)
    if [[ -n $format ]]; then
        "$weft" trace "$out/try.json" --format "$format" -o "$out/$trace" >/dev/null 2>&1
    fi
    jq --arg trace "${format:+../$trace}" \
        'if $trace == "" then . else
             with_entries(select(.key | test("^(model|moe|parallel|batch|overlap|world_size)") | not))
             + {"trace.file": $trace} end' "$out/try.json" >"$file"
}

for ((job = 0; job < count; job++)); do
    printf -v file '%s/jobs/%03d.json' "$out" "$job"
    [[ -e $file ]] || draw "$job" "$file"
done
for fidelity in packet flow sampled; do
    if [[ $fidelity != packet || $keep_packets == false || ! -e $out/packet/results.csv ]]; then
        "$weft" sweep "$out/jobs" -o "$out/$fidelity" --set "fidelity=$fidelity" "${options[@]}" >&2
    fi
done
table=$(jq --slurp --raw-output -L "$root/scripts/lib" --slurpfile jobs <(cat "$out"/jobs/*.json) \
    'include "bench"; fidelity($jobs | map(.comment))' "$out"/{packet,flow,sampled}/runs/*.json)
echo "$table"
[[ $table != *MISSED* ]]
