"""Shaders on the simulator: their arguments, results, interpolation, exports and scratch."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX1030, GFX1100, GFX1100_W64, GFX1200, run_tool
from tests.support.shaders import (
    BARE,
    GRAPHICS_GPUS,
    MESA,
    PAL,
    TRIPLES,
    Object,
    export,
    llc,
    llvm_mc,
    under,
)

every_gpu = pytest.mark.parametrize("gpu", GRAPHICS_GPUS, ids=str)
LANES = np.arange(64, dtype=np.int32)
RAMP = LANES.astype(np.float32)
PRIMITIVES = 0x1234


def shade(gpu, source, vgprs, triple=MESA, **keywords):
    binary = gpu.compile(under(triple, source)).binary
    return gcnback.sim.shade(binary, "main", vgprs, wave_size=gpu.wave_size, **keywords)


def instructions(listing, pattern):
    return re.findall(rf"^\t({pattern}.*?)\s*(?:;.*)?$", listing, re.MULTILINE)


@every_gpu
@pytest.mark.parametrize("triple", TRIPLES)
def test_arguments_are_packed_without_padding(gpu, triple):
    source = f"""
    define amdgpu_vs void @main(i32 inreg %pad, ptr addrspace(4) inreg %odd, half inreg %h,
                                ptr addrspace(6) inreg %short, <3 x float> inreg %s,
                                <2 x i16> %pair, double %d, i32 %i) #0 {{
      %at = getelementptr float, ptr addrspace(4) %odd, i32 %i
      %a = load float, ptr addrspace(4) %at
      %b = load float, ptr addrspace(6) %short
      %high = extractelement <2 x i16> %pair, i32 1
      %c0 = uitofp i16 %high to float
      %c1 = fpext half %h to float
      %c = fadd float %c0, %c1
      %d0 = fptrunc double %d to float
      %d1 = extractelement <3 x float> %s, i32 2
      %e = fmul float %d0, %d1
      {export("%a", "%b", "%c", "%e", target=12)}
      ret void
    }}
    attributes #0 = {{ "amdgpu-32bit-address-high-bits"="0x8000" }}"""
    halves = RAMP.astype(np.float64).view(np.uint32)
    vgprs = [LANES << 16 | 9, halves[0::2].copy(), halves[1::2].copy(), LANES[::-1].copy()]
    short = gcnback.sim.Table([np.float32(7)], bits=32)
    sgprs = [None, RAMP * 2, 0x3800, short, None, None, np.float32(3)]
    shaded = shade(gpu, source, vgprs, triple, sgprs=sgprs, address_high=0x8000)
    expected = [RAMP[::-1] * 2, np.full(64, 7), RAMP + 0.5, RAMP * 3]
    np.testing.assert_array_equal(shaded.exports["pos0"].T, expected)


@pytest.mark.parametrize(
    ("attribute", "first"),
    [("", 2), ('"InitialPSInputAddr"="2"', 2), ('"InitialPSInputAddr"="7"', 6)],
)
def test_pixel_inputs_move_down(attribute, first):
    source = f"""
    define amdgpu_ps void @main(<2 x float> %a, <2 x float> %b, <2 x float> %c, <3 x float> %d,
                                <2 x float> %e, <2 x float> %f, <2 x float> %g, float %stipple,
                                float %x, float %y, float %z) {attribute} {{
      %unused = fadd float %y, 1.0
      {export("%x", "%z")}
      ret void
    }}"""
    shaded = shade(GFX1100, source, [None] * first + [RAMP, -RAMP])
    np.testing.assert_array_equal(shaded.exports["mrt0"][:, :2].T, [RAMP, -RAMP])


PART = """
define amdgpu_ps { float, i32, <2 x float>, i64, i32, i32 } @main(i32 inreg %s, i64 inreg %t,
                                                                  float %a, float %b) {
entry:
  %low = fcmp olt float %a, 20.0
  br i1 %low, label %then, label %done
then:
  %q = fdiv float %b, 4.0
  %root = call float @llvm.sqrt.f32(float %q)
  br label %done
done:
  %x = phi float [ %root, %then ], [ %a, %entry ]
  %real = uitofp i32 %s to float
  %bits = bitcast float %real to i32
  %v0 = insertelement <2 x float> poison, float %a, i32 0
  %v = insertelement <2 x float> %v0, float %real, i32 1
  %r0 = insertvalue { float, i32, <2 x float>, i64, i32, i32 }
    { float poison, i32 poison, <2 x float> poison, i64 poison, i32 poison, i32 77 }, float %x, 0
  %r1 = insertvalue { float, i32, <2 x float>, i64, i32, i32 } %r0, i32 %bits, 1
  %r2 = insertvalue { float, i32, <2 x float>, i64, i32, i32 } %r1, <2 x float> %v, 2
  %r3 = insertvalue { float, i32, <2 x float>, i64, i32, i32 } %r2, i64 %t, 3
  ret { float, i32, <2 x float>, i64, i32, i32 } %r3
}
"""


