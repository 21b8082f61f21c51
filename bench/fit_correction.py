"""Fit the correction of reviewed schedules to times from bench/measure_schedules.py. Needs PyTorch.

Leaves every fifth graph out of the fit, and prints how well the schedules of those are then chosen.
With --write, it fits to all the graphs instead, and writes src/lower/schedule/network.h.
"""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path

import torch
from fit import ROW, SOURCE, Samples, parse_weights, predict_nests, read, report, sum_nests
from torch import Tensor, nn

HIDDEN_UNITS = 24
MOST_CORRECTION = 0.4  # of the factor's logarithm; it limits the harm on problems unlike those of the fit
STEPS = 1500
DECAY = 5e-5
HEADER = """\
// The network of correction.c. bench/fit_correction.py writes this file.
#ifndef LOWER_SCHEDULE_NETWORK_H
#define LOWER_SCHEDULE_NETWORK_H

#include "kernel/nest.h"
#include "lower/schedule/weights.h"

enum {{ HIDDEN_UNITS = {units} }};

// clang-format off
static const double hidden_weights[COST_FEATURES][HIDDEN_UNITS] = {{
{rows}
}};
{hidden_biases};
{output_weights};
// clang-format on
static const double output_bias = {output_bias:.3f};
static const double most_correction = {most}; // of the factor's logarithm

#endif
"""


class Network(nn.Module):
    """As `correction` in correction.c. It learns on standardised inputs, which converges sooner."""

    def __init__(self, inputs: Tensor) -> None:
        super().__init__()
        spread = inputs.std(0)
        self.centre, self.scale = inputs.mean(0), (spread > 1e-3) / (spread + 0.01)
        self.hidden, self.output = nn.Linear(len(spread), HIDDEN_UNITS), nn.Linear(HIDDEN_UNITS, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = nn.functional.silu(self.hidden((inputs - self.centre) * self.scale))
        return torch.exp(MOST_CORRECTION * torch.tanh(self.output(hidden)[:, 0]))


def inputs_of(samples: Samples, weights: Tensor, resources: Tensor, nests: Tensor) -> Tensor:
    """The roots of the shares that `corrected` in cost.c works out."""
    costs = samples.features * weights[:-1]
    return costs.where(resources[:, -1] > 0, costs / 1e6 / nests[:, None]).clamp(min=0).sqrt().float()


def loss_of(predicted: Tensor, times: Tensor) -> Tensor:
    """An error that all of a graph's schedules share counts less, since it does not change their order."""
    known = times.isfinite()
    error = (predicted / times.where(known, predicted)).log()
    common = error.sum(1, keepdim=True) / known.sum(1, keepdim=True)
    return ((error - 0.6 * common).square() + 0.03**2).sqrt()[known].mean()


def initialiser(start: str, numbers: Tensor) -> str:
    text = f"{start} = {{{', '.join(f'{number:.3f}' for number in numbers.tolist())}}}"
    return textwrap.fill(text, 99, subsequent_indent="    ")


def header_of(network: Network, names: list[str]) -> str:
    weights = network.hidden.weight * network.scale
    biases = network.hidden.bias - weights @ network.centre
    used = [(name, row) for name, row in zip(names, weights.T, strict=True) if row.any()]
    return HEADER.format(
        units=HIDDEN_UNITS,
        rows="\n".join(initialiser(f"  [{name}]", row) + "," for name, row in used),
        hidden_biases=initialiser("static const double hidden_biases[]", biases),
        output_weights=initialiser("static const double output_weights[]", network.output.weight[0]),
        output_bias=network.output.bias.item(),
        most=MOST_CORRECTION,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measured", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    text, samples = SOURCE.read_text(), read(options.measured)
    if not samples.reviewed.any():
        parser.error("none of these schedules was reviewed")
    weights, resources = parse_weights(text)
    nests = predict_nests(samples, weights, resources)
    inputs = inputs_of(samples, weights, resources, nests)
    torch.manual_seed(0)
    network = Network(inputs[samples.reviewed])

    def predicted() -> Tensor:
        return sum_nests(samples, nests * network(inputs).where(samples.reviewed, 1))

    shown = torch.arange(len(samples.times)) % 5 == 0
    fitted = ~shown | options.write
    report("before", sum_nests(samples, nests)[shown], samples.times[shown])
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=DECAY)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.01 * min(1, 2 - 2 * step / STEPS)
        optimiser.zero_grad()
        torch.autograd.backward(loss_of(predicted()[fitted], samples.times[fitted]))
        optimiser.step()
    report("after", predicted()[shown], samples.times[shown])
    if options.write:
        SOURCE.with_name("network.h").write_text(header_of(network, [row[0] for row in ROW.findall(text)]))


if __name__ == "__main__":
    main()
