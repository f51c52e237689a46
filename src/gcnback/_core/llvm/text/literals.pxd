"""Turns the text of a number into its bits."""
from libc.stdint cimport uint64_t

from gcnback._core.llvm.build.state cimport Type
from gcnback._core.llvm.text.state cimport Parser

# These read the next token, which stays next. An integer wraps round, as it does in LLVM.
cdef extern const uint64_t* wide_integer(Parser* p, const Type* type) noexcept nogil
# A float must be exact in its type, or be what LLVM 23 prints for a value of it.
cdef extern uint64_t float_literal(Parser* p, const Type* type) noexcept nogil
