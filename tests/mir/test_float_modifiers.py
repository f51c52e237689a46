"""Clamps, output modifiers, mixed precision and the halves of packed operands."""

import itertools
import re

import numpy as np
import pytest

from tests.support import GFX900, GFX942, GFX1030, GFX1100, GFX1200, Snippet

FLUSHES = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
NO_IEEE = '"amdgpu-ieee"="false"'
KEEPS_NAN = '"amdgpu-dx10-clamp"="false"'
LLVM_TYPES = {16: "half", 32: "float", 64: "double"}
FAMILIES = pytest.mark.parametrize("gpu", [GFX900, GFX942, GFX1030, GFX1100, GFX1200], ids=str)
MIXING = pytest.mark.parametrize("gpu", [GFX942, GFX1030, GFX1100, GFX1200], ids=str)


class InMode(Snippet):
    def __init__(self, attributes, body, result, /, **inputs):
        super().__init__(body, result, **inputs)
        self.attributes = attributes

    def __str__(self):
        return super().__str__().replace('"1,64"', f'"1,64" {self.attributes}', 1)


def flushed(x):
    return x * np.float32(0) if abs(x) < np.finfo(np.float32).tiny else x


def saturated(x):
    return min(x, 1) if x > 0 else 0


def count(gpu, snippet, pattern):
    return len(re.findall(pattern, gpu.compile(snippet).asm))


@FAMILIES
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_a_product_clamps_itself(gpu, bits):
    kind = LLVM_TYPES[bits]
    body = f"""%p = fmul {kind} %a, %b
      %low = call {kind} @llvm.maxnum.f{bits}({kind} %p, {kind} 0.0)
      %r = call {kind} @llvm.minnum.f{bits}({kind} %low, {kind} 1.0)"""
    snippet = Snippet(body, kind, a=kind, b=kind)
    gpu.check(snippet, lambda a, b: saturated(a * b))
    assert count(gpu, snippet, r"v_mul_f.*clamp") == 1 and not count(gpu, snippet, "v_m[ai][xn]")


def median(operands, first="%p = fadd float %a, %b"):
    return f"{first}\n%r = call float @llvm.amdgcn.fmed3.f32({operands})"


@FAMILIES
@pytest.mark.parametrize("order", ["0.0, float 1.0, float %p", "%p, float 0.0, float 1.0"])
def test_a_median_clamps_where_denormals_are_flushed(gpu, order):
    snippet = InMode(FLUSHES, median(f"float {order}"), "float", a="float", b="float")
    gpu.check(snippet, lambda a, b: saturated(flushed(flushed(a) + flushed(b))))
    assert count(gpu, snippet, r"v_add_f32.*clamp") == 1


@pytest.mark.parametrize("gpu", [GFX900, GFX1100], ids=str)
def test_a_clamp_that_would_keep_a_nan_is_not_used(gpu):
    body = median("float 0.0, float 1.0, float %p")
    snippet = InMode(KEEPS_NAN, body, "float", a="float", b="float")
    gpu.check(snippet, lambda a, b: saturated(a + b))
    assert not count(gpu, snippet, r" clamp\b")


@FAMILIES
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("%p = fmul float %a, 100.0", "%s", lambda a: saturated(a * np.float32(100))),
        ("%p = fmul float %a, %a", "%p", lambda a: a * a),
        ("%q = fmul float %a, %a\n%p = fneg float %q", "%s", lambda a: 0),
    ],
    ids=["literal", "shared", "negated"],
)
def test_a_clamp_leaves_other_uses_and_operands_alone(gpu, first, last, expected):
    body = median("float 0.0, float 1.0, float %p", first).replace("%r", "%s")
    snippet = Snippet(f"{body}\n%r = fadd float %s, {last}", "float", a="float")
    if last == "%p":
        gpu.check(snippet, lambda a: np.float32(saturated(expected(a))) + expected(a))
    else:
        gpu.check(snippet, lambda a: 2 * expected(a))


@FAMILIES
@pytest.mark.parametrize(("low", "high"), [(0.0, 1.0), (-1.0, 1.0), (-4.0, 100.0), (2.0, 0.5)])
@pytest.mark.parametrize("order", [("max", "min"), ("min", "max")], ids="-".join)
def test_two_bounds_keep_what_they_make_of_a_nan(gpu, low, high, order):
    bounds = {"max": low, "min": high}
    body = f"""%t = call float @llvm.{order[0]}num.f32(float %a, float {bounds[order[0]]})
      %r = call float @llvm.{order[1]}num.f32(float %t, float {bounds[order[1]]})"""

    def expected(a):
        for which in order:
            a = getattr(np, f"f{which}")(a, np.float32(bounds[which]))
        return a + np.float32(0) if low == 0 else a

    gpu.check(InMode(NO_IEEE, body, "float", a="float"), expected)


