"""The order of the passes, and how a job goes through them."""
from cpython.exc cimport PyErr_CheckSignals
from libc.stdio cimport snprintf
from libc.string cimport strcmp

from gcnback._core.combine.dots cimport form_dots
from gcnback._core.combine.packing cimport pack_floats
from gcnback._core.combine.worklist cimport combine
from gcnback._core.dag.verify cimport verify_dag
from gcnback._core.divergence.analysis cimport analyze_divergence, verify_divergence
from gcnback._core.emit.call_graph cimport cover_callees
from gcnback._core.emit.dual cimport pair_dual_issue
from gcnback._core.emit.hazards cimport cure_hazards
from gcnback._core.emit.hints cimport insert_hints
from gcnback._core.emit.listing cimport write_listing
from gcnback._core.emit.lower cimport lower
from gcnback._core.emit.object cimport write_object
from gcnback._core.emit.preloads cimport add_preload_header
from gcnback._core.emit.shrink cimport shrink
from gcnback._core.emit.waits cimport insert_waits
from gcnback._core.isa.kernel cimport vgpr_budget
from gcnback._core.isa.target cimport find_target
from gcnback._core.legalize.addresses cimport split_addresses
from gcnback._core.legalize.legalizer cimport combine_legal, legalize
from gcnback._core.legalize.resources cimport legalize_resources, trim_resources
from gcnback._core.machine.dpp cimport fuse_dpp
from gcnback._core.machine.fold cimport fold_operands
from gcnback._core.machine.scc cimport settle_scc
from gcnback._core.machine.schedule cimport schedule
from gcnback._core.machine.structurize cimport structurize
from gcnback._core.mir.ir cimport Stage as Allocation
from gcnback._core.mir.parser cimport parse_mir
from gcnback._core.mir.verify cimport verify_mir
from gcnback._core.opt.arithmetic cimport expand_arithmetic
from gcnback._core.opt.atomics cimport expand_atomics
from gcnback._core.opt.calls cimport link_functions, serialize_indirect_calls
from gcnback._core.opt.invariant cimport mark_invariant_loads
from gcnback._core.opt.memory cimport optimize_memory
from gcnback._core.opt.merge cimport merge_accesses
from gcnback._core.opt.normalize cimport normalize_cfg
from gcnback._core.opt.offsets cimport separate_offsets
from gcnback._core.opt.promote cimport promote_allocas, promote_arrays
from gcnback._core.opt.quads cimport decide_modes
from gcnback._core.opt.rotate cimport rotate_loops
from gcnback._core.opt.simplify cimport simplify_cfg
from gcnback._core.opt.sink cimport sink_loads
from gcnback._core.opt.spaces cimport infer_spaces
from gcnback._core.opt.tuples cimport widen_phis
from gcnback._core.opt.unroll cimport unroll_loops
from gcnback._core.reader.module cimport read_module
from gcnback._core.regalloc.assign cimport assign_registers
from gcnback._core.regalloc.check cimport check_allocation, snapshot
from gcnback._core.regalloc.spill cimport require_fit, spill
from gcnback._core.select.selector cimport select_instructions
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported

cdef extern from "<chrono>" nogil:
    """
    static inline uint64_t gcn_now() {
      return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    }
    """
    uint64_t now "gcn_now"()

cdef enum:
    ALWAYS, O1, O2

cdef enum:
    MAX_MEMORY_GIB = 3  # docs/limits.md states it
    LARGE_DAG = 10000  # nodes: enough for a pass to be worth taking the GIL before it

# Written once, on import.
cdef Pass PASSES[MAX_PASSES]
cdef uint32_t PASS_COUNT = 0
cdef uint32_t INFERENCE_ROW  # the reader begins the work of that pass, if it is to run


