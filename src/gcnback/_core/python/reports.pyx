from gcnback._core.interface.types cimport (
    GCNBACK_BAD_ARGUMENT, GCNBACK_CANCELLED, GCNBACK_INTERNAL_ERROR, GCNBACK_OUT_OF_MEMORY,
    GCNBACK_UNSUPPORTED, gcnback_argument, gcnback_shader,
)
from gcnback._core.support.errors cimport Failure, Status, guarded
from gcnback._core.target.processor cimport find_target

from gcnback._errors import CompileError, InternalError, Unsupported

cdef struct Search:
    Target* target
    const char* name
    const char* features


cdef tuple argument_row(const gcnback_argument* a):
    name = None if a.name == NULL else <bytes>a.name
    return name, a.offset, a.size, None if a.address_space < 0 else a.address_space


# Named fields are pairs, which take a fraction of a dict's time to make.
cdef tuple shader_fields(const gcnback_shader* shader):
    return (
        ("stage", shader.stage.decode()),
        ("is_part", shader.is_part),
        ("input_sgprs", shader.input_sgprs),
        ("input_vgprs", shader.input_vgprs),
        ("ps_input_ena", shader.ps_input_ena),
        ("ps_input_addr", shader.ps_input_addr),
        ("rsrc1", shader.rsrc1),
        ("rsrc2", shader.rsrc2),
        ("float_mode", shader.float_mode),
        ("scratch_per_wave", shader.scratch_per_wave),
    )


cdef tuple kernel_row(const gcnback_kernel* k):
    return (
        <bytes>k.name, k.wave_size, k.vgprs, k.sgprs, k.lds, k.scratch, k.vgpr_spills,
        k.sgpr_spills, k.occupancy,
        [argument_row(k.arguments[i]) for i in range(k.argument_count)],
        (
            ("agprs", k.agprs),
            ("occupancy_limit", k.occupancy_limit.decode()),
            ("shader", None if k.shader == NULL else shader_fields(k.shader)),
            ("uses_dynamic_stack", k.uses_dynamic_stack),
        ),
    )


cdef dict processor_fields(const gcnback_processor* p):
    settable = {"cumode": p.has_cumode, "sramecc": p.has_sramecc, "xnack": p.has_xnack}
    return dict(
        name=p.name.decode(),
        architecture=p.architecture.decode(),
        wave_sizes=tuple([32, 64] if p.has_wave32 else [64]),
        features=tuple([feature for feature in settable if settable[feature]]),
        lds_limit=p.lds_limit,
    )


cdef int raise_failure(gcnback_status status, const gcnback_error* error, filename) except -1:
    if status == GCNBACK_CANCELLED:
        return -1  # The callback has set its exception.
    if status == GCNBACK_OUT_OF_MEMORY:
        raise MemoryError
    message = error.message.decode("utf-8", "replace")
    if status == GCNBACK_BAD_ARGUMENT:
        raise ValueError(message)
    if status == GCNBACK_INTERNAL_ERROR:
        raise InternalError(message)
    kind = Unsupported if status == GCNBACK_UNSUPPORTED else CompileError
    if not error.line:
        raise kind(message, filename=filename)
    excerpt = "\n" + error.excerpt.decode()
    raise kind(message, error.line, error.column, filename=filename, excerpt=excerpt)


cdef void search(Search* wanted) noexcept nogil:
    find_target(wanted.target, wanted.name, wanted.features)


cdef int describe_target(Target* target, const char* name, const char* features) except -1:
    cdef Search wanted = Search(target, name, features)
    cdef Failure failure = guarded[Search](search, &wanted)
    if failure.status != Status.SUCCEEDED:
        raise ValueError(failure.message().decode())
    return 0
