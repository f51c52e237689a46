"""What differs between processors: LLVM's code for each, and code that gets it wrong."""

import re
import struct

import numpy as np
import pytest

from gcnback import sim
from tests.support import (
    GFX90A,
    GFX900,
    GFX942,
    GFX950,
    GFX1030,
    GFX1100,
    GFX1150,
    GFX1200,
    run_tool,
)
from tests.support.llvm import link

LANE = "%lane = call i32 @llvm.amdgcn.workitem.id.x()"
OWN = f"{LANE}\n%own = getelementptr i32, ptr addrspace(1) %out, i32 %lane"


def kernel(body, parameters="", before=""):
    """%own is the work-item's dword of %out."""
    return f"""{before}
    define amdgpu_kernel void @k(ptr addrspace(1) %out{parameters}) {{
        {OWN}
        {body}
        ret void
    }}"""


def run(binary, *args, block=128, grid=(1,)):
    out = np.zeros(block * np.prod(grid), np.uint32)
    sim.launch(binary, "k", grid, (block,), [out, *args])
    return out


def without(gpu, source, pattern):
    """LLVM's code, less the instructions that match."""
    text, count = re.subn(rf"^\t{pattern}.*$", "", gpu.llc_asm(source), flags=re.MULTILINE)
    assert count
    options = "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    return link(run_tool("llvm-mc", *options, "-filetype=obj", stdin=text))


STACK = kernel("""
    %stack = alloca [4 x i32], addrspace(5)
    %index = and i32 %lane, 3
    %slot = getelementptr i32, ptr addrspace(5) %stack, i32 %index
    store volatile i32 %lane, ptr addrspace(5) %slot
    %flat = addrspacecast ptr addrspace(5) %slot to ptr
    %hidden = call ptr asm "", "=v,0"(ptr %flat)
    %back = load volatile i32, ptr %hidden
    store i32 %back, ptr addrspace(1) %own
""")


def test_the_stack_is_the_same_through_a_flat_pointer(flat_gpu):
    assert np.array_equal(run(flat_gpu.llc(STACK)), np.arange(128))


@pytest.mark.parametrize(
    ("gpu", "pattern", "message"),
    [
        (GFX900, "s_add_u32 s0, s0,", "another work-item's scratch"),
        (GFX900, "s_addc_u32 s1, s1,", "another work-item's scratch"),
        (GFX90A, "s_addc_u32 flat_scratch_hi", "flat_scratch does not hold"),
        (GFX1030, r"s_setreg_b32 hwreg\(HW_REG_FLAT_SCR_LO", "flat_scratch does not hold"),
    ],
    ids=str,
)
def test_scratch_must_be_set_up(gpu, pattern, message):
    with pytest.raises(sim.SimulationError, match=message):
        run(without(gpu, STACK, pattern))


def test_ids_arrive_on_all_axes(every_gpu):
    ids = "".join(
        f"""%item.{axis} = call i32 @llvm.amdgcn.workitem.id.{axis}()
        %group.{axis} = call i32 @llvm.amdgcn.workgroup.id.{axis}()
        """
        for axis in "xyz"
    )
    source = kernel(f"""{ids}
        %cell = getelementptr [3 x [2 x [4 x [5 x [3 x i32]]]]], ptr addrspace(1) %out,
            i32 %group.z, i32 %group.y, i32 %group.x, i32 %item.z, i32 %item.y, i32 %item.x
        atomicrmw add ptr addrspace(1) %cell, i32 1 monotonic
    """)
    visits = np.zeros((2, 3, 2, 4, 5, 3), np.uint32)
    sim.launch(every_gpu.llc(source), "k", (2, 3, 2), (3, 5, 4), [visits])
    assert (visits == 1).all()


