"""Time the scheduler on seeded random layouts.

  sweep.py --seeds 1000:1200                       write the problems, time them, and report
  sweep.py --seeds 0:200 --write DIR               only write them, as graph files
  sweep.py --seeds 0:200 --small --check cpu       run them small and compare with the interpreter

A problem adds one to three inputs, each in a layout of its own, into a row-major result, and moves
200 MB or more. Only long axes are sliced: a slice of a short inner axis shares every sector with
elements that nobody reads, so no kernel could come near its floor.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from command import add_cli_option, percentile, stridewise

DTYPES = {"u8": 1, "f16": 2, "f32": 4, "f64": 8}
SHORT_SIZES = (2, 3, 5)
LEAST_BYTES, MOST_BYTES = 200e6, 520e6
SHORTEST_SLICED = 32
SMALL_ELEMENTS = 150_000


@dataclass
class Operand:
    order: list[int]  # the axes, innermost in memory first
    margins: dict[int, tuple[int, int]]  # elements sliced off before and after an axis
    backward: int | None  # a reversed axis
    by_flip: bool  # reversed by an op, and not by a negative stride


@dataclass
class Problem:
    seed: int
    dtype: str
    shape: list[int]
    operands: list[Operand]


def draw_shape(rng: random.Random, rank: int, short: dict[int, int], elements: float) -> list[int]:
    """Sizes with a product near `elements`: odd ones, multiples of 8, and any others."""
    shape = [short.get(axis, 1) for axis in range(rank)]
    long = [axis for axis in range(rank) if axis not in short]
    weights = [rng.uniform(1, 3) for _ in long]
    for k, axis in enumerate(long):
        size = max(2, round((elements / math.prod(shape)) ** (weights[k] / sum(weights[k:]))))
        shape[axis] = rng.choice([size | 1, size | 1, -(-size // 8) * 8, -(-size // 8) * 8, size])
    return shape


def draw_problem(seed: int) -> Problem:
    rng = random.Random(f"sweep-{seed}")
    rank, dtype = rng.randint(2, 6), rng.choice(list(DTYPES))
    orders = [rng.sample(range(rank), rank) for _ in range(rng.randint(1, 3))]
    short: dict[int, int] = {}
    for inner in [rank - 1, *(order[0] for order in orders)]:
        if rng.random() < 0.25 and len(short) < rank - 1:
            short[inner] = rng.choice(SHORT_SIZES)
    bytes_per_element = DTYPES[dtype] * (len(orders) + 1)
    while True:
        shape = draw_shape(rng, rank, short, rng.uniform(240e6, 440e6) / bytes_per_element)
        if LEAST_BYTES <= math.prod(shape) * bytes_per_element <= MOST_BYTES:
            break
    sliceable = [axis for axis in range(rank) if shape[axis] >= SHORTEST_SLICED]
    operands = []
    for order in orders:
        margins = {}
        if sliceable and rng.random() < 0.35:
            margins[rng.choice(sliceable)] = (rng.choice([1, 3]), rng.choice([0, 1, 2]))
        backward = rng.randrange(rank) if rng.random() < 0.25 else None
        operands.append(Operand(order, margins, backward, rng.random() < 0.5))
    return Problem(seed, dtype, shape, operands)


def shrunk(shape: list[int]) -> list[int]:
    """About halves the longest axis again and again, keeping the remainders that set alignment."""
    small = list(shape)
    while math.prod(small) > SMALL_ELEMENTS:
        size = max(small)
        unit = 16 if size >= 48 else 4 if size >= 12 else 2
        small[small.index(size)] = size - max(size // 2 // unit, 1) * unit
    return small


def dense_strides(shape: list[int], order: list[int]) -> list[int]:
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis], step = step, step * shape[axis]
    return strides


def graph_text(problem: Problem, shape: list[int]) -> str:
    inputs: list[str] = []
    nodes: list[str] = []

    def node(name: str, rest: str) -> str:
        nodes.append(f"  - {{name: {name}, op: {rest}}}")
        return name

    total = ""
    for name, operand in zip("abc", problem.operands, strict=False):
        whole = [size + sum(operand.margins.get(axis, ())) for axis, size in enumerate(shape)]
        strides, offset = dense_strides(whole, operand.order), 0
        if operand.backward is not None and not operand.by_flip:
            offset = strides[operand.backward] * (whole[operand.backward] - 1)
            strides[operand.backward] *= -1
        layout = f"shape: {whole}, strides: {strides}, offset: {offset}"
        inputs.append(f"  - {{name: {name}, dtype: {problem.dtype}, {layout}}}")
        value = name
        for axis, (before, _) in operand.margins.items():
            bounds = f"start: {before}, end: {before + shape[axis]}"
            value = node(f"{name}_cut", f"slice, in: {value}, dim: {axis}, {bounds}")
        if operand.backward is not None and operand.by_flip:
            value = node(f"{name}_flipped", f"flip, in: {value}, dims: [{operand.backward}]")
        total = node(f"with_{name}", f"add, in: [{total}, {value}]") if total else value
    row_major = dense_strides(shape, list(range(len(shape)))[::-1])
    node("out", f"restride, in: {total}, strides: {row_major}")
    title = f"# Sweep problem {problem.seed}: {problem.dtype} {shape}"
    return "\n".join([title, "inputs:", *inputs, "nodes:", *nodes, "outputs: [out]", ""])


def outline(problem: Problem) -> str:
    """One line: each input's axes from outermost to innermost, `s` if sliced, `r` if reversed."""
    layouts = [
        " ".join(
            f"{axis}{'s' * (axis in operand.margins)}{'r' * (axis == operand.backward)}"
            for axis in reversed(operand.order)
        )
        for operand in problem.operands
    ]
    return f"{problem.dtype} {problem.shape} from ({'), ('.join(layouts)})"


