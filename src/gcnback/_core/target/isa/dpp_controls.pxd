"""The controls of DPP16, which say from which lane each lane reads."""

# Those below ROW_SHL permute each quad. Those from ROW_SHL to ROW_ROR, and the last two, add a
# number below ROW_LANES.
cdef enum:
    ROW_SHL = 0x100
    ROW_SHR = 0x110
    ROW_ROR = 0x120
    WAVE_SHL = 0x130
    WAVE_ROL = 0x134
    WAVE_SHR = 0x138
    WAVE_ROR = 0x13C
    ROW_MIRROR = 0x140
    ROW_HALF_MIRROR = 0x141
    ROW_BCAST15 = 0x142
    ROW_BCAST31 = 0x143
    ROW_SHARE = 0x150
    ROW_XMASK = 0x160

cdef enum:
    ROW_LANES = 16
    WAVE_SHIFT_STEP = 4  # This lies between the controls from WAVE_SHL to WAVE_ROR.
