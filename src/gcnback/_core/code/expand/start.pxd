"""Sets the exec that a shader starts with, before any spill or copy of its inputs.

A p_start_lanes has a Start (lane_modes.pxd) in mods.imm; for START_WITH_COUNT the next two bytes
are the shift and the input's register.
"""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr, MBlock

# Both are for the entry block: one before the prologue, which may overwrite inputs, and one after.
cdef extern void lower_initial_exec(Lowering* lowering, MBlock* entry) noexcept nogil
cdef extern void lower_whole_quads(Lowering* lowering, MBlock* entry) noexcept nogil
# What is left to do where a p_start_lanes stands, and before a p_return.
cdef extern void lower_start_in_place(Lowering* lowering, const Instr* instr) noexcept nogil
cdef extern void restore_live_mask(Lowering* lowering, const Instr* instr) noexcept nogil
