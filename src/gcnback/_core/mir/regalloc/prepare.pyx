"""Removes, by copies, the constraints that would make demand a wrong measure of what fits.

A use that is tied, precoloured or misaligned gets a copy of its own, which coalescing removes again
where it can. A tuple whose dwords die one by one is split, as subregister liveness would do, but
with no lane masks in the live sets:

    %1:v4 = global_load_b128 ...            %1:v4 = global_load_b128 ...
                                      =>    %5:v1, %6:v1 = p_parallel_copy %1[0], %1[3]
    %2:v1 = v_not_b32 %1[0]                 %2:v1 = v_not_b32 %5
    %3:v1 = v_not_b32 %1[3]                 %3:v1 = v_not_b32 %6

The split costs no instruction: its pieces always stay in the registers of the tuple.
"""
from cython cimport unlikely
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.mir.ir cimport (
    Bank, Instr, MBlock, Operand, OperandKind, Value, insert, names, new_instr, new_value, part,
    set_def, set_use, whole,
)
from gcnback._core.mir.liveness cimport alignment, is_phi, last_of_row
from gcnback._core.mir.regalloc.edit cimport add_before, copy_operand, first_in_body, is_copy
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport count_ones, ones, trailing_zeros
from gcnback._core.target.isa.inst cimport VCC
from gcnback._core.target.isa.opcode cimport OpInfo, Opcode, Trait, op_info

# How a tuple is read after its last use as a whole. The masks have a bit for each dword.
cdef struct Reads:
    uint32_t used
    uint32_t joined  # some use takes this dword together with the one before it
    uint32_t since  # the earlier ones of Preparation.pieces came before that use
    bint travels  # another block reads it, or a phi
    bint is_kept  # it will not be split
    MBlock* home  # the block of that use; NULL for that of the definition
    Instr* first  # in that block
    Instr* split

ctypedef Reads* ReadsPointer
ctypedef Value* ValuePointer

cdef struct TupleUse:
    Instr* instr
    Operand* use

cdef struct Preparation:
    Function* function
    Vec[TupleUse] tuple_uses  # in the order in which they run
    Reads** reads  # for each value; NULL if it is only read whole
    Vec[Operand*] pieces  # the uses that take part of a tuple


cdef int prepare(Function* function) noexcept nogil:
    cdef const OpInfo* infos = op_info(Opcode.NO_OPCODE)
    cdef Preparation work
    cdef bint meets_precolours = False
    memset(&work, 0, sizeof(Preparation))
    work.function = function
    work.tuple_uses.reserve(function.arena, function.values.size // 2)
    if function.kernel.is_function and function.kernel.calls.makes_calls:
        isolate_inputs(function)
    for block in function.blocks:
        simplify_phis(function, block)
        for instr in block.instrs:
            if unlikely(infos[instr.op].traits & Trait.TIED):
                isolate_tied_use(&work, instr)
                if infos[instr.op].traits & Trait.EARLY_CLOBBER:
                    isolate_accumulator(&work, instr)
            if unlikely(infos[instr.op].traits & Trait.MATRIX):
                isolate_accumulator(&work, instr)
            list_tuple_uses(&work, instr)
            meets_precolours |= instr.op in (Opcode.P_CALL, Opcode.P_INLINE_ASM)
        free_terminator(function, block)
    split_listed_tuples(&work)
    return meets_precolours


cdef void split_tuples(Function* function) noexcept nogil:
    cdef Preparation work
    cdef uint32_t i
    memset(&work, 0, sizeof(Preparation))
    work.function = function
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count):
                if instr.uses[i].kind == OperandKind.VALUE and instr.uses[i].value.size > 1:
                    work.tuple_uses.push(function.arena, TupleUse(instr, &instr.uses[i]))
    split_listed_tuples(&work)


cdef void split_listed_tuples(Preparation* work) noexcept nogil:
    cdef uint32_t i
    find_reads(work)
    for i in range(work.pieces.size):
        use_piece(work, i)


