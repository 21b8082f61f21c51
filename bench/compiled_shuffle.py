"""pixel_shuffle_add at full size under torch.compile: each backend's kernels, their time, and whether it equals eager.

PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True python bench/compiled_shuffle.py
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

import torch
from profiling import kernels
from torch import Tensor
from video_shuffle import pixel_shuffle_add, time_innermost

CHANNELS, FRAMES, HEIGHT, WIDTH = 1024, 120, 45, 80


def chain(x: Tensor, conv: Tensor, bias: Tensor) -> Tensor:
    return pixel_shuffle_add(time_innermost(x), conv, bias)


def measure(function: Callable[..., Tensor], inputs: list[Tensor]) -> dict[str, Any]:
    """The custom op's own kernel is left out."""
    found = kernels(lambda: function(*inputs))
    for name, (launches, milliseconds) in kernels(lambda: time_innermost(inputs[0])).items():
        found[name] = found[name][0] - launches, found[name][1] - milliseconds
    return {
        "kernels": [name[:60] for name, (launches, _) in found.items() for _ in range(launches)],
        "milliseconds": sum(milliseconds for launches, milliseconds in found.values() if launches),
        "same_bits": torch.equal(function(*inputs).view(torch.int16), chain(*inputs).view(torch.int16)),
    }


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("compiled_shuffle.py needs a GPU")
    shapes = [(1, factor * CHANNELS, FRAMES, HEIGHT, WIDTH) for factor in (2, 4)] + [(CHANNELS,)]
    inputs = [torch.randn(shape, dtype=torch.float16, device="cuda") for shape in shapes]
    figures = {
        "gpu": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "expandable_segments": all(segment["is_expandable"] for segment in torch.cuda.memory_snapshot()),
        "eager": measure(chain, inputs),
    }
    for backend in ("stridewise", "inductor"):
        figures[backend] = measure(torch.compile(chain, backend=backend, fullgraph=True), inputs)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
