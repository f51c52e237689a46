"""Rounding modes, stated roundings and double roundings, against exact arithmetic."""

import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX942, GFX1100, GFX1200, Snippet, edge_values

# These are the numbers of llvm.set.rounding.
TOWARD_ZERO, NEAREST, UPWARD, DOWNWARD = range(4)
NAMES = {TOWARD_ZERO: "towardzero", NEAREST: "tonearest", UPWARD: "upward", DOWNWARD: "downward"}
FORMATS = {"half": (11, 15), "bfloat": (8, 127), "float": (24, 127), "double": (53, 1023)}
DTYPES = {"half": np.float16, "bfloat": np.float32, "float": np.float32, "double": np.float64}
EACH_TYPE = pytest.mark.parametrize("type_", FORMATS)


def rounded(exact, type_, mode):
    """A Fraction that is not zero, as a Snippet takes a value of the type."""
    precision, top = FORMATS[type_]
    size, outward = abs(exact), mode == (DOWNWARD if exact < 0 else UPWARD)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - top)
    unit = Fraction(2) ** (exponent + 1 - precision)
    size = unit * (round if mode == NEAREST else math.ceil if outward else math.floor)(size / unit)
    if size >= 2 ** (top + 1):
        largest = 2 ** (top + 1) - 2 ** (top + 1 - precision)
        size = math.inf if outward or mode == NEAREST else largest
    return encoded(-float(size) if exact < 0 else float(size), type_)


def encoded(number, type_):
    return int(np.float32(number).view(np.uint32)) >> 16 if type_ == "bfloat" else number


def decoded(value, type_):
    return float(np.uint32(value << 16).view(np.float32) if type_ == "bfloat" else value)


def samples(type_, count):
    """Edge values, numbers near 1, and numbers of every size."""
    rng = np.random.default_rng(count)
    dtype = np.dtype(DTYPES[type_])
    noise = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    values = [*noise[~np.isnan(noise)], *rng.uniform(-9, 9, count).astype(dtype), 9.0]
    return [*edge_values(type_), *(encoded(value, type_) for value in values)]


def oracle(function, source, type_, ieee=None):
    """`function` is exact on Fractions. Where nothing is rounded, `ieee` gives the result."""

    def expected(mode=NEAREST, **operands):
        numbers = [decoded(value, source) for value in operands.values()]
        try:
            exact = function(*map(Fraction, numbers))
        except (ArithmeticError, ValueError):
            return encoded((ieee or function)(*map(np.float64, numbers)), type_)
        return rounded(exact, type_, mode) if exact else None

    return expected


def in_mode(body, result, **inputs):
    text = f"call void @llvm.set.rounding(i32 %mode)\n{body}\ncall void @llvm.set.rounding(i32 1)"
    return Snippet(text, result, mode="uniform i32", **inputs)


def root(x):
    """It is near enough to round as the root does, and exact if that is."""
    scaled = x * 4**700
    below = math.isqrt(int(scaled))
    return Fraction(2 * below + (below * below != scaled), 2**701)


def fused(a, b, c):
    return a * b + c


@EACH_TYPE
@pytest.mark.parametrize(
    ("name", "function"),
    [("fadd", operator.add), ("fmul", operator.mul), ("fdiv", operator.truediv)],
)
def test_arithmetic_obeys_the_mode(type_, name, function):
    snippet = in_mode(f"%r = {name} {type_} %a, %b", type_, a=type_, b=type_)
    values = {"a": samples(type_, 3), "b": samples(type_, 4), "mode": range(4)}
    GFX942.check(snippet, oracle(function, type_, type_), **values)


@EACH_TYPE
def test_roots_obey_the_mode(gpu, type_):
    snippet = in_mode(f"%r = call {type_} @llvm.sqrt({type_} %a)", type_, a=type_)
    gpu.check(snippet, oracle(root, type_, type_, np.sqrt), a=samples(type_, 40), mode=range(4))


@pytest.mark.parametrize("name", ["rint", "nearbyint", "roundeven"])
def test_rint_obeys_the_mode_and_roundeven_does_not(name):
    def expected(mode, a):
        return (np.trunc, np.rint, np.ceil, np.floor)[NEAREST if name == "roundeven" else mode](a)

    snippet = in_mode(f"%r = call float @llvm.{name}(float %a)", "float", a="float")
    GFX1100.check(snippet, expected, a=samples("float", 9), mode=range(4))


