"""Numbers, tensors of rank 0 and conversions under the backend. Eager on the same device decides."""

import math
import re

import pytest
import torch
import torch.nn.functional as F
from conftest import compiled
from stridewise.backend import compile_graph
from torch.fx.experimental.proxy_tensor import make_fx

REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
LONE = [0.1, 257, -2049, 65536.0, 1e-8]  # f16 or bf16 rounds each, some to 0 or to infinity

BINARY = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "trunc_divide": lambda a, b: torch.div(a, b, rounding_mode="trunc"),
    "floor_divide": torch.floor_divide,
    "remainder": torch.remainder,
    "fmod": torch.fmod,
    "eq": torch.eq,
    "lt": torch.lt,
    "ge": torch.ge,
    "maximum": torch.maximum,
}
WITH_A_NUMBER = {
    "rsub": lambda x, n: n - x,
    "clamp": lambda x, n: x.clamp(-abs(n), abs(n)),
    "masked_fill": lambda x, n: x.masked_fill(x > 0, n),
    "where": lambda x, n: torch.where(x > 0, x, n),
    "full_like": torch.full_like,
    "pad": lambda x, n: F.pad(x, (1, 0), value=n),
    "threshold": lambda x, n: F.threshold(x, n, n),
    "hardtanh": lambda x, n: F.hardtanh(x, -abs(n), abs(n)),
    "leaky_relu": F.leaky_relu,
    "nan_to_num": lambda x, n: (x / x).nan_to_num(n),
    "pow": lambda x, n: x.abs() ** (n % 7),
    "sign_of_a_power": lambda x, n: x.sign() ** n,
    "threshold_backward": lambda x, n: torch.ops.aten.threshold_backward(x, x, n),
    "hardtanh_backward": lambda x, n: torch.ops.aten.hardtanh_backward(x, x, -abs(n), abs(n)),
    "leaky_relu_backward": lambda x, n: torch.ops.aten.leaky_relu_backward(x, x, n, False),
    "elu": lambda x, n: F.elu(x, n),
    "softplus": lambda x, n: F.softplus(x, threshold=n),
    "scatter": lambda x, n: x.scatter(0, x.new_zeros(1, dtype=torch.int64), n),
    "arange": lambda x, n: torch.arange(n, n + 4, 0.5, dtype=x.dtype, device=x.device),
    "addcdiv": lambda x, n: x.addcdiv(x, x.sign(), value=n),
    "power_of": lambda x, n: abs(n) ** x.clamp(-1, 1),
    "alpha": lambda x, n: x.add(x, alpha=n),
    "addcmul": lambda x, n: x.addcmul(x, x.sign(), value=n),
    "lerp": lambda x, n: x.lerp(x * 2, n),
}


def sample(dtype, device):
    """Values of every size, with those that the lone ones round to."""
    spread = torch.randn(240) * 2.0 ** torch.randint(-6, 12, (240,))
    values = torch.cat([spread, torch.tensor([*LONE, 0, 512, 0.25, -4096, 1, 2, 3, 4, 5, 6, 7])])
    return values.to(device, dtype if dtype.is_floating_point else torch.int64).to(dtype)


def differences(cases, tensors, ulps=0):
    """The labels of the cases on which the backend differs. Each is a function of the tensors."""
    expected = {}
    for label, case in cases.items():
        try:
            expected[label] = case(*tensors)
        except (TypeError, RuntimeError):
            continue  # eager has no such form
    assert expected
    module = make_fx(lambda *given: [cases[label](*given) for label in expected])(*tensors)
    found = []
    for (label, due), got in zip(expected.items(), compile_graph(module, tensors)(*tensors), strict=True):
        assert got.dtype == due.dtype, label
        tolerance = ulps * torch.finfo(due.dtype).eps if due.is_floating_point() else 0
        got, due = (each.double() if each.is_floating_point() else each for each in (got, due))
        wrong = ~torch.isclose(got, due, rtol=tolerance, atol=0, equal_nan=True) if tolerance else got != due
        if (wrong := wrong & ((got == got) | (due == due))).any():
            found.append(f"{label}: {int(wrong.sum())} such as {got[wrong][0].item()} for {due[wrong][0].item()}")
    return found


@pytest.mark.parametrize("dtype", REALS[:3], ids=str)
@pytest.mark.parametrize("name", BINARY)
def test_a_lone_value_beside_a_tensor(name, dtype, device, report):
    op, x = BINARY[name], sample(dtype, device)
    homes = dict.fromkeys([device, "cpu"])
    lone = [torch.tensor(n, dtype=torch.float64 if n == 0.1 else None, device=home) for home in homes for n in LONE]
    cases = {}
    for at, n in enumerate(LONE):
        cases[f"x, {n}"] = lambda x, *_, n=n: op(x, n)
        cases[f"{n}, x"] = lambda x, *_, n=n: op(n, x)
        for place, home in zip(range(at, len(lone), len(LONE)), homes, strict=True):
            cases[f"x, {n} on {home}"] = lambda x, *lone, place=place: op(x, lone[place])
            cases[f"{n} on {home}, x"] = lambda x, *lone, place=place: op(lone[place], x)
    # On a GPU the last bit of eager's floor_divide is its own, where a quotient is too large to have a fraction.
    assert not differences(cases, [x, *lone], ulps=int((name, device) == ("floor_divide", "cuda")))
    assert report.coverage == 1


