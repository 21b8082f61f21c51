"""Builds the library and the program with make, and links the extension against the library.

CUDA_HOME, CC and CFLAGS reach make from the environment. STRIDEWISE_BUILD names a build folder to reuse.
"""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

VERSION = re.findall(r"^VERSION := (\S+)", Path("Makefile").read_text(), re.MULTILINE)[0]
NEEDS = "make, a C compiler, libyaml-dev, libjansson-dev, libxxhash-dev and libdlpack-dev (Debian's names)"


class BuildWithMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        folder = Path(os.environ.get("STRIDEWISE_BUILD") or Path(self.build_temp, "library"))
        make = ["make", "--no-print-directory", f"BUILD={folder}"]
        jobs = [] if "-j" in os.environ.get("MAKEFLAGS", "") else [f"-j{len(os.sched_getaffinity(0))}"]
        try:
            subprocess.run([*make, *jobs, "all"], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise CompileError(f"the C library did not build ({error}). It needs {NEEDS}") from error
        ask = "--eval=libraries: ; @echo $(filter -l%,$(THIRD_PARTY)) $(SYSTEM_LIBRARIES)"
        libraries = subprocess.run([*make, "-s", ask, "libraries"], check=True, stdout=subprocess.PIPE, text=True)

        archive = str(folder / "libstridewise.a")
        extension.extra_objects = [archive]
        extension.depends.append(archive)
        # The sw_ names stay private, so that a process may also load another libstridewise.
        extension.extra_link_args = ["-Wl,--exclude-libs,ALL", *libraries.stdout.split()]
        super().build_extension(extension)
        self.copy_file(str(folder / "stridewise"), str(self.program()))

    def program(self) -> Path:
        return Path(self.get_ext_fullpath("stridewise._core")).with_name("stridewise")

    def copy_extensions_to_source(self) -> None:
        """For an editable install."""
        super().copy_extensions_to_source()
        self.copy_file(str(Path(self.build_lib, "stridewise", "stridewise")), str(self.program()))


setup(
    version=VERSION,
    ext_modules=[
        Extension(
            "stridewise._core",
            sources=sorted(map(str, Path("python/extension").glob("*.c"))),
            depends=["python/extension/extension.h", "include/stridewise.h", "include/stridewise_unstable.h"],
            include_dirs=["include"],
            define_macros=[("STRIDEWISE_VERSION", f'"{VERSION}"')],
            extra_compile_args=["-std=c11", "-fvisibility=hidden"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp310"}, "build": {"build_base": "build/python"}},
)
