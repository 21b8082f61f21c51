"""Each op that the backend takes gives the strides of eager's real kernel, on operands in any layout.

By default a slice of the ops runs. --all-samples runs them all, at more ranks.
"""

import pytest
import torch
import torch.nn.functional as F
from conftest import compiled
from torch.utils._pytree import tree_leaves


def places(x, *shape):
    """Indices that are valid on any axis, with their last axis outermost."""
    return torch.zeros(shape[::-1], dtype=torch.int64, device=x.device).permute(*reversed(range(len(shape))))


def row(x, axis):
    return x.new_ones(x.shape[axis])


def labels(x):
    return places(x, x.shape[0], *x.shape[2:])


def image(x):
    return x.unsqueeze(2).expand(-1, -1, 2, -1) if x.dim() == 3 else x[:, :, 0] if x.dim() == 5 else x


def widths(x):
    return (1, 1) * max(1, x.dim() - 2)


# Tracing gives these other strides than their kernels do, forward or backward. Where an operand is detached, there is
# no gradient, or tracing replaces its formula: see the manual.
CORRECTED = {
    "batch_norm": lambda x, y: F.batch_norm(x, None, None, training=True),
    "batch_norm_affine": lambda x, y: F.batch_norm(x, row(x, 1), row(x, 1), row(x, 1), row(x, 1), training=True),
    "batch_norm_frozen": lambda x, y: F.batch_norm(x, row(x, 1), row(x, 1)),
    "layer_norm": lambda x, y: F.layer_norm(x, x.shape[1:], y[0], y[1]),
    "roll": lambda x, y: (x.roll(1, 0), x.roll((1, 2), (1, -1)), x.roll(1)),
    "log_softmax": lambda x, y: x.log_softmax(1),
    "mse_loss": lambda x, y: (F.mse_loss(x, y), F.mse_loss(x, y, reduction="none")),
    "cross_entropy": lambda x, y: F.cross_entropy(x, labels(x), reduction="none"),
    "glu": lambda x, y: F.glu(x, 1),
    "power_of": lambda x, y: 2**x,
    "floor_divide": lambda x, y: (x.detach() // row(x, -1), x.div(y, rounding_mode="floor")),
    "logical": lambda x, y: [op(row(x, -1), x) for op in (torch.logical_and, torch.logical_or, torch.logical_xor)],
    "index": lambda x, y: (x[places(x, 3, 2)], y[:, places(x, 3, 2)], x.detach()[places(x, 2, 3), ..., places(x, 3)]),
    "upsample": lambda x, y: [
        F.interpolate(x.detach(), scale_factor=2, mode=mode) for mode in ("nearest", "nearest-exact")
    ],
    "in_place": lambda x, y: [(x.detach() * 2).masked_fill_(y > 0.5, 1), (y.detach() * 2).tril_()],
    "reflect": lambda x, y: F.pad(x, widths(x), mode="reflect"),
    "replicate": lambda x, y: F.pad(x, widths(x), mode="replicate"),
    **{
        name: lambda x, y, name=name: getattr(F, name)(x)
        for name in "elu hardsigmoid hardswish hardtanh softplus".split()
    },
}
OTHERS = {
    "group_norm": lambda x, y: F.group_norm(x, 2, row(x, 1), row(x, 1)),
    "instance_norm": lambda x, y: F.instance_norm(x),
    "rms_norm": lambda x, y: F.rms_norm(x, x.shape[-1:], row(x, -1)),
    "softmax": lambda x, y: (x.softmax(1), y.softmax(-1)),
    "nll_loss": lambda x, y: F.nll_loss(x.flatten(1), places(x, len(x))),
    "pad": lambda x, y: (F.pad(x, (1, 2)), F.pad(y, widths(y), mode="circular")),
    "max_pool": lambda x, y: getattr(F, f"max_pool{x.dim() - 2}d")(x, 3, 2, 1, return_indices=True),
    "avg_pool": lambda x, y: getattr(F, f"avg_pool{x.dim() - 2}d")(x, 3, 2, 1),
    "cumsum": lambda x, y: (x.cumsum(1), y.cumsum(-1)),
    "shuffle": lambda x, y: (F.pixel_shuffle(image(x), 2), F.pixel_unshuffle(image(y)[..., :2, :], 2)),
    "maximum": lambda x, y: (torch.maximum(x.detach(), y.detach()), torch.minimum(row(x, -1), x.detach())),
    "join": lambda x, y: (torch.cat([x, y], 1), torch.stack([x, y], -1)),
    "move": lambda x, y: (x.flip(1), y.repeat(*[2] * y.dim()), x.detach().tril(), y.detach().triu()),
    "select": lambda x, y: (x.index_select(1, places(x, 3)), y.gather(1, places(y, *y.shape))),
    "embedding": lambda x, y: F.embedding(places(x, 3, 2), x.flatten(1)),
    "put": lambda x, y: (x.index_put([places(x, 1)], x.new_ones(())), y.index_copy(0, places(y, 1), y[:1])),
    "add_at": lambda x, y: (x.index_add(0, places(x, 1), y[:1]), y.scatter_add(1, places(y, *y.shape), x)),
    "fill_at": lambda x, y: (x.index_fill(0, places(x, 1), 2), y.scatter(1, places(y, *y.shape), 3)),
    "scatter": lambda x, y: (x.slice_scatter(y[:1], 0, 0, 1), x.select_scatter(y[0], 0, 0)),
    "views": lambda x, y: (x[1] * 2, y[:, 1:] * 2, x.diagonal() * 2, x.reshape(-1, 2) * 2),
    "cast": lambda x, y: (x.double(), y.clone(), x.detach().int(), torch.ones_like(y), x + y.double()),
    "where": lambda x, y: (torch.where(y > 0, x, y), x.masked_fill(y > 0, 1), x.clamp(0, 1), x.clamp(min=y)),
    "three": lambda x, y: (x.lerp(y, 0.3), x.lerp(y, y), x.addcmul(y, y), x.addcdiv(y, y)),
    "threshold": lambda x, y: F.threshold(x, 0.1, 2),
    **{
        name: lambda x, y, name=name: getattr(F, name)(x)
        for name in "relu leaky_relu gelu silu mish sigmoid tanh".split()
    },
    **{
        name: lambda x, y, name=name: getattr(torch, name)(x)
        for name in "neg abs sign exp erf sin floor rsqrt isnan isinf isposinf nan_to_num logical_not".split()
    },
    **{
        name: lambda x, y, name=name: (getattr(torch, name)(x, y), getattr(torch, name)(row(x, -1), x))
        for name in "add rsub mul div pow remainder fmod lt eq".split()
    },
    **{
        name: lambda x, y, name=name: getattr(torch, name)(x, 1, keepdim=True)
        for name in "sum mean amax max argmin var std var_mean logsumexp any all".split()
    },
}
OPS = CORRECTED | OTHERS
SHAPES = [(2, 4, 3, 6), (2, 4, 6), (2, 4, 3, 5, 6)]


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        everything = metafunc.config.getoption("--all-samples")
        metafunc.parametrize("name", OPS if everything else [*CORRECTED, *list(OTHERS)[::8]])
        metafunc.parametrize("shape", SHAPES if everything else SHAPES[:1], ids=lambda shape: f"rank{len(shape)}")


def laid_out(shape, layout, device):
    axes = list(range(len(shape)))
    order = {"rows": axes, "channels_last": [0, *axes[2:], 1], "transposed": [*axes[:-2], axes[-1], axes[-2]]}
    outermost_first = order.get(layout, axes[::-1]) if len(axes) > 1 else axes
    sizes = [shape[axis] for axis in outermost_first]
    memory = torch.rand(*sizes, 2, device=device)[..., 0] if layout == "gaps" else torch.rand(sizes, device=device)
    return memory.permute([outermost_first.index(axis) for axis in axes])


def strides(tensors):
    return [[stride for size, stride in zip(each.shape, each.stride(), strict=True) if size > 1] for each in tensors]


# A compiled backward pass first copies the gradients that it is given into a layout that was guessed when tracing.
@torch._functorch.config.patch(guess_tangent_strides_as_outputs=True)
def test_strides_of_results_and_gradients(name, shape, device):
    layouts = ["channels_last", "transposed", "gaps", "rows"]
    pairs = [(layout, layout) for layout in layouts[:3]] + [("rows", "channels_last"), ("transposed", "rows")]
    tensors = [laid_out(shape, layout, device).requires_grad_() for pair in pairs for layout in pair]

    def function(*given):
        return tree_leaves([OPS[name](*given[at : at + 2]) for at in range(0, len(given), 2)])

    sides = []
    for each in (compiled(function), function):
        results = each(*tensors)
        roots = [result for result in results if result.requires_grad]
        seeds = [torch.ones_like(root) for root in roots]
        gradients = torch.autograd.grad(roots, tensors, seeds, allow_unused=True) if roots else ()
        sides.append([*results, *(gradient for gradient in gradients if gradient is not None)])
    assert strides(sides[0]) == strides(sides[1])
    torch.testing.assert_close(*sides, rtol=1e-3, atol=1e-3, equal_nan=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_what_follows_an_op_sees_its_real_strides(dynamic, device):
    def function(image, tokens):
        rolled, normal = image.roll(1, 0), F.batch_norm(tokens, None, None, training=True)
        copies = rolled.contiguous(), rolled.reshape(-1), normal.contiguous(), normal.mT.contiguous()
        return rolled, rolled.as_strided((8,), (1,)) + 0, *copies

    run = compiled(function, dynamic=dynamic)
    for size in (3, 5):
        tensors = laid_out((2, 4, size, 6), "channels_last", device), laid_out((2, 4, size), "transposed", device)
        torch.testing.assert_close(run(*tensors), function(*tensors), check_stride=True)
