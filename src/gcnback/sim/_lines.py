"""Finds the source's line for an address, in the DWARF that gcnback or LLVM has written."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from elftools.elf.elffile import ELFFile


def origins_at(binary: bytes, pc: int) -> tuple[str, ...]:
    """Gives `file:line:column` of the instruction, and then of each call that was inlined."""
    try:
        # A shader's addresses are offsets in its code, which need no relocation.
        dwarf = ELFFile(io.BytesIO(binary)).get_dwarf_info(relocate_dwarf_sections=False)
        found = [tuple(_origins(dwarf, unit, pc)) for unit in dwarf.iter_CUs()]
    except Exception:  # Damaged debug information must not hide the kernel's own fault.
        return ()
    return next(filter(None, found), ())


def _origins(dwarf: Any, unit: Any, pc: int) -> Iterator[str]:
    table = dwarf.line_program_for_CU(unit)

    def origin(file: int, line: int, column: int) -> str:
        name = table["file_entry"][file - (table["version"] < 5)].name
        return f"{name.decode(errors='replace')}:{line}:{column}"

    rows = [entry.state for entry in table.get_entries() if entry.state is not None]
    covering = [a for a, b in pairwise(rows) if not a.end_sequence and a.address <= pc < b.address]
    if len(covering) != 1:  # In a file that is not linked, each section starts at 0.
        return
    yield origin(covering[0].file, covering[0].line, covering[0].column)
    calls = [entry for entry in unit.iter_DIEs() if entry.tag == "DW_TAG_inlined_subroutine"]
    for call in reversed(calls):
        if any(pc in extent for extent in _extents(dwarf, unit, call)):
            yield origin(*(_value(call, f"call_{part}") for part in ("file", "line", "column")))


def _value(entry: Any, name: str) -> int:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return int(attribute.value) if attribute else 0


def _extents(dwarf: Any, unit: Any, entry: Any) -> Iterator[range]:
    if "DW_AT_ranges" not in entry.attributes:
        yield range(_value(entry, "low_pc"), _value(entry, "low_pc") + _value(entry, "high_pc"))
        return
    base = _value(unit.get_top_DIE(), "low_pc")
    for item in dwarf.range_lists().get_range_list_at_offset(_value(entry, "ranges"), unit):
        if hasattr(item, "base_address"):
            base = item.base_address
        else:
            start = 0 if item.is_absolute else base
            yield range(start + item.begin_offset, start + item.end_offset)
