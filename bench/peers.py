"""Times PyTorch and XLA on a graph file, and holds results against PyTorch eager's."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_graph import INEXACT, Graph

BATCHES = 7
CHUNK_ELEMENTS = 1 << 26
SUM_ULP = 4096**0.5 * torch.finfo(torch.float32).eps
COMPILE_MODES = {"inductor": "default", "inductor_tuned": "max-autotune-no-cudagraphs"}


def event_us(call: Callable[[], Any], calls: int = 10) -> float:
    """Timed as `stridewise bench` does: a warm-up, then the median of batches between two events."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    batches = []
    for _ in range(1 + BATCHES):
        call()  # so that the GPU is not waiting for the host at the first event
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        batches.append(float(start.elapsed_time(end)) * 1e3 / calls)
    return statistics.median(batches[1:])


def wall_us(call: Callable[[], Any], wait: Callable[[Any], Any], calls: int = 10) -> float:
    """For XLA, which runs on streams of its own."""
    batches = []
    for _ in range(1 + BATCHES):
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        batches.append((time.perf_counter() - start) * 1e6 / calls)
    return statistics.median(batches[1:])


def copy_gbps() -> float:
    source = torch.randn(1 << 29, device="cuda")
    target = torch.empty_like(source)
    return 2 * source.nbytes / event_us(lambda: target.copy_(source)) / 1e3


def agreement(graph: Graph, actual: Sequence[Tensor], expected: Sequence[Tensor]) -> dict[str, Any]:
    """The share of elements that equal eager's, and whether that is as it should be.

    Results must be equal unless the graph has an inexact op, or a `div`, which PyTorch's GPU kernels
    may turn into a product. Then they must be within 8 ulp of an element's size plus a typical one's.
    An ulp of a sum is taken as no less than the graph format's chain of additions may lose at random.
    """
    exact = not any(node.op in INEXACT | {"div"} for node in graph.nodes)
    least = SUM_ULP if any(node.op in ("sum", "mean", "softmax") for node in graph.nodes) else 0.0
    unequal = far = 0
    for ours, theirs in zip(actual, expected, strict=True):
        ulp = 0.0 if exact or not theirs.is_floating_point() else max(torch.finfo(theirs.dtype).eps, least)
        chunks = (t.reshape(-1).split(CHUNK_ELEMENTS) for t in (ours, theirs))
        for a, e in ((a.double(), e.double()) for a, e in zip(*chunks, strict=True)):
            differs = (a != e) & ~(a.isnan() & e.isnan())
            size = e.nan_to_num(0, 0, 0).abs()
            near = (a - e).abs() <= 8 * ulp * (size + size.mean())
            unequal += int(differs.count_nonzero())
            far += int((differs & ~near).count_nonzero())
    return {"equal": 1 - unequal / sum(t.numel() for t in expected), "right": far == 0}


def first_call(call: Callable[[], Any], wait: Callable[[Any], Any]) -> tuple[Any, float]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = call()
    wait(result)
    return result, (time.perf_counter() - start) * 1e3


def time_torch(peer: str, graph: Graph, inputs: list[Tensor], expected: list[Tensor]) -> dict[str, Any]:
    function = graph.function("cuda")
    if peer in COMPILE_MODES:
        torch.compiler.reset()
        function = torch.compile(function, mode=COMPILE_MODES[peer], fullgraph=True, dynamic=False)
    actual, first_ms = first_call(lambda: function(*inputs), lambda _: torch.cuda.synchronize())
    equal = agreement(graph, actual, expected)["equal"]
    del actual
    return {"us": event_us(lambda: function(*inputs)), "first_call_ms": first_ms, "equal": equal}


def time_xla(graph: Graph, inputs: list[Tensor], expected: list[Tensor]) -> dict[str, Any]:
    import jax  # only this peer needs it
    import jax_graph

    def in_memory_order(t: Tensor) -> Tensor:
        return t.permute(jax_graph.memory_order(t.stride()))

    arguments = [jax.dlpack.from_dlpack(in_memory_order(t)) for t in inputs]
    function = jax_graph.function(graph, [t.stride() for t in expected])
    actual, first_ms = first_call(lambda: function(*arguments), jax.block_until_ready)
    equal = agreement(graph, [torch.from_dlpack(a) for a in actual], [in_memory_order(t) for t in expected])["equal"]
    del actual
    us = wall_us(lambda: function(*arguments), jax.block_until_ready)
    return {"us": us, "first_call_ms": first_ms, "equal": equal}


def time_peer(peer: str, graph: Graph, inputs: list[Tensor], expected: list[Tensor]) -> dict[str, Any]:
    torch.cuda.empty_cache()
    if peer == "xla":
        return time_xla(graph, inputs, expected)
    return time_torch(peer, graph, inputs, expected)
