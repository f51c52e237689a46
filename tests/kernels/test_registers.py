"""The clocks, and the one bit of the mode that a program may set."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX942, GFX950, GFX1100, GFX1200, run_tool

SATURATE = "call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)\n"
LOAD = """%id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %id
  %x = load float, ptr addrspace(1) %at
"""
THROUGH_HALF = """%half = fptrunc float %x to half
  %y = fpext half %half to float
"""
STORE = "store float %y, ptr addrspace(1) %at"


def kernel(body):
    return f"define amdgpu_kernel void @k(ptr addrspace(1) %data) {{\n{body}\nret void\n}}"


def converted(gpu, body, values, by_llvm=False):
    data = np.float32(values)
    binary = gpu.llc(kernel(body)) if by_llvm else gpu.compile(kernel(body)).binary
    gcnback.sim.launch(binary, "k", (1,), (len(data),), [data])
    return data.tolist()


@pytest.mark.parametrize("by_llvm", [False, True], ids=["gcnback", "llc"])
@pytest.mark.parametrize("head", [SATURATE + LOAD, LOAD + SATURATE], ids=["first", "after a load"])
def test_halves_saturate(every_gpu, head, by_llvm):
    values = [1.5, 1e6, -1e6, np.inf]
    got = converted(every_gpu, head + THROUGH_HALF + SATURATE + STORE, values, by_llvm)
    assert got == [1.5, 65504, -65504, np.inf]


def test_halves_overflow_otherwise():
    assert converted(GFX942, LOAD + THROUGH_HALF + STORE, [1e6, -1e6]) == [np.inf, -np.inf]


@pytest.mark.parametrize(
    ("gpu", "largest"), [(GFX942, 240), (GFX950, 448), (GFX1200, 448)], ids=str
)
def test_bytes_saturate(gpu, largest):
    body = """%byte = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %x, float %x, i32 0, i1 false)
      %y = call float @llvm.amdgcn.cvt.f32.fp8(i32 %byte, i32 0)
    """
    assert converted(gpu, SATURATE + LOAD + body + STORE, [2, 1e6, -1e6]) == [2, largest, -largest]


@pytest.mark.parametrize(
    ("body", "largest"),
    [
        (LOAD + THROUGH_HALF + SATURATE + STORE, np.inf),
        (f"{LOAD}br label %later\nlater:\n{SATURATE}{THROUGH_HALF}{STORE}", 65504),
        (
            f"{SATURATE}{LOAD}call void @llvm.amdgcn.s.setreg(i32 1473, i32 0)\n"
            + THROUGH_HALF
            + STORE,
            np.inf,
        ),
    ],
    ids=["after a half", "later block", "off again"],
)
def test_saturation_holds_from_where_it_is_set(body, largest):
    assert converted(GFX942, body, [2, 1e6]) == [2, largest]


def timed(clock):
    return kernel(f"""%before = call i64 @llvm.{clock}()
      store volatile i64 %before, ptr addrspace(1) %data
      %after = call i64 @llvm.{clock}()
      %next = getelementptr i64, ptr addrspace(1) %data, i32 1
      store volatile i64 %after, ptr addrspace(1) %next""")


@pytest.mark.parametrize("clock", ["readcyclecounter", "readsteadycounter"])
def test_a_clock_runs(every_gpu, clock):
    if clock == "readsteadycounter" and every_gpu.generation < 8:
        with pytest.raises(gcnback.Unsupported, match="no steady clock"):
            every_gpu.compile(timed(clock))
        return
    times = np.full(2, -1, np.int64)
    every_gpu.run(timed(clock), [times], block=1)
    assert 0 <= times[0] < times[1] < 100_000


@pytest.mark.parametrize("clock", ["readcyclecounter", "readsteadycounter"])
@pytest.mark.parametrize("gpu", [GFX900, GFX1100, GFX1200], ids=str)
def test_a_clock_is_the_one_that_llvm_reads(gpu, clock):
    def readings(listing):
        triple = "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu.processor}"
        spelled = run_tool("llvm-mc", *triple, stdin=listing).decode()
        return re.findall(r"(s_mem\w+|s_getreg\w+|s_sendmsg_rtn\w+) \S+(.*)", spelled)

    source = timed(clock)
    assert readings(gpu.compile(source).asm) == readings(gpu.llc_asm(source)) != []
