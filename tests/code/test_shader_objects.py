"""What a driver reads from a shader's object, against llc's, and llvm-mc's of the listing."""

import pickle
import re
import struct

import msgpack
import pytest

import gcnback
from tests.support import GFX900, GFX1030, GFX1030_W64, GFX1100, GFX1200, run_tool
from tests.support.shaders import BARE, MESA, PAL, TRIPLES, Object, export, llc, llvm_mc, under

STAGES = ("ls", "hs", "es", "gs", "vs", "ps", "cs")
FAMILIES = (GFX900, GFX1030, GFX1100, GFX1200)
INPUT_ENA, INPUT_ADDR = 0x286CC, 0x286D0
PIXEL_INPUTS = ["<2 x float>"] * 3 + ["<3 x float>"] + ["<2 x float>"] * 3 + ["float"] * 9


def busy_shader(stage):
    """It needs scratch and LDS, and its arguments outnumber its other registers."""
    return f"""
@tile = internal addrspace(3) global [300 x float] poison
define amdgpu_{stage} void @main(<8 x i32> inreg %a, <16 x i32> inreg %b, i32 inreg %c,
                                 <20 x i32> %v) #0 {{
  %stack = alloca [63 x float], addrspace(5)
  %i = extractelement <20 x i32> %v, i32 19
  %slot = getelementptr float, ptr addrspace(5) %stack, i32 %i
  store volatile i32 %c, ptr addrspace(5) %slot
  %cell = getelementptr float, ptr addrspace(3) @tile, i32 %i
  store volatile i32 %c, ptr addrspace(3) %cell
  ret void
}}
attributes #0 = {{ "denormal-fp-math-f32"="preserve-sign,preserve-sign" }}
"""


def with_pal_metadata(source, document):
    blob = "".join(f"\\{byte:02X}" for byte in msgpack.packb(document))
    return under(PAL, f'{source}\n!amdgpu.pal.metadata.msgpack = !{{!0}}\n!0 = !{{!"{blob}"}}')


def both(gpu, source):
    return Object(gpu.compile(source).binary), Object(llc(gpu, source))


def without_sgpr_blocks(registers, address):
    """LLVM leaves out the special SGPRs that it does not use; gcnback always counts them."""
    return {**registers, address: registers[address] & ~0x3C0}


def check_listing(gpu, triple, source):
    result = gpu.compile(source)
    ours, theirs = Object(result.binary), Object(llvm_mc(gpu, triple, result.asm))
    for name in (".text", ".rodata", ".AMDGPU.config"):
        assert ours.section(name) == theirs.section(name), name
    assert ours.notes() == theirs.notes()
    assert ours.relocations() == theirs.relocations()
    assert ours.elf.header.e_ident == theirs.elf.header.e_ident
    assert ours.elf.header.e_flags == theirs.elf.header.e_flags


@pytest.mark.parametrize("gpu", FAMILIES, ids=str)
@pytest.mark.parametrize(
    ("triple", "stage"), [*((MESA, s) for s in STAGES), (BARE, "ps"), (BARE, "cs")]
)
def test_config_is_llvms(gpu, triple, stage):
    ours, theirs = both(gpu, under(triple, busy_shader(stage)))
    rsrc1 = next(iter(theirs.config()))
    assert list(ours.config()) == list(theirs.config())
    assert without_sgpr_blocks(ours.config(), rsrc1) == without_sgpr_blocks(theirs.config(), rsrc1)
    assert ours.notes() == theirs.notes()
    assert ours.elf.header.e_flags == theirs.elf.header.e_flags


