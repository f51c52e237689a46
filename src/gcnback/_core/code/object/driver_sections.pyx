from libc.stdint cimport uint32_t

from gcnback._core.code.object.disassembly cimport print_with_encodings
from gcnback._core.code.object.elf cimport (
    NT_AMDGPU_METADATA, NT_AMD_ISA_NAME, NT_AMD_PAL_METADATA, SHT_NOTE, SHT_PROGBITS,
)
from gcnback._core.code.object.object_file cimport (
    add_section, append_bytes, begin_note, end_note, symbol_at,
)
from gcnback._core.code.object.pal cimport pal_document, pal_pairs
from gcnback._core.code.object.shader_registers cimport MOST_CONFIG_WORDS, fill_config
from gcnback._core.module.symbols cimport function_symbol
from gcnback._core.support.arena cimport Text, Vec
from gcnback._core.support.msgpack cimport Notation, write_document
from gcnback._core.support.strings cimport joined
from gcnback._core.target.abi.kernel cimport Abi


cdef const char* isa_name(Module* module) noexcept nogil:
    cdef const char* triple = "amdgcn-unknown-unknown--"
    if module.abi != Abi.BARE:
        triple = "amdgcn-amd-amdpal--" if module.abi == Abi.PAL else "amdgcn-mesa-mesa3d--"
    return joined(module.arena, triple, module.target.name)


cdef void add_config(ObjectFile* file) noexcept nogil:
    cdef uint32_t* words = file.arena.make[uint32_t](MOST_CONFIG_WORDS * file.routines.size)
    cdef uint32_t count = 0
    for routine in file.routines[0]:
        count += fill_config(routine.kernel, routine.target, words + count)
    append_bytes(file, add_section(file, ".AMDGPU.config", SHT_PROGBITS, 0, 4), words, 4 * count)


cdef void put_pal_note(ObjectFile* file, Text* notes) noexcept nogil:
    cdef Vec[uint32_t]* pairs = file.arena.make[Vec[uint32_t]]()
    if file.module.has_pal_pairs:
        start = begin_note(file.arena, notes, "AMD", NT_AMD_PAL_METADATA)
        pal_pairs(file.module, file.routines, pairs)
        notes.put(file.arena, pairs.items, 4 * pairs.size)
    else:
        start = begin_note(file.arena, notes, "AMDGPU", NT_AMDGPU_METADATA)
        document = pal_document(file.module, file.routines)
        write_document(file.arena, document, Notation.MSGPACK, notes)
    end_note(file.arena, notes, start)


cdef void add_driver_sections(ObjectFile* file) noexcept nogil:
    cdef Text* notes = file.arena.make[Text]()
    start = begin_note(file.arena, notes, "AMD", NT_AMD_ISA_NAME)
    notes.put(file.arena, isa_name(file.module))
    end_note(file.arena, notes, start)
    if file.module.abi == Abi.PAL:
        put_pal_note(file, notes)
    else:
        add_config(file)
    append_bytes(file, add_section(file, ".note", SHT_NOTE, 0, 4), notes.items, notes.size)


cdef void add_disassembly(ObjectFile* file) noexcept nogil:
    cdef Text* text = file.arena.make[Text]()
    cdef uint32_t i
    for i in range(file.routines.size):
        routine = file.routines.items[i]
        symbol = symbol_at(file, function_symbol(routine.kernel.index))[0]
        words = <const uint32_t*>symbol.section.fragments[0].data + symbol.offset // 4
        print_with_encodings(routine, i, words, text)
    section = add_section(file, ".AMDGPU.disasm", SHT_PROGBITS, 0, 1)
    append_bytes(file, section, text.items, text.size)
