from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport strtoul

from gcnback._core.dag.node cimport NOALIAS, READONLY, Dag
from gcnback._core.llvm.build.abi.shaders cimport describe_shader
from gcnback._core.llvm.build.metadata cimport required_workgroup_size
from gcnback._core.llvm.build.names cimport Name, is_digit, is_named, starts_with, take_item
from gcnback._core.llvm.build.state cimport (
    Attributes, Builder, Denormals, Function, Kind, Parameter, Setting, Type, c_string,
    is_aggregate, is_float, is_integer, is_pointer, shown,
)
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.build.vocabulary cimport (
    Attribute, Convention, Key, as_integer_attribute, as_pointer_attribute, as_result_attribute,
    as_rival, as_setting, as_shared_attribute, as_value_attribute, attribute_text, key_text,
)
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP, Kernel

cdef enum:
    DEFAULT_WORKGROUP_SIZE = 1024


cdef void claim(Builder* b, Claims* claims, Attribute attribute, uint32_t position) noexcept nogil:
    cdef int bits = as_rival(attribute), bit
    for bit in range(RIVALRIES if bits > 0 else 0):
        if bits >> bit & 1:
            holder = claims.holders[bit]
            if holder and holder != attribute:
                invalid(position, b.arena.format(
                    "'%s' and '%s' exclude each other",
                    attribute_text(holder), attribute_text(attribute),
                ))
            claims.holders[bit] = attribute


cdef inline bint is_for_values(Attribute attribute) noexcept nogil:
    return (
        as_pointer_attribute(attribute) >= 0 or as_integer_attribute(attribute) >= 0
        or as_value_attribute(attribute) >= 0
    )


cdef void misplaced(
    Builder* b, Attribute attribute, const char* place, uint32_t position
) noexcept nogil:
    invalid(position, b.arena.format(
        "'%s' is no attribute of %s", attribute_text(attribute), place
    ))


# Values


cdef bint suits(Attribute attribute, const Type* type) noexcept nogil:
    if as_pointer_attribute(attribute) >= 0:
        return type.kind == Kind.POINTER or is_pointer(type) and attribute == Attribute.ALIGN
    if as_integer_attribute(attribute) >= 0:
        return is_integer(type)
    if attribute == Attribute.NOFPCLASS:
        return is_float(type) or is_aggregate(type)
    return type.kind != Kind.VOID or attribute != Attribute.NOUNDEF


cdef void add_value_attribute(
    Builder* b, Parameter* value, bint is_result, Claims* claims, Attribute attribute,
    uint32_t position,
) noexcept nogil:
    if is_result and as_result_attribute(attribute) < 0:
        misplaced(b, attribute, "a result", position)
    if not is_for_values(attribute):
        misplaced(b, attribute, "a parameter", position)
    if not suits(attribute, value.type):
        place = b.arena.format("a value of type %s", spell(b, value.type))
        misplaced(b, attribute, place, position)
    claim(b, claims, attribute, position)
    if attribute == Attribute.INREG:
        value.is_inreg = True
    elif attribute == Attribute.SIGNEXT:
        value.is_sign_extended = True
    elif attribute == Attribute.ZEROEXT:
        value.is_zero_extended = True
    elif attribute == Attribute.NOALIAS:
        value.flags |= NOALIAS
    elif attribute == Attribute.READONLY or attribute == Attribute.READNONE:
        value.flags |= READONLY


# Functions


cdef void add_function_attribute(
    Builder* b, Attributes* attributes, Claims* claims, Attribute attribute, uint32_t position
) noexcept nogil:
    if as_shared_attribute(attribute) < 0:
        if is_for_values(attribute):
            misplaced(b, attribute, "a function", position)
        claim(b, claims, attribute, position)
    attributes.noinline |= attribute == Attribute.NOINLINE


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


cdef Setting* find_setting(Attributes* attributes, Key key) noexcept nogil:
    cdef uint32_t i
    for i in range(attributes.settings.size):
        if attributes.settings[i].key == key:
            return &attributes.settings[i]
    return NULL


