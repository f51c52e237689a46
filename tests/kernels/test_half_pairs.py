"""Arithmetic on vectors of halves stays packed where its operands are."""

import pytest

from tests.support import Snippet


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_chain_is_packed(gpu, count):
    type_ = f"<{count} x half>"
    body = f"""%sum = fadd {type_} %a, %b
    %scaled = fmul {type_} %sum, splat (half 3.0)
    %rest = fsub {type_} splat (half 1.0), %scaled
    %r = fsub {type_} %rest, %sum"""
    snippet = Snippet(body, type_, a=type_, b=f"uniform {type_}")
    gpu.check(snippet)
    mnemonics = gpu.mnemonics(snippet)
    assert (mnemonics["v_pk_add_f16"], mnemonics["v_pk_mul_f16"]) == (count // 2 * 3, count // 2)
