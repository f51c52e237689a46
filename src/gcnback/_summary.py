"""A kernel's resources or a loop's estimate in one line, for the command and the report."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gcnback._loops import Loop
    from gcnback._reports import Kernel

_LIMITS: dict[str | None, str] = {
    "waves": "the processor's most",
    "vgprs": "limited by VGPRs",
    "sgprs": "limited by SGPRs",
    "lds": "limited by LDS",
}


def summary(kernel: Kernel) -> str:
    agprs = f"{kernel.agprs} AGPRs, " if kernel.agprs else ""
    return (
        f"{kernel.vgprs} VGPRs, {agprs}{kernel.sgprs} SGPRs, {kernel.lds} bytes of LDS, "
        f"{kernel.scratch} of scratch, {kernel.vgpr_spills} VGPR and {kernel.sgpr_spills} SGPR "
        f"spills, {kernel.occupancy} waves per SIMD ({_LIMITS[kernel.occupancy_limit]})"
    )


def unit_name(unit: str) -> str:
    return "LDS" if unit == "lds" else unit.replace("_", " ")


def verdict(loop: Loop) -> str:
    bound = loop.bound if loop.bound == "latency" else f"the {unit_name(loop.bound)} unit"
    return f"about {loop.cycles} cycles an iteration, bound by {bound}"


def loop_summary(loop: Loop) -> str:
    busy = sorted(loop.work.items(), key=lambda item: -item[1])
    work = ", ".join(f"{unit_name(unit)} {cycles}" for unit, cycles in busy if cycles)
    return f"loop at {loop.offset:#x}: {loop.instructions} instructions, {verdict(loop)} ({work})"
