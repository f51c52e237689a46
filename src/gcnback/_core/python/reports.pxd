"""Copies what is known of a processor, a kernel or a shader into Python objects."""
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.processor cimport Target

cdef tuple kernel_row(Kernel* kernel, const Target* target)
cdef dict processor_fields(const char* name)
# As find_target, for a caller that holds the GIL. A refusal is a ValueError.
cdef int describe_target(Target* target, const char* name, const char* features) except -1
