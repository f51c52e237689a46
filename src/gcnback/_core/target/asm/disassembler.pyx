from gcnback._core.target.asm.printer cimport print_statement
from gcnback._core.target.isa.decode cimport decode
from gcnback._core.target.isa.inst cimport Inst


cdef void disassemble_words(
    Arena* arena, const Target* target, const uint32_t* words, uint32_t count, Text* out
) noexcept nogil:
    cdef Inst insts[2]
    cdef uint32_t at = 0, length
    while at < count:
        length = decode(target, words + at, count - at, insts)
        out.put(arena, "\t")
        if length:
            print_statement(arena, target, insts, NULL, out)
        else:
            out.format(arena, ".long 0x%08x", words[at])
        out.put(arena, "\n")
        at += max(length, 1U)
