from gcnback._core.mir.ir cimport Function, Instr, MBlock
from gcnback._core.target.abi.kernel cimport Argument, Kernel
from gcnback._core.target.isa.inst cimport EXEC, M0, NULL_REG, PRIVATE_BASE, SCC, SHARED_BASE, VCC

cdef struct Listing:
    Field* next
    const void* record


cdef void word(Listing* listing, const char* name, const void* member) noexcept nogil:
    listing.next[0] = Field(name, <const char*>member - <const char*>listing.record, 4)
    listing.next += 1


cdef void half(Listing* listing, const char* name, const uint16_t* member) noexcept nogil:
    listing.next[0] = Field(name, <const char*>member - <const char*>listing.record, 2)
    listing.next += 1


cdef void byte(Listing* listing, const char* name, const uint8_t* member) noexcept nogil:
    listing.next[0] = Field(name, <const char*>member - <const char*>listing.record, 1)
    listing.next += 1


cdef void list_fields(Record record, Field* fields) noexcept nogil:
    cdef Listing listing
    listing.next = fields
    if record == KERNEL_RECORD:
        list_kernel(&listing)
    elif record == ARGUMENT_RECORD:
        list_argument(&listing)
    elif record == FUNCTION_RECORD:
        list_function(&listing)
    elif record == BLOCK_RECORD:
        list_block(&listing)
    else:
        list_instr(&listing)
    listing.next.name = NULL


cdef void list_kernel(Listing* listing) noexcept nogil:
    cdef Kernel kernel
    listing.record = &kernel
    word(listing, "argument_bytes", &kernel.entry.argument_bytes)
    word(listing, "has_hidden_arguments", &kernel.entry.has_hidden_arguments)
    word(listing, "max_workgroup_size", &kernel.attributes.max_workgroup_size)
    word(listing, "required_x", &kernel.attributes.required_size[0])
    word(listing, "required_y", &kernel.attributes.required_size[1])
    word(listing, "required_z", &kernel.attributes.required_size[2])
    word(listing, "min_waves", &kernel.attributes.min_waves)
    word(listing, "max_vgprs", &kernel.attributes.max_vgprs)
    word(listing, "max_sgprs", &kernel.attributes.max_sgprs)
    word(listing, "flushes_f32", &kernel.attributes.flushes_f32)
    word(listing, "flushes_f16_f64", &kernel.attributes.flushes_f16_f64)
    word(listing, "inputs", &kernel.entry.inputs)
    word(listing, "lds_bytes", &kernel.usage.lds_bytes)
    word(listing, "scratch_bytes", &kernel.usage.scratch_bytes)
    word(listing, "sgprs", &kernel.usage.sgprs)
    word(listing, "vgprs", &kernel.usage.vgprs)
    word(listing, "sgpr_spills", &kernel.usage.sgpr_spills)
    word(listing, "vgpr_spills", &kernel.usage.vgpr_spills)
    word(listing, "agprs", &kernel.usage.agprs)
    word(listing, "is_function", &kernel.is_function)
    word(listing, "makes_calls", &kernel.calls.makes_calls)
    word(listing, "has_dynamic_allocas", &kernel.calls.has_dynamic_allocas)
    word(listing, "inreg_bytes", &kernel.entry.inreg_bytes)
    word(listing, "preloaded_dwords", &kernel.entry.preloaded_dwords)
    word(listing, "needs_flat_scratch", &kernel.entry.needs_flat_scratch)
    word(listing, "abi", &kernel.abi)
    word(listing, "follows_gfx", &kernel.calls.follows_gfx)
    word(listing, "stage", &kernel.shader.stage)
    word(listing, "ignores_ieee", &kernel.attributes.ignores_ieee)
    word(listing, "clamps_to_nan", &kernel.attributes.clamps_to_nan)
    word(listing, "argument_sgprs", &kernel.entry.argument_sgprs)
    word(listing, "argument_vgprs", &kernel.entry.argument_vgprs)
    word(listing, "returns_values", &kernel.shader.returns_values)
    word(listing, "result_sgprs", &kernel.shader.result_sgprs)
    word(listing, "pixel_inputs_enabled", &kernel.shader.pixel_inputs_enabled)
    word(listing, "pixel_inputs_allocated", &kernel.shader.pixel_inputs_allocated)
    word(listing, "exports_color", &kernel.shader.exports_color)
    word(listing, "exports_depth", &kernel.shader.exports_depth)
    word(listing, "has_quad_outputs", &kernel.shader.has_quad_outputs)
    word(listing, "table_high", &kernel.shader.table_high)


