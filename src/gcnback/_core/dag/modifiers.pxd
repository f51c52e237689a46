"""The imm of a `matrix` node: an Opcode, and above it the modifiers of the instruction.
A `machine` node can have those from NEG_AT on."""
from gcnback._core.dag.node cimport Node
cdef enum:
    CBSZ_AT = 16
    ABID_AT = 24
    BLGP_AT = 32
    NEG_AT = 40
    OP_SEL_AT = 48
    SCALE_HALVES_AT = 50  # A scaled product has two bits of op_sel, and then two of op_sel_hi.
    LOW_HALVES_AT = 52  # the packed operands whose op_sel_hi is clear
    CLAMP_AT = 56


cdef inline bint has_modifiers(const Node* machine) noexcept nogil:
    return machine.imm >> NEG_AT != 0
