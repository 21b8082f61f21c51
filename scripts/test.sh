#!/bin/sh
# Usage: test.sh BUILD PROGRAM...
# Runs test programs from the repository's root, with a kernel cache of their own.
set -eu
STRIDEWISE_PROGRAM=$1/stridewise
STRIDEWISE_CACHE_DIR=$(mktemp -d)
export STRIDEWISE_PROGRAM STRIDEWISE_CACHE_DIR
trap 'rm -rf "$STRIDEWISE_CACHE_DIR"' EXIT
shift

# The CUDA driver maps memory where ASan would keep its shadow gap. Tests ask for more memory than
# there is. A leak must abort, since Criterion does not look at a finished test's exit status.
# ASan now and then misjudges where NVRTC's thread-local storage lies, and its leak check crashes.
export ASAN_OPTIONS="intercept_tls_get_addr=0:protect_shadow_gap=0:allocator_may_return_null=1:abort_on_error=1:${ASAN_OPTIONS:-}"
export TSAN_OPTIONS="halt_on_error=1:allocator_may_return_null=1:${TSAN_OPTIONS:-}"
export UBSAN_OPTIONS="print_stacktrace=1:${UBSAN_OPTIONS:-}"

failed=
for program in "$@"; do
  echo "== $program"
  "$program" || failed="$failed $program"
done
[ -z "$failed" ] || { echo "Failed:$failed" >&2; exit 1; }
