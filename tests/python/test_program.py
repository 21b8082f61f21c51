"""The compiler as a library: programs, the prover, the list of ops, digests and bounded functions."""

import ctypes
import gc
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import stridewise
import torch
from conftest import GRAPHS, command
from stridewise import Error, Graph

SHUFFLE = GRAPHS / "pixel_shuffle_add.yaml"

needs_nvrtc = pytest.mark.skipif(
    not Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).exists(), reason="needs the CUDA toolkit"
)


def gram():
    graph = Graph()
    x = graph.input("input.1", "f32", [3, 4])
    graph.node("neg", x, name="spare")
    product = graph.node("matmul", x, graph.node("transpose", x, dims=[0, 1], name="%0"), name="product")
    exponentials = graph.node("exp", product, name="e")
    graph.output(graph.node("mul", exponentials, graph.input("k", "f32", scalar=True), name="y"))
    return graph


def test_a_program_agrees_with_the_command_line():
    program = Graph.load(SHUFFLE).program("h200", {"C": 8})
    report = command("check", SHUFFLE, "--arch", "h200", "--dim", "C=8")
    [step], [kernel] = program.steps, report["kernels"]
    assert (program.target, program.architecture, program.moved_bytes) == ("h200", 90, report["moved_bytes"])
    assert (step.name, step.blocks, step.threads) == (kernel["name"], kernel["blocks"], kernel["threads"])
    assert {proof.name: proof.obligations for proof in step.proofs} == kernel["proofs"]
    assert program.emit() == command("emit", SHUFFLE, "--arch", "h200", "--dim", "C=8")["text"]
    assert step.name in repr(program) and step.cost.microseconds > 0


def test_a_program_has_all_that_a_launch_needs():
    program = gram().program()
    roles = {name: fate.role for name, fate in program.fates.items()}
    assert roles == {
        "input.1": "input",
        "spare": "unused",
        "%0": "view",
        "product": "stored",
        "e": "fused",
        "k": "input",
        "y": "stored",
    }
    product, kernel = program.steps
    assert (product.kind, product.product.m, product.product.n, product.product.k) == ("product", 3, 3, 4)
    assert (kernel.kind, kernel.product, kernel.values[-1]) == ("kernel", None, "y")
    buffers = [program.buffers[each.index] for each in kernel.parameters if each.kind == "pointer"]
    assert {(each.name, each.input, each.output, each.size) for each in buffers} == {
        ("product", None, None, 36),
        ("y", None, 0, 36),
    }
    assert [program.inputs[each.index].name for each in kernel.parameters if each.kind == "real"] == ["k"]
    assert (program.outputs[0].shape, program.outputs[0].view_of_input) == ((3, 3), None)
    assert program.workspace_bytes > 36


def test_shared_sizes_are_passed_as_bytes():
    graph = Graph(N=1)
    graph.output(graph.node("softmax", graph.input("x", "f32", ["N", 512]), dim=1))
    first, second = (graph.program(dims={"N": size}, share_sizes=True) for size in (50_000, 60_000))
    assert first.emit(step=0) == second.emit(step=0)
    passed = [[each.value for each in program.steps[0].parameters if each.value] for program in (first, second)]
    assert passed[0] and passed[0] != passed[1]


@needs_nvrtc
def test_device_code_needs_no_device():
    program = gram().program("sm_80")
    assert ".target sm_80" in program.emit("ptx", 1)
    assert program.emit("cubin", 1).startswith(b"\x7fELF")


def test_a_loaded_program_takes_its_own_layouts_and_no_others(device):
    graph = Graph()
    graph.output(graph.node("mul", graph.input("x", "f32", [3, 4], strides=[1, 5], offset=2), 2))
    function = graph.program(device).load()
    del graph
    gc.collect()
    x = torch.randn(24, device=device).as_strided((3, 4), (1, 5), 2)
    assert torch.equal(function(x)[0], 2 * x)
    function.check_indices()
    with pytest.raises(Error, match="strides") as caught:
        function(x.contiguous())
    assert caught.value.code == "layout_mismatch"


