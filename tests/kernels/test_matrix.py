"""Matrix instructions: their operands, accumulators that stay in place, and AGPRs."""

import re
from pathlib import Path

import numpy as np
import pytest

import gcnback
from tests.support.gpus import (
    EVERY_GPU,
    GFX90A,
    GFX900,
    GFX942,
    GFX950,
    GFX1030,
    GFX1100,
    GFX1100_W64,
    GFX1200,
    GFX1200_W64,
)

TABLE = Path(__file__).parents[2] / "src/gcnback/_core/llvm/intrinsics/tables/matrix.table"
ELEMENTS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
HEAD = """define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) #0 {
entry:
%lane = call i32 @llvm.amdgcn.workitem.id.x()
"""
TAIL = '\nret void\n}\nattributes #0 = { "amdgpu-flat-work-group-size"="1,64" }\n'


def spelled(short):
    count, element = re.fullmatch(r"(?:v(\d+))?(\w+)", short).groups()
    element = ELEMENTS.get(element, element)
    return f"<{count} x {element}>" if count else element


def one_call(name, result, operands):
    """An operand is a type to load, or a constant with its type."""
    lines, given = [], []
    for i, operand in enumerate(operands):
        if " " in operand:
            given.append(operand)
            continue
        lines += [
            f"%p{i} = getelementptr [64 x [128 x i8]], ptr addrspace(1) %in, i32 {i}, i32 %lane",
            f"%x{i} = load {spelled(operand)}, ptr addrspace(1) %p{i}",
        ]
        given.append(f"{spelled(operand)} %x{i}")
    lines += [
        f"%r = call {spelled(result)} @llvm.amdgcn.{name}({', '.join(given)})",
        "%q = getelementptr [128 x i8], ptr addrspace(1) %out, i32 %lane",
        f"store {spelled(result)} %r, ptr addrspace(1) %q",
    ]
    return HEAD + "\n".join(lines) + TAIL


def agrees_with_llvm(gpu, source):
    """On bytes that are ordinary numbers in every format."""
    data = np.random.default_rng(1).integers(0x30, 0x44, (8, 64, 128), np.uint8)
    data[..., 0] |= 0x80
    ours, theirs = np.zeros((2, 64, 128), np.uint8)
    gpu.run(source, [ours, data, np.int32(0)], gpu.wave_size)
    gcnback.sim.launch(gpu.llc(source), "k", (1,), (gpu.wave_size,), [theirs, data, np.int32(0)])
    return ours.any() and (ours == theirs).all()


def rows_with_exact_types():
    for name, result, operands in re.findall(
        r"^amdgcn\.(\S+) +([a-z]\w+)\((.*?)\)", TABLE.read_text(encoding="utf-8"), re.MULTILINE
    ):
        if name.startswith("fdot2") and name.endswith("f32.bf16"):
            continue  # LLVM 22 has its own ideas of which of the two forms these are
        operands = re.sub(r"<=\d+", "", operands).replace("any", "v8i32")
        yield name, result, [f"{o[1:]} 0" if o[0] == "#" else o for o in operands.split(",")]


@pytest.mark.parametrize(("name", "result", "operands"), list(rows_with_exact_types()))
def test_each_intrinsic_is_the_instruction_that_llvm_picks(name, result, operands):
    source = one_call(name, result, operands)
    for gpu in (GFX950, GFX942, GFX90A, GFX1200):
        try:
            ours = gpu.compile(source).asm
        except gcnback.CompileError as error:
            assert f"{gpu.processor} lacks the intrinsic 'llvm.amdgcn.{name}'" in str(error)
            continue
        pattern = r"v_(?:s?mfma|dot|cvt)\w+?(?=_e32|_e64|\s)"
        assert re.findall(pattern, ours) == re.findall(pattern, gpu.llc_asm(source))
        return
    pytest.fail("no processor has it")


