"""Instructions that only some families have, or have under other rules."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX900, GFX950, GFX1010, GFX1100, GFX1150, GFX1200, GFX1200_W64, Snippet

FLOAT_OPERATIONS = [
    *(f"{op} T %a, %b" for op in ("fadd", "fsub", "fmul")),
    *(f"call T @llvm.{name}(T %a, T %b)" for name in ("minnum", "maxnum", "minimum", "maximum")),
    *(f"call T @llvm.{name}(T %a)" for name in ("floor", "ceil", "trunc", "rint")),
    "call T @llvm.fma(T %a, T %b, T 1000.0)",
    "call T @llvm.fma(T %a, T 1000.0, T %b)",
]
RELATIONS = ("eq", "gt", "ge", "lt", "le", "ne")
PREDICATES = ["ord", "uno", *(order + relation for order in "ou" for relation in RELATIONS)]
SUFFIXES = {"half": "f16", "float": "f32", "double": "f64"}


def on_floats(operation, type_, kind):
    body = re.sub(r"(@llvm\.\w+)", rf"\1.{SUFFIXES[type_]}", operation).replace("T", type_)
    if "num" in operation:  # either zero will do
        body = body.replace("call", "%m = call") + f"\n%r = fadd {type_} %m, 0.0"
    else:
        body = f"%r = {body}"
    return Snippet(body, type_, a=kind + type_, b=kind + type_)


@pytest.mark.parametrize("type_", SUFFIXES)
def test_float_arithmetic(every_gpu, type_):
    for operation in FLOAT_OPERATIONS:
        every_gpu.check(on_floats(operation, type_, ""))


@pytest.mark.parametrize("gpu", [GFX1150, GFX1200], ids=str)
@pytest.mark.parametrize("type_", ["half", "float"])
def test_uniform_floats_stay_on_the_scalar_unit(gpu, type_):
    for operation in FLOAT_OPERATIONS:
        snippet = on_floats(operation, type_, "uniform ")
        gpu.check(snippet)
        if not re.search("num|imum", operation):
            assert not [name for name in gpu.mnemonics(snippet) if re.match(r"v_.*_f\d\d", name)]


@pytest.mark.parametrize("type_", ["half", "float"])
@pytest.mark.parametrize("predicate", PREDICATES)
def test_scalar_float_compares(type_, predicate):
    body = f"%c = fcmp {predicate} {type_} %a, %b\n%r = select i1 %c, i32 7, i32 9"
    snippet = Snippet(body, "i32", a=f"uniform {type_}", b=f"uniform {type_}")
    GFX1200.check(snippet)
    assert [name for name in GFX1200.mnemonics(snippet) if re.match(r"s_cmp_.*_f\d\d", name)]


@pytest.mark.parametrize(
    ("cast", "source", "result", "values"),
    [
        ("sitofp", "i32", "float", [0, -1, 2**24 + 1, -(2**31)]),
        ("uitofp", "i32", "float", [0, -1, 2**24 + 3]),
        ("fptosi", "float", "i32", [0.5, -7.9, 2e9]),
        ("fptoui", "float", "i32", [0.5, 7.9, 4e9]),
        ("fptosi", "double", "i32", [0.5, -7.9, 2e9]),
        ("fpext", "half", "float", [1e-7, -2.5, np.inf]),
        ("fptrunc", "float", "half", [1e-7, 1.00049, 1e9]),
    ],
)
def test_scalar_conversions(cast, source, result, values):
    snippet = Snippet(f"%r = {cast} {source} %a to {result}", result, a=f"uniform {source}")
    GFX1200.check(snippet, a=values)
    is_scalar = any(name.startswith("s_cvt") for name in GFX1200.mnemonics(snippet))
    assert is_scalar == (source != "double")


@pytest.mark.parametrize(("op", "name"), [("add", "s_add_nc_u64"), ("mul", "s_mul_u64")])
def test_uniform_pairs_take_one_instruction(op, name):
    snippet = Snippet(f"%r = {op} i64 %a, %b", "i64", a="uniform i64", b="uniform i64")
    GFX1200.check(snippet)
    assert GFX1200.mnemonics(snippet)[name]


def test_a_uniform_product_of_values_in_vgprs():
    body = """%f = bitcast i64 %a to double
      %g = call double @llvm.trunc.f64(double %f)
      %x = bitcast double %g to i64
      %r = mul i64 %x, %b"""
    snippet = Snippet(body, "i64", a="uniform i64", b="uniform i64")
    GFX1200.check(snippet, a=[0x4450_1234_5678_9ABC, 0xC7F1_FFFF_FFFF_FFFF])


def test_min_quiets_its_operands_only_in_ieee_mode(every_gpu):
    snippet = Snippet(
        "%r = call float @llvm.minnum.f32(float %a, float %b)", "float", a="float", b="float"
    )
    quiets = any(re.match("v_(dual_)?max", name) for name in every_gpu.mnemonics(snippet))
    assert quiets == (".amdhsa_ieee_mode 1" in every_gpu.llc_asm(snippet))


@pytest.mark.parametrize(("gpu", "name"), [(GFX950, "v_maximum3_f32"), (GFX1200, "v_maximum_f32")])
def test_maximum_is_one_instruction(gpu, name):
    snippet = on_floats("call T @llvm.maximum(T %a, T %b)", "float", "")
    assert gpu.mnemonics(snippet)[name] == 1


@pytest.mark.parametrize("gpu", [GFX900, GFX1010], ids=str)
@pytest.mark.parametrize(
    "sum_", ["fadd float %c, %p", "fsub float %p, %c", "fsub float %c, %p", "fadd float %p, 1000.0"]
)
def test_a_product_and_a_sum_are_one_mad_only_if_denormals_are_flushed(gpu, sum_):
    source = f"""define amdgpu_kernel void @k(ptr addrspace(1) %cells) #0 {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr float, ptr addrspace(1) %cells, i32 %id
      %c = load float, ptr addrspace(1) %at
      %b = fneg float %c
      %p = fmul float %b, %c
      %r = {sum_}
      store float %r, ptr addrspace(1) %at
      ret void
    }}
    attributes #0 = {{ "denormal-fp-math-f32"="preserve-sign" }}"""
    keeping = source.replace("preserve-sign", "ieee")
    results = np.tile(np.random.default_rng(0).uniform(-40, 40, 64).astype(np.float32), (2, 1))
    for ir, cells in zip((source, keeping), results, strict=True):
        gpu.run(ir, [cells])
        assert bool(re.search("v_ma[cd]\\w*_f32", gpu.compile(ir).asm)) == (ir is source)
    np.testing.assert_array_equal(*results)


