"""How addresses are divided between registers and an instruction's offset."""

import re

import numpy as np


def test_a_scalar_load_adds_an_unaligned_offset_itself(gpu):
    source = """define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in, i64 %n) {
      %base = getelementptr i8, ptr addrspace(4) %in, i64 %n
      %at = getelementptr i8, ptr addrspace(4) %base, i64 6
      %value = load i32, ptr addrspace(4) %at, align 4
      store i32 %value, ptr addrspace(1) %out
      ret void
    }"""
    out = np.zeros(1, np.int32)
    gpu.run(source, [out, np.array([10, 20, 30], np.int32), np.int64(2)])
    assert out[0] == 30
    offsets = re.findall(r"s_load_.* (0x\w+)", gpu.compile(source).asm)
    assert offsets
    assert all(int(offset, 16) % 4 == 0 for offset in offsets)
