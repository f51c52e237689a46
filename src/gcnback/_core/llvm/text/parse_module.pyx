"""Reads in two rounds: the outline of the module first, then the bodies that it stepped over.

So a body finds every type, global, attribute and metadata tuple defined, wherever it stands.
"""
from libc.string cimport memchr, memcmp, memcpy, memset, strlen, strncmp, strstr

from gcnback._core.dag.builder cimport new_dag
from gcnback._core.dag.node cimport Dag
from gcnback._core.llvm.build.linkage cimport (
    Entity, accept_placement, check_linkage, declare_global, is_local, read_comdat, read_linkage,
)
from gcnback._core.llvm.build.platform cimport choose_abi, note_triple, settle_convention
from gcnback._core.llvm.build.shaders cimport describe_shader, settle_pixel_inputs
from gcnback._core.llvm.build.state cimport (
    Attributes, Denormals, Function, Kind, Name, Parameter, Reader, Type, here,
)
from gcnback._core.llvm.build.types cimport (
    check_types_are_defined, make_basic_types, pointer_type, prototype, read_space, read_type,
    read_type_definition, spell,
)
from gcnback._core.llvm.build.variables cimport read_variable, resolve_mentions
from gcnback._core.llvm.text.lexer cimport accept, advance, expect, expected, seek, spelling
from gcnback._core.llvm.text.names cimport PADDING, c_string, is_named, shown, starts_with
from gcnback._core.llvm.text.parse_attributes cimport (
    merge_groups, read_attribute_group, read_convention, read_function_attributes,
    read_parameter_attributes, read_result,
)
from gcnback._core.llvm.text.parse_function cimport read_body
from gcnback._core.llvm.text.parse_metadata cimport (
    read_metadata_definition, read_required_size, skip_metadata,
)
from gcnback._core.llvm.text.symbols cimport check_awaited
from gcnback._core.llvm.text.tokens cimport Token, as_stage
from gcnback._core.llvm.text.trivia cimport past_brackets
from gcnback._core.module.symbols cimport Linkage
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi, Kernel, ShaderStage

cdef enum:
    DEFAULT_WORKGROUP_SIZE = 1024


cdef void read_module(
    Program* program, const char* text, uint32_t length, bint infers_spaces
) noexcept nogil:
    module = program.module
    cdef Reader* r = module.arena.make[Reader]()
    r.arena, r.module, r.text, r.text_end = module.arena, module, text, text + length
    r.program = program
    check_is_text(r)
    text = <const char*>memcpy(r.arena.make[char](length + PADDING), text, length)
    r.text, r.text_end = text, text + length
    make_basic_types(r)
    r.dag = new_dag(program, "")  # for the constants of initializers
    module.functions.pop()
    program.functions.pop()
    seek(r, text + 3 if begins_with(r, b"\xEF\xBB\xBF", 3) else text)
    if is_triple_overridden(r):
        note_triple(r, Name(module.options.triple, strlen(module.options.triple), 0), NOWHERE)
    read_outline(r)
    if not r.is_cut_short:
        check_types_are_defined(r)
        resolve_mentions(r)
    r.has_outline = True
    choose_abi(r)
    r.infers_spaces = infers_spaces and module.abi == Abi.HSA  # shaders refuse some casts
    for function in r.functions:
        apply_attributes(r, function)
        read_body(r, function)
        if function.convention == Token.AMDGPU_PS:
            settle_pixel_inputs(r, function)
    check_awaited(r)
    settle_convention(r)


# Files of other kinds

cdef bint begins_with(Reader* r, const char* magic, size_t length) noexcept nogil:
    return <size_t>(r.text_end - r.text) >= length and memcmp(r.text, magic, length) == 0


cdef const char* binary_format(Reader* r) noexcept nogil:
    if begins_with(r, b"BC\xC0\xDE", 4) or begins_with(r, b"\xDE\xC0\x17\x0B", 4):
        return "LLVM bitcode: turn it into text with llvm-dis"
    if begins_with(r, b"\x03\x02\x23\x07", 4) or begins_with(r, b"\x07\x23\x02\x03", 4):
        return "SPIR-V, not LLVM IR"
    if begins_with(r, b"\x7FELF", 4):
        return "an ELF file, not LLVM IR"
    if begins_with(r, b"\xFF\xFE", 2) or begins_with(r, b"\xFE\xFF", 2) or (
        r.text_end - r.text >= 4 and (r.text[0] == 0) != (r.text[1] == 0)
        and (r.text[0] == 0) == (r.text[2] == 0) and (r.text[1] == 0) == (r.text[3] == 0)
    ):
        return "UTF-16 text: save it as UTF-8"
    return NULL


cdef void check_is_text(Reader* r) noexcept nogil:
    cdef const char* format = binary_format(r)
    if format != NULL:
        invalid(NOWHERE, r.arena.format("the input is %s", format))
    cdef const char* zero = <const char*>memchr(r.text, 0, r.text_end - r.text)
    if zero != NULL:
        invalid(zero - r.text + 1, "the input holds a NUL byte, so it is not LLVM IR text")


