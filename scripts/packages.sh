#!/bin/sh
# Usage: packages.sh GROUP...
# Installs the Debian packages of the groups (build, test, lint) that this machine lacks.
set -eu

wanted=
for group in "$@"; do
  case $group in
  build) wanted="$wanted gcc libc6-dev binutils libyaml-dev libjansson-dev libxxhash-dev libdlpack-dev" ;;
  test) wanted="$wanted g++ libcriterion-dev libisl-dev pkg-config cmake" ;;
  lint) wanted="$wanted clang libclang-rt-dev clang-format clang-tidy shellcheck python3-venv" ;;
  *) wanted="$wanted $group" ;;
  esac
done

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. The equivalents of these are needed:$wanted"
  exit 0
fi

missing=
for package in $wanted; do
  dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing missing packages:$missing"
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of words
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
