"""Symbols, sections and resources of objects that ld.lld links."""

import io

import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support import GFX90A, GFX900, GFX942, GFX1100, run_tool
from tests.support.calls import LANES, PRELUDE, kernel, pressure, pressure_model, wrapped
from tests.support.linking import bitcode, lanes_of, linked, ours, symbols, theirs

GLOBAL = "ptr addrspace(1)"
gpu = pytest.fixture(params=[GFX900, GFX942, GFX1100], ids=str)(lambda request: request.param)


def module(body, others, **options):
    return PRELUDE + kernel(body, others, **options)


def returning(value, head="i32 @f(i32 %x)"):
    return f"define {head} {{\n%r = add i32 %x, {value}\nret i32 %r\n}}\n"


@pytest.mark.parametrize("visibility", ["", "hidden", "protected"])
def test_undefined_functions_and_variables(gpu, visibility):
    user = module(
        f"""%v = load i32, {GLOBAL} @bias
        %g = load ptr, {GLOBAL} @table
        %a = call i32 @f(i32 %id)
        %b = call i32 %g(i32 %v)
        %r = add i32 %a, %b""",
        f"""@bias = external {visibility} addrspace(1) global i32
        @table = {visibility} addrspace(1) global ptr @f
        declare {visibility} i32 @f(i32)""",
    )
    definer = f"@bias = {visibility} addrspace(1) global i32 21\n"
    definer += returning(100, f"{visibility} i32 @f(i32 %x)")
    mine = ours(gpu, user).binary
    assert symbols(mine)["f"] == symbols(mine)["bias"] == ("global", visibility or "default", None)
    for objects in (
        (mine, theirs(gpu, definer)),
        (ours(gpu, definer).binary, theirs(gpu, user)),
        (ours(gpu, definer).binary, mine),
    ):
        assert lanes_of(linked(*objects)) == wrapped(LANES + 221)


@pytest.mark.parametrize("linkage", ["weak", "linkonce", "weak hidden"])
def test_a_weak_definition_gives_way(gpu, linkage):
    source = module(
        "%c = load i32, ptr addrspace(4) @c\n%r = call i32 @f(i32 %c)",
        f"@c = {linkage} addrspace(4) constant i32 1\n"
        + returning(10, f"{linkage} i32 @f(i32 %x)"),
    )
    mine = ours(gpu, source).binary
    strong = theirs(gpu, "@c = addrspace(4) constant i32 2\n" + returning(20))
    assert lanes_of(linked(mine)) == [11] * 64
    assert lanes_of(linked(mine, strong)) == [22] * 64


def test_a_weak_alias_gives_way():
    others = "@f = weak alias i32 (i32), ptr @usual\n" + returning(1, "internal i32 @usual(i32 %x)")
    mine = ours(GFX942, module("%r = call i32 @f(i32 %id)", others)).binary
    assert lanes_of(linked(mine)) == wrapped(LANES + 1)
    assert lanes_of(linked(mine, theirs(GFX942, returning(2)))) == wrapped(LANES + 2)


@pytest.mark.parametrize("visibility", ["", "hidden"])
def test_an_optional_function_may_be_null(visibility):
    body = """%missing = icmp eq ptr @f, null
      br i1 %missing, label %done, label %call
    call:
      %got = call i32 @f(i32 %id)
      br label %done
    done:
      %r = phi i32 [7, %entry], [%got, %call]"""
    mine = ours(GFX942, module(body, f"declare extern_weak {visibility} i32 @f(i32)")).binary
    assert lanes_of(linked(mine)) == [7] * 64
    assert lanes_of(linked(mine, theirs(GFX942, returning(2)))) == wrapped(LANES + 2)


def test_a_copy_of_another_modules_definition_has_its_address():
    body = (
        f"%v = load volatile i32, {GLOBAL} @v\n%g = load ptr, {GLOBAL} @p\n%r = call i32 %g(i32 %v)"
    )
    others = (
        "@v = available_externally addrspace(1) global i32 0\n@p = addrspace(1) global ptr @f\n"
    )
    others += returning(3, "available_externally i32 @f(i32 %x)")
    mine = ours(GFX942, module(body, others)).binary
    assert symbols(mine)["f"] == symbols(mine)["v"] == ("global", "default", None)
    other = theirs(GFX942, "@v = addrspace(1) global i32 4\n" + returning(3))
    assert lanes_of(linked(mine, other)) == [7] * 64


GROUP = ("local", "default", ".group")
SYMBOLS = module(
    "%r = call i32 @called(i32 %id)",
    """$shared = comdat any
    $called = comdat any
    $group = comdat any
    @shared = linkonce_odr addrspace(1) global i32 5, comdat
    @strong = addrspace(1) global ptr @member, comdat($group)
    @zeros = hidden addrspace(1) global [9 x i32] zeroinitializer
    @placed = protected addrspace(4) constant i32 1, section "tables"
    @other = alias i32 (i32), ptr @exported
    """
    + returning(1, "linkonce_odr i32 @called(i32 %x) noinline comdat")
    + returning(2, "i32 @member(i32 %x) comdat($group)")
    + returning(3, 'i32 @exported(i32 %x) section ".text.cold"')
    + returning(4, "internal i32 @unused(i32 %x)"),
)


