"""Holds a graph file's results against PyTorch eager's, at full size and in the file's own layouts."""

from __future__ import annotations

import multiprocessing
import sys
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

from command import ROOT

sys.path.insert(0, str(ROOT / "tests" / "conformance"))

import peers
from library import run_graph
from torch import Tensor
from torch_graph import Graph

PROCESSES = 8  # each holds a few GB of the GPU's memory for a problem of the sweep


def is_right(library: Path, path: Path, device: str, tune: bool = False) -> bool:
    graph = Graph.load(path)

    def views(storages: list[Tensor]) -> list[Tensor]:
        return [spec.view(storage) for spec, storage in zip(graph.inputs, storages, strict=True)]

    ours = [spec.random_storage(device) for spec in graph.inputs]
    theirs = views([storage.clone() for storage in ours])
    expected = list(graph.function(device)(*theirs))
    actual = run_graph(library, path.read_text(), ours, expected, tune, declared=graph.inputs)
    if any(node.op == "copy_" for node in graph.nodes):
        actual, expected = actual + views(ours), expected + theirs
    return bool(peers.agreement(graph, actual, expected)["right"])


def check_together(library: Path, paths: list[Path], device: str) -> dict[Path, Future[bool]]:
    """Returns when all have ended and left the GPU. A check's exception is raised by its `result`."""
    with ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool:  # CUDA does not survive a fork
        return {path: pool.submit(is_right, library, path, device) for path in paths}
