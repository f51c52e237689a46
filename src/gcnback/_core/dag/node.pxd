"""The SelectionDAG: one for each function, and the only generic IR. See ops.table.

Pure nodes float: they are hash-consed, and may be computed anywhere below their operands. Phis,
memory operations, convergent operations and terminators are pinned to blocks, in order.
docs/internals/dag.md is the introduction.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.module.alias_tags cimport AliasTag
from gcnback._core.module.call_graph cimport Component
from gcnback._core.module.module cimport Module
from gcnback._core.module.symbols cimport Symbol
from gcnback._core.support.arena cimport Arena, List, Vec
from gcnback._core.target.abi.kernel cimport Abi, Input, Kernel, KernelAttributes, Space
from gcnback._core.target.processor cimport Target

include "dag_ops.pxi"

cdef extern from "dag_ops.hpp" nogil:
    struct OpRow:
        const char* name
        const char* operands
        const char* result
    const OpRow OP_ROWS[]
    const uint8_t OP_TRAITS[]

cdef extern from "gcnback/_core/dag/uses.hpp" namespace "gcn" nogil:
    cdef cppclass Uses[T]:
        cppclass iterator:
            T* operator*()
            iterator operator++()
            bint operator!=(iterator other)
        T* first
        T** tail
        uint32_t size
        iterator begin()
        iterator end()
        void open()  # before the first `append`
        void append(T* use)
        void remove(T* use)

# A predicate is the set of outcomes for which it holds.
cdef enum Predicate:
    LT = 1
    EQ = 2
    LE = 3
    GT = 4
    NE = 5
    GE = 6
    ORDERED = 7
    UNORDERED = 8
    SIGNED = 16  # With this, integers are ordered as signed numbers.

# Promises about a node. Merging two nodes keeps those that both make.
cdef enum Flag:
    NSW = 1
    NUW = 2  # A ptr_add can have it too.
    INBOUNDS = 4
    NOALIAS = 8  # Only an argument has this, or READONLY.
    NNAN = 16
    NINF = 32
    NSZ = 64
    ARCP = 128
    CONTRACT = 256
    AFN = 512
    REASSOC = 1024
    RELAXED = 2048  # !fpmath allows 2.5 ulp or more
    READONLY = 4096
    STRICT_QUADS = 8192  # This pinned load fills whole quads wherever it stands.

# In both of these, a later member is stronger, except that RELEASE does not imply ACQUIRE.
cdef enum Ordering:
    NOT_ATOMIC, MONOTONIC, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST

cdef enum Scope:
    SINGLE_THREAD, WAVEFRONT, WORKGROUP, AGENT, SYSTEM

cdef enum Atomic:
    ATOMIC_XCHG, ATOMIC_ADD, ATOMIC_SUB, ATOMIC_AND, ATOMIC_NAND, ATOMIC_OR, ATOMIC_XOR
    ATOMIC_MAX, ATOMIC_MIN, ATOMIC_UMAX, ATOMIC_UMIN, ATOMIC_UINC_WRAP, ATOMIC_UDEC_WRAP
    ATOMIC_FADD, ATOMIC_FSUB, ATOMIC_FMAX, ATOMIC_FMIN
    ATOMIC_PK_FADD, ATOMIC_PK_BFADD  # on a pair of halves, and of bfloats

cdef enum AccessFlag:
    VOLATILE = 1
    NONTEMPORAL = 2
    INVARIANT = 4  # nothing in this launch can have written what the load reads
    SIGN_EXTENDS = 8  # else a result wider than the access is zero-extended
    ON_DEVICE = 16  # no atomic has to cross the bus: it is not remote, or not fine-grained
    COARSE_GRAINED = 32  # not fine-grained, so that float atomics work
    MAY_FLUSH = 64  # a float atomic may take denormals for zero
    ONLY_LDS = 128  # a fence that need not order any other memory

cdef enum BarrierPart:
    WHOLE_BARRIER, BARRIER_SIGNAL, BARRIER_WAIT

cdef struct Access:
    uint16_t size  # It is in bytes.
    uint8_t align_log2
    uint8_t space  # a Space
    uint8_t ordering
    uint8_t scope
    uint8_t flags
    uint8_t alias_class  # Accesses of two different classes are apart, unless either is 0.

cdef struct Use:
    Node* value
    Node* user
    Use* next  # These two chain the uses of `value`.
    Use** link

cdef struct Node:
    Op op
    uint16_t bits  # The result is so wide; this is 0 if there is none.
    uint16_t flags
    uint32_t id  # It is below dag.node_count, and indexes side tables.
    uint32_t position  # This is for messages and views. No pass may interpret it.
    uint32_t sequence  # It orders the instructions of one function as their author did.
    uint32_t arity
    uint32_t capacity  # `args` has room for so many, once it has grown.
    uint32_t hash  # Only a pure node has one.
    uint8_t divergent  # Lanes of one wave may disagree on the value.
    uint8_t queued  # Why it is on the worklist: see builder.pxd.
    uint8_t sign_bits  # At least so many top bits are equal.
    uint64_t imm  # A constant's value. immediates.pxd reads what other operations keep here.
    uint64_t known_zero  # Both are 0 for values wider than 64 bits.
    uint64_t known_one
    Use* args
    Uses[Use] uses
    Access access
    Block* block  # That of a pure node is valid only straight after `place`.
    # A pinned node is in its block's list. The builder alone reads `next` of any other: it chains
    # a hash bucket, and leads from a dead node to its replacement (see `resolved`).
    Node* prev
    Node* next

ctypedef Node* NodePointer  # a pointer type cannot be spelled in a template argument
ctypedef Block* BlockPointer

cdef enum:
    UNROLL_FULLY = 0xFFFF  # See Block.unroll_count.

cdef struct Block:
    uint32_t index  # in dag.blocks
    uint32_t position
    uint32_t sequence
    List[Node] phis
    List[Node] body  # the terminator is last
    Vec[Block*] preds  # no block appears twice in either
    Vec[Block*] succs
    uint32_t unroll_count  # In a header, the source asks for so many copies. It is 0 if unstated.
    # Set by `analyze`:
    Block* idom
    Loop* loop  # the innermost
    uint32_t dom_first  # the preorder numbers of its subtree of dominators
    uint32_t dom_last
    # Set by the divergence analysis:
    bint masked_branch  # lanes may take both successors, so the branch works on exec
    bint parked  # lanes may wait here while other blocks run
    Block* resume  # the first block after it at which lanes may be waiting

# Its blocks are those from header.index to last.index.
cdef struct Loop:
    uint32_t index  # in dag.loops
    uint32_t depth  # 1 if outermost
    Block* header
    Block* last
    Loop* parent
    bint has_children
    bint divergent  # lanes may leave it in different iterations

cdef struct FrameObject:
    uint32_t size  # It is 0 once the object has become values, or has moved into another's slot.
    uint32_t alignment
    uint32_t offset

cdef struct LdsRange:
    uint32_t start
    uint32_t end

# The LDS variables that a kernel's callees name. Their addresses are in program.lds_addresses.
cdef struct SharedLds:
    Vec[uint32_t] variables  # These are indices in module.globals, in ascending order.
    Vec[LdsRange] gaps  # The kernel's own variables may go here, as they may from `end` on.
    uint32_t end
    uint64_t bytes  # The kernel needs so many for them, wherever they are placed.

# One operand of a call, and the parameter that receives it.
cdef struct Passing:
    uint32_t bits  # whole dwords
    bint prefers_sgprs
    uint32_t copy_bytes  # unless 0, it is the private address of so many, which go on the stack
    uint32_t copy_alignment
    bint is_bit  # It holds an i1, which amdgpu_gfx passes on the stack.

cdef struct Signature:
    Vec[Passing] words
    uint32_t unused_inputs  # Between modules these are not passed, and arguments take their SGPRs.

cdef enum Phase:
    OPTIMIZING  # the CFG may still change; divergence bits are not yet valid
    STRUCTURED  # the CFG is final, and no rewrite may look through a phi
    LEGAL  # rewrites may build only legal nodes

cdef struct Dag:
    Arena* arena
    const Target* target
    Module* module
    Program* program
    const char* name
    Symbol* symbol
    Kernel* kernel  # A plain function has none until it is known that it will be compiled.
    Signature signature  # of a plain function
    KernelAttributes attributes  # A plain function keeps its own here until it has a `kernel`.
    bint noinline
    bint alwaysinline
    bint has_local_scopes  # Its alias scopes hold only within one run of a block.
    uint32_t index  # in module.functions
    bint address_taken
    SharedLds* shared_lds  # It is NULL unless this or a callee is a function that names LDS.
    uint8_t call_effects  # These are the CallEffects of a function, or of all that a kernel calls.
    Phase phase
    uint32_t position  # New nodes get these two: see `derive_from`.
    uint32_t sequence
    Vec[Block*] blocks  # the entry, which has no predecessor, is first; none in a declaration
    Vec[Loop*] loops  # inner ones before outer ones
    bint analyzed  # the order of blocks, the dominators and the loops are current
    bint irreducible
    Vec[FrameObject] frame
    uint32_t original_size  # It had so many nodes when unrolling began, which has since copied
    uint32_t unrolled_nodes  # so many more.
    uint32_t node_count
    Vec[Node*] nodes  # dead ones too, until `remove_dead_nodes`
    Vec[Node*] buckets
    uint32_t hashed
    Vec[Node*] stack  # these two are the scratch space of dag/builder.pyx
    Vec[Node*] operands
    Vec[Node*] worklist  # what was made or changed since the combiner last ran
    uint8_t made[<int>DAG_OP_COUNT]  # see `has_made`

# The DAGs of a module. They are gone once the last function is selected.
cdef struct Program:
    Module* module
    Arena* dag_region  # It is every function's `arena`.
    Vec[Dag*] functions  # They are numbered as in module.functions.
    Vec[Dag*] compiled  # The passes run on these: after inlining, on those that are still needed.
    Vec[const AliasTag*] alias_tags  # The first is NULL, and stands for none.
    uint32_t scope_instances  # Copying has made so many: see immediates.pxd.
    Vec[Signature] signatures  # Indirect calls name these.
    Vec[Component*] call_graph  # It is in bottom-up order, and empty if only kernels are compiled.
    uint32_t* lds_addresses  # There is one for each of module.globals; see SharedLds.
    uint32_t dynamic_lds_alignment  # Called functions need dynamic LDS to be so aligned.
    bint changes_float_mode  # Some function does, so all must be built as dag/rounding.pxd says.


cdef inline Node* arg(const Node* n, uint32_t index) noexcept nogil:
    return n.args[index].value


cdef inline bint has_trait(Op op, OpTrait trait) noexcept nogil:
    return OP_TRAITS[<int>op] & trait != 0


cdef inline bint has_made(const Dag* dag, Op op) noexcept nogil:
    """Whether the function ever had such a node. If not, a pass need not look for one."""
    return dag.made[<int>op]


cdef inline void derive_from(Dag* dag, const Node* n) noexcept nogil:
    """The nodes that are made next stand where this one stands in the source."""
    dag.position, dag.sequence = n.position, n.sequence


cdef inline void derive_from_block(Dag* dag, const Block* block) noexcept nogil:
    dag.position, dag.sequence = block.position, block.sequence


cdef inline bint is_pinned(const Node* n) noexcept nogil:
    return has_trait(n.op, OP_PINNED)


cdef inline bint is_const(const Node* n, uint64_t value) noexcept nogil:
    return n.op == Op.CONST and n.imm == value


cdef inline bint is_lifetime_marker(const Node* n) noexcept nogil:
    return n.op == Op.LIFETIME_START or n.op == Op.LIFETIME_END


cdef inline Signature* signature_of(Program* program, const Node* call) noexcept nogil:
    if call.op == Op.CALL:
        return &program.functions[call.imm].signature
    return &program.signatures[call.imm]


cdef inline bint wants_sgpr(const Kernel* kernel, const Passing* passing) noexcept nogil:
    return passing.prefers_sgprs and not (passing.is_bit and kernel.calls.follows_gfx)


cdef inline Node* resolved(Node* n) noexcept nogil:
    """What stands for a node that may have been replaced since it was last looked at."""
    while n.op == Op.DEAD and n.next != NULL:
        n = n.next
    return n


cdef inline bint divergence_given(const Node* n, bint has_divergent_operand) noexcept nogil:
    if OP_TRAITS[<int>n.op] & (OP_DIVERGENT | OP_UNIFORM):
        return arg(n, 1).divergent if n.op == Op.READLANE else has_trait(n.op, OP_DIVERGENT)
    if n.op == Op.INPUT:
        return n.imm >= Input.WORKITEM_X
    if n.op == Op.LOAD and n.access.space in (Space.PRIVATE, Space.FLAT):
        return True  # one address names a different place in each lane
    return has_divergent_operand


cdef inline bint inherent_divergence(const Node* n) noexcept nogil:
    """What follows from the operation and its operands. A phi also depends on control flow."""
    cdef uint8_t divergent = False
    cdef uint32_t i
    for i in range(n.arity):
        divergent |= arg(n, i).divergent
    return divergence_given(n, divergent)


cdef inline bint dominates(const Block* a, const Block* b) noexcept nogil:
    return a.dom_first <= b.dom_first <= a.dom_last


cdef inline bint contains(const Loop* loop, const Block* block) noexcept nogil:
    """NULL stands for the whole function."""
    return loop == NULL or loop.header.index <= block.index <= loop.last.index


cdef inline uint32_t swapped_predicate(uint32_t predicate) noexcept nogil:
    return predicate & ~(LT | GT) | (predicate & LT) << 2 | (predicate & GT) >> 2