def test_the_top_half_of_a_16_bit_result_is_never_trusted(every_gpu):
    """Some families clear it, some keep it, and on some it depends on the instruction."""
    for operation in ("fadd half %x, %y", "call half @llvm.fma.f16(half %x, half %y, half %x)"):
        body = f"""%low = trunc i32 %a to i16
          %x = bitcast i16 %low to half
          %h = {operation}
          %bits = bitcast half %h to i16
          %r = zext i16 %bits to i32"""
        snippet = Snippet(body, "i32", a="i32", y="half")
        every_gpu.check(snippet, a=[0xABCD_3C00, 0xFFFF_4200], y=[0.5, -3.0])


def test_the_literal_of_a_double_is_its_high_half(every_gpu):
    for constant in ("1000.0", "0x408F400000000001", "0x0000000000001234"):
        snippet = Snippet(f"%r = fadd double %a, {constant}", "double", a="double")
        every_gpu.check(snippet, a=[0.0, 1.0])


@pytest.mark.parametrize("space", ["ptr", "ptr addrspace(1)"])
def test_offsets_at_the_edges_of_their_fields(every_gpu, space):
    offsets = [
        sign * (1 << bits) + step for bits in (11, 12, 23) for sign in (1, -1) for step in (-4, 0)
    ]
    stores = "".join(
        f"""%p{i} = getelementptr inbounds i8, {space} %at, i64 {offset}
        store volatile i32 {i + 1}, {space} %p{i}
        """
        for i, offset in enumerate(offsets)
    )
    source = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %middle) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %raw = ptrtoint ptr addrspace(1) %out to i64
      %moved = add i64 %raw, %middle
      %base = inttoptr i64 %moved to {space}
      %at = getelementptr i32, {space} %base, i32 %id
      {stores}ret void
    }}"""
    middle = (1 << 23) + 4
    out = np.zeros(middle // 2, np.uint32)
    every_gpu.run(source, [out, np.uint64(middle)], block=1)
    assert out[[(middle + offset) // 4 for offset in offsets]].tolist() == [*range(1, 13)]


@pytest.mark.parametrize("alignment", [4, 8, 16])
@pytest.mark.parametrize("features", ["", "+cumode"])
def test_gfx1010_splits_what_may_be_misaligned_in_lds_as_llvm_does(alignment, features):
    gpu = type(GFX1010)("gfx1010", 32, features)
    source = f"""define void @f(ptr %from, ptr addrspace(1) %to) {{
      %v = load <4 x i32>, ptr %from, align {alignment}
      store <4 x i32> %v, ptr addrspace(1) %to
      ret void
    }}"""
    ours, theirs = gpu.compile(source).asm, gpu.llc_asm(source)
    assert re.findall(r"flat_load\w+", ours) == re.findall(r"flat_load\w+", theirs)
    assert not re.search("flat_load.*offset", ours)


def test_gfx12_extends_the_program_counter():
    source = """@table = addrspace(4) constant [2 x i32] [i32 5, i32 6]
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
      %at = getelementptr i32, ptr addrspace(4) @table, i32 %n
      %v = load i32, ptr addrspace(4) %at
      store i32 %v, ptr addrspace(1) %out
      ret void
    }"""
    out = np.zeros(1, np.uint32)
    GFX1200.run(source, [out, np.uint32(1)])
    assert out[0] == 6
    assert GFX1200.mnemonics(source)["s_sext_i32_i16"] == 1


# Barriers

WHOLE = "call void @llvm.amdgcn.s.barrier()"
SPLIT = """call void @llvm.amdgcn.s.barrier.signal(i32 -1)
  call void @llvm.amdgcn.s.barrier.wait(i16 -1)"""


def reversing(barrier, note="", size=256):
    return f"""@lds = addrspace(3) global [{size} x i32] undef
    define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,{size}" {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
      %own = getelementptr i32, ptr addrspace(3) @lds, i32 %id
      store i32 0, ptr addrspace(1) %at
      store i32 %id, ptr addrspace(3) %own
      fence syncscope("workgroup") release{note}
      {barrier}
      fence syncscope("workgroup") acquire{note}
      %mirror = sub i32 {size - 1}, %id
      %other = getelementptr i32, ptr addrspace(3) @lds, i32 %mirror
      %seen = load i32, ptr addrspace(3) %other
      store i32 %seen, ptr addrspace(1) %at
      ret void
    }}
    !0 = !{{!"amdgpu-synchronize-as", !"local"}}
    !1 = !{{!"amdgpu-synchronize-as", !"global"}}"""


def check_reverses(gpu, source, size=256):
    out = np.zeros(size, np.uint32)
    gpu.run(source, [out], block=size)
    assert out.tolist() == [*reversed(range(size))]


@pytest.mark.parametrize("note", ["", ", !mmra !0"])
def test_waves_meet_at_a_barrier(every_gpu, note):
    check_reverses(every_gpu, reversing(WHOLE, note))


@pytest.mark.parametrize("gpu", [GFX1200, GFX1200_W64], ids=str)
def test_a_barrier_is_its_two_halves(gpu):
    check_reverses(gpu, reversing(SPLIT))
    assert gpu.compile(reversing(SPLIT)).binary == gpu.compile(reversing(WHOLE)).binary


def test_one_wave_needs_no_barrier():
    check_reverses(GFX1200, reversing(SPLIT, size=32), 32)
    assert "s_barrier" not in GFX1200.compile(reversing(SPLIT, size=32)).asm


def test_earlier_processors_have_no_split_barrier():
    with pytest.raises(gcnback.CompileError, match=r"gfx1100 lacks .*s\.barrier\.(signal|wait)"):
        GFX1100.compile(reversing(SPLIT))


@pytest.mark.parametrize("gpu", [GFX1100, GFX1200], ids=str)
@pytest.mark.parametrize("note", ["", ", !mmra !0", ", !mmra !1"])
def test_a_fence_of_lds_leaves_the_caches_alone_as_llvms_does(gpu, note):
    source = reversing(WHOLE, note)
    ours, theirs = (
        re.findall(r"vscnt|storecnt|\w+_inv\b", listing)
        for listing in (gpu.compile(source).asm, gpu.llc_asm(source))
    )
    assert ours == theirs
