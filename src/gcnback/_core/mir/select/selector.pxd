"""Instruction selection: from a legal DAG to MIR that has only its logical CFG."""
from gcnback._core.dag.node cimport Dag
from gcnback._core.mir.ir cimport Function

# A masked branch ends in p_set_exec, and a lane-mask phi at a parked block is a p_phi:
# `structurize` finishes both.
cdef extern int select_instructions(Dag* dag, Function* function) noexcept nogil