cdef int define_passes() except -1:
    """A pass takes over the stage and the verifier of the one before it, unless it sets its own."""
    cdef Pass* p
    global INFERENCE_ROW
    cdef uint32_t promotion

    p = add("read", ALWAYS, "read the text into a DAG for each function")
    p.on_job, p.stage, p.check = read, DAG_STAGE, check_dag
    add("inline", ALWAYS, "inline functions, and find the calls that stay").on_job = link
    add("combine", O1, "rewrite nodes by rules until none applies").on_dag = combine
    INFERENCE_ROW = PASS_COUNT
    add("infer-spaces", O1, "find the address space of flat accesses").on_dag = infer_spaces
    promotion = PASS_COUNT
    add("promote-allocas", O1, "turn stack slots into values").on_dag = promote_allocas
    again("infer-spaces").trigger = promotion  # for pointers that were kept in allocas
    again("promote-allocas").trigger = promotion
    again("combine")
    add("simplify-cfg", O1, "remove branches and blocks").on_dag = simplify_cfg
    add("rotate-loops", O2, "move the test of a loop to its bottom").on_dag = rotate_loops
    again("combine")
    again("simplify-cfg").trigger = PASS_COUNT - 3
    add("unroll-loops", O2, "unroll loops with constant trip counts").on_dag = unroll_loops
    again("combine")
    add("promote-arrays", O2, "turn small indexed arrays into values").on_dag = promote_arrays
    again("combine")
    again("simplify-cfg")
    add("separate-offsets", O2, "gather the constants in addresses").on_dag = separate_offsets
    again("combine")
    add("optimize-memory", O2, "remove known loads and unseen stores").on_dag = optimize_memory
    again("combine")
    add("merge-accesses", O2, "join adjacent loads and stores").on_dag = merge_accesses
    add("whole-quad-mode", ALWAYS, "decide where helper lanes run").on_dag = decide_modes
    add("expand-arithmetic", ALWAYS, "expand frem and wide division").on_dag = expand_arithmetic
    add("expand-atomics", ALWAYS, "make compare-and-swap loops").on_dag = expand_atomics
    add("invariant-loads", O1, "find loads for the scalar cache").on_dag = mark_invariant_loads
    add("sink-loads", O2, "move loads into the branch that uses them").on_dag = sink_loads
    again("combine")
    p = add("serialize-calls", ALWAYS, "loop over the lanes' targets of each indirect call")
    p.on_dag = serialize_indirect_calls
    add("normalize-cfg", ALWAYS, "make the CFG reducible and close loops").on_dag = normalize_cfg
    p = add("divergence", ALWAYS, "find the values and branches on which lanes may disagree")
    p.on_dag, p.check = analyze_divergence, check_divergent_dag
    add("widen-phis", O1, "join the phis of a matrix's elements into one").on_dag = widen_phis
    add("form-dots", O2, "turn sums of products of bytes into dot products").on_dag = form_dots
    again("combine")
    p = add("trim-resources", O1, "join buffer loads, and drop unused channels of images")
    p.on_dag = trim_resources
    p = add("fit-resources", ALWAYS, "rewrite scalar loads and lane selectors that are divergent")
    p.on_dag = legalize_resources
    add("split-addresses", O1, "split addresses into base and offsets").on_dag = split_addresses
    add("legalize", ALWAYS, "expand what the processor lacks, by divergence").on_dag = legalize
    again("combine").on_dag = combine_legal
    add("pack-floats", O2, "compute pairs of floats with one instruction").on_dag = pack_floats

    p = add("select", ALWAYS, "choose register banks and instructions")
    p.on_job, p.stage = select, MIR_STAGE
    p.check = NULL
    p = add("structurize", ALWAYS, "make the linear CFG and the exec masks")
    p.on_mir, p.check = structurize, check_mir
    add("fold-operands", O1, "fold constants, copies and modifiers").on_mir = fold_operands
    add("fuse-dpp", O1, "merge moves between lanes into their users").on_mir = fuse_dpp
    add("schedule", O2, "order instructions to hide latency").on_mir = schedule
    p = add("settle-scc", ALWAYS, "keep one value in SCC at a time")
    p.on_mir, p.check = settle_scc, check_settled_mir
    add("spill", ALWAYS, "bring register demand within the limits").on_mir = spill
    p = add("assign-registers", ALWAYS, "give each value its registers")
    p.on_mir, p.check = assign_registers, check_allocated_mir

    p = add("lower", ALWAYS, "expand copies and pseudo-instructions into machine code")
    p.on_job, p.stage = lower_function, CODE_STAGE
    p.check = NULL
    add("shrink", ALWAYS, "pick the shortest encodings").on_code = shrink
    add("dual-issue", O2, "pair vector instructions").on_code = pair_dual_issue
    add("waits", ALWAYS, "wait for the results of memory instructions").on_code = insert_waits
    add("hazards", ALWAYS, "separate what the hardware does not interlock").on_code = cure_hazards
    add("hints", O2, "add clauses and ALU delays").on_code = insert_hints
    p = add("preload-header", ALWAYS, "load preloaded arguments, for firmware that does not")
    p.on_code = add_preload_header
    add("emit", ALWAYS, "encode the kernels and write the code object").on_job = emit
    return 0


