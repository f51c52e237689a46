"""Compares that write exec, saved masks that are shared or dropped, and scalar conditions."""

import re

import pytest

from tests.support import GFX900, GFX1010, GFX1030, GFX1100, GFX1200_W64, Snippet

INTEGER = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
FLOAT = [f"{o}{p}" for o in "ou" for p in ("eq", "ne", "lt", "le", "gt", "ge")] + ["ord", "uno"]
COMPARES = [f"icmp {p} {t}" for p in INTEGER for t in ("i32", "i64")]
COMPARES += [f"fcmp {p} {t}" for p in FLOAT for t in ("half", "float", "double")]
FAMILIES = pytest.mark.parametrize("gpu", [GFX900, GFX1010, GFX1030, GFX1200_W64], ids=str)


def guarded(name, condition, value, sides=("then", "join")):
    """IR that adds 1 to `value` in the lanes that come to its block, which stays a block."""
    targets = ", ".join(f"label %{name}.{side}" for side in sides)
    return f"""br label %{name}.fork
    {name}.fork:
      %{name}.c = {condition}
      br i1 %{name}.c, {targets}
    {name}.then:
      %{name}.1 = call i32 asm sideeffect "v_mov_b32 $0, 1", "=v"()
      %{name}.sum = add i32 {value}, %{name}.1
      br label %{name}.join
    {name}.join:
      %{name} = phi i32 [{value}, %{name}.fork], [%{name}.sum, %{name}.then]
    """


def count(gpu, snippet, pattern):
    return len(re.findall(pattern, gpu.compile(snippet).asm))


@pytest.mark.parametrize("compare", COMPARES)
def test_every_compare_writes_exec_as_it_is_and_inverted(compare):
    kind = compare.split()[-1]
    plain = Snippet(f"%c = {compare} %a, %b\n%r = zext i1 %c to i32", "i32", a=kind, b=kind)
    cases = plain.cases({})
    holds = plain.evaluate(
        lambda arrays, grid, block: GFX1100.run(plain, arrays, block, grid), cases
    )
    for sides in (("then", "join"), ("join", "then")):
        snippet = Snippet(guarded("r", f"{compare} %a, %b", "0", sides), "i32", a=kind, b=kind)

        def launch(arrays, grid, block, snippet=snippet):
            GFX1100.run(snippet, arrays, block, grid)

        assert snippet.evaluate(launch, cases) == [x ^ (sides[0] == "join") for x in holds]
        assert count(GFX1100, snippet, "v_cmpx") == 1


@FAMILIES
def test_a_row_of_branches_saves_exec_once(gpu):
    body = guarded("x", "icmp ult i32 %a, 5", "%a") + guarded("y", "icmp ugt i32 %x, 2", "%x")
    snippet = Snippet(
        body + guarded("r", "icmp ne i32 %y, 1", "%y", ("join", "then")), "i32", a="i32"
    )

    def expected(a):
        x = a + (a < 5)
        y = (x + (x > 2)) % 2**32
        return y + (y == 1)

    gpu.check(snippet, expected, a=range(8))
    assert count(gpu, snippet, r"saveexec|s_mov_b\d+ [sv].*, exec") == 1
    assert (count(gpu, snippet, "v_cmpx") >= 2) == (gpu != GFX1010)


@FAMILIES
def test_a_mask_with_another_use_is_kept(gpu):
    body = guarded("x", "icmp ult i32 %a, 5", "%a") + "%r = select i1 %x.c, i32 %x, i32 77"
    snippet = Snippet(body, "i32", a="i32")
    gpu.check(snippet, lambda a: a + 1 if a < 5 else 77)
    assert not count(gpu, snippet, "v_cmpx")


@FAMILIES
def test_a_loop_is_left_by_a_compare(gpu):
    body = """br label %loop
    loop:
      %x = phi i32 [%a, %entry], [%half, %loop]
      %n = phi i32 [0, %entry], [%r, %loop]
      %half = lshr i32 %x, 1
      %r = add i32 %n, %x
      %done = icmp eq i32 %half, 0
      br i1 %done, label %exit, label %loop
    exit:"""
    snippet = Snippet(body, "i32", a="i32")
    gpu.check(snippet, lambda a: sum(a >> i for i in range(32)))
    assert count(gpu, snippet, "v_cmpx") == (gpu != GFX1010)


