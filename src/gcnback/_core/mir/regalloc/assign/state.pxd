"""What the parts of register assignment share."""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.mir.ir cimport Function, Value
from gcnback._core.mir.regalloc.assign.coalesce cimport Coalescing
from gcnback._core.mir.regalloc.assign.register_file cimport (
    FILE_COUNT, FILE_SIZE, RegisterFiles, RegisterMove,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.opcode cimport Encoding, OpInfo

# The registers of a block's live_in and live_out, in their order. Only a merge has the first.
cdef struct BlockRegisters:
    uint8_t* entry
    uint8_t* exit

cdef struct Assigner:
    Function* function
    const OpInfo* infos
    const Encoding* encodings
    bint alternates  # the parities of results, for dual issue
    RegisterFiles files
    Coalescing coalescing
    BlockRegisters* blocks
    uint32_t* entered  # for each value, the index of the latest block that it was live into
    Vec[RegisterMove] moves
    uint32_t memory_until[FILE_COUNT][FILE_SIZE]  # the last point at which an access involves each


cdef inline uint32_t register_of(Assigner* assigner, const Value* value) noexcept nogil:
    return assigner.files.locations[value.id].reg
