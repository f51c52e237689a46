"""An intrinsic is lowered where it is called, so no pass ever sees one.

What to do stands in the rows of tables/*.table, whose syntax general.table explains. From them,
tools/generators/reader.py writes `lower_by_row`: a switch that checks the ranges of a row's
immediates, and then calls the function or the mechanism that the row names.
"""
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.constants cimport fill_blank
from gcnback._core.llvm.build.state cimport Builder, Call, Value
from gcnback._core.llvm.build.types cimport count_parts
from gcnback._core.llvm.intrinsics.lacks cimport Lack, catch_lack
from gcnback._core.llvm.intrinsics.signatures cimport (
    INTRINSICS, check_availability, check_signature,
)
from gcnback._core.module.module cimport Assembly

include "lowerings.pxi"

cdef struct Lowering:
    Builder* b
    int row
    Call* call
    Node** out


cdef void check_and_lower(Lowering* work) noexcept nogil:
    check_availability(work.b, work.row, work.call)
    check_signature(work.b, &INTRINSICS[work.row], work.call)
    count_parts(work.b, work.call.overloaded.parts)
    lower_by_row(work.b, work.row, work.call, work.out)


cdef void emit_error(Builder* b, Lack lack) noexcept nogil:
    """It is the assembler's `.error`, which stops the compile only if it reaches selection."""
    cdef Assembly* assembly = b.arena.make[Assembly]()
    assembly.text = b.arena.format('.error "%s"', lack.message)
    assembly.position, assembly.has_side_effects = lack.position, True
    emit(b, Op.INLINE_ASM, 0, 0, NULL).imm = b.module.assemblies.size
    b.module.assemblies.push(b.arena, assembly[0])


cdef void lower_intrinsic(Builder* b, int row, Call* call, Node** out) noexcept nogil:
    """Libraries hold code for every processor, behind branches on constants."""
    cdef Lowering work = Lowering(b, row, call, out)
    cdef Lack lack = catch_lack[Lowering](check_and_lower, &work)
    if lack.message != NULL:
        emit_error(b, lack)
        if out != NULL:
            fill_blank(b, Value(call.result, out), False)
