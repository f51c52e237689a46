"""LLVM puts constructors in .init_array, and adds a kernel that walks that array once the linker
has joined all of them. So does a relocatable object here, but otherwise the sources are the whole
program, and that kernel calls them directly. The runtime launches it, on one work-item, because
its metadata has the kind "init".
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, strlen

from gcnback._core.dag.builder cimport new_dag, pin
from gcnback._core.dag.cfg cimport analyze, new_block
from gcnback._core.dag.node cimport Dag, Op, arg
from gcnback._core.llvm.build.functions cimport require_function
from gcnback._core.llvm.build.link.sources cimport shared_symbol
from gcnback._core.llvm.build.link.structors cimport add_to_structor_array, walk_structor_array
from gcnback._core.llvm.build.linkage cimport global_named
from gcnback._core.llvm.build.names cimport PADDING, Name, hashed, starts_with
from gcnback._core.llvm.build.state cimport Function, Kind, Listed, Mention, shown
from gcnback._core.llvm.build.types cimport member_offset
from gcnback._core.llvm.build.vocabulary cimport (
    Convention, StatedLinkage, as_global_variable, key_named,
)
from gcnback._core.module.symbols cimport Linkage
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.support.sort cimport stable_sort
from gcnback._core.target.abi.kernel cimport Abi, Kernel, KernelKind


cdef Key special_global(Builder* b, const Variable* stated) noexcept nogil:
    """LLVM's own lowering of LDS leaves ordinary variables named llvm.amdgcn.*."""
    cdef const Name* name = &stated.symbol.name
    if not starts_with(name, "llvm.") or starts_with(name, "llvm.amdgcn."):
        return Key.NO_KEY
    key = key_named(name)
    if as_global_variable(key) < 0:
        unsupported(b.dag.position, b.arena.format("'@%s' is not supported", shown(b, name)))
    entry = stated.type.element
    if holds_structors(key) and not (
        stated.type.kind == Kind.ARRAY and entry.kind == Kind.STRUCT and entry.count >= 2
        and entry.members[0].type == b.integers[32]
    ):
        invalid(b.dag.position, b.arena.format(
            "'@%s' must be an array of { i32, ptr, ptr }", shown(b, name)
        ))
    return key


cdef void add_structor(
    Builder* b, const Variable* list, uint64_t offset, Node* value
) noexcept nogil:
    cdef uint32_t priority = 0
    while value.op != Op.ADDRESS and value.arity:
        value = arg(value, 0)
    if value.op != Op.ADDRESS:
        return
    b.source.mentions[value.imm].needs_no_address = True
    within = offset % list.type.element.size
    if within == member_offset(list.type.element, 1):  # The third only ties the entry to a comdat.
        memcpy(&priority, list.data + offset - within, sizeof(priority))
        b.listed.push(b.arena, Listed(list.list, b.source.mentions[value.imm], priority))


cdef void keep_global(Builder* b, Symbol* symbol, uint32_t position) noexcept nogil:
    cdef StatedLinkage no_linkage = StatedLinkage.NO_STATED_LINKAGE
    cdef Mention mention = Mention(symbol, NULL, position, NULL, no_linkage, True)
    b.source.mentions.push(b.arena, mention)
    b.listed.push(b.arena, Listed(Key.LLVM_USED, mention, 0))


cdef void check_structor(Builder* b, const Listed* entry) noexcept nogil:
    function = entry.mention.symbol.function
    if function == NULL or not function.is_defined or function.convention != Convention.CCC or (
        function.parameters.size or function.type.element != b.void_type
    ):
        unsupported(entry.mention.position, b.arena.format(
            "'@%s' is a constructor or a destructor, so the module must define it as void ()",
            shown(b, &entry.mention.symbol.name),
        ))


cdef void keep_listed(Builder* b) noexcept nogil:
    cdef uint32_t i
    for i in range(b.listed.size):
        entry = &b.listed[i]
        if entry.mention.symbol.is_superseded:
            entry.mention.symbol = entry.mention.symbol.definition
        symbol = entry.mention.symbol
        if holds_structors(entry.list):
            check_structor(b, entry)
            require_function(b, symbol.function)
        elif symbol.variable:
            b.module.globals[symbol.variable - 1].symbol.is_kept = True
        elif symbol.function != NULL and symbol.function.is_defined:
            require_function(b, symbol.function)
            symbol.function.dag.symbol.is_kept = True


cdef bint is_defined(Builder* b, const char* text) noexcept nogil:
    cdef char* padded = b.arena.make[char](strlen(text) + PADDING)
    cdef Name name = hashed(<const char*>memcpy(padded, text, strlen(text)), strlen(text))
    return global_named(b, &name).type != NULL or shared_symbol(b, &name) != NULL


cdef Dag* new_structor_kernel(Builder* b, const Listed* first, KernelKind kind) noexcept nogil:
    """It takes the float mode of the first function that it calls."""
    cdef const char* name = b"amdgcn.device.init"
    if kind == KernelKind.FINI_KERNEL:
        name = b"amdgcn.device.fini"
    cdef uint32_t position = first.mention.position
    if b.module.abi != Abi.HSA:
        unsupported(position, "constructors and destructors need the triple amdgcn-amd-amdhsa")
    if is_defined(b, name):
        unsupported(position, b.arena.format("'@%s' is defined already", name))
    dag = new_dag(b.program, name)
    dag.position = dag.symbol.position = position
    dag.symbol.linkage = Linkage.MERGEABLE
    dag.kernel = b.arena.make[Kernel]()
    dag.kernel.name, dag.kernel.position = name, position
    dag.kernel.attributes = first.mention.symbol.function.dag.attributes
    dag.kernel.attributes.max_workgroup_size, dag.kernel.attributes.kind = 1, kind
    dag.kernel.attributes.reserved_lds = b.lds_fixed_by_functions
    new_block(dag)
    return dag


cdef void build_kernel(Builder* b, Key list, KernelKind kind) noexcept nogil:
    """Constructors run from the lowest priority up, and destructors in the opposite order."""
    cdef Dag* dag = NULL
    cdef Function* first = NULL
    cdef uint32_t i
    for i in range(b.listed.size):
        entry = &b.listed[i if kind == KernelKind.INIT_KERNEL else b.listed.size - 1 - i]
        if entry.list != list:
            continue
        function = entry.mention.symbol.function
        if dag == NULL:
            dag, first = new_structor_kernel(b, entry, kind), function
        if (function.float_mode ^ first.float_mode) & function.stated_mode:
            unsupported(function.position, "constructors or destructors differ in their float mode")
        if not b.module.options.relocatable:
            dag.sequence += 1
            pin(dag, dag.blocks[0], NULL, Op.CALL, 0, 0, NULL).imm = function.index
    if dag != NULL and b.module.options.relocatable:
        walk_structor_array(b, dag)
    elif dag != NULL:
        pin(dag, dag.blocks[0], NULL, Op.RETURN, 0, 0, NULL)
        analyze(dag)


cdef bint runs_earlier(Listed a, Listed b) noexcept nogil:
    return a.priority < b.priority


cdef void build_structor_kernels(Builder* b) noexcept nogil:
    if b.listed.size:
        stable_sort(b.listed.begin(), b.listed.end(), runs_earlier)
        build_kernel(b, Key.LLVM_GLOBAL_CTORS, KernelKind.INIT_KERNEL)
        build_kernel(b, Key.LLVM_GLOBAL_DTORS, KernelKind.FINI_KERNEL)
    for entry in b.listed:
        if b.module.options.relocatable and holds_structors(entry.list):
            add_to_structor_array(b, &entry)
