from gcnback._core.dag.immediates cimport cast_source
from gcnback._core.dag.node cimport Op, arg
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport cast_space
from gcnback._core.llvm.build.state cimport Kind
from gcnback._core.target.abi.kernel cimport Space


cdef void mark_lifetime(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """Before LLVM 22, a size precedes the pointer. Only the lifetimes of stack objects matter."""
    if call.arity == 0:
        return
    pointer = call.operands[call.arity - 1].value
    if pointer.type.kind != Kind.POINTER or pointer.type.space not in (Space.FLAT, Space.PRIVATE):
        return
    address = pointer.parts[0]
    if address.op == Op.SPACE_CAST and cast_source(address) == Space.PRIVATE:
        address = arg(address, 0)
    else:
        address = cast_space(b, address, pointer.type.space, Space.PRIVATE)
    emit(b, <Op>op, 0, 1, &address)
