"""The order of instructions: few registers, early loads, busy units, and the source's hints."""

import re
from itertools import pairwise

import numpy as np
import pytest

from tests.support.gpus import GFX942, GFX1100

SIDE, DEPTH = 4, 40


def test_the_scheduler_groups_loads_that_a_store_cannot_affect(gpu):
    steps = "".join(
        f"""%p{i} = getelementptr i32, ptr addrspace(1) %from, i32 {64 * i}
            %q{i} = getelementptr i32, ptr addrspace(1) %to, i32 {64 * i}
            %x{i} = load i32, ptr addrspace(1) %p{i}
            store i32 %x{i}, ptr addrspace(1) %q{i}
        """
        for i in range(4)
    )

    def kernel(attribute):
        pointer = f"ptr addrspace(1) {attribute}"
        return f"""define amdgpu_kernel void @k({pointer} %out, {pointer} %in) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %from = getelementptr i32, ptr addrspace(1) %in, i32 %lane
          %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
          {steps}
          ret void
        }}"""

    def accesses(source):
        names = [each.opcode for each in gpu.after("schedule", source).instructions]
        return "".join(name[7] for name in names if name.startswith("global_"))

    assert (accesses(kernel("noalias")), accesses(kernel(""))) == ("llllssss", "lslslsls")
    data = np.arange(320, dtype=np.int32)
    gpu.run(kernel(""), [data, data])
    assert list(data) == list(range(320))


def kernel(lines):
    return "\n".join(
        [
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %in) {",
            "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
            "%from = getelementptr i32, ptr addrspace(1) %in, i32 %lane",
            "%to = getelementptr i32, ptr addrspace(1) %out, i32 %lane",
            *lines,
            "ret void",
            "}",
        ]
    )


def loads(count):
    for i in range(count):
        yield f"%p{i} = getelementptr i32, ptr addrspace(1) %from, i32 {64 * i}"
        yield f"%x{i} = load i32, ptr addrspace(1) %p{i}"


def dot(name, pairs):
    total = "0"
    for k, (a, b) in enumerate(pairs):
        yield f"%{name}.m{k} = mul i32 %x{a}, %x{b}"
        yield f"%{name}.s{k} = add i32 {total}, %{name}.m{k}"
        total = f"%{name}.s{k}"
    yield f"%{name} = xor i32 {total}, 1"


def stores(count):
    for i in range(count):
        yield f"%q{i} = getelementptr i32, ptr addrspace(1) %to, i32 {64 * i}"
        yield f"store i32 %r{i}, ptr addrspace(1) %q{i}"


def run(gpu, source, rows):
    data = np.random.default_rng(1).integers(0, 1000, (2 * SIDE * DEPTH, 64), np.int32)
    out = np.zeros((rows, 64), np.int32)
    gpu.run(source, [out, data])
    return data, out ^ 1


def test_a_tile_whose_loads_all_come_first_is_not_spilled(gpu):
    lines = list(loads(2 * SIDE * DEPTH))
    for cell in range(SIDE * SIDE):
        row, column = divmod(cell, SIDE)
        pairs = [(row * DEPTH + k, (SIDE + column) * DEPTH + k) for k in range(DEPTH)]
        lines += dot(f"r{cell}", pairs)
    source = kernel([*lines, *stores(SIDE * SIDE)])
    data, out = run(gpu, source, SIDE * SIDE)
    a, b = data.reshape(2, SIDE, DEPTH, 64)
    assert (out.reshape(SIDE, SIDE, 64) == np.einsum("rkl,ckl->rcl", a, b)).all()
    assert gpu.compile(source, disable=["schedule"]).kernels[0].vgpr_spills
    assert gpu.compile(source).kernels[0].vgprs <= 100


def test_loads_follow_their_uses_into_a_branch(gpu):
    count = 2 * SIDE * DEPTH
    branch = ["%c = icmp ult i32 %lane, 9", "br i1 %c, label %then, label %done", "then:"]
    total = dot("r0", [(k, k) for k in range(count)])
    source = kernel([*loads(count), *branch, *total, *stores(1), "br label %done", "done:"])
    data, out = run(gpu, source, 1)
    assert (out[0, :9] == (data * data).sum(0)[:9]).all() and (out[0, 9:] == 1).all()
    assert gpu.compile(source, disable=["sink-loads"]).kernels[0].vgpr_spills
    assert not gpu.compile(source).kernels[0].vgpr_spills


