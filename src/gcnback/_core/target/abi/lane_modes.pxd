"""What imm means in the nodes that turn lanes on and off, and mods.imm in their pseudos."""

# Of `discard`. The reader makes the first two, and `decide_modes` the others.
cdef enum Discard:
    KILL  # the lanes stop
    DEMOTE  # they go on as helpers until their quad is empty
    KILL_AMONG_HELPERS  # as KILL, where exec is not the live mask
    DISMISS_HELPERS  # the end of whole-quad mode; the operand is ignored

# Of `start_lanes`, in the low byte.
cdef enum Start:
    START_WHOLE_QUADS  # the pseudo defines the first live mask
    START_WITH_MASK  # its operand, a constant
    START_WITH_COUNT  # the first so many: seven bits, from bit imm >> 8, of an SGPR argument
    START_SATURATING  # every lane, with the mode FP16_OVFL: what overflows stays finite
    START_WHOLE_WAVE  # every lane; the result is the mask of those that were on

cdef enum:
    FP16_OVERFLOW = 1 | 23 << 6  # that bit of the mode, as s_setreg names it
    SOFT = 1  # of `wqm`: it alone is no reason to run helpers
    OTHER_ROW = 4  # of `permlane_var`
    FETCHES_INACTIVE = 1  # of `bpermute`
    RESTORES_EXEC = 1  # of p_return: from VCC, where its last use is pinned
