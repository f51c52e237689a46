"""A stale live set gives wrong code far from its cause, and a stale `lacks_` flag silently turns a
pass off. Liveness is written down as a list of numbers, found afresh, and written down again.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcmp

from gcnback._core.mir.ir cimport Bank, Function, Instr, MBlock, OperandKind, Stage, in_bank
from gcnback._core.mir.liveness cimport find_liveness, is_at_entry
from gcnback._core.mir.verifier cimport require
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.opcode cimport Opcode

cdef struct ClaimedLiveness:
    Vec[uint32_t] facts
    bint is_scanned


cdef void verify_shortcuts(MirVerifier* verifier) noexcept nogil:
    function = verifier.function
    if function.has_live_sets or function.stage == Stage.FITTED:
        verify_liveness(verifier)
    if function.stage != Stage.VIRTUAL:
        return
    for block in function.blocks:
        for instr in block.instrs:
            require(verifier, not (function.lacks_dpp and instr.op == Opcode.P_MOV_DPP), instr,
                    "lacks_dpp is out of date")
            require(verifier, not (function.lacks_descriptors and builds_descriptor(instr)), instr,
                    "lacks_descriptors is out of date")


cdef bint builds_descriptor(const Instr* instr) noexcept nogil:
    if instr.op != Opcode.P_BUILD or not in_bank(instr.defs, Bank.SGPR):
        return False
    return instr.defs[0].size == 4 and instr.uses[instr.use_count - 1].kind == OperandKind.IMMEDIATE


cdef void verify_liveness(MirVerifier* verifier) noexcept nogil:
    cdef Function* function = verifier.function
    cdef ClaimedLiveness* claims = function.arena.make[ClaimedLiveness](function.blocks.size)
    cdef Vec[uint32_t] found
    found.size = found.capacity = 0
    for block in function.blocks:
        claim = &claims[block.index]
        claim.is_scanned = block.is_scanned or function.stage == Stage.FITTED
        list_facts(function.arena, block, claim.is_scanned, &claim.facts)
    find_liveness(function)
    for block in function.blocks:
        claim, found.size = &claims[block.index], 0
        list_facts(function.arena, block, claim.is_scanned, &found)
        require(verifier, found.size == claim.facts.size and (
            memcmp(found.items, claim.facts.items, found.size * sizeof(uint32_t)) == 0
        ), block.instrs.last, "the block's liveness is out of date")


cdef void list_facts(
    Arena* arena, MBlock* block, bint is_scanned, Vec[uint32_t]* facts
) noexcept nogil:
    cdef uint32_t i
    facts.push(arena, block.live_in.size)
    for value in block.live_in:
        facts.push(arena, value.id)
    for value in block.live_out:
        facts.push(arena, value.id)
    if not is_scanned:
        return
    for i in range(Bank.SCC_BIT):
        facts.push(arena, block.demand.dwords[i])
    for instr in block.instrs:
        for i in range(instr.def_count + instr.use_count):
            if instr.defs[i].kind == OperandKind.VALUE:  # the uses follow the definitions
                facts.push(arena, instr.defs[i].is_last)
        for i in range(0 if is_at_entry(instr) else 2):
            facts.push(arena, instr.live_after[i])