def test_a_stencil_is_swept_through_memory(gpu):
    """Each step of every window comes first, in an order that has nothing to do with addresses."""
    count, windows = 150, [(37 * i) % 48 for i in range(48)]
    lines = [*loads(count), *(f"%m{w}.0 = mul i32 %x{3 * w}, 3" for w in windows)]
    for k in range(1, 7):
        lines += [f"%m{w}.{k} = mul i32 %m{w}.{k - 1}, %x{3 * w + k}" for w in windows]
    lines += [f"%r{w} = xor i32 %m{w}.6, 1" for w in windows]
    source = kernel([*lines, *stores(48)])
    data, out = run(gpu, source, 48)
    assert all((out[w] == 3 * data[3 * w : 3 * w + 7].prod(0, np.int32)).all() for w in windows)
    assert gpu.compile(source).kernels[0].vgprs <= 100


def test_independent_chains_take_turns():
    lines = list(loads(8))
    for i in range(2):
        lines.append(f"%t{i}.0 = add i32 %x{i}, %x{i + 2}")
        for k in range(1, 9):
            lines.append(f"%t{i}.{k} = call i32 @llvm.fshr(i32 %t{i}.{k - 1}, i32 %x4, i32 %x5)")
        lines.append(f"%r{i} = add i32 %t{i}.8, %x{i + 6}")
    source = kernel([*lines, *stores(2)])

    def cycles(**settings):
        data = np.zeros((8, 64), np.int32)
        return GFX1100.run(source, [data[:2].copy(), data], 32, **settings).cycles

    code = GFX1100.compile(source).asm
    steps = re.findall(r"v_alignbit_b32 (v\d+), (v\d+)", code)
    assert sum(before[0] == after[1] for before, after in pairwise(steps)) < 4
    assert cycles() < cycles(disable=["schedule"])


def letters(gpu, source, kinds, **settings):
    """A letter for each instruction of the final code that starts with a key of `kinds`."""
    words = re.findall(r"^\s+(\w+)", gpu.compile(source, **settings).asm, re.MULTILINE)
    return "".join(kinds[key] for word in words for key in kinds if word.startswith(key))


# Dependences

LDS = {"ds_read": "l", "ds_load": "l", "ds_write": "s", "ds_store": "s"}


@pytest.mark.parametrize(("read", "order"), [("@b", "ls"), ("@a", "sl")])
def test_a_load_passes_a_store_to_another_variable(gpu, read, order):
    source = "".join(f"@{name} = addrspace(3) global [128 x i32] poison\n" for name in "ab")
    source += kernel(
        [
            "%x = load i32, ptr addrspace(1) %from",
            "%p = getelementptr i32, ptr addrspace(3) @a, i32 %x",
            "store i32 %lane, ptr addrspace(3) %p",
            f"%q = getelementptr i32, ptr addrspace(3) {read}, i32 %lane",
            "%y = load i32, ptr addrspace(3) %q",
            "store i32 %y, ptr addrspace(1) %to",
        ]
    )
    assert letters(gpu, source, LDS) == order


def test_loads_and_stores_in_one_array_keep_their_meaning(gpu):
    rng = np.random.default_rng(2)
    data = rng.integers(0, 1000, (8, 64), np.int32)
    expected, lines = data.copy(), ["%row = load i32, ptr addrspace(1) %in"]
    for i, (source, target) in enumerate(rng.integers(0, 8, (40, 2))):
        place = f"%k{i}" if i % 5 == 0 else 64 * target
        lines += [
            f"%k{i} = add i32 %row, {64 * target}",
            f"%p{i} = getelementptr i32, ptr addrspace(1) %to, i32 {64 * source}",
            f"%q{i} = getelementptr i32, ptr addrspace(1) %to, i32 {place}",
            f"%x{i} = load i32, ptr addrspace(1) %p{i}",
            f"%y{i} = add i32 %x{i}, {i}",
            f"store i32 %y{i}, ptr addrspace(1) %q{i}",
        ]
        expected[target] = expected[source] + i
    gpu.run(kernel(lines), [data, np.zeros(1, np.int32)])
    np.testing.assert_array_equal(data, expected)


