"""The kernels that a call launches, as PyTorch's profiler sees them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

CALLS = 5


def _profiled(call: Callable[[], Any]) -> profile:
    call()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(CALLS):
            call()
        torch.cuda.synchronize()
    return profiler


def busy_microseconds(call: Callable[[], Any]) -> float:
    """How long one call keeps some kernel running. A kernel may start before the last ends, so their sum is more."""
    spans = [event.time_range for event in _profiled(call).events() if event.device_type == DeviceType.CUDA]
    busy = reached = 0.0
    for span in sorted(spans, key=lambda span: span.start):
        busy += max(0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return busy / CALLS


def kernels(call: Callable[[], Any]) -> dict[str, tuple[int, float]]:
    """For each kernel, its launches and milliseconds in one call."""
    events = [event for event in _profiled(call).key_averages() if event.device_type == DeviceType.CUDA]
    return {event.key: (round(event.count / CALLS), event.device_time_total / CALLS / 1e3) for event in events}
