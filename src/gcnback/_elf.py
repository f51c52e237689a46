"""What the simulator and the estimates of loops both read from an object file."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgpack

NT_AMDGPU_METADATA = 32


@contextlib.contextmanager
def damage(kind: str) -> Iterator[None]:
    """Reports whatever goes wrong in reading a file as one kind of error."""
    try:
        yield
    except Exception as error:  # a damaged file makes the two parsers raise nearly anything
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"not a loadable AMD GPU {kind}: {cause}") from error


def read_metadata(segments: list[Any]) -> Any:
    """A linker keeps the note of each of its inputs, and of weak kernels the first."""
    notes = [
        msgpack.unpackb(note["n_descdata"])
        for segment in segments
        for note in (segment.iter_notes() if segment["p_type"] == "PT_NOTE" else ())
        if note["n_name"] == "AMDGPU" and note["n_type"] == NT_AMDGPU_METADATA
    ]
    if not notes:
        raise ValueError("it has no metadata note")
    kernels: dict[str, Any] = {}
    for kernel in (kernel for note in notes for kernel in note["amdhsa.kernels"]):
        kernels.setdefault(kernel[".symbol"], kernel)
    return notes[0] | {"amdhsa.kernels": list(kernels.values())}
