"""Notes where a library defines each global, and parses it once it is used."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder
from gcnback._core.support.arena cimport Arena

# This does the work that no compile has a part in. Any number of threads may share the listing.
cdef extern const void* list_text_library(
    Arena* arena, const char* text, uint32_t length
) noexcept nogil
# Its positions follow `base`.
cdef extern void add_text_library(Builder* b, const void* listing, uint32_t base) noexcept nogil
