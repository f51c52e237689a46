"""The imm of a `matrix` node: an Opcode, and above it the modifiers of the instruction.
A `machine` node can have those from NEG_AT on."""
cdef enum:
    CBSZ_AT = 16
    ABID_AT = 24
    BLGP_AT = 32
    NEG_AT = 40
    OP_SEL_AT = 48
    LOW_HALVES_AT = 52  # the packed operands whose op_sel_hi is clear
    CLAMP_AT = 56
