"""The models that `models.py` times: public architectures from `transformers` and `diffusers`, with random weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

Made = tuple[torch.nn.Module, dict[str, Any]]


def images(name: str, batch: int, side: int = 224, **settings: Any) -> Callable[[bool], Made]:
    def make(small: bool) -> Made:
        import transformers

        model = getattr(transformers, f"{name}ForImageClassification")(
            getattr(transformers, f"{name}Config")(**settings)
        )
        count = 2 if small else batch
        return model, {"pixel_values": torch.randn(count, 3, side, side), "labels": torch.randint(2, (count,))}

    return make


def text(kind: str, batch: int, tokens: int, **settings: Any) -> Callable[[bool], Made]:
    def make(small: bool) -> Made:
        import transformers

        model = getattr(transformers, kind)
        ids = torch.randint(1000, (1, 8) if small else (batch, tokens))
        return model(model.config_class(use_cache=False, **settings)), {"input_ids": ids, "labels": ids}

    return make


class Decoder(torch.nn.Module):
    def __init__(self, autoencoder: torch.nn.Module) -> None:
        super().__init__()
        self.decoder = autoencoder.decoder

    def forward(self, z: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"logits": self.decoder(z)}


def image_decoder(small: bool) -> Made:
    """Stable Diffusion's."""
    from diffusers import AutoencoderKL

    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
    model = AutoencoderKL(block_out_channels=[128, 256, 512, 512], layers_per_block=2, **blocks)
    return Decoder(model), {"z": torch.randn((1, 4, 4, 4) if small else (2, 4, 64, 64))}


def video_decoder(small: bool) -> Made:
    """Wan 2.2's, which has the pixel shuffle of graphs/pixel_shuffle_add.yaml."""
    from diffusers import AutoencoderKLWan

    model = AutoencoderKLWan(base_dim=32 if small else 96, z_dim=16, is_residual=True, temperal_downsample=[False] * 3)
    return Decoder(model), {"z": torch.randn((1, 16, 1, 2, 2) if small else (1, 16, 4, 30, 52))}


LLAMA = {"hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32, "num_key_value_heads": 8}
QUIET = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}

# A task is NAME:infer or NAME:train. `bert_one` is a server's single short request, where host time decides.
MODELS: dict[str, tuple[Callable[[bool], Made], tuple[str, ...]]] = {
    "resnet50": (images("ResNet", 64), ("infer", "train")),
    "convnext": (images("ConvNext", 64), ("infer", "train")),
    "swin": (images("Swin", 64, drop_path_rate=0.0), ("infer",)),
    "bert": (text("BertForMaskedLM", 16, 512, num_hidden_layers=6, **QUIET), ("train",)),
    "bert_one": (text("BertForMaskedLM", 1, 32), ("infer",)),
    "llama": (text("LlamaForCausalLM", 2, 2048, num_hidden_layers=4, **LLAMA), ("infer", "train")),
    "image_decoder": (image_decoder, ("infer",)),
    "video_decoder": (video_decoder, ("infer",)),
}
