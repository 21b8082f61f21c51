#!/bin/sh
# Usage: demo.sh BUILD
# Runs pixel_shuffle_add against eager: at full size on a GPU, at a small size elsewhere.
set -eu
program=$1/stridewise
graph=graphs/pixel_shuffle_add.yaml
small='--dim C=16 --dim T=9 --dim H=12 --dim W=16'

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show "$program" check $graph
# shellcheck disable=SC2086 # a list of words
if "$program" run $graph $small --device cuda >/dev/null 2>&1 || [ $? != 3 ]; then
  show "$program" run $graph --device cuda --compare
  show "$program" bench $graph
else
  printf '\nNo GPU is usable, so the same kernel runs on the cpu device, at a small size.\n'
  show "$program" run $graph $small --device cpu --compare
fi
