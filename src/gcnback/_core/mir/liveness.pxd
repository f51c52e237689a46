"""Which values are live where, and how many registers they need."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Bank, Function, Instr, MBlock, Operand, OperandKind, Value
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.opcode cimport Opcode, Trait
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    WIDEST_VALUE = 32  # dwords

# Fills in live_in, live_out and demand of every block, function.demand, and every is_last. Of an
# instruction's uses of one value only the last is marked. On a definition the mark means that it
# is never read; on a phi's use, that the value is not otherwise live into the phi's block.
# The time is linear in the code and the sets. Instr.mark is left alone.
cdef extern void find_liveness(Function* function) noexcept nogil
# Does the same where live_in and live_out still hold, as they do when instructions move within
# blocks.
cdef extern void find_demand(Function* function) noexcept nogil
# Does that too, but trusts the blocks that say they are scanned.
cdef extern void refresh_demand(Function* function) noexcept nogil


cdef inline bint is_per_lane(uint32_t bank) noexcept nogil:
    """Such values live along logical edges."""
    return bank == Bank.VGPR or bank == Bank.AGPR


cdef inline Vec[MBlock*]* preds_for(MBlock* block, uint32_t bank) noexcept nogil:
    """Gives the edges along which values of this bank arrive."""
    return &block.logical_preds if is_per_lane(bank) else &block.linear_preds


cdef inline Vec[MBlock*]* succs_for(MBlock* block, uint32_t bank) noexcept nogil:
    return &block.logical_succs if is_per_lane(bank) else &block.linear_succs


cdef inline uint32_t alignment(const Target* target, uint32_t bank, uint32_t size) noexcept nogil:
    """The first register of a tuple must be a multiple of this."""
    if size == 1:
        return 1
    if bank == Bank.SGPR:
        return 2 if size == 2 else 4
    return 2 if has(target, Feature.ALIGNED_VGPR_TUPLES) else 1


cdef inline uint32_t footprint(const Target* target, const Value* value) noexcept nogil:
    """A value adds this to demand. Padding counts, so that values within a limit always fit."""
    if value.size & (value.size - 1) == 0:
        return value.size
    cdef uint32_t spare_bits = alignment(target, value.bank, value.size) - 1
    return (value.size + spare_bits) & ~spare_bits


cdef inline bint is_phi(const Instr* instr) noexcept nogil:
    return instr.op == Opcode.P_PHI or instr.op == Opcode.P_LINEAR_PHI


cdef inline bint is_at_entry(const Instr* instr) noexcept nogil:
    """Such instructions open a block, and all take effect at once."""
    return is_phi(instr) or instr.op == Opcode.P_INPUT or instr.op == Opcode.P_SLOT_PHI


cdef inline Operand* last_of_row(const Instr* instr) noexcept nogil:
    """Gives the use that can be tied. Only an image's further addresses come after it."""
    return &instr.uses[instr.use_count - 1 - instr.mods.extra_addresses]


cdef inline Operand* tied_use(const Instr* instr, uint32_t traits) noexcept nogil:
    """Gives the use whose register the result takes over, or NULL. A matrix instruction takes its
    accumulator's if that dies there."""
    if not traits & (Trait.TIED | Trait.MATRIX) or instr.defs[0].kind != OperandKind.VALUE:
        return NULL
    use = last_of_row(instr)
    if use.kind != OperandKind.VALUE:
        return NULL
    return use if traits & Trait.TIED or use.is_last and use.size == use.value.size else NULL


cdef inline bint clobbers_early(const Instr* instr, uint32_t traits) noexcept nogil:
    """Must the first result be apart from every use?"""
    if not traits & (Trait.EARLY_CLOBBER | Trait.MATRIX) or instr.def_count == 0:
        return False
    return instr.defs[0].kind == OperandKind.VALUE and tied_use(instr, traits) == NULL


cdef inline bint is_written_early(const Instr* instr, uint32_t traits) noexcept nogil:
    """Does the first result need its registers while the uses still hold theirs?"""
    use = tied_use(instr, traits)
    return not use.is_last if use != NULL else clobbers_early(instr, traits)


cdef inline uint32_t early_results(const Instr* instr) noexcept nogil:
    """How many are written early if the first is: in a waterfall, all but SCC."""
    return instr.def_count - 1 if instr.op == Opcode.P_WATERFALL else 1