cdef const char* source_language(Reader* r) noexcept nogil:
    if strstr(r.text, "__global__") or strstr(r.text, "__device__"):
        return "HIP or CUDA source"
    if strstr(r.text, "__kernel") or strstr(r.text, "get_global_id("):
        return "OpenCL C source"
    if strstr(r.text, "OpCapability"):
        return "SPIR-V assembly"
    if strstr(r.text, "s_endpgm") or strstr(r.text, ".amdgcn_target"):
        return "AMD GPU assembly"
    if strstr(r.text, ".target sm_"):
        return "PTX"
    if strstr(r.text, "#version"):
        return "GLSL source"
    if strstr(r.text, "#include"):
        return "C or C++ source"
    return NULL


cdef void not_an_entity(Reader* r, bint is_first) noexcept nogil:
    cdef const char* language = source_language(r) if is_first else NULL
    if language == NULL:
        expected(r, "'define', 'declare', a variable or a type")
    expected(r, r.arena.format("LLVM IR (this looks like %s)", language))


# The outline

cdef void read_outline(Reader* r) noexcept nogil:
    cdef const char* first = r.start
    while r.token != Token.END:
        r.dag.position = here(r)
        if r.token == Token.METADATA_NAME:
            read_metadata_definition(r)
        elif r.token == Token.DEFINE or r.token == Token.DECLARE:
            read_function(r)
        elif r.token == Token.ATTRIBUTES:
            read_attribute_group(r)
        elif r.token == Token.GLOBAL_NAME:
            read_variable(r)
        elif r.token == Token.LOCAL_NAME:
            read_type_definition(r)
        elif r.token == Token.TARGET or r.token == Token.SOURCE_FILENAME:
            read_setting(r)
        elif r.token == Token.COMDAT_NAME:
            read_comdat(r)
        elif r.token == Token.MODULE and strncmp(r.start, "module asm", 10) == 0:
            unsupported(here(r), "'module asm' is not supported")
        else:
            not_an_entity(r, r.start == first)


cdef inline bint is_triple_overridden(Reader* r) noexcept nogil:
    cdef const char* triple = r.module.options.triple
    return triple != NULL and triple[0] != 0


cdef void read_setting(Reader* r) noexcept nogil:
    """The data layout is always the one that AMD GPUs have, as it is for llc."""
    if accept(r, Token.TARGET) and r.token != Token.TRIPLE and r.token != Token.DATALAYOUT:
        expected(r, "'triple' or 'datalayout'")
    cdef bint is_triple = r.token == Token.TRIPLE
    advance(r)
    expect(r, Token.EQUALS)
    if r.token != Token.STRING:
        expected(r, "a string")
    if is_triple and r.name.length and not is_triple_overridden(r):
        note_triple(r, r.name, here(r))
    advance(r)


cdef void read_function(Reader* r) noexcept nogil:
    cdef Function* function = r.arena.make[Function]()
    cdef bint is_defined = r.token == Token.DEFINE
    advance(r)
    read_attachments(r, function)
    cdef Token linkage = read_linkage(r)
    cdef Entity entity = Entity.DEFINED_FUNCTION if is_defined else Entity.DECLARED_FUNCTION
    check_linkage(r, entity, linkage, r.dag.position)
    function.is_exported = not is_local(linkage)
    function.convention = read_convention(r)
    function.is_kernel = function.convention not in (Token.CCC, Token.AMDGPU_GFX)
    result = read_result(r, &function.result)
    if r.token != Token.GLOBAL_NAME:
        expected(r, "the name of a function")
    function.symbol = declare_global(r, &r.name, here(r))
    function.symbol.function, function.symbol.type = function, pointer_type(r, 0)
    advance(r)
    read_parameters(r, function, result)
    check_prototype(r, function)
    read_properties(r, function)
    if is_defined:
        read_attachments(r, function)
        add_definition(r, function)
        skip_body(r, function)


cdef void read_parameters(Reader* r, Function* function, Type* result) noexcept nogil:
    """Leaves them in the reader, since only a definition keeps them."""
    cdef bint is_variadic = False
    cdef Parameter parameter
    r.parameters.size = 0
    expect(r, Token.OPEN_PAREN)
    while r.token != Token.CLOSE_PAREN and not is_variadic:
        if r.parameters.size:
            expect(r, Token.COMMA)
        is_variadic = accept(r, Token.DOTS)
        if not is_variadic:
            read_parameter(r, &parameter)
            r.parameters.push(r.arena, parameter)
    function.type = prototype(r, result, is_variadic)
    expect(r, Token.CLOSE_PAREN)


cdef void read_parameter(Reader* r, Parameter* parameter) noexcept nogil:
    memset(parameter, 0, sizeof(Parameter))
    parameter.position = here(r)
    parameter.type = read_type(r)
    read_parameter_attributes(r, parameter)
    parameter.name, parameter.is_named = r.name, r.token == Token.LOCAL_NAME
    accept(r, Token.LOCAL_NAME)


