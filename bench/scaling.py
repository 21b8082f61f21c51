"""Compile time and peak memory for small and large graphs, NVRTC included. Needs no GPU.

Each figure is of a whole bench/compile process with empty caches, the fastest of three. Start-up
is in both, so the ratios are also given with a 10-node graph's figures taken off. No peak reads lower
than this script's own memory, which a child inherits; NVRTC alone takes several times that.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from command import ROOT

REPEATS = 3
UNARY = ("neg", "abs", "relu", "floor")


def views(k: int) -> str:
    steps = ("permute, dims: [1, 0]", "unsqueeze, dim: 1", "flatten, start: 1")
    return f"in: v{k - 1}, op: {steps[k % 3]}"


def pointwise(k: int) -> str:
    return f"in: [v{k - 1}, w], op: add" if k % 2 else f"in: v{k - 1}, op: {UNARY[k // 2 % 4]}"


def reshapes(k: int) -> str:
    """The cuts of one reshape do not nest in those of the one before."""
    shapes = ([72, 80], [45, 128], [96, 60], [64, 90])
    step = f"reshape, shape: {shapes[k // 2 % 4]}" if k % 2 else "permute, dims: [1, 0]"
    return f"in: v{k - 1}, op: {step}"


def stencil(k: int) -> str:
    """Each sum is read at two places, so plain fusion would double in size at every step."""
    if k % 2:
        return f"in: v{k - 1}, op: roll, shifts: [1], dims: [{k // 2 % 2}]"
    return f"in: [v{k - 1}, v{k - 2}], op: add"


def unlike(k: int) -> str:
    """A stencil in which no two kernels are the same."""
    if k % 3 == 1:
        return f"in: [v{k - 1}, {k}], op: mul"
    return f"in: v{k - 1}, op: roll, shifts: [1], dims: [{k % 2}]" if k % 3 else f"in: [v{k - 1}, v{k - 2}], op: add"


def norms(k: int) -> str:
    if k % 2:
        return f"in: v{k - 1}, op: mean, dims: [{k // 2 % 2}], keepdim: true"
    return f"in: [v{k - 2}, v{k - 1}], op: sub"


KINDS: dict[str, Callable[[int], str]] = {
    kind.__name__: kind for kind in (views, pointwise, reshapes, stencil, norms, unlike)
}


def graph_text(kind: str, nodes: int) -> str:
    lines = ["inputs:", *(f"  - {{name: {n}, dtype: f32, shape: [64, 90]}}" for n in ("v0", "w"))]
    lines += ["nodes:", *(f"  - {{name: v{k}, {KINDS[kind](k)}}}" for k in range(1, nodes))]
    lines += [f"  - {{name: out, op: neg, in: v{nodes - 1}}}", "outputs: [out]", ""]
    return "\n".join(lines)


def measure(options: argparse.Namespace, kind: str, nodes: int) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{kind}_{nodes}.yaml"
        path.write_text(graph_text(kind, nodes))
        line = [str(options.program), str(path)]
        cold = os.environ | {"STRIDEWISE_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(line[0], line, cold), 0)
        seconds = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{kind} with {nodes} nodes did not compile")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def ratios(idle: float, small: float, large: float) -> str:
    """The second is left out where the small graph costs too little to measure."""
    net = f"{(large - idle) / (small - idle):.1f}" if small > 1.1 * idle else "n/a"
    return f"{large / small:.1f} ({net})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bench/compile", help="from `make benchmarks`")
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=f"any of {', '.join(KINDS)}")
    parser.add_argument("--nodes", type=int, default=1000, help="the large graph has ten times this")
    options = parser.parse_args()
    if not set(options.kinds) <= set(KINDS):
        parser.error(f"the kinds are {', '.join(KINDS)}")
    print(f"| graph | {options.nodes} nodes | {10 * options.nodes} nodes | time | memory |")
    print("| --- | --: | --: | --: | --: |")
    for kind in options.kinds:
        sizes = (10, options.nodes, 10 * options.nodes)
        runs = [min(measure(options, kind, nodes) for _ in range(REPEATS)) for nodes in sizes]
        cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in runs[1:]]
        cells += [ratios(*figures) for figures in zip(*runs, strict=True)]
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
