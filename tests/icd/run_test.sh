#!/usr/bin/env bash
# What yoke-run does for a program and its children.
set -uo pipefail
run=$PWD/icd/yoke-run printer=$PWD/tests/icd/printer embedding=$PWD/examples/event_loop
cd "$TEST_TMPDIR" || exit
export YOKE_DEVICES=portable/2 YOKE_POLICY=round-robin
failures=0

# Usage: expect STATUS PATTERN COMMAND..., where the pattern is for all that it prints.
expect() {
  local output status
  output=$("${@:3}" 2>&1)
  status=$?
  # shellcheck disable=SC2053 # It is a pattern.
  [[ $status == "$1" && $output == $2 ]] && return
  printf '%s gave status %s and printed:\n%s\n' "${*:3}" "$status" "$output"
  failures=$((failures + 1))
}

lines=$'yoke\nline 1\nline 2\nline 3\nline 4\ndone'
expect 7 "$lines" env YOKE_PROFILE=run.csv "$run" "$printer"
expect 0 '*say*' cat run.csv
expect 7 '*' env YOKE_PROFILE=run.csv "$run" sh -c "'$printer'; '$printer'"
expect 0 $'run.*.csv\nrun.csv' env LC_ALL=C grep --files-with-matches say run.*.csv run.csv
expect 7 "$lines" "$run" sh -c "cd / && '$run' '$printer'"
expect 0 '*' "$run" "$embedding" 4
expect 0 '--help a b' "$run" printf '%s %s' --help 'a b'
expect 143 '' "$run" sh -c 'kill -TERM $$'
expect 127 '*missing*No such file*' "$run" ./missing
expect 126 '*Permission denied*' "$run" ./run.csv
expect 125 'Usage*' "$run"
expect 3 'yoke: *nonsense*' env YOKE_DEVICES=nonsense "$run" "$printer"
expect 0 '*nonsense*' env YOKE_DEVICES=nonsense "$run" clinfo --list # It trusts the count of devices.

# It finds the drivers where the loader would, in files as editors leave them.
mkdir vendors empty
printf 'libpocl.so.2\r\n' >vendors/own.icd
for vendors in vendors vendors/own.icd pocl.icd libpocl.so.2; do
  expect 7 "$lines" env OCL_ICD_VENDORS=$vendors "$run" "$printer"
done
expect 7 "$lines" env OCL_ICD_VENDORS=empty OCL_ICD_FILENAMES=libpocl.so.2 "$run" "$printer"
expect 3 'yoke: *' env OCL_ICD_VENDORS=empty "$run" "$printer"
exit "$failures"
