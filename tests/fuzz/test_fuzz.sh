#!/bin/bash
# A short run of every fuzzer, from a fixed seed.
# shellcheck source=tests/support/script.sh
source tests/support/script.sh

check "no parser crashes, leaks or refuses without a reason" scripts/fuzz --quick
