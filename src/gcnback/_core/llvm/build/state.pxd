"""What the parts of the reader share.

LLVM's types exist only here. A value is a type and one node for each scalar in it: its parts.
"""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.dag.node cimport Block, Dag, Node, Program
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Arena, Vec

# docs/using/limits.md states these.
cdef enum:
    MAX_NESTING = 128  # of types and of constants
    MAX_INTEGER_BITS = 4096
    MAX_PARTS = 4096  # of one value
    MAX_MODULE_PARTS = 1 << 22
    MAX_GLOBAL_BYTES = 1 << 28  # of all globals together
    MAX_OBJECT_BYTES = 1 << 28  # of one alloca or kernel argument

cdef struct Name:
    const char* text
    uint32_t length  # 0 if the name is a number
    uint64_t hash  # or that number

cdef enum Kind:
    INTEGER, FLOAT, BFLOAT, POINTER, VECTOR, ARRAY, STRUCT, FUNCTION, VOID, LABEL, METADATA

cdef struct Member:
    Type* type
    uint64_t offset  # in bytes
    uint32_t first_part

# Equal types are one object.
cdef struct Type:
    Kind kind
    uint32_t bits  # of a scalar
    uint32_t space  # of a pointer
    Type* scalar  # the element of a vector, else the type itself
    Type* element  # of a vector or array; the result of a function
    uint64_t count  # of elements, members or parameters
    Member* members
    bint packed  # of a function: variadic
    Symbol* symbol  # of a named struct
    bint opaque
    bint passes_for_flat  # the text calls this pointer flat, but its nodes are in its own space
    Type* last_vector  # of this element: most modules use one length over and over
    # Set by `lay_out`:
    uint32_t alignment
    uint32_t depth
    uint32_t parts  # stops counting above MAX_PARTS
    uint64_t size  # the distance between two in an array
    # Set by `flatten`:
    uint32_t* widths  # of each part
    Vec[Member] fields  # the scalars and vectors in it

cdef struct Value:
    Type* type
    Node** parts

# What a table holds: a Symbol or a Local, each of which begins with these fields.
cdef struct Entry:
    Name name
    Entry* next  # in its bucket

ctypedef Entry* EntryPointer

cdef struct SymbolTable:
    Entry** buckets
    uint32_t bucket_bits
    uint32_t size

# A name of the module.
cdef struct Symbol:
    Name name
    Symbol* next
    Type* type  # NULL until it is defined
    uint32_t position  # of a type that is not defined yet: its first use; of a tuple: its `!`
    uint32_t variable  # one more than its index in module.globals
    uint32_t intrinsic  # one more than its row in the table
    Function* function
    Attributes* group
    Type* overloaded  # of a declared intrinsic, once a call has been checked against its row

# A name within a function.
cdef struct Local:
    Name name
    Local* next
    Type* type  # NULL until it is defined
    Node** parts
    Label* home  # the block that defines a value, or that a label names
    Label* checked_in  # the last block in which a use was noted

# A basic block of the text. It may become several blocks of the DAG.
cdef struct Label:
    Local* local
    Block* block  # the first
    uint32_t position  # of its first mention
    uint32_t edges  # branches to it, as LLVM counts them
    bint defined
    Incoming* incoming  # its entry in the phi that is being linked

# A use whose definition is in another block, or further down.
cdef struct DistantUse:
    Local* local
    Label* label
    uint32_t position
    Value stand_in  # of a definition that was not read yet

# An alloca outside the entry block.
cdef struct LateAlloca:
    Label* label
    Node* node  # a dynamic_alloca of constant size

# A global that an initializer or an alias names, perhaps above its definition.
cdef struct Mention:
    Symbol* symbol
    Type* type
    uint32_t position
    Symbol* alias

# Numbered metadata or a comdat that is named above its definition.
cdef struct Awaited:
    const uint32_t* definition
    const Symbol* comdat
    uint32_t number
    uint32_t position

cdef struct Incoming:
    Label* label
    Local* local  # NULL for a constant
    Node** parts
    uint32_t position
    bint has_edge

cdef struct Phi:
    Value value
    Name name
    Label* label
    uint32_t position
    uint32_t first  # in reader.incoming
    uint32_t count

cdef struct Parameter:
    Type* type
    Name name
    uint32_t position
    uint32_t flags  # NOALIAS and READONLY
    uint32_t alignment
    uint8_t is_named
    uint8_t is_sign_extended
    uint8_t is_zero_extended
    uint8_t is_inreg
    Type* byval
    Type* byref

