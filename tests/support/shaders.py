"""Compiles shaders with gcnback and with LLVM, and reads what a driver would read."""

import io
import struct

import msgpack
from elftools.elf.elffile import ELFFile

from tests.support import GFX900, GFX1030, GFX1030_W64, GFX1100, GFX1100_W64, GFX1200, run_tool

MESA, BARE, PAL = TRIPLES = "amdgcn-mesa-mesa3d", "amdgcn--", "amdgcn-amd-amdpal"
GRAPHICS_GPUS = (GFX900, GFX1030, GFX1030_W64, GFX1100, GFX1100_W64, GFX1200)


def under(triple, source):
    return f'target triple = "{triple}"\n{source}'


def export(*channels, target=0, done="true"):
    """The line that exports up to four floats."""
    words = ", ".join(f"float {value}" for value in (*channels, *["poison"] * 4)[:4])
    enabled = (1 << len(channels)) - 1
    return (
        f"call void @llvm.amdgcn.exp.f32(i32 {target}, i32 {enabled}, {words}, i1 {done}, i1 true)"
    )


def llc(gpu, source):
    triple = source.split('"')[1]
    flags = f"-mtriple={triple}", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    return run_tool("llc", *flags, "-filetype=obj", stdin=source)


def llvm_mc(gpu, triple, listing):
    flags = f"-triple={triple}", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    return run_tool("llvm-mc", *flags, "-filetype=obj", stdin=listing)


class Object:
    def __init__(self, binary):
        self.elf = ELFFile(io.BytesIO(binary))

    def section(self, name):
        found = self.elf.get_section_by_name(name)
        return found.data() if found else b""

    def config(self):
        return dict(struct.iter_unpack("<II", self.section(".AMDGPU.config")))

    def notes(self):
        notes = self.elf.get_section_by_name(".note").iter_notes()
        return [(note["n_name"], note["n_type"], note["n_descdata"]) for note in notes]

    def pipeline(self):
        document = msgpack.unpackb(self.notes()[-1][2], strict_map_key=False)
        return document["amdpal.pipelines"][0]

    def symbol(self, name):
        entry = self.elf.get_section_by_name(".symtab").get_symbol_by_name(name)[0].entry
        return entry.st_info.type, entry.st_info.bind, entry.st_shndx, entry.st_value, entry.st_size

    def relocations(self):
        """The place, the type and the global symbol, if any, of each in the code."""
        table = self.elf.get_section_by_name(".rel.text")
        symbols = list(self.elf.get_section_by_name(".symtab").iter_symbols())
        names = [s.name if s.entry.st_info.bind == "STB_GLOBAL" else None for s in symbols]
        entries = table.iter_relocations() if table else ()
        return [(r["r_offset"], r["r_info_type"], names[r["r_info_sym"]]) for r in entries]
