"""IR of any size, in the shapes that tempt a compiler to recurse, or to take quadratic time."""

_POINTER = "ptr addrspace(1)"
_STORE = f"store volatile i32 {{}}, {_POINTER} %p"


def kernel(lines, before=""):
    """The lines may use the divergent pointer %p and value %x, and the uniform %u."""
    body = "\n".join(lines)
    return f"""{before}
        define amdgpu_kernel void @k({_POINTER} %in, i32 %u) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %p = getelementptr i32, {_POINTER} %in, i32 %id
          %x = load i32, {_POINTER} %p
          {body}
          ret void
        }}"""


def _shader(lines):
    body = "\n".join(lines)
    return f"""target triple = "amdgcn-amd-amdpal"
        define amdgpu_ps float @main(<4 x i32> inreg %b, i32 inreg %m, <2 x float> %ij) {{
          %i = extractelement <2 x float> %ij, i32 0
          %v0 = extractelement <2 x float> %ij, i32 1
          {body}
        }}"""


def long_chain(n):
    steps = (f"%t{i} = mul i32 %v{i}, %x\n%v{i + 1} = xor i32 %t{i}, {i + 99}" for i in range(n))
    return kernel(["%v0 = add i32 %x, %u", *steps, _STORE.format(f"%v{n}")])


def pointer_chain(n):
    steps = (f"%a{i + 1} = getelementptr i8, ptr %a{i}, i32 %x" for i in range(n))
    start = f"%a0 = addrspacecast {_POINTER} %p to ptr"
    return kernel([start, *steps, f"store i8 0, ptr %a{n}"])


def _test(i):
    return f"%c{i} = icmp ugt i32 {'%u' if i % 2 else '%x'}, {i + 1}"


def many_blocks(n):
    step = "{1}\nbr i1 %c{0}, label %t{0}, label %j{0}\nt{0}:\n{2}\nbr label %j{0}\nj{0}:"
    return kernel(step.format(i, _test(i), _STORE.format(i)) for i in range(n))


def nested_ifs(n):
    down = (f"{_test(i)}\nbr i1 %c{i}, label %t{i}, label %j{i}\nt{i}:" for i in range(n))
    up = (f"{_STORE.format(i)}\nbr label %j{i}\nj{i}:" for i in reversed(range(n)))
    return kernel([*down, *up])


def nested_loops(n):
    down = (f"br label %h{i}\nh{i}:\n{_STORE.format(i)}" for i in range(n))
    step = (
        f"%l{{0}} = load volatile i1, {_POINTER} %in\nbr i1 %l{{0}}, label %h{{0}}, label %e{{0}}"
    )
    return kernel([*down, *(f"{step.format(i)}\ne{i}:" for i in reversed(range(n)))])


def early_returns(n):
    steps = (f"{_test(i)}\nbr i1 %c{i}, label %t{i}, label %end\nt{i}:" for i in range(n))
    return kernel([*(f"{step}\n{_STORE.format('%u')}" for step in steps), "br label %end\nend:"])


def many_exits(n):
    """Out of a loop, and every other one out of the loop around it too."""
    step = "%l{0} = load volatile i1, {1} %p\nbr i1 %l{0}, label %{2}, label %b{0}\nb{0}:"
    exits = (step.format(i, _POINTER, ("again", "end")[i % 2]) for i in range(n))
    heads = f"br label %outer\nouter:\n{_STORE.format(1)}\nbr label %inner\ninner:"
    tails = f"br label %inner\nagain:\n{_STORE.format(2)}\nbr label %outer\nend:"
    return kernel([heads, *exits, tails])


def many_loops(n):
    """Each could be unrolled in full."""
    step = """br label %s{0}
        s{0}: br label %h{0}
        h{0}: %i{0} = phi i32 [0, %s{0}], [%n{0}, %h{0}]
        {1}
        %n{0} = add i32 %i{0}, 1
        %c{0} = icmp ult i32 %n{0}, 64
        br i1 %c{0}, label %h{0}, label %e{0}
        e{0}:"""
    return kernel(step.format(i, _STORE.format(f"%i{i}")) for i in range(n))


