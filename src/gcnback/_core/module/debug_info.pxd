"""What the source's debug information says about lines, and which code it says it of."""
from libc.stdint cimport uint32_t

cdef enum DebugKind:
    OTHER_NODE, LOCATION_NODE, BLOCK_NODE, SUBPROGRAM_NODE, FILE_NODE, UNIT_NODE

# A node of LLVM's debug metadata, with only the fields that a line table needs. Nothing has checked
# it: any field may be NULL or of the wrong kind, and nodes may form cycles.
cdef struct DebugNode:
    DebugKind kind
    uint32_t index  # It is below module.debug_node_count.
    uint32_t line
    uint32_t column
    uint32_t scope_line  # A subprogram's body opens on this line.
    bint is_silent  # This unit asks for no debug information in the object.
    DebugNode* scope  # of a location or a block
    DebugNode* inlined_at
    DebugNode* file
    DebugNode* unit
    const char* name  # of a subprogram or a file
    const char* linkage_name
    const char* directory

# An instruction of a function that has debug information, or an inlined copy of any instruction in
# such a function. module/sites.pxd turns it into a position and back.
cdef struct Site:
    const DebugNode* location  # It is NULL in a copy, or if the instruction has no !dbg.
    uint32_t input_position  # Errors are reported here.
    uint32_t original  # A copy has the position of what was copied, and that of the call.
    uint32_t call
    uint32_t depth  # It has been inlined through so many calls.
