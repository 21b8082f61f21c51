"""One rank of test_distributed.py: trains a model under DDP and under FSDP2, with and without the backend."""

import copy
import os

import torch
import torch.distributed as dist
import torch.nn.functional as F
from stridewise.backend import record
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Linear(16, 512), nn.LayerNorm(512)
        self.middle = nn.Sequential(nn.Linear(512, 512), nn.LayerNorm(512), nn.GELU())
        self.last = nn.Linear(512, 4)

    def forward(self, x):
        x = self.norm(self.first(x))
        return self.last(x + self.middle(x)).tanh()


def replicated(model):
    # The model is larger than a bucket, so Dynamo cuts the graph to overlap the reductions.
    return nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)


def whole(parameter):
    return parameter.full_tensor() if isinstance(parameter, DTensor) else parameter


def weights_of(model):
    return torch.cat([whole(each).detach().flatten() for each in model.parameters()])


def train(model, run):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = torch.Generator().manual_seed(dist.get_rank())
    for _ in range(5):
        x, labels = torch.randn(8, 16, generator=data), torch.randint(4, (8,), generator=data)
        optimizer.zero_grad()
        F.cross_entropy(run(x), labels).backward()
        optimizer.step()
    return weights_of(model)


def with_replicas(model, compile):
    return train(model, compile(replicated(model)))


def with_shards(model, compile):
    """FSDP2 frees each block's weights after its use, and gathers them into the same tensors before the next."""
    mesh = init_device_mesh("cpu", (2,))
    model.middle = fully_shard(compile(model.middle), mesh=mesh)
    return train(model, compile(fully_shard(model, mesh=mesh)))


dist.init_process_group("gloo")
for parallel in (with_replicas, with_shards):
    torch.manual_seed(0)
    model = Model()
    initial = weights_of(model)
    expected = parallel(copy.deepcopy(model), lambda module: module)
    with record() as report:
        weights = parallel(model, lambda module: torch.compile(module, backend="stridewise"))

    assert len(report.graphs) > 2 and sum(graph.taken for graph in report.graphs) >= 6 and report.coverage == 1, report
    assert (weights - initial).abs().max() > 1e-3
    torch.testing.assert_close(weights, expected)
    dist.all_gather(everyones := [torch.empty_like(weights) for _ in range(2)], weights)
    assert torch.equal(*everyones)
    torch.compiler.reset()
dist.destroy_process_group()
# One of Gloo's threads may still be freeing a tensor, and aborts if it finds the interpreter ending.
os._exit(0)
