"""Atomics on pairs of 16-bit floats, and what gfx950 has one instruction for."""

import itertools
import operator

import numpy as np
import pytest

from tests.support import GFX90A, GFX942, GFX950, GFX1100, GFX1200, Snippet
from tests.support.matrices import patterns_of


def atomic_kernel(kind, space, scope='syncscope("agent")', metadata=""):
    """Every lane adds its pair to one place, and gets what was there."""
    return f"""@lds = addrspace(3) global i32 poison
    define amdgpu_kernel void @k(ptr addrspace(1) %sum, ptr addrspace(1) %all, i64 %at) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr i32, ptr addrspace(1) %all, i32 %id
      %x = load <2 x {kind}>, ptr addrspace(1) %p
      store i32 0, ptr addrspace(3) @lds
      %is_shared = icmp eq i64 %at, 0
      %global = addrspacecast ptr addrspace(1) %sum to ptr
      %flat = select i1 %is_shared, ptr addrspacecast (ptr addrspace(3) @lds to ptr), ptr %global
      %old = atomicrmw fadd ptr addrspace({space}) { {0: "%flat", 1: "%sum", 3: "@lds"}[space] },
          <2 x {kind}> %x {scope} seq_cst{metadata}
      store <2 x {kind}> %old, ptr addrspace(1) %p
      ret void
    }}
    !0 = !{{}}"""


COARSE = ", !amdgpu.no.fine.grained.memory !0"


@pytest.mark.parametrize("space", [0, 1, 3])
@pytest.mark.parametrize(("kind", "element"), [("half", "f16"), ("bfloat", "bf16")])
@pytest.mark.parametrize("gpu", [GFX90A, GFX942, GFX1100, GFX1200], ids=str)
def test_a_pair_is_added_atomically(gpu, kind, element, space):
    source = atomic_kernel(kind, space, metadata=COARSE)
    steps = patterns_of(np.arange(33)[:, None] * np.array([1.0, 2.5]), element).astype("u2")
    total, pairs = np.zeros(2, "u2"), np.tile(steps[1], (32, 1))
    gpu.run(source, [total, pairs, np.int64(1)], block=32)
    assert sorted(pairs.tolist()) == steps[:32].tolist()
    assert space == 3 or np.array_equal(total, steps[32])
    is_native = gpu in (GFX942, GFX1200) or (gpu, kind, space) == (GFX90A, "half", 1)
    assert ("pk_add" in " ".join(n for n in gpu.mnemonics(source) if n[:2] != "v_")) == is_native


@pytest.mark.parametrize(("gpu", "scope"), [(GFX942, ""), (GFX90A, 'syncscope("agent")')], ids=str)
def test_a_pair_in_memory_that_may_be_remote_takes_a_loop(gpu, scope):
    assert gpu.mnemonics(atomic_kernel("half", 1, scope))["global_atomic_cmpswap"] == 1


def lanewise(body, source, result):
    return f"""define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr {source}, ptr addrspace(1) %in, i32 %id
      %q = getelementptr {result}, ptr addrspace(1) %out, i32 %id
      %x = load {source}, ptr addrspace(1) %p
      {body}
      store {result} %r, ptr addrspace(1) %q
      ret void
    }}"""


@pytest.mark.parametrize("count", [1, 2, 8])
@pytest.mark.parametrize("kind", ["half", "bfloat"])
def test_floats_are_narrowed_in_pairs(kind, count):
    types = f"<{count} x float>", f"<{count} x {kind}>"
    source = lanewise(f"%r = fptrunc {types[0]} %x to {types[1]}", *types)
    floats = np.random.default_rng(0).normal(size=64 * count).astype("f4")
    floats[:6] = 1 + 2**-8, 1 + 3 * 2**-8, -np.inf, 1e-40, -0.0, 1 + 2**-11
    found, bits = np.zeros(64 * count, "u2"), floats.view("u4")
    GFX950.run(source, [floats, found])
    nearest = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    assert np.array_equal(found, nearest if kind == "bfloat" else floats.astype("f2").view("u2"))
    conversions = sum(n for name, n in GFX950.mnemonics(source).items() if "cvt" in name)
    assert conversions == (count + 1) // 2


