#!/bin/sh
# Usage: test-python.sh BUILD [PYTEST_ARGUMENT...]
# Builds a wheel, reusing the objects in BUILD, and tests what it installs.
set -eu
build=$1 source=$PWD
shift
tools=$(scripts/python-tools.sh torch)
python=$tools/python
"$python" -c 'import pytest, xdist, expecttest, hypothesis' 2>/dev/null ||
  "$python" -m pip install --quiet pytest pytest-xdist expecttest hypothesis
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export STRIDEWISE_CACHE_DIR="$work/cache" PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

# In an environment with only NumPy, and outside the checkout, both the package and the command run.
try_fresh() (
  cd "$work"
  "$python" -m venv --without-pip "$1"
  "$python" -m pip --python "$1/bin/python" install --quiet --no-compile numpy "$2"
  cp "$source/graphs/pixel_shuffle_add.yaml" "$source/examples/pixel_shuffle_add.py" .
  "$1/bin/python" pixel_shuffle_add.py pixel_shuffle_add.yaml
  "$1/bin/stridewise" run pixel_shuffle_add.yaml --dim C=3 --dim T=24 --dim H=5 --compare >/dev/null
)

lint() {
  scripts/lint.sh python/extension/*.[ch] -- "$@"
  "${CC:-cc}" -fsyntax-only -Werror "$@" python/extension/*.c
}

if command -v clang-tidy >/dev/null; then
  echo "== the extension's format and warnings"
  lint -std=c11 -DSTRIDEWISE_VERSION='""' -Iinclude -Wall -Wextra -Wpedantic -Wshadow -Wconversion \
    -isystem "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')"
fi

echo "== a wheel"
rm -rf build/python # setuptools would pack files that have since been removed
STRIDEWISE_BUILD=$build "$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" .
try_fresh from-wheel "$work"/stridewise-*-abi3-*.whl

if git rev-parse HEAD >/dev/null 2>&1; then
  echo "== the last commit, from its git URL"
  (CFLAGS=-O0 && export CFLAGS && try_fresh from-git "git+file://$source")
else
  echo "SKIPPED: installing from git, since this is no repository"
fi

echo "== tests/python"
"$python" -m pip install --quiet --no-deps --target "$work/site" "$work"/stridewise-*.whl
STRIDEWISE_BUILD=$build PYTHONPATH=$work/site OMP_NUM_THREADS=1 "$python" -m pytest --quiet "$@"
