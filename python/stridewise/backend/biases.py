"""Takes a product's bias from cuBLAS, where the kernel of ours that follows adds it for nothing.

A bias slows cuBLAS's kernel, and rules out padded rows.
"""

from __future__ import annotations

from torch.fx import GraphModule, Node

from .nodes import aten, example, insert_before, readers_of, replace
from .support import would_be_fused
from .translate import can_translate
from .variants import LAUNCH_BYTES, bytes_of, has_tensor_cores, misalignment_cost


def _is_better_apart(product: Node) -> bool:
    bias, a, b = map(example, product.args)
    if product.kwargs or not would_be_fused(bias, a, b) or not has_tensor_cores(product.target, a):
        return False
    if all(can_translate(reader.target) for reader in readers_of(product)):
        return True
    return misalignment_cost(a, b) > 2 * bytes_of(example(product)) + LAUNCH_BYTES  # the pass that it then takes


def split_biased_products(module: GraphModule) -> None:
    for product in filter(_is_better_apart, module.graph.find_nodes(op="call_function", target=aten.addmm.default)):
        bias, *factors = product.args
        plain = insert_before(product, aten.mm.default, *factors)
        replace(product, insert_before(product, aten.add.Tensor, plain, bias))
    module.recompile()
