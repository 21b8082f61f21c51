"""Time many schedules of each graph on a GPU, as data for bench/fit.py. Needs CuPy.

Schedules of one graph must also agree on its results, so this is a wide test of the kernels too.
"""

from __future__ import annotations

import argparse
import ctypes
import gzip
import json
import multiprocessing
import subprocess
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

import cupy
import numpy
from command import ROOT
from cupy.cuda import driver, nvrtc

Json = dict[str, Any]
STORED_AS = {
    "bool": "u1", "u8": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f16": "f2",
    "bf16": "u2", "f32": "f4", "f64": "f8", "f8e4m3": "u1", "f8e5m2": "u1",
}  # fmt: skip
TIMED_US = 600
TIMINGS = 3
EARLY_START = (ctypes.c_int64 * 9)(6, 1)  # a CUlaunchAttribute: programmatic stream serialization


class Configuration(ctypes.Structure):
    """A CUlaunchConfig. CuPy's own launches cannot start early, as a plan's do."""

    _fields_ = (
        ("blocks", ctypes.c_uint * 3), ("threads", ctypes.c_uint * 3), ("shared_bytes", ctypes.c_uint),
        ("stream", ctypes.c_void_p), ("attributes", ctypes.c_void_p), ("attribute_count", ctypes.c_uint),
    )  # fmt: skip


@cache
def libcuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def compile_cubin(source: str, architecture: int) -> bytes:
    program = nvrtc.createProgram(source, "schedule.cu", [], [])
    nvrtc.compileProgram(program, [f"-arch=sm_{architecture}", "--minimal", "--fmad=false"])
    cubin: bytes = nvrtc.getCUBIN(program)
    nvrtc.destroyProgram(program)
    return cubin


def build(path: Path, options: argparse.Namespace) -> tuple[Path, list[Json]]:
    done = subprocess.run([options.program, path, str(options.count)], stdout=subprocess.PIPE, check=False)
    programs = [json.loads(line) for line in done.stdout.splitlines()]
    for program in programs:
        program["cubin"] = compile_cubin(program["source"], options.architecture)
    return path, programs


def allocate(buffer: Json) -> Any:
    array = cupy.empty(max(buffer["elements"], 1) * buffer["size"], "u1").view(STORED_AS.get(buffer["dtype"], "u1"))
    if buffer["input"]:
        # A prime period, so that a wrong stride cannot land on the same values.
        values = cupy.random.random(1_000_003, dtype="f4") + 0.5
        if buffer["dtype"] == "bf16":
            values = values.view("u4") >> 16
        elif array.dtype.kind != "f":
            values *= 80
        for start in range(0, array.size, values.size):
            array[start : start + values.size] = values[: array.size - start]
    return array


def launcher(kernel: Json, function: int, arrays: list[Any], stream: int) -> Callable[[], None]:
    arrays = [arrays[b] for b in kernel["buffers"]] + [cupy.zeros(1, "i4")] * kernel["status"]
    values = [numpy.array([array.data.ptr], "u8") for array in arrays] + [numpy.array(kernel["numbers"], "i8")]
    if shared := kernel["shared_bytes"]:
        driver.funcSetAttribute(function, driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
    sizes = (kernel["blocks"], 1, 1), (kernel["threads"], 1, 1), shared
    configuration = Configuration(*sizes, stream, ctypes.addressof(EARLY_START), kernel["early"])

    def launch() -> None:
        parameters = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        status = libcuda().cuLaunchKernelEx(ctypes.byref(configuration), ctypes.c_void_p(function), parameters, None)
        if status:
            raise driver.CUDADriverError(status)

    return launch


def measure(program: Json, arrays: list[Any]) -> None:
    module, stream = cupy.cuda.function.Module(), cupy.cuda.Stream()
    module.load(program.pop("cubin"))
    launches = []
    for kernel in program["kernels"]:
        function = module.get_function(kernel["name"]).ptr
        launches.append(launcher(kernel, function, arrays, stream.ptr))
        kernel["registers"] = driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_NUM_REGS, function)
    repeats = min(40, max(3, int(TIMED_US / sum(kernel["predicted_us"] + 1 for kernel in program["kernels"]))))
    # As a CUDA graph, since Python takes longer to launch a small kernel than the GPU to run it.
    with stream:
        stream.begin_capture()
        for launch in launches * repeats:
            launch()
        replay = stream.end_capture()
        events = [cupy.cuda.Event() for _ in range(1 + TIMINGS)]
        for event in events:
            replay.launch()
            event.record()
        events[-1].synchronize()
    # The least, since compiles keep every core busy, and the GPU idles if a replay is sent late.
    program["us"] = min(starmap(cupy.cuda.get_elapsed_time, pairwise(events))) * 1e3 / repeats


def measure_graph(path: Path, programs: list[Json]) -> None:
    given: list[Any] = [allocate(b) if b["input"] else None for b in programs[0]["buffers"]]
    expected = None
    for number, program in enumerate(programs):
        buffers = program["buffers"]
        arrays = [given[at] if b["input"] else allocate(b) for at, b in enumerate(buffers)]
        outputs = [a.view("u1") for a, b in zip(arrays, buffers, strict=True) if b["output"]]
        for output in outputs:
            output.fill(0xA5)
        measure(program, arrays)
        # Reductions add in an order of their own, so only the others must agree to the bit.
        if "total" not in program.pop("source") and not any(b["input"] and b["written"] for b in buffers):
            expected = expected or outputs
            if any(cupy.count_nonzero(a != b) for a, b in zip(outputs, expected, strict=True)):
                print(f"{path.stem}: schedule {number} gives another result", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bench" / "schedules")
    parser.add_argument("--count", type=int, default=32, help="schedules for each graph")
    parser.add_argument("--architecture", type=int, default=90)
    parser.add_argument("--seconds", type=float, default=600, help="stop after this long")
    parser.add_argument("--out", type=Path, required=True, help="a .jsonl.gz file")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    with multiprocessing.Pool() as pool, gzip.open(options.out, "wt") as out:
        for path, programs in pool.imap_unordered(partial(build, options=options), options.graphs):
            if time.monotonic() > deadline:
                break
            if programs and programs[0]["kernels"]:
                measure_graph(path, programs)
                print(json.dumps({"graph": path.stem, "programs": programs}), file=out, flush=True)
            cupy.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    main()
