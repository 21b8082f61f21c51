"""Time a bf16 matrix product with a transposed operand against torch.matmul, in one run.

The GPU's clocks sag under this load, so the two take turns and the medians are compared.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from command import ROOT, add_cli_option, shared_library, stridewise

sys.path.insert(0, str(ROOT / "tests" / "conformance"))

import peers
import torch
import yaml
from library import run_graph
from torch_graph import Graph

GRAPH = """
inputs:
  - {{name: a, dtype: bf16, shape: [{size}, {size}]}}
  - {{name: b, dtype: bf16, shape: [{size}, {size}]}}
nodes:
  - {{name: b_turned, op: transpose, in: b, dims: [0, 1]}}
  - {{name: product, op: matmul, in: [a, b_turned]}}
outputs: [product]
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_cli_option(parser)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    text = GRAPH.format(size=options.size)
    a, b = (torch.randn(options.size, options.size, device="cuda").bfloat16() for _ in range(2))
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matmul.yaml"
        path.write_text(text)
        steps = [step["kind"] for step in stridewise(options.cli, "check", path)["steps"]]
        for _ in range(options.turns):
            reply = stridewise(options.cli, "bench", path)
            if not reply["ok"]:
                raise SystemExit(reply["error"]["message"])
            ours.append(reply["graphs"][0]["us"])
            theirs.append(peers.event_us(lambda: torch.matmul(a, b.T), calls=20))
    expected = [torch.matmul(a, b.T)]
    library = shared_library(options.cli)
    actual = run_graph(library, text, [a, b], expected)
    agreement = peers.agreement(Graph(yaml.safe_load(text)), actual, expected)
    us, torch_us = statistics.median(ours), statistics.median(theirs)
    print(f"{reply['gpu']}, PyTorch {torch.__version__}, size {options.size}; steps: {steps}")
    print(f"Stridewise {us:.1f} us, torch.matmul {torch_us:.1f} us, ratio {us / torch_us:.3f}")
    print(f"{agreement['equal']:.2%} of the elements are equal; all are near: {agreement['right']}")
    return 0 if agreement["right"] and steps == ["cublas"] else 1


if __name__ == "__main__":
    sys.exit(main())
