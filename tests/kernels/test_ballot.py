"""Ballot, the other cross-lane operations, and whole-wave mode, against a model of a wave."""

import operator
from functools import reduce

import numpy as np
import pytest

from tests.support import GFX1100, GFX1100_W64, Snippet

VALUES = [(37 * lane + 11) % 101 for lane in range(64)]
SKIPPED = 777


def check(gpu, body, model, result="i64", **settings):
    """`model(a, lane)` gives a lane's result from the values `a` of its wave; `%u` is 5."""
    snippet = Snippet(body, result, a="i32", u="uniform i32")
    cases = snippet.cases({"a": VALUES, "u": [5]})

    def launch(arrays, grid, block):
        gpu.run(snippet, arrays, block, grid, **settings)

    size = gpu.wave_size
    want = [model(VALUES[i - i % size :][:size], i % size) for i in range(64)]
    assert snippet.evaluate(launch, cases) == [each % (1 << int(result[1:])) for each in want]
    return snippet


def mask(a, holds):
    return sum(1 << lane for lane, value in enumerate(a) if holds(value))


def in_odd_lanes(body, type_="i64"):
    """Runs a body that defines %v in the lanes whose %a is odd."""
    return f"""
      %bit = and i32 %a, 1
      %odd = icmp ne i32 %bit, 0
      br i1 %odd, label %then, label %join
    then:
      {body}
      br label %join
    join:
      %r = phi {type_} [%v, %then], [{SKIPPED}, %entry]"""


def if_odd(model):
    return lambda a, lane: model(a, lane) if a[lane] % 2 else SKIPPED


def ballot(condition, name="%v"):
    return f"{name} = call i64 @llvm.amdgcn.ballot.i64(i1 {condition})"


def exec_name(gpu):
    return "exec" if gpu.wave_size == 64 else "exec_lo"


@pytest.mark.parametrize("opt_level", [0, 2])
def test_constants_and_uniform_conditions_give_exec_or_zero(gpu, opt_level):
    active = if_odd(lambda a, lane: mask(a, lambda x: x % 2))
    none = if_odd(lambda a, lane: 0)
    for body, model in (
        (ballot("true"), active),
        (ballot("false"), none),
        ("%c = icmp eq i32 %u, 5\n" + ballot("%c"), active),
        ("%c = icmp eq i32 %u, 6\n" + ballot("%c"), none),
    ):
        check(gpu, in_odd_lanes(body), model, opt_level=opt_level)


def test_reading_exec_needs_no_copy(gpu):
    body = ballot("true") + "\n %r = call i64 @llvm.ctpop.i64(i64 %v)"
    code = gpu.compile(check(gpu, body, lambda a, lane: len(a))).asm
    readers = [line.split() for line in code.splitlines() if "exec" in line]
    assert [(words[0], words[-1]) for words in readers] == [
        (f"s_bcnt1_i32_b{gpu.wave_size}", exec_name(gpu))
    ]


def test_a_compare_under_the_same_exec_is_the_ballot(gpu):
    body = "%c = icmp ult i32 %a, 50\n" + ballot("%c", "%r")
    snippet = check(gpu, body, lambda a, lane: mask(a, lambda x: x < 50))
    assert "exec" not in gpu.compile(snippet).asm


def test_a_compare_under_another_exec_is_masked(gpu):
    body = (
        "%c = icmp ult i32 %a, 50\n"
        + ballot("%c", "%all")
        + in_odd_lanes(ballot("%c", "%some") + "\n %v = sub i64 %all, %some")
    )
    model = if_odd(lambda a, lane: mask(a, lambda x: x < 50 and x % 2 == 0))
    code = gpu.compile(check(gpu, body, model)).asm
    assert any("s_and_b" in line and line.endswith(exec_name(gpu)) for line in code.splitlines())


def test_an_inverted_mask_leaves_out_inactive_lanes(gpu):
    body = """
      %x = icmp ult i32 %a, 50
      %y = icmp ugt i32 %a, 10
      %both = and i1 %x, %y
      %c = xor i1 %both, true
    """ + ballot("%c")
    model = if_odd(lambda a, lane: mask(a, lambda x: x % 2 and not 10 < x < 50))
    check(gpu, in_odd_lanes(body), model)


