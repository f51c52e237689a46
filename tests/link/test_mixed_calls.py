"""The calling convention, between llc's objects and gcnback's, either way round."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX90A, GFX900, GFX942, GFX1030, GFX1100, GFX1100_W64, GFX1200, run_tool
from tests.support.calls import PRELUDE, kernel
from tests.support.linking import linked, ours, theirs

STACK = "ptr addrspace(5)"
# LLVM's kernel counts only the registers of its own module.
ROOM = 'call void asm sideeffect "", "~{v127},~{s99}"()\n'
SMALL = '"amdgpu-flat-work-group-size"="1,64"'
SCALARS = [
    "i1",
    "i7",
    "i8",
    "i16",
    "i24",
    "i32",
    "i48",
    "i64",
    "i96",
    "i128",
    "half",
    "bfloat",
    "float",
    "double",
    "ptr",
]
SCALARS += ["ptr addrspace(1)", "ptr addrspace(3)"]
VECTORS = [
    f"<{count} x {element}>"
    for element in ("i1", "i8", "i16", "half", "bfloat", "i32", "i64", "ptr addrspace(1)")
    for count in (1, 2, 3, 5, 8)
] + ["<2 x i4>", "<3 x i12>", "<2 x i24>", "<2 x i128>", "<40 x i32>", "<70 x i16>"]
# LLVM 22 passes only 32 bits of each element of a <3 x i48>, so that is not among them.
AGGREGATES = [
    "{}",
    "{i8, i64, half}",
    "<{i8, i32, i16}>",
    "[3 x i16]",
    "[33 x i32]",
    "{[2 x <3 x half>], i1, <3 x i8>}",
    "{[31 x i32], <3 x i16>, i8}",
]
NO_INPUTS = [
    f'"amdgpu-no-{name}"'
    for name in ("dispatch-ptr", "queue-ptr", "implicitarg-ptr", "dispatch-id", "lds-kernel-id")
    + tuple(f"{kind}-id-{axis}" for kind in ("workgroup", "cluster", "workitem") for axis in "xyz")
]


OLDER = [GFX900, GFX90A, GFX1030]


@pytest.fixture(params=[*OLDER, GFX942, GFX1100, GFX1100_W64, GFX1200], ids=str)
def gpu(request):
    return request.param


def their_callee(gpu, source):
    """llc refuses to define amdgpu_gfx for HSA, so the code of another triple is assembled."""
    if "amdgpu_gfx" not in source:
        return theirs(gpu, source)
    target = f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    listing = run_tool("llc", "-mtriple=amdgcn--", *target, stdin=source).decode()
    listing = re.sub(r".*\.amd_amdgpu_isa.*", "", listing)
    flags = "-triple=amdgcn-amd-amdhsa", "-amdhsa-code-object-version=5", "-filetype=obj"
    return run_tool("llvm-mc", *flags, *target, stdin=listing)


def links(gpu, caller, callee, llvm_calls=True):
    """Gives each mixture by its name, and first the whole program, in which all is inlined."""
    plain, caller = caller.replace(ROOM, ""), re.sub(r"(kernel .*\)) +{", rf"\1 {SMALL} {{", caller)
    yield "whole", ours(gpu, [plain, callee], relocatable=False).binary
    yield "gcnback calls", linked(ours(gpu, plain).binary, their_callee(gpu, callee))
    if llvm_calls:
        yield "llvm calls", linked(theirs(gpu, caller), ours(gpu, callee).binary)


def agree(gpu, caller, callee, names, grid=(1,), block=(64,), **options):
    """Each kernel takes a buffer of random bytes, and must leave the same in it in every link."""
    initial = np.random.default_rng(1).integers(0, 2**32, 65 * 256, np.uint32)
    expected, wrong = {}, []
    for mixture, binary in links(gpu, caller, callee, **options):
        for name, case in names.items():
            memory = initial.copy()
            try:
                gcnback.sim.launch(binary, name, grid, block, [memory, np.uint32(5)])
            except gcnback.sim.SimulationError as error:
                wrong.append(f"{mixture}: {case}: {error}")
                continue
            assert (memory != initial).any()
            if (memory != expected.setdefault(name, memory)).any():
                wrong.append(f"{mixture}: {case}")
    assert not wrong, "\n".join(wrong)


def passing(number, type, attribute, fillers, convention):
    """The callee stores one argument, and returns another. Markers show that none has slipped."""
    listed = [f"{filler} %f{i}" for i, filler in enumerate(fillers)]
    listed += [f"{type} {attribute} %a", "i32 %marker", f"{type} {attribute} %b"]
    extension = attribute if "ext" in attribute else ""
    head = f"{convention} {extension} {type} @f{number}(ptr addrspace(1) %to, {', '.join(listed)})"
    callee = f"""define hidden {head} {{
      store {type} %a, ptr addrspace(1) %to
      %end = getelementptr i8, ptr addrspace(1) %to, i32 252
      store i32 %marker, ptr addrspace(1) %end
      ret {type} %b
    }}\n"""
    row = "0" if "inreg" in attribute else "%id"
    body = f"""{ROOM}
      %from = getelementptr [1024 x i8], ptr addrspace(1) %out, i32 {row}, i32 256
      %a = load {type}, ptr addrspace(1) %from
      %second = getelementptr i8, ptr addrspace(1) %from, i32 32
      %b = load {type}, ptr addrspace(1) %second
      %to = getelementptr [1024 x i8], ptr addrspace(1) %out, i32 %id, i32 512
      %marker = add i32 %id, 77
      %got = call {re.sub(r"%f[0-9]+", "zeroinitializer", head)}
      %back = getelementptr i8, ptr addrspace(1) %to, i32 256
      store {type} %got, ptr addrspace(1) %back
      %r = add i32 %id, 0"""
    return kernel(body, f"declare hidden {head}", f"k{number}"), callee


def check_types(gpu, cases, convention="", **options):
    pairs = [passing(i, *case, convention) for i, case in enumerate(cases)]
    caller, callee = ("".join(parts) for parts in zip(*pairs, strict=True))
    agree(gpu, PRELUDE + caller, callee, {f"k{i}": c for i, c in enumerate(cases)}, **options)


def has_descriptor(gpu):
    """There LLVM 22's caller puts the first `inreg` argument in s0, and its callee reads s16."""
    return gpu in OLDER


