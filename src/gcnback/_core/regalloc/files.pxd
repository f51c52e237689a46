"""The register files at one point of the program: which values are live, and where.

Registers count from 0 in each bank. Values with the same bits may share one, as a tuple does with
a part that outlives the p_build.
"""
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from gcnback._core.isa.inst cimport AGPR0, SCC, VGPR0
from gcnback._core.mir.ir cimport Bank, Function, Instr, Operand, Value, whole
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros

cdef enum:
    FILE_SIZE = 256
    FILE_COUNT = 4  # the banks before SCC_BIT

cdef struct File:
    uint64_t taken[5]  # a bit for each register that has holders, then a word of zeros
    uint16_t holders[FILE_SIZE]
    uint32_t ceiling
    uint32_t used  # one past the highest general register so far

cdef struct Home:
    uint32_t reg  # it stays valid for the instruction at which the value dies
    uint32_t rank  # in Files.live

cdef struct Files:
    Function* function
    File banks[FILE_COUNT]
    Home* homes  # for each value
    Vec[Value*] live

cdef struct Move:
    Value* value
    Operand source
    uint32_t reg

# When no free registers will do for `value`, the result of `instr`: moves live values until some
# will, and returns the first. If `reuses_dying`, the uses that die there are no longer live. The
# moves are left in `moves`. It succeeds whenever demand is within the ceiling.
cdef int make_room(
    Files* files, Instr* instr, Value* value, bint reuses_dying, Vec[Move]* moves
) except -1 nogil
# Gives an instruction that `has_pins` all its registers. One copy for each bank delivers the pinned
# uses, and takes other values out of the registers that it names or clobbers.
cdef int assign_pins(Files* files, Instr* instr, Vec[Move]* moves) except -1 nogil
# Inserts them as one p_parallel_copy.
cdef void add_moves(Function* function, Instr* place, Vec[Move]* moves) noexcept nogil


cdef inline uint32_t operand_code(uint32_t bank, uint32_t reg) noexcept nogil:
    """Whole-wave VGPRs count from v0 too, until they are moved above the others."""
    if bank == Bank.AGPR:
        return AGPR0 + reg
    return reg if bank == Bank.SGPR else SCC if bank == Bank.SCC_BIT else VGPR0 + reg


cdef inline Operand placed(Value* value, uint32_t reg) noexcept nogil:
    operand = whole(value)
    operand.reg = operand_code(value.bank, reg)
    return operand


cdef inline uint32_t next_free(const File* file, uint32_t reg) noexcept nogil:
    """From `reg` on; FILE_SIZE if there is none."""
    cdef uint32_t word = reg >> 6
    cdef uint64_t free = ~file.taken[word] & ~0ULL << (reg & 63)
    while free == 0:
        word += 1
        free = ~file.taken[word]
    return 64 * word + trailing_zeros(free)


cdef inline bint is_free(const File* file, uint32_t first, uint32_t size) noexcept nogil:
    cdef uint32_t reg
    for reg in range(first, first + size):
        if file.holders[reg]:
            return False
    return True


cdef inline void occupy(Files* files, Value* value, uint32_t first) noexcept nogil:
    file = &files.banks[value.bank]
    cdef uint32_t reg
    for reg in range(first, first + value.size):
        file.holders[reg] += 1
        file.taken[reg >> 6] |= 1ULL << (reg & 63)
    if first < file.ceiling and first + value.size > file.used:
        file.used = first + value.size
    files.homes[value.id].reg = first
    files.homes[value.id].rank = files.live.size
    files.live.push(files.function.arena, value)


cdef inline void release(Files* files, Value* value) noexcept nogil:
    file = &files.banks[value.bank]
    cdef Home home = files.homes[value.id]
    cdef uint32_t reg
    for reg in range(home.reg, home.reg + value.size):
        file.holders[reg] -= 1
        file.taken[reg >> 6] ^= <uint64_t>(file.holders[reg] == 0) << (reg & 63)
    last = files.live.pop()
    files.live[home.rank] = last
    files.homes[last.id].rank = home.rank
