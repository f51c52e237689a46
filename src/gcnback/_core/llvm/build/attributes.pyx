from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport strtoul

from gcnback._core.dag.node cimport NOALIAS, READONLY
from gcnback._core.llvm.build.abi.float_modes cimport apply_float_mode, denormal_mode
from gcnback._core.llvm.build.abi.shaders cimport describe_shader
from gcnback._core.llvm.build.features cimport apply_features, check_processor, note_features
from gcnback._core.llvm.build.link.imports cimport freed_inputs
from gcnback._core.llvm.build.metadata cimport required_workgroup_size
from gcnback._core.llvm.build.names cimport Name, is_digit, is_named, take_item
from gcnback._core.llvm.build.policy cimport refuse_attribute, refuse_key
from gcnback._core.llvm.build.state cimport (
    MAX_OBJECT_BYTES, Attributes, Builder, Denormals, Function, Kind, Parameter, Setting, Type,
    c_string, is_aggregate, is_float, is_integer, is_pointer, shown,
)
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.build.vocabulary cimport (
    Attribute, Convention, Key, Verdict, as_integer_attribute, as_keyword_attribute,
    as_pointer_attribute, as_result_attribute, as_rival, as_shared_attribute, as_string_attribute,
    as_unused_input, as_unused_service, as_value_attribute, attribute_text, key_text,
)
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP, KernelAttributes, KernelKind

cdef enum:
    DEFAULT_WORKGROUP_SIZE = 1024
    LARGEST_CODE_ALIGNMENT = 4096
    SIMDS_OF_A_COMPUTE_UNIT = 2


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
    elif as_keyword_attribute(attribute) == Verdict.REFUSED:
        refuse_attribute(b, attribute, position)


cdef void add_value_string(Builder* b, Key key, uint32_t position) noexcept nogil:
    if as_string_attribute(key) == Verdict.REFUSED:
        refuse_key(b, key, position)


# Functions


cdef void add_function_attribute(
    Builder* b, Attributes* attributes, Claims* claims, Attribute attribute, uint32_t position
) noexcept nogil:
    if as_shared_attribute(attribute) < 0:
        if is_for_values(attribute):
            misplaced(b, attribute, "a function", position)
        claim(b, claims, attribute, position)
    attributes.noinline |= attribute == Attribute.NOINLINE
    attributes.alwaysinline |= attribute == Attribute.ALWAYSINLINE
    attributes.is_sanitized |= attribute == Attribute.SANITIZE_ADDRESS
    if as_keyword_attribute(attribute) == Verdict.REFUSED:
        attributes.refused = attribute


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


cdef Denormals stated_denormals(Name value) noexcept nogil:
    results = take_item(&value)
    return denormal_mode(results, take_item(&value) if value.length else results)


cdef Setting* find_setting(Attributes* attributes, Key key) noexcept nogil:
    cdef uint32_t i
    for i in range(attributes.settings.size):
        if attributes.settings[i].key == key:
            return &attributes.settings[i]
    return NULL


cdef void note_setting(Builder* b, Attributes* attributes, Key key, Name value) noexcept nogil:
    """Of two equal keys, the later one counts."""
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
    cdef Name rest = value
    cdef int least, most
    if not key or as_string_attribute(key) < 0:
        return
    if as_unused_service(key) >= 0 or as_unused_input(key) >= 0:
        attributes.unused_services |= max(as_unused_service(key), 0)
        attributes.unused_inputs |= 1U << as_unused_input(key) if as_unused_input(key) >= 0 else 0
    elif as_string_attribute(key) == Verdict.REFUSED:
        if not is_named(&value, "0"):
            attributes.refused_key = key
    elif value.text == NULL:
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
        attributes.denormals = stated_denormals(value)
    elif key == Key.DENORMAL_FP_MATH_F32:
        attributes.f32_denormals = stated_denormals(value)
    elif key == Key.AMDGPU_32BIT_ADDRESS_HIGH_BITS and value.length:
        attributes.high_address = strtoul(c_string(b, &value), NULL, 0)
    elif key == Key.TARGET_FEATURES:
        note_features(attributes, value)
    else:
        note_setting(b, attributes, key, value)


cdef bint is_stated(Function* function, Key key) noexcept nogil:
    return find_setting(&function.attributes, key) != NULL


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
        own.alwaysinline |= group.alwaysinline
        own.max_workgroup_size = own.max_workgroup_size or group.max_workgroup_size
        own.min_waves = own.min_waves or group.min_waves
        own.alignment = own.alignment or group.alignment
        own.unused_services |= group.unused_services
        own.unused_inputs |= group.unused_inputs
        if not own.turned_on | own.turned_off:
            own.turned_on, own.turned_off = group.turned_on, group.turned_off
        own.is_sanitized |= group.is_sanitized
        own.refused = own.refused or group.refused
        own.refused_key = own.refused_key or group.refused_key
        own.high_address = own.high_address or group.high_address
        own.denormals = own.denormals or group.denormals
        own.f32_denormals = own.f32_denormals or group.f32_denormals
        for setting in group.settings:
            if find_setting(own, setting.key) == NULL:
                own.settings.push(b.arena, setting)
    function.groups.size = 0