cdef void note_setting(Builder* b, Attributes* attributes, Key key, Name value) noexcept nogil:
    """Of two equal keys, the later one counts."""
    if as_setting(key) < 0:
        return
    earlier = find_setting(attributes, key)
    if earlier != NULL:
        earlier.value = value
    else:
        attributes.settings.push(b.arena, Setting(key, value))


cdef void wrong_value(Builder* b, const char* wanted, Name value, uint32_t position) noexcept nogil:
    cdef const char* text = shown(b, &value) if value.length else <const char*>""
    invalid(position, b.arena.format("expected %s, found '\"%s\"'", wanted, text))


cdef void add_string_attribute(
    Builder* b, Attributes* attributes, Key key, Name value, uint32_t position
) noexcept nogil:
    cdef Name rest = value, item
    cdef int least, most
    if value.text == NULL:
        note_setting(b, attributes, key, value)
    elif key == Key.AMDGPU_FLAT_WORK_GROUP_SIZE:
        least = take_number(&rest)
        most = take_number(&rest)
        if not 0 <= least <= most or not 0 < most <= LARGEST_WORKGROUP:
            wrong_value(
                b, '"least,most", up to 1024, for "amdgpu-flat-work-group-size"', value, position
            )
        attributes.max_workgroup_size = most
    elif key == Key.AMDGPU_WAVES_PER_EU:
        least = take_number(&rest)
        if least < 0:
            wrong_value(b, '"least" or "least,most" for "amdgpu-waves-per-eu"', value, position)
        attributes.min_waves = least
    elif key == Key.DENORMAL_FP_MATH:
        attributes.denormals = denormal_mode(value)
    elif key == Key.DENORMAL_FP_MATH_F32:
        attributes.f32_denormals = denormal_mode(value)
    elif key == Key.AMDGPU_32BIT_ADDRESS_HIGH_BITS and value.length:
        attributes.high_address = strtoul(c_string(b, &value), NULL, 0)
    elif key == Key.TARGET_FEATURES:
        while rest.length:
            item = take_item(&rest)
            if starts_with(&item, "+wavefrontsize"):
                attributes.wave_size = 32 if is_named(&item, "+wavefrontsize32") else 64
    else:
        note_setting(b, attributes, key, value)


cdef int64_t stated_number(
    Builder* b, Function* function, Key key, uint32_t otherwise
) noexcept nogil:
    cdef Setting* setting = find_setting(&function.attributes, key)
    cdef char* end
    if setting == NULL:
        return otherwise
    if setting.value.length == 0 or is_named(&setting.value, "true"):
        return 1
    if is_named(&setting.value, "false"):
        return 0
    cdef uint32_t number = strtoul(c_string(b, &setting.value), &end, 0)
    if end[0]:
        invalid(function.dag.position, b.arena.format(
            'the attribute "%s" must be a number, not "%s"',
            key_text(key), shown(b, &setting.value),
        ))
    return number


cdef void merge_groups(Builder* b, Function* function) noexcept nogil:
    cdef Attributes* own = &function.attributes
    for group in function.groups:
        own.noinline |= group.noinline
        own.max_workgroup_size = own.max_workgroup_size or group.max_workgroup_size
        own.min_waves = own.min_waves or group.min_waves
        own.wave_size = own.wave_size or group.wave_size
        own.high_address = own.high_address or group.high_address
        own.denormals = own.denormals or group.denormals
        own.f32_denormals = own.f32_denormals or group.f32_denormals
        for setting in group.settings:
            if find_setting(own, setting.key) == NULL:
                own.settings.push(b.arena, setting)




cdef void apply_attributes(Builder* b, Function* function) noexcept nogil:
    cdef Attributes* stated = &function.attributes
    cdef Dag* dag = function.dag
    cdef Kernel* kernel = dag.kernel
    merge_groups(b, function)
    dag.noinline = stated.noinline
    if stated.wave_size and stated.wave_size != dag.target.wave_size:
        unsupported(dag.position, b.arena.format(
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
        required_workgroup_size(b, function.required_size, kernel.attributes.required_size)
        kernel.attributes.max_workgroup_size = (
            kernel.attributes.required_size[0] * kernel.attributes.required_size[1]
            * kernel.attributes.required_size[2]
        )
    if function.convention != Convention.AMDGPU_KERNEL:
        describe_shader(b, function)
