"""What instruction selection knows, and how it gets operands and emits instructions.

Selection walks the function backwards, so that a node is selected only if something has asked for
its value: one that patterns have absorbed costs nothing. It folds no operand. A constant or a
scalar that a vector instruction reads is copied to a VGPR, which `fold_operands` undoes.
"""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.dag.node cimport Dag, Node, Op
from gcnback._core.mir.ir cimport Function, Instr, MBlock, Operand, OperandKind, Value, fixed
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport EXEC
from gcnback._core.target.processor cimport Target, has, mask_dwords

include "select_traits.pxi"

cdef enum:
    CONSTANT_SLOTS = 128
    CONSTANT_WAYS = 4  # A constant may be in so many neighbouring slots.
    DESCRIPTOR_SLOTS = 8

# What selection has decided about one node.
cdef struct Choice:
    Operand result  # It is ABSENT until something asks for it.
    Value* scalar  # This is the first lane of a VGPR result, or the lane mask of an SCC one.
    Instr* copy  # This is the latest copy of a scalar result to a VGPR.
    Node* partner  # A sum and its carry, which one instruction gives, name each other.
    uint8_t has_scalar_form  # It is set only for a uniform node that is no constant.
    uint8_t on_vector  # The vector unit computes it, or the compares that it combines.
    uint8_t in_vgpr  # Its users should read it there, and not from its first lane.
    uint8_t whole_wave  # These InstrFlags say which inactive lanes compute it too.
    uint8_t is_selected
    uint8_t is_literal  # It is a constant; of those wider than 64 bits, only zero counts.
    uint8_t is_view  # It only names some dwords of its operand, and needs no code.

cdef struct Selector:
    Dag* dag
    Function* function
    const Target* target
    Vec[Node*] order  # It is topological, and a node's id is its index here.
    Choice* choices  # They are indexed by a node's id.
    Vec[Node*] lists[NODE_LIST_MASK + 1]  # Each has the nodes with one NodeTrait, in order.
    Node* node  # This one is being selected.
    MBlock* block
    Instr* place  # Its instructions go before this one.
    uint32_t turn  # It counts nodes. A shared copy has in `index` the turn that last placed it.
    uint8_t whole_wave  # It is that of the node's Choice.
    Operand implicit[16]  # Calls pass these on; they are indexed by Input.
    Instr* constants[CONSTANT_SLOTS]  # A hash finds the latest copy of a constant here.
    Instr* descriptors[DESCRIPTOR_SLOTS]  # So it finds the latest that was built round a pointer.

# Gives the node a result, in the bank that suits it.
cdef extern void name_result(Selector* s, Node* n) noexcept nogil
# These two give a VALUE. A boolean as a scalar is a lane mask, whose bits for inactive lanes are
# undefined; anything else must be uniform.
cdef extern void fetch_vector(Selector* s, Node* n, Operand* out) noexcept nogil
cdef extern void fetch_scalar(Selector* s, Node* n, Operand* out) noexcept nogil
cdef extern Operand as_scc(Selector* s, Node* n) noexcept nogil
# Whichever needs no instruction, as p_copy and p_build take it.
cdef extern Operand as_source(Selector* s, Node* n) noexcept nogil
cdef extern Operand vector_constant(Selector* s, uint64_t imm, uint32_t size) noexcept nogil
cdef extern Operand scalar_constant(Selector* s, uint64_t imm, uint32_t size) noexcept nogil
# Moves an instruction that serves several nodes of the block up to the one being selected.
cdef extern void share_with_node(Selector* s, Instr* shared) noexcept nogil
# Emits what `as_scalar` has promised for the node; it goes right after the node's own code.
cdef extern void emit_conversion(Selector* s, Node* n) noexcept nogil

# A pseudo-instruction, with its uses still to be set; it defines `value` unless that is NULL.
cdef extern Instr* emit_pseudo(
    Selector* s, uint32_t op, Value* value, uint32_t use_count
) noexcept nogil
cdef extern Operand emit_copy(Selector* s, Value* value, Operand source) noexcept nogil
cdef extern Operand emit_pair(Selector* s, Value* value, Operand low, Operand high) noexcept nogil
# An instruction with as many uses as its row has. Results that are not given are new values.
cdef extern Instr* emit(Selector* s, uint32_t op, Value* first, Operand* uses) noexcept nogil
# One for the node being selected. It takes these nodes, each from the bank that its slot asks for.
cdef extern Instr* emit_on_nodes(
    Selector* s, uint32_t op, Node* a, Node* b, Node* c, Node* d
) noexcept nogil


cdef inline Instr* emit1(Selector* s, uint32_t op, Value* first, Operand a) noexcept nogil:
    return emit(s, op, first, &a)


cdef inline Instr* emit2(
    Selector* s, uint32_t op, Value* first, Operand a, Operand b
) noexcept nogil:
    cdef Operand uses[2]
    uses[0], uses[1] = a, b
    return emit(s, op, first, uses)


cdef inline Instr* emit3(
    Selector* s, uint32_t op, Value* first, Operand a, Operand b, Operand c
) noexcept nogil:
    cdef Operand uses[3]
    uses[0], uses[1], uses[2] = a, b, c
    return emit(s, op, first, uses)


cdef inline Instr* emit4(
    Selector* s, uint32_t op, Value* first, Operand a, Operand b, Operand c, Operand d
) noexcept nogil:
    cdef Operand uses[4]
    uses[0], uses[1], uses[2], uses[3] = a, b, c, d
    return emit(s, op, first, uses)


cdef inline Choice* choice(const Selector* s, const Node* n) noexcept nogil:
    return &s.choices[n.id]


cdef inline Vec[Node*] listed(const Selector* s, NodeTrait trait) noexcept nogil:
    return s.lists[<int>trait]


cdef inline Operand result(Selector* s, Node* n) noexcept nogil:
    """Where its value will be."""
    cdef Choice* c = choice(s, n)
    if c.result.kind == OperandKind.ABSENT:
        name_result(s, n)
    return c.result


cdef inline Operand as_vector(Selector* s, Node* n) noexcept nogil:
    cdef Operand use
    fetch_vector(s, n, &use)
    return use


cdef inline Operand as_scalar(Selector* s, Node* n) noexcept nogil:
    cdef Operand use
    fetch_scalar(s, n, &use)
    return use


cdef inline Value* own(Selector* s) noexcept nogil:
    """The value that the node being selected must define."""
    return result(s, s.node).value


cdef inline uint32_t dwords_of(const Selector* s, const Node* n) noexcept nogil:
    return (n.bits + 31) >> 5 if n.bits > 1 else mask_dwords(s.target)


cdef inline Operand exec_mask(const Selector* s) noexcept nogil:
    return fixed(EXEC, mask_dwords(s.target))


cdef inline bint gives_scc(const Selector* s, const Node* n) noexcept nogil:
    if choice(s, n).on_vector:
        return False
    return n.op in (Op.ICMP, Op.FCMP, Op.CARRY, Op.BORROW, Op.CARRY3, Op.BORROW3)


cdef inline bint is_absorbable(const Selector* s, const Node* n) noexcept nogil:
    """Whether the node being selected can do this one's work without repeating or moving it."""
    if n.uses.size != 1 or n.block != s.node.block or choice(s, n).partner != NULL:
        return False
    return choice(s, n).on_vector == choice(s, s.node).on_vector
