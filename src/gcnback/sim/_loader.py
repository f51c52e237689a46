"""Reads a linked HSA code object: its memory image, its metadata and its kernel descriptors."""

import functools
import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from gcnback._elf import damage, read_metadata
from gcnback.sim._memory import IMAGE_ADDRESS

_R_ABS64, _R_RELATIVE64 = 3, 13
_PF_X, _PF_W, SHF_ALLOC = 1, 2, 2
_DESCRIPTOR = struct.Struct("<III4xq20xIIIHH4x")
MAX_IMAGE_BYTES = 1 << 28
_MAX_ARGUMENT_BYTES = 1 << 20


class Descriptor(NamedTuple):
    """The 64 bytes that tell the hardware how to start a kernel."""

    lds_bytes: int
    scratch_bytes: int
    argument_bytes: int
    entry_offset: int
    rsrc3: int
    rsrc1: int
    rsrc2: int
    properties: int
    preload: int


class Parameter(NamedTuple):
    """A kernel argument's place in the argument segment."""

    kind: str
    offset: int
    size: int
    pointee_alignment: int


@dataclass(frozen=True)
class Kernel:
    name: str
    descriptor: Descriptor
    descriptor_offset: int
    explicit: tuple[Parameter, ...]
    hidden: tuple[Parameter, ...]
    argument_bytes: int
    max_workgroup_size: int
    required_block: tuple[int, ...]


@dataclass(frozen=True)
class CodeObject:
    processor: str
    image: bytes
    """The segments as they lie in memory at IMAGE_ADDRESS. The ranges are offsets into it."""
    code: range
    writable: range
    kernels: dict[str, Kernel]

    def kernel(self, name: str) -> Kernel:
        if name not in self.kernels:
            raise ValueError(f"no kernel {name!r} in the code object: it has {list(self.kernels)}")
        return self.kernels[name]


@functools.lru_cache(maxsize=8)
def load(binary: bytes) -> CodeObject:
    with damage("code object"):
        return _read(ELFFile(io.BytesIO(binary)), binary)


def _read(elf: Any, binary: bytes) -> CodeObject:
    if elf["e_machine"] != "EM_AMDGPU":
        raise ValueError(f"its machine is {elf['e_machine']}")
    if elf["e_type"] != "ET_DYN":
        raise ValueError("it is not linked")
    segments = list(elf.iter_segments())
    loaded = [segment.header for segment in segments if segment["p_type"] == "PT_LOAD"]
    sections = list(elf.iter_sections())
    symbols = [s for table in _of_type(sections, "SHT_DYNSYM") for s in table.iter_symbols()]
    image = _lay_out(loaded, binary)
    for section in _of_type(sections, "SHT_RELA"):
        if section["sh_flags"] & SHF_ALLOC:
            _relocate(image, section, symbols)
    metadata = read_metadata(segments)
    offsets = {symbol.name: symbol["st_value"] for symbol in symbols}
    kernels = [_kernel(k, image, offsets[k[".symbol"]]) for k in metadata["amdhsa.kernels"]]
    return CodeObject(
        processor=metadata["amdhsa.target"].split("-", 4)[-1],
        image=bytes(image),
        code=_extent(loaded, _PF_X),
        writable=_extent(loaded, _PF_W),
        kernels={kernel.name: kernel for kernel in kernels},
    )


def _of_type(sections: list[Any], kind: str) -> Iterator[Any]:
    return (section for section in sections if section["sh_type"] == kind)


def _extent(loaded: list[Any], flag: int) -> range:
    chosen = [segment for segment in loaded if segment.p_flags & flag]
    start = min((segment.p_vaddr for segment in chosen), default=0)
    return range(start, max((s.p_vaddr + s.p_memsz for s in chosen), default=0))


def _lay_out(loaded: list[Any], binary: bytes) -> bytearray:
    size = max((segment.p_vaddr + segment.p_memsz for segment in loaded), default=0)
    if size > MAX_IMAGE_BYTES:
        raise ValueError(f"its segments take {size} bytes, and the limit is {MAX_IMAGE_BYTES}")
    image = bytearray(size)
    for segment in loaded:
        content = binary[segment.p_offset : segment.p_offset + segment.p_filesz]
        if not len(content) == segment.p_filesz <= segment.p_memsz:
            raise ValueError("a segment is cut short")
        image[segment.p_vaddr : segment.p_vaddr + len(content)] = content
    return image


def _relocate(image: bytearray, section: Any, symbols: list[Any]) -> None:
    for entry in section.iter_relocations():
        value = IMAGE_ADDRESS + entry["r_addend"]
        if entry["r_info_type"] == _R_ABS64:
            symbol = symbols[entry["r_info_sym"]]
            if symbol["st_shndx"] != "SHN_UNDEF":
                value += symbol["st_value"]
            elif symbol["st_info"]["bind"] == "STB_WEAK":
                value = entry["r_addend"]
            else:
                raise ValueError(f"the symbol {symbol.name!r} is undefined")
        elif entry["r_info_type"] != _R_RELATIVE64:
            raise ValueError(f"it has a dynamic relocation of type {entry['r_info_type']}")
        struct.pack_into("<Q", image, entry["r_offset"], value)


def _kernel(entry: Any, image: bytearray, offset: int) -> Kernel:
    size = int(entry[".kernarg_segment_size"])
    if not 0 <= size <= _MAX_ARGUMENT_BYTES:
        raise ValueError(f"a kernel's arguments take {size} bytes")
    parameters = [_parameter(argument, size) for argument in entry.get(".args", ())]
    return Kernel(
        name=str(entry[".name"]),
        descriptor=Descriptor(*_DESCRIPTOR.unpack_from(image, offset)),
        descriptor_offset=offset,
        explicit=tuple(p for p in parameters if not p.kind.startswith("hidden_")),
        hidden=tuple(p for p in parameters if p.kind.startswith("hidden_")),
        argument_bytes=size,
        max_workgroup_size=int(entry[".max_flat_workgroup_size"]),
        required_block=tuple(entry.get(".reqd_workgroup_size", ())),
    )


def _parameter(entry: Any, segment_bytes: int) -> Parameter:
    offset, size = int(entry[".offset"]), int(entry[".size"])
    if not 0 <= offset <= offset + size <= segment_bytes:
        raise ValueError("an argument lies outside its segment")
    return Parameter(entry[".value_kind"], offset, size, max(1, entry.get(".pointee_align", 16)))
