"""Writes small programs in the form of Inductor's output, right ones and ones with a planted change."""

import math
import re
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from stridewise.audit import audit

HEADER = """import torch
from torch._inductor.async_compile import AsyncCompile
async_compile = AsyncCompile()
"""
SIGNATURES = {"float32": "*fp32", "int64": "*i64", "float16": "*fp16"}


def kernel_text(name, pointers, counts, body, grid=None, **meta):
    """`pointers` maps parameters to dtypes, and `counts` prefixes to extents. The body follows the usual preamble."""
    tuned = [prefix for prefix in counts if prefix != "r0_" or "for r0_offset" in body]
    signature = {each: SIGNATURES[dtype] for each, dtype in pointers.items()} | {f"{p}numel": "i32" for p in counts}
    hints = {prefix: 1 << (count - 1).bit_length() for prefix, count in counts.items()}
    lines = [f"{prefix}numel = {count}" for prefix, count in counts.items()]
    for prefix in counts:
        shape = ", ".join(":" if other == prefix else "None" for other in counts)
        block = f"{prefix.upper()}BLOCK"
        if prefix != "r0_":
            start = f"tl.program_id({'xy'.index(prefix)}) * {block}"
            lines += [f"{prefix}offset = {start}", f"{prefix}index = {prefix}offset + tl.arange(0, {block})[{shape}]"]
            lines += [f"{prefix}mask = {prefix}index < {prefix}numel"]
        elif prefix in tuned:
            lines += [f"r0_base = tl.arange(0, R0_BLOCK)[{shape}]"]
        else:
            lines += [f"R0_BLOCK: tl.constexpr = {hints[prefix]}", f"r0_index = tl.arange(0, R0_BLOCK)[{shape}]"]
            lines += ["r0_mask = r0_index < r0_numel"]
    parameters = [*signature, *(f"{prefix.upper()}BLOCK : tl.constexpr" for prefix in tuned)]
    meta["grid_type"] = grid or ("Grid2D" if "y" in counts else "Grid1D")
    return f"""
# Topologically Sorted Source Nodes: [{name}], Original ATen: [aten.{name}]
{name} = async_compile.triton('{name}', '''
@triton_heuristics.pointwise(size_hints={hints}, triton_meta={{'signature': {signature}}}, inductor_meta={meta})
@triton.jit
def {name}({", ".join(parameters)}):
{textwrap.indent(chr(10).join([*lines, textwrap.dedent(body).strip()]), "    ")}
''', device_str='cuda')
"""


def file_text(kernels, inputs, wrapper, examples=""):
    body = "\n".join([f"{', '.join(inputs)}, = args", "args.clear()", textwrap.dedent(wrapper).strip(), "return ()"])
    text = f"{HEADER}{''.join(kernels)}\ndef call(args):\n{textwrap.indent(body, '    ')}\n"
    return text + (examples and f"\ndef get_args():\n{textwrap.indent(textwrap.dedent(examples).strip(), '    ')}\n")


def audited(text, **dims):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "output_code.py").write_text(text)
        return audit(Path(folder, "output_code.py"), dims=dims)


def verdicts(report):
    """The kind of each finding, and then "unknown" for each access that is."""
    return [each.kind for each in report.findings] + ["unknown"] * report.accesses["unknown"]


