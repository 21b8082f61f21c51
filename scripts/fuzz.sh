#!/bin/sh
# Usage: fuzz.sh BUILD SECONDS
# Runs each target from a fixed seed. Its corpus grows in BUILD, from tests/fuzz/seeds/NAME and, for
# a target with "graph" in its name, from the project's graphs.
set -eu
build=$1 seconds=$2
export ASAN_OPTIONS="allocator_may_return_null=1:${ASAN_OPTIONS:-}"

for source in tests/fuzz/*.c; do
  name=$(basename "$source" .c)
  corpus=$build/corpus/$name
  mkdir -p "$corpus"
  set -- "$corpus"
  [ ! -d "tests/fuzz/seeds/$name" ] || set -- "$@" "tests/fuzz/seeds/$name"
  [ ! -f "tests/fuzz/$name.dict" ] || set -- "$@" "-dict=tests/fuzz/$name.dict"
  case $name in *graph*) set -- "$@" graphs ;; esac

  echo "== $name, for $seconds s"
  if ! "$build/fuzz/$name" -seed="${FUZZ_SEED:-1}" -max_total_time="$seconds" -timeout=20 \
    -artifact_prefix="$build/$name-" "$@" >"$build/$name.log" 2>&1; then
    tail -n 60 "$build/$name.log"
    exit 1
  fi
  tail -n 1 "$build/$name.log"
done
