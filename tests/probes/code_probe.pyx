"""Lets tests reach the decoder, the encoder, the printer and the late passes with machine code."""
from libc.stdint cimport int16_t, uint32_t
from libc.string cimport memcpy

from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.listing cimport print_routine
from gcnback._core.code.operand_view cimport Tables, View, look_at, tables_for
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.options cimport Options
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.asm.printer cimport print_inst
from gcnback._core.target.isa.decode cimport decode
from gcnback._core.target.isa.encode cimport MAX_DWORDS
from gcnback._core.target.isa.inst cimport AGPR0, VGPR0, Form, Inst
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info
from gcnback._core.target.processor cimport Target

ctypedef Routine* RoutinePointer

# These are declared again, so that Cython catches what they throw. A refusal becomes a ValueError,
# and a broken invariant a RuntimeError.
cdef extern void find_target(Target*, const char*, const char*) except +
cdef extern void read_assembly(Arena*, const Target*, const char*, uint32_t, Vec[Inst]*) except +
cdef extern uint32_t encode(const Target*, const Inst*, uint32_t*) except +
cdef extern int shrink(Routine*) except +
cdef extern int avoid_errata(Routine*) except +
cdef extern int pair_dual_issue(Routine*) except +
cdef extern int insert_waits(Routine*) except +
cdef extern int cure_hazards(Routine*) except +
cdef extern int form_clauses(Routine*) except +
cdef extern int insert_delays(Routine*) except +
cdef extern void write_object(Module*, Vec[RoutinePointer]*, Text*) except +
cdef extern void write_listing(Module*, Vec[RoutinePointer]*, Text*) except +


cdef class Code:
    """One kernel's machine code."""

    cdef Arena arena
    cdef Target target
    cdef Kernel kernel
    cdef Routine routine
    cdef Module module
    cdef Options options

    def __cinit__(self, str processor, str features=""):
        find_target(&self.target, processor.encode(), features.encode())
        self.kernel.name, self.kernel.attributes.max_workgroup_size = "probe", 64
        self.routine.arena = &self.arena
        self.routine.target = &self.target
        self.routine.kernel = &self.kernel
        self.routine.module = &self.module
        self.module.arena = &self.arena
        self.module.target, self.module.options = &self.target, &self.options

    def __dealloc__(self):
        self.arena.release()

    cdef uint32_t decode_at(self, bytes code, uint32_t dword, Inst* out):
        cdef uint32_t words[MAX_DWORDS]
        cdef uint32_t available = min(len(code) // 4 - dword, MAX_DWORDS)
        memcpy(words, <const char*>code + 4 * dword, 4 * available)
        return decode(&self.target, words, available, out)

    def round_trip(self, bytes code):
        """The text and the encoding of the first instruction, or None if there is none."""
        cdef Inst insts[2]
        cdef uint32_t words[MAX_DWORDS]
        cdef Text* text = self.arena.make[Text]()
        if not self.decode_at(code, 0, insts):
            return None
        print_inst(&self.arena, &self.target, insts, NULL, text)
        size = 4 * encode(&self.target, insts, words)
        return text.items[:text.size].decode(), (<char*>words)[:size]

    def assemble(self, str text):
        """The bytes that the inline assembler makes of the text."""
        cdef Vec[Inst]* insts = self.arena.make[Vec[Inst]]()
        cdef uint32_t words[MAX_DWORDS]
        cdef uint32_t i
        read_assembly(&self.arena, &self.target, text.encode(), 0, insts)
        code = b""
        for i in range(insts.size):
            size = 4 * encode(&self.target, &insts.items[i], words)
            code += (<char*>words)[:size]
        return code

    def make_function(self):
        """For the late passes: the code is called, not launched."""
        self.routine.kernel.is_function = True

    def load(self, bytes code):
        """Cuts the code into blocks at its branches and their targets."""
        cdef Inst insts[2]
        cdef uint32_t dword = 0, length
        starts, goals, places = {0}, {}, []
        while dword < len(code) // 4:
            length = self.decode_at(code, dword, insts)
            if not length:
                raise ValueError(f"no instruction at byte {4 * dword}")
            places.append(dword)
            if op_info(insts[0].op).traits & Trait.IS_BRANCH:
                goals[dword] = dword + length + <int>(<int16_t>insts[0].mods.imm)
                starts.add(goals[dword])
            dword += length
            if places[-1] in goals or insts[0].op == Opcode.S_ENDPGM:
                starts.add(dword)
        blocks = {start: index for index, start in enumerate(sorted(starts))}
        for dword in places:
            if dword in blocks:
                self.routine.blocks.resize(&self.arena, self.routine.blocks.size + 1)
            self.decode_at(code, dword, insts)
            if dword in goals:
                insts[0].mods.imm = blocks[goals[dword]]
            self.append(&insts[0])
            if insts[0].form == Form.DUAL_X:
                self.append(&insts[1])

    cdef void append(self, const Inst* inst):
        cdef Tables tables = tables_for(&self.target)
        cdef Inst* kept = self.arena.make[Inst]()
        cdef View view
        cdef uint32_t i, end
        look_at(&tables, inst, &view)
        for i in range(2 + view.use_count):
            end = view.defs[i].end if i < 2 else view.uses[i - 2].end
            if end <= self.target.sgpr_limit:
                self.kernel.usage.sgprs = max(self.kernel.usage.sgprs, end)
            elif VGPR0 < end <= AGPR0:
                self.kernel.usage.vgprs = max(self.kernel.usage.vgprs, end - VGPR0)
        kept[0] = inst[0]
        self.routine.blocks.back().insts.push(&self.arena, kept)

    def run(self, str name):
        """Runs a late pass, and returns its count of changes."""
        if name == "shrink":
            return shrink(&self.routine)
        if name == "errata":
            return avoid_errata(&self.routine)
        if name == "dual-issue":
            return pair_dual_issue(&self.routine)
        if name == "waits":
            return insert_waits(&self.routine)
        if name == "hazards":
            return cure_hazards(&self.routine)
        if name == "clauses":
            return form_clauses(&self.routine)
        if name == "delay-alu":
            return insert_delays(&self.routine)
        raise ValueError(f"no late pass is called {name}")

    def text(self):
        cdef Text* out = self.arena.make[Text]()
        print_routine(&self.routine, out)
        return out.items[:out.size].decode()

    def files(self):
        """The code object and the listing."""
        cdef Vec[RoutinePointer]* routines = self.arena.make[Vec[RoutinePointer]]()
        cdef Text* out = self.arena.make[Text](2)
        routines.push(&self.arena, &self.routine)
        write_object(&self.module, routines, &out[0])
        write_listing(&self.module, routines, &out[1])
        return out[0].items[:out[0].size], out[1].items[:out[1].size].decode()
