"""Integers: undefined bits, and long chains of operations."""

import numpy as np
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


@pytest.mark.parametrize("factor", [1, 33])
def test_a_long_chain_of_sums_with_constants(gpu, factor):
    steps = 400
    body = "%h = alloca i32, addrspace(5)\n store i32 0, ptr addrspace(5) %h"
    for i in range(steps):
        body += f"""
      %old{i} = load i32, ptr addrspace(5) %h
      %v{i} = load volatile i32, ptr addrspace(4) %a.at
      %scaled{i} = mul i32 %old{i}, {factor}
      %sum{i} = add i32 %scaled{i}, %v{i}
      %new{i} = add i32 %sum{i}, 3
      store i32 %new{i}, ptr addrspace(5) %h"""
    snippet = Snippet(body + "\n %r = load i32, ptr addrspace(5) %h", "i32", a="i32")
    gpu.check(snippet, lambda a: (a + 3) * sum(factor**i for i in range(steps)))


@SETTINGS
@pytest.mark.parametrize(
    ("type_", "value"), [("i1", "icmp eq i32 %u, 7"), ("float", "uitofp i32 %u to float")]
)
def test_all_lanes_agree_on_a_frozen_uniform_value(gpu, type_, value, settings):
    """The values that die before the branch leave bits behind that differ between lanes."""
    body = f"""
      %odd = trunc i32 %lane to i1
      %junk = select i1 %odd, i32 %lane, i32 77
      %at = getelementptr i32, ptr addrspace(1) %out, i64 %.by_lane
      store volatile i32 %junk, ptr addrspace(1) %at
      %never = icmp eq i32 %u, 1
      br i1 %never, label %then, label %join
    then:
      %v = {value}
      store volatile {type_} %v, ptr addrspace(1) %at
      br label %join
    join:
      %maybe = phi {type_} [%v, %then], [undef, %entry]
      %f = freeze {type_} %maybe
      %own = {"select i1 %f, i32 %lane, i32 0" if type_ == "i1" else "bitcast float %f to i32"}
      %x = icmp eq i32 %own, {"%lane" if type_ == "i1" else "77"}
      %later = icmp ne i32 %lane, 0
      %asked = and i1 %x, %later
      %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %asked)
      %all = call i64 @llvm.amdgcn.ballot.i64(i1 %later)
      %none = icmp eq i64 %votes, 0
      %every = icmp eq i64 %votes, %all
      %r = or i1 %none, %every"""
    gpu.check(Snippet(body, "i1", u="uniform i32"), lambda u: 1, u=[0], **settings)


@pytest.mark.parametrize("operation", ["udiv", "sdiv", "urem", "srem"])
def test_a_long_division_of_small_values_takes_a_short_cut(gpu, operation):
    snippet = Snippet(f"%r = {operation} i64 %a, %b", "i64", a="i64", b="i64")
    gpu.check(snippet, a=[0, 7, 2**31, 2**32 - 1, 2**32, 2**64 - 9], b=[1, 3, 2**32 - 1, 2**64 - 2])
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr i64, ptr addrspace(1) %p, i32 %lane
      %pair = load <2 x i64>, ptr addrspace(1) %at, align 8
      %a = extractelement <2 x i64> %pair, i32 0
      %b = extractelement <2 x i64> %pair, i32 1
      %r = {operation} i64 %a, %b
      store i64 %r, ptr addrspace(1) %at
      ret void
    }}"""
    small, large = (gpu.run(source, [np.full(33, x, np.int64)], 32) for x in (5, 5 << 40))
    assert 2 * small.instructions < large.instructions
