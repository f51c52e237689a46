"""Atomics in every address space, and the cache controls and waits of the memory model."""

import itertools
import re

import numpy as np
import pytest

from tests.support import EVERY_GPU, GFX90A, GFX900, GFX942, GFX1030, GFX1100, GFX1200, Gpu
from tests.support.host import run_on_host

INTEGER_OPERATIONS = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax"]
INTEGER_OPERATIONS += ["umin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "cmpxchg"]
FLOAT_OPERATIONS = ["fadd", "fsub", "fmax", "fmin"]
ORDERINGS = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
SCOPES = ["singlethread", "wavefront", "workgroup", "agent", ""]
HINTS = ["", ", !amdgpu.no.remote.memory !{}", ", !amdgpu.no.fine.grained.memory !{}"]
FLOAT_HINTS = [*HINTS, HINTS[2] + ", !amdgpu.ignore.denormal.mode !{}"]
# One for each design of the caches, and each mode.
CACHE_DESIGNS = [GFX900, GFX90A, GFX942, GFX1030, GFX1100, GFX1200]
CU_MODES = [Gpu(name, 32, "+cumode") for name in ("gfx1010", "gfx1100", "gfx1200")]
SPACES = {"global": 1, "lds": 3, "private": 5}


def atomic(operation, type_, pointer, how):
    """Defines %old from %x and, for cmpxchg, %guess."""
    if operation != "cmpxchg":
        return f"%old = atomicrmw {operation} {pointer}, {type_} %x {how}"
    return f"""
      %pair = cmpxchg {pointer}, {type_} %guess, {type_} %x {how} monotonic
      %old = extractvalue {{{type_}, i1}} %pair, 0
    """


def on_own_cell(operation, type_, space, is_flat, how):
    """Neighbouring lanes have neighbouring cells, so narrow ones contend for their dword."""
    own = f"ptr addrspace({SPACES[space]})"
    base = {"global": "%cells", "lds": "@lds", "private": "%stack"}[space]
    return f"""
    @lds = addrspace(3) global [64 x i64] undef, align 8
    define amdgpu_kernel void @k(ptr addrspace(1) %cells, ptr addrspace(1) %values) {{
      %stack = alloca [64 x i64], align 8, addrspace(5)
      %slot = alloca ptr, addrspace(5)
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %cell = getelementptr {type_}, ptr addrspace(1) %cells, i32 %lane
      %value = getelementptr {type_}, ptr addrspace(1) %values, i32 %lane
      %first = load volatile {type_}, ptr addrspace(1) %cell
      %x = load {type_}, ptr addrspace(1) %value
      %odd = trunc i32 %lane to i1
      %guess = select i1 %odd, {type_} %first, {type_} %x
      %at = getelementptr {type_}, {own} {base}, i32 %lane
      store volatile {type_} %first, {own} %at
      %cast = addrspacecast {own} %at to ptr
      store volatile ptr %cast, ptr addrspace(5) %slot
      %flat = load volatile ptr, ptr addrspace(5) %slot
      {atomic(operation, type_, "ptr %flat" if is_flat else f"{own} %at", how)}
      %last = load volatile {type_}, {own} %at
      store {type_} %last, ptr addrspace(1) %cell
      store {type_} %old, ptr addrspace(1) %value
      ret void
    }}
    """


@pytest.mark.parametrize(
    ("operation", "type_"),
    [
        *itertools.product(INTEGER_OPERATIONS, ["i8", "i16", "i32", "i64"]),
        *itertools.product(FLOAT_OPERATIONS, ["half", "float", "double", "<2 x half>"]),
    ],
)
def test_every_operation_in_every_space(operation, type_):
    rng = np.random.default_rng(list(f"{operation}{type_}".encode()))
    if operation in FLOAT_OPERATIONS:
        dtype = {"float": np.float32, "double": np.float64}.get(type_, np.float16)
        start = rng.uniform(-50, 50, (2, 128)).astype(dtype)
    else:
        values = rng.integers(-(1 << 63), 1 << 63, (2, 64)) >> rng.choice([0, 62], (2, 64))
        start = values.astype(f"int{type_[1:]}")
    wanted = start.copy()
    run_on_host(on_own_cell(operation, type_, "global", False, "monotonic"), "k", wanted, 1, 64)
    for space, is_flat in itertools.product(SPACES, (False, True)):
        how = f'syncscope("{rng.choice(SCOPES)}") {rng.choice(ORDERINGS)}'
        how += "" if operation == "cmpxchg" else rng.choice(FLOAT_HINTS)
        able = [gpu for gpu in EVERY_GPU if gpu.generation >= 7 or space == "global"]
        for gpu in rng.choice(able, 3, replace=False):
            got = start.copy()
            gpu.run(on_own_cell(operation, type_, space, is_flat, how), list(got))
            np.testing.assert_array_equal(got, wanted, f"{gpu} {space} flat={is_flat} {how}")


@pytest.mark.parametrize("space", SPACES)
def test_wide_atomic_loads_and_stores_through_a_flat_pointer(flat_gpu, space):
    exchange = atomic("xchg", "i64", "ptr %flat", "monotonic")
    steps = """%old = load atomic i64, ptr %flat acquire, align 8
      store atomic i64 %x, ptr %flat release, align 8"""
    source = on_own_cell("xchg", "i64", space, True, "monotonic").replace(exchange, steps)
    start = np.random.default_rng(0).integers(-(1 << 63), 1 << 63, (2, 64))
    got = start.copy()
    flat_gpu.run(source, list(got))
    assert steps in source and got.tolist() == start[::-1].tolist()


@pytest.mark.parametrize(
    ("type_", "dtype"), [("half", np.float16), ("float", np.float32), ("double", np.float64)]
)
@pytest.mark.parametrize(
    ("operation", "result"), [("fadd", 2026), ("fsub", -2006), ("fmax", 63), ("fmin", 0)]
)
def test_all_lanes_on_one_float(gpu, type_, dtype, operation, result):
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %cell) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %x = uitofp i32 %lane to {type_}
      %old = atomicrmw {operation} ptr addrspace(1) %cell, {type_} %x monotonic
      ret void
    }}
    """
    cells = np.full(2, 10, dtype)
    gpu.run(source, [cells])
    assert list(cells) == [result, 10]


# The memory model. No simulator shows a missing cache control, so LLVM's code is the reference.


def subjects(pointer):
    for scope, ordering in itertools.product(SCOPES, ORDERINGS):
        how = f'syncscope("{scope}") {ordering}'
        yield atomic("add", "i32", pointer, how)
        yield atomic("cmpxchg", "i32", pointer, how)
        yield f"%unused = atomicrmw xor {pointer}, i32 %x {how}, !amdgpu.no.remote.memory !{{}}"
        if ordering not in ("release", "acq_rel"):
            yield f"%old = load atomic i32, {pointer} {how}, align 4"
        if ordering not in ("acquire", "acq_rel"):
            yield f"store atomic i32 %x, {pointer} {how}, align 4"
        if ordering != "monotonic":
            yield f"fence {how}"
    for kind, note in (("volatile", ""), ("", ", !nontemporal !0")):
        yield f"%old = load {kind} i32, {pointer}, align 4{note}"
        yield f"store {kind} i32 %x, {pointer}, align 4{note}"


def surrounded(number, subject):
    """Stores of 16 bits to both memories come before the subject, and a load of 8 after it."""
    return f"""
    define amdgpu_kernel void @k{number}(ptr addrspace(1) %g, ptr addrspace(3) %l, i64 %raw) {{
      %x = call i32 @llvm.amdgcn.workitem.id.x()
      %guess = add i32 %x, 1
      %base = getelementptr i32, ptr addrspace(1) %g, i32 %x
      %before = getelementptr i8, ptr addrspace(1) %base, i32 2
      %after = getelementptr i8, ptr addrspace(1) %base, i32 1
      %at1 = getelementptr i8, ptr addrspace(1) %base, i32 64
      %at3 = getelementptr i32, ptr addrspace(3) %l, i32 %guess
      %at0 = inttoptr i64 %raw to ptr
      store i16 1, ptr addrspace(1) %before
      store i16 1, ptr addrspace(3) %l
      {subject}
      %late = load i8, ptr addrspace(1) %after
      %wide = zext i8 %late to i32
      %sum = add i32 %wide, {"%old" if "%old" in subject else "%x"}
      %short = trunc i32 %sum to i8
      store i8 %short, ptr addrspace(1) %base
      ret void
    }}
    """


def is_cache_control(mnemonic):
    return re.match("buffer|global_inv|global_wb", mnemonic)


def role_of(mnemonic):
    if is_cache_control(mnemonic):
        return mnemonic
    if re.search("b16|short", mnemonic):
        return f"earlier {mnemonic.partition('_')[0]}"
    if re.search("8|byte", mnemonic):
        return "later" if "load" in mnemonic else None
    return "subject"


def counters_of(mnemonic, returns, gpu):
    vector = "vmcnt" if returns or gpu.processor.startswith("gfx9") else "vscnt"
    return {"ds": {"lgkmcnt"}, "flat": {"lgkmcnt", vector}}.get(mnemonic.split("_")[0], {vector})


def drained_by(mnemonic, operands):
    """Split counters go by their older names."""
    if mnemonic.startswith("s_waitcnt"):
        stores = ["vscnt"] * bool(re.search(r"null, (0x)?0\b", operands))
        return {*re.findall(r"(\w+)\(0\)", operands), *stores}
    older = {"loadcnt": "vmcnt", "storecnt": "vscnt", "dscnt": "lgkmcnt"}
    is_zero = re.match(r" (0x)?0\b", operands)
    return {older.get(name) for name in mnemonic.split("_") if is_zero}


def events(code, gpu):
    """For each role in order: its cache bits, and the roles that have surely finished by then."""
    pending, found = {}, {}
    for mnemonic, operands in re.findall(
        r"(?m)^\s+((?:s_wait|ds|global|flat|buffer)\w*)(.*)", code
    ):
        if mnemonic.startswith("s_wait"):
            drained = drained_by(mnemonic, operands)
            pending = {role: left - drained for role, left in pending.items()}
        elif role := role_of(mnemonic):
            bits = sorted(re.findall(r"\b(glc|slc|dlc|sc0|sc1|nt|SCOPE_\w+|TH_\w+)\b", operands))
            found[role] = bits, {role for role, left in pending.items() if not left}
            returns = "load" in mnemonic or (
                "atomic" in mnemonic and {"glc", "TH_ATOMIC_RETURN"} & {*bits}
            )
            if "inv" not in mnemonic:
                pending[role] = counters_of(mnemonic, returns, gpu)
    return found


def kernels(assembly):
    return re.findall(r"(?ms)^k\d+:(.*?)s_endpgm", assembly)


def shortfalls(subject, ours, theirs):
    """Of what LLVM does, only that which the ordering calls for counts: it waits for data too."""
    controls = [
        [(role, bits) for role, (bits, _) in side.items() if is_cache_control(role)]
        for side in (ours, theirs)
    ]
    if controls[0] != controls[1]:
        yield f"cache controls {controls[0]}, not {controls[1]}"
        return
    if "subject" in theirs and ours["subject"][0] != theirs["subject"][0]:
        yield f"bits {ours['subject'][0]}, not {theirs['subject'][0]}"
    if re.search("singlethread|wavefront", subject):
        return
    releases = re.search("release|acq_rel|seq_cst|fence", subject)
    acquires = re.search("acquire|acq_rel|seq_cst|volatile", subject)
    for role, (_, finished) in theirs.items():
        needed = {r for r in finished if (acquires if r == "subject" else releases)}
        if missing := "earlier" not in role and needed - ours[role][1]:
            yield f"{role} does not wait for {missing}"


@pytest.mark.parametrize("space", [0, 1, 3], ids=["flat", "global", "lds"])
@pytest.mark.parametrize("gpu", CACHE_DESIGNS + CU_MODES, ids=str)
def test_cache_controls_and_waits_are_those_of_llvm(gpu, space):
    cases = list(subjects(f"ptr addrspace({space}) %at{space}"))
    source = "".join(itertools.starmap(surrounded, enumerate(cases))) + "!0 = !{i32 1}"
    theirs, ours = kernels(gpu.llc_asm(source)), kernels(gpu.compile(source).asm)
    faults = [
        f"{' '.join(subject.split())}: {fault}"
        for subject, our_code, their_code in zip(cases, ours, theirs, strict=True)
        for fault in shortfalls(subject, events(our_code, gpu), events(their_code, gpu))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("gpu", CACHE_DESIGNS, ids=str)
def test_integer_atomics_become_loops_where_llvm_distrusts_the_bus(gpu):
    cases = [
        atomic(operation, "i32", "ptr addrspace(1) %at1", f'syncscope("{scope}") monotonic{hint}')
        for operation in INTEGER_OPERATIONS[:13]
        for scope, hint in itertools.product(("agent", ""), HINTS)
    ]
    check_the_same_loop(gpu, cases)


@pytest.mark.parametrize("gpu", CACHE_DESIGNS, ids=str)
def test_float_atomics_are_instructions_where_llvm_trusts_them(gpu):
    cases = [
        f"""%float = uitofp i32 %x to {type_}
        %was = atomicrmw {operation} ptr addrspace({space}) %at{space}, {type_} %float
          syncscope("{scope}") monotonic{hint}
        %old = fptoui {type_} %was to i32"""
        for operation, type_ in itertools.product(("fadd", "fmax"), ("float", "double"))
        for space, scope, hint in itertools.product((1, 3), ("agent", ""), FLOAT_HINTS)
    ]
    check_the_same_loop(gpu, cases)


def check_the_same_loop(gpu, cases):
    source = "".join(itertools.starmap(surrounded, enumerate(cases)))

    def looping(assembly):
        pairs = zip(cases, kernels(assembly), strict=True)
        return [case for case, code in pairs if re.search("cmpswap|cmpst", code)]

    assert looping(gpu.compile(source).asm) == looping(gpu.llc_asm(source)) != []
