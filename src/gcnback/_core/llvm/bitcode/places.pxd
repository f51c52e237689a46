"""Bitcode has no lines, so a position stands for a global, or for the module as a whole."""
from libc.stdint cimport uint32_t

cdef struct Place:
    uint32_t position
    const char* name
