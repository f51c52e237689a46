# The formulas of semantics.table may call anything in these.
from libc.math cimport *

from gcnback._core.target.isa.opcode cimport *
from gcnback._core.sim.arithmetic.formulas cimport *
from gcnback._core.sim.arithmetic.values cimport *
from gcnback._core.support.bits cimport *


cdef inline Semantics semantics(
    Compute compute, uint32_t kinds, uint32_t attributes, uint32_t sources, uint32_t moved_bytes
) noexcept nogil:
    return Semantics(compute, kinds, attributes, sources, moved_bytes)


cdef inline Shape shape(
    uint32_t size, uint32_t depth, Element result, Element a, Element b
) noexcept nogil:
    return Shape(size, depth, result, a, b)


cdef inline Conversion conversion(
    uint32_t count, Element result, Element source, bint is_scaled, bint is_stochastic
) noexcept nogil:
    return Conversion(count, result, source, is_scaled, is_stochastic)


include "semantics.pxi"
