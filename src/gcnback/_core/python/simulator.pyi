from collections.abc import Callable

from typing_extensions import disjoint_base

from gcnback.sim._memory import Region

REGION_BITS: int
LDS_APERTURE: int
SCRATCH_APERTURE: int
SCRATCH_BACKING: int
SEAL: int

@disjoint_base
class Memory: ...

def identify(elf_machine: int) -> tuple[bytes, int, bool]: ...
def buffer_descriptor(
    processor: bytes, address: int, stride: int, records: int, layout: int, number: int
) -> bytes: ...
def flat_scratch_init(processor: bytes, scratch_bytes: int) -> int: ...
def scratch_descriptor(wave_size: int) -> bytes: ...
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
    low_region: int,
    stage: object = None,
) -> tuple[list[int], int, int, int]: ...

class Fault(Exception): ...
