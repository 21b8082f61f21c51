"""Model blocks under torch.compile: Stridewise's time beside eager's and Inductor's. The tests run them small.

python bench/blocks.py [--json FILE] [NAME...]
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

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


@torch.library.custom_op("blocks::time_innermost", mutates_args=())
def time_innermost(x: Tensor) -> Tensor:
    """[B, C, T, H, W], laid out as [B, H, W, C, T]."""
    return x.permute(0, 3, 4, 1, 2).clone(memory_format=torch.contiguous_format).permute(0, 3, 4, 1, 2)


time_innermost.register_fake(time_innermost._init_fn)


def pixel_shuffle_add(x: Tensor, conv: Tensor, bias: Tensor) -> Tensor:
    """A video decoder's upsampling."""

    def shuffle(t: Tensor) -> Tensor:
        batch, channels, frames, height, width = t.shape
        blocks = t.reshape(batch, channels // 4, 2, 2, frames, height, width).permute(0, 1, 4, 5, 2, 6, 3)
        return blocks.contiguous().reshape(batch, channels // 4, frames, 2 * height, 2 * width)

    doubled = x.unsqueeze(2).expand(-1, -1, 2, -1, -1, -1).contiguous().flatten(1, 2)
    return shuffle(doubled) + shuffle(conv) + bias.view(1, -1, 1, 1, 1)


# Each block and the shape of its input: Llama 3 8B, Swin-T and ConvNeXt-T at their first stage, and ViT-B/16.
BLOCKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "llama": (lambda: Llama(4096, 32, 8, 14336), (4, 2048, 4096)),
    "llama_decode": (lambda: Llama(4096, 32, 8, 14336), (32, 1, 4096)),
    "swin": (lambda: Swin(96, 3, 56, 7), (128, 56, 56, 96)),
    "convnext": (lambda: ConvNeXt(96), (128, 96, 56, 56)),
    "vit": (lambda: ViT(768, 12), (128, 197, 768)),
}


def milliseconds(step: Callable[[], Any], rounds: int = 5, calls: int = 10) -> float:
    """The median over rounds of the wall time of a call, host and GPU together. A first round warms up."""
    times = []
    for _ in range(rounds + 1):
        torch.cuda.synchronize()
        started = time.perf_counter()
        for _ in range(calls):
            step()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - started) / calls * 1e3)
    return statistics.median(times[1:])


def steps(name: str, backend: str) -> dict[str, Callable[[], Any]]:
    """What to time for a block."""
    make, shape = BLOCKS[name]
    torch.manual_seed(0)
    with torch.device("cuda"):
        block, x = make().bfloat16(), torch.randn(shape, dtype=torch.bfloat16)
    run = block if backend == "eager" else torch.compile(block, backend=backend, fullgraph=True, dynamic=False)
    if name == "llama_decode":
        keys, values = (x.new_zeros(shape[0], 8, 2048, 128) for _ in range(2))
        return {"forward": torch.no_grad()(lambda: run(x, keys, values, 1024))}
    leaves, gradient = [x.requires_grad_(), *block.parameters()], torch.randn_like(x)
    return {
        "forward": torch.no_grad()(lambda: run(x)),
        "forward and backward": lambda: torch.autograd.grad(run(x), leaves, gradient),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(BLOCKS), metavar="NAME", help=", ".join(BLOCKS))
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "blocks.py needs a GPU\n")

    backends, rows = ("eager", "inductor", "stridewise"), []
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, bf16, milliseconds\n")
    print(f"| block | pass | {' | '.join(backends)} |\n| --- | --- | ---: | ---: | ---: |")
    for name in arguments.names:
        torch.compiler.reset()
        prepared = {backend: steps(name, backend) for backend in backends}
        for part in prepared["eager"]:
            times = {backend: milliseconds(prepared[backend][part]) for backend in backends}
            rows.append({"block": name, "pass": part, **times})
            print(f"| {name} | {part} | {' | '.join(f'{each:.2f}' for each in times.values())} |", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
