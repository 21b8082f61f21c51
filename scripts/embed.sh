#!/bin/sh
# Prints file $1 as a C initialiser list that ends in 0. ISO C caps a string literal at 4095 bytes.
set -eu
od -An -v -tx1 "$1" | sed "s/ \([0-9a-f][0-9a-f]\)/'\\\\x\1',/g"
echo 0
