"""Kernels of the kinds that JITs write, as LLVM IR."""

from pathlib import Path

_GLOBAL = "ptr addrspace(1)"


def _kernel(name, parameters, body, heading=""):
    signature = ", ".join(f"{_GLOBAL} noalias align 32 %{name}" for name in parameters)
    lines = [
        heading,
        f'define amdgpu_kernel void @{name}({signature}) "amdgpu-flat-work-group-size"="1,256" {{',
        "entry:",
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
        "%base = shl nsw i32 %group, 8",
        "%item = add nsw i32 %base, %lane",
        *body,
        "ret void\n}\n",
    ]
    return "\n".join(lines)


def _address(name, type_, buffer, index, offset=0):
    return [
        f"%{name}.i = add nsw i32 {index}, {offset}",
        f"%{name}.p = getelementptr inbounds {type_}, {_GLOBAL} %{buffer}, i32 %{name}.i",
    ]


def _load(name, type_, *place):
    return [*_address(name, type_, *place), f"%{name} = load {type_}, {_GLOBAL} %{name}.p"]


def _store(name, type_, *place):
    address = _address(f"{name}.to", type_, *place)
    return [*address, f"store {type_} %{name}, {_GLOBAL} %{name}.to.p"]


def elementwise(count=8):
    """A fused activation on halves, several to a work-item."""
    body = [f"%first = mul nsw i32 %item, {count}"]
    for i in range(count):
        body += [
            *_load(f"h{i}", "half", "x", "%first", i),
            f"%x{i} = fpext half %h{i} to float",
            f"%s{i} = fmul contract float %x{i}, -1.5",
            f"%e{i} = call afn float @llvm.exp2.f32(float %s{i})",
            f"%d{i} = fadd contract float %e{i}, 1.0",
            f"%q{i} = fdiv arcp afn float %x{i}, %d{i}",
            f"%y{i} = fptrunc float %q{i} to half",
            *_store(f"y{i}", "half", "y", "%first", i),
        ]
    return _kernel("elementwise", "yx", body)


def reduction():
    """A tree sum through LDS, with divergent branches and barriers."""
    lds = "ptr addrspace(3)"
    barrier = [
        'fence syncscope("workgroup") release',
        "call void @llvm.amdgcn.s.barrier()",
        'fence syncscope("workgroup") acquire',
    ]
    body = [
        *_load("own", "float", "x", "%item"),
        f"%slot = getelementptr float, {lds} @tile, i32 %lane",
        f"store float %own, {lds} %slot",
    ]
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        body += [
            *barrier,
            f"%c{step} = icmp ult i32 %lane, {step}",
            f"br i1 %c{step}, label %add{step}, label %next{step}\nadd{step}:",
            f"%p{step} = getelementptr float, {lds} %slot, i32 {step}",
            f"%a{step} = load float, {lds} %slot",
            f"%b{step} = load float, {lds} %p{step}",
            f"%s{step} = fadd float %a{step}, %b{step}",
            f"store float %s{step}, {lds} %slot",
            f"br label %next{step}\nnext{step}:",
        ]
    body += [
        "%leads = icmp eq i32 %lane, 0\nbr i1 %leads, label %write, label %done\nwrite:",
        f"%total = load float, {lds} %slot",
        *_store("total", "float", "y", "%group"),
        "br label %done\ndone:",
    ]
    return _kernel("reduction", "yx", body, "@tile = addrspace(3) global [256 x float] undef")


def matmul(tile=6, depth=512):
    """A tile of accumulators in allocas, round a loop that tests at its top."""
    private = "ptr addrspace(5)"
    cells = [(i, j) for i in range(tile) for j in range(tile)]
    body = [f"%sums = alloca [{len(cells)} x float], addrspace(5)"]
    for i, j in cells:
        body += [
            f"%sum{i}_{j} = getelementptr float, {private} %sums, i32 {i * tile + j}",
            f"store float 0.0, {private} %sum{i}_{j}",
        ]
    body += [
        f"%row = mul nsw i32 %group, {tile * depth}\n%column = mul nsw i32 %lane, {tile}",
        "br label %test\ntest:\n%k = phi i32 [0, %entry], [%k.next, %step]",
        f"%more = icmp slt i32 %k, {depth}\nbr i1 %more, label %step, label %done\nstep:",
        f"%in.a = add nsw i32 %row, %k\n%k.row = mul nsw i32 %k, {256 * tile}",
        "%in.b = add nsw i32 %k.row, %column",
    ]
    for i in range(tile):
        body += _load(f"a{i}", "float", "a", "%in.a", i * depth)
        body += _load(f"b{i}", "float", "b", "%in.b", i)
    for i, j in cells:
        body += [
            f"%old{i}_{j} = load float, {private} %sum{i}_{j}",
            f"%ab{i}_{j} = fmul contract float %a{i}, %b{j}",
            f"%new{i}_{j} = fadd contract float %old{i}_{j}, %ab{i}_{j}",
            f"store float %new{i}_{j}, {private} %sum{i}_{j}",
        ]
    body += ["%k.next = add nsw i32 %k, 1\nbr label %test\ndone:"]
    body += [f"%corner = mul nsw i32 %item, {len(cells)}"]
    for i, j in cells:
        body += [f"%c{i}_{j} = load float, {private} %sum{i}_{j}"]
        body += _store(f"c{i}_{j}", "float", "c", "%corner", i * tile + j)
    return _kernel("matmul", "cab", body)


def hashing(rounds=200):
    """A long chain of 64-bit integer arithmetic, with rotates."""
    body = _load("h0", "i64", "x", "%item")
    for i in range(rounds):
        turn = 1 + 7 * i % 63
        body += [
            f"%m{i} = mul i64 %h{i}, {0x1F3D5B79 + 2 * i}",
            f"%l{i} = shl i64 %m{i}, {turn}",
            f"%r{i} = lshr i64 %m{i}, {64 - turn}",
            f"%o{i} = or i64 %l{i}, %r{i}",
            f"%h{i + 1} = add i64 %o{i}, %h{i}",
        ]
    return _kernel("hashing", "yx", body + _store(f"h{rounds}", "i64", "y", "%item"))


WORKLOADS = {
    "saxpy": (Path(__file__).parents[1] / "examples" / "saxpy.ll").read_text(),
    **{make.__name__: make() for make in (elementwise, reduction, matmul, hashing)},
}