@pytest.mark.parametrize("gpu", [GFX900, GFX1030_W64, GFX1100, GFX1200], ids=str)
@pytest.mark.parametrize(
    ("version", "stage"),
    [*(((2, 6), s) for s in STAGES), *(((3, 0), s) for s in ("gs", "ps", "cs")), ((3, 6), "vs")],
)
def test_pal_metadata_is_llvms(gpu, version, stage):
    stated = {"amdpal.version": version, "amdpal.pipelines": [{".api": "Vulkan"}]}
    pipelines = [o.pipeline() for o in both(gpu, with_pal_metadata(busy_shader(stage), stated))]
    for pipeline in pipelines:
        assert pipeline[".hardware_stages"][f".{stage}"].pop(".sgpr_count") >= 25
        registers = pipeline.pop(".registers", {})
        pipeline["registers"] = registers and without_sgpr_blocks(
            registers, min(number for number in registers if number != 0x2E00)
        )
    assert pipelines[0] == pipelines[1]


def test_pal_metadata_of_the_front_end_is_kept():
    extras = {
        ".name": 'a "b" ; c // d' * 3,
        ".hash": [2**64 - 1, 2**40, 70000, 300, 0],
        ".signed": [-1, -33, -129, -40000, -(2**40)],
        ".others": [True, False, 0.5, "true", "12", ".inf", {}, []],
    }
    stated = {"amdpal.pipelines": [{**extras, ".registers": {0x2C0B: 0x3E, 0xA191: 7}}]}
    source = with_pal_metadata(busy_shader("ps"), stated)
    pipeline = Object(GFX1030.compile(source).binary).pipeline()
    assert {key: pipeline[key] for key in extras} == extras
    assert pipeline[".registers"][0xA191] == 7
    assert pipeline[".registers"][0x2C0B] == 0x3E | 1 | 3 << 8  # with scratch, and 1200 B of LDS
    check_listing(GFX1030, PAL, source)


def test_pal_metadata_as_pairs():
    pairs = "!amdgpu.pal.metadata = !{!0}\n!0 = !{i32 11275, i32 62, i32 268435482, i32 1}"
    source = under(PAL, busy_shader("ps") + pairs)
    ours, theirs = (
        dict(struct.iter_unpack("<II", o.notes()[-1][2])) for o in both(GFX1030, source)
    )
    sgpr_count = 0x1000002D
    assert ours.pop(sgpr_count) >= 25 <= theirs.pop(sgpr_count)
    assert without_sgpr_blocks(ours, 11274) == without_sgpr_blocks(theirs, 11274)
    check_listing(GFX1030, PAL, source)


@pytest.mark.parametrize(
    "blob", ["\\81", "\\C4\\01a", "\\05", "\\DF\\FF\\FF\\FF\\FF", "\\91" * 999]
)
def test_broken_pal_metadata(blob):
    named = f'!amdgpu.pal.metadata.msgpack = !{{!0}}\n!0 = !{{!"{blob}"}}'
    with pytest.raises(gcnback.CompileError, match="must hold a map"):
        GFX1100.compile(under(PAL, busy_shader("cs") + named))


def pixel_shader(used, attributes=""):
    """Exports the sum of the first floats of some inputs."""
    parameters = ", ".join(f"{type_} %in{i}" for i, type_ in enumerate(PIXEL_INPUTS))
    lines, total = [], "0.0"
    for i in used:
        value = f"%in{i}"
        if PIXEL_INPUTS[i] != "float":
            lines.append(f"%x{i} = extractelement {PIXEL_INPUTS[i]} {value}, i32 0")
            value = f"%x{i}"
        lines.append(f"%sum{i} = fadd float {total}, {value}")
        total = f"%sum{i}"
    body = "\n".join([*lines, export(total), "ret void"])
    return f"define amdgpu_ps void @main(i32 inreg %m, {parameters}) {attributes} {{\n{body}\n}}"


@pytest.mark.parametrize("triple", [MESA, PAL])
@pytest.mark.parametrize("initial", [0, 0b10, 0xF077, 0x0F00])
@pytest.mark.parametrize("used", [(), (1,), (3, 9), (8, 12, 15), (5, 11), (0, 11)], ids=str)
def test_pixel_inputs_are_llvms(triple, initial, used):
    source = under(triple, pixel_shader(used, f'"InitialPSInputAddr"="{initial}"'))
    shader = GFX1030.compile(source).kernels[0].shader
    theirs = Object(llc(GFX1030, source))
    if triple == PAL:
        registers = {4 * key: value for key, value in theirs.pipeline()[".registers"].items()}
    else:
        registers = theirs.config()
    assert shader.ps_input_ena == registers[INPUT_ENA]
    assert shader.ps_input_addr == registers[INPUT_ADDR]


