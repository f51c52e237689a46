"""Reads and links a relocatable object of the graphics triples, as a driver does."""

import functools
import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgpack
from elftools.elf.elffile import ELFFile

from gcnback._core.python import simulator
from gcnback._elf import NT_AMDGPU_METADATA, damage
from gcnback.sim._loader import MAX_IMAGE_BYTES, SHF_ALLOC
from gcnback.sim._memory import REGION_BITS

# PAL finds its tables by the high half of the program counter, so this image crosses no 4 GiB line.
SHADER_ADDRESS = (1 << REGION_BITS) + (1 << 28)

_SHN_LDS = 0xFF00
_XNACK_FLAG = 0x100
_ABIS = {"ELFOSABI_AMDGPU_PAL": "pal", 65: "pal", "ELFOSABI_AMDGPU_MESA3D": "mesa3d", 66: "mesa3d"}
# Each stage's RSRC1, by its byte offset in .AMDGPU.config. PAL counts dwords.
_RSRC1 = {
    0xB028: "ps",
    0xB128: "vs",
    0xB228: "gs",
    0xB328: "es",
    0xB428: "hs",
    0xB528: "ls",
    0xB848: "cs",
}
_COMPUTE_RSRC2, _SCRATCH_SIZES = 0xB84C, (0x286E8, 0xB860)
_DX10_CLAMP, _IEEE_MODE = 1 << 21, 1 << 23
_DRIVERS_MODE = 0xF0 << 12 | _DX10_CLAMP  # denormals are kept, as IR assumes by default
# By type: whether it is relative to its place, how far it is shifted down, and its bytes.
_RELOCATIONS = {
    1: (False, 0, 4),
    2: (False, 32, 4),
    3: (False, 0, 8),
    4: (True, 0, 4),
    5: (True, 0, 8),
    6: (False, 0, 4),
    10: (True, 0, 4),
    11: (True, 32, 4),
}


class Settings(NamedTuple):
    """What the object tells the driver about one shader."""

    stage: str
    rsrc1: int
    scratch_bytes: int
    lds_bytes: int = 0


@dataclass(frozen=True)
class Shader:
    processor: bytes
    generation: int
    abi: str
    settings: Settings
    image: bytes
    """The code, the constants and the driver's table, as they lie at SHADER_ADDRESS."""
    code_bytes: int
    function: range
    driver_table: int
    """The address of the scratch buffer's descriptor, which stands there twice."""


@functools.lru_cache(maxsize=8)
def load_shader(binary: bytes, name: str, wave_size: int) -> Shader:
    with damage("shader object"):
        return _read(ELFFile(io.BytesIO(binary)), name, wave_size)


def _read(elf: Any, name: str, wave_size: int) -> Shader:
    if elf["e_machine"] != "EM_AMDGPU":
        raise ValueError(f"its machine is {elf['e_machine']}")
    if elf["e_type"] != "ET_REL":
        raise ValueError("it is linked, as the kernels are that `launch` runs")
    processor, generation, can_replay = simulator.identify(elf["e_flags"] & 0xFF)
    if can_replay and not elf["e_flags"] & _XNACK_FLAG:
        processor += b":xnack-"
    sections = list(elf.iter_sections())
    symbols = list(_section(elf, ".symtab").iter_symbols())
    functions = [s for s in symbols if s["st_info"]["type"] == "STT_FUNC" and _is_placed(s)]
    functions.sort(key=lambda symbol: (symbol["st_shndx"], symbol["st_value"]))
    names = [symbol.name for symbol in functions]
    if name not in names:
        raise ValueError(f"it has no shader {name!r}, but {names}")
    entry = functions[names.index(name)]
    abi = _ABIS.get(elf["e_ident"]["EI_OSABI"], "bare")
    if abi == "pal":
        settings = _pal_settings(sections, name, wave_size)
    else:
        registers = list(_configs(_section(elf, ".AMDGPU.config").data()))[names.index(name)]
        settings = _config_settings(registers, generation, wave_size)

    image, starts = _lay_out(sections, entry["st_shndx"])
    scratch = simulator.scratch_descriptor(wave_size)
    values = _symbol_values(symbols, starts, scratch, settings.lds_bytes)
    for section in sections:
        if section["sh_type"] in ("SHT_REL", "SHT_RELA") and section["sh_info"] in starts:
            for relocation in section.iter_relocations():
                index = relocation["r_info_sym"]
                if index not in values:
                    raise ValueError(f"the symbol {symbols[index].name!r} is undefined")
                _relocate(image, starts[section["sh_info"]], relocation, values[index])
    return Shader(
        processor=processor,
        generation=generation,
        abi=abi,
        settings=settings,
        image=bytes(image) + 2 * scratch,
        code_bytes=sections[entry["st_shndx"]]["sh_size"],
        function=range(entry["st_value"], entry["st_value"] + entry["st_size"]),
        driver_table=SHADER_ADDRESS + len(image),
    )


def _section(elf: Any, name: str) -> Any:
    if (section := elf.get_section_by_name(name)) is None:
        raise KeyError(name)
    return section


