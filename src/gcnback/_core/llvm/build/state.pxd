"""The builder, and the records in which a front end describes a module to it.

LLVM's types exist only here. A value is a type and one node for each scalar in it: its parts.
"""
from libc.stdint cimport uint32_t, uint64_t, uint8_t

from gcnback._core.dag.node cimport Block, Dag, Node, Program
from gcnback._core.llvm.build.names cimport Name, name_in_message, name_string
from gcnback._core.llvm.build.symbol_table cimport Entry, SymbolTable
from gcnback._core.llvm.build.vocabulary cimport Attribute, Convention, Key, StatedLinkage
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.module.module cimport Module
from gcnback._core.module.symbols cimport Comdat, Visibility
from gcnback._core.support.arena cimport Arena, Vec

# docs/using/limits.md states these.
cdef enum:
    MAX_NESTING = 128  # of types and of constants
    MAX_INTEGER_BITS = 4096
    MAX_PARTS = 4096  # of one value
    MAX_MODULE_PARTS = 1 << 22
    MAX_GLOBAL_BYTES = 1 << 28  # of all globals together
    MAX_OBJECT_BYTES = 1 << 28  # of one alloca or kernel argument

cdef enum Kind:
    INTEGER, FLOAT, BFLOAT, POINTER, VECTOR, ARRAY, STRUCT, FUNCTION, VOID, LABEL, METADATA

cdef struct Member:
    Type* type
    uint64_t offset  # in bytes
    uint32_t first_part

# Equal types are one object, except for named structs and the types of declared functions.
cdef struct Type:
    Kind kind
    uint32_t bits  # of a scalar
    uint32_t space  # of a pointer
    uint8_t is_packed  # of a struct
    uint8_t is_opaque  # of a named struct
    uint8_t is_variadic  # of a function
    uint8_t passes_for_flat  # The IR calls this pointer flat, but its nodes are in its own space.
    Type* scalar  # the element of a vector, else the type itself
    Type* element  # of a vector or array; the result of a function
    uint64_t count  # of elements, members or parameters
    Member* members
    const Name* name  # of a named struct
    Type* last_vector  # Most modules use one length of vector over and over.
    uint32_t awaited_at  # A named struct was first used there, and is not defined yet.
    # These are set by `lay_out`.
    uint32_t alignment
    uint32_t depth
    uint32_t parts  # It stops counting above MAX_PARTS.
    uint64_t size  # the distance between two in an array
    # These are set by `flatten`.
    uint32_t* widths  # of each part
    Vec[Member] fields  # the scalars and vectors in it

cdef struct TypeEntry:
    Name name
    Entry* next
    Type* type

# The parts may be shared with other values, so only the one who made them may write to them.
cdef struct Value:
    Type* type
    Node** parts

cdef enum MetadataKind:
    OTHER_METADATA, TUPLE_METADATA, STRING_METADATA, INTEGER_METADATA, FLOAT_METADATA

# A front end decodes only the metadata that a Key leads to. Tuples may form cycles.
cdef struct Metadata:
    MetadataKind kind
    uint32_t position
    Name text  # This is a string's contents. Of any other kind, it is a spelling for messages.
    Type* type  # of a number
    uint64_t bits  # of a number
    Vec[Metadata*] operands
    bint is_interpreted  # promises.pyx then keeps here what it has made of the node.
    void* meaning

cdef struct NamedMetadata:
    Key key
    const Metadata* node

# What the metadata of the instruction in hand says.
cdef struct Attachments:
    uint32_t access_flags
    const Metadata* fpmath
    const Metadata* mmra
    const Metadata* range
    const Metadata* tbaa
    const Metadata* scopes
    const Metadata* excluded_scopes
    bint is_never_undefined

