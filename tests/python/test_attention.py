"""Attention gets a fused kernel, and no mask that says nothing new."""

import pytest
import torch
import torch.nn.functional as F
from conftest import compiled, needs_gpu, regions
from stridewise.backend.attention import fix_gradient_strides
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

LENGTH = 24


def fused_shapes(step):
    """The operands' shapes in each fused kernel of a step, forward or backward."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as profile:
        step()
    calls = [each for each in profile.events() if each.name.startswith("aten::_scaled_dot_product_")]
    return [each.input_shapes for each in calls if "math" not in each.name]


def fused_calls(step):
    """For each of them, whether it has a mask. Only that has the keys on its last axis, of two or four."""
    return [any(len(shape) in (2, 4) and shape[-1] == LENGTH for shape in shapes) for shapes in fused_shapes(step)]


def operands(device, dtype=torch.bfloat16):
    return [torch.randn(2, 4, LENGTH, 32, device=device, dtype=dtype, requires_grad=True) for _ in range(3)]


def step_of(function, leaves, *rest):
    result = function(*leaves, *rest)
    return result, *torch.autograd.grad(result, leaves, result.detach().cos())


def assert_like_eager(run, function, leaves, *rest):
    ours, due = step_of(run, leaves, *rest), step_of(function, leaves, *rest)
    torch.testing.assert_close(ours, due, rtol=0.04, atol=0.04)
    assert ours[0].stride() == due[0].stride()


def distances(device):
    places = torch.arange(LENGTH, device=device)
    return places[:, None] - places


def additive(seen, hidden):
    return torch.where(seen, 0.0, hidden).bfloat16()


# Each makes a mask from the distance of a query past a key. The flag says whether it can be left out.
MASKS = {
    "causal": (lambda past: past >= 0, True),
    "causal_added": (lambda past: additive(past >= 0, torch.finfo(torch.bfloat16).min), True),
    "causal_written": (lambda past: torch.full_like(past, -torch.inf, dtype=torch.bfloat16).triu_(1), True),
    "empty": (lambda past: past < LENGTH, True),
    "empty_and_broadcast": (lambda past: (past[:, :1] >= 0).expand(2, 1, LENGTH, LENGTH), True),
    "one_key_ahead": (lambda past: past >= -1, False),
    "sliding": (lambda past: (past >= 0) & (past < LENGTH - 1), False),
    "a_small_penalty": (lambda past: additive(past >= 0, -2.0), False),
    "causal_with_slopes": (lambda past: additive(past >= 0, -torch.inf) - past.bfloat16() / 8, False),
    "causal_in_one_batch": (lambda past: torch.stack([past >= 0, past >= -5])[:, None], False),
    "the_first_row_for_all": (lambda past: past[:1] >= 0, False),
}


@pytest.mark.parametrize("name", MASKS)
def test_only_a_mask_that_is_empty_or_causal_is_left_out(name, device, report):
    make, needless = MASKS[name]

    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, make(distances(device)))

    run, leaves = compiled(function), operands(device)
    assert_like_eager(run, function, leaves)
    assert fused_calls(lambda: step_of(run, leaves)) == [not needless] * 2
    if needless:  # all that may be left to our kernels is the copy of the gradient for cuDNN
        names = [name for region in regions(report) for name in region.nodes]
        assert not report.graphs[0].regions and all(
            name.startswith(("permute", "transpose", "clone")) for name in names
        )


@needs_gpu
@pytest.mark.parametrize("kernel", [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION])
def test_each_kernel_that_takes_a_mask_can_do_without(kernel):
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, distances("cuda") >= 0)

    run, leaves = compiled(function), operands("cuda")
    with sdpa_kernel(kernel):
        assert_like_eager(run, function, leaves)
        assert fused_calls(lambda: step_of(run, leaves)) == [False] * 2


@torch.no_grad()
def test_a_mask_that_may_change_is_kept(device):
    def given(q, k, v, reach):
        return F.scaled_dot_product_attention(q, k, v, distances(device) >= -reach)

    def drawn(q, k, v):  # which is empty for the first call's numbers, too
        return F.scaled_dot_product_attention(q, k, v, torch.rand(LENGTH, LENGTH, device=device) < 0.999999)

    run, leaves = compiled(given), operands(device)
    for reach in torch.tensor([0, 3], device=device):
        torch.testing.assert_close(run(*leaves, reach), given(*leaves, reach), rtol=0.04, atol=0.04)
    run = compiled(drawn)
    run(*leaves)
    assert fused_calls(lambda: run(*leaves)) == [True]


ENDINGS = {
    "returned": lambda y: y,
    "heads_joined": lambda y: y.transpose(1, 2).reshape(2, LENGTH, -1),
    "viewed": lambda y: y.view(8, -1),
    "transposed": lambda y: y.transpose(1, 2),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_operands_in_any_layout_get_a_fused_kernel(ending, device):
    def function(q, k, v):
        heads_inside = q.transpose(1, 2).contiguous().transpose(1, 2)  # which a fused kernel's result follows
        return ENDINGS[ending](F.scaled_dot_product_attention(heads_inside, k.mT.contiguous().mT, value=v))

    run, leaves = compiled(function), operands(device)
    assert_like_eager(run, function, leaves)
    assert not fused_calls(lambda: step_of(function, leaves))
    assert len(fused_calls(lambda: step_of(run, leaves))) == 2


@pytest.mark.parametrize("written", ["query", "result"])
def test_what_eager_does_not_save_may_be_written(written, device):
    def function(q, k, v):
        q = (q * 2).transpose(1, 2).contiguous().transpose(1, 2)
        y = F.scaled_dot_product_attention(q, k.mT.contiguous().mT, v).transpose(1, 2).flatten(2)
        (q if written == "query" else y).mul_(0.5)
        return y + q.mean()

    assert_like_eager(compiled(function), function, operands(device))


@needs_gpu
def test_no_gradient_is_read_with_the_strides_of_another():
    def causal(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    def masked(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, distances("cuda") >= 0)

    def gradients(function, leaves, gradient):
        return [each.float() for each in torch.autograd.grad(function(*leaves), leaves, gradient)]

    leaves = [each[:, :3].detach().requires_grad_() for each in operands("cuda")]  # a shape that has no plan yet
    by_head = torch.randn_like(leaves[0]).contiguous()
    by_place = by_head.transpose(1, 2).contiguous().transpose(1, 2)
    due = gradients(causal, [each.double() for each in leaves], by_head.double())
    turns = [
        (causal, by_head),
        (compiled(lambda *given: masked(*given).transpose(1, 2).flatten(2)), by_place.transpose(1, 2).flatten(2)),
        (compiled(masked), by_head),
        (causal, by_head),
    ]
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        for function, gradient in turns:
            torch.testing.assert_close(gradients(function, leaves, gradient), due, rtol=0.04, atol=0.04)


@pytest.mark.parametrize("heads_inside", [False, True])
def test_cudnn_always_gets_a_gradient_with_the_heads_inside(heads_inside):
    def backward(gradient, x):
        gradient = gradient.transpose(1, 2).contiguous().transpose(1, 2) if heads_inside else gradient
        op = torch.ops.aten._scaled_dot_product_cudnn_attention_backward
        return op(gradient, *[x] * 7, None, None, None, LENGTH, LENGTH, 0.0, False)

    module = make_fx(backward, tracing_mode="fake")(*operands("meta")[:2])
    fix_gradient_strides(module)
    (call,) = [node for node in module.graph.nodes if "cudnn" in node.name]
    assert call.args[0].meta["val"].transpose(1, 2).is_contiguous() and ", -0.0, " in module.code
    assert module.code.count("aten.clone") == 1


def test_a_checkpointed_block_gets_both(device):
    def block(q, k, v):
        return F.scaled_dot_product_attention(q, k.mT.contiguous().mT, v, distances(device) >= 0).sin()

    def function(*leaves):
        return checkpoint(block, *leaves, use_reentrant=False)

    run, leaves = compiled(function), operands(device)
    assert_like_eager(run, function, leaves)
    assert set(fused_calls(lambda: step_of(run, leaves))) == {False}


@torch.no_grad()
@pytest.mark.parametrize("dropout, options", [(0.0, {"eager_layouts": True}), (0.5, {})])
def test_eagers_kernel_stays_for_its_bits_or_its_random_numbers(dropout, options, device):
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k.mT.contiguous().mT, v, distances(device) >= 0, dropout)

    run, leaves, sides = compiled(function, options=options), operands(device, torch.float32), []
    for each in (run, function):
        torch.manual_seed(1)
        sides.append(each(*leaves))
    torch.testing.assert_close(*sides)
    assert not fused_calls(lambda: run(*leaves))


# Each makes four heads of two. The number is how many the kernel is then given.
REPEATS = {
    "expanded": (lambda x: x[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2), 2),
    "interleaved": (lambda x: x.repeat_interleave(2, 1), 2),
    "tiled": (lambda x: x[:, None].expand(-1, 2, -1, -1, -1).flatten(1, 2), 4),
    "misaligned": (lambda x: F.pad(x, (1, 0))[..., 1:].repeat_interleave(2, 1), 4),
    "regrouped": (lambda x: x[:1, :, None].expand(-1, -1, 4, -1, -1).reshape(2, 4, -1, 32), 4),
}


@torch.no_grad()
@pytest.mark.parametrize("queries", [1, LENGTH])
@pytest.mark.parametrize("name", REPEATS)
def test_repeated_heads_are_not_copied(name, queries, device):
    repeat, heads = REPEATS[name]

    def function(q, k, v, mask):
        return F.scaled_dot_product_attention(q, repeat(k * 2), repeat(v), mask)

    q, k, v = operands(device)
    given = q[:, :, :queries], k[:, :2], v[:, 2:], distances(device)[-queries:] > -3
    run = compiled(function)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION if device == "cuda" else SDPBackend.FLASH_ATTENTION):
        torch.testing.assert_close(run(*given), function(*given), rtol=0.04, atol=0.04, check_stride=True)
        assert [shapes[1][1] for shapes in fused_shapes(lambda: run(*given))] == [heads]
