"""The result of a job that succeeded: its code object, its listing and its kernels' resources."""
from gcnback._core.interface.types cimport gcnback_result, gcnback_status
from gcnback._core.pipeline.job cimport Job

cdef extern gcnback_status deliver_outcome(Job* job, gcnback_result** out) noexcept nogil
