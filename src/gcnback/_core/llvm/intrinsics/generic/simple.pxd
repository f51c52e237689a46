"""Hints, and the intrinsics that stand for what the builder has already."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void first_operand(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void constant_result(Builder* b, int value, Call* call, Node** out) noexcept nogil
cdef extern void bare_effect(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void unknown_size(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void as_cast(Builder* b, int kind, Call* call, Node** out) noexcept nogil
cdef extern void as_atomicrmw(Builder* b, int kind, Call* call, Node** out) noexcept nogil
cdef extern void stack_top(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void reset_stack(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void as_relaxed_update(Builder* b, int kind, Call* call, Node** out) noexcept nogil
cdef extern void as_comparison(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void any_value(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void kept_apart(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void return_address(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void debug_trap(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void load_relative(Builder* b, int _, Call* call, Node** out) noexcept nogil
