"""The backend of `torch.compile(fn, backend="stridewise")`.

AOTAutograd gives a forward and a backward graph of ATen ops, with those on lists unrolled by `foreach`. In each,
`rewrite` restores in-place updates, `support` decides which nodes Stridewise takes, and `partition` replaces each run
of those by a `region`. When its tensors arrive, a region is turned into a Stridewise graph by `translate`, with `rules`
and `decompositions`.

The rest keeps to what eager does: `layouts` to its strides, `conversions` to its rounding, `effects` to its order, and
`assumptions` to its results where a trace does not fit a later call.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._guards import TracingContext, detect_fake_mode, tracing
from torch._subclasses.fake_tensor import FakeTensorMode

from . import compatibility  # noqa: F401 (it checks the version of PyTorch)
from .assumptions import checked, overlaps_to_check
from .effects import stand_in_for_streams
from .foreach import UNROLLINGS
from .layouts import keep_layouts, with_eager_layouts
from .partition import partition
from .report import FallbackWarning, GraphReport, LeftNode, RegionReport, Report, publish, record
from .rewrite import rewrite

__all__ = ["FallbackWarning", "GraphReport", "LeftNode", "RegionReport", "Report", "compile_graph", "record"]

_numbers = itertools.count()


def compile_graph(
    module: fx.GraphModule,
    examples: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. The one option, "dump_dir", is a folder to write each region's graph file in."""
    if mode not in (None, "default"):
        raise ValueError(f"the stridewise backend has no mode {mode!r}")
    settings = dict(options or {})
    folder = settings.pop("dump_dir", None) or os.environ.get("STRIDEWISE_DUMP_DIR")
    if settings:
        raise ValueError(f"the stridewise backend has the option 'dump_dir', and not {', '.join(map(repr, settings))}")

    number = next(_numbers)
    compiler = functools.partial(_compile, Path(folder) if folder else None)
    trace = aot_autograd(
        fw_compiler=functools.partial(compiler, f"forward{number}"),
        bw_compiler=functools.partial(compiler, f"backward{number}"),
        partition_fn=min_cut_rematerialization_partition,
        decompositions=UNROLLINGS,
        keep_inference_input_mutations=True,
    )
    keep_layouts(module)
    context = TracingContext.try_get() or TracingContext(detect_fake_mode(examples) or FakeTensorMode())
    with_eager_layouts(context.fake_mode)  # which Dynamo has made for the backend alone
    with tracing(context):
        compiled = trace(module, examples)
    overlaps = overlaps_to_check(module.graph, examples, context.fw_metadata.input_info)
    return checked(compiled, module.forward, overlaps)


def _compile(folder: Path | None, name: str, module: fx.GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
    # AOTAutograd keeps its module, and may compile it again.
    graph = fx.Graph()
    graph.output(graph.graph_copy(module.graph, {}))
    rewrite(graph)
    if name.startswith("forward"):  # autograd looks after the streams of a backward pass
        stand_in_for_streams(graph)
    report = GraphReport(name)
    compiled = fx.GraphModule(module, partition(graph, report, folder))
    publish(report)
    return make_boxed_func(compiled.forward)
