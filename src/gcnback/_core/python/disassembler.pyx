"""The disassembler's face to Python."""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.python.reports cimport describe_target
from gcnback._core.support.arena cimport Arena, Text
from gcnback._core.support.errors cimport Status, guarded
from gcnback._core.target.asm.disassembler cimport disassemble_words
from gcnback._core.target.processor cimport Target

cdef struct Work:
    Arena arena
    Target target
    const uint32_t* words
    uint32_t count
    Text text


cdef void run(Work* work) noexcept nogil:
    disassemble_words(&work.arena, &work.target, work.words, work.count, &work.text)


def disassemble(bytes code not None, str processor not None, int wave_size):
    cdef Work work
    memset(<void*>&work, 0, sizeof(work))
    describe_target(&work.target, processor.encode(), b"+wavefrontsize%d" % wave_size)
    work.words, work.count = <const uint32_t*><const char*>code, len(code) // 4
    try:
        if guarded[Work](run, &work).status != Status.SUCCEEDED:
            raise MemoryError
        return work.text.items[:work.text.size].decode()
    finally:
        work.arena.release()
