"""What the passes that remove loads have in common."""
from gcnback._core.dag.builder cimport replace, resize
from gcnback._core.dag.node cimport SIGN_EXTENDS, Dag, Node, Op


cdef inline void replace_load(Dag* dag, Node* load, Node* bytes) noexcept nogil:
    """Extends the bytes that it would read, as the load does."""
    extension = Op.SEXT if load.access.flags & SIGN_EXTENDS else Op.ZEXT
    replace(dag, load, resize(dag, extension, load.bits, bytes))
