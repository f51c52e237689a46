"""What a kernel starts with on each family: its inputs, its descriptor and preloaded arguments."""

import re
import struct

import numpy as np
import pytest

import gcnback
from tests.support import GFX90A, GFX900, GFX942, GFX950, GFX1100, GFX1200, GFX1200_W64, run_tool
from tests.support.code_objects import KERNELS, check_listing
from tests.support.machine_code import section

IDS = [f"{kind}.id.{axis}" for kind in ("workitem", "workgroup") for axis in "xyz"]


def reading(ids, attribute="alwaysinline"):
    """Counts the work-items that see each value of the ids, which take two bits each."""
    lines = ["%sum0 = add i32 0, 0"]
    for i, name in enumerate(ids):
        lines.append(f"%id{i} = call i32 @llvm.amdgcn.{name}()")
        lines.append(f"%part{i} = shl i32 %id{i}, {2 * i}")
        lines.append(f"%sum{i + 1} = add i32 %sum{i}, %part{i}")
    body = "\n".join(lines)
    return f"""
    define internal i32 @ids() {attribute} {{
      {body}
      ret i32 %sum{len(ids)}
    }}
    define amdgpu_kernel void @k(ptr addrspace(1) %counts) {{
      %index = call i32 @ids()
      %at = getelementptr i32, ptr addrspace(1) %counts, i32 %index
      %old = atomicrmw add ptr addrspace(1) %at, i32 1 monotonic
      ret void
    }}"""


@pytest.mark.parametrize("attribute", ["alwaysinline", "noinline"])
@pytest.mark.parametrize("chosen", [range(6), [2, 5], [1, 4], [0, 3]], ids=str)
def test_ids_reach_kernels_and_functions(every_gpu, chosen, attribute):
    sizes = (4, 3, 2, 2, 3, 4)
    counts = np.zeros(1 << 12, np.uint32)
    every_gpu.run(reading([IDS[i] for i in chosen], attribute), [counts], sizes[:3], sizes[3:])
    seen = [sum(ids[i] << 2 * n for n, i in enumerate(chosen)) for ids in np.ndindex(sizes)]
    np.testing.assert_array_equal(counts, np.bincount(seen, minlength=len(counts)))


def directives(listing):
    return {name: int(value) for name, value in re.findall(r"\.amdhsa_(\w+) (\d+)\n", listing)}


def optimized_by_llvm(gpu, source):
    """`opt` finds the inputs that a kernel can do without."""
    target = "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    passes = "-passes=default<O2>,amdgpu-attributor"
    return gpu.llc_asm(run_tool("opt", *target, passes, "-S", stdin=source).decode())


STACK_AND_POINTERS = """
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %n) {
  %stack = alloca [8 x i32], addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %stack to ptr
  store volatile ptr %flat, ptr addrspace(1) %out
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  store volatile ptr addrspace(4) %packet, ptr addrspace(1) %out
  %launch = call i64 @llvm.amdgcn.dispatch.id()
  store volatile i64 %launch, ptr addrspace(1) %out
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  store volatile i32 %group, ptr addrspace(5) %stack
  store volatile i32 %n, ptr addrspace(1) %out
  ret void
}"""
FLUSHING = reading(IDS).replace("%counts) {", '%counts) "denormal-fp-math-f32"="preserve-sign" {')


def within_reach(gpu, source):
    """gfx6 has no flat pointer to the stack, so there the cast gives only its offset."""
    cast = r"(%\w+) = addrspacecast (ptr addrspace\(5\) %\w+) to ptr"
    offset = r"\1.at = ptrtoint \2 to i64\n\1 = inttoptr i64 \1.at to ptr"
    return source if gpu.generation >= 7 else re.sub(cast, offset, source)


@pytest.mark.parametrize(
    "source", [reading(IDS), FLUSHING, STACK_AND_POINTERS], ids=["ids", "flushing", "stack"]
)
def test_the_descriptor_asks_for_what_llvm_asks_for(every_gpu, source):
    source = within_reach(every_gpu, source)
    ours = directives(every_gpu.compile(source).asm)
    theirs = directives(optimized_by_llvm(every_gpu, source))
    sizes = "next_free|accum_offset|reserve_|inst_pref|fixed_size|kernarg_size|code_object"
    if every_gpu.generation < 9 and "addrspacecast" in source:
        sizes += "|user_sgpr_count|queue_ptr"  # LLVM finds the apertures in the hidden arguments.
    for name in {*ours, *theirs}:
        if not re.search(sizes, name):
            assert ours.get(name, 0) == theirs.get(name, 0), name


@pytest.mark.parametrize("source", [KERNELS, STACK_AND_POINTERS], ids=["plain", "stack"])
def test_the_listing_assembles_to_the_object(every_gpu, source):
    result = every_gpu.compile(within_reach(every_gpu, source))
    check_listing(every_gpu, result.binary, result.asm)


