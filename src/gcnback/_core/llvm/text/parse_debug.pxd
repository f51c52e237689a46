"""Decodes the debug metadata that a line table needs, and no other."""
from gcnback._core.llvm.text.state cimport Parser
from gcnback._core.module.debug_info cimport DebugNode

# The node stands, or is named, at `text`. The parser is left at some other token.
cdef extern const DebugNode* read_debug_node(Parser* p, const char* text) noexcept nogil
