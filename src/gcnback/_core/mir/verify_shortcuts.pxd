"""Recomputes the facts that passes keep to save work, and requires that they still hold."""
from gcnback._core.mir.verifier cimport MirVerifier

cdef extern void verify_shortcuts(MirVerifier* verifier) noexcept nogil
