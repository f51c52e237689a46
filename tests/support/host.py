"""Runs a kernel's IR on the host, one work-item after another and unoptimized, through llvmlite.

This gives expected values that owe nothing to gcnback. It suits kernels whose work-items do not
communicate, and whose arguments are buffers and integers. They may ask for their ids along x.
"""

import ctypes
import ctypes.util
import re
from functools import cache

import llvmlite.binding as llvm

_ID_CALL = re.compile(r"call i32 @llvm\.amdgcn\.(workitem|workgroup)\.id\.x\(\)")
_AMDGPU_ONLY = re.compile(
    r",? addrspace\(\d\)|amdgpu_kernel |^(target |declare .*@llvm\.amdgcn\.).*", re.MULTILINE
)

_RUNTIME = """
@workitem = internal global i32 0
@workgroup = internal global i32 0

define void @launch(i32 %groups, i32 %items) {{
entry:
  %total = mul i32 %groups, %items
  br label %loop
loop:
  %id = phi i32 [0, %entry], [%next, %loop]
  %group = udiv i32 %id, %items
  %item = urem i32 %id, %items
  store i32 %group, ptr @workgroup
  store i32 %item, ptr @workitem
  call void @{kernel}({arguments})
  %next = add i32 %id, 1
  %more = icmp ult i32 %next, %total
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""

# Older C runtimes lack this library call. It rounds to nearest, ties to even.
_BFLOAT_RUNTIME = """
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %high, 64
  %nan = fcmp uno float %x, %x
  %chosen = select i1 %nan, i32 %quiet, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}
"""


@cache
def _host():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.set_option("", "-fast-isel=false")  # it miscompiles bfloat
    if helpers := ctypes.util.find_library("gcc_s"):  # 128-bit division and half conversions
        llvm.load_library_permanently(helpers)
    # Without F16C, LLVM 22.1.0 gets constant vectors of half wrong. Not all of the host's features
    # will do: its bfloat instructions flush denormals.
    features = "+f16c" if llvm.get_host_cpu_features().get("f16c") else ""
    return llvm.Target.from_default_triple(), features


def _constant(argument):
    if argument.ndim:
        return f"ptr inttoptr (i64 {argument.ctypes.data} to ptr)"
    return f"i{8 * argument.itemsize} {argument}"


def run_on_host(source, kernel, args, grid, block):
    """`args` are numpy integers, and arrays that are updated in place."""
    text = _AMDGPU_ONLY.sub("", _ID_CALL.sub(r"load i32, ptr @\1", source))
    text = text.replace("addrspacecast", "bitcast")
    text += _RUNTIME.format(kernel=kernel, arguments=", ".join(map(_constant, args)))
    target, features = _host()
    machine = target.create_target_machine(features=features, opt=0, jit=True)
    module = llvm.parse_assembly(text + (_BFLOAT_RUNTIME if "bfloat" in text else ""))
    module.verify()
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32)
        signature(engine.get_function_address("launch"))(grid, block)
