"""PyTorch's own samples of each op that the backend takes, through the backend.

By default a slice of the ops and dtypes runs, with a few samples each. --all-samples runs everything, with gradients.
"""

import random

import pytest
import torch
from conftest import regions
from stridewise.backend import compile_graph
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

NAMES = """
    abs add addcdiv addcmul all amax amin any arange argmax argmin bitwise_and bitwise_left_shift bitwise_not
    bitwise_or bitwise_right_shift bitwise_xor cat ceil chunk clamp clamp_max clamp_min clone constant_pad_nd cos
    diagonal diagonal_scatter div eq erf exp expand expm1 fill flatten flip floor floor_divide fmod full full_like
    gather ge gt half index_copy index_put index_select isinf isnan isneginf isposinf le lerp linalg.vector_norm log
    log1p log_softmax logical_and logical_not logical_or logical_xor logsumexp long lt masked_fill max maximum mean
    min minimum mul nan_to_num narrow native_layer_norm ne neg new_full new_ones new_zeros ones ones_like permute pow
    reciprocal remainder repeat reshape roll round rsqrt rsub select select_scatter sgn sigmoid sign sin slice
    slice_scatter softmax split split_with_sizes sqrt squeeze stack std sub sum t tanh transpose tril triu trunc
    unbind unfold unsqueeze var var_mean view where zeros zeros_like __getitem__ __rpow__ nn.functional.batch_norm
    nn.functional.cross_entropy nn.functional.elu nn.functional.embedding nn.functional.gelu nn.functional.glu
    nn.functional.group_norm nn.functional.hardsigmoid nn.functional.hardswish nn.functional.hardtanh
    nn.functional.layer_norm nn.functional.leaky_relu nn.functional.mish nn.functional.mse_loss nn.functional.nll_loss
    nn.functional.pad nn.functional.pixel_shuffle nn.functional.pixel_unshuffle nn.functional.relu
    nn.functional.rms_norm nn.functional.silu nn.functional.softplus nn.functional.threshold
    nn.functional.upsample_nearest atan exp2 log2 prod tan true_divide cumsum scatter scatter_add index_add index_fill
    as_strided_scatter nn.functional.interpolate
    nn.functional.max_pool1d nn.functional.max_pool2d nn.functional.max_pool3d
    nn.functional.avg_pool1d nn.functional.avg_pool2d nn.functional.avg_pool3d
""".split()
# make_fx keeps two of these whole, where Dynamo does not: test_scatters.py has them. "area" is an adaptive pool.
OTHER_VARIANTS = ("decimals", "linear", "trilinear", "area")
OPS = [op for op in op_db if op.name in NAMES and not op.variant_test_name.startswith(OTHER_VARIANTS)]
DTYPES = [torch.float32, torch.bfloat16, torch.int64, torch.bool]
# What some samples or their gradients need, and Stridewise does not take.
LEFT = ("unfold_backward.", "cumprod.", "_unique.", "scatter.reduce", "scatter.value_reduce")
REASONS = ("a mask selects", "as_strided reads")
SLICE = 13
BATCH = 16  # samples in one graph, which share a run of the C compiler


def pytest_generate_tests(metafunc):
    if "op" in metafunc.fixturenames:
        cases = [(op, dtype) for op in OPS for dtype in DTYPES if dtype in op.supported_dtypes("cpu")]
        if not metafunc.config.getoption("--all-samples"):
            cases = cases[::SLICE]
        metafunc.parametrize("op, dtype", cases, ids=[f"{op.formatted_name}-{str(dtype)[6:]}" for op, dtype in cases])


def test_every_name_is_an_op():
    assert {op.name for op in OPS} == set(NAMES)


def is_traceable(op, sample, gradients):
    """Not where a shape or a branch depends on the data, which Dynamo would keep from any backend."""
    leaves = tree_leaves((sample.args, sample.kwargs))
    if op.name == "__getitem__" or (op.name == "index_put" and gradients):
        return not any(isinstance(leaf, torch.Tensor) and leaf.dtype is torch.bool for leaf in leaves)
    if op.name == "narrow":
        return not any(isinstance(leaf, torch.Tensor) for leaf in leaves)
    return not (sample.kwargs.get("sparse") or sample.kwargs.get("max_norm"))


