"""Every access works through a fat pointer and in GDS, though the DAG has no such address space."""

import struct

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX1030, GFX1100, GFX1200, Gpu
from tests.support.buffers import kernel, results, words
from tests.support.reading import kernel as plain_kernel
from tests.support.reading import written

FAT, GDS = "ptr addrspace(7)", "ptr addrspace(2)"
GDS_GPUS = pytest.mark.parametrize("gpu", [Gpu("gfx803", 64), GFX900, GFX1030, GFX1100], ids=str)
VARIABLES = "@before = addrspace(2) global i8 poison\n@g = addrspace(2) global [4 x i64] poison\n"


def through_buffer(gpu, body, data, *args):
    """%p points to the data, and %q to the lane's 16 bytes of it."""
    start = f"""%p = call {FAT} @llvm.amdgcn.make.buffer.rsrc.p7.p1(
        ptr addrspace(1) %data, i16 0, i64 {data.nbytes}, i32 822243328)
      %q = getelementptr <4 x i32>, {FAT} %p, i32 %lane
    """
    return results(
        gpu, kernel("ptr addrspace(1) %data" + ", i32 %n" * len(args), start + body), data, *args
    )


def test_masked_accesses_through_a_buffer(gpu):
    data, before = words(256), words(256).reshape(64, 4)
    body = f"""%bits = trunc i32 %lane to i4
      %m = bitcast i4 %bits to <4 x i1>
      %v = call <4 x i32> @llvm.masked.load({FAT} align 4 %q, <4 x i1> %m, <4 x i32> splat (i32 1))
      %r = call i32 @llvm.vector.reduce.add(<4 x i32> %v)
      call void @llvm.masked.store(<4 x i32> zeroinitializer, {FAT} align 4 %q, <4 x i1> %m)"""
    mask = np.arange(64)[:, None] >> np.arange(4) & 1
    assert (through_buffer(gpu, body, data) == np.where(mask, before, 1).sum(1, np.uint32)).all()
    assert (data == np.where(mask, 0, before).ravel()).all()


@pytest.mark.parametrize("size", ["9", "%n"])
def test_transfers_through_a_buffer(gpu, size):
    data, expected = words(256), words(256).view(np.uint8).reshape(64, 16)
    body = f"""%on = getelementptr i8, {FAT} %q, i32 3
      call void @llvm.memmove({FAT} %on, {FAT} %q, i32 {size}, i1 false)
      %back = call {FAT} @llvm.ptrmask({FAT} %on, i32 -4)
      call void @llvm.memset({FAT} %back, i8 7, i32 2, i1 false)
      call void @llvm.memcpy(ptr addrspace(1) %slot, {FAT} %on, i32 4, i1 false)"""
    out = through_buffer(gpu, body, data, np.uint32(9))
    expected[:, 3:12] = expected[:, :9].copy()
    expected[:, :2] = 7
    assert data.tobytes() == expected.tobytes() and out.tobytes() == expected[:, 3:7].tobytes()


def test_narrow_atomics_through_a_buffer(gpu):
    data = np.uint8([1, 2, 3, 4, 5, 0, 6, 0])
    body = f"""%which = and i32 %lane, 3
      %byte = getelementptr i8, {FAT} %p, i32 %which
      %old = atomicrmw add {FAT} %byte, i8 17 syncscope("agent") monotonic
      %half = getelementptr i16, {FAT} %p, i32 3
      %pair = cmpxchg {FAT} %half, i16 6, i16 9 syncscope("agent") monotonic monotonic
      %won = extractvalue {{ i16, i1 }} %pair, 1
      %r = zext i1 %won to i32"""
    assert through_buffer(gpu, body, data).sum() == 1
    assert list(data) == [17, 18, 19, 20, 5, 0, 9, 0]


def test_a_buffer_load_with_a_status(every_gpu):
    body = """%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(
        ptr addrspace(1) %data, i16 0, i64 256, i32 822243328)
      %pair = call { i32, i32 } @llvm.amdgcn.raw.ptr.buffer.load(
        ptr addrspace(8) %d, i32 %at, i32 0, i32 0)
      %value = extractvalue { i32, i32 } %pair, 0
      %status = extractvalue { i32, i32 } %pair, 1
      %r = add i32 %value, %status"""
    source = kernel("ptr addrspace(1) %data", body)
    if every_gpu.processor in ("gfx90a", "gfx942", "gfx950"):
        with pytest.raises(gcnback.CompileError, match="lacks"):
            every_gpu.compile(source)
    else:
        assert (results(every_gpu, source, words(64)) == words(64)).all()


@GDS_GPUS
@pytest.mark.parametrize("ordering", ["monotonic", 'syncscope("workgroup-one-as") seq_cst'])
@pytest.mark.parametrize(
    ("update", "type_", "start", "expected"),
    [
        ("add", "i32 3", "5", 5 + 3 * 32),
        ("sub", "i64 3", "500", 500 - 3 * 32),
        ("umax", "i32 %lane", "5", 31),
        ("nand", "i32 -1", "5", 5),
        ("add", "i8 9", "1", 289 % 256),
        ("fadd", "float 1.0", "0.0", 0x42000000),
    ],
)
def test_atomics_in_gds(gpu, ordering, update, type_, start, expected):
    scalar = type_.split()[0]
    body = f"""store volatile {scalar} {start}, {GDS} @g
      %old = atomicrmw {update} {GDS} @g, {type_} {ordering}
      %r = load volatile i32, {GDS} @g"""
    source = VARIABLES + kernel("i32 %unused", body).replace(") {", ') "amdgpu-gds-size"="20" {', 1)
    out = np.zeros(32, np.uint32)
    gpu.run(source, [out, np.uint32(0)], block=32)
    assert (out == expected).all()


def test_gfx12_has_no_gds():
    with pytest.raises(gcnback.Unsupported, match="no global data share"):
        GFX1200.compile(VARIABLES + kernel("i32 %n", f"%r = load i32, {GDS} @g"))


def test_unnamed_spaces_are_global_and_constant_pointers_can_store(gpu):
    body = """%far = addrspacecast ptr addrspace(1) %out to ptr addrspace(999)
      store i32 1, ptr addrspace(999) %far
      %next = getelementptr i32, ptr addrspace(1) %out, i32 1
      %constant = addrspacecast ptr addrspace(1) %next to ptr addrspace(4)
      store i32 2, ptr addrspace(4) %constant
      %nowhere = addrspacecast ptr addrspace(1) %out to ptr addrspace(3)"""
    assert written(gpu, plain_kernel(body), 8) == struct.pack("2I", 1, 2)
