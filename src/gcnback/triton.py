"""Makes Triton link, optimize and generate its AMD code with gcnback, after `install`."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType
from typing import Any

from triton import knobs
from triton._C.libtriton import ir as mlir
from triton._C.libtriton import llvm

from gcnback import __version__
from gcnback._compile import Result
from gcnback._core.python.driver import Request
from gcnback._errors import Unsupported, announce_fallback
from gcnback._libraries import Library

__all__ = ["install", "uninstall"]

_Stage = Callable[[Any, dict[str, Any]], Any]


def install(*, fallback: bool = False) -> None:
    """From now on, gcnback does all that LLVM did for Triton's AMD back end.

    With `fallback`, a kernel that raises Unsupported goes to LLVM, with a FallbackWarning. A hook
    that is already set stays on.
    """
    uninstall()
    earlier = knobs.runtime.add_stages_inspection_hook
    knobs.runtime.add_stages_inspection_hook = _Hook(fallback, earlier)


def uninstall() -> None:
    """Give the stages back to LLVM."""
    if isinstance(hook := knobs.runtime.add_stages_inspection_hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = hook.earlier


class _Hook:
    """Triton calls it with nothing for a cache key, and with a back end's stages to change them."""

    def __init__(self, fallback: bool, earlier: Any) -> None:
        self.fallback = fallback
        self.earlier = earlier
        self.key = f"gcnback-{__version__}{'-or-llvm' if fallback else ''}"
        self.digest = hashlib.sha256(self.key.encode()).hexdigest()

    def __call__(self, *arguments: Any) -> tuple[str, str]:
        if arguments:
            self.change_stages(*arguments)
        elif self.earlier is not None:
            key, digest = self.earlier()
            return self.key + key, self.digest + digest
        return self.key, self.digest

    def change_stages(self, backend: Any, stages: dict[str, _Stage], *rest: Any) -> None:
        ours = _Stages(backend, rest[0], dict(stages), self.fallback)
        is_amd = "amdgcn" in stages
        if is_amd:
            stages.update(llir=ours.llir, amdgcn=ours.amdgcn, hsaco=ours.hsaco)
        if self.earlier is not None:
            self.earlier(backend, stages, *rest)
        if is_amd and self.fallback:
            stages["llir"] = ours.repeatable(stages["llir"])


class _IdleLlvm:
    """Triton's bindings of LLVM, but they neither link nor optimize."""

    def __getattr__(self, name: str) -> Any:
        if name in ("link_extern_libs", "optimize_module"):
            return lambda *arguments, **options: None
        return getattr(llvm, name)


def _with_idle_llvm(function: Any) -> Any:
    """Triton lowers, links and optimizes in one function. This gives a copy that finds _IdleLlvm
    under the name of the bindings. Nothing is patched, so other threads are not disturbed."""
    names = function.__globals__ | {"llvm": _IdleLlvm()}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


def _needs_passes_of_llvm() -> bool:
    return bool(knobs.compilation.enable_asan or os.environ.get("LLVM_PASS_PLUGIN_PATH"))


@lru_cache(maxsize=32)
def _library(path: str, modified: int) -> Library:
    return Library(Path(path))


def _libraries(options: Any, ir: str) -> list[Library]:
    """As in Triton, a library counts only if the module has its name in that of a function."""
    paths = [path for name, path in options.extern_libs if name in ir]
    return [_library(path, os.stat(path).st_mtime_ns) for path in paths]


def _features(options: Any) -> str:
    """Triton's LLVM names the halves of registers on every processor that can."""
    mode = ",+cumode" if options.wgp_cu_mode == "cu" else ""
    return f"+wavefrontsize{options.warp_size},+real-true16{mode}"


def _parsed(text: str, context: Any) -> Any:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "kernel.ttgir")).write_text(text, encoding="utf-8")
        module = mlir.parse_mlir_module(str(path), context)
    module.context = context
    return module


class _Stages:
    """Of one kernel. A single compile gives the text of one stage and the bytes of the next."""

    def __init__(self, backend: Any, options: Any, theirs: dict[str, _Stage], fallback: bool):
        self.backend = backend
        self.options = options
        self.theirs = theirs
        self.fallback = fallback
        self.llvm_optimizes = False
        self.repeats: dict[str, Callable[[], Any]] = {}  # Each makes its key again.
        self.result: Result | None = None

    def llir(self, module: Any, metadata: dict[str, Any]) -> Any:
        make_llir = self.backend.make_llir
        is_known = isinstance(make_llir, FunctionType) and make_llir.__globals__.get("llvm") is llvm
        if self.llvm_optimizes or _needs_passes_of_llvm() or not is_known:
            return self.theirs["llir"](module, metadata)
        return _with_idle_llvm(make_llir)(module, metadata, self.options)

    def repeatable(self, llir: _Stage) -> _Stage:
        """LLVM's code generator needs linked and optimized IR, and Triton can only do that while it
        lowers. So a fallback runs the stage again, with whatever other hooks have added to it."""

        def stage(module: Any, metadata: dict[str, Any]) -> Any:
            before, context = str(module), module.context  # Lowering changes it in place.
            ir = llir(module, metadata)
            self.repeats[ir] = lambda: llir(_parsed(before, context), metadata)
            return ir

        return stage

    def amdgcn(self, ir: str, metadata: dict[str, Any]) -> Any:
        options = self.options
        settings = options.arch, _features(options), 2, None, options.enable_fp_fusion, None
        try:
            request = Request(ir, *settings, _libraries(options, ir))
            self.result = Result(request, request.run(listing=True))
        except Unsupported as error:
            if not self.fallback:
                raise
            announce_fallback(error)
            self.llvm_optimizes = True
            is_overridden = ir not in self.repeats
            return self.theirs["amdgcn"](ir if is_overridden else self.repeats[ir](), metadata)
        [kernel] = self.result.kernels
        metadata["name"] = kernel.name
        if knobs.amd.dump_amdgcn:
            print(self.result.asm)
        return self.result.asm

    def hsaco(self, assembly: str, metadata: dict[str, Any]) -> Any:
        if self.result is not None and assembly == self.result.asm:
            return self.result.binary
        return self.theirs["hsaco"](assembly, metadata)  # LLVM's text, or the user's override
