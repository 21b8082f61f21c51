import gc
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.utils._pytree import tree_leaves

GRAPHS = Path(__file__).parents[2] / "graphs"

torch.backends.cudnn.allow_tf32 = False

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def pytest_addoption(parser):
    parser.addoption("--all-samples", action="store_true", help="every op and OpInfo sample, and not only a slice")


def pytest_collection_finish():
    gc.freeze()  # PyTorch's samples are millions of objects, which every later collection would walk


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def report():
    from stridewise.backend import record

    with record() as collected:
        yield collected


def compiled(function, **settings):
    return torch.compile(function, backend="stridewise", fullgraph=True, **settings)


def regions(report):
    return [region for graph in report.graphs for region in graph.regions]


def left(report):
    return {each.op.split(".")[1]: each for graph in report.graphs for each in graph.left}


def aliasing(tensors):
    storages = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    return [storages.index(storage) for storage in storages]


def check(function, make, run=None):
    """`make` gives the arguments anew, so that writes to them can be compared."""
    sides = []
    for each in (run or compiled(function), function):
        torch.manual_seed(1)
        arguments = make()
        sides.append([leaf for leaf in tree_leaves((each(*arguments), arguments)) if isinstance(leaf, torch.Tensor)])
    torch.testing.assert_close(*sides, check_stride=True, equal_nan=True)
    assert aliasing(sides[0]) == aliasing(sides[1])


def command(*words):
    """What the packaged program prints with --json."""
    done = subprocess.run([sys.executable, "-m", "stridewise", *map(str, words), "--json"], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
