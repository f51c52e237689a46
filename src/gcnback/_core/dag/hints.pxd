"""Promises in the IR's metadata about where memory lies. They are further bits of access.flags."""

cdef enum MemoryHint:
    ON_DEVICE = 16  # no atomic has to cross the bus: it is not remote, or not fine-grained
