"""LDS accesses with two addresses, and loads into the high half of a register."""

import numpy as np
import pytest

from tests.support import GFX900, GFX942, GFX1100, GFX1200

LANES = np.arange(64, dtype="u4")


def kernel(body):
    """%p is the lane's dword of the argument and %tile its 8 bytes of LDS. %same is %tile too,
    which the compiler cannot know."""
    return f"""@lds = addrspace(3) global [8192 x i64] poison, align 16
    define amdgpu_kernel void @k(ptr addrspace(1) %all, i32 %zero) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr i32, ptr addrspace(1) %all, i32 %id
      %x = load i32, ptr addrspace(1) %p
      %tile = getelementptr i64, ptr addrspace(3) @lds, i32 %id
      %same = getelementptr i8, ptr addrspace(3) %tile, i32 %zero
      {body}
      store i32 %r, ptr addrspace(1) %p
      ret void
    }}"""


def run(gpu, body):
    data = LANES * 0x1010101 + 7
    start = data.copy()
    gpu.run(kernel(body), [data, np.uint32(0)])
    return start, data, gpu.mnemonics(kernel(body))


def count(mnemonics, *parts):
    return sum(n for name, n in mnemonics.items() if any(part in name for part in parts))


BARRIER = """fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
"""


@pytest.mark.parametrize("gpu", [GFX900, GFX942, GFX1200], ids=str)
@pytest.mark.parametrize(
    ("kind", "distance", "pairs"),
    [
        *(("i32", 1020, 2), ("i32", 1024, 2), ("i32", 1028, 0), ("i32", 32768, 2)),
        *(("i64", 2040, 2), ("i64", 2048, 2), ("i64", 2304, 0)),
    ],
)
def test_offsets_that_fit_pair_up(gpu, kind, distance, pairs):
    x, found, mnemonics = run(
        gpu,
        f"""%far = getelementptr i8, ptr addrspace(3) %tile, i32 {distance}
        %u = {"zext" if kind == "i64" else "bitcast"} i32 %x to {kind}
        %v = mul {kind} %u, 5
        store {kind} %u, ptr addrspace(3) %far
        store {kind} %v, ptr addrspace(3) %tile
        {BARRIER}
        %a = load {kind}, ptr addrspace(3) %tile
        %b = load {kind}, ptr addrspace(3) %far
        %d = sub {kind} %a, %b
        %s = lshr {kind} %d, 2
        %r = {"trunc" if kind == "i64" else "bitcast"} {kind} %s to i32""",
    )
    assert np.array_equal(found, x if kind == "i64" else x * 4 >> 2)
    assert count(mnemonics, "read2", "write2", "2addr") == pairs


def test_no_access_moves_past_one_that_may_overlap_it(gpu):
    x, found, _ = run(
        gpu,
        f"""%far = getelementptr i8, ptr addrspace(3) %tile, i32 512
        %same.far = getelementptr i8, ptr addrspace(3) %same, i32 512
        store i32 1, ptr addrspace(3) %tile
        store i32 %x, ptr addrspace(3) %same
        store i32 2, ptr addrspace(3) %far
        {BARRIER}
        %a = load i32, ptr addrspace(3) %tile
        store i32 %id, ptr addrspace(3) %same.far
        %b = load i32, ptr addrspace(3) %far
        {BARRIER}
        store i32 100, ptr addrspace(3) %tile
        %c = load i32, ptr addrspace(3) %same
        store i32 3, ptr addrspace(3) %far
        %s = add i32 %a, %b
        %r = add i32 %s, %c""",
    )
    assert np.array_equal(found, x + LANES + 100)


PACK = """%one = insertelement <2 x i16> poison, i16 %low, i32 0
  %both = insertelement <2 x i16> %one, i16 %high, i32 1
  %r = bitcast <2 x i16> %both to i32"""


@pytest.mark.parametrize(("gpu", "fills"), [(GFX900, 1), (GFX942, 0), (GFX1100, 1)], ids=str)
def test_the_second_of_two_halves_in_lds_fills_the_register(gpu, fills):
    x, found, mnemonics = run(
        gpu,
        f"""%y = xor i32 %x, 65280
        store i32 %y, ptr addrspace(3) %tile
        {BARRIER}
        %top = getelementptr i8, ptr addrspace(3) %same, i32 2
        %low = load i16, ptr addrspace(3) %top
        %high = load i16, ptr addrspace(3) %tile
        {PACK}""",
    )
    assert np.array_equal(found, x >> 16 | (x ^ 0xFF00) << 16)
    assert count(mnemonics, "d16_hi") == fills


@pytest.mark.parametrize(("gpu", "fills"), [(GFX942, 0), (GFX1100, 1), (GFX1200, 1)], ids=str)
def test_a_global_load_fills_the_half_above_an_earlier_one(gpu, fills):
    x, found, mnemonics = run(
        gpu,
        f"""%neighbour = call i32 @llvm.amdgcn.ds.swizzle(i32 %id, i32 1055)
        %low = trunc i32 %neighbour to i16
        %top = getelementptr i8, ptr addrspace(1) %p, i32 %zero
        %high = load i16, ptr addrspace(1) %top
        {PACK}""",
    )
    assert np.array_equal(found, LANES ^ 1 | x << 16)
    assert count(mnemonics, "d16_hi") == fills
