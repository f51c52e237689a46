from libc.stdint cimport int64_t
from libc.string cimport strlen, strncmp

from gcnback._core.dag.builder cimport leaf
from gcnback._core.dag.node cimport ONLY_LDS, Op
from gcnback._core.llvm.build.blocks cimport emit
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.llvm.text.lexer cimport seek
from gcnback._core.llvm.text.parse_metadata cimport enter_tuple
from gcnback._core.support.bits cimport signed_value
from gcnback._core.support.errors cimport unsupported


cdef void half_barrier(Reader* r, int part, Call* call, Node** out) noexcept nogil:
    cdef int64_t number = signed_value(operand(call, 0).imm, operand(call, 0).bits)
    if not -16 <= number <= 64:  # the instruction takes only an inline constant
        unsupported(r.dag.position, r.arena.format("barrier number %lld", <long long>number))
    emit(r, Op.BARRIER, 0, 0, NULL).imm = part | (number & 0xFFFF) << 16


cdef void wave_id(Reader* r, int _, Call* call, Node** out) noexcept nogil:
    out[0] = leaf(r.dag, Op.WAVE_ID, 32, 0)


cdef int fenced_memory(Reader* r) noexcept nogil:
    """Any other note is passed over, which leaves the fence as strong as it can be."""
    cdef const char* local = '!"amdgpu-synchronize-as", !"local"}'
    cdef const char* resume = r.start
    if r.mmra == NULL:
        return 0
    enter_tuple(r, r.mmra)
    cdef bint is_local = strncmp(r.start, local, strlen(local)) == 0
    seek(r, resume)
    return ONLY_LDS if is_local else 0
