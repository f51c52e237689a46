"""The values of the hardware registers with which a driver launches a shader."""
from libc.stdint cimport uint32_t

from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.processor cimport Target

# By their byte addresses. PAL numbers them in dwords.
cdef enum:
    SPI_PS_INPUT_ENA = 0x286CC
    SPI_PS_INPUT_ADDR = 0x286D0
    MOST_CONFIG_WORDS = 14

# The address of a stage's RSRC1. Its RSRC2 is the next register.
cdef extern uint32_t rsrc1_address(const Kernel* shader) noexcept nogil
# As the shader's ABI reports them: Mesa adds the modes of a graphics stage itself.
cdef extern uint32_t rsrc1(const Kernel* shader, const Target* target) noexcept nogil
cdef extern uint32_t rsrc2(const Kernel* shader, const Target* target) noexcept nogil
# The field of RSRC1 that the code relies on, whether that is reported or not.
cdef extern uint32_t float_mode(const Kernel* shader) noexcept nogil
# In bytes, rounded up as the hardware allocates them.
cdef extern uint32_t scratch_per_wave(const Kernel* shader, const Target* target) noexcept nogil
cdef extern uint32_t allocated_lds(const Kernel* shader, const Target* target) noexcept nogil
cdef extern uint32_t pixel_lds(const Kernel* shader, const Target* target) noexcept nogil
cdef extern bint uses_scratch(const Kernel* shader) noexcept nogil
# Its part of .AMDGPU.config: an address, then a value. Returns the number of words.
cdef extern uint32_t fill_config(
    const Kernel* shader, const Target* target, uint32_t* words
) noexcept nogil
