from libc.math cimport fabs, isnan
from libc.stdint cimport uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod, strtof
from libc.string cimport strncmp

from gcnback._core.llvm.build.names cimport Name, hex_digit, is_digit
from gcnback._core.llvm.build.state cimport Kind, Type, shown
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.text.lexer cimport expected
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.support.bits cimport as_f64, f64_bits, ones, sign_bit
from gcnback._core.support.errors cimport invalid
from gcnback._core.support.floats cimport float_pattern, float_value


cdef const uint64_t* wide_integer(Parser* p, const Type* type) noexcept nogil:
    cdef uint32_t count = (type.bits + 63) // 64, i
    cdef uint32_t* limbs = p.arena.make[uint32_t](2 * count)
    cdef uint64_t* words = p.arena.make[uint64_t](count)
    cdef const char* at = p.start + (not is_digit(p.start[0]))
    cdef uint64_t carry
    while at < p.cursor:
        carry = at[0] - c'0'
        for i in range(2 * count):
            carry += 10ULL * limbs[i]
            limbs[i], carry = <uint32_t>carry, carry >> 32
        at += 1
    if p.start[0] == c'-':
        carry = 1
        for i in range(2 * count):
            carry += <uint32_t>~limbs[i]
            limbs[i], carry = <uint32_t>carry, carry >> 32
    for i in range(count):
        words[i] = <uint64_t>limbs[2 * i + 1] << 32 | limbs[2 * i]
    return words


cdef uint32_t fraction_bits(const Type* type) noexcept nogil:
    if type.bits == 16:
        return 7 if type.kind == Kind.BFLOAT else 10
    return 23 if type.bits == 32 else 52


cdef uint64_t infinity(const Type* type) noexcept nogil:
    return ones(type.bits - 1) & ~ones(fraction_bits(type))


cdef void malformed(Parser* p, const Type* type) noexcept nogil:
    expected(p, p.arena.format("a constant of type %s", spell(p.b, type)))


cdef uint64_t hexadecimal(
    Parser* p, const Type* type, const char* at, const char* end, uint32_t bits
) noexcept nogil:
    cdef uint64_t value = 0
    if at >= end:
        malformed(p, type)
    while at < end:
        digit = hex_digit(at[0])
        if digit < 0 or value >> 60:
            malformed(p, type)
        value = value << 4 | digit
        at += 1
    if value > ones(bits):
        malformed(p, type)
    return value


cdef uint64_t special(Parser* p, const Type* type) noexcept nogil:
    """Reads +inf, -qnan, +nan(0x1), +snan(0x1)."""
    cdef const char* at = p.start + 1
    cdef uint64_t quiet = sign_bit(fraction_bits(type)), payload
    cdef uint64_t bits = infinity(type) | (sign_bit(type.bits) if p.start[0] == c'-' else 0)
    cdef bint signals = at[0] == c's'
    if p.cursor == at + 3 and strncmp(at, "inf", 3) == 0:
        return bits
    if p.cursor == at + 4 and strncmp(at, "qnan", 4) == 0:
        return bits | quiet
    if strncmp(at + signals, "nan(0x", 6) != 0:
        malformed(p, type)
    payload = hexadecimal(p, type, at + signals + 6, p.cursor - 1, fraction_bits(type) - 1)
    if signals and payload == 0:
        malformed(p, type)
    return bits | payload | (0 if signals else quiet)


cdef bint is_abridged(Parser* p) noexcept nogil:
    """LLVM 23 prints a form such as 1.000000e+30 wherever that rounds to the value."""
    cdef const char* at = p.start + (not is_digit(p.start[0]))
    return p.cursor - at == 12 and at[1] == c'.' and at[8] == c'e'


cdef inline bint is_near(double value, double printed) noexcept nogil:
    return fabs(value - printed) <= 1e-5 * fabs(printed)


