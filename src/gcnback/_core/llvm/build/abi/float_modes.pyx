"""The hardware sets the mode when a wave starts, and no call changes it.

So a function that states no mode runs in that of its callers, and one that states a mode can be
reached only from entry points that have it.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.node cimport Op
from gcnback._core.llvm.build.attributes cimport UNSTATED_NUMBER, stated_number
from gcnback._core.llvm.build.names cimport is_named
from gcnback._core.llvm.build.vocabulary cimport Convention, Key
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported

# These are the bits of Function.float_mode.
cdef enum:
    FLUSHES_F32 = 1, FLUSHES_F16_F64 = 2, IGNORES_IEEE = 4, CLAMPS_TO_NAN = 8


cdef bint is_flushing(const Name* mode) noexcept nogil:
    return (
        is_named(mode, "preserve-sign") or is_named(mode, "positive-zero")
        or is_named(mode, "preservesign") or is_named(mode, "positivezero")
    )


cdef Denormals denormal_mode(Name results, Name operands) noexcept nogil:
    """Results only may be flushed, while operands must be."""
    if is_flushing(&operands):
        return Denormals.FLUSHED if is_flushing(&results) else Denormals.OPERANDS_FLUSHED
    return Denormals.DYNAMIC_DENORMALS if is_named(&operands, "dynamic") else Denormals.KEPT


cdef void state(Function* function, uint32_t bit, bint is_set) noexcept nogil:
    function.stated_mode |= bit
    function.float_mode |= bit if is_set else 0


cdef bint flushes(Builder* b, Function* function, uint32_t bit, Denormals mode) noexcept nogil:
    if mode == Denormals.OPERANDS_FLUSHED and function.is_kernel:
        unsupported(function.position, b.arena.format(
            "'@%s' flushes denormal operands but not results, which is not supported",
            function.dag.name,
        ))
    if mode != Denormals.UNSTATED and mode != Denormals.DYNAMIC_DENORMALS:
        state(function, bit, mode != Denormals.KEPT)
    return mode == Denormals.FLUSHED


cdef bint is_off(Builder* b, Function* function, uint32_t bit, Key key, bint usual) noexcept nogil:
    number = stated_number(b, function, key, UNSTATED_NUMBER)
    if number != <uint32_t>UNSTATED_NUMBER:
        state(function, bit, number == 0)
    elif usual:
        function.float_mode |= bit
    return function.float_mode & bit != 0


cdef void apply_float_mode(
    Builder* b, Function* function, KernelAttributes* attributes
) noexcept nogil:
    stated = &function.attributes
    cdef bint is_shader = function.is_kernel and function.convention != Convention.AMDGPU_KERNEL
    cdef Denormals single = stated.f32_denormals or stated.denormals
    attributes.flushes_f32 = flushes(b, function, FLUSHES_F32, single)
    attributes.flushes_f16_f64 = flushes(b, function, FLUSHES_F16_F64, stated.denormals)
    attributes.ignores_ieee = is_off(b, function, IGNORES_IEEE, Key.AMDGPU_IEEE, is_shader)
    attributes.clamps_to_nan = is_off(b, function, CLAMPS_TO_NAN, Key.AMDGPU_DX10_CLAMP, False)


# Callees

# A search of the calls from all the entry points that have one mode.
cdef struct Search:
    Builder* b
    uint32_t mode
    uint8_t* is_reached  # There is one for each function.
    Vec[Function*] work
    bint has_called_indirectly


cdef void reach(Search* s, Function* function) noexcept nogil:
    if s.is_reached[function.index]:
        return
    if (function.float_mode ^ s.mode) & function.stated_mode:
        unsupported(function.position, s.b.arena.format(
            "'@%s' states another float mode than an entry point that reaches it, and a call "
            "cannot change the mode", function.dag.name,
        ))
    s.is_reached[function.index] = True
    s.work.push(s.b.arena, function)


cdef void reach_callees(Search* s, Function* caller) noexcept nogil:
    for block in caller.dag.blocks:
        for n in block.body:
            if n.op == Op.CALL:
                reach(s, s.b.functions[n.imm])
            elif n.op == Op.CALL_INDIRECT and not s.has_called_indirectly:
                s.has_called_indirectly = True
                for function in s.b.functions:
                    if function.dag.address_taken:
                        reach(s, function)


cdef bint any_disagrees(Builder* b, uint32_t mode) noexcept nogil:
    for function in b.functions:
        if not function.is_kernel and (function.float_mode ^ mode) & function.stated_mode:
            return True
    return False


cdef void search_from_entry_points(Builder* b, uint32_t mode) noexcept nogil:
    cdef Search* s = b.arena.make[Search]()
    s.b, s.mode, s.is_reached = b, mode, b.arena.make[uint8_t](b.functions.size)
    for function in b.functions:
        if function.is_kernel and function.float_mode == mode:
            reach(s, function)
    while s.work.size:
        reach_callees(s, s.work.pop())


cdef void check_float_modes(Builder* b) noexcept nogil:
    cdef uint32_t checked = 0
    for function in b.functions:
        if function.is_kernel and not checked >> function.float_mode & 1:
            checked |= 1 << function.float_mode
            if any_disagrees(b, function.float_mode):
                search_from_entry_points(b, function.float_mode)
