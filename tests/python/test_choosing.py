"""Layouts are chosen across a model, and its user cannot tell."""

import itertools
import json
import tempfile
from pathlib import Path

import pytest
import stridewise
import torch
import torch.nn.functional as F
from conftest import compiled, regions
from stridewise.backend.products import aligned_product
from torch import nn


def test_a_graph_with_calls():
    graph = stridewise.Graph(N=64)
    x = graph.input("x", "bf16", ["N", 32, 56])
    first, last = [1792, 56, 1], [1792, 1, 32]
    variants = [
        {"operands": [first], "results": [first], "cost": "N * 1000000"},
        {"operands": [last], "results": [last]},
    ]
    made = graph.node("call", graph.node("neg", x, name="a"), name="b", dtype="bf16", shape=x.shape, variants=variants)
    graph.output(graph.node("relu", made, name="y"))

    chosen, choices = graph.choose_layouts()
    assert [(choices[name].role, choices[name].variant, list(choices[name].strides)) for name in "xaby"] == [
        ("pinned", None, first),
        ("stored", None, last),
        ("stored", 1, last),
        ("pinned", None, first),
    ]
    assert all(chosen[name].strides == choice.strides for name, choice in choices.items())
    assert choices["b"].saved_bytes == 64e6 and choices["a"].saved_bytes < 0
    with pytest.raises(stridewise.Error, match="`b` is a call"):
        chosen.program()


def calls_of(step):
    """The operands' strides in each convolution and product of a warm step."""
    step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as profile:
        step()
    names = ("aten::convolution", "aten::convolution_backward", "aten::mm", "aten::addmm", "aten::addmm_", "aten::bmm")
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        profile.export_chrome_trace(trace.name)
        events = [each for each in json.loads(Path(trace.name).read_text())["traceEvents"] if each["name"] in names]
    return [(each["name"], each["args"]["Input Dims"], each["args"]["Input Strides"]) for each in events]


def is_channels_last(shape, strides):
    return torch.empty_strided(shape, strides, device="meta").movedim(1, -1).is_contiguous()


def assert_like_eager(run, model, x):
    """No further from f32 than eager is, in eager's strides."""
    leaves = [x, *model.parameters()]
    wide = [leaf.detach().float().requires_grad_() for leaf in leaves]
    exact = torch.func.functional_call(model, dict(zip(dict(model.named_parameters()), wide[1:], strict=True)), wide[0])
    gradient = torch.randn_like(exact).to(x.dtype)
    sides = [(exact, *torch.autograd.grad(exact, wide, gradient.float()))]
    sides += [(result, *torch.autograd.grad(result, leaves, gradient)) for result in (model(x), run(x))]
    for due, eager, ours in zip(*sides, strict=True):
        assert (ours - due).norm() <= 2 * (eager - due).norm() + 0.01 * due.norm()
        assert all(size == 1 or a == b for size, a, b in zip(ours.shape, ours.stride(), eager.stride(), strict=True))


class Residual(nn.Module):
    def __init__(self, between=None):
        super().__init__()
        self.first, self.second, self.third = (nn.Conv2d(8, 8, 3, padding=1) for _ in range(3))
        self.between = between or nn.Sequential(nn.GroupNorm(2, 8), nn.SiLU())

    def forward(self, x):
        y = self.first(x)
        return self.third(F.gelu(y + self.second(self.between(y))))


def make(model, shape, device):
    return model.to(device, torch.bfloat16), torch.randn(shape, device=device).bfloat16().requires_grad_()


@pytest.mark.parametrize("shape", [(2, 8, 6, 5), (1, 8, 6, 5)])
def test_convolutions_go_channels_last_and_lose_their_bias(shape, device, report):
    model, x = make(Residual(), shape, device)
    run = compiled(model)
    assert_like_eager(run, model, x)
    calls = calls_of(lambda: run(x).sum().backward())
    assert len(calls) == 6 and report.coverage == 1
    for name, shapes, strides in calls:
        assert is_channels_last(shapes[0], strides[0]) and is_channels_last(shapes[1], strides[1])
        assert name != "aten::convolution" or not shapes[2]