def test_symbols_keep_their_binding_visibility_and_section():
    assert symbols(ours(GFX942, SYMBOLS).binary) == {
        "k": ("global", "protected", ".text"),
        "k.kd": ("global", "protected", ".rodata"),
        "shared": ("weak", "default", ".data.shared"),
        "strong": ("global", "default", ".data.strong"),
        "member": ("global", "default", ".text.member"),
        "group": GROUP,
        "called": ("weak", "default", ".text"),
        "zeros": ("global", "hidden", ".bss"),
        "placed": ("global", "protected", "tables"),
        "exported": ("global", "default", ".text.cold"),
        "other": ("global", "default", ".text.cold"),
    }


def test_bitcode_gives_the_same_object():
    assert ours(GFX942, bitcode(SYMBOLS)).binary == ours(GFX942, SYMBOLS).binary


def test_the_listing_assembles_to_the_same_linked_code(gpu):
    source = SYMBOLS + "declare i32 @outside(i32)\n@u = external addrspace(1) global i32\n"
    source += kernel(f"%u = load i32, {GLOBAL} @u\n%r = call i32 @outside(i32 %u)", "", "second")
    result = ours(gpu, source)
    target = "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu.processor}"
    assembled = run_tool("llvm-mc", *target, "-filetype=obj", stdin=result.asm)
    other = theirs(gpu, "@u = addrspace(1) global i32 8\n" + returning(1, "i32 @outside(i32 %x)"))
    assert symbols(assembled).items() >= (symbols(result.binary).items() - [("group", GROUP)])
    for binary in (linked(assembled, other), linked(result.binary, other)):
        assert (lanes_of(binary), lanes_of(binary, "second")) == (wrapped(LANES + 1), [9] * 64)


def test_a_linker_keeps_one_comdat_of_each_name():
    def source(name, value):
        others = f"$c = comdat any\n@c = addrspace(1) global i32 {value}, comdat\n"
        others += returning(10 * value, "i32 @f(i32 %x) comdat($c)")
        others += "@p = internal addrspace(1) global ptr @f\n"
        body = f"%c = load i32, {GLOBAL} @c\n%g = load volatile ptr, {GLOBAL} @p\n"
        return module(body + "%r = call i32 %g(i32 %c)", others, name=name)

    mine, other = ours(GFX942, source("mine", 1)).binary, theirs(GFX942, source("other", 2))
    for objects, value in (((mine, other), 11), ((other, mine), 22)):
        binary = linked(*objects)
        assert lanes_of(binary, "mine") == lanes_of(binary, "other") == [value] * 64


def test_a_call_of_a_mergeable_function_stays_with_the_copy_that_was_counted():
    head = "linkonce_odr i32 @f(i32 %x) noinline comdat"
    hungry = f"""$f = comdat any
    define {head} {{
      call void asm sideeffect "v_mov_b32 v60, 0", "~{{v60}}"()
      %r = add i32 %x, 1
      ret i32 %r
    }}"""
    result = ours(
        GFX942, module("%r = call i32 @f(i32 %id)", "$f = comdat any\n" + returning(1, head))
    )
    assert result.kernels[0].vgprs < 60 and not result.kernels[0].uses_dynamic_stack
    assert lanes_of(linked(theirs(GFX942, hungry), result.binary)) == wrapped(LANES + 1)


def test_a_kernel_in_a_comdat_can_be_in_several_objects():
    source = "$k = comdat any\n" + module("%r = add i32 %id, 1", "", attributes="comdat")
    mine = ours(GFX942, source).binary
    assert lanes_of(linked(mine, mine)) == wrapped(LANES + 1)


@pytest.mark.parametrize("gpu", [GFX900, GFX90A, GFX1100], ids=str)
@pytest.mark.parametrize("size", [256, 1024])
@pytest.mark.parametrize("compiler", [theirs, lambda gpu, source: ours(gpu, source).binary])
def test_a_kernel_has_room_for_whatever_a_callee_may_use(gpu, size, compiler):
    bounds = f'"amdgpu-flat-work-group-size"="1,{size}"'
    callee = f"define i32 @hungry(i32 %x) {bounds} {{\n{pressure(90, '%x', 'f')}\nret i32 %r\n}}\n"
    callee = PRELUDE + callee + returning(1, "internal i32 @f(i32 %x) noinline")
    caller = module(pressure(40, "%id", "hungry"), "declare i32 @hungry(i32)", attributes=bounds)
    result = ours(gpu, caller)
    expected = [
        pressure_model(40, lane, lambda x: pressure_model(90, x, lambda y: y + 1))
        for lane in range(64)
    ]
    assert result.kernels[0].uses_dynamic_stack
    assert lanes_of(linked(result.binary, compiler(gpu, callee))) == expected


