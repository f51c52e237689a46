"""What a result says about its kernels and its passes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gcnback._passes import passes

if TYPE_CHECKING:
    from collections.abc import Iterable

    from gcnback._core.driver import KernelRow, PassRow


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
class Kernel:
    """What a kernel needs in order to launch."""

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


@dataclass(frozen=True, slots=True, kw_only=True)
class PassReport:
    """What one pass did, summed over the kernels."""

    name: str
    seconds: float
    """Elapsed, without verification."""
    changes: int
    """The pass's own count of what it rewrote, inserted or removed."""


def kernel_from(row: KernelRow) -> Kernel:
    name, wave_size, vgprs, sgprs, lds, scratch, vgpr_spills, sgpr_spills, waves, arguments = row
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
            for label, offset, size, space in arguments
        ),
    )


def pass_reports(rows: Iterable[PassRow]) -> tuple[PassReport, ...]:
    return tuple(
        PassReport(name=passes()[row].name, seconds=nanoseconds / 1e9, changes=changes)
        for row, nanoseconds, changes in rows
    )