def write(problem: Problem, folder: Path, small: bool) -> Path:
    path = folder / f"sweep_{problem.seed}.yaml"
    path.write_text(graph_text(problem, shrunk(problem.shape) if small else problem.shape))
    return path


def check(options: argparse.Namespace, paths: list[Path]) -> int:
    failures = 0
    for path in paths:
        reply = stridewise(options.cli, "run", path, "--device", options.check, "--compare")
        if not reply["ok"]:
            failures += 1
            print(f"FAIL {path.stem}: {reply['error']['message']}", flush=True)
    print(f"sweep: {len(paths) - failures} equal to the interpreter, {failures} failed")
    return 1 if failures else 0


def measure(options: argparse.Namespace, problems: list[Problem], paths: list[Path]) -> int:
    reply = stridewise(options.cli, "bench", *paths)
    rows: list[dict[str, Any]] = reply.get("graphs", [])
    if len(rows) != len(problems):
        raise SystemExit(reply["error"]["message"])
    for problem, row in zip(problems, rows, strict=True):
        row |= {"graph": f"sweep_{problem.seed}", "problem": outline(problem)}
        row.setdefault("efficiency", 0.0)  # a problem that was refused counts against us
    ranked = sorted(rows, key=lambda row: row["efficiency"])
    summary = {
        "seeds": options.seeds,
        "median": statistics.median(row["efficiency"] for row in rows),
        "fifth_percentile": percentile([row["efficiency"] for row in rows], 5),
        "worst": ranked[0]["efficiency"],
    }
    if options.out:
        options.out.write_text(json.dumps(reply | summary, indent=1) + "\n")
    for row in ranked[: options.worst]:
        reason = f": {row['error']['message']}" if "error" in row else ""
        print(f"{row['efficiency']:.3f}  {row['graph']}  {row['problem']}{reason}")
    print(f"{len(rows)} problems on {reply['gpu']}, copy {reply['copy_gbps']:.0f} GB/s: ", end="")
    print("median {median:.3f}, fifth percentile {fifth_percentile:.3f}".format(**summary))
    return 0 if reply["ok"] else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_cli_option(parser)
    parser.add_argument("--seeds", default="0:200", metavar="FIRST:END", help="END is left out")
    parser.add_argument("--small", action="store_true", help="the same layouts at a small size")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--write", type=Path, metavar="DIR", help="write the graphs and stop")
    action.add_argument("--check", choices=["cpu", "cuda"], help="compare results, and time nothing")
    parser.add_argument("--worst", type=int, default=15, help="how many of the slowest to list")
    parser.add_argument("--out", type=Path, help="write every figure to this JSON file")
    options = parser.parse_args()
    first, _, end = options.seeds.partition(":")
    if not (first.isdigit() and end.isdigit() and int(first) < int(end)):
        parser.error("--seeds takes a range such as 0:200")
    problems = [draw_problem(seed) for seed in range(int(first), int(end))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.write or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        paths = [write(problem, folder, options.small) for problem in problems]
        if options.write:
            return 0
        return check(options, paths) if options.check else measure(options, problems, paths)


if __name__ == "__main__":
    sys.exit(main())
