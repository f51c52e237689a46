from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strlen

from gcnback._core.llvm.build.names cimport (
    Name, Word, hashed, is_digit, is_named, look_up, starts_with,
)
from gcnback._core.llvm.build.state cimport (
    Builder, Call, Kind, Operand, Symbol, Type, is_aggregate, is_float, is_integer, is_scalar,
    lanes_of, shown,
)
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.lacks cimport processor_lacks
from gcnback._core.support.bits cimport is_power_of_two, ones, trailing_zeros
from gcnback._core.support.errors cimport invalid, unsupported

include "availability.pxi"


# Names

cdef int row_named(const Name* name) noexcept nogil:
    if name.length > LONGEST_INTRINSIC:
        return -1
    cdef Name key = hashed(name.text, name.length)
    cdef const Word* word = look_up(&INTRINSIC_NAMES, &key)
    return -1 if word == NULL else word.value


cdef bint spells_a_type(const Name* word) noexcept nogil:
    """LLVM mangles types as f32, v2bf16 or p1, and tinygrad writes float."""
    if word.length > 1 and word.text[0] in b"fipv" and is_digit(word.text[1]):
        return True
    return (
        is_named(word, "bf16") or is_named(word, "half") or is_named(word, "bfloat")
        or is_named(word, "float") or is_named(word, "double") or starts_with(word, "sl_")
    )


cdef int row_of(Name name) noexcept nogil:
    """Takes suffixes off until a row matches: log.f32 is log, but log.clamp.f32 is not."""
    cdef bint only_types = True
    cdef Name suffix
    cdef int row
    while name.length:
        row = row_named(&name)
        if row >= 0 and (only_types or INTRINSICS[row].is_family):
            return row
        suffix = Name(name.text + name.length, 0, 0)
        while suffix.length < name.length and suffix.text[-1] != c'.':
            suffix.text, suffix.length = suffix.text - 1, suffix.length + 1
        only_types &= spells_a_type(&suffix)
        name.length -= min(name.length, suffix.length + 1)
    return -1


cdef bint was_experimental(const Name* name) noexcept nogil:
    """LLVM still reads the names that these had at first."""
    return starts_with(name, "experimental.vector.") or starts_with(name, "experimental.stepvector")


cdef bint is_for_another_target(const Name* name) noexcept nogil:
    return (
        starts_with(name, "nvvm.") or starts_with(name, "x86.") or starts_with(name, "aarch64.")
        or starts_with(name, "arm.") or starts_with(name, "riscv.") or starts_with(name, "ppc.")
        or starts_with(name, "wasm.") or starts_with(name, "spv.") or starts_with(name, "dx.")
    )


cdef void lacks_intrinsic(Builder* b, const Symbol* callee, uint32_t position) noexcept nogil:
    processor_lacks(position, b.arena.format(
        "%s lacks the intrinsic '%s'", b.module.target.name, shown(b, &callee.name)
    ))


cdef void check_availability(Builder* b, int row, const Call* call) noexcept nogil:
    if not is_available(b.module.target, row):
        lacks_intrinsic(b, call.callee, b.dag.position)


cdef int find_intrinsic(Builder* b, Symbol* callee, uint32_t position) noexcept nogil:
    if callee.intrinsic:
        return callee.intrinsic - 1
    cdef uint32_t prefix = strlen("llvm.")
    cdef Name name = Name(callee.name.text + prefix, callee.name.length - prefix, 0)
    cdef int row = row_of(name)
    if row < 0 and was_experimental(&name):
        prefix = strlen("experimental.")
        row = row_of(Name(name.text + prefix, name.length - prefix, 0))
    if row < 0 and is_for_another_target(&name):
        invalid(position, b.arena.format(
            "'%s' is an intrinsic of another target, not of AMD GPUs", shown(b, &callee.name)
        ))
    if row < 0 or INTRINSICS[row].is_refused and is_available(b.module.target, row):
        unsupported(position, b.arena.format(
            "the intrinsic '%s' is unknown or not supported", shown(b, &callee.name)
        ))
    if not is_available(b.module.target, row):
        b.dag.position = position  # The call becomes an error, which points at the name.
    callee.intrinsic = row + 1
    return row


# Types

cdef bint can_overload(int shape, const Type* type) noexcept nogil:
    if shape == Shape.INTEGERS:
        return is_integer(type)
    elif shape == Shape.FLOATS:
        return is_float(type)
    elif shape == Shape.INTEGER_VECTOR:
        return is_integer(type) and type.kind == Kind.VECTOR
    elif shape == Shape.FLOAT_VECTOR:
        return is_float(type) and type.kind == Kind.VECTOR
    elif shape == Shape.ONE_INTEGER:
        return type.kind == Kind.INTEGER
    elif shape == Shape.ONE_FLOAT:
        return type.kind == Kind.FLOAT
    elif shape == Shape.ANY_VECTOR:
        return type.kind == Kind.VECTOR
    return is_scalar(type.scalar)


cdef bint llvm_overloads(int shape, const Type* type) noexcept nogil:
    """Says whether the type is one that the shape lacks, but that LLVM's verifier allows."""
    if shape == Shape.ONE_INTEGER or shape == Shape.ONE_FLOAT:
        return not can_overload(shape, type) and (
            is_integer(type) if shape == Shape.ONE_INTEGER else is_float(type)
        )
    return shape == Shape.OVERLOADED and is_aggregate(type)


