"""What new shapes cost under `dynamic=True`.

python bench/shapes.py [--device cpu] [--shapes N]

A two-layer Llama takes 40 sequence lengths, and then a small function takes N shapes. It prints JSON: the milliseconds
of a region's first call at a length that needed no new code, how often each region needed new code, and the memory that
the process gains with each shape once its plans have reached their bound.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from model_zoo import LLAMA, text
from stridewise.backend.region import Region


def lengths(device: str, cache: Path) -> dict[str, Any]:
    compiles: Counter[str] = Counter()
    times: list[float] = []
    plain_entry = Region.entry

    def watched_entry(region: Region) -> Callable[..., Any]:
        run = plain_entry(region)

        def call(*arguments: Any) -> Any:
            before, started = len(list(cache.rglob("*"))), time.perf_counter()
            results = run(*arguments)
            spent = time.perf_counter() - started
            if len(list(cache.rglob("*"))) > before:
                compiles[region.report.name] += 1
            else:
                times.append(spent * 1e3)
            return results

        return call

    sizes = LLAMA if device == "cuda" else {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
    with torch.device(device):
        model = text("LlamaForCausalLM", 1, 8, num_hidden_layers=2, **sizes)(True)[0].bfloat16().eval()
    run = torch.compile(model, backend="stridewise", dynamic=True)
    with mock.patch.object(Region, "entry", watched_entry):
        for number, length in enumerate(random.Random(0).sample(range(16, 2048), 40)):
            run(input_ids=torch.randint(1000, (1, length), device=device))
            if not number:
                times.clear()  # these include translation
    return {
        "median_ms": round(statistics.median(times), 2),
        "mean_ms": round(statistics.mean(times), 2),
        "most_compiles": max(compiles.values()),
        "compiles": compiles,
    }


def growth(device: str, count: int) -> dict[str, Any]:
    run = torch.compile(lambda x: (x * 2).softmax(-1), backend="stridewise", dynamic=True)
    rows, peaks = torch.zeros(count + 2, 64, device=device), []
    for half in (range(2, count // 2), range(count // 2, count + 2)):
        for length in half:
            run(rows[:length].detach())
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return {"shapes": count, "kilobytes_gained_in_the_second_half": peaks[1] - peaks[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shapes", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, torch.no_grad():
        os.environ["STRIDEWISE_CACHE_DIR"] = cache
        print(json.dumps(growth(options.device, options.shapes) | lengths(options.device, Path(cache))))


if __name__ == "__main__":
    main()
