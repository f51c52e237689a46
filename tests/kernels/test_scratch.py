"""Scratch memory on each family: through buffer instructions, or set up by the hardware."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX90A, GFX900, GFX1010, GFX1030, GFX1030_W64
from tests.support.calls import PRELUDE, TRIPLE, kernel, pressure, pressure_model

STACK = "ptr addrspace(5)"
WITH_DESCRIPTORS = [GFX900, GFX90A, GFX1010, GFX1030, GFX1030_W64]


def run(gpu, source, **settings):
    """In several waves, which must not share their scratch."""
    out = np.zeros(192, np.uint32)
    gpu.run(PRELUDE + source, [out, np.uint32(5)], block=192, **settings)
    return out.tolist()


def round_trip(pointer, type_, offset, alignment):
    """Writes copies of the work-item's id at an offset, and reads the last byte back."""
    size = {"i16": 2, "i32": 4, "i64": 8, "i96": 12, "i128": 16}[type_]
    space = "ptr" if pointer == "%flat" else STACK
    return f"""
      %stack = alloca [6000 x i8], align 16, addrspace(5)
      %slot = alloca ptr, addrspace(5)
      %cast = addrspacecast {STACK} %stack to ptr
      store volatile ptr %cast, {STACK} %slot
      %flat = load volatile ptr, {STACK} %slot
      %byte = trunc i32 %id to i8
      %one = insertelement <{size} x i8> poison, i8 %byte, i32 0
      %bytes = shufflevector <{size} x i8> %one, <{size} x i8> %one, <{size} x i32> zeroinitializer
      %value = bitcast <{size} x i8> %bytes to {type_}
      %to = getelementptr i8, {space} {pointer}, i32 {offset}
      store volatile {type_} %value, {space} %to, align {alignment}
      call void @llvm.amdgcn.s.barrier()
      %index = add i32 %n, {offset + size - 6}
      %from = getelementptr i8, {STACK} %stack, i32 %index
      %last = load volatile i8, {STACK} %from
      %r = zext i8 %last to i32
    """


@pytest.mark.parametrize("pointer", ["%stack", "%flat"])
@pytest.mark.parametrize("in_function", [False, True], ids=["kernel", "function"])
def test_each_lane_has_its_own_stack(flat_gpu, pointer, in_function):
    accesses = [
        ("i16", 3, 1),
        ("i32", 6, 2),
        ("i64", 2044, 4),
        ("i96", 4092, 4),
        ("i128", 5008, 16),
    ]
    for access in accesses:
        body = round_trip(pointer, *access)
        function = f"define internal i32 @f(i32 %id, i32 %n) noinline {{ {body} ret i32 %r }}"
        calling = kernel("%r = call i32 @f(i32 %id, i32 %n)", function)
        assert run(flat_gpu, calling if in_function else kernel(body, "")) == [*range(192)], access


@pytest.mark.parametrize("frame", [4, 5000], ids=["near", "far"])
@pytest.mark.parametrize("attribute", ["alwaysinline", "noinline"])
def test_spills_lie_beyond_any_frame(every_gpu, frame, attribute):
    count = 70
    loads = "".join(f"%v{i} = load volatile i32, {STACK} %cell\n" for i in range(count))
    sums = "".join(
        f"store volatile i32 %v{i}, {STACK} %cell\n%s{i + 1} = add i32 %s{i}, %v{i}\n"
        for i in range(count)
    )
    function = f"""define internal i32 @f(i32 %s0) {attribute} {{
      %cell = alloca [{frame} x i8], align 4, addrspace(5)
      store volatile i32 %s0, {STACK} %cell
      {loads}{sums}ret i32 %s{count}
    }}"""
    source = kernel("%r = call i32 @f(i32 %id)", function)
    options = {"vgpr_limit": 16}
    assert every_gpu.compile(PRELUDE + source, options=options).kernels[0].scratch > frame + 64
    assert run(every_gpu, source, options=options) == [(count + 1) * i for i in range(192)]


def test_values_outlive_calls_in_every_wave(every_gpu):
    source = kernel(pressure(60, "%id", "triple"), TRIPLE)
    wanted = [pressure_model(60, lane, lambda x: 3 * x) for lane in range(192)]
    assert run(every_gpu, source, options={"vgpr_limit": 16}) == wanted


@pytest.mark.parametrize("gpu", WITH_DESCRIPTORS, ids=str)
def test_the_stack_pointer_counts_the_bytes_of_a_wave_as_llvms_does(gpu):
    body = f"""%cell = alloca [64 x i8], align 16, addrspace(5)
      store volatile i32 %id, {STACK} %cell
      %r = call i32 @triple(i32 %id)"""
    source = PRELUDE + kernel(body, TRIPLE)
    for listing in (gpu.compile(source).asm, gpu.llc_asm(source)):
        start = int(re.search(r"s_movk?_[bi]32 s32, (\w+)", listing)[1], 0)
        assert start // gpu.wave_size in (64, 80)  # LLVM keeps a slot for emergencies
        assert re.search(r"buffer_store_dword v\d+, off, s\[0:3\], 0", listing)


@pytest.mark.parametrize("gpu", WITH_DESCRIPTORS, ids=str)
def test_flat_scratch_is_set_only_for_flat_pointers_to_the_stack(gpu):
    def setting(listing):
        listing = listing.replace("HW_REG_FLAT_SCR_LO", "20").replace("HW_REG_FLAT_SCR_HI", "21")
        return re.findall(r"(?:s_addc?_u32|s_setreg_b32) (flat_scratch_\w+|hwreg\(\w+)", listing)

    flat = PRELUDE + kernel(round_trip("%flat", "i32", 0, 4), "")
    assert setting(gpu.compile(flat).asm) == setting(gpu.llc_asm(flat)) != []
    plain = flat.replace("store volatile ptr %cast", "store volatile ptr null")
    assert setting(gpu.compile(plain).asm) == []


def test_a_function_reaches_its_frame_by_the_stack_pointer_alone(every_gpu):
    source = f"""define void @f(i32 %x) {{
      %cell = alloca i32, addrspace(5)
      store volatile i32 %x, {STACK} %cell
      ret void
    }}"""
    users = re.findall(r"(\w+) .*\bs32\b", every_gpu.compile(source).asm)
    assert [name.split("_")[1] for name in users] == ["store"]


@pytest.mark.parametrize("gpu", [GFX900, GFX1030], ids=str)
def test_the_descriptor_outlives_assembly_that_clobbers_it(gpu):
    body = f"""%cell = alloca i32, addrspace(5)
      store volatile i32 %id, {STACK} %cell
      call void asm sideeffect "s_mov_b64 s[0:1], 0\\0As_mov_b32 s32, 0", "~{{s[0:1]}},~{{s32}}"()
      %x = load volatile i32, {STACK} %cell
    """
    function = f"define internal i32 @f(i32 %id) noinline {{ {body} ret i32 %x }}"
    assert run(gpu, kernel(body + "%r = call i32 @f(i32 %x)", function)) == [*range(192)]


def test_inline_assembly_cannot_take_the_descriptor():
    body = 'call void asm sideeffect "", "{s2}"(i32 %n)\n%r = call i32 @triple(i32 %id)'
    with pytest.raises(gcnback.Unsupported, match="s2, which on gfx900 holds"):
        GFX900.compile(PRELUDE + kernel(body, TRIPLE))
