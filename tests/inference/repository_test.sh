#!/usr/bin/env bash
# On Oclgrind, no access of the examples', the libraries' or the benchmark's kernels lies outside its
# footprint. Oclgrind cannot run yoke-llama's.
set -euo pipefail
export YOKE_ANALYSER=$PWD/compiler/analyser/yoke-analyser YOKE_CACHE=off OCLGRIND_MAX_ERRORS=1 \
  OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so \
  OCLGRIND_PLUGINS=$PWD/tests/inference/libaudit.so

audit() {
  echo "== $*"
  "$@" >"$TEST_TMPDIR/log" 2>&1 || { cat "$TEST_TMPDIR/log" && false; }
  grep '^audit: ' "$TEST_TMPDIR/log" | sort -u
  if grep -q '^audit: FAILED' "$TEST_TMPDIR/log"; then return 1; fi
  grep -qE '^audit: [1-9][0-9]* launches, 0 not analysed' "$TEST_TMPDIR/log"
}

audit examples/saxpy
audit examples/blur
audit examples/histogram
while read -ra words; do
  audit bench/yoke-bench "${words[@]}" </dev/null
done <<'END'
nbody --size 128 --repeats 1
stencil --size 64 --steps 2 --repeats 1
stream --bytes 64K
chain --bytes 16K --repeats 1
overhead --nodes 16 --repeats 1
cg --size 8 --steps 2 --repeats 1
gemm --size 40 --precision f16 --repeats 1
gemm --size 40 --precision f64 --repeats 1
cholesky --size 96 --tile 32 --repeats 1
stack --block 5 --products 16 --repeats 1
blocksparse --size 32 --block 5,3 --fill 0.5 --repeats 1
END
