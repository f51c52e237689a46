from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport constant, extract, icmp, leaf
from gcnback._core.dag.node cimport EQ, Node, Op
from gcnback._core.llvm.build.abi.arguments cimport hidden_arguments
from gcnback._core.llvm.build.names cimport Name, hashed
from gcnback._core.llvm.build.state cimport Builder, Call, Symbol, c_string
from gcnback._core.llvm.build.symbol_table cimport entry_for
from gcnback._core.llvm.intrinsics.signatures cimport operand, require_fit
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport Linkage
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Abi, Space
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


cdef uint32_t add_unsized(Builder* b, const char* name, Space space) noexcept nogil:
    """Gives the index of a new variable that has only an address."""
    cdef Global* variable = b.arena.make[Global]()
    variable.symbol.name, variable.symbol.position = name, b.dag.position
    variable.space, variable.alignment = space, 1
    b.module.globals.push(b.arena, variable[0])
    return b.module.globals.size - 1


cdef void static_lds_size(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """That is where dynamic LDS starts."""
    b.has_lds = True
    out[0] = leaf(b.dag, Op.ADDRESS, 32, add_unsized(b, "llvm.amdgcn.groupstaticsize", Space.LDS))


cdef void relocated_constant(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """It is the value of an undefined symbol, which the driver fills in."""
    stated = &call.operands[0]
    require_fit(b, call, stated.value.type == b.metadata_type and stated.text.length)
    if b.module.abi == Abi.HSA and not b.module.options.relocatable:
        unsupported(b.dag.position, "an HSA loader cannot fill in 'llvm.amdgcn.reloc.constant'")
    cdef Name name = hashed(stated.text.text, stated.text.length)
    symbol = <Symbol*>entry_for(b.arena, &b.relocated_constants, &name, sizeof(Symbol))
    if not symbol.variable:
        symbol.variable = add_unsized(b, c_string(b, &name), Space.GLOBAL) + 1
        variable = &b.module.globals[symbol.variable - 1]
        variable.is_external, variable.symbol.linkage = True, Linkage.EXTERNAL
    out[0] = leaf(b.dag, Op.ADDRESS, 32, symbol.variable - 1)
