from gcnback._core.llvm.build.vocabulary cimport attribute_text, key_text
from gcnback._core.support.errors cimport unsupported

include "refusals.pxi"


cdef void refuse_key(Builder* b, Key key, uint32_t position) noexcept nogil:
    unsupported(position, b.arena.format(
        '"%s" is not supported: %s', key_text(key), key_refusal(key)
    ))


cdef void refuse_attribute(Builder* b, Attribute attribute, uint32_t position) noexcept nogil:
    unsupported(position, b.arena.format(
        "'%s' is not supported: %s", attribute_text(attribute), attribute_refusal(attribute)
    ))
