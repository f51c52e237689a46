"""Wave instructions a second, and the cost of a launch.

The kernels are LLVM's, so that the figures do not move with gcnback's own code generation.
"""

import itertools

import numpy as np
import pytest

from gcnback import sim
from tests.support import GPUS

# A loop of 256 rounds over one element for each work-item. Each workload supplies %next from %x.
KERNEL = """
@shared = addrspace(3) global [256 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %rounds) {{
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr [256 x i32], ptr addrspace(1) %data, i32 %group, i32 %item
  %first = load i32, ptr addrspace(1) %place
  br label %loop
loop:
  %round = phi i32 [0, %entry], [%later, %loop]
  %x = phi i32 [%first, %entry], [%next, %loop]
  {}
  %later = add i32 %round, 1
  %again = icmp ult i32 %later, %rounds
  br i1 %again, label %loop, label %end
end:
  store i32 %next, ptr addrspace(1) %place
  ret void
}}"""

WORKLOADS = {
    "hash": """
      %a = mul i32 %x, -1640531535
      %b = lshr i32 %a, 15
      %c = xor i32 %a, %b
      %d = call i32 @llvm.fshl.i32(i32 %c, i32 %c, i32 7)
      %odd = icmp ult i32 %d, %x
      %e = select i1 %odd, i32 %d, i32 %c
      %next = add i32 %e, %round""",
    "polynomial": """
      %t = uitofp i32 %x to float
      %a = fmul float %t, 0x3DF0000000000000
      %b = call float @llvm.fma.f32(float %a, float 0.375, float 1.25)
      %c = call float @llvm.fma.f32(float %b, float %a, float 0.75)
      %d = call float @llvm.fma.f32(float %c, float %a, float %b)
      %e = fsub float %d, %a
      %next = bitcast float %e to i32""",
    "memory": """
      %sum = add i32 %item, %round
      %other = and i32 %sum, 255
      %from = getelementptr i32, ptr addrspace(1) %data, i32 %other
      %a = load volatile i32, ptr addrspace(1) %from
      %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %item
      store volatile i32 %a, ptr addrspace(3) %slot
      %b = load volatile i32, ptr addrspace(3) %slot
      %next = add i32 %x, %b""",
}


@pytest.mark.parametrize("gpu", GPUS, ids=str)
@pytest.mark.parametrize("workload", WORKLOADS)
def test_instruction_rate(benchmark, workload, gpu):
    binary = gpu.llc(KERNEL.format(WORKLOADS[workload]))
    args = [np.random.default_rng(0).integers(0, 2**32, 16 * 256, np.uint32), np.uint32(256)]
    counters = benchmark(sim.launch, binary, "k", (16,), (256,), args)
    assert counters.instructions > counters.waves * 256
    if benchmark.stats:
        rate = counters.instructions / benchmark.stats["min"]
        benchmark.extra_info["wave instructions a second"] = round(rate)
        print(f"\n{workload} on {gpu}: {rate / 1e6:.1f} million wave instructions a second")


@pytest.mark.parametrize("is_new", [False, True], ids=["same code object", "new code object"])
def test_launch_overhead(benchmark, is_new):
    binary = GPUS[0].llc(KERNEL.format(WORKLOADS["hash"]))
    # Bytes after the file's end make it new to the loader's cache.
    binaries = itertools.cycle([binary + bytes(padding) for padding in range(64 if is_new else 1)])
    args = [np.zeros(64, np.uint32), np.uint32(1)]
    counters = benchmark(lambda: sim.launch(next(binaries), "k", (1,), (64,), args))
    assert counters.waves == 1
