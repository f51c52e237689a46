"""The rarer intrinsics of the target. Those that the simulator cannot run are held against llc."""

import re
import struct

import numpy as np
import pytest

import gcnback
from tests.support import (
    GFX90A,
    GFX900,
    GFX942,
    GFX1010,
    GFX1030,
    GFX1100,
    GFX1200,
    Gpu,
    Snippet,
    run_tool,
)
from tests.support.buffers import kernel, results, words
from tests.support.reading import kernel as plain_kernel
from tests.support.reading import signed, written
from tests.support.shaders import MESA, PAL, under

LANES = np.arange(64, dtype=np.uint32)
ZERO = np.uint32(0)
LDS = "@counter = addrspace(3) global [3 x i32] poison\n"


@pytest.mark.parametrize("type_", ["i32", "i64"])
def test_a_shuffle_reaches_every_lane(every_gpu, type_):
    """A third of the lanes are off, and no lane reads one of those."""
    size = every_gpu.wave_size
    body = f"""%third = urem i32 %lane, 3
      %on = icmp ne i32 %third, 0
      br i1 %on, label %shuffle, label %done
    shuffle:
      %source = getelementptr i32, ptr addrspace(1) %sources, i32 %lane
      %from = load i32, ptr addrspace(1) %source
      %own = getelementptr {type_}, ptr addrspace(1) %data, i32 %lane
      %x = load {type_}, ptr addrspace(1) %own
      %y = call {type_} @llvm.amdgcn.wave.shuffle({type_} %x, i32 %from)
      store {type_} %y, ptr addrspace(1) %own
      br label %done
    done:"""
    on = LANES[:size][LANES[:size] % 3 != 0]
    sources = np.random.default_rng(1).choice(on, size)
    data = words(size * int(type_[1:]) // 32).reshape(size, -1)
    expected = data.copy()
    expected[on] = data[sources[on]]
    source = kernel("ptr addrspace(1) %sources, ptr addrspace(1) %data", body)
    every_gpu.run(source, [LANES.copy(), sources, data], block=size)
    assert (data == expected).all()


@pytest.mark.parametrize("type_", ["float", "double"])
@pytest.mark.parametrize(
    ("name", "reduce"), [("fadd", sum), ("fsub", lambda x: -sum(x)), ("fmin", min), ("fmax", max)]
)
def test_float_reductions(gpu, type_, name, reduce):
    body = f"""%less = sub i32 %lane, 5
      %x = sitofp i32 %less to {type_}
      %y = call {type_} @llvm.amdgcn.wave.reduce.{name}({type_} %x, i32 0)
      %r = fptosi {type_} %y to i32"""
    waves = np.arange(-5, 59).reshape(-1, gpu.wave_size)
    expected = np.repeat([reduce(wave) for wave in waves], gpu.wave_size)
    assert (results(gpu, kernel("i32 %n", body), ZERO).view(np.int32) == expected).all()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("i64 @llvm.amdgcn.s.bitreplicate(i32 %n)", 0xC0C3),
        ("i64 @llvm.amdgcn.s.quadmask(i64 %wide)", 0x300),
        ("i32 @llvm.amdgcn.s.quadmask(i32 %n)", 3),
        ("i64 @llvm.amdgcn.s.wqm(i64 %wide)", 0xFF << 32),
        ("i64 @llvm.amdgcn.qsad.pk.u16.u8(i64 %wide, i32 %n, i64 1)", 0x0112_0112_0112_008A),
        ("i64 @llvm.amdgcn.mqsad.pk.u16.u8(i64 %wide, i32 %n, i64 1)", 0x0089_0089_0089_008A),
        ("i32 @llvm.amdgcn.groupstaticsize()", 12),
        ('i64 @llvm.read_register(metadata !{!"exec"})', 1),
        ("i32 @llvm.read_volatile_register(metadata !0)", 0),
    ],
)
def test_scalars(gpu, call, expected):
    body = f"""store volatile i32 0, ptr addrspace(3) @counter
      %r = call {call}
      store {call.split()[0]} %r, ptr addrspace(1) %out"""
    source = plain_kernel(body, ", i32 %n, i64 %wide", LDS, '!0 = !{!"exec_hi"}')
    assert written(gpu, source, 8, np.uint32(0x89), np.uint64(0x89 << 32)) == struct.pack(
        "Q", expected
    )


