"""Kernels that reach memory through buffer descriptors."""

import numpy as np

LANES = np.arange(64, dtype=np.uint32)
RESOURCE = "ptr addrspace(8)"
RAW = "@llvm.amdgcn.raw.ptr.buffer"


def kernel(parameters, body):
    """The body stores nothing itself if it defines %r, an i32 for `out[lane]`."""
    store = "store i32 %r, ptr addrspace(1) %slot" if "%r = " in body else ""
    return f"""define amdgpu_kernel void @k(ptr addrspace(1) %out, {parameters}) {{
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %at = shl i32 %lane, 2
      %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      {body}
      {store}
      ret void
    }}"""


def results(gpu, source, *args, **settings):
    out = np.zeros(64, np.uint32)
    gpu.run(source, [out, *args], **settings)
    return out


def words(count, seed=0):
    return np.random.default_rng(seed).integers(0, 1 << 32, count, dtype=np.uint32)