# A function, a variable or an alias. It is an Entry of its module's table.
cdef struct Symbol:
    Name name
    Entry* next
    Type* type  # This is NULL until it is declared.
    uint32_t variable  # one more than its index in module.globals
    uint32_t intrinsic  # one more than its row in the table
    Function* function
    Type* overloaded  # of a declared intrinsic, once a call has been checked against its row
    Visibility visibility  # The front end sets these three before it finishes the global.
    const char* section
    Comdat* comdat
    StatedLinkage linkage
    uint32_t position
    bint is_local  # No other module can name it.
    bint is_alias
    bint is_superseded  # Another source's definition prevails.
    uint32_t imported_as  # A linker finds it, so it is named as this variable, counted from 1.
    Symbol* aliasee  # of a library's alias
    Symbol* definition  # This is what it was linked to, which may be itself.

# A value or a block of a function. The front end owns it, and hands it in zeroed but for the name,
# which may be a number. It may be used before it is defined. It can be an Entry of a table.
cdef struct Local:
    Name name
    Entry* next
    Type* type  # This is NULL until it is defined.
    Node** parts
    Label* home  # the block that defines a value, or that a label names
    Label* checked_in  # the last block in which a use was noted

# A basic block of the IR. It may become several blocks of the DAG.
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
    Value stand_in  # of a definition that was not built yet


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
    StatedLinkage alias_linkage
    bint needs_no_address  # It stands in a list such as llvm.used.

# An entry of such a list.
cdef struct Listed:
    Key list
    Mention mention
    uint32_t priority

# The terminator of this block closes a loop, whose metadata asks for so many copies.
cdef struct LoopHint:
    Block* latch
    uint32_t unroll_count

cdef struct Incoming:
    Label* label
    Local* local  # NULL for a constant
    Node** parts
    uint32_t position
    bint has_edge

cdef struct Phi:
    Value value
    const Local* local
    Label* label
    uint32_t position
    uint32_t first  # in builder.incoming
    uint32_t count

# A parameter, or only the type and attributes of a result or of an argument.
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
    uint64_t limit  # Its value is below this, unless this is 0.
    Type* byval
    Type* byref

cdef struct Operand:
    Value value
    uint32_t position
    bint is_literal  # It is a number, and no expression that folds to one.
    Name text  # An operand of metadata has this: its string, that of its tuple, or an empty one.
    Parameter attributes

cdef struct Call:
    Symbol* callee  # This is NULL if the call is indirect, or of assembly.
    Node* address  # of the callee of an indirect call
    Type* stated  # the type of the function, if the call states one
    Type* result
    Operand* operands
    uint32_t arity
    uint32_t flags
    Convention convention
    uint32_t unused_inputs  # The call's own attributes promise this.
    uint64_t limit  # This is as in a Parameter, for the result.
    Type* overloaded  # of an intrinsic: the type that its signature leaves open

# An index of a getelementptr, or into a vector.
cdef struct Index:
    Value value  # A literal may have no parts, which spares it a node.
    uint64_t literal
    uint32_t position


cdef enum Denormals:
    UNSTATED, KEPT, FLUSHED, OPERANDS_FLUSHED, DYNAMIC_DENORMALS

cdef struct Setting:
    Key key
    Name value

# The attributes of a function. They are zero where unstated.
cdef struct Attributes:
    bint noinline
    bint alwaysinline
    uint32_t max_workgroup_size
    uint32_t min_waves
    uint32_t alignment
    uint32_t unused_services
    uint32_t unused_inputs  # It has a bit for each `unused_input` of vocabulary.table.
    uint32_t turned_on  # These two have a bit for each Choice.
    uint32_t turned_off
    bint is_sanitized
    Attribute refused  # These two count only if the function is compiled.
    Key refused_key
    uint32_t high_address  # of 32-bit constant pointers
    Denormals denormals
    Denormals f32_denormals
    Vec[Setting] settings  # These are the other string attributes, each at most once.

