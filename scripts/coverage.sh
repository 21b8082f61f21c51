#!/bin/sh
# Usage: coverage.sh BUILD
# Runs the tests with gcov's counters, and fails under 90% of lines, or 95% in src/verify.
set -eu
build=$1

[ ! -d "$build" ] || find "$build" -name '*.gcda' -delete
"${MAKE:-make}" --no-print-directory check BUILD="$build" CC=gcc \
  CFLAGS='-O1 -g --coverage -fprofile-update=prefer-atomic'

gcov --no-output "$build"/objects/src/*/*.o "$build"/objects/src/*/*/*.o 2>/dev/null | awk -F "[:%' ]+" '
  /^File/ { file = $2 }
  /^Lines executed/ && file ~ /^src\// {
    split(file, parts, "/")
    for (i = 0; i < 2; i++) {
      folder = i ? "src/" parts[2] : "total"
      lines[folder] += $5
      reached[folder] += $3 * $5 / 100
    }
    printf "%-36s %6.1f%% of %d\n", file, $3, $5 | "sort >'"$build"'/files.txt"
    file = ""
  }
  END {
    for (folder in lines)
      printf "%-14s %6.1f%% of %d lines\n", folder, 100 * reached[folder] / lines[folder], lines[folder] | "sort"
    close("sort")
    print "By file: '"$build"'/files.txt"
    exit !(reached["total"] >= 0.90 * lines["total"] && reached["src/verify"] >= 0.95 * lines["src/verify"])
  }' || { echo "Coverage is under 90% overall, or under 95% in src/verify." >&2; exit 1; }
