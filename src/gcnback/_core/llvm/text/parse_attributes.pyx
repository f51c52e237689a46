from libc.stdlib cimport strtoul
from libc.string cimport memset

from gcnback._core.dag.node cimport NOALIAS, READONLY
from gcnback._core.llvm.build.state cimport (
    Attributes, Denormals, Kind, Name, Setting, Symbol, here, is_aggregate, is_float, is_integer,
    is_pointer,
)
from gcnback._core.llvm.build.types cimport read_data_type, read_space, read_type, spell
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_alignment, read_count, seek, skip_brackets, spelling,
)
from gcnback._core.llvm.text.names cimport (
    c_string, is_digit, is_named, quoted_word, shown, starts_with, take_item,
)
from gcnback._core.llvm.text.symbols cimport symbol_for
from gcnback._core.llvm.text.tokens cimport (
    TOKEN_COUNT, as_attribute, as_convention_number, as_graphics_convention, as_integer_attribute,
    as_plain_convention, as_pointer_attribute, as_result_attribute, as_rival, as_setting,
    as_shared_attribute, as_value_attribute,
)
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP

cdef enum:
    RIVALRIES = 6  # the bits of [rival] in keywords.table

# The attribute of one list that has claimed each bit. Zeroed, none has.
cdef struct Claims:
    Token holders[RIVALRIES]


cdef Token numbered_convention(int number) noexcept nogil:
    cdef int token
    for token in range(TOKEN_COUNT):
        if as_convention_number(<Token>token) == number:
            return <Token>token
    return Token.BAD


cdef Token read_convention(Reader* r) noexcept nogil:
    cdef uint32_t position = here(r), number
    cdef Token convention = r.token
    if accept(r, Token.AMDGPU_KERNEL) or accept(r, Token.SPIR_KERNEL):
        return Token.AMDGPU_KERNEL
    if convention in (
        Token.AMDGPU_CS_CHAIN, Token.AMDGPU_CS_CHAIN_PRESERVE, Token.AMDGPU_GFX_WHOLE_WAVE
    ):
        unsupported(position, r.arena.format(
            "the calling convention '%s' is not supported", spelling(r.token)
        ))
    if accept(r, Token.CC):
        number = read_count(r, 1023, "a calling convention")
        convention = numbered_convention(number)
        if convention == Token.BAD:
            unsupported(position, r.arena.format(
                "the calling convention 'cc %u' is not supported", number
            ))
    elif as_graphics_convention(convention) >= 0:
        advance(r)
    else:
        if as_plain_convention(convention) >= 0:
            advance(r)
        return Token.CCC
    if convention == Token.AMDGPU_GFX and not r.module.has_gfx_calls:
        if r.program.signatures.size:
            refuse_mixture(r, position)
        r.module.has_gfx_calls = True
    return convention


cdef void refuse_mixture(Reader* r, uint32_t position) noexcept nogil:
    unsupported(position, (
        "a module with amdgpu_gfx cannot also export functions of the C convention, or call them "
        "by their address"
    ))


# Attributes

cdef void claim(Reader* r, Claims* claims) noexcept nogil:
    cdef int bits = as_rival(r.token), bit
    for bit in range(RIVALRIES if bits > 0 else 0):
        if bits >> bit & 1:
            holder = claims.holders[bit]
            if holder and holder != r.token:
                invalid(here(r), r.arena.format(
                    "'%s' and '%s' exclude each other", spelling(holder), spelling(r.token)
                ))
            claims.holders[bit] = r.token


cdef inline bint is_for_values(Token token) noexcept nogil:
    return (
        as_pointer_attribute(token) >= 0 or as_integer_attribute(token) >= 0
        or as_value_attribute(token) >= 0
    )


cdef void misplaced(Reader* r, const char* place) noexcept nogil:
    invalid(here(r), r.arena.format("'%s' is no attribute of %s", spelling(r.token), place))


cdef bint suits(Token attribute, const Type* type) noexcept nogil:
    if as_pointer_attribute(attribute) >= 0:
        return type.kind == Kind.POINTER or is_pointer(type) and attribute == Token.ALIGN
    if as_integer_attribute(attribute) >= 0:
        return is_integer(type)
    if attribute == Token.NOFPCLASS:
        return is_float(type) or is_aggregate(type)
    return type.kind != Kind.VOID or attribute != Token.NOUNDEF


cdef void check_attribute(Reader* r, const Type* type, bint is_result) noexcept nogil:
    if is_result and as_result_attribute(r.token) < 0:
        misplaced(r, "a result")
    if not is_for_values(r.token):
        misplaced(r, "a parameter")
    if not suits(r.token, type):
        misplaced(r, r.arena.format("a value of type %s", spell(r, type)))


