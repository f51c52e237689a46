from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport new_dag
from gcnback._core.llvm.build.libraries cimport linked_name
from gcnback._core.llvm.build.link.sources cimport has_several_sources
from gcnback._core.llvm.build.linkage cimport Entity, check_linkage, is_local, object_linkage
from gcnback._core.llvm.build.names cimport Name, starts_with
from gcnback._core.llvm.build.state cimport (
    Builder, Function, Kind, Parameter, Symbol, Type, c_string, shown,
)
from gcnback._core.llvm.build.types cimport pointer_type, prototype, spell
from gcnback._core.llvm.build.vocabulary cimport (
    Convention, StatedLinkage, as_convention_number, as_plain_convention, as_refused_convention,
    as_stage, convention_text,
)
from gcnback._core.module.symbols cimport Linkage, is_visible
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Kernel, ShaderStage


# Calling conventions


cdef Convention numbered_convention(Builder* b, uint32_t number, uint32_t position) noexcept nogil:
    cdef int convention
    for convention in range(<int>Convention.CONVENTION_COUNT):
        if as_convention_number(<Convention>convention) == <int>number:
            return <Convention>convention
    unsupported(position, b.arena.format("the calling convention 'cc %u' is not supported", number))
    return Convention.NO_CONVENTION


cdef Convention use_convention(Builder* b, Convention convention, uint32_t position) noexcept nogil:
    if as_plain_convention(convention) >= 0:
        return Convention.CCC
    if as_refused_convention(convention) >= 0:
        unsupported(position, b.arena.format(
            "the calling convention '%s' is not supported", convention_text(convention)
        ))
    if convention == Convention.AMDGPU_GFX and not b.module.has_gfx_calls:
        if b.program.signatures.size:
            refuse_mixture(b, position)
        b.module.has_gfx_calls = True
    return Convention.AMDGPU_KERNEL if convention == Convention.SPIR_KERNEL else convention


cdef void refuse_mixture(Builder* b, uint32_t position) noexcept nogil:
    unsupported(position, (
        "a module with amdgpu_gfx cannot also export functions of the C convention, or call them "
        "by their address"
    ))


# Declarations and definitions


cdef Function* new_function(Builder* b, StatedLinkage linkage, bint is_defined) noexcept nogil:
    cdef Function* function = b.arena.make[Function]()
    cdef Entity entity = Entity.DEFINED_FUNCTION if is_defined else Entity.DECLARED_FUNCTION
    check_linkage(b, entity, linkage, b.dag.position)
    function.source, function.position = b.source, b.dag.position
    function.is_defined, function.linkage = is_defined, linkage
    function.is_exported = object_linkage(linkage) != Linkage.INTERNAL and not b.source.is_library
    return function


cdef void declare_function(
    Builder* b, Function* function, Symbol* symbol, Type* result, Vec[Parameter]* parameters,
    bint is_variadic,
) noexcept nogil:
    function.symbol, symbol.function, symbol.type = symbol, function, pointer_type(b, 0)
    symbol.linkage, symbol.is_local = function.linkage, is_local(function.linkage)
    function.is_kernel = function.convention not in (Convention.CCC, Convention.AMDGPU_GFX)
    function.type = prototype(b, result, parameters, is_variadic)
    check_prototype(b, function, parameters)
    if function.is_defined:
        check_definition(b, function)
    if function.is_defined or b.module.options.relocatable:
        function.parameters, parameters[0] = parameters[0], function.parameters


cdef bint can_pass(Builder* b, const Function* function, const Type* type) noexcept nogil:
    if type == b.token_type or type == b.metadata_type:
        return starts_with(&function.symbol.name, "llvm.")
    return type.kind < Kind.FUNCTION


cdef void check_prototype(
    Builder* b, Function* function, Vec[Parameter]* parameters
) noexcept nogil:
    cdef const Name* name = &function.symbol.name
    cdef const Type* result = function.type.element
    for parameter in parameters[0]:
        if not can_pass(b, function, parameter.type):
            invalid(parameter.position, b.arena.format(
                "'@%s' cannot take a value of type %s", shown(b, name), spell(b, parameter.type)
            ))
    if result != b.void_type and not can_pass(b, function, result):
        invalid(b.dag.position, b.arena.format(
            "'@%s' cannot return %s", shown(b, name), spell(b, result)
        ))
    if function.convention == Convention.AMDGPU_KERNEL and result != b.void_type:
        invalid(b.dag.position, b.arena.format(
            "the kernel '@%s' must return void, not %s", shown(b, name), spell(b, result)
        ))
    if function.is_kernel and function.type.is_variadic:
        invalid(b.dag.position, b.arena.format(
            "'@%s' is an entry point, so it cannot be variadic", shown(b, name)
        ))


cdef void check_definition(Builder* b, const Function* function) noexcept nogil:
    if starts_with(&function.symbol.name, "llvm."):
        invalid(function.position, b.arena.format(
            "'@%s' is an intrinsic's name: it takes no body", c_string(b, &function.symbol.name)
        ))


cdef bint lacks_own_name(Builder* b, const Function* function) noexcept nogil:
    """Whether the object may have another symbol of that name."""
    symbol = function.symbol
    if symbol.is_local and has_several_sources(b):
        return True
    if function.linkage == StatedLinkage.AVAILABLE_EXTERNALLY and b.module.options.relocatable:
        return True
    return function.source.is_library or symbol.is_superseded


cdef uint32_t require_function(Builder* b, Function* function) noexcept nogil:
    if function.dag != NULL:
        return function.index
    cdef bint is_linked = lacks_own_name(b, function)
    name = linked_name(b, function.symbol) if is_linked else c_string(b, &function.symbol.name)
    function.index = b.program.functions.size
    dag = new_dag(b.program, name)
    function.dag = dag
    dag.position = dag.symbol.position = function.position
    dag.symbol.linkage = Linkage.INTERNAL if is_linked else object_linkage(function.linkage)
    dag.symbol.visibility, dag.symbol.section = function.symbol.visibility, function.symbol.section
    dag.symbol.comdat = function.symbol.comdat
    dag.symbol.is_kept = b.module.options.relocatable and is_visible(dag.symbol)
    if function.is_kernel:
        dag.kernel = b.arena.make[Kernel]()
        dag.kernel.name, dag.kernel.position = name, function.position
        dag.kernel.shader.stage = <ShaderStage>as_stage(function.convention)
        dag.kernel.shader.chaining = chaining_of(function)
    b.functions.push(b.arena, function)
    return function.index


cdef uint32_t take_function_address(Builder* b, Function* function) noexcept nogil:
    require_function(b, function)
    function.dag.address_taken = True
    return function.index
