from libc.string cimport memcpy, strstr

from gcnback._core.llvm.build.state cimport Symbol
from gcnback._core.llvm.build.types cimport read_type
from gcnback._core.llvm.text.lexer cimport accept, expect, expected
from gcnback._core.llvm.text.names cimport c_string, is_named, shown, starts_with
from gcnback._core.llvm.text.parse_attributes cimport refuse_mixture
from gcnback._core.llvm.text.parse_metadata cimport enter_tuple
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.module.symbols cimport is_visible
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi, Kernel, ShaderStage, Space


cdef void note_triple(Reader* r, Name triple, uint32_t position) noexcept nogil:
    if not (starts_with(&triple, "amdgcn") or starts_with(&triple, "amdgpu")):
        invalid(position, r.arena.format(
            "this IR is for '%s', not for amdgcn-amd-amdhsa", shown(r, &triple)
        ))
    r.triple = triple


cdef Abi stated_abi(Reader* r) noexcept nogil:
    """A triple that names no system leaves it to the calling conventions."""
    cdef const char* triple = c_string(r, &r.triple) if r.triple.length else <const char*>""
    if strstr(triple, "amdhsa"):
        return Abi.HSA
    if strstr(triple, "amdpal"):
        return Abi.PAL
    if strstr(triple, "mesa3d"):
        return Abi.MESA3D
    for function in r.functions:
        if function.is_kernel and function.dag.kernel.shader.stage != ShaderStage.NO_STAGE:
            return Abi.BARE
    return Abi.HSA


cdef void check_entry_point(Reader* r, const Kernel* kernel) noexcept nogil:
    cdef bint is_shader = kernel.shader.stage != ShaderStage.NO_STAGE
    name, position = kernel.name, kernel.position
    if is_shader and r.module.abi == Abi.HSA:
        invalid(position, r.arena.format(
            "the shader '@%s' needs a graphics triple: amdgcn-mesa-mesa3d, amdgcn-amd-amdpal or "
            "amdgcn--", name,
        ))
    if not is_shader and r.module.abi != Abi.HSA:
        unsupported(position, r.arena.format(
            "the kernel '@%s' is not supported under a graphics triple, or beside a shader", name
        ))


cdef void choose_abi(Reader* r) noexcept nogil:
    cdef Abi abi = stated_abi(r)
    cdef uint32_t i
    r.module.abi = abi
    for function in r.functions:
        kernel = function.dag.kernel
        if kernel != NULL:
            kernel.abi = abi
            check_entry_point(r, kernel)
    for i in range(r.module.globals.size):
        variable = &r.module.globals[i]
        if variable.space == Space.LDS:  # Mesa places these when it links a shader's parts
            variable.is_external |= is_visible(&variable.symbol)
            variable.is_external &= abi == Abi.MESA3D or abi == Abi.BARE
    if abi == Abi.PAL:
        read_pal_metadata(r)


cdef void settle_convention(Reader* r) noexcept nogil:
    """Beside an entry point, a function is reached from outside only by its address."""
    cdef bint has_entry = False
    if not r.module.has_gfx_calls:
        return
    for function in r.functions:
        if function.is_kernel:
            function.dag.kernel.calls.follows_gfx = has_entry = True
    for function in r.functions:
        if function.convention == Token.CCC and (
            function.dag.address_taken or function.is_exported and not has_entry
        ):
            refuse_mixture(r, function.dag.blocks[0].position)


# PAL's metadata

cdef bint enter_named_tuple(Reader* r, const char* name) noexcept nogil:
    """Goes into the first operand of `!name`, if there is one."""
    cdef Symbol* symbol
    cdef uint32_t bucket
    for bucket in range(1U << r.metadata.bucket_bits if r.metadata.size else 0):
        symbol = <Symbol*>r.metadata.buckets[bucket]
        while symbol != NULL and not is_named(&symbol.name, name):
            symbol = symbol.next
        if symbol != NULL and symbol.position:
            enter_tuple(r, r.text + symbol.position - 1)
            if r.token == Token.CLOSE_BRACE:
                return False
            enter_tuple(r, r.start)
            return True
    return False


cdef void append_bytes(Reader* r, const void* data, uint32_t count) noexcept nogil:
    bytes = &r.module.pal_metadata
    bytes.resize(r.arena, bytes.size + count)
    memcpy(bytes.items + bytes.size - count, data, count)


cdef void read_pal_metadata(Reader* r) noexcept nogil:
    cdef uint32_t word
    if enter_named_tuple(r, "amdgpu.pal.metadata.msgpack"):
        if r.token == Token.CLOSE_BRACE:
            return
        if not accept(r, Token.BANG) or r.token != Token.STRING:
            expected(r, "a string of MessagePack")
        if r.name.length:
            append_bytes(r, r.name.text, r.name.length)
    elif enter_named_tuple(r, "amdgpu.pal.metadata"):
        r.module.has_pal_pairs = True
        while not accept(r, Token.CLOSE_BRACE):
            if r.module.pal_metadata.size:
                expect(r, Token.COMMA)
            read_type(r)
            word = r.number
            expect(r, Token.INTEGER)
            append_bytes(r, &word, sizeof(word))
