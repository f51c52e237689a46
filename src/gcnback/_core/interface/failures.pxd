"""The result of a call that has failed: its message, and a position as a line with a caret."""
from libc.stdint cimport uint32_t

from gcnback._core.interface.types cimport gcnback_result, gcnback_source, gcnback_status
from gcnback._core.pipeline.job cimport Job

cdef struct Complaint:
    gcnback_status status
    const char* message
    const Job* job  # It is NULL if a library was being read.
    const gcnback_source* source  # The fault is in this, unless it is NULL.
    size_t input  # This is its number,
    uint32_t base  # and its positions follow this.
    uint32_t position

cdef extern gcnback_status deliver_failure(
    const Complaint* complaint, gcnback_result** out
) noexcept nogil
