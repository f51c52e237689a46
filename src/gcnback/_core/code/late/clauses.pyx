"""s_clause keeps other waves from interleaving their memory accesses with a run of ours.

Such a run tends to share cache lines. Like LLVM's SIInsertHardClauses, this marks the runs that the
scheduler has left and moves nothing. It requires the waits and the cures to be in place, since a
clause may hold neither, and it does not change what the code does.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport CodeBlock, Insts
from gcnback._core.code.operand_view cimport Tables, add_bare, adopt, tables_for
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport IMAGE_SAMPLER, Format, Opcode, Trait, is_vmem
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    LONGEST_CLAUSE = 32
    # A clause's kind has its access in the lowest bits, and these above them.
    SAMPLER_AT = 2
    FORMAT_AT = 3


cdef inline uint32_t clause_kind(const Tables* tables, const Inst* inst) noexcept nogil:
    """Equal for instructions that may share a clause; 0 if it belongs in none."""
    cdef uint32_t format = tables.encodings[inst.op].format
    cdef uint32_t access = tables.infos[inst.op].traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY)
    if access == Trait.WRITES_MEMORY and not has(tables.target, Feature.STORE_CLAUSES):
        return 0
    if inst.mods.extra_addresses and has(tables.target, Feature.NSA_CLAUSE_BUG):
        return 0
    if (format == Format.SMEM or is_vmem(format)) and (
        access == Trait.READS_MEMORY or access == Trait.WRITES_MEMORY
    ):
        if inst.op != Opcode.IMAGE_MSAA_LOAD:
            sampler = tables.infos[inst.op].image & IMAGE_SAMPLER
            return format << FORMAT_AT | sampler << SAMPLER_AT | access
    return 0


cdef uint32_t clause_length(const Tables* tables, CodeBlock* block, uint32_t first) noexcept nogil:
    cdef uint32_t kind = clause_kind(tables, block.insts[first]), length = 1
    cdef uint32_t limit = min(block.insts.size - first, <uint32_t>LONGEST_CLAUSE)
    while kind and length < limit and clause_kind(tables, block.insts[first + length]) == kind:
        length += 1
    return length


cdef int form_clauses(Routine* routine) noexcept nogil:
    if not has(routine.target, Feature.SOFTWARE_CLAUSES):
        return 0
    cdef Tables tables = tables_for(routine.target)
    cdef Insts* out = routine.arena.make[Insts]()
    cdef uint32_t b, i, first, length
    cdef int clauses = 0
    for b in range(routine.blocks.size):
        block, first = &routine.blocks[b], 0
        out.reserve(routine.arena, block.insts.size + block.insts.size // 2)
        while first < block.insts.size:
            length = clause_length(&tables, block, first)
            if length > 1:
                add_bare(routine.arena, out, Opcode.S_CLAUSE, length - 1)
                clauses += 1
            for i in range(first, first + length):
                out.push(routine.arena, block.insts[i])
            first += length
        adopt(block, out)
    return clauses
