"""Finds what names stand for."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Entry, Local, Name, Reader, Symbol, SymbolTable

# Empties the table, and makes room for so many names.
cdef extern void begin_table(Reader* r, SymbolTable* table, uint32_t count) noexcept nogil
cdef extern Symbol* find_symbol(const SymbolTable* table, const Name* name) noexcept nogil
# If the name is new, `add_entry` gives it a zeroed entry of so many bytes.
cdef extern Entry* entry_for(
    Reader* r, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil
cdef extern Entry* add_entry(
    Reader* r, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil

# Where the position of its definition is kept, which is 0 until that is read.
cdef extern uint32_t* metadata_definition(Reader* r, const Name* name) noexcept nogil
# For the `!123` at `text`. Returns its end.
cdef extern const char* await_metadata(Reader* r, const char* text) noexcept nogil
cdef extern void await_comdat(Reader* r, const Name* name, uint32_t position) noexcept nogil
cdef extern void check_awaited(Reader* r) noexcept nogil


cdef inline Symbol* symbol_for(Reader* r, SymbolTable* table, const Name* name) noexcept nogil:
    return <Symbol*>entry_for(r, table, name, sizeof(Symbol))


cdef inline Local* local_for(Reader* r, const Name* name) noexcept nogil:
    return <Local*>entry_for(r, &r.locals, name, sizeof(Local))
