"""Writes at indices from the data, and at positions that change from call to call."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from conftest import check, command, compiled, left, needs_gpu, regions


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def bytes_written(region):
    return sum(kernel["bytes_written"] for kernel in command("check", region.files[0])["kernels"])


def _assigns(cache, at, k):
    cache[:, :, at] = k


def _assigns_in_a_layer(cache, at, k):
    cache[1, :, at] = k[0] + 1


@pytest.mark.parametrize(
    "write",
    [
        _assigns,
        _assigns_in_a_layer,
        lambda cache, at, k: cache.index_copy_(2, at, k * 2),
        lambda cache, at, k: cache[0].index_add_(1, at, k[1], alpha=3),
        lambda cache, at, k: cache.scatter_(2, at.view(-1, 1).expand(k.shape), k),
        lambda cache, at, k: cache.index_fill_(2, at, 7),
    ],
    ids=["index_put", "layer", "index_copy", "index_add", "scatter", "index_fill"],
)
def test_a_token_is_all_that_is_written_of_a_cache(write, device, report, tmp_path):
    def function(cache, at, k):
        write(cache, at, k)
        return cache[:, :, 4:6] * 2

    def make():
        cache, k = (torch.randn(2, 3, length, 4, device=device) for length in (4096, 1))
        return cache, torch.tensor([5], device=device), k

    check(function, make, compiled(function, options={"dump_dir": tmp_path}))
    [region] = regions(report)
    assert bytes_written(region) < 1024 and not left(report)


def test_a_dead_value_is_written_in_place_and_a_live_one_is_not(device, report, tmp_path):
    def function(x, at, rows):
        dead, live = x @ x, x.t() @ x
        return dead.index_add(0, at, rows).index_fill(1, at, 0), live.index_copy(0, at, rows), live

    def make():
        return torch.randn(64, 64, device=device), torch.tensor([5], device=device), torch.randn(1, 64, device=device)

    check(function, make, compiled(function, options={"dump_dir": tmp_path}))
    assert 1 < sum(map(bytes_written, regions(report))) / (64 * 64 * 4) < 1.2


def test_the_last_of_duplicate_indices_wins(device):
    run = compiled(lambda x, at, values: x.index_put([at], values))
    arguments = torch.zeros(3), torch.tensor([1, 1, 0, 1]), torch.tensor([1.0, 2, 3, 4])
    with deterministic():
        assert run(*(each.to(device) for each in arguments)).tolist() == [3, 4, 0]


@needs_gpu
def test_a_gradient_repeats_whenever_determinism_is_asked_for(tmp_path):
    weight, tokens = torch.randn(3, 8, device="cuda", requires_grad=True), torch.randint(3, [1 << 14], device="cuda")
    with deterministic():
        rows = compiled(F.embedding, options={"dump_dir": tmp_path})(tokens, weight)
    seed = torch.randn_like(rows)
    fast = torch.autograd.grad(rows, weight, seed, retain_graph=True)
    with deterministic():
        first, *others = (torch.autograd.grad(rows, weight, seed, retain_graph=True) for _ in range(4))
    assert all(torch.equal(*first, *other) for other in others)
    torch.testing.assert_close(fast, first, rtol=1e-3, atol=1e-2)
    assert sorted("any_order" in file.read_text() for file in tmp_path.glob("backward*")) == [False, True]


@needs_gpu
def test_what_pytorch_does_faster_stays_with_it(report):
    def function(x, at, rows):
        return (
            x.index_add(0, at, rows),
            x.t().index_add(1, at[:8], rows[:8].t()),
            rows.flatten().cumsum(0),
            rows.cumsum(1),
        )

    def make():
        rows = torch.randint(4, (1 << 13, 1 << 9), device="cuda").float()
        return rows[:99].clone(), torch.randint(99, [1 << 13], device="cuda"), rows

    with deterministic():
        check(function, make)
    slower = [each.op for each in report.graphs[0].left if "faster" in each.reason]
    assert slower == ["aten.index_add.default", "aten.cumsum.default"] and report.coverage == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_gradients_of_gathers(dynamic, device, report):
    def function(x, at):
        rows = F.embedding(at, x, padding_idx=1, scale_grad_by_freq=True) + x[at] + x.index_select(0, at)
        return rows.sin().sum() + x.gather(1, at.expand(2, -1)).sum()

    run = compiled(function, dynamic=dynamic)
    for length in (5, 9) if dynamic else (5,):
        x, at = torch.randn(length, 4, device=device, requires_grad=True), torch.randint(4, [length + 2], device=device)
        torch.testing.assert_close(*(torch.autograd.grad(each(x, at), x) for each in (run, function)))
    assert report.coverage == 1


@pytest.mark.parametrize("mode, rank", [("linear", 1), ("bilinear", 2), ("trilinear", 3), ("nearest", 3)])
def test_the_gradient_of_an_interpolation(mode, rank, device, report):
    def function(x):
        return F.interpolate(x, scale_factor=1.7, mode=mode).square().sum()

    x = torch.randn(2, 3, *[4] * rank, device=device, requires_grad=True)
    torch.testing.assert_close(*(torch.autograd.grad(each(x), x) for each in (compiled(function), function)))
    assert report.coverage == 1


def test_one_plan_serves_every_position(device, report, tmp_path):
    def function(cache, k, position):
        cache[0].select(0, position).copy_(k)
        cache[1, position : position + 2] = k * 2
        return cache.select(1, position) + 1

    run = compiled(function, options={"dump_dir": tmp_path})
    for at in (1, 2, 7, 29):  # Dynamo takes the first for a constant
        check(function, lambda: (torch.randn(2, 32, 4, device=device), torch.randn(4, device=device), at), run)  # noqa: B023
    _, region = regions(report)
    [file] = region.files
    assert "scalar: true" in file.read_text() and "dims" not in file.read_text() and report.coverage == 1


@pytest.mark.parametrize(
    "view", [lambda y, at: y[at], lambda y, at: y.view(torch.int16)[1:]], ids=["position", "dtype"]
)
def test_a_view_that_a_region_cannot_return_still_shares_its_base(view, device, report):
    def function(x, at):
        y = x * 2
        return y, view(y, at), view(y, at) + 1

    run = compiled(function, dynamic=True)
    for at in (2, 3):
        check(function, lambda: (torch.randn(5, 4, device=device), at), run)  # noqa: B023
    assert len(regions(report)) == 1 and report.coverage == 1


def test_a_copy_of_a_bitcast_keeps_what_it_read(device, report):
    def function(x):
        before = x.view(torch.int32).clone()
        x.add_(1)
        return before, x.view(torch.uint8) >> 4

    check(function, lambda: [torch.randn(3, 4, device=device)])
    assert len(regions(report)) == 1 and report.coverage == 1


def test_a_write_through_as_strided(device, report):
    def function(x):
        y = x.t() * 2
        y.as_strided([3], [5], 1).add_(1)
        return y

    check(function, lambda: [torch.randn(4, 4, device=device)])
    assert "as_strided_scatter" not in left(report)
