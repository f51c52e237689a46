"""What attributes, metadata and special globals ask for is honoured or refused."""

import io
import struct

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support import GFX900, GFX942, GFX1030, GFX1100, Gpu
from tests.support.code_objects import check_listing, descriptors, metadata
from tests.support.manual import ROOT
from tests.support.reading import kernel, written
from tests.support.shaders import llc
from tools.generators.policy import read_policy

RULES = read_policy(ROOT / "src/gcnback/_core")
STORE = "store i32 %v, ptr addrspace(1) %out"
HSA = 'target triple = "amdgcn-amd-amdhsa"\n'
FLUSH = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
READS_HIDDEN = f"""%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
    %v = load i32, ptr addrspace(4) %hidden
    {STORE}"""


def with_attributes(attributes, body="", **parts):
    return kernel(body, **parts).replace(") {\nentry", f") {attributes} {{\nentry")


def described(gpu, source):
    return metadata(gpu.compile(source).binary)["amdhsa.kernels"][0]


def first_word(binary, name="k"):
    out = np.zeros(1, np.int32)
    gcnback.sim.launch(binary, name, (1,), (1,), [out])
    return out[0]


def version(number):
    flags = f'!0 = !{{ i32 1, !"amdhsa_code_object_version", i32 {number}00 }}'
    return f'!llvm.module.flags = !{{!1, !0}}\n{flags}\n!1 = !{{i32 1, !"wchar_size", i32 4}}\n'


# The table

SPELLINGS = {
    "string_attribute": lambda name: with_attributes(f'"{name}"="16"'),
    "feature": lambda name: with_attributes(f'"target-features"="+{name}"'),
    "attachment": lambda name: with_attributes(f"!{name} !0", after="!0 = !{}"),
    "named_metadata": lambda name: kernel("", after=f"!{name} = !{{}}"),
    "module_flag": lambda name: kernel("", after=version(5).replace("wchar_size", name)),
    "global_variable": lambda name: kernel("", before=f"@{name} = global [1 x i8] [i8 1]"),
}


def rows(verdict):
    return [
        (rule.kind, name)
        for rule in RULES
        if rule.verdict == verdict and rule.kind in SPELLINGS
        for name in rule.names
    ]


@pytest.mark.parametrize(("kind", "name"), rows("refused"))
def test_what_the_table_refuses_is_unsupported(kind, name):
    with pytest.raises(gcnback.Unsupported, match=f'"{name}" is not supported: \\w'):
        GFX942.compile(SPELLINGS[kind](name))


