"""Small inputs, good and bad, for the tests of the interfaces."""

import pickle
from pathlib import Path

SAXPY_PATH = Path(__file__).parents[2] / "examples" / "saxpy.ll"
SAXPY = SAXPY_PATH.read_text()
UNDEFINED_VALUE = "define amdgpu_kernel void @k() {\n  %x = add i32 %nope, 1\n  ret void\n}\n"
UNFUSED = SAXPY.replace(
    "%sum = call float @llvm.fma.f32(float %a, float %x.i, float %y.i)",
    "%product = fmul float %a, %x.i\n  %sum = fadd float %product, %y.i",
)
UNSUPPORTED = """
define amdgpu_kernel void @k(ptr %from, ptr %to) {
  %x = load fp128, ptr %from
  store fp128 %x, ptr %to
  ret void
}
"""


def round_trip(value):
    return pickle.loads(pickle.dumps(value))