def _is_placed(symbol: Any) -> bool:
    return isinstance(symbol["st_shndx"], int) and symbol["st_shndx"] < _SHN_LDS


def _configs(content: bytes) -> Iterator[dict[int, int]]:
    """The registers of each function in turn. Each one's begin with its RSRC1."""
    registers: dict[int, int] = {}
    for register, value in struct.iter_unpack("<2I", content):
        if register in _RSRC1 and registers:
            yield registers
            registers = {}
        registers[register] = value
    yield registers


def _config_settings(registers: dict[int, int], generation: int, wave_size: int) -> Settings:
    register, rsrc1 = next(iter(registers.items()))
    stage = _RSRC1[register]
    units = max(registers.get(size, 0) >> 12 for size in _SCRATCH_SIZES)
    return Settings(
        stage=stage,
        rsrc1=rsrc1 if stage == "cs" else rsrc1 & 0x3FF | _DRIVERS_MODE,
        scratch_bytes=units * (256 if generation >= 11 else 1024) // wave_size,
        lds_bytes=(registers.get(_COMPUTE_RSRC2, 0) >> 15 & 0x1FF) * 512,
    )


def _pal_settings(sections: list[Any], name: str, wave_size: int) -> Settings:
    notes = (n for s in sections if s["sh_type"] == "SHT_NOTE" for n in s.iter_notes())
    note = next((n for n in notes if n["n_type"] == NT_AMDGPU_METADATA), None)
    if note is None:
        raise ValueError("it has no metadata note")
    pipeline = msgpack.unpackb(note["n_descdata"], strict_map_key=False)["amdpal.pipelines"][0]
    stages = pipeline[".hardware_stages"]
    key = next((k for k, s in stages.items() if s.get(".entry_point_symbol", name) == name), None)
    if key is None:
        raise ValueError(f"{name} is the entry point of no stage")
    stage = stages[key]
    register = {f".{stage}": register // 4 for register, stage in _RSRC1.items()}[key]
    rsrc1 = pipeline.get(".registers", {}).get(register)
    if rsrc1 is None:  # version 3 names the fields
        rsrc1 = _blocks(stage[".vgpr_count"], 8 if wave_size == 32 else 4, 63)
        rsrc1 |= _blocks(stage[".sgpr_count"], 8, 15) << 6 | _DX10_CLAMP
        rsrc1 |= stage.get(".float_mode", 0xF0) << 12 | stage.get(".ieee_mode", 0) * _IEEE_MODE
    scratch_bytes, lds_bytes = (int(stage.get(f, 0)) for f in (".scratch_memory_size", ".lds_size"))
    return Settings(key[1:], int(rsrc1) & 0xFFFFFFFF, scratch_bytes, lds_bytes)


def _blocks(count: int, granule: int, highest: int) -> int:
    return min(max(count - 1, 0) // granule, highest)


def _lay_out(sections: list[Any], code: int) -> tuple[bytearray, dict[int, int]]:
    """The image, and where each section starts in it. A gap follows each."""
    image, starts = bytearray(), {}
    loaded = [index for index, section in enumerate(sections) if section["sh_flags"] & SHF_ALLOC]
    for index in dict.fromkeys([code, *loaded]):
        if len(image) + sections[index].data_size > MAX_IMAGE_BYTES:
            raise ValueError(f"its sections take more than {MAX_IMAGE_BYTES} bytes")
        starts[index] = len(image)
        image += sections[index].data()
        image += bytes(256 + -len(image) % 256)
    return image, starts


def _symbol_values(
    symbols: list[Any], starts: dict[int, int], scratch: bytes, lds_bytes: int
) -> dict[int, int]:
    """By index. LDS symbols follow the shader's own LDS, and those without a size come last."""
    words = struct.unpack("<4I", scratch)
    provided = {"SCRATCH_RSRC_DWORD0": words[0], "SCRATCH_RSRC_DWORD1": words[1]}
    values = {}
    for index, symbol in sorted(enumerate(symbols), key=lambda item: item[1]["st_size"] == 0):
        if symbol["st_shndx"] == _SHN_LDS:
            values[index] = lds_bytes + -lds_bytes % max(symbol["st_value"], 1)
            lds_bytes = values[index] + symbol["st_size"]
        elif symbol["st_shndx"] in starts:
            values[index] = SHADER_ADDRESS + starts[symbol["st_shndx"]] + symbol["st_value"]
        elif symbol.name in provided:
            values[index] = provided[symbol.name]
    return values


def _relocate(image: bytearray, start: int, relocation: Any, symbol: int) -> None:
    if relocation["r_info_type"] not in _RELOCATIONS:
        raise ValueError(f"it has a relocation of type {relocation['r_info_type']}")
    is_relative, shift, size = _RELOCATIONS[relocation["r_info_type"]]
    at, unsigned = start + relocation["r_offset"], "<I" if size == 4 else "<Q"
    (stored,) = struct.unpack_from(unsigned.lower(), image, at)
    value = symbol + (relocation["r_addend"] if relocation.is_RELA() else stored)
    if is_relative:
        value -= SHADER_ADDRESS + at
    struct.pack_into(unsigned, image, at, (value >> shift) % 256**size)