def test_a_program_outlasts_changes_to_its_graph():
    graph = Graph()
    x = graph.input("x", "f32", [4])
    graph.output(graph.node("neg", x))
    program = graph.program("h100")
    graph.output(graph.node("exp", x))
    [result] = program.load("cpu")(np.ones(4, np.float32))
    assert result.tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: gram().program("hopper"), "h100, h200, or an architecture"),
        (lambda: gram().program("eager"), "an architecture"),
        (lambda: gram().program(tune=True), "`tune`"),
        (lambda: gram().program(dims={"N": 1}), "no named size N"),
        (lambda: gram().program().emit("sass"), "cuda, ptx, cubin"),
        (lambda: gram().program().emit("nest", -1), "no step -1"),
        (lambda: gram().program().emit("nest", 2), "no step 2"),
        (lambda: gram().compile(max_plans=-1), "max_plans"),
        (lambda: stridewise.prove("i", 4, {"i": range(0, 4, 2)}), "a step of 1"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(Error, match=words) as caught:
        mistake()
    assert caught.value.code == "invalid_argument"


def test_the_prover():
    variables = {"block": 977, "i": 1024}
    assert stridewise.prove("block*1024 + i", 10**6, variables, "block*1024 + i < 1000000")
    unmasked = stridewise.prove("block*1024 + i", 10**6, variables)
    assert not unmasked and (unmasked.code, unmasked.witness) == ("out_of_bounds", {"block": 976, "i": 1023})
    assert stridewise.prove("i * 65536", 2**32, {"i": 40000}, bits=32).code == "overflow"
    assert stridewise.prove("i % 8", 8, {"i": range(-3, 9)})
    assert not stridewise.prove("i % 8", 8, {"i": range(-3, 9)}, truncate=True)
    assert stridewise.prove("i", 1, {"i": 9}, ["i > 3", "i < 2"]).vacuous
    assert not stridewise.prove("1", 1, {})
    with pytest.raises(Error, match="`j`"):
        stridewise.prove("j", 1, {"i": 9})


def test_the_list_of_ops():
    ops = stridewise.ops()
    assert next(iter(ops)) == "input" and (ops["cat"].operand_count, ops["where"].operand_count) == (None, 3)
    assert (ops["cast"].keys["dtype"].kind, ops["cast"].keys["dtype"].required) == ("dtype", True)
    assert "reflect" in ops["pad"].keys["mode"].words and not ops["pad"].keys["mode"].required


def test_a_digest_sees_structure_and_not_names():
    def digest(name, factor):
        graph = Graph()
        graph.output(graph.node("mul", graph.input(name, "f32", [4]), factor))
        return graph.digest()

    assert digest("x", 0.5) == digest("%0", 0.5) != digest("x", 0.25)


def heap_bytes():
    class Usage(ctypes.Structure):
        _fields_ = [("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("after", ctypes.c_size_t * 2)]

    gc.collect()  # which also empties Python's lists of spare tuples
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Usage
    return mallinfo2().in_use + tracemalloc.get_traced_memory()[0]


@pytest.mark.parametrize("max_plans", [0, 8])
def test_only_a_bounded_function_stops_growing(max_plans):
    graph = Graph(N=4)
    graph.output(graph.node("mul", graph.input("x", "f32", ["N"]), 2))
    function = graph.compile(device="eager", max_plans=max_plans)
    sizes = range(1024, 3024)  # NumPy keeps some blocks of each smaller size for itself
    numbers = np.arange(sizes.stop, dtype=np.float32)
    tracemalloc.start()
    for size in sizes:
        assert np.array_equal(function(numbers[:size])[0], 2 * numbers[:size])
        if size == sizes[100]:
            warm = heap_bytes()
    growth = heap_bytes() - warm
    tracemalloc.stop()
    assert (growth < 200_000) == bool(max_plans)


def test_a_program_gives_the_range_of_a_position():
    graph = Graph()
    x, at = graph.input("x", "f32", [9]), graph.input("at", "i64", scalar=True)
    graph.output(graph.node("neg", graph.node("slice", x, dim=0, start=at, size=3)))
    assert [each.positions for each in graph.program().inputs] == [0, 7]
