"""What torch.compile's `mode` and `options` ask of the backend."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_MODES: dict[str, dict[str, bool]] = {
    "default": {},
    "reduce-overhead": {"cuda_graphs": True},
    "max-autotune-no-cudagraphs": {"tune": True},
    "max-autotune": {"cuda_graphs": True, "tune": True},
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """Each field is an option."""

    dump_dir: Path | None = None
    cuda_graphs: bool = False
    tune: bool = False
    eager_layouts: bool = False

    @staticmethod
    def read(mode: str | None, options: Mapping[str, Any] | None) -> Settings:
        if (mode or "default") not in _MODES:
            raise ValueError(f"the stridewise backend has the modes {_listed(_MODES)}, and not {mode!r}")
        given: dict[str, Any] = {**_MODES[mode or "default"], **(options or {})}
        known = [field.name for field in dataclasses.fields(Settings)]
        if unknown := [name for name in given if name not in known]:
            raise ValueError(f"the stridewise backend has the options {_listed(known)}, and not {_listed(unknown)}")
        folder = given.pop("dump_dir", None) or os.environ.get("STRIDEWISE_DUMP_DIR")
        for name, flag in given.items():
            if not isinstance(flag, bool):
                raise ValueError(f"the stridewise backend's option {name!r} is True or False, and not {flag!r}")
        return Settings(Path(folder) if folder else None, **given)


def _listed(names: Any) -> str:
    return ", ".join(map(repr, names))