def pixel_shuffle(stride):
    """A fused unsqueeze, expand and pixel shuffle, which reads a buffer whose third stride is 6240."""
    fill = kernel_text("fill_0", {"out_ptr0": "float32"}, {"x": 9584640}, "tl.store(out_ptr0 + (xindex), 1.0, None)")
    body = f"""
        x0 = xindex % 208
        x1 = (xindex // 208) % 120
        x2 = xindex // 24960
        for r0_offset in tl.range(0, r0_numel, R0_BLOCK):
            r0_3 = r0_offset + r0_base
            both = (r0_3 < r0_numel) & xmask
            value = tl.load(in_ptr0 + (104*(x1 // 2) + {stride}*x2 + {4 * stride}*r0_3 + x0 // 2), both)
            tl.store(out_ptr0 + (xindex + 99840*r0_3), value, both)
    """
    shuffle = kernel_text("shuffle_1", {"in_ptr0": "float32", "out_ptr0": "float32"}, {"x": 99840, "r0_": 384}, body)
    wrapper = """
        buf0 = empty_strided_cuda((1, 384, 4, 60, 104), (9584640, 24960, 6240, 104, 1), torch.float32)
        fill_0.run(buf0, 9584640, stream=0)
        buf1 = empty_strided_cuda((384, 99840), (99840, 1), torch.float32)
        shuffle_1.run(buf0, buf1, 99840, 384, stream=0)
    """
    return file_text([fill, shuffle], ["arg0"], wrapper)


@dataclass
class Buffer:
    name: str
    sizes: tuple
    strides: tuple
    dtype: str = "float32"

    def at(self, *indices):
        return " + ".join(f"{stride}*({index})" for stride, index in zip(self.strides, indices, strict=True))


def digits(flat, sizes):
    return [f"({flat} // {math.prod(sizes[axis + 1 :])}) % {size}" for axis, size in enumerate(sizes)]


def reduction_loop(body):
    start = "for r0_offset in tl.range(0, r0_numel, R0_BLOCK):\n"
    lines = ["r0_index = r0_offset + r0_base", "r0_mask = r0_index < r0_numel", *body]
    return start + textwrap.indent("\n".join(lines), "    ") + "\n"


