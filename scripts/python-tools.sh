#!/bin/sh
# Usage: python-tools.sh torch|lint
# Prints the bin folder of a Python environment with those tools, which it makes if it is absent.
set -eu
caches=${XDG_CACHE_HOME:-$HOME/.cache}

with_pip() {
  python3 -m venv "$home"
  "$home/bin/pip" install --quiet "$@"
}

case $1 in
torch)
  home=$caches/torch-cpu
  if ! "$home/bin/python" -c 'import torch, numpy, yaml, safetensors' 2>/dev/null; then
    echo "Making a PyTorch environment in $home"
    if command -v micromamba >/dev/null; then
      micromamba create --yes --quiet --prefix "$home" --channel conda-forge \
        python=3.12 pip pytorch-cpu numpy pyyaml safetensors
    else
      with_pip torch numpy pyyaml safetensors
    fi
  fi
  ;;
lint)
  home=$caches/stridewise-lint
  if [ ! -x "$home/bin/mypy" ]; then
    echo "Installing ruff and mypy in $home"
    with_pip ruff==0.17.8 mypy==2.5.0 types-PyYAML
  fi
  ;;
esac >&2
echo "$home/bin"
