"""A compile neither depends on the host's floating-point environment nor disturbs it."""

import contextlib
import ctypes
import platform

import pytest

import gcnback

pytestmark = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"),
    reason="it knows the layout of glibc's fenv_t on x86-64",
)
Environment = ctypes.c_uint32 * 8
X87_CONTROL, MXCSR = 0, 7
# The bits to set in each of those two.
MODES = {
    "downward": (0x400, 0x2000),
    "upward": (0x800, 0x4000),
    "toward zero": (0xC00, 0x6000),
    "flushing": (0, 0x8040),
}
SOURCE = """define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
  %third = fdiv float 1.0, 3.0
  %tenth = fdiv double -1.0, 1.0e1
  %short = fptrunc double %tenth to half
  %large = uitofp i32 16777217 to float
  %whole = call float @llvm.rint.f32(float 2.5)
  %tiny = fcmp oeq float 0x36A0000000000000, 0.0
  %power = call float @llvm.exp.f32(float %x)
  store volatile float %third, ptr addrspace(1) %out
  store volatile half %short, ptr addrspace(1) %out
  store volatile float %large, ptr addrspace(1) %out
  store volatile float %whole, ptr addrspace(1) %out
  store volatile i1 %tiny, ptr addrspace(1) %out
  store volatile float %power, ptr addrspace(1) %out
  store volatile double 0.1, ptr addrspace(1) %out
  ret void
}"""


def current():
    environment = Environment()
    ctypes.CDLL("libm.so.6").fegetenv(environment)
    return environment


@contextlib.contextmanager
def in_mode(name):
    """It checks that the modes, and the flags in MXCSR, are afterwards as they were."""
    libm, usual, changed = ctypes.CDLL("libm.so.6"), current(), current()
    changed[X87_CONTROL] |= MODES[name][0]
    changed[MXCSR] = changed[MXCSR] & ~0x3F | MODES[name][1]
    libm.fesetenv(changed)
    try:
        yield
        after = current()
    finally:
        libm.fesetenv(usual)
    assert (after[X87_CONTROL], after[MXCSR]) == (changed[X87_CONTROL], changed[MXCSR])


@pytest.mark.parametrize("mode", MODES)
def test_the_code_is_the_same_in_every_mode(mode):
    usual = gcnback.compile(SOURCE, "gfx1100").binary
    with in_mode(mode):
        binary = gcnback.compile(SOURCE, "gfx1100").binary
    assert binary == usual


def test_a_failure_restores_the_mode_too():
    with in_mode("upward"), contextlib.suppress(gcnback.CompileError):
        gcnback.compile(SOURCE.replace("ret void", "ret i32 0"), "gfx1100")
