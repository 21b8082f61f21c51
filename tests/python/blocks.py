"""Blocks of well-known models, for the tests to run small."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def attend(qkv: Tensor, heads: int) -> tuple[Tensor, ...]:
    batch, tokens, _ = qkv.shape
    return qkv.reshape(batch, tokens, 3, heads, -1).permute(2, 0, 3, 1, 4).unbind(0)


def perceptron(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))


class RootMeanSquareNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(1 + 0.1 * torch.randn(width))

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        return self.weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


class Llama(nn.Module):
    """Grouped-query attention with rotary positions, then a gated perceptron. With caches, a decode step."""

    def __init__(self, width: int, heads: int, shared_heads: int, hidden: int) -> None:
        super().__init__()
        self.size, self.group = width // heads, heads // shared_heads
        self.first_norm, self.second_norm = RootMeanSquareNorm(width), RootMeanSquareNorm(width)
        self.query, self.mix = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.key, self.value = (nn.Linear(width, shared_heads * self.size, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor, keys: Tensor | None = None, values: Tensor | None = None, start: int = 0) -> Tensor:
        batch, tokens, _ = x.shape
        normal = self.first_norm(x)
        q, k, v = (
            f(normal).view(batch, tokens, -1, self.size).transpose(1, 2) for f in (self.query, self.key, self.value)
        )

        rates = 10000.0 ** (torch.arange(0, self.size, 2, device=x.device).float() / -self.size)
        angles = torch.arange(start, start + tokens, device=x.device).float()[:, None] * rates
        angles = torch.cat([angles, angles], -1)
        cos, sin, half = angles.cos().to(x.dtype), angles.sin().to(x.dtype), self.size // 2
        q, k = (t * cos + torch.cat([-t[..., half:], t[..., :half]], -1) * sin for t in (q, k))

        if keys is not None and values is not None:
            keys[:, :, start : start + tokens] = k
            values[:, :, start : start + tokens] = v
            k, v = keys[:, :, : start + tokens], values[:, :, : start + tokens]
        k, v = (t[:, :, None].expand(-1, -1, self.group, -1, -1).flatten(1, 2) for t in (k, v))
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=keys is None)
        x = x + self.mix(attended.transpose(1, 2).reshape(batch, tokens, -1))
        normal = self.second_norm(x)
        return x + self.down(F.silu(self.gate(normal)) * self.up(normal))


class Swin(nn.Module):
    """Attention in shifted windows, with a relative position bias."""

    def __init__(self, width: int, heads: int, side: int, window: int) -> None:
        super().__init__()
        self.heads, self.window, self.shift = heads, window, window // 2
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix, self.perceptron = nn.Linear(width, 3 * width), nn.Linear(width, width), perceptron(width)
        self.biases = nn.Parameter(0.1 * torch.randn((2 * window - 1) ** 2, heads))
        cells = torch.cartesian_prod(torch.arange(window), torch.arange(window))
        apart = cells[:, None] - cells + window - 1
        self.register_buffer("bias_index", apart[..., 0] * (2 * window - 1) + apart[..., 1])
        wrapped = (torch.arange(side) >= side - self.shift).long()
        zones = self.windows((2 * wrapped[:, None] + wrapped)[None, :, :, None])
        self.register_buffer("mask", -100.0 * (zones != zones.transpose(1, 2)))

    def windows(self, x: Tensor) -> Tensor:
        batch, side, _, width = x.shape
        across = side // self.window
        return (
            x.view(batch, across, self.window, across, self.window, width)
            .transpose(2, 3)
            .reshape(-1, self.window**2, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, side, _, width = x.shape
        across, cells = side // self.window, self.window**2
        q, k, v = attend(
            self.qkv(self.windows(self.first_norm(x).roll((-self.shift, -self.shift), (1, 2)))), self.heads
        )
        scores = (q * q.shape[-1] ** -0.5) @ k.transpose(-2, -1) + self.biases[self.bias_index].permute(2, 0, 1)
        scores = scores.view(batch, -1, self.heads, cells, cells) + self.mask[:, None]
        attended = self.mix((scores.flatten(0, 1).softmax(-1) @ v).transpose(1, 2).reshape(-1, cells, width))
        attended = attended.view(batch, across, across, self.window, self.window, width).transpose(2, 3)
        x = x + attended.reshape(x.shape).roll((self.shift, self.shift), (1, 2))
        return x + self.perceptron(self.second_norm(x))


class ConvNeXt(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm, self.perceptron = nn.LayerNorm(width), perceptron(width)
        self.scale = nn.Parameter(torch.rand(width))

    def forward(self, x: Tensor) -> Tensor:
        return x + (self.scale * self.perceptron(self.norm(self.depthwise(x).permute(0, 2, 3, 1)))).permute(0, 3, 1, 2)


class ViT(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.first_norm, self.second_norm = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix, self.perceptron = nn.Linear(width, 3 * width), nn.Linear(width, width), perceptron(width)

    def forward(self, x: Tensor) -> Tensor:
        attended = F.scaled_dot_product_attention(*attend(self.qkv(self.first_norm(x)), self.heads))
        x = x + self.mix(attended.transpose(1, 2).reshape(x.shape))
        return x + self.perceptron(self.second_norm(x))
