"""The checks on one access, each as a search for a point that breaks it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .claims import Point, Undecided
from .kernel import Access
from .memory import Region
from .races import check_races
from .source import quoted
from .terms import Term, Variable, any_of, value_at
from .threads import counter_of
from .values import integer_range
from .witnesses import Fault, Use, fault_at, question_of, search


def check_width(use: Use) -> Fault | None:
    for fit in use.access.fits:
        low, high = integer_range(fit.dtype) or (0, 0)
        if high >= 2**62:
            # The prover has 64 bits itself. It can show that a term stays well inside them, and no more.
            outside = (fit.term < max(low, -(2**62))) | (fit.term > 2**62)
            if search(question_of(use.access, fit.guard & outside)) is not None:
                raise Undecided(f"{quoted(fit.node)} may not fit {fit.dtype}")
            continue
        point = search(question_of(use.access, fit.guard, fit.term), fit.term - low, high - low + 1)
        if point is not None:
            message = f"{quoted(fit.node)} reaches {value_at(fit.term, point)}, which does not fit {fit.dtype}"
            return fault_at("overflow", message, use.access, point)
    return None


def check_bounds(use: Use) -> Fault | None:
    access, tensor = use.access, use.tensor
    size = max(min(tensor.storage.size - tensor.offset, tensor.span), 0)
    if use.pointer_bytes and tensor.storage.element_bytes:
        size = size * tensor.storage.element_bytes // use.pointer_bytes
    point = search(question_of(access, access.mask, access.index), access.index, size)
    if point is not None:
        return fault_at(
            "out_of_bounds", f"the index reaches {value_at(access.index, point)}, outside [0, {size})", access, point
        )
    if not use.same_elements:
        raise Undecided("the kernel's pointer and the buffer have elements of different sizes")
    return None


def _find_outside(use: Use, holds: Iterable[Term], regions: Sequence[Region]) -> Point | None:
    """A point at which the access is in none of the regions. `holds` are conditions under which it is in one."""
    point = search(question_of(use.access, use.access.mask & ~any_of(holds), use.address))
    if point is not None:
        for region in regions:
            if region.may_hold(value_at(use.address, point)):
                raise Undecided(region.doubt)
    return point


def check_layout(use: Use) -> Fault | None:
    elements = use.tensor.elements
    point = _find_outside(use, [elements.surely_holds(use.address)], [elements])
    if point is None:
        return None
    index = value_at(use.access.index, point)
    return fault_at(
        "padding", f"the index reaches {index}, which lies between the buffer's elements", use.access, point
    )


def _may_pad_in_place(use: Use) -> bool:
    """Inductor pads a product's operand by storing a constant after each row of a matrix in reused memory."""
    tensor, stored = use.tensor, use.access.stored
    if stored is None or stored.inputs or tensor.reuses[-1:] != (tensor.line,) or len(tensor.sizes) != 2:
        return False
    return tensor.strides[1] == 1 and tensor.strides[0] > tensor.sizes[1]


def check_place(use: Use) -> Fault | None:
    fault = check_bounds(use) or check_layout(use)
    if fault and _may_pad_in_place(use):
        padded = replace(use.tensor, sizes=(use.tensor.sizes[0], use.tensor.strides[0]))
        if not check_bounds(replace(use, tensor=padded)):
            raise Undecided("it stores a constant after each row, which may be Inductor's padding in place")
    return fault


def check_owner(use: Use) -> Fault | None:
    """A view must not outlive its buffer."""
    if not use.tensor.is_stale:
        return None
    access, storage = use.access, use.tensor.storage
    reused = f"line {storage.reuses[-1]} gave its memory to another buffer"
    overwritten = any_of(region.surely_holds(use.address) for region in storage.written)
    point = search(question_of(access, access.mask & overwritten, use.address))
    if point is None:
        raise Undecided(reused)
    return fault_at("stale", f"{reused}, which has written to index {value_at(access.index, point)}", access, point)


def _loops(access: Access) -> set[Variable]:
    return {counter for each in access.coordinates if (counter := counter_of(each)) and counter.is_loop}


def check_written(use: Use, launch: Sequence[Use]) -> Fault | None:
    """What this launch writes counts only if the same program wrote it, and earlier."""
    access, storage = use.access, use.tensor.storage
    if access.kind == "store":
        return None
    regions = [*storage.written, *(storage.inherited if access.parameter.startswith("in_out_ptr") else ())]
    holds = [region.surely_holds(use.address) for region in regions]
    open_counters = set(map(counter_of, access.coordinates)) - {None}
    for place, other in enumerate(launch):
        if other.tensor.storage is not storage or other.access.kind not in ("store", "escape"):
            continue
        earlier = place < launch.index(use)
        if earlier:
            variables = other.address.variables | other.access.mask.variables | set(other.access.coordinates)
            fixed = frozenset(each for each in variables if counter_of(each) in open_counters)
            holds.append(other.region.surely_holds(use.address, fixed))
        if earlier or _loops(access) & _loops(other.access):
            regions.append(other.region)
    point = _find_outside(use, holds, regions)
    if point is None:
        return None
    since = " since its memory was reused" if storage.reuses else ""
    return fault_at(
        "unwritten",
        f"the index reaches {value_at(access.index, point)}, which nothing has written{since}",
        access,
        point,
    )


def check(use: Use, launch: Sequence[Use]) -> Fault | None:
    """None if the access is proved. Each check may take those before it for granted."""
    if use.access.kind == "escape":
        raise Undecided(f"the pointer is handed to `{use.access.text}`, which is not followed")
    if use.tensor.storage.lost:
        raise Undecided(use.tensor.storage.lost)
    return (
        check_width(use)
        or check_place(use)
        or check_owner(use)
        or check_written(use, launch)
        or check_races(use, launch)
    )
