"""Calls that are not inlined: the convention, the stack, and what kernels reserve for them."""

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX1030, GFX1200, GPUS, run_tool
from tests.support.calls import (
    LANES,
    PRELUDE,
    TRIPLE,
    framed,
    kernel,
    pressure,
    pressure_model,
    run,
    wrapped,
)
from tests.support.machine_code import assemble


@pytest.fixture(params=[*GPUS, GFX900, GFX1030, GFX1200], ids=str)
def gpu(request):
    """With each way to reach the stack and to pass the ids."""
    return request.param


def test_only_noinline_functions_stay(gpu):
    source = kernel("%r = call i32 @triple(i32 %id)", TRIPLE)
    assert run(gpu, source) == wrapped(3 * LANES)
    assert gpu.mnemonics(PRELUDE + source)["s_swappc_b64"] == 1
    assert not gpu.mnemonics(PRELUDE + source.replace("noinline", ""))["s_swappc_b64"]


def test_a_leaf_function_needs_no_stack(gpu):
    result = gpu.compile(PRELUDE + kernel("%r = call i32 @triple(i32 %id)", TRIPLE))
    assert [(k.name, k.scratch) for k in result.kernels] == [("k", 0)]


FIBONACCI = """define internal i32 @fib(i32 %x) {
  %small = icmp ult i32 %x, 2
  br i1 %small, label %done, label %more
more:
  %x1 = sub i32 %x, 1
  %x2 = sub i32 %x, 2
  %a = call i32 @fib(i32 %x1)
  %b = call i32 @fib(i32 %x2)
  %sum = add i32 %a, %b
  ret i32 %sum
done:
  ret i32 %x
}"""


@pytest.mark.parametrize("opt_level", [0, 2])
def test_lanes_recurse_to_different_depths(gpu, opt_level):
    source = kernel("%x = urem i32 %id, 9\n%r = call i32 @fib(i32 %x)", FIBONACCI)
    table = [0, 1, 1, 2, 3, 5, 8, 13, 21]
    assert run(gpu, source, opt_level=opt_level) == [table[lane % 9] for lane in range(64)]
    assert ".amdhsa_uses_dynamic_stack 1" in gpu.compile(PRELUDE + source).asm


def test_mutual_recursion(gpu):
    functions = "".join(
        f"""define internal i1 @{name}(i32 %x) {{
          %zero = icmp eq i32 %x, 0
          br i1 %zero, label %done, label %more
        more:
          %less = sub i32 %x, 1
          %r = call i1 @{other}(i32 %less)
          ret i1 %r
        done:
          ret i1 {base}
        }}\n"""
        for name, other, base in [("even", "odd", "true"), ("odd", "even", "false")]
    )
    source = kernel("%e = call i1 @even(i32 %id)\n%r = zext i1 %e to i32", functions)
    assert run(gpu, source) == wrapped(1 - LANES % 2)


TARGETS = "".join(
    f"define internal i32 @f{i}(i32 %x, i32 %y) {{\n %r = {op} i32 %x, %y\n ret i32 %r\n}}\n"
    for i, op in enumerate(["add", "mul", "xor"])
)
TABLE = "@table = internal addrspace(4) constant [3 x ptr] [ptr @f0, ptr @f1, ptr @f2]\n"


@pytest.mark.parametrize("chooser", ["%id", "%n"])
def test_indirect_calls(gpu, chooser):
    body = f"""%which = urem i32 {chooser}, 3
      %entry.at = getelementptr ptr, ptr addrspace(4) @table, i32 %which
      %f = load ptr, ptr addrspace(4) %entry.at
      %got = call i32 %f(i32 %id, i32 %n)
      %r = add i32 %got, %which"""
    which = LANES % 3 if chooser == "%id" else np.full(64, 7 % 3)
    expected = np.choose(which, [LANES + 7, LANES * 7, LANES ^ 7]) + which
    assert run(gpu, kernel(body, TABLE + TARGETS), n=7) == wrapped(expected)


