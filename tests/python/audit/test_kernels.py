"""Triton's constructs, one at a time."""

import pytest
from programs import audited, file_text, kernel_text, pixel_shuffle, verdicts

POINTERS = {"in_ptr0": "float32", "in_ptr1": "int64", "out_ptr0": "float32"}


def launch_text(body, counts, size=100, arguments=None, **settings):
    """One kernel. It has an input of `size` reals, one of 100 integers, and an output of `size` reals."""
    wrapper = f"""
        assert_size_stride(arg0, ({size},), (1,))
        assert_size_stride(arg1, (100,), (1,))
        buf0 = empty_strided_cuda(({size},), (1,), torch.float32)
        kernel.run(arg0, arg1, buf0, {arguments or ", ".join(map(str, counts.values()))}, stream=0)
    """
    return file_text([kernel_text("kernel", POINTERS, counts, body, **settings)], ["arg0", "arg1"], wrapper)


def launched(body, x=100, **settings):
    return audited(launch_text(body.replace("; ", "\n"), {"x": x}, **settings))


def test_a_finding_names_all_that_a_person_needs():
    text = pixel_shuffle(6272)
    (finding,) = audited(text).findings
    lines = text.split("\n")
    assert (finding.kernel, finding.kind, finding.buffer) == ("shuffle_1", "out_of_bounds", "buf0")
    assert "6272*x2" in lines[finding.line - 1] and "shuffle_1.run" in lines[finding.launch_line - 1]
    assert "buf0 = empty" in lines[finding.allocation_line - 1]
    assert finding.source_ops == ("aten.shuffle_1",)
    assert finding.strides[1:] == (24960, 6240, 104, 1) and finding.implied_strides == (25088, 6272, 104, 1)
    assert finding.implied_sizes == finding.sizes[1:]
    assert finding.index == 9633759 == eval("104*(x1//2) + 6272*x2 + 25088*r0_3 + x0//2", dict(finding.witness))
    assert audited(pixel_shuffle(6240)).accesses == {"proved": 3, "refuted": 0, "unknown": 0}