def call_chain(n, attribute="", calls=1):
    """With two calls, inlining it all would take 2**n copies."""
    functions = ["define internal i32 @f0(i32 %a) { ret i32 %a }"]
    for i in range(n):
        steps = [f"%v{j + 1} = call i32 @f{i}(i32 %v{j})" for j in range(calls)]
        body = "\n".join([*steps, f"%r = mul i32 %v{calls}, %v0", "ret i32 %r"])
        functions.append(f"define internal i32 @f{i + 1}(i32 %v0) {attribute} {{\n{body}\n}}")
    return kernel([f"%r = call i32 @f{n}(i32 %x)", _STORE.format("%r")], "\n".join(functions))


def many_callers(n):
    pair = """define internal void @f{0}() noinline {{ ret void }}
        define amdgpu_kernel void @k{0}() {{ call void @f{0}()
        ret void }}"""
    return "\n".join(map(pair.format, range(n)))


def _kernels(n, call):
    """Each makes the call on its own %x."""
    step = f"""define amdgpu_kernel void @k{{0}}({_POINTER} %p, ptr %f) {{{{
        %x = load i32, {_POINTER} %p
        %r = call i32 {call}(i32 %x)
        {_STORE.format("%r")}
        ret void }}}}"""
    return "\n".join(map(step.format, range(n)))


def kernels_with_one_chain(n):
    """Every kernel reaches every function."""
    return call_chain(n, "noinline") + _kernels(n, f"@f{n}")


def kernels_with_one_callee(n):
    """Inlining it everywhere would copy n * n steps."""
    steps = (f"%t{i} = mul i32 %v{i}, %v0\n%v{i + 1} = xor i32 %t{i}, {i + 99}" for i in range(n))
    callee = ["define internal i32 @f(i32 %v0) {", *steps, f"ret i32 %v{n} }}"]
    return "\n".join([*callee, _kernels(n, "@f")])


def many_indirect_calls(n):
    """Every kernel and every function may call every function."""
    target = """@pointer{0} = addrspace(1) global ptr @f{0}
        define internal i32 @f{0}(i32 %x) {{
        %f = load ptr, ptr addrspace(1) @pointer{0}
        %r = call i32 %f(i32 %x)
        ret i32 %r }}"""
    return "\n".join([*map(target.format, range(n)), _kernels(n, "%f")])


def lds_down_a_chain(n):
    """Each function has a variable, and each kernel enters the chain at another link."""
    link = """@g{1} = internal addrspace(3) global i8 poison
        define internal i32 @f{1}(i32 %x) noinline {{
        store i8 1, ptr addrspace(3) @g{1}
        %r = call i32 @f{0}(i32 %x)
        ret i32 %r }}"""
    links = (link.format(i - 1, i) for i in range(1, n))
    return "\n".join(["define i32 @f0(i32 %x) { ret i32 %x }", *links, _kernels(n, "@f{0}")])


def many_globals(n):
    variables = "\n".join(f"@g{i} = addrspace(1) global {_POINTER} @g{i // 2}" for i in range(n))
    return kernel((f"store i32 %x, {_POINTER} @g{i}" for i in range(n)), variables)


def many_lds_variables(n):
    variables = "\n".join(f"@g{i} = addrspace(3) global i8 poison" for i in range(n))
    return kernel((f"store i8 1, ptr addrspace(3) @g{i}" for i in range(n)), variables)


def many_allocas(n):
    slots = (f"%a{i} = alloca i32, addrspace(5)" for i in range(n))
    stores = (f"store i32 {i}, ptr addrspace(5) %a{i}" for i in range(n))
    step = "{1}\nbr i1 %c{0}, label %t{0}, label %j{0}\nt{0}:\n"
    step += "%l{0} = load i32, ptr addrspace(5) %a{0}\n{2}\nbr label %j{0}\nj{0}:"
    uses = (step.format(i, _test(i), _STORE.format(f"%l{i}")) for i in range(n))
    return kernel([*slots, *stores, *uses])


