"""Integers where their bits are undefined."""

import pytest

from tests.support import Snippet

EITHER = pytest.mark.parametrize("kind", ["", "uniform "], ids=["divergent", "uniform"])
SETTINGS = pytest.mark.parametrize("settings", [{}, {"opt_level": 0}, {"disable": ["combine"]}])


@EITHER
@SETTINGS
@pytest.mark.parametrize("frozen", ["%half_defined", "undef"])
def test_frozen_bits_are_the_same_at_every_use(gpu, kind, frozen, settings):
    body = f"""
      %pair = insertelement <2 x i32> undef, i32 %a, i32 0
      %half_defined = bitcast <2 x i32> %pair to i64
      %f = freeze i64 {frozen}
      %at = getelementptr i64, ptr addrspace(1) %out, i64 %.by_lane
      store volatile i64 %f, ptr addrspace(1) %at
      %back = load volatile i64, ptr addrspace(1) %at
      %r = sub i64 %back, %f"""
    gpu.check(Snippet(body, "i64", a=kind + "i32"), lambda a: 0, **settings)


@SETTINGS
@pytest.mark.parametrize("op", ["add", "mul", "udiv", "shl", "lshr"])
def test_narrow_undefined_operands_that_are_not_chosen(gpu, op, settings):
    body = f"""
      %x = {op} i8 undef, 3
      %y = xor i8 undef, %a
      %z = sub i8 %y, undef
      %c = icmp slt i8 undef, %x
      %junk = select i1 %c, i8 %z, i8 undef
      %never = icmp eq i32 %u, 1
      %r = select i1 %never, i8 %junk, i8 %a"""
    gpu.check(Snippet(body, "i8", a="i8", u="uniform i32"), lambda a, u: a, u=[0], **settings)