OPERATIONS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


@pytest.mark.parametrize(("inner", "outer"), list(itertools.product(OPERATIONS, OPERATIONS)))
def test_two_logical_operations_are_one_instruction(inner, outer):
    body = "".join(f"%x{i} = extractelement <4 x i32> %x, i32 {i}\n" for i in range(3))
    body += f"%t = {inner} i32 %x0, %x1\n%r = {outer} i32 %x2, %t"
    source = lanewise(body, "<4 x i32>", "i32")
    x, found = np.random.default_rng(0).integers(0, 2**32, (64, 4), dtype="u4"), np.zeros(64, "u4")
    GFX950.run(source, [x, found])
    assert np.array_equal(found, OPERATIONS[outer](OPERATIONS[inner](x[:, 0], x[:, 1]), x[:, 2]))
    mnemonics = GFX950.mnemonics(source)
    assert mnemonics["v_bitop3_b32"] + mnemonics["v_or3_b32"] + mnemonics["v_and_or_b32"] == 1


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("name", ["minimum", "maximum"])
@pytest.mark.parametrize("gpu", [GFX942, GFX950, GFX1200], ids=str)
def test_strict_bounds_of_halves_are_packed(gpu, name, count):
    type_ = f"<{count} x half>"
    body = "".join(
        f"%{to} = call {type_} @llvm.{name}.v{count}f16({type_} %{x}, {type_} %{y})\n"
        for to, x, y in ("tab", "rct")
    )
    snippet = Snippet(body, type_, a=type_, b=type_, c=type_)
    gpu.check(snippet)
    found = {each: n for each, n in gpu.mnemonics(snippet).items() if "imum" in each}
    if gpu == GFX950:
        assert found == {f"v_pk_{name}3_f16": (count + 1) // 2}
    elif gpu == GFX1200:
        assert found == ({f"v_pk_{name}_f16": count} if count > 1 else {f"v_{name}3_f16": 1})


@pytest.mark.parametrize("metadata", ["", COARSE], ids=["plain", "coarse"])
@pytest.mark.parametrize("kind", ["<2 x half>", "<2 x bfloat>", "float"])
@pytest.mark.parametrize("gpu", [GFX90A, GFX942, GFX950, GFX1100, GFX1200], ids=str)
def test_floats_are_added_through_a_fat_pointer_as_llvm_does(gpu, kind, metadata):
    source = f"""define amdgpu_kernel void @k(ptr addrspace(1) %sum, ptr addrspace(1) %all) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr i32, ptr addrspace(1) %all, i32 %id
      %x = load {kind}, ptr addrspace(1) %p
      %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(
          ptr addrspace(1) %sum, i16 0, i64 4, i32 {0x27000 if gpu.wave_size == 64 else 0x31027000})
      %fat = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
      %old = atomicrmw fadd ptr addrspace(7) %fat, {kind} %x syncscope("agent") seq_cst{metadata}
      store {kind} %old, ptr addrspace(1) %p
      ret void
    }}
    !0 = !{{}}"""
    if kind == "float":
        steps = np.arange(33, dtype="f4")[:, None]
    else:
        element = "f16" if "half" in kind else "bf16"
        steps = patterns_of(np.arange(33)[:, None] * np.array([1.0, 2.5]), element).astype("u2")
    total, addends = np.zeros_like(steps[0]), np.tile(steps[1], (32, 1))
    gpu.run(source, [total, addends], block=32)
    assert sorted(addends.tolist()) == steps[:32].tolist() and np.array_equal(total, steps[32])
    assert ("cmpswap" in gpu.compile(source).asm) == ("cmpswap" in gpu.llc_asm(source))
