from typing import TypeAlias

# The offset, the depth, the indices of the body, the cycles shared and alone, and the work.
LoopRow: TypeAlias = tuple[int, int, list[int], int, int, dict[str, int]]

def loop_rows(code: bytes, processor: bytes, wave_size: int, waves: int) -> list[LoopRow]: ...
def waves_for(
    processor: bytes, features: bytes, vgprs: int, sgprs: int, lds: int, workgroup_size: int
) -> int: ...
