"""Stridewise: a tensor-layout compiler that launches only the kernels it has proved.

`load` and `Graph` run graphs on NumPy, PyTorch, CuPy or JAX arrays. `stridewise.backend` serves
`torch.compile(fn, backend="stridewise")`.
"""

from ._core import version as __version__
from ._errors import Error
from ._function import Function
from ._graph import Choice, Graph, Value, load
from ._ops import ops
from ._program import Program
from ._prove import Verdict, prove

__all__ = ["Choice", "Error", "Function", "Graph", "Program", "Value", "Verdict", "__version__", "load", "ops", "prove"]
