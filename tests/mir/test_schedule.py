"""The order of instructions: few registers, early loads, busy units, and the source's hints."""

import re
from itertools import pairwise

import numpy as np
import pytest

from tests.support.gpus import GFX942, GFX1100
from tests.support.row_kernels import dot, kernel, loads, stores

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
    assert not gpu.compile(source).kernels[0].vgpr_spills
    entry = gpu.compile(source).asm.partition("s_cbranch_execz")[0]
    assert "global_load" not in entry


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


def test_a_chain_with_constants_runs_while_a_load_is_on_its_way():
    lines = [*loads(1), "%r0 = mul i32 %x0, %x0", "%t0 = mul i32 %lane, %lane"]
    for k in range(20):
        lines.append(f"%c{k} = icmp ult i32 %t{k}, {1000 + k}")
        lines.append(f"%u{k} = select i1 %c{k}, i32 {2000 + k}, i32 {3000 + k}")
        lines.append(f"%t{k + 1} = xor i32 %t{k}, %u{k}")
    source = kernel([*lines, "%r1 = add i32 %t20, %r0", *stores(2)])
    assert "v_cndmask" not in GFX1100.compile(source).asm.partition("vmcnt(0)")[2]


def test_the_next_value_of_a_phi_does_not_overtake_its_readers(gpu):
    lines = ["br label %loop", "loop:", "%a = phi i32 [%lane, %0], [%b, %loop]"]
    lines += [
        "%i = phi i32 [0, %0], [%j, %loop]",
        "%p = getelementptr i32, ptr addrspace(1) %from, i32 %i",
    ]
    lines += ["%x = load i32, ptr addrspace(1) %p", "%y = mul i32 %x, %a"]
    lines += [
        "%q = getelementptr i32, ptr addrspace(1) %to, i32 %i",
        "store i32 %y, ptr addrspace(1) %q",
    ]
    lines += ["%b = mul i32 %a, %a", "%j = add i32 %i, 64", "%again = icmp ult i32 %j, 64000"]
    source = kernel([*lines, "br i1 %again, label %loop, label %done", "done:"])
    loop = gpu.compile(source, disable=["unroll-loops"]).asm.rpartition("global_load")[2]
    assert not re.search(r"mov_b32\w* v\d+, v", loop)


@pytest.mark.parametrize(("attribute", "order"), [("noalias", "llss"), ("", "lsls")])
def test_a_buffer_load_passes_a_store_to_another_argument(gpu, attribute, order):
    lines = [
        f"%{name}.b = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1("
        f"ptr addrspace(1) %{name}, i16 0, i64 512, i32 822243328)"
        for name in ("in", "out")
    ]
    for i in range(2):
        place, buffer = f"i32 %o{i}, i32 0, i32 0)", "@llvm.amdgcn.raw.ptr.buffer"
        lines += [
            f"%n{i} = add i32 %lane, {64 * i}\n%o{i} = shl i32 %n{i}, 2",
            f"%x{i} = call i32 {buffer}.load.i32(ptr addrspace(8) %in.b, {place}",
            f"call void {buffer}.store.i32(i32 %x{i}, ptr addrspace(8) %out.b, {place}",
        ]
    source = kernel(lines).replace("noalias", attribute).replace(" %in) {", f" {attribute} %in) {{")
    assert "".join(re.findall(r"buffer_([ls])[ot]", gpu.compile(source).asm)) == order
    data, out = np.arange(128, dtype=np.int32), np.zeros(128, np.int32)
    gpu.run(source, [out, data])
    np.testing.assert_array_equal(out, data)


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


ARRAYS = "".join(f"@{name} = addrspace(3) global [64 x i32] poison\n" for name in "ab")
RELEASE = 'fence syncscope("workgroup") release'


@pytest.mark.parametrize(
    ("read", "counts", "between", "count"),
    [("a", True, "", 1), ("b", True, "", 0), ("a", True, RELEASE, 0), ("a", False, "", 0)],
)
def test_a_read_waits_only_for_the_loads_into_its_own_array(read, counts, between, count):
    lines = [
        f"%{name}.p = getelementptr [64 x i32], ptr addrspace(1) %from, i32 {row}\n"
        f"call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %{name}.p, "
        f"ptr addrspace(3) @{name}, i32 4, i32 0, i32 0)"
        for row, name in enumerate("ab")
    ]
    lines += ["call void @llvm.amdgcn.s.waitcnt(i32 3953)"] * counts  # vmcnt(1)
    lines += [between, "call void @llvm.amdgcn.s.barrier()"]
    lines += [f"%q = getelementptr i32, ptr addrspace(3) @{read}, i32 %lane"]
    source = ARRAYS + kernel([*lines, "%r0 = load i32, ptr addrspace(3) %q", *stores(1)])
    assert counts_before_reads(source) == [count]
    data, out = np.arange(128, dtype=np.int32).reshape(2, 64), np.zeros(64, np.int32)
    GFX942.run(source, [out, data])
    np.testing.assert_array_equal(out, data["ab".index(read)])


# The order of blocks


@pytest.mark.parametrize(("test", "is_moved"), [("eq", True), ("ult", False)])
def test_long_code_behind_a_test_of_equality_goes_after_its_loop(gpu, test, is_moved):
    lines = [*loads(1), "br label %loop", "loop:", "%i = phi i32 [0, %0], [%j, %latch]"]
    lines += ["%t0 = phi i32 [%x0, %0], [%r0, %latch]", "%low = urem i32 %i, 7"]
    lines += [f"%c = icmp {test} i32 %low, 3", "br i1 %c, label %rare, label %latch", "rare:"]
    lines += [f"%t{k + 1} = call i32 @llvm.fshr(i32 %t{k}, i32 %x0, i32 %lane)" for k in range(40)]
    lines += ["br label %latch", "latch:", "%u = phi i32 [%t0, %loop], [%t40, %rare]"]
    lines += ["%r0 = mul i32 %u, %x0", "%j = add i32 %i, 1", "%again = icmp ult i32 %j, 99"]
    source = kernel([*lines, "br i1 %again, label %loop, label %done", "done:", *stores(1)])
    listing = gpu.compile(source).asm
    assert (listing.index("v_mul_lo") < listing.index("v_alignbit")) == is_moved
    data = np.arange(64, dtype=np.int32) * 2 + 1
    ours = np.zeros(64, np.int32)
    gpu.run(source, [ours, data])
    t = data.astype(np.uint64)
    for i in range(99):
        for _ in range(40 * (i % 7 == 3 if test == "eq" else i % 7 < 3)):
            t = (t << 32 | data.astype(np.uint64)) >> np.arange(
                64, dtype=np.uint64
            ) % 32 & 0xFFFFFFFF
        t = t * data.astype(np.uint64) & 0xFFFFFFFF
    np.testing.assert_array_equal(ours.view(np.uint32), t)