@every_gpu
def test_a_part_returns_integers_in_sgprs_and_floats_in_vgprs(gpu):
    sgprs = [5, np.uint64(9 << 32 | 8)]
    shaded = shade(gpu, PART, [RAMP, 16 * RAMP * RAMP], BARE, sgprs=sgprs, returns=True)
    expected = [np.where(RAMP < 20, 2 * RAMP, RAMP), RAMP, np.full(64, 5)]
    np.testing.assert_allclose(shaded.vgprs[:3].view(np.float32), expected, rtol=1e-6)
    assert list(shaded.sgprs[0, [0, 1, 2, 4]]) == [np.float32(5).view(np.uint32), 8, 9, 77]
    result = gpu.compile(under(BARE, PART))
    assert result.kernels[0].shader.is_part
    assert "s_endpgm" not in result.asm


@every_gpu
def test_a_part_hands_on_its_lanes_and_finished_loads(gpu):
    source = """
    define amdgpu_vs float @main(ptr addrspace(1) inreg %p, i32 %i) {
    entry:
      %at = getelementptr float, ptr addrspace(1) %p, i32 %i
      %odd = trunc i32 %i to i1
      br i1 %odd, label %then, label %done
    then:
      store float 1.0, ptr addrspace(1) %at
      br label %done
    done:
      %x = load float, ptr addrspace(1) %at
      ret float %x
    }"""
    epilog = f"define amdgpu_vs void @main(float %x) {{ {export('%x', target=12)}\n ret void }}"
    first, second = (gpu.compile(under(BARE, part)).asm for part in (source, epilog))
    joined = first.replace("\t.size", second.split("main:\n")[1].split("\t.size")[0] + "\t.size", 1)
    joined = re.sub(r"(0xb128), 0x\w+", r"\1, 0x43", joined)  # registers for both
    binary, data = llvm_mc(gpu, BARE, joined), RAMP.copy()
    shaded = gcnback.sim.shade(binary, "main", [LANES], wave_size=gpu.wave_size, sgprs=[data])
    np.testing.assert_array_equal(shaded.exports["pos0"][:, 0], np.where(LANES & 1, 1, RAMP))


def interpolation(gpu, name, attribute, channel):
    if gpu.processor < "gfx1100" or gpu == GFX900:
        where = f"i32 {channel}, i32 {attribute}, i32 %mask"
        return f"""
        %{name}.1 = call float @llvm.amdgcn.interp.p1(float %i, {where})
        %{name} = call float @llvm.amdgcn.interp.p2(float %{name}.1, float %j, {where})"""
    p = f"float %{name}.p"
    return f"""
    %{name}.p = call float @llvm.amdgcn.lds.param.load(i32 {channel}, i32 {attribute}, i32 %mask)
    %{name}.1 = call float @llvm.amdgcn.interp.inreg.p10({p}, float %i, {p})
    %{name} = call float @llvm.amdgcn.interp.inreg.p2({p}, float %j, float %{name}.1)"""


def weighted(vertices, i, j):
    first, second, third = np.moveaxis(np.repeat(vertices, 4, axis=0), 1, 0)
    return first + i * (second - first) + j * (third - first)


