from libc.stdint cimport uint32_t
from libc.string cimport memcpy, strchr, strcmp, strlen

from gcnback._core.llvm.build.features cimport settle_processor
from gcnback._core.llvm.build.functions cimport refuse_mixture
from gcnback._core.llvm.build.metadata cimport named_metadata, tuple_length, tuple_operand
from gcnback._core.llvm.build.names cimport Name, is_named, starts_with
from gcnback._core.llvm.build.state cimport Builder, Metadata, MetadataKind, c_string, shown
from gcnback._core.llvm.build.vocabulary cimport Convention, Key
from gcnback._core.module.symbols cimport is_visible
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi, Kernel, ShaderStage, Space


cdef Name take_component(Name* triple) noexcept nogil:
    cdef Name component = Name(triple.text, 0, 0)
    while component.length < triple.length and triple.text[component.length] != c"-":
        component.length += 1
    cdef uint32_t taken = min(component.length + 1, triple.length)
    triple.text, triple.length = triple.text + taken, triple.length - taken
    return component


cdef bint names_another_processor(Builder* b, Name architecture) noexcept nogil:
    """Since LLVM 23 the architecture may name one, as amdgpu9.42 names gfx942. That
    serves a caller who named none."""
    cdef const char* version = c_string(b, &architecture) + strlen("amdgpu")
    cdef const char* dot = strchr(version, c".")
    if dot == NULL or strlen(dot + 1) != 2:
        return False
    name = b.arena.format("gfx%.*s%s", <int>(dot - version), version, dot + 1)
    settle_processor(b, name)
    return strcmp(name, b.module.target.name) != 0


cdef void note_system(Builder* b, Name name, const Name* triple, uint32_t position) noexcept nogil:
    """The vendor may be left out, so the name may be either that or the system."""
    if is_named(&name, "amdhsa"):
        b.module.abi, b.has_system = Abi.HSA, True
    elif is_named(&name, "amdpal"):
        b.module.abi, b.has_system = Abi.PAL, True
    elif is_named(&name, "mesa3d"):
        b.module.abi, b.has_system = Abi.MESA3D, True
    elif name.length and not (
        is_named(&name, "amd") or is_named(&name, "mesa") or is_named(&name, "unknown")
        or is_named(&name, "none")
    ):
        unsupported(position, b.arena.format(
            "the triple '%s' is not supported; choose amdgcn-amd-amdhsa, amdgcn-mesa-mesa3d, "
            "amdgcn-amd-amdpal or amdgcn--", shown(b, triple),
        ))


cdef void check_architecture(Builder* b, Name triple, uint32_t position) noexcept nogil:
    cdef Name rest = triple
    architecture = take_component(&rest)
    if not (is_named(&architecture, "amdgcn") or starts_with(&architecture, "amdgpu")):
        invalid(position, b.arena.format(
            "this IR is for '%s', not for amdgcn-amd-amdhsa", shown(b, &triple)
        ))
    if architecture.length > strlen("amdgpu") and names_another_processor(b, architecture):
        unsupported(position, b.arena.format(
            "the triple '%s' names another processor than %s", shown(b, &triple),
            b.module.target.name,
        ))


cdef void note_triple(Builder* b, Name triple, uint32_t position) noexcept nogil:
    cdef Name rest = triple
    check_architecture(b, triple, position)
    take_component(&rest)
    b.has_system = False
    note_system(b, take_component(&rest), &triple, position)
    if not b.has_system:
        note_system(b, take_component(&rest), &triple, position)


cdef Abi stated_abi(Builder* b) noexcept nogil:
    """A triple that names no system leaves it to the calling conventions."""
    if b.has_system:
        return b.module.abi
    for function in b.functions:
        if function.is_kernel and function.dag.kernel.shader.stage != ShaderStage.NO_STAGE:
            return Abi.BARE
    return Abi.HSA


cdef void check_entry_point(Builder* b, const Kernel* kernel) noexcept nogil:
    cdef bint is_shader = kernel.shader.stage != ShaderStage.NO_STAGE
    name, position = kernel.name, kernel.position
    if is_shader and b.module.abi == Abi.HSA:
        invalid(position, b.arena.format(
            "the shader '@%s' needs a graphics triple: amdgcn-mesa-mesa3d, amdgcn-amd-amdpal or "
            "amdgcn--", name,
        ))
    if not is_shader and b.module.abi != Abi.HSA:
        unsupported(position, b.arena.format(
            "the kernel '@%s' is not supported under a graphics triple, or beside a shader", name
        ))


cdef void choose_abi(Builder* b) noexcept nogil:
    cdef Abi abi = stated_abi(b)
    cdef uint32_t i
    b.module.abi = abi
    for function in b.functions:
        kernel = function.dag.kernel
        if kernel != NULL:
            kernel.abi = abi
            check_entry_point(b, kernel)
    for i in range(b.module.globals.size):
        variable = &b.module.globals[i]
        if variable.space == Space.LDS:  # Mesa places these when it links a shader's parts
            variable.is_external |= is_visible(&variable.symbol)
            variable.is_external &= abi == Abi.MESA3D or abi == Abi.BARE
    if abi == Abi.PAL:
        read_pal_metadata(b)


cdef void settle_convention(Builder* b) noexcept nogil:
    """Beside an entry point, a function is reached from outside only by its address or a link."""
    cdef bint has_entry = False
    if not b.module.has_gfx_calls:
        return
    for function in b.functions:
        if function.is_kernel:
            function.dag.kernel.calls.follows_gfx = has_entry = True
    for function in b.functions:
        if function.convention == Convention.CCC and (
            function.dag.address_taken or function.is_exported and (
                not has_entry or b.module.options.relocatable
            )
        ):
            refuse_mixture(b, function.dag.blocks[0].position)


# PAL's metadata

cdef const Metadata* first_tuple(Builder* b, Key key) noexcept nogil:
    """Gives the first operand of that named metadata, or NULL if there is none."""
    named = named_metadata(b, key)
    if named == NULL or tuple_length(b, named) == 0:
        return NULL
    return tuple_operand(b, named, 0, MetadataKind.TUPLE_METADATA, "a tuple of metadata")


cdef void append_bytes(Builder* b, const void* data, uint32_t count) noexcept nogil:
    bytes = &b.module.pal_metadata
    bytes.resize(b.arena, bytes.size + count)
    memcpy(bytes.items + bytes.size - count, data, count)


cdef void read_pal_metadata(Builder* b) noexcept nogil:
    cdef uint32_t word, i
    document = first_tuple(b, Key.AMDGPU_PAL_METADATA_MSGPACK)
    pairs = first_tuple(b, Key.AMDGPU_PAL_METADATA) if document == NULL else NULL
    if document != NULL and document.operands.size:
        string = tuple_operand(
            b, document, 0, MetadataKind.STRING_METADATA, "a string of MessagePack"
        )
        if string.text.length:
            append_bytes(b, string.text.text, string.text.length)
    elif pairs != NULL:
        b.module.has_pal_pairs = True
        for i in range(pairs.operands.size):
            word = tuple_operand(b, pairs, i, MetadataKind.INTEGER_METADATA, "an integer").bits
            append_bytes(b, &word, sizeof(word))
