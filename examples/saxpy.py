"""Compiles a kernel for an RDNA 3 GPU, and runs the machine code on the simulator."""

from pathlib import Path

import numpy as np

import gcnback

result = gcnback.compile(Path(__file__).with_name("saxpy.ll"), "gfx1100")
print(result.asm[result.asm.index("saxpy:") : result.asm.index("s_endpgm")] + "s_endpgm\n")

x = np.arange(200, dtype=np.float32)
y = np.ones(200, dtype=np.float32)
arguments = [y, x, np.float32(2), np.int32(len(x))]
counters = gcnback.sim.launch(result.binary, "saxpy", (4, 1, 1), (64, 1, 1), arguments)

[kernel] = result.kernels
print(f"{kernel.vgprs} VGPRs, {kernel.sgprs} SGPRs, {counters.instructions} instructions executed")
print("2 * x + 1 =", np.array2string(y, threshold=8))
assert np.array_equal(y, 2 * x + 1)
