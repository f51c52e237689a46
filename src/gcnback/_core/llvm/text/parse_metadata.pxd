"""Passes over metadata, and decodes for the builder the little of it that a Key leads to."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Symbol
from gcnback._core.llvm.text.state cimport Parser
from gcnback._core.llvm.text.tokens cimport Token

# This reads `!name = ...`.
cdef extern void read_metadata_definition(Parser* p) noexcept nogil
# This passes `!0`, `!{...}`, `!"text"` or `!DIExpression(...)`.
cdef extern void skip_metadata(Parser* p) noexcept nogil
# This gives the string that opens the tuple which comes next, and passes nothing.
cdef extern Name read_first_string(Parser* p) noexcept nogil
# This passes all up to the next comma or closing bracket.
cdef extern void skip_value(Parser* p) noexcept nogil
cdef extern void read_instruction_attachments(Parser* p) noexcept nogil
cdef extern void read_variable_attachment(Parser* p, Symbol* variable) noexcept nogil
# Those of a declaration are passed over: `function` is NULL then.
cdef extern void read_function_attachments(Parser* p, Symbol* function) noexcept nogil
# This gives where the node that stands, or is named, at `text` is defined.
cdef extern uint32_t definition_position(Parser* p, const char* text) noexcept nogil
# Once the outline is read, this hands over named metadata and the attachments of globals.
cdef extern void deliver_metadata(Parser* p) noexcept nogil


cdef inline void accept_attachments(Parser* p) noexcept nogil:
    if p.token == Token.ATTACHMENT:
        read_instruction_attachments(p)
