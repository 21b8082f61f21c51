"""Measure every set of graphs on one GPU, and print the figures of docs/performance.md.

  sets.py --out results.json                         regions, everyday graphs, the gallery and the sweep
  sets.py --out results.json --against OTHER_CLI     and another build on all but the sweep
  sets.py --out results.json --peers                 and the gallery, tuned and not, beside Inductor and XLA
  sets.py --fitted                                   list the graphs that the cost model may be fitted to

Each compiler starts with an empty cache. Outputs are held against PyTorch's at full size, and a
difference makes the exit status 1. With --peers, what compare.py writes goes to results-peers.*.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import report
import sweep
from command import ROOT, add_cli_option, benchmark_graphs, percentile, shared_library, stridewise

Row = dict[str, Any]
SPLIT_SETS = ("regions", "everyday")
SETS = (*SPLIT_SETS, "gallery", "sweep")
TRAFFIC_GRAPHS = ("bert_train_backward_10", "image_decoder_infer_forward_30")


def graphs_of(name: str) -> list[Path]:
    return sorted((ROOT / "bench" / name).glob("*.yaml"))


def fitted_graphs() -> list[Path]:
    """The gallery, and every second graph of the other two sets."""
    return benchmark_graphs() + [path for name in SPLIT_SETS for path in graphs_of(name)[::2]]


def summary_line(label: str, rows: list[Row]) -> str:
    """A graph that failed counts as very slow."""
    values = [row.get("efficiency") or 1e-3 for row in rows]
    figures = [statistics.geometric_mean(values), *(percentile(values, percent) for percent in (50, 10, 5))]
    cold = [row.get("first_call_ms", math.inf) for row in rows]
    first_call = "" if any("cached_first_call_ms" in row for row in rows) else f"{statistics.median(cold):.0f}"
    return f"| {label} | {len(rows)} | {' | '.join(f'{figure:.3f}' for figure in figures)} | {first_call} |"


def print_table(title: str, rows: list[Row]) -> None:
    print(f"\n{title}\n\n| set | graphs | geometric mean | median | tenth percentile | fifth | cold first call, ms |")
    print("| --- |" + " --: |" * 6)
    for name in SETS:
        own = [row for row in rows if row["set"] == name]
        parts = {name: own}
        if name in SPLIT_SETS:
            parts |= {f"{name}, {label}": [row for row in own if row["fitted"] == fitted]
                      for label, fitted in (("not fitted", False), ("fitted", True))}  # fmt: skip
        for label, part in parts.items():
            if part:
                print(summary_line(label, part))


def print_traffic(rows: list[Row]) -> None:
    for row in rows:
        if row["graph"] in TRAFFIC_GRAPHS and "moved_bytes" in row:
            ratio = row["moved_bytes"] / row["bytes"]
            print(f"{row['graph']}: {row['steps']} kernels, {ratio:.2f} times the bytes needed")


def list_problems(options: argparse.Namespace, folder: Path) -> list[tuple[str, Path]]:
    seeds = range(*map(int, options.seeds.split(":")))
    paths = {name: graphs_of(name) for name in SPLIT_SETS} | {"gallery": benchmark_graphs()}
    paths["sweep"] = [sweep.write(sweep.draw_problem(seed), folder, small=False) for seed in seeds]
    return [(name, path) for name in options.sets.split(",") for path in paths[name]]


def time_graphs(cli: Path, paths: list[Path], tune: bool) -> dict[str, Any]:
    reply = stridewise(cli, "bench", *["--tune"] * tune, *paths)
    if "graphs" not in reply:
        raise SystemExit(reply["error"]["message"])
    for row in reply["graphs"]:
        row["wrong"] = "error" in row
    return reply


def time_and_check(cli: Path, problems: list[tuple[str, Path]], tune: bool) -> dict[str, Any]:
    """Through the disk cache, the kernels that are checked are the very ones that are timed."""
    from checking import check_together, is_right  # which need PyTorch

    # Most of the sweep's time is compiling, so its checks come first, on several cores.
    # Tuning must have the GPU to itself.
    library = shared_library(cli)
    early = check_together(library, [path for name, path in problems if name == "sweep" and not tune], "cuda")
    reply = time_graphs(cli, [path for _, path in problems], tune)
    for (_, path), row in zip(problems, reply["graphs"], strict=True):
        if row["wrong"]:
            continue
        if path in early:
            row["wrong"] = not early[path].result()
            row["cached_first_call_ms"] = row.pop("first_call_ms")
        else:
            row["wrong"] = not is_right(library, path, "cuda", tune)
    return reply


def measure(cli: Path, problems: list[tuple[str, Path]], tune: bool = False, check: bool = False) -> dict[str, Any]:
    fitted = set(fitted_graphs())
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(STRIDEWISE_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
        reply = time_and_check(cli, problems, tune) if check else time_graphs(cli, [path for _, path in problems], tune)
    for (name, path), row in zip(problems, reply["graphs"], strict=True):
        row |= {"set": name, "fitted": path in fitted}
    print_table(f"{cli}{', tuned,' * tune} on {reply['gpu']}, copy {reply['copy_gbps']:.0f} GB/s", reply["graphs"])
    return reply


def compare_gallery(options: argparse.Namespace, tuned: list[Row]) -> list[Row]:
    """Gives the rows of our own run beside the peers."""
    from compare import compare  # which needs PyTorch

    out = options.out.with_stem(f"{options.out.stem}-peers")
    compared = compare(options.cli, benchmark_graphs(), report.PEERS, out)["graphs"]
    untuned = [row["stridewise"] | {"graph": row["graph"], "wrong": not report.passed(row)} for row in compared]
    print("Not tuned,", report.worst_against_peers(untuned, compared))
    print("Tuned,", report.worst_against_peers(tuned, compared))
    return untuned


def save(results: dict[str, Any], out: Path) -> None:
    out.write_text(json.dumps(results, indent=1) + "\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_cli_option(parser)
    parser.add_argument("--sets", default=",".join(SETS), help="any of %(default)s")
    parser.add_argument("--seeds", default="40000:46000", metavar="FIRST:END", help="of the sweep")
    parser.add_argument("--tune", action="store_true", help="let Stridewise time its best few schedules")
    parser.add_argument("--against", type=Path, metavar="CLI", help="another build, to time in the same run")
    parser.add_argument("--peers", action="store_true", help="also time the gallery beside Inductor and XLA")
    parser.add_argument("--no-check", dest="check", action="store_false", help="leave the outputs unchecked")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", type=Path, help="write every figure to this JSON file")
    action.add_argument("--fitted", action="store_true")
    options = parser.parse_args()
    if not set(options.sets.split(",")) <= set(SETS):
        parser.error(f"--sets takes any of {', '.join(SETS)}")
    return options


def main() -> int:
    options = parse_options()
    if options.fitted:
        print(*fitted_graphs(), sep="\n")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        problems = list_problems(options, Path(folder))
        results = measure(options.cli, problems, options.tune, options.check)
    print_traffic(results["graphs"])
    save(results, options.out)
    if options.against:
        results["against"] = measure(options.against, [problem for problem in problems if problem[0] != "sweep"])
        save(results, options.out)
    if options.peers:
        gallery = [("gallery", path) for path in benchmark_graphs()]
        results["tuned"] = measure(options.cli, gallery, tune=True, check=options.check)["graphs"]
        save(results, options.out)
        results["beside_peers"] = compare_gallery(options, results["tuned"])
        save(results, options.out)
    wrong = [
        row["graph"] for key in ("graphs", "tuned", "beside_peers") for row in results.get(key, []) if row["wrong"]
    ]
    if wrong:
        print("Failed, or differs from eager:", *wrong, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
