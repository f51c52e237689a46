"""Funnel shifts and rotates: v_alignbit when divergent, the scalar unit when uniform."""

import pytest

import gcnback
from tests.support import GFX1100, Snippet

EITHER = pytest.mark.parametrize("kind", ["", "uniform "], ids=["divergent", "uniform"])
HIGH, LOW = 0xF123456789ABCDE5, 0x8FEDCBA987654323


def funnel(name, bits):
    def expected(a, b, c):
        joined = a << bits | b
        return joined >> c % bits if name == "fshr" else joined << c % bits >> bits

    return expected


def intrinsic(name, type_, kind, a="%a", b="%b", c="%c"):
    body = f"%r = call {type_} @llvm.{name}({type_} {a}, {type_} {b}, {type_} {c})"
    return Snippet(body, type_, **dict.fromkeys("abc", kind + type_))


def amounts(bits):
    return [0, 1, bits // 2, bits - 1, bits, bits + 1, 2 * bits, 255, -1]


@EITHER
@pytest.mark.parametrize("bits", [8, 16, 24, 32, 64, 128])
@pytest.mark.parametrize("name", ["fshl", "fshr"])
def test_variable_amounts(gpu, name, bits, kind):
    values = {"a": [HIGH, -2], "b": [LOW, 1], "c": amounts(bits)}
    expected = funnel(name, bits)
    gpu.check(intrinsic(name, f"i{bits}", kind), expected, **values)
    gpu.check(
        intrinsic(name, f"i{bits}", kind, b="%a"), lambda a, b, c: expected(a, a, c), **values
    )


@EITHER
@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("name", ["fshl", "fshr"])
def test_constant_amounts(gpu, name, bits, kind):
    for amount in (0, 3, bits // 2, bits - 1, bits, bits + 5):
        snippet = intrinsic(name, f"i{bits}", kind, c=amount)
        expected = funnel(name, bits)
        gpu.check(snippet, lambda a, b, c: expected(a, b, amount), a=[HIGH], b=[LOW], c=[0])  # noqa: B023


@pytest.mark.parametrize("type_", ["<4 x i8>", "<2 x i16>", "<3 x i32>", "<2 x i64>"])
@pytest.mark.parametrize("name", ["fshl", "fshr"])
def test_vectors(gpu, name, type_):
    gpu.check(intrinsic(name, type_, ""), a=[HIGH << 64 | LOW], b=[LOW << 64 | HIGH])


@pytest.mark.parametrize("amount", ["%c", 7])
def test_a_divergent_fshr_is_one_instruction(gpu, amount):
    assert gpu.mnemonics(intrinsic("fshr", "i32", "", c=amount))["v_alignbit_b32"] == 1


@pytest.mark.parametrize("amount", ["%c", 7])
@pytest.mark.parametrize("type_", ["i32", "i64"])
@pytest.mark.parametrize("name", ["fshl", "fshr"])
def test_a_uniform_one_stays_on_the_scalar_unit(gpu, name, type_, amount):
    used = gpu.mnemonics(intrinsic(name, type_, "uniform ", c=amount))
    assert not used["v_alignbit_b32"] and not used["v_readfirstlane_b32"]
    assert any(name.startswith("s_lshr") or name.startswith("s_lshl_b64") for name in used)


IDIOMS = {
    "constant": ("%x = shl i32 %a, 5\n %y = lshr i32 %b, 27", lambda a, b, c: a << 5 | b >> 27),
    "negated": (
        "%n = sub i32 32, %c\n %x = shl i32 %a, %n\n %y = lshr i32 %a, %c",
        lambda a, b, c: a << 32 - c | a >> c if 0 < c < 32 else None,
    ),
    "masked": (
        """%m = and i32 %c, 31
           %n = sub i32 0, %c
           %k = and i32 %n, 31
           %x = shl i32 %a, %m
           %y = lshr i32 %a, %k""",
        lambda a, b, c: a << c % 32 | a >> -c % 32,
    ),
    "complemented": (
        """%m = and i32 %c, 31
           %k = xor i32 %m, 31
           %h = shl i32 %a, 1
           %x = shl i32 %h, %k
           %y = lshr i32 %b, %m""",
        lambda a, b, c: (a << 32 | b) >> c % 32,
    ),
    "bfloats": ("%x = shl i32 %a, 16\n %y = lshr i32 %b, 16", lambda a, b, c: a << 16 | b >> 16),
}


def idiom(shifts, kind):
    return Snippet(f"{shifts}\n %r = or i32 %x, %y", "i32", **dict.fromkeys("abc", f"{kind}i32"))


@EITHER
@pytest.mark.parametrize("name", IDIOMS)
def test_shifts_and_an_or_are_matched(gpu, name, kind):
    shifts, expected = IDIOMS[name]
    snippet = idiom(shifts, kind)
    gpu.check(snippet, expected, a=[HIGH], b=[LOW], c=amounts(32))
    assert "fshr" in [node.op for node in gpu.after("combine.1", snippet).nodes]
    assert gpu.mnemonics(snippet)["v_alignbit_b32"] == (0 if kind else 1)


def test_masked_shifts_of_two_values_are_not_a_funnel_shift(gpu):
    """With an amount of zero they give both values, ORed."""
    shifts = IDIOMS["masked"][0].replace("lshr i32 %a", "lshr i32 %b")
    gpu.check(idiom(shifts, ""), lambda a, b, c: a << c % 32 | b >> -c % 32, a=[HIGH], b=[LOW])


def test_bfloats_packed_through_a_vector_are_matched_after_legalization(gpu):
    body = """
      %pair = bitcast i32 %a to <2 x bfloat>
      %other = bitcast i32 %b to <2 x bfloat>
      %r = shufflevector <2 x bfloat> %pair, <2 x bfloat> %other, <2 x i32> <i32 1, i32 2>"""
    snippet = Snippet(body, "<2 x bfloat>", a="i32", b="i32")
    gpu.check(snippet, lambda a, b: b << 16 | a >> 16, a=[0x12345678], b=[0x40013002])
    assert "fshr" not in [node.op for node in gpu.after("legalize", snippet).nodes]
    used = gpu.mnemonics(snippet)
    assert used["v_alignbit_b32"] == 1 and not used["v_perm_b32"]


def test_a_wide_rotate_is_two_instructions(gpu):
    assert gpu.mnemonics(intrinsic("fshr", "i64", "", b="%a", c=13))["v_alignbit_b32"] == 2


def test_an_expanded_uniform_funnel_shift_is_not_matched_again():
    nodes = GFX1100.after("combine", intrinsic("fshr", "i32", "uniform ", c=7)).nodes
    assert {"shl", "lshr", "or"} <= {node.op for node in nodes}
    assert "fshr" not in [node.op for node in nodes]


def test_without_the_guard_the_fuel_reports_the_loop():
    snippet = intrinsic("fshr", "i32", "uniform ", c=7)
    with pytest.raises(gcnback.InternalError, match="out of fuel.*rotate"):
        GFX1100.compile(snippet, options={"legality_guard": 0})
    GFX1100.compile(intrinsic("fshr", "i32", "", c=7), options={"legality_guard": 0})
