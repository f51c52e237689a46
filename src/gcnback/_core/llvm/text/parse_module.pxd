"""Reads LLVM IR text straight into one SelectionDAG for each function."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder, Function
from gcnback._core.llvm.text.state cimport Parser

# This reads the outline of a module that is compiled whole. Its positions follow `base`.
cdef extern void add_text_source(
    Builder* b, const char* text, uint32_t length, uint32_t base
) noexcept nogil

# Libraries are read with the rest. The parser works on a copy of the text.
cdef extern Parser* open_text(
    Builder* b, const char* text, uint32_t length, uint32_t base
) noexcept nogil
cdef extern void read_entity(Parser* p, bint is_first) noexcept nogil
cdef extern void not_an_entity(Parser* p, bint is_first) noexcept nogil
cdef extern void build_text_body(void* parser, Function* function) noexcept nogil
