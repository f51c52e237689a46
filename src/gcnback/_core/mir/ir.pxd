"""MIR: machine instructions on SSA values, with two control-flow graphs.

The logical CFG is the path of one lane; VGPR values live along its edges. The linear CFG is the
path of the wave; SGPR and whole-wave values live along its edges. Neither has a critical edge.
Blocks are in an order that is topological in both but for back edges, and loops are contiguous.

Exec changes only in a terminator. So code for an edge, in either graph, goes before the terminator
of a source with one successor, or else at the start of the destination. A block that is only in the
linear CFG has no logical edges and holds no vector instruction.

A VALU instruction stands for its long form, with every operand explicit.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.support.arena cimport Arena, List, Vec
from gcnback._core.support.options cimport Options
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.isa.inst cimport NO_REG, Modifiers
from gcnback._core.target.processor cimport Target

cdef enum Bank:
    SGPR  # lane masks too
    VGPR
    WAVE_VGPR  # its inactive lanes matter: it shares no register with a VGPR value
    AGPR  # from FITTED on: accumulators for which the VGPRs have no room
    SCC_BIT  # used only in its own block, and by allocation never live across another one

cdef struct Value "MirValue":
    uint32_t id  # in function.values
    uint32_t use_count  # exact until register allocation
    Instr* definition
    uint8_t bank
    uint8_t size  # in dwords; the bits above a narrower value are undefined
    uint8_t divergent
    uint8_t is_mask  # a lane mask: in VCC it allows the short encodings

cdef enum OperandKind:
    ABSENT  # an optional operand that is left out
    VALUE
    IMMEDIATE  # a bit pattern
    FIXED  # the special register `reg`: exec, null or an aperture
    UNDEFINED  # any bits will do

# Definitions are operands too: a whole VALUE, or FIXED. The union, which Cython cannot declare,
# lets one be passed in two registers.
cdef extern from * nogil:
    """
    #include <cstdint>
    struct MirOperand {
      union { struct MirValue* value; uint64_t imm; };
      uint16_t reg;
      uint8_t kind, offset, size, is_last;
    };
    """
    struct Operand "MirOperand":
        Value* value  # only of a VALUE
        uint64_t imm  # only of an IMMEDIATE; any other kind has zero in both
        uint16_t reg  # an operand code, at `offset` already; set before allocation: precoloured
        uint8_t kind
        uint8_t offset  # the dwords of the value that are used
        uint8_t size
        uint8_t is_last  # liveness: nothing later reads it

cdef enum InstrFlag:
    WHOLE_WAVE = 1  # runs with every lane on; its VGPR results are WAVE_VGPR
    ORDERED = 2  # a volatile or atomic access
    READS_CONSTANT = 4  # No earlier store can affect this load, though a later one may overwrite.
    WHOLE_QUADS = 8  # with WHOLE_WAVE: only in the quads that have a lane on
    REPEATABLE = 16  # with READS_CONSTANT: no later store can affect it either
    SLOT_IN_AGPRS = 128  # the slot of this spill, reload or slot phi is an AGPR

# What a p_set_exec does. With two linear successors it goes to the second if exec is then zero.
cdef enum ExecUpdate:
    EXEC_SET  # exec = a
    EXEC_AND  # exec &= a
    EXEC_AND_NOT  # exec &= ~a
    EXEC_REST  # exec = a & ~b
    EXEC_BOTH  # exec = a & b

# A word in which the running pass keeps a fact about each instruction. No pass may read another's.
cdef union InstrMark:
    uint32_t turn  # select: the latest node that asked for this shared copy
    uint32_t offers  # fold-operands: what its users may take from it
    uint32_t rank  # schedule and peepholes: its place in its block or its region
    uint32_t point  # allocation: its program point, by which live intervals are measured
    uint32_t original  # the checker: one more than its index in the snapshot, or 0 if it was added

cdef struct Instr:
    Instr* prev
    Instr* next
    Operand* defs
    Operand* uses
    MBlock* block
    uint16_t op  # an Opcode
    uint8_t form  # a Form: LONG or a DPP one for VALU instructions, else NATIVE
    uint8_t flags
    uint32_t def_count
    uint32_t use_count
    uint32_t position  # in the source
    uint32_t sequence  # that of its node, or 0 if selection did not make it
    InstrMark mark
    uint16_t live_after[2]  # liveness: the dwords of SGPRs and of VGPRs; not for inputs and phis
    Modifiers mods
    uint8_t alias_class  # Accesses of two different classes are apart, unless either is 0.

cdef struct Demand:
    uint32_t dwords[5]  # for each Bank

cdef struct MBlock:
    uint32_t index
    uint32_t loop_depth
    List[Instr] instrs  # inputs or phis first, the terminator last
    Vec[MBlock*] logical_preds
    Vec[MBlock*] logical_succs
    Vec[MBlock*] linear_preds
    Vec[MBlock*] linear_succs
    # The divergence analysis found these three, and masks/insert_exec_masks reads them.
    MBlock* resume  # the earliest block at which lanes may be parked while this one runs
    MBlock* region_parent  # the block whose lanes include all that can come here
    bint parked  # lanes may wait here for the wave
    Vec[Value*] live_in  # liveness: without the block's own phis
    Vec[Value*] live_out  # with what the successors' phis take from this block
    Demand demand  # the most at any point
    bint is_scanned  # its demand, is_last and live_after are current, if its live_out is

# From FITTED on, spills and live-range splits define a value again, always with the same bits. And
# a p_set_exec with one successor may be followed by a p_jump, with scalar edge code between them.
cdef enum Stage:
    VIRTUAL
    FITTED  # demand is within the limits, and liveness is current
    ALLOCATED  # every VALUE operand has its `reg`

cdef struct Function:
    Arena* arena
    const Target* target
    const Options* options
    Kernel* kernel
    Vec[MBlock*] blocks
    Vec[Value*] values
    uint32_t sgpr_limit  # what allocation may use: tests lower them
    uint32_t vgpr_limit
    Demand demand  # liveness: the most in any block
    Stage stage
    bint only_claims_to_fit  # it was read as FITTED, so it may be wrong about that
    # A spilled SGPR has a lane; see `lane_vgprs` in convention.pxd for where the lanes are.
    uint32_t spill_lanes
    uint32_t first_lane_vgpr
    uint32_t memory_lanes  # so many of the first lanes are in scratch; a multiple of the wave size
    # The scratch that belongs to the whole wave starts at this byte of the frame. It holds so many
    # dwords of spilled whole-wave VGPRs, and then the memory lanes.
    uint32_t wave_scratch
    uint32_t whole_wave_slots
    uint32_t spill_agprs  # spilled VGPRs live in so many AGPRs, above those of values
    bint has_live_sets  # live_in and live_out are current, though instructions may have moved
    # Selection knows that it made none of these, so that no pass need look. `verify` does look.
    bint lacks_dpp
    bint lacks_descriptors  # tuples of four SGPRs


cdef inline Value* new_value(Function* function, Bank bank, uint32_t size) noexcept nogil:
    cdef Value* value = function.arena.make[Value]()
    value.id, value.bank, value.size = function.values.size, bank, size
    value.divergent = bank == VGPR or bank == WAVE_VGPR
    function.values.push(function.arena, value)
    return value


cdef inline Instr* new_instr(
    Function* function, uint32_t op, uint32_t def_count, uint32_t use_count
) noexcept nogil:
    cdef size_t size = sizeof(Instr) + sizeof(Operand) * <size_t>(def_count + use_count)
    cdef Instr* instr = <Instr*>function.arena.make[char](size)
    instr.op, instr.def_count, instr.use_count = op, def_count, use_count
    instr.defs = <Operand*>(instr + 1)
    instr.uses = instr.defs + def_count
    return instr


cdef inline Operand operand(
    OperandKind kind, uint64_t imm, uint32_t reg, uint32_t size
) noexcept nogil:
    cdef Operand made
    made.kind, made.imm, made.reg, made.size = kind, imm, reg, size
    made.offset = made.is_last = 0
    return made


cdef inline Operand whole(Value* value) noexcept nogil:
    cdef Operand made = operand(VALUE, 0, NO_REG, value.size)
    made.value = value
    return made


cdef inline Operand immediate(uint64_t imm, uint32_t size) noexcept nogil:
    return operand(IMMEDIATE, imm, NO_REG, size)


cdef inline Operand fixed(uint32_t reg, uint32_t size) noexcept nogil:
    return operand(FIXED, 0, reg, size)


cdef inline Operand undefined(uint32_t size) noexcept nogil:
    return operand(UNDEFINED, 0, NO_REG, size)


cdef inline Operand absent() noexcept nogil:
    return operand(ABSENT, 0, NO_REG, 0)


cdef inline Operand part(Operand source, uint32_t offset, uint32_t size) noexcept nogil:
    """Picks some of the dwords of an operand."""
    if source.kind == VALUE:
        source.offset += offset
    elif source.kind == IMMEDIATE and size < source.size:
        source.imm = source.imm >> 32 * offset & 0xFFFFFFFFU
    if source.reg != NO_REG:
        source.reg += offset
    source.size = size
    return source


cdef inline void set_def(Instr* instr, uint32_t index, Value* value) noexcept nogil:
    instr.defs[index] = whole(value)
    value.definition = instr


cdef inline void set_use(Instr* instr, uint32_t index, Operand use) noexcept nogil:
    if instr.uses[index].kind == VALUE:
        instr.uses[index].value.use_count -= 1
    if use.kind == VALUE:
        use.value.use_count += 1
    instr.uses[index] = use


cdef inline void insert(MBlock* block, Instr* place, Instr* instr) noexcept nogil:
    """Inserts before `place`, or at the end if that is NULL."""
    instr.block = block
    block.instrs.insert_before(place, instr)


cdef inline bint names(const Operand* use, const Value* value) noexcept nogil:
    return use.value == value and use.kind == VALUE


cdef inline bint in_bank(const Operand* use, Bank bank) noexcept nogil:
    return use.kind == VALUE and use.value.bank == bank


cdef inline bint is_vector(const Operand* use) noexcept nogil:
    return use.kind == VALUE and (use.value.bank == VGPR or use.value.bank == WAVE_VGPR)
