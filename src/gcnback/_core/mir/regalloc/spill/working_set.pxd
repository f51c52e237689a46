"""The values that are in registers at one point, and the code that brings them there."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr, Value
from gcnback._core.mir.regalloc.spill.state cimport Spiller, ValueState
from gcnback._core.support.arena cimport Vec

cdef extern ValueState* add_value_state(Spiller* spiller, Value* value) noexcept nogil
cdef extern Value* new_spill_temporary(Spiller* spiller, uint32_t size) noexcept nogil
cdef extern void bring_in(Spiller* spiller, ValueState* state) noexcept nogil
cdef extern void drop_value(Spiller* spiller, ValueState* state) noexcept nogil
cdef extern void drop_all_values(Spiller* spiller) noexcept nogil
cdef extern void record_working_set(Spiller* spiller, Vec[ValueState*]* saved) noexcept nogil
# Drops the value that is needed last, unless all are needed now.
cdef extern bint evict_one(Spiller* spiller, uint32_t point) noexcept nogil
cdef extern bint try_to_free(Spiller* spiller, uint32_t dwords, uint32_t point) noexcept nogil
cdef extern void free_registers(Spiller* spiller, uint32_t dwords, Instr* instr) noexcept nogil
cdef extern void refuse_operands(Spiller* spiller, Instr* instr) noexcept nogil
cdef extern void add_slot_access(Spiller* spiller, Instr* instr, ValueState* state) noexcept nogil
cdef extern void add_reload(
    Spiller* spiller, Instr* place, ValueState* state, Value* result, uint32_t offset
) noexcept nogil
cdef extern void add_spill(
    Spiller* spiller, Instr* place, Value* value, ValueState* state
) noexcept nogil
