"""Turns a call of the interface into a job, runs it, and gives a result. Nothing escapes it."""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.interface.types cimport (
    gcnback_options, gcnback_result, gcnback_source, gcnback_status,
)
from gcnback._core.pipeline.job cimport PASS_COUNT, Callback, Measurement

# What Python's tools for looking inside add to a call. It depends on the rows of passes.table, so
# it is no part of the C interface. The fields are those of a Job.
cdef struct Inspection:
    bint is_mir
    bint picks_rows  # If not, `is_enabled` is set to what the options pick.
    uint8_t is_enabled[PASS_COUNT]
    uint8_t is_observed[PASS_COUNT]
    uint32_t stop
    Callback observe
    void* observer
    bint measures
    Measurement measurements[PASS_COUNT]

cdef struct Invocation:
    const gcnback_source* sources
    size_t source_count
    const char* processor
    const char* features
    const gcnback_options* options
    Inspection* inspection  # It may be NULL.

cdef extern gcnback_status run_invocation(
    const Invocation* call, gcnback_result** out
) noexcept nogil

cdef extern from "gcnback/include/gcnback.h":
    gcnback_status gcnback_compile(
        const void* ir, size_t size, const char* processor, const char* features,
        const gcnback_options* options, gcnback_result** result,
    ) noexcept nogil
    gcnback_status gcnback_compile_modules(
        const gcnback_source* sources, size_t count, const char* processor, const char* features,
        const gcnback_options* options, gcnback_result** result,
    ) noexcept nogil
