"""Kernels whose lanes read and write rows of 64 integers: `%xN` comes in, and `%rN` goes out."""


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
