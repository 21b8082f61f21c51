"""The chain of graphs/pixel_shuffle_add.yaml in plain PyTorch, for the benchmarks and the tests."""

import torch
from torch import Tensor


@torch.library.custom_op("video::time_innermost", mutates_args=())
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
