#!/bin/bash
# Clones the last commit by its URL, and runs the quick study from a directory outside the clone.
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
git rev-parse HEAD >/dev/null 2>&1 || skip "this is no git checkout"
git clone --quiet --depth 1 "file://$PWD" "$scratch/clone"
mkdir "$scratch/elsewhere"
cd "$scratch/elsewhere"

# Not optimised and with no packets, to be done in half a minute.
check "scripts/study builds, sweeps and reports" env CFLAGS=-O0 ../clone/scripts/study --quick --set fidelity=analytic
check "it leaves a report" test -s ../clone/results/quick/report.html
check "and figures" test -n "$(find ../clone/results/quick -name '*.png')"
check "-o is relative to where the user stands" ../clone/scripts/study -o here --only world_size=64 --set fidelity=analytic
check "and gets the report" test -s here/report.html
check "no committed file has changed" test -z "$(git -C ../clone status --porcelain)"