class Program:
    """A chain of kernels on tensors of rank 3, each in a random order of axes and perhaps padded."""

    def __init__(self, random):
        self.random, self.kernels, self.inputs, self.wrapper, self.dead = random, [], [], [], []
        self.count = 0
        current = self.input([random.choice([2, 3, 4, 6]) for _ in range(3)])
        steps = [self.copy, self.tiled, self.reshape, self.pad, self.reflect, self.roll, self.upsample, self.gather]
        steps += [self.join, self.in_place, self.normalise, self.persistent]
        for step in random.choices(steps, k=2):
            previous, current = current, step(current)
            if step != self.in_place:
                self.dead.append(previous)
        self.copy(current)

    def text(self):
        return file_text(self.kernels, self.inputs, "\n".join(self.wrapper))

    def layout(self, prefix, sizes, dtype="float32"):
        strides, stride = [0] * len(sizes), 1
        for axis in self.random.sample(range(len(sizes)), len(sizes)):
            strides[axis] = stride
            stride = stride * sizes[axis] + self.random.choice([0, 0, 1, 3])
        self.count += 1
        return Buffer(f"{prefix}{self.count}", tuple(sizes), tuple(strides), dtype)

    def input(self, sizes, dtype="float32"):
        buffer = self.layout("arg", sizes, dtype)
        self.inputs.append(buffer.name)
        self.wrapper.append(f"assert_size_stride({buffer.name}, {buffer.sizes}, {buffer.strides})")
        return buffer

    def allocate(self, sizes):
        def span(buffer):
            return sum((size - 1) * stride for size, stride in zip(buffer.sizes, buffer.strides, strict=True))

        buffer = self.layout("buf", sizes)
        layout = f"{buffer.sizes}, {buffer.strides}"
        if self.dead and span(self.dead[-1]) >= span(buffer):
            old = self.dead.pop().name
            self.wrapper.append(f"{buffer.name} = reinterpret_tensor({old}, {layout}, 0); del {old}  # reuse")
        else:
            self.wrapper.append(f"{buffer.name} = empty_strided_cuda({layout}, torch.float32)")
        return buffer

    def launch(self, buffers, counts, body):
        name = f"kernel{len(self.kernels)}"
        self.kernels.append(kernel_text(name, {key: each.dtype for key, each in buffers.items()}, counts, body))
        arguments = [each.name for each in buffers.values()] + [str(count) for count in counts.values()]
        self.wrapper.append(f"{name}.run({', '.join(arguments)}, stream=0)")

    def pointwise(self, source, sizes, indices=("x0", "x1", "x2"), setup=(), mask="xmask", result=None, **more):
        result = result or self.allocate(sizes)
        body = [f"x{axis} = {digit}" for axis, digit in enumerate(digits("xindex", sizes))]
        body += [*setup, f"value = tl.load(in_ptr0 + ({source.at(*indices)}), {mask}, other=0.0)"]
        body += [f"tl.store(out_ptr0 + ({result.at('x0', 'x1', 'x2')}), value, xmask)"]
        self.launch({"in_ptr0": source, **more, "out_ptr0": result}, {"x": math.prod(sizes)}, "\n".join(body))
        return result

    def copy(self, source):
        return self.pointwise(source, source.sizes)

    def reshape(self, source):
        return self.pointwise(source, self.random.sample(source.sizes, 3), digits("xindex", source.sizes))

    def pad(self, source):
        a, b, c = source.sizes
        setup = [f"inside = (x1 >= 1) & (x1 < {b + 1})"]
        return self.pointwise(source, (a, b + 2, c), ["x0", "(-1) + x1", "x2"], setup, "inside & xmask")

    def reflect(self, source):
        a, b, c = source.sizes
        mirrored = f"{c - 1} - tl_math.abs({c - 1} - tl_math.abs(x2 - 1))"
        return self.pointwise(source, (a, b, c + 2), ["x0", "x1", mirrored])

    def roll(self, source):
        size = source.sizes[0]
        return self.pointwise(
            source, source.sizes, [f"(x0 - 1 + {size}) % {size}", "x1", f"{source.sizes[2] - 1} - x2"]
        )

    def upsample(self, source):
        a, b, c = source.sizes
        grown = b + self.random.randint(1, 5)
        setup = [f"scaled = (x1.to(tl.float32) + 0.5) * {b / grown}", "near = scaled.to(tl.int32)"]
        return self.pointwise(source, (a, grown, c), ["x0", "near", "x2"], setup)

    def gather(self, source):
        a, b, c = source.sizes
        indices = self.input([5], "int64")
        setup = ["given = tl.load(in_ptr1 + (x0), xmask)", f"row = tl.where(given < 0, given + {a}, given)"]
        setup += [f'tl.device_assert(((0 <= row) & (row < {a})) | ~(xmask), "index out of bounds")']
        return self.pointwise(source, (5, b, c), ["row", "x1", "x2"], setup, in_ptr1=indices)

    def join(self, source):
        a, b, c = source.sizes
        whole = self.allocate((a, 2 * b, c))
        for half in range(2):
            part = Buffer(f"{whole.name}_{half}", source.sizes, whole.strides)
            view = f"{whole.name}, {part.sizes}, {part.strides}, {half * b * whole.strides[1]}"
            self.wrapper.append(f"{part.name} = reinterpret_tensor({view})  # alias")
            self.pointwise(source, source.sizes, result=part)
        return whole

    def in_place(self, source):
        result = Buffer(f"{source.name}_next", source.sizes, source.strides)
        self.wrapper.append(f"{result.name} = {source.name}; del {source.name}  # reuse")
        place = f"in_out_ptr0 + ({source.at(*digits('xindex', source.sizes))})"
        body = f"value = tl.load({place}, xmask)\ntl.store({place}, value + 0.5, xmask)"
        self.launch({"in_out_ptr0": result}, {"x": math.prod(source.sizes)}, body)
        return result

    def tiled(self, source):
        a, b, c = source.sizes
        result, indices = self.allocate(source.sizes), [*digits("yindex", (a, b)), "xindex"]
        body = f"value = tl.load(in_ptr0 + ({source.at(*indices)}), xmask & ymask)\n"
        body += f"tl.store(out_ptr0 + ({result.at(*indices)}), value, xmask & ymask)"
        self.launch({"in_ptr0": source, "out_ptr0": result}, {"y": a * b, "x": c}, body)
        return result

    def normalise(self, source):
        """Two loops over each row. The second reads back what the first stored."""
        a, b, c = source.sizes
        kept, result = self.allocate(source.sizes), self.allocate(source.sizes)
        indices, mask = [*digits("xindex", (a, b)), "r0_index"], "r0_mask & xmask"
        first = [f"value = tl.load(in_ptr0 + ({source.at(*indices)}), {mask}, other=0.0)", "sums = sums + value"]
        first += [f"tl.store(out_ptr0 + ({kept.at(*indices)}), value, {mask})"]
        second = [f"again = tl.load(out_ptr0 + ({kept.at(*indices)}), {mask}, other=0.0)"]
        second += [f"tl.store(out_ptr1 + ({result.at(*indices)}), again + total, {mask})"]
        body = f"sums = tl.full([XBLOCK, R0_BLOCK], 0, tl.float32)\n{reduction_loop(first)}"
        body += f"total = tl.sum(sums, 1)[:, None]\n{reduction_loop(second)}"
        self.launch({"in_ptr0": source, "out_ptr0": kept, "out_ptr1": result}, {"x": a * b, "r0_": c}, body)
        return result

    def persistent(self, source):
        a, b, c = source.sizes
        result, rows = self.allocate((a, b, 2)), digits("xindex", (a, b))
        body = f"value = tl.load(in_ptr0 + ({source.at(*rows, 'r0_index')}), r0_mask & xmask, other=0.0)\n"
        body += "total = tl.sum(value, 1)[:, None]\n"
        body += "\n".join(f"tl.store(out_ptr0 + ({result.at(*rows, k)}), total + {k}.0, xmask)" for k in range(2))
        self.launch({"in_ptr0": source, "out_ptr0": result}, {"x": a * b, "r0_": c}, body)
        return result