LINKED = f"""
@ring = external addrspace(3) global [16 x i32], align 16
@first = external addrspace(3) global [0 x i32], align 65536
@table = internal addrspace(4) constant [4 x float] [float 1.0, float 2.0, float 3.0, float 4.0]
@outside = external addrspace(4) constant float
define amdgpu_vs void @main(i32 inreg %n, i32 %i) {{
  %stack = alloca [9 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %stack, i32 %i
  store volatile i32 %n, ptr addrspace(5) %slot
  %a = load float, ptr addrspace(3) @ring
  %b = load float, ptr addrspace(3) @first
  %entry = getelementptr float, ptr addrspace(4) @table, i32 %i
  %c = load float, ptr addrspace(4) %entry
  %d = load float, ptr addrspace(4) @outside
  {export("%a", "%b", "%c", "%d", target=12)}
  ret void
}}
"""


@pytest.mark.parametrize("gpu", FAMILIES, ids=str)
@pytest.mark.parametrize("triple", TRIPLES)
def test_listing_assembles_to_the_same(gpu, triple):
    check_listing(gpu, triple, under(triple, LINKED))


def test_symbols_are_left_to_the_driver():
    ours, theirs = both(GFX900, under(BARE, LINKED))
    for name in ("ring", "first", "outside", "SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"):
        assert ours.symbol(name) == theirs.symbol(name)
    absolute = sorted(name for _, type_, name in ours.relocations() if type_ == 1)
    assert absolute == ["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1", "ring"]
    assert GFX900.compile(under(BARE, LINKED)).kernels[0].lds == 0


@pytest.mark.parametrize("stage", ["hs", "gs"])
def test_a_merged_shader_finds_its_scratch_where_llvms_does(stage):
    source = under(PAL, busy_shader(stage))
    llvms = run_tool("llc", "-mcpu=gfx900", stdin=source).decode()
    for listing in (GFX900.compile(source).asm, llvms):
        assert re.search(r"s_getpc_b64 s\[(\d+):.*\n\ts_mov_b32 s\1, s8\n", listing)
        assert re.search(r"s_add_u32 (s\d+), \1, s5\n", listing)


def test_fields_of_the_result():
    result = GFX1030.compile(under(MESA, busy_shader("cs")))
    (kernel,), config = result.kernels, Object(result.binary).config()
    assert kernel.shader == gcnback.Shader(
        stage="cs",
        is_part=False,
        input_sgprs=27,
        input_vgprs=20,
        ps_input_ena=0,
        ps_input_addr=0,
        rsrc1=config[0xB848],
        rsrc2=config[0xB84C],
        float_mode=0xC0,
        scratch_per_wave=1024 * (config[0xB860] >> 12),
    )
    assert (kernel.lds, kernel.scratch, kernel.vgprs) == (1200, 252, 20)
    assert pickle.loads(pickle.dumps(result)).kernels == result.kernels


def test_without_a_system_the_conventions_choose_the_file():
    shader, kernel = (f"define amdgpu_{c} void @f() {{ ret void }}" for c in ("cs", "kernel"))
    assert Object(GFX1100.compile(shader).binary).elf.header.e_type == "ET_REL"
    assert Object(GFX1100.compile(under(BARE, kernel)).binary).elf.header.e_type == "ET_DYN"
    with pytest.raises(gcnback.CompileError, match="needs a graphics triple"):
        GFX1100.compile(under("amdgcn-amd-amdhsa", shader))
    with pytest.raises(gcnback.Unsupported, match="under a graphics triple"):
        GFX1100.compile(under(PAL, kernel))