cdef struct Operand:
    Value value
    uint32_t position
    bint is_literal
    Parameter attributes

# Of a getelementptr, or into a vector.
cdef struct Index:
    Value value  # a literal has no parts, which spares it a node
    uint64_t literal
    uint32_t position

cdef enum Denormals:
    UNSTATED, KEPT, FLUSHED

cdef struct Setting:
    Token key
    Name value

# Of a function; zero where unstated.
cdef struct Attributes:
    bint noinline
    uint32_t max_workgroup_size
    uint32_t min_waves
    uint32_t wave_size
    uint32_t high_address  # of 32-bit constant pointers
    Denormals denormals
    Denormals f32_denormals
    Vec[Setting] settings  # those of [setting] in keywords.table, each at most once

cdef struct Function:
    Symbol* symbol
    Type* type
    Parameter result  # only its attributes
    Vec[Parameter] parameters  # none of a declaration
    bint is_kernel
    Token convention
    bint is_exported
    Attributes attributes
    Vec[Symbol*] groups
    const char* required_size  # where its metadata is named
    const char* body  # its `{`; NULL for a declaration
    const char* body_end  # NULL if it has none
    Dag* dag
    uint32_t index  # in module.functions
    Node* result_address  # of a result that is too large for registers

cdef struct Reader:
    Arena* arena
    Module* module
    Program* program
    const char* text
    const char* text_end
    # The token that comes next:
    Token token
    const char* start
    const char* cursor  # its end
    Name name  # also the contents of a string
    uint64_t number  # modulo 2**64
    # From the metadata that the lexer has passed since the instruction began:
    uint32_t access_flags
    const char* fpmath
    const char* mmra
    # The module:
    uint32_t nesting
    uint64_t parts_made
    uint64_t global_bytes
    SymbolTable globals
    SymbolTable named_types
    SymbolTable derived_types
    SymbolTable spelled_types  # vectors and arrays, by their text
    SymbolTable metadata
    Vec[uint32_t] numbered_metadata  # see metadata_definition
    SymbolTable groups
    SymbolTable comdats
    Vec[Awaited] awaited
    uint32_t next_global_number
    Vec[Symbol*] awaited_types
    Vec[Function*] functions  # those with a body
    Vec[Mention] mentions
    bint has_outline  # all but the bodies of functions has been read
    bint in_initializer
    bint infers_spaces
    bint is_cut_short  # the last function has no end, so declarations may be missing
    uint32_t code_object_version
    Name triple
    uint32_t triple_position
    Type* integers[65]
    Type* pointers[10]
    Type* passing_for_flat[6]  # by their own space
    Type* half
    Type* bfloat
    Type* f32
    Type* f64
    Type* void_type
    Type* label_type
    Type* metadata_type
    Type* token_type  # it has no parts
    Vec[Operand] operands  # of a call
    Vec[Index] indices  # a stack
    Vec[Parameter] parameters  # of a prototype
    # The function:
    Function* function
    Dag* dag
    Block* block
    Label* label
    Label* entry
    uint32_t next_number
    SymbolTable locals
    Vec[Label*] labels
    Vec[Label*] owners  # of each block, by its index
    Vec[DistantUse] distant_uses
    Vec[Phi] phis
    Vec[Incoming] incoming
    Vec[LateAlloca] late_allocas


cdef inline uint32_t here(const Reader* r) noexcept nogil:
    return r.start - r.text + 1


cdef inline bint is_integer(const Type* type) noexcept nogil:
    """Or a vector of them, here and in the next two."""
    return type.scalar.kind == Kind.INTEGER


cdef inline bint is_float(const Type* type) noexcept nogil:
    return type.scalar.kind == Kind.FLOAT or type.scalar.kind == Kind.BFLOAT


cdef inline bint is_pointer(const Type* type) noexcept nogil:
    return type.scalar.kind == Kind.POINTER


cdef inline bint is_scalar(const Type* type) noexcept nogil:
    return type.kind <= Kind.POINTER


cdef inline bint is_aggregate(const Type* type) noexcept nogil:
    return type.kind == Kind.ARRAY or type.kind == Kind.STRUCT


cdef inline uint64_t lanes_of(const Type* type) noexcept nogil:
    """0 unless it is a vector."""
    return type.count if type.kind == Kind.VECTOR else 0
