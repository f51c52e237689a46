"""Linking with libraries, in text and in bitcode."""

import pickle

import numpy as np
import pytest

import gcnback
from gcnback import sim
from gcnback._command import main
from tests.support.bitcode import assemble
from tests.support.reading import kernel

LIBRARY = """
%pair = type { i32, i32 }
@table = internal addrspace(4) constant [3 x i32] [i32 10, i32 20, i32 30]
@steps = linkonce_odr addrspace(4) constant [1 x ptr] [ptr @helper]
@unused = thread_local global i32 0
@bias = linkonce_odr addrspace(4) constant i32 1
@also = alias %pair (i32), ptr @look_up
define internal i32 @helper(i32 %x) noinline {
  %bias = load i32, ptr addrspace(4) @bias
  %y = call i32 @outside(i32 %x)
  %sum = add i32 %y, %bias
  ret i32 %sum
}
define %pair @look_up(i32 %i) {
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %v = load i32, ptr addrspace(4) %at
  %f = load ptr, ptr addrspace(4) @steps
  %w = call i32 %f(i32 %v)
  %r = insertvalue %pair zeroinitializer, i32 %w, 1
  ret %pair %r
}
define void @never(...) {
  call void @nowhere()
  ret void
}
define void @broken() {
  call void @nowhere()
  ret void
}
declare void @nowhere()
declare i32 @outside(i32)
"""
TWICE = "define i32 @outside(i32 %x) {\n%y = shl i32 %x, 1\nret i32 %y\n}\n"
THRICE = TWICE.replace("shl i32 %x, 1", "mul i32 %x, 3")
OWN_HELPER = "define internal void @helper() noinline {\nfence seq_cst\nret void\n}\n"

GUARDED = """
@__oclc_ISA_version = external addrspace(4) constant i32
@__oclc_wavefrontsize64 = external addrspace(4) constant i8
define i32 @version() {
  %isa = load i32, ptr addrspace(4) @__oclc_ISA_version
  %wide = load i8, ptr addrspace(4) @__oclc_wavefrontsize64
  %bit = zext i8 %wide to i32
  %twice = shl i32 %isa, 1
  %both = or i32 %twice, %bit
  %is_new = icmp sge i32 %isa, 10000
  br i1 %is_new, label %new, label %old
new:
  %same = call i32 @llvm.amdgcn.update.dpp.i32(i32 %both, i32 %both, i32 336, i32 15, i32 15, i1 0)
  %too = call i32 @llvm.amdgcn.permlane16.i32(i32 %same, i32 %same, i32 0, i32 0, i1 0, i1 0)
  ret i32 %too
old:
  ret i32 %both
}
"""
VERSION = kernel(
    "%v = call i32 @version()\nstore i32 %v, ptr addrspace(1) %out", before="declare i32 @version()"
)

forms = pytest.mark.parametrize("form", [str, assemble], ids=["text", "bitcode"])


def caller(before=""):
    body = """%r = call %mine @also(i32 1)
%v = extractvalue %mine %r, 1
store i32 %v, ptr addrspace(1) %out
call void @helper()"""
    head = "%mine = type { i32, i32 }\ndeclare %mine @also(i32)\n"
    return kernel(body, before=head + OWN_HELPER + before)


def first_word(source, libraries, target="gfx942", features="", level=2):
    verify = gcnback.PassConfig(verify=True)
    result = gcnback.compile(source, target, features, level, config=verify, libraries=libraries)
    out = np.zeros(1, np.uint32)
    sim.launch(result.binary, "k", (1,), (1,), [out])
    return out[0]


@forms
@pytest.mark.parametrize("level", [0, 2])
def test_what_is_used_is_linked_and_the_rest_is_not_looked_at(form, level):
    assert first_word(caller(), [form(LIBRARY), form(TWICE)], level=level) == 41


@forms
def test_the_module_comes_first_and_then_the_libraries_in_order(form):
    library = gcnback.Library(form(LIBRARY))
    assert first_word(caller(), [form(THRICE), library, form(TWICE)]) == 61
    assert first_word(caller(THRICE), [form(TWICE), library]) == 61
    bias = "@bias = linkonce_odr addrspace(4) constant i32 5\n"
    assert first_word(caller(bias), [library, form(TWICE)]) == 45


def test_text_and_bitcode_give_the_same_object_and_no_name_twice():
    [first, *others] = [
        gcnback.compile(main(caller()), "gfx942", libraries=[form(LIBRARY), form(TWICE)])
        for main in (str, assemble)
        for form in (str, assemble)
    ]
    assert all(other.binary == first.binary for other in others)
    assert first.asm.count("\nhelper:") == 1 and '\n"helper.' in first.asm


@forms
@pytest.mark.parametrize("level", [0, 1, 2])
@pytest.mark.parametrize(
    ("target", "features", "wanted"),
    [("gfx90a", "", 18021), ("gfx1100", "", 22000), ("gfx1030", "+wavefrontsize64", 20601)],
)
def test_control_constants_describe_the_target_and_guard_intrinsics(
    form, level, target, features, wanted
):
    assert first_word(VERSION, [form(GUARDED)], target, features, level) == wanted