@pytest.mark.parametrize("bias", [False, True])
def test_so_do_those_of_a_signal(bias, device):
    first, last = nn.Conv1d(8, 16, 3, stride=2, padding=1, bias=bias), nn.Conv1d(8, 8, 3, dilation=2, bias=bias)
    middle = nn.ConvTranspose1d(16, 8, 4, stride=2, output_padding=1, bias=bias)
    model, x = make(nn.Sequential(first, nn.GELU(), middle, nn.GELU(), last), (2, 8, 21), device)
    run = compiled(model)
    assert_like_eager(run, model, x)
    assert_like_eager(run, model, x.detach().mT.contiguous().mT.requires_grad_())
    calls = calls_of(lambda: run(x).sum().backward())
    assert len(calls) == 6 and all(is_channels_last(shapes[0], strides[0]) for _, shapes, strides in calls)


def test_the_gradient_of_a_pointwise_convolution_has_its_weights_strides(device):
    layers = nn.ReLU(), nn.Conv2d(8, 8, 1), nn.ReLU(), nn.Conv2d(8, 4, 1), nn.ReLU()
    model, x = make(nn.Sequential(*layers), (2, 8, 6, 5), device)
    weights = list(model.parameters())
    gradients = torch.autograd.grad(compiled(model)(x.detach()).sum(), weights)
    assert [each.stride() for each in gradients] == [each.stride() for each in weights]


def test_eager_layouts_give_eagers_bits(device):
    model, x = make(Residual(between=nn.ReLU()), (2, 8, 6, 5), device)
    run = compiled(nn.Sequential(model.first, nn.ReLU(), model.second), options={"eager_layouts": True})
    assert torch.equal(run(x), model.second(model.first(x).relu()))
    assert not any(is_channels_last(shapes[0], strides[0]) for _, shapes, strides in calls_of(lambda: run(x)))


seen = []


@torch.library.custom_op("choosing::spy", mutates_args=())
def spy(x: torch.Tensor) -> torch.Tensor:
    seen.append(x.stride())
    return x.clone()


spy.register_fake(torch.empty_like)
spy.register_autograd(lambda context, gradient: spy(gradient))


