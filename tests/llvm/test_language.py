"""The rarer parts of the language give the right values when they run."""

import math
import struct

import numpy as np
import pytest

from tests.support import GFX942, GFX1100, Snippet, edge_values
from tests.support.reading import OUT, kernel, signed, written


def call(result, name, **inputs):
    operands = ", ".join(f"{type_} %{operand}" for operand, type_ in inputs.items())
    return Snippet(f"%r = call {result} @llvm.{name}({operands})", result, **inputs)


def fields(word, bits, is_signed=False):
    values = [word >> shift & (1 << bits) - 1 for shift in range(0, 32, bits)]
    return [signed(value, bits) if is_signed else value for value in values]


def mapped(gpu, lines, *columns):
    """`lines` make the float %r of the floats %a and %b, or the integer %n, for each row."""
    data = np.zeros((len(columns[0]), 2), np.uint32)
    for index, column in enumerate(columns):
        data[:, index] = column.view(np.uint32)
    body = f"""
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %at = getelementptr i64, {OUT}, i32 %lane
        %both = load <2 x float>, ptr addrspace(1) %at
        %a = extractelement <2 x float> %both, i32 0
        %b = extractelement <2 x float> %both, i32 1
        %n = bitcast float %b to i32
        {lines}
        store float %r, ptr addrspace(1) %at"""
    gpu.run(kernel(body), [data], block=len(data))
    return data[:, 0].view(np.float32)


def assert_close(got, exact, ulp):
    with np.errstate(all="ignore"):
        wanted = exact.astype(np.float32)
    np.testing.assert_allclose(got, wanted, rtol=ulp * 2.0**-23, atol=2.0**-149)
    assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


# Generic intrinsics


@pytest.mark.parametrize(
    ("name", "exact"), [("exp10", lambda x: 10**x), ("log10", np.log10)], ids=["exp10", "log10"]
)
def test_base_ten(gpu, name, exact):
    x = np.float32([*edge_values("float"), *np.linspace(-47, 40, 300), *np.logspace(-44, 38, 99)])
    with np.errstate(all="ignore"):
        wanted = exact(x.astype(np.float64))
    assert_close(mapped(gpu, f"%r = call float @llvm.{name}.f32(float %a)", x), wanted, 3)


def test_powers(gpu):
    values = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2.5, 2**25, math.inf, -math.inf, math.nan]
    x, y = (grid.ravel() for grid in np.meshgrid(np.float32(values), np.float32(values)))
    n = np.resize(np.int32([0, 1, -1, 2, 3, -4, 2**24 + 1]), len(x))
    with np.errstate(all="ignore"):
        base = x.astype(np.float64)
        assert_close(
            mapped(gpu, "%r = call float @llvm.pow(float %a, float %b)", x, y), base**y, 64
        )
        assert_close(mapped(gpu, "%r = call float @llvm.powi(float %a, i32 %n)", x, n), base**n, 64)
        for fixed in (0, 1, -1, 5, -2):
            got = mapped(gpu, f"%r = call float @llvm.powi(float %a, i32 {fixed})", x)
            assert_close(got, base**fixed, 2)


@pytest.mark.parametrize("type_", ["half", "float", "double"])
@pytest.mark.parametrize(("name", "index"), [("modf", 0), ("modf", 1), ("frexp", 0)])
def test_floats_split_in_two(gpu, name, index, type_):
    pair = f"{{{type_}, {'i32' if name == 'frexp' else type_}}}"
    body = f"%p = call {pair} @llvm.{name}({type_} %a)\n%r = extractvalue {pair} %p, {index}"
    gpu.check(Snippet(body, type_, a=type_), lambda a: getattr(math, name)(a)[index])


@pytest.mark.parametrize(("index", "exact"), [(0, np.sin), (1, np.cos)])
def test_sincos(gpu, index, exact):
    x = np.linspace(-3, 3, 50, dtype=np.float32)
    body = f"""
        %p = call {{float, float}} @llvm.sincos(float %a)
        %r = extractvalue {{float, float}} %p, {index}"""
    np.testing.assert_allclose(mapped(gpu, body, x), exact(x), atol=1e-5)


@pytest.mark.parametrize("name", ["umul.fix", "smul.fix", "umul.fix.sat", "smul.fix.sat"])
def test_fixed_point_products(gpu, name):
    body = f"%r = call i16 @llvm.{name}.i16(i16 %a, i16 %b, i32 4)"
    gpu.check(Snippet(body, "i16", a="i16", b="i16"))