@every_gpu
def test_interpolation_in_partly_covered_quads_and_in_branches(gpu):
    source = f"""
    define amdgpu_ps void @main(i32 inreg %mask, <2 x float> %ij) {{
    entry:
      %i = extractelement <2 x float> %ij, i32 0
      %j = extractelement <2 x float> %ij, i32 1
      {interpolation(gpu, "a", 0, 1)}
      %near = fcmp olt float %i, 0.5
      br i1 %near, label %then, label %done
    then:
      {interpolation(gpu, "first", 2, 3)}
      {interpolation(gpu, "last", 1, 0)}
      %b = fsub float %first, %last
      br label %done
    done:
      %c = phi float [ %b, %then ], [ %j, %entry ]
      {export("%a", "%c")}
      ret void
    }}"""
    random = np.random.default_rng(1)
    i, j = (random.integers(0, 8, (2, 64)) / 8).astype(np.float32)
    attributes = random.integers(-50, 50, (16, 3, 3, 4)).astype(np.float32)
    covered = random.random(64) < 0.6
    inputs = {"sgprs": [PRIMITIVES], "primitive_mask": PRIMITIVES, "attributes": attributes}
    colors = shade(gpu, source, [i, j], coverage=covered, **inputs).exports["mrt0"]
    second = np.where(i < 0.5, weighted(attributes[:, 2, :, 3] - attributes[:, 1, :, 0], i, j), j)
    expected = np.transpose([weighted(attributes[:, 0, :, 1], i, j), second])
    np.testing.assert_array_equal(colors[covered, :2], expected[covered])
    assert len(instructions(gpu.compile(under(MESA, source)).asm, "s_wqm")) <= 2


@pytest.mark.parametrize("gpu", [GFX900, GFX1030], ids=str)
def test_flat_interpolation_sets_m0_once(gpu):
    moves = [
        f"%p{k} = call float @llvm.amdgcn.interp.mov(i32 {k}, i32 2, i32 1, i32 %m)"
        for k in range(3)
    ]
    body = "\n".join([*moves, export("%p0", "%p1", "%p2"), "ret void"])
    source = f"define amdgpu_ps void @main(i32 inreg %m) {{ {body} }}"
    attributes = np.arange(24, dtype=np.float32).reshape(2, 3, 4) ** 2
    inputs = {"sgprs": [PRIMITIVES], "primitive_mask": PRIMITIVES, "attributes": attributes}
    first, second, third = attributes[1, :, 2]
    colors = shade(gpu, source, [], **inputs).exports["mrt0"]
    assert list(colors[5, :3]) == [second - first, third - first, first]
    assert len(instructions(gpu.compile(under(MESA, source)).asm, "s_mov_b32 m0")) == 1


@pytest.mark.parametrize("gpu", [GFX900, GFX1030, GFX1100_W64, GFX1200], ids=str)
@pytest.mark.parametrize("high", [0, 1])
def test_interpolation_of_halves(gpu, high):
    where = f"i32 3, i32 1, i1 {high}, i32 %mask"
    steps = f"""
      %t = call float @llvm.amdgcn.interp.p1.f16(float %i, {where})
      %h = call half @llvm.amdgcn.interp.p2.f16(float %t, float %j, {where})"""
    if gpu not in (GFX900, GFX1030):
        steps = f"""
      %p = call float @llvm.amdgcn.lds.param.load(i32 3, i32 1, i32 %mask)
      %t = call float @llvm.amdgcn.interp.inreg.p10.f16(float %p, float %i, float %p, i1 {high})
      %h = call half @llvm.amdgcn.interp.inreg.p2.f16(float %p, float %j, float %t, i1 {high})"""
    source = f"""
    define amdgpu_ps void @main(i32 inreg %mask, float %i, float %j) {{ {steps}
      %x = fpext half %h to float
      {export("%x")}
      ret void
    }}"""
    random = np.random.default_rng(2)
    i, j = (random.integers(0, 8, (2, 64)) / 8).astype(np.float32)
    attributes = random.integers(-20, 20, (16, 2, 3, 4, 2)).astype(np.float16)
    colors = shade(gpu, source, [i, j], sgprs=[0], attributes=attributes).exports["mrt0"]
    np.testing.assert_array_equal(colors[:, 0], weighted(attributes[:, 1, :, 3, high], i, j))


