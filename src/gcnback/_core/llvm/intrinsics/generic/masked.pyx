from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport append_arg, constant, new_phi, select
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.node cimport Access, Node
from gcnback._core.llvm.build.body.blocks cimport add_block
from gcnback._core.llvm.build.body.memory cimport begin_access, load_at, step_pointer, store_at
from gcnback._core.llvm.build.constants cimport fill_blank
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Value, is_pointer, lanes_of
from gcnback._core.llvm.build.types cimport count_parts, new_value, spell
from gcnback._core.llvm.intrinsics.generic.vectors cimport is_enabled
from gcnback._core.llvm.intrinsics.signatures cimport require_fit
from gcnback._core.support.bits cimport is_power_of_two, trailing_zeros
from gcnback._core.support.errors cimport unsupported

cdef enum:
    WIDEST_ELEMENT = 1024

cdef struct Masked:
    Value data  # what is stored, or what a load gives where the mask is off
    Value pointers  # one, or one for each element
    Value mask
    uint32_t alignment
    bint is_store
    bint is_packed


cdef Masked take_pointers(const Call* call, bint is_store, Value data, Value mask) noexcept nogil:
    pointers = &call.operands[1 if is_store else 0]
    return Masked(
        data, pointers.value, mask, max(pointers.attributes.alignment, 1U), is_store, False
    )


cdef void masked_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil:
    require_fit(b, call, call.arity == 3 or call.arity == 4)
    data = call.operands[0 if is_store else call.arity - 1].value
    m = take_pointers(call, is_store, data, call.operands[call.arity - 2 + is_store].value)
    if call.arity == 4:
        stated = &call.operands[1 + is_store]
        require_fit(b, call, stated.is_literal and stated.value.type == b.integers[32])
        m.alignment = max(<uint32_t>stated.value.parts[0].imm, 1U)
    access_elements(b, call, &m, out)


cdef void packed_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil:
    data = call.operands[0 if is_store else 2].value
    m = take_pointers(call, is_store, data, call.operands[1 + is_store].value)
    m.is_packed = True
    access_elements(b, call, &m, out)


cdef void predicated_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil:
    cdef Value data = call.operands[0].value if is_store else Value(call.result, out)
    cdef uint32_t i
    m = take_pointers(call, is_store, data, call.operands[1 + is_store].value)
    check_types(b, call, &m)
    if not is_store:
        fill_blank(b, data, False)
    m.mask = new_value(b, m.mask.type)
    for i in range(data.type.parts):
        m.mask.parts[i] = is_enabled(b, call, 1 + is_store, i)
    access_elements(b, call, &m, out)


cdef void check_types(Builder* b, const Call* call, const Masked* m) noexcept nogil:
    require_fit(b, call, (
        m.data.type.kind == Kind.VECTOR and is_power_of_two(m.alignment)
        and call.result == (b.void_type if m.is_store else m.data.type)
        and m.mask.type.scalar == b.integers[1] and lanes_of(m.mask.type) == m.data.type.count
        and is_pointer(m.pointers.type) and lanes_of(m.pointers.type) in (0, m.data.type.count)
    ))
    if m.data.type.scalar.bits % 8 or m.data.type.scalar.bits > WIDEST_ELEMENT:
        unsupported(b.dag.position, b.arena.format(
            "a masked access of %s is not supported", spell(b, m.data.type)
        ))


cdef void access_elements(Builder* b, const Call* call, const Masked* m, Node** out) noexcept nogil:
    cdef Access access = Access(0, 0, 0, 0, 0, 0, 0)
    cdef uint32_t size = m.data.type.scalar.bits // 8, offset = 0, i
    check_types(b, call, m)
    begin_access(b, &access, m.pointers.type.scalar, m.alignment)
    count_parts(b, 4 * m.data.type.parts)
    address = m.pointers.parts[0]
    for i in range(m.data.type.parts):
        if lanes_of(m.pointers.type):
            address = m.pointers.parts[i]
        elif not m.is_packed:
            offset = i * size
        elif i:
            step = constant(b.dag, 32, size)
            step = select(b.dag, m.mask.parts[i - 1], step, constant(b.dag, 32, 0))
            address = step_pointer(b, address, step)
            access.align_log2 = min(<uint32_t>access.align_log2, trailing_zeros(size))
        value = access_element(b, m, i, address, offset, access)
        if not m.is_store:
            out[i] = value


cdef Node* access_element(
    Builder* b, const Masked* m, uint32_t index, Node* address, uint32_t offset, Access access
) noexcept nogil:
    cdef Node* data = m.data.parts[index]
    cdef Node* phi = NULL
    taken, done = add_block(b, b.label), add_block(b, b.label)
    branch(b.dag, b.block, m.mask.parts[index], taken, done)
    b.block = taken
    if m.is_store:
        store_at(b, address, offset, data, access)
    else:
        phi = new_phi(b.dag, done, data.bits)
        append_arg(b.dag, phi, data)
        append_arg(b.dag, phi, load_at(b, address, offset, data.bits // 8, access))
    jump(b.dag, taken, done)
    b.block = done
    return phi
