"""The result is that of llvm-link, but nothing is copied or changed. Each source keeps its own
symbols, and one table says which of them prevails under each name that is not local.

A strong definition beats a weak one, which beats a declaration. Among equals the first prevails.
The body of a function that is superseded is not built, unless an alias names it. What is local or
superseded gets a name that nothing else in the object has.
"""
from libc.string cimport strcmp

from gcnback._core.llvm.build.libraries cimport linked_name
from gcnback._core.llvm.build.state cimport c_string, shown
from gcnback._core.llvm.build.symbol_table cimport Entry, entry_for, find_entry
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport Linkage
from gcnback._core.support.errors cimport invalid, unsupported

cdef enum Strength:
    OPTIONAL, DECLARED, COPIED, DISCARDABLE, TENTATIVE, REPLACEABLE, STRONG

cdef struct SharedName:
    Name name
    Entry* next
    Symbol* symbol

cdef struct NamedComdat:
    Name name
    Entry* next
    Comdat comdat


cdef Comdat* comdat_named(Builder* b, const Name* name) noexcept nogil:
    comdat = &(<NamedComdat*>entry_for(b.arena, &b.comdats, name, sizeof(NamedComdat))).comdat
    if comdat.name == NULL:
        comdat.name, comdat.index = c_string(b, name), b.module.comdat_count
        b.module.comdat_count += 1
    return comdat


cdef void define_comdat(Builder* b, const Name* name, const char* kind) noexcept nogil:
    if b.source.is_library:
        return
    comdat_named(b, name).is_merged = strcmp(kind, "nodeduplicate") != 0
    if b.module.options.relocatable and strcmp(kind, "any") and strcmp(kind, "nodeduplicate"):
        unsupported(b.dag.position, b.arena.format("ELF has no comdats of the kind '%s'", kind))


cdef Symbol* shared_symbol(Builder* b, const Name* name) noexcept nogil:
    entry = <SharedName*>find_entry(&b.shared_names, name)
    return entry.symbol if entry != NULL else NULL


cdef Strength strength_of(const Symbol* symbol) noexcept nogil:
    linkage = symbol.linkage
    if linkage == StatedLinkage.EXTERN_WEAK:
        return Strength.OPTIONAL
    if linkage == StatedLinkage.AVAILABLE_EXTERNALLY:
        return Strength.COPIED
    if linkage == StatedLinkage.LINKONCE or linkage == StatedLinkage.LINKONCE_ODR:
        return Strength.DISCARDABLE
    if linkage == StatedLinkage.COMMON:
        return Strength.TENTATIVE
    if linkage == StatedLinkage.WEAK or linkage == StatedLinkage.WEAK_ODR:
        return Strength.REPLACEABLE
    if symbol.function != NULL:
        return Strength.STRONG if symbol.function.is_defined else Strength.DECLARED
    is_declared = <bint>(linkage == StatedLinkage.EXTERNAL and not symbol.is_alias)
    return Strength.DECLARED if is_declared else Strength.STRONG


cdef inline Global* record_of(Builder* b, const Symbol* symbol) noexcept nogil:
    return &b.module.globals[symbol.variable - 1] if symbol.variable else NULL


cdef bint supersedes(Builder* b, const Symbol* later, const Symbol* earlier) noexcept nogil:
    strength = strength_of(later)
    if strength != strength_of(earlier):
        return strength > strength_of(earlier)
    if strength == Strength.STRONG and not (
        later.comdat != NULL and later.comdat == earlier.comdat and later.comdat.is_merged
    ):
        invalid(later.position, b.arena.format(
            "'@%s' is defined in an earlier source too", shown(b, &later.name)
        ))
    if strength in (Strength.TENTATIVE, Strength.DECLARED) and later.variable and earlier.variable:
        return record_of(b, later).size > record_of(b, earlier).size
    return False


cdef void supersede(Builder* b, Symbol* winner, Symbol* loser) noexcept nogil:
    """What the loser's source assumes of the alignment and the visibility must still hold."""
    loser.is_superseded = True
    winner.visibility = max(winner.visibility, loser.visibility)
    if winner.variable:
        record = record_of(b, winner)
        record.symbol.visibility = winner.visibility
        if loser.variable:
            record.alignment = max(record.alignment, record_of(b, loser).alignment)


cdef void share(Builder* b, Symbol* symbol) noexcept nogil:
    entry = <SharedName*>entry_for(b.arena, &b.shared_names, &symbol.name, sizeof(SharedName))
    if entry.symbol == NULL:
        entry.symbol = symbol
    elif supersedes(b, symbol, entry.symbol):
        supersede(b, symbol, entry.symbol)
        entry.symbol = symbol
    else:
        supersede(b, entry.symbol, symbol)


cdef void link_sources(Builder* b) noexcept nogil:
    for source in b.sources:
        for symbol in source.declared:
            is_entity = <bint>(symbol.function != NULL or symbol.variable or symbol.is_alias)
            if is_entity and symbol.name.length and not symbol.is_local:
                share(b, symbol)
    for source in b.sources:
        for symbol in source.declared:
            if symbol.variable and shared_symbol(b, &symbol.name) != symbol:
                record = record_of(b, symbol)
                record.symbol.name, record.symbol.linkage = linked_name(b, symbol), Linkage.INTERNAL
                record.is_external = False
