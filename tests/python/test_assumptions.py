"""Calls that Dynamo's guards let through, though they differ from the one that was traced."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
import stridewise
import torch
from conftest import compiled
from stridewise.backend import FallbackWarning
from torch.autograd import forward_ad


def update(a, b):
    a.mul_(3)
    return a - b


def is_right(run, first, second, device, size=6):
    """Calls both on views of one vector from these offsets."""
    outcomes = []
    for each in (run, update):
        whole = torch.arange(40.0, device=device)
        outcomes.append((each(whole[first : first + size], whole[second : second + size]).tolist(), whole.tolist()))
    return outcomes[0] == outcomes[1]


@pytest.mark.parametrize("dynamic", [False, True])
def test_inputs_that_overlap_only_on_a_later_call(dynamic, device):
    run = compiled(update, dynamic=dynamic)
    run(torch.ones(6, device=device), torch.ones(6, device=device))
    assert is_right(run, 0, 6, device) and is_right(run, 20, 3, device)
    for first, second in ((0, 3), (5, 0), (2, 2)):
        with pytest.warns(FallbackWarning, match="overlaps"):
            assert is_right(run, first, second, device)
    if dynamic:
        with pytest.warns(FallbackWarning, match="overlaps"):
            assert is_right(run, 0, 6, device, size=7)


def test_inputs_that_overlap_in_another_way(device):
    run = compiled(update)
    assert is_right(run, 0, 3, device) and is_right(run, 0, 3, device)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FallbackWarning)
        assert all(is_right(run, first, second, device) for first, second in ((0, 2), (4, 7), (3, 0), (0, 20)))


def test_interleaved_inputs_stay_compiled(device):
    run, ours, eager = compiled(update), torch.arange(24.0, device=device), torch.arange(24.0, device=device)
    for start in (0, 12):
        results = [
            each(*whole[start : start + 12].view(2, 2, 3).unbind(1)) for each, whole in ((run, ours), (update, eager))
        ]
        assert torch.equal(*results) and torch.equal(ours, eager)


def test_two_storages_over_the_same_memory():
    ours, eager = np.arange(9.0), np.arange(9.0)
    with pytest.warns(FallbackWarning, match="overlaps"):
        result = compiled(update)(torch.from_numpy(ours[:6]), torch.from_numpy(ours[3:]))
    assert torch.equal(result, update(torch.from_numpy(eager[:6]), torch.from_numpy(eager[3:])))


def test_a_tangent_is_carried(device):
    run, x = compiled(lambda x: x * x), torch.tensor([3.0], device=device)
    run(x)
    with forward_ad.dual_level(), pytest.warns(FallbackWarning, match="tangent"):
        assert forward_ad.unpack_dual(run(forward_ad.make_dual(x, x * 2))).tangent.item() == 36


def test_a_storage_that_was_freed(device):
    run, whole = compiled(lambda x: x * 2), torch.ones(1 << 20, device=device)
    view = whole[1 << 19 :]
    run(view)
    whole.untyped_storage().resize_(0)
    with pytest.raises(stridewise.Error, match="storage was freed"):
        run(view)


def test_weights_that_are_not_aligned_can_be_trained():
    def step(weight, x):
        weight.sub_(x * weight)
        return weight + 1

    weight = torch.frombuffer(bytearray(b"ab" + np.arange(4, dtype="f4").tobytes()), dtype=torch.float32, offset=2)
    assert compiled(step)(weight, torch.full((4,), 0.5)).tolist() == [1, 1.5, 2, 2.5]
    assert weight.tolist() == [0, 0.5, 1, 1.5]


def test_an_old_pytorch_is_refused_by_name():
    program = "import torch; torch.__version__ = '2.9.1+cpu'; import stridewise.backend"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ImportError: the stridewise backend needs PyTorch 2.11 or later, and this is 2.9.1+cpu" in done.stderr
