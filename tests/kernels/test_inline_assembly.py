"""Inline assembly, compiled and run."""

import numpy as np
import pytest

import gcnback
from tests.support import GFX942, GFX1100, Snippet

VALUES = [0, 1, 7, 0x8000_0000, 0xFFFF_FFFF]


def snippet(body, result="i32", **inputs):
    return Snippet(body, result, **(inputs or {"a": "i32", "b": "uniform i32"}))


@pytest.mark.parametrize(
    ("text", "constraints", "arguments", "expected"),
    [
        ("v_xor_b32 $0, $2, $1", "=v,v,s", "i32 %a, i32 %b", lambda a, b: a ^ b),
        ("v_xor_b32 $0, $1, $2", "=v,v,v", "i32 %b, i32 %a", lambda a, b: a ^ b),
        ("s_add_u32 $0, $1, ${2:n}", "=s,s,i", "i32 %b, i32 1000", lambda a, b: b - 1000),
        ("v_xor_b32 $0, $2, $0", "=v,0,n", "i32 %a, i32 -3", lambda a, b: a ^ -3),
        ("s_not_b32 $0, $0", "=s,0", "i32 %b", lambda a, b: ~b),
        (
            "v_not_b32 $0, $1\\0Av_and_b32 $0, $0, $2",
            "=&v,v,v",
            "i32 %a, i32 %b",
            lambda a, b: ~a & b,
        ),
        ("v_not_b32 v9, v0", "={v9},{v0}", "i32 %a", lambda a, b: ~a),
        ("v_xor_b32 v3, v3, v4", "={v3},0,{v4}", "i32 %a, i32 %a", lambda a, b: 0),
        ("s_not_b32 s20, m0", "={s20},{m0}", "i32 %b", lambda a, b: ~b),
        ("s_not_b32 $0, vcc_lo", "=s,{vcc_lo}", "i32 %b", lambda a, b: ~b),
        ("  # a comment\\0Av_not_b32 $0, $1", "=v,X", "i32 %a", lambda a, b: ~a),
        ("v_mov_b32 $0, v5", "=v,{v4}", "i64 30064771072", lambda a, b: 7),
        ("; nothing but $$ and $0", "=v,0", "i32 %a", lambda a, b: a),
    ],
)
def test_constraints(gpu, text, constraints, arguments, expected):
    # The inputs are used again, so a statement that overwrote one would show.
    body = f"""
        %s = call i32 asm "{text}", "{constraints}"({arguments})
        %t = add i32 %s, %a
        %r = add i32 %t, %b"""
    gpu.check(snippet(body), lambda a, b: expected(a, b) + a + b, a=VALUES, b=VALUES)


def test_several_wide_outputs(gpu):
    body = """
        %s = call { i64, i64 } asm "v_lshlrev_b64 $0, 4, $2\\0As_not_b64 $1, $3",
                                   "=v,=s,v,s"(i64 %a, i64 %b)
        %x = extractvalue { i64, i64 } %s, 0
        %y = extractvalue { i64, i64 } %s, 1
        %r = sub i64 %x, %y"""
    gpu.check(snippet(body, "i64", a="i64", b="uniform i64"), lambda a, b: (a << 4) - ~b)


def test_live_values_keep_out_of_clobbered_registers(gpu):
    names = [f"v{n}" for n in range(8)] + [f"s{n}" for n in range(24)] + ["vcc_lo"]
    text = "\\0A".join(
        f"{'v' if n[1].isdigit() and n[0] == 'v' else 's'}_mov_b32 {n}, -1" for n in names
    )
    clobbers = ",".join(f"~{{{name}}}" for name in names)
    body = f"""
        %less = icmp ult i32 %b, 5
        call void asm sideeffect "{text}\\0As_cmp_eq_u32 0, 0", "{clobbers}"()
        %c = select i1 %less, i32 %b, i32 3
        %r = add i32 %a, %c"""
    gpu.check(snippet(body), lambda a, b: a + (b if b < 5 else 3), a=VALUES, b=[0, 1, 7])


def test_accumulation_registers():
    body = """
        %s = call i32 asm "v_accvgpr_mov_b32 $0, $1", "={a5},a"(i32 %a)
        %r = call i32 asm "v_accvgpr_read_b32 $0, a2", "=v,{a2}"(i32 %s)"""
    GFX942.check(snippet(body), lambda a, b: a, a=VALUES, b=[0])
    assert ".agpr_count: 7" in GFX942.compile(snippet(body)).asm


def test_the_late_passes_see_into_a_statement():
    body = '%r = call i32 asm "v_rcp_f32 $0, $1\\0Av_not_b32 $0, $0", "=v,v"(i32 %a)'
    assert "s_waitcnt_depctr" in GFX1100.mnemonics(snippet(body))


