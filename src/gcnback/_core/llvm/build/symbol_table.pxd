"""Hash tables from names to records of any type, with separate chaining."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.support.arena cimport Arena

# Every record in a table begins with these fields.
cdef struct Entry:
    Name name
    Entry* next  # in its bucket

ctypedef Entry* EntryPointer


cdef struct SymbolTable:
    Entry** buckets
    uint32_t bucket_bits
    uint32_t size

# This empties the table, and makes room for so many names.
cdef extern void begin_table(Arena* arena, SymbolTable* table, uint32_t count) noexcept nogil
# This gives NULL if the name is not there.
cdef extern Entry* find_entry(const SymbolTable* table, const Name* name) noexcept nogil
# A name that is new gets a zeroed record of so many bytes.
cdef extern Entry* entry_for(
    Arena* arena, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil
# Being declared here keeps this slow path out of line.
cdef extern Entry* add_entry(
    Arena* arena, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil
