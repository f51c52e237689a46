from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport expect_nodes
from gcnback._core.dag.cfg cimport analyze, drop_successor
from gcnback._core.dag.node cimport Op, arg
from gcnback._core.llvm.build.abi.arguments cimport (
    find_result_address, find_variadic_arguments, parameter_value,
)
from gcnback._core.llvm.build.abi.opencl cimport describe_arguments
from gcnback._core.llvm.build.abi.shaders cimport settle_pixel_inputs
from gcnback._core.llvm.build.attributes cimport apply_attributes
from gcnback._core.llvm.build.body.control cimport label_of, link_phis
from gcnback._core.llvm.build.body.locals cimport (
    check_dominance, check_forward_uses, define_local, redefined, replace_stand_ins,
)
from gcnback._core.llvm.build.body.memory cimport place_late_allocas
from gcnback._core.llvm.build.body.promises cimport assume_below
from gcnback._core.llvm.build.metadata cimport apply_loop_hints
from gcnback._core.llvm.build.state cimport Builder, Function, Kind, Local, Parameter, Value
from gcnback._core.llvm.build.vocabulary cimport Convention
from gcnback._core.llvm.intrinsics.amdgcn.chains cimport choose_vgpr_block
from gcnback._core.module.sites cimport describes_code


cdef void begin_body(Builder* b, Function* function, uint32_t expected_nodes) noexcept nogil:
    b.function, b.source, b.dag = function, function.source, function.dag
    apply_attributes(b, function)
    if function.is_kernel:
        choose_vgpr_block(b, function)
    expect_nodes(b.dag, expected_nodes)
    b.labels.size = b.owners.size = b.distant_uses.size = b.late_allocas.size = 0
    b.arguments.size = b.phis.size = b.incoming.size = 0
    b.entry = NULL
    b.label = NULL
    b.has_folded_load, b.has_lines = False, describes_code(function.subprogram)
    b.dag.symbol.subprogram = function.subprogram if b.has_lines else NULL
    find_result_address(b)


cdef void define_parameter(Builder* b, const Parameter* parameter, Local* local) noexcept nogil:
    begin_instruction(b, parameter.position)
    define_local(b, local, Value(parameter.type, parameter_value(b, parameter)), parameter.position)
    b.arguments.push(b.arena, local)


cdef void begin_label(Builder* b, Local* local, uint32_t position) noexcept nogil:
    b.dag.position = position
    b.label = label_of(b, local, position)
    if b.label.defined:
        redefined(b, local, position)
    b.label.defined, b.block = True, b.label.block
    b.block.position = position
    if b.entry == NULL:
        b.entry = b.label
        find_variadic_arguments(b)
        for argument in b.arguments:
            argument.home = b.entry
        assume_argument_ranges(b)


cdef void assume_argument_ranges(Builder* b) noexcept nogil:
    """A function may be passed poison for a value that its caller has other uses for."""
    cdef uint32_t i
    for i in range(b.arguments.size if b.function.is_kernel else 0):
        if b.function.parameters[i].limit and b.arguments[i].type.kind == Kind.INTEGER:
            assume_below(b, b.arguments[i].parts[0], b.function.parameters[i].limit)


cdef void fold_branches(Builder* b) noexcept nogil:
    """The side that is not taken may be for another processor, and level 0 would keep it."""
    for block in b.dag.blocks:
        last = block.body.last
        if last.op == Op.BRANCH and arg(last, 0).op == Op.CONST:
            drop_successor(b.dag, block, block.succs[arg(last, 0).imm])
    analyze(b.dag)


cdef void finish_body(Builder* b) noexcept nogil:
    check_forward_uses(b)
    link_phis(b)
    analyze(b.dag)
    check_dominance(b)
    apply_loop_hints(b)
    place_late_allocas(b)
    replace_stand_ins(b)
    if b.has_folded_load:
        fold_branches(b)
    if b.function.convention == Convention.AMDGPU_KERNEL:
        describe_arguments(b, b.function)
    if b.function.convention == Convention.AMDGPU_PS:
        settle_pixel_inputs(b, b.function)
