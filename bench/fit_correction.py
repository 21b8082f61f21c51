"""Fit the correction of reviewed schedules to times from bench/measure_schedules.py. Needs PyTorch.

Starts from the network in src/lower/schedule/network.h, and is pulled toward it, so that what earlier
fits have learnt is kept where the new times say nothing. Leaves every fifth graph out of the fit, and
prints how well the schedules of those are then chosen. With --write, it fits to all the graphs
instead, and writes the file.
"""

from __future__ import annotations

import argparse
import re
import textwrap
from pathlib import Path

import torch
from fit import ROW, SOURCE, Samples, parse_weights, predict_nests, read, report, sum_nests
from torch import Tensor, nn

NETWORK = SOURCE.with_name("network.h")
HIDDEN_UNITS = 24
MOST_CORRECTION = 0.4  # of the factor's logarithm; it limits the harm on problems unlike those of the fit
STEPS = 600
PULL = 1e-3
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


def numbers_of(text: str, name: str) -> Tensor:
    """What network.h sets `name` to. A feature that it leaves out has weights of 0."""
    found = re.search(re.escape(name) + r" = (\{[^}]*|[^;]*)", text)
    return torch.tensor([float(number) for number in found[1].strip("{").split(",")] if found else [0.0] * HIDDEN_UNITS)


class Network(nn.Module):
    """As `correction` in correction.c. Its parameters are changes to the network in `text`.

    Those of the hidden layer are for standardised inputs, so that the pull holds all features alike.
    """

    def __init__(self, text: str, names: list[str], inputs: Tensor) -> None:
        super().__init__()
        spread = inputs.std(0)
        self.centre, self.scale = inputs.mean(0), (spread > 1e-3) / (spread + 0.01)
        self.start = [torch.stack([numbers_of(text, f"[{name}]") for name in names], 1)]
        self.start += [numbers_of(text, name) for name in ("hidden_biases[]", "output_weights[]", "output_bias")]
        self.changes = nn.ParameterList(torch.zeros_like(numbers) for numbers in self.start)

    def numbers(self) -> list[Tensor]:
        """The hidden layer's weights and biases, and then the output's."""
        weights, biases, *others = self.changes
        changes = weights * self.scale, biases - (weights * self.scale) @ self.centre, *others
        return [start + change for start, change in zip(self.start, changes, strict=True)]

    def forward(self, inputs: Tensor) -> Tensor:
        weights, biases, output_weights, output_bias = self.numbers()
        hidden = nn.functional.silu(inputs @ weights.T + biases)
        return torch.exp(MOST_CORRECTION * torch.tanh(hidden @ output_weights + output_bias))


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
    weights, biases, output_weights, output_bias = network.numbers()
    used = [(name, row) for name, row in zip(names, weights.T, strict=True) if row.any()]
    return HEADER.format(
        units=HIDDEN_UNITS,
        rows="\n".join(initialiser(f"  [{name}]", row) + "," for name, row in used),
        hidden_biases=initialiser("static const double hidden_biases[]", biases),
        output_weights=initialiser("static const double output_weights[]", output_weights),
        output_bias=output_bias.item(),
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
    names = [row[0] for row in ROW.findall(text)]
    network = Network(NETWORK.read_text(), names, inputs[samples.reviewed])

    def predicted() -> Tensor:
        return sum_nests(samples, nests * network(inputs).where(samples.reviewed, 1))

    shown = torch.arange(len(samples.times)) % 5 == 0
    fitted = ~shown | options.write
    report("before", predicted()[shown], samples.times[shown])
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=PULL)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.003 * min(1, 2 - 2 * step / STEPS)
        optimiser.zero_grad()
        torch.autograd.backward(loss_of(predicted()[fitted], samples.times[fitted]))
        optimiser.step()
    report("after", predicted()[shown], samples.times[shown])
    if options.write:
        NETWORK.write_text(header_of(network, names))


if __name__ == "__main__":
    main()