cdef Pass* add(const char* name, uint32_t level, const char* description) except NULL:
    global PASS_COUNT
    if PASS_COUNT == MAX_PASSES:
        raise ImportError("the pipeline has too many passes")
    cdef Pass* p = &PASSES[PASS_COUNT]
    p.name, p.level, p.description = name, level, description
    if PASS_COUNT:
        p.stage, p.check = p[-1].stage, p[-1].check
    PASS_COUNT += 1
    return p


cdef Pass* again(const char* name) except NULL:
    """Another run of a pass on the DAG."""
    cdef Pass* first = PASSES
    while strcmp(first.name, name):
        first += 1
    cdef Pass* p = add(first.name, first.level, first.description)
    p.on_dag = first.on_dag
    return p


define_passes()


cdef uint32_t pass_count() noexcept nogil:
    return PASS_COUNT


cdef const Pass* pass_at(uint32_t row) noexcept nogil:
    return &PASSES[row]


cdef int read(Job* job) except -1 nogil:
    job.module.options, job.module.dag_region = &job.options, job.arena.region()
    read_module(&job.module, job.text, job.length, job.enabled >> INFERENCE_ROW & 1)
    job.module.is_read = True
    return job.module.functions.size


cdef int link(Job* job) except -1 nogil:
    cdef int inlined = link_functions(&job.module)
    for dag in job.module.functions:
        job.unselected += dag.kernel != NULL
    return inlined


cdef void start_function(Job* job, Arena* arena) noexcept nogil:
    job.function = arena.make[Function]()
    job.function.arena, job.function.target = arena, &job.target
    job.function.options = &job.options


cdef inline uint32_t tighter(uint32_t limit, uint32_t other) noexcept nogil:
    """0 is no limit."""
    return min(limit, other) if other else limit


cdef void limit_registers(Function* f) noexcept nogil:
    cdef uint32_t vgprs = vgpr_budget(f.kernel, f.target, max(f.kernel.min_waves, 1U))
    f.sgpr_limit = tighter(tighter(f.target.sgpr_limit, f.sgpr_limit), f.options.sgpr_limit)
    f.vgpr_limit = tighter(tighter(vgprs, f.vgpr_limit), f.options.vgpr_limit)


cdef int select(Job* job) except -1 nogil:
    start_function(job, job.mir_region)
    job.function.kernel = job.dag.kernel
    cdef int changes = select_instructions(job.dag, job.function)
    limit_registers(job.function)
    job.unselected -= 1
    if job.unselected == 0:
        job.module.dag_region.release()
    return changes


cdef int lower_function(Job* job) except -1 nogil:
    job.routine = job.arena.make[Routine]()
    job.routine.arena, job.routine.module = &job.arena, &job.module
    job.routine.function_index = job.dag.index if job.dag != NULL else 0
    job.routines.push(&job.arena, job.routine)
    lower(job.function, job.routine)
    job.mir_region.release()
    return 0


cdef int emit(Job* job) except -1 nogil:
    cover_callees(&job.module)
    write_object(&job.module, &job.routines, &job.binary)
    if job.wants_listing:
        write_listing(&job.module, &job.routines, &job.listing)
    return job.routines.size


cdef int check_dag(Job* job) except -1 nogil:
    return verify_dag(job.dag)


cdef int check_divergent_dag(Job* job) except -1 nogil:
    verify_dag(job.dag)
    return verify_divergence(job.dag)


cdef int check_mir(Job* job) except -1 nogil:
    return verify_mir(job.function, False)


cdef int check_settled_mir(Job* job) except -1 nogil:
    verify_mir(job.function, True)
    if job.unallocated == NULL:
        job.unallocated = snapshot(job.function)
    return 0