def test_a_kernel_can_promise_that_no_callee_uses_agprs():
    def counts(attributes):
        source = module("%r = call i32 @f(i32 %id)", "declare i32 @f(i32)", attributes=attributes)
        [report] = ours(GFX942, source).kernels
        return report.vgprs, report.agprs

    assert (counts(""), counts('"amdgpu-agpr-alloc"="0"')) == ((64, 64), (128, 0))


def test_a_module_that_calls_nothing_outside_gets_the_usual_code():
    source = module("%r = call i32 @f(i32 %id)", returning(1, "internal i32 @f(i32 %x) noinline"))
    assert ours(GFX942, source).asm == ours(GFX942, source, relocatable=False).asm


def structor(kind, priority, digit):
    return f"""
    @log = weak protected addrspace(1) global i32 0
    @llvm.global_{kind} = appending global [1 x {{i32, ptr, ptr}}]
      [{{i32, ptr, ptr}} {{i32 {priority}, ptr @note, ptr null}}]
    define internal void @note() {{
      %old = load i32, {GLOBAL} @log
      %shifted = mul i32 %old, 10
      %new = add i32 %shifted, {digit}
      store i32 %new, {GLOBAL} @log
      %check = icmp eq i32 %new, {123 if kind == "ctors" else 321}
      br i1 %check, label %stop, label %done
    stop:
      store volatile i32 0, {GLOBAL} null
      ret void
    done:
      ret void
    }}"""


@pytest.mark.parametrize(("kind", "name"), [("ctors", "init"), ("dtors", "fini")])
def test_the_structors_of_all_objects_run_by_priority(kind, name):
    """The last one faults if the order was right, since no memory outlasts a launch."""
    mine = [ours(GFX942, structor(kind, *entry)).binary for entry in ((65535, 3), (7, 1))]
    binary = linked(*mine, theirs(GFX942, structor(kind, 100, 2)))
    with pytest.raises(gcnback.sim.SimulationError, match="address 0x0"):
        gcnback.sim.launch(binary, f"amdgcn.device.{name}", (1,), (1,), [])


LDS_USER = """@cell = internal addrspace(3) global i32 poison
define i32 @f(i32 %x) noinline {
  store volatile i32 %x, ptr addrspace(3) @cell
  %r = load volatile i32, ptr addrspace(3) @cell
  ret i32 %r
}"""


def test_a_function_that_uses_lds_serves_only_its_own_module():
    binary = ours(GFX942, module("%r = call i32 @f(i32 %n)", LDS_USER)).binary
    assert symbols(binary)["f"][0] == "local" and lanes_of(linked(binary)) == [5] * 64
    with pytest.raises(gcnback.Unsupported, match="compile the modules together"):
        ours(GFX942, LDS_USER)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("$c = comdat largest\n@c = addrspace(1) global i32 0, comdat", "no comdats of the kind"),
        ('define void @f() {\ncall void asm "", "~{a40}"()\nret void\n}', "expects it to keep"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(gcnback.Unsupported, match=message):
        ours(GFX942, source)


def test_a_shader_can_call_a_function_of_another_object():
    source = """target triple = "amdgcn-amd-amdpal"
    declare amdgpu_gfx float @f(float, i32 inreg)
    define amdgpu_ps float @main(i32 inreg %s, float %x) {
      %r = call amdgpu_gfx float @f(float %x, i32 inreg %s)
      ret float %r
    }"""
    callee = "define hidden amdgpu_gfx float @f(float %x, i32 inreg %s) {\nret float %x\n}"
    mine, other = ours(GFX1100, source).binary, theirs(GFX1100, callee, "amdgcn-amd-amdpal")
    assert symbols(mine)["f"][2] is None
    assert symbols(linked(mine, other, flags=["-r"]))["f"][2] == ".text"


@pytest.mark.parametrize("relocatable", [False, True])
@pytest.mark.parametrize(
    ("stated", "asked", "expected"), [(0, None, 5), (0, 4, 4), (0, 6, 6), (6, 4, 6), (4, None, 4)]
)
def test_the_version_is_the_modules_or_else_the_callers(relocatable, stated, asked, expected):
    source = module("%r = add i32 %id, 1", "")
    if stated:
        source += '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdhsa_code_object_version", '
        source += f"i32 {stated}00}}"
    binary = ours(GFX942, source, relocatable=relocatable, code_object_version=asked).binary
    assert ELFFile(io.BytesIO(binary))["e_ident"]["EI_ABIVERSION"] == expected - 2
    assert lanes_of(linked(binary) if relocatable else binary) == wrapped(LANES + 1)


def test_other_versions_are_the_callers_mistake():
    with pytest.raises(ValueError, match="4, 5 or 6"):
        gcnback.compile("", "gfx942", code_object_version=3)
