"""The cases that Stridewise can run, and that PyTorch's kernels run faster. bench/ops.py times them."""

from __future__ import annotations

import math

from torch import Tensor
from torch.fx import Node

from .nodes import arguments_of, aten, example, hint, overloads, tensors_of
from .scatters import allows_any_order

_LARGE = 1 << 20  # elements; with fewer, launches take most of the time, and PyTorch has no fewer of them
_WIDE_ROW = 32  # elements, which a warp of PyTorch's adds at once

_INDEX_ADD = overloads("index_add.default index_add_.default")
_INDEX_PUT = overloads("index_put.default index_put_.default _unsafe_index_put.default")


def _is_large(tensor: Tensor) -> bool:
    return (hint(tensor.numel()) or 0) >= _LARGE


def _adds_many_wide_rows(node: Node, result: Tensor) -> bool:
    given = arguments_of(node)
    if node.target is aten.embedding_dense_backward.default:
        terms, indexed = given["grad_output"], 1
    elif node.target in _INDEX_ADD and result.dim() and given["dim"] % result.dim() == 0:
        terms, indexed = given["source"], 1
    elif node.target in _INDEX_PUT and given.get("accumulate") and all(given["indices"]):
        terms, indexed = given["values"], len(given["indices"])
    else:
        return False
    return _is_large(example(terms)) and (hint(math.prod(result.shape[indexed:])) or 0) >= _WIDE_ROW


def faster_in_pytorch(node: Node) -> str | None:
    """What PyTorch has for the node that is faster, if anything."""
    result = tensors_of(node)[0]
    if not result.is_cuda:
        return None
    if node.target is aten.cumsum.default and _is_large(result):
        if hint(result.shape[arguments_of(node)["dim"]]) == hint(result.numel()):
            return "scan of one long row"  # its blocks wait for one another, where ours read the row twice
    if result.is_floating_point() and not allows_any_order(result.device) and _adds_many_wide_rows(node, result):
        return "sum of sorted rows"
    return None