cdef void skip_attribute(Reader* r) noexcept nogil:
    cdef bint is_alignment = r.token == Token.ALIGN
    advance(r)
    if r.token == Token.OPEN_PAREN:
        skip_brackets(r)
    elif is_alignment:
        accept(r, Token.EQUALS)
        read_alignment(r)
    elif accept(r, Token.EQUALS):
        if r.token != Token.STRING and r.token != Token.INTEGER:
            expected(r, "the value of an attribute")
        advance(r)


cdef Type* read_attribute_type(Reader* r) noexcept nogil:
    expect(r, Token.OPEN_PAREN)
    type = read_data_type(r)
    expect(r, Token.CLOSE_PAREN)
    return type


cdef void read_parameter_attributes(Reader* r, Parameter* parameter) noexcept nogil:
    read_value_attributes(r, parameter, False)


cdef Type* read_result(Reader* r, Parameter* result) noexcept nogil:
    """The attributes come before the type that they must suit, so they are read after it."""
    cdef const char* first = r.start
    while r.token == Token.STRING or as_attribute(r.token) >= 0:
        skip_attribute(r)
    cdef bint has_attributes = r.start != first
    if r.token == Token.ADDRSPACE and r.has_outline:  # of a callee
        read_space(r)
    stated = read_type(r)
    result.type = stated.element if stated.kind == Kind.FUNCTION else stated
    cdef const char* resume = r.start
    if has_attributes:
        seek(r, first)
        read_value_attributes(r, result, True)
        seek(r, resume)
    return stated


cdef void read_value_attributes(Reader* r, Parameter* parameter, bint is_result) noexcept nogil:
    cdef bint has_parentheses
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    while r.token == Token.STRING or as_attribute(r.token) >= 0:
        if r.token != Token.STRING:
            check_attribute(r, parameter.type, is_result)
            claim(r, &claims)
        if accept(r, Token.ALIGN):
            has_parentheses = accept(r, Token.OPEN_PAREN)
            parameter.alignment = read_alignment(r)
            if has_parentheses:
                expect(r, Token.CLOSE_PAREN)
        elif accept(r, Token.BYVAL):
            parameter.byval = read_attribute_type(r)
        elif accept(r, Token.BYREF):
            parameter.byref = read_attribute_type(r)
        elif accept(r, Token.INREG):
            parameter.is_inreg = True
        elif accept(r, Token.SIGNEXT):
            parameter.is_sign_extended = True
        elif accept(r, Token.ZEROEXT):
            parameter.is_zero_extended = True
        elif accept(r, Token.NOALIAS):
            parameter.flags |= NOALIAS
        elif accept(r, Token.READONLY) or accept(r, Token.READNONE):
            parameter.flags |= READONLY
        else:
            skip_attribute(r)


cdef int take_number(Name* rest) noexcept nogil:
    """-1 if the item is none."""
    cdef Name item = take_item(rest)
    cdef int number = 0
    cdef uint32_t i
    for i in range(item.length):
        if not is_digit(item.text[i]) or i > 8:
            return -1
        number = 10 * number + item.text[i] - c'0'
    return number if item.length else -1


cdef Denormals denormal_mode(Name value) noexcept nogil:
    """Denormals are flushed only if that is allowed of both results and operands."""
    cdef Name item
    while True:
        item = take_item(&value)
        if not (is_named(&item, "preserve-sign") or is_named(&item, "positive-zero")):
            return Denormals.KEPT
        if value.length == 0:
            return Denormals.FLUSHED


cdef Setting* find_setting(Attributes* attributes, Token key) noexcept nogil:
    cdef uint32_t i
    for i in range(attributes.settings.size):
        if attributes.settings[i].key == key:
            return &attributes.settings[i]
    return NULL


cdef void note_setting(Reader* r, Attributes* attributes, Token key, Name value) noexcept nogil:
    """Of two equal keys, the later one counts."""
    if as_setting(key) < 0:
        return
    earlier = find_setting(attributes, key)
    if earlier != NULL:
        earlier.value = value
    else:
        attributes.settings.push(r.arena, Setting(key, value))


cdef void read_string_attribute(Reader* r, Attributes* attributes) noexcept nogil:
    cdef Token key = quoted_word(&r.name)
    cdef Name value, item
    cdef int least, most
    advance(r)
    if not accept(r, Token.EQUALS):
        note_setting(r, attributes, key, Name(NULL, 0, 0))
        return
    if r.token != Token.STRING:
        expected(r, "a string")
    value = r.name
    if key == Token.AMDGPU_FLAT_WORK_GROUP_SIZE:
        least = take_number(&value)
        most = take_number(&value)
        if not 0 <= least <= most or not 0 < most <= LARGEST_WORKGROUP:
            expected(r, '"least,most", up to 1024, for "amdgpu-flat-work-group-size"')
        attributes.max_workgroup_size = most
    elif key == Token.AMDGPU_WAVES_PER_EU:
        least = take_number(&value)
        if least < 0:
            expected(r, '"least" or "least,most" for "amdgpu-waves-per-eu"')
        attributes.min_waves = least
    elif key == Token.DENORMAL_FP_MATH:
        attributes.denormals = denormal_mode(value)
    elif key == Token.DENORMAL_FP_MATH_F32:
        attributes.f32_denormals = denormal_mode(value)
    elif key == Token.AMDGPU_32BIT_ADDRESS_HIGH_BITS and value.length:
        attributes.high_address = strtoul(c_string(r, &value), NULL, 0)
    elif key == Token.TARGET_FEATURES:
        while value.length:
            item = take_item(&value)
            if starts_with(&item, "+wavefrontsize"):
                attributes.wave_size = 32 if is_named(&item, "+wavefrontsize32") else 64
    else:
        note_setting(r, attributes, key, value)
    advance(r)


