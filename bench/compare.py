"""Time Stridewise, PyTorch eager, Inductor, XLA and a copy, in one run on one GPU.

  compare.py --out results.json                                all graphs and all peers
  compare.py --out results.json --peers eager graphs/swiglu.yaml

Beside the JSON it writes a table (.md) and a chart (.svg), which report.py can redraw without a
GPU. Every compiler starts with empty caches and compiles one graph at a time. Stridewise's outputs
are held against eager's at full size, and a difference makes the exit status 1.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import report
from command import ROOT, add_cli_option, benchmark_graphs, shared_library, stridewise

sys.path.insert(0, str(ROOT / "tests" / "conformance"))

import peers
import torch
from library import run_graph
from torch_graph import Graph

CACHE_VARIABLES = ("STRIDEWISE_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


def start_cold(folder: Path) -> None:
    for variable in CACHE_VARIABLES:
        os.environ[variable] = tempfile.mkdtemp(dir=folder)
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # NVRTC and the driver have a cache of their own
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def time_stridewise(cli: Path, paths: list[Path]) -> dict[str, Any]:
    """Two processes: the second finds its kernels in the disk cache."""
    cold, cached = (stridewise(cli, "bench", *paths) for _ in range(2))
    if "graphs" not in cold:
        raise SystemExit(cold["error"]["message"])
    rows = []
    for first, second in zip(cold["graphs"], cached["graphs"], strict=True):
        failed = first.get("error") or second.get("error")
        ours = {"error": failed["message"]} if failed else {
            "us": first["us"],
            "first_call_ms": first["first_call_ms"],
            "cached_first_call_ms": second["first_call_ms"],
        }  # fmt: skip
        floor = {key: first.get(key) for key in ("graph", "bytes", "floor_us")}
        rows.append(floor | {"stridewise": ours})
    return {"gpu": cold["gpu"], "copy_gbps": cold["copy_gbps"], "graphs": rows}


def measure(path: Path, row: dict[str, Any], library: Path, peer_names: Sequence[str]) -> None:
    graph = Graph.load(path)
    storages = [spec.random_storage("cuda") for spec in graph.inputs]
    inputs = [spec.view(storage) for spec, storage in zip(graph.inputs, storages, strict=True)]
    expected = list(graph.function("cuda")(*inputs))
    try:
        ours = run_graph(library, path.read_text(), storages, expected, declared=graph.inputs)
        row["stridewise"] |= peers.agreement(graph, ours, expected)
        del ours
    except RuntimeError as error:
        row["stridewise"] |= {"error": str(error)}
    for peer in peer_names:
        try:
            row[peer] = peers.time_peer(peer, graph, inputs, expected)
        except Exception as error:  # one peer's failure must not cost the other figures
            row[peer] = {"error": f"{type(error).__name__}: {error}"[:300]}


def versions() -> dict[str, str]:
    found = {"CUDA": str(torch.version.cuda)}
    for name, package in (("PyTorch", "torch"), ("Triton", "triton"), ("JAX", "jax")):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(package)
    return found


def compare(cli: Path, paths: list[Path], peer_names: Sequence[str], out: Path) -> dict[str, Any]:
    library = shared_library(cli)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as caches:
        start_cold(Path(caches))
        results = time_stridewise(cli, paths)
        results |= {"versions": versions(), "command": shlex.join(["python3", *sys.argv])}
        results |= {"torch_copy_gbps": peers.copy_gbps()}
        for path, row in zip(paths, results["graphs"], strict=True):
            measure(path, row, library, peer_names)
            torch.cuda.empty_cache()
            out.write_text(json.dumps(results, indent=1) + "\n")
            times = {name: row[name] for name in ("stridewise", *peer_names)}
            words = (f"{k} {v.get('error') or round(v['us'])}" for k, v in times.items())
            print(f"{row['graph']:22}", *words, sep="  ", flush=True)
    print(report.write(results, out.with_suffix(".md"), out.with_suffix(".svg")))
    return results


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_cli_option(parser)
    parser.add_argument("graphs", nargs="*", type=Path, default=benchmark_graphs())
    parser.add_argument("--peers", default=",".join(report.PEERS), help="any of %(default)s, or ''")
    parser.add_argument("--out", type=Path, required=True, help="rewritten after each graph")
    options = parser.parse_args()
    options.peers = [peer for peer in options.peers.split(",") if peer]
    if not set(options.peers) <= set(report.PEERS):
        parser.error(f"--peers takes any of {', '.join(report.PEERS)}")
    return options


def main() -> int:
    options = parse_options()
    results = compare(options.cli, options.graphs, options.peers, options.out)
    wrong = [row["graph"] for row in results["graphs"] if not report.passed(row)]
    if wrong:
        print("Failed, or differs from eager:", *wrong, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
