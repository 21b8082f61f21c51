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
unset MAKEFLAGS
cmake -B out -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build out >/dev/null
out/with_shared
out/with_static

echo "The program runs."
"$prefix/bin/stridewise" check "$source/graphs/pixel_shuffle_add.yaml" >/dev/null