@pytest.mark.parametrize("gpu", [GFX1200], ids=str)
@pytest.mark.parametrize("fillers", [[], ["[28 x i32]"]], ids=["registers", "stack"])
@pytest.mark.parametrize("convention", ["", "amdgpu_gfx"])
def test_every_type(gpu, fillers, convention):
    cases = [(type, "", fillers) for type in SCALARS + VECTORS + AGGREGATES]
    cases += [(t, how, fillers) for t in ("i1", "i8", "i16") for how in ("signext", "zeroext")]
    check_types(gpu, cases, convention)


SOME_TYPES = ["i1", "i8", "half", "i64", "<3 x i16>", "<3 x i8>", "{i8, double}", "[33 x i32]"]


@pytest.mark.parametrize("convention", ["fastcc", "amdgpu_gfx"])
def test_each_convention_on_each_family(gpu, convention):
    cases = [(type, "", fillers) for type in SOME_TYPES for fillers in ([], ["[29 x i32]"])]
    check_types(gpu, cases, convention)


@pytest.mark.parametrize("convention", ["", "amdgpu_gfx"])
def test_inreg(gpu, convention):
    fillers = [[], ["[13 x i32] inreg"], ["[25 x i32] inreg", "[29 x i32]"]]
    cases = [(type, "inreg", each) for type in SOME_TYPES for each in fillers]
    check_types(gpu, cases, convention, llvm_calls=convention or not has_descriptor(gpu))


@pytest.mark.parametrize("where", ["declaration", "call"])
def test_inreg_arguments_take_the_sgprs_of_unused_inputs(gpu, where):
    promises = [NO_INPUTS, NO_INPUTS[:1], NO_INPUTS[1:5:2], NO_INPUTS[4:10]]
    caller, callee = PRELUDE, ""
    for i, each in enumerate(promises):
        user, definer = passing(i, "[9 x i32]", "inreg", [], "")
        pattern = r"(declare .*)" if where == "declaration" else r"(%got = .*)"
        caller += re.sub(pattern, rf"\1 {' '.join(each)}", user)
        callee += definer.replace(") {", f") {' '.join(each)} {{", 1)
    names = {f"k{i}": each for i, each in enumerate(promises)}
    agree(gpu, caller, callee, names, llvm_calls=not has_descriptor(gpu))


def test_arguments_in_memory(gpu):
    head = (
        f"void @f({STACK} sret([2 x i32]) %result, {STACK} byval([5 x i8]) align 1 %bytes, "
        f"[30 x i32] %filler, {STACK} byval({{i32, double}}) align 8 %pair, i16 %after, "
        f"{STACK} byref(i32) %shared, {STACK} byval(<4 x i32>) %vector)"
    )
    callee = f"""define hidden {head} {{
      %byte.at = getelementptr i8, {STACK} %bytes, i32 4
      %byte = load i8, {STACK} %byte.at
      %a = zext i8 %byte to i32
      %b = load i32, {STACK} %pair
      store volatile i32 0, {STACK} %pair
      %c = zext i16 %after to i32
      %d = load i32, {STACK} %shared
      %e = load i32, {STACK} %vector
      {"".join(f"%w{n} = mul i32 %{n}, {3**i}{chr(10)}" for i, n in enumerate("abcde"))}
      %ab = add i32 %wa, %wb
      %cd = add i32 %wc, %wd
      %all = add i32 %ab, %cd
      %sum = xor i32 %all, %we
      store i32 %sum, {STACK} %result
      ret void
    }}"""
    body = f"""{ROOM}
      %result = alloca [2 x i32], addrspace(5)
      %bytes = alloca [5 x i8], addrspace(5)
      %pair = alloca {{i32, double}}, addrspace(5)
      %shared = alloca i32, addrspace(5)
      %vector = alloca <4 x i32>, addrspace(5)
      store [5 x i8] c"abcde", {STACK} %bytes
      store i32 %id, {STACK} %pair
      store i32 %n, {STACK} %shared
      store i32 1000, {STACK} %vector
      %after = trunc i32 %id to i16
      call {head.replace("%filler", "zeroinitializer")}
      %sum = load i32, {STACK} %result
      %kept = load volatile i32, {STACK} %pair
      %r = add i32 %sum, %kept"""
    agree(gpu, PRELUDE + kernel(body, f"declare hidden {head}"), callee, {"k": ""})