def many_scopes(n):
    """Every other array is never ended, so it is live beside all later ones."""
    slots = (f"%a{i} = alloca i32, addrspace(5)" for i in range(n))
    marker = "call void @llvm.lifetime.{}.p5(ptr addrspace(5) %a{})"
    lines = [*slots]
    for i in range(n):
        lines += [marker.format("start", i), f"store volatile i32 %x, ptr addrspace(5) %a{i}"]
        lines += [marker.format("end", i)] * (i % 2)
    return kernel(lines)


def walking_pointer(n):
    """Each address is a variable step from the one before, in an array that becomes values."""
    lines = ["%q0 = alloca [8 x i32], addrspace(5)", "store i32 0, ptr addrspace(5) %q0"]
    for i in range(n):
        step = f"%s{i} = sub i32 0, %s{i - 1}" if i % 2 else f"%s{i} = and i32 %t{i}, 7"
        lines += [f"%t{i} = add i32 %x, {i}", step]
        lines += [f"%q{i + 1} = getelementptr i32, ptr addrspace(5) %q{i}, i32 %s{i}"]
        lines += [f"store i32 %t{i}, ptr addrspace(5) %q{i + 1}"]
    return kernel([*lines, "%r = load i32, ptr addrspace(5) %q0", _STORE.format("%r")])


def _switch_in_a_loop(cases, before, after):
    """A lane runs the cases %x, %x + %u, and so on."""
    labels = " ".join(f"i32 {i}, label %c{i}" for i in range(len(cases)))
    edges = "".join(f", [%next, %c{i}]" for i in range(len(cases)))
    head = f"""br label %head
        head: %state = phi i32 [%x, %entry]{edges}
        %next = add i32 %state, %u
        switch i32 %state, label %done [{labels}]"""
    slots = (f"%a{i} = alloca i32, addrspace(5)" for i in range(len(cases)))
    blocks = (f"c{i}:\n{case}\nbr label %head" for i, case in enumerate(cases))
    return kernel([*slots, *before, head, *blocks, "done:", *after])


def state_machine(n):
    """Each case writes a variable of its own, so SSA form has n phis of n operands."""
    before = (f"store i32 {i}, ptr addrspace(5) %a{i}" for i in range(n))
    cases = [f"store i32 %next, ptr addrspace(5) %a{i}\n{_STORE.format(i)}" for i in range(n)]
    step = "%l{0} = load i32, ptr addrspace(5) %a{0}\n%v{1} = add i32 %v{0}, %l{0}"
    sums = (step.format(i, i + 1) for i in range(n))
    return _switch_in_a_loop(cases, before, ["%v0 = add i32 0, 0", *sums, _STORE.format(f"%v{n}")])


def local_variables(n):
    """As unoptimized code has them: each is read only by the case that has just written it."""
    case = "store i32 %next, ptr addrspace(5) %a{0}\n%l{0} = load i32, ptr addrspace(5) %a{0}\n{1}"
    return _switch_in_a_loop([case.format(i, _STORE.format(f"%l{i}")) for i in range(n)], [], [])


def many_entries(n):
    """A ring of blocks, each of which has a phi and can be entered from outside."""
    labels = " ".join(f"i32 {i}, label %b{i}" for i in range(1, n))
    step = """b{0}: %v{0} = phi i32 [%x, %entry], [%w{1}, %b{1}]
        %w{0} = add i32 %v{0}, 1
        {3}
        br {2}"""
    last = "i1 %again, label %b0, label %end\nend:"
    ends = [*(f"label %b{i}" for i in range(1, n)), last]
    test = f"\n%again = icmp ult i32 %w{n - 1}, 50"
    works = (_STORE.format(f"%w{i}") + test * (i == n - 1) for i in range(n))
    ring = (step.format(i, (i - 1) % n, ends[i], work) for i, work in enumerate(works))
    return kernel([f"switch i32 %x, label %b0 [{labels}]", *ring])


