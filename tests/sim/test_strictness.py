"""Each of the simulator's checks fires, and the nearest correct program passes."""

import pickle

import numpy as np
import pytest

from gcnback import sim
from tests.support import GFX942, GFX1100
from tests.support.assembly import assemble, run, with_buffer

LOAD = "global_load_b32 v2, v1, s[4:5]\n"
STORE = "global_store_b32 v1, v2, s[4:5]\n"


def failure(gpu, body, match, **options):
    with pytest.raises(sim.SimulationError, match=match) as caught:
        run(gpu, body, **options)
    return caught.value


def test_a_dropped_wait_is_caught_and_named(gpu):
    body = LOAD + "s_waitcnt vmcnt(0)\nv_add_nc_u32 v2, 1, v2\n" + STORE
    assert run(gpu, body, np.array([41], np.uint32))[0] == 42
    error = failure(gpu, body.replace("s_waitcnt vmcnt(0)", ""), r"v2 is read .* needs vmcnt\(0\)")
    assert error.kernel == "k"
    assert error.instruction.startswith("v_add_")
    assert f"{error.pc - 8:#x}" in error.message


def test_every_wait_in_llvms_code_is_needed(gpu):
    ir = """define amdgpu_kernel void @k(ptr addrspace(1) %p) {
      %i = call i32 @llvm.amdgcn.workitem.id.x()
      %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
      %x = load i32, ptr addrspace(1) %q
      %y = mul i32 %x, %x
      store i32 %y, ptr addrspace(1) %q
      ret void
    }"""
    binary = gpu.llc(ir)
    lines = []
    sim.launch(binary, "k", block=(4,), args=[np.arange(4, dtype=np.int32)], trace=lines.append)
    assert sum("s_waitcnt" in line for line in lines) == 2
    opcode, nop = (0xBF8C if gpu == GFX942 else 0xBF89), 0xBF800000
    words = np.frombuffer(binary[: len(binary) // 4 * 4], np.uint32)
    waits = np.flatnonzero(words >> 16 == opcode)
    assert len(waits) == 2
    for index in waits:
        broken = binary[: 4 * index] + nop.to_bytes(4, "little") + binary[4 * index + 4 :]
        with pytest.raises(sim.SimulationError, match="before the load"):
            sim.launch(broken, "k", block=(4,), args=[np.arange(4, dtype=np.int32)])


def test_a_pending_register_cannot_be_overwritten(gpu):
    failure(gpu, LOAD + "v_mov_b32 v2, 0", "v2 is overwritten before")
    failure(gpu, LOAD + "ds_load_b32 v2, v1", "v2 is overwritten before", lds=4)
    failure(gpu, "s_load_b32 s6, s[4:5], 0\ns_load_b32 s6, s[4:5], 0", "s6 is overwritten")


def test_loads_in_order_may_share_a_pending_register(gpu):
    second = "global_load_b32 v2, v1, s[4:5] offset:4\ns_waitcnt vmcnt(0)\n"
    assert run(gpu, LOAD + second + STORE, np.array([1, 2], np.uint32))[0] == 2


def test_two_halves_may_load_into_one_pending_register():
    body = """global_load_d16_hi_b16 v2, v1, s[4:5]
        global_load_d16_b16 v2, v1, s[4:5] offset:2
        s_waitcnt vmcnt(0)\n"""
    assert run(GFX1100, body + STORE, np.array([0x11112222], np.uint32))[0] == 0x22221111


def test_a_count_covers_only_the_earlier_loads(gpu):
    body = LOAD + "global_load_b32 v3, v1, s[4:5]\ns_waitcnt vmcnt(1)\n"
    assert run(gpu, body + STORE, np.array([7], np.uint32))[0] == 7
    failure(gpu, body + "v_mov_b32 v4, v3", "v3 is read")


def test_stores_count_in_vmcnt_only_before_gfx10():
    body = LOAD + "global_store_b32 v1, v0, s[4:5]\ns_waitcnt vmcnt(1)\n" + STORE
    assert run(GFX942, body, np.array([7], np.uint32))[0] == 7
    failure(GFX1100, body, r"needs vmcnt\(0\)")


def test_scalar_loads_return_in_any_order(gpu):
    loads = "s_load_b32 s6, s[4:5], 0\ns_load_b32 s7, s[4:5], 0\n"
    failure(gpu, loads + "s_waitcnt lgkmcnt(1)\ns_mov_b32 s8, s6", r"s6 .* lgkmcnt\(0\)")


def test_a_flat_load_needs_both_counters(gpu):
    body = "v_mov_b32 v4, s4\nv_mov_b32 v5, s5\nflat_load_b32 v2, v[4:5]\n"
    failure(gpu, body + "s_waitcnt vmcnt(0)\n" + STORE, "needs lgkmcnt")
    failure(gpu, body + "s_waitcnt lgkmcnt(0)\n" + STORE, "needs vmcnt")


def test_an_access_past_a_buffer_names_its_place(gpu):
    body = "v_lshl_add_u32 v1, s2, 9, v1\n" + "global_store_b32 v1, v0, s[4:5]"
    backing = np.zeros(256, np.uint32)
    error = failure(gpu, body, "offset 780 of argument 0", data=backing[:195], block=128, grid=2)
    assert (error.workgroup, error.wave, error.lane) == ((1, 0, 0), 67 // gpu.wave_size, 3)
    assert error.instruction.startswith("global_store")
    assert f"lane 3, address {error.address:#x}" in str(error)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    assert not backing[195:].any()


@pytest.mark.parametrize(
    "access",
    [
        "global_load_b32 v2, v1, s[4:5] offset:-4",
        "global_load_b32 v2, v1, s[4:5] offset:1",
        "v_mov_b32 v1, -1\nglobal_load_b32 v2, v1, s[4:5]",
        "global_store_b32 v[2:3], v0, off",
        "s_mov_b64 s[4:5], 0\nglobal_store_b32 v1, v0, s[4:5]",
        "s_mov_b64 s[4:5], -1\ns_load_b128 s[8:11], s[4:5], 0",
        "s_load_b64 s[6:7], s[4:5], 0",
    ],
)
def test_wild_addresses_are_caught(gpu, access):
    failure(gpu, access, "outside every buffer")


def test_an_address_that_drops_its_carry_misses(gpu):
    body = "s_add_u32 s4, s4, 1024\n{}\ns_load_b32 s6, s[4:5], 0"
    run(gpu, body.format("s_addc_u32 s5, s5, 0"), np.zeros(512, np.uint32))
    failure(gpu, body.format(""), "outside every buffer", data=np.zeros(512, np.uint32))


def test_read_only_memory_is_not_written(gpu):
    frozen = np.frombuffer(bytes(4), np.uint32)
    failure(gpu, STORE, "read-only", data=frozen)
    failure(gpu, "global_store_b32 v1, v0, s[0:1]", "kernel arguments, which is read-only")
    failure(gpu, "s_getpc_b64 s[4:5]\n" + STORE, "code object, which is read-only")


def test_scalar_loads_may_read_the_arguments_up_to_64_bytes(gpu):
    run(gpu, "s_load_b32 s6, s[0:1], 60")
    failure(gpu, "s_load_b32 s6, s[0:1], 64", "of the kernel arguments")
    failure(gpu, "global_load_b32 v2, v1, s[0:1] offset:8", "of the kernel arguments")


def test_lds_ends_where_the_launch_says(gpu):
    error = failure(gpu, "ds_store_b32 v1, v0", "outside the 64 bytes of LDS", block=17, lds=64)
    assert (error.lane, error.address) == (16, 64)
    binary = with_buffer(gpu, "ds_store_b32 v1, v0", lds=64)
    sim.launch(binary, "k", block=(17,), args=[None], dynamic_lds=4)


def test_scratch_ends_where_the_descriptor_says(gpu):
    store = "scratch_store_b32 v1, v0, off offset:{}".format
    run(gpu, store(12), scratch=16)
    failure(gpu, store(16), "outside the 16 bytes of scratch", scratch=16)
    disabled = (("enable_private_segment", 0),)
    failure(gpu, store(0), "outside the 0 bytes of scratch", scratch=16, directives=disabled)


def test_a_dynamic_stack_gets_16_kib(gpu):
    store = "v_mov_b32 v1, {}\nscratch_store_b32 v1, v0, off".format
    options = {"scratch": 16, "directives": (("uses_dynamic_stack", 1),)}
    run(gpu, store(16396), **options)
    failure(gpu, store(16400), "bytes of scratch", **options)


def test_a_misaligned_atomic_is_caught():
    body = "global_atomic_add_u32 v1, v0, s[4:5] offset:2"
    failure(GFX1100, body, "not aligned", data=np.zeros(2, np.uint32))


def test_registers_end_where_the_descriptor_says(gpu):
    run(gpu, "v_mov_b32 v15, 0")
    failure(gpu, "v_mov_b32 v16, 0", "v16 is beyond the 16 VGPRs")
    failure(gpu, "global_load_b128 v[14:17], v1, s[4:5]", "v16 is beyond the 16 VGPRs")


def test_gfx942_also_counts_sgprs_and_agprs():
    run(GFX942, "s_mov_b32 s17, 0")
    failure(GFX942, "s_mov_b32 s18, 0", "s18 is beyond the 18 SGPRs")
    more = (("next_free_vgpr", 24),)
    run(GFX942, "v_accvgpr_write_b32 a7, 0", directives=more)
    failure(GFX942, "v_accvgpr_write_b32 a8, 0", "a8 is beyond the 8 AGPRs", directives=more)
    failure(GFX942, "v_mov_b32 v16, 0", "v16 is beyond", directives=more)


@pytest.mark.parametrize("index", [14, 300, -1])
def test_an_indexed_register_is_checked(index):
    failure(GFX1100, f"s_mov_b32 m0, {index}\nv_movreld_b32 v2, 0", "beyond")
    failure(GFX1100, LOAD + "s_mov_b32 m0, 2\nv_movrels_b32 v3, v0", "v2 is read before")


def test_a_barrier_that_cannot_complete(gpu):
    body = """v_readfirstlane_b32 s6, v0
        s_cmp_eq_u32 s6, 0
        spin: s_cbranch_scc0 spin
        s_barrier"""
    error = failure(gpu, body, "barrier cannot complete: wave 1", block=gpu.wave_size + 1)
    assert (error.wave, error.instruction) == (0, "s_barrier")


def test_a_barrier_does_not_wait_for_a_wave_that_has_ended(gpu):
    body = """v_readfirstlane_b32 s6, v0
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc0 end
        s_barrier
        global_store_b32 v1, v0, s[4:5]
        end:"""
    assert run(gpu, body, block=128).sum() == sum(range(gpu.wave_size))


def test_the_step_limit(gpu):
    failure(gpu, "spin: s_branch spin", "past the step limit of 100000")
    assert sim.launch(assemble(gpu, "s_nop 0"), "k", (9,), args=[None], step_limit=2).waves == 9
    with pytest.raises(sim.SimulationError, match="step limit of 1"):
        sim.launch(assemble(gpu, "s_nop 0"), "k", args=[None], step_limit=1)


@pytest.mark.parametrize(
    "source",
    ["", "v_mov_b32 v2, s12", "ds_load_b32 v2, v1", "scratch_load_b32 v2, v1, off"],
    ids=["vgpr", "sgpr", "lds", "scratch"],
)
def test_storage_starts_as_junk_and_the_same_each_time(gpu, source):
    body = source + "\ns_waitcnt vmcnt(0) lgkmcnt(0)\n" + STORE
    first, second = (run(gpu, body, block=8, lds=32, scratch=32) for _ in range(2))
    assert first.view(np.uint8).all()
    assert (first == second).all()


def test_a_workgroup_inherits_no_lds(gpu):
    body = "ds_load_b32 v2, v1\ns_waitcnt lgkmcnt(0)\nds_store_b32 v1, v0\n" + STORE
    assert run(gpu, body, grid=2, lds=4)[0] != 0


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("s_trap 2", "trapped"),
        ("s_sethalt 1", "does not model s_sethalt"),
        ("s_getreg_b32 s6, hwreg(HW_REG_STATUS)", "does not model hardware registers"),
        (".long 0xffffffff", r"(?s)no instruction .*\.long 0xffffffff"),
        ("s_setpc_b64 s[4:5]", "target is not an instruction"),
        ("s_branch 1000", "target is not an instruction"),
        ("s_branch 1", "past the end of the code|target is not an instruction"),
    ],
)
def test_code_that_cannot_run(gpu, body, message):
    failure(gpu, body, message)
