"""What crosses a call in a special way. Each callee serves LLVM's caller as well as gcnback's."""

import numpy as np
import pytest

import gcnback
from tests.support import GFX90A, GFX942, GFX1030, GFX1100, GFX1100_W64, GFX1200, run_tool
from tests.support.calls import LANES, PRELUDE, TRIPLE, framed, kernel, run, wrapped
from tests.support.machine_code import assemble

STACK = "ptr addrspace(5)"


@pytest.fixture(params=[GFX90A, GFX942, GFX1030, GFX1100, GFX1100_W64, GFX1200], ids=str)
def gpu(request):
    """With each way to reach the stack and to pass the ids."""
    return request.param


def run_linked(gpu, folder, theirs, ours):
    listings = {
        folder / "theirs.o": gpu.llc_asm(PRELUDE + theirs, "--amdhsa-code-object-version=5"),
        folder / "ours.o": gpu.compile(PRELUDE + ours).asm.split(".amdgpu_metadata")[0],
    }
    for path, listing in listings.items():
        path.write_bytes(assemble(gpu, listing))
    linked = run_tool("ld.lld", "-shared", *listings, "-o", "-")
    out = np.zeros(64, np.uint32)
    gcnback.sim.launch(linked, "k", (1,), (64,), [out, np.uint32(5)])
    return out.tolist()


@pytest.fixture(params=["llvm", "direct", "unoptimized", "few registers", "indirect", "inlined"])
def call(request, gpu, tmp_path):
    """Runs a kernel whose `body` calls @f, which has the given `head` and `code`."""
    caller = request.param

    def launch(body, head, code, helpers=""):
        attribute = "" if caller == "inlined" else "noinline"
        functions = f"define protected {head} {attribute} {{\n{code}\n}}\n{helpers}\n"
        if caller == "llvm" and gpu in (GFX90A, GFX1030):
            if "inreg" in head:
                pytest.xfail("LLVM 22's caller writes s0, the descriptor; its callee reads s16")
            if "byval([1100" in head:
                pytest.xfail("LLVM 22's copying loop takes s32 for an address of one lane")
        if caller == "llvm":
            room = 'call void asm sideeffect "", "~{v127},~{s101}"()\n'
            theirs = kernel(room + body, f"declare protected {head}")
            return run_linked(gpu, tmp_path, theirs, functions)
        if caller == "indirect":
            functions += f"define {head.replace('@f(', '@twin(')} {{\n{code}\n}}"
            choice = "%odd = trunc i32 %id to i1\n%f = select i1 %odd, ptr @f, ptr @twin\n"
            body = choice + body.replace("@f(", "%f(")
        settings = {
            "unoptimized": {"opt_level": 0},
            "few registers": {"options": {"sgpr_limit": 16, "vgpr_limit": 16}},
        }
        return run(gpu, kernel(body, functions), **settings.get(caller, {}))

    return launch


def weighed(names):
    """Defines %sum, in which no two of the values can change places."""
    lines = ["%sum0 = add i32 0, 0"]
    for i, name in enumerate(names):
        lines.append(f"%w{i} = mul i32 {name}, {i + 1}\n%sum{i + 1} = add i32 %sum{i}, %w{i}")
    return "\n".join([*lines, f"%sum = add i32 %sum{len(names)}, 0\n"])


def weigh(values):
    return sum(value * (i + 1) for i, value in enumerate(values))


def test_hidden_arguments(call):
    helper = """define internal i32 @group_size() noinline {
      %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      %at = getelementptr i8, ptr addrspace(4) %hidden, i32 12
      %size = load i16, ptr addrspace(4) %at
      %r = zext i16 %size to i32
      ret i32 %r
    }"""
    code = """%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      %size = call i32 @group_size()
      %groups = load i32, ptr addrspace(4) %hidden
      %both = add i32 %size, %groups
      %r = add i32 %both, %x
      ret i32 %r"""
    body = "%once = call i32 @f(i32 %id)\n%r = call i32 @f(i32 %once)"
    assert call(body, "i32 @f(i32 %x)", code, helper) == wrapped(LANES + 2 * 65)