NARROWINGS = pytest.mark.parametrize(
    ("source", "type_"),
    [(s, t) for s in ("float", "double") for t in ("half", "bfloat", "float") if s != t],
)


def near_the_limits(source, type_):
    precision, top = FORMATS[type_]
    sizes = [2.0**top * (2 - 2.0**-k) for k in (precision - 1, precision, precision + 2)]
    sizes += [2.0 ** (2 - top - precision) * k for k in (0.25, 0.5, 1.5)]
    sizes += [1 + 2.0**-precision + k for k in (0, 2.0**-23, 2.0**-50)]
    return [*samples(source, 30), *sizes, *(-size for size in sizes)]


@NARROWINGS
def test_narrowing_obeys_the_mode(source, type_):
    snippet = in_mode(f"%r = fptrunc {source} %a to {type_}", type_, a=source)
    expected = oracle(operator.pos, source, type_)
    GFX1100.check(snippet, expected, a=near_the_limits(source, type_), mode=range(4))


@NARROWINGS
@pytest.mark.parametrize("stated", NAMES)
def test_a_stated_rounding_holds_in_every_mode(source, type_, stated):
    body = f'%r = call {type_} @llvm.fptrunc.round({source} %a, metadata !"round.{NAMES[stated]}")'
    exact, values = oracle(operator.pos, source, type_), near_the_limits(source, type_)
    GFX900.check(Snippet(body, type_, a=source), lambda a: exact(stated, a=a), a=values)
    snippet = in_mode(body, type_, a=source)
    GFX1200.check(snippet, lambda mode, a: exact(stated, a=a), a=values, mode=range(4))


