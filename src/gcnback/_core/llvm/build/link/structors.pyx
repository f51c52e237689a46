"""A linker sorts the arrays by the priorities in their sections' names, and defines symbols for the
two ends. Every module has the same weak kernel, as each of LLVM's has, so any of them will do.
"""
from libc.stdint cimport int64_t

from gcnback._core.dag.builder cimport append_arg, binary, constant, icmp, leaf, new_phi, pin
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block
from gcnback._core.dag.node cimport EQ, Access, Node, Op
from gcnback._core.llvm.build.functions cimport take_function_address
from gcnback._core.llvm.build.link.imports cimport add_import
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.module.module cimport Relocation
from gcnback._core.module.symbols cimport Linkage, Visibility, function_symbol
from gcnback._core.target.abi.kernel cimport KernelKind, Space

cdef enum:
    ENTRY_BYTES = 8, ENTRY_ALIGN_LOG2 = 3
    USUAL_PRIORITY = 65535  # The name of the section leaves it out.


cdef void add_to_structor_array(Builder* b, const Listed* entry) noexcept nogil:
    cdef const char* section = b".init_array"
    if entry.list == Key.LLVM_GLOBAL_DTORS:
        section = b".fini_array"
    if entry.priority != USUAL_PRIORITY:
        section = b.arena.format("%s.%u", section, entry.priority)
    function = function_symbol(take_function_address(b, entry.mention.symbol.function))
    b.module.globals.resize(b.arena, b.module.globals.size + 1)
    record = &b.module.globals.back()
    record.symbol.name = b.arena.format(".Lstructor%u", b.module.globals.size)
    record.symbol.position, record.symbol.section = entry.mention.position, section
    record.symbol.is_kept, record.space = True, Space.GLOBAL
    record.size = record.alignment = ENTRY_BYTES
    record.relocations.push(b.arena, Relocation(0, function, 0))


cdef Node* array_bound(Builder* b, Dag* dag, const char* name) noexcept nogil:
    index = add_import(b, name, Linkage.EXTERNAL, Visibility.HIDDEN, dag.position)
    return leaf(dag, Op.ADDRESS, 64, index)


cdef void call_entry(Builder* b, Dag* dag, Node* place) noexcept nogil:
    function = pin(dag, dag.blocks[1], NULL, Op.LOAD, 64, 1, &place)
    function.access = Access(ENTRY_BYTES, ENTRY_ALIGN_LOG2, Space.GLOBAL, 0, 0, 0, 0)
    call = pin(dag, function.block, NULL, Op.CALL_INDIRECT, 0, 1, &function)
    call.imm = b.program.signatures.size
    b.program.signatures.resize(b.arena, b.program.signatures.size + 1)


cdef void walk_structor_array(Builder* b, Dag* dag) noexcept nogil:
    """The array is never empty. Destructors run from its end."""
    cdef bint goes_up = dag.kernel.attributes.kind == KernelKind.INIT_KERNEL
    first = array_bound(b, dag, b"__init_array_start" if goes_up else b"__fini_array_end")
    last = array_bound(b, dag, b"__init_array_end" if goes_up else b"__fini_array_start")
    loop = new_block(dag)
    after = new_block(dag)
    jump(dag, dag.blocks[0], loop)
    place = new_phi(dag, loop, 64)
    step = constant(dag, 64, <int64_t>ENTRY_BYTES if goes_up else -<int64_t>ENTRY_BYTES)
    following = binary(dag, Op.PTR_ADD, place, step)
    call_entry(b, dag, place if goes_up else following)
    branch(dag, loop, icmp(dag, EQ, following, last), after, loop)
    append_arg(dag, place, first)
    append_arg(dag, place, following)
    pin(dag, after, NULL, Op.RETURN, 0, 0, NULL)
    analyze(dag)