@pytest.mark.parametrize("count", [2, 15, 50])
def test_inreg_arguments_fill_sgprs_then_vgprs_then_the_stack(call, count):
    words = range(count)
    scalars = ", ".join(f"i32 inreg %u{i}" for i in words)
    head = f"i32 @f(i16 inreg signext %narrow, i32 %x, i64 inreg %wide, {scalars}, i32 %y)"
    code = f"""%a = sext i16 %narrow to i32
      %high = lshr i64 %wide, 32
      %b = trunc i64 %high to i32
      %c = call i32 @triple(i32 %x)
      {weighed(["%a", "%b", "%c", "%y", *(f"%u{i}" for i in words)])}
      ret i32 %sum"""
    body = "".join(f"%u{i} = mul i32 %n, {100 + i}\n" for i in words)
    body += f"""%got = call i32 @f(
        i16 inreg signext -2, i32 %id, i64 inreg {7 << 32}, {scalars}, i32 9)
      %r = add i32 %got, %u{count - 1}"""
    values = [5 * (100 + i) for i in words]
    expected = [weigh([-2, 7, 3 * lane, 9, *values]) + values[-1] for lane in range(64)]
    assert call(body, head, code, TRIPLE) == expected


def test_a_divergent_inreg_argument_is_that_of_the_first_lane(gpu):
    function = "define internal i32 @same(i32 inreg %x) noinline {\n ret i32 %x\n}"
    source = kernel("%x = add i32 %id, 7\n%r = call i32 @same(i32 inreg %x)", function)
    assert run(gpu, source, block=32)[:32] == [7] * 32


@pytest.mark.parametrize(("words", "alignment"), [(3, 4), (3, 16), (3, 64), (1100, 4), (99, 64)])
def test_byval_is_a_copy_among_the_stack_arguments(call, words, alignment):
    small = f"{STACK} byval([3 x i8]) align 1"
    large = f"{STACK} byval([{words} x i32]) align {alignment}"
    head = f"i32 @f({small} %bytes, [32 x i32] %filler, {large} %array, i32 %after)"
    code = f"""%inner = call i32 @framed(i32 %after)
      %byte.at = getelementptr i8, {STACK} %bytes, i32 2
      %byte = load i8, {STACK} %byte.at
      %a = zext i8 %byte to i32
      %end = getelementptr i32, {STACK} %array, i32 {words - 1}
      %b = load i32, {STACK} %end
      store volatile i32 -1, {STACK} %end
      %address = ptrtoint {STACK} %array to i32
      %opaque = call i32 @triple(i32 %address)
      %misalignment = and i32 %opaque, {alignment - 1}
      {weighed(["%a", "%b", "%inner", "%misalignment"])}
      ret i32 %sum"""
    body = f"""%bytes = alloca [3 x i8], addrspace(5)
      %array = alloca [{words} x i32], align {alignment}, addrspace(5)
      store [3 x i8] [i8 1, i8 2, i8 3], {STACK} %bytes
      %end = getelementptr i32, {STACK} %array, i32 {words - 1}
      store i32 %id, {STACK} %end
      %own = alloca [64 x i32], addrspace(5)
      store volatile i32 0, {STACK} %own
      %got = call i32 @f({small} %bytes, [32 x i32] zeroinitializer, {large} %array, i32 %n)
      %kept = load volatile i32, {STACK} %end
      %r = add i32 %got, %kept"""
    helpers = f"{TRIPLE}\n{framed('framed', 3, 'triple')}"
    assert call(body, head, code, helpers) == wrapped(weigh([3, LANES, 22]) + LANES)


def test_byval_through_a_flat_pointer(gpu):
    function = """define internal i32 @take(ptr byval(i32) %p) noinline {
      %r = load i32, ptr %p
      store volatile i32 0, ptr %p
      ret i32 %r
    }"""
    body = """%cell = getelementptr i32, ptr addrspace(1) %out, i32 %id
      store i32 %id, ptr addrspace(1) %cell
      %flat = addrspacecast ptr addrspace(1) %cell to ptr
      %a = call i32 @take(ptr byval(i32) %flat)
      %b = call i32 @take(ptr byval(i32) %flat)
      %r = add i32 %a, %b"""
    assert run(gpu, kernel(body, function)) == wrapped(2 * LANES)


