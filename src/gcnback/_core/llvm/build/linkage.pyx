from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.link.imports cimport is_left_to_linker
from gcnback._core.llvm.build.names cimport Name, starts_with
from gcnback._core.llvm.build.state cimport Builder, Function, Symbol, Type, shown
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage, stated_linkage_text
from gcnback._core.support.errors cimport invalid, unsupported


cdef Symbol* declare_global(Builder* b, const Name* name, uint32_t position) noexcept nogil:
    cdef Symbol* symbol = global_named(b, name)
    if symbol.type != NULL:
        invalid(position, b.arena.format("'@%s' is defined twice", shown(b, name)))
    symbol.position = position
    if not b.source.is_library:
        b.source.declared.push(b.arena, symbol)
    return symbol


cdef void check_declared(Builder* b, const Symbol* symbol, uint32_t position) noexcept nogil:
    if symbol.type == NULL:
        invalid(position, b.arena.format("'@%s' is not declared", shown(b, &symbol.name)))


cdef void check_linkage(
    Builder* b, Entity entity, StatedLinkage linkage, uint32_t position
) noexcept nogil:
    cdef bint fits = linkage not in (
        StatedLinkage.COMMON, StatedLinkage.APPENDING, StatedLinkage.EXTERN_WEAK
    )
    cdef const char* what = "a function with a body"
    if entity == Entity.DECLARED_FUNCTION:
        fits, what = not linkage or is_imported(linkage), "a declaration"
    elif entity == Entity.ALIAS_OF_GLOBAL:
        what = "an alias"
    if not fits:
        invalid(position, b.arena.format("%s cannot be '%s'", what, stated_linkage_text(linkage)))


cdef Linkage object_linkage(StatedLinkage linkage) noexcept nogil:
    """An available_externally definition is a copy of another module's, so it is not exported."""
    if is_local(linkage) or linkage == StatedLinkage.AVAILABLE_EXTERNALLY:
        return Linkage.INTERNAL
    if linkage in (StatedLinkage.LINKONCE_ODR, StatedLinkage.WEAK_ODR):
        return Linkage.MERGEABLE
    if linkage in (
        StatedLinkage.LINKONCE, StatedLinkage.WEAK, StatedLinkage.COMMON, StatedLinkage.EXTERN_WEAK
    ):
        return Linkage.WEAK
    return Linkage.EXTERNAL


cdef void check_address(
    Builder* b, const Symbol* symbol, const Type* type, uint32_t position
) noexcept nogil:
    cdef Function* function = symbol.function
    if symbol.type != type:
        invalid(position, b.arena.format(
            "'@%s' has type %s, but is used as %s",
            shown(b, &symbol.name), spell(b, symbol.type), spell(b, type),
        ))
    if not symbol.variable and (function == NULL or not function.is_defined):
        if function == NULL or not is_left_to_linker(b, symbol):
            refuse_undefined(b, symbol, position)
    if function != NULL and type.bits != 64:
        unsupported(position, b.arena.format(
            "taking the address of '@%s' is not supported", shown(b, &symbol.name)
        ))


cdef void refuse_undefined(Builder* b, const Symbol* symbol, uint32_t position) noexcept nogil:
    cdef const char* remedy = (
        "link its library, with libraries= or the command's -library, or make a relocatable object"
    )
    if starts_with(&symbol.name, "__ocml_") or starts_with(&symbol.name, "__ockl_"):
        remedy = (
            "link AMD's device libraries, with libraries=gcnback.device_libraries() or the "
            "command's -device-libraries"
        )
    unsupported(position, b.arena.format(
        "'@%s' is declared but not defined: %s", shown(b, &symbol.name), remedy
    ))