@pytest.mark.parametrize("dtype", REALS[:2], ids=str)
def test_a_number_as_an_argument(dtype, device, report):
    cases = {f"{name} {n}": lambda x, op=op, n=n: op(x, n) for name, op in WITH_A_NUMBER.items() for n in LONE}
    assert not differences(cases, [sample(dtype, device)], ulps=1)
    assert not [left for left in report.graphs[0].left if not re.search("cannot hold|outside the range", left.reason)]


@pytest.mark.parametrize("dtype", [*REALS[:2], torch.uint8], ids=str)
def test_a_tensor_of_rank_0_as_an_argument(dtype, device):
    ops = {name: WITH_A_NUMBER[name] for name in ("rsub", "clamp", "masked_fill", "where", "sign_of_a_power", "lerp")}
    ops["addcmul"] = lambda x, n: x.addcmul(x.sign(), n)
    ops["addcdiv"] = lambda x, n: x.addcdiv(x, n)
    ops["fill"] = lambda x, n: x.clone().fill_(n)
    lone = [torch.tensor(n, device=device) for n in LONE]
    cases = {
        f"{name} {n}": lambda x, *lone, op=op, at=at: op(x, lone[at])
        for name, op in ops.items()
        for at, n in enumerate(LONE)
    }
    assert not differences(cases, [sample(dtype, device), *lone], ulps=1)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int32], ids=str)
@pytest.mark.parametrize("default", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_integers_beside_a_number(default, dtype, device):
    x = torch.cat([sample(torch.int64, device), torch.tensor([1_699_999_990, 1_700_000_010], device=device)]).to(dtype)
    ops = BINARY | {name: WITH_A_NUMBER[name] for name in ("rsub", "clamp", "where")}
    cases = {f"{name} {n}": lambda x, op=op, n=n: op(x, n) for name, op in ops.items() for n in (1.7e9, 0.1, 300, -3)}
    torch.set_default_dtype(default)
    try:
        assert not differences(cases, [x])
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_changing_number(device, report):
    def function(x, n):
        return x * n, x // n, x + n, x / n, x < n

    run, x = compiled(function, dynamic=True), sample(torch.bfloat16, device)
    for n in (257, 1027):
        torch.testing.assert_close(run(x, n), function(x, n), rtol=0, atol=0)
    assert len(report.graphs) == 1


@pytest.mark.parametrize(
    "function",
    [lambda x: x.clamp(max=1e6), lambda x: x.masked_fill(x > 0, -1e9), lambda x: x.char().clamp(0, 255)],
    ids=["clamp", "masked_fill", "integer_clamp"],
)
def test_a_number_that_eager_may_refuse(function, device):
    def outcome(each):
        try:
            return each(torch.ones(3, dtype=torch.float16, device=device)).tolist()
        except RuntimeError as error:
            return "without overflow" in str(error)

    assert outcome(compiled(function)) == outcome(function)


@pytest.mark.parametrize("source", REALS, ids=str)
def test_conversions_out_of_range(source, device, report):
    def written(x, dtype):
        result = x.new_zeros(2, len(x), dtype=dtype)
        result[1] = x
        return result

    edges = [2.0**bits + step for bits in (7, 8, 15, 16, 31, 32, 40, 63, 64) for step in (-1, -0.5, 0, 1, 300)]
    sizes = torch.tensor(
        [0, 0.9, 2, 300, 448, 464, 465, 480, 6e4, 1e30, math.inf, math.nan, *edges], dtype=torch.float64
    )
    cases = {}
    for dtype in [*INTEGERS, torch.bool, torch.float8_e4m3fn, torch.float8_e5m2]:
        cases[f"to {dtype}"] = lambda x, dtype=dtype: x.to(dtype)
        cases[f"written to {dtype}"] = lambda x, dtype=dtype: written(x, dtype)
    assert not differences(cases, [torch.cat([sizes, -sizes]).to(device, source)])
    assert report.coverage == 1


def test_any_byte_but_zero_is_true(device, report):
    def function(a, b):
        return a.sum(), a.float(), a == b, a < b, a ^ b, a & b, ~a, a + 1, a.amax(), torch.where(a, 1, 2)

    a, b = (torch.tensor(each, dtype=torch.uint8, device=device) for each in ([0, 1, 2, 255, 4], [0, 2, 1, 0, 255]))
    results = compiled(function)(a.view(torch.bool), b.view(torch.bool))
    torch.testing.assert_close(results, function(a != 0, b != 0))
    assert report.coverage == 1


@pytest.mark.parametrize("value", [6e37, 1e30, 12345.678])
def test_a_constant_has_no_spread(value, device):
    def function(x):
        norms = F.layer_norm(x, [30]), F.group_norm(x, 2), F.batch_norm(x, None, None, training=True)
        return x.var(2), x.std(), torch.var_mean(x, 0)[0], *norms

    for result in compiled(function)(torch.full((3, 4, 30), value, device=device)):
        assert not result.any()


def test_a_variance_whose_squares_overflow():
    x = torch.tensor([[1e30, -1e30, 3e29], [1.5e19, -1.5e19, 0]])
    torch.testing.assert_close(compiled(lambda x: (x.std(1), x.var(1)))(x), (x.std(1), x.var(1)))
