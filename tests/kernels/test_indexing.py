"""Vectors and small arrays with variable indices, which live in registers."""

import numpy as np
import pytest

from tests.support import GFX900, GFX942, GFX1100

LANES, STEPS = 64, 12


def counters(type_, count, is_uniform, in_array):
    """Each step adds the element at one index to that at another. One past the end skips it."""
    vector, pointer = f"<{count} x {type_}>", "ptr addrspace(1)"
    if in_array:
        update = f"""
          %from = getelementptr {type_}, ptr addrspace(5) %array, i32 %i
          %to = getelementptr {type_}, ptr addrspace(5) %array, i32 %j
          %x = load {type_}, ptr addrspace(5) %from
          %y = load {type_}, ptr addrspace(5) %to
          %sum = add {type_} %x, %y
          store {type_} %sum, ptr addrspace(5) %to
          %changed = load {vector}, ptr addrspace(5) %array"""
    else:
        update = f"""
          %x = extractelement {vector} %old, i32 %i
          %y = extractelement {vector} %old, i32 %j
          %sum = add {type_} %x, %y
          %changed = insertelement {vector} %old, {type_} %sum, i32 %j"""
    return f"""
    define amdgpu_kernel void @k({pointer} noalias %rows, {pointer} noalias %indices, i32 %n) {{
    entry:
      %array = alloca {vector}, addrspace(5)
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %row = getelementptr [{count} x {type_}], {pointer} %rows, i32 %lane
      %first = load {vector}, {pointer} %row, align 4
      store {vector} %first, ptr addrspace(5) %array
      br label %loop
    loop:
      %old = phi {vector} [%first, %entry], [%new, %latch]
      %step = phi i32 [0, %entry], [%next, %latch]
      %own = and i32 %lane, {0 if is_uniform else -1}
      %at = getelementptr [{LANES} x i32], {pointer} %indices, i32 %step, i32 %own
      %both = load i32, {pointer} %at
      %i = and i32 %both, 255
      %j = lshr i32 %both, 8
      %most = call i32 @llvm.umax.i32(i32 %i, i32 %j)
      %fits = icmp ult i32 %most, {count}
      br i1 %fits, label %update, label %latch
    update:
      {update}
      br label %latch
    latch:
      %new = phi {vector} [%old, %loop], [%changed, %update]
      %next = add i32 %step, 1
      %more = icmp ult i32 %next, %n
      br i1 %more, label %loop, label %done
    done:
      store {vector} %new, {pointer} %row, align 4
      ret void
    }}"""


def check(gpu, type_, count, is_uniform, in_array, **settings):
    rng = np.random.default_rng(count)
    rows = rng.integers(0, 1 << int(type_[1:]), (LANES, count), f"uint{type_[1:]}")
    i, j = rng.integers(0, count + 1, (2, STEPS, 1 if is_uniform else LANES), np.uint32)
    i, j = (np.broadcast_to(each, (STEPS, LANES)) for each in (i, j))
    wanted = rows.copy()
    for step in range(STEPS):
        lanes = np.flatnonzero(np.maximum(i[step], j[step]) < count)
        wanted[lanes, j[step, lanes]] += wanted[lanes, i[step, lanes]]
    arguments = [rows, np.ascontiguousarray(i | j << 8), np.uint32(STEPS)]
    gpu.run(counters(type_, count, is_uniform, in_array), arguments, **settings)
    np.testing.assert_array_equal(rows, wanted)


@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize("is_uniform", [False, True])
@pytest.mark.parametrize(("type_", "count"), [("i32", 8), ("i32", 13), ("i32", 32), ("i64", 16)])
def test_elements_are_read_and_written(gpu, type_, count, is_uniform, in_array):
    check(gpu, type_, count, is_uniform, in_array)


@pytest.mark.parametrize("opt_level", [0, 2])
def test_every_family_moves_by_index(every_gpu, opt_level):
    check(every_gpu, "i32", 16, True, False, opt_level=opt_level)


@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize("gpu", [GFX900, GFX942, GFX1100], ids=str)
def test_a_uniform_index_needs_no_selects(gpu, in_array):
    found = gpu.mnemonics(counters("i32", 32, True, in_array))
    assert found["v_movrels_b32"] + found["v_movreld_b32"] + found["s_set_gpr_idx_on"] == 3
    assert not found["v_cndmask_b32"]


@pytest.mark.parametrize("limit", [24, 56])
def test_few_registers_are_enough(gpu, limit):
    check(gpu, "i32", 32, True, False, options={"vgpr_limit": limit})
