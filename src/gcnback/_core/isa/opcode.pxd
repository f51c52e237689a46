"""What the instruction tables say about each opcode."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.isa.target cimport Target

# Declares the enum Opcode: V_ADD_F32 and so on, and the pseudo-instructions. 0 is NO_OPCODE.
include "opcodes.pxi"

cdef enum Format:
    PSEUDO
    SOP1, SOP2, SOPK, SOPC, SOPP, SMEM
    VOP1, VOP2, VOPC, VOP3, VOP3P
    DS, FLAT_MEMORY, GLOBAL_MEMORY, SCRATCH_MEMORY, MUBUF

# Where an operand may be.
cdef enum:
    IN_SGPR = 1
    IN_VGPR = 2
    IN_CONSTANT = 4
    IN_SCC = 8
    IN_AGPR = 16

cdef enum Trait:
    READS_MEMORY = 1
    WRITES_MEMORY = 2
    HAS_EFFECT = 4  # besides its results and memory: it is never moved or dropped
    WRITES_EXEC = 8  # without naming it: saveexec and v_cmpx
    READS_EXEC = 16  # true of all vector instructions but v_readlane and v_writelane
    CROSS_LANE = 32  # a lane's result depends on other lanes
    TIED = 64  # the last use is the first definition's register
    EARLY_CLOBBER = 128  # no source may overlap the first definition
    TRANSCENDENTAL = 256
    NARROW_BUS = 512  # one constant-bus read on every processor
    SHORT_ONLY = 1024  # a VOP1 or VOP2 with no VOP3 form
    IS_BRANCH = 2048
    DOT = 4096  # a dot product

cdef struct Slot:
    uint16_t bits  # 16, 32, 64, ...; 0 for a lane mask, 1 for SCC
    uint8_t places
    uint8_t is_float  # it takes neg and abs, and a 64-bit literal is its high half
    uint8_t is_packed  # two halves, picked by op_sel
    uint8_t fixed  # the one operand that it can be (SCC, VCC, M0 or LITERAL), or 0

# Memory rows list their uses as: global, scratch and flat (vaddr, saddr, data), ds (address,
# data0, data1), scalar (base, soffset), buffer (vaddr, resource, soffset, data).
cdef struct OpInfo:
    uint32_t traits
    uint16_t swapped  # the opcode that gives the same result with uses 0 and 1 exchanged, or 0
    uint8_t def_count
    uint8_t use_count
    Slot defs[2]
    Slot uses[4]
    const char* name

cdef enum:
    ABSENT = 0xFFFF

# An opcode in one family.
cdef struct Encoding:
    uint8_t format
    uint8_t dual  # one more than its VOPD opcode, or 0
    uint16_t code  # ABSENT if the family lacks it

# Both point into arrays that are indexed by opcode: a hot loop asks for NO_OPCODE's, once.
cdef const Encoding* encoding_of(const Target* target, uint32_t op) noexcept nogil
cdef const OpInfo* op_info(uint32_t op) noexcept nogil
cdef bint has_opcode(const Target* target, uint32_t op) noexcept nogil
cdef Format format_of(const Target* target, uint32_t op) noexcept nogil
cdef const char* mnemonic(const Target* target, uint32_t op) noexcept nogil
# The opcode with this encoding, or NO_OPCODE.
cdef uint32_t find_opcode(const Target* target, Format format, uint32_t code) noexcept nogil
# The operand code of the inline constant with these bits, or LITERAL if there is none. For a packed
# slot they are the bits of the whole operand, before op_sel: a splat is its low half alone.
cdef uint32_t constant_code(const Slot* slot, uint64_t value) noexcept nogil
# The reverse: the bits that an inline constant gives in this slot.
cdef uint64_t constant_value(const Slot* slot, uint32_t code) noexcept nogil


cdef inline bint is_salu(uint32_t format) noexcept nogil:
    return Format.SOP1 <= format <= Format.SOPP


cdef inline bint is_valu(uint32_t format) noexcept nogil:
    return Format.VOP1 <= format <= Format.VOP3P


cdef inline bint is_vmem(uint32_t format) noexcept nogil:
    return format >= Format.FLAT_MEMORY


cdef inline uint32_t slot_dwords(const Target* target, const Slot* slot) noexcept nogil:
    return (slot.bits + 31) >> 5 if slot.bits else target.wave_size >> 5