def test_constrained_operations_are_the_plain_ones(gpu):
    modes = 'metadata !"round.tonearest", metadata !"fpexcept.strict"'
    body = f"""
        %s = call float @llvm.experimental.constrained.fsub.f32(float %a, float %b, {modes})
        %r = call half @llvm.experimental.constrained.fptrunc.f16.f32(float %s, {modes})"""
    gpu.check(Snippet(body, "half", a="float", b="float"), lambda a, b: np.float16(a - b))


def test_halves_as_integers(gpu):
    body = """
        %h = call i16 @llvm.convert.to.fp16.f32(float %a)
        %r = call double @llvm.convert.from.fp16.f64(i16 %h)"""
    gpu.check(Snippet(body, "double", a="float"), lambda a: np.float16(a))


@pytest.mark.parametrize("alignment", ["%s, i32 2", "align 2 %s"], ids=["LLVM 21", "LLVM 22"])
def test_masked_accesses_touch_only_their_elements(gpu, alignment):
    """The last element lies outside the buffer."""
    body = f"""
        %m = bitcast i4 %bits to <4 x i1>
        %s = getelementptr i16, {OUT}, i32 3
        %v = call <4 x i16> @llvm.masked.load(ptr addrspace(1) {alignment}, <4 x i1> %m,
                                              <4 x i16> splat (i16 99))
        %t = getelementptr i16, {OUT}, <4 x i32> <i32 2, i32 1, i32 0, i32 9999>
        call void @llvm.masked.scatter(<4 x i16> %v,
                                       <4 x ptr addrspace(1)> {alignment.replace("%s", "%t")},
                                       <4 x i1> <i1 1, i1 1, i1 1, i1 0>)"""
    data = np.uint16([1, 2, 3, 4, 5, 6])
    gpu.run(kernel(body, ", i4 %bits"), [data, np.uint8(0b0101)], block=1)
    assert data.tolist() == [6, 99, 4, 4, 5, 6]


def test_convergence_tokens_are_passed_over(gpu):
    body = """
        %t = call token @llvm.experimental.convergence.anchor()
        %r = call i32 @llvm.amdgcn.readfirstlane(i32 %a) [ "convergencectrl"(token %t) ]"""
    gpu.check(Snippet(body, "i32", a="uniform i32"), lambda a: a)


# amdgcn intrinsics


def differences(a, b, bits):
    return sum(abs(x - y) for x, y in zip(fields(a, bits), fields(b, bits), strict=True))


ON_THREE_DWORDS = {
    "alignbyte": lambda a, b, c: (a << 32 | b) >> c % 4 * 8,
    "sad.u8": lambda a, b, c: differences(a, b, 8) + c,
    "sad.hi.u8": lambda a, b, c: (differences(a, b, 8) << 16) + c,
    "sad.u16": lambda a, b, c: differences(a, b, 16) + c,
}


@pytest.mark.parametrize("name", ON_THREE_DWORDS)
def test_instructions_get_their_operands_in_order(gpu, name):
    gpu.check(call("i32", f"amdgcn.{name}", a="i32", b="i32", c="i32"), ON_THREE_DWORDS[name])


def test_instructions_give_vectors(gpu):
    snippet = call("<2 x i16>", "amdgcn.cvt.pk.u16", a="i32", b="i32")
    gpu.check(snippet, lambda a, b: min(a, 0xFFFF) | min(b, 0xFFFF) << 16)


def test_a_legacy_product_of_zero_is_zero(gpu):
    snippet = call("float", "amdgcn.fmul.legacy", a="float", b="float")
    gpu.check(snippet, lambda a, b: a * b if a and b else 0, a=[0, 3], b=[math.inf, math.nan, 2])


def dot(a, b, c, bits, signs, saturates):
    total = sum(x * y for x, y in zip(*map(fields, (a, b), (bits, bits), signs[:2]), strict=True))
    total += signed(c, 32) if signs[2] else c
    least = -(2**31) if signs[2] else 0
    return max(least, min(least + 2**32 - 1, total)) if saturates else total


@pytest.mark.parametrize("saturates", [0, 1])
@pytest.mark.parametrize("name", ["udot2", "sdot2", "udot4", "sdot4", "udot8", "sdot8"])
def test_dot_products(gpu, name, saturates):
    t = "<2 x i16>" if name.endswith("2") else "i32"
    body = f"%r = call i32 @llvm.amdgcn.{name}({t} %a, {t} %b, i32 %c, i1 {saturates})"
    how = 32 // int(name[-1]), [name[0] == "s"] * 3, saturates
    gpu.check(Snippet(body, "i32", a=t, b=t, c="i32"), lambda a, b, c: dot(a, b, c, *how))


