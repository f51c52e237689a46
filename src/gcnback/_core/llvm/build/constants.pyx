from libc.stdint cimport uint32_t, uint64_t, uint8_t

from gcnback._core.dag.builder cimport constant, leaf, make, undef
from gcnback._core.dag.node cimport Node, NodePointer, Op
from gcnback._core.llvm.build.attributes cimport stated_number
from gcnback._core.llvm.build.body.scalars cimport cast_space
from gcnback._core.llvm.build.libraries cimport linked
from gcnback._core.llvm.build.link.imports cimport is_left_to_linker, reference_to
from gcnback._core.llvm.build.linkage cimport check_address, check_declared
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Kind, Mention, Symbol, Type, Value
from gcnback._core.llvm.build.types cimport member_part, member_type, pointer_type, spell
from gcnback._core.llvm.build.vocabulary cimport Key, StatedLinkage
from gcnback._core.module.symbols cimport SymbolKind
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    GDS_ALIGNMENT = 16  # No access needs more.


cdef Node* wide_constant(Builder* b, const Type* type, const uint64_t* words) noexcept nogil:
    cdef uint32_t count = (type.bits + 63) // 64, i
    cdef Node** pieces = b.arena.make[NodePointer](count)
    for i in range(count):
        pieces[i] = constant(b.dag, min(64U, type.bits - 64 * i), words[i])
    return make(b.dag, Op.CONCAT, type.bits, count, pieces, 0, 0)


cdef Node* global_address(Builder* b, Symbol* symbol, Type* type, uint32_t position) noexcept nogil:
    if b.in_initializer:
        b.source.mentions.push(b.arena, Mention(
            symbol, type, position, NULL, StatedLinkage.NO_STATED_LINKAGE, False
        ))
        return leaf(b.dag, Op.ADDRESS, type.bits, b.source.mentions.size - 1)
    symbol = linked(b, symbol)
    check_declared(b, symbol, position)
    check_address(b, symbol, type, position)
    reference = reference_to(b, symbol)
    if symbol.function != NULL:
        op = Op.FUNCTION_ADDRESS if reference.kind == SymbolKind.FUNCTION_SYMBOL else Op.ADDRESS
        return leaf(b.dag, op, 64, reference.index)
    if symbol.is_alias and is_left_to_linker(b, symbol):  # No pass expects two to be one.
        unsupported(position, "a relocatable object cannot use its own weak alias of a variable")
    cdef uint32_t space = b.module.globals[symbol.variable - 1].space
    if symbol.type.space == Space.REGION:
        return gds_address(b, symbol.variable - 1, position)
    if symbol.variable <= b.fixed_lds.size and b.fixed_lds[symbol.variable - 1]:
        return cast_space(b, fixed_address(b, symbol.variable - 1), space, type.space)
    address = leaf(b.dag, Op.ADDRESS, pointer_type(b, space).bits, reference.index)
    return cast_space(b, address, space, type.space)


cdef Node* fixed_address(Builder* b, uint32_t variable) noexcept nogil:
    """Whoever names the variable keeps all others out of LDS up to its end."""
    cdef uint32_t address = b.fixed_lds[variable] - 1
    cdef uint32_t* reserved = &b.lds_fixed_by_functions
    if b.dag.kernel != NULL:
        reserved = &b.dag.kernel.attributes.reserved_lds
    if address <= b.module.target.lds_limit:  # Named barriers lie beyond.
        reserved[0] = max(reserved[0], <uint32_t>(address + b.module.globals[variable].size))
    return constant(b.dag, 32, address)


cdef Node* gds_address(Builder* b, uint32_t variable, uint32_t position) noexcept nogil:
    """The variables follow what the entry point reserves."""
    if not b.function.is_kernel:
        unsupported(position, "only an entry point can name a variable in GDS")
    cdef uint32_t reserved = stated_number(b, b.function, Key.AMDGPU_GDS_SIZE, 0)
    reserved = align_up(reserved, GDS_ALIGNMENT)
    b.module.gds_bytes = max(b.module.gds_bytes, reserved + b.gds_variable_bytes)
    return constant(b.dag, 32, reserved + b.fixed_lds[variable] - 1)


cdef void fill_blank(Builder* b, Value value, bint is_zero) noexcept nogil:
    cdef const uint32_t* widths = value.type.widths
    cdef uint32_t i
    for i in range(value.type.parts):
        if i and widths[i] == widths[i - 1]:
            value.parts[i] = value.parts[i - 1]
        else:
            value.parts[i] = constant(b.dag, widths[i], 0) if is_zero else undef(b.dag, widths[i])


cdef void fill_splat(Value vector, Node* element) noexcept nogil:
    cdef uint32_t i
    for i in range(vector.type.parts):
        vector.parts[i] = element


cdef void fill_string(Builder* b, Value array, const Name* text) noexcept nogil:
    cdef uint32_t i
    for i in range(array.type.parts):
        array.parts[i] = constant(b.dag, 8, <uint8_t>text.text[i])


cdef void fill_element(Value whole, uint32_t index, Value element) noexcept nogil:
    cdef Node** parts = whole.parts + member_part(whole.type, index)
    cdef uint32_t i
    for i in range(element.type.parts):
        parts[i] = element.parts[i]


cdef void check_string(
    Builder* b, const Type* type, const Name* text, uint32_t position
) noexcept nogil:
    if type.kind != Kind.ARRAY or type.element != b.integers[8] or type.count != text.length:
        invalid(position, b.arena.format(
            "this string has type [%u x i8], but is used as %s", text.length, spell(b, type)
        ))


cdef void check_element(
    Builder* b, const Type* whole, uint32_t index, const Type* element, uint32_t position
) noexcept nogil:
    if element != member_type(whole, index):
        invalid(position, b.arena.format(
            "element %u of %s cannot be of type %s", index + 1, spell(b, whole), spell(b, element)
        ))


cdef void check_constant(
    Builder* b, Value value, const Type* type, uint32_t position
) noexcept nogil:
    if value.type != type:
        invalid(position, b.arena.format(
            "this constant has type %s, but is used as %s", spell(b, value.type), spell(b, type)
        ))
