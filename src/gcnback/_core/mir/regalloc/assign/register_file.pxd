"""The register files at one point of the program: which values are live, and where.

Registers count from 0 in each bank. Values with the same bits may share one, as a tuple does with
a part that outlives the p_build.
"""
from cython cimport unlikely
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Function, Instr, Operand, Value, whole
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport AGPR0, SCC, VGPR0

cdef enum:
    FILE_SIZE = 256
    LONG_IDLE = 1024  # program points; no register is known to be idle for longer
    FILE_COUNT = 4  # the banks before SCC_BIT

cdef struct RegisterFile:
    uint64_t taken[5]  # a bit for each register that has a holder, then a word of zeros
    uint64_t shared[5]  # a bit for each that has more than one
    uint16_t* sharers  # the holders of each register after the first; NULL until there are any
    uint32_t ceiling
    uint32_t used  # one past the highest general register so far

cdef struct Assignment:
    uint32_t reg  # it stays valid for the instruction at which the value dies
    uint32_t rank  # in Files.live

cdef struct RegisterFiles:
    Function* function
    RegisterFile banks[FILE_COUNT]
    Assignment* locations  # for each value
    Vec[Value*] live

cdef struct RegisterMove:
    Value* value
    Operand source
    uint32_t reg

# A result for which values must move.
cdef struct Newcomer:
    Instr* instr
    Value* value
    bint reuses_dying  # the uses that die there are no longer live
    uint32_t idle_for[FILE_SIZE]  # the points until preassignment wants each register

# Both move live values out of the newcomer's way, and leave the moves in `moves`. This one returns
# the first of the registers that it has freed. It succeeds whenever demand is within the ceiling,
# if it may compact the file. Otherwise it may return -1.
cdef extern int make_room(
    RegisterFiles* files, const Newcomer* newcomer, bint may_compact, Vec[RegisterMove]* moves
) noexcept nogil
# This one frees those from `first` on. It changes nothing if that would take more moves than
# `most_dwords`.
cdef extern bint make_room_at(
    RegisterFiles* files, const Newcomer* newcomer, uint32_t first, uint32_t most_dwords,
    Vec[RegisterMove]* moves,
) noexcept nogil
# Gives an instruction that `has_precolours` all its registers. One copy for each bank delivers the
# precoloured uses, and takes other values out of the registers that it names or clobbers.
cdef extern void assign_precoloured(
    RegisterFiles* files, Instr* instr, Vec[RegisterMove]* moves
) noexcept nogil
# These are the slow ways to take and to give up registers.
cdef extern void share(
    RegisterFiles* files, RegisterFile* file, uint32_t first, uint32_t size
) noexcept nogil
cdef extern void unshare(RegisterFile* file, uint32_t first, uint32_t size) noexcept nogil
# Inserts them as one p_parallel_copy.
cdef extern void add_moves(
    Function* function, Instr* place, Vec[RegisterMove]* moves
) noexcept nogil


cdef inline uint32_t operand_code(uint32_t bank, uint32_t reg) noexcept nogil:
    """Whole-wave VGPRs count from v0 too, until they are moved above the others."""
    if bank == Bank.SGPR:
        return reg
    return reg + (<uint32_t>VGPR0 if bank < Bank.AGPR else AGPR0 if bank == Bank.AGPR else SCC)


cdef inline Operand placed(Value* value, uint32_t reg) noexcept nogil:
    operand = whole(value)
    operand.reg = operand_code(value.bank, reg)
    return operand


cdef inline uint64_t bits_from(uint32_t first, uint32_t size) noexcept nogil:
    """Gives the bits of those registers that are in the same word as the first."""
    return ((1ULL << size) - 1) << (first & 63)


cdef inline bint straddles(uint32_t first, uint32_t size) noexcept nogil:
    return (first & 63) + size > 64


cdef inline bint has_any(const uint64_t* words, uint32_t first, uint32_t size) noexcept nogil:
    cdef uint64_t found = words[first >> 6] & bits_from(first, size)
    if unlikely(straddles(first, size)):
        found |= words[(first >> 6) + 1] & bits_from(0, (first + size) & 63)
    return found != 0


cdef inline bint is_free(const RegisterFile* file, uint32_t first, uint32_t size) noexcept nogil:
    return not has_any(file.taken, first, size)


cdef inline void occupy(RegisterFiles* files, Value* value, uint32_t first) noexcept nogil:
    file = &files.banks[value.bank]
    cdef uint32_t size = value.size
    cdef uint64_t bits = bits_from(first, size)
    if unlikely(file.taken[first >> 6] & bits or straddles(first, size)):
        share(files, file, first, size)
    else:
        file.taken[first >> 6] |= bits
    if first < file.ceiling:
        file.used = max(file.used, first + size)
    files.locations[value.id] = Assignment(first, files.live.size)
    files.live.push(files.function.arena, value)


cdef inline void release(RegisterFiles* files, const Value* value) noexcept nogil:
    file = &files.banks[value.bank]
    cdef Assignment location = files.locations[value.id]
    cdef uint64_t bits = bits_from(location.reg, value.size)
    if unlikely(file.shared[location.reg >> 6] & bits or straddles(location.reg, value.size)):
        unshare(file, location.reg, value.size)
    else:
        file.taken[location.reg >> 6] &= ~bits
    last = files.live.pop()
    files.live[location.rank] = last
    files.locations[last.id].rank = location.rank