def test_an_intrinsic_that_survives_is_an_error_in_its_library(tmp_path):
    source = "@__oclc_ISA_version = addrspace(4) constant i32 11000\n" + VERSION
    (path := tmp_path / "guarded.ll").write_text(GUARDED)
    with pytest.raises(gcnback.CompileError, match="gfx942 lacks the") as caught:
        gcnback.compile(source, "gfx942", libraries=[path])
    assert caught.value.filename == str(path) and caught.value.line in (13, 14)
    with pytest.raises(gcnback.CompileError, match="in '@version': gfx942 lacks"):
        gcnback.compile(source, "gfx942", libraries=[assemble(GUARDED)])


@forms
@pytest.mark.parametrize(
    ("callee", "library", "words"),
    [
        ("broken", LIBRARY, "'@nowhere' is declared but not defined"),
        ("helper", LIBRARY, "'@helper' is declared but not defined"),
        ("__ocml_f", LIBRARY, r"libraries=gcnback\.device_libraries\(\)"),
        ("f", 'target triple = "x86_64"\ndefine void @f() {\nret void\n}', "is for 'x86_64'"),
        ("f", "@llvm.global_ctors = appending global [0 x {i32, ptr, ptr}] undef", "cannot have"),
    ],
    ids=["undefined", "internal", "ocml", "triple", "constructors"],
)
def test_what_cannot_be_linked_is_refused(form, callee, library, words):
    source = kernel(f"call void @{callee}()", before=f"declare void @{callee}()")
    with pytest.raises(gcnback.CompileError, match=words):
        gcnback.compile(source, "gfx942", libraries=[form(library)])


def test_a_damaged_library_is_refused_when_it_is_read():
    with pytest.raises(gcnback.CompileError, match="damaged"):
        gcnback.Library(assemble(LIBRARY)[:200])
    with pytest.raises(TypeError, match="collection"):
        gcnback.compile(VERSION, "gfx942", libraries=GUARDED)


def test_text_is_outlined_when_it_is_read_and_errors_have_its_lines():
    with pytest.raises(gcnback.CompileError, match="defined twice") as caught:
        gcnback.Library(TWICE + TWICE)
    assert caught.value.line == 5
    with pytest.raises(gcnback.CompileError, match="HIP or CUDA source"):
        gcnback.Library("__device__ int f() { return 1; }")
    with pytest.raises(gcnback.CompileError, match="found 'oops'") as caught:
        first_word(caller(), [LIBRARY, TWICE + "attributes #0 = { nounwind } oops"])
    assert caught.value.line == 5
    assert first_word(caller(THRICE), ["", LIBRARY]) == 61


def test_a_pickle_names_only_the_public_class():
    stored = pickle.dumps(gcnback.Library(TWICE))
    assert b"_core" not in stored and first_word(caller(), [LIBRARY, pickle.loads(stored)]) == 41


def test_every_interface_takes_libraries(tmp_path):
    libraries = pickle.loads(pickle.dumps([gcnback.Library(assemble(GUARDED))]))
    wanted = gcnback.compile(VERSION, "gfx942", libraries=libraries).binary
    many = gcnback.compile_many([VERSION] * 16, "gfx942", libraries=libraries)
    assert {result.binary for result in many} == {wanted}
    snapshots = gcnback.inspect(VERSION, "gfx942", after="read", libraries=libraries)
    assert [{node.line is None for node in s.nodes} for s in snapshots] == [{False}, {True}]
    assert "version" in gcnback.report(VERSION, "gfx942", libraries=libraries).html
    (source := tmp_path / "k.ll").write_text(VERSION)
    (library := tmp_path / "library.bc").write_bytes(assemble(GUARDED))
    assert main([str(source), "-mcpu=gfx942", "-library", str(library)]) == 0
    assert source.with_suffix(".hsaco").read_bytes() == wanted


def test_device_libraries_are_found_in_rocm(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="does not hold"):
        gcnback.device_libraries(tmp_path)
    (folder := tmp_path / "amdgcn/bitcode").mkdir(parents=True)
    (folder / "ocml.bc").write_bytes(assemble(TWICE))
    (folder / "ockl.bc").write_bytes(assemble(GUARDED))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert first_word(VERSION, gcnback.device_libraries()) == 2 * 9402 + 1
    (source := tmp_path / "k.ll").write_text(VERSION)
    assert main([str(source), "-mcpu=gfx942", "-device-libraries"]) == 0


@pytest.mark.parametrize("target", ["gfx900", "gfx942", "gfx1100", "gfx1200"])
@pytest.mark.parametrize("level", [0, 2])
def test_the_installed_device_libraries_compute(target, level):
    pytest.importorskip("triton")
    body = """%id = call i64 @__ockl_get_local_id(i32 0)
%x = uitofp i64 %id to float
%y = call float @__ocml_sin_f32(float %x)
%at = getelementptr float, ptr addrspace(1) %out, i64 %id
store float %y, ptr addrspace(1) %at"""
    head = "declare i64 @__ockl_get_local_id(i32)\ndeclare float @__ocml_sin_f32(float)"
    libraries, out = gcnback.device_libraries(), np.zeros(64, np.float32)
    result = gcnback.compile(kernel(body, before=head), target, "", level, libraries=libraries)
    sim.launch(result.binary, "k", (1,), (64,), [out])
    np.testing.assert_allclose(out, np.sin(np.arange(64)), atol=1e-6)
