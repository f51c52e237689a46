"""The decoder's tables, and checked access to the operands of a record."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Dag, Node
from gcnback._core.llvm.bitcode.bitstream cimport Bitstream, Cursor, Record, damaged_bitcode
from gcnback._core.llvm.bitcode.places cimport Place
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport (
    Attributes, Builder, Index, Local, Metadata, Operand, Parameter, Symbol, Type,
)
from gcnback._core.llvm.build.symbol_table cimport Entry, SymbolTable
from gcnback._core.llvm.build.vocabulary cimport Convention
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.support.arena cimport Arena, Vec

# A constant or a global. The entry of a parameter is zeroed.
cdef struct Constant:
    Type* type  # This and the symbol are NULL until it is bound to a builder.
    uint64_t stated_type  # This is one more than the number of the type, or 0 for i32.
    Record record
    uint64_t bits  # of an integer or a float
    Symbol* symbol  # of a global
    Dag* built_in  # The parts are nodes of this function.
    Node** parts

cdef struct GlobalRecord:
    Record record
    Name name
    uint32_t body  # of a defined function
    # These are set only in the copy that is being declared.
    Symbol* symbol
    Type* pointer

cdef struct GlobalEntry:
    Name name
    Entry* next
    uint32_t number

# The attributes of one function, result or parameter. Lists of attributes share them.
cdef struct AttributeGroup:
    uint32_t place
    Record record
    Attributes* of_function  # This is NULL until a function has them.
    Parameter of_value  # This is what they made of the last value that had them.

cdef struct MetadataEntry:
    Record record
    const char* text  # of a string, whose length is the size of the record
    Metadata* node  # These two are NULL until the builder wants them.
    DebugNode* debug_node

# Named metadata, or the attachments of a global.
cdef struct MetadataRoot:
    Name name
    Record record

# A block with one string in each record. It is read only as far as it is used.
cdef struct StringList:
    Cursor rest
    Vec[Name] strings

cdef struct Instruction:
    Record record
    Record attachments
    uint32_t first_bundle
    uint32_t bundle_count
    const DebugNode* location

cdef struct Decoder:
    Bitstream stream
    Arena* arena
    Builder* b
    uint64_t work_left
    uint32_t nesting
    # The module:
    Name string_table
    uint64_t name_bytes
    uint32_t unnamed_globals
    uint32_t defined_functions
    uint64_t alloca_space
    Name triple
    Cursor type_table
    uint32_t base  # The module's position follows this, and then come those of the globals.
    Vec[Place]* places
    SymbolTable names  # of a library
    Symbol* symbols  # These are a library's, by number. It has none until it is first used.
    Vec[Type*] types
    Vec[AttributeGroup] groups
    Vec[Record] attribute_lists
    Vec[Name] sections
    Vec[Record] comdats
    Vec[GlobalRecord] globals
    Vec[Cursor] bodies
    Vec[MetadataRoot] roots
    StringList scopes
    StringList bundle_tags
    Cursor unread_kinds
    Vec[uint32_t] kinds  # An entry is one more than a Key, or 0 if it has not been read.
    # The function in hand adds to the next two. Its instructions are numbered after the values.
    Vec[Constant] values
    Vec[MetadataEntry] metadata
    uint32_t first_parameter  # in `values`
    uint32_t parameter_count
    uint32_t next_value
    Vec[Instruction] instructions
    Vec[uint64_t] bundles  # their tags
    Local* locals  # The parameters come first.
    Local* labels
    uint64_t label_count
    # These are reused.
    Vec[Parameter] parameters
    Vec[Operand] operands
    Vec[Index] indices
    Vec[MetadataEntry*] pending

# This takes so many operands as characters. The text is padded, and not hashed.
cdef extern Name take_string(Decoder* d, Record* record, uint64_t length) noexcept nogil
cdef extern Name listed_string(Decoder* d, StringList* list, uint64_t index) noexcept nogil
# The operand is one more than a logarithm, or 0 for an unstated alignment.
cdef extern uint32_t coded_alignment(Decoder* d, uint64_t operand) noexcept nogil
cdef extern Type* coded_pointer_type(Decoder* d, uint64_t space) noexcept nogil
cdef extern Convention coded_convention(Decoder* d, uint64_t number) noexcept nogil
# This passes the bounds of a range of integers.
cdef extern void skip_range(Decoder* d, Record* record, uint64_t bits) noexcept nogil
# This refuses what a later release of LLVM may have added. `what` is a kind, such as "type".
cdef extern void unknown_code(Decoder* d, const char* what, uint64_t code) noexcept nogil
cdef extern void too_much_work(Decoder* d) noexcept nogil


cdef inline uint32_t here(Decoder* d) noexcept nogil:
    return d.stream.position


cdef inline void move_to(Decoder* d, uint32_t position) noexcept nogil:
    d.stream.position = d.b.dag.position = position


cdef inline uint32_t global_position(Decoder* d, uint32_t number) noexcept nogil:
    return d.base + 2 + number


cdef inline void damaged(Decoder* d, const char* fault) noexcept nogil:
    damaged_bitcode(&d.stream, fault)


cdef inline void spend(Decoder* d, uint64_t steps) noexcept nogil:
    """A record can be used any number of times, so a small file could ask for endless work."""
    if steps > d.work_left:
        too_much_work(d)
    d.work_left -= steps


cdef inline void skip(Decoder* d, Record* record, uint64_t count) noexcept nogil:
    if count > record.size:
        damaged(d, "a record lacks an operand")
    record.operands += count
    record.size -= count


cdef inline uint64_t take(Decoder* d, Record* record) noexcept nogil:
    skip(d, record, 1)
    return record.operands[-1]


cdef inline uint64_t take_optional(Decoder* d, Record* record) noexcept nogil:
    return take(d, record) if record.size else 0


cdef inline uint64_t operand_or_zero(const Record* record, uint32_t index) noexcept nogil:
    return record.operands[index] if index < record.size else 0


cdef inline uint64_t with_sign(uint64_t operand) noexcept nogil:
    """The sign is the lowest bit, and minus zero stands for the least number."""
    if operand == 1:
        return 1ULL << 63
    return 0 - (operand >> 1) if operand & 1 else operand >> 1


cdef inline Type* type_at(Decoder* d, uint64_t number) noexcept nogil:
    if number >= d.types.size:
        damaged(d, "a type is not defined")
    return d.types[number]


cdef inline Type* take_type(Decoder* d, Record* record) noexcept nogil:
    return type_at(d, take(d, record))


cdef inline Constant* constant_at(Decoder* d, uint64_t number) noexcept nogil:
    if number >= d.values.size or d.values[number].type == NULL:
        damaged(d, "a constant is not defined")
    return &d.values[number]