cdef void isolate_inputs(Function* function) noexcept nogil:
    """An input keeps the register in which it arrives. A copy can go where callees leave it alone,
    once, and is coalesced again if no call is in its way."""
    cdef Value** copies = function.arena.make[ValuePointer](function.values.size)
    cdef uint32_t i
    entry = function.blocks[0]
    body, input = first_in_body(entry), entry.instrs.first
    while input.op == Opcode.P_INPUT:
        use = whole(input.defs[0].value)
        if use.value.use_count:
            use.value.use_count += 1
            copy = copy_operand(function, body, &use, use.value.bank)
            copy.use_count, copies[input.defs[0].value.id] = 0, copy
        input = input.next
    for block in function.blocks:
        instr = body if block == entry else block.instrs.first
        while instr != NULL:
            for i in range(instr.use_count):
                use = instr.uses[i]
                if use.kind == OperandKind.VALUE and copies[use.value.id] != NULL:
                    use.value = copies[use.value.id]
                    set_use(instr, i, use)
            instr = instr.next
    function.has_live_sets = False


cdef void simplify_phis(Function* function, MBlock* block) noexcept nogil:
    body = first_in_body(block)
    instr = block.instrs.first
    cdef bint is_used
    while is_phi(instr):
        following = instr.next
        is_used = instr.defs[0].value.use_count != 0
        if instr.use_count == 1 or not is_used:
            function.has_live_sets = False
            block.instrs.remove(instr)
            if is_used:
                instr.op = Opcode.P_COPY
                insert(block, body, instr)
        if following == body:
            break
        instr = following


cdef void free_terminator(Function* function, MBlock* block) noexcept nogil:
    """Copies for the edge could overwrite the mask that p_set_exec reads, so they follow it."""
    if block.instrs.last.op == Opcode.P_SET_EXEC and block.linear_succs.size == 1:
        if block.linear_succs[0].linear_preds.size > 1:
            insert(block, NULL, new_instr(function, Opcode.P_JUMP, 0, 0))


cdef void isolate(Preparation* work, Instr* instr, Operand* use, uint32_t bank) noexcept nogil:
    instr.block.is_scanned = False
    list_tuple_uses(work, copy_operand(work.function, instr, use, bank).definition)


cdef void isolate_tied_use(Preparation* work, Instr* instr) noexcept nogil:
    use = last_of_row(instr)
    if instr.defs[0].kind != OperandKind.VALUE or use.kind in (
        OperandKind.UNDEFINED, OperandKind.ABSENT
    ):
        return
    bank = instr.defs[0].value.bank
    if use.kind != OperandKind.VALUE or use.value.bank != bank or use.size != use.value.size:
        isolate(work, instr, use, bank)


cdef void isolate_accumulator(Preparation* work, Instr* instr) noexcept nogil:
    """The result may overwrite it, but never a factor."""
    use = last_of_row(instr)
    cdef uint32_t i
    if use.kind != OperandKind.VALUE:
        return
    for i in range(instr.use_count - 1):
        if names(&instr.uses[i], use.value) or use.value.bank != instr.defs[0].value.bank:
            isolate(work, instr, use, instr.defs[0].value.bank)


cdef inline void list_tuple_uses(Preparation* work, Instr* instr) noexcept nogil:
    cdef uint32_t first = work.tuple_uses.size, count = first
    cdef Operand* use = instr.uses
    cdef Operand* end = use + instr.use_count
    cdef bint is_suspect = False
    work.tuple_uses.reserve(work.function.arena, first + instr.use_count)
    while use != end:
        if use.reg == VCC or use.offset != 0 and use.size > 1:
            is_suspect = True
        if use.kind == OperandKind.VALUE and use.value.size > 1:
            work.tuple_uses.items[count] = TupleUse(instr, use)
            count += 1
        use += 1
    if unlikely(is_suspect and isolate_misfits(work, instr)):
        list_tuple_uses(work, instr)  # again, after the copies
    else:
        work.tuple_uses.size = count


cdef bint isolate_misfits(Preparation* work, Instr* instr) noexcept nogil:
    """Returns whether there were any."""
    cdef uint32_t known = work.function.values.size, i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.size < use.value.size:
            if is_misaligned(work, instr, use) or use.reg == VCC:
                isolate(work, instr, use, use.value.bank)
        elif use.reg == VCC and use.kind == OperandKind.IMMEDIATE:
            isolate(work, instr, use, Bank.SGPR)
    return work.function.values.size > known


