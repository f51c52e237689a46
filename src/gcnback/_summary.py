"""A kernel's resources in one line, for the command and the report."""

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
