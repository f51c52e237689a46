"""The allocator builds each tuple afresh, though the last one may have left most of it in place.
That is common before gfx10, where an image's address must be a tuple:

    v_mov_b32 v0, v32
    v_mov_b32 v1, v33
    image_sample v24, v[0:1]
    v_mov_b32 v0, v32               This one goes.
    v_mov_b32 v1, v38

Each move looks back a short way for its twin, so other instructions cost nothing.
"""
from gcnback._core.code.operand_view cimport (
    Span, Tables, View, look_at, span_of, writes, writes_exec,
)
from gcnback._core.target.isa.inst cimport EXEC, LITERAL, Form, Inst
from gcnback._core.target.isa.opcode cimport Opcode, Trait

cdef enum:
    WINDOW = 24


cdef inline bint are_twins(const Inst* a, const Inst* b) noexcept nogil:
    if a.dst[0] != b.dst[0] or a.op != b.op or a.src[0] != b.src[0] or a.form > Form.LONG:
        return False
    if a.mods.addressing:  # Its literal is a symbol.
        return False
    return a.src[0] != LITERAL or a.literal == b.literal


cdef bint leaves_alone(const Lowering* lowering, const Inst* inst, const Inst* move) noexcept nogil:
    """An instruction that reads m0 may index its registers with it."""
    cdef Tables tables = Tables(
        lowering.function.target, lowering.infos, lowering.encodings, lowering.shapes
    )
    cdef View view
    look_at(&tables, inst, &view)
    if view.info.traits & (Trait.HAS_EFFECT | Trait.READS_M0) or writes_exec(&view):
        return False
    cdef Span source = span_of(move.src[0], 1)
    return not writes(&view, span_of(move.dst[0], 1)) and not writes(&view, source)


cdef bint is_repeated(
    const Lowering* lowering, uint32_t straight, uint32_t at, const Inst* move
) noexcept nogil:
    cdef Inst** insts = lowering.out.items
    cdef uint32_t twin = at, i
    if move.op != Opcode.V_MOV_B32 and move.op != Opcode.S_MOV_B32:
        return False
    if move.src[0] & ~1 == EXEC:  # The first save may yet go, if nothing reads it.
        return False
    while twin > straight and at - twin < WINDOW:
        twin -= 1
        if are_twins(insts[twin], move):
            for i in range(twin + 1, at):
                if not leaves_alone(lowering, insts[i], move):
                    return False
            return True
    return False


cdef void drop_repeated_moves(Lowering* lowering, uint32_t straight, uint32_t first) noexcept nogil:
    cdef uint32_t kept = first, i
    insts = lowering.out
    for i in range(first, insts.size):
        if not is_repeated(lowering, straight, kept, insts.items[i]):
            insts.items[kept] = insts.items[i]
            kept += 1
    insts.size = kept
