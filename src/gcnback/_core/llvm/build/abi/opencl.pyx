"""In the IR an image, a sampler, a queue and a pipe are plain pointers. The runtime passes each in
a way of its own, so it must be told which they are.
"""
from libc.stdint cimport uint32_t
from libc.string cimport strstr

from gcnback._core.llvm.build.metadata cimport tuple_length, tuple_operand
from gcnback._core.llvm.build.names cimport Name, is_named, starts_with
from gcnback._core.llvm.build.state cimport MetadataKind, c_string
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.target.abi.kernel cimport Argument


cdef const char* opaque_kind(Builder* b, const Name* type) noexcept nogil:
    if is_named(type, "sampler_t"):
        return "sampler"
    if is_named(type, "queue_t"):
        return "queue"
    if starts_with(type, "image1d") or starts_with(type, "image2d") or starts_with(type, "image3d"):
        if type.text[type.length - 2] == c"_" and type.text[type.length - 1] == c"t":
            return "image"
    return NULL


cdef void describe_argument(Builder* b, Argument* argument, Key key, Name text) noexcept nogil:
    if key == Key.KERNEL_ARG_NAME:
        argument.name = c_string(b, &text)
    elif key == Key.KERNEL_ARG_BASE_TYPE:
        argument.opaque_kind = argument.opaque_kind or opaque_kind(b, &text)
    elif key == Key.KERNEL_ARG_TYPE_QUAL:
        if strstr(c_string(b, &text), "pipe") != NULL:
            argument.opaque_kind = "pipe"
    elif is_named(&text, "read_only") or is_named(&text, "write_only") or (
        is_named(&text, "read_write")
    ):
        argument.access = c_string(b, &text)


cdef void describe_arguments(Builder* b, Function* kernel) noexcept nogil:
    cdef uint32_t i
    arguments = &kernel.dag.kernel.entry.arguments
    for note in kernel.argument_notes:
        for i in range(min(tuple_length(b, note.node), arguments.size)):
            string = tuple_operand(b, note.node, i, MetadataKind.STRING_METADATA, "a string")
            if string.text.length:
                describe_argument(b, &arguments.items[i], note.key, string.text)
