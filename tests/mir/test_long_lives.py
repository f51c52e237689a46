"""Functions with far more values live at once than there are registers."""

import numpy as np
import pytest

import gcnback
from tests.support import GFX942


def nest(condition, depth):
    """Each level makes a value, enters the next level if it may, and afterwards adds the value."""
    lines = [
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %u) {",
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%p = getelementptr i32, ptr addrspace(1) %out, i32 %lane",
        "%x = mul i32 %lane, 5",
        "br label %loop",
        "loop:",
        "%trip = phi i32 [0, %0], [%next, %join0]",
    ]
    for i in range(depth):
        lines += [
            f"%v{i} = load volatile i32, ptr addrspace(1) %p",
            f"%w{i} = add i32 %v{i}, {i}",
            f"store volatile i32 %w{i}, ptr addrspace(1) %p",
            f"%c{i} = icmp ugt i32 {condition}, {i}",
            f"br i1 %c{i}, label %level{i}, label %join{i}",
            f"level{i}:",
        ]
    for i in reversed(range(depth)):
        lines += [
            f"br label %join{i}",
            f"join{i}:",
            f"%old{i} = load volatile i32, ptr addrspace(1) %p",
            f"%new{i} = add i32 %old{i}, %v{i}",
            f"store volatile i32 %new{i}, ptr addrspace(1) %p",
        ]
    lines += ["%next = add i32 %trip, 1", "%again = icmp ult i32 %trip, %u"]
    lines += ["%twice = icmp ult i32 %next, 2", "%both = and i1 %again, %twice"]
    return "\n".join([*lines, "br i1 %both, label %loop, label %end", "end:", "ret void", "}"])


def expected(bound, depth):
    total = 0
    for _ in range(2):
        seen = []
        for i in range(min(bound + 1, depth)):
            seen.append(total)
            total += i
        total += sum(seen)
    return total % 2**32


@pytest.mark.parametrize("condition", ["%x", "%u"])
def test_values_and_masks_survive_hundreds_of_nested_branches(gpu, condition):
    out = np.zeros(64, np.uint32)
    gpu.run(nest(condition, 300), [out, np.int32(290)])
    bounds = [5 * lane if condition == "%x" else 290 for lane in range(64)]
    assert list(out) == [expected(bound, 300) for bound in bounds]


def test_values_go_to_memory_first_when_their_sets_would_be_huge():
    out, source = np.zeros(64, np.uint32), nest("%x", 1400)
    GFX942.run(source, [out, np.int32(290)])
    assert list(out) == [expected(5 * lane, 1400) for lane in range(64)]
    assert gcnback.compile(source, "gfx942").kernels[0].vgprs < 128  # `spill` alone fills all


def test_counters_and_masks_survive_a_deep_nest_of_loops(gpu):
    """Every 40th level goes round twice for one lane in three, and its neighbour twice for all."""
    depth = 150
    bounds = [{0: "%own", 1: "%u"}.get(i % 40, "%odd" if i % 2 else "%once") for i in range(depth)]
    lines = [
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %u) {",
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%p = getelementptr i32, ptr addrspace(1) %out, i32 %lane",
        "%own = urem i32 %lane, 3\n%odd = and i32 %lane, 1\n%once = sub i32 %u, 1",
    ]
    for i in range(depth):
        source = f"%head{i - 1}" if i else "%0"
        lines += [f"br label %head{i}\nhead{i}:"]
        lines += [f"%i{i} = phi i32 [0, {source}], [%next{i}, %latch{i}]"]
    for i in reversed(range(depth)):
        lines += [
            f"br label %latch{i}\nlatch{i}:\n%next{i} = add i32 %i{i}, 1",
            f"%old{i} = load volatile i32, ptr addrspace(1) %p",
            f"%new{i} = add i32 %old{i}, %next{i}",
            f"store volatile i32 %new{i}, ptr addrspace(1) %p",
            f"%again{i} = icmp ult i32 %next{i}, {bounds[i]}",
            f"br i1 %again{i}, label %head{i}, label %end{i}\nend{i}:",
        ]
    out = np.zeros(64, np.uint32)
    gpu.run("\n".join([*lines, "ret void\n}"]), [out, np.int32(2)])

    def total(lane):
        inner = 0
        for bound in reversed(bounds):
            is_twice = bound == "%u" or bound == "%own" and lane % 3 == 2
            inner = 2 * inner + 3 if is_twice else inner + 1
        return inner

    assert list(out) == [total(lane) for lane in range(64)]
