# shellcheck shell=bash
# What shell tests share. They run in the repository's root, and print TAP as the C tests do.
set -euo pipefail

weft=$(realpath "${WEFT_BIN:-build/weft}")
scratch=$(mktemp -d)
export weft scratch
trap 'rm -rf "$scratch"' EXIT

passed() {
    echo "ok - $*"
}

fail() {
    echo "not ok - $*"
    exit 1
}

skip() {
    echo "ok - # SKIP $*"
    exit 0
}

# Arguments: what is claimed, then a command that succeeds if it holds.
check() {
    local claim=$1
    shift
    "$@" >"$scratch/check.log" 2>&1 || { cat "$scratch/check.log"; fail "$claim"; }
    passed "$claim"
}

# Arguments: the seconds to wait at most, then a command that succeeds once it is time.
await() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        sleep 0.05
    done
}