def test_no_access_crosses_a_barrier(gpu):
    source = kernel(
        [
            "store i32 %lane, ptr addrspace(1) %to",
            "call void @llvm.amdgcn.s.barrier()",
            "%x = load i32, ptr addrspace(1) %from",
            "%q = getelementptr i32, ptr addrspace(1) %to, i32 64",
            "store i32 %x, ptr addrspace(1) %q",
        ]
    )
    kinds = {"global_load": "l", "global_store": "s", "s_barrier": "b"}
    assert re.fullmatch("sb+ls", letters(gpu, source, kinds))


# Units and hazards

PRODUCTS = {"v_mfma": "M", "v_alignbit": "v"}


def products_then_rotations(*hints, between=""):
    """Four products in a chain, and then eight rotations that have nothing to do with them."""
    lines = [
        "%x = load <4 x i32>, ptr addrspace(1) %from",
        "%r0 = extractelement <4 x i32> %x, i32 0",
        "%f = bitcast i32 %r0 to float",
        "%c0 = bitcast <4 x i32> %x to <4 x float>",
    ]
    for i in range(4):
        operands = f"float %f, float %f, <4 x float> %c{i}, i32 0, i32 0, i32 0"
        lines.append(f"%c{i + 1} = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32({operands})")
    lines.append(between and f"call void @llvm.amdgcn.{between}")
    for i in range(8):
        lines.append(f"%r{i + 1} = call i32 @llvm.fshr(i32 %r{i}, i32 %lane, i32 %r0)")
    lines += [f"call void @llvm.amdgcn.{hint}" for hint in hints]
    lines += [
        "%row = getelementptr <8 x i32>, ptr addrspace(1) %out, i32 %lane",
        "store <4 x float> %c4, ptr addrspace(1) %row",
        "%last = getelementptr i32, ptr addrspace(1) %row, i32 5",
        "store i32 %r8, ptr addrspace(1) %last",
    ]
    return kernel(lines)


def assert_scheduling_keeps_the_result(source):
    data = np.arange(68, dtype=np.float32)
    found, expected = np.zeros((2, 64, 8), np.int32)
    GFX942.run(source, [found, data])
    GFX942.run(source, [expected, data], disable=["schedule"])
    assert expected.any() and (found == expected).all()


@pytest.mark.parametrize("hints", [[], ["iglp.opt(i32 0)"]])
def test_vector_work_goes_between_products(hints):
    source = products_then_rotations(*hints)
    assert letters(GFX942, source, PRODUCTS, disable=["schedule"]) == "MMMMvvvvvvvv"
    assert "MvvvvM" in re.sub("v{5,}", "vvvv", letters(GFX942, source, PRODUCTS))
    assert_scheduling_keeps_the_result(source)


def test_wait_states_are_filled_with_work():
    lines = ["%x = load <4 x i32>, ptr addrspace(1) %from", "%y0 = freeze <4 x i32> poison"]
    for i in range(4):
        lines += [
            f"%e{i} = extractelement <4 x i32> %x, i32 {i}",
            f"%c{i} = icmp ult i32 %e{i}, {9 + i}",
            f"%s{i} = select i1 %c{i}, i32 %lane, i32 %e{i}",
            f"%y{i + 1} = insertelement <4 x i32> %y{i}, i32 %s{i}, i32 {i}",
        ]
    source = kernel([*lines, "store <4 x i32> %y4, ptr addrspace(1) %to"])
    assert GFX942.mnemonics(source, disable=["schedule"])["s_nop"] >= 4
    assert GFX942.mnemonics(source)["s_nop"] <= 1


# Hints


@pytest.mark.parametrize(
    ("between", "is_crossed"),
    [
        ("sched.barrier(i32 0)", False),
        ("sched.barrier(i32 4)", False),
        ("sched.barrier(i32 128)", False),
        ("s.setprio(i16 1)", False),
        ("sched.barrier(i32 1)", True),
        ("sched.barrier(i32 2)", True),
    ],
)
def test_only_the_kinds_in_its_mask_cross_a_scheduling_barrier(between, is_crossed):
    source = products_then_rotations(between=between)
    assert ("vM" in letters(GFX942, source, PRODUCTS)) == is_crossed
    assert_scheduling_keeps_the_result(source)


