from libc.stdint cimport uint32_t
from libc.string cimport strlen

from gcnback._core.dag.builder cimport new_dag
from gcnback._core.dag.node cimport Program
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.platform cimport choose_abi, note_triple, settle_convention
from gcnback._core.llvm.build.state cimport Builder, Function, Source
from gcnback._core.llvm.build.types cimport make_basic_types
from gcnback._core.support.errors cimport NOWHERE
from gcnback._core.target.abi.kernel cimport Abi


cdef Builder* new_builder(Program* program, bint infers_spaces) noexcept nogil:
    module = program.module
    cdef Builder* b = module.arena.make[Builder]()
    b.arena, b.module, b.program, b.infers_spaces = module.arena, module, program, infers_spaces
    make_basic_types(b)
    b.outline = new_dag(program, "")
    module.functions.pop()
    program.functions.pop()
    cdef const char* triple = module.options.triple
    if is_triple_overridden(b):
        note_triple(b, Name(triple, strlen(triple), 0), NOWHERE)
    return b


cdef inline bint is_triple_overridden(Builder* b) noexcept nogil:
    cdef const char* triple = b.module.options.triple
    return triple != NULL and triple[0] != 0


cdef void begin_source(Builder* b) noexcept nogil:
    b.source = b.arena.make[Source]()
    b.source.first_variable = b.module.globals.size
    b.dag = b.outline
    b.function = NULL


cdef void set_triple(Builder* b, Name triple, uint32_t position) noexcept nogil:
    if triple.length and not is_triple_overridden(b):
        note_triple(b, triple, position)


cdef void finish_outline(Builder* b) noexcept nogil:
    choose_abi(b)
    b.infers_spaces &= b.module.abi == Abi.HSA  # Shaders refuse some casts.


cdef Function* next_body(Builder* b) noexcept nogil:
    if b.bodies_begun == b.functions.size:
        return NULL
    b.bodies_begun += 1
    return b.functions[b.bodies_begun - 1]


cdef void finish_program(Builder* b) noexcept nogil:
    settle_convention(b)
