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
