"""Binds a launch's arguments, and works out its grid and blocks as Inductor's launcher would."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from .source import Kernel, Unreadable
from .terms import FALSE, TRUE, Term, as_term, ceiling, maximum, total
from .threads import Block, Counter

# Inductor drops a mask only if the count is a multiple of these, so its kernels must be right up to them.
LARGEST_BLOCKS = {"XBLOCK": 4096, "YBLOCK": 1024, "ZBLOCK": 1024, "R0_BLOCK": 65536, "R1_BLOCK": 32768}
LARGEST_GRID_Y = 65535


@dataclass
class Grid:
    """`arguments` has a value for each parameter that is known. The next two have a term for each of three axes."""

    arguments: dict[str, Any]
    program_ids: list[Term]
    program_counts: list[Term]
    counters: list[Counter]

    def add_axis(self, span: Term, step: Term = TRUE) -> None:
        self.counters.append(Counter(f"program_id({len(self.program_ids)})", span, step))
        self.program_ids.append(self.counters[-1])
        self.program_counts.append(ceiling(span, step))

    def add_folded_axes(self, span: Term, step: Term) -> None:
        """One axis too long for CUDA's second, laid over the second and third."""
        layers = ceiling(ceiling(span, step), LARGEST_GRID_Y)
        rows = ceiling(ceiling(span, step), layers)
        counter = Counter("program_id(1) + program_id(2)*num_programs(1)", span, step, rows * layers)
        self.counters.append(counter)
        self.program_ids += [counter - counter // rows * rows, counter // rows]
        self.program_counts += [rows, layers]

    def size(self, given: str | int) -> Term:
        value = self.arguments.get(given) if isinstance(given, str) else given
        if not isinstance(value, int):
            raise Unreadable(f"`{given}` is not known before the model runs; give the size behind it with --dim")
        return as_term(value)

    def block(self, name: str) -> Term:
        return as_term(self.arguments.get(name, 1))


def _bind(kernel: Kernel, function: ast.FunctionDef, given: list[Any]) -> dict[str, Any]:
    meta = kernel.settings["inductor_meta"]
    tuned = [each.arg for each in function.args.args if each.annotation and "constexpr" in ast.unparse(each.annotation)]
    passed = [each.arg for each in function.args.args if each.arg not in tuned] + meta.get("extra_launcher_args", [])
    if len(given) != len(passed):
        raise Unreadable(f"it is launched with {len(given)} arguments, and takes {len(passed)}")
    arguments = dict(zip(passed, given, strict=True))
    fixed = {"RSPLIT_SIZE": meta.get("RSPLIT_SIZE")} | (kernel.settings["triton_meta"].get("constants") or {})
    fixed |= kernel.settings.get("config") or {}
    hints = kernel.settings.get("size_hints") or {}
    for name in tuned:
        if fixed.get(name) is not None:
            arguments[name] = fixed[name]
        elif name in LARGEST_BLOCKS:
            prefix = name.removesuffix("BLOCK").lower()
            # The rows of a program that sums columns too are cut into whole blocks.
            most = (name == "XBLOCK" and fixed["RSPLIT_SIZE"]) or LARGEST_BLOCKS[name]
            hint = hints.get(prefix, most)
            single = most == 1 or hint == arguments.get(f"{prefix}numel") == 1
            arguments[name] = 1 if single else Block(name, most, hint)
    return arguments


def _combined_programs(grid: Grid, meta: dict[str, Any]) -> Term:
    """The length of a grid on which several kernels lie end to end."""
    if any(key.startswith("ynumel") for key in meta):
        raise Unreadable("there is no rule for a combined kernel of two dimensions")
    block = as_term(grid.arguments.get("XBLOCK") or meta["default_config"]["XBLOCK"])
    counts = [
        ceiling(grid.size(meta[f"xnumel_{each}"] or f"xnumel_{each}"), 1 if meta[f"no_x_dim_{each}"] else block)
        for each in range(meta["num_kernels"])
    ]
    return maximum(total((count, 1) for count in counts), as_term(meta["min_blocks"] or 0))


def launch_grid(kernel: Kernel, function: ast.FunctionDef, given: list[Any]) -> Grid:
    meta = kernel.settings.get("inductor_meta") or {}
    if "grid_type" not in meta:
        raise Unreadable("it has no `grid_type`, so it is not from a version of PyTorch that the audit knows")
    grid = Grid(_bind(kernel, function, given), [], [], [])
    match meta["grid_type"]:
        case "Grid1D" | "Grid2D" | "Grid3D" as kind:
            for prefix in "xyz"[: int(kind[4])]:
                grid.add_axis(grid.size(f"{prefix}numel"), grid.block(f"{prefix.upper()}BLOCK"))
        case "Grid2DWithYZOverflow":
            grid.add_axis(grid.size("xnumel"), grid.block("XBLOCK"))
            grid.add_folded_axes(grid.size("ynumel"), grid.block("YBLOCK"))
        case "MixOrderReductionGrid":
            grid.add_axis(grid.size("xnumel"), grid.size("RSPLIT_SIZE"))
        case "SplitScanGrid":
            grid.add_axis(grid.size("r0_numel"), grid.block("R0_BLOCK"))
            grid.add_axis(grid.size("xnumel"))
        case "FixedGrid":
            for size in meta["fixed_grid"]:
                grid.add_axis(grid.size(size))
        case "SequentialComboKernelGrid":
            grid.add_axis(_combined_programs(grid, meta["combo_grid_meta"]))
        case kind:
            raise Unreadable(f"there is no rule for a grid of type {kind}")
    grid.program_ids += [FALSE] * (3 - len(grid.program_ids))
    grid.program_counts += [TRUE] * (3 - len(grid.program_counts))
    return grid