@pytest.mark.parametrize(
    ("text", "constraints", "is_unsupported", "message"),
    [
        ("v_mov_b32 $0, $7", "=v,v", False, "an operand that it does not have"),
        (
            "v_mov_b32 $0",
            "=v,v",
            False,
            "number of operands is wrong in inline assembly: v_mov_b32",
        ),
        ("", "={v[0:1]},v", False, "not a register of 32 bits"),
        ("", "=a,v", False, "gfx1100 has no AGPRs"),
        ("s_setpc_b64 s[0:1]", "=v,v", True, "no call, computed jump or directive: s_setpc"),
        ("s_branch 3", "=v,v", True, "a branch to anything but a label"),
        ("Again: s_branch again", "=v,v", True, "'again', which is no label"),
        ("1: s_branch 1f", "=v,v", True, "'1f', which is no label"),
        ("a: a: s_nop 0", "=v,v", False, "the label 'a' is defined twice"),
    ],
)
def test_faults_are_reported_at_the_statement(text, constraints, is_unsupported, message):
    source = str(snippet(f'%r = call i32 asm "{text}", "{constraints}"(i32 %a)'))
    with pytest.raises(gcnback.CompileError, match=message) as raised:
        GFX1100.compile(source)
    assert isinstance(raised.value, gcnback.Unsupported) == is_unsupported
    assert " asm " in source.splitlines()[raised.value.line - 1]


@pytest.mark.parametrize(
    "end",
    [
        "call void @llvm.amdgcn.endpgm()",
        'call void asm sideeffect "s_endpgm", ""()',
        'call void asm sideeffect "S_ENDPGM", ""()',
    ],
)
@pytest.mark.parametrize("attribute", ["", "noinline"])
def test_a_wave_ends_only_if_a_lane_asks(every_gpu, end, attribute):
    source = f"""
    define internal void @fail(ptr addrspace(1) %flag) {attribute} {{
      store i32 -1, ptr addrspace(1) %flag
      {end}
      unreachable
    }}
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %failing) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      store i32 1, ptr addrspace(1) %at
      %fails = icmp eq i32 %lane, %failing
      br i1 %fails, label %failure, label %join
    failure:
      call void @fail(ptr addrspace(1) %at)
      br label %join
    join:
      call void @llvm.amdgcn.s.barrier()
      store i32 2, ptr addrspace(1) %at
      ret void
    }}"""
    out = np.zeros(128, np.int32)
    every_gpu.run(source, [out, np.int32(5)], block=128)
    assert out[5] == -1 and (out[every_gpu.wave_size :] == 2).all()


@pytest.mark.parametrize("bits", [17, 33, 40, 65])
@pytest.mark.parametrize(("kind", "uniformity"), [("v", ""), ("s", "uniform ")])
def test_an_output_may_end_within_a_dword(gpu, bits, kind, uniformity):
    body = f"""
        %narrow = trunc i128 %a to i{bits}
        %same = call i{bits} asm "", "={kind},0"(i{bits} %narrow)
        %r = zext i{bits} %same to i128
    """
    gpu.check(snippet(body, "i128", a=f"{uniformity}i128"), lambda a: a % 2**bits)


@pytest.mark.parametrize("type", ["i33", "i65"])
def test_an_input_may_end_within_a_dword(gpu, type):
    body = f'%r = call {type} asm "", "=v,0"({type} %a)'
    gpu.check(snippet(body, type, a=type), lambda a: a)


# Labels and branches


def statement(*lines):
    return "\\0A".join(lines)


@pytest.mark.parametrize(
    ("top", "end", "back", "on"), [("1", "1", "1b", "1f"), (".La${:uid}", "B") * 2]
)
def test_a_loop(every_gpu, top, end, back, on):
    text = statement(
        "s_and_b32 $1, $3, 7",
        f"s_cbranch_scc0 {on}" if on != "1f" else "s_cbranch_scc0 2f",
        f"{top}: v_lshlrev_b32 $0, 1, $0",
        "s_sub_u32 $1, $1, 1",
        "s_cmp_eq_u32 $1, 0",
        f"s_cbranch_scc1 {on}",
        f"s_branch {back}",
        f"{end}: 2:",
    )
    call = f'call {{ i32, i32 }} asm "{text}", "=v,=&s,0,s"'
    body = f"""%first = {call}(i32 %a, i32 %b)
        %x = extractvalue {{ i32, i32 }} %first, 0
        %second = {call}(i32 %x, i32 %b)
        %r = extractvalue {{ i32, i32 }} %second, 0"""
    every_gpu.check(snippet(body), lambda a, b: a << 2 * (b & 7), a=VALUES, b=VALUES)


def test_a_load_is_awaited_on_the_path_that_skips_its_first_use(gpu):
    """The simulator faults where a register is read before its load is known to be done."""
    load = "global_load_dword $0, $1, off"
    text = statement(load, "s_cmp_eq_u32 $2, 0", "s_cbranch_scc1 1f", "v_not_b32 $0, $0", "1:")
    body = f"""%x = call i32 asm "{text}", "=&v,v,s"(ptr addrspace(4) %a.at, i32 %b)
        %r = add i32 %x, 1"""
    gpu.check(snippet(body), lambda a, b: (~a if b else a) + 1, a=VALUES, b=[0, 1])


def test_a_branch_that_is_too_long_keeps_scc():
    filler = ["v_mov_b32_e64 $0, 1"] * 17000
    text = statement(
        "s_cmp_eq_u32 $2, 0", "s_cbranch_scc1 1f", *filler, "1: s_cselect_b32 $1, 5, 6"
    )
    body = f"""%pair = call {{ i32, i32 }} asm "{text}", "=v,=s,s"(i32 %b)
        %r = extractvalue {{ i32, i32 }} %pair, 1"""
    GFX942.check(snippet(body), lambda a, b: 6 if b else 5, a=[0], b=[0, 1])
