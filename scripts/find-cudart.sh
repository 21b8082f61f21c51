#!/bin/sh
# Prints the path of the static CUDA runtime in toolkit $1, if it has cudaLibraryLoadData (12.8).
header=$1/include/cuda_runtime_api.h
[ -f "$header" ] || exit 0
version=$(sed -n 's/^#define CUDART_VERSION *\([0-9]*\).*/\1/p' "$header")
[ "${version:-0}" -ge 12080 ] || exit 0
for folder in lib64 lib; do
  if [ -f "$1/$folder/libcudart_static.a" ]; then
    echo "$1/$folder/libcudart_static.a"
    exit 0
  fi
done