cdef int64_t stated_number(
    Reader* r, Function* function, Token key, uint32_t otherwise
) noexcept nogil:
    cdef Setting* setting = find_setting(&function.attributes, key)
    cdef char* end
    if setting == NULL:
        return otherwise
    if setting.value.length == 0 or is_named(&setting.value, "true"):
        return 1
    if is_named(&setting.value, "false"):
        return 0
    cdef uint32_t number = strtoul(c_string(r, &setting.value), &end, 0)
    if end[0]:
        invalid(function.dag.position, r.arena.format(
            'the attribute "%s" must be a number, not "%s"',
            spelling(key), shown(r, &setting.value),
        ))
    return number


cdef void read_denormal_environment(Reader* r, Attributes* attributes) noexcept nogil:
    """`(mode, float: mode)`, where either may be missing and a mode may be `results|operands`."""
    cdef Denormals* mode
    expect(r, Token.OPEN_PAREN)
    while True:
        mode = &attributes.f32_denormals if accept(r, Token.LABEL_NAME) else &attributes.denormals
        mode[0] = Denormals.FLUSHED
        while True:
            if r.token != Token.WORD:
                expected(r, "a denormal mode")
            if not (is_named(&r.name, "preservesign") or is_named(&r.name, "positivezero")):
                mode[0] = Denormals.KEPT
            advance(r)
            if not accept(r, Token.BAR):
                break
        if not accept(r, Token.COMMA):
            expect(r, Token.CLOSE_PAREN)
            return


cdef void read_attribute(Reader* r, Attributes* attributes, Claims* claims) noexcept nogil:
    if r.token == Token.STRING:
        read_string_attribute(r, attributes)
        return
    if is_for_values(r.token) and as_shared_attribute(r.token) < 0:
        misplaced(r, "a function")
    if as_shared_attribute(r.token) < 0:
        claim(r, claims)
    if accept(r, Token.DENORMAL_FPENV):
        read_denormal_environment(r, attributes)
        return
    attributes.noinline |= r.token == Token.NOINLINE
    skip_attribute(r)


cdef void read_function_attributes(Reader* r, Function* function) noexcept nogil:
    cdef Attributes unused
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    while r.token in (Token.GROUP, Token.STRING) or as_attribute(r.token) >= 0:
        if r.token != Token.GROUP:
            memset(&unused, 0, sizeof(unused))
            read_attribute(r, &function.attributes if function != NULL else &unused, &claims)
            continue
        if function != NULL:
            function.groups.push(r.arena, symbol_for(r, &r.groups, &r.name))
        advance(r)


cdef void read_attribute_group(Reader* r) noexcept nogil:
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    advance(r)
    if r.token != Token.GROUP:
        expected(r, "the number of an attribute group")
    cdef Symbol* symbol = symbol_for(r, &r.groups, &r.name)
    if symbol.group == NULL:
        symbol.group = r.arena.make[Attributes]()
    advance(r)
    expect(r, Token.EQUALS)
    expect(r, Token.OPEN_BRACE)
    while not accept(r, Token.CLOSE_BRACE):
        # An unknown word passes, since each release of LLVM brings new ones.
        if r.token not in (Token.STRING, Token.WORD) and as_attribute(r.token) < 0:
            expected(r, "an attribute or '}'")
        read_attribute(r, symbol.group, &claims)


cdef void merge_groups(Reader* r, Function* function) noexcept nogil:
    cdef Attributes* own = &function.attributes
    for symbol in function.groups:
        group = symbol.group
        if group != NULL:
            own.noinline |= group.noinline
            own.max_workgroup_size = own.max_workgroup_size or group.max_workgroup_size
            own.min_waves = own.min_waves or group.min_waves
            own.wave_size = own.wave_size or group.wave_size
            own.high_address = own.high_address or group.high_address
            own.denormals = own.denormals or group.denormals
            own.f32_denormals = own.f32_denormals or group.f32_denormals
            for setting in group.settings:
                if find_setting(own, setting.key) == NULL:
                    own.settings.push(r.arena, setting)