def test_the_wave_id_is_in_a_trap_register():
    source = kernel("%id = call i32 @llvm.amdgcn.wave.id()\nstore i32 %id, ptr addrspace(1) %own")
    assert np.array_equal(run(GFX1200.llc(source)), np.arange(128) // 32)


@pytest.mark.parametrize("gpu", [GFX90A, GFX942], ids=str)
def test_arguments_are_preloaded(gpu):
    source = kernel("store i32 %n, ptr addrspace(1) %own", ", i32 inreg %n")
    source = source.replace("%out,", "inreg %out,", 1)
    assert re.search("kernarg_preload_length [1-9]", gpu.llc_asm(source))
    assert (run(gpu.llc(source), np.int32(7)) == 7).all()


EXCHANGE = kernel(
    """
    %value = load i32, ptr addrspace(1) %in
    %loaded = load volatile i32, ptr addrspace(1) %own
    %sum = add i32 %value, %lane
    %total = add i32 %sum, %loaded
    %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
    store i32 %total, ptr addrspace(3) %mine
    fence syncscope("workgroup") release
    call void @llvm.amdgcn.s.barrier()
    fence syncscope("workgroup") acquire
    %mirror = sub i32 127, %lane
    %other = getelementptr i32, ptr addrspace(3) @shared, i32 %mirror
    %found = load i32, ptr addrspace(3) %other
    store i32 %found, ptr addrspace(1) %own
    """,
    ", ptr addrspace(1) %in",
    "@shared = addrspace(3) global [128 x i32] poison",
)


def test_waves_meet_at_a_barrier(every_gpu):
    assert np.array_equal(run(every_gpu.llc(EXCHANGE), np.uint32([5])), np.arange(132, 4, -1))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("s_wait_kmcnt", r"needs kmcnt\(0\)"),
        ("s_wait_loadcnt", r"needs loadcnt\(0\)"),
        ("s_wait_dscnt", r"needs dscnt\(0\)"),
        ("s_barrier_signal", "barrier that it has not signalled"),
    ],
)
def test_gfx12_splits_its_counters_and_its_barrier(pattern, message):
    with pytest.raises(sim.SimulationError, match=message):
        run(without(GFX1200, EXCHANGE, pattern), np.uint32([5]))


def test_a_signal_alone_holds_no_wave_back():
    found = run(without(GFX1200, EXCHANGE, "s_barrier_wait"), np.uint32([5]))
    assert np.array_equal(found == np.arange(132, 4, -1), np.arange(128) >= 64)


def test_buffers_check_their_bounds(every_gpu):
    source = kernel(
        """
        %offset = shl i32 %lane, 2
        %raw = call i32 @llvm.amdgcn.raw.buffer.load(<4 x i32> %a, i32 %offset, i32 0, i32 0)
        %field = call i32 @llvm.amdgcn.struct.buffer.load(
            <4 x i32> %b, i32 %lane, i32 4, i32 0, i32 0)
        %pair = call <2 x i32> @llvm.amdgcn.s.buffer.load(<4 x i32> %a, i32 36, i32 0)
        %scalars = call i32 @llvm.vector.reduce.add(<2 x i32> %pair)
        %vectors = add i32 %raw, %field
        %total = add i32 %vectors, %scalars
        store i32 %total, ptr addrspace(1) %own
        call void @llvm.amdgcn.struct.buffer.store(
            i32 -1, <4 x i32> %b, i32 %lane, i32 0, i32 0, i32 0)
        """,
        ", <4 x i32> %a, <4 x i32> %b",
    )
    words, memory = np.arange(1, 11, dtype=np.uint32), np.full((8, 2), 100, np.uint32)
    found = run(every_gpu.llc(source), sim.Buffer(words), sim.Buffer(memory[:5], 8), block=16)
    assert np.array_equal(found, np.pad(words, (0, 6)) + 100 * (np.arange(16) < 5) + 10)
    assert memory.tolist() == [[0xFFFFFFFF, 100]] * 5 + [[100, 100]] * 3


@pytest.mark.parametrize("gpu", [GFX900, GFX1100], ids=str)
def test_a_wild_buffer_resource_reaches_nothing(gpu):
    store = "struct.buffer.store(i32 0, <4 x i32> %b, i32 %lane, i32 %lane, i32 0, i32 0)"
    binary = gpu.llc(kernel(f"call void @llvm.amdgcn.{store}", ", <4 x i32> %b"))
    host = np.ones(64, np.uint32)
    resource = struct.pack("<Q2I", host.ctypes.data, 0xFFFFFFFF, 0x30000FAC)
    with pytest.raises(sim.SimulationError, match="outside every buffer"):
        run(binary, resource)
    assert host.all()


def test_a_load_into_lds_is_waited_for_and_can_be_transposed():
    source = kernel(
        """
        %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %lane
        call void @llvm.amdgcn.global.load.lds(
            ptr addrspace(1) %from, ptr addrspace(3) @tiles, i32 16, i32 0, i32 0)
        %row = getelementptr i64, ptr addrspace(3) @tiles, i32 %lane
        %column = call <4 x i16> @llvm.amdgcn.ds.read.tr16.b64(ptr addrspace(3) %row)
        %to = getelementptr i64, ptr addrspace(1) %out, i32 %lane
        store <4 x i16> %column, ptr addrspace(1) %to
        """,
        ", ptr addrspace(1) %in",
        "@tiles = addrspace(3) global [512 x i16] poison",
    )
    tiles, out = np.arange(512, dtype=np.uint16).reshape(8, 4, 16), np.zeros((4, 16, 4), np.uint16)
    sim.launch(GFX950.llc(source), "k", block=(64,), args=[out, tiles])
    assert np.array_equal(out, tiles[:4].swapaxes(1, 2))
    with pytest.raises(sim.SimulationError, match="has not waited for its load into this LDS"):
        sim.launch(without(GFX950, source, "s_waitcnt vmcnt"), "k", block=(64,), args=[out, tiles])