def as_function(op, samples):
    """One function of all the samples' tensors."""
    leaves, structure = tree_flatten([(sample.input, sample.args, sample.kwargs) for sample in samples])
    places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    views = []  # as the first call, the trace, finds them: a kernel may make a new tensor where tracing makes a view

    def function(*tensors):
        given = dict(zip(places, tensors, strict=True))
        calls = tree_unflatten([given.get(at, leaf) for at, leaf in enumerate(leaves)], structure)
        results = tree_leaves([op.op(first, *args, **kwargs) for first, args, kwargs in calls])
        views[:] = views or [result._is_view() for result in results]
        # A view alone would be left to PyTorch, so each one is also read.
        return [*results, *(result.clone() for result, is_view in zip(results, views, strict=True) if is_view)]

    return function, [leaves[at] for at in places]


def fresh(tensors, gradients):
    """Copies with the same strides, since some ops write to their arguments."""
    copies = [
        t.new_empty(0).set_(t.untyped_storage().clone(), t.storage_offset(), t.shape, t.stride()) for t in tensors
    ]
    return [copy.requires_grad_(gradients and t.requires_grad) for copy, t in zip(copies, tensors, strict=True)]


def with_gradients(results, inputs):
    leaves, roots = ([t for t in tensors if t.requires_grad] for tensors in (inputs, results))
    if not (leaves and roots):
        return results
    torch.manual_seed(1)
    seeds = [torch.randn(root.shape).to(root) for root in roots]
    return [*results, *torch.autograd.grad(roots, leaves, seeds, materialize_grads=True)]


def test_samples(op, dtype, device, report, request):
    if dtype not in op.supported_dtypes(device):
        pytest.skip(f"PyTorch lacks it on {device}")
    everything = request.config.getoption("--all-samples")
    gradients = everything and dtype is torch.float32 and op.supports_autograd
    samples = [
        each for each in op.sample_inputs(device, dtype, requires_grad=gradients) if is_traceable(op, each, gradients)
    ]
    # On a machine with a GPU some samples for the host name it, and then all host work is left to PyTorch.
    samples = [each for each in samples if device == "cuda" or "cuda" not in str(each.kwargs.get("device"))]
    if not everything:
        samples = random.Random(0).sample(samples, min(4, len(samples)))
    # Eager rounds to bf16 inside some of these ops, where a decomposition does not.
    tolerance = {torch.float32: {"rtol": 1e-4, "atol": 1e-4}, torch.bfloat16: {"rtol": 2e-2, "atol": 2e-2}}

    for start in range(0, len(samples), BATCH):
        function, tensors = as_function(op, samples[start : start + BATCH])
        ours, theirs = fresh(tensors, gradients), fresh(tensors, gradients)
        if op.name == "native_layer_norm" and gradients:
            # Over a row of one element the gradient is 0, which eager's own f32 misses by more than the tolerance.
            theirs = [tensor.detach().double().requires_grad_() for tensor in theirs]
        if op.name == "cumsum" and dtype is torch.bfloat16:  # on a GPU eager keeps its running totals in bf16
            theirs = [tensor.cpu() for tensor in theirs]
        module = make_fx(function)(*fresh(tensors, gradients))
        results, expected = compile_graph(module, ours)(*ours), function(*theirs)
        got, expected = [*with_gradients(results, ours), *ours], [*with_gradients(expected, theirs), *theirs]
        assert [tensor.dtype for tensor in results] == [tensor.dtype for tensor in function(*fresh(tensors, False))]
        same = {"check_dtype": False, "check_device": op.name != "cumsum", "equal_nan": True}
        torch.testing.assert_close(got, expected, **same, **tolerance.get(dtype, {}))
    assert regions(report), report
    for left in (left for graph in report.graphs for left in graph.left if not left.by_design):
        assert left.op.removeprefix("aten.").startswith(LEFT) or left.reason.startswith(REASONS), left
