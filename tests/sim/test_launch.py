"""The simulator's front: arguments, counters, the trace, and input that cannot be launched."""

import _thread
import random
import signal
import threading

import numpy as np
import pytest

from gcnback import sim
from tests.support import GFX942, GFX1100
from tests.support.assembly import BUFFER, assemble, run, with_buffer

ECHO = """define amdgpu_kernel void @k(ptr addrspace(1) %out, i8 %a, double %b, ptr addrspace(1) %c,
                                       ptr addrspace(3) %d, ptr addrspace(3) align 16 %e) {
  %a64 = zext i8 %a to i64
  %b64 = bitcast double %b to i64
  %c64 = ptrtoint ptr addrspace(1) %c to i64
  %e64 = ptrtoint ptr addrspace(3) %e to i64
  %v0 = insertelement <4 x i64> poison, i64 %a64, i32 0
  %v1 = insertelement <4 x i64> %v0, i64 %b64, i32 1
  %v2 = insertelement <4 x i64> %v1, i64 %c64, i32 2
  %v3 = insertelement <4 x i64> %v2, i64 %e64, i32 3
  store <4 x i64> %v3, ptr addrspace(1) %out
  store i32 1, ptr addrspace(3) %e
  ret void
}"""


def echo_args(**changes):
    args = {"out": np.ones(4, np.uint64), "a": b"\x07", "b": np.float64(2), "c": None}
    return list({**args, "d": sim.Local(20), "e": sim.Local(4), **changes}.values())


@pytest.fixture(scope="module")
def echo():
    return GFX1100.llc(ECHO)


def test_each_kind_of_argument(gpu):
    args = echo_args()
    sim.launch(gpu.llc(ECHO), "k", args=args)
    assert list(args[0]) == [7, 0x4000000000000000, 0, 32]


def test_one_array_twice_is_one_address(gpu):
    body = """s_load_b128 s[4:7], s[0:1], 0
        s_waitcnt lgkmcnt(0)
        s_cmp_eq_u64 s[4:5], s[6:7]
        s_cselect_b32 s8, 1, 2
        v_mov_b32 v2, s8
        global_store_b32 v0, v2, s[4:5]"""
    out = np.zeros(1, np.uint32)
    sim.launch(assemble(gpu, body, (BUFFER % 0, BUFFER % 8)), "k", args=[out, out])
    assert out[0] == 1


