"""Lowers p_index_read and p_index_write to moves whose register number depends on m0."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr

cdef extern void lower_indexed_move(Lowering* lowering, const Instr* instr) noexcept nogil
