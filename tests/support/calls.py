"""Modules with calls, and what they should compute."""

import numpy as np

LANES = np.arange(64, dtype=np.uint32)
PRELUDE = """
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare void @llvm.amdgcn.s.barrier()
"""


def kernel(body, functions, name="k", attributes=""):
    """`body` computes the i32 %r from %id, the lane's number, and the uniform %n."""
    return f"""{functions}
define amdgpu_kernel void @{name}(ptr addrspace(1) %out, i32 %n) {attributes} {{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  {body}
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %at
  ret void
}}
"""


def run(gpu, source, n=5, **settings):
    out = np.zeros(64, np.uint32)
    gpu.run(PRELUDE + source, [out, np.uint32(n)], **settings)
    return out.tolist()


def wrapped(values):
    return [int(value) % 2**32 for value in values]


TRIPLE = """define internal i32 @triple(i32 %x) noinline {
  %r = mul i32 %x, 3
  ret i32 %r
}"""


def pressure(count, seed, callee):
    """So many scalar and vector values outlive a call. Defines %r."""
    lines = [f"%v0 = add i32 {seed}, 0", "%s0 = call i32 @llvm.amdgcn.workgroup.id.x()"]
    for i in range(count):
        lines.append(f"%m{i} = mul i32 %v{i}, 77\n%v{i + 1} = xor i32 %m{i}, {i}")
        lines.append(f"%t{i} = mul i32 %s{i}, 91\n%s{i + 1} = xor i32 %t{i}, {i + 3}")
    lines.append(f"%all = xor i32 %v{count}, %s{count}\n%c0 = call i32 @{callee}(i32 %all)")
    for i in range(count):
        lines.append(f"%d{i} = mul i32 %c{i}, %s{i + 1}\n%c{i + 1} = add i32 %d{i}, %v{i + 1}")
    return "\n".join([*lines, f"%r = add i32 %c{count}, 0"])


def pressure_model(count, seed, callee):
    vectors, scalars = [seed], [0]
    for i in range(count):
        vectors.append(vectors[-1] * 77 % 2**32 ^ i)
        scalars.append(scalars[-1] * 91 % 2**32 ^ i + 3)
    total = callee(vectors[-1] ^ scalars[-1])
    for vector, scalar in zip(vectors[1:], scalars[1:], strict=True):
        total = (total * scalar + vector) % 2**32
    return total


def framed(name, words, inner, alignment=4):
    """Fills its frame, calls `inner`, and reads one word back."""
    return f"""define internal i32 @{name}(i32 %x) noinline {{
    entry:
      %frame = alloca [{words} x i32], align {alignment}, addrspace(5)
      br label %fill
    fill:
      %i = phi i32 [0, %entry], [%next, %fill]
      %word = getelementptr i32, ptr addrspace(5) %frame, i32 %i
      %value = add i32 %i, %x
      store volatile i32 %value, ptr addrspace(5) %word
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, {words}
      br i1 %more, label %fill, label %done
    done:
      %inner = call i32 @{inner}(i32 %x)
      %last = getelementptr i32, ptr addrspace(5) %frame, i32 {words - 1}
      %back = load volatile i32, ptr addrspace(5) %last
      %address = ptrtoint ptr addrspace(5) %frame to i32
      %opaque = call i32 @triple(i32 %address)
      %misalignment = and i32 %opaque, {alignment - 1}
      %sum = add i32 %inner, %back
      %r = add i32 %sum, %misalignment
      ret i32 %r
    }}\n"""
