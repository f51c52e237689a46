"""Several modules in one compile, as -fgpu-rdc asks for."""

import pickle

import pytest

import gcnback
from gcnback._command import main
from tests.support import GFX942
from tests.support.calls import LANES, PRELUDE, kernel, wrapped
from tests.support.linking import bitcode, lanes_of, linked, ours, symbols, theirs


def adding(value, head="i32 @f(i32 %x)"):
    return f"define {head} {{\n%r = add i32 %x, {value}\nret i32 %r\n}}\n"


def whole(*sources):
    return ours(GFX942, sources, relocatable=False)


CALLER = PRELUDE + kernel("%r = call i32 @f(i32 %id)", "declare i32 @f(i32)")


@pytest.mark.parametrize("encode", [str, bitcode])
def test_each_source_keeps_its_kernels_and_its_local_names(encode):
    def source(name, value, shared):
        others = f"@own = internal addrspace(1) global i32 {value}\n{shared}\n"
        others += adding(10 * value, "internal i32 @helper(i32 %x) noinline")
        body = """%a = load volatile i32, ptr addrspace(1) @own
          %b = load i32, ptr addrspace(1) @shared
          %c = call i32 @helper(i32 %a)
          %r = add i32 %b, %c"""
        return encode(PRELUDE + kernel(body, others, name))

    first = source("a", 1, "@shared = external addrspace(1) global i32")
    result = whole(first, source("b", 2, "@shared = addrspace(1) global i32 500"))
    assert [report.name for report in result.kernels] == ["a", "b"]
    assert (lanes_of(result.binary, "a"), lanes_of(result.binary, "b")) == ([511] * 64, [522] * 64)
    assert result.asm.count("\nhelper:") == result.asm.count("\nown:") == 1


def test_calls_between_sources_are_inlined():
    result = whole(CALLER, adding(1))
    assert "s_swappc" not in result.asm and lanes_of(result.binary) == wrapped(LANES + 1)


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ("weak", "", 2),
        ("", "weak", 1),
        ("weak", "weak", 1),
        ("linkonce", "weak", 2),
        ("linkonce_odr", "linkonce_odr", 1),
        ("available_externally", "linkonce_odr", 2),
    ],
)
def test_the_strongest_definition_prevails(first, second, winner):
    def definitions(linkage, value):
        variable = f"@v = {linkage} addrspace(4) constant i32 {value}\n"
        return variable + adding(10 * value, f"{linkage} i32 @f(i32 %x)")

    body = "%v = load i32, ptr addrspace(4) @v\n%r = call i32 @f(i32 %v)"
    result = whole(PRELUDE + kernel(body, definitions(first, 1)), definitions(second, 2))
    assert lanes_of(result.binary) == [11 * winner] * 64


def test_a_kernel_that_two_sources_instantiate_is_compiled_once():
    source = "$k = comdat any\n" + PRELUDE + kernel("%r = add i32 %id, 1", "", attributes="comdat")
    source += "@llvm.used = appending global [1 x ptr] [ptr @k]"
    assert [report.name for report in whole(source, source).kernels] == ["k"]


def test_an_alias_keeps_a_body_that_is_superseded():
    aliased = "@g = alias i32 (i32), ptr @f\n" + adding(1, "weak i32 @f(i32 %x) noinline")
    body = "%a = call i32 @f(i32 %id)\n%r = call i32 @g(i32 %a)"
    user = PRELUDE + kernel(body, "declare i32 @g(i32)\n" + adding(20, "i32 @f(i32 %x) noinline"))
    assert lanes_of(whole(user, aliased).binary) == wrapped(LANES + 21)


def test_lds_is_shared_between_sources():
    reader = """@cell = external addrspace(3) global i32
    define i32 @f() noinline {
      %r = load i32, ptr addrspace(3) @cell
      ret i32 %r
    }"""
    body = "store i32 %n, ptr addrspace(3) @cell\n%r = call i32 @f()"
    user = PRELUDE + kernel(body, "@cell = addrspace(3) global i32 poison\ndeclare i32 @f()")
    result = whole(reader, user)
    assert result.kernels[0].lds == 4 and lanes_of(result.binary) == [5] * 64


def test_a_library_serves_every_source():
    second = "declare i32 @g(i32)\ndefine i32 @f(i32 %x) {\n%r = call i32 @g(i32 %x)\nret i32 %r\n}"
    library = adding(4, "i32 @g(i32 %x)")
    result = ours(GFX942, [CALLER, second], relocatable=False, libraries=[library])
    assert lanes_of(result.binary) == wrapped(LANES + 4)


def test_what_no_source_defines_is_left_to_the_linker():
    binary = ours(GFX942, [CALLER, CALLER.replace("@k(", "@second(")]).binary
    assert binary.count(b"\0f\0") == 1 and symbols(binary)["f"][2] is None
    assert lanes_of(linked(binary, theirs(GFX942, adding(3))), "second") == wrapped(LANES + 3)


def flag(version):
    entry = f'!{{i32 1, !"amdhsa_code_object_version", i32 {version}}}'
    return f"!llvm.module.flags = !{{!0}}\n!0 = {entry}"


@pytest.mark.parametrize(
    ("first", "second", "message", "line"),
    [
        (adding(1), "\n" + adding(2), "defined in an earlier source too", 2),
        (flag(500), flag(600), "version differs", 2),
        ('target triple = "amdgcn-amd-amdhsa"', 'target triple = "amdgcn-amd-amdpal"', "triple", 1),
        (CALLER, "\n" + adding("%y"), "'%y' is not defined", 3),
    ],
)
def test_an_error_names_its_source(tmp_path, first, second, message, line):
    (tmp_path / "second.ll").write_text(second)
    with pytest.raises(gcnback.CompileError, match=message) as caught:
        whole(first, tmp_path / "second.ll")
    assert (caught.value.filename, caught.value.line) == (str(tmp_path / "second.ll"), line)


def test_there_must_be_a_source():
    with pytest.raises(ValueError, match="empty"):
        whole()


def test_a_request_pickles_with_all_that_it_asks():
    request = ours(GFX942, [CALLER, adding(1)], code_object_version=6)._request
    assert pickle.loads(pickle.dumps(request)).run() == request.run()


def test_the_command(tmp_path):
    paths = [tmp_path / "a.ll", tmp_path / "b.ll"]
    for path, text in zip(paths, (CALLER, adding(1)), strict=True):
        path.write_text(text)
    arguments = [*map(str, paths), "-mcpu=gfx942", "-amdhsa-code-object-version=6"]
    assert main([*arguments, "-link"]) == main([*arguments, "-relocatable"]) == 0
    objects = [path.with_suffix(".o").read_bytes() for path in paths]
    for binary in ((tmp_path / "a.hsaco").read_bytes(), linked(*objects)):
        assert binary[8] == 6 - 2 and lanes_of(binary) == wrapped(LANES + 1)
    assert main([*arguments, "-link", "-o", str(paths[1])]) == 1
