from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from gcnback._core.target.processor cimport (
    Feature, Setting, Target, find_target, has, processor_name,
)


cdef extern from "version.hpp":
    const char* GCNBACK_RELEASE


cdef const char* gcnback_version() noexcept nogil:
    return GCNBACK_RELEASE


cdef int gcnback_processor_at(size_t index, gcnback_processor* processor) noexcept nogil:
    cdef Target target
    cdef gcnback_processor whole
    if processor == NULL or index != <uint32_t>index or processor_name(index) == NULL:
        return False
    find_target(&target, processor_name(index), "")  # It cannot refuse a name of its own.
    memset(&whole, 0, sizeof(whole))
    whole.struct_size = min(processor.struct_size, sizeof(whole))
    whole.name, whole.architecture = target.name, target.architecture
    whole.lds_limit = target.lds_limit
    whole.has_wave32 = has(&target, Feature.TWO_WAVE_SIZES)
    whole.has_cumode = has(&target, Feature.WORKGROUP_PROCESSORS)
    whole.has_sramecc = target.sramecc != Setting.UNAVAILABLE
    whole.has_xnack = target.xnack != Setting.UNAVAILABLE
    memcpy(processor, &whole, whole.struct_size)
    return True
