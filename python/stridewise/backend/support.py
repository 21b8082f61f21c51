"""Which nodes Stridewise takes. The test is to translate the node alone, so it cannot disagree with the rules."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import torch
from torch._higher_order_ops.cond import cond_op
from torch._higher_order_ops.invoke_subgraph import invoke_subgraph
from torch._higher_order_ops.map import map_impl
from torch._higher_order_ops.scan import scan_op
from torch._higher_order_ops.while_loop import while_loop_op, while_loop_stack_output_op
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from .builder import DTYPES, Defect, Unsupported
from .nodes import SYMBOLIC, aliases_of, aten, example, hint, is_item, is_op, is_view, operand, subgraphs_of, tensors_of
from .packing import is_whole_storage
from .report import FallbackWarning
from .rivals import faster_in_pytorch
from .rules import takes_by_value
from .translate import Description, Translation, can_translate


class Reason(NamedTuple):
    text: str
    by_design: bool = False
    is_library_call: bool = False


Reasons = dict[Node, Reason | None]

VIEW = Reason("a view that only PyTorch reads, which moves no data", True)

_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm", "mv", "addmv", "dot", "_scaled_mm", "_int_mm", "_grouped_mm"}
_ALLOCATIONS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
_STRIDE_READERS = {"as_strided", "as_strided_copy", "as_strided_scatter", "_reshape_alias"}


# Each calls its subgraphs as they are, on tensors of the traced shapes.
RUNS_SUBGRAPHS = (cond_op, while_loop_op, while_loop_stack_output_op, invoke_subgraph, map_impl, scan_op)


def name_of(node: Node) -> str:
    return getattr(node.target, "overloadpacket", node.target).__name__


def reads_strides(node: Node) -> bool:
    """Whether the op's meaning depends on where its first operand's elements lie."""
    return is_op(node) and node.target.namespace == "aten" and name_of(node) in _STRIDE_READERS


def is_taken(node: Node, reasons: Reasons) -> bool:
    return node in reasons and not reasons[node]


def would_be_fused(*operands: Any) -> bool:
    """Whether Stridewise takes the pieces of an op on these. In PyTorch they would be slower than the whole."""
    tensors = [leaf for leaf in tree_leaves(operands) if isinstance(leaf, torch.Tensor)]
    return all(
        each.dtype in DTYPES
        and each.layout is torch.strided
        and each.device.type in ("cpu", "cuda")
        and all(map(hint, each.shape))
        for each in tensors
    )


def reasons_to_leave(graph: Graph) -> Reasons:
    """For each call in the graph: why it stays with PyTorch, or None if Stridewise takes it."""
    uses_gpu = any(tensor.is_cuda for node in graph.nodes for tensor in tensors_of(node))
    trials: dict[str, Reason | None] = {}
    reasons: Reasons = {}
    for node in graph.nodes:
        if node.op != "call_function":
            continue
        if is_item(node):
            reasons[node] = reasons.get(operand(node), Reason("an item of an input", True))
        else:
            reasons[node] = _by_op(node) or _by_tensors(node, uses_gpu) or _by_speed(node) or _by_trial(node, trials)
    for node, reason in reasons.items():
        if not reason and name_of(node) in _ALLOCATIONS and any(reasons.get(user, True) for user in node.users):
            reasons[node] = Reason("memory for PyTorch to fill", True)
    return reasons


def _by_op(node: Node) -> Reason | None:
    name = name_of(node)
    if node.target in RUNS_SUBGRAPHS:
        return Reason("it calls subgraphs, which are compiled apart", True)
    if subgraphs_of(node) and "attention" not in name:
        return Reason("its subgraphs are not compiled")
    if not is_op(node):
        return Reason("not an ATen op", True)
    if "c10d" in node.target.namespace:
        return Reason("a collective", True)
    if node.target.namespace not in ("aten", "prims"):
        return Reason("a custom op", True)
    if "attention" in name:
        return Reason("attention", True, is_library_call=True)
    if "convolution" in name:
        return Reason("a convolution", True, is_library_call=True)
    if name in _PRODUCTS:
        return Reason("a matrix product", True, is_library_call=True)
    if torch.Tag.nondeterministic_seeded in node.target.tags:
        return Reason("a random op", True)
    if not can_translate(node.target):
        return VIEW if is_view(node) else Reason("Stridewise has no rule for it")
    return None


def _by_tensors(node: Node, uses_gpu: bool) -> Reason | None:
    results = tensors_of(node)
    if not results:
        return Reason("it gives no tensor", True)
    device = results[0].device
    if device.type not in ("cpu", "cuda") or (device.type == "cuda" and torch.version.hip):
        return Reason(f"it runs on the device {device}")
    if uses_gpu and device.type == "cpu":
        return Reason("host work in a graph that uses a GPU", True)
    for tensor in results + [tensor for used in node.all_input_nodes for tensor in tensors_of(used)]:
        if tensor.dtype not in DTYPES or tensor.layout is not torch.strided:
            return Reason(f"Stridewise has no {tensor.layout if tensor.dtype in DTYPES else tensor.dtype}")
        if tensor.device != device and (tensor.device.type != "cpu" or tensor.dim()):
            return Reason("a copy between devices", True)
    if node.kwargs.get("pin_memory"):
        return Reason("it pins memory", True)
    for used in node.all_input_nodes:
        # As part of the kernel's text, each new value would cost a compilation.
        if isinstance(example(used), torch.SymFloat | torch.SymBool) and not takes_by_value(node, used):
            return Reason("a changing number that it cannot take at launch")
    if node.target is aten.as_strided_scatter.default:
        return None if is_whole_storage(example(operand(node))) else Reason("it copies the storage around its operand")
    if not is_view(node) and any(reads_strides(user) for alias in aliases_of(node) for user in alias.users):
        # PyTorch keeps the whole storage around a scatter's result, and a region does not.
        if name_of(node).endswith("_scatter") or node.target is aten.copy.default:
            return Reason("as_strided reads the storage around its result")
    return None


def _by_speed(node: Node) -> Reason | None:
    rival = faster_in_pytorch(node)
    return Reason(f"PyTorch's {rival} is faster", True) if rival else None


def _hint(number: Any) -> Any:
    if hint(number) is None:
        raise Unsupported("a size or a number in it depends on the data")
    return hint(number)


def _stand_in(node: Node, used: Node) -> Any:
    value = example(used)
    if isinstance(value, torch.Tensor):
        return Description(value.dtype, tuple(map(_hint, value.shape)), tuple(map(_hint, value.stride())), value.device)
    if isinstance(value, SYMBOLIC) and takes_by_value(node, used):
        return value.node.pytype(1)
    if isinstance(value, (*SYMBOLIC, int, float)):
        return _hint(value)
    raise Unsupported("an operand is neither a tensor nor a number")


def _by_trial(node: Node, trials: dict[str, Reason | None]) -> Reason | None:
    try:
        stand_ins = {used: _stand_in(node, used) for used in node.all_input_nodes}
        for tensor in tensors_of(node):
            for size in tensor.shape:
                _hint(size)
    except Unsupported as refusal:
        return Reason(str(refusal))
    key = repr((node.target, torch.fx.map_arg((node.args, node.kwargs), stand_ins.get)))
    if key not in trials:
        trials[key] = None
        try:
            with Translation(tensors_of(node)[0].device) as translation:
                for used, stand_in in stand_ins.items():
                    by_value = isinstance(example(used), SYMBOLIC) and takes_by_value(node, used)
                    translation.add_input(used, stand_in, by_value)
                translation.add_node(node, escapes=True)
        except Unsupported as refusal:
            trials[key] = Reason(str(refusal))
        except Defect as defect:
            trials[key] = Reason(str(defect))
            warnings.warn(f"PyTorch runs {node.target}: {defect}", FallbackWarning, stacklevel=2)
    return trials[key]