cdef inline bint is_misaligned(Preparation* work, Instr* instr, Operand* use) noexcept nogil:
    if use.offset & alignment(work.function.target, use.value.bank, use.size) - 1 == 0:
        return False
    return not is_copy(instr) and not is_phi(instr)


cdef void find_reads(Preparation* work) noexcept nogil:
    arena = work.function.arena
    work.reads = arena.make[ReadsPointer](work.function.values.size)
    for each in work.tuple_uses:
        value = each.use.value
        if each.use.size < value.size and work.reads[value.id] == NULL:
            work.reads[value.id] = arena.make[Reads]()
    work.pieces.reserve(arena, work.tuple_uses.size)
    for each in work.tuple_uses:
        if work.reads[each.use.value.id] != NULL:
            note_tuple_use(work, each.instr, each.use)


cdef inline void note_tuple_use(Preparation* work, Instr* instr, Operand* use) noexcept nogil:
    reads = work.reads[use.value.id]
    origin = use.value.definition.block
    reads.travels |= instr.block != origin or is_phi(instr)
    if use.size == use.value.size:
        reads.is_kept = is_phi(instr) or reads.is_kept and reads.home == NULL
        reads.home = instr.block
        if instr.block == origin or reads.is_kept:
            reads.home = NULL
        reads.used = reads.joined = 0
        reads.since = work.pieces.size
        reads.first = NULL
        return
    if instr.op == Opcode.P_PARALLEL_COPY:
        return  # It was split for the scheduler.
    cdef uint32_t dwords = ones(use.size) << use.offset
    reads.used |= dwords
    reads.joined |= dwords & dwords << 1
    work.pieces.push(work.function.arena, use)
    if instr.block == (reads.home if reads.home != NULL else origin) and not is_phi(instr):
        if reads.first == NULL:
            reads.first = instr
    elif reads.home != NULL:
        reads.is_kept = True  # a split in that block might not dominate this use


cdef void use_piece(Preparation* work, uint32_t index) noexcept nogil:
    use = work.pieces[index]
    value = use.value
    reads = work.reads[value.id]
    if reads.is_kept or index < reads.since:
        return
    if reads.split == NULL and not split_tuple(work.function, value, reads):
        reads.is_kept = True
        return
    cdef uint32_t piece = count_ones(reads.used & ~reads.joined & ones(use.offset + 1)) - 1
    use.value = reads.split.defs[piece].value
    use.offset -= reads.split.uses[piece].offset
    use.value.use_count += 1
    value.use_count -= 1


cdef inline uint32_t piece_size(const Reads* reads, uint32_t start) noexcept nogil:
    return 1 + trailing_zeros(~(<uint64_t>reads.joined >> (start + 1)))


cdef bint split_tuple(Function* function, Value* value, Reads* reads) noexcept nogil:
    """The split waits for the first use: until then a load may write dwords that nothing reads."""
    cdef uint32_t starts = reads.used & ~reads.joined, start, i
    cdef uint32_t rest = starts
    if reads.joined == ones(value.size) - 1:
        return False
    if reads.home != NULL and reads.home.loop_depth > value.definition.block.loop_depth:
        return False  # the next trip needs it whole
    while rest:
        start = trailing_zeros(rest)
        if start & alignment(function.target, value.bank, piece_size(reads, start)) - 1:
            return False
        rest &= rest - 1
    function.has_live_sets &= not reads.travels
    place = reads.first
    if place == NULL:
        place = value.definition.block.instrs.last
        if place.prev.op == Opcode.P_SET_EXEC:
            place = place.prev
    place.block.is_scanned = False
    split = reads.split = add_before(
        function, place, Opcode.P_PARALLEL_COPY, count_ones(starts), count_ones(starts)
    )
    for i in range(split.def_count):
        start = trailing_zeros(starts)
        starts &= starts - 1
        piece = new_value(function, <Bank>value.bank, piece_size(reads, start))
        piece.divergent = value.divergent
        set_def(split, i, piece)
        split.uses[i] = part(whole(value), start, piece.size)
    value.use_count += split.use_count
    return True
