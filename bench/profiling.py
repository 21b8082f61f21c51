"""The kernels that a call launches, as PyTorch's profiler sees them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

CALLS = 5


def kernels(call: Callable[[], Any]) -> dict[str, tuple[int, float]]:
    """For each kernel, its launches and milliseconds in one call."""
    call()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(CALLS):
            call()
        torch.cuda.synchronize()
    events = [event for event in profiler.key_averages() if event.device_type == torch.autograd.DeviceType.CUDA]
    return {event.key: (round(event.count / CALLS), event.device_time_total / CALLS / 1e3) for event in events}
