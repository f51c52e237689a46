"""Estimates of loops. They are made from the object file, so a compile pays nothing for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

from elftools.elf.elffile import ELFFile

from gcnback._core.python.estimates import loop_rows, waves_for
from gcnback._core.python.simulator import identify
from gcnback._elf import damage, read_metadata

if TYPE_CHECKING:
    from gcnback._reports import Kernel

_BUSY_SHARE = 0.8  # A unit bounds a loop if it works for so much of the time.


@dataclass(frozen=True, slots=True, kw_only=True)
class Loop:
    """One iteration of a loop, without its inner loops. The times are a model's, in cycles."""

    __module__ = "gcnback"

    function: str
    offset: int
    """Of its first instruction, in bytes from the start of the function."""
    depth: int
    """1 for an outermost loop."""
    instructions: int
    waves: int
    """How many share a SIMD."""
    cycles: int
    """The SIMD's time for each wave's iteration."""
    cycles_alone: int
    """The time of an iteration if one wave has the SIMD to itself."""
    work: dict[str, int] = field(hash=False)
    """How long each unit is busy, by its name."""
    bound: str
    """The name of the unit that limits the loop, or "latency" if they all stand idle at times."""


class Residents(NamedTuple):
    """The waves that run a function on one SIMD."""

    waves: int
    wave_size: int


def loops(code_object: bytes, *, dynamic_lds: int = 0) -> tuple[Loop, ...]:
    """Estimate the loops of a linked HSA code object, from gcnback or from another compiler.

    `dynamic_lds` is the bytes that a launch adds for each workgroup, which may cost occupancy.
    Raises ValueError if the object cannot be read.
    """
    if not isinstance(code_object, (bytes, bytearray, memoryview)):
        raise TypeError(f"code_object must be bytes, not {type(code_object).__name__}")
    if not 0 <= dynamic_lds < 1 << 31:
        raise ValueError(f"dynamic_lds cannot be {dynamic_lds}")
    with damage("code object"):
        elf = _opened(code_object)
        entries = read_metadata(list(elf.iter_segments()))["amdhsa.kernels"]
        residents = {k[".name"]: _residents(elf, k, dynamic_lds) for k in entries}
        return tuple(loop for loop, _ in _estimate(elf, residents))


def loops_with_bodies(binary: bytes, kernels: Iterable[Kernel]) -> list[tuple[Loop, list[int]]]:
    """Of a result. With each loop come the indices of its instructions in their function."""
    residents = {kernel.name: Residents(kernel.occupancy, kernel.wave_size) for kernel in kernels}
    return list(_estimate(_opened(binary), residents)) if binary else []


def _opened(binary: bytes) -> Any:
    elf: Any = ELFFile(BytesIO(binary))
    if elf["e_machine"] != "EM_AMDGPU":
        raise ValueError(f"its machine is {elf['e_machine']}")
    return elf


def _processor(elf: Any) -> bytes:
    return identify(elf["e_flags"] & 0xFF)[0]


def _residents(elf: Any, entry: dict[str, Any], dynamic_lds: int) -> Residents:
    wave_size, lds = entry[".wavefront_size"], entry[".group_segment_fixed_size"] + dynamic_lds
    mode = b"-" if entry.get(".workgroup_processor_mode", True) else b"+"
    features = b"+wavefrontsize%d,%bcumode" % (wave_size, mode)
    needs = entry[".vgpr_count"], entry[".sgpr_count"], lds, entry[".max_flat_workgroup_size"]
    return Residents(waves_for(_processor(elf), features, *needs), wave_size)


def _estimate(elf: Any, residents: dict[str, Residents]) -> Iterator[tuple[Loop, list[int]]]:
    """Any kernel may call a function, so that gets the fewest waves that a kernel has."""
    if not residents:
        return
    processor, fewest = _processor(elf), min(residents.values())
    for name, code in _functions(elf, residents):
        waves, wave_size = residents.get(name, fewest)
        for offset, depth, body, cycles, alone, work in loop_rows(
            code, processor, wave_size, waves
        ):
            busiest = max(work, key=work.__getitem__)
            loop = Loop(
                function=name,
                offset=offset,
                depth=depth,
                instructions=len(body),
                waves=waves,
                cycles=cycles,
                cycles_alone=alone,
                work=work,
                bound=busiest if work[busiest] >= _BUSY_SHARE * cycles else "latency",
            )
            yield loop, body


def _functions(elf: Any, kernels: dict[str, Residents]) -> Iterator[tuple[str, bytes]]:
    """Each comes once, under a kernel's name rather than an alias's."""
    table = elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")
    found: dict[tuple[int, int], Any] = {}
    for symbol in table.iter_symbols():
        place = symbol["st_shndx"], symbol["st_value"]
        is_defined = symbol["st_info"]["type"] == "STT_FUNC" and isinstance(place[0], int)
        if is_defined and (place not in found or symbol.name in kernels):
            found[place] = symbol
    sections = {index: elf.get_section(index) for index in {index for index, _ in found}}
    contents = {index: section.data() for index, section in sections.items()}
    for (index, address), symbol in sorted(found.items()):
        start = address - sections[index]["sh_addr"]
        yield symbol.name, contents[index][start : start + symbol["st_size"]]
