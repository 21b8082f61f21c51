"""Single ops on large tensors under eager, Inductor and Stridewise, on one GPU.

  ops.py [--out results.jsonl] [PATTERN]

The cases compile side by side, and are timed one at a time once all have. A time is how long the GPU is busy.
It prints the table of docs/performance.md, and fails on a wrong result, or a kernel over 5% behind the better peer's.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import re
import statistics
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from op_cases import CASES, Case
from profiling import busy_microseconds, kernels
from stridewise.backend import record
from torch.utils._pytree import tree_leaves, tree_map_only

BACKENDS = ("eager", "inductor", "stridewise")
ALLOWED_RATIO = 1.05
ROUNDS = 3

Row = dict[str, Any]


def outcome(function: Callable[..., Any], operands: list[Any]) -> list[torch.Tensor]:
    """The results, or the first operand if the function only writes. It is given copies."""
    copies = tree_map_only(torch.Tensor, torch.clone, operands)
    results = function(*copies)
    return tree_leaves(copies[0] if results is None else results)


def is_near(ours: torch.Tensor, eager: torch.Tensor) -> bool:
    """Loosely, since eager adds bf16 in bf16. The test suite is what holds results to their last bits."""
    if not ours.is_floating_point():
        return torch.equal(ours, eager)
    tolerance = 1e-4 if ours.dtype is torch.float32 else 5e-2
    return bool((ours.float() - eager.float()).norm() <= tolerance * eager.float().norm())


def prepare(name: str, case: Case) -> tuple[Row, dict[str, Callable[[], Any]]]:
    with torch.device("cuda"):
        operands = [make() for make in case.operands]
    functions = {"eager": case.function}
    with record() as report:
        for backend in BACKENDS[1:]:
            functions[backend] = torch.compile(case.function, backend=backend, fullgraph=True)
            if any(isinstance(each, int) for each in operands):  # a second value tells Dynamo that it changes
                outcome(functions[backend], [each + 1 if isinstance(each, int) else each for each in operands])
        results = {backend: outcome(function, operands) for backend, function in functions.items()}
    right = all(map(is_near, results["stridewise"], results["eager"]))
    left = any("faster" in each.reason or not each.by_design for graph in report.graphs for each in graph.left)
    row = {"name": name, "right": right, "left": left}
    return row, {backend: partial(function, *operands) for backend, function in functions.items()}


def work(names: list[str], compiled: Any, turn: Any) -> list[Row]:
    torch._dynamo.config.recompile_limit = 4 * len(names)  # cases share functions
    torch.utils.deterministic.fill_uninitialized_memory = False  # which would only slow the peers
    warnings.filterwarnings("ignore", "Warning: Profiler clears events")
    prepared = []
    try:
        for name in names:
            torch.use_deterministic_algorithms(CASES[name].deterministic, warn_only=True)
            prepared.append(prepare(name, CASES[name]))
        kernels(lambda: None)  # the profiler is slow to start
    finally:
        torch.cuda.empty_cache()
        compiled.wait()
    with turn:
        for row, calls in prepared:
            torch.use_deterministic_algorithms(CASES[row["name"]].deterministic, warn_only=True)
            rounds = [{backend: busy_microseconds(call) for backend, call in calls.items()} for _ in range(ROUNDS)]
            row |= {backend: statistics.median(each[backend] for each in rounds) for backend in BACKENDS}
            row["kernels"] = {backend: kernels(call) for backend, call in calls.items()}
    return [row for row, _ in prepared]


def ratio(row: Row) -> float:
    return float(row["stridewise"] / min(row["eager"], row["inductor"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose names match")
    parser.add_argument("--out", type=Path, help="a file for each case's times and kernels")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("ops.py needs a GPU")
    names = [name for name in CASES if re.search(options.pattern, name)]
    count = min(len(names), os.cpu_count() or 1, 14)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        job = partial(work, compiled=manager.Barrier(count), turn=manager.Lock())
        shares = pool.map(job, [names[first::count] for first in range(count)])
        rows = sorted((row for share in shares for row in share), key=lambda row: names.index(row["name"]))
    if options.out:
        options.out.write_text("".join(json.dumps(row) + "\n" for row in rows))

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, microseconds\n")
    print("| case | eager | Inductor | Stridewise | over the better |\n| --- | ---: | ---: | ---: | ---: |")
    for row in rows:
        times = " | ".join(f"{row[backend]:.{0 if row[backend] >= 10 else 1}f}" for backend in BACKENDS)
        remark = (", left to PyTorch" if row["left"] else "") + ("" if row["right"] else ", WRONG")
        print(f"| `{row['name']}` | {times} | {ratio(row):.2f}{remark} |")
    sys.exit(any(not row["right"] or (ratio(row) > ALLOWED_RATIO and not row["left"]) for row in rows))


if __name__ == "__main__":
    main()
