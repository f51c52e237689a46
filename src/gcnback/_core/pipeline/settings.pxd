"""Chooses a job's passes and sets their options. A wrong name is `invalid`, with the right ones."""
from libc.stdint cimport uint8_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.pipeline.job cimport Job
from gcnback._core.support.arena cimport Arena

# It enables the passes of that level, and gives each option its default.
cdef extern void choose_passes(Job* job, int opt_level) noexcept nogil
# These take lists with commas, or NULL: "schedule,combine.2" and "vgpr_limit=64".
cdef extern void disable_passes(Job* job, const char* names) noexcept nogil
cdef extern void set_pass_options(Job* job, const char* settings) noexcept nogil

# It marks the `rows` that have this name or label. They must be `among` these, of this `kind`.
cdef extern void mark_named_passes(
    Arena* arena, Name name, const uint8_t* among, const char* kind, uint8_t* rows
) noexcept nogil
# The value is in decimal.
cdef extern void set_pass_option(Job* job, Name name, Name value) noexcept nogil