cdef bint can_pass(Reader* r, const Function* function, const Type* type) noexcept nogil:
    if type == r.token_type or type == r.metadata_type:
        return starts_with(&function.symbol.name, "llvm.")
    return type.kind < Kind.FUNCTION


cdef void check_prototype(Reader* r, Function* function) noexcept nogil:
    cdef const Name* name = &function.symbol.name
    cdef const Type* result = function.type.element
    for parameter in r.parameters:
        if not can_pass(r, function, parameter.type):
            invalid(parameter.position, r.arena.format(
                "'@%s' cannot take a value of type %s", shown(r, name), spell(r, parameter.type)
            ))
    if result != r.void_type and not can_pass(r, function, result):
        invalid(r.dag.position, r.arena.format(
            "'@%s' cannot return %s", shown(r, name), spell(r, result)
        ))
    if function.convention == Token.AMDGPU_KERNEL and result != r.void_type:
        invalid(r.dag.position, r.arena.format(
            "the kernel '@%s' must return void, not %s", shown(r, name), spell(r, result)
        ))
    if function.is_kernel and function.type.packed:
        invalid(r.dag.position, r.arena.format(
            "'@%s' is an entry point, so it cannot be variadic", shown(r, name)
        ))


cdef void read_properties(Reader* r, Function* function) noexcept nogil:
    if not accept(r, Token.UNNAMED_ADDR):
        accept(r, Token.LOCAL_UNNAMED_ADDR)
    if r.token == Token.ADDRSPACE:
        function.symbol.type = pointer_type(r, read_space(r))
    read_function_attributes(r, function)
    while accept_placement(r, function.symbol):
        read_function_attributes(r, function)
    if r.token in (Token.GC, Token.PREFIX, Token.PROLOGUE, Token.PERSONALITY):
        unsupported(here(r), r.arena.format("'%s' is not supported", spelling(r.token)))


cdef void read_attachments(Reader* r, Function* function) noexcept nogil:
    cdef bint is_size
    while r.token == Token.METADATA_NAME:
        is_size = is_named(&r.name, "reqd_work_group_size")
        advance(r)
        if is_size:
            function.required_size = r.start
        skip_metadata(r)


cdef void add_definition(Reader* r, Function* function) noexcept nogil:
    cdef const char* name = c_string(r, &function.symbol.name)
    cdef uint32_t position = r.dag.position
    if starts_with(&function.symbol.name, "llvm."):
        invalid(position, r.arena.format("'@%s' is an intrinsic's name: it takes no body", name))
    if function.type.packed:
        unsupported(position, r.arena.format(
            "variadic functions, here '@%s', are not supported", name
        ))
    function.index, function.dag = r.program.functions.size, new_dag(r.program, name)
    function.dag.position = function.dag.symbol.position = position
    function.dag.symbol.linkage = Linkage.EXTERNAL if function.is_exported else Linkage.INTERNAL
    if function.is_kernel:
        function.dag.kernel = r.arena.make[Kernel]()
        function.dag.kernel.name, function.dag.kernel.position = name, position
        function.dag.kernel.shader.stage = <ShaderStage>as_stage(function.convention)
    function.parameters, r.parameters = r.parameters, function.parameters
    r.functions.push(r.arena, function)


cdef void skip_body(Reader* r, Function* function) noexcept nogil:
    """If it has no end, the outline stops here, and reading the body finds what is wrong."""
    if r.token != Token.OPEN_BRACE:
        expect(r, Token.OPEN_BRACE)
    function.body, function.body_end = r.start, past_brackets(r.start)
    r.is_cut_short = function.body_end == NULL
    seek(r, r.text_end if r.is_cut_short else function.body_end)


cdef void apply_attributes(Reader* r, Function* function) noexcept nogil:
    cdef Attributes* stated = &function.attributes
    cdef Dag* dag = function.dag
    cdef Kernel* kernel = dag.kernel
    merge_groups(r, function)
    dag.noinline = stated.noinline
    if stated.wave_size and stated.wave_size != dag.target.wave_size:
        unsupported(dag.position, r.arena.format(
            "the \"target-features\" of '@%s' ask for +wavefrontsize%u, but the target has waves "
            "of %u", dag.name, stated.wave_size, dag.target.wave_size,
        ))
    if kernel == NULL:
        return
    kernel.attributes.max_workgroup_size = stated.max_workgroup_size or DEFAULT_WORKGROUP_SIZE
    kernel.attributes.min_waves = stated.min_waves
    kernel.attributes.flushes_f16_f64 = stated.denormals == Denormals.FLUSHED
    kernel.attributes.flushes_f32 = (stated.f32_denormals or stated.denormals) == Denormals.FLUSHED
    if function.required_size != NULL:
        read_required_size(r, function.required_size, kernel.attributes.required_size)
        kernel.attributes.max_workgroup_size = (
            kernel.attributes.required_size[0] * kernel.attributes.required_size[1]
            * kernel.attributes.required_size[2]
        )
    if function.convention != Token.AMDGPU_KERNEL:
        describe_shader(r, function)
