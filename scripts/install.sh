#!/bin/sh
# Usage: install.sh BUILD DESTDIR PREFIX VERSION ABI PRIVATE_LIBRARIES
# The package files find the prefix from their own place, so an installed tree can be moved.
set -eu
build=$1 root=$2$3 version=$4 abi=$5 private=${6# }

install -D -m 755 "$build/stridewise" "$root/bin/stridewise"
install -D -m 644 include/stridewise.h "$root/include/stridewise.h"
install -D -m 644 -t "$root/lib" "$build/libstridewise.a" "$build/libstridewise.so.$version"
ln -sf "libstridewise.so.$version" "$root/lib/libstridewise.so.$abi"
ln -sf "libstridewise.so.$abi" "$root/lib/libstridewise.so"

fill() {
  sed -e "s|@VERSION@|$version|g" -e "s|@ABI@|$abi|g" -e "s|@PRIVATE@|$private|g" \
    "scripts/package/$1.in" | install -D -m 644 /dev/stdin "$root/lib/$2/$1"
}
fill stridewise.pc pkgconfig
fill stridewise-config.cmake cmake/stridewise
fill stridewise-config-version.cmake cmake/stridewise
echo "Installed Stridewise $version in $root"
