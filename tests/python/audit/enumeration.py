"""Executes a program from programs.py on NumPy, thread by thread, and notes the lines that break a check.

It shares no code with the audit.
"""

import itertools
import random
import re
import sys
from types import SimpleNamespace

import numpy as np


class Block(np.ndarray):
    """A Triton tensor. Integers are held in 64 bits, so that one that leaves 32 shows."""

    def __array_ufunc__(self, ufunc, method, *operands, **keywords):
        operands = [np.asarray(each) for each in operands]
        if ufunc is np.floor_divide:
            result = (operands[0] - np.fmod(*operands)) // operands[1]
        else:
            result = getattr(np.fmod if ufunc is np.remainder else ufunc, method)(*operands, **keywords)
        return np.asarray(result).view(Block)

    def to(self, dtype):
        return self.astype(dtype)


def block(array):
    return np.asarray(array).view(Block)


class Tensor:
    def __init__(self, storage, sizes, strides, offset=0):
        self.storage, self.offset = storage, offset
        self.elements = {int(np.dot(index, strides)) for index in itertools.product(*map(range, sizes))}


class Pointer:
    def __init__(self, tensor, name, index=0):
        self.tensor, self.name, self.index = tensor, name, index

    def __add__(self, index):
        return Pointer(self.tensor, self.name, self.index + index)


class Machine:
    """`largest` takes each block as large as the kernel's hint. Otherwise blocks are small."""

    def __init__(self, text, largest):
        self.text, self.largest, self.broken, self.random = text, largest, set(), random.Random(0)
        self.tl = SimpleNamespace(
            load=self.load, store=self.store, range=range, constexpr=int, device_assert=self.admit
        )
        self.tl.__dict__.update(float32=np.float32, int32=np.int64, where=lambda *each: block(np.where(*each)))
        self.tl.arange = lambda start, end: block(np.arange(start, end))
        self.tl.full = lambda shape, value, dtype: block(np.full(shape, value, np.float64))
        self.tl.sum = lambda value, axis: block(np.asarray(value).sum(axis))
        self.tl.program_id = lambda axis: self.program[axis]

    def run(self):
        names = {"async_compile": SimpleNamespace(triton=self.compile), "torch": SimpleNamespace(float32=None)}
        names |= {"empty_strided_cuda": self.allocate, "assert_size_stride": self.fill, "reuse": self.reuse}
        names["reinterpret_tensor"] = lambda tensor, *layout: Tensor(tensor.storage, *layout)
        text = re.sub(r"^(import|from|async_compile =).*", "", self.text, flags=re.MULTILINE)
        exec(re.sub(r"(\w+) = .*; del \w+", r"\g<0>; reuse(\1)", text), names)
        names["call"]([Tensor(None, (), ()) for _ in range(re.search(r".* = args", text)[0].count(","))])
        return self.broken

    def allocate(self, sizes, strides, dtype=None):
        tensor = Tensor(None, sizes, strides)
        tensor.storage = SimpleNamespace(size=max(tensor.elements, default=-1) + 1, values={}, inherited={})
        return tensor

    def fill(self, tensor, sizes, strides):
        tensor.__dict__ = self.allocate(sizes, strides).__dict__
        tensor.storage.values = {place: self.random.random() for place in tensor.elements}

    def reuse(self, tensor):
        tensor.storage.inherited, tensor.storage.values = tensor.storage.values or tensor.storage.inherited, {}

    def compile(self, name, source, device_str):
        heuristics = SimpleNamespace(pointwise=lambda size_hints, **rest: lambda function: (function, size_hints))
        names = {"tl": self.tl, "tl_math": SimpleNamespace(abs=abs), "triton_heuristics": heuristics}
        names["triton"] = SimpleNamespace(jit=lambda function: function)
        exec("\n" * self.text[: self.text.index(source)].count("\n") + source, names)
        return SimpleNamespace(run=lambda *arguments, stream: self.launch(*names[name], arguments))

    def launch(self, function, hints, arguments):
        parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
        given = dict(zip(parameters, arguments, strict=False))
        blocks = {f"{prefix.upper()}BLOCK": hint if self.largest else min(hint, 4) for prefix, hint in hints.items()}
        given |= {name: Pointer(each, name) for name, each in given.items() if isinstance(each, Tensor)}
        given |= {name: size for name, size in blocks.items() if name in parameters}
        self.stores, self.touched = {}, []
        counts = [-(-given[f"{p}numel"] // blocks[f"{p.upper()}BLOCK"]) for p in "xy" if p in hints]
        for self.program in itertools.product(*map(range, counts)):
            function(**given)
        for storage in self.touched:
            storage.inherited = {}
        for stores in self.stores.values():
            for one, other in itertools.product(stores, stores):
                if one.thread != other.thread and one.value != other.value:
                    self.broken.add(one.line)
            stores[0].storage.values[stores[0].place] = stores[-1].value

    def admit(self, condition, message):
        """Data is any that the assertion lets through. `load` gives the two ends of that range."""
        assert np.all(condition)

    def lanes(self, pointer, mask, value):
        """Each active lane that stays inside the storage, with its place there."""
        line = sys._getframe(2).f_lineno
        tensor, (index, mask, value) = pointer.tensor, np.broadcast_arrays(pointer.index, mask, value)
        self.touched.append(tensor.storage)
        for lane in zip(*np.nonzero(mask), strict=True):
            place = int(index[lane]) + tensor.offset
            if int(index[lane]) not in tensor.elements or not 0 <= place < tensor.storage.size:
                self.broken.add(line)
            yield line, lane, place, value[lane]

    def load(self, pointer, mask, other=0.0):
        storage = pointer.tensor.storage
        result = np.zeros(np.broadcast(pointer.index, mask).shape)
        for line, lane, place, _ in self.lanes(pointer, mask, other):
            own = [each.value for each in self.stores.get((id(storage), place), []) if each.thread[0] == self.program]
            older = storage.values.get(place, storage.inherited.get(place) if "in_out" in pointer.name else None)
            if not own and older is None:
                self.broken.add(line)
            result[lane] = own[-1] if own else 2 + place / 7 if older is None else older
        if pointer.name == "in_ptr1":
            kernel = "\n".join(self.text.split("\n")[sys._getframe(1).f_lineno :])
            most = int(re.search(r"row < (\d+)", kernel)[1]) - 1
            return block(np.full(result.shape, most if self.largest else 0))
        return block(result)

    def store(self, pointer, value, mask):
        storage = pointer.tensor.storage
        for line, lane, place, each in self.lanes(pointer, mask, value):
            record = SimpleNamespace(line=line, thread=(self.program, lane), value=each, storage=storage, place=place)
            self.stores.setdefault((id(storage), place), []).append(record)


def broken_lines(text):
    return Machine(text, largest=True).run() | Machine(text, largest=False).run()
