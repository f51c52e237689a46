"""Kernels of two buffers and a number, whose results are compared with the host's."""

import numpy as np

from tests.support.gpus import GFX1100
from tests.support.host import run_on_host

GLOBAL = "ptr addrspace(1)"


def kernel(body, noalias=False, before=""):
    pointer = f"{GLOBAL} noalias" if noalias else GLOBAL
    return f"""
    {before}
    define amdgpu_kernel void @k({pointer} %a, {pointer} %b, i32 %n) {{
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      {body}
      ret void
    }}
    """


def used(prefix, gpu, source):
    return {name: n for name, n in gpu.mnemonics(source).items() if name.startswith(prefix)}


def count(op, source):
    return sum(n.op == op for n in GFX1100.after("normalize-cfg", source).nodes)


def check_against_host(gpu, source, block=1, shared=False, n=3):
    """With `shared`, both pointers are into one buffer."""

    def outcome(run):
        memory = np.random.default_rng(2).integers(0, 256, (2, 1024), np.uint8)
        a = memory[0]
        run([a, a if shared else memory[1], np.int32(n)])
        return memory

    got = outcome(lambda args: gpu.run(source, args, block))
    np.testing.assert_array_equal(
        got, outcome(lambda args: run_on_host(source, "k", args, 1, block))
    )
