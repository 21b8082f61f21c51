"""The ops on lists of tensors, and the optimizers that are made of them."""

import copy

import pytest
import torch
from conftest import command, compiled, regions
from stridewise.backend.foreach import UNROLLINGS

ARGUMENTS = {
    "List[Tensor]": lambda tensors: tensors,
    "List[number]": lambda tensors: [0.5, 2, 1.25],
    "Tensor": lambda tensors: tensors[-1],
    "number": lambda tensors: 3,
}


def some_tensors(device):
    return [torch.rand(shape, device=device).t() + 0.5 for shape in ((3, 5), (7,), ())]


def test_every_op_that_is_unrolled_gives_eagers_values(device, report):
    def arguments(op):
        kinds = [str(each.type) for each in op._schema.arguments if not each.kwarg_only]
        return [ARGUMENTS[kind](some_tensors(device)) for kind in kinds if kind in ARGUMENTS]

    calls = [(op, arguments(op)) for op in UNROLLINGS]

    def function():
        return [op(*given) for op, given in calls]

    torch.testing.assert_close(compiled(function)(), function())
    assert regions(report) and not any(graph.left for graph in report.graphs)


def test_keywords_reach_each_op(device):
    def function(xs, ys):
        return torch._foreach_add(xs, ys, alpha=3), torch._foreach_norm(xs, 1, dtype=torch.float64)

    tensors = some_tensors(device), some_tensors(device)
    torch.testing.assert_close(compiled(function)(*tensors), function(*tensors))


def test_a_list_that_stridewise_cannot_take_stays_whole(device, report):
    tensors = [torch.randn(size, dtype=torch.complex64, device=device) for size in (2, 3)]
    torch.testing.assert_close(compiled(lambda xs: torch._foreach_neg(xs))(tensors), [-each for each in tensors])
    assert [left.op for graph in report.graphs for left in graph.left] == ["aten._foreach_neg.default"]


@pytest.mark.parametrize("optimizer, settings", [("AdamW", {}), ("SGD", {"momentum": 0.9, "weight_decay": 0.1})])
def test_an_optimizers_step_is_a_few_launches(optimizer, settings, device, report, tmp_path):
    ours = [torch.randn(5 + row, 9, device=device, requires_grad=True) for row in range(12)]
    theirs = copy.deepcopy(ours)
    for one, other in zip(ours, theirs, strict=True):
        one.grad = torch.randn_like(one)
        other.grad = one.grad.clone()
    first, second = (getattr(torch.optim, optimizer)(each, foreach=True, **settings) for each in (ours, theirs))
    step = torch.compile(first.step, backend="stridewise", options={"dump_dir": tmp_path})
    for _ in range(3):
        step()
        second.step()
    torch.testing.assert_close(ours, theirs)
    assert report.coverage == 1
    [file] = regions(report)[-1].files
    assert len(command("check", file)["kernels"]) <= 3
