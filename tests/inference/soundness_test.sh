#!/usr/bin/env bash
# No access of a random kernel lies outside its footprint, on Oclgrind. The long form has 100,000.
set -euo pipefail
programs=6
[[ ${YOKE_TEST_LONG:-0} == 0 ]] || programs=2000

# The kernels also touch bytes outside their buffers, which Oclgrind need not report.
# Oclgrind is behind the loader, as in the audit of other projects' programs.
YOKE_ANALYSER=$PWD/compiler/analyser/yoke-analyser OCLGRIND_MAX_ERRORS=1 OCLGRIND_LOG=/dev/null \
  OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so \
  OCLGRIND_PLUGINS=$PWD/tests/inference/libaudit.so \
  tests/inference/random_kernels "${YOKE_TEST_SEED:-1}" $programs 2>&1 | tee "$TEST_TMPDIR/log" | tail -n 60
grep -qE "^audit: ${programs}00 launches, 0 not analysed, .* [1-9][0-9]{4,} bytes .* [1-9][0-9]{3,} surely" \
  "$TEST_TMPDIR/log"
