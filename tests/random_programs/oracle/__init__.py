"""An interpreter of the IR that random programs are written in, for whole workgroups at once.

A value is an array of bit patterns with a column for each lane, or one column if all agree. A
vector has a row for each element. The patterns are uint64, or Python's integers above 64 bits.
It shares no code with the compiler or the simulator.
"""

from tests.random_programs.oracle.machine import Machine, Undefined

__all__ = ["Machine", "Undefined"]
