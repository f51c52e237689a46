"""The sizes of each opcode's operands, worked out beforehand for the passes on machine code."""
from libc.stdint cimport uint16_t, uint32_t

from gcnback._core.target.isa.inst cimport LITERAL, Inst
from gcnback._core.target.processor cimport Target

cdef enum:
    ROW_DEFS = 2
    ROW_USES = 5

# As the row has them: the modifiers of a vector memory instruction may call for other sizes.
cdef struct Shape:
    uint16_t dwords[ROW_DEFS + ROW_USES]  # 0 where the row has no operand
    uint16_t widest
    uint16_t unsaid  # a bit for each use that has no field in the encoding

cdef extern from "isa_shapes.hpp" namespace "gcn" nogil:
    const T* shapes[T](uint32_t is_wave64)


cdef inline const Shape* shapes_for(const Target* target) noexcept nogil:
    """By opcode."""
    return shapes[Shape](target.wave_size // 64)


cdef inline bint uses_literal(const Shape* table, const Inst* inst) noexcept nogil:
    cdef const uint16_t* dwords = &table[inst.op].dwords[ROW_DEFS]
    cdef uint16_t found = 0
    cdef uint32_t i
    for i in range(ROW_USES):
        found |= dwords[i] & -<uint16_t>(inst.src[i] == LITERAL)
    return found != 0