def test_the_code_is_padded_as_llvms_is(every_gpu):
    source = "define amdgpu_kernel void @k() { ret void }"
    ours, theirs = every_gpu.compile(source).binary, every_gpu.llc(source)
    assert section(ours, ".text") == section(theirs, ".text")


@pytest.mark.parametrize(("vgprs", "sgprs"), [(24, 10), (25, 75), (41, 83), (97, 95), (129, 10)])
@pytest.mark.parametrize("lds", [0, 9000])
def test_occupancy_is_what_llvm_reckons(every_gpu, vgprs, sgprs, lds):
    source = f"""
    @lds = addrspace(3) global [{lds} x i8] undef
    define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="256,256" {{
      call void asm sideeffect "", "v,~{{v{vgprs - 1}}},~{{s{sgprs - 1}}}"(ptr addrspace(3) @lds)
      ret void
    }}"""
    theirs = int(re.search(r"; Occupancy: (\d+)", every_gpu.llc_asm(source))[1])
    assert every_gpu.compile(source).kernels[0].occupancy == theirs


# Preloaded arguments


def summing(types):
    """Stores each of its arguments, all of which ask to be preloaded, as 64 bits."""
    parameters = "".join(f", {type_} inreg %p{i}" for i, type_ in enumerate(types))
    body = "".join(
        f"""%wide{i} = {"bitcast" if type_ == "i64" else "zext"} {type_} %p{i} to i64
        %at{i} = getelementptr i64, ptr addrspace(1) %out, i32 {i}
        store i64 %wide{i}, ptr addrspace(1) %at{i}
        """
        for i, type_ in enumerate(types)
    )
    return (
        f"define amdgpu_kernel void @k(ptr addrspace(1) inreg %out{parameters}) {{{body}ret void}}"
    )


def without_preloading(binary):
    """Starts the kernel at its header, as old firmware does, which fills no argument's SGPR."""
    descriptor = section(binary, ".rodata")
    assert struct.unpack_from("<H", descriptor, 58)[0]
    return binary.replace(descriptor, descriptor[:58] + bytes(2) + descriptor[60:])


@pytest.mark.parametrize("gpu", [GFX90A, GFX942, GFX950], ids=str)
@pytest.mark.parametrize(
    "types", [["i32"], ["i8", "i16", "i8", "i64", "i32"], ["i32", "i64"] * 6], ids=" ".join
)
def test_preloaded_arguments_arrive_with_new_firmware_and_old(gpu, types):
    values = [np.array(-3 - i).astype(f"uint{type_[1:]}")[()] for i, type_ in enumerate(types)]
    binary = gpu.compile(summing(types)).binary
    for code in (binary, without_preloading(binary)):
        out = np.zeros(len(types), np.uint64)
        gcnback.sim.launch(code, "k", (1,), (1,), [out, *values])
        assert out.tolist() == [int(value) for value in values]


def test_preloaded_arguments_need_no_load():
    header, body = GFX942.compile(summing(["i32", "i64"])).asm.split("s_branch")
    assert "s_load" in header
    assert "s_load" not in body


def test_only_leading_arguments_are_preloaded():
    source = summing(["i32", "i32", "i32"]).replace("i32 inreg %p1", "i32 %p1")
    assert directives(GFX942.compile(source).asm)["user_sgpr_kernarg_preload_length"] == 3


@pytest.mark.parametrize("gpu", [GFX900, GFX1100], ids=str)
def test_inreg_changes_nothing_where_nothing_is_preloaded(gpu):
    source = summing(["i32"])
    assert gpu.compile(source).binary == gpu.compile(source.replace("inreg", "")).binary


# The number of a wave

WAVE_IDS = """
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wave = call i32 @llvm.amdgcn.wave.id()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %wave, ptr addrspace(1) %at
  ret void
}"""


@pytest.mark.parametrize("gpu", [GFX1200, GFX1200_W64], ids=str)
def test_waves_are_numbered_in_their_workgroup(gpu):
    out = np.zeros(1024, np.uint32)
    gpu.run(WAVE_IDS, [out], block=1024)
    np.testing.assert_array_equal(out, np.arange(1024) // gpu.wave_size)


def test_earlier_processors_have_no_wave_id():
    with pytest.raises(gcnback.CompileError, match=r"gfx1100.*llvm\.amdgcn\.wave\.id"):
        GFX1100.compile(WAVE_IDS)


def test_trap_registers_are_those_that_llvm_reads():
    for source in (reading(IDS), WAVE_IDS):
        ours, theirs = GFX1200.compile(source).asm, optimized_by_llvm(GFX1200, source)
        assert {*re.findall(r"ttmp\d+", ours)} == {*re.findall(r"ttmp\d+", theirs)} != set()
