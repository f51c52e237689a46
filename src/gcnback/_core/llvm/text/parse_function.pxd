"""Parses the body of a function: its blocks, phis and terminators."""
from gcnback._core.llvm.build.state cimport Function
from gcnback._core.llvm.text.state cimport Parser

cdef extern void read_body(Parser* p, Function* function) noexcept nogil