def test_wide_sums_of_differences(gpu):
    body = """%r = call <4 x i32> @llvm.amdgcn.mqsad.u32.u8(
        i64 %bytes, i32 5, <4 x i32> <i32 100000, i32 0, i32 0, i32 1>)
      store <4 x i32> %r, ptr addrspace(1) %out"""
    data = written(gpu, plain_kernel(body, ", i64 %bytes"), 16, np.uint64(0x09_07_02_01))
    assert struct.unpack("4I", data) == (100004, 3, 2, 5)


def test_registers_by_name_in_text_and_bitcode():
    body = """call void @llvm.write_register.i32(metadata !0, i32 %n)
      %r = call i32 @llvm.read_register.i32(metadata !0)"""
    source = kernel("i32 %n", body) + '\n!0 = !{!"m0"}'
    assert (results(GFX942, source, np.uint32(77)) == 77).all()
    bitcode = run_tool("llvm-as", stdin=source)
    assert gcnback.compile(bitcode, "gfx942").asm == gcnback.compile(source, "gfx942").asm
    with pytest.raises(gcnback.CompileError, match="names no register of 32 bits"):
        GFX942.compile(source.replace("m0", "exec"))


@pytest.mark.parametrize(
    ("flush", "restore"),
    [
        ("@llvm.amdgcn.s.setreg(i32 2305, i32 0)", "@llvm.set.fpmode(i32 %mode)"),
        ("@llvm.set.fpmode(i32 %flushing)", "@llvm.set.fpenv(i64 %environment)"),
        (
            'asm sideeffect "s_setreg_imm32_b32 hwreg(1, 4, 2), 0", ""()',
            "@llvm.set.fpmode(i32 %mode)",
        ),
    ],
)
def test_the_denormal_mode_can_change(gpu, flush, restore):
    body = f"""%mode = call i32 @llvm.get.fpmode()
      %environment = call i64 @llvm.get.fpenv()
      %flushing = and i32 %mode, -49
      %before = fmul float %x, 0.5
      call void {flush}
      %during = fmul float %x, 0.5
      call void {restore}
      %after = fdiv float %x, 2.0
      %first = fadd float %before, %during
      %r = fadd float %first, %after"""
    gpu.check(Snippet(body, "float", x="float"), lambda x: x, x=[2.0**-126])


def test_append_and_consume_count_the_lanes(every_gpu):
    body = """store volatile i32 100, ptr addrspace(3) @counter
      %a = call i32 @llvm.amdgcn.ds.append(ptr addrspace(3) @counter, i1 false)
      %b = call i32 @llvm.amdgcn.ds.append(ptr addrspace(3) @counter, i1 false)
      %c = call i32 @llvm.amdgcn.ds.consume(ptr addrspace(3) @counter, i1 false)
      %d = load i32, ptr addrspace(3) @counter
      %r = add i32 %c, %d"""
    out = np.zeros(7, np.uint32)
    every_gpu.run(LDS + kernel("i32 %n", body), [out, ZERO], block=7)
    assert (out == 114 + 107).all()


def test_the_registers_of_transform_feedback():
    body = """%a = call i64 @llvm.amdgcn.ds.add.gs.reg.rtn(i32 %n, i32 32)
      %b = call i64 @llvm.amdgcn.ds.add.gs.reg.rtn(i32 %n, i32 32)
      %c = call i32 @llvm.amdgcn.ds.sub.gs.reg.rtn(i32 %n, i32 0)
      %r = call i64 @llvm.amdgcn.ds.sub.gs.reg.rtn(i32 1, i32 32)
      store i64 %r, ptr addrspace(1) %out"""
    data = written(GFX1100, plain_kernel(body, ", i32 %n"), 8, np.uint32(3 << 30))
    assert data == struct.pack("Q", 3 << 31)


def test_one_wave_is_first_at_the_barrier():
    body = """%first = call i1 @llvm.amdgcn.s.barrier.signal.isfirst(i32 -1)
      call void @llvm.amdgcn.s.barrier.wait(i16 -1)
      %r = zext i1 %first to i32"""
    assert results(GFX1200, kernel("i32 %n", body), ZERO).sum() == 32


def test_a_relocated_constant_is_an_undefined_symbol(tmp_path):
    source = """define amdgpu_ps float @main() {
      %a = call i32 @llvm.amdgcn.reloc.constant(metadata !0)
      %b = call i32 @llvm.amdgcn.reloc.constant(metadata !{!"offset"})
      %sum = add i32 %a, %b
      %r = bitcast i32 %sum to float
      ret float %r
    }
    !0 = !{!"offset"}"""
    (tmp_path / "shader.o").write_bytes(GFX1030.compile(under(PAL, source)).binary)
    relocations = run_tool("llvm-readelf", "-r", tmp_path / "shader.o").decode()
    assert re.search(r"R_AMDGPU_ABS32\w* +0+ offset", relocations)


