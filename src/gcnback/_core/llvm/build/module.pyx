from libc.stdint cimport uint32_t
from libc.string cimport strlen

from gcnback._core.dag.builder cimport new_dag
from gcnback._core.dag.node cimport Program
from gcnback._core.llvm.build.abi.float_modes cimport check_float_modes
from gcnback._core.llvm.build.attributes cimport is_stated, merge_groups
from gcnback._core.llvm.build.features cimport choose_target
from gcnback._core.llvm.build.functions cimport require_function
from gcnback._core.llvm.build.libraries cimport resolve_library_mentions
from gcnback._core.llvm.build.link.sources cimport has_several_sources, link_sources
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.platform cimport (
    check_architecture, choose_abi, note_triple, settle_convention,
)
from gcnback._core.llvm.build.special_globals cimport build_structor_kernels, keep_listed
from gcnback._core.llvm.build.state cimport Builder, Function, Source
from gcnback._core.llvm.build.types cimport make_basic_types
from gcnback._core.llvm.build.variables cimport resolve_aliases, resolve_mentions
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi, Space


cdef Builder* new_builder(Program* program, bint infers_spaces) noexcept nogil:
    module = program.module
    cdef Builder* b = module.arena.make[Builder]()
    b.arena, b.module, b.program, b.infers_spaces = module.arena, module, program, infers_spaces
    make_basic_types(b)
    b.outline = new_dag(program, "")
    module.functions.pop()
    program.functions.pop()
    cdef const char* triple = module.options.triple
    if is_triple_overridden(b):
        note_triple(b, Name(triple, strlen(triple), 0), NOWHERE)
    return b


cdef inline bint is_triple_overridden(Builder* b) noexcept nogil:
    cdef const char* triple = b.module.options.triple
    return triple != NULL and triple[0] != 0


cdef Source* begin_source(Builder* b, void* front_end, bint is_library) noexcept nogil:
    b.source = b.arena.make[Source]()
    b.source.front_end, b.source.is_library = front_end, is_library
    if not is_library:
        b.sources.push(b.arena, b.source)
        b.main = b.sources[0]
    b.dag = b.outline
    b.function = NULL
    return b.source


cdef void set_triple(Builder* b, Name triple, uint32_t position) noexcept nogil:
    """A library's only has to be for AMD GPUs."""
    if triple.length and b.source.is_library:
        check_architecture(b, triple, position)
    elif triple.length and not is_triple_overridden(b):
        had_system, abi = b.has_system, b.module.abi
        note_triple(b, triple, position)
        b.has_system |= had_system
        if b.source != b.main and had_system and b.module.abi != abi:
            invalid(position, "the triple differs from that of an earlier source")


cdef void build_program(Builder* b) noexcept nogil:
    link_outlines(b)
    finish_outline(b)
    build_bodies(b)
    for source in b.sources:
        if source.finish != NULL:
            source.finish(source.front_end)
    finish_program(b)


cdef void require_definitions(Builder* b) noexcept nogil:
    """So all of a source is checked, whether or not it is used."""
    for symbol in b.source.declared:
        if symbol.function != NULL and symbol.function.is_defined and not symbol.is_superseded:
            require_function(b, symbol.function)


cdef void link_outlines(Builder* b) noexcept nogil:
    """If a source is cut short, its last body shows the fault, and no missing name should."""
    cdef bint is_cut_short = False
    if has_several_sources(b):
        link_sources(b)
    for source in b.sources:
        b.source = source
        require_definitions(b)
        is_cut_short |= source.is_cut_short
    if not is_cut_short:
        for source in b.sources:
            b.source = source
            resolve_aliases(b)
        for source in b.sources:
            b.source = source
            resolve_mentions(b)
        keep_listed(b)
    b.source = b.main


cdef void finish_outline(Builder* b) noexcept nogil:
    choose_abi(b)
    for function in b.functions:
        merge_groups(b, function)
    choose_target(b)
    b.infers_spaces &= b.module.abi == Abi.HSA  # Shaders refuse some casts.


cdef void build_bodies(Builder* b) noexcept nogil:
    cdef Function* function
    resolve_library_mentions(b)
    while b.bodies_begun < b.functions.size:
        function = b.functions[b.bodies_begun]
        b.bodies_begun += 1
        function.source.build_body(function.source.front_end, function)
        resolve_library_mentions(b)
    b.source = b.main


cdef void finish_program(Builder* b) noexcept nogil:
    settle_convention(b)
    check_float_modes(b)
    if b.fixed_lds.size:
        cover_fixed_lds(b)
    build_structor_kernels(b)


cdef void cover_fixed_lds(Builder* b) noexcept nogil:
    """A kernel that states its "amdgpu-lds-size" has counted its callees' variables itself."""
    cdef bint has_fixed_end = False, has_floating = False, is_fixed
    cdef uint32_t i
    for function in b.functions:
        if function.is_kernel and not is_stated(function, Key.AMDGPU_LDS_SIZE):
            attributes = &function.dag.kernel.attributes
            attributes.reserved_lds = max(attributes.reserved_lds, b.lds_fixed_by_functions)
    for i in range(b.module.globals.size):
        if b.module.globals[i].space == Space.LDS:
            is_fixed = i < b.fixed_lds.size and b.fixed_lds[i] != 0
            has_fixed_end |= is_fixed and b.module.globals[i].size == 0
            has_floating |= not is_fixed and b.module.globals[i].size != 0
    if has_fixed_end and has_floating:
        unsupported(NOWHERE, "if dynamic LDS has an '!absolute_symbol', all LDS needs one")
