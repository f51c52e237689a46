"""The legalizer's float expansions, against numpy and exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from tests.support import GFX942, GFX1100, Snippet, edge_values

TYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
EACH_TYPE = pytest.mark.parametrize("type_", TYPES)


def samples(type_, count):
    """Edge values, and random bit patterns, which cover every exponent."""
    dtype = np.dtype(TYPES[type_])
    noise = np.frombuffer(np.random.default_rng(count).bytes(count * dtype.itemsize), dtype)
    return [*edge_values(type_), *noise[~np.isnan(noise)]]


def call(name, type_, *inputs):
    arguments = ", ".join(f"{type_} %{each}" for each in inputs)
    body = f"%r = call {type_} @llvm.{name}({arguments})"
    return Snippet(body, type_, **dict.fromkeys(inputs, type_))


def nearest(number, precision):
    """Rounded once to that many bits, ties to even; the exponent is unbounded."""
    number = Fraction(number)
    if number == 0:
        return 0.0
    unit = Fraction(2) ** (np.frexp(float(abs(number)))[1].item() - precision)
    if abs(number) < unit * 2 ** (precision - 1):  # the conversion to a double rounded up
        unit /= 2
    return float(round(number / unit) * unit)


@EACH_TYPE
def test_division_is_correctly_rounded(gpu, type_):
    snippet = Snippet(f"%r = fdiv {type_} %a, %b", type_, a=type_, b=type_)
    gpu.check(snippet, lambda a, b: a / b, a=samples(type_, 40), b=samples(type_, 41))


@EACH_TYPE
def test_division_by_fractions_of_nearly_all_ones(gpu, type_):
    """Their quotients come nearest to ties."""
    unit = np.finfo(TYPES[type_]).eps
    near = [scale * (2 - k * unit) for scale in (1, -8) for k in range(1, 13)]
    near += [1 + k * unit for k in range(12)]
    snippet = Snippet(f"%r = fdiv {type_} %a, %b", type_, a=type_, b=type_)
    gpu.check(snippet, lambda a, b: a / b, a=near, b=near)


def test_division_is_correctly_rounded_when_denormals_are_flushed(gpu):
    class Flushing(Snippet):
        def __str__(self):
            mode = '"denormal-fp-math-f32"="preserve-sign,preserve-sign" {'
            return super().__str__().replace("{", mode, 1)

    def flushed(x):
        return np.copysign(np.float32(0), x) if abs(x) < np.finfo(np.float32).tiny else x

    snippet = Flushing("%r = fdiv float %a, %b", "float", a="float", b="float")
    values = samples("float", 30)
    gpu.check(snippet, lambda a, b: flushed(flushed(a) / flushed(b)), a=values, b=values)
    # Small dividends have residuals below the normal range, and quotients on both sides of its end.
    fractions = np.float32([1, 2 - 2.0**-23, *np.random.default_rng(0).uniform(1, 2, 14)])
    a = [*np.ldexp(fractions, [[-126], [-104], [-90], [-77], [-76]]).flat]
    b = [*np.ldexp(fractions, [[-40], [0], [22], [50], [77], [78]]).flat]
    gpu.check(snippet, lambda a, b: flushed(a / b), a=a, b=b)
    assert not any("f64" in name for name in gpu.mnemonics(snippet))


def test_only_a_flag_allows_the_bare_reciprocal(gpu):
    for flags, scales in (("", 2), ("arcp", 2), ("afn", 0)):
        snippet = Snippet(f"%r = fdiv {flags} float %a, %b", "float", a="float", b="float")
        assert gpu.mnemonics(snippet)["v_div_scale_f32"] == scales


def test_only_flags_allow_fusion(gpu):
    for first, second, fused in (("", "", 0), ("contract", "", 0), ("contract", "contract", 1)):
        body = f"%p = fmul {first} float %a, %a\n %r = fadd {second} float %p, %b"
        used = gpu.mnemonics(Snippet(body, "float", a="float", b="float"))
        assert used["v_fma_f32"] + used["v_fmac_f32"] == fused


@EACH_TYPE
def test_square_roots_are_correctly_rounded(gpu, type_):
    gpu.check(call("sqrt", type_, "a"), lambda a: np.sqrt(a), a=samples(type_, 1000))


@EACH_TYPE
@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "rint", "round", "fabs"])
def test_rounding(gpu, name, type_):
    below_half = np.nextafter(TYPES[type_](0.5), TYPES[type_](0))
    values = [*edge_values(type_), -0.5, 1.5, -2.5, -0.25, below_half, 2047, 8388609]
    gpu.check(call(name, type_, "a"), a=values)


@EACH_TYPE
def test_bounds_and_signs(gpu, type_):
    def unless_zeros(function):
        return lambda a, b: None if a == b == 0 else function(a, b)

    gpu.check(call("minnum", type_, "a", "b"), unless_zeros(np.fmin))
    gpu.check(call("maxnum", type_, "a", "b"), unless_zeros(np.fmax))
    gpu.check(call("minimum", type_, "a", "b"))
    gpu.check(call("maximum", type_, "a", "b"))
    gpu.check(call("copysign", type_, "a", "b"), lambda a, b: np.copysign(a, b))


@pytest.mark.parametrize("name", ["exp2", "log2", "exp", "log"])
def test_exponentials_are_within_two_places_denormals_included(gpu, name):
    snippet = call(name, "float", "a")
    values = [*samples("float", 100), *np.linspace(-150, 130, 150, dtype=np.float32)]
    cases = snippet.cases({"a": values})
    bits = snippet.evaluate(lambda args, grid, block: gpu.run(snippet, args, block, grid), cases)
    inputs = np.array([case["a"] for case in cases], np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        want = getattr(np, name)(inputs.astype(np.float64)).astype(np.float32)
    np.testing.assert_array_max_ulp(np.array(bits, np.uint32).view(np.float32), want, maxulp=2)


@pytest.mark.parametrize("type_", ["half", "bfloat"])
def test_a_double_is_narrowed_with_one_rounding(gpu, type_):
    precision = 11 if type_ == "half" else 8
    ties = [1 + odd * 2.0**-precision for odd in (1, 3)]
    values = [
        sign * tie + nudge for sign in (1, -1) for tie in ties for nudge in (0, 1e-12, -1e-12)
    ]

    def expected(a):
        rounded = np.float32(nearest(a, precision))
        return rounded if type_ == "half" else int(rounded.view(np.uint32)) >> 16

    gpu.check(Snippet(f"%r = fptrunc double %a to {type_}", type_, a="double"), expected, a=values)


@EACH_TYPE
@pytest.mark.parametrize("bits", [1, 8, 32, 40, 64])
@pytest.mark.parametrize("op", ["sitofp", "uitofp"])
def test_from_integers(op, bits, type_):
    def expected(a):
        number = a - (a >> bits - 1 << bits) * (op == "sitofp")
        return nearest(number, np.finfo(TYPES[type_]).nmant + 1)

    ties = [(1 << 62) + (odd << shift) + d for odd in (1, 3) for shift in (9, 38) for d in (0, 1)]
    snippet = Snippet(f"%r = {op} i{bits} %a to {type_}", type_, a=f"i{bits}")
    GFX1100.check(snippet, expected, a=[*edge_values(f"i{bits}"), *ties, *(-t for t in ties)])


@EACH_TYPE
@pytest.mark.parametrize("bits", [8, 32, 40, 64])
@pytest.mark.parametrize("op", ["fptosi", "fptoui"])
def test_to_integers(op, bits, type_):
    least = -(1 << bits - 1) * (op == "fptosi")

    def expected(a):
        return int(a) if np.isfinite(a) and 0 <= int(a) - least < 1 << bits else None

    values = [sign * 1.7 * 2.0**power for sign in (1, -1) for power in range(-1, 64, 3)]
    snippet = Snippet(f"%r = {op} {type_} %a to i{bits}", f"i{bits}", a=type_)
    GFX1100.check(snippet, expected, a=[*edge_values(type_), *values, least])


ORDERS = ["eq", "gt", "ge", "lt", "le", "ne"]
PREDICATES = ["false", "true", "ord", "uno", *(kind + order for kind in "ou" for order in ORDERS)]


@EACH_TYPE
def test_every_predicate(gpu, type_):
    steps = []
    for i, predicate in enumerate(PREDICATES):
        before = f"%m{i - 1}" if i else "poison"
        steps += [
            f"%c{i} = fcmp {predicate} {type_} %a, %b",
            f"%m{i} = insertelement <16 x i1> {before}, i1 %c{i}, i32 {i}",
        ]
    body = "\n".join([*steps, "%r = bitcast <16 x i1> %m15 to i16"])
    gpu.check(Snippet(body, "i16", a=type_, b=type_))


def test_pairs_of_halves_are_computed_packed(gpu):
    body = "%p = fmul <4 x half> %a, %b\n %r = fadd <4 x half> %p, %a"
    snippet = Snippet(body, "<4 x half>", a="<4 x half>", b="<4 x half>")
    gpu.check(snippet)
    used = gpu.mnemonics(snippet)
    assert (used["v_pk_mul_f16"], used["v_pk_add_f16"], used["v_pack_b32_f16"]) == (2, 2, 0)


SIGNALLING = 0x7F800001


@pytest.mark.parametrize(
    "identity",
    [
        "%same = fmul float %x, %one",
        "%minus = fneg float %one\n %same = fmul float %x, %minus",
        "%zero = fsub float %one, %one\n %same = fsub float %x, %zero",
        "%wide = fpext float %x to double\n %same = fptrunc double %wide to float",
    ],
)
def test_canonicalize_outlives_what_would_have_quieted_its_operand(gpu, identity):
    """The constant comes to light only once the stack slot is promoted."""
    body = f"""%slot = alloca float, addrspace(5)
      store float 1.0, ptr addrspace(5) %slot
      %one = load float, ptr addrspace(5) %slot
      %x = bitcast i32 %a to float
      {identity}
      %quiet = call float @llvm.canonicalize(float %same)
      %r = call i1 @llvm.is.fpclass(float %quiet, i32 1)"""
    gpu.check(Snippet(body, "i1", a="i32"), lambda a: 0, a=[SIGNALLING])


def test_a_rounded_bfloat_may_be_a_signalling_half(gpu):
    body = """%x = bitcast i32 %a to float
      %short = fptrunc float %x to bfloat
      %half = bitcast bfloat %short to half
      %quiet = call half @llvm.canonicalize(half %half)
      %r = call i1 @llvm.is.fpclass(half %quiet, i32 1)"""
    gpu.check(Snippet(body, "i1", a="i32"), lambda a: 0, a=[0x7C010000])


def test_canonicalize_of_arithmetic_costs_nothing():
    body = "%sum = fadd float %a, %a\n %r = call float @llvm.canonicalize(float %sum)"
    assert not GFX1100.mnemonics(Snippet(body, "float", a="float"))["v_max_f32"]


@EACH_TYPE
@pytest.mark.parametrize("bits", [4, 8, 16, 24, 32])
def test_fptoui_of_a_negative_number_is_what_llvm_gives(gpu, type_, bits):
    """It is poison, but quantizers count on it."""
    values = [-1.0, -3.75, -100.0, -128.0, 5.5]
    result = f"i{bits}"

    def expected(a):
        return max(int(a), 0) if bits in (16, 32) else int(a)

    snippet = Snippet(f"%r = fptoui {type_} %a to {result}", result, a=type_)
    gpu.check(snippet, expected, a=values)
    folded = Snippet(f"%r = fptoui {type_} -100.0 to {result}", result)
    gpu.check(folded, lambda: expected(-100.0))


def errors(body, exact, **inputs):
    """The absolute errors of a function of floats, and its exact values."""
    snippet = Snippet(body, "float", **dict.fromkeys(inputs, "float"))
    cases = snippet.cases(inputs)
    got = snippet.evaluate(
        lambda arrays, grid, block: GFX1100.run(snippet, arrays, block, grid), cases
    )
    operands = [np.uint32([case[name] for case in cases]).view(np.float32) for name in inputs]
    wanted = exact(*map(np.float64, operands))
    return abs(np.uint32(got).view(np.float32) - wanted), wanted, *operands


def ulp(values):
    return np.spacing(np.float32(abs(values)))


@pytest.mark.parametrize(
    ("name", "exact", "operands"),
    [
        ("exp2", np.exp2, np.linspace(-148, 127, 999)),
        ("exp", np.exp, np.linspace(-103, 88, 999)),
        ("exp10", lambda x: 10**x, np.linspace(-44, 38, 999)),
        ("log2", np.log2, np.geomspace(1e-44, 1e38, 999)),
        ("log", np.log, np.geomspace(1e-44, 1e38, 999)),
        ("log10", np.log10, np.geomspace(1e-44, 1e38, 999)),
    ],
)
def test_the_manuals_bound_on_exponentials_and_logarithms(name, exact, operands):
    error, wanted, _ = errors(f"%r = call float @llvm.{name}(float %a)", exact, a=operands)
    assert (error <= 1.5 * ulp(wanted)).all()


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_the_manuals_bound_on_sines(name):
    body = f"%r = call float @llvm.{name}(float %a)"
    error, _, x = errors(body, getattr(np, name), a=np.geomspace(1e-3, 1e6, 999))
    assert (error <= 2.0**-23 * x + 2.0**-24).all()


def test_the_manuals_bound_on_powers():
    body = "%r = call float @llvm.pow(float %a, float %b)"
    operands = {"a": np.geomspace(0.01, 100, 60), "b": np.linspace(-18, 18, 50)}
    error, wanted, x, y = errors(body, np.power, **operands)
    assert (error <= (1 + 1.5 * abs(y * np.log2(x))) * ulp(wanted)).all()


@pytest.mark.parametrize("bound", ["minnum", "maxnum"])
def test_a_packed_sum_is_still_quiet(bound):
    body = f"""
        %sum = fadd <4 x float> %a, splat (float 1.0)
        %r = call <4 x float> @llvm.{bound}(<4 x float> %sum, <4 x float> zeroinitializer)
    """
    snippet = Snippet(body, "<4 x float>", a="<4 x float>")
    GFX942.check(snippet)
    used = GFX942.mnemonics(snippet)
    assert used["v_pk_add_f32"] and used["v_min_f32"] + used["v_max_f32"] == 4
