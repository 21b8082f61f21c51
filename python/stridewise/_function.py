"""What a call decides once for each type of array and each plan. The rest of it is in C."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._arrays import HOST, Kind, Layout, kind_of, number_type
from ._errors import Error

INPUTS, OUTPUTS, NODES = range(3)

# name, layout, elements in its storage, view of input, view of output, written
_Argument = tuple[str, Any, int, int, int, int]
_Start = Callable[[Sequence[Any]], None]
_Finish = Callable[[Sequence[Any], Sequence[Any]], tuple[Any, ...]]


def device_of(name: str | None) -> tuple[int, int]:
    """As an sw_device."""
    if name is None:
        return 0, 0
    if gpu := re.fullmatch(r"cuda(?::(\d+))?", name):
        return 2, int(gpu[1] or 0)
    if name in ("cpu", "eager"):
        return 1 if name == "cpu" else 3, 0
    raise Error(f"expected the device cpu, cuda:N or eager, got {name!r}", "invalid_argument")


class Function(_core.Function):
    """A compiled graph: call it with an array or a number for each input, and get a tuple of arrays.

    The arrays are borrowed, and the kernels run on their library's current stream. Any thread may call it.
    """

    __module__ = "stridewise"

    def __init__(
        self,
        graph: _core.Graph,
        dims: Mapping[str, int],
        device: str | None,
        share_sizes: bool,
        tune: bool = False,
        max_plans: int = 0,
        *,
        loaded: tuple[_core.Program, Sequence[str]] | None = None,
    ) -> None:
        """`loaded` is the one program to launch, and those of its inputs that lie at an offset in their storage."""
        program, offsets = loaded or (None, ())
        inputs, outputs = graph.values(INPUTS), graph.values(OUTPUTS)
        self.input_names = tuple(name for name, *_ in inputs)
        self.output_names = tuple(name for name, *_ in outputs)
        restrided = {base for _, op, _, base, _ in graph.values(NODES) if op == "as_strided"}
        anchored = tuple(name in restrided or name in offsets for name in self.input_names)
        where = device_of(device or (None if inputs else "cpu"))
        options = tuple(dims.items()), where, share_sizes, tune, max_plans
        super().__init__(graph, program, len(inputs), len(outputs), anchored, options)

    def __repr__(self) -> str:
        return f"<stridewise.Function ({', '.join(self.input_names)}) -> ({', '.join(self.output_names)})>"

    def _kind(self, array_type: type | None) -> Kind:
        return kind_of(array_type)

    def _layouts(self, planned: list[Layout]) -> list[Layout]:
        """The outputs' layouts. A subclass may change what reaches no memory, such as a unit axis's stride."""
        return planned

    def _bind(self, array_type: type | None) -> tuple[Any, ...] | type:
        """The type is None for a call without arrays."""
        if array_type and (number := number_type(array_type)):
            return number
        kind = self._kind(array_type)
        return kind, kind.exchange, kind.export, kind.suspects(array_type), kind.storage, kind.resizable, {}

    def _recipe(
        self, kind: Kind, gpu: int, inputs: Sequence[_Argument], outputs: Sequence[_Argument], workspace: int
    ) -> tuple[tuple[Callable[[], Any] | None, ...], _Start | None, _Finish | None]:
        written = [place for place, argument in enumerate(inputs) if argument[5]]
        if written and not kind.mutable:
            name = inputs[written[0]][0]
            raise Error(f"the graph writes to input {name}, and {kind.name} arrays cannot change", "invalid_argument")

        allocators: list[Callable[[], Any] | None] = []
        views = []  # the output's place, whether its base is an input, the base's place, the layout from that base
        layouts = self._layouts([Layout(*argument[1]) for argument in outputs])
        for place, (layout, (_, _, storage, of_input, of_output, _)) in enumerate(zip(layouts, outputs, strict=True)):
            if of_input >= 0:
                allocators.append(None)
                origin = Layout(*inputs[of_input][1]).offset
                views.append((place, True, of_input, layout._replace(offset=layout.offset - origin)))
            elif of_output >= 0:
                allocators.append(None)
                views.append((place, False, of_output, layout))
            elif kind.can_allocate(layout, storage):
                allocators.append(kind.allocator(layout, gpu))
            else:
                allocators.append(kind.allocator(Layout.flat(layout.dtype, storage), gpu))
                views.append((place, False, place, layout))
        allocators.append(kind.allocator(Layout.flat("u8", workspace), gpu) if workspace and kind.mutable else None)

        def start(arguments: Sequence[Any]) -> None:
            """Before the launch, since one that fails may have written too."""
            for place in written:
                kind.changed(arguments[place])

        waits = kind.waits and gpu != HOST

        def finish(arguments: Sequence[Any], allocated: Sequence[Any]) -> tuple[Any, ...]:
            if waits:
                kind.wait(gpu)
            results = list(allocated)
            for place, from_input, base, layout in views:
                results[place] = kind.view((arguments if from_input else allocated)[base], layout)
            return tuple(results)

        return tuple(allocators), start if written else None, finish if views or waits else None
