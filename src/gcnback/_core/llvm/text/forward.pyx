from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.build.names cimport Name, past_number
from gcnback._core.llvm.build.state cimport shown
from gcnback._core.llvm.text.state cimport Awaited, Parser, definition_in
from gcnback._core.support.errors cimport invalid

cdef enum:
    BYTES_PER_METADATA = 64  # Numbers that are this dense in the text index an array.


cdef uint32_t* metadata_definition(Parser* p, const Name* name) noexcept nogil:
    cdef size_t count = <size_t>(p.text_end - p.text) // BYTES_PER_METADATA
    if name.length or name.hash >= count:
        return &definition_in(p, &p.metadata, name).position
    if p.numbered_metadata.size == 0:
        p.numbered_metadata.resize(p.arena, count)
    return &p.numbered_metadata[name.hash]


cdef const char* await_metadata(Parser* p, const char* text) noexcept nogil:
    cdef uint64_t number
    cdef const char* end = past_number(text + 1, &number)
    if number >= p.numbered_metadata.size or not p.numbered_metadata[number]:
        note_if_undefined(p, number, text - p.text + 1)
    return end


cdef void note_if_undefined(Parser* p, uint64_t number, uint32_t position) noexcept nogil:
    cdef Name name = Name(NULL, 0, number)
    definition = metadata_definition(p, &name)
    if not definition[0]:
        p.awaited.push(p.arena, Awaited(definition, NULL, number, position))


cdef void await_comdat(Parser* p, const Name* name, uint32_t position) noexcept nogil:
    comdat = definition_in(p, &p.comdats, name)
    if not comdat.position:
        p.awaited.push(p.arena, Awaited(&comdat.position, comdat, 0, position))


cdef void check_awaited(Parser* p) noexcept nogil:
    for awaited in p.awaited:
        if awaited.definition[0]:
            continue
        if awaited.comdat != NULL:
            invalid(awaited.position, p.arena.format(
                "the comdat '$%s' is not defined", shown(p.b, &awaited.comdat.name)
            ))
        invalid(awaited.position, p.arena.format(
            "the metadata '!%u' is not defined", awaited.number
        ))
