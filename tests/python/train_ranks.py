"""One rank of test_distributed.py: trains a model with and without the backend."""

import copy

import torch
import torch.distributed as dist
import torch.nn.functional as F
from stridewise.backend import record
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.middle, self.last = nn.Linear(16, 512), nn.Linear(512, 512), nn.Linear(512, 4)
        self.norm = nn.LayerNorm(512)

    def forward(self, x):
        x = self.norm(self.first(x))
        return self.last(x + F.gelu(self.middle(x))).tanh()


def train(model, wrap):
    # The model is larger than a bucket, so Dynamo cuts the graph to overlap the reductions.
    run = wrap(nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = torch.Generator().manual_seed(dist.get_rank())
    for _ in range(5):
        x, labels = torch.randn(8, 16, generator=data), torch.randint(4, (8,), generator=data)
        optimizer.zero_grad()
        F.cross_entropy(run(x), labels).backward()
        optimizer.step()
    return nn.utils.parameters_to_vector(model.parameters()).detach()


dist.init_process_group("gloo")
torch.manual_seed(0)
model = Model()
initial = nn.utils.parameters_to_vector(model.parameters()).detach()

expected = train(copy.deepcopy(model), lambda parallel: parallel)
with record() as report:
    weights = train(model, lambda parallel: torch.compile(parallel, backend="stridewise"))

assert len(report.graphs) > 2 and sum(graph.taken for graph in report.graphs) >= 6 and report.coverage == 1, report
assert (weights - initial).abs().max() > 1e-3
torch.testing.assert_close(weights, expected)
dist.all_gather(everyones := [torch.empty_like(weights) for _ in range(2)], weights)
assert torch.equal(*everyones)
dist.destroy_process_group()
