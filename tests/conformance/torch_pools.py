"""The pooling ops as PyTorch eager calls, on the batch of planes or volumes that those want."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class Pool:
    """One axis is pooled as two, and every dtype as f64 or i64, for which PyTorch has all the kernels."""

    def __init__(self, kernel_size: list[int], **keys: Any) -> None:
        self.count = len(kernel_size)
        self.keys = {"kernel_size": kernel_size} | keys
        for key, neutral in {"kernel_size": 1, "stride": 1, "padding": 0, "dilation": 1}.items():
            if key in self.keys:
                given = self.keys[key] if isinstance(self.keys[key], list) else [self.keys[key]]
                self.keys[key] = [neutral] * (self.count == 1) + given * (self.count // len(given))

    def batched(self, x: Tensor) -> Tensor:
        sizes = [1] * (self.count == 1) + list(x.shape[-self.count :])
        return x.reshape(-1, 1, *sizes).to(torch.float64 if x.is_floating_point() else torch.int64).contiguous()

    def unbatched(self, x: Tensor, like: Sequence[int]) -> Tensor:
        return x.reshape(*like[: -self.count], *x.shape[-self.count :])

    def maxima(self, x: Tensor) -> list[Tensor]:
        pool = F.max_pool3d if self.count == 3 else F.max_pool2d
        return [self.unbatched(each, x.shape) for each in pool(self.batched(x), return_indices=True, **self.keys)]

    def averages(self, x: Tensor) -> Tensor:
        pool = F.avg_pool3d if self.count == 3 else F.avg_pool2d
        return self.unbatched(pool(self.batched(x), **self.keys), x.shape)


def gradient_of(linear: Callable[[Tensor], Tensor], shape: Sequence[int], gradient: Tensor) -> Tensor:
    with torch.enable_grad():
        x = gradient.new_zeros(shape, dtype=torch.float64).requires_grad_()
        return torch.autograd.grad(linear(x), x, gradient.double())[0].to(gradient.dtype)


def max_pool(x: Tensor, **keys: Any) -> Tensor:
    """A window that holds only padding gives the least value of the dtype."""
    maxima = Pool(**keys).maxima(x)[0]
    return (maxima if x.is_floating_point() else maxima.clamp(min=torch.iinfo(x.dtype).min)).to(x.dtype)


def max_pool_backward(gradient: Tensor, places: Tensor, shape: list[int], kernel_size: list[int], **_: Any) -> Tensor:
    first = -len(kernel_size)
    return gradient_of(lambda x: x.flatten(first).gather(-1, places.flatten(first)).view_as(places), shape, gradient)


POOLS: dict[str, Callable[..., Tensor]] = {
    "max_pool": max_pool,
    "argmax_pool": lambda x, **keys: Pool(**keys).maxima(x)[1],
    "avg_pool": lambda x, **keys: Pool(**keys).averages(x).to(x.dtype),
    "max_pool_backward": max_pool_backward,
    "avg_pool_backward": lambda gradient, shape, **keys: gradient_of(Pool(**keys).averages, shape, gradient),
}
