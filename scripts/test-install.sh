#!/bin/sh
# Usage: test-install.sh BUILD
# Installs into a scratch folder, and uses the library from there as another project would.
set -eu
build=$1 source=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/staged/opt/stridewise
export STRIDEWISE_CACHE_DIR="$work/cache"

echo "== the installed library"
"${MAKE:-make}" -s install BUILD="$build" DESTDIR="$work/staged" PREFIX=/opt/stridewise
cd "$work"
cp "$source/examples/pixel_shuffle_add.c" example.c

echo "The shared library exports exactly tests/api/exports.txt, and the static one only sw_ names."
names() { awk 'NF == 3 { print $3 }' | LC_ALL=C sort; }
nm -D --defined-only "$prefix/lib/libstridewise.so" | names | diff "$source/tests/api/exports.txt" -
nm -g --defined-only "$prefix/lib/libstridewise.a" | names | sed '/^sw_/d' | diff /dev/null -

echo "The header is C99 and C++11, and links from C++."
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
flags="$(pkg-config --cflags --libs stridewise) -Wl,-rpath,$prefix/lib -Wall -Wextra -Wpedantic -Werror"
printf '#include <stridewise.h>\nint main(void) { return sw_dtype_size(SW_F32) != 4; }\n' >header.c
# shellcheck disable=SC2086 # lists of words
{
  "${CC:-cc}" -std=c99 header.c $flags -o header && ./header || exit 1
  "${CXX:-c++}" -std=c++11 -x c++ header.c $flags -o header && ./header || exit 1

  echo "The example builds through pkg-config."
  "${CC:-cc}" example.c $flags -o example
}
./example

echo "The example builds through CMake, shared and static."
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(example C)
find_package(stridewise 0.1 REQUIRED)
add_executable(with_shared example.c)
target_link_libraries(with_shared stridewise::stridewise)
add_executable(with_static example.c)
target_link_libraries(with_static stridewise::static)
END
if [ -e "${CUDA_HOME:-/usr/local/cuda}/include/cuda_runtime_api.h" ]; then
  echo "CMake exports graphs, and their program needs neither Stridewise nor NVRTC."
  cp "$source/graphs/pixel_shuffle_add.yaml" .
  cat >product.yaml <<'END'
inputs: [{name: x, dtype: f16, shape: [64, 64]}]
nodes: [{name: p, op: matmul, in: [x, x]}, {name: y, op: softmax, in: p, dim: 0}]
outputs: [y]
END
  cat >deployed.c <<'END'
#include "product.h"
#include "shuffle.h"
int main(void) {
  return shuffle_launch(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0) != SHUFFLE_OUT_OF_BOUNDS ||
         product_launch(0, PRODUCT_IN0_BYTES, 0, 0, 0, 0, 0) != PRODUCT_INVALID_POINTER;
}
END
  cat >>CMakeLists.txt <<'END'
stridewise_export(shuffle GRAPH pixel_shuffle_add.yaml ARCH sm_80 sm_90 DIM C=32)
stridewise_export(product GRAPH product.yaml CUBLAS)
add_executable(deployed deployed.c)
target_link_libraries(deployed shuffle product)
END
else
  echo "SKIPPED: exports, since there is no CUDA toolkit"
fi
unset MAKEFLAGS
cmake -B out -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build out >/dev/null
out/with_shared
out/with_static
if [ -e deployed.c ]; then
  out/deployed
  ldd out/deployed | sed -n '/libstridewise\|libnvrtc/p' | diff /dev/null -
fi

echo "The program runs."
"$prefix/bin/stridewise" check "$source/graphs/pixel_shuffle_add.yaml" >/dev/null