@pytest.mark.parametrize("count", [31, 32, 33, 70])
def test_arguments_and_results_overflow_to_the_stack(gpu, count):
    """The callee reverses an array. The kernel weighs each element by its position."""
    array = f"[{count} x i32]"
    callee, body = [], ["%sum0 = add i32 0, 0"]
    for i in range(count):
        so_far, built = (f"%b{i - 1}", f"%a{i - 1}") if i else ("poison", "poison")
        callee.append(f"%e{i} = extractvalue {array} %in, {i}")
        callee.append(f"%b{i} = insertvalue {array} {so_far}, i32 %e{i}, {count - 1 - i}")
        body.append(f"%x{i} = add i32 %id, {i * i}")
        body.append(f"%a{i} = insertvalue {array} {built}, i32 %x{i}, {i}")
    body.append(f"%back = call {array} @reverse({array} %a{count - 1})")
    for i in range(count):
        body.append(f"%y{i} = extractvalue {array} %back, {i}")
        body.append(f"%w{i} = mul i32 %y{i}, {i + 1}\n%sum{i + 1} = add i32 %sum{i}, %w{i}")
    callee = "\n".join([*callee, f"ret {array} %b{count - 1}"])
    function = f"define internal {array} @reverse({array} %in) noinline {{\n{callee}\n}}"
    source = kernel("\n".join([*body, f"%r = add i32 %sum{count}, 0"]), function)
    expected = sum((LANES + (count - 1 - i) ** 2) * (i + 1) for i in range(count))
    assert run(gpu, source) == wrapped(expected)


@pytest.mark.parametrize(("count", "limit"), [(3, 0), (20, 0), (90, 0), (20, 16)])
def test_values_outlive_nested_calls(gpu, count, limit):
    middle = f"""define internal i32 @middle(i32 %x) noinline {{
      {pressure(count, "%x", "triple")}
      ret i32 %r
    }}"""
    source = kernel(pressure(count, "%id", "middle"), f"{TRIPLE}\n{middle}")
    expected = [
        pressure_model(count, lane, lambda x: pressure_model(count, x, lambda y: 3 * y))
        for lane in range(64)
    ]
    assert run(gpu, source, options={"sgpr_limit": limit, "vgpr_limit": limit}) == expected


def test_a_call_in_one_arm_keeps_the_other_lanes(gpu):
    middle = f"""define internal i32 @middle(i32 %x) noinline {{
      {pressure(30, "%x", "triple")}
      ret i32 %r
    }}"""
    body = """%kept = mul i32 %id, %id
      %bit = and i32 %id, 2
      %calls = icmp eq i32 %bit, 0
      br i1 %calls, label %then, label %join
    then:
      %got = call i32 @middle(i32 %id)
      br label %join
    join:
      %r = phi i32 [%kept, %entry], [%got, %then]"""
    expected = [x * x if x & 2 else pressure_model(30, x, lambda y: 3 * y) for x in range(64)]
    assert run(gpu, kernel(body, f"{TRIPLE}\n{middle}")) == expected


@pytest.mark.parametrize(("words", "alignment"), [(5, 4), (5, 256), (1100, 4)])
def test_scratch_covers_the_deepest_chain(gpu, words, alignment):
    words = 200_000 if gpu == GFX1200 else 20_000
    functions = f"{TRIPLE}\n{framed('b', words, 'triple', alignment)}{framed('a', 7, 'b')}"
    source = kernel("%r = call i32 @a(i32 %id)", functions)
    assert run(gpu, source) == wrapped(5 * LANES + words - 1 + 6)
    result = gpu.compile(PRELUDE + source)
    assert 4 * (words + 7) <= result.kernels[0].scratch <= 4 * (words + 7) + alignment + 96
    assert ".amdhsa_uses_dynamic_stack 1" not in result.asm


def test_a_chain_of_frames_can_exceed_the_scratch(gpu):
    words = 200_000 if gpu == GFX1200 else 20_000
    functions = f"{TRIPLE}\n{framed('b', words, 'triple')}"
    functions += "".join(framed(f"a{i}", words, f"a{i - 1}" if i else "b") for i in range(4))
    with pytest.raises(gcnback.CompileError, match="kernel k needs .* with its callees"):
        gpu.compile(PRELUDE + kernel("%r = call i32 @a3(i32 %id)", functions))


@pytest.mark.parametrize("count", ["%n", "%id"])
def test_dynamic_allocas_do_not_overlap(gpu, count):
    function = """define internal i32 @twice(i32 %count, i32 %x) {
      %words = add i32 %count, 1
      %a = alloca i32, i32 %words, addrspace(5)
      %b = alloca i32, i32 %words, align 64, addrspace(5)
      %c = alloca i32, i32 %words, addrspace(5)
      %end = getelementptr i32, ptr addrspace(5) %b, i32 %count
      store volatile i32 %x, ptr addrspace(5) %end
      store volatile i32 1, ptr addrspace(5) %a
      store volatile i32 2, ptr addrspace(5) %c
      %inner = call i32 @framed(i32 %x)
      %back = load volatile i32, ptr addrspace(5) %end
      %first = load volatile i32, ptr addrspace(5) %c
      %sum = add i32 %back, %first
      %r = add i32 %sum, %inner
      ret i32 %r
    }"""
    functions = f"{TRIPLE}\n{framed('framed', 3, 'triple')}{function}"
    source = kernel(f"%r = call i32 @twice(i32 {count}, i32 %id)", functions)
    assert run(gpu, source) == wrapped(5 * LANES + 4)