@FAMILIES
@pytest.mark.parametrize("factor", [0.5, 2.0, 4.0])
@pytest.mark.parametrize("mode", ["", FLUSHES, NO_IEEE, f"{FLUSHES} {NO_IEEE}"], ids=len)
def test_an_output_modifier_needs_its_modes_and_no_sign_of_zero(gpu, factor, mode):
    flush = flushed if FLUSHES in mode else lambda x: x
    product = f"%p = fsub float %a, %b\n%r = fmul float %p, {factor}"
    signed = InMode(mode, product, "float", a="float", b="float")
    square = product.replace("%r", "%s") + "\n%r = fmul float %s, %s"
    squared = InMode(mode, square, "float", a="float", b="float")

    def scaled(a, b):
        return flush(flush(flush(a) - flush(b)) * np.float32(factor))

    gpu.check(signed, scaled)
    gpu.check(squared, lambda a, b: flush(scaled(a, b) * scaled(a, b)))
    is_honoured = FLUSHES in mode and (NO_IEEE in mode or gpu == GFX1200)
    assert [count(gpu, each, " mul:| div:") for each in (signed, squared)] == [0, is_honoured]


@FAMILIES
def test_an_exact_product_is_fused_without_leave(gpu):
    snippet = Snippet("%p = fmul float %a, 2.0\n%r = fadd float %p, -1.0", "float", a="float")
    gpu.check(snippet)
    assert bool(count(gpu, snippet, "v_mul_f32")) == (gpu == GFX900)


def test_a_product_that_is_only_summed_is_repeated():
    body = """%p = fmul float %a, %b\n%s = fadd float %p, %c\n%d = fsub float %c, %p
      %r = call float @llvm.copysign.f32(float %s, float %d)"""
    snippet = InMode(FLUSHES, body, "float", a="float", b="float", c="float")

    def expected(a, b, c):
        product = flushed(flushed(a) * flushed(b))
        total, difference = flushed(product + flushed(c)), flushed(c) - product
        return None if np.isnan(difference) else np.copysign(total, difference)

    GFX900.check(snippet, expected)
    assert not count(GFX900, snippet, "v_mul_f32")


def test_opposite_factors_share_a_product(gpu):
    body = """%p = fmul float %a, 3.0\n%q = fmul float %a, -3.0
      %s = fadd float %b, %p\n%t = fadd float %b, %q\n%r = fmul float %s, %t"""
    snippet = Snippet(body, "float", a="float", b="float")
    gpu.check(snippet)
    assert count(gpu, snippet, "mul_f32") == 2


@pytest.mark.parametrize("tree", ["((ab)(cd))e", "((ab)c)(de)"])
@pytest.mark.parametrize(
    ("operation", "kind", "fused"),
    [
        ("call float @llvm.minnum.f32(float {}, float {})", "float", "v_min3"),
        ("call float @llvm.maxnum.f32(float {}, float {})", "float", "v_max3"),
        ("add i32 {}, {}", "i32", "v_add3"),
        ("xor i32 {}, {}", "i32", "v_xor3"),
    ],
    ids=lambda x: x if x.startswith("v_") else "",
)
def test_five_operands_take_two_instructions(tree, operation, kind, fused):
    steps = {"((ab)(cd))e": "xab ycd zxy rze", "((ab)c)(de)": "xab yxc zde ryz"}[tree]
    body = "\n".join(f"%{r} = " + operation.format(f"%{x}", f"%{y}") for r, x, y in steps.split())
    snippet = InMode(NO_IEEE, body, kind, **dict.fromkeys("abcde", kind))
    values = [np.nan, -2.0, 1.0, 3.0] if kind == "float" else [1, 0x7FFFFFFF, 12345, -7]
    GFX1100.check(snippet, **dict.fromkeys("abcde", values))
    assert count(GFX1100, snippet, fused) == 2


