"""Lines read `%id:bits = op details operands`; constants and undefs are written at their uses."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport strchr, strcspn

from gcnback._core.dag.immediates cimport cast_source, cast_target, named_opcode, predicate_of
from gcnback._core.dag.node cimport (
    OP_ROWS, OP_TERMINATOR, ORDERED, SIGNED, Access, Block, Dag, Node, Op, Phase, arg, has_trait,
    is_pinned,
)
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.bits cimport signed_value
from gcnback._core.target.isa.opcode cimport mnemonic

cdef struct Visit:
    Node* node
    uint32_t next_operand

cdef struct Printer:
    Dag* dag
    Arena* arena
    Text* out
    uint8_t* listed  # by node id
    Vec[Visit] stack


cdef void print_dag(Dag* dag, Text* out) noexcept nogil:
    cdef Printer* p = dag.arena.make[Printer]()
    p.dag, p.arena, p.out = dag, dag.arena, out
    p.listed = dag.arena.make[uint8_t](dag.node_count)
    put_word(p, "function kernel", dag.kernel != NULL)
    out.format(p.arena, " @%s\n", dag.name)
    for i in range(dag.frame.size):
        if dag.frame[i].size:
            out.format(
                p.arena, "  frame %u: %u bytes, align %u\n",
                i, dag.frame[i].size, dag.frame[i].alignment,
            )
    for block in dag.blocks:
        print_block(p, block)


cdef void put(Printer* p, const char* text) noexcept nogil:
    p.out.put(p.arena, text)


cdef void put_word(Printer* p, const char* words, uint64_t index) noexcept nogil:
    """One of a list of words, or `?` past its end."""
    for _ in range(index):
        words = strchr(words, c' ')
        if words == NULL:
            put(p, "?")
            return
        words += 1
    p.out.put(p.arena, words, strcspn(words, " "))


cdef void put_detail(Printer* p, const char* words, uint64_t index) noexcept nogil:
    put(p, " ")
    put_word(p, words, index)


cdef void put_flags(Printer* p, const char* words, uint32_t flags) noexcept nogil:
    for bit in range(16):
        if flags >> bit & 1:
            put_detail(p, words, bit)


cdef void put_space(Printer* p, uint32_t space) noexcept nogil:
    put_detail(p, "flat global region lds constant private constant32", space)


cdef void print_block(Printer* p, Block* block) noexcept nogil:
    p.out.format(p.arena, "b%u:", block.index)
    if block.preds.size:
        put(p, "  ; from")
    for pred in block.preds:
        p.out.format(p.arena, " b%u", pred.index)
    if p.dag.analyzed and block.loop != NULL:
        p.out.format(p.arena, "; in loop b%u", block.loop.header.index)
    if p.dag.phase >= Phase.STRUCTURED and block.parked:
        put(p, "; parked")
    put(p, "\n")
    for n in block.phis:
        print_node(p, n)
    for n in block.body:
        for i in range(n.arity):
            print_pure(p, arg(n, i))
        if has_trait(n.op, OP_TERMINATOR):
            print_phi_operands(p, block)
        print_node(p, n)


cdef void print_phi_operands(Printer* p, Block* block) noexcept nogil:
    for succ in block.succs:
        for i in range(succ.preds.size):
            if succ.preds[i] == block:
                for phi in succ.phis:
                    if i < phi.arity:
                        print_pure(p, arg(phi, i))


cdef void visit(Printer* p, Node* n) noexcept nogil:
    if not (p.listed[n.id] or is_pinned(n) or n.op == Op.CONST or n.op == Op.UNDEF):
        p.listed[n.id] = True
        p.stack.push(p.arena, Visit(n, 0))


cdef void print_pure(Printer* p, Node* root) noexcept nogil:
    """Lists the pure nodes under `root` that are not listed yet, operands first."""
    cdef Visit* top
    visit(p, root)
    while p.stack.size:
        top = &p.stack.back()
        if top.node.op != Op.DEAD and top.next_operand < top.node.arity:
            top.next_operand += 1
            visit(p, arg(top.node, top.next_operand - 1))
        else:
            print_node(p, p.stack.pop().node)


cdef void print_node(Printer* p, Node* n) noexcept nogil:
    put(p, "  ")
    if n.bits:
        p.out.format(p.arena, "%%%u:%u = ", n.id, <uint32_t>n.bits)
    put(p, OP_ROWS[<int>n.op].name)
    put_flags(
        p, "nsw nuw inbounds noalias nnan ninf nsz arcp contract afn reassoc relaxed readonly",
        n.flags,
    )
    print_immediate(p, n)
    if n.op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        print_access(p, &n.access)
    if n.op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG, Op.FENCE) and n.access.ordering:
        put_detail(p, "- monotonic acquire release acq_rel seq_cst", n.access.ordering)
        put_detail(p, "singlethread wavefront workgroup agent system", n.access.scope)
    if n.op != Op.DEAD:
        print_operands(p, n)
    if p.dag.phase >= Phase.STRUCTURED:
        if n.op == Op.BRANCH and n.block.masked_branch:
            put(p, "  ; masked")
        elif n.divergent and n.bits:
            put(p, "  ; divergent")
    put(p, "\n")


cdef void print_immediate(Printer* p, Node* n) noexcept nogil:
    if n.op == Op.ICMP:
        if predicate_of(n) & SIGNED:
            put_detail(p, "false slt eq sle sgt ne sge true", predicate_of(n) & ORDERED)
        else:
            put_detail(p, "false ult eq ule ugt ne uge true", n.imm)
    elif n.op == Op.FCMP:
        put_detail(p, "false olt oeq ole ogt one oge ord uno ult ueq ule ugt une uge true", n.imm)
    elif n.op == Op.INPUT:
        put_detail(
            p,
            "dispatch_ptr queue_ptr kernarg_ptr dispatch_id workgroup_x workgroup_y workgroup_z "
            "workitem_x workitem_y workitem_z",
            n.imm,
        )
    elif n.op == Op.ATOMIC:
        put_detail(
            p,
            "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap "
            "fadd fsub fmax fmin pk_fadd pk_bfadd",
            n.imm,
        )
    elif n.op == Op.SPACE_CAST:
        put_space(p, cast_source(n))
        put(p, " to")
        put_space(p, cast_target(n))
    elif n.op == Op.APERTURE:
        put_space(p, n.imm)
    elif n.op == Op.ADDRESS:
        p.out.format(p.arena, " @%s", p.dag.module.globals[n.imm].symbol.name)
    elif n.op == Op.CALL or n.op == Op.FUNCTION_ADDRESS:
        p.out.format(p.arena, " @%s", p.dag.program.functions[n.imm].name)
    elif n.op in (Op.MACHINE, Op.MACHINE_EFFECT, Op.MACHINE_ACCESS, Op.SCHEDULE_HINT):
        p.out.format(p.arena, " %s", mnemonic(p.dag.target, named_opcode(n)))
        if n.imm >> 16:
            p.out.format(p.arena, " [0x%x]", <uint32_t>(n.imm >> 16))
    elif n.op in (
        Op.ARGUMENT, Op.PARAMETER, Op.FRAME, Op.EXTRACT, Op.INLINE_ASM, Op.ASM_SCALAR_OUTPUT,
        Op.ASM_VECTOR_OUTPUT, Op.SCALAR_PARAMETER, Op.FORMAL,
    ):
        p.out.format(p.arena, " [%llu]", <unsigned long long>n.imm)
    elif n.imm and n.op not in (Op.LOAD, Op.STORE):
        p.out.format(p.arena, " [0x%llx]", <unsigned long long>n.imm)


cdef void print_access(Printer* p, const Access* access) noexcept nogil:
    put_space(p, access.space)
    p.out.format(
        p.arena, " size=%u align=%llu", <uint32_t>access.size, 1ULL << access.align_log2
    )
    put_flags(p, "volatile nontemporal invariant sign_extends", access.flags)


cdef void print_operands(Printer* p, Node* n) noexcept nogil:
    cdef const char* separator = " "
    for i in range(n.arity):
        put(p, separator)
        separator = ", "
        print_operand(p, arg(n, i))
        if n.op == Op.PHI and i < n.block.preds.size:
            p.out.format(p.arena, " from b%u", n.block.preds[i].index)
    if has_trait(n.op, OP_TERMINATOR):
        for succ in n.block.succs:
            p.out.format(p.arena, "%sb%u", separator, succ.index)
            separator = ", "


cdef void print_operand(Printer* p, const Node* n) noexcept nogil:
    cdef long long value
    if n.op == Op.CONST:
        value = signed_value(n.imm, n.bits) if n.bits > 1 else <long long>n.imm
        if -4096 <= value <= 4096:
            p.out.format(p.arena, "%lld:%u", value, <uint32_t>n.bits)
        else:
            p.out.format(p.arena, "0x%llx:%u", <unsigned long long>n.imm, <uint32_t>n.bits)
    elif n.op == Op.UNDEF:
        p.out.format(p.arena, "undef:%u", <uint32_t>n.bits)
    else:
        p.out.format(p.arena, "%%%u", n.id)