def test_ids_reach_through_callers_that_do_not_use_them(gpu):
    functions = """define internal i32 @where() noinline {
      %x = call i32 @llvm.amdgcn.workitem.id.x()
      %y = call i32 @llvm.amdgcn.workitem.id.y()
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %row = mul i32 %y, 8
      %base = mul i32 %group, 32
      %local = add i32 %row, %x
      %r = add i32 %base, %local
      ret i32 %r
    }
    define internal void @mark(ptr addrspace(1) %out) noinline {
      %index = call i32 @where()
      %again = call i32 @where()
      %at = getelementptr i32, ptr addrspace(1) %out, i32 %index
      store i32 %again, ptr addrspace(1) %at
      ret void
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
      call void @mark(ptr addrspace(1) %out)
      ret void
    }"""
    assert run(gpu, functions, block=(8, 4), grid=2) == wrapped(LANES)


def test_kernels_and_functions_agree_on_lds(gpu):
    functions = """@own = internal addrspace(3) global [64 x i32] poison
    @shared = internal addrspace(3) global [64 x i32] poison
    @dynamic = external addrspace(3) global [0 x i32], align 16
    define internal i32 @gather(i32 %i) noinline {
      %s = getelementptr i32, ptr addrspace(3) @shared, i32 %i
      %d = getelementptr i32, ptr addrspace(3) @dynamic, i32 %i
      %a = load i32, ptr addrspace(3) %s
      %b = load i32, ptr addrspace(3) %d
      %r = add i32 %a, %b
      ret i32 %r
    }"""
    body = "".join(
        f"""%{name}.at = getelementptr i32, ptr addrspace(3) @{name}, i32 %id
        %{name}.value = mul i32 %id, {factor}
        store volatile i32 %{name}.value, ptr addrspace(3) %{name}.at\n"""
        for name, factor in [("shared", 1), ("dynamic", 100), ("own", 10000)]
    )
    source = kernel(body + "%r = call i32 @gather(i32 %id)", functions)
    unrelated = kernel("%r = add i32 %id, 1", "", name="other")
    assert run(gpu, source + unrelated, dynamic_lds=256) == wrapped(101 * LANES)
    kernels = gpu.compile(PRELUDE + source + unrelated).kernels
    assert [k.lds for k in kernels] == [512, 0]


def test_a_callee_sees_what_its_caller_stored(gpu):
    function = """@cell = internal addrspace(1) global i32 1
    define internal i32 @peek() noinline {
      %r = load i32, ptr addrspace(1) @cell
      ret i32 %r
    }"""
    body = """%old = call i32 @peek()
      store i32 %n, ptr addrspace(1) @cell
      %new = call i32 @peek()
      %r = add i32 %old, %new"""
    source = kernel(body, function)
    assert run(gpu, source, block=32)[:32] == [6] * 32
    assert gpu.mnemonics(PRELUDE + source).keys() & {"global_load_dword", "global_load_b32"}


def test_a_module_may_hold_only_functions(gpu):
    result = gpu.compile(FIBONACCI.replace("internal ", "") + "\n" + TRIPLE)
    assert result.kernels == ()
    assert "fib:" in result.asm
    assert "triple:" not in result.asm


def test_a_callee_keeps_within_its_kernels_share_of_vgprs(gpu):
    function = f"""define internal i32 @big(i32 %x) noinline {{
      {pressure(150, "%x", "triple")}
      ret i32 %r
    }}"""
    waves = 5 if gpu == GFX900 else 8  # a call needs 48 VGPRs, which are a fifth of its file
    attributes = f'"amdgpu-waves-per-eu"="{waves}"'
    source = kernel("%r = call i32 @big(i32 %id)", f"{TRIPLE}\n{function}", attributes=attributes)
    assert run(gpu, source) == [pressure_model(150, x, lambda y: 3 * y) for x in range(64)]
    assert gpu.compile(PRELUDE + source).kernels[0].occupancy >= waves