def wave_products(gpu):
    def vector(count, element, is_shared=True):
        count //= 2 if is_shared and gpu.wave_size == 64 else 1
        return f"v{count}{element}" if count > 1 else element

    is_gfx12 = gpu.processor == "gfx1200"
    count = 8 if is_gfx12 else 16
    f16, bf16 = vector(count, "f16", is_gfx12), vector(count, "i16", is_gfx12)
    bytes_, f32, i32 = vector(count // 4, "i32", is_gfx12), vector(8, "f32"), vector(8, "i32")
    yield "wmma.f32.16x16x16.f16", f32, [f16, f16, f32]
    yield "wmma.f32.16x16x16.bf16", f32, [bf16, bf16, f32]
    yield "wmma.i32.16x16x16.iu8", i32, ["i1 1", bytes_, "i1 0", bytes_, i32, "i1 0"]
    yield "wmma.i32.16x16x16.iu8", i32, ["i1 0", bytes_, "i1 1", bytes_, i32, "i1 1"]
    halves = vector(count, "f16")
    if is_gfx12:
        yield "wmma.f16.16x16x16.f16", halves, [f16, f16, halves, "i1 0"]
        yield "wmma.f32.16x16x16.fp8.bf8", f32, [bytes_, bytes_, f32]
    else:
        yield "wmma.f16.16x16x16.f16.tied", halves, [f16, f16, halves, "i1 0"]
        yield "wmma.f16.16x16x16.f16.tied", halves, [f16, f16, halves, "i1 1"]


CALLS = [
    *((g, *c) for g in (GFX1100, GFX1100_W64, GFX1200, GFX1200_W64) for c in wave_products(g)),
    (GFX942, "mfma.f32.16x16x1f32", "v16f32", ["f32", "f32", "v16f32", "i32 1", "i32 1", "i32 2"]),
    (GFX90A, "mfma.f64.16x16x4f64", "v4f64", ["f64", "f64", "v4f64", "i32 0", "i32 0", "i32 0"]),
    (GFX942, "mfma.i32.16x16x32.i8", "v4i32", ["i64", "i64", "v4i32", "i32 0", "i32 0", "i32 0"]),
    *(
        (gpu, *call)
        for gpu in (GFX942, GFX1200)
        for call in (
            ("cvt.f32.fp8", "f32", ["i32", "i32 2"]),
            ("cvt.pk.f32.bf8", "v2f32", ["i32", "i1 1"]),
            ("cvt.pk.fp8.f32", "i32", ["f32", "f32", "i32", "i1 1"]),
            ("cvt.pk.bf8.f32", "i32", ["f32", "f32", "i32", "i1 0"]),
            ("udot4", "i32", ["i32", "i32", "i32 -9", "i1 1"]),
            ("sdot4", "i32", ["i32", "i32", "i32", "i1 0"]),
        )
    ),
    (GFX1100, "sudot8", "i32", ["i1 1", "i32", "i1 0", "i32", "i32", "i1 0"]),
]


@pytest.mark.parametrize(("gpu", "name", "result", "operands"), CALLS, ids=str)
def test_operands_and_modifiers_are_where_llvm_puts_them(gpu, name, result, operands):
    assert agrees_with_llvm(gpu, one_call(name, result, operands))


@pytest.mark.parametrize("gpu", EVERY_GPU, ids=str)
def test_the_error_names_the_intrinsic_and_the_processor(gpu):
    name, result, operands = next(wave_products(GFX1100))
    if gpu.processor.startswith(("gfx11", "gfx12")):
        name, result, operands = next(rows_with_exact_types())
    with pytest.raises(gcnback.CompileError, match=f"{gpu.processor} lacks .*{name}"):
        gpu.compile(one_call(name, result, operands))


def test_operands_must_suit_the_wave():
    with pytest.raises(gcnback.CompileError, match=r"wave64.*needs 128 bits.*<8 x float>"):
        GFX1100_W64.compile(one_call(*next(wave_products(GFX1100))))


@pytest.mark.parametrize("gpu", [GFX900, GFX1030], ids=str)
def test_a_dot_product_is_spelled_out_only_where_it_must_be(gpu):
    source = one_call("udot4", "i32", ["i32", "i32", "i32", "i1 1"])
    assert gpu.mnemonics(source)["v_dot4_u32_u8"] == (gpu == GFX1030)


def test_a_transposing_read_takes_its_offset():
    source = f"""{HEAD}%p = getelementptr i64, ptr addrspace(3) null, i32 %lane
        %far = getelementptr i8, ptr addrspace(3) %p, i32 512
        %r = call <4 x half> @llvm.amdgcn.ds.read.tr16.b64(ptr addrspace(3) %far)
        store <4 x half> %r, ptr addrspace(1) %out{TAIL}"""
    assert re.search(r"ds_read_b64_tr_b16 .* offset:512", GFX950.compile(source).asm)


class Mfma:
    """32x32x2 in f32. Its methods turn what lanes hold into matrices."""

    factor, total, dtype = "float", "<16 x float>", np.float32
    elements, size = 1, 16

    def call(self, a, b, c):
        operands = f"float {a}, float {b}, {self.total} {c}, i32 0, i32 0, i32 0"
        return f"call {self.total} @llvm.amdgcn.mfma.f32.32x32x2f32({operands})"

    def fill(self, data):
        return data

    def rows(self, lanes):
        return lanes.reshape(2, 32).T

    def matrix(self, lanes):
        return lanes.reshape(2, 32, 4, 4).transpose(2, 0, 3, 1).reshape(32, 32)


class Wmma:
    """16x16x16 from f16 to f32."""

    dtype = np.float16

    def __init__(self, gpu):
        self.is_gfx12 = gpu.processor == "gfx1200"
        self.elements, self.size = 8 if self.is_gfx12 else 16, 256 // gpu.wave_size
        self.factor, self.total = f"<{self.elements} x half>", f"<{self.size} x float>"

    def call(self, a, b, c):
        operands = f"{self.factor} {a}, {self.factor} {b}, {self.total} {c}"
        return f"call {self.total} @llvm.amdgcn.wmma.f32.16x16x16.f16({operands})"

    def fill(self, data):
        return data if self.is_gfx12 else np.tile(data[:, :16], (1, 4, 1))

    def rows(self, lanes):
        return np.hstack([lanes[:16], lanes[16:32]]) if self.is_gfx12 else lanes[:16]

    def matrix(self, lanes):
        groups = lanes[: 256 // self.size].reshape(-1, 16, self.size)
        return groups.transpose((0, 2, 1) if self.is_gfx12 else (2, 0, 1)).reshape(16, 16)


def tiles(unit, count, start="zeroinitializer", swaps=False, doubles=False):
    """Adds step i's A times step i + t's B to tile t, in a loop that may be skipped."""
    total, row = unit.total, f"[64 x {unit.factor}]"
    lines = ["%skips = icmp eq i32 %n, 0", "br i1 %skips, label %done, label %loop", "loop:"]
    lines.append("%i = phi i32 [0, %entry], [%next, %loop]")
    for t in range(count):
        lines.append(f"%c{t} = phi {total} [{start}, %entry], [%d{t ^ swaps}, %loop]")
    for t in range(count):
        lines += [
            f"%i{t} = add i32 %i, {t}",
            f"%p{t} = getelementptr {row}, ptr addrspace(1) %in, i32 %i{t}, i32 %lane",
            f"%x{t} = load {unit.factor}, ptr addrspace(1) %p{t}",
            f"%twice{t} = fadd {total} %c{t}, %c{t}",
            f"%d{t} = " + unit.call("%x0", f"%x{t}", f"%twice{t}" if doubles else f"%c{t}"),
        ]
    lines += ["%next = add i32 %i, 1", "%more = icmp ult i32 %next, %n"]
    lines += ["br i1 %more, label %loop, label %done", "done:"]
    lines += [f"%r{t} = phi {total} [{start}, %entry], [%d{t}, %loop]" for t in range(count)]
    for t in range(count):
        lines += [
            f"%q{t} = getelementptr [64 x {total}], ptr addrspace(1) %out, i32 {t}, i32 %lane",
            f"store {total} %r{t}, ptr addrspace(1) %q{t}",
        ]
    return HEAD + "\n".join(lines) + TAIL


def check_tiles(gpu, unit, count, first=0, swaps=False, doubles=False, **settings):
    """Returns what was compiled."""
    start = f"splat (float {first}.0)"
    source, steps = tiles(unit, count, start, swaps, doubles), 3
    data = np.random.default_rng(2).integers(-4, 5, (steps + count, 64, unit.elements))
    data = unit.fill(data).astype(unit.dtype)
    out = np.zeros((count, 64, unit.size), np.float32)
    gpu.run(source, [out, data, np.int32(steps)], gpu.wave_size, **settings)
    rows, totals = [unit.rows(lanes).astype(np.float32) for lanes in data], [first] * count
    for i in range(steps):
        totals = [totals[t ^ swaps] * (1 + doubles) + rows[i] @ rows[i + t].T for t in range(count)]
    assert all((unit.matrix(out[t]) == totals[t]).all() for t in range(count))
    return gpu.compile(source, **settings)


def loop_of(result):
    stretches = re.split(r"^\S+:.*$", result.asm, flags=re.MULTILINE)
    (body,) = (each for each in stretches if re.search("v_(mfma|wmma)", each))
    return body[: body.index("s_cbranch")]


UNITS = [
    *((gpu, Mfma()) for gpu in (GFX90A, GFX942, GFX950)),
    *((gpu, Wmma(gpu)) for gpu in (GFX1100, GFX1100_W64, GFX1200)),
]


@pytest.mark.parametrize(("gpu", "unit"), UNITS, ids=[str(gpu) for gpu, _ in UNITS])
class TestLoops:
    @pytest.mark.parametrize("doubles", [False, True])
    def test_accumulators_stay_in_place(self, gpu, unit, doubles):
        result = check_tiles(gpu, unit, 4, doubles=doubles)
        products = re.findall(r"v_(?:mfma|wmma)\w+ (\S+), \S+, \S+, (\S+)", loop_of(result))
        assert len(products) == 4
        assert all(result == addend for result, addend in products)
        starts = [int(re.search(r"\d+", result)[0]) for result, _ in products]
        moved = re.findall(r"(?:mov|swap)_b\d\d\w* v\[?(\d+)\S*, v", loop_of(result))
        assert not any(0 <= int(reg) - start < unit.size for reg in moved for start in starts)

    def test_accumulators_that_change_places(self, gpu, unit):
        check_tiles(gpu, unit, 4, first=3, swaps=True)

    def test_without_optimization(self, gpu, unit):
        check_tiles(gpu, unit, 2, first=1, opt_level=0)

    def test_accumulators_that_spill(self, gpu, unit):
        assert check_tiles(gpu, unit, 10, options={"vgpr_limit": 40}).kernels[0].scratch


def outer_product(unit, side, sums):
    """A grid of tiles, as a GEMM has it: each factor is loaded in halves from two addresses, and
    the loop is unrolled once. Beside them it keeps `sums` running sums of single dwords."""
    total, width = unit.total, unit.elements
    half, grid = f"<{width // 2} x half>", [(r, c) for r in range(side) for c in range(side)]
    order = f"<{width} x i32> <" + ", ".join(f"i32 {k}" for k in range(width)) + ">"
    lines = [f"%seed{s} = mul i32 %lane, {2 * s + 3}" for s in range(sums)]
    lines += ["br label %loop", "loop:", "%i = phi i32 [0, %entry], [%next, %loop]"]
    lines += [f"%s{s} = phi i32 [%seed{s}, %entry], [%t{s}, %loop]" for s in range(sums)]
    for r, c in grid:
        lines.append(f"%d0.{r}.{c} = phi {total} [zeroinitializer, %entry], [%d2.{r}.{c}, %loop]")
    for step in range(2):
        for f in range(2 * side):
            x = f"%x{step}.{f}"
            lines.append(f"{x}.i = add i32 %i, {2 * side * step + f}")
            for h in range(2):
                place = f"[2 x [64 x {half}]], ptr addrspace(1) %in, i32 {x}.i, i32 {h}, i32 %lane"
                lines.append(f"{x}.p{h} = getelementptr {place}")
                lines.append(f"{x}.h{h} = load {half}, ptr addrspace(1) {x}.p{h}")
            lines.append(f"{x} = shufflevector {half} {x}.h0, {half} {x}.h1, {order}")
        for r, c in grid:
            product = unit.call(f"%x{step}.{r}", f"%x{step}.{side + c}", f"%d{step}.{r}.{c}")
            lines.append(f"%d{step + 1}.{r}.{c} = {product}")
    lines += [f"%t{s} = mul i32 %s{s}, %s{s}" for s in range(sums)]
    lines += [f"%next = add i32 %i, {4 * side}", "%more = icmp ult i32 %next, %n"]
    lines += ["br i1 %more, label %loop, label %done", "done:"]
    stored = [f"{total} %d2.{r}.{c}" for r, c in grid] + [f"i32 %t{s}" for s in range(sums)]
    for t, value in enumerate(stored):
        lines += [
            f"%q{t} = getelementptr [64 x {total}], ptr addrspace(1) %out, i32 {t}, i32 %lane",
            f"store {value}, ptr addrspace(1) %q{t}",
        ]
    return HEAD + "\n".join(lines) + TAIL


def check_outer_product(gpu, side, sums, **settings):
    """Makes two trips, and returns what was compiled."""
    unit = Wmma(gpu)
    source, count = outer_product(unit, side, sums), 8 * side
    data = np.random.default_rng(3).integers(-4, 5, (count, 64, unit.elements))
    data = unit.fill(data).astype(unit.dtype)
    halves = np.ascontiguousarray(data.reshape(count, 64, 2, -1).swapaxes(1, 2))
    out = np.zeros((side * side + sums, 64, unit.size), np.float32)
    gpu.run(source, [out, halves, np.int32(count)], gpu.wave_size, **settings)
    rows = np.array([unit.rows(lanes) for lanes in data], np.float32).reshape(4, 2, side, 16, 16)
    totals = np.einsum("srik,scjk->rcij", rows[:, 0], rows[:, 1]).reshape(-1, 16, 16)
    assert all((unit.matrix(out[t]) == total).all() for t, total in enumerate(totals))
    seeds = np.outer(2 * np.arange(sums) + 3, np.arange(gpu.wave_size)).astype(np.uint32)
    assert (out[side * side :, : gpu.wave_size, 0].view(np.uint32) == seeds**4).all()
    return gpu.compile(source, **settings)


def copies_in_loop(result):
    (start,) = re.findall(r"s_c?branch\w* (\S+)\s(?!.*branch)", result.asm, re.DOTALL)
    body = result.asm[result.asm.index(f"{start}:") : result.asm.rindex(start)]
    assert "v_wmma" in body
    return len(re.findall(r"(?:mov|swap)_b32\w* v\d+, v|add_nc_u32 v\d+, 0,", body))


@pytest.mark.parametrize("gpu", [GFX1100, GFX1200], ids=str)
class TestFullFiles:
    @pytest.mark.parametrize("side", [2, 3])
    def test_tiles_stay_in_place_however_full_the_file_is(self, gpu, side):
        for sums in range(0, 48, 2):
            result = check_outer_product(gpu, side, sums)
            assert (copies_in_loop(result), result.kernels[0].scratch) == (0, 0), sums

    def test_at_the_limit_only_single_dwords_move(self, gpu):
        for limit in range(72, 128, 3):
            result = check_outer_product(gpu, 2, 21, options={"vgpr_limit": limit})
            assert copies_in_loop(result) <= 21, limit


@pytest.mark.parametrize("gpu", [GFX1100, GFX1200], ids=str)
def test_an_undefined_old_value_is_not_copied(gpu):
    call = "call i32 @llvm.amdgcn.permlanex16(i32 poison, i32 {}, i32 1985229328, i32 -19088744"
    source = f"""{HEAD}%a = {call.format("%lane")}, i1 1, i1 0)
        %b = mul i32 %a, %lane
        %c = {call.format("%b")}, i1 1, i1 0)
        %r = add i32 %c, %a
        %q = getelementptr i32, ptr addrspace(1) %out, i32 %lane
        store i32 %r, ptr addrspace(1) %q{TAIL}"""
    out, lanes = np.zeros(32, np.int32), np.arange(32)
    gpu.run(source, [out, out.copy(), np.int32(0)], 32)
    assert (out == (lanes + 1) * (lanes ^ 16)).all()
    assert "mov_b32 v" not in gpu.compile(source).asm.replace("_e32", "")


@pytest.mark.parametrize("gpu", [GFX90A, GFX942], ids=str)
class TestAgprs:
    def test_they_are_not_used_while_the_vgprs_suffice(self, gpu):
        assert check_tiles(gpu, Mfma(), 12).kernels[0].agprs == 0

    @pytest.mark.parametrize("count", [16, 28])
    def test_accumulators_stay_in_them(self, gpu, count):
        result = check_tiles(gpu, Mfma(), count, first=1000)
        assert result.kernels[0].agprs
        assert not result.kernels[0].scratch
        assert "v_accvgpr" not in loop_of(result)

    def test_arithmetic_on_them_and_cycles_among_them(self, gpu):
        assert not check_tiles(gpu, Mfma(), 20, doubles=True).kernels[0].scratch
        assert not check_tiles(gpu, Mfma(), 20, swaps=True).kernels[0].scratch

    def test_what_fits_neither_file_goes_to_scratch(self, gpu):
        assert check_tiles(gpu, Mfma(), 36).kernels[0].scratch

    @pytest.mark.parametrize(
        ("count", "statement", "has_scratch"),
        [(400, "", False), (600, "", True), (400, 'call void asm sideeffect "", "~{a3}"()', True)],
    )
    def test_vgprs_spill_to_them_before_scratch(self, gpu, count, statement, has_scratch):
        def access(base, i):
            return f"getelementptr [64 x i32], ptr addrspace(1) %{base}, i32 {i}, i32 %lane"

        lines = [f"%p{i} = {access('in', i)}\n%q{i} = {access('out', i)}" for i in range(count)]
        lines += [f"%x{i} = load volatile i32, ptr addrspace(1) %p{i}" for i in range(count)]
        lines.append(statement)
        lines += [f"store volatile i32 %x{i}, ptr addrspace(1) %q{i}" for i in range(count)]
        source = HEAD + "\n".join(lines) + TAIL
        data = np.arange(64 * count, dtype=np.int32)
        out = np.zeros_like(data)
        gpu.run(source, [out, data, np.int32(0)])
        assert (out == data).all()
        assert bool(gpu.compile(source).kernels[0].scratch) == has_scratch


@pytest.mark.parametrize("gpu", [GFX90A, GFX942, GFX1100], ids=str)
def test_floats_on_their_way_to_a_tuple_are_computed_in_pairs(gpu):
    source = f"""{HEAD}%p = getelementptr [2 x <4 x float>], ptr addrspace(1) %in, i32 %lane
        %far = getelementptr <4 x float>, ptr addrspace(1) %p, i32 1
        %x = load <4 x float>, ptr addrspace(1) %p
        %y = load <4 x float>, ptr addrspace(1) %far
        %product = fmul contract <4 x float> %x, %y
        %sum = fadd contract <4 x float> %product, splat (float 1.0)
        %scaled = fmul <4 x float> %sum, splat (float 3.0)
        %r = fadd <4 x float> %scaled, %x
        %q = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %lane
        store <4 x float> %r, ptr addrspace(1) %q{TAIL}"""
    data = np.arange(512, dtype=np.float32).reshape(64, 2, 4)
    out = np.zeros((64, 4), np.float32)
    gpu.run(source, [out, data, np.int32(0)])
    assert (out == (data[:, 0] * data[:, 1] + 1) * 3 + data[:, 0]).all()
    counts = gpu.mnemonics(source)
    assert {counts[f"v_pk_{op}_f32"] for op in ("fma", "mul", "add")} == {2 * (gpu != GFX1100)}


def test_sums_go_round_a_loop_in_pairs():
    source = f"""{HEAD}br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %sums = phi <4 x float> [zeroinitializer, %entry], [%r, %loop]
        %p = getelementptr [64 x <4 x float>], ptr addrspace(1) %in, i32 %i, i32 %lane
        %x = load <4 x float>, ptr addrspace(1) %p
        %s = shufflevector <4 x float> %x, <4 x float> %x, <4 x i32> <i32 2, i32 2, i32 1, i32 1>
        %r = call <4 x float> @llvm.fma(<4 x float> %s, <4 x float> %x, <4 x float> %sums)
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, %n
        br i1 %more, label %loop, label %done
      done:
        %q = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %lane
        store <4 x float> %r, ptr addrspace(1) %q{TAIL}"""
    data = np.arange(768, dtype=np.float32).reshape(3, 64, 4)
    out = np.zeros((64, 4), np.float32)
    GFX942.run(source, [out, data, np.int32(3)])
    assert (out == (data[..., [2, 2, 1, 1]] * data).sum(0)).all()
    counts = GFX942.mnemonics(source)
    assert (counts["v_pk_fma_f32"], counts["v_mov_b32"]) == (2, 0)
