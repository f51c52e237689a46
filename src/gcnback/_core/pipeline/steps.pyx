from libc.string cimport strcmp

from gcnback._core.code.expand.expand cimport lower
from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.contents cimport write_object
from gcnback._core.code.object.listing cimport write_listing
from gcnback._core.code.object.resource_usage cimport cover_callees
from gcnback._core.dag.analysis.divergence cimport verify_divergence
from gcnback._core.dag.ipo.inline cimport Cleaner, inline_functions
from gcnback._core.dag.node cimport Program
from gcnback._core.dag.verify cimport verify_dag
from gcnback._core.llvm.bitcode.decode_module cimport (
    add_bitcode_library, add_bitcode_source, is_bitcode, list_bitcode_library,
)
from gcnback._core.llvm.build.module cimport build_program, new_builder
from gcnback._core.llvm.build.state cimport Builder
from gcnback._core.llvm.text.parse_library cimport add_text_library, list_text_library
from gcnback._core.llvm.text.parse_module cimport add_text_source
from gcnback._core.mir.ir cimport Function, Stage
from gcnback._core.mir.parser cimport parse_mir
from gcnback._core.mir.regalloc.assign.assign cimport assign_registers
from gcnback._core.mir.regalloc.check cimport check_allocation, snapshot
from gcnback._core.mir.regalloc.spill.spill cimport require_fit, spill
from gcnback._core.mir.select.selector cimport select_instructions
from gcnback._core.mir.verify cimport verify_mir, verify_selected_mir
from gcnback._core.module.module cimport Module
from gcnback._core.pipeline.job cimport INFER_SPACES_ROW, PASS_NAMES
from gcnback._core.pipeline.run cimport clean_callee
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.errors cimport NOWHERE, invalid
from gcnback._core.support.sort cimport sort
from gcnback._core.target.abi.kernel cimport vgpr_budget


cdef const void* list_library(Arena* arena, const char* data, uint32_t length) noexcept nogil:
    if is_bitcode(data, length):
        return list_bitcode_library(arena, data, length)
    return list_text_library(arena, data, length)


cdef void add_source(
    Job* job, Builder* b, const char* text, uint32_t length, uint32_t base
) noexcept nogil:
    if is_bitcode(text, length):
        add_bitcode_source(b, text, length, base, &job.places)
    else:
        add_text_source(b, text, length, base)


cdef void read_program(Job* job) noexcept nogil:
    cdef uint32_t i
    b = new_builder(&job.program, job.is_enabled[INFER_SPACES_ROW])
    for i in range(job.library_count):
        library = &job.libraries[i]
        if library.is_whole:
            continue
        if is_bitcode(library.text, library.length):
            add_bitcode_library(b, library.listing, library.base, &job.places)
        else:
            add_text_library(b, library.listing, library.base)
    add_source(job, b, job.text, job.length, 0)
    for i in range(job.library_count):
        further = &job.libraries[i]
        if further.is_whole:
            add_source(job, b, further.text, further.length, further.base)
    build_program(b)


cdef int read_text(Job* job) noexcept nogil:
    job.program.module, job.program.dag_region = &job.module, job.arena.region()
    cdef Module blank_module = job.module
    cdef Program blank_program = job.program
    read_program(job)
    if job.program.changes_float_mode:
        # What was read before that came to light has been folded and merged. So rare a case is
        # read twice, which spares all others a search beforehand.
        blank_program.changes_float_mode = True
        job.module, job.program = blank_module, blank_program
        read_program(job)
    job.module.is_read, job.target = True, job.module.target[0]
    for dag in job.program.functions:
        job.program.compiled.push(&job.arena, dag)
    return job.program.functions.size


cdef int inline_program(Job* job) noexcept nogil:
    return inline_functions(&job.program, Cleaner(clean_callee, job))


cdef void read_mir(Job* job, uint32_t row) noexcept nogil:
    cdef const char* name = PASS_NAMES[row].name
    start_function(job, &job.arena)  # Its Kernel outlives the MIR.
    parse_mir(job.function, job.text, job.length)
    stage = job.function.stage
    if stage != Stage.VIRTUAL and strcmp(name, pass_that_follows(stage)):
        invalid(NOWHERE, job.arena.format("this MIR is too far on for '%s'", name))
    limit_registers(job.function)
    if stage == Stage.FITTED:
        require_fit(job.function)
    job.name = job.function.kernel.name


cdef inline const char* pass_that_follows(Stage stage) noexcept nogil:
    return b"assign-registers" if stage == Stage.FITTED else b"lower"


cdef void start_function(Job* job, Arena* arena) noexcept nogil:
    job.function = arena.make[Function]()
    job.function.arena, job.function.target = arena, &job.target
    job.function.options = &job.options
    job.unallocated = NULL


cdef inline uint32_t tighter(uint32_t limit, uint32_t other) noexcept nogil:
    """An `other` of 0 is no limit."""
    return min(limit, other) if other else limit


cdef void limit_registers(Function* f) noexcept nogil:
    cdef uint32_t vgprs = vgpr_budget(f.kernel, f.target, max(f.kernel.attributes.min_waves, 1U))
    f.sgpr_limit = tighter(tighter(f.target.sgpr_limit, f.sgpr_limit), f.options.sgpr_limit)
    f.vgpr_limit = tighter(tighter(vgprs, f.vgpr_limit), f.options.vgpr_limit)


cdef int select_function(Job* job) noexcept nogil:
    start_function(job, job.mir_region)
    job.function.kernel, job.function.target = job.dag.kernel, job.dag.target
    cdef int changes = select_instructions(job.dag, job.function)
    limit_registers(job.function)
    if job.dag == job.program.compiled.back():
        job.program.dag_region.release()
    return changes


cdef int assign_function(Job* job) noexcept nogil:
    """MIR that was given as text may not have been spilled yet."""
    if job.function.stage == Stage.VIRTUAL:
        spill(job.function)
    assign_registers(job.function)
    return 0


cdef int lower_function(Job* job) noexcept nogil:
    job.routine = job.arena.make[Routine]()
    job.routine.arena, job.routine.module = &job.arena, &job.module
    job.routines.push(&job.arena, job.routine)
    lower(job.function, job.routine)
    job.function.kernel.calls.is_compiled = True
    job.mir_region.release()
    return 0


cdef bint is_earlier_in_source(const Routine* a, const Routine* b) noexcept nogil:
    return a.kernel.index < b.kernel.index


cdef int emit_module(Job* job) noexcept nogil:
    if job.program.call_graph.size:
        sort(job.routines.begin(), job.routines.end(), is_earlier_in_source)
    cover_callees(&job.module, &job.routines)
    write_object(&job.module, &job.routines, &job.binary)
    if job.wants_listing:
        write_listing(&job.module, &job.routines, &job.listing)
    return job.routines.size


cdef void check_divergent_dag(Job* job) noexcept nogil:
    verify_dag(job.dag)
    verify_divergence(job.dag)


cdef void check_selected_mir(Job* job) noexcept nogil:
    verify_selected_mir(job.function)


cdef void check_mir(Job* job) noexcept nogil:
    verify_mir(job.function, False)


cdef void check_settled_mir(Job* job) noexcept nogil:
    verify_mir(job.function, True)
    if job.unallocated == NULL:
        job.unallocated = snapshot(job.function)


cdef void check_allocated_mir(Job* job) noexcept nogil:
    verify_mir(job.function, True)
    check_allocation(job.function, job.unallocated)