cdef bint is_exactly(int shape, uint32_t size, const Type* scalar) noexcept nogil:
    if shape == Shape.EXACT_POINTER:
        return scalar.kind == Kind.POINTER and scalar.space == size
    elif shape == Shape.EXACT_INTEGER:
        return scalar.kind == Kind.INTEGER and scalar.bits == size
    elif shape == Shape.EXACT_FLOAT:
        return scalar.kind == Kind.FLOAT and scalar.bits == size
    return scalar.kind == Kind.BFLOAT


cdef bint fits(Builder* b, int shape, const Type* type, const Type* overloaded) noexcept nogil:
    if shape <= Shape.OVERLOADED:
        return type == overloaded and can_overload(shape, type)
    if shape == Shape.ELEMENT:
        return type == overloaded.scalar
    elif shape == Shape.BOOLEANS:
        return type.scalar == b.integers[1] and lanes_of(type) == lanes_of(overloaded)
    elif shape == Shape.OTHER_INTEGERS:
        return is_integer(type) and lanes_of(type) == lanes_of(overloaded)
    elif shape == Shape.ANY_INTEGER:
        return type.kind == Kind.INTEGER
    elif shape == Shape.ANY_POINTER:
        return type.kind == Kind.POINTER
    elif shape == Shape.TOKEN:
        return type == b.token_type
    elif shape == Shape.ANY_TYPE:
        return True
    elif shape == Shape.NOTHING:
        return type == b.void_type
    return is_exactly(shape & 0xFF, shape >> 8 & 0xFF, type.scalar) and (
        lanes_of(type) == <uint32_t>shape >> 16
    )


cdef bint result_fits(Builder* b, const Intrinsic* row, const Call* call) noexcept nogil:
    cdef const Type* type = call.result
    if row.result_count == 1:
        return fits(b, row.results[0], type, call.overloaded)
    return (
        type.kind == Kind.STRUCT and type.count == 2
        and fits(b, row.results[0], type.members[0].type, call.overloaded)
        and fits(b, row.results[1], type.members[1].type, call.overloaded)
    )


cdef inline uint32_t stated_arity(const Intrinsic* row) noexcept nogil:
    """It does not count the `...`."""
    return row.arity - <bint>(row.arity != 0 and row.operands[row.arity - 1] == Shape.ANYTHING)


cdef void check_operands(Builder* b, const Intrinsic* row, Call* call) noexcept nogil:
    cdef const Operand* given
    cdef uint32_t arity = stated_arity(row), i
    cdef bint is_open = arity != row.arity
    if call.arity < arity - row.optional or call.arity > arity and not is_open:
        invalid(b.dag.position, b.arena.format(
            "'%s' takes %u operands, not %u",
            shown(b, &call.callee.name), arity, call.arity,
        ))
    if arity:
        arity = call.arity = min(call.arity, arity)
    for i in reversed(range(arity)):
        if row.operands[i] <= Shape.OVERLOADED:
            call.overloaded = call.operands[i].value.type
    for i in range(arity):
        given = &call.operands[i]
        if not fits(b, row.operands[i], given.value.type, call.overloaded):
            if llvm_overloads(row.operands[i], call.overloaded):
                refuse_overload(b, call, call.overloaded)
            invalid(given.position, b.arena.format(
                "operand %u of '%s' cannot be of type %s",
                i + 1, shown(b, &call.callee.name), spell(b, given.value.type),
            ))
        if row.immediates >> i & 1 and not given.is_literal:
            invalid(given.position, b.arena.format(
                "operand %u of '%s' must be a constant", i + 1, shown(b, &call.callee.name)
            ))


cdef inline bint has_immediates(const Intrinsic* row, const Call* call) noexcept nogil:
    cdef uint32_t left = row.immediates & ones(min(call.arity, row.arity))
    while left and call.operands[trailing_zeros(left)].is_literal:
        left &= left - 1
    return left == 0


cdef void check_signature(Builder* b, const Intrinsic* row, Call* call) noexcept nogil:
    cdef Symbol* callee = call.callee
    if callee.overloaded != NULL and has_immediates(row, call):
        call.overloaded = callee.overloaded
        call.arity = min(call.arity, stated_arity(row) or call.arity)
        return
    call.overloaded = call.result
    check_operands(b, row, call)
    if not result_fits(b, row, call):
        invalid(b.dag.position, b.arena.format(
            "'%s' does not return %s", shown(b, &call.callee.name), spell(b, call.result)
        ))
    cdef uint32_t bits = call.overloaded.scalar.bits
    if row.widths and not (is_power_of_two(bits) and bits & row.widths):
        refuse_overload(b, call, call.overloaded)
    if callee.function != NULL and not callee.function.type.is_variadic:  # Its calls are alike.
        callee.overloaded = call.overloaded


cdef void lacks_type(Builder* b, const Call* call, const Type* type) noexcept nogil:
    invalid(b.dag.position, b.arena.format(
        "'%s' does not exist for %s", shown(b, &call.callee.name), spell(b, type)
    ))


cdef void require_fit(Builder* b, const Call* call, bint do_fit) noexcept nogil:
    if not do_fit:
        invalid(b.dag.position, b.arena.format(
            "these operands do not fit '%s'", shown(b, &call.callee.name)
        ))


cdef void check_range(Builder* b, const Call* call, uint32_t index, uint64_t most) noexcept nogil:
    if operand(call, index).imm > most:
        invalid(call.operands[index].position, b.arena.format(
            "operand %u of '%s' must be from 0 to %llu",
            index + 1, shown(b, &call.callee.name), <unsigned long long>most,
        ))


cdef void refuse_overload(Builder* b, const Call* call, const Type* type) noexcept nogil:
    unsupported(b.dag.position, b.arena.format(
        "'%s' is not supported for %s", shown(b, &call.callee.name), spell(b, type)
    ))
