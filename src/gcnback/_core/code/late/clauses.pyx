"""s_clause keeps other waves from interleaving their memory accesses with a run of ours.

Such a run tends to share cache lines. Like LLVM's SIInsertHardClauses, this marks the runs that the
scheduler has left and moves nothing. It requires the waits and the cures to be in place, since a
clause may hold neither, and it does not change what the code does.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memmove

from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.operand_view cimport Tables, bare_inst, tables_for
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport (
    IMAGE_RAY, IMAGE_SAMPLER, Format, Opcode, Trait, is_vmem,
)
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    LONGEST_CLAUSE = 32
    # A clause's kind has its access in the lowest bits, and these above them.
    SAMPLER_AT = 2
    FORMAT_AT = 3

cdef struct Clause:
    uint32_t first
    uint32_t length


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
        if inst.op != Opcode.IMAGE_MSAA_LOAD and not tables.infos[inst.op].image & IMAGE_RAY:
            sampler = tables.infos[inst.op].image & IMAGE_SAMPLER
            return format << FORMAT_AT | sampler << SAMPLER_AT | access
    return 0


cdef uint32_t clause_length(const Tables* tables, CodeBlock* block, uint32_t first) noexcept nogil:
    cdef uint32_t kind = clause_kind(tables, block.insts[first]), length = 1
    cdef uint32_t limit = min(block.insts.size - first, <uint32_t>LONGEST_CLAUSE)
    while kind and length < limit and clause_kind(tables, block.insts[first + length]) == kind:
        length += 1
    return length


cdef void find_clauses(
    Arena* arena, const Tables* tables, CodeBlock* block, Vec[Clause]* clauses
) noexcept nogil:
    cdef uint32_t first = 0, length, format
    while first < block.insts.size:
        format, length = tables.encodings[block.insts[first].op].format, 1
        if format == Format.SMEM or is_vmem(format):
            length = clause_length(tables, block, first)
            if length > 1:
                clauses.push(arena, Clause(first, length))
        first += length


cdef void mark_clauses(Arena* arena, CodeBlock* block, Vec[Clause]* clauses) noexcept nogil:
    """It works backwards, so that each instruction moves once, and it empties the list."""
    cdef uint32_t end = block.insts.size
    cdef Clause clause
    block.insts.resize(arena, end + clauses.size)
    while clauses.size:
        clause = clauses.pop()
        start = block.insts.items + clause.first
        memmove(start + clauses.size + 1, start, (end - clause.first) * sizeof(start[0]))
        start[clauses.size] = bare_inst(arena, Opcode.S_CLAUSE, clause.length - 1)
        end = clause.first


cdef int form_clauses(Routine* routine) noexcept nogil:
    if not has(routine.target, Feature.SOFTWARE_CLAUSES):
        return 0
    cdef Tables tables = tables_for(routine.target)
    cdef Vec[Clause]* clauses = routine.arena.make[Vec[Clause]]()
    cdef uint32_t b
    cdef int count = 0
    for b in range(routine.blocks.size):
        find_clauses(routine.arena, &tables, &routine.blocks[b], clauses)
        count += clauses.size
        mark_clauses(routine.arena, &routine.blocks[b], clauses)
    return count
