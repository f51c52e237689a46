"""Carry-out arithmetic, on the unit that divergence calls for, and 64-bit division on top of it."""

import random

import pytest

from tests.support import GFX942, GFX1100, Snippet

EITHER = pytest.mark.parametrize("kind", ["", "uniform "], ids=["divergent", "uniform"])
MIXED = pytest.mark.parametrize(
    ("first", "second"), [("", ""), ("uniform ", "uniform "), ("uniform ", ""), ("", "uniform ")]
)
WORD = (1 << 32) - 1


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


def with_overflow(name, bits, first="", second=""):
    """Gives the result, with the overflow bit above it."""
    pair, wide = f"{{i{bits}, i1}}", f"i{bits + 32}"
    body = f"""
      %both = call {pair} @llvm.{name}.with.overflow.i{bits}(i{bits} %a, i{bits} %b)
      %value = extractvalue {pair} %both, 0
      %flag = extractvalue {pair} %both, 1
      %low = zext i{bits} %value to {wide}
      %bit = zext i1 %flag to {wide}
      %high = shl {wide} %bit, {bits}
      %r = or {wide} %low, %high"""
    return Snippet(body, wide, a=f"{first}i{bits}", b=f"{second}i{bits}")


def binary(op, bits, first="", second=None):
    second = first if second is None else second
    body = f"%r = {op} i{bits} %a, %b"
    return Snippet(body, f"i{bits}", a=f"{first}i{bits}", b=f"{second}i{bits}")


@MIXED
@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("name", ["uadd", "usub", "sadd", "ssub"])
def test_overflow_intrinsics(gpu, name, bits, first, second):
    def expected(a, b):
        if name[0] == "s":
            a, b = signed(a, bits), signed(b, bits)
        exact = a + b if "add" in name else a - b
        kept = exact % (1 << bits)
        return kept | ((signed(kept, bits) if name[0] == "s" else kept) != exact) << bits

    gpu.check(with_overflow(name, bits, first, second), expected)


@MIXED
@pytest.mark.parametrize("bits", [64, 96, 128])
def test_chains(gpu, bits, first, second):
    gpu.check(binary("add", bits, first, second), lambda a, b: a + b)
    gpu.check(binary("sub", bits, first, second), lambda a, b: a - b)
    gpu.check(binary("mul", bits, first, second), lambda a, b: a * b)


@EITHER
def test_i128_shifts_and_logic(gpu, kind):
    amounts = {"b": [0, 1, 31, 32, 33, 63, 64, 65, 96, 127]}
    gpu.check(binary("shl", 128, kind), lambda a, b: a << b, **amounts)
    gpu.check(binary("lshr", 128, kind), lambda a, b: a >> b, **amounts)
    gpu.check(binary("ashr", 128, kind), lambda a, b: signed(a, 128) >> b, **amounts)
    gpu.check(binary("xor", 128, kind), lambda a, b: a ^ b)


@EITHER
@pytest.mark.parametrize("constant", [1, -1, 65, 1 << 32, 0x123456789ABCDEF, -(1 << 63)])
def test_immediates_in_every_position(gpu, kind, constant):
    body = f"""
      %sum = add i64 %a, {constant}
      %from = sub i64 {constant}, %a
      %below = icmp ult i64 %sum, %a
      %r = select i1 %below, i64 %sum, i64 %from"""

    def expected(a):
        total = (a + constant) % (1 << 64)
        return total if total < a else constant - a

    gpu.check(Snippet(body, "i64", a=f"{kind}i64"), expected)


def carry_in(name, first, second):
    """How C compilers spell add and subtract with carry."""
    call = f"call {{i32, i1}} @llvm.{name}.with.overflow.i32"
    body = f"""
      %in = icmp ult i32 %c, 2
      %one = zext i1 %in to i32
      %first = {call}(i32 %a, i32 %b)
      %partial = extractvalue {{i32, i1}} %first, 0
      %out1 = extractvalue {{i32, i1}} %first, 1
      %second = {call}(i32 %partial, i32 %one)
      %value = extractvalue {{i32, i1}} %second, 0
      %out2 = extractvalue {{i32, i1}} %second, 1
      %either = or i1 %out1, %out2
      %top = zext i1 %either to i32
      %low = insertelement <2 x i32> poison, i32 %value, i32 0
      %r = insertelement <2 x i32> %low, i32 %top, i32 1"""
    return Snippet(body, "<2 x i32>", a=f"{first}i32", b=f"{first}i32", c=f"{second}i32")


@MIXED
def test_carry_in(gpu, first, second):
    gpu.check(carry_in("uadd", first, second), lambda a, b, c: a + b + (c < 2), c=[0, 5])
    gpu.check(
        carry_in("usub", first, second), lambda a, b, c: (a - b - (c < 2)) % (1 << 33), c=[0, 5]
    )


