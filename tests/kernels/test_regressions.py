"""Faults that the random programs found, each reduced to what showed it."""

import pytest

from tests.support import Snippet


@pytest.mark.parametrize("bits", [33, 65])
def test_a_lone_bit_above_whole_dwords(gpu, bits):
    t = f"i{bits}"
    body = f"%s = add {t} %a, %b\n%x = xor {t} %s, %a\n%r = select i1 %c, {t} %x, {t} %s"
    gpu.check(Snippet(body, t, a=t, b=t, c="i1"))


def test_a_rewrite_that_would_be_illegal_is_not_tried_for_ever(gpu):
    """Dropping the negation would put a literal last in a scalar select of pairs."""
    body = """
        %c = icmp uge i64 %a, 9218868437227405312
        %s = shl i64 %b, 3
        %r = select i1 %c, i64 9223372036854775807, i64 %s"""
    gpu.check(Snippet(body, "i64", a="uniform i64", b="uniform i64"))


def test_a_cross_lane_result_stays_divergent_without_the_combiner(gpu):
    body = """
        %id = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
        %odd = trunc i32 %id to i1
        %r = sub i1 true, %odd"""
    snippet = Snippet(body, "i1")

    def launch(arrays, grid, block):
        gpu.run(snippet, arrays, block, grid, opt_level=0)

    assert snippet.evaluate(launch, snippet.cases({}))[:32] == [1, 0] * 16