LANE = """%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %id = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %count = and i32 %n, {}
  %first = icmp ult i32 %id, %count
"""


@pytest.mark.parametrize("mask", [31, 63, 127])
def test_the_first_lanes_are_a_field_of_bits(gpu, mask):
    body = LANE.format(mask) + "%r = select i1 %first, i32 %a, i32 -1"
    snippet = Snippet(body, "i32", a="i32", n="uniform i32")
    counts = [0, 1, 31, 32, 63, 64, 100]
    gpu.check(
        snippet, lambda a, n: a if a % gpu.wave_size < n & mask else -1, a=range(64), n=counts
    )
    assert count(gpu, snippet, "s_bfm") == (mask < gpu.wave_size)


def test_a_ballot_of_the_first_lanes_has_no_inactive_one(gpu):
    body = f"""%odd = trunc i32 %a to i1
      br i1 %odd, label %then, label %join
    then:
      {LANE.format(31)}
      %lanes = call i{gpu.wave_size} @llvm.amdgcn.ballot(i1 %first)
      %part = trunc i{gpu.wave_size} %lanes to i16
      br label %join
    join:
      %r = phi i16 [0, %entry], [%part, %then]"""
    snippet = Snippet(body, "i16", a="i32", n="uniform i32")
    gpu.check(snippet, lambda a, n: a % 2 * (0xAAAA & (1 << n) - 1), a=range(64), n=[0, 5, 31])


@pytest.mark.parametrize("predicate", ["eq", "ne"])
@pytest.mark.parametrize("mask", [1, 0x80000000, 0x18])
def test_bits_are_tested_with_one_instruction(gpu, predicate, mask):
    body = f"""%m = and i32 %a, {mask}\n%c = icmp {predicate} i32 %m, 0
      %r = select i1 %c, i32 %b, i32 7"""
    snippet = Snippet(body, "i32", a="uniform i32", b="uniform i32")
    gpu.check(snippet, a=[0, 1, 8, 16, 0x80000000, -1, 0x7FFFFFE6], b=[3])
    assert count(gpu, snippet, r"s_cmp_") == (mask == 0x18 and predicate == "eq")


def test_what_overwrites_a_condition_goes_before_it(gpu):
    body = """%c = icmp eq i32 %a, 5
      %x = call i32 @llvm.umax.i32(i32 %b, i32 3)\n%p = select i1 %c, i32 0, i32 %x
      %y = call i32 @llvm.umin.i32(i32 %b, i32 9)\n%q = select i1 %c, i32 1, i32 %y
      %r = mul i32 %p, %q"""
    snippet = Snippet(body, "i32", a="uniform i32", b="uniform i32")
    gpu.check(snippet, a=[4, 5], b=[0, 5, 20])
    assert count(gpu, snippet, "s_cmp_") == 1


def test_logic_on_scalar_compares_needs_no_exec(gpu):
    body = """%c = icmp ult i32 %a, 5\n%d = icmp ugt i32 %b, 2\n%both = and i1 %c, %d
      %r = select i1 %both, i32 %a, i32 %b"""
    snippet = Snippet(body, "i32", a="uniform i32", b="uniform i32")
    gpu.check(snippet, a=[1, 7], b=[0, 3])
    assert not count(gpu, snippet, "exec|s_cmp_lg")


@pytest.mark.parametrize("first", ["true", "false", "%odd"])
@pytest.mark.parametrize("second", ["true", "false", "%odd"])
def test_a_phi_of_masks_starts_as_its_constant(gpu, first, second):
    body = f"""%odd = trunc i32 %a to i1
      %low = icmp ult i32 %a, 4
      br i1 %low, label %join, label %middle
    middle:
      call void asm sideeffect "", ""()
      %high = icmp ugt i32 %a, 11
      br i1 %high, label %join, label %last
    last:
      %b = call i32 asm sideeffect "", "=v,0"(i32 %a)
      %even = icmp ult i32 %b, 8
      br label %join
    join:
      %c = phi i1 [{first}, %entry], [{second}, %middle], [%even, %last]
      %r = select i1 %c, i32 %a, i32 99"""

    def expected(a):
        given = first if a < 4 else second if a > 11 else str(a < 8).lower()
        return a if {"true": 1, "false": 0, "%odd": a % 2}[given] else 99

    gpu.check(Snippet(body, "i32", a="i32"), expected, a=range(16))
