"""Makes Triton generate its AMD code with gcnback, after one call of `install`."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from triton import knobs

from gcnback import __version__
from gcnback._compile import Result
from gcnback._core.python.driver import Request
from gcnback._errors import Unsupported, announce_fallback

__all__ = ["install", "uninstall"]

_Stage = Callable[[str, dict[str, Any]], Any]


def install(*, fallback: bool = False) -> None:
    """From now on, gcnback is Triton's `amdgcn` and `hsaco` stages. A hook already set stays on.

    With `fallback`, a kernel that raises Unsupported goes to LLVM, with a FallbackWarning.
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
            _, stages, options, *_ = arguments
            if "amdgcn" in stages:
                ours = _Stages(options, self.fallback, stages["amdgcn"], stages["hsaco"])
                stages.update(amdgcn=ours.amdgcn, hsaco=ours.hsaco)
            if self.earlier is not None:
                self.earlier(*arguments)
        elif self.earlier is not None:
            key, digest = self.earlier()
            return self.key + key, self.digest + digest
        return self.key, self.digest


class _Stages:
    """Of one kernel. A single compile gives the text of one stage and the bytes of the next."""

    def __init__(self, options: Any, fallback: bool, amdgcn: _Stage, hsaco: _Stage) -> None:
        self.options = options
        self.fallback = fallback
        self.llvm_amdgcn = amdgcn
        self.llvm_hsaco = hsaco
        self.result: Result | None = None

    def amdgcn(self, ir: str, metadata: dict[str, Any]) -> Any:
        options = self.options
        features = f"+wavefrontsize{options.warp_size}"
        if getattr(options, "wgp_cu_mode", None) == "cu":
            features += ",+cumode"
        request = Request(ir, options.arch, features, 2, None, options.enable_fp_fusion, None)
        try:
            self.result = Result(request, request.run(listing=True))
        except Unsupported as error:
            if not self.fallback:
                raise
            announce_fallback(error)
            return self.llvm_amdgcn(ir, metadata)
        [kernel] = self.result.kernels
        metadata["name"] = kernel.name
        if knobs.amd.dump_amdgcn:
            print(self.result.asm)
        return self.result.asm

    def hsaco(self, assembly: str, metadata: dict[str, Any]) -> Any:
        if self.result is not None and assembly == self.result.asm:
            return self.result.binary
        return self.llvm_hsaco(assembly, metadata)  # LLVM's text, or the user's override
