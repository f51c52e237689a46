from gcnback._core.llvm.build.functions cimport take_function_address
from gcnback._core.llvm.build.linkage cimport object_linkage
from gcnback._core.llvm.build.names cimport starts_with
from gcnback._core.llvm.build.state cimport c_string
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage
from gcnback._core.module.symbols cimport function_symbol, global_symbol
from gcnback._core.target.abi.kernel cimport Space


cdef inline bint is_weak(const Symbol* symbol) noexcept nogil:
    return object_linkage(symbol.linkage) == Linkage.WEAK


cdef bint is_left_to_linker(Builder* b, const Symbol* symbol) noexcept nogil:
    if not b.module.options.relocatable or symbol.type.space == Space.LDS:
        return False
    if symbol.is_alias:
        return is_weak(symbol)
    if symbol.function != NULL and not symbol.function.is_defined:
        return not starts_with(&symbol.name, "llvm.")
    return symbol.linkage == StatedLinkage.AVAILABLE_EXTERNALLY


cdef bint is_replaceable(Builder* b, const Symbol* symbol) noexcept nogil:
    function = symbol.function
    return b.module.options.relocatable and (
        not function.is_defined or is_weak(symbol) and not function.source.is_library
    )


cdef uint32_t add_import(
    Builder* b, const char* name, Linkage linkage, Visibility visibility, uint32_t position
) noexcept nogil:
    b.module.globals.resize(b.arena, b.module.globals.size + 1)
    record = &b.module.globals.back()
    record.symbol.name, record.symbol.position = name, position
    record.symbol.linkage, record.symbol.visibility = linkage, visibility
    record.space, record.alignment, record.is_external = Space.GLOBAL, 1, True
    return b.module.globals.size - 1


cdef SymbolRef reference_to(Builder* b, Symbol* symbol) noexcept nogil:
    if not is_left_to_linker(b, symbol):
        if symbol.function != NULL:
            return function_symbol(take_function_address(b, symbol.function))
        return global_symbol(symbol.variable - 1)
    if not symbol.imported_as:
        linkage = Linkage.WEAK if is_weak(symbol) else Linkage.EXTERNAL
        name = c_string(b, &symbol.name)
        symbol.imported_as = 1 + add_import(b, name, linkage, symbol.visibility, symbol.position)
    return global_symbol(symbol.imported_as - 1)
