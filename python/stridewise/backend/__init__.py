"""The backend of `torch.compile(fn, backend="stridewise")`.

AOTAutograd gives a forward and a backward graph of ATen ops, some of them in `pieces`.
`pipeline` takes each through the same passes, which leave a region in place of each run of nodes that Stridewise takes.
The libraries' work is lightened by `attention`, `convolutions`, `biases` and `products`, in layouts from `choose`.
When its tensors arrive, a `region` is turned into a Stridewise graph by `translate`, with `rules`, `scatters` and
`decompositions`.

The rest keeps to what eager does: `layouts` to its strides, `conversions` to its rounding, `effects` to its order, and
`assumptions` to its results where a trace does not fit a later call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext, detect_fake_mode, tracing
from torch._subclasses.fake_tensor import FakeTensorMode

from . import compatibility, cuda_graphs  # noqa: F401 (the first checks the version of PyTorch)
from .assumptions import checked, overlaps_to_check
from .attention import allow_fused_kernels
from .layouts import keep_layouts, with_eager_layouts
from .pieces import traced_in_pieces
from .pipeline import Pipeline
from .report import FallbackWarning, GraphReport, LeftNode, RegionReport, Report, record
from .settings import Settings

__all__ = ["FallbackWarning", "GraphReport", "LeftNode", "RegionReport", "Report", "compile_graph", "record"]


def compile_graph(
    module: fx.GraphModule,
    examples: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. docs/python.md has the modes and the options."""
    settings = Settings.read(mode, options)
    pipeline = Pipeline(settings)
    trains = torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in examples)
    trace = aot_autograd(
        inference_compiler=pipeline.inference,
        fw_compiler=pipeline.forward,
        bw_compiler=pipeline.backward,
        partition_fn=pipeline.cut,
        decompositions=traced_in_pieces(trains, keeps_calls=settings.eager_layouts),
        keep_inference_input_mutations=True,
    )
    keep_layouts(module)
    if not settings.eager_layouts:
        allow_fused_kernels(module)
    context = TracingContext.try_get() or TracingContext(detect_fake_mode(examples) or FakeTensorMode())
    with_eager_layouts(context.fake_mode)  # which Dynamo has made for the backend alone
    with tracing(context):
        compiled = trace(module, examples)
    overlaps = overlaps_to_check(module.graph, examples, context.fw_metadata.input_info)
    return checked(compiled, module.forward, overlaps)


vars(compile_graph)["reset"] = cuda_graphs.reset  # which torch.compiler.reset() calls