def free_nest(n):
    """Loops of 30 trips each that only step a pointer, which the unroller takes to cost nothing."""
    down = """br label %h{0}
        h{0}: %i{0} = phi i32 [0, %{1}], [%n{0}, %l{0}]
        %q{0} = phi ptr addrspace(1) [%{2}, %{1}], [%stepped, %l{0}]"""
    up = """br label %l{0}
        l{0}: %n{0} = add i32 %i{0}, 1
        %c{0} = icmp ult i32 %n{0}, 30
        br i1 %c{0}, label %h{0}, label %e{0}
        e{0}:"""
    heads = (
        down.format(i, *((f"h{i - 1}", f"q{i - 1}") if i else ("entry", "p"))) for i in range(n)
    )
    step = f"%stepped = getelementptr i8, {_POINTER} %q{n - 1}, i32 %x"
    distance = f"""%from = ptrtoint {_POINTER} %p to i32
        %to = ptrtoint {_POINTER} %stepped to i32
        %r = sub i32 %to, %from"""
    tails = map(up.format, reversed(range(n)))
    return kernel([*heads, step, *tails, distance, _STORE.format("%r")])


def many_attributes(n):
    """Many shaders share one long group."""
    group = " ".join(f'"key{i}"="{i}"' for i in range(n))
    shaders = (f"define amdgpu_cs void @s{i}() #0 {{ ret void }}" for i in range(n))
    return "\n".join(['target triple = "amdgcn--"', *shaders, f"attributes #0 = {{ {group} }}"])


def many_kills(n):
    step = """%d{0} = call float @llvm.amdgcn.wqm.f32(float %v{0})
        %v{1} = fmul float %d{0}, %i
        %c{0} = fcmp olt float %v{1}, {1}.0
        call void @llvm.amdgcn.{2}(i1 %c{0})"""
    steps = (step.format(i, i + 1, "kill" if i % 2 else "wqm.demote") for i in range(n))
    return _shader([*steps, f"ret float %v{n}"])


def many_buffer_loads(n):
    step = """%s{0} = call float @llvm.amdgcn.s.buffer.load.f32(<4 x i32> %b, i32 {2}, i32 0)
        %l{0} = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %b, i32 {2}, i32 %m, i32 0)
        %v{1} = call float @llvm.fma.f32(float %v{0}, float %s{0}, float %l{0})"""
    return _shader([*(step.format(i, i + 1, 4 * i) for i in range(n)), f"ret float %v{n}"])


def many_interpolations(n):
    step = """%a{0} = call float @llvm.amdgcn.interp.p1(float %v{0}, i32 {2}, i32 {3}, i32 %m)
        %v{1} = call float @llvm.amdgcn.interp.p2(float %a{0}, float %i, i32 {2}, i32 {3}, i32 %m)
    """
    steps = (step.format(i, i + 1, i % 4, i // 4 % 32) for i in range(n))
    return _shader([*steps, f"ret float %v{n}"])


def wide_products(n):
    """Legalization makes tens of thousands of instructions of each line."""
    steps = (f"%v{i + 1} = mul i4096 %v{i}, %v0" for i in range(n))
    first, last = f"%v0 = load i4096, {_POINTER} %p", f"store i4096 %v{n}, {_POINTER} %p"
    return kernel([first, *steps, last])


SHAPES = (
    *(long_chain, pointer_chain, many_blocks, nested_ifs, nested_loops, early_returns, many_loops),
    *(call_chain, many_globals, many_lds_variables, many_allocas, many_attributes, many_kills),
    *(many_buffer_loads, many_interpolations, many_callers, many_exits),
    *(kernels_with_one_chain, kernels_with_one_callee, many_indirect_calls, lds_down_a_chain),
    *(many_scopes, walking_pointer, state_machine, local_variables, many_entries),
)