def test_arithmetic_does_not_sink_past_a_scheduling_barrier(gpu):
    lines = [
        "%a = call i32 @llvm.fshr(i32 %lane, i32 77, i32 %lane)",
        "call void @llvm.amdgcn.sched.barrier(i32 0)",
        "%x = load i32, ptr addrspace(1) %from",
        "%r = xor i32 %x, %a",
        "store i32 %r, ptr addrspace(1) %to",
    ]
    assert letters(gpu, kernel(lines), {"v_alignbit": "v", "global_load": "l"}) == "vl"


def test_groups_come_in_their_order():
    groups = [(2, 3), (8, 2), (2, 100), (8, 2)]
    hints = [f"sched.group.barrier(i32 {mask}, i32 {size}, i32 0)" for mask, size in groups]
    source = products_then_rotations(*hints)
    assert re.fullmatch("v{1,3}MMv{5,7}MM", letters(GFX942, source, PRODUCTS))
    assert_scheduling_keeps_the_result(source)


# Asynchronous loads

STAGES = "@lds = addrspace(3) global [256 x i32] poison\n"


def copy(name, row, stage):
    return [
        f"%{name}.p = getelementptr [64 x i32], ptr addrspace(1) %from, i32 {row}",
        f"%{name}.q = getelementptr [64 x i32], ptr addrspace(3) @lds, i32 {stage}",
        f"call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %{name}.p, "
        f"ptr addrspace(3) %{name}.q, i32 4, i32 0, i32 0)",
    ]


def counts_before_reads(source):
    steps = re.findall(r"vmcnt\((\d+)\)|(ds_read)", GFX942.compile(source).asm)
    return [int(wait[0]) for wait, then in pairwise(steps) if wait[0] and then[1]]


MARK = "call void @llvm.amdgcn.asyncmark()"


@pytest.mark.parametrize(("groups", "counts"), [(0, [0]), (1, [1]), (2, [3]), (3, [])])
def test_a_wait_for_a_mark_leaves_later_groups_in_flight(groups, counts):
    lines = [*copy("a", 0, 0), MARK, *copy("b", 1, 1), *copy("c", 2, 2), MARK, *copy("d", 3, 3)]
    lines += [
        MARK,
        f"call void @llvm.amdgcn.wait.asyncmark(i16 {groups})",
        "%q = getelementptr i32, ptr addrspace(3) @lds, i32 %lane",
        "%x = load i32, ptr addrspace(3) %q",
        "store i32 %x, ptr addrspace(1) %to",
    ]
    assert counts_before_reads(STAGES + kernel(lines)) == counts


def test_marks_are_counted_round_a_back_edge():
    lines = [*copy("a", 0, 0), MARK, *copy("b", 1, 1), MARK, "br label %loop", "loop:"]
    lines += [
        "%i = phi i32 [0, %0], [%next, %loop]",
        "%sum = phi i32 [0, %0], [%more, %loop]",
        "%ahead = add i32 %i, 2",
        "%free = and i32 %ahead, 3",
        *copy("c", "%ahead", "%free"),
        MARK,
        "call void @llvm.amdgcn.wait.asyncmark(i16 2)",
        "%stage = and i32 %i, 3",
        "%q = getelementptr [64 x i32], ptr addrspace(3) @lds, i32 %stage, i32 %lane",
        "%x = load i32, ptr addrspace(3) %q",
        "%more = add i32 %sum, %x",
        "%next = add i32 %i, 1",
        "%again = icmp ult i32 %next, 101",
        "br i1 %again, label %loop, label %done",
        "done:",
        "store i32 %more, ptr addrspace(1) %to",
    ]
    source = STAGES + kernel(lines)
    assert set(counts_before_reads(source)) == {2}
    data, out = np.arange(103 * 64, dtype=np.int32).reshape(103, 64), np.zeros(64, np.int32)
    GFX942.run(source, [out, data])
    np.testing.assert_array_equal(out, data[:101].sum(0))