def test_a_kernel_cannot_be_called(gpu):
    source = kernel("%r = add i32 %id, 0", "") + kernel(
        "call amdgpu_kernel void @k(ptr addrspace(1) %out, i32 0)\n%r = add i32 0, 0", "", "outer"
    )
    with pytest.raises(gcnback.CompileError, match="kernel"):
        gpu.compile(PRELUDE + source)


def test_a_dynamic_alloca_is_given_back_on_every_return(gpu):
    function = """define internal i32 @through(i32 %words, i32 %x) {
      %a = alloca i32, i32 %words, addrspace(5)
      store volatile i32 %x, ptr addrspace(5) %a
      %r = load volatile i32, ptr addrspace(5) %a
      ret i32 %r
    }"""
    body = """%own = alloca i32, i32 %n, addrspace(5)
      store volatile i32 %id, ptr addrspace(5) %own
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %same = call i32 @through(i32 %n, i32 %i)
      %next = add i32 %same, 1
      %more = icmp ult i32 %next, 100
      br i1 %more, label %loop, label %done
    done:
      %kept = load volatile i32, ptr addrspace(5) %own
      %r = add i32 %kept, %next"""
    assert run(gpu, kernel(body, function), n=1000) == wrapped(LANES + 100)


def test_inlining_stops_before_the_code_explodes(gpu):
    functions = "define internal i32 @d0(i32 %x) {\n %r = add i32 %x, 1\n ret i32 %r\n}\n"
    for i in range(1, 16):
        functions += f"""define internal i32 @d{i}(i32 %x) {{
          %half = call i32 @d{i - 1}(i32 %x)
          %r = call i32 @d{i - 1}(i32 %half)
          ret i32 %r
        }}\n"""
    source = kernel("%r = call i32 @d15(i32 %id)", functions)
    assert run(gpu, source) == wrapped(LANES + 2**15)


def test_many_uniform_arguments_fit_the_lowest_limits(gpu):
    values = "\n".join(f"%u{i} = mul i32 %n, {1000 + i}" for i in range(31))
    parameters = ", ".join(f"i32 %u{i}" for i in range(31))
    function = f"define internal i32 @last({parameters}) noinline {{\n ret i32 %u30\n}}"
    source = kernel(f"{values}\n%r = call i32 @last({parameters})", function)
    assert run(gpu, source, options={"sgpr_limit": 12, "vgpr_limit": 10}) == [5150] * 64


def test_llvms_kernel_can_call_our_function(gpu, tmp_path):
    """With arguments on the stack, the ids, and values in every kind of register across it."""
    words = range(3, 36)
    parameters = ", ".join(["i64 %wide", "i16 signext %narrow", *(f"i32 %p{i}" for i in words)])
    ours = f"""{PRELUDE}{TRIPLE}
    define protected i32 @ours({parameters}) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %high = lshr i64 %wide, 32
      %a = trunc i64 %high to i32
      %b = sext i16 %narrow to i32
      %ab = add i32 %a, %b
      %stacked = add i32 %p30, %p35
      %known = add i32 %ab, %stacked
      %x = add i32 %known, %id
      {pressure(30, "%x", "triple")}
      ret i32 %r
    }}"""
    arguments = ", ".join(["i64 %wide", "i16 signext -2", *(f"i32 {i}" for i in words)])
    theirs = f"""declare protected i32 @ours({parameters})
    define internal i32 @relay(i32 %x) alwaysinline {{
      call void asm sideeffect "", "~{{v127}},~{{s101}}"()
      %long = zext i32 %x to i64
      %wide = shl i64 %long, 32
      %r = call i32 @ours({arguments})
      ret i32 %r
    }}"""
    source = PRELUDE + kernel(pressure(12, "%id", "relay"), theirs)
    (tmp_path / "theirs.o").write_bytes(
        assemble(gpu, gpu.llc_asm(source, "--amdhsa-code-object-version=5"))
    )
    listing = gpu.compile(ours).asm.split(".amdgpu_metadata")[0]
    (tmp_path / "ours.o").write_bytes(assemble(gpu, listing))
    linked = run_tool("ld.lld", "-shared", tmp_path / "theirs.o", tmp_path / "ours.o", "-o", "-")
    out = np.zeros(64, np.uint32)
    gcnback.sim.launch(linked, "k", (1,), (64,), [out, np.uint32(0)])

    def callee(lane):
        return lambda x: pressure_model(30, (x - 2 + 65 + lane) % 2**32, lambda y: 3 * y)

    assert out.tolist() == [pressure_model(12, lane, callee(lane)) for lane in range(64)]
