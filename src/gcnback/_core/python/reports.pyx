from gcnback._core.code.object.shader_registers cimport float_mode, rsrc1, rsrc2, scratch_per_wave
from gcnback._core.support.errors cimport Failure, Status, guarded
from gcnback._core.target.abi.kernel cimport (
    Argument, ShaderStage, occupancy, occupancy_limit, total_sgprs,
)
from gcnback._core.target.processor cimport Feature, Setting, find_target, has

cdef struct Search:
    Target* target
    const char* name
    const char* features

cdef tuple LIMITS = ("waves", "vgprs", "sgprs", "lds")
cdef tuple STAGES = (None, "ls", "hs", "es", "gs", "vs", "ps", "cs")


cdef tuple argument_row(const Argument* a):
    name = None if a.name == NULL else <bytes>a.name
    return name, a.offset, a.size, <int>a.space if a.is_pointer else None


# Named fields are pairs, which take a fraction of a dict's time to make.
cdef tuple shader_fields(const Kernel* shader, const Target* target):
    return (
        ("stage", STAGES[<int>shader.shader.stage]),
        ("is_part", shader.shader.returns_values != 0),
        ("input_sgprs", shader.entry.argument_sgprs),
        ("input_vgprs", shader.entry.argument_vgprs),
        ("ps_input_ena", shader.shader.pixel_inputs_enabled),
        ("ps_input_addr", shader.shader.pixel_inputs_allocated),
        ("rsrc1", rsrc1(shader, target)),
        ("rsrc2", rsrc2(shader, target)),
        ("float_mode", float_mode(shader)),
        ("scratch_per_wave", scratch_per_wave(shader, target)),
    )


cdef tuple kernel_row(Kernel* k, const Target* target):
    is_shader = k.shader.stage != ShaderStage.NO_STAGE
    return (
        <bytes>k.name, target.wave_size, max(k.usage.vgprs, k.entry.argument_vgprs),
        total_sgprs(k, target), k.usage.lds_bytes, k.usage.scratch_bytes, k.usage.vgpr_spills,
        k.usage.sgpr_spills, occupancy(k, target),
        [argument_row(&k.entry.arguments[i]) for i in range(k.entry.arguments.size)],
        (
            ("agprs", k.usage.agprs),
            ("occupancy_limit", LIMITS[<int>occupancy_limit(k, target)]),
            ("shader", shader_fields(k, target) if is_shader else None),
            ("uses_dynamic_stack", k.usage.has_dynamic_stack != 0),
        ),
    )


cdef void search(Search* wanted) noexcept nogil:
    find_target(wanted.target, wanted.name, wanted.features)


cdef int describe_target(Target* target, const char* name, const char* features) except -1:
    cdef Search wanted = Search(target, name, features)
    cdef Failure failure = guarded[Search](search, &wanted)
    if failure.status != Status.SUCCEEDED:
        raise ValueError(failure.message().decode())
    return 0


cdef dict processor_fields(const char* name):
    cdef Target target
    describe_target(&target, name, "")
    settable = {
        "cumode": has(&target, Feature.WORKGROUP_PROCESSORS),
        "sramecc": target.sramecc != Setting.UNAVAILABLE,
        "xnack": target.xnack != Setting.UNAVAILABLE,
    }
    return dict(
        name=name.decode(),
        architecture=target.architecture.decode(),
        wave_sizes=tuple([32, 64] if has(&target, Feature.TWO_WAVE_SIZES) else [64]),
        features=tuple([feature for feature in settable if settable[feature]]),
        lds_limit=target.lds_limit,
    )