def test_byval_must_fit_in_scratch(gpu):
    huge = f"{STACK} byval([100000000 x i8])"
    with pytest.raises(gcnback.Unsupported, match="more on the stack than scratch"):
        gpu.compile(f"define void @f({huge} %p) {{\n ret void\n}}")


@pytest.mark.parametrize("halves", [26, 27, 40])
def test_results_of_more_than_32_dwords_go_through_memory(call, halves):
    result = f"{{i8, <3 x i32>, [{halves} x i16], i64}}"
    code = f"""%short = trunc i32 %x to i16
      %long = zext i32 %y to i64
      %a = insertvalue {result} zeroinitializer, i8 7, 0
      %b = insertvalue {result} %a, <3 x i32> <i32 1, i32 2, i32 3>, 1
      %c = insertvalue {result} %b, i16 %short, 2, {halves - 1}
      %d = insertvalue {result} %c, i64 %long, 3
      ret {result} %d"""
    body = f"""%all = call {result} @f(i32 %id, i32 inreg %n)
      %byte = extractvalue {result} %all, 0
      %vector = extractvalue {result} %all, 1
      %short = extractvalue {result} %all, 2, {halves - 1}
      %long = extractvalue {result} %all, 3
      %a = zext i8 %byte to i32
      %b = extractelement <3 x i32> %vector, i32 2
      %c = zext i16 %short to i32
      %d = trunc i64 %long to i32
      {weighed(["%a", "%b", "%c", "%d"])}
      %r = add i32 %sum, 0"""
    head = f"{result} @f(i32 %x, i32 inreg %y)"
    assert call(body, head, code) == wrapped(weigh([7, 3, LANES, 5]))


def scoped_allocas(trips):
    """Each trip takes 4000 bytes, and gives them back. %own must outlive them all."""
    return f"""%own = alloca i32, i32 %n, addrspace(5)
      store volatile i32 %id, {STACK} %own
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %top = call {STACK} @llvm.stacksave.p5()
      %array = alloca [200 x i32], i32 %n, addrspace(5)
      store volatile i32 %i, {STACK} %array
      %back = load volatile i32, {STACK} %array
      call void @llvm.stackrestore.p5({STACK} %top)
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, {trips}
      br i1 %more, label %loop, label %done
    done:
      %kept = load volatile i32, {STACK} %own
      %r = add i32 %kept, %back"""


@pytest.mark.parametrize("opt_level", [0, 2])
def test_stackrestore_gives_the_stack_back(gpu, opt_level):
    source = kernel(scoped_allocas(500), "")
    assert run(gpu, source, opt_level=opt_level) == wrapped(LANES + 499)


def test_stackrestore_in_a_function_that_some_lanes_call(gpu):
    function = f"define i32 @f(i32 %id, i32 %n) {{\nentry:\n{scoped_allocas(500)}\nret i32 %r\n}}"
    body = """%odd = trunc i32 %id to i1
      br i1 %odd, label %then, label %join
    then:
      %got = call i32 @f(i32 %id, i32 %n)
      br label %join
    join:
      %r = phi i32 [0, %entry], [%got, %then]"""
    assert run(gpu, kernel(body, function)) == wrapped(LANES % 2 * (LANES + 499))


def test_stackrestore_while_other_lanes_wait_needs_its_save_in_the_block(gpu):
    loop = scoped_allocas("%id")
    assert run(gpu, kernel(loop, "")) == wrapped(LANES + np.maximum(LANES, 1) - 1)
    save = f"%top = call {STACK} @llvm.stacksave.p5()"
    with pytest.raises(gcnback.Unsupported, match="stackrestore .* diverged"):
        gpu.compile(PRELUDE + kernel(f"{save}\n{loop.replace(save, '')}", ""))
