from gcnback._core.emit.shader_registers cimport float_mode, rsrc1, rsrc2, scratch_per_wave
from gcnback._core.isa.kernel cimport (
    Argument, ShaderStage, occupancy, occupancy_limit, total_sgprs,
)

cdef tuple LIMITS = ("waves", "vgprs", "sgprs", "lds")
cdef tuple STAGES = (None, "ls", "hs", "es", "gs", "vs", "ps", "cs")


cdef tuple argument_row(const Argument* a):
    name = None if a.name == NULL else <bytes>a.name
    return name, a.offset, a.size, <int>a.space if a.is_pointer else None


# Named fields are pairs, which take a fraction of a dict's time to make.
cdef tuple shader_fields(const Kernel* shader, const Target* target):
    return (
        ("stage", STAGES[<int>shader.stage]),
        ("is_part", shader.returns_values != 0),
        ("input_sgprs", shader.argument_sgprs),
        ("input_vgprs", shader.argument_vgprs),
        ("ps_input_ena", shader.pixel_inputs_enabled),
        ("ps_input_addr", shader.pixel_inputs_allocated),
        ("rsrc1", rsrc1(shader, target)),
        ("rsrc2", rsrc2(shader, target)),
        ("float_mode", float_mode(shader)),
        ("scratch_per_wave", scratch_per_wave(shader, target)),
    )


cdef tuple kernel_row(Kernel* k, const Target* target):
    return (
        <bytes>k.name, target.wave_size, max(k.vgprs, k.argument_vgprs), total_sgprs(k, target),
        k.lds_bytes, k.scratch_bytes, k.vgpr_spills, k.sgpr_spills, occupancy(k, target),
        [argument_row(&k.arguments[i]) for i in range(k.arguments.size)],
        (
            ("agprs", k.agprs),
            ("occupancy_limit", LIMITS[<int>occupancy_limit(k, target)]),
            ("shader", None if k.stage == ShaderStage.NO_STAGE else shader_fields(k, target)),
        ),
    )