# Against llc

RAY = "float %f, <3 x float> %o"
HITS = "{ <10 x i32>, <3 x float>, <3 x float> }"
BARRIER = "ptr addrspace(3) @barrier"
PARAMETERS = (
    "<4 x i32> inreg %d, i32 inreg %s, ptr addrspace(1) inreg %p, ptr addrspace(1) %out, i32 %n, "
    f"i64 %wide, {RAY}, <3 x float> %v, <3 x half> %h, <4 x i32> %four, <8 x i32> %eight"
)
FLOAT_RAY = f"{RAY}, <3 x float> %v, <3 x float> %o, <4 x i32> %d)"
HALF_RAY = f"{RAY}, <3 x half> %h, <3 x half> %h, <4 x i32> %d)"
MOVED_RAY = "i64 %wide, float %f, i8 7, <3 x float> %o, <3 x float> %v"
WITH_RAYS, WITH_GWS = (GFX1030, GFX1100, GFX1200), (GFX900, GFX90A, GFX1030, GFX1100)

# Each call, the instruction that it stands for, and some processors that have it.
CALLS = [
    *(
        (f"<4 x i32> @image.bvh.intersect.ray({node}, {ray}", "image_bvh", WITH_RAYS)
        for node in ("i32 %n", "i64 %wide")
        for ray in (FLOAT_RAY, HALF_RAY, FLOAT_RAY.replace("%d", "%four"))
    ),
    (f"{HITS} @image.bvh8.intersect.ray({MOVED_RAY}, i32 %n, <4 x i32> %d)", "image_", [GFX1200]),
    (
        f"{HITS} @image.bvh.dual.intersect.ray({MOVED_RAY}, "
        "<2 x i32> splat (i32 1), <4 x i32> %four)",
        "image_",
        [GFX1200],
    ),
    ("{ i32, i32 } @ds.bvh.stack.rtn(i32 %n, i32 %s, <4 x i32> %four, i32 8)", "ds_", [GFX1100]),
    *(
        (
            f"{{ {top}, i32 }} @ds.bvh.stack.{name}.rtn(i32 %n, i32 %s, {nodes}, i32 8)",
            "ds_",
            [GFX1200],
        )
        for top, name, nodes in [
            ("i32", "push4.pop1", "<4 x i32> %four"),
            ("i32", "push8.pop1", "<8 x i32> %eight"),
            ("i64", "push8.pop2", "<8 x i32> %eight"),
        ]
    ),
    (
        "<2 x float> @image.msaa.load.x.2dmsaa(i32 3, i32 %n, i32 %n, i32 %s, "
        "<8 x i32> %eight, i32 0, i32 0)",
        "image_",
        [GFX1030],
    ),
    *(
        (f"void @ds.gws.{name}(i32 %n, i32 3)", "ds_", WITH_GWS)
        for name in ("init", "barrier", "sema.br")
    ),
    *((f"void @ds.gws.sema.{name}(i32 %n)", "ds_", WITH_GWS) for name in ("v", "p", "release.all")),
    (
        "i64 @global.atomic.ordered.add.b64(ptr addrspace(1) %out, i64 %wide)",
        "global_at",
        [GFX1200],
    ),
    ("float @global.atomic.fmin.num(ptr addrspace(1) %out, float %f)", "global_at", [GFX1200]),
    ("float @fmad.ftz(float %f, float %f, float %f)", "v_ma[dc]_f", [GFX900]),
    ("i32 @s.get.waveid.in.workgroup()", "s_get_wave", [GFX1010]),
    ("i32 @pops.exiting.wave.id()", "s_mov_b32(?=.*pops)", [GFX900, GFX1030]),
    ("void @s.prefetch.data(ptr addrspace(1) %p, i32 %n)", "s_prefetch", [GFX1200]),
    ("void @s.sleep.var(i32 %n)", "s_sleep", [GFX1200]),
    ("void @s.ttracedata(i32 %n)", "s_ttrace", [GFX900, GFX1200]),
    ("void @s.ttracedata.imm(i16 9)", "s_ttrace", [GFX1100]),
    ("void @s.incperflevel(i32 2)", "s_incperf", [GFX942]),
    ("void @s.dcache.wb.vol()", "s_dcache", [GFX900]),
    ("void @buffer.wbinvl1.vol()", "buffer_", [GFX900]),
]


