"""Sizes that change: one translation serves all that it holds for, and no others."""

import blocks
import pytest
import torch
import torch.nn.functional as F
from conftest import compiled, regions

ONE_TRANSLATION = {
    "pointwise": lambda x: (x.t() * 2 + x.shape[0]).sin(),
    "reshaped": lambda x: (x + 1).reshape(-1).softmax(0),
    "norm": lambda x: F.layer_norm(x, x.shape[1:]) - x.mean(0),
    "halves": lambda x: torch.cat([x[:, x.shape[1] // 2 :], x[:, : x.shape[1] // 2] * 2], 1),
    "mask": lambda x: x.masked_fill(torch.arange(x.shape[0], device=x.device)[:, None] < 2, 0).tril(),
    "padded": lambda x: F.pad(x, (1, x.shape[0] % 3 + 2)).roll(1, 1),
    "number_alone": lambda x: (x @ x.t()).sum(0)[:2, None].expand(2, x.shape[1]) * 3,
}


@pytest.mark.parametrize("name", ONE_TRANSLATION)
def test_one_translation_serves_many_sizes(name, device, report, tmp_path):
    function = ONE_TRANSLATION[name]
    run = compiled(function, dynamic=True, options={"dump_dir": tmp_path})
    for shape in ((6, 9), (7, 12), (13, 8)):
        x = torch.randn(shape, device=device)
        torch.testing.assert_close(run(x), function(x), check_stride=True)
    assert len(report.graphs) == 1 and report.coverage == 1
    assert all(len(region.files) == 1 for region in regions(report))


def test_a_translation_is_not_used_beyond_what_its_rules_asked(device, report, tmp_path):
    def function(x, y, start):
        return x.slice_scatter(y, 0, start, start + y.shape[0]) * 2

    run = compiled(function, dynamic=True, options={"dump_dir": tmp_path})
    for length, start in ((9, 6), (9, 2), (12, 4), (12, 9), (7, 3)):
        x, y = torch.randn(length, device=device), torch.randn(3, device=device)
        torch.testing.assert_close(run(x, y, start), function(x, y, start))
    assert sum(len(region.files) for region in regions(report)) == 2, "with a part after `y`, and without"


@pytest.mark.parametrize("function", [lambda x: x[:, 3] * 2, lambda x: x[:, -1] * 2], ids=["column", "last_column"])
def test_new_sizes_reuse_compiled_code(function, device, monkeypatch, tmp_path):
    monkeypatch.setenv("STRIDEWISE_CACHE_DIR", str(tmp_path))
    run = compiled(function, dynamic=True)
    for step in range(12):
        x = torch.randn(1001 + 2 * step, 21 + 2 * step, device=device)
        assert torch.equal(run(x), function(x))
    assert sum(path.is_file() for path in tmp_path.rglob("*")) <= 2


def test_a_block_trains_at_several_lengths(device, report, tmp_path):
    block = blocks.Llama(32, 4, 2, 48).to(device)
    run = compiled(block, options={"dump_dir": tmp_path})
    for length in (6, 9):
        x = torch.randn(2, length, 32, device=device, requires_grad=True)
        torch._dynamo.mark_dynamic(x, 1)
        gradients = [torch.autograd.grad(each(x).square().sum(), x) for each in (run, block)]
        torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
    assert len(report.graphs) == 2 and all(len(region.files) == 1 for region in regions(report))


def test_evicted_plans_are_made_again(device, monkeypatch):
    monkeypatch.setattr("stridewise.backend.functions._MOST_PLANS", 2)
    run = compiled(lambda x: x * 2, dynamic=True)
    for rows in [*range(2, 9)] * 2:
        x = torch.randn(rows, 1024, device=device)
        assert torch.equal(run(x), x * 2)