@pytest.mark.parametrize("gpu", [GFX900, GFX1030], ids=str)
@pytest.mark.parametrize("mode", ["", "call void @llvm.set.rounding(i32 2)"])
def test_interpolation_of_halves_alone_rounds_toward_zero(gpu, mode):
    """Both results lie three quarters of the way from 1024 to the next half."""
    where = "i32 0, i32 0, i1 0, i32 %mask"
    source = f"""
    define amdgpu_ps void @main(i32 inreg %mask, float %i, float %j) {{ {mode}
      %t = call float @llvm.amdgcn.interp.p1.f16(float %i, {where})
      %h = call half @llvm.amdgcn.interp.p2.f16(float %t, float %j, {where})
      %x = fpext half %h to float
      %near = fptrunc float %t to half
      %y = fpext half %near to float
      {export("%x", "%y")}
      ret void
    }}"""
    attributes = np.full((16, 1, 3, 4, 2), 1024, np.float16)
    attributes[:, :, 1] += 1
    weights = [np.full(64, 0.75, np.float32), np.zeros(64, np.float32)]
    colors = shade(gpu, source, weights, sgprs=[0], attributes=attributes).exports["mrt0"]
    assert (colors[:, :2] == [1024, 1025]).all()


@pytest.mark.parametrize("gpu", [GFX900, GFX1030], ids=str)
def test_compressed_export(gpu):
    source = """
    define amdgpu_ps void @main(float %a, float %b) {
      %low = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %a, float %b)
      call void @llvm.amdgcn.exp.compr.v2f16(i32 1, i32 15, <2 x half> %low,
                                             <2 x half> <half 1.0, half 2.0>, i1 true, i1 true)
      ret void
    }"""
    colors = shade(gpu, source, [RAMP, -RAMP]).exports["mrt1"]
    np.testing.assert_array_equal(colors.T, [RAMP, -RAMP, np.full(64, 1), np.full(64, 2)])


@every_gpu
@pytest.mark.parametrize("triple", TRIPLES)
@pytest.mark.parametrize("stage", ["vs", "cs"])
def test_scratch_and_calls(gpu, triple, stage):
    source = f"""
    define internal amdgpu_gfx float @pick(ptr addrspace(5) %p, i32 inreg %k) noinline {{
      %at = getelementptr float, ptr addrspace(5) %p, i32 %k
      %x = load float, ptr addrspace(5) %at
      ret float %x
    }}
    define amdgpu_{stage} void @main(i32 inreg %table, i32 inreg %k, ptr addrspace(1) inreg %out,
                                     i32 %i, float %a) {{
      %stack = alloca [80 x float], addrspace(5)
      %at = getelementptr float, ptr addrspace(5) %stack, i32 %k
      store volatile float %a, ptr addrspace(5) %at
      %x = GET
      %to = getelementptr float, ptr addrspace(1) %out, i32 %i
      store float %x, ptr addrspace(1) %to
      ret void
    }}"""
    for get in (
        "load volatile float, ptr addrspace(5) %at",
        "call amdgpu_gfx float @pick(ptr addrspace(5) %stack, i32 inreg %k)",
    ):
        out = np.zeros(64, np.float32)
        shade(gpu, source.replace("GET", get), [LANES, RAMP], triple, sgprs=[None, 70, out])
        np.testing.assert_array_equal(out, RAMP)


GFX_CALLEE = """
define amdgpu_gfx <40 x i32> @callee(<27 x i32> inreg %s, <33 x i32> %v) noinline {
  call void asm sideeffect "s_mov_b32 s5, 0\\0As_mov_b32 s28, 0\\0As_mov_b32 s73, 0",
                           "~{s5},~{s28},~{s73}"()
  %a = call i32 @llvm.vector.reduce.add(<27 x i32> %s)
  %b = call i32 @llvm.vector.reduce.xor(<33 x i32> %v)
  %r0 = insertelement <40 x i32> zeroinitializer, i32 %a, i32 1
  %r = insertelement <40 x i32> %r0, i32 %b, i32 39
  ret <40 x i32> %r
}"""
GFX_CALLER = f"""
define amdgpu_cs void @main(ptr addrspace(1) inreg %out, i32 inreg %n, i32 %i) {{
  %s = insertelement <27 x i32> <{", ".join(f"i32 {k * k}" for k in range(27))}>, i32 %n, i32 1
  %v = insertelement <33 x i32> <{", ".join(f"i32 {k << 8}" for k in range(33))}>, i32 %i, i32 0
  %first = call amdgpu_gfx <40 x i32> @callee(<27 x i32> inreg %s, <33 x i32> %v)
  %again = call amdgpu_gfx <40 x i32> @callee(<27 x i32> inreg %s, <33 x i32> %v)
  %a = extractelement <40 x i32> %again, i32 1
  %b = extractelement <40 x i32> %first, i32 39
  %sum = sub i32 %a, %b
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %sum, ptr addrspace(1) %to
  ret void
}}"""


