"""Clang links a small library for each of these. But the size of a wave and the version of the code
object may be the module's choice, so only here can they be sure to agree with the code. The options
of arithmetic get the values that keep it exact.
"""
from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport strlen

from gcnback._core.llvm.build.libraries cimport linked_name
from gcnback._core.llvm.build.names cimport Name, hex_digit, is_named
from gcnback._core.module.module cimport code_object_version
from gcnback._core.module.symbols cimport Linkage
from gcnback._core.support.bits cimport trailing_zeros

cdef struct Control:
    uint32_t bytes  # This is 0 for an unknown name.
    uint32_t value


cdef uint32_t isa_version(const char* processor) noexcept nogil:
    """The last two digits are hexadecimal, so gfx90a gives 9010, and gfx1100 gives 11000."""
    cdef size_t length = strlen(processor), i
    cdef uint32_t major = 0
    for i in range(strlen("gfx"), length - 2):
        major = 10 * major + hex_digit(processor[i])
    return 1000 * major + 100 * hex_digit(processor[length - 2]) + hex_digit(processor[length - 1])


cdef Control control_named(Builder* b, const Name* name) noexcept nogil:
    target = b.module.target
    if is_named(name, "__oclc_ISA_version"):
        return Control(4, isa_version(target.name))
    if is_named(name, "__oclc_ABI_version"):
        return Control(4, 100 * code_object_version(b.module))
    if is_named(name, "__oclc_wavefrontsize64"):
        return Control(1, target.wave_size == 64)
    if is_named(name, "__oclc_wavefrontsize_log2"):
        return Control(4, trailing_zeros(target.wave_size))
    if is_named(name, "__oclc_correctly_rounded_sqrt32"):
        return Control(1, True)
    if is_named(name, "__oclc_finite_only_opt") or is_named(name, "__oclc_unsafe_math_opt") or (
        is_named(name, "__oclc_daz_opt")
    ):
        return Control(1, False)
    return Control(0, 0)


cdef void supply_control_constant(Builder* b, const Symbol* variable) noexcept nogil:
    control = control_named(b, &variable.name)
    record = &b.module.globals[variable.variable - 1]
    if control.bytes == 0 or not record.is_constant:
        return
    cdef uint32_t* data = b.arena.make[uint32_t]()
    data[0] = control.value
    record.data, record.size, record.is_external = <const uint8_t*>data, control.bytes, False
    record.symbol.name, record.symbol.linkage = linked_name(b, variable), Linkage.INTERNAL
