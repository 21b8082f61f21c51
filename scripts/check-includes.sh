#!/bin/sh
# Holds each folder of src/ to the "may include" column of the table in docs/architecture.md.
# A folder may also include whatever the folders that it names may. "all above" names every earlier
# row, and what follows "never" is not a permission.
set -eu
page=${1:-docs/architecture.md}

awk -F '|' '
  FILENAME == ARGV[1] {
    if ($2 !~ /^ *`src\/[a-z]+\/?` *$/) next
    folder = $2
    gsub(/[ `]|src\/|\//, "", folder)
    rule = $(NF - 1)
    sub(/never.*/, "", rule)
    gsub(/[^a-z]+/, " ", rule)
    allowed[folder] = " " folder " "
    for (other in allowed)
      if (other != folder && (rule ~ /all above/ || index(" " rule " ", " " other " ")))
        allowed[folder] = allowed[folder] allowed[other]
    next
  }
  FNR == 1 {
    split(FILENAME, parts, "/")
    folder = parts[2]
    if (!(folder in allowed) && !reported[folder]++) {
      print ARGV[1] " has no row for src/" folder
      failed = 1
    }
  }
  /^#include "stridewise_unstable/ && folder == "cli" && FILENAME !~ /\/(bench|run_compare)\.c$/ {
    print FILENAME ":" FNR ": only bench and --compare may go beyond the public header"
    failed = 1
  }
  /^ *# *include/ && folder in allowed {
    path = $0
    sub(/^[^"<]*["<](embedded\/)?/, "", path)
    target = path
    if (!sub(/\/.*/, "", target) || (target != ".." && !(target in allowed))) next
    if (index(allowed[folder], " " target " ") && path !~ /\.\./) next
    print FILENAME ":" FNR ": src/" folder " may not include from " target
    failed = 1
  }
  END { exit failed }
' "$page" src/*/*.[ch] src/*/*/*.[ch]
