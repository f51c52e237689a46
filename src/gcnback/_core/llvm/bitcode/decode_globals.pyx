"""Each release of LLVM adds fields at the end of these records, and a writer may leave out the last
ones. A field that is missing is zero.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.llvm.bitcode.bitstream cimport Record, kept
from gcnback._core.llvm.bitcode.codes cimport (
    ConstantCode, ModuleCode, comdat_kind_of_code, stated_linkage_of_code,
)
from gcnback._core.llvm.bitcode.decode_attributes cimport (
    RESULT_PLACE, apply_value_group, attribute_list, function_group, is_function_group, take_group,
)
from gcnback._core.llvm.bitcode.decode_constants cimport (
    decode_initializer, is_undefined, is_zero, underlying_global,
)
from gcnback._core.llvm.bitcode.places cimport Place
from gcnback._core.llvm.bitcode.state cimport (
    Constant, Decoder, GlobalRecord, coded_alignment, coded_convention, coded_pointer_type,
    constant_at, damaged, global_position, here, move_to, operand_or_zero, spend, take, type_at,
    unknown_code,
)
from gcnback._core.llvm.build.constants cimport check_constant
from gcnback._core.llvm.build.functions cimport declare_function, new_function
from gcnback._core.llvm.build.link.sources cimport comdat_named, define_comdat
from gcnback._core.llvm.build.linkage cimport declare_global, is_imported
from gcnback._core.llvm.build.names cimport PADDING, Name, hashed
from gcnback._core.llvm.build.special_globals cimport keep_global, keeps_globals
from gcnback._core.llvm.build.state cimport Function, Kind, Symbol, Type, Value, c_string, is_scalar
from gcnback._core.llvm.build.types cimport check_sized
from gcnback._core.llvm.build.variables cimport (
    Initial, Variable, begin_variable, build_alias, finish_variable,
)
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage
from gcnback._core.module.symbols cimport Visibility
from gcnback._core.support.errors cimport unsupported

# These are the fields that follow the name. The type is the first in all three records.
cdef enum:
    VALUE_TYPE = 0

cdef enum:
    VARIABLE_FLAGS = 1, VARIABLE_INITIALIZER = 2, VARIABLE_LINKAGE = 3, VARIABLE_ALIGNMENT = 4
    VARIABLE_SECTION = 5, VARIABLE_VISIBILITY = 6, VARIABLE_THREAD_LOCAL = 7
    VARIABLE_SET_EXTERNALLY = 9, VARIABLE_COMDAT = 11

cdef enum:
    FUNCTION_CONVENTION = 1, FUNCTION_LACKS_BODY = 2, FUNCTION_LINKAGE = 3, FUNCTION_ATTRIBUTES = 4
    FUNCTION_ALIGNMENT = 5, FUNCTION_SECTION = 6, FUNCTION_VISIBILITY = 7, FUNCTION_GC = 8
    FUNCTION_PROLOGUE = 10, FUNCTION_COMDAT = 12, FUNCTION_PREFIX = 13, FUNCTION_PERSONALITY = 14
    FUNCTION_SPACE = 16

cdef enum:
    ALIAS_SPACE = 1, ALIAS_TARGET = 2, ALIAS_LINKAGE = 3, ALIAS_VISIBILITY = 4
    ALIAS_THREAD_LOCAL = 6

cdef enum:
    IS_CONSTANT = 1, SPACE_SHIFT = 2  # in the flags of a variable
    HIDDEN_CODE = 1, PROTECTED_CODE = 2
    LEAST_FIELDS = 4


cdef inline uint64_t field(const GlobalRecord* stated, uint32_t index) noexcept nogil:
    return operand_or_zero(&stated.record, index)


cdef Name take_name(Decoder* d, Record* record) noexcept nogil:
    """Names do not overlap in the table, which bounds the bytes that are copied here."""
    cdef uint64_t offset = take(d, record), length = take(d, record), size = d.string_table.length
    if length == 0:
        d.unnamed_globals += 1
        return Name(NULL, 0, d.unnamed_globals - 1)
    if length > size - d.name_bytes:
        damaged(d, "a name lies outside the table of strings")
    d.name_bytes += length
    return table_string(d, offset, length)


cdef Name table_string(Decoder* d, uint64_t offset, uint64_t length) noexcept nogil:
    if offset > d.string_table.length or length > d.string_table.length - offset:
        damaged(d, "a name lies outside the table of strings")
    cdef char* text = d.arena.make[char](length + PADDING)
    memcpy(text, d.string_table.text + offset, length)
    return hashed(text, length)


cdef uint64_t space_of(const GlobalRecord* stated) noexcept nogil:
    if stated.record.code == ModuleCode.VARIABLE_RECORD:
        return field(stated, VARIABLE_FLAGS) >> SPACE_SHIFT
    if stated.record.code == ModuleCode.FUNCTION_RECORD:
        return field(stated, FUNCTION_SPACE)
    return field(stated, ALIAS_SPACE)


cdef void list_global(Decoder* d, Record record) noexcept nogil:
    cdef GlobalRecord stated
    memset(&stated, 0, sizeof(GlobalRecord))
    stated.name = take_name(d, &record)
    if record.size < LEAST_FIELDS or d.values.size != d.globals.size:
        damaged(d, "the record of a global is too short, or out of place")
    stated.record, stated.body = kept(&d.stream, record), d.defined_functions
    if record.code == ModuleCode.FUNCTION_RECORD and not field(&stated, FUNCTION_LACKS_BODY):
        d.defined_functions += 1
    d.globals.push(d.arena, stated)
    d.values.resize(d.arena, d.globals.size)


cdef void bind_global(Decoder* d, uint32_t number, Symbol* symbol) noexcept nogil:
    d.values[number].symbol = symbol
    d.values[number].type = coded_pointer_type(d, space_of(&d.globals[number]))


cdef void declare_listed_global(Decoder* d, uint32_t number) noexcept nogil:
    cdef GlobalRecord stated = d.globals[number]
    cdef uint32_t position = here(d)
    stated.symbol, stated.pointer = d.values[number].symbol, d.values[number].type
    move_to(d, global_position(d, number))
    name = stated.name.text if stated.name.length else c_string(d.b, &stated.name)
    d.places.push(d.arena, Place(here(d), name))
    declare_global(d.b, &stated.name, here(d))
    if stated.record.code == ModuleCode.VARIABLE_RECORD:
        decode_variable(d, &stated)
    elif stated.record.code == ModuleCode.ALIAS_RECORD:
        decode_alias(d, &stated)
    elif (function := decode_prototype(d, &stated)).is_defined:
        function.body_start = stated.body
    move_to(d, position)


cdef StatedLinkage coded_linkage(Decoder* d, uint64_t code, bint is_defined) noexcept nogil:
    """The builder, like text, has `external` only for what is not defined."""
    linkage = stated_linkage_of_code(code)
    if not linkage:
        unknown_code(d, "linkage", code)
    if is_defined and linkage == StatedLinkage.EXTERNAL:
        return StatedLinkage.NO_STATED_LINKAGE
    return linkage


cdef void place(Decoder* d, Symbol* symbol, uint64_t visibility, uint64_t section) noexcept nogil:
    if visibility > PROTECTED_CODE or section > d.sections.size:
        damaged(d, "a visibility or a section is not defined")
    if visibility:
        symbol.visibility = Visibility.HIDDEN if visibility == HIDDEN_CODE else Visibility.PROTECTED
    if section and d.sections[section - 1].length:
        spend(d, d.sections[section - 1].length)
        symbol.section = d.sections[section - 1].text


cdef void join_comdat(Decoder* d, Symbol* member, uint64_t operand) noexcept nogil:
    """The operand is one more than the number of a comdat, or 0."""
    if operand == 0 or d.b.source.is_library:
        return
    if operand > d.comdats.size:
        damaged(d, "a comdat is not defined")
    cdef Record record = d.comdats[operand - 1]
    offset = take(d, &record)
    length = take(d, &record)
    spend(d, length)
    name = table_string(d, offset, length)
    code = take(d, &record)
    if comdat_kind_of_code(code) == NULL:
        unknown_code(d, "kind of comdat", code)
    define_comdat(d.b, &name, comdat_kind_of_code(code))
    member.comdat = comdat_named(d.b, &name)


cdef void refuse_field(
    Decoder* d, const GlobalRecord* stated, uint32_t index, const char* word
) noexcept nogil:
    if field(stated, index):
        unsupported(here(d), d.arena.format("'%s' is not supported", word))


# Variables and aliases


cdef Initial initial_of(const Constant* initializer) noexcept nogil:
    if is_undefined(initializer):
        return Initial.INITIALLY_UNDEFINED
    if not is_zero(initializer):
        return Initial.INITIALLY_OTHER
    return Initial.INITIALLY_ZERO if is_scalar(initializer.type) else Initial.INITIALLY_BLANK


cdef void decode_variable(Decoder* d, const GlobalRecord* stated) noexcept nogil:
    cdef Variable variable
    cdef uint64_t initializer = field(stated, VARIABLE_INITIALIZER)  # one more than its number
    memset(&variable, 0, sizeof(Variable))
    refuse_field(d, stated, VARIABLE_THREAD_LOCAL, "thread_local")
    place(d, stated.symbol, field(stated, VARIABLE_VISIBILITY), field(stated, VARIABLE_SECTION))
    join_comdat(d, stated.symbol, field(stated, VARIABLE_COMDAT))
    variable.symbol, variable.space = stated.symbol, stated.pointer.space
    variable.type = type_at(d, field(stated, VALUE_TYPE))
    check_sized(d.b, variable.type, here(d))
    variable.linkage = coded_linkage(d, field(stated, VARIABLE_LINKAGE), initializer != 0)
    if is_imported(variable.linkage) != (initializer == 0):
        damaged(d, "the linkage of a variable does not suit its initializer")
    variable.is_constant = field(stated, VARIABLE_FLAGS) & IS_CONSTANT
    variable.is_externally_initialized = field(stated, VARIABLE_SET_EXTERNALLY) != 0
    variable.alignment = coded_alignment(d, field(stated, VARIABLE_ALIGNMENT))
    if initializer:
        constant = constant_at(d, initializer - 1)
        check_constant(d.b, Value(constant.type, NULL), variable.type, here(d))
        variable.initial = initial_of(constant)
    if begin_variable(d.b, &variable):
        decode_initializer(d, &variable, initializer - 1, variable.type, 0)
    elif initializer and keeps_globals(variable.list):
        keep_elements(d, constant_at(d, initializer - 1).record)
    finish_variable(d.b, &variable)


cdef void keep_elements(Decoder* d, Record list) noexcept nogil:
    while list.code == ConstantCode.AGGREGATE_CONSTANT and list.size:
        if (symbol := underlying_global(d, take(d, &list))) != NULL:
            keep_global(d.b, symbol, here(d))


cdef void decode_alias(Decoder* d, const GlobalRecord* stated) noexcept nogil:
    refuse_field(d, stated, ALIAS_THREAD_LOCAL, "thread_local")
    place(d, stated.symbol, field(stated, ALIAS_VISIBILITY), 0)
    target = constant_at(d, field(stated, ALIAS_TARGET))
    if target.symbol == NULL:
        unsupported(here(d), "an 'alias' of an expression is not supported")
    linkage = coded_linkage(d, field(stated, ALIAS_LINKAGE), True)
    build_alias(d.b, stated.symbol, linkage, target.symbol, stated.pointer, here(d))


# Functions


cdef void list_parameters(Decoder* d, Function* function, Type* type, Record list) noexcept nogil:
    """Leaves them in the decoder, and gives the function and its result their attributes too."""
    cdef uint32_t i
    spend(d, type.count)
    d.parameters.size = 0
    d.parameters.resize(d.arena, type.count)
    for i in range(type.count):
        d.parameters[i].type, d.parameters[i].position = type.members[i].type, here(d)
    function.result.type = type.element
    while list.size:
        group = take_group(d, &list, type.count)
        if group.place == RESULT_PLACE:
            apply_value_group(d, group, &function.result)
        elif not is_function_group(group):
            apply_value_group(d, group, &d.parameters[group.place - 1])
        elif function.is_defined:
            function.groups.push(d.arena, function_group(d, group))


cdef Function* decode_prototype(Decoder* d, const GlobalRecord* stated) noexcept nogil:
    cdef bint is_defined = not field(stated, FUNCTION_LACKS_BODY)
    refuse_field(d, stated, FUNCTION_GC, "gc")
    refuse_field(d, stated, FUNCTION_PROLOGUE, "prologue")
    refuse_field(d, stated, FUNCTION_PREFIX, "prefix")
    refuse_field(d, stated, FUNCTION_PERSONALITY, "personality")
    place(d, stated.symbol, field(stated, FUNCTION_VISIBILITY), field(stated, FUNCTION_SECTION))
    join_comdat(d, stated.symbol, field(stated, FUNCTION_COMDAT))
    type = type_at(d, field(stated, VALUE_TYPE))
    if type.kind != Kind.FUNCTION:
        damaged(d, "a function has the type of a value")
    linkage = coded_linkage(d, field(stated, FUNCTION_LINKAGE), is_defined)
    function = new_function(d.b, linkage, is_defined)
    function.convention = coded_convention(d, field(stated, FUNCTION_CONVENTION))
    function.attributes.alignment = coded_alignment(d, field(stated, FUNCTION_ALIGNMENT))
    list_parameters(d, function, type, attribute_list(d, field(stated, FUNCTION_ATTRIBUTES)))
    declare_function(d.b, function, stated.symbol, type.element, &d.parameters, type.is_variadic)
    stated.symbol.type = stated.pointer
    return function
