"""What GCN 1 to 3 and CDNA 1 lack, and how the code does without it."""

import re

import numpy as np
import pytest

import gcnback
from gcnback import sim
from tests.support import GFX600, GFX700, GFX803, GFX908, Gpu, Snippet
from tests.support.machine_code import assemble, section

OLDER = [GFX600, GFX700, GFX803]
older = pytest.mark.parametrize("gpu", OLDER, ids=str)
LANE = "%i = call i32 @llvm.amdgcn.workitem.id.x()"


def kernel(body, parameters="ptr addrspace(1) %p", rest=""):
    return f"define amdgpu_kernel void @k({parameters}) {{\n{LANE}\n{body}\nret void\n}}\n{rest}"


def check_with_both_compilers(gpu, source, data, wanted, *more, with_llvm=True):
    """LLVM's code shows that the simulator is right, and llvm-mc that the listing is."""
    result = gpu.compile(source)
    for binary in (result.binary, gpu.llc(source)) if with_llvm else (result.binary,):
        array = data.copy()
        sim.launch(binary, "k", block=(64,), args=[array, *more])
        np.testing.assert_array_equal(array, wanted)
    if "s_getpc" not in result.asm:
        code = section(assemble(gpu, result.asm), ".text")
        assert section(result.binary, ".text").startswith(code)


@older
@pytest.mark.parametrize("distance", [0, 4, 1020, 1024, 4092, 4096, 0x12344, -8])
@pytest.mark.parametrize("index", ["%i", "%n"])
def test_loads_at_any_distance(gpu, distance, index):
    source = kernel(
        f"""%row = getelementptr i32, ptr addrspace(4) %q, i32 {index}
        %at = getelementptr i8, ptr addrspace(4) %row, i64 {distance + 8}
        %x = load i32, ptr addrspace(4) %at
        %to = getelementptr i32, ptr addrspace(1) %p, i32 %i
        store i32 %x, ptr addrspace(1) %to""",
        "ptr addrspace(1) %p, ptr addrspace(4) %q, i32 %n",
    )
    table = np.arange(0x5000, dtype=np.uint32)
    wanted = (np.arange(64) if index == "%i" else np.full(64, 3)) + distance // 4 + 2
    check_with_both_compilers(gpu, source, np.zeros(64, np.uint32), wanted, table, np.int32(3))


@older
def test_an_argument_beyond_the_reach_of_an_offset(gpu):
    source = kernel(
        "store i32 %n, ptr addrspace(1) %p", "ptr addrspace(1) %p, [300 x i32] %gap, i32 %n"
    )
    check_with_both_compilers(gpu, source, np.zeros(1, np.uint32), [7], bytes(1200), np.int32(7))


@older
@pytest.mark.parametrize("space", [1, 3])
@pytest.mark.parametrize("alignment", [1, 2, 4, 16])
def test_three_dwords_at_each_alignment(gpu, space, alignment):
    base = "%p" if space == 1 else "@lds"
    source = kernel(
        f"""%own = getelementptr [32 x i8], ptr addrspace(1) %p, i32 %i
        %x = load <3 x i32>, ptr addrspace(1) %own, align 16
        %at = getelementptr [32 x i8], ptr addrspace({space}) {base}, i32 %i, i32 {alignment}
        store volatile <3 x i32> %x, ptr addrspace({space}) %at, align {alignment}
        %y = load volatile <3 x i32>, ptr addrspace({space}) %at, align {alignment}
        store <3 x i32> %y, ptr addrspace(1) %own, align 16
        %rest = getelementptr i8, ptr addrspace(1) %own, i32 12
        store <5 x i32> zeroinitializer, ptr addrspace(1) %rest, align 4""",
        rest="@lds = addrspace(3) global [2048 x i8] poison, align 16",
    )
    data = np.arange(64 * 8, dtype=np.uint32).reshape(64, 8) * 0x01020305
    is_sound = (gpu, space) != (GFX600, 1) or alignment >= 4  # LLVM 22 leaves a pair unsplit.
    check_with_both_compilers(gpu, source, data, data * (np.arange(8) < 3), with_llvm=is_sound)


