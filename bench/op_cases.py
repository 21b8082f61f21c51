"""The cases of ops.py. The tensors of each take 100 MB or more."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float32, int64, uint8

aten = torch.ops.aten


class Case(NamedTuple):
    function: Callable[..., Any]
    operands: list[Callable[[], Any]]
    deterministic: bool = False


def reals(*shape: int, dtype: torch.dtype = float32, last: bool = False) -> Callable[[], Tensor]:
    """`last` asks for channels-last."""
    layout = torch.channels_last if last else torch.contiguous_format
    return lambda: torch.randn(shape, dtype=dtype).contiguous(memory_format=layout)


def halves(*shape: int, last: bool = False) -> Callable[[], Tensor]:
    return reals(*shape, dtype=bfloat16, last=last)


def integers(end: int, *shape: int, dtype: torch.dtype = int64) -> Callable[[], Tensor]:
    return lambda: torch.randint(end, shape, dtype=dtype)


def distinct(end: int, count: int) -> Callable[[], Tensor]:
    return lambda: torch.randperm(end)[:count]


def write_at_an_index(cache: Tensor, at: Tensor, token: Tensor) -> None:
    cache[:, :, at] = token


def write_at_a_position(cache: Tensor, at: int, token: Tensor) -> None:
    cache[:, :, at : at + 1] = token


def embedding_gradient(gradient: Tensor, tokens: Tensor, count: int) -> Tensor:
    return aten.embedding_dense_backward(gradient, tokens, count, -1, False)


def max_pool_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    window = [3, 3], [2, 2], [1, 1], [1, 1], False
    return aten.max_pool2d_with_indices_backward(gradient, x, *window, aten.max_pool2d_with_indices(x, *window)[1])


def avg_pool_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    return aten.avg_pool2d_backward(gradient, x, [3, 3], [2, 2], [1, 1], False, True, None)


def unpack_int4(words: Tensor, scales: Tensor) -> Tensor:
    packed = words.view(uint8)
    values = torch.stack([packed & 15, packed >> 4], -1).to(scales.dtype) - 8
    return (values.view(*scales.shape, -1) * scales[..., None]).flatten(1)


def foreach_step(*tensors: Tensor) -> None:
    weights, gradients, means = (tensors[at::3] for at in range(3))
    torch._foreach_lerp_(means, gradients, 0.1)
    torch._foreach_mul_(weights, 0.999)
    torch._foreach_add_(weights, means, alpha=-0.01)


ROWS, IMAGES, POOLED = (16384, 4096), (64, 64, 112, 112), (64, 64, 56, 56)
CACHE = 32, 32, 2048, 128

SCATTERS = {
    "index_copy": Case(
        lambda x, at, y: x.index_copy(0, at, y), [reals(*ROWS), distinct(16384, 8192), reals(8192, 4096)]
    ),
    "index_add": Case(lambda x, at, y: x.index_add_(0, at, y), [reals(*ROWS), integers(16384, 16384), reals(*ROWS)]),
    "index_add_bf16": Case(
        lambda x, at, y: x.index_add_(0, at, y), [halves(*ROWS), integers(16384, 16384), halves(*ROWS)]
    ),
    "index_add_columns": Case(
        lambda x, at, y: x.index_add(1, at, y), [reals(*ROWS), integers(4096, 2048), reals(16384, 2048)]
    ),
    "scatter": Case(
        lambda x, at, y: x.scatter(1, at, y),
        [reals(*ROWS), lambda: torch.rand(ROWS).argsort()[:, :1024], reals(16384, 1024)],
    ),
    "scatter_add": Case(
        lambda x, at, y: x.scatter_add(1, at, y), [reals(16384, 1024), integers(1024, 16384, 2048), reals(16384, 2048)]
    ),
    "scatter_add_bf16": Case(
        lambda x, at, y: x.scatter_add(1, at, y),
        [halves(16384, 1024), integers(1024, 16384, 2048), halves(16384, 2048)],
    ),
    "histogram": Case(
        lambda x, at, y: x.index_put([at], y, True), [reals(1 << 20), integers(1 << 20, 1 << 25), reals(1 << 25)]
    ),
    "embedding_gradient": Case(partial(embedding_gradient, count=50304), [reals(32768, 1024), integers(50304, 32768)]),
    "embedding_gradient_bf16": Case(
        partial(embedding_gradient, count=50304), [halves(16384, 2048), integers(50304, 16384)]
    ),
    "embedding_gradient_few_rows": Case(
        partial(embedding_gradient, count=512), [halves(65536, 1024), integers(512, 65536)]
    ),
}

CASES = SCATTERS | {f"{name}/deterministic": case._replace(deterministic=True) for name, case in SCATTERS.items()}
CASES |= {
    "cache_at_an_index": Case(write_at_an_index, [halves(*CACHE), integers(2048, 1), halves(32, 32, 1, 128)]),
    "cache_at_a_position": Case(write_at_a_position, [halves(*CACHE), lambda: 7, halves(32, 32, 1, 128)]),
    "window_at_a_position": Case(lambda x, at: x[:, at : at + 2048] * 2, [reals(*ROWS), lambda: 7]),
    "cumsum_rows": Case(lambda x: x.cumsum(1), [reals(*ROWS)]),
    "cumsum_rows_bf16": Case(lambda x: x.cumsum(1), [halves(*ROWS)]),
    "cumsum_short_rows": Case(lambda x: x.cumsum(1), [reals(1 << 20, 64)]),
    "cumsum_long_rows": Case(lambda x: x.cumsum(1), [reals(512, 1 << 17)]),
    "cumsum_few_rows": Case(lambda x: x.cumsum(1), [reals(32, 1 << 21)]),
    "cumsum_one_row": Case(lambda x: x.cumsum(0), [reals(1 << 26)]),
    "cumsum_columns": Case(lambda x: x.cumsum(0), [reals(*ROWS)]),
    "cumsum_short_columns": Case(lambda x: x.cumsum(1), [reals(64, 64, 16384)]),
    "cumsum_mask": Case(lambda x: (x != 0).cumsum(1) - 1, [integers(2, 8192, 4096)]),
    "argmax_rows": Case(lambda x: x.argmax(1), [halves(2048, 50304)]),
    "argmax_columns": Case(lambda x: x.argmax(0), [reals(*ROWS)]),
    "argmax_all": Case(lambda x: x.argmax(), [reals(*ROWS)]),
    "var": Case(lambda x: x.var(1), [reals(*ROWS)]),
    "prod": Case(lambda x: (x * 1e-3 + 1).prod(1), [reals(*ROWS)]),
    "any": Case(lambda x: (x > 4).any(1), [reals(*ROWS)]),
    "log_softmax": Case(lambda x: x.log_softmax(1), [halves(2048, 50304)]),
    "max_pool": Case(lambda x: F.max_pool2d(x, 3, 2, 1), [halves(*IMAGES)]),
    "max_pool_channels_last": Case(lambda x: F.max_pool2d(x, 3, 2, 1), [halves(*IMAGES, last=True)]),
    "max_pool_gradient": Case(max_pool_gradient, [halves(*POOLED), halves(*IMAGES)]),
    "max_pool_gradient_channels_last": Case(
        max_pool_gradient, [halves(*POOLED, last=True), halves(*IMAGES, last=True)]
    ),
    "avg_pool": Case(lambda x: F.avg_pool2d(x, 3, 2, 1), [reals(*IMAGES)]),
    "avg_pool3d": Case(lambda x: F.avg_pool3d(x, 2), [reals(8, 32, 64, 64, 64)]),
    "avg_pool_gradient": Case(avg_pool_gradient, [reals(*POOLED), reals(*IMAGES)]),
    "reflection_gradient": Case(
        lambda gradient, x: aten.reflection_pad2d_backward(gradient, x, [3] * 4),
        [reals(64, 64, 118, 118), reals(*IMAGES)],
    ),
    "replication_gradient": Case(
        lambda gradient, x: aten.replication_pad2d_backward(gradient, x, [1] * 4),
        [reals(64, 64, 114, 114), reals(*IMAGES)],
    ),
    "unpack_int4": Case(unpack_int4, [integers(1 << 31, 16384, 1024, dtype=torch.int32), halves(16384, 64)]),
    "bitcast": Case(lambda x: (x.view(torch.int32) & -65536).view(float32), [reals(*ROWS)]),
    "small_functions": Case(lambda x, y: x.exp2().log2().atan().tan().lerp(y, 0.3), [reals(*ROWS), reals(*ROWS)]),
    "foreach": Case(foreach_step, [reals(rows, 1024) for rows in (1, 1024, 3072, 4096) * 4 for _ in range(3)]),
}
