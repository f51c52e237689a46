"""Kernels in assembly, for testing the simulator apart from the compiler."""

import functools
import re

import numpy as np

from gcnback import sim
from tests.support import GFX942, run_tool
from tests.support.llvm import link

# The simulator's tests are written in gfx11's mnemonics.
GFX942_SPELLINGS = {
    "_load_b32": "_load_dword",
    "_load_b64": "_load_dwordx2",
    "_load_b128": "_load_dwordx4",
    "_store_b32": "_store_dword",
    "_store_b128": "_store_dwordx4",
    "ds_load_dword": "ds_read_b32",
    "ds_store_dword": "ds_write_b32",
    "_nc_": "_",
}
BUFFER = "{.address_space: global, .offset: %d, .size: 8, .value_kind: global_buffer}"


@functools.cache
def assemble(gpu, body, args=(BUFFER % 0,), lds=0, scratch=0, directives=(), after=""):
    """The kernel `k`, with 16 VGPRs. It starts with its argument pointer in s[0:1], the workgroup
    ids from s2, and the work-item ids in v0. In `body`, VCC stands for a whole lane mask."""
    is_cdna, lanes = gpu == GFX942, gpu.wave_size
    body = body.replace("VCC", "vcc" if lanes == 64 else "vcc_lo")
    for name, spelling in GFX942_SPELLINGS.items() if is_cdna else ():
        body = body.replace(name, spelling)
    settings = {
        "next_free_vgpr": 16,
        "next_free_sgpr": 18,
        "user_sgpr_kernarg_segment_ptr": 1,
        "group_segment_fixed_size": lds,
        "private_segment_fixed_size": scratch,
        "enable_private_segment": int(scratch > 0),
        "float_denorm_mode_32": 3,
        **({"accum_offset": 16} if is_cdna else {"wavefront_size32": int(lanes == 32)}),
        **dict(directives),
    }
    processor = "gfx942" if is_cdna else "gfx1100"
    source = f"""
        .text
        .globl k
        .protected k
        .p2align 8
        k:
        {body}
        s_endpgm
        {after}
        .rodata
        .p2align 6
        .amdhsa_kernel k
        {chr(10).join(f".amdhsa_{name} {value}" for name, value in settings.items())}
        .end_amdhsa_kernel
        .amdgpu_metadata
        {{amdhsa.version: [1, 2], amdhsa.target: amdgcn-amd-amdhsa--{processor}, amdhsa.kernels: [{{
          .name: k, .symbol: k.kd, .args: [{", ".join(args)}],
          .kernarg_segment_size: {8 * len(args)},
          .kernarg_segment_align: 8, .group_segment_fixed_size: {lds}, .wavefront_size: {lanes},
          .private_segment_fixed_size: {scratch}, .max_flat_workgroup_size: 1024,
          .sgpr_count: 24, .vgpr_count: 16}}]}}
        .end_amdgpu_metadata
    """
    features = f"+wavefrontsize{lanes}" + (",+real-true16" if re.search(r"\.[lh]\b", body) else "")
    options = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr={features}"]
    return link(run_tool("llvm-mc", *options, "-filetype=obj", stdin=source))


def with_buffer(gpu, body, **options):
    """As `assemble`, with the buffer's address in s[4:5], and in v1 four times the work-item."""
    start = "s_load_b64 s[4:5], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt lgkmcnt(0)\n"
    return assemble(gpu, start + body, **options)


def run(gpu, body, data=None, block=1, grid=1, step_limit=100_000, **options):
    """Returns the buffer."""
    data = np.zeros(block, np.uint32) if data is None else data
    binary = with_buffer(gpu, body, **options)
    sim.launch(binary, "k", (grid,), (block,), [data], step_limit=step_limit)
    return data


def evaluate(gpu, body, *columns, **options):
    """Runs `body` with a lane for each row of `columns`, which arrive in v[2:3], v[4:5] and v[6:7].
    Returns v[8:9], which starts as 0xAAAAAAAABBBBBBBB, as an array of uint64."""
    data = np.zeros((len(columns[0]) if columns else 1, 4), np.uint64)
    data[:, 3] = 0xAAAAAAAABBBBBBBB
    for index, column in enumerate(columns):
        if isinstance(column, np.ndarray):
            column = column.view(f"u{column.itemsize}")
        data[:, index] = np.array([int(value) % 2**64 for value in column], np.uint64)
    block = min(len(data), 64)
    assert len(data) % block == 0
    program = f"""
        v_lshlrev_b32 v1, 5, v0
        v_lshl_add_u32 v1, s2, 11, v1
        global_load_b128 v[2:5], v1, s[4:5]
        global_load_b128 v[6:9], v1, s[4:5] offset:16
        s_waitcnt vmcnt(0)
        s_mov_b64 s[16:17], exec
        {body}
        s_mov_b64 exec, s[16:17]
        global_store_b128 v1, v[6:9], s[4:5] offset:16
    """
    return run(gpu, program, data, block, len(data) // block, **options)[:, 3].copy()
