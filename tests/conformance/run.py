"""Hold the command-line program against PyTorch: layouts of every value, and output values.

  run.py --cli build/stridewise --device cpu --random core:300     # seeds 0..299 of one level
  run.py --cli build/stridewise --device cpu cases/*.yaml          # graph files

Needs torch (its CPU build will do), pyyaml and safetensors. A failing case's files are kept.
Comment lines in a graph file steer it:
  # refuse: CODE      `check`, or else `run`, must exit with 1 and this error code
  # check-only        too large to run here; `infer` and `check` must still be right
  # small: A=1 B=2    the sizes to run at, unless --full-size is given
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import yaml
from envelope import envelope
from generate import LEVELS, generate
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch_graph import DTYPE_NAMES, DTYPES, INEXACT, Graph, inexact

EITHER_ZERO = INEXACT | set("minimum maximum clamp relu amax amin sign floor_divide remainder".split())


class Failure(Exception):
    pass


@dataclass
class Case:
    name: str
    text: str
    storages: dict[str, Tensor] | None = None

    def directive(self, word: str) -> str | None:
        found = re.search(rf"^# {word}(?::|$) *(.*)$", self.text, re.MULTILINE)
        return found and found.group(1)


def check_layouts(reported: list[dict[str, Any]], values: dict[str, Tensor], strided: bool) -> None:
    by_name = {entry["name"]: entry for entry in reported}
    owners: dict[int, str] = {}
    for name, t in values.items():
        wanted: dict[str, Any] = {"dtype": DTYPE_NAMES[t.dtype], "shape": list(t.shape)}
        got = dict(by_name.get(name, {}))
        owner = owners.setdefault(t.untyped_storage()._cdata, name)
        if t.numel() and strided:
            # The stride of an axis of size 1 addresses nothing.
            wanted |= {"offset": t.storage_offset(), "base": owner}
            wanted["strides"] = [s if n > 1 else None for n, s in zip(t.shape, t.stride(), strict=True)]
            got["strides"] = [s if n > 1 else None for n, s in zip(t.shape, got.get("strides", []), strict=False)]
        for key, value in wanted.items():
            if got.get(key) != value:
                raise Failure(f"{name}: {key} is {got.get(key)}, PyTorch has {value}")


def check_values(name: str, got: Tensor | None, wanted: Tensor, bounds: list[Tensor], signed: bool) -> None:
    """Each element must equal PyTorch's, or else lie within `bounds` where the graph has any."""
    if got is None or got.dtype != wanted.dtype or got.shape != wanted.shape:
        raise Failure(f"{name}: missing from the output file, or of another dtype or shape")
    if wanted.is_floating_point():
        got, wanted, *bounds = (t.double() for t in (got, wanted, *bounds))
    wrong = got != wanted
    if bounds:
        wrong &= (got < bounds[0]) | (got > bounds[1])
    elif signed and got.is_floating_point():
        wrong |= got.signbit() != wanted.signbit()
    wrong = wrong & ~wanted.isnan() | (got.isnan() != wanted.isnan())
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        raise Failure(
            f"{name}: {int(wrong.sum())} of {wrong.numel()} differ; at {list(at)}"
            f" it is {got[at].item()}, PyTorch has {wanted[at].item()}"
        )


def at_first_positions(graph: Graph, storages: dict[str, Tensor]) -> dict[str, Tensor] | None:
    """The values for the layouts that a graph states, in which each position is 0. None if it has no position."""
    named = {node.args.get("start", node.args.get("index")) for node in graph.nodes}
    if not any(spec.name in named for spec in graph.inputs):
        return None
    return graph.values(
        *(
            s.view(storages[s.name] * (s.name not in named) if s.scalar else storages[s.name].clone())
            for s in graph.inputs
        )
    )