cdef struct Function:
    Symbol* symbol
    Source* source
    uint32_t position
    Type* type
    Parameter result
    Vec[Parameter] parameters  # A declaration has them only in a relocatable object.
    bint is_defined
    bint is_kernel  # It is an entry point: a kernel or a shader.
    bint is_exported
    StatedLinkage linkage
    Convention convention
    Attributes attributes
    Vec[Attributes*] groups  # They need not be filled until the body is built.
    const Metadata* required_size
    const DebugNode* subprogram
    Vec[NamedMetadata] argument_notes
    size_t body_start  # The front end notes here where it will find the body.
    size_t body_end
    # These are set once the function is required.
    Dag* dag
    uint32_t index  # in module.functions
    uint32_t float_mode  # See abi/float_modes.pyx.
    uint32_t stated_mode  # It states these bits of that, and leaves the others to its callers.
    Node* result_address  # of a result that is too large for registers
    Node* variadic_arguments  # It points to those after the fixed ones.

# One module of LLVM IR. Each has its own names, while types are shared.
cdef struct Source:
    SymbolTable globals
    Vec[Symbol*] declared  # These are its globals in order, unless it is a library.
    Vec[Mention] mentions
    Vec[NamedMetadata] named_metadata
    uint32_t resolved_mentions
    Vec[uint32_t] unresolved  # The relocations of these variables still index the mentions.
    bint is_library
    bint is_cut_short  # Its last function has no end, so declarations may be missing.
    void* front_end  # The next four take it. Only a library needs the last two.
    void (*build_body)(void*, Function*) noexcept nogil
    void (*finish)(void*) noexcept nogil  # Unless it is NULL, this follows the last body.
    Symbol* (*find)(void*, const Name*) noexcept nogil  # This gives NULL for an unknown name.
    void (*declare)(void*, Symbol*) noexcept nogil  # This decodes a global, but for its body.

cdef struct Builder:
    Arena* arena
    Module* module
    Program* program
    Source* source  # the one in hand
    Source* main
    Vec[Source*] sources  # These are compiled whole. The main one is first.
    SymbolTable shared_names  # If there are several, this says which symbol prevails.
    SymbolTable comdats
    Vec[Source*] libraries
    SymbolTable linked_names  # The object has these for what comes from libraries.
    Dag* outline  # It holds the constants of initializers.
    uint64_t parts_made
    uint64_t global_bytes
    Vec[Function*] functions  # those that are required
    uint32_t bodies_begun
    bint in_initializer
    bint has_lds
    bint infers_spaces
    bint has_system  # The triple names one, and module.abi holds it.
    Vec[Listed] listed
    Vec[uint32_t] fixed_lds  # A variable's entry is one more than its !absolute_symbol, or is 0.
    uint32_t lds_fixed_by_functions  # Plain functions name fixed variables up to this address.
    SymbolTable alias_names  # See promises.pyx.
    uint32_t gds_variable_bytes
    uint32_t named_barriers
    SymbolTable relocated_constants
    # The types:
    SymbolTable derived_types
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
    Type* token_type  # It has no parts.
    Type* barrier_type  # This is NULL until the IR names it.
    # The function in hand:
    Function* function
    Dag* dag  # Its position is that of the instruction in hand, or of the global.
    Block* block
    Label* label
    Label* entry
    Attachments attached
    bint has_folded_load
    bint has_lines  # Each of its instructions gets a Site.
    Vec[Local*] arguments
    Vec[Label*] labels
    Vec[Label*] owners  # of each block, by its index
    Vec[DistantUse] distant_uses
    Vec[Phi] phis
    Vec[Incoming] incoming
    Vec[LateAlloca] late_allocas
    Vec[LoopHint] loop_hints


cdef inline bint is_integer(const Type* type) noexcept nogil:
    """This and the next two hold for a vector of such scalars too."""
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
    """Gives 0 unless it is a vector."""
    return type.count if type.kind == Kind.VECTOR else 0


cdef inline const char* c_string(Builder* b, const Name* name) noexcept nogil:
    return name_string(b.arena, name)


cdef inline const char* shown(Builder* b, const Name* name) noexcept nogil:
    return name_in_message(b.arena, name)
