"""The processor that a module names, and the features that clang passes."""

import re

import pytest

import gcnback
from gcnback._command import main
from tests.support.bitcode import assemble
from tests.support.llvm import run_tool
from tests.support.manual import ROOT
from tests.support.sources import SAXPY


def stating(processor, source=SAXPY):
    return source.replace("i32 %n) {", "i32 %n) #0 {") + (
        f'attributes #0 = {{ "target-cpu"="{processor}" }}\n'
    )


@pytest.mark.parametrize("form", [str, assemble])
@pytest.mark.parametrize(("processor", "features"), [("gfx942", "-xnack"), ("gfx1100", "+cumode")])
def test_the_processor_may_be_left_to_the_module(form, processor, features):
    got = gcnback.compile(form(stating(processor)), "", features)
    wanted = gcnback.compile(SAXPY, processor, features)
    assert (got.binary, got.asm) == (wanted.binary, wanted.asm)


def test_the_triple_may_name_the_processor():
    source = SAXPY.replace("amdgcn-amd", "amdgpu9.42-amd")
    assert gcnback.compile(source, "").binary == gcnback.compile(SAXPY, "gfx942").binary
    with pytest.raises(gcnback.Unsupported, match="is gfx900, but the target is gfx942"):
        gcnback.compile(stating("gfx900", source), "")


def test_any_of_several_modules_may_name_the_processor():
    sources = [SAXPY, 'define void @f() "target-cpu"="gfx90a" { ret void }']
    assert gcnback.compile(sources, "").binary == gcnback.compile(sources, "gfx90a").binary


def test_a_library_follows_the_modules_processor():
    library = "@__oclc_ISA_version = external addrspace(4) constant i32\n" + (
        "define i32 @version() {\n%v = load i32, ptr addrspace(4) @__oclc_ISA_version\nret i32 %v }"
    )
    source = stating("gfx942").replace("%group, 64", "%group, %v")
    source = source.replace("entry:", "entry:\n%v = call i32 @version()") + "declare i32 @version()"
    assert hex(9402) in gcnback.compile(source, "", libraries=[library]).asm


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        (SAXPY, ValueError, "name the processor"),
        (stating("gfx11-generic"), ValueError, "name the processor"),
        (stating("gfx9999"), gcnback.Unsupported, "'gfx9999' is not supported"),
        (stating("gfx942") + 'define void @f() "target-cpu"="gfx900" { ret void }',
         gcnback.Unsupported, "'@f' is gfx900"),
        ("nonsense", gcnback.CompileError, "expected"),
    ],
)  # fmt: skip
def test_a_module_that_names_no_one_processor_is_refused(source, error, words):
    with pytest.raises(error, match=words):
        gcnback.compile(source, "")


def test_the_command_compiles_each_file_for_its_own_processor(tmp_path):
    names = ["gfx90a", "gfx1201"]
    for name in names:
        (tmp_path / f"{name}.ll").write_text(stating(name))
    assert main([str(tmp_path / f"{name}.ll") for name in names]) == 0
    for name in names:
        assert (tmp_path / f"{name}.hsaco").read_bytes() == gcnback.compile(SAXPY, name).binary


@pytest.mark.parametrize("processor", ["gfx900", "gfx950", "gfx1030", "gfx1151", "gfx1201"])
def test_the_features_that_clang_lists_change_nothing(processor):
    flags = ["-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}", "-nogpulib"]
    ir = run_tool("clang", *flags, "-S", "-emit-llvm", "-o-", "-", stdin="kernel void k() {}")
    features = re.search(r'"target-features"="(.*?)"', ir.decode())[1] + ",-tgsplit"
    assert "-insts" in features
    assert gcnback.compile(ir, "", features).binary == gcnback.compile(ir, processor).binary


def test_a_callers_features_get_the_verdicts_of_a_functions():
    table = (ROOT / "src/gcnback/_core/llvm/build/policy.table").read_text()
    section = re.search(r"\[feature\]\n(.*?)\n\n", table, re.S)[1]
    rows = re.findall(r"^(ignored|refused).*(?:\n\+.*)*((?:\n    .*)+)", section, re.M)
    plain = gcnback.compile(SAXPY, "gfx942").binary
    assert len(rows) >= 4
    for verdict, name in [(verdict, name) for verdict, names in rows for name in names.split()]:
        harmless = f"{'-' if verdict == 'refused' else '+'}{name}"
        assert gcnback.compile(SAXPY, "gfx942", harmless).binary == plain
        if verdict == "refused":
            with pytest.raises(gcnback.Unsupported, match=name):
                gcnback.compile(SAXPY, "gfx942", f"+{name}")


@pytest.mark.parametrize("feature", ["-dpp", "-dot7-insts", "-packed-fp32-ops", "+cumdoe"])
def test_instructions_cannot_be_turned_off_and_a_misspelling_is_refused(feature):
    with pytest.raises(gcnback.Unsupported, match=feature[1:]):
        gcnback.compile(SAXPY, "gfx942", feature)
