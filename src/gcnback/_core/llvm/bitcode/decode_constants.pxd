"""Lists constants, and builds each where it is used."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Cursor
from gcnback._core.llvm.bitcode.codes cimport ConstantCode
from gcnback._core.llvm.bitcode.state cimport Constant, Decoder, constant_at
from gcnback._core.llvm.build.state cimport Index, Symbol, Type, Value, is_scalar
from gcnback._core.llvm.build.variables cimport Variable

cdef extern void list_constants(Decoder* d, Cursor block) noexcept nogil
# This gives their types to the constants from that number on.
cdef extern void bind_constants(Decoder* d, uint32_t first) noexcept nogil
# This is the slow path of `constant_value`.
cdef extern void build_listed_constant(Decoder* d, Constant* constant) noexcept nogil
cdef extern Index constant_index(Decoder* d, uint64_t number) noexcept nogil
# This writes the constant, which must be of the type, at that offset of the variable.
cdef extern void decode_initializer(
    Decoder* d, Variable* variable, uint64_t number, Type* type, uint64_t offset
) noexcept nogil
# This looks through casts and offsets. It gives NULL if no global is behind them.
cdef extern Symbol* underlying_global(Decoder* d, uint64_t number) noexcept nogil


cdef inline Value constant_value(Decoder* d, uint64_t number) noexcept nogil:
    constant = constant_at(d, number)
    if constant.built_in != d.b.dag:
        build_listed_constant(d, constant)
    return Value(constant.type, constant.parts)


cdef inline bint is_undefined(const Constant* constant) noexcept nogil:
    return constant.record.code in (ConstantCode.UNDEF_CONSTANT, ConstantCode.POISON_CONSTANT)


cdef inline bint is_zero(const Constant* constant) noexcept nogil:
    return constant.record.code == ConstantCode.ZERO_CONSTANT


cdef inline bint is_number(const Constant* constant) noexcept nogil:
    """If so, it is a scalar, and `bits` holds all of it."""
    return is_scalar(constant.type) and constant.type.bits <= 64 and constant.record.code in (
        ConstantCode.ZERO_CONSTANT, ConstantCode.INTEGER_CONSTANT, ConstantCode.FLOAT_CONSTANT
    )