def test_ids_in_three_dimensions(gpu):
    calls = "\n".join(
        f"%{kind[4]}{axis} = call i32 @llvm.amdgcn.{kind}.id.{axis}()"
        for kind in ("workitem", "workgroup")
        for axis in "xyz"
    )
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
      {calls}
      %p = getelementptr [3 x [2 x [3 x [5 x [7 x i32]]]]], ptr addrspace(1) %out,
           i32 %gz, i32 %gy, i32 %gx, i32 %iz, i32 %iy, i32 %ix
      atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
      ret void
    }}"""
    out = np.zeros((4, 3, 2, 3, 5, 7), np.int32)
    counters = sim.launch(gpu.llc(ir), "k", (2, 3, 4), (7, 5, 3), [out])
    assert (out == 1).all()
    assert counters.waves == 24 * -(-105 // gpu.wave_size)


def test_globals_are_relocated_and_fresh_in_each_launch(gpu):
    ir = """@count = addrspace(1) global i32 5
    @where = addrspace(1) global ptr addrspace(1) @count
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      %p = load volatile ptr addrspace(1), ptr addrspace(1) @where
      %old = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
      store i32 %old, ptr addrspace(1) %out
      ret void
    }"""
    binary, out = gpu.llc(ir), np.zeros(1, np.int32)
    for _ in range(2):
        sim.launch(binary, "k", grid=(3,), args=[out])
        assert out[0] == 7


def test_one_wave_can_wait_for_another(gpu):
    body = """v_readfirstlane_b32 s6, v0
        v_mov_b32 v1, 0
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 spin
        v_mov_b32 v2, 1
        global_store_b32 v1, v2, s[4:5]
        spin: global_load_b32 v2, v1, s[4:5]
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 VCC, 0, v2
        s_cbranch_vccnz spin"""
    assert run(gpu, body, block=128)[0] == 1


def test_instructions_are_counted_by_class(gpu):
    body = "s_nop 0\ns_mov_b32 s6, 0\nds_store_b32 v1, v0\nglobal_store_b32 v1, v0, s[4:5]"
    binary = with_buffer(gpu, body, lds=4)
    counters = sim.launch(binary, "k", grid=(3,), args=[np.zeros(1, np.uint32)])
    classes = ("scalar", "vector", "branch", "scalar_memory", "vector_memory", "lds")
    assert counters.by_class == dict.fromkeys(classes, 3)
    assert (counters.instructions, counters.waits, counters.waves) == (18, 6, 3)


def cycles(gpu, body, grid=1, **options):
    binary = with_buffer(gpu, body, **options)
    return sim.launch(binary, "k", grid=(grid,), args=[np.zeros(1, np.uint32)]).cycles


def test_cycles_reward_overlapping_loads(gpu):
    load, wait = "global_load_b32 v{}, v1, s[4:5]\n".format, "s_waitcnt vmcnt(0)\n"
    serial = cycles(gpu, load(2) + wait + load(3) + wait)
    assert 300 < serial - cycles(gpu, load(2) + load(3) + wait) <= 320


def test_cycles_reward_independent_instructions_on_rdna():
    chain = cycles(GFX1100, "v_add_f32 v2, v2, v2\n" * 8)
    assert chain - cycles(GFX1100, "v_add_f32 v2, v3, v3\n" * 8) == 7 * 4


def test_cycles_reward_occupancy(gpu):
    body = "global_load_b32 v2, v1, s[4:5]\ns_waitcnt vmcnt(0)"
    crowded = cycles(gpu, body, grid=512, directives=(("next_free_vgpr", 256),))
    assert crowded > 2 * cycles(gpu, body, grid=512)


def test_the_trace_shows_what_each_instruction_wrote():
    lines = []
    binary = assemble(GFX1100, "v_add_nc_u32 v1, 10, v0\ns_cmp_eq_u32 s2, 0")
    sim.launch(binary, "k", block=(3,), args=[None], trace=lines.append)
    assert [line.split(": ")[1] for line in lines] == [
        "v_add_nc_u32_e32 v1, 10, v0 ; v1=a,b,c",
        "s_cmp_eq_u32 s2, 0 ; scc=1",
        "s_endpgm",
    ]
    assert lines[0].startswith("(0, 0, 0) wave 0 exec=7 0x")


def test_an_error_in_the_trace_ends_the_launch():
    with pytest.raises(ZeroDivisionError):
        sim.launch(assemble(GFX1100, ""), "k", args=[None], trace=lambda line: 1 / 0)


@pytest.mark.parametrize(("body", "grid"), [("spin: s_branch spin", 1), ("", 1 << 31)])
def test_ctrl_c_interrupts_a_long_run(body, grid, request):
    binary = assemble(GFX1100, body)
    # A shell starts its background jobs with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        sim.launch(binary, "k", grid=(grid,), args=[None], step_limit=1 << 33)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"kernel": "other"}, ValueError, r"no kernel 'other' .* \['k'\]"),
        ({"binary": "text"}, TypeError, "must be a code object's bytes"),
        ({"binary": b"text"}, ValueError, "not a loadable AMD GPU code object"),
        ({"grid": 4}, TypeError, "grid must hold one to three integers"),
        ({"grid": (1.5,)}, TypeError, "must be an integer, not float"),
        ({"block": (0, 1, 1)}, ValueError, "size in block must be from 1"),
        ({"block": (64, 32)}, ValueError, "allows 1024 work-items"),
        ({"grid": (1 << 30,), "block": (4,)}, ValueError, "work-items on one axis"),
        ({"dynamic_lds": -1}, ValueError, "dynamic_lds must be from 0"),
        ({"dynamic_lds": 65536}, ValueError, "bytes of LDS, and the limit is 65536"),
        ({"args": []}, TypeError, "k takes 6 arguments, but got 0"),
        ({"args": echo_args(b=2.0)}, TypeError, "argument 2 .* numpy scalar or bytes, not float"),
        ({"args": echo_args(b=np.float32(2))}, TypeError, "takes 8 bytes, not 4"),
        ({"args": echo_args(b=np.zeros(1))}, TypeError, "scalar or bytes, not ndarray"),
        ({"args": echo_args(c=[1])}, TypeError, "numpy array or None, not list"),
        ({"args": echo_args(d=np.zeros(1))}, TypeError, "takes a gcnback.sim.Local"),
        ({"args": echo_args(c=np.zeros(8)[::2])}, ValueError, "not C-contiguous"),
        ({"args": echo_args(c=np.array([None]))}, TypeError, "holds Python objects"),
    ],
)
def test_bad_arguments(echo, changes, error, message):
    with pytest.raises(error, match=message):
        sim.launch(**{"binary": echo, "kernel": "k", "args": echo_args(), **changes})


def test_an_unknown_processor_is_named(echo):
    with pytest.raises(ValueError, match="gfx9999"):
        sim.launch(echo.replace(b"gfx1100", b"gfx9999"), "k", args=echo_args())


@pytest.mark.parametrize("target", [GFX942, GFX1100], ids=str)
def test_a_damaged_code_object_stays_inside_its_buffers(target):
    binary, rng = target.llc(ECHO), random.Random(1)
    used = [index for index, byte in enumerate(binary) if byte]
    outcomes = set()
    for _ in range(300):
        damaged, backing = bytearray(binary), np.zeros(12, np.uint64)
        for index in rng.sample(used, 3):
            damaged[index] = rng.randrange(256)
        try:
            sim.launch(damaged, "k", args=echo_args(out=backing[4:8]), step_limit=1000)
        except (sim.SimulationError, TypeError, ValueError) as error:
            outcomes.add(type(error))
        assert not backing[:4].any() and not backing[8:].any()
    assert outcomes >= {sim.SimulationError, ValueError}
