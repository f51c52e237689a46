"""The order of instructions: few registers first, then loads in groups."""

import re
from itertools import pairwise

import numpy as np

from tests.support.gpus import GFX1100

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