def test_a_dot_product_of_mixed_signs():
    body = "%r = call i32 @llvm.amdgcn.sudot4(i1 1, i32 %a, i1 0, i32 %b, i32 %c, i1 0)"
    snippet = Snippet(body, "i32", a="i32", b="i32", c="i32")
    GFX1100.check(snippet, lambda a, b, c: dot(a, b, c, 8, [True, False, True], False))


@pytest.mark.parametrize("clamps", [0, 1])
def test_a_dot_product_of_halves(gpu, clamps):
    weights = "<2 x half> <half 2.0, half 0.25>"
    body = f"%r = call float @llvm.amdgcn.fdot2(<2 x half> %a, {weights}, float %c, i1 {clamps})"
    one_and_two = struct.unpack("<I", np.float16([1, 2]).tobytes())
    gpu.check(
        Snippet(body, "float", a="<2 x half>", c="float"),
        lambda a, c: min(max(2.5 + c, 0), 1) if clamps else 2.5 + c,
        a=one_and_two,
        c=[-3, -2, 5],
    )


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    ("name", "reduction"),
    [
        ("add", sum),
        ("sub", lambda values: -sum(values)),
        ("min", min),
        ("umin", lambda values: min(values, key=lambda value: value % 2**64)),
        ("and", np.bitwise_and.reduce),
    ],
)
def test_wave_reductions_see_the_active_lanes(gpu, name, reduction, bits):
    t = f"i{bits}"
    body = f"""
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %at = getelementptr {t}, {OUT}, i32 %lane
        %x = load {t}, ptr addrspace(1) %at
        %odd = trunc i32 %lane to i1
        br i1 %odd, label %reduce, label %done
      reduce:
        %r = call {t} @llvm.amdgcn.wave.reduce.{name}({t} %x, i32 0)
        store {t} %r, ptr addrspace(1) %at
        br label %done
      done:"""
    values = [(lane - 9) * 0x1234 << bits - 24 | 0x55 for lane in range(gpu.wave_size)]
    data = np.array(values, f"int{bits}")
    gpu.run(kernel(body), [data], block=gpu.wave_size)
    assert data[1::2].tolist() == [signed(int(reduction(values[1::2])) % 2**bits, bits)] * (
        gpu.wave_size // 2
    )


@pytest.mark.parametrize(
    ("intrinsic", "start", "end"),
    [
        (f"i32 @llvm.amdgcn.atomic.inc.i32.p1({OUT}, i32 9, i32 0, i32 0, i1 0)", np.uint32, 4),
        (f"float @llvm.amdgcn.global.atomic.fadd.f32.p1.f32({OUT}, float 0.5)", np.float32, 32),
    ],
)
def test_atomics_in_their_old_spelling(gpu, intrinsic, start, end):
    data = np.zeros(1, start)
    gpu.run(kernel(f"call {intrinsic}"), [data])
    assert data[0] == end


def test_scalar_instructions_keep_their_fields():
    body = "call void @llvm.amdgcn.s.sleep(i32 5)\ncall void @llvm.amdgcn.s.setprio(i16 3)"
    lines = [line.split() for line in GFX942.compile(kernel(body)).asm.splitlines()]
    found = [(w[0], int(w[1], 0)) for w in lines if w and w[0] in ("s_sleep", "s_setprio")]
    assert found == [("s_sleep", 5), ("s_setprio", 3)]


# Addresses


def test_short_constant_pointers_get_their_high_half(gpu):
    body = f"""
        %wide = addrspacecast ptr addrspace(6) %p to ptr addrspace(4)
        %short = addrspacecast ptr addrspace(4) %wide to ptr addrspace(6)
        %both = insertvalue {{ptr addrspace(4), ptr addrspace(6)}} poison, ptr addrspace(4) %wide, 0
        %all = insertvalue {{ptr addrspace(4), ptr addrspace(6)}} %both, ptr addrspace(6) %short, 1
        store {{ptr addrspace(4), ptr addrspace(6)}} %all, {OUT}"""
    source = kernel("%p = inttoptr i32 %n to ptr addrspace(6)" + body, ", i32 %n")
    source = source.replace(") {", ') "amdgpu-32bit-address-high-bits"="0xffff8000" {', 1)
    assert written(gpu, source, 12, np.uint32(7)) == struct.pack("<III", 7, 0xFFFF8000, 7)


def test_a_load_through_a_short_constant_pointer(gpu):
    """The high half of the buffer's address is found first."""
    whereabouts = kernel(f"store {OUT}, {OUT}")
    high = struct.unpack("<II", written(gpu, whereabouts, 8))[1]
    body = f"""
        %short = addrspacecast {OUT} to ptr addrspace(6)
        %at = getelementptr i32, ptr addrspace(6) %short, i32 1
        %x = load i32, ptr addrspace(6) %at
        store i32 %x, {OUT}"""
    source = kernel(body).replace(") {", f') "amdgpu-32bit-address-high-bits"="{high}" {{', 1)
    data = np.uint32([0, 42])
    gpu.run(source, [data], block=1)
    assert data[0] == 42


