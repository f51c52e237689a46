"""The hardware registers that a program may name: clocks, the float mode, exec and others."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void count_cycles(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void tell_time(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void set_register(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void read_rounding(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void change_rounding(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void narrow_as_stated(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void read_float_mode(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void change_float_mode(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void read_environment(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void change_environment(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void read_named_register(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void write_named_register(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void exiting_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil
