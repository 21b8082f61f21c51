#!/bin/bash
# Usage: lint.sh [FILE...] -- COMPILER_FLAG...
# Checks the given C files, or else the whole tree.
set -euo pipefail
shopt -s nullglob

files=()
while [ "$1" != -- ]; do
  files+=("$1")
  shift
done
shift

if [ ${#files[@]} = 0 ]; then
  files=(include/*.h src/*/*.[ch] src/*/*/*.[ch] tests/*/*.[ch] tests/*/*/*.[ch] bench/*.[ch]
    examples/*.c)
  scripts/check-includes.sh
  shellcheck scripts/*.sh .ci/run
fi
clang-format --dry-run --Werror "${files[@]}"
# The standalone program includes a header that exists only while its test runs.
printf '%s\n' "${files[@]}" | sed -n '/^tests\/gpu\/standalone\//d; /\.c$/p' |
  xargs -r -P "$(nproc)" -I{} clang-tidy --quiet {} -- "$@" 2> >(grep -v ' generated\.$' >&2)
