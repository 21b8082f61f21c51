"""torch.compile's modes: CUDA graphs and tuning."""

import copy
import inspect
import logging

import pytest
import stridewise
import torch
import torch.nn.functional as F
from conftest import compiled, needs_gpu
from torch import nn
from torch._inductor import cudagraph_trees as trees


def regions_called(step):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        step()
    return [each.name for each in profile.events() if each.name.startswith("stridewise::")]


def test_regions_show_in_the_profiler(device, report):
    run, x = compiled(lambda x: (x.sin() @ x).cos()), torch.randn(4, 4, device=device)
    run(x)
    assert regions_called(lambda: run(x)) == [f"stridewise::{each.name}" for each in report.graphs[0].regions]


def test_repeated_layers_are_compiled_once(device, tmp_path, monkeypatch):
    def function(x, w):
        for scale in (2, 2, 3, 2):
            x = (x @ w * scale).tanh()
        return x

    monkeypatch.setenv("STRIDEWISE_CACHE_DIR", str(tmp_path))
    x, w = torch.randn(2, 7, 7, device=device)
    torch.testing.assert_close(compiled(function)(x, w), function(x, w))
    assert len(list(tmp_path.glob("*.kernel"))) == 2


@pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"])
def test_every_mode_gives_eagers_results(mode, device):
    run = compiled(lambda x: (x.t() * 2).softmax(1), mode=mode)
    for _ in range(4):
        x = torch.randn(64, 48, device=device)
        torch.testing.assert_close(run(x), (x.t() * 2).softmax(1))


@pytest.mark.parametrize(
    "settings, message",
    [({"mode": "fast"}, "and not 'fast'"), ({"options": {"tune": "yes"}}, "'tune' is True or False")],
)
def test_bad_settings(settings, message):
    with pytest.raises(Exception, match=message):
        compiled(torch.neg, **settings)(torch.ones(1))


def test_a_replay_is_set_up_as_pytorch_asks(monkeypatch):
    """With no GPU, this stands in for PyTorch's trees, and holds the backend to what they take."""
    recorded = []

    def record(run, inputs, static, **facts):
        inspect.signature(trees.cudagraphify).bind(run, inputs, static, **facts)
        recorded.append((len(inputs), static, facts))

        def replay(given):
            results = run(given)
            assert not given and len(results) == len(facts["stack_traces"])
            return results

        return replay

    monkeypatch.setattr(trees, "cudagraphify_impl", record)
    monkeypatch.setattr("stridewise.backend.cuda_graphs._devices", lambda module: {torch.device("cuda", 0)})
    model, x = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), torch.randn(3, 4)
    run = compiled(model, mode="reduce-overhead")
    for _ in range(2):
        run(x).sum().backward()
    (inputs, static, forward), (saved_and_gradient, saved, backward) = recorded
    assert len(static) == inputs - 1 and len(forward["mutated_input_idxs"]) == 3
    assert set(forward["mutated_input_idxs"]) <= set(static) and len(saved) == saved_and_gradient - 1
    assert (forward["is_backward"], forward["is_inference"], backward["is_backward"]) == (False, False, True)


def network():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.Flatten(), nn.Linear(128, 5)
    return nn.Sequential(*layers).cuda()


@needs_gpu
def test_training_is_replayed():
    eager = network()
    ours = copy.deepcopy(eager)
    run = compiled(ours, mode="reduce-overhead")

    def step(call, model, x, labels):
        model.zero_grad()
        F.cross_entropy(call(x), labels).backward()
        torch.optim.SGD(model.parameters(), lr=0.1).step()

    for _ in range(5):
        batch = torch.randn(4, 3, 8, 8, device="cuda"), torch.randint(5, (4,), device="cuda")
        step(run, ours, *batch)
        step(eager, eager, *batch)
    torch.testing.assert_close(ours.state_dict(), eager.state_dict(), rtol=1e-3, atol=1e-3)
    assert not regions_called(lambda: step(run, ours, *batch))


@needs_gpu
@torch.no_grad()
def test_each_size_is_recorded_apart():
    def function(x):
        return x.reshape(-1).softmax(0) * x.shape[0]

    run = compiled(function, mode="reduce-overhead", dynamic=True)
    for rows in (3, 5, 3, 3, 5, 5, 3):
        x = torch.randn(rows, 7, device="cuda")
        torch.testing.assert_close(run(x), function(x))
    assert not regions_called(lambda: run(x))


@needs_gpu
@pytest.mark.parametrize("static", [True, False])
def test_a_write_to_an_input_reaches_it(static):
    run, total = compiled(lambda total, x: total.add_(x).sum(), mode="reduce-overhead"), torch.zeros(8, device="cuda")
    if static:
        torch._dynamo.mark_static_address(total)
    for _ in range(5):
        run(total, torch.ones(8, device="cuda"))
    assert total.tolist() == [5] * 8
    assert bool(regions_called(lambda: run(total, torch.ones(8, device="cuda")))) != static


@needs_gpu
def test_a_replay_reports_a_bad_index():
    run, x = compiled(lambda x, at: x[at] + 1, mode="reduce-overhead"), torch.randn(3, device="cuda")
    for index in (0, 1, 2, 0, 3):
        run(x, torch.tensor([index], device="cuda")).tolist()
    with pytest.raises(stridewise.Error, match="region0") as caught:
        run(x, torch.tensor([0], device="cuda"))
    assert caught.value.code == "index_out_of_range"


@needs_gpu
@pytest.mark.parametrize(
    "function",
    [lambda x, scale: x * scale, lambda x, scale: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))],
    ids=["host_tensor", "branch"],
)
def test_what_needs_the_host_is_not_replayed(function, monkeypatch):
    said = []
    monkeypatch.setattr(logging.getLogger("stridewise"), "warning", lambda *words: said.append(words))
    run = compiled(function, mode="reduce-overhead")
    for number in (1.0, 2.0, -3.0, 4.0, -5.0):
        arguments = torch.full((4,), number, device="cuda"), torch.tensor(number)
        torch.testing.assert_close(run(*arguments), function(*arguments))
    assert len(said) == 1
