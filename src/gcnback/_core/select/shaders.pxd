"""A shader's arguments and results, and the instructions that only graphics stages have."""
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

cdef int select_shader_inputs(Selector* s, Vec[Node*] order) except -1 nogil
cdef int select_graphics(Selector* s, Node* n) except -1 nogil


cdef inline bint is_graphics(const Selector* s, Op op) noexcept nogil:
    if op == Op.RETURN:
        return s.dag.kernel.returns_values
    return op in (Op.EXPORT, Op.INTERPOLATE, Op.QUAD_INTERPOLATE, Op.GDS, Op.OPAQUE)
