"""The rules that concern one instruction by itself."""
from gcnback._core.mir.ir cimport Instr
from gcnback._core.mir.verifier cimport MirVerifier

cdef extern void verify_instr(MirVerifier* verifier, const Instr* instr) noexcept nogil