cdef void list_argument(Listing* listing) noexcept nogil:
    cdef Argument argument
    listing.record = &argument
    word(listing, "offset", &argument.offset)
    word(listing, "size", &argument.size)
    word(listing, "alignment", &argument.alignment)
    word(listing, "pointee_alignment", &argument.pointee_alignment)
    word(listing, "is_pointer", &argument.is_pointer)
    word(listing, "space", &argument.space)


cdef void list_function(Listing* listing) noexcept nogil:
    cdef Function function
    listing.record = &function
    word(listing, "sgpr_limit", &function.sgpr_limit)
    word(listing, "vgpr_limit", &function.vgpr_limit)
    word(listing, "stage", &function.stage)
    word(listing, "spill_lanes", &function.spill_lanes)
    word(listing, "first_lane_vgpr", &function.first_lane_vgpr)
    word(listing, "memory_lanes", &function.memory_lanes)
    word(listing, "wave_scratch", &function.wave_scratch)
    word(listing, "whole_wave_slots", &function.whole_wave_slots)
    word(listing, "spill_agprs", &function.spill_agprs)


cdef void list_block(Listing* listing) noexcept nogil:
    cdef MBlock block
    listing.record = &block
    word(listing, "loop_depth", &block.loop_depth)


cdef void list_instr(Listing* listing) noexcept nogil:
    cdef Instr instr
    listing.record = &instr
    byte(listing, "flags", &instr.flags)
    byte(listing, "alias", &instr.alias_class)
    word(listing, "imm", &instr.mods.imm)
    byte(listing, "neg", &instr.mods.neg)
    byte(listing, "abs", &instr.mods.abs)
    byte(listing, "op_sel", &instr.mods.op_sel)
    byte(listing, "op_sel_hi", &instr.mods.op_sel_hi)
    byte(listing, "clamp", &instr.mods.clamp)
    byte(listing, "omod", &instr.mods.omod)
    byte(listing, "cache", &instr.mods.cache)
    byte(listing, "row_mask", &instr.mods.row_mask)
    byte(listing, "bank_mask", &instr.mods.bank_mask)
    byte(listing, "bound_ctrl", &instr.mods.bound_ctrl)
    byte(listing, "fetch_inactive", &instr.mods.fetch_inactive)
    byte(listing, "addressing", &instr.mods.addressing)
    byte(listing, "dst_sel", &instr.mods.dst_sel)
    byte(listing, "dst_unused", &instr.mods.dst_unused)
    byte(listing, "src0_sel", &instr.mods.src_sel[0])
    byte(listing, "src1_sel", &instr.mods.src_sel[1])
    byte(listing, "sext", &instr.mods.sext)
    half(listing, "options", &instr.mods.flags)
    byte(listing, "channels", &instr.mods.channels)
    byte(listing, "dim", &instr.mods.dim)
    byte(listing, "address_dwords", &instr.mods.address_dwords)
    byte(listing, "extra_addresses", &instr.mods.extra_addresses)
    byte(listing, "format", &instr.mods.format)
    byte(listing, "wait", &instr.mods.wait)
    byte(listing, "cbsz", &instr.mods.cbsz)
    byte(listing, "abid", &instr.mods.abid)
    byte(listing, "blgp", &instr.mods.blgp)
    byte(listing, "form", &instr.form)


cdef void list_registers(RegisterName* names) noexcept nogil:
    names[0] = RegisterName("vcc", VCC)
    names[1] = RegisterName("vcc_hi", VCC + 1)
    names[2] = RegisterName("m0", M0)
    names[3] = RegisterName("null", NULL_REG)
    names[4] = RegisterName("exec", EXEC)
    names[5] = RegisterName("exec_hi", EXEC + 1)
    names[6] = RegisterName("shared_base", SHARED_BASE)
    names[7] = RegisterName("private_base", PRIVATE_BASE)
    names[8] = RegisterName("scc", SCC)
    names[9].name = NULL