cdef int check_allocated_mir(Job* job) except -1 nogil:
    verify_mir(job.function, True)
    return check_allocation(job.function, job.unallocated)


cdef int watch(size_t bytes_held) except -1 nogil:
    """Whatever takes long also allocates, so a large job is stopped here, by Ctrl-C too."""
    cdef char message[80]
    if bytes_held > <uint64_t>MAX_MEMORY_GIB << 30:
        snprintf(
            message, sizeof(message),
            "this input is too large: compiling it would take more than %d GiB", MAX_MEMORY_GIB,
        )
        unsupported(NOWHERE, message)
    with gil:
        return PyErr_CheckSignals()


cdef int run_pass(Job* job, uint32_t row) except -1 nogil:
    if job.dag != NULL and job.dag.node_count > LARGE_DAG:
        watch(job.arena.bytes_held)
    cdef Pass* p = &PASSES[row]
    cdef uint64_t start = now() if job.measures else 0
    cdef int changes
    job.row = row
    if p.on_dag != NULL:
        changes = p.on_dag(job.dag)
    elif p.on_mir != NULL:
        changes = p.on_mir(job.function)
    elif p.on_code != NULL:
        changes = p.on_code(job.routine)
    else:
        changes = p.on_job(job)
    if job.measures:
        job.nanoseconds[row] += now() - start
        job.changes[row] += changes
    return changes


cdef int verify(Job* job, uint32_t row) except -1 nogil:
    job.is_verifying = True
    if PASSES[row].check != NULL:
        PASSES[row].check(job)
    job.is_verifying = False
    return 0


cdef int review(Job* job, uint32_t row, bint has_run) except -1 nogil:
    """The observer goes first, so that what fails to verify can be seen."""
    job.row = row
    if job.observed >> row & 1:
        job.observe(job)
    return verify(job, row) if job.verifies and has_run else 0


cdef int run_kernel(Job* job, uint32_t first, uint32_t stop) except -1 nogil:
    cdef uint64_t changed = 0
    cdef uint32_t row
    cdef bint runs
    for row in range(first, stop):
        trigger = PASSES[row].trigger
        runs = (job.enabled >> row & 1) != 0 and (trigger == 0 or (changed >> trigger & 1) != 0)
        if runs and run_pass(job, row):
            changed |= 1ULL << row
        review(job, row, runs)
    return 0


cdef int run_on_mir(Job* job) except -1 nogil:
    cdef uint32_t first = 0
    while not job.enabled >> first & 1:
        first += 1
    start_function(job, &job.arena)  # its Kernel outlives the MIR
    parse_mir(job.function, job.text, job.length)
    stage = job.function.stage
    if stage == Allocation.FITTED and PASSES[first].on_mir != assign_registers or (
        stage == Allocation.ALLOCATED and PASSES[first].on_job != lower_function
    ):
        invalid(NOWHERE, job.arena.format("this MIR is too far on for '%s'", PASSES[first].name))
    limit_registers(job.function)
    if stage == Allocation.FITTED:
        require_fit(job.function)
    job.name = job.function.kernel.name
    verify(job, first - 1)
    return run_kernel(job, first, PASS_COUNT)


cdef int run_job(Job* job) except -1 nogil:
    cdef uint32_t last = PASS_COUNT - 1
    job.arena.watch = watch
    find_target(&job.target, job.processor, job.features)
    job.module.arena, job.module.target = &job.arena, &job.target
    job.mir_region = job.arena.region()
    if job.is_mir:
        return run_on_mir(job)

    run_pass(job, 0)
    for dag in job.module.functions:
        job.dag, job.name = dag, dag.name
        review(job, 0, True)
    job.name = NULL
    if not job.enabled >> 1 & 1:
        return 0
    run_pass(job, 1)
    for dag in job.module.functions:
        if dag.kernel != NULL:
            job.dag, job.name = dag, dag.name
            job.unallocated = NULL
            review(job, 1, True)
            run_kernel(job, 2, last)

    if job.enabled >> last & 1:
        job.name = NULL
        run_pass(job, last)
        for routine in job.routines:
            job.routine, job.name = routine, routine.kernel.name
            review(job, last, True)
    return 0
