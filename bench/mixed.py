"""Write seeded random problems of the kinds that bench/sweep.py lacks, as graph files.

They have norms, reductions, casts, pads, joins and gathers, at the sizes that models use.
"""

from __future__ import annotations

import argparse
import json
import math
import random
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SIZES = [2, 3, 4, 7, 8, 14, 16, 32, 49, 56, 64, 80, 96, 128, 197, 256, 320, 768, 1000, 1024, 4096]
BYTES = {"u8": 1, "f16": 2, "bf16": 2, "f32": 4}
KINDS = """permute permute cast activation sum sum softmax softmax norm norm batch_norm batch_norm gradient
    pad roll join upsample lookup""".split()


def norm_nodes(over: Json) -> list[Json]:
    return [
        {"op": "cast", "dtype": "f32"}, {"op": "mean", **over}, {"op": "sub", "in": ["v0", "v1"]},
        {"op": "mul", "in": ["v2", "v2"]}, {"op": "mean", **over}, {"op": "rsqrt"},
        {"op": "mul", "in": ["v2", "v5"]}, {"op": "cast", "dtype": "bf16"},
    ]  # fmt: skip


def nodes_of(kind: str, shape: list[int], rng: random.Random) -> list[Json]:
    """Each node reads the one before, unless it says otherwise."""
    rank = len(shape)
    axis = rng.choice([rank - 1, rng.randrange(1, rank)])
    over = {"dims": [axis], "keepdim": True}
    channels = {"dims": [0, *range(2, rank)], "keepdim": True}
    some = rng.sample(range(rank), rng.randint(1, rank - 1))
    mode = rng.choice(["constant", "replicate", "circular"])
    kinds: dict[str, list[Json]] = {
        "permute": [{"op": "permute", "dims": [0, *rng.sample(range(1, rank), rank - 1)]}],
        "cast": [{"op": "transpose", "dims": [rank - 2, rank - 1]}, {"op": "cast", "dtype": rng.choice(list(BYTES))}],
        "activation": [{"op": "cast", "dtype": "bf16"}, {"op": rng.choice(["gelu", "silu", "tanh"])}],
        "sum": [{"op": "cast", "dtype": "f32"}, {"op": "sum", "dims": some}],
        "softmax": [{"op": "cast", "dtype": "f16"}, {"op": "softmax", "dim": axis}],
        "norm": norm_nodes(over),
        "batch_norm": norm_nodes(channels),
        "gradient": [
            {"op": "cast", "dtype": "f32"}, {"op": "cast", "in": "y", "dtype": "f32"},
            {"op": "mul", "in": ["v0", "v1"]}, {"op": "mean", **rng.choice([over, channels])},
            {"op": "mul", "in": ["v1", "v3"]}, {"op": "sub", "in": ["v0", "v4"]}, {"op": "cast", "dtype": "bf16"},
        ],
        "pad": [{"op": "pad", "pad": [rng.choice([0, 1]), 1, 1, 1], "mode": mode}],
        "roll": [{"op": "roll", "shifts": [rng.randint(1, 9)], "dims": [axis]}],
        "join": [{"op": "abs"}, {"op": rng.choice(["cat", "stack"]), "in": ["x", "v0"], "dim": axis}],
        "upsample": [{"op": "repeat_interleave", "repeats": rng.choice([2, 3]), "dim": axis}],
        "lookup": [{"op": "index_select", "in": ["x", "index"], "dim": 0}],
    }  # fmt: skip
    return [*kinds[kind], {"op": "contiguous"}]


def draw_shape(kind: str, elements: int, rng: random.Random) -> list[int]:
    """Half of the problems that go through their rows twice have rows too long for registers."""
    if kind == "batch_norm":
        batch, side = rng.choice([16, 32, 48, 64, 128]), rng.choice([7, 10, 14, 16, 19, 24, 28, 32, 38])
        return [batch, max(elements // (4 * batch * side * side), 2), side, side]
    if kind in ("softmax", "norm", "gradient") and rng.random() < 0.5:
        length = int(2 ** rng.uniform(13, 16.5)) & -rng.choice([1, 2, 8, 64])
        return [max(elements // length, 2), length]
    inner = [0]
    while not 64 <= math.prod(inner) <= min(1 << 20, elements // 2):
        inner = rng.choices(SIZES, k=rng.randint(2 if kind == "permute" else 1, 3))
    return [elements // math.prod(inner), *inner]


def problem(seed: int, small: bool) -> tuple[str, Json]:
    rng = random.Random(seed)
    kind, dtype = KINDS[seed % len(KINDS)], rng.choice(list(BYTES))
    elements = int(2 ** rng.uniform(17, 25) if small else 200 << 20) // max(BYTES[dtype], 2)
    shape = draw_shape(kind, elements, rng)
    inputs: list[Json] = [{"name": "x", "dtype": dtype, "shape": shape}]
    if kind == "gradient":
        inputs.append({"name": "y", "dtype": dtype, "shape": shape})
    if kind == "lookup":
        inputs.append({"name": "index", "dtype": "i64", "shape": shape[:1], "range": [0, shape[0]]})
    nodes = [
        {"name": f"v{at}", "in": f"v{at - 1}" if at else "x", **node}
        for at, node in enumerate(nodes_of(kind, shape, rng))
    ]
    return kind, {"inputs": inputs, "nodes": nodes, "outputs": [nodes[-1]["name"]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0:100", metavar="FIRST:END")
    parser.add_argument("--small", action="store_true", help="inputs of 128 KB to 32 MB, and not of 200 MB")
    parser.add_argument("--write", type=Path, metavar="DIR", required=True)
    options = parser.parse_args()
    options.write.mkdir(parents=True, exist_ok=True)
    for seed in range(*map(int, options.seeds.split(":"))):
        kind, graph = problem(seed, options.small)
        (options.write / f"{kind}_{seed}.yaml").write_text(json.dumps(graph, indent=1))


if __name__ == "__main__":
    main()