WRAP = "given = tl.load(in_ptr1 + xindex, xmask); row = tl.where(given < 0, given + 50, given); "
BOUND = 'tl.device_assert(((0 <= row) & (row < 50)) | ~xmask, ""); '


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        # Division and remainder round toward zero, but for Inductor's own helpers.
        ("tl.load(in_ptr0 + (xindex - 3) % 8, xmask)", ["out_of_bounds"]),
        ("tl.load(in_ptr0 + triton_helpers.remainder_integer(xindex - 3, 8), xmask)", []),
        ("tl.load(in_ptr0 + (xindex - 3) // 4, xmask)", []),
        ("tl.load(in_ptr0 + triton_helpers.div_floor_integer(xindex - 3, 4), xmask)", ["out_of_bounds"]),
        ("tl.load(in_ptr0 + 99 // (xindex - 3), xmask)", ["unknown"]),
        ("tl.load(in_ptr0 + (xindex & 63) + (xindex >> 7), None)", []),
        ("tl.load(in_ptr0 + xindex*(xindex <= 99) + 99*(99 < xindex), None)", []),
        ("tl.load(in_ptr0 + triton_helpers.minimum(xindex, 100), None)", ["out_of_bounds"]),
        # Widths.
        ("tl.load(in_ptr0 + xindex * 1073741824 // 1073741824, xmask)", ["overflow"]),
        ("tl.load(in_ptr0 + xindex.to(tl.int64) * 1073741824 // 1073741824, xmask)", []),
        ("tl.load(in_ptr0 + (xindex + 100).to(tl.int8) - 100, xmask)", ["overflow"]),
        ("tl.load(in_ptr0 + xindex, xindex * 33554432 < 100)", ["overflow"]),
        ("tl.load(in_ptr0 + tl.where(xindex < 2, xindex * 1073741824 // 1073741824, 0), xmask)", []),
        ("tl.load(in_ptr0 + (xindex * 1103515245 & 63), xmask)", []),
        ("tl.load(in_ptr0 + (xindex * 1103515245 & 127), xmask)", ["unknown"]),
        # Indices from data.
        ('tl.device_assert(xindex < 99, ""); tl.load(in_ptr0 + xindex + 1, xmask)', ["out_of_bounds"]),
        (WRAP + BOUND + "tl.load(in_ptr0 + 2*row + 1, xmask)", []),
        (WRAP + BOUND + "tl.load(in_ptr0 + 2*row + 2, xmask)", ["out_of_bounds"]),
        (WRAP + BOUND + "tl.load(in_ptr0 + row + 0*xindex, None)", ["unknown"]),
        (WRAP + "tl.load(in_ptr0 + row, xmask); " + BOUND, ["unknown"]),
        (WRAP + 'tl.device_assert(row < 50, ""); tl.load(in_ptr0 + row, xmask)', ["unknown"]),
        (WRAP + "tl.load(in_ptr0 + min(max(given, 0), 99), xmask)", []),
        (WRAP + BOUND + "tl.store(out_ptr0 + row, xindex, xmask)", ["unknown"]),
        (WRAP + BOUND + "tl.atomic_add(in_ptr0 + row, 1.0, xmask)", []),
        (WRAP + BOUND + "tl.atomic_add(out_ptr0 + row, 1.0, xmask)", ["unwritten"]),
        (WRAP + BOUND + "tl.load(in_ptr0 + row[:, None] - row[None, :], xmask[:, None] & xmask[None, :])", ["unknown"]),
        ("tl.load(in_ptr0 + tl.load(in_ptr0 + xindex, xmask).to(tl.int32), xmask)", ["unknown"]),
        # Indices by way of reals.
        ("tl.load(in_ptr0 + (xindex.to(tl.float32) * 1.01).to(tl.int32), xmask)", []),
        ("tl.load(in_ptr0 + (xindex.to(tl.float32) * 1.02).to(tl.int32), xmask)", ["out_of_bounds"]),
        ("tl.load(in_ptr0 + libdevice.ceil(xindex.to(tl.float32) * 1.01).to(tl.int32), xmask)", ["out_of_bounds"]),
        # Races.
        ("tl.store(out_ptr0 + xindex // 2, xindex, xmask)", ["race"]),
        ("tl.store(out_ptr0 + xindex // 2, tl.load(in_ptr0 + xindex // 2, xmask), xmask)", []),
        ("tl.store(out_ptr0 + xindex % 50, 0.0, xmask)", []),
        ("tl.store(out_ptr0 + xindex, 0.0, xmask); tl.store(out_ptr0 + xindex, 1.0, xmask)", []),
        ("tl.store(out_ptr0 + xindex, 0.0, xmask); tl.store(out_ptr0 + 99 - xindex, 1.0, xmask)", ["race"] * 2),
        ("tl.store(out_ptr0 + xindex, 1.0, xmask); tl.store(out_ptr0 + 99 - xindex, 1.0, xmask)", []),
        ("tl.store(out_ptr0 + xindex // 2, xindex * 0.0, xmask)", ["unknown"]),
        ("tl.store(out_ptr0 + tl.arange(0, XBLOCK), xindex, xmask)", ["race"]),
        # What a launch reads of its own stores.
        ("tl.store(out_ptr0 + xindex, 0.0, xmask); tl.load(out_ptr0 + xindex, xmask)", []),
        ("tl.load(out_ptr0 + xindex, xmask); tl.store(out_ptr0 + xindex, 0.0, xmask)", ["unwritten"]),
        ("tl.store(out_ptr0 + xindex, 0.0, xmask); tl.load(out_ptr0 + 99 - xindex, xmask)", ["unknown"]),
        ("tl.where(xindex > 5, 1.0, tl.load(out_ptr0 + xindex, xmask).to(tl.float32))", ["unwritten"]),
        # Control flow.
        ("tl.load(in_ptr0 + (100 if xindex.dtype is tl.float32 else xindex), xmask)", []),
        ("tl.load(in_ptr0 + (100 if xindex.dtype is tl.int32 else xindex), xmask)", ["out_of_bounds"]),
        ("tl.load(in_ptr0 + (100 if shuffle(xindex).dtype is tl.int32 else xindex), xmask)", ["unknown"]),
        ("if tl.program_id(0) == 0:;     tl.load(in_ptr0 + xoffset + 99, None)", []),
        ("if tl.program_id(0) > 0:;     return; tl.load(in_ptr0 + xoffset + 99, None)", []),
        ("if tl.program_id(0) > 0:;     xindex = xindex + 1; tl.load(in_ptr0 + xindex, xmask)", ["out_of_bounds"]),
        ("at = in_ptr0; for k in range(10):;     tl.load(at);     at += 11", []),
        ("at = in_ptr0; for k in range(10):;     at += 11;     tl.load(at)", ["out_of_bounds"]),
        ("at = 1; for k in range(10):;     tl.load(in_ptr0 + at);     at = at * 2", ["unknown"]),
        ("at = 0; for k in range(10):;     at += 20; tl.load(in_ptr0 + at)", ["unknown"]),
        ("at = 0; k = 0; for k in range(20):;     tl.load(in_ptr0 + at);     at += k", ["unknown"]),
        ("for k in range(100, 0, -10):;     tl.load(in_ptr0 + k)", ["out_of_bounds"]),
        ("for k in range(99, -1, -10):;     tl.load(in_ptr0 + k)", []),
        # What there is no rule for.
        ("tl.load(in_ptr0 + shuffle(xindex), xmask)", ["unknown"]),
        ("helper(out_ptr0); tl.load(out_ptr0 + xindex, xmask)", ["unknown"] * 2),
        ("tl.load(in_ptr0.to(tl.pointer_type(tl.int64)) + xindex, xmask)", ["unknown"] * 2),
        ("tl.load(in_ptr0 + xindex, xmask); while xnumel:;     tl.load(in_ptr0)", ["unknown"] * 2),
        ("at = in_ptr0; for k in range(2):;     tl.load(at);     at = out_ptr0", ["unknown"]),
    ],
)
def test_construct(body, expected):
    report = launched(body)
    assert verdicts(report) == expected, report
    assert sum(report.accesses.values()) >= body.count("tl.load") + body.count("tl.store")


