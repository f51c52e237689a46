"""Variadic functions follow LLVM's convention for AMDGPU."""

import struct

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX942
from tests.support.bitcode import assemble
from tests.support.reading import kernel, written

LIST = "%list = alloca ptr, addrspace(5)\ncall void @llvm.va_start.p5(ptr addrspace(5) %list)"
SUM = f"""
define internal i64 @sum(i32 %count, ...) ATTRIBUTES {{
entry:
  {LIST}
  %copy = alloca ptr, addrspace(5)
  %first = va_arg ptr addrspace(5) %list, i8
  call void @llvm.va_copy.p5(ptr addrspace(5) %copy, ptr addrspace(5) %list)
  call void @llvm.va_end.p5(ptr addrspace(5) %list)
  %start = zext i8 %first to i64
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %total = phi i64 [ %start, %entry ], [ %more, %loop ]
  %term = va_arg ptr addrspace(5) %copy, i64
  %more = add i64 %total, %term
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  ret i64 %more
}}"""
CALLS = """
  %a = call i64 (i32, ...) CALLEE(i32 1, i8 7, i64 %x)
  %b = call i64 (i32, ...) CALLEE(i32 3, i8 1, i64 %a, i64 4294967296, i64 %x)
  store i64 %b, ptr addrspace(1) %out"""


@pytest.mark.parametrize("how", ["inlined", "called", "indirect"])
def test_va_arg_walks_the_arguments(gpu, how):
    body = "%f = load volatile ptr, ptr addrspace(1) @pointer" * (how == "indirect")
    body += CALLS.replace("CALLEE", "%f" if how == "indirect" else "@sum")
    callee = SUM.replace("ATTRIBUTES", "noinline" * (how != "inlined"))
    source = kernel(body, ", i64 %x", callee, "@pointer = addrspace(1) global ptr @sum")
    assert written(gpu, source, 8, np.uint64(1000)) == struct.pack("Q", 2008 + (1 << 32))


@pytest.mark.parametrize("gpu", [GFX900, GFX942], ids=str)
def test_the_arguments_lie_at_multiples_of_four_bytes(gpu):
    """Clang walks the list itself, so it counts on this layout."""
    callee = f"""define void @dump(ptr addrspace(1) %out, ...) noinline {{
      {LIST}
      %first = load ptr, ptr addrspace(5) %list
      call void @llvm.memcpy.p1.p0.i32(ptr addrspace(1) %out, ptr %first, i32 28, i1 false)
      ret void
    }}"""
    body = """
      %pair = alloca { i32, i32 }, addrspace(5)
      store { i32, i32 } { i32 5, i32 6 }, ptr addrspace(5) %pair
      call void (ptr addrspace(1), ...) @dump(ptr addrspace(1) %out, i32 1, double 2.0,
        ptr addrspace(5) byval({ i32, i32 }) %pair, <2 x float> <float 3.0, float 4.0>)"""
    assert written(gpu, kernel(body, before=callee), 28) == struct.pack("<id2i2f", 1, 2, 5, 6, 3, 4)


def test_bitcode_gives_the_same_code():
    source = kernel(CALLS.replace("CALLEE", "@sum"), ", i64 %x", SUM.replace("ATTRIBUTES", ""))
    assert gcnback.compile(assemble(source), "gfx942").asm == gcnback.compile(source, "gfx942").asm


def test_only_a_variadic_function_has_a_list():
    with pytest.raises(gcnback.CompileError, match="needs a variadic function"):
        GFX942.compile(kernel(LIST))
