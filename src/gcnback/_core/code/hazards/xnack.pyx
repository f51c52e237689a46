"""A run of adjacent scalar loads, or of vector memory instructions, may be replayed whole.

So in a run of two or more, nothing may write a register that any of them reads, and no store may
follow a load. An s_nop ends a run. LLVM calls these runs soft clauses, and lengthens live ranges
before allocation to keep them whole; here they are only broken where the registers clash.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Insts
from gcnback._core.code.operand_view cimport (
    REGISTER_CODES, Span, Tables, View, add_bare, adopt, look_at, tables_for,
)
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_vmem

cdef enum Kind:
    NO_RUN, SCALAR_RUN, VECTOR_RUN

cdef struct Run:
    Kind kind
    uint32_t number
    bint has_load
    bint is_clobbered
    uint32_t read_in[REGISTER_CODES]  # the number of the last run that did
    uint32_t written_in[REGISTER_CODES]


cdef inline void mark(Run* run, Span span, uint32_t* marks, const uint32_t* rivals) noexcept nogil:
    cdef uint32_t code
    for code in range(span.first, span.end):
        marks[code] = run.number
        run.is_clobbered |= rivals[code] == run.number


cdef bint extend(Run* run, const View* view) noexcept nogil:
    """Adds an instruction. Returns whether the run is still safe."""
    cdef uint32_t i
    cdef bint only_loads = view.info.def_count and not view.info.traits & Trait.WRITES_MEMORY
    cdef bint stores_after_load = run.has_load and not only_loads
    for i in range(view.use_count):
        mark(run, view.uses[i], run.read_in, run.written_in)
    mark(run, view.defs[0], run.written_in, run.read_in)
    run.has_load |= view.defs[0].end != 0
    return not (run.is_clobbered or stores_after_load)


cdef void start(Run* run, Kind kind, const View* view) noexcept nogil:
    run.kind, run.has_load, run.is_clobbered = kind, False, False
    run.number += 1
    extend(run, view)


cdef bint must_break(Run* run, const Tables* tables, const Inst* inst) noexcept nogil:
    cdef uint32_t format = tables.encodings[inst.op].format
    cdef View view
    if format != Format.SMEM and not is_vmem(format):
        run.kind = Kind.NO_RUN
        return False
    cdef Kind kind = Kind.SCALAR_RUN if format == Format.SMEM else Kind.VECTOR_RUN
    cdef bint continues = kind == run.kind
    look_at(tables, inst, &view)
    if continues and extend(run, &view):
        return False
    start(run, kind, &view)
    return continues


cdef int break_replay_runs(Routine* routine) noexcept nogil:
    cdef Tables tables = tables_for(routine.target)
    cdef Run* run = routine.arena.make[Run]()
    cdef Insts* out = routine.arena.make[Insts]()
    cdef uint32_t b
    cdef int breaks = 0
    for b in range(routine.blocks.size):  # a run goes on into the next block
        block = &routine.blocks[b]
        out.reserve(routine.arena, block.insts.size + 4)
        for inst in block.insts:
            if must_break(run, &tables, inst):
                add_bare(routine.arena, out, Opcode.S_NOP, 0)
                breaks += 1
            out.push(routine.arena, inst)
        adopt(block, out)
    return breaks
