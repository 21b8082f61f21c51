"""Fit the cost model's weights to times from bench/measure_schedules.py. Needs PyTorch.

Prints how near the model's choice comes to the best measured schedule. With --write, it also puts
the weights into src/lower/schedule/weights.h. The correction depends on them, so run
fit_correction.py next.
"""

from __future__ import annotations

import argparse
import gzip
import json
import math
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from command import ROOT
from torch import Tensor

SOURCE = ROOT / "src" / "lower" / "schedule" / "weights.h"
ROW = re.compile(r"X\((\w+), (\w+), ([0-9.e+-]+)\)")
LAUNCH_US = 1.5  # as LAUNCH_MICROSECONDS
INTERFERENCE = re.compile(r"(interference = )([0-9.e-]+)")


@dataclass
class Samples:
    features: Tensor  # a row for each nest
    reviewed: Tensor  # for each nest
    owners: Tensor  # for each nest, its schedule's place in the flattened times
    times: Tensor  # graphs by schedules; infinite where there is none
    launches: Tensor  # the part of each time that the weights do not predict; flattened


def read(paths: list[Path]) -> Samples:
    graphs = []
    for path in paths:
        with gzip.open(path, "rt") as lines:
            graphs += [json.loads(line)["programs"] for line in lines]
    most = max(map(len, graphs))
    features, reviewed, owners, times = [], [], [], [math.inf] * (len(graphs) * most)
    launches = [LAUNCH_US] * len(times)
    for number, programs in enumerate(graphs):
        for place, program in enumerate(programs, number * most):
            nests = [nest for kernel in program["kernels"] for nest in kernel["features"]]
            features += nests
            reviewed += [flag for kernel in program["kernels"] for flag in kernel["reviewed"]]
            owners += [place] * len(nests)
            times[place] = program["us"]
            launches[place] *= len(program["kernels"])
    as_reals = partial(torch.tensor, dtype=torch.float64)
    by_graph = as_reals(times).view(-1, most)
    return Samples(as_reals(features), torch.tensor(reviewed), torch.tensor(owners), by_graph, as_reals(launches))


def parse_weights(text: str) -> tuple[Tensor, Tensor]:
    """The weights, with the interference last; and a row for each that marks its resource, with friction last."""
    rows = ROW.findall(text)
    kinds = [*sorted({row[1] for row in rows} - {"FRICTION"}), "FRICTION"]
    weights = [float(row[2]) for row in rows] + [float(INTERFERENCE.findall(text)[0][1])]
    return torch.tensor(weights).double(), torch.tensor([[row[1] == kind for kind in kinds] for row in rows]).double()


def predict_nests(samples: Samples, weights: Tensor, resources: Tensor) -> Tensor:
    """As `predict` in cost.c."""
    sums = samples.features @ (weights[:-1, None] * resources)
    busy, friction = sums[:, :-1] / 1e6, sums[:, -1]
    return (busy.square().square().sum(-1).sqrt().sqrt() + weights[-1] * busy.sum(-1)) * (1 + friction)


def sum_nests(samples: Samples, nests: Tensor) -> Tensor:
    """The schedules' times, from those of their nests."""
    return samples.launches.index_add(0, samples.owners, nests).view_as(samples.times)


def loss_of(predicted: Tensor, times: Tensor, temperature: float) -> Tensor:
    """The time lost by choosing among a graph's schedules, and the errors in their times.

    Schedules whose predicted times are within a share `temperature` are all likely to be chosen.
    """
    known = times.isfinite()
    truth, guess = times.where(known, 1).log(), predicted.log()
    lost = (truth - times.amin(1, keepdim=True).log()).where(known, 0)
    chosen = torch.softmax((-guess / temperature).where(known, -torch.inf), 1)
    error = (guess - truth).where(known, 0)
    matters = known * torch.exp(-2 * lost)  # a slow schedule need only be known for slow
    relative = error - (error * matters).sum(1, keepdim=True) / matters.sum(1, keepdim=True)
    errors = ((relative.abs() + 0.4 * error.abs()) * matters).sum() / matters.sum()
    regret = lost + 4 * lost.square()  # one large loss is worse than many small ones
    return (chosen * regret).sum(1).mean() + 0.3 * errors


def report(label: str, predicted: Tensor, times: Tensor) -> None:
    chosen = predicted.where(times.isfinite(), torch.inf).argmin(1, keepdim=True)
    share = times.amin(1) / times.gather(1, chosen)[:, 0]
    print(f"{label}: best time / chosen time has mean {share.mean():.3f}, fifth percentile {share.quantile(0.05):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measured", nargs="+", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    text = SOURCE.read_text()
    weights, resources = parse_weights(text)
    samples = read(options.measured)
    start = weights.log()
    logarithms = start.clone().requires_grad_()

    def predicted() -> Tensor:
        return sum_nests(samples, predict_nests(samples, logarithms.exp(), resources))

    report("before", predicted(), samples.times)
    optimiser = torch.optim.Adam([logarithms], lr=0.03)
    for step in range(options.steps):
        optimiser.zero_grad()
        # A blurred choice finds the region, and a sharp one then settles the near ties.
        temperature = 0.02 * 0.25 ** min(1, 1.5 * step / options.steps)
        # The pull toward the start keeps weights that the data says little about where they were.
        loss = loss_of(predicted(), samples.times, temperature) + 2e-4 * (logarithms - start).square().sum()
        torch.autograd.backward(loss)
        optimiser.step()
    report("after", predicted(), samples.times)

    fitted = iter(f"{float(f'{weight:.3g}'):g}" for weight in logarithms.exp().tolist())
    text = ROW.sub(lambda row: f"X({row[1]}, {row[2]}, {next(fitted)})", text)
    text = INTERFERENCE.sub(lambda found: found[1] + next(fitted), text)
    print(*(" ".join(row) for row in ROW.findall(text)), sep="\n")
    if options.write:
        SOURCE.write_text(text)


if __name__ == "__main__":
    main()
