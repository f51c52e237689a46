"""The face to Python of code/estimate."""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.estimate.loop_nest cimport CodeLoop, find_code_loops
from gcnback._core.code.estimate.timeline cimport LoopTime, time_code_loops
from gcnback._core.python.reports cimport describe_target
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.errors cimport Failure, Status, guarded
from gcnback._core.target.abi.kernel cimport Kernel, occupancy, total_sgprs
from gcnback._core.target.model.costs cimport Pipe
from gcnback._core.target.processor cimport Target

cdef struct Estimation:
    Arena arena
    Target target
    const uint32_t* words
    uint32_t count
    uint32_t waves
    Vec[CodeLoop*] loops
    LoopTime* times


cdef void estimate(Estimation* e) noexcept nogil:
    find_code_loops(&e.arena, &e.target, e.words, e.count, &e.loops)
    e.times = e.arena.make[LoopTime](e.loops.size)
    time_code_loops(&e.arena, &e.target, e.loops.items, e.loops.size, e.waves, e.times)


cdef tuple loop_row(CodeLoop* loop, const LoopTime* time):
    work = {
        "matrix": time.work[<int>Pipe.MATRIX_PIPE],
        "vector": time.work[<int>Pipe.VECTOR_PIPE],
        "transcendental": time.work[<int>Pipe.TRANSCENDENTAL_PIPE],
        "scalar": time.work[<int>Pipe.SCALAR_PIPE],
        "lds": time.work[<int>Pipe.LDS_PIPE],
        "memory": time.work[<int>Pipe.VECTOR_MEMORY_PIPE],
        "scalar_memory": time.work[<int>Pipe.SCALAR_MEMORY_PIPE],
    }
    indices = [loop.body[i].index for i in range(loop.body.size)]
    return loop.body[0].offset, loop.depth, indices, time.shared, time.alone, work


def loop_rows(bytes code not None, bytes processor not None, int wave_size, uint32_t waves):
    """Of the code of one function."""
    cdef Estimation e
    cdef Failure failure
    memset(<void*>&e, 0, sizeof(e))
    describe_target(&e.target, processor, b"+wavefrontsize%d" % wave_size)
    e.words, e.count, e.waves = <const uint32_t*><const char*>code, len(code) // 4, max(waves, 1U)
    try:
        with nogil:
            failure = guarded[Estimation](estimate, &e)
        if failure.status == Status.OUT_OF_MEMORY:
            raise MemoryError
        if failure.status != Status.SUCCEEDED:
            raise ValueError(failure.message().decode())
        return [loop_row(e.loops[i], &e.times[i]) for i in range(e.loops.size)]
    finally:
        e.arena.release()


def waves_for(
    bytes processor not None, bytes features not None, uint32_t vgprs, uint32_t sgprs, uint32_t lds,
    uint32_t workgroup_size,
):
    """The occupancy of a kernel. Its counts of registers are totals, as metadata states them."""
    cdef Target target
    cdef Kernel kernel
    describe_target(&target, processor, features)
    memset(&kernel, 0, sizeof(kernel))
    kernel.usage.vgprs, kernel.usage.lds_bytes = vgprs, lds
    kernel.attributes.max_workgroup_size = workgroup_size
    kernel.usage.sgprs = sgprs
    kernel.usage.sgprs -= min(sgprs, total_sgprs(&kernel, &target) - sgprs)  # the special ones
    return occupancy(&kernel, &target)
