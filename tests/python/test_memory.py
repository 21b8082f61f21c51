"""A compiled step holds a tensor no longer than it needs it, and writes over none that is still needed."""

import weakref

import pytest
import torch
import torch.nn.functional as F
from conftest import compiled, regions

saved = []
alive_in_backward = []


@torch.library.custom_op("memory::watch", mutates_args=())
def watch(x: torch.Tensor) -> torch.Tensor:
    alive_in_backward.append(sum(each() is not None for each in saved))
    return x.clone()


watch.register_fake(torch.empty_like)
watch.register_autograd(lambda context, gradient: watch(gradient))


def note_saved():
    def pack(tensor):
        saved.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    saved.clear()
    return torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor)


def test_saved_activations_are_freed_as_the_backward_pass_goes(device):
    def function(x, weight):
        x = watch(x)
        for _ in range(6):
            x = (x @ weight).tanh()
        return x.sum()

    x, weight = (torch.randn(8, 8, device=device, requires_grad=True) for _ in range(2))
    with note_saved():
        loss = compiled(function)(x, weight)
    before = sum(each() is not None for each in saved)
    loss.backward()
    assert before >= 7 and alive_in_backward[-1] <= 2


def saved_bytes(function, *arguments):
    with note_saved():
        result = compiled(function)(*arguments)
    storages = {each().data_ptr(): each().nbytes() for each in saved}
    gradients = [torch.autograd.grad(each, arguments[0]) for each in (result, function(*arguments))]
    torch.testing.assert_close(*gradients, rtol=0.02, atol=0.02)
    return sum(storages.values())


def test_cross_entropy_saves_only_its_logits(device):
    logits = torch.randn(16, 1000, device=device).bfloat16().requires_grad_()
    labels = torch.randint(1000, (16,), device=device)
    assert saved_bytes(lambda x, y: F.cross_entropy(x.float(), y), logits, labels) < 1.05 * logits.nbytes


def test_a_norm_before_an_activation_saves_only_its_input(device):
    x = torch.randn(2, 8, 16, 16, device=device, requires_grad=True)
    assert saved_bytes(lambda x: F.silu(F.group_norm(x, 2)).sum(), x) < 1.05 * x.nbytes


SIDE = 512  # of a matrix that is large enough to be reused


@pytest.mark.parametrize(
    "function, reuses",
    [
        (lambda x, y: (y.relu() * 2,), True),
        (lambda x, y: (F.layer_norm(y, [SIDE]).view(2, -1, SIDE).transpose(0, 1),), True),
        (lambda x, y: (y.flip(0) + y,), False),  # it would take a temporary
        (lambda x, y: (y.relu(), y), False),
        (lambda x, y: (y.relu() @ y,), False),
        (lambda x, y: (y.relu(), y[1]), False),
        (lambda x, y: (y.relu() @ watch(y),), False),
        (lambda x, y: (x.relu(), y), False),
    ],
    ids=["pointwise", "view_of_a_norm", "flip", "returned", "read_later", "view_returned", "custom_op", "users_input"],
)
def test_a_result_takes_the_place_of_a_dead_input(function, reuses, device, report, tmp_path):
    def whole(x):
        return function(x, x @ x)

    x = torch.randint(-2, 3, (SIDE, SIDE), device=device).float()
    before = x.clone()
    torch.testing.assert_close(compiled(whole, options={"dump_dir": tmp_path})(x), whole(x), check_stride=True)
    assert torch.equal(x, before)
    assert any("op: copy_" in file.read_text() for region in regions(report) for file in region.files) == reuses


@torch.no_grad()
def test_sizes_that_only_happen_to_agree_are_not_reused(device, report):
    def function(x, y):
        return (x @ x.t()).amax() * y

    x, y = torch.ones(SIDE, 4, device=device), torch.ones(SIDE, SIDE, device=device)
    torch._dynamo.mark_dynamic(y, 0)
    run = compiled(function)
    for each in (y, torch.ones(SIDE + 5, SIDE, device=device)):
        torch.testing.assert_close(run(x, each), function(x, each))
    assert len(report.graphs) == 1


@torch.no_grad()
def test_padding_is_not_passed_on_by_reuse(device, monkeypatch):
    monkeypatch.setattr("stridewise.backend.variants._MISALIGNED_SLOWDOWN", 10**9)
    x, y = (torch.ones(shape, device=device).bfloat16() for shape in ((SIDE, 8), (8, 2 * SIDE + 1)))
    assert compiled(lambda x, y: (x @ y).relu(), dynamic=True)(x, y).is_contiguous()


def test_a_reused_result_may_be_changed_in_place_under_autograd(device):
    x = torch.ones(SIDE, SIDE, device=device, requires_grad=True)
    compiled(lambda x: (x @ x) + 1)(x).mul_(3).sum().backward()
    assert torch.equal(x.grad, torch.full_like(x, 6 * SIDE))