cdef double decimal(Parser* p, const Type* type) noexcept nogil:
    cdef const char* at = p.start + (not is_digit(p.start[0]))
    cdef uint32_t count = 0
    cdef long long exponent = 0
    cdef uint64_t mantissa = 0
    cdef bint in_fraction = False, is_single = type.bits == 32 and is_abridged(p)
    cdef double value = -1
    while is_digit(at[0]) or at[0] == c'.' and count and not in_fraction:
        if at[0] == c'.':
            in_fraction = True
        else:
            mantissa = mantissa * 10 + (at[0] - c'0')
            count += 1
            exponent -= in_fraction
        at += 1
    if at[0] | 32 == c'e':
        at = read_exponent(at, &exponent)
    if at != p.cursor or count == 0:
        malformed(p, type)
    if count <= 19 and mantissa >> 53 == 0 and -22 <= exponent <= 22:  # two exact doubles
        value = mantissa * power_of_ten(exponent) / power_of_ten(-exponent)
    if value < 0 or is_single and lies_between_floats(value):
        value = by_library(p, count, exponent, is_single)
    elif is_single:
        value = <float>value
    return -value if p.start[0] == c'-' else value


cdef inline bint lies_between_floats(double value) noexcept nogil:
    """It lies exactly half way, so that the first of two roundings may decide the second."""
    return f64_bits(value) & ones(29) == sign_bit(29)


cdef double by_library(
    Parser* p, uint32_t count, long long exponent, bint is_single
) noexcept nogil:
    """Takes the point out of the token's `count` digits, since strtod looks for the locale's."""
    cdef char* digits = p.arena.make[char](count + 24)
    cdef const char* at = p.start
    cdef uint32_t taken = 0
    while taken < count:
        digits[taken] = at[0]
        taken += is_digit(at[0])
        at += 1
    snprintf(digits + count, 24, "e%lld", exponent)
    cdef double value = strtod(digits, NULL)
    cdef double single = strtof(digits, NULL) if is_single else value
    return single if is_near(single, value) else value


cdef const char* read_exponent(const char* mark, long long* exponent) noexcept nogil:
    """Adds to `exponent`, and returns the end."""
    cdef const char* p = mark + 1 + (mark[1] == c'-' or mark[1] == c'+')
    cdef long long stated = 0
    if not is_digit(p[0]):
        return mark
    while is_digit(p[0]):
        stated = min(10 * stated + (p[0] - c'0'), 1LL << 40)
        p += 1
    exponent[0] += -stated if mark[1] == c'-' else stated
    return p


cdef double power_of_ten(int exponent) noexcept nogil:
    """Gives 1 for a negative exponent."""
    cdef double power = 1
    for _ in range(exponent):
        power *= 10
    return power


cdef uint64_t exactly_narrowed(Parser* p, const Type* type, uint64_t wide) noexcept nogil:
    """Gives the bits of the double `wide` in a type that must hold it exactly."""
    cdef uint32_t dropped = 52 - fraction_bits(type)
    cdef uint32_t padding = 16 if type.kind == Kind.BFLOAT else 0
    cdef uint64_t bits
    cdef bint is_exact
    cdef Name text = Name(p.start, p.cursor - p.start, 0)
    if isnan(as_f64(wide)):
        bits = wide >> 63 << (type.bits - 1) | infinity(type) | (wide & ones(52)) >> dropped
        is_exact = not wide & ones(dropped)
    elif is_abridged(p):
        bits = float_pattern(as_f64(wide), type.bits + padding)
        bits = (bits + (1ULL << padding >> 1)) >> padding
        is_exact = is_near(float_value(bits << padding, type.bits + padding), as_f64(wide))
    else:
        bits = float_pattern(as_f64(wide), type.bits + padding) >> padding
        is_exact = float_value(bits << padding, type.bits + padding) == as_f64(wide)
    if not is_exact:
        invalid(here(p), p.arena.format(
            "no %s is exactly %s: round it first, or write its bits in hexadecimal",
            spell(p.b, type), shown(p.b, &text),
        ))
    return bits


cdef uint64_t float_literal(Parser* p, const Type* type) noexcept nogil:
    cdef const char* at = p.start
    if at[0] == c'f':
        return hexadecimal(p, type, at + 3, p.cursor, type.bits)
    if at[0] == c'0' and at[1] == c'x':
        if at[2] == c'H' and type == p.b.half or at[2] == c'R' and type == p.b.bfloat:
            return hexadecimal(p, type, at + 3, p.cursor, 16)
        return exactly_narrowed(p, type, hexadecimal(p, type, at + 2, p.cursor, 64))
    if not is_digit(at[0]) and not is_digit(at[1]):
        return special(p, type)
    return exactly_narrowed(p, type, f64_bits(decimal(p, type)))