def test_what_the_table_ignores_changes_nothing():
    sources = [kernel(""), *(SPELLINGS[kind](name) for kind, name in rows("ignored"))]
    assert len({GFX942.compile(source).binary for source in sources}) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (with_attributes("naked"), "'naked' is not supported"),
        ("define void @f(ptr swifterror %p) { ret void }", "'swifterror' is not supported"),
        (kernel("", ', i32 "amdgpu-hidden-argument" %n'), "amdgpu-hidden-argument"),
        (kernel("", before="@llvm.embedded.object = global i8 0"), "llvm.embedded.object"),
        (with_attributes('"target-cpu"="gfx90a"'), "is gfx90a, but the target is gfx942"),
        (with_attributes('"denormal-fp-math"="ieee,preserve-sign"'), "operands but not results"),
        (with_attributes("sanitize_address", before="@l = addrspace(3) global i8 poison"), "LDS"),
        (kernel("", after=version(3)), "version 3"),
        (kernel("", before='@v = global i8 0, section ".init_array"'), "reserved"),
        (kernel("", before='@v = global i8 0, section ".text"'), "both code and data"),
        (kernel("", before='target triple = "amdgcn-amd-amdpa1"'), "amdpa1"),
        (kernel("", before='target triple = "amdgcn-foo-bar"'), "foo-bar"),
        (kernel("", before='target triple = "amdgpu11.00-amd-amdhsa"'), "another processor"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(gcnback.Unsupported, match=message):
        GFX942.compile(source)


@pytest.mark.parametrize(
    "triple",
    ["amdgcn--amdhsa", "amdgcn-amdhsa", "amdgcn-amd-amdhsa-opencl", "amdgpu9.42-amd-amdhsa"],
)
def test_spellings_of_the_triple(triple):
    source = kernel("", before=f'target triple = "{triple}"')
    assert GFX942.compile(source).binary == GFX942.compile(kernel("")).binary


# Variables


@pytest.mark.parametrize("value", [0, 7])
@pytest.mark.parametrize(
    "kind", ["addrspace(4) externally_initialized constant", "weak addrspace(4) constant"]
)
def test_a_constant_that_may_change_is_loaded(kind, value):
    source = kernel(
        f"%v = load i32, ptr addrspace(4) @c\n{STORE}", before=f"@c = {kind} i32 {value}"
    )
    result = GFX1100.compile(source)
    assert "s_getpc" in result.asm and first_word(result.binary) == value
    if value:
        elf = ELFFile(io.BytesIO(result.binary))
        [symbol] = elf.get_section_by_name(".dynsym").get_symbol_by_name("c")
        [at] = elf.address_offsets(symbol["st_value"])
        assert first_word(result.binary[:at] + b"\5" + result.binary[at + 1 :]) == 5


def test_a_null_pointer_in_an_initializer():
    before = """@p = addrspace(1) global {ptr addrspace(3), ptr addrspace(5), ptr} {
        ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)),
        ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5)),
        ptr addrspacecast (ptr addrspace(1) null to ptr)}"""
    body = "%v = load <4 x i32>, ptr addrspace(1) @p\nstore <4 x i32> %v, ptr addrspace(1) %out"
    assert written(GFX942, kernel(body, before=before), 16) == b"\xff" * 8 + bytes(8)


def test_lds_that_the_source_laid_out():
    before = """@fixed = internal addrspace(3) global i32 poison, !absolute_symbol !0
        @free = internal addrspace(3) global i32 poison
        !0 = !{i32 64, i32 65}"""
    body = """store volatile i32 1, ptr addrspace(3) @fixed
        store volatile i32 2, ptr addrspace(3) @free
        %second = getelementptr i32, ptr addrspace(1) %out, i32 1
        store ptr addrspace(3) @fixed, ptr addrspace(1) %out
        store ptr addrspace(3) @free, ptr addrspace(1) %second"""
    for attributes, free in (("", 68), ('"amdgpu-lds-size"="256"', 256)):
        source = with_attributes(attributes, body, before=before)
        assert struct.unpack("<II", written(GFX1100, source, 8)) == (64, free)
        assert GFX1100.compile(source).kernels[0].lds == free + 4


def structors(which):
    entries = ", ".join(
        f"{{i32, ptr, ptr}} {{i32 {priority}, ptr @{which}{digit}, ptr null}}"
        for priority, digit in ((65535, 3), (101, 1), (65535, 4), (200, 2))
    )
    functions = "".join(
        f"""define internal void @{which}{digit}() {{
            call void asm sideeffect "s_sleep {digit}", ""()
            ret void
        }}\n"""
        for digit in range(1, 5)
    )
    return (
        f"@llvm.global_{which} = appending global [4 x {{i32, ptr, ptr}}] [{entries}]\n{functions}"
    )


def test_constructors_and_destructors_run_by_priority():
    before = structors("ctors") + structors("dtors")
    result = GFX1100.compile(kernel("", before=before))
    kinds = {k[".name"]: k.get(".kind") for k in metadata(result.binary)["amdhsa.kernels"]}
    assert kinds == {"k": None, "amdgcn.device.init": "init", "amdgcn.device.fini": "fini"}
    assert "".join(part[0] for part in result.asm.split("s_sleep ")[1:]) == "12344321"
    gcnback.sim.launch(result.binary, "amdgcn.device.init", (1,), (1,), [])
    check_listing(GFX1100, result.binary, result.asm)


# The metadata of kernels


def hidden(note):
    arguments = note["amdhsa.kernels"][0][".args"]
    return {(a[".offset"], a[".size"], a[".value_kind"]) for a in arguments[1:]}


@pytest.mark.parametrize("number", [4, 5, 6])
@pytest.mark.parametrize(
    ("attributes", "after"),
    [
        ("", ""),
        ('"amdgpu-no-hostcall-ptr" "amdgpu-no-default-queue" "amdgpu-no-queue-ptr"', ""),
        ('"amdgpu-no-heap-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-completion-action"', ""),
        ("", '!llvm.printf.fmts = !{!2}\n!2 = !{!"1:1:4:%d; \\22x\\22\\0A"}'),
    ],
)
def test_hidden_arguments_are_llvms(number, attributes, after):
    source = with_attributes(attributes, READS_HIDDEN, before=HSA, after=version(number) + after)
    result, reference = GFX1100.compile(source), llc(GFX1100, source)
    ours, theirs = metadata(result.binary), metadata(reference)
    assert hidden(ours) - {(128, 4, "hidden_dynamic_lds_size")} == hidden(theirs)
    for key in ("amdhsa.printf", "amdhsa.version"):
        assert ours.get(key) == theirs.get(key)
    [our_kernel], [their_kernel] = ours["amdhsa.kernels"], theirs["amdhsa.kernels"]
    assert our_kernel.keys() == their_kernel.keys()
    assert our_kernel[".kernarg_segment_size"] == their_kernel[".kernarg_segment_size"]
    assert result.binary[:16] == reference[:16]
    check_listing(GFX1100, result.binary, result.asm)


def test_a_stated_size_asks_for_hidden_arguments():
    source = with_attributes('"amdgpu-implicitarg-num-bytes"="64"', after=version(4))
    note = described(GFX900, source)
    assert note[".kernarg_segment_size"] == 72
    assert note[".args"][4][".value_kind"] == "hidden_hostcall_buffer"


def test_a_dynamic_stack():
    body = "%a = alloca i32, i32 %n, addrspace(5)\nstore volatile i32 1, ptr addrspace(5) %a"
    [fixed] = GFX942.compile(kernel("")).kernels
    [dynamic] = GFX942.compile(kernel(body, ", i32 %n")).kernels
    [old] = GFX942.compile(kernel(body, ", i32 %n", after=version(4))).kernels
    assert (fixed.uses_dynamic_stack, dynamic.uses_dynamic_stack) == (False, True)
    assert old.scratch == dynamic.scratch + 16384


def test_promises_about_the_grid_reach_the_metadata():
    stated = '"uniform-work-group-size"="true" "amdgpu-max-num-workgroups"="8,4294967295,2"'
    note = described(GFX942, with_attributes(stated))
    assert note[".uniform_work_group_size"] == 1
    assert [note.get(f".max_num_workgroups_{axis}") for axis in "xyz"] == [8, None, 2]


def test_opaque_arguments_are_llvms():
    notes = "!kernel_arg_base_type !0 !kernel_arg_access_qual !1 !kernel_arg_type_qual !2"
    after = """!0 = !{!"int*", !"image2d_t", !"sampler_t", !"int", !"queue_t"}
        !1 = !{!"none", !"read_only", !"none", !"write_only", !"none"}
        !2 = !{!"", !"", !"", !"pipe", !""}
        !3 = !{!"a", !"b", !"c", !"d", !"e"}"""
    parameters = "".join(f", ptr addrspace({space}) %p{i}" for i, space in enumerate((4, 4, 1, 1)))
    source = with_attributes(
        f"{notes} !kernel_arg_name !3", parameters=parameters, before=HSA, after=after
    )
    theirs = metadata(llc(GFX900, source))["amdhsa.kernels"][0][".args"][:5]
    theirs[3].pop(".is_pipe")
    assert described(GFX900, source)[".args"] == theirs


# Modes and limits


def rsrc1(gpu, source):
    return [
        struct.unpack_from("<I", each, 40)[0] for each in descriptors(gpu.compile(source).binary)
    ]


@pytest.mark.parametrize(("name", "bit"), [("amdgpu-ieee", 23), ("amdgpu-dx10-clamp", 21)])
def test_mode_bits(name, bit):
    [on], [off] = (rsrc1(GFX942, with_attributes(f'"{name}"="{v}"')) for v in ("true", "false"))
    assert on == off | 1 << bit != off


def test_each_kernel_may_choose_one_compute_unit():
    other = 'define amdgpu_kernel void @cu() "target-features"="+cumode" { ret void }'
    assert [word >> 29 & 1 for word in rsrc1(GFX1100, kernel("", after=other))] == [1, 0]
    with pytest.raises(gcnback.Unsupported, match="cumode"):
        Gpu("gfx1100", 32, "-cumode").compile(other)


def test_entry_points_settle_a_wave_size_that_the_caller_left_open():
    source = with_attributes('"target-features"="-wavefrontsize32,+wavefrontsize64"')
    assert gcnback.compile(source, "gfx1100").kernels[0].wave_size == 64
    with pytest.raises(gcnback.Unsupported, match="wavefrontsize64"):
        gcnback.compile(source, "gfx1100", "+wavefrontsize32")


def test_a_setting_of_the_target_cannot_be_contradicted():
    source = with_attributes('"target-features"="+xnack"')
    assert gcnback.compile(source, "gfx942").kernels
    with pytest.raises(gcnback.Unsupported, match="xnack"):
        gcnback.compile(source, "gfx942:xnack-")


def test_a_callee_runs_in_the_mode_that_it_states_or_not_at_all():
    def calling(kernel_mode, callee_mode):
        callees = f"""define internal void @near() {{ call void @far()\nret void }}
            define internal void @far() {callee_mode} {{ ret void }}"""
        return with_attributes(kernel_mode, "call void @near()", after=callees)

    keep, dynamic = '"denormal-fp-math-f32"="ieee"', '"denormal-fp-math"="dynamic,dynamic"'
    for modes in ((FLUSH, FLUSH), (FLUSH, ""), (FLUSH, dynamic), ("", keep)):
        assert GFX942.compile(calling(*modes)).kernels
    for modes in ((FLUSH, keep), ("", FLUSH), ("", '"amdgpu-ieee"="false"')):
        with pytest.raises(gcnback.Unsupported, match="'@far' states another float mode"):
            GFX942.compile(calling(*modes))


def test_a_function_alone_is_compiled_for_its_own_mode():
    source = "define float @f(float %x, float %y) {} {{ %q = fdiv float %x, %y\nret float %q }}"
    assert "v_cndmask_b32" in GFX1030.compile(source.format(FLUSH)).asm  # It scales tiny numbers.
    assert "v_cndmask_b32" not in GFX1030.compile(source.format("")).asm


@pytest.mark.parametrize(
    ("gpu", "stated", "most"),
    [(GFX1100, 24, 24), (GFX900, 16, 16), (GFX942, 12, 24), (GFX900, 1, 16)],
    ids=str,
)
def test_a_limit_on_vgprs(gpu, stated, most):
    places = [f"ptr addrspace(1) %p{i}" for i in range(40)]
    lines = ["%lane = call i32 @llvm.amdgcn.workitem.id.x()"]
    lines += ["%own = getelementptr i32, ptr addrspace(1) %out, i32 %lane"]
    lines += [f"%p{i} = getelementptr i32, ptr addrspace(1) %own, i32 {i}" for i in range(40)]
    lines += [f"%v{i} = load volatile i32, {places[i]}" for i in range(40)]
    lines += [f"store volatile i32 %v{i}, {places[39 - i]}" for i in range(40)]
    source = with_attributes(f'"amdgpu-num-vgpr"="{stated}"', "\n".join(lines))
    values = np.arange(40, dtype=np.int32)
    gpu.run(source, [values], block=1)
    assert gpu.compile(source).kernels[0].vgprs <= most
    assert values.tolist() == list(reversed(range(40)))


@pytest.mark.parametrize("gpu", [GFX900, GFX1100], ids=str)
def test_a_limit_on_sgprs(gpu):
    lines = [f'%s{i} = call i32 asm sideeffect "s_mov_b32 $0, {i}", "=s"()' for i in range(60)]
    lines += [f'call void asm sideeffect "", "s"(i32 %s{i})' for i in range(60)]
    source = with_attributes('"amdgpu-num-sgpr"="40"', "\n".join(lines))
    assert gpu.compile(source).kernels[0].sgprs <= 40


@pytest.mark.parametrize("tests_at_top", [False, True])
@pytest.mark.parametrize(
    ("hint", "trips", "copies"),
    [
        ('!"llvm.loop.mustprogress"', 4, 4),
        ('!"llvm.loop.unroll.disable"', 4, 1),
        ('!"llvm.loop.disable_nonforced"', 4, 1),
        ('!"llvm.loop.unroll.count", i32 3', 12, 3),
        ('!"llvm.loop.unroll.full"', 500, 500),
    ],
)
def test_hints_for_unrolling(hint, trips, copies, tests_at_top):
    step = "store volatile i32 %i, ptr addrspace(1) %out\n%next = add i32 %i, 1"
    if tests_at_top:
        loop = f"""%more = icmp ult i32 %i, {trips}\nbr i1 %more, label %latch, label %done
            latch:\n{step}\nbr label %loop, !llvm.loop !0"""
    else:
        loop = f"""br label %latch\nlatch:\n{step}\n%more = icmp ult i32 %next, {trips}
            br i1 %more, label %loop, label %done, !llvm.loop !0"""
    helper = f"""define internal void @f(ptr addrspace(1) %out) {{
        entry:\nbr label %loop
        loop:\n%i = phi i32 [0, %entry], [%next, %latch]\n{loop}
        done:\nret void
        }}
        !0 = distinct !{{!0, !1}}\n!1 = !{{{hint}}}"""
    source = kernel("call void @f(ptr addrspace(1) %out)", after=helper)
    assert GFX942.mnemonics(source)["global_store_dword"] == copies
    assert written(GFX942, source, 4) == struct.pack("<I", trips - 1)