INPUTS = """define hidden void @f(ptr addrspace(1) %out) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %gx = call i32 @llvm.amdgcn.workgroup.id.x()
  %gy = call i32 @llvm.amdgcn.workgroup.id.y()
  %gz = call i32 @llvm.amdgcn.workgroup.id.z()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %sizes.at = getelementptr i8, ptr addrspace(4) %packet, i32 4
  %sizes = load i32, ptr addrspace(4) %sizes.at
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %blocks = load i32, ptr addrspace(4) %hidden
  %both = add i32 %sizes, %blocks
  %at = getelementptr [2 x [2 x [4 x [2 x [8 x i32]]]]], ptr addrspace(1) %out,
    i32 %gx, i32 %gy, i32 %gz, i32 %z, i32 %y, i32 %x
  store i32 %both, ptr addrspace(1) %at
  ret void
}
"""


def test_implicit_inputs_pass_through_a_function_that_reads_none(gpu):
    def relay(name, callee):
        call = f"call void @{callee}(ptr addrspace(1) %out)"
        return (
            f"define hidden void @{name}(ptr addrspace(1) %out) noinline {{\n{call}\nret void\n}}\n"
        )

    caller = f"""declare hidden void @relay(ptr addrspace(1))
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
      {ROOM}call void @relay(ptr addrspace(1) %out)
      ret void
    }}\n{INPUTS}"""
    callee = "declare hidden void @f(ptr addrspace(1))\n" + relay("relay", "f")
    agree(gpu, caller, callee, {"k": ""}, grid=(3, 2, 2), block=(8, 2, 4))


@pytest.mark.parametrize("convention", ["", "amdgpu_gfx"])
def test_a_callee_keeps_what_it_must_in_every_lane(gpu, convention):
    """Half of the lanes call a function that overwrites every register that it can name."""
    sgprs = [n for n in range(4, 88) if not 26 <= n < 38]
    names = [f"v{n}" for n in range(52)] + [f"s{n}" for n in sgprs]
    text = "\\0A".join(f"{name[0]}_mov_b32 {name}, -1" for name in names)
    callee = f"""define hidden {convention} void @f() {{
      call void asm sideeffect "{text}", "{",".join(f"~{{{name}}}" for name in names)}"()
      ret void
    }}"""
    before, after = [ROOM, "%t0 = add i32 %id, 0"], []
    for i in range(40):
        before += [
            f'%v{i} = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %t{i})',
            f'%s{i} = call i32 asm sideeffect "s_mov_b32 $0, {i}", "=s"()',
            f"%t{i + 1} = add i32 %v{i}, 3",
        ]
        after += [f"%m{i} = mul i32 %u{i}, %v{i}", f"%u{i + 1} = xor i32 %m{i}, %s{i}"]
    call = f"""%odd = trunc i32 %id to i1
      br i1 %odd, label %then, label %join
    then:
      call {convention} void @f()
      br label %join
    join:
      %u0 = phi i32 [1, %entry], [3, %then]"""
    body = "\n".join([*before, call, *after, "%r = add i32 %u40, 0"])
    agree(gpu, PRELUDE + kernel(body, f"declare hidden {convention} void @f()"), callee, {"k": ""})


def test_variadic_arguments(gpu):
    callee = """define hidden i32 @f(i32 %first, ...) {
      %cell = alloca ptr, addrspace(5)
      %list = addrspacecast ptr addrspace(5) %cell to ptr
      call void @llvm.va_start.p0(ptr %list)
      %start = load ptr, ptr %list
      %a = load i32, ptr %start
      %wide.at = getelementptr i8, ptr %start, i32 4
      %wide = load i64, ptr %wide.at, align 4
      %last.at = getelementptr i8, ptr %start, i32 12
      %c = load i32, ptr %last.at
      %b = trunc i64 %wide to i32
      %ab = mul i32 %a, %b
      %all = add i32 %ab, %c
      %r = xor i32 %all, %first
      ret i32 %r
    }"""
    body = f"{ROOM}%r = call i32 (i32, ...) @f(i32 %n, i32 %id, i64 1000, i32 7)"
    agree(gpu, PRELUDE + kernel(body, "declare hidden i32 @f(i32, ...)"), callee, {"k": ""})