def test_carry_in_and_out_is_one_instruction(gpu):
    assert gpu.mnemonics(carry_in("usub", "uniform ", "uniform "))["s_subb_u32"] == 1
    used = gpu.mnemonics(carry_in("usub", "", ""))
    assert used["v_subb_co_u32"] + used["v_sub_co_ci_u32"] == 1
    assert not used["v_sub_co_u32"]


def test_a_uniform_chain_keeps_its_carries_in_scc(gpu):
    used = gpu.mnemonics(binary("sub", 128, "uniform "))
    assert (used["s_sub_u32"], used["s_subb_u32"]) == (1, 3)
    assert not [name for name in used if name.startswith(("s_cselect", "s_cmp", "v_sub"))]


def test_a_divergent_chain_keeps_its_carries_in_a_lane_mask(gpu):
    used = gpu.mnemonics(binary("sub", 128))
    assert (used["v_sub_co_u32"], used["v_subb_co_u32"] + used["v_sub_co_ci_u32"]) == (1, 3)
    assert not used["s_subb_u32"] and not used["v_cndmask_b32"]


def test_a_uniform_carry_feeds_a_divergent_half(gpu):
    body = """
      %wide = zext i32 %high to i64
      %top = shl i64 %wide, 32
      %bottom = zext i32 %low to i64
      %joined = or i64 %top, %bottom
      %r = sub i64 %joined, %b"""
    snippet = Snippet(body, "i64", high="i32", low="uniform i32", b="uniform i64")
    gpu.check(snippet, lambda high, low, b: (high << 32 | low) - b, low=[0, 7, WORD])


IN_A_VGPR = "%seed = load volatile i64, ptr addrspace(4) %a.at\n"


def test_a_uniform_chain_follows_an_operand_to_the_vector_unit(gpu):
    snippet = Snippet(IN_A_VGPR + "%r = sub i64 %seed, %b", "i64", a="uniform i64", b="uniform i64")
    gpu.check(snippet, lambda a, b: a - b)
    used = gpu.mnemonics(snippet)
    assert used["v_sub_co_u32"] + used["v_subrev_co_u32"] == 1
    assert not used["v_readfirstlane_b32"] and not used["s_subb_u32"]


def test_a_long_uniform_chain_reads_the_first_lane(gpu):
    used = gpu.mnemonics(binary("udiv", 64, "uniform "))
    # The path for small values has one of each.
    assert used["v_rcp_f32"] == 1 + 1 and used["v_readfirstlane_b32"] == 2 + 1
    assert used["s_mul_hi_u32"] and not used["v_mul_hi_u32"]


def test_a_divergent_quotient_stays_on_the_vector_unit():
    for gpu in (GFX942, GFX1100):
        used = gpu.mnemonics(binary("udiv", 64))
        assert not used["v_readfirstlane_b32"] and not used["s_mul_hi_u32"]


def divided(op, bits):
    def expected(a, b):
        if op[0] == "s":
            a, b = signed(a, bits), signed(b, bits)
        if b == 0 or (a, b) == (-(1 << bits - 1), -1):
            return None
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return quotient if "div" in op else a - quotient * b

    return expected


def hard_operands(bits, count):
    """Of every length, near the powers of two, where an estimate is likeliest to be off."""
    rng = random.Random(bits)
    lengths = [1 + i * (bits - 1) // (count - 1) for i in range(count)]
    near = [(1 << n) - rng.choice([0, 1, 2]) for n in lengths[::2]]
    return [1, 3, -1, *near, *(rng.getrandbits(n) for n in lengths[1::2])]


@EITHER
@pytest.mark.parametrize("bits", [8, 16, 24, 32, 64])
@pytest.mark.parametrize("op", ["udiv", "urem", "sdiv", "srem"])
def test_division(gpu, op, bits, kind):
    operands = hard_operands(bits, 8 if kind else 40)
    gpu.check(binary(op, bits, kind), divided(op, bits), a=operands, b=operands)


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("op", ["udiv", "urem", "sdiv", "srem"])
def test_division_by_constants(op, bits):
    top = 1 << bits - 1
    for divisor in (1, 2, 3, 6, 7, 14, 641, 1000, -1, -3, -8, top - 1, -top, 1 - top):
        snippet = Snippet(f"%r = {op} i{bits} %a, {divisor}", f"i{bits}", a=f"i{bits}")
        b = divisor % (1 << bits)
        multiples = [(limit - 1) // b * b + d for limit in (top, 2 * top) for d in (-1, 0, 1)]
        operands = hard_operands(bits, 40) + multiples
        GFX1100.check(snippet, lambda a, b=b: divided(op, bits)(a, b), a=operands)
        assert not GFX1100.mnemonics(snippet)["v_rcp_f32"]