def judge(case: Case, folder: Path, options: argparse.Namespace) -> None:
    settings = [] if options.full_size else (case.directive("small") or "").split()
    path, refusal = folder / "graph.yaml", case.directive("refuse")
    path.write_text(case.text)

    def call(command: str, *more: str) -> dict[str, Any]:
        line = [options.cli, command, str(path), "--json", *more, *(f"--dim={s}" for s in settings)]
        done = subprocess.run(line, capture_output=True, text=True, timeout=options.timeout)
        if done.returncode != 0 and not (refusal and done.returncode == 1):
            raise Failure(f"{command} exited with {done.returncode}: {(done.stdout + done.stderr)[:300]}")
        reply = json.loads(done.stdout)
        if reply["ok"] != (done.returncode == 0):
            raise Failure(f"{command} exited with {done.returncode}, but `ok` is {reply['ok']}")
        return reply

    if refusal:
        reply = call("check")
        reply = call("run", "--device", options.device) if reply["ok"] else reply
        if reply["ok"] or reply["error"]["code"] != refusal:
            raise Failure(f"must be refused with {refusal}, but: {str(reply)[:300]}")
        return
    graph = Graph.load(path, **{k: int(v) for k, v in (s.split("=") for s in settings)})
    device = "cpu" if case.directive("check-only") is None else "meta"
    generator = torch.Generator().manual_seed(options.first_seed)
    storages = case.storages or {
        spec.name: spec.random_storage(device, generator)
        if device == "cpu"
        else torch.empty(spec.storage, dtype=DTYPES[spec.dtype], device=device)
        for spec in graph.inputs
    }
    values = graph.values(*(s.view(storages[s.name].clone()) for s in graph.inputs), device=device)
    # PyTorch has no negative strides, and in a graph a bitcast has a storage of its own.
    strided = all(stride >= 0 for spec in graph.inputs for stride in spec.strides)
    strided &= all(node.op != "bitcast" for node in graph.nodes)
    check_layouts(call("infer")["values"], at_first_positions(graph, storages) or values, strided)
    if device == "meta":
        call("check")
        return
    given, results = folder / "in.safetensors", folder / "out.safetensors"
    save_file({f"{name}.storage": storage for name, storage in storages.items()}, given)
    reply = call("run", "--device", options.device, "--inputs", str(given), "--outputs", str(results))
    if reply["device"] != options.device:
        raise Failure(f"ran on {reply['device']}, not on {options.device}")
    outputs = load_file(results)
    exact = not any(inexact(node.op, values[node.name].dtype, node.args) for node in graph.nodes)
    sides = () if exact else envelope(graph, storages)
    signed = not any(node.op in EITHER_ZERO for node in graph.nodes)
    for name in graph.outputs:
        check_values(name, outputs.get(name), values[name], [side[name] for side in sides], signed)


def attempt(case: Case, options: argparse.Namespace) -> bool:
    folder = Path(tempfile.mkdtemp(prefix=f"{case.name}."))
    try:
        judge(case, folder, options)
    except Exception as error:  # a garbled reply or output file fails its case, not the whole run
        print(f"FAIL {case.name} ({folder}): {type(error).__name__}: {error}", flush=True)
        return False
    shutil.rmtree(folder)
    return True


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for path in options.graphs:
        for index, text in enumerate(re.split(r"^---\n", path.read_text(), flags=re.MULTILINE)):
            yield Case(f"{path.stem}-{index}" if index else path.stem, text)
    for level, count in (word.split(":") for word in options.random):
        for seed in range(options.first_seed, options.first_seed + int(count)):
            document, storages = generate(seed, level)
            text = yaml.safe_dump(document, default_flow_style=None, sort_keys=False, width=100)
            yield Case(f"{level}-{seed}", text, storages)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graphs", nargs="*", type=Path)
    parser.add_argument("--cli", required=True)
    parser.add_argument("--device", default="cpu", choices=["cuda", "cpu", "eager"])
    parser.add_argument("--random", action="append", default=[], help=f"LEVEL:COUNT, of {list(LEVELS)}")
    parser.add_argument("--first-seed", type=int, default=0, help="also seeds the data of graph files")
    parser.add_argument("--full-size", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=120)
    options = parser.parse_args()
    torch.set_num_threads(1)
    verdicts: list[bool] = []
    pending = cases(options)
    with ThreadPoolExecutor(options.jobs) as pool:
        while batch := list(islice(pending, 64)):
            verdicts += pool.map(lambda case: attempt(case, options), batch)
    print(f"conformance: {sum(verdicts)} passed, {verdicts.count(False)} failed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
