from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport append_arg, new_phi
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.node cimport Access, Node
from gcnback._core.llvm.build.body.blocks cimport add_block
from gcnback._core.llvm.build.body.memory cimport begin_access, check_writable, load_at, store_at
from gcnback._core.llvm.build.state cimport (
    Builder, Call, Kind, Operand, Value, is_pointer, lanes_of, shown,
)
from gcnback._core.llvm.build.types cimport count_parts, spell
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.errors cimport invalid, unsupported

cdef struct Masked:
    Value data  # what is stored, or what a load gives where the mask is off
    Value pointers  # one, or one for each element
    Value mask
    uint32_t alignment


cdef bint match_operands(Builder* b, bint is_store, const Call* call, Masked* m) noexcept nogil:
    if call.arity != 3 and call.arity != 4:
        return False
    cdef const Operand* pointers = &call.operands[1 if is_store else 0]
    m.pointers, m.alignment = pointers.value, max(pointers.attributes.alignment, 1U)
    m.data = call.operands[0 if is_store else call.arity - 1].value
    m.mask = call.operands[call.arity - (1 if is_store else 2)].value
    if call.arity == 4:
        if not pointers[1].is_literal or pointers[1].value.type != b.integers[32]:
            return False
        m.alignment = max(<uint32_t>pointers[1].value.parts[0].imm, 1U)
    return (
        m.data.type.kind == Kind.VECTOR and is_power_of_two(m.alignment)
        and call.result == (b.void_type if is_store else m.data.type)
        and m.mask.type.scalar == b.integers[1] and lanes_of(m.mask.type) == m.data.type.count
        and is_pointer(m.pointers.type) and lanes_of(m.pointers.type) in (0, m.data.type.count)
    )


cdef void masked_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil:
    cdef Masked m
    cdef Access access = Access(0, 0, 0, 0, 0, 0, 0)
    cdef uint32_t i
    if not match_operands(b, is_store, call, &m):
        invalid(b.dag.position, b.arena.format(
            "these operands do not fit '%s'", shown(b, &call.callee.name)
        ))
    if m.data.type.scalar.bits % 8 or m.data.type.scalar.bits > 64:
        unsupported(b.dag.position, b.arena.format(
            "a masked access of %s is not supported", spell(b, m.data.type)
        ))
    if is_store:
        check_writable(b, m.pointers.type.scalar)
    begin_access(b, &access, m.pointers.type.scalar, m.alignment)
    count_parts(b, 4 * m.data.type.parts)
    for i in range(m.data.type.parts):
        value = access_element(b, &m, i, is_store, access)
        if not is_store:
            out[i] = value


cdef Node* access_element(
    Builder* b, const Masked* m, uint32_t index, bint is_store, Access access
) noexcept nogil:
    cdef Node* data = m.data.parts[index]
    cdef bint is_scattered = lanes_of(m.pointers.type) != 0
    cdef Node* address = m.pointers.parts[index if is_scattered else 0]
    cdef uint32_t offset = 0 if is_scattered else index * data.bits // 8
    cdef Node* phi = NULL
    taken, done = add_block(b, b.label), add_block(b, b.label)
    branch(b.dag, b.block, m.mask.parts[index], taken, done)
    b.block = taken
    if is_store:
        store_at(b, address, offset, data, access)
    else:
        phi = new_phi(b.dag, done, data.bits)
        append_arg(b.dag, phi, data)
        append_arg(b.dag, phi, load_at(b, address, offset, data.bits // 8, access))
    jump(b.dag, taken, done)
    b.block = done
    return phi
