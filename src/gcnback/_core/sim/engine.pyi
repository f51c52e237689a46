from collections.abc import Callable

from gcnback.sim._memory import Region

REGION_BITS: int
LDS_APERTURE: int
SCRATCH_APERTURE: int

def run(
    *,
    processor: bytes,
    wave_size: int,
    rsrc: tuple[int, int, int],
    user_sgprs: bytes,
    regions: list[Region],
    code: range,
    entry: int,
    grid: tuple[int, ...],
    block: tuple[int, ...],
    lds_bytes: int,
    scratch_bytes: int,
    step_limit: int,
    trace: Callable[..., None] | None,
) -> tuple[list[int], int, int, int]: ...