@EACH_TYPE
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("cast", ["sitofp", "uitofp"])
def test_conversions_obey_the_mode(type_, bits, cast):
    def expected(mode, a):
        a -= (a >> bits - 1 << bits) * (cast == "sitofp")
        return rounded(Fraction(a), type_, mode) if a else 0

    rng = random.Random(bits)
    values = [sign * rng.getrandbits(k) for k in range(1, bits) for sign in (1, -1)]
    snippet = in_mode(f"%r = {cast} i{bits} %a to {type_}", type_, a=f"i{bits}")
    GFX942.check(snippet, expected, a=[*values, *edge_values(f"i{bits}")], mode=range(4))


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_integer_division_is_exact_in_every_mode(bits):
    rng = random.Random(bits)
    values = [rng.getrandbits(k) | 1 << k - 1 for k in range(1, bits + 1, bits // 16)]
    values += [2**bits - 1, 2 ** (bits - 1) + 1, 3]
    body = f"""%slot = alloca i{bits}, addrspace(5)
      %r = udiv i{bits} %a, %b
      store volatile i{bits} %r, ptr addrspace(5) %slot"""
    snippet = in_mode(body, f"i{bits}", a=f"i{bits}", b=f"i{bits}")
    GFX942.check(snippet, lambda mode, a, b: a // b, a=values, b=values, mode=range(4))


SETTERS = {
    "set.rounding": lambda mode: f"call void @llvm.set.rounding(i32 {mode})",
    "s.setreg": lambda mode: f"call void @llvm.amdgcn.s.setreg(i32 2049, i32 {(mode - 1) % 4})",
    "assembly": lambda mode: (
        'call void asm sideeffect "S_SETREG_IMM32_B32 hwreg(HW_REG_MODE, 0, 2), '
        f'{(mode - 1) % 4}", ""()'
    ),
}


@pytest.mark.parametrize("setter", SETTERS)
@pytest.mark.parametrize("operands", ["%a, %b", "0x3FD5555560000000, 0x3FE6666660000000"])
@pytest.mark.parametrize("opt_level", [0, 2])
def test_nothing_is_merged_or_folded_across_a_change(gpu, setter, operands, opt_level):
    """The first product stands before any change, and is used only after all of them."""
    body = f"""%near = fmul float {operands}
      {SETTERS[setter](DOWNWARD)}
      %low = fmul float {operands}
      {SETTERS[setter](UPWARD)}
      %high = call float @llvm.experimental.constrained.fmul(
          float {operands.replace(",", ", float")},
          metadata !"round.dynamic", metadata !"fpexcept.strict")
      {SETTERS[setter](NEAREST)}
      %v = insertelement <3 x float> poison, float %near, i32 0
      %w = insertelement <3 x float> %v, float %low, i32 1
      %r = insertelement <3 x float> %w, float %high, i32 2"""

    def expected(a, b):
        exact = Fraction(float(a)) * Fraction(float(b))
        products = np.float32([rounded(exact, "float", m) for m in (NEAREST, DOWNWARD, UPWARD)])
        return int.from_bytes(products.tobytes(), "little")

    snippet = Snippet(body, "<3 x float>", a="float", b="float")
    gpu.check(snippet, expected, a=[1 / 3], b=[0.7], opt_level=opt_level)


@pytest.mark.parametrize("attribute", ["", "noinline"])
def test_a_callee_is_not_hoisted_from_a_loop_that_changes_the_mode(every_gpu, attribute):
    source = f"""
    define internal float @third(float %x) {attribute} {{
      %y = fmul float %x, 0x3FD5555560000000
      ret float %y
    }}
    define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x, i32 %count) {{
    entry:
      br label %loop
    loop:
      %mode = phi i32 [ 0, %entry ], [ %next, %loop ]
      call void @llvm.set.rounding(i32 %mode)
      %y = call float @third(float %x)
      %at = getelementptr float, ptr addrspace(1) %out, i32 %mode
      store float %y, ptr addrspace(1) %at
      %next = add i32 %mode, 1
      %more = icmp ult i32 %next, %count
      br i1 %more, label %loop, label %end
    end:
      ret void
    }}"""
    out = np.zeros(4, np.float32)
    every_gpu.run(source, [out, np.float32(-7), np.int32(4)], block=1)
    exact = -7 * Fraction(float(np.float32(1 / 3)))
    assert out.tolist() == [rounded(exact, "float", mode) for mode in range(4)]


def test_the_mode_is_numbered_as_llvm_numbers_it(gpu):
    """From 8 on come the modes in which floats round in another way than doubles."""
    body = """%got = call i32 @llvm.get.rounding()
      %fields = call i32 @llvm.amdgcn.s.getreg(i32 6145)
      %high = shl i32 %fields, 8
      %r = or i32 %high, %got"""
    mixed = [single | wide << 2 for single in range(4) for wide in range(4) if single != wide]
    fields = {0: 15, 1: 0, 2: 5, 3: 10} | dict(enumerate(mixed, start=8))
    gpu.check(in_mode(body, "i32"), lambda mode: fields[mode] << 8 | mode, mode=fields)
    gpu.check(Snippet(body, "i32"), lambda: NEAREST)


@pytest.mark.parametrize(
    "statement",
    [
        "call void @llvm.set.rounding(i32 4)",
        'call half @llvm.fptrunc.round(float 1.0, metadata !"round.tonearestaway")',
    ],
)
def test_a_mode_that_cannot_be_honoured_is_refused(statement):
    with pytest.raises(gcnback.Unsupported):
        GFX1100.compile(f"define amdgpu_kernel void @k() {{ {statement}\n ret void }}")


@pytest.mark.parametrize(
    "call",
    [
        'half @llvm.fptrunc.round(float 1.0, metadata !"round.dynamic")',
        "half @llvm.fptrunc.round(float 1.0, i32 0)",
        'double @llvm.fptrunc.round(float 1.0, metadata !"round.upward")',
    ],
)
def test_a_wrong_stated_rounding_is_an_error(call):
    with pytest.raises(gcnback.CompileError) as error:
        GFX1100.compile(f"define amdgpu_kernel void @k() {{ call {call}\n ret void }}")
    assert error.type is gcnback.CompileError


def test_a_bfloat_fma_rounds_once(gpu):
    """Many of these products are ties, which the small addends break."""
    factors = [encoded(x, "bfloat") for x in (1.5, -1.0078125, 1.0234375, 1.9921875, 3e-20, 2e19)]
    addends = [sign * 2.0**k for sign in (1, -1) for k in (-133, -60, -25, -24, -17, -7, 0, 8, 127)]
    addends = [encoded(x, "bfloat") for x in (0, math.inf, *addends)]
    body = "%r = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %b, bfloat %c)"
    inputs = dict.fromkeys("abc", "bfloat")
    values = {"a": factors, "b": factors, "c": addends}
    expected = oracle(fused, "bfloat", "bfloat")
    gpu.check(Snippet(body, "bfloat", **inputs), expected, **values)
    gpu.check(in_mode(body, "bfloat", **inputs), expected, **values, mode=range(4))