@MIXING
@pytest.mark.parametrize("operands", ["%w, %b", "%b, %w"])
@pytest.mark.parametrize("operation", ["fmul", "fadd", "fsub"])
@pytest.mark.parametrize("result", ["float", "half"])
def test_arithmetic_widens_and_narrows_itself(gpu, operands, operation, result):
    cast = "fptrunc" if result == "half" else "bitcast"
    body = f"""%h = extractelement <2 x half> %a, i32 1\n%w = fpext half %h to float
      %x = {operation} float {operands}\n%r = {cast} float %x to {result}"""
    snippet = Snippet(body, result, a="<2 x half>", b="float")
    gpu.check(snippet)
    assert count(gpu, snippet, "v_fma_mix") == 1 and not count(gpu, snippet, "v_cvt")


@MIXING
@pytest.mark.parametrize("operation", ["fmul", "fsub"])
def test_two_results_are_narrowed_into_one_register(gpu, operation):
    body = f"""%w = fpext half %a to float
      %x = call float @llvm.fma.f32(float %w, float %b, float %c)\n%y = {operation} float %c, %w
      %low = fptrunc float %x to half\n%high = fptrunc float %y to half
      %v = insertelement <2 x half> poison, half %low, i32 0
      %r = insertelement <2 x half> %v, half %high, i32 1"""
    snippet = Snippet(body, "<2 x half>", a="half", b="float", c="float")
    gpu.check(snippet)
    assert count(gpu, snippet, "v_fma_mix(lo|hi)") == 2
    assert not count(gpu, snippet, "v_cvt|v_pack|v_perm")


@MIXING
def test_a_product_is_rounded_to_a_float_before_it_is_narrowed(gpu):
    """The exact product lies just above a tie between halves, and its float on the tie."""
    body = "%p = fmul float %a, %b\n%r = fptrunc float %p to half"
    snippet = Snippet(body, "half", a="float", b="float")
    gpu.check(snippet, a=[1 + 2**-11 - 2**-23], b=[1 + 2**-23])


@pytest.mark.parametrize(("gpu", "kept"), [(GFX1030, 0), (GFX942, 0), (GFX1100, 1)], ids=str)
def test_a_conversion_with_many_users_stays_for_dual_issue(gpu, kept):
    steps = zip(("%b", "%x", "%y", "%z"), ("%x", "%y", "%z", "%r"), strict=True)
    body = "%w = fpext half %a to float\n" + "\n".join(
        f"{new} = call float @llvm.fma.f32(float %w, float {old}, float %b)" for old, new in steps
    )
    snippet = Snippet(body, "float", a="half", b="float")
    gpu.check(snippet)
    assert count(gpu, snippet, "v_cvt_f32_f16") == kept


PAIR = "<2 x half>"


@FAMILIES
@pytest.mark.parametrize("uniform", ["", "uniform "], ids=["vgpr", "sgpr"])
@pytest.mark.parametrize("operation", ["fmul", "fsub"])
def test_a_packed_operation_reads_any_halves(gpu, uniform, operation):
    for low, high in itertools.product((0, 1), repeat=2):
        body = f"""%s = shufflevector {PAIR} %b, {PAIR} poison, <2 x i32> <i32 {low}, i32 {high}>
          %r = {operation} {PAIR} %a, %s"""
        snippet = Snippet(body, PAIR, a=PAIR, b=uniform + PAIR)
        gpu.check(snippet)
        assert count(gpu, snippet, "v_pk_") == 1
        assert not count(gpu, snippet, "v_perm|v_pack|v_xor|v_alignbit")


@FAMILIES
@pytest.mark.parametrize("factors", [(0.5, 0.5), (2.0, -2.0), (-1.0, 1.0), (3.0, 0.5)], ids=str)
def test_a_packed_operation_takes_constants(gpu, factors):
    body = f"""%p = fmul {PAIR} %a, <half {factors[0]}, half {factors[1]}>
      %m = call {PAIR} @llvm.fabs.v2f16({PAIR} %b)\n%r = fadd {PAIR} %p, %m"""
    snippet = Snippet(body, PAIR, a=PAIR, b=PAIR)
    gpu.check(snippet)
    assert count(gpu, snippet, "v_pk_") == (1 if factors == (-1.0, 1.0) else 2)
    needs_move = factors == (3.0, 0.5) and gpu in (GFX900, GFX942)
    assert count(gpu, snippet, "_mov_b32.*0x38004200") == needs_move


@FAMILIES
@pytest.mark.parametrize("last", ["fadd contract {} %p, %c", "fsub contract {} %c, %p"])
def test_packed_operations_fuse(gpu, last):
    body = f"""%s = shufflevector {PAIR} %b, {PAIR} poison, <2 x i32> <i32 1, i32 1>
      %p = fmul contract {PAIR} %a, %s\n%r = {last.format(PAIR)}"""
    snippet = Snippet(body, PAIR, a=PAIR, b=PAIR, c=PAIR)
    exact = [0x3C00C000, 0x44008000, 0x38004200, 0x7C000000]
    gpu.check(snippet, a=exact, b=exact, c=exact)
    assert count(gpu, snippet, "v_pk_fma_f16") == 1 == count(gpu, snippet, "v_pk_|v_xor|v_perm")


