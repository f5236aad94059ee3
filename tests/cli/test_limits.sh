#!/bin/bash
# Input past a limit is refused by name, with 1 GB of memory and a second of CPU time at most.
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
cd "$scratch"
job=(--set model=gpt-7b --set world_size=64 --set parallel.tp=4 --set batch.global=256 --set batch.seq_len=2048)

# Arguments: the exit status, a part of the message, then the program's.
ends_capped() {
    local expected=$1 part=$2 status=0
    shift 2
    (ulimit -v "${MEMORY_KB:-1000000}" -t "${CPU_S:-1}" && exec "$weft" "$@") >out.log 2>&1 || status=$?
    cat out.log
    ((status == expected)) && grep -qF -- "$part" out.log
}

refuses() {
    check "refused: $1" ends_capped 2 "$@"
}

refuses_keys() {
    refuses "$1" run "${job[@]}" "${@:2}"
}

refuses_keys 'from 1 to 4194304' --set world_size=1e12
refuses_keys 'the limit of network.hosts' --set world_size=4194304 --set batch.global=4194304
refuses_keys 'must be a multiple of' --set parallel.tp=4194304 --set parallel.cp=4194304 --set parallel.pp=1024
refuses_keys 'micro-batches' --set batch.global=2147483632
refuses_keys 'parameters, and the limit' --set model.layers=4096 --set model.hidden=1048576 --set moe.experts=65536
refuses_keys 'more than 10 days' --set node.tflops=0.001 --set node.matmul_efficiency=0.001
refuses_keys 'network.radix' --set network.topology=hyperx --set network.hyperx.sizes=2048,2048,2048
refuses_keys 'link_gbps is "nan"' --set network.link_gbps=nan
refuses_keys 'pp is "-2"' --set parallel.pp=-2
refuses_keys 'pp is "1.5"' --set parallel.pp=1.5
refuses 'larger than the limit of 8 MiB' run /dev/zero
refuses 'the limit' flows --pattern all-to-all --hosts 1048576

head -c 1000000 /dev/zero | tr '\0' '[' >deep.json
refuses 'nested deeper than' run deep.json
echo '{"seed": 1, "seed": 2}' >twice.json
refuses 'duplicate key' run twice.json
{ echo '{' && seq -f '"k%g": 0,' 200000 && echo '"seed": 1}'; } >wide.json
refuses 'limit of 100000 keys' run wide.json
{ echo '{"jobs": {' && seq -f '"j%g.world_size": 1,' 5000 && echo '"j.world_size": 1}}'; } >crowd.json
refuses 'limit of 255 jobs' run crowd.json
printf '%s\n' 'num_ranks 1' 'rank 0 {' 'a: calc 1' 'b: calc 1' 'a requires b' 'b requires a' '}' >cyclic.goal
refuses 'through a cycle' run --trace cyclic.goal
printf '%s\n' 'num_ranks 2' 'rank 0 {' 'a: recv 8b from 1 tag 0' '}' 'rank 1 {' '}' >unmatched.goal
refuses 'unmatched' run --trace unmatched.goal
printf '%s\n' 'weft-trace 1' 'ranks 2' 'communicator 0 dp' 'group 0 1' 'communicator 1 dp' 'group 0 1' \
    'block 0' 'all_reduce on=0 bytes=8' 'all_reduce on=1 bytes=8' 'block 1' 'all_reduce on=1 bytes=8' \
    'all_reduce on=0 bytes=8' 'program 0' 'stream 0' 'members 0' 'program 1' 'stream 1' 'members 1' end >crossed.trace
refuses 'crossed.trace: the trace cannot finish' run --trace crossed.trace
echo '{"trace.file": "crossed.trace"}' >crossed.json
check "a sweep sees that cycle beforehand" ends_capped 2 'ranks wait in a cycle' sweep crossed.json --check
# Nine Chakra nodes, each with 2^22 dependencies of one byte.
for id in 1 2 3 4 5 6 7 8 9; do
    printf '\x89\x80\x80\x02\x08%b\x18\x04\x2a\x80\x80\x80\x02' "\\x0$id"
    head -c 4194304 /dev/zero
done >dense.0.et
CPU_S=10 refuses 'limit of 33554432 dependencies' run --trace dense.0.et
{ echo 'Nodes 2' && head -n 4194305 < <(yes '0->1 start 0 size 1'); } >long.cm
refuses 'limit of 4194304 flows' flows long.cm
head -n 4200000 < <(yes 'h0 s0') >long.edges
refuses 'limit of 4194304 links' topo --set network.file=long.edges
values=$(seq -s, 1000)
echo "{\"axes\": {\"seed\": [$values], \"world_size\": [$values], \"batch.global\": [$values], \"batch.micro\": [$values]}}" >product.json
refuses 'its axes make 1e+12 setups' sweep product.json --check

million=(--set world_size=1048576 --set batch.global=1048576 --set fidelity=analytic)
CPU_S=60 check "1,048,576 GPUs are within the limits" ends_capped 0 'on 1,048,576 GPUs' run "${job[@]}" "${million[@]}"
MEMORY_KB=150000 CPU_S=60 check "a lack of memory is named" ends_capped 1 'out of memory' run "${job[@]}" "${million[@]}"

"$weft" run "${job[@]}" --set fidelity=packet --set batch.global=2560000 --set parallel.pp=2 2>long.log &
long=$!
trap 'kill "$long"; rm -rf "$scratch"' EXIT
await 60 grep -q 'packets (.*%), about .* left' long.log
check "a long run says so first, then shows progress" grep -q 'this will take long' <(head -n 1 long.log)