def shader(call):
    result = call.partition(" @")[0]
    call = call.replace("@", "@llvm.amdgcn.", 1)
    body = f"%r = call {call}\nstore {result} %r, ptr addrspace(1) %out"
    body = f"call {call}" if result == "void" else body
    return under(MESA, f"define amdgpu_cs void @main({PARAMETERS}) {{\n{body}\nret void\n}}")


def shape_of(code, start):
    """The instruction with its modifiers, and how many registers of each file it names."""
    line = re.search(rf"^\s+({start}[^\n;]*)", code, re.MULTILINE)[1].replace("v_mac", "v_mad")
    registers = re.findall(r"\b([sv])(?:(\d+)|\[(\d+):(\d+)\])", line)
    files = "".join(file * (1 if one else int(b) - int(a) + 1) for file, one, a, b in registers)
    modifiers = re.findall(r"offset:\d+|dmask:\w+|th:\w+|\b(?:gds|a16|m0)\b", line)
    return line.split()[0].removesuffix("_e32"), files.count("s"), modifiers


@pytest.mark.parametrize(
    ("gpu", "call", "start"), [(gpu, *row[:2]) for row in CALLS for gpu in row[2]], ids=str
)
def test_the_instruction_is_that_of_llc(gpu, call, start):
    source = shader(call)
    theirs = run_tool("llc", f"-mcpu={gpu.processor}", stdin=source).decode()
    assert shape_of(gpu.compile(source).asm, start) == shape_of(theirs, start)


def test_the_data_of_a_global_wave_sync_is_in_an_even_register():
    source = """define amdgpu_cs void @main(i32 %even, i32 %odd) {
      call void @llvm.amdgcn.ds.gws.init(i32 %odd, i32 0)
      ret void
    }"""
    code = GFX90A.compile(under(MESA, source)).asm
    assert re.search(r"v_swap_b32 v0, v1\n(.*\n)*\s*ds_gws_init v0 gds\n(.*\n)+\s*v_swap", code)


def test_named_barriers_in_text_and_bitcode():
    body = f"""call void @llvm.amdgcn.s.barrier.init({BARRIER}, i32 3)
      call void @llvm.amdgcn.s.barrier.join({BARRIER})
      call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @second, i32 2)
      call void @llvm.amdgcn.s.barrier.wait(i16 1)
      call void @llvm.amdgcn.s.barrier.leave(i16 1)
      %r = call i32 @llvm.amdgcn.s.get.named.barrier.state({BARRIER})"""
    variable = '@{} = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison\n'
    source = variable.format("barrier") + variable.format("second") + kernel("i32 %n", body)
    result = GFX1200.compile(source)
    assert re.findall(r"s_barrier_(\w+)", result.asm) == ["init", "join", "signal", "wait", "leave"]
    assert "0x30001" in result.asm and "0x20002" in result.asm
    assert "group_segment_fixed_size 0" in result.asm
    assert gcnback.compile(run_tool("llvm-as", stdin=source), "gfx1200").asm == result.asm


@pytest.mark.parametrize("sign", "ui")
def test_the_wide_product_of_24_bits(gpu, sign):
    def low(x):
        return signed(x & 0xFFFFFF, 24) if sign == "i" else x & 0xFFFFFF

    call = f"%r = call i64 @llvm.amdgcn.mul.{sign}24(i32 %a, i32 %b)"
    gpu.check(Snippet(call, "i64", a="i32", b="uniform i32"), lambda a, b: low(a) * low(b))


def test_a_kernel_has_an_address(gpu):
    body = """%here = call i64 @llvm.amdgcn.s.getpc()
      %r = sub i64 %here, ptrtoint (ptr @k to i64)
      store i64 %r, ptr addrspace(1) %out"""
    assert 0 < struct.unpack("q", written(gpu, plain_kernel(body), 8))[0] < 64


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("rcp.legacy", {0.0: 0.0, 4.0: 0.25}),
        ("rsq.legacy", {0.0: 0.0, 4.0: 0.5}),
        ("log.clamp", {0.0: np.finfo(np.float32).min, 4.0: 2.0, np.inf: np.inf}),
    ],
)
def test_the_oldest_processors_have_arithmetic_without_infinities(name, results):
    snippet = Snippet(f"%r = call float @llvm.amdgcn.{name}(float %x)", "float", x="float")
    Gpu("gfx700", 64).check(snippet, lambda x: results[float(x)], x=list(results))
    with pytest.raises(gcnback.CompileError, match="gfx900 lacks"):
        GFX900.compile(snippet)
