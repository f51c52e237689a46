"""Makes tinygrad compile its AMD kernels with gcnback, after one call of `install`.

tinygrad has no plug-in API, so this replaces its AMDLLVMCompiler. Its renderer stays.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

from tinygrad import device
from tinygrad.helpers import amdgpu_disassemble
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

import gcnback
from gcnback._errors import announce_fallback

__all__ = ["Compiler", "install"]

_LLVMCompiler = compiler_llvm.AMDLLVMCompiler
_open_device = device.Compiled.__init__


class Compiler(device.Compiler):  # type: ignore[misc]
    """Stands in for AMDLLVMCompiler. With `fallback`, LLVM compiles what gcnback cannot."""

    def __init__(self, arch: str, fallback: bool = False) -> None:
        self.arch = arch
        self.fallback = fallback
        self._latest: gcnback.Result | None = None
        # A cache that may hold LLVM's code is kept apart from one that may not.
        compilers = f"gcnback_{gcnback.__version__}{'_or_llvm' if fallback else ''}"
        super().__init__(f"compile_{compilers}_{arch}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiler, (self.arch, self.fallback)

    @cached_property
    def _llvm(self) -> Any:
        return _LLVMCompiler(self.arch)

    def compile(self, src: str) -> bytes:
        try:
            self._latest = result = gcnback.compile(src, self.arch, "+cumode")
        except gcnback.CompileError as error:
            if not (self.fallback and isinstance(error, gcnback.Unsupported)):
                raise device.CompileError(f"gcnback: {error}") from error
            announce_fallback(error)
            return bytes(self._llvm.compile(src))
        return result.binary

    def disassemble(self, lib: bytes) -> None:
        """Needs llvm-objdump for any but the kernel that was just compiled."""
        if self._latest is not None and self._latest.binary == lib:
            print(self._latest.asm)
        else:
            amdgpu_disassemble(lib)


class _CompilerWithFallback(Compiler):
    def __init__(self, arch: str) -> None:
        super().__init__(arch, fallback=True)


def install(*, fallback: bool = False) -> None:
    """From now on, compile with gcnback, in tinygrad's worker processes too.

    With `fallback`, a kernel that raises Unsupported goes to LLVM, with a FallbackWarning.
    """
    _replace_compiler(fallback)
    device.Compiled.__init__ = _open_preferring_ir
    for name in device.Device._opened_devices:
        _prefer_ir(opened := device.Device[name])
        for renderer in opened.cached_renderer.values():
            if isinstance(renderer, AMDLLVMRenderer):
                renderer.compiler = Compiler(renderer.target.arch, fallback)


def _replace_compiler(fallback: bool) -> None:
    compiler_llvm.AMDLLVMCompiler = _CompilerWithFallback if fallback else Compiler
    # A spawned worker never runs the user's script: it learns of gcnback from this pickle.
    AMDLLVMRenderer.__reduce__ = lambda self: (_make_renderer, (type(self), self.target, fallback))


def _make_renderer(kind: Any, target: Any, fallback: bool) -> Any:
    _replace_compiler(fallback)
    return kind(target)


def _open_preferring_ir(self: Any, *args: Any, **kwargs: Any) -> None:
    _open_device(self, *args, **kwargs)
    _prefer_ir(self)


def _prefer_ir(opened: Any) -> None:
    """Unless DEV names a renderer, tinygrad takes the first that works: HIP, where ROCm is."""
    if opened.device.partition(":")[0] == "AMD":
        opened.renderers = sorted(opened.renderers, key=lambda kind: kind is not AMDLLVMRenderer)
