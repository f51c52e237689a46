"""memcpy, memmove and memset of lengths that are known only at run time."""

import numpy as np
import pytest

ROW = 256


def transfer(kind, to, source, space):
    """Each lane works within its own row, for as many bytes as its length says."""
    own = f"ptr addrspace({space})"
    base = {1: "%rows", 3: "@lds", 5: "%stack"}[space]
    return f"""
    @lds = addrspace(3) global [64 x [{ROW} x i8]] undef
    define amdgpu_kernel void @k(ptr addrspace(1) %rows, ptr addrspace(1) %lengths) {{
      %stack = alloca [{ROW} x i8], addrspace(5)
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr i64, ptr addrspace(1) %lengths, i32 %lane
      %length = load i64, ptr addrspace(1) %at
      %home = getelementptr [{ROW} x i8], ptr addrspace(1) %rows, i32 %lane
      %row = getelementptr [{ROW} x i8], {own} {base}, i32 {0 if space == 5 else "%lane"}
      call void @llvm.memmove({own} %row, ptr addrspace(1) %home, i64 {ROW}, i1 true)
      %to = getelementptr i8, {own} %row, i32 {to}
      %from = getelementptr i8, {own} %row, i32 {source}
      call void @llvm.{kind}({own} %to, {"i8 7" if kind == "memset" else f"{own} %from"},
                             i64 %length, i1 false)
      call void @llvm.memmove(ptr addrspace(1) %home, {own} %row, i64 {ROW}, i1 true)
      ret void
    }}"""


@pytest.mark.parametrize("space", [1, 3, 5])
@pytest.mark.parametrize(
    ("kind", "to", "source", "longest"),
    [
        ("memcpy", 1, 128, 127),
        ("memmove", 3, 0, 253),
        ("memmove", 0, 21, 235),
        ("memset", 5, 0, 251),
    ],
)
def test_exactly_the_bytes_are_written(gpu, kind, to, source, longest, space):
    rng = np.random.default_rng(longest)
    rows = rng.integers(0, 256, (64, ROW), np.uint8)
    lengths = np.array([0, 1, 63, 64, 65, longest, *rng.integers(0, longest, 58)], np.int64)
    wanted = rows.copy()
    for row, old, length in zip(wanted, rows, lengths, strict=True):
        row[to : to + length] = 7 if kind == "memset" else old[source : source + length]
    gpu.run(transfer(kind, to, source, space), [rows, lengths])
    np.testing.assert_array_equal(rows, wanted)


def test_a_long_copy_does_not_go_byte_by_byte(gpu):
    arguments = [np.zeros((64, ROW), np.uint8), np.full(64, 127, np.int64)]
    assert gpu.run(transfer("memcpy", 0, 128, 1), arguments, gpu.wave_size).instructions < 200