@pytest.mark.parametrize(("count", "expected"), [(8192, []), (1000, ["out_of_bounds"]), (64, ["unknown"])])
def test_without_a_mask_every_block_must_divide_the_count(count, expected):
    report = launched("tl.store(out_ptr0 + xindex, 1.0, None)", x=count, size=count)
    assert verdicts(report) == expected
    for finding in report.findings:
        block = finding.witness["XBLOCK"]
        assert count <= finding.witness["xindex"] < -(-count // block) * block


def test_a_grid_that_is_folded_runs_past_its_count():
    body = (
        "yindex = (tl.program_id(1) + tl.program_id(2) * tl.num_programs(1)) * YBLOCK + tl.arange(0, YBLOCK)[:, None]"
    )
    for mask, expected in ("yindex < ynumel", []), ("None", ["out_of_bounds"]):
        count = 65536 * 1024 + 1024
        text = launch_text(f"{body}\ntl.load(in_ptr0 + yindex, {mask})", {"y": count, "x": 1}, count)
        assert verdicts(audited(text.replace("Grid2D", "Grid2DWithYZOverflow"))) == expected


@pytest.mark.parametrize(("mask", "expected"), [("row < xnumel", []), ("None", ["out_of_bounds"])])
def test_a_program_that_walks_its_share_of_the_rows(mask, expected):
    body = f"""
        row = tl.program_id(0) * RSPLIT_SIZE + tl.arange(0, XBLOCK)
        for _ in tl.range(0, min(RSPLIT_SIZE, xnumel - tl.program_id(0) * RSPLIT_SIZE), XBLOCK):
            tl.store(out_ptr0 + row, row, {mask})
            row += XBLOCK
    """
    text = launch_text(body, {"x": 100}, grid="MixOrderReductionGrid", RSPLIT_SIZE=16)
    text = text.replace("XBLOCK : tl.constexpr", "XBLOCK : tl.constexpr, RSPLIT_SIZE : tl.constexpr")
    assert verdicts(audited(text.replace("return ()", "extern_kernels.mm(buf0); return ()"))) == expected


@pytest.mark.parametrize(("programs", "expected"), [(6, []), (7, ["out_of_bounds"])])
def test_a_grid_that_the_wrapper_gives(programs, expected):
    body = "tl.load(in_ptr0 + 16 * tl.program_id(0) + tl.arange(0, 4)[:, None] * 4 + tl.arange(0, 4)[None, :])"
    grid = {"grid": "FixedGrid", "fixed_grid": ["_grid_0", 1, 1], "extra_launcher_args": ["_grid_0"]}
    assert verdicts(launched(body, arguments=f"100, {programs}", **grid)) == expected


@pytest.mark.parametrize(("first", "expected"), [(7, []), (6, ["out_of_bounds"])])
def test_kernels_laid_end_to_end(first, expected):
    body = f"if tl.program_id(0) >= {first}:;     tl.load(in_ptr0 + 50 * (tl.program_id(0) - {first}) + 49)"
    meta = {"num_kernels": 2, "min_blocks": 0, "default_config": {"XBLOCK": 16}, "xnumel_0": 100, "xnumel_1": 20}
    meta |= {"no_x_dim_0": False, "no_x_dim_1": False}
    text = launch_text(body.replace("; ", "\n"), {"x": 100}, grid="SequentialComboKernelGrid", combo_grid_meta=meta)
    assert verdicts(audited(text.replace(", XBLOCK : tl.constexpr):", "):\n    XBLOCK: tl.constexpr = 16"))) == expected
