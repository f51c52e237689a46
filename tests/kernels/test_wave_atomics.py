"""Atomics whose lanes all name one address are made once for the wave."""

import operator
from itertools import accumulate

import numpy as np
import pytest

from tests.support import GFX900, GFX1100

UPDATES = {
    **{"add": operator.add, "sub": operator.sub, "and": operator.and_, "or": operator.or_},
    **{"xor": operator.xor, "max": max, "min": min, "umax": max, "umin": min},
    **{"fadd": operator.add, "fsub": operator.sub, "fmax": max, "fmin": min},
}
TYPES = {"i16": "i2", "i32": "i4", "i64": "i8", "float": "f4", "double": "f8"}
CASES = [
    (name, type_) for name in UPDATES for type_ in TYPES if (name[0] == "f") == (type_[0] != "i")
]


def update(name, type_, is_uniform, guard="trunc i8 %flag to i1", in_lds=False):
    cell = "ptr addrspace(3) @shared" if in_lds else "ptr addrspace(1) %cell"
    return f"""
    @shared = addrspace(3) global i64 undef
    define amdgpu_kernel void @k(ptr addrspace(1) %cell, ptr addrspace(1) %values,
                                 ptr addrspace(1) %flags) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr {type_}, ptr addrspace(1) %values, i32 %lane
      %x = load {type_}, ptr addrspace(1) {"%values" if is_uniform else "%own"}
      %first = load volatile {type_}, ptr addrspace(1) %cell
      store volatile {type_} %first, {cell}
      %at = getelementptr i8, ptr addrspace(1) %flags, i32 %lane
      %flag = load i8, ptr addrspace(1) %at
      %takes_part = {guard}
      br i1 %takes_part, label %update, label %done
    update:
      %old = atomicrmw {name} {cell}, {type_} %x seq_cst
      store {type_} %old, ptr addrspace(1) %own
      br label %done
    done:
      %last = load volatile {type_}, {cell}
      store {type_} %last, ptr addrspace(1) %cell
      ret void
    }}"""


def check(gpu, name, type_, is_uniform, in_lds=False):
    """Floats are small whole numbers, whose sums are exact in any grouping."""
    rng, lanes = np.random.default_rng(len(name)), gpu.wave_size
    dtype = np.dtype(TYPES[type_].replace("i", "u") if name[0] == "u" else TYPES[type_])
    limit = 1000 if dtype.kind == "f" else 1 << 62
    for share in (0.1, 0.6, 1):
        cell, values = (rng.integers(-limit, limit, n).astype(dtype) for n in (2, lanes))
        flags = rng.random(lanes) < share
        operands = (values[[0] * lanes] if is_uniform else values)[flags]
        with np.errstate(over="ignore"):
            *olds, last = accumulate(operands, UPDATES[name], initial=cell[0])
        gpu.run(update(name, type_, is_uniform, in_lds=in_lds), [cell, values, flags], lanes)
        assert (cell[0], list(values[flags])) == (last, olds)


@pytest.mark.parametrize("is_uniform", [False, True])
@pytest.mark.parametrize(("name", "type_"), CASES)
def test_lanes_get_what_they_would_one_by_one(gpu, name, type_, is_uniform):
    check(gpu, name, type_, is_uniform)


@pytest.mark.parametrize("in_lds", [False, True])
def test_every_family_scans(every_gpu, in_lds):
    check(every_gpu, "sub", "i16", False, in_lds)
    check(every_gpu, "fadd", "float", True, in_lds)


@pytest.mark.parametrize("is_uniform", [False, True])
@pytest.mark.parametrize("gpu", [GFX900, GFX1100], ids=str)
def test_a_loop_goes_round_once(gpu, is_uniform):
    arguments = [np.zeros(1, "i4"), np.ones(64, "i4"), np.ones(64, bool)]
    assert gpu.run(update("sub", "i32", is_uniform), arguments, gpu.wave_size).instructions < 100


def test_a_single_lane_is_left_alone(gpu):
    found = gpu.mnemonics(update("add", "i32", False, guard="icmp eq i32 %lane, 0"))
    assert not found["v_mbcnt_lo_u32_b32"]


def test_an_address_that_lanes_carry_out_of_a_loop_is_their_own(gpu):
    source = """
    define amdgpu_kernel void @k(ptr addrspace(1) %cells) {
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %trips = and i32 %lane, 3
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 1
      %more = icmp ult i32 %i, %trips
      br i1 %more, label %loop, label %done
    done:
      %cell = getelementptr i32, ptr addrspace(1) %cells, i32 %i
      %old = atomicrmw add ptr addrspace(1) %cell, i32 1 monotonic
      ret void
    }"""
    cells = np.zeros(4, "i4")
    gpu.run(source, [cells])
    assert list(cells) == [16] * 4


def test_the_holder_of_one_ticket_is_left_alone(gpu):
    ticket = "%ticket = atomicrmw add ptr addrspace(1) %own, i32 1 monotonic\n%takes_part ="
    source = update("add", "i32", False, guard="icmp eq i32 %ticket, 0")
    assert not gpu.mnemonics(source.replace("%takes_part =", ticket))["v_mbcnt_lo_u32_b32"]
