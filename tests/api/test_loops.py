"""The estimates of loops: which loops there are, and what they cost."""

import pickle

import numpy as np
import pytest

import gcnback
from gcnback import sim
from tests.support import GFX942, GFX1100, run_tool
from tests.support.assembly import with_buffer
from tests.support.llvm import link
from tests.support.manual import ROOT
from tests.support.sources import SAXPY

HORNER = (ROOT / "examples" / "horner.ll").read_text()
MFMA = "v_mfma_f32_32x32x8_f16 v[16:31], v[2:3], v[4:5], v[16:31]\n"
ADD = "v_add_f32 v6, v7, v8\n"
LOAD = "global_load_b32 v9, v1, s[4:5]\n"
ROOMY = (("next_free_vgpr", 32), ("accum_offset", 32))


def function(gpu, body, **options):
    return with_buffer(gpu, body, after=".size k, .-k\n.type k,@function", **options)


def repeated(gpu, body, times=1):
    loop = f"s_movk_i32 s8, {times}\nagain:\n{body}s_sub_u32 s8, s8, 1\ns_cmp_lg_u32 s8, 0\n"
    return function(gpu, loop + "s_cbranch_scc1 again", directives=ROOMY * (gpu == GFX942))


def estimate(gpu, body, **options):
    [loop] = gcnback.loops(repeated(gpu, body), **options)
    return loop


def shape(gpu, body):
    return [(loop.depth, loop.instructions) for loop in gcnback.loops(function(gpu, body))]


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        ("a: s_nop 0; b: s_nop 0; s_nop 0; s_cbranch_scc0 b; s_cbranch_scc1 a", [(1, 2), (2, 3)]),
        ("a: s_cbranch_scc0 a; b: s_nop 0; s_cbranch_scc0 b", [(1, 1), (1, 2)]),
        ("a: s_nop 0; s_cbranch_scc0 a; s_nop 0; s_cbranch_vccz a", [(1, 4)]),
        ("s_branch b; a: s_endpgm; b: s_branch a", []),
        ("s_branch b; a: s_nop 0; b: s_cbranch_scc0 a", [(1, 2)]),
        ("a: s_cbranch_scc0 far; b: s_cbranch_vccz a; s_endpgm; far: s_branch b", [(1, 3)]),
        ("s_cbranch_scc0 b; a: s_nop 0; b: s_nop 0; s_cbranch_vccz a", [(1, 3)]),
        ("s_endpgm; a: s_branch a", []),
        (
            "a: s_cbranch_scc0 c; s_getpc_b64 s[8:9]; b: s_add_u32 s8, s8, (a - b) & 0xffffffff;"
            "s_addc_u32 s9, s9, -1; s_setpc_b64 s[8:9]; c:",
            [(1, 5)],
        ),
    ],
    ids=[
        "nest",
        "two",
        "latches",
        "no loop",
        "rotated",
        "far block",
        "two ways in",
        "dead",
        "long",
    ],
)
def test_loops_are_those_of_the_flow_graph(body, loops):
    assert shape(GFX1100, body.replace(";", "\n")) == loops


def test_vector_work_hides_beside_matrix_work():
    plain, mixed = estimate(GFX942, MFMA * 8), estimate(GFX942, (MFMA + ADD * 4) * 8)
    assert plain.work["matrix"] == mixed.work["matrix"] == mixed.cycles == 8 * 32
    assert (mixed.bound, mixed.work["vector"]) == ("matrix", 8 * 4 * 4)
    apart = estimate(GFX942, MFMA * 8 + ADD * 32)
    assert mixed.cycles_alone == 8 * 32 < apart.cycles_alone - 100
    assert estimate(GFX942, (MFMA + ADD * 12) * 8).bound == "vector"


def test_waves_hide_latency_until_lds_leaves_room_for_few(gpu):
    body = LOAD + "s_waitcnt vmcnt(0)\n" + ADD * 8
    many, few = estimate(gpu, body), estimate(gpu, body, dynamic_lds=65536)
    assert many.waves > few.waves or gpu.wave_size == 32
    assert many.cycles_alone == few.cycles_alone > 320
    assert few.bound == "latency" and few.cycles == pytest.approx(few.cycles_alone / few.waves, 0.1)


def test_a_load_may_stay_in_flight_round_the_back_edge(gpu):
    drained, ahead = (estimate(gpu, f"{LOAD}s_waitcnt vmcnt({n})\n") for n in (0, 3))
    assert ahead.cycles_alone == pytest.approx(drained.cycles_alone / 4, 0.1)


@pytest.mark.parametrize(
    ("gpu", "body"),
    [
        (GFX942, (MFMA + ADD * 3) * 4 + "s_nop 7\n"),
        (GFX942, LOAD + ADD + "ds_load_b32 v10, v1\ns_waitcnt vmcnt(0) lgkmcnt(0)\n"),
        (GFX1100, "v_rcp_f32 v2, v3\nv_mul_lo_u32 v3, v2, v2\n" + ADD * 3),
    ],
    ids=["matrix", "memory", "dependent"],
)
def test_one_wave_takes_what_it_takes_on_the_simulator(gpu, body):
    def cycles(times):
        code = repeated(gpu, body, times)
        return sim.launch(code, "k", args=[np.zeros(1, np.uint32)], dynamic_lds=4).cycles

    assert estimate(gpu, body).cycles_alone == pytest.approx((cycles(30) - cycles(10)) / 20, abs=1)


def test_a_result_has_the_loops_of_its_object(every_gpu):
    result = every_gpu.compile(HORNER)
    [loop] = result.loops
    assert (loop.function, loop.waves) == ("horner", result.kernels[0].occupancy)
    assert loop.work["vector"] and max(loop.work.values()) <= loop.cycles <= loop.cycles_alone
    assert pickle.loads(pickle.dumps(result)).loops == gcnback.loops(result.binary) == (loop,)
    assert pickle.loads(pickle.dumps(loop)) == loop and b"_loops" not in pickle.dumps(loop)
    assert every_gpu.compile(SAXPY).loops == ()


def test_functions_and_shaders_have_loops_too():
    callee = HORNER.replace("amdgpu_kernel void", "void").replace("%count) {", "%count) noinline {")
    caller = """define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
      call void @horner(ptr addrspace(1) %p, ptr addrspace(1) %p, i32 %n)
      ret void
    }"""
    assert [loop.function for loop in GFX942.compile(callee + caller).loops] == ["horner"]
    shader = HORNER.replace("amdgpu_kernel", "amdgpu_cs").replace(
        "call i32 @llvm", "add i32 0, 0 ;"
    )
    [loop] = gcnback.compile(shader, "gfx1030", triple="amdgcn-amd-amdpal").loops
    assert loop.function == "horner" and loop.work["memory"]


def test_an_object_of_llvm_is_estimated():
    flags = "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-filetype=obj"
    [loop] = gcnback.loops(link(run_tool("llc", *flags, stdin=HORNER)))
    assert (loop.function, loop.waves, loop.work["vector"]) == ("horner", 16, 1)


def test_what_cannot_be_read_is_refused():
    with pytest.raises(ValueError, match="not a loadable"):
        gcnback.loops(GFX942.compile(HORNER).binary[:300])
    with pytest.raises(ValueError, match="unknown instruction at 0x10"):
        gcnback.loops(function(GFX942, ".long 0xffffffff"))
    with pytest.raises(TypeError, match="must be bytes"):
        gcnback.loops(HORNER)
