"""The part of a Result that only pickles of format version 1 have, under the name that they use."""

import json
from contextlib import suppress
from io import BytesIO
from typing import Any

from elftools.elf.elffile import ELFFile

from gcnback._core.python.disassembler import disassemble
from gcnback._core.python.driver import Request
from gcnback._errors import CompileError


class Job:
    """Version 1 stored the request, and no listing unless one had been asked for."""

    text: bytes
    target: bytes
    features: bytes

    def listing(self, binary: bytes, wave_size: int) -> str:
        """The whole listing if this release makes the same bytes, or else the code alone."""
        target = self.target.decode()
        with suppress(CompileError):
            request = Request(self.text, target, self.features.decode(), 2, None, False, None)
            again, listing, *_ = request.run(listing=True)
            if again == binary and listing:
                return listing
        return _disassembly(ELFFile(BytesIO(binary)), target, wave_size)


def _disassembly(elf: Any, target: str, wave_size: int) -> str:
    section, symbols = map(elf.get_section_by_name, (".text", ".symtab"))
    code, parts = section.data(), ["\t.text\n"]
    for symbol in sorted(symbols.iter_symbols(), key=lambda symbol: symbol["st_value"]):
        if symbol["st_info"]["type"] == "STT_FUNC":
            start = symbol["st_value"] - section["sh_addr"]
            parts.append(f"{json.dumps(symbol.name)}:\n")
            parts.append(disassemble(code[start : start + symbol["st_size"]], target, wave_size))
    return "".join(parts)
