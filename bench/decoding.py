"""Hugging Face's `generate()` with a static cache and its default compile settings, under each backend.

python bench/decoding.py [--small] [BACKEND...]

It prints JSON: for each backend the milliseconds a token, and how many tokens in a row are eager's. The weights are
random, so in bf16 near ties would decide the tokens. Those are compared in f32, and the time is taken in bf16.
"""

from __future__ import annotations

import argparse
import copy
import json
import statistics
import time
from typing import Any

import torch
import transformers
from model_zoo import LLAMA


def generate(model: Any, prompt: torch.Tensor, backend: str, tokens: int) -> list[int]:
    compiling = {"disable_compile": True} if backend == "eager" else {"compile_config": configuration(backend)}
    lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
    result = model.generate(prompt, cache_implementation="static", do_sample=False, **lengths, **compiling)
    return result[0, prompt.shape[1] :].tolist()


def configuration(backend: str) -> Any:
    made = transformers.CompileConfig(backend=backend)
    made._compile_all_devices = True  # for a dry run on the host
    return made


def milliseconds_a_token(models: dict[str, Any], prompt: torch.Tensor, tokens: int) -> dict[str, float]:
    """The backends take turns, since the host's speed drifts. The first rounds compile and record."""
    times: dict[str, list[float]] = {backend: [] for backend in models}
    for turn in range(17):
        for backend, model in models.items():
            if backend != "eager" or turn < 5:
                started = time.perf_counter()
                generate(model, prompt, backend, tokens)
                times[backend].append((time.perf_counter() - started) / tokens * 1e3)
    return {backend: round(statistics.median(each[2:]), 3) for backend, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backends", nargs="*", default=["inductor", "stridewise"])
    parser.add_argument("--small", action="store_true", help="a dry run on the host")
    options = parser.parse_args()
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4} if options.small else LLAMA
    layers, tokens = (1, 4) if options.small else (8, 64)
    torch.manual_seed(0)
    with torch.device("cpu" if options.small else "cuda"):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=layers, **sizes)).eval()
        prompt = torch.randint(1000, (1, 32))

    models = {backend: copy.deepcopy(model).bfloat16() for backend in ("eager", *options.backends)}

    due = generate(model, prompt, "eager", tokens)
    found: dict[str, dict[str, float]] = {}
    for backend in options.backends:
        pairs = enumerate(zip(generate(model, prompt, backend, tokens), due, strict=True))
        found[backend] = {"eager_tokens": next((place for place, (ours, theirs) in pairs if ours != theirs), tokens)}
    torch.compiler.reset()
    for backend, milliseconds in milliseconds_a_token(models, prompt, tokens).items():
        found.setdefault(backend, {})["ms"] = milliseconds
    print(json.dumps({"tokens": tokens, **found}))


if __name__ == "__main__":
    main()
