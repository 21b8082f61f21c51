"""The host time of a warm call of a loaded graph, beside that of an eager add.

python bench/python_call.py [--device cpu|cuda]
"""

from __future__ import annotations

import argparse
import json
import statistics
import timeit
from pathlib import Path

import stridewise
import torch

ROUNDS, CALLS = 300, 100  # few enough calls that CUDA's queue never fills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(parser.parse_args().device)

    # The least that the graph allows, since on the cpu device a call also runs the kernel.
    function = stridewise.load(Path(__file__).parents[1] / "graphs/pixel_shuffle_add.yaml", C=1)
    shapes = (1, 2, 1, 1, 2), (1, 4, 1, 1, 2), (1,)
    x, conv, bias = (torch.randn(shape, dtype=torch.float16, device=device) for shape in shapes)
    names = {"function": function, "add": torch.add, "x": x, "conv": conv, "bias": bias}
    timers = {
        "stridewise_us": timeit.Timer("function(x, conv, bias)", globals=names),
        "eager_add_us": timeit.Timer("add(conv, conv)", globals=names),
    }
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(ROUNDS):
        for name, timer in timers.items():
            if device.type == "cuda":
                torch.cuda.synchronize()
            times[name].append(timer.timeit(CALLS) / CALLS * 1e6)
    medians = {name: round(statistics.median(each), 2) for name, each in times.items()}
    where = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
    print(json.dumps({"device": where, "torch": torch.__version__, **medians}))


if __name__ == "__main__":
    main()
