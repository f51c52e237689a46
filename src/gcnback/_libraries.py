"""Libraries, and where AMD's are installed."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from gcnback._core.python.libraries import Library

__all__ = ["Library", "device_libraries"]

_FILES = ("ocml.bc", "ockl.bc")
_SYSTEM_ROOTS = ("/opt/rocm", "/usr")
# Where ROCm and the distributions put them, below a root.
_FOLDERS = (
    "amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib/*/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
)


def device_libraries(folder: str | os.PathLike[str] | None = None) -> tuple[Library, ...]:
    """Read AMD's ocml and ockl, for `libraries=`. They serve every target, so keep the result.

    They come from `folder`, or else from the first that has them of $ROCM_PATH, the system's ROCm
    and Triton. Raises FileNotFoundError if none has.
    """
    for candidate in _installed() if folder is None else [Path(folder)]:
        if all((candidate / name).is_file() for name in _FILES):
            return tuple(Library(candidate / name) for name in _FILES)
    if folder is not None:
        raise FileNotFoundError(f"{os.fsdecode(folder)} does not hold ocml.bc and ockl.bc")
    raise FileNotFoundError(
        "found no ocml.bc and ockl.bc: install ROCm's device libraries or Triton, or set ROCM_PATH"
    )


def _installed() -> Iterator[Path]:
    for root in filter(None, (os.environ.get("ROCM_PATH"), *_SYSTEM_ROOTS)):
        for pattern in _FOLDERS:
            yield from sorted(Path(root).glob(pattern), reverse=True)
    if (triton := find_spec("triton")) and triton.origin:
        yield Path(triton.origin).parent / "backends/amd/lib"
