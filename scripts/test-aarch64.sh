#!/bin/sh
# Usage: test-aarch64.sh BUILD
# Cross-compiles for aarch64, and holds a few graphs' kernels against eager under qemu-user.
set -eu
build=$1
triple=aarch64-linux-gnu

# The arm64 packages are unpacked beside the build, so that the system's stay as they are.
mkdir -p "$build/packages/lists/partial"
packages=$(cd "$build/packages" && pwd)
libraries=$packages/usr/lib/$triple
if [ ! -f "$libraries/libyaml.a" ] || [ ! -f "$libraries/libjansson.a" ]; then
  apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
      -o Dir::State::Lists="$packages/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$packages" "$@"
  }
  apt update
  (cd "$packages" && apt download libyaml-dev libjansson-dev)
  for package in "$packages"/*.deb; do dpkg-deb -x "$package" "$packages"; done
fi

"${MAKE:-make}" all BUILD="$build" CC=$triple-gcc AR=$triple-ar CFLAGS='-O1 -Werror' \
  CUDA_HOME=/none YAML="$libraries/libyaml.a" JANSSON="$libraries/libjansson.a"

for name in pixel_shuffle_add fp8_cast_transpose layernorm_channels qkv_rope; do
  graph=graphs/$name.yaml
  small=$(sed -n 's/^# small://p' "$graph" | sed 's/ / --dim /g')
  # shellcheck disable=SC2086 # a list of words
  STRIDEWISE_CC=$triple-gcc qemu-aarch64 -L /usr/$triple "$build/stridewise" run "$graph" $small \
    --device cpu --compare
done
