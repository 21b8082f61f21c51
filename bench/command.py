"""Calls the command-line program for the harnesses in this folder."""

from __future__ import annotations

import argparse
import json
import math
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def add_cli_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cli", type=Path, default=ROOT / "build" / "stridewise", help="the program to measure")


def stridewise(cli: Path, *words: str | Path) -> dict[str, Any]:
    """The reply to one command. A refusal is a reply too, with `ok` false."""
    line = [str(cli), *map(str, words), "--json"]
    done = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(f"stridewise {words[0]} exited with {done.returncode}: {done.stdout}")
    reply: dict[str, Any] = json.loads(done.stdout)
    return reply


def percentile(values: list[float], percent: int) -> float:
    """The least value that this share of them does not exceed."""
    return sorted(values)[math.ceil(percent * len(values) / 100) - 1]


def benchmark_graphs() -> list[Path]:
    """The graphs that move memory. The rest of the gallery multiplies matrices, or is timed by ops.py."""
    paths = sorted((ROOT / "graphs").glob("*.yaml"))
    return [path for path in paths if not re.search("op: (matmul|bitcast)", path.read_text())]


def shared_library(cli: Path) -> Path:
    """The one that came with the program: in a build folder, a bundle or an installation."""
    for folder in (cli.parent, cli.parent / "lib", cli.parent.parent / "lib"):
        if (folder / "libstridewise.so").exists():
            return folder / "libstridewise.so"
    raise SystemExit(f"there is no libstridewise.so near {cli}: run make")