@FAMILIES
def test_packed_integers_read_any_halves_but_take_no_signs(gpu):
    body = """%n = xor <2 x i16> %b, <i16 -32768, i16 -32768>
      %s = shufflevector <2 x i16> %n, <2 x i16> poison, <2 x i32> <i32 1, i32 0>
      %r = call <2 x i16> @llvm.smax.v2i16(<2 x i16> %a, <2 x i16> %s)"""
    gpu.check(Snippet(body, "<2 x i16>", a="<2 x i16>", b="<2 x i16>"))


@pytest.mark.parametrize("uniform", ["", "uniform "], ids=["vgpr", "sgpr"])
@pytest.mark.parametrize("form", ["shl i32 1, %n\n%r = add", "shl i32 -1, %n\n%r = xor"])
def test_a_low_mask_is_one_instruction(gpu, uniform, form):
    snippet = Snippet(f"%s = {form} i32 %s, -1", "i32", n=uniform + "i32")
    gpu.check(snippet, lambda n: (1 << n) - 1, n=range(32))
    assert count(gpu, snippet, "_bfm_b32") == 1


@FAMILIES
@pytest.mark.parametrize("factor", ["%b", "3.0"])
def test_a_stored_negation_goes_into_its_product(gpu, factor):
    snippet = Snippet(
        f"%p = fmul float %a, {factor}\n%r = fneg float %p", "float", a="float", b="float"
    )
    gpu.check(snippet)
    assert not count(gpu, snippet, "v_xor")


@pytest.mark.parametrize("operands", ["%a, float -2.0", "4.0, float %a"])
def test_a_literal_addend_fits_beside_an_inline_factor(operands):
    body = f"%r = call float @llvm.fma.f32(float {operands}, float 3.0)"
    snippet = Snippet(body, "float", a="float")
    GFX942.check(snippet)
    assert count(GFX942, snippet, "v_fmaak_f32") == 1


@pytest.mark.parametrize("scalar", ["shl i32 %s, 3", "add i32 %s, 7", "add i32 %s, %t"])
def test_a_vector_sum_takes_in_a_lone_scalar_operation(gpu, scalar):
    inputs = {"a": "i32", "s": "uniform i32", "t": "uniform i32"}
    snippet = Snippet(f"%x = {scalar}\n%r = add i32 %x, %a", "i32", **inputs)
    gpu.check(snippet, s=[0, 5, -1, 1 << 30], t=[1, -9])


@FAMILIES
@pytest.mark.parametrize("mode", ["", NO_IEEE], ids=["ieee", "no-ieee"])
def test_bounds_of_pairs_stay_packed_whatever_uses_them(gpu, mode):
    body = f"""%n = fmul {PAIR} %a, <half -1.0, half 1.0>
      %m = call {PAIR} @llvm.maxnum.v2f16({PAIR} %n, {PAIR} %b)
      %x = extractelement {PAIR} %m, i32 0\n%y = extractelement {PAIR} %m, i32 1
      %d = fsub half %x, %y\n%r = fadd half %d, 0.0"""
    snippet = InMode(mode, body, "half", a=PAIR, b=PAIR)

    def expected(a, b):
        first, second = (np.uint32([x]).view(np.float16) for x in (a, b))
        x, y = np.fmax(first * np.float16([-1, 1]), second)
        return x - y + np.float16(0)

    gpu.check(snippet, expected)
    assert count(gpu, snippet, "v_pk_max") and not count(gpu, snippet, "v_max")
    assert bool(count(gpu, snippet, "v_pk_mul")) == (not mode and gpu != GFX1200)


@MIXING
@pytest.mark.parametrize("result", ["float", "half"])
def test_a_mixed_operation_takes_no_literal(gpu, result):
    cast = "fptrunc" if result == "half" else "bitcast"
    body = f"""%w = fpext half %a to float
      %x = call float @llvm.fma.f32(float %w, float %b, float 1000.25)
      %r = {cast} float %x to {result}"""
    snippet = Snippet(body, result, a="half", b="float")
    gpu.check(snippet)
    assert not count(gpu, snippet, "v_fma_mix.*0x")