def _other_number(found, random):
    number = int(found[0])
    return str(random.choice([number + 1, number + 1, abs(number - 1), 2 * number + 2, number // 2]))


# For each kind of change: the lines that it applies to, the text in them that it replaces, and with what.
CHANGES = {
    "stride": (r"tl\.(load|store)", r"\b\d+(?=\*)", _other_number),
    "huge stride": (r"tl\.(load|store)", r"\b\d+(?=\*)", lambda found, random: str(2**30 + int(found[0]))),
    "offset": (r"tl\.(load|store)", r"ptr\d \+ ", lambda found, random: f"{found[0]}{random.choice([-1, 1, 2, 7])} + "),
    "digit": (r"//|%|abs|device_assert", r"(?<=[/%<-] )\d+\b", lambda found, random: str(int(found[0]) + 1)),
    "dropped mask": (r"tl\.(load|store)", r"\b(\w+mask|inside)\b", lambda found, random: "(xindex >= 0)"),
    "mask": (r"mask =|inside =", r" < ", lambda found, random: random.choice([" <= ", " < -1 + ", " < 2 + "])),
    "count": (r"\.run\(|numel = \d", r"(?<= )\d+\b", lambda found, random: str(int(found[0]) - random.choice([1, 2]))),
    "allocation": (r"empty_strided|reinterpret|assert_size", r"(?<=[( ])\d+\b", _other_number),
    "dropped launch": (r"\.run\(", r"kernel\d", lambda found, random: f"pass  # {found[0]}"),
}


def planted(text, kind, random):
    lines = text.split("\n")
    applies, pattern, change = CHANGES[kind]
    places = [
        (at, each) for at, line in enumerate(lines) if re.search(applies, line) for each in re.finditer(pattern, line)
    ]
    at, found = random.choice(places)
    lines[at] = lines[at][: found.start()] + change(found, random) + lines[at][found.end() :]
    return "\n".join(lines)