def test_a_ballot_is_not_sunk_to_its_use(gpu):
    body = ballot("true", "%all") + in_odd_lanes("%v = call i64 @llvm.ctpop.i64(i64 %all)")
    check(gpu, body, if_odd(lambda a, lane: len(a)))


def test_equal_ballots_are_not_merged(gpu):
    body = ballot("true", "%all") + in_odd_lanes(
        ballot("true", "%some") + "\n %v = xor i64 %all, %some"
    )
    check(gpu, body, if_odd(lambda a, lane: mask(a, lambda x: x % 2 == 0)))


@pytest.mark.parametrize("options", [{}, {"sgpr_limit": 14, "vgpr_limit": 10}])
def test_a_ballot_is_not_hoisted_out_of_a_loop(gpu, options):
    body = f"""
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      {ballot("true", "%r")}
      %next = add i32 %i, 10
      %more = icmp ule i32 %next, %a
      br i1 %more, label %loop, label %done
    done:"""
    check(gpu, body, lambda a, lane: mask(a, lambda x: x // 10 >= a[lane] // 10), options=options)


@pytest.mark.parametrize(
    "call",
    ["icmp.i64.i32(i32 %a, i32 50, i32 36)", "fcmp.i64.f32(float %f, float 50.0, i32 4)"],
)
def test_the_older_compare_intrinsics(gpu, call):
    body = f"%f = uitofp i32 %a to float\n %v = call i64 @llvm.amdgcn.{call}"
    check(gpu, in_odd_lanes(body), if_odd(lambda a, lane: mask(a, lambda x: x % 2 and x < 50)))


def test_inverse_ballot(gpu):
    type_ = f"i{gpu.wave_size}"
    body = f"""
      %m = zext i32 %u to i64
      %n = {"trunc" if type_ == "i32" else "bitcast"} i64 %m to {type_}
      %c = call i1 @llvm.amdgcn.inverse.ballot.{type_}({type_} %n)
      %r = select i1 %c, i64 1, i64 2"""
    check(gpu, body, lambda a, lane: 1 if lane in (0, 2) else 2)


LANE_OPERATIONS = {
    "readfirstlane.i32(i32 %a)": lambda a, lane: a[0],
    "readlane.i32(i32 %a, i32 %u)": lambda a, lane: a[5],
    "readlane.i32(i32 %u, i32 3)": lambda a, lane: 5,
    "writelane.i32(i32 %u, i32 9, i32 %a)": lambda a, lane: 5 if lane == 9 else a[lane],
    "writelane.i32(i32 1000, i32 %u, i32 %a)": lambda a, lane: 1000 if lane == 5 else a[lane],
    "mbcnt.lo(i32 %u, i32 %a)": lambda a, lane: a[lane] + (lane > 0) + (lane > 2),
    "mbcnt.hi(i32 -1, i32 %a)": lambda a, lane: a[lane] + max(0, lane - 32),
    "ds.swizzle(i32 %a, i32 1055)": lambda a, lane: a[lane ^ 1],
    "ds.bpermute(i32 %from, i32 %a)": lambda a, lane: a[lane ^ 3],
    "ds.permute(i32 %from, i32 %a)": lambda a, lane: a[lane ^ 3],
    "update.dpp.i32(i32 %u, i32 %a, i32 273, i32 15, i32 15, i1 false)": (
        lambda a, lane: a[lane - 1] if lane % 16 else 5
    ),
    "update.dpp.i32(i32 %a, i32 %a, i32 27, i32 1, i32 15, i1 true)": (
        lambda a, lane: a[lane ^ 3] if lane < 16 else a[lane]
    ),
}
ROW_PERMUTES = {
    "permlane16.i32(i32 %a, i32 %a, i32 0, i32 %u, i1 false, i1 false)": (
        lambda a, lane: a[lane // 16 * 16 + 5 * (lane % 16 == 8)]
    ),
    "permlanex16.i32(i32 %a, i32 %a, i32 1985229328, i32 -19088744, i1 true, i1 false)": (
        lambda a, lane: a[lane ^ 16]
    ),
}


def lane_operation(call, name="%r"):
    address = "%other = xor i32 %lane, 3\n %from = shl i32 %other, 2"
    return f"{address}\n {name} = call i32 @llvm.amdgcn.{call}"


@pytest.mark.parametrize("call", LANE_OPERATIONS)
def test_lane_operations(gpu, call):
    check(gpu, lane_operation(call), LANE_OPERATIONS[call], "i32")


@pytest.mark.parametrize("call", ROW_PERMUTES)
@pytest.mark.parametrize("gpu", [GFX1100, GFX1100_W64], ids=str)
def test_row_permutes(gpu, call):
    check(gpu, lane_operation(call), ROW_PERMUTES[call], "i32")


def test_the_first_lane_is_the_first_active_one(gpu):
    body = in_odd_lanes(lane_operation("readfirstlane.i32(i32 %a)", "%v"), "i32")
    check(gpu, body, if_odd(lambda a, lane: next(x for x in a if x % 2)), "i32")


@pytest.mark.parametrize("written", [0, 1])
def test_writing_a_lane_that_is_off_harms_nothing(gpu, written):
    call = f"writelane.i32(i32 %u, i32 {written}, i32 %a)"
    model = if_odd(lambda a, lane: 5 if lane == written else a[lane])
    check(gpu, in_odd_lanes(lane_operation(call, "%v"), "i32"), model, "i32")


def test_a_lane_number_comes_from_the_lanes_that_use_it(gpu):
    """It is 1 in the odd lanes, but 0 in the first lane that computes it."""
    body = """
      %bit = and i32 %lane, 1
      %seen = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %bit)
      %odd = icmp ne i32 %bit, %seen
      br i1 %odd, label %then, label %join
    then:
      %v = call i32 @llvm.amdgcn.readlane.i32(i32 %a, i32 %bit)
      br label %join
    join:
      %r = phi i32 [%v, %then], [%seen, %entry]"""
    check(gpu, body, lambda a, lane: a[1] if lane % 2 else 0, "i32")


def test_each_side_of_a_branch_has_its_own_inverse_ballot(gpu):
    type_ = f"i{gpu.wave_size}"
    inverse = f"call i1 @llvm.amdgcn.inverse.ballot.{type_}({type_} %m)"
    body = f"""
      %odd = trunc i32 %a to i1
      %m = select i1 %odd, {type_} 1431655765, {type_} -256
      br i1 %odd, label %then, label %else
    then:
      %x = {inverse}
      call void @llvm.amdgcn.wave.barrier()
      br label %join
    else:
      %y = {inverse}
      br label %join
    join:
      %r = phi i1 [%x, %then], [%y, %else]"""
    check(gpu, body, lambda a, lane: (1431655765 if a[lane] % 2 else -256) >> lane, "i1")


@pytest.mark.parametrize("operand", ["%a", "%u"])
def test_reading_a_lane_that_has_not_taken_the_branch(gpu, operand):
    read = "%v = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 1)"
    body = f"%f = uitofp i32 {operand} to float\n %x = bitcast float %f to i32"

    def model(a, lane):
        return int(np.float32(a[1] if operand == "%a" else 5).view(np.uint32))

    check(gpu, body + in_odd_lanes(read, "i32"), if_odd(model), "i32")


def test_lane_instructions_take_no_literal(gpu):
    body = lane_operation("writelane.i32(i32 1000, i32 9, i32 %a)")
    code = gpu.compile(check(gpu, body, lambda a, lane: 1000 if lane == 9 else a[lane], "i32")).asm
    [write] = [line for line in code.splitlines() if "v_writelane" in line]
    assert "0x3e8" not in write


def test_a_callee_writes_no_lane_that_waits_in_its_caller(gpu):
    source = """define i32 @f(i32 %old) {
      %r = call i32 @llvm.amdgcn.writelane.i32(i32 5, i32 9, i32 %old)
      ret i32 %r
    }"""
    assert not gpu.mnemonics(source)["v_writelane_b32"]


SCANS = {
    "add": ("add i32 {}, {}", 0, operator.add),
    "min": ("call i32 @llvm.umin.i32(i32 {}, i32 {})", -1, min),
    "max": ("call i32 @llvm.umax.i32(i32 {}, i32 {})", 0, max),
}


def scan(name, size, wrapper="strict.wwm"):
    """Defines %v: within rows by DPP, then across them by reading their last lanes."""
    combine, identity, _ = SCANS[name]
    steps = [f"%s0 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %a, i32 {identity})"]
    for i in range(4):
        steps += [
            f"%d{i} = call i32 @llvm.amdgcn.update.dpp.i32(i32 {identity}, i32 %s{i}, "
            f"i32 {272 + 2**i}, i32 15, i32 15, i1 false)",
            f"%s{i + 1} = " + combine.format(f"%s{i}", f"%d{i}"),
        ]
    for row in range(1, size // 16):
        steps += [
            f"%t{row} = call i32 @llvm.amdgcn.readlane.i32(i32 %s{row + 3}, i32 {16 * row - 1})",
            f"%b{row} = call i32 @llvm.amdgcn.update.dpp.i32(i32 {identity}, i32 %t{row}, "
            f"i32 228, i32 {1 << row}, i32 15, i1 false)",
            f"%s{row + 4} = " + combine.format(f"%s{row + 3}", f"%b{row}"),
        ]
    last = f"%s{size // 16 + 3}"
    return "\n".join([*steps, f"%v = call i32 @llvm.amdgcn.{wrapper}.i32(i32 {last})"])


def scanned(name):
    return if_odd(lambda a, lane: reduce(SCANS[name][2], [x for x in a[: lane + 1] if x % 2]))


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize(("name", "wrapper"), [("add", "wwm"), *((n, "strict.wwm") for n in SCANS)])
def test_wave_scans(gpu, name, wrapper, opt_level):
    body = in_odd_lanes(scan(name, gpu.wave_size, wrapper), "i32")
    check(gpu, body, scanned(name), "i32", opt_level=opt_level)


@pytest.mark.parametrize("limit", [0, 12])
def test_inactive_lanes_keep_their_values_through_a_scan(gpu, limit):
    """With few registers, the values that live across the scan are spilled around it."""
    loads = "".join(f"%k{i} = load volatile i32, ptr addrspace(4) %a.at\n" for i in range(16))
    sums = "".join(f"\n%r{i + 1} = add i32 %r{i}, %k{i}" for i in range(16))
    inner = in_odd_lanes(scan("add", gpu.wave_size), "i32").replace("%r = phi", "%r0 = phi")
    body = loads + inner + sums.replace("%r16", "%r")
    options = {"vgpr_limit": limit}
    snippet = check(
        gpu, body, lambda a, lane: scanned("add")(a, lane) + 16 * a[lane], "i32", options=options
    )
    assert bool(gpu.compile(snippet, options=options).kernels[0].vgpr_spills) == bool(limit)


def test_lanes_that_were_never_launched_are_inactive_too(gpu):
    source = f"""define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %a = add i32 %lane, 1
      {scan("add", gpu.wave_size)}
      %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
      store i32 %v, ptr addrspace(1) %at
      ret void
    }}"""
    out = np.zeros(21, np.int32)
    gpu.run(source, [out], block=21)
    assert list(out) == list(np.cumsum(np.arange(1, 22)))


def neighbour_in_whole_wave(prelude, inactive, old="0"):
    return in_odd_lanes(
        f"""{prelude}
      %s = call i32 @llvm.amdgcn.set.inactive.i32(i32 %a, i32 {inactive})
      %d = call i32 @llvm.amdgcn.update.dpp.i32(i32 {old}, i32 %s, i32 177, i32 15, i32 5, i1 false)
      %v = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %d)""",
        "i32",
    )


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize(
    "old",
    [
        "load volatile i32, ptr addrspace(4) %a.at",
        'call i32 asm "v_mov_b32 $0, $1", "=v,v"(i32 %a)',
    ],
)
def test_whole_wave_code_reads_what_only_active_lanes_made(gpu, old, opt_level):
    prelude = f"%w = load volatile i32, ptr addrspace(4) %u.at\n %old = {old}"

    def model(a, lane):
        if lane // 4 % 2:  # a masked bank
            return a[lane]
        return a[lane ^ 1] if a[lane ^ 1] % 2 else 5

    body = neighbour_in_whole_wave(prelude, "%w", "%old")
    check(gpu, body, if_odd(model), "i32", opt_level=opt_level)