class Between(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


BETWEEN = {
    "custom_op": lambda y: spy(y * 2).sin(),
    "custom_op_on_a_result": spy,
    "as_strided": lambda y: (y * 2).as_strided(y.shape, (240, 1, 40, 8)) + 1,
    "op_without_a_rule": lambda y: (y / 8 + 1).cumprod(2),
    "flattened": lambda y: y.flatten(1).softmax(1).view_as(y),
    "chunks": lambda y: torch.cat([part * (place + 1) for place, part in enumerate(y.chunk(2, 1))][::-1], 1),
    "pooled": lambda y: F.interpolate(F.max_pool2d(y, 2), (6, 5)),
    "expanded": lambda y: y.mean((2, 3), keepdim=True).expand_as(y),
}


@pytest.mark.parametrize("name", BETWEEN)
def test_whatever_could_tell_keeps_its_layout(name, device):
    model, x = make(Residual(between=Between(BETWEEN[name])), (2, 8, 6, 5), device)
    seen.clear()
    run = compiled(model)
    assert_like_eager(run, model, x)
    assert set(seen) <= {(240, 30, 5, 1)} and bool(seen) == name.startswith("custom_op")
    assert any(is_channels_last(shapes[0], strides[0]) for _, shapes, strides in calls_of(lambda: run(x)))


@torch.no_grad()
def test_results_keep_their_aliasing_and_random_numbers_their_places(device):
    model, x = make(Residual(), (2, 8, 6, 5), device)

    def function(x):
        y = model.second(model.first(x).relu())
        return y, y[:, 2:], torch.rand_like(y * 2), model.third(y)

    sides = []
    for each in (compiled(function), function):
        torch.manual_seed(1)
        sides.append(each(x))
    torch.testing.assert_close(*sides, check_stride=True, rtol=0.03, atol=0.03)
    assert sides[0][1].data_ptr() == sides[0][0][:, 2:].data_ptr()


def test_a_choice_serves_other_sizes(device, report):
    model, _ = make(Residual(), (), device)
    run = compiled(model, dynamic=True)
    for shape in ((2, 8, 6, 5), (3, 8, 4, 7)):
        x = torch.randn(shape, device=device).bfloat16().requires_grad_()
        assert_like_eager(run, model, x)
    assert len(report.graphs) == 2 and not any(region.fallbacks for region in regions(report))
    assert all(is_channels_last(shapes[0], strides[0]) for _, shapes, strides in calls_of(lambda: run(x)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_products_get_aligned_rows(dynamic, device, monkeypatch):
    monkeypatch.setattr("stridewise.backend.variants._MISALIGNED_SLOWDOWN", 10**9)  # as if they were large
    model, x = make(nn.Sequential(nn.Linear(16, 61), nn.LogSoftmax(-1)), (2, 12, 16), device)
    run = compiled(model, dynamic=dynamic)
    assert_like_eager(run, model, x)
    calls = calls_of(lambda: run(x).sum().backward())
    assert all(max(each) % 8 == 0 for _, _, strides in calls for each in strides if each)
    # Each of the three products is one of 56 and one of 5.
    assert (
        sorted(size for _, shapes, _ in calls for size in {5, 56, 61} & {*shapes[0], *shapes[1]}) == [5] * 3 + [56] * 3
    )


def test_both_gradients_of_a_product_read_one_padded_copy(device, report, monkeypatch):
    monkeypatch.setattr("stridewise.backend.variants._MISALIGNED_SLOWDOWN", 10**9)
    model, x = make(nn.Linear(16, 61, bias=False), (24, 16), device)
    assert_like_eager(compiled(model), model, x)
    assert sum(name.startswith("clone") for region in report.graphs[1].regions for name in region.nodes) == 1


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("transposed", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_product_in_parts_is_the_whole_product(batch, transposed, device):
    def matrix(rows, columns, flipped):
        padded = torch.randint(-2, 3, (*batch, 24, 24), device=device).half()  # whose sums are exact
        return (padded.mT if flipped else padded)[..., :rows, :columns]

    for rows, depth, columns in itertools.product((3, 16, 17, 23), repeat=3):
        a, b = matrix(rows, depth, transposed[0]), matrix(depth, columns, transposed[1])
        result = aligned_product(a, b)
        assert torch.equal(result, a @ b) and result.stride(-2) % 8 == 0


@torch.no_grad()
def test_a_product_keeps_its_bias_only_where_no_kernel_of_ours_follows(device):
    model, x = make(nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 16), nn.Linear(16, 8)), (4, 8), device)
    run = compiled(model)
    torch.testing.assert_close(run(x), model(x), rtol=0.03, atol=0.03)
    assert [name for name, _, _ in calls_of(lambda: run(x))] == ["aten::mm", "aten::addmm", "aten::addmm"]
    run = compiled(model, options={"eager_layouts": True})
    assert [name for name, _, _ in calls_of(lambda: run(x))] == ["aten::addmm"] * 3


@torch.no_grad()
def test_padding_follows_a_size_that_changes(device, monkeypatch):
    monkeypatch.setattr("stridewise.backend.variants._MISALIGNED_SLOWDOWN", 10**9)

    def attention(q, k):
        return (q @ k.mT).softmax(-1) @ k

    run = compiled(attention, dynamic=True)
    for length in (13, 16, 21):
        q, k = (torch.randn(2, length, 8, device=device).bfloat16() for _ in range(2))
        torch.testing.assert_close(run(q, k), attention(q, k), check_stride=True, rtol=0.03, atol=0.03)
    assert all(max(each) % 8 == 0 for _, _, strides in calls_of(lambda: run(q, k)) for each in strides if each)