def with_body_of(name, listing, donor):
    """The listing, with one function's instructions from another."""
    pattern = rf"(?s)^{name}:.*?(?=^\t\.size|^\.Lfunc_end)"
    body = re.search(pattern, donor, re.MULTILINE)[0].replace(".LBB", ".Lother")
    return re.sub(pattern, lambda _: body, listing, count=1, flags=re.MULTILINE)


@pytest.mark.parametrize("gpu", [GFX900, GFX1100], ids=str)
@pytest.mark.parametrize("from_llvm", [None, "callee", "main"])
def test_amdgpu_gfx_works_with_llvms_code(gpu, from_llvm):
    source = under(BARE, GFX_CALLEE.replace("define", "define hidden") + GFX_CALLER)
    listing = gpu.compile(source).asm
    if from_llvm:
        flags = f"-mtriple={BARE}", f"-mcpu={gpu.processor}", "-enable-ipra=false"
        listing = with_body_of(from_llvm, listing, run_tool("llc", *flags, stdin=source).decode())
        listing = re.sub(r"(0xb848), (0x\w+)", lambda m: f"{m[1]}, {int(m[2], 0) | 0x31F}", listing)
        listing = re.sub(r"(0xb860), 0x\w+", r"\1, 0x100000", listing)
    out = np.zeros(64, np.int32)
    binary = llvm_mc(gpu, BARE, listing)
    gcnback.sim.shade(binary, "main", [LANES], wave_size=gpu.wave_size, sgprs=[out, 1001])
    np.testing.assert_array_equal(out, sum(k * k for k in range(27)) + 1000 - (32 << 8 ^ LANES))


def test_mesas_barrier_hides_a_value_and_costs_nothing():
    source = f"""
    define amdgpu_ps void @main(float %a) {{
      %zero = call float asm sideeffect "; 1", "=v,0"(float 0.0)
      %same = call float asm sideeffect "; 2", "=v,0"(float %a)
      %x = fmul fast float %same, %zero
      {export("%x", "%same")}
      ret void
    }}"""
    colors = shade(GFX1100, source, [RAMP]).exports["mrt0"]
    np.testing.assert_array_equal(colors[:, :2].T, [0 * RAMP, RAMP])
    assert GFX1100.mnemonics(under(MESA, source))["v_mul_f32"] == 1
    assert "inline_asm" not in GFX1100.after("select", under(MESA, source)).text


def test_messages_carry_m0():
    source = """
    define amdgpu_gs void @main(i32 inreg %wave) {
      call void @llvm.amdgcn.s.sendmsg(i32 34, i32 %wave)
      call void @llvm.amdgcn.s.sendmsg(i32 9, i32 4099)
      call void @llvm.amdgcn.s.sendmsg(i32 3, i32 %wave)
      ret void
    }"""
    assert shade(GFX900, source, [], sgprs=[7]).messages == [(0, 34, 7), (0, 9, 4099), (0, 3, 7)]


def test_workgroup_ids_of_a_compute_shader():
    source = """
    define amdgpu_cs void @main(ptr addrspace(1) inreg %out) {
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %to = getelementptr i32, ptr addrspace(1) %out, i32 %group
      store i32 %group, ptr addrspace(1) %to
      ret void
    }"""
    out = np.full(2, -1, np.int32)
    shade(GFX1200, source, [LANES], PAL, sgprs=[out])
    assert list(out) == [0, 1]
    with pytest.raises(gcnback.Unsupported, match="pass them as arguments"):
        GFX1100.compile(under(PAL, source))


ORDERED = """call i32 @llvm.amdgcn.ds.ordered.{}(
  ptr addrspace(2) %gds, i32 %v, i32 0, i32 0, i1 false, i32 {}, i1 true, i1 {})"""


