"""Branches within what one MIR instruction becomes: a waterfall loop, or inline assembly.

The blocks are not laid out yet, so a p_label stands for the start of a new one. A label follows
each such branch. Its target counts labels from its own piece: 0 is the start of that piece, 1 is
the label that follows, and -1 the one before. So the code can be moved and copied as it is.
"""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.code.function cimport Routine

cdef extern void add_label(Lowering* lowering) noexcept nogil
# After this, later passes see ordinary blocks and branches.
cdef extern void split_at_labels(Routine* routine) noexcept nogil
