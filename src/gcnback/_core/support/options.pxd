"""What users may tune in the passes. pipeline/passes.table has the defaults and descriptions."""
from libc.stdint cimport uint32_t


cdef struct Options:
    uint32_t literal_uses  # fold-operands: a literal with more uses stays in a register
    uint32_t legality_guard  # combine: 0 lets rules build illegal nodes after legalization
    uint32_t unroll_budget  # unroll: the most nodes that a fully unrolled loop may have
    uint32_t target_waves  # schedule: the occupancy to keep; 0 chooses one
    uint32_t sgpr_limit  # register allocation: 0 is the processor's
    uint32_t vgpr_limit
    uint32_t fp_contract  # any product may fuse with a sum, whatever their flags
    const char* triple  # stands for the module's own, unless it is NULL
    uint32_t relocatable  # The object is for a linker, so other modules may call and be called.
    uint32_t code_object_version  # It serves a module that states none, unless it is 0.
    uint32_t line_tables  # read: 0 passes over debug information