@pytest.mark.parametrize(
    ("gpu", "call", "mnemonic"),
    [
        (GFX900, "%x = " + ORDERED.format("add", 1, "true"), "ds_ordered"),
        (GFX1030, "%x = " + ORDERED.format("swap", 4 << 24 | 5, "false"), "ds_ordered"),
        (GFX1100, "%x = " + ORDERED.format("add", 1 << 24, "true"), "ds_ordered"),
        (GFX900, "%x = atomicrmw add ptr addrspace(2) %gds, i32 %v monotonic", "ds_add"),
        (GFX1100, "%x = call i32 @llvm.amdgcn.s.sendmsg.rtn.i32(i32 128)", "s_sendmsg_rtn"),
        (GFX1100, "call void @llvm.amdgcn.s.wait.event.export.ready()", "s_wait_event"),
        (GFX1200, "call void @llvm.amdgcn.s.wait.event.export.ready()", "s_wait_event"),
        (
            GFX1100,
            "call void @llvm.amdgcn.exp.row.i32("
            "i32 13, i32 5, i32 %v, i32 0, i32 %v, i32 0, i1 true, i32 %row)",
            "exp",
        ),
    ],
)
def test_what_the_simulator_lacks_is_encoded_as_by_llvm(gpu, call, mnemonic):
    """But for the registers."""
    use = "store i32 %x, ptr addrspace(3) null" if "%x" in call else ""
    source = under(
        MESA,
        "define amdgpu_gs void @main(ptr addrspace(2) inreg %gds, i32 inreg %row, i32 %v)"
        f'"amdgpu-gds-size"="256" {{ {call}\n {use}\n ret void }}',
    )
    shown = []
    for binary in (gpu.compile(source).binary, llc(gpu, source)):
        words = " ".join(f"{byte:#x}" for byte in Object(binary).section(".text"))
        flags = "-triple=amdgcn", f"-mcpu={gpu.processor}", "-disassemble"
        listing = run_tool("llvm-mc", *flags, stdin=words).decode().replace("movk_i32", "mov_b32")
        listing = re.sub(r"(s\d+), (0x\w+)\n\ts_mov_b32 m0, \1", r"m0, \2", listing)
        lines = instructions(listing, f"(?:{mnemonic}|s_mov_b32 m0)")
        shown.append([re.sub(r"\bv\d+", "v", line) for line in lines])
    assert shown[0] == shown[1] != []


@pytest.mark.parametrize(
    ("gpu", "source", "message"),
    [
        (GFX900, "void @f(<45 x i32> inreg %a) {", "must fit in 44 SGPRs"),
        (GFX900, "void @f(ptr addrspace(5) byval(i32) %a) {", "cannot be 'byval'"),
        (GFX900, 'void @f() "InitialPSInputAddr"="many" {', "must be a number"),
        (GFX900, f"void @f() {{ {export('0.0', target=64)}", "must be from 0 to 63"),
        (
            GFX900,
            "void @f() { call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 0)",
            "lacks",
        ),
        (
            GFX1100,
            "void @f() { call float @llvm.amdgcn.interp.mov(i32 0, i32 0, i32 0, i32 0)",
            "lacks",
        ),
        (
            GFX1100,
            "void @f() { call float @llvm.amdgcn.lds.param.load(i32 4, i32 0, i32 0)",
            "0 to 3",
        ),
        (GFX1100, "void @f(ptr %p) { call void %p()\n call amdgpu_gfx void %p()", "C convention"),
        (GFX1100, "void @f(ptr %p) { call amdgpu_gfx void %p()\n call void %p()", "C convention"),
    ],
)
def test_refusals(gpu, source, message):
    with pytest.raises(gcnback.CompileError, match=message):
        gpu.compile(under(MESA, f"define amdgpu_ps {source}\n ret void }}"))


@every_gpu
def test_a_flat_pointer_to_the_stack_works_or_is_refused(gpu):
    source = """
    define amdgpu_ps void @main(float %x) {
      %slot = alloca float, addrspace(5)
      %flat = addrspacecast ptr addrspace(5) %slot to ptr
      store volatile float %x, ptr %flat
      %y = load volatile float, ptr %flat
      call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %y, float poison, float poison,
                                     float poison, i1 true, i1 true)
      ret void
    }"""
    if gpu.processor in ("gfx900", "gfx1030"):
        with pytest.raises(gcnback.Unsupported, match="flat pointer to the stack"):
            gpu.compile(under(MESA, source), opt_level=0)
        return
    binary = gpu.compile(under(MESA, source), opt_level=0).binary
    covered = np.ones(64, bool)
    shaded = gcnback.sim.shade(binary, "main", [RAMP], covered, wave_size=gpu.wave_size)
    assert np.array_equal(shaded.exports["mrt0"][:, 0], RAMP)
