#!/bin/sh
# Usage: fuzz.sh BUILD SECONDS [NAME]
# Runs one target, or else all of them, one to a core, from a fixed seed. A target's corpus grows in
# BUILD, from tests/fuzz/seeds/NAME and, if it has "graph" in its name, from the project's graphs.
set -eu
build=$1 seconds=$2 name=${3:-}
if [ -z "$name" ]; then
  basename -s .c tests/fuzz/*.c | xargs -n 1 -P "$(nproc)" "$0" "$build" "$seconds"
  exit
fi
export ASAN_OPTIONS="allocator_may_return_null=1:${ASAN_OPTIONS:-}"

corpus=$build/corpus/$name
mkdir -p "$corpus"
set -- "$corpus"
[ ! -d "tests/fuzz/seeds/$name" ] || set -- "$@" "tests/fuzz/seeds/$name"
[ ! -f "tests/fuzz/$name.dict" ] || set -- "$@" "-dict=tests/fuzz/$name.dict"
case $name in *graph*) set -- "$@" graphs ;; esac

if ! "$build/fuzz/$name" -seed="${FUZZ_SEED:-1}" -max_total_time="$seconds" -timeout=20 \
  -artifact_prefix="$build/$name-" "$@" >"$build/$name.log" 2>&1; then
  echo "== $name failed"
  tail -n 60 "$build/$name.log"
  exit 1
fi
echo "== $name: $(tail -n 1 "$build/$name.log")"