def test_initializers_hold_addresses(gpu):
    before = """
        @list = addrspace(4) constant {i8, [2 x ptr]} {i8 1, [2 x ptr] [
          ptr addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @other, i64 2)
                             to ptr),
          ptr @twice]}
        @other = alias i8, ptr addrspace(1) @text
        @text = addrspace(1) global [4 x i8] c"abcd"
        define i8 @twice(i8 %x) {
          %y = add i8 %x, %x
          ret i8 %y
        }"""
    body = f"""
        %list = load volatile {{i8, [2 x ptr]}}, ptr addrspace(4) @list
        %letter = extractvalue {{i8, [2 x ptr]}} %list, 1, 0
        %function = extractvalue {{i8, [2 x ptr]}} %list, 1, 1
        %x = load i8, ptr %letter
        %y = call i8 %function(i8 %x)
        store i8 %y, {OUT}"""
    assert written(gpu, kernel(body, before=before), 1) == bytes([2 * ord("c")])


# Calls


@pytest.mark.parametrize("how", ["", "noinline"])
@pytest.mark.parametrize("type_", ["i1", "i8", "<3 x half>", "<3 x i8>", "i40", "<5 x i16>"])
def test_values_cross_calls_whole(gpu, type_, how):
    pair = f"{{i8, {type_}}}"
    snippet = Snippet(
        f"%p = call {pair} @wrap(i16 signext 1, {type_} %a)\n%r = extractvalue {pair} %p, 1",
        type_,
        a=type_,
    )
    source = f"""{snippet}
        define {pair} @wrap(i16 signext %unused, {type_} %x) {how} {{
          %p = insertvalue {pair} zeroinitializer, {type_} %x, 1
          ret {pair} %p
        }}"""
    snippet.check(lambda arrays, grid, block: gpu.run(source, arrays, block, grid), lambda a: a, {})


def test_hidden_arguments_reach_functions_that_are_called_indirectly(gpu):
    after = """
        define i16 @same(i16 %x) { ret i16 %x }
        define i16 @plus_size(i16 %x) {
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          %at = getelementptr i8, ptr addrspace(4) %hidden, i32 12
          %size = load i16, ptr addrspace(4) %at
          %y = add i16 %x, %size
          ret i16 %y
        }"""
    body = f"""
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %odd = trunc i32 %lane to i1
        %function = select i1 %odd, ptr @plus_size, ptr @same
        %x = call i16 %function(i16 100)
        %at = getelementptr i16, {OUT}, i32 %lane
        store i16 %x, ptr addrspace(1) %at"""
    out = np.zeros(4, np.uint16)
    gpu.run(kernel(body, after=after), [out], block=4)
    assert out.tolist() == [100, 104, 100, 104]


@pytest.mark.parametrize("count", ["", ", i32 %n"], ids=["constant", "dynamic"])
def test_an_alloca_in_a_loop_is_new_each_time(gpu, count):
    body = f"""
        br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %previous = phi ptr addrspace(5) [null, %entry], [%slot, %loop]
        %slot = alloca i32{count}, addrspace(5)
        store i32 %i, ptr addrspace(5) %slot
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, %n
        br i1 %more, label %loop, label %done
      done:
        %once = alloca i32, addrspace(5)
        store volatile i32 77, ptr addrspace(5) %once
        %x = load i32, ptr addrspace(5) %previous
        store i32 %x, {OUT}"""
    assert written(gpu, kernel(body, ", i32 %n"), 4, np.uint32(5)) == struct.pack("<I", 3)


def test_constraints_of_inline_assembly(gpu):
    body = r"""
        %p = call {i32, i32} asm "v_xor_b32 $0, $0, $3\0As_lshl_b32 $1, $4, $5",
                                 "=v,=&s,0,v,s,I,~{scc},~{memory}"(i32 %a, i32 %b, i32 %u, i32 2)
        %x = extractvalue {i32, i32} %p, 0
        %y = extractvalue {i32, i32} %p, 1
        %r = add i32 %x, %y"""
    snippet = Snippet(body, "i32", a="i32", b="i32", u="uniform i32")
    gpu.check(snippet, lambda a, b, u: (a ^ b) + 4 * u, u=[3])


def test_booleans_are_masks_in_inline_assembly(gpu):
    body = f'%r = call i1 asm "s_not_b{gpu.wave_size} $0, $1", "=s,s,~{{scc}}"(i1 %a)'
    gpu.check(Snippet(body, "i1", a="i1"), lambda a: not a)
