"""Audits each launch that the wrapper makes, and brings what the buffers hold up to date."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .checks import check, check_bounds
from .claims import Undecided
from .grids import Grid, launch_grid
from .kernel import Access, Ranges, find_accesses
from .memory import Region, Tensor, as_box, element_bytes
from .report import Finding, Report, Unknown
from .source import MISREADINGS, Kernel, Source, Unreadable, source_ops
from .terms import all_of, has_data
from .witnesses import Fault, Use


def tensors_in(thing: Any) -> Iterator[Tensor]:
    if isinstance(thing, Tensor):
        yield thing
    elif isinstance(thing, (tuple, list)):
        for each in thing:
            yield from tensors_in(each)


def may_write(things: Any, line: int) -> None:
    for tensor in tensors_in(things):
        tensor.storage.write(Region.anywhere(f"it may have been written by line {line}, which is not followed"))


def _value_ranges(grid: Grid, accesses: list[Access]) -> Ranges:
    """What a buffer held before the launch says nothing once the kernel itself writes to it."""
    storages = {name: each.storage for name, each in grid.arguments.items() if isinstance(each, Tensor)}
    changed = {storages.get(each.parameter) for each in accesses if each.kind != "load"}
    return {name: ends for name, each in storages.items() if each not in changed and (ends := each.value_range())}


def _implied_layout(access: Access) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The sizes and strides of the tensor that the index walks, as far as it is linear in digits."""
    box = as_box(access.index, all_of([access.mask, *(each.bounds for each in access.assertions)]))
    axes = sorted(box.axes, key=lambda axis: -axis.stride)
    return tuple(axis.size for axis in axes), tuple(axis.stride for axis in axes)


def _excuse(fault: Fault, tensor: Tensor, comments: str) -> str:
    """Why the model itself may ask for what looks like a fault. Inductor's comments say which ops a kernel has."""
    if fault.kind in ("out_of_bounds", "padding") and tensor.storage.is_foreign and "aten.as_strided" in comments:
        return "the model's as_strided may reach the rest of a larger allocation"
    if fault.kind == "unwritten" and re.search(r"(target=|aten\.)(new_)?empty", comments):
        return "nothing has written it, but the model itself reads a torch.empty"
    return ""


class Auditor:
    def __init__(self, source: Source, file: str, sizes_given: bool) -> None:
        self.source, self.file, self.sizes_given = source, file, sizes_given
        self.report = Report()
        self._listed: set[tuple[object, ...]] = set()

    def _is_new(self, *key: object) -> bool:
        new = key not in self._listed
        self._listed.add(key)
        return new

    def _unknown(self, kernel: str, line: int, reason: str) -> None:
        self.report.accesses["unknown"] += 1
        if self._is_new(line, reason):
            self.report.unknowns.append(Unknown(self.file, kernel, line, reason))

    def _refuted(self, kernel: Kernel, launch_line: int, use: Use, fault: Fault) -> None:
        access, tensor = use.access, use.tensor
        comments = self.source.comments_above(launch_line) + self.source.comments_above(kernel.line)
        if excuse := _excuse(fault, tensor, comments):
            return self._unknown(kernel.name, access.line, f"{tensor.name}: {excuse}")
        self.report.accesses["refuted"] += 1
        if not self._is_new(access.line, fault.kind, tensor.name):
            return
        implied_sizes, implied_strides = _implied_layout(access)
        finding = Finding(
            file=self.file,
            kernel=kernel.name,
            line=access.line,
            kind=fault.kind,
            buffer=tensor.name,
            witness=fault.witness,
            message=fault.message,
            access=f"{access.kind} {access.text}",
            index=fault.index,
            source_ops=source_ops(comments),
            launch_line=launch_line,
            layout_line=tensor.line,
            allocation_line=tensor.storage.line,
            sizes=tensor.sizes,
            strides=tensor.strides,
            implied_sizes=implied_sizes,
            implied_strides=implied_strides,
        )
        self.report.findings.append(finding)

    def give_up(self, kernel: Kernel, reason: str) -> None:
        for line in kernel.access_lines():
            self._unknown(kernel.name, line, reason)

    def _is_settled(self, tensor: Tensor) -> bool:
        return not (tensor.provisional and self.sizes_given)

    def _read_launch(self, kernel: Kernel, arguments: list[Any]) -> list[Use | Access]:
        """An access stays as it is if its pointer's tensor is not known."""
        if kernel.function is None:
            raise Unreadable("the kernel is not written in Triton, or does not parse")
        grid = launch_grid(kernel, kernel.function, arguments)
        accesses = find_accesses(kernel, kernel.function, grid, {})
        if any(has_data(each.index) for each in accesses) and (ranges := _value_ranges(grid, accesses)):
            accesses = find_accesses(kernel, kernel.function, grid, ranges)
        found: list[Use | Access] = []
        for access in accesses:
            tensor = grid.arguments.get(access.parameter)
            size = element_bytes(kernel.settings["triton_meta"]["signature"][access.parameter])
            if isinstance(tensor, Tensor):
                # The wrapper does not say what type a library's result has.
                tensor.storage.element_bytes = tensor.storage.element_bytes or size
            found.append(
                Use(access, tensor, size) if isinstance(tensor, Tensor) and self._is_settled(tensor) else access
            )
        return found

    def launch(self, kernel: Kernel, arguments: list[Any], line: int) -> None:
        try:
            found = self._read_launch(kernel, arguments)
        except MISREADINGS as error:
            self.give_up(
                kernel, str(error) if isinstance(error, Unreadable) else "the kernel's settings cannot be read"
            )
            return may_write(arguments, line)
        uses = [each for each in found if isinstance(each, Use)]
        for each in found:
            if isinstance(each, Use):
                self._judge(kernel, line, each, uses)
            else:
                self._unknown(
                    kernel.name, each.line, f"the layout of what line {line} passes as `{each.parameter}` is not known"
                )
        for use in uses:
            if use.access.kind == "load":
                use.tensor.storage.inherited = ()
            else:
                use.tensor.storage.write(use.region)

    def _judge(self, kernel: Kernel, line: int, use: Use, launch: list[Use]) -> None:
        try:
            fault = check(use, launch)
        except Undecided as error:
            return self._unknown(kernel.name, use.access.line, f"{use.tensor.name}: {error}")
        except RecursionError:
            return self._unknown(kernel.name, use.access.line, "the index nests too deeply")
        if fault:
            self._refuted(kernel, line, use, fault)
        else:
            self.report.accesses["proved"] += 1

    def operand(self, callee: str, tensor: Tensor, line: int, is_read: bool) -> None:
        """Looks for a fault in a view that goes to a library. It counts as an access only if one is found."""
        if not self._is_settled(tensor) or tensor.storage.lost:
            return
        text = f"{tensor.name} with strides {list(tensor.strides)} and offset {tensor.offset}"
        access = Access("load" if is_read else "operand", "", line, text, tensor.elements.index, tensor.elements.mask)
        use = Use(access, replace(tensor, sizes=(tensor.storage.size,), strides=(1,), offset=0))
        try:
            fault = check(use, [use]) if is_read else check_bounds(use)
        except Undecided:
            return
        if fault:
            self._refuted(Kernel(callee, line), line, replace(use, tensor=tensor), fault)