THROUGH_FLAT = kernel(
    """%slot = alloca <2 x i32>, addrspace(5)
    %own = getelementptr <2 x i32>, ptr addrspace(3) @lds, i32 %i
    call void @fill(ptr addrspace(5) %slot, ptr addrspace(3) %own, i32 %i)
    %x = load <2 x i32>, ptr addrspace(5) %slot
    %y = load <2 x i32>, ptr addrspace(3) %own
    %sum = add <2 x i32> %x, %y
    %to = getelementptr <2 x i32>, ptr addrspace(1) %p, i32 %i
    store <2 x i32> %sum, ptr addrspace(1) %to""",
    rest="""@lds = addrspace(3) global [64 x <2 x i32>] poison
    define void @fill(ptr addrspace(5) %slot, ptr addrspace(3) %own, i32 %i) noinline {
      %a = addrspacecast ptr addrspace(5) %slot to ptr
      %b = addrspacecast ptr addrspace(3) %own to ptr
      %is_odd = trunc i32 %i to i1
      %first = select i1 %is_odd, ptr %a, ptr %b
      %second = select i1 %is_odd, ptr %b, ptr %a
      store <2 x i32> <i32 1, i32 2>, ptr %first
      store <2 x i32> <i32 10, i32 20>, ptr %second
      ret void
    }
    ; With later versions, LLVM 22 looks for the apertures at a null pointer.
    !llvm.module.flags = !{!0}
    !0 = !{i32 1, !"amdhsa_code_object_version", i32 400}""",
)


@pytest.mark.parametrize("gpu", [GFX700, GFX803, Gpu("gfx802", 64), Gpu("gfx810", 64)], ids=str)
def test_a_function_finds_the_apertures_in_the_queue(gpu):
    data = np.zeros((64, 2), np.uint32)
    check_with_both_compilers(gpu, THROUGH_FLAT, data, data + np.uint32([11, 22]))


def test_gfx6_has_no_flat_pointer_to_lds_or_the_stack():
    with pytest.raises(gcnback.Unsupported, match="gfx600 has no flat addresses"):
        GFX600.compile(THROUGH_FLAT)


@older
def test_m0_is_opened_once_unless_something_else_needs_it(gpu):
    store = "store volatile i32 %i, ptr addrspace(3) @lds\n"
    message = "call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %n)\n"
    for body, count in ((store * 2, 1), (store + message + store, 2), (message, 0)):
        source = kernel(body, "i32 %n", "@lds = addrspace(3) global i32 poison")
        assert gpu.compile(source).asm.count("s_mov_b32 m0, -1") == count


@older
def test_the_trap_handler_is_given_the_queue(gpu):
    listing = gpu.compile(kernel("call void @llvm.trap()", "")).asm
    assert re.search(r"s_mov_b64 s\[0:1\], s\[4:5\]\s+s_trap 2", listing)
    assert "user_sgpr_queue_ptr 1" in listing


@older
def test_the_inverse_of_two_pi_is_inline_only_from_gfx8(gpu):
    snippet = Snippet("%r = fmul float %a, 0x3FC45F3060000000", "float", a="float")
    gpu.check(snippet)
    assert ("0.15915494" in gpu.compile(snippet).asm) == (gpu == GFX803)


@older
def test_a_product_and_a_sum_fuse_only_where_that_is_faster(gpu):
    body = "%r = call float @llvm.fmuladd.f32(float %a, float %a, float %b)"
    counts = gpu.mnemonics(Snippet(body, "float", a="float", b="float"))
    assert counts["v_fma_f32"] == (gpu == GFX600)


@older
def test_canonicalize_flushes(gpu):
    source = kernel(
        """%x = load float, ptr addrspace(1) %p
        %y = call float @llvm.canonicalize.f32(float %x)
        store float %y, ptr addrspace(1) %p"""
    ).replace(") {", ') "denormal-fp-math-f32"="preserve-sign" {', 1)
    check_with_both_compilers(gpu, source, np.uint32([1]), [0])
    assert gpu.mnemonics(source)["v_mul_f32"]


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "rint", "round"])
def test_gfx6_rounds_doubles_without_instructions(name):
    snippet = Snippet(f"%r = call double @llvm.{name}.f64(double %a)", "double", a="double")
    GFX600.check(snippet)
    GFX600.check(snippet, a=[-0.5, 0.5, 1.5, -2.5, 2**51 + 0.5, 2.0**52 - 0.5, 2.0**52 + 1, 1e300])


