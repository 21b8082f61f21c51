"""The kernels' shorter ways to a result, held to the graph format's "Numbers" by PyTorch in f64."""

import math

import pytest
import stridewise
import torch
import torch.nn.functional as F

NAMES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32"}


def run(nodes, *tensors, **options):
    inputs = [{"name": f"x{at}", "dtype": NAMES[t.dtype], "shape": list(t.shape)} for at, t in enumerate(tensors)]
    graph = stridewise.Graph.parse(f"inputs: {inputs}\nnodes: [{nodes}]\noutputs: [out]")
    (out,) = graph.compile(**options)(*tensors)
    return out


def every(dtype, device):
    return torch.arange(-(1 << 15), 1 << 15, device=device).to(torch.int16).view(dtype)


def spread_f32(device):
    """Evenly through all the bit patterns, with the infinities and the zeros."""
    bits = torch.arange(-(1 << 31), 1 << 31, 61 if device == "cuda" else 4099, device=device).to(torch.int32)
    return torch.cat([bits.view(torch.float32), torch.tensor([math.inf, -math.inf, 0.0, -0.0], device=device)])


def ulp_of(size):
    return torch.exp2(size.abs().clamp(2.0**-126, 2.0**127).log2().floor() - 23)


def assert_same_bits(actual, expected):
    assert torch.equal(actual.isnan(), expected.isnan())
    assert torch.equal(*(t.nan_to_num(0, math.inf, -math.inf).view(torch.uint8) for t in (actual, expected)))


def assert_within_4_ulp(actual, exact, size):
    low, high = ((exact + sign * 4 * ulp_of(size)).to(actual.dtype) for sign in (-1, 1))
    assert torch.equal(actual.isnan(), exact.isnan())
    assert ((low <= actual) & (actual <= high) | exact.isnan()).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("op", ["add", "sub", "mul"])
def test_narrow_arithmetic_is_exact(device, dtype, op):
    a = every(dtype, device).repeat(64 if device == "cuda" else 2)
    b = a[torch.randperm(len(a), device=device)]
    expected = getattr(torch, op)(a.float(), b.float()).to(dtype)
    assert_same_bits(run(f"{{name: out, op: {op}, in: [x0, x1]}}", a, b), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_silu_and_relu_at_every_number(device, dtype):
    x = every(dtype, device)
    # Below this exp(-x) overflows f32, here as in PyTorch.
    exact = F.silu(x.double()).where(x.double() > -88.7, x.double() * 0)
    assert_within_4_ulp(run("{name: out, op: silu, in: x0}", x), exact, exact)
    torch.testing.assert_close(run("{name: out, op: relu, in: x0}", x), x.relu(), rtol=0, atol=0, equal_nan=True)


def test_erf_and_gelu(device):
    x = spread_f32(device)
    exact = x.double().erf()
    assert_within_4_ulp(run("{name: out, op: erf, in: x0}", x), exact, exact)
    exact = 0.5 * x.double() * torch.special.erfc(-x.double() / math.sqrt(2))
    assert_within_4_ulp(run("{name: out, op: gelu, in: x0}", x), exact, x.double())


def test_a_shared_divisor_divides_exactly(device):
    x = spread_f32(device).flip(0)
    x = x[: len(x) // 1024 * 1024].view(1024, -1).T.contiguous()
    ordinary = torch.rand(len(x), 1, device=device) * 100
    for divisors in (ordinary, -ordinary, spread_f32(device).flip(0)[:: x.shape[1]][: len(x), None].contiguous()):
        assert_same_bits(run("{name: out, op: div, in: [x0, x1]}", x, divisors), (x.double() / divisors).float())


@pytest.mark.parametrize("count", [3, 6, 7])
def test_a_mean_divides_exactly(device, count):
    # Some of the least numbers, over 6, lie halfway between two others.
    least = torch.arange(64, device=device, dtype=torch.int32).view(torch.float32)
    sums = torch.cat([spread_f32(device), least])
    terms = F.pad(sums[:, None], (0, count - 1))
    assert_same_bits(run("{name: out, op: mean, in: x0, dims: [1]}", terms), ((sums.double() + 0) / count).float())


VARIANCE = """{name: mean, op: mean, in: x0, dims: [1], keepdim: true}, {name: apart, op: sub, in: [x0, mean]},
    {name: square, op: mul, in: [apart, apart]}, {name: out, op: mean, in: square, dims: [1]}"""


@pytest.mark.parametrize("length", [70001, 300000])
def test_a_long_variance_is_stable(device, length):
    x = torch.randn(7, length, device=device)
    x[1] += 1000
    x[2, 0] = 1e6  # a first term far from the rest
    x[3] = 3e19  # its square overflows, and its deviations do not
    x[4, -1], x[5, 5] = math.inf, math.nan
    x[6] = torch.arange(length)
    expected = x.double().var(1, correction=0).float()
    actual = run(VARIANCE, x)
    varying = [0, 1, 2, 4, 5, 6]
    torch.testing.assert_close(actual[varying], expected[varying], rtol=1e-4, atol=0, equal_nan=True)
    assert actual[3].sqrt() <= 1e-6 * x[3, 0]


@pytest.mark.parametrize("length", [70001, 300000])
def test_a_long_softmax_takes_masks_and_infinities(device, length):
    x = torch.randn(7, length, device=device) * 5
    x[1, : length - 10] = -math.inf
    x[2] = -math.inf
    x[3, 77], x[4, 77] = math.inf, math.nan
    x[5] = torch.arange(length) / 1000  # each term is a new greatest
    x[6] -= 1e4
    actual = run("{name: out, op: softmax, in: x0, dim: 1}", x)
    torch.testing.assert_close(actual, x.double().softmax(1).float(), rtol=1e-4, atol=1e-30, equal_nan=True)


def test_tuning_keeps_the_results(device):
    a, b = torch.randn(64, 96, device=device), torch.randn(96, 64, device=device)
    nodes = "{name: t, op: transpose, in: x1, dims: [0, 1]}, {name: out, op: add, in: [x0, t]}"
    assert torch.equal(run(nodes, a, b, tune=True), a + b.T)
