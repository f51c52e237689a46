from gcnback._core.dag.builder cimport constant, extract, icmp, leaf
from gcnback._core.dag.node cimport EQ, Node, Op
from gcnback._core.llvm.build.abi.arguments cimport hidden_arguments
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.target.processor cimport Feature, has


cdef void launch_input(Builder* b, int input, Call* call, Node** out) noexcept nogil:
    out[0] = leaf(b.dag, Op.INPUT, call.result.bits, input)


cdef void implicit_arguments(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = hidden_arguments(b)


cdef void lanes_in_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = constant(b.dag, 32, b.dag.target.wave_size)


cdef void is_in_aperture(Builder* b, int space, Call* call, Node** out) noexcept nogil:
    if not has(b.dag.target, Feature.FLAT_ADDRESSES):
        out[0] = constant(b.dag, 1, 0)
        return
    aperture = leaf(b.dag, Op.APERTURE, 32, space)
    out[0] = icmp(b.dag, EQ, extract(b.dag, operand(call, 0), 32, 32), aperture)