@pytest.mark.parametrize("gpu", [GFX1150, GFX1200], ids=str)
@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("half", np.float16)])
def test_scalar_floats(gpu, kind, dtype):
    source = kernel(
        f"""
        %fused = call {kind} @llvm.fma({kind} %a, {kind} %b, {kind} %a)
        %floor = call {kind} @llvm.floor({kind} %fused)
        %less = fcmp ult {kind} %a, %b
        %difference = fsub {kind} %floor, %b
        %product = fmul {kind} %floor, %b
        %result = select i1 %less, {kind} %difference, {kind} %product
        store {kind} %result, ptr addrspace(1) %out
        """,
        f", {kind} %a, {kind} %b",
    )
    assert "s_fmac_f" in gpu.llc_asm(source)
    binary = gpu.llc(source)
    for a, b in dtype([(1.5, 2.7), (3.25, -0.3), (np.inf, 2)]):
        floor = np.floor(dtype(float(a) * float(b) + float(a)))
        assert run(binary, a, b).view(dtype)[0] == (floor - b if a < b else floor * b)


@pytest.mark.parametrize(
    ("gpu", "instruction", "a", "b", "expected"),
    [
        (GFX900, "v_add_u16 $0, $1, $2", 0xFFFF, 3, 2),
        (GFX1030, "v_add_nc_u16 $0, $1, $2", 0xFFFF, 3, 0xAAAA0002),
        (GFX900, "v_mad_f32 $0, $1, $2, 0", 0x00800000, 0x3F000000, 0),
        (GFX900, "v_mad_mixhi_f16 $0, $1, $2, 0 op_sel_hi:[1,0,0]", 0x4000, 0x40400000, 0x4600BBBB),
        (GFX1030, "v_mov_b32_sdwa $0, $1 dst_sel:BYTE_2 src0_sel:BYTE_1", 0x1234, 0, 0xAA12BBBB),
        (GFX1100, "v_min_f32 $0, $1, $2", 0x7F800001, 0x3F800000, 0x7FC00001),
        (GFX1200, "v_min_num_f32 $0, $1, $2", 0x7F800001, 0x3F800000, 0x3F800000),
        (GFX1200, "v_minimum_f32 $0, $1, $2", 0x7FC00000, 0x3F800000, 0x7FC00000),
        (GFX1200, "v_maximum_f32 $0, $1, $2", 0x80000000, 0, 0),
        (GFX1200, "v_dot4_f32_fp8_bf8 $0, $1, $2, 1.0", 0x4038, 0x4240, 0x41100000),
        (GFX1100, "v_dot2_f32_bf16 $0, $1, $2, 1.0", 0x40003F80, 0x40404000, 0x41100000),
        (GFX1100, "v_dot2_f16_f16 $0, $1, $2, 1.0", 0x40003C00, 0x42004000, 0xAAAA4880),
        (GFX950, "v_bitop3_b32 $0, $1, $2, $0 bitop3:0x30", 0b1100, 0b1010, 0b0100),
        (GFX950, "v_cvt_pk_bf16_f32 $0, $1, $2", 0x3F808000, 0x3F818000, 0x3F823F80),
        (GFX950, "v_ashr_pk_i8_i32 $0, $1, $2, 4", 0x10000, 0xFFFFFFE0, 0xAAAAFE7F),
        (GFX942, "v_cvt_sr_fp8_f32 $0, $1, $2 op_sel:[0,0,1,0]", 0x3F840000, 3 << 30, 0xAAAA41BB),
    ],
    ids=lambda value: str(value).split()[0],
)
def test_instructions_of_one_family(gpu, instruction, a, b, expected):
    call = f'call i32 asm "{instruction}", "=v,v,v,0"(i32 {a}, i32 {b}, i32 {0xAAAABBBB})'
    source = kernel(f"%r = {call}\nstore i32 %r, ptr addrspace(1) %own")
    assert run(gpu.llc(source), block=1)[0] == expected


@pytest.mark.parametrize("span", [16, 32])
def test_rows_are_swapped_between_two_registers(span):
    source = kernel(f"""
        %second = add i32 %lane, 64
        %both = call {{i32, i32}} @llvm.amdgcn.permlane{span}.swap(
            i32 %lane, i32 %second, i1 0, i1 0)
        %low = extractvalue {{i32, i32}} %both, 0
        %high = extractvalue {{i32, i32}} %both, 1
        %next = getelementptr i32, ptr addrspace(1) %own, i32 64
        store i32 %low, ptr addrspace(1) %own
        store i32 %high, ptr addrspace(1) %next
    """)
    found = run(GFX950.llc(source), block=64, grid=(2,))
    assert np.array_equal(found, np.arange(128).reshape(2, -1, 2, span).swapaxes(0, 2).ravel())
