"""Copies what the C interface reports into Python objects."""
from gcnback._core.interface.types cimport (
    gcnback_error, gcnback_kernel, gcnback_processor, gcnback_status,
)
from gcnback._core.target.processor cimport Target

cdef tuple kernel_row(const gcnback_kernel* kernel)
cdef dict processor_fields(const gcnback_processor* processor)
# It raises the exception for that status. `filename` is that of the input at fault.
cdef int raise_failure(gcnback_status status, const gcnback_error* error, filename) except -1
# As find_target, for a caller that holds the GIL. A refusal is a ValueError.
cdef int describe_target(Target* target, const char* name, const char* features) except -1
