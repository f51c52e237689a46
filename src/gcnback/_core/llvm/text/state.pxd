"""The parser: where it is in the text, and what the names of the text stand for."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Index, Local, Operand, Parameter, Symbol, Type
from gcnback._core.llvm.build.symbol_table cimport Entry, SymbolTable, entry_for
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.support.arena cimport Arena, Vec

# A comdat or a piece of metadata. It is an Entry of a table.
cdef struct Definition:
    Name name
    Entry* next
    uint32_t position  # This is 0 until it is defined.

# Numbered metadata or a comdat that is named above its definition.
cdef struct Awaited:
    const uint32_t* definition
    const Definition* comdat
    uint32_t number
    uint32_t position

# Metadata of the outline, which is decoded once all of it is defined.
cdef struct Deferred:
    Symbol* owner  # This is NULL for named metadata.
    Key key
    const char* node

# A node of debug metadata that has been named, and where it is defined.
cdef struct UnreadNode:
    DebugNode* node
    const char* text

cdef struct Parser:
    Builder* b
    Arena* arena
    const char* text  # Positions count from here, which for a library is before its first byte.
    const char* text_end
    # The token that comes next:
    Token token
    const char* start
    const char* cursor  # its end
    Name name  # also the contents of a string, and the kind of an attachment
    uint64_t number  # modulo 2**64
    const char* node  # of an attachment
    # The module:
    uint32_t nesting
    uint32_t next_global_number
    bint has_outline  # All but the bodies of functions has been read.
    SymbolTable named_types
    SymbolTable spelled_types  # vectors and arrays, by their text
    SymbolTable metadata
    Vec[uint32_t] numbered_metadata  # See metadata_definition.
    SymbolTable decoded_metadata  # by the position of the node
    size_t decoded_bytes
    SymbolTable debug_nodes  # by their position too
    Vec[UnreadNode] unread_nodes
    SymbolTable groups
    SymbolTable comdats
    Vec[Awaited] awaited
    Vec[Deferred] deferred
    Vec[Type*] awaited_types
    Vec[Operand] operands  # of a call
    Vec[Index] indices  # a stack
    Vec[Parameter] parameters  # of a prototype
    # The function:
    uint32_t next_number
    uint32_t callee_space  # The call in hand states it before its type.
    SymbolTable locals


cdef inline uint32_t here(const Parser* p) noexcept nogil:
    return p.start - p.text + 1


cdef inline Local* local_named(Parser* p, const Name* name) noexcept nogil:
    return <Local*>entry_for(p.arena, &p.locals, name, sizeof(Local))


cdef inline Definition* definition_in(
    Parser* p, SymbolTable* table, const Name* name
) noexcept nogil:
    return <Definition*>entry_for(p.arena, table, name, sizeof(Definition))
