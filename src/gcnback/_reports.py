"""What a result says about its kernels and its passes."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal

from gcnback._passes import passes

if TYPE_CHECKING:
    from collections.abc import Iterable

    from gcnback._core.python.driver import KernelRow, PassRow


def restore_fields(self: Any, state: list[Any]) -> None:
    """A pickle lacks the fields that were added after its release, so those have defaults."""
    for index, each in enumerate(fields(self)):
        object.__setattr__(self, each.name, state[index] if index < len(state) else each.default)


@dataclass(frozen=True, slots=True, kw_only=True)
class Argument:
    """An explicit argument of a kernel."""

    name: str | None
    offset: int
    """In the kernel's argument segment, in bytes."""
    size: int
    address_space: int | None
    """LLVM's number for what a pointer points into; None for a value."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Shader:
    """What a driver programs for a shader. The manual says where the object states each."""

    stage: Literal["ls", "hs", "es", "gs", "vs", "ps", "cs"]
    is_part: bool
    """It returns values in registers, and runs on into the code that follows it."""
    input_sgprs: int
    """How many the hardware must fill, from s0 on."""
    input_vgprs: int
    ps_input_ena: int
    """SPI_PS_INPUT_ENA: the pixel inputs that the hardware must fill. 0 in other stages."""
    ps_input_addr: int
    """SPI_PS_INPUT_ADDR: those that have VGPRs."""
    rsrc1: int
    """The bits of the stage's PGM_RSRC1 that LLVM reports under the same triple."""
    rsrc2: int
    float_mode: int
    """The field FLOAT_MODE of PGM_RSRC1 that the code needs."""
    scratch_per_wave: int
    """Bytes, rounded up to the unit of TMPRING_SIZE."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Kernel:
    """What a kernel or a shader needs in order to launch."""

    name: str
    wave_size: int
    vgprs: int
    sgprs: int
    """With vcc and the other special registers that are allocated along."""
    lds: int
    """Static bytes for each workgroup."""
    scratch: int
    """Bytes for each work-item."""
    vgpr_spills: int
    sgpr_spills: int
    occupancy: int
    """Waves for each SIMD."""
    arguments: tuple[Argument, ...]
    """Empty for a shader, whose arguments are in registers."""
    agprs: int
    occupancy_limit: Literal["waves", "vgprs", "sgprs", "lds"]
    """What keeps occupancy from being higher."""
    shader: Shader | None
    uses_dynamic_stack: bool | None = field(default=None, compare=False)
    """Whether it recurses, calls through a pointer or has allocas of varying size, so that the
    launcher must add to `scratch`. None only where a pickle of 0.3.0 does not tell."""

    __setstate__ = restore_fields


@dataclass(frozen=True, slots=True, kw_only=True)
class PassReport:
    """What one pass did, summed over the kernels."""

    name: str
    seconds: float
    """Elapsed, without verification."""
    changes: int
    """The pass's own count of what it rewrote, inserted or removed."""


def kernel_from(row: KernelRow) -> Kernel:
    name, wave_size, vgprs, sgprs, lds, scratch, vgpr_spills, sgpr_spills, waves = row[:9]
    further = dict(row[10])
    if further["shader"]:
        further["shader"] = Shader(**dict(further["shader"]))
    return Kernel(
        name=name.decode(errors="replace"),
        wave_size=wave_size,
        vgprs=vgprs,
        sgprs=sgprs,
        lds=lds,
        scratch=scratch,
        vgpr_spills=vgpr_spills,
        sgpr_spills=sgpr_spills,
        occupancy=waves,
        arguments=tuple(
            Argument(
                name=label.decode(errors="replace") if label else None,
                offset=offset,
                size=size,
                address_space=space,
            )
            for label, offset, size, space in row[9]
        ),
        **further,
    )


def kernels_of_format_1(binary: bytes, rows: Iterable[KernelRow]) -> tuple[Kernel, ...]:
    """Those rows do not say whether the stack is dynamic, but a code object's metadata does."""
    stated = re.finditer(rb"\xb3\.uses_dynamic_stack(?:\xc2|(\xc3))\xab\.vgpr_count", binary)
    return tuple(
        kernel if kernel.shader else replace(kernel, uses_dynamic_stack=bool(next(stated)[1]))
        for kernel in map(kernel_from, rows)
    )


def pass_reports(rows: Iterable[PassRow]) -> tuple[PassReport, ...]:
    return tuple(
        PassReport(name=passes()[row].name, seconds=nanoseconds / 1e9, changes=changes)
        for row, nanoseconds, changes in rows
    )