@pytest.mark.parametrize("mask", [1 << bit for bit in range(10)])
def test_the_class_of_a_half_without_instructions(mask):
    body = f"%c = call i1 @llvm.is.fpclass.f16(half %h, i32 {mask})\n%r = zext i1 %c to i32"
    snippet = Snippet(f"%h = bitcast i16 %a to half\n{body}", "i32", a="i16")
    patterns = [0x7C01, 0x7E00, 0xFC00, 0x8400, 0x83FF, 0x8000, 0, 1, 0x7BFF, 0x7C00]
    GFX700.check(snippet, lambda a: mask >> patterns.index(a % 2**16) & 1, a=patterns)


@pytest.mark.parametrize("processor", ["gfx802", "gfx805"])
def test_a_wave_that_must_have_96_sgprs_gets_them(processor):
    assert ".sgpr_count: 96" in re.sub(" +", " ", Gpu(processor, 64).compile(kernel("")).asm)


def test_the_coordinate_outlives_the_result_with_sixteen_banks():
    source = """define amdgpu_ps float @main(i32 inreg %mask, float %i) {
      %r = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %mask)
      ret float %r
    }"""
    listing = Gpu("gfx703", 64).compile(source).asm
    result, coordinate = re.search(r"v_interp_p1_f32\w* (v\d+), (v\d+)", listing).groups()
    assert result != coordinate


@pytest.mark.parametrize(("count", "start"), [(1, "zeroinitializer"), (2, "%seed"), (6, "%seed")])
def test_accumulators_of_gfx908_live_in_agprs(count, start):
    """With 1,024 work-items a wave has 64 of them, so six accumulators do not fit."""
    t = "<16 x float>"
    each = range(count)
    body = f"""%a = uitofp i32 %i to float
        %first = insertelement {t} splat (float 3.5), float %s, i32 1
        %seed = insertelement {t} %first, float %a, i32 2
        br label %loop
        loop:
        %trip = phi i32 [0, %0], [%next, %loop]
        {"".join(f"%c{n} = phi {t} [{start}, %0], [%d{n}, %loop]{chr(10)}" for n in each)}"""
    for n in each:
        body += f"""%d{n} = call {t} @llvm.amdgcn.mfma.f32.32x32x2f32(float %a, float {n + 1}.0,
            {t} %c{n}, i32 0, i32 0, i32 0)\n"""
    body += """%next = add i32 %trip, 1
        %again = icmp ult i32 %next, %trips
        br i1 %again, label %loop, label %done
        done:\n"""
    for n in each:
        body += f"""%to{n} = getelementptr [{count} x {t}], ptr addrspace(1) %p, i32 %i, i32 {n}
            store {t} %d{n}, ptr addrspace(1) %to{n}\n"""
    source = kernel(body, "ptr addrspace(1) %p, float %s, i32 %trips")
    data, arguments = np.zeros((64, count, 16), np.float32), (np.float32(2), np.int32(3))
    wanted = data.copy()
    Gpu("gfx90a", 64).run(source, [wanted, *arguments])
    check_with_both_compilers(GFX908, source, data, wanted, *arguments)
    products = re.findall(r"v_mfma\w+ (.*)", GFX908.compile(source).asm)
    assert all(re.fullmatch(r"a\[.*, a\[\d+:\d+\]", operands) for operands in products)


@pytest.mark.parametrize("is_used", [False, True])
def test_a_float_sum_of_gfx908_gives_no_result(is_used):
    body = """%own = getelementptr float, ptr addrspace(1) %p, i32 %i
        %old = atomicrmw fadd ptr addrspace(1) %own, float %x syncscope("agent") monotonic,
        !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}\n"""
    body += "store float %old, ptr addrspace(1) %q" * is_used
    source = kernel(body, "ptr addrspace(1) %p, ptr addrspace(1) %q, float %x")
    more = np.zeros(1, np.float32), np.float32(2)
    check_with_both_compilers(GFX908, source, np.ones(64, np.float32), [3] * 64, *more)
    assert GFX908.mnemonics(source)["global_atomic_add_f32"] == (not is_used)


@pytest.mark.parametrize("name", [p.name for p in gcnback.processors() if "generic" in p.name])
def test_a_generic_target_takes_version_6(name):
    gpu, source = (
        Gpu(name, 32 if name[3] == "1" else 64),
        kernel("store i32 5, ptr addrspace(1) %p"),
    )
    check_with_both_compilers(gpu, source, np.zeros(1, np.uint32), [5])
    ours, theirs = gpu.compile(source).binary, gpu.llc(source)
    assert (ours[7:9], ours[48:52]) == (theirs[7:9], theirs[48:52])
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}'
    with pytest.raises(gcnback.CompileError, match="needs code object version 6"):
        gpu.compile(source + flag)
