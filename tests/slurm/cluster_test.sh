#!/bin/bash
# A sweep on a real Slurm cluster: a task is cancelled while it runs, the report says what is
# missing, the same command submits the rest, and the merged table is the local one.
if [[ ${1:-} != --on-cluster ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo --non-interactive --preserve-env=WEFT_BIN)
    if ! "${as_root[@]}" unshare --net --uts true 2>/dev/null; then
        echo "ok - # SKIP the test's cluster needs root and a network namespace"
        exit 0
    fi
    exec "${as_root[@]}" tests/slurm/with-cluster "$0" --on-cluster
fi
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
cd "$scratch"

# shellcheck disable=SC2016 # it must reach the jobs as plain text
awkward='a "b" '\''c'\'' `touch ran` $(touch ran) 100%j'
mkdir "$awkward"
out=$awkward/out
cat >"$awkward/study.json" <<'END'
{"flows": {"pattern": "permutation", "bytes": "1MB"}, "network": {"hosts": 128},
 "axes": {"network.routing": ["ecmp", "adaptive"]}, "seeds": 3, "tables": "flows"}
END
sweep=("$weft" sweep "$awkward" --set "flows.bytes=2MB" --json)

# Sets tasks, array and report.
submit() {
    local answer
    answer=$("${sweep[@]}" -o "$out" --slurm --tasks 2 --partition spare --account physics --time 7 "$@")
    read -r tasks array report < <(sed -nE 's/.*"(tasks|array_job|report_job)": ([0-9]+|null).*/\2/p' <<<"$answer" | xargs)
}

job_has() {
    scontrol show job "$1" | grep -q -- "$2"
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

task_has_ended() {
    [[ -z $(squeue --noheader --states RUNNING,COMPLETING) ]]
}

has_result() {
    compgen -G "$out/runs/*.json"
}

submit --sbatch=--hold
check "the array has a task a shard" test "$tasks" = 2
for job in "$array" "$report"; do
    for field in Partition=spare Account=physics TimeLimit=00:07:00; do
        check "job $job has $field" job_has "$job" "$field"
    done
done
check "the report waits for the array" job_has "$report" "Dependency=afterany:$array"

# Task 2 blocks in its second run, whose table is a pipe.
pipe=$out/runs/study_adaptive_seed-1.flows.csv
mkfifo "$pipe"
scontrol release "${array}_2"
await 120 has_result
check "task 2 is running" job_has "${array}_2" JobState=RUNNING
scancel "${array}_2"
await 60 job_has "${array}_2" JobState=CANCELLED
await 60 task_has_ended
rm "$pipe"
kept=$(has_result | sed -n 1p)
cp "$kept" kept.json
scontrol release "${array}_1" "$report"
await 300 queue_is_empty
check "the cancelled task's runs are listed as missing" grep -q 'not run yet' "$out/missing.csv"
check "the report says that runs are missing" grep -qi missing "$out/report.html"
check "the report's job fails while runs are missing" job_has "$report" JobState=FAILED

submit
check "only the cancelled task is submitted again" test "$tasks" = 1
await 300 queue_is_empty
check "the report's job completes" job_has "$report" JobState=COMPLETED
check "nothing is missing" test ! -e "$out/missing.csv"
check "what the cancelled task had done is kept" cmp "$kept" kept.json
check "the logs are where they were asked for" test -s "$out/slurm/task-$array-2.log"
check "no name was run as a command" test -z "$(find . -name ran)"

"${sweep[@]}" -o local >/dev/null 2>&1
check "the merged results.csv is the local one" cmp "$out/results.csv" local/results.csv
check "and so is means.csv" cmp "$out/means.csv" local/means.csv

status=0
"${sweep[@]}" -o refused --slurm --partition nowhere 2>refusal.log || status=$?
check "sbatch's refusal is passed on" grep -qi 'invalid partition' refusal.log
check "with exit status 1" test "$status" = 1
