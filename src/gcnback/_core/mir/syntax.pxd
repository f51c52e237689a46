"""The words of MIR text, shared by its printer and its parser.

    kernel "scale" max_workgroup_size=64 inputs=132
    argument "out" size=8 alignment=8 is_pointer=1 space=1
    function sgpr_limit=102 vgpr_limit=256
    bb0: logical(-> bb1) linear(-> bb1)
      %0:s2 = p_input
      %1:v1, %2:m2 = v_add_co_u32 %0[1], 0x1234 clamp=1
      p_jump
    ...

A definition gives its value's class: the bank (s, v, w, c for SCC, or m for a lane mask) and the
size in dwords, then `.divergent` or `.uniform` if that is unusual for the bank. A use may pick
dwords, as %0[1] or %0[2:3]. Other operands are a number, `undef` or a special register, with
`:size` unless that is 1, and `off` for an absent one. `@v4` is an operand's first register, and `!`
marks is_last. Fields that are zero are left out. Names are quoted, with \\XX for odd bytes, and `;`
starts a comment.
"""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport format_of, is_valu
from gcnback._core.target.processor cimport Target

# A number in a struct. Lists of these and of names end with a NULL name.
cdef struct Field:
    const char* name
    uint32_t offset
    uint32_t bytes  # 1, 2 or 4

cdef struct RegisterName:
    const char* name
    uint32_t reg

cdef enum Record:
    KERNEL_RECORD, ARGUMENT_RECORD, FUNCTION_RECORD, BLOCK_RECORD, INSTR_RECORD

cdef enum:
    LONGEST_LIST = 64

cdef extern void list_fields(Record record, Field* fields) noexcept nogil
cdef extern void list_registers(RegisterName* names) noexcept nogil  # the special ones


cdef inline const char* bank_letters() noexcept nogil:
    return "svwac"


cdef inline int64_t read_field(const void* record, const Field* field) noexcept nogil:
    cdef const uint8_t* at = <const uint8_t*>record + field.offset
    if field.bytes == 2:
        return (<const uint16_t*>at)[0]
    return at[0] if field.bytes == 1 else (<const int32_t*>at)[0]


cdef inline void write_field(void* record, const Field* field, int64_t number) noexcept nogil:
    cdef uint8_t* at = <uint8_t*>record + field.offset
    if field.bytes == 1:
        at[0] = <uint8_t>number
    elif field.bytes == 2:
        (<uint16_t*>at)[0] = <uint16_t>number
    else:
        (<int32_t*>at)[0] = <int32_t>number


cdef inline uint8_t usual_form(const Target* target, uint32_t op) noexcept nogil:
    """The one that goes without saying."""
    return Form.LONG if is_valu(format_of(target, op)) else Form.NATIVE
