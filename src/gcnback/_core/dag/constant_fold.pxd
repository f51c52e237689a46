"""Evaluates operations on constants."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node, Op

# All operands are constants, and the result has at most 64 bits. False if it is left to run time.
cdef extern bint evaluate(
    Op op, uint32_t bits, Node** args, uint32_t arity, uint64_t imm, uint64_t* result
) noexcept nogil
cdef extern uint64_t high_product(uint64_t a, uint64_t b, uint32_t bits) noexcept nogil
cdef extern bint is_denormal(uint64_t pattern, uint32_t bits) noexcept nogil
