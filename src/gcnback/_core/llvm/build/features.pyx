"""LLVM has a subtarget for each function, while gcnback's caller names one target for the module.

What the caller leaves open, the functions may settle. What the caller states, they may not
contradict. Only the compute-unit mode may differ among entry points: the functions that they share
are compiled for workgroup processors, whose waits and invalidations serve both modes.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcmp, memset, strstr

from gcnback._core.llvm.build.names cimport is_named, take_item
from gcnback._core.llvm.build.state cimport c_string, shown
from gcnback._core.llvm.build.vocabulary cimport (
    Choice, Key, Verdict, as_choice, as_feature, key_named,
)
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported
from gcnback._core.support.strings cimport joined
from gcnback._core.target.processor cimport Feature, Setting, Target, find_target, has

cdef enum:
    MOST_LDS = 1 << 24  # No processor has so many bytes.


cdef void note_features(Attributes* attributes, Name features) noexcept nogil:
    """Of two that name one feature, the later counts."""
    cdef Name item
    cdef uint32_t choice
    while features.length:
        item = take_item(&features)
        if item.length < 2 or item.text[0] not in b"+-":
            continue
        if item.length > 6 and memcmp(item.text + item.length - 6, b"-insts", 6) == 0:
            continue  # Clang lists dozens of these, and looking each up took 0.5% of a compile.
        is_on = <bint>(item.text[0] == c"+")
        item = Name(item.text + 1, item.length - 1, 0)
        key = key_named(&item)
        if not key:
            continue
        if is_on and as_feature(key) == Verdict.REFUSED:
            attributes.refused_key = key
        choice = max(as_choice(key), 0)
        attributes.turned_on = attributes.turned_on & ~choice | (choice if is_on else 0)
        attributes.turned_off = attributes.turned_off & ~choice | (0 if is_on else choice)


cdef const Target* refined(Builder* b, const Target* target, const char* feature) noexcept nogil:
    """The caller's own features come later in the list, so they prevail."""
    cdef Target* result = b.arena.make[Target]()
    find_target(result, target.requested_id, joined(b.arena, feature, target.requested_features))
    return result


cdef void leave_target_open(Target* target, const char* features) noexcept nogil:
    """An outline asks only whether an address lies within LDS, which the layout checks again."""
    memset(target, 0, sizeof(Target))
    target.name = target.requested_id = ""
    target.requested_features, target.lds_limit = features, MOST_LDS


cdef inline bint is_open(const Target* target) noexcept nogil:
    return target.name[0] == 0


cdef void settle_processor(Builder* b, const char* name) noexcept nogil:
    if not is_open(b.module.target):
        return
    cdef Target* target = b.arena.make[Target]()
    find_target(target, name, b.module.target.requested_features)
    b.module.target = b.outline.target = target


cdef void take_stated_processor(Builder* b) noexcept nogil:
    """The first function to name one decides, and `check_processor` holds the others to that."""
    for function in b.functions:
        for setting in function.attributes.settings:
            if setting.key == Key.TARGET_CPU and is_specific(b, &setting.value):
                settle_processor(b, c_string(b, &setting.value))
                return
    b.module.target = NULL
    invalid(NOWHERE, 'the module has no "target-cpu" that is one processor, so name the processor')


cdef bint is_specific(Builder* b, const Name* processor) noexcept nogil:
    return processor.length != 0 and strstr(c_string(b, processor), "generic") == NULL


cdef void choose_target(Builder* b) noexcept nogil:
    cdef uint32_t by_any = 0, by_all = ~0U, by_entry_points = ~0U
    cdef bint has_entry_point = False
    if is_open(b.module.target):
        take_stated_processor(b)
    for function in b.functions:
        by_any |= function.attributes.turned_on
        by_all &= function.attributes.turned_on
        if function.is_kernel:
            by_entry_points &= function.attributes.turned_on
            has_entry_point = True
    cdef uint32_t agreed = by_any & (by_entry_points if has_entry_point else by_all)
    cdef const Target* target = b.module.target
    if agreed & Choice.WAVES_OF_64 and target.wave_size != 64:
        target = refined(b, target, "+wavefrontsize64,")
    if agreed & Choice.ONE_COMPUTE_UNIT and spans_compute_units(target):
        target = refined(b, target, "+cumode,")
    if by_any & Choice.DISASSEMBLY and not target.dumps_code:
        target = refined(b, target, "+DumpCode,")
    b.module.target = target


cdef inline bint spans_compute_units(const Target* target) noexcept nogil:
    return has(target, Feature.WORKGROUP_PROCESSORS) and not has(target, Feature.CU_MODE)


cdef void contradiction(Builder* b, const Function* function, const char* feature) noexcept nogil:
    unsupported(function.position, b.arena.format(
        "the \"target-features\" of '@%s' contradict the target's setting of %s",
        function.dag.name, feature,
    ))


cdef bint contradicts(const Attributes* stated, Choice choice, Setting setting) noexcept nogil:
    if setting == Setting.ON:
        return stated.turned_off & choice != 0
    return setting == Setting.OFF and stated.turned_on & choice != 0


cdef void choose_compute_unit_mode(Builder* b, Function* function) noexcept nogil:
    dag, stated = function.dag, &function.attributes
    if stated.turned_on & Choice.ONE_COMPUTE_UNIT and spans_compute_units(dag.target):
        dag.target = refined(b, dag.target, "+cumode,")
        if spans_compute_units(dag.target):
            contradiction(b, function, "cumode")
    if stated.turned_off & Choice.ONE_COMPUTE_UNIT and has(dag.target, Feature.CU_MODE):
        contradiction(b, function, "cumode")


cdef void apply_features(Builder* b, Function* function) noexcept nogil:
    stated, target = &function.attributes, b.module.target
    function.dag.target = target
    if not stated.turned_on | stated.turned_off:
        return
    cdef uint32_t other_size = 32 if target.wave_size == 64 else 64
    if stated.turned_on & (Choice.WAVES_OF_32 if other_size == 32 else Choice.WAVES_OF_64):
        unsupported(function.position, b.arena.format(
            "the \"target-features\" of '@%s' ask for +wavefrontsize%u, but the target has waves "
            "of %u", function.dag.name, other_size, target.wave_size,
        ))
    if contradicts(stated, Choice.REPLAY, target.xnack):
        contradiction(b, function, "xnack")
    if contradicts(stated, Choice.ERROR_CORRECTION, target.sramecc):
        contradiction(b, function, "sramecc")
    if function.is_kernel:
        choose_compute_unit_mode(b, function)


cdef void check_processor(Builder* b, const Function* function, Name name) noexcept nogil:
    if not is_named(&name, b.module.target.name) and is_specific(b, &name):
        unsupported(function.position, b.arena.format(
            "the \"target-cpu\" of '@%s' is %s, but the target is %s",
            function.dag.name, shown(b, &name), b.module.target.name,
        ))
