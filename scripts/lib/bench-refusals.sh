#!/bin/bash
# `scripts/bench refusals`: how long large bad traces take to refuse, under a memory cap of 1 GB.
# Each has its fault at the very end. docs/importing.md holds the figures.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$(readlink -f "$0")")/../.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
need_build_packages time
weft=${WEFT_BIN:-$root/build/weft}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
status=0

# ring RANKS STEPS FAULT: a GOAL schedule in which each rank passes messages on to the next.
ring() {
    awk -v ranks="$1" -v steps="$2" -v fault="$3" 'BEGIN {
        print "num_ranks " ranks
        for (rank = 0; rank < ranks; rank++) {
            print "rank " rank " {"
            for (step = 0; step < steps; step++) {
                print "s" step ": send 4096b to " (rank + 1) % ranks " tag " step
                print "r" step ": recv 4096b from " (rank + ranks - 1) % ranks " tag " step
                if (step > 0) print "s" step " requires r" step - 1
            }
            last = steps - 1
            if (fault == "between") print "s" last " requires r" last
            if (fault == "within" && rank == ranks - 1) print "r" last - 1 " requires s" last
            if (fault == "unmatched" && rank == ranks - 1) print "recv 8b from 0 tag " steps
            print "}"
        }
    }'
}

# crossed LINES REPEAT: two ranks in Weft's format, which end with two collectives in opposite order.
crossed() {
    printf '%s\n' 'weft-trace 1' 'ranks 2' 'communicator 0 dp' 'group 0 1' 'communicator 1 dp' 'group 0 1' 'block 0'
    awk -v lines="$1" 'BEGIN { while (lines-- > 0) print "all_reduce on=0 bytes=4096" }'
    printf '%s\n' 'block 1' "call block=0 repeat=$2" 'all_reduce on=0 bytes=8' 'all_reduce on=1 bytes=8' \
        'block 2' "call block=0 repeat=$2" 'all_reduce on=1 bytes=8' 'all_reduce on=0 bytes=8' \
        'program 0' 'stream 1' 'members 0' 'program 1' 'stream 2' 'members 1' 'end'
}

# row NAME CAUSE PATH: the best of three, beside the time that sha256sum takes for the same bytes.
row() {
    local name=$1 cause=$2 path=$3 ended
    : >times.txt
    for _ in 1 2 3; do
        ended=0
        (ulimit -v 1000000 && command time -qao times.txt -f '%U %S %M' "$weft" run --trace "$path") \
            >out.txt 2>&1 || ended=$?
        if ((ended != 2)) || ! grep -q -- "$cause" out.txt; then
            echo "MISSED: $name ended with status $ended: $(head -n 1 out.txt)"
            status=1
            return
        fi
    done
    command time -o sum.txt -f '%U %S' find "$path" -type f -exec sha256sum {} + >/dev/null
    awk -v name="$name" -v size="$(du -sm --apparent-size "$path" | cut -f1)" '
        FILENAME == "sum.txt" { sum = $1 + $2; next }
        FNR == 1 || $1 + $2 < best { best = $1 + $2; peak = $3 / 1024 }
        END { printf "%-60s %5d %6.2f %5d %12s\n", name, size, best, peak, (sum >= 0.05 ? sprintf("%.1f", best / sum) : "") }
    ' sum.txt times.txt
}

printf '%-60s %5s %6s %5s %12s\n' trace MiB 'CPU s' MB 'x sha256sum'
ring 500 1000 unmatched >trace && row 'GOAL, 1 million operations, unmatched' unmatched trace
ring 500 1000 within >trace && row 'GOAL, 1 million operations, a cycle within a rank' 'a cycle' trace
ring 500 1000 between >trace && row 'GOAL, 1 million operations, a cycle between ranks' 'a cycle' trace
ring 1000 2950 between >trace && row 'GOAL, 5.9 million operations, a cycle between ranks' 'a cycle' trace
awk 'BEGIN { print "num_ranks 1"; for (i = 0; i < 2 ^ 24; i++) print "calc 1" }' >trace
row 'GOAL, past the limit of lines' 'the limit' trace
ring 500 1000 none >trace
"$weft" trace --trace trace --format chakra -o chakra >/dev/null 2>&1
cp chakra/trace.498.et chakra/trace.499.et
row 'Chakra, 1 million nodes, unmatched' unmatched chakra
crossed 1000000 1 >trace && row 'Weft, 1 million lines, a cycle between ranks' 'a cycle' trace
crossed 1 10000000 >trace && row 'Weft, a cycle after 10 million turns of a loop' 'a cycle' trace
exit "$status"
