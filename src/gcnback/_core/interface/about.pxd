"""What the library says of itself: its release and its processors."""
from gcnback._core.interface.types cimport gcnback_processor


cdef extern from "gcnback/include/gcnback.h":
    const char* gcnback_version() noexcept nogil
    int gcnback_processor_at(size_t index, gcnback_processor* processor) noexcept nogil