# Handing them on


cdef uint32_t take_count(Builder* b, const Function* function, Setting* setting) noexcept nogil:
    """Takes the next of the setting's numbers."""
    cdef Name item = take_item(&setting.value) if setting.value.length else setting.value
    cdef char* end = NULL
    cdef uint32_t count = strtoul(c_string(b, &item), &end, 0) if item.length else 0
    if end == NULL or end[0]:
        invalid(function.position, b.arena.format(
            'the attribute "%s" lacks a number', key_text(setting.key)
        ))
    return count


cdef void apply_setting(
    Builder* b, Function* function, Setting setting, KernelAttributes* attributes
) noexcept nogil:
    cdef uint32_t axis, count
    if setting.key == Key.TARGET_CPU:
        check_processor(b, function, setting.value)
    elif setting.key == Key.UNIFORM_WORK_GROUP_SIZE:
        attributes.has_uniform_workgroups = not is_named(&setting.value, "false")
    elif setting.key == Key.AMDGPU_NUM_VGPR:
        attributes.max_vgprs = take_count(b, function, &setting)
    elif setting.key == Key.AMDGPU_NUM_SGPR:
        attributes.max_sgprs = take_count(b, function, &setting)
    elif setting.key == Key.AMDGPU_LDS_SIZE:
        attributes.reserved_lds = take_count(b, function, &setting)
    elif setting.key == Key.AMDGPU_IMPLICITARG_NUM_BYTES:
        attributes.hidden_bytes = min(take_count(b, function, &setting), <uint32_t>MAX_OBJECT_BYTES)
    elif setting.key == Key.AMDGPU_NO_AGPR or setting.key == Key.AMDGPU_AGPR_ALLOC:
        attributes.forgoes_agprs |= setting.value.length == 0 or setting.value.text[0] == c'0'
    elif setting.key == Key.DEVICE_INIT:
        attributes.kind = KernelKind.INIT_KERNEL
    elif setting.key == Key.DEVICE_FINI and attributes.kind == KernelKind.NORMAL_KERNEL:
        attributes.kind = KernelKind.FINI_KERNEL
    elif setting.key == Key.AMDGPU_MAX_NUM_WORKGROUPS:
        for axis in range(3):
            count = take_count(b, function, &setting)
            attributes.max_workgroups[axis] = 0 if count == <uint32_t>UNSTATED_NUMBER else count


cdef void check_refusals(Builder* b, const Function* function) noexcept nogil:
    stated = &function.attributes
    if stated.refused:
        refuse_attribute(b, stated.refused, function.position)
    if stated.refused_key:
        refuse_key(b, stated.refused_key, function.position)
    if stated.alignment > LARGEST_CODE_ALIGNMENT:
        unsupported(function.position, "a function aligned to more than 4096 bytes")
    if stated.is_sanitized and b.has_lds:
        unsupported(function.position, "'sanitize_address' is not supported in a module with LDS")


cdef void bound_workgroup(Builder* b, Function* function, KernelAttributes* bounds) noexcept nogil:
    cdef uint32_t* size = bounds.required_size
    target = function.dag.target
    bounds.max_workgroup_size = function.attributes.max_workgroup_size or DEFAULT_WORKGROUP_SIZE
    bounds.min_waves = function.attributes.min_waves
    if function.required_size != NULL:
        required_workgroup_size(b, function.required_size, size)
        bounds.max_workgroup_size = size[0] * size[1] * size[2]
    if function.convention != Convention.AMDGPU_KERNEL:
        describe_shader(b, function)
    if target != b.module.target:  # Its callees' target has twice the SIMDs.
        lanes = SIMDS_OF_A_COMPUTE_UNIT * target.wave_size
        bounds.min_waves = max(bounds.min_waves, (bounds.max_workgroup_size + lanes - 1) // lanes)


cdef void apply_attributes(Builder* b, Function* function) noexcept nogil:
    dag, stated = function.dag, &function.attributes
    attributes = &dag.attributes if dag.kernel == NULL else &dag.kernel.attributes
    merge_groups(b, function)
    check_refusals(b, function)
    apply_features(b, function)
    apply_float_mode(b, function, attributes)
    dag.alwaysinline = stated.alwaysinline
    dag.noinline, attributes.code_alignment = stated.noinline, stated.alignment
    attributes.unused_services = stated.unused_services
    for setting in stated.settings:
        apply_setting(b, function, setting, attributes)
    if dag.kernel != NULL:
        bound_workgroup(b, function, attributes)
        dag.kernel.entry.has_hidden_arguments = attributes.hidden_bytes != 0
    if b.module.options.relocatable and (function.is_exported or function.is_kernel):
        dag.signature.unused_inputs = freed_inputs(stated.unused_inputs)
        if not function.is_kernel:
            attributes.max_workgroup_size = stated.max_workgroup_size
            attributes.min_waves = stated.min_waves
