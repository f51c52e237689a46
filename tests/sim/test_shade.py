"""LLVM's code for shaders on the simulator, against numpy; and what `shade` refuses."""

import functools
import runpy
from pathlib import Path

import numpy as np
import pytest

import gcnback
from gcnback import sim
from tests.support import GFX900, GFX1030, GFX1100, GFX1100_W64, GFX1200, run_tool
from tests.support.machine_code import encodings, section

PAL, MESA, BARE = "amdgcn-amd-amdpal", "amdgcn-mesa-mesa3d", "amdgcn--"
IMAGE = "<8 x i32> inreg %t, <4 x i32> inreg %s"
SAMPLER = "<8 x i32> %t, <4 x i32> %s, i1 false, i32 0, i32 0"
TEXTURE = "<8 x i32> %t, i32 0, i32 0"
XYZ = "float %x, float %y, float %z"
EXPORT = """
    %r0 = extractelement <4 x float> %r, i32 0
    %r1 = extractelement <4 x float> %r, i32 1
    %r2 = extractelement <4 x float> %r, i32 2
    %r3 = extractelement <4 x float> %r, i32 3
    call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r0, float %r1, float %r2, float %r3,
                                   i1 true, i1 true)
"""
PIXELS = 72  # more than a wave, and no whole number of them
LANE = np.arange(PIXELS, dtype=np.int32)
RANDOM = np.random.default_rng(3).random((4, PIXELS), np.float32)


@pytest.fixture(params=[GFX900, GFX1030, GFX1100_W64, GFX1200], ids=str)
def gpu(request):
    return request.param


@functools.cache
def llc(gpu, source, triple=PAL):
    target = f"-mtriple={triple}", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    return run_tool("llc", *target, "-filetype=obj", stdin=source)


def pixel_shader(parameters, body, end=EXPORT):
    """Its body leaves a colour in %r. No input moves down."""
    return f"""define amdgpu_ps void @main({parameters}) "InitialPSInputAddr"="255" {{
        {body}
        {end}
        ret void
    }}"""


def shade(gpu, source, vgprs=(), triple=PAL, **options):
    return sim.shade(llc(gpu, source, triple), "main", vgprs, wave_size=gpu.wave_size, **options)


def colours(gpu, parameters, call, vgprs, sgprs, **options):
    source = pixel_shader(parameters, f"%r = call <4 x float> @llvm.amdgcn.{call}")
    return shade(gpu, source, vgprs, sgprs=sgprs, **options).exports["mrt0"]


def texels(*shape):
    return np.random.default_rng(len(shape)).random((*shape, 4), np.float32)


def numbered_levels(size=16):
    """Each texel holds the number of its level."""
    sizes = [size >> level for level in range(size.bit_length())]
    return sim.Texture([np.full((n, n, 4), level, np.float32) for level, n in enumerate(sizes)])


def quad_coordinates(levels, size=16):
    """Each quad's pixels are as far apart as the texels of its level."""
    step = np.exp2(levels[LANE // 4]).astype(np.float32) / size
    return [(LANE % 2 * step).astype(np.float32), (LANE // 2 % 2 * step).astype(np.float32)]


@pytest.mark.parametrize("triple", [PAL, MESA, BARE])
def test_arguments_scratch_and_the_final_mask(gpu, triple):
    body = """
        %stack = alloca [8 x float], addrspace(5)
        %slot = getelementptr float, ptr addrspace(5) %stack, i32 %i
        store volatile float %x, ptr addrspace(5) %slot
        %back = load volatile float, ptr addrspace(5) %slot
        %keep = fcmp ogt float %back, %limit
        call void @llvm.amdgcn.kill(i1 %keep)
        %r = insertelement <4 x float> zeroinitializer, float %back, i32 1
    """
    source = pixel_shader("i32 inreg %table, float inreg %limit, float %x, i32 %i", body)
    covered, x = LANE % 5 != 0, RANDOM[0]
    sgprs = [None, np.float32(0.5)]
    shaded = shade(gpu, source, [x, LANE % 8], triple, coverage=covered, sgprs=sgprs)
    assert np.array_equal(shaded.alive, covered & (x > 0.5))
    assert np.array_equal(shaded.exports["mrt0"][shaded.alive, 1], x[shaded.alive])
    assert np.isnan(shaded.exports["mrt0"][~shaded.alive]).all()


def test_a_missing_final_export_is_an_error(gpu):
    source = pixel_shader("<4 x float> %r", "", EXPORT.replace("i1 true, i1", "i1 false, i1"))
    with pytest.raises(sim.SimulationError, match="without an export that has `done`"):
        shade(gpu, source, list(RANDOM))
    assert shade(gpu, source, list(RANDOM), needs_export=False).alive.all()


def test_interpolation(gpu):
    body = """
        %p = call float @llvm.amdgcn.lds.param.load(i32 2, i32 1, i32 %m)
        %h = call float @llvm.amdgcn.interp.inreg.p10(float %p, float %i, float %p)
        %v = call float @llvm.amdgcn.interp.inreg.p2(float %p, float %j, float %h)
    """
    if gpu in (GFX900, GFX1030):
        body = """
            %h = call float @llvm.amdgcn.interp.p1(float %i, i32 2, i32 1, i32 %m)
            %v = call float @llvm.amdgcn.interp.p2(float %h, float %j, i32 2, i32 1, i32 %m)
        """
    body += "%r = insertelement <4 x float> zeroinitializer, float %v, i32 0"
    source = pixel_shader("i32 inreg %m, float %i, float %j", body)
    (i, j), vertices, covered = RANDOM[:2], texels(PIXELS // 4, 2, 3), LANE % 4 == 3
    run = functools.partial(shade, gpu, source, [i, j], coverage=covered, primitive_mask=9)
    a, b, c = vertices[LANE // 4, 1, :, 2].T
    found = run(sgprs=[9], attributes=vertices).exports["mrt0"][:, 0]
    assert np.allclose(found[covered], (a * (1 - i - j) + b * i + c * j)[covered], atol=1e-6)
    with pytest.raises(sim.SimulationError, match="not the primitive mask"):
        run(sgprs=[8], attributes=vertices)
    with pytest.raises(sim.SimulationError, match="attribute 1 is beyond the 1"):
        run(sgprs=[9], attributes=vertices[0, :1])


def test_derivatives_come_from_helper_lanes(gpu):
    body = f"""
        %u = fmul float %x, 2.0
        %v = fmul float %y, 2.0
        %r = call <4 x float> @llvm.amdgcn.image.sample.2d(i32 15, float %u, float %v, {SAMPLER})
    """
    binary = llc(gpu, pixel_shader(f"{IMAGE}, float %x, float %y", body))
    levels, covered = np.arange(PIXELS // 4) % 7 / 2, LANE % 4 == 0
    inputs = [axis / 2 for axis in quad_coordinates(levels)]
    sgprs = [numbered_levels(), sim.Sampler("linear", "linear")]

    def levels_in(code):
        shaded = sim.shade(code, "main", inputs, covered, gpu.wave_size, sgprs=sgprs)
        return shaded.exports["mrt0"][covered, 0]

    assert np.allclose(levels_in(binary), levels, atol=1e-5)
    size, exec_name = ("b64", "exec") if gpu.wave_size == 64 else ("b32", "exec_lo")
    wqm, nop = encodings(gpu, [f"s_wqm_{size} {exec_name}, {exec_name}", "s_nop 0"])
    assert wqm in binary
    assert not np.allclose(levels_in(binary.replace(wqm, nop)), levels, atol=0.1)


def test_explicit_levels_gradients_and_biases(gpu):
    sgprs = [numbered_levels(), sim.Sampler(mip_filter="linear")]
    lod, (x, y) = 4 * RANDOM[0], quad_coordinates(np.ones(PIXELS // 4))

    def level(call, z):
        call = f"image.sample.{call}, {SAMPLER})"
        return colours(gpu, f"{IMAGE}, {XYZ}", call, [x, y, z], sgprs)[:, 0]

    assert np.allclose(level(f"l.2d(i32 15, {XYZ}", lod), lod)
    assert np.allclose(level("b.2d(i32 15, float %z, float %x, float %y", lod - 1), lod, atol=1e-5)
    assert np.allclose(level(f"cl.2d(i32 15, {XYZ}", lod), np.maximum(lod, 1))
    gradients = "d.2d(i32 15, float 0.0, float 0.0, float 0.0, float %z, float %x, float %y"
    assert np.allclose(level(gradients, np.exp2(lod) / 16), lod, atol=1e-5)


@pytest.mark.parametrize(
    ("wrap", "mode"),
    [("repeat", "wrap"), ("mirror", "symmetric"), ("clamp", "edge"), ("border", "constant")],
)
def test_bilinear_filtering_wraps(wrap, mode):
    image, (x, y) = texels(4, 8), 3 * RANDOM[:2] - 1
    call = f"image.sample.lz.2d(i32 15, float %x, float %y, {SAMPLER})"
    sgprs = [sim.Texture(image), sim.Sampler("linear", wrap=wrap)]
    found = colours(GFX1100, f"{IMAGE}, float %x, float %y", call, [x, y], sgprs)
    padded = np.pad(image, ((16, 16), (16, 16), (0, 0)), mode)
    (s, i), (t, j) = np.modf(8.0 * x + 15.5), np.modf(4.0 * y + 15.5)
    expected = sum(
        padded[j.astype(int) + down, i.astype(int) + right] * (across * along)[:, None]
        for right, across in enumerate([1 - s, s])
        for down, along in enumerate([1 - t, t])
    )
    assert np.allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["3d", "2darray", "cube"])
def test_the_third_coordinate(gpu, kind):
    image, (x, y, z) = texels(12, 4, 4), RANDOM[:3]
    layer = (12 * z).astype(int)
    inputs = {
        "3d": [x, y, z],
        "2darray": [x, y, np.float32(layer)],
        "cube": [x + 1, y + 1, np.float32(layer % 6 + layer // 6 * 8)],
    }
    call = f"image.sample.lz.{kind}(i32 15, {XYZ}, {SAMPLER})"
    sgprs = [sim.Texture(image, kind), sim.Sampler()]
    found = colours(gpu, f"{IMAGE}, {XYZ}", call, inputs[kind], sgprs)
    assert np.array_equal(found, image[layer, (4 * y).astype(int), (4 * x).astype(int)])


def test_gathers_with_offsets_and_comparisons(gpu):
    image, i, j, z = texels(8, 8), LANE % 5, LANE % 4 + 2, RANDOM[0]
    inputs = [np.float32((i + 1) / 8), np.float32((j + 1) / 8), z]
    sgprs = [sim.Texture(image), sim.Sampler(compare="less")]
    corners = np.stack([image[j + b, i + a] for a, b in ((0, 1), (1, 1), (1, 0), (0, 0))], axis=1)
    call = f"image.gather4.c.lz.2d(i32 1, float %z, float %x, float %y, {SAMPLER})"
    found = colours(gpu, f"{IMAGE}, {XYZ}", call, inputs, sgprs)
    assert np.array_equal(found, z[:, None] < corners[..., 0])
    call = f"image.gather4.lz.o.2d(i32 4, i32 {0x3F02}, float %x, float %y, {SAMPLER})"
    inputs = [inputs[0] - 2 / 8, inputs[1] + 1 / 8, z]
    assert np.array_equal(colours(gpu, f"{IMAGE}, {XYZ}", call, inputs, sgprs), corners[..., 2])


def test_loads_and_size_queries(gpu):
    levels = [(255 * texels(8 >> n, 4 >> n)).astype(np.uint8) for n in range(2)]
    parameters, sgprs = "<8 x i32> inreg %t, i32 %x, i32 %y", [sim.Texture(levels)]
    x, y = LANE % 3, LANE % 4
    call = f"image.load.mip.2d(i32 15, i32 %x, i32 %y, i32 1, {TEXTURE})"
    expected = np.pad(levels[1] / 255, ((0, 0), (0, 1), (0, 0)))[y, x]
    assert np.allclose(colours(gpu, parameters, call, [x, y], sgprs), expected)
    call = f"image.getresinfo.2d(i32 15, i32 %x, {TEXTURE})"
    sizes = colours(gpu, parameters, call, [LANE % 2], sgprs).view(np.uint32)
    assert sizes[:2, [0, 1, 3]].tolist() == [[4, 8, 2], [2, 4, 2]]


def test_16_bit_addresses_and_data(gpu):
    body = f"""
        %u = fptrunc float %x to half
        %v = fptrunc float %y to half
        %h = call <4 x half> @llvm.amdgcn.image.sample.lz.2d(i32 15, half %u, half %v, {SAMPLER})
        %r = fpext <4 x half> %h to <4 x float>
    """
    image, x, y = texels(4, 8), LANE % 8, LANE % 3
    inputs, sgprs = [np.float32(x / 8), np.float32(y / 4)], [sim.Texture(image), sim.Sampler()]
    shaded = shade(gpu, pixel_shader(f"{IMAGE}, float %x, float %y", body), inputs, sgprs=sgprs)
    assert np.array_equal(shaded.exports["mrt0"], image[y, x].astype(np.float16))


def test_stores_and_atomics_skip_uncovered_pixels(gpu):
    body = f"""
        %n = call i32 @llvm.amdgcn.image.atomic.add.2d(
            i32 2, i32 1, i32 0, <8 x i32> %u, i32 0, i32 0)
        %f = uitofp i32 %n to float
        %r = insertelement <4 x float> splat (float 0.25), float %f, i32 0
        call void @llvm.amdgcn.image.store.1d(<4 x float> %r, i32 15, i32 %x, {TEXTURE})
    """
    stored, counter = np.zeros((PIXELS, 4), np.float16), np.zeros((1, 2, 1), np.uint32)
    source = pixel_shader("<8 x i32> inreg %t, <8 x i32> inreg %u, i32 %x", body)
    covered, sgprs = LANE % 3 == 0, [sim.Texture(stored, "1d"), sim.Texture(counter)]
    shade(gpu, source, [LANE], coverage=covered, sgprs=sgprs)
    assert counter.ravel().tolist() == [0, 2 * covered.sum()]
    assert stored[covered].tolist() == [[2 * n, 0.25, 0.25, 0.25] for n in range(covered.sum())]
    assert not stored[~covered].any()


def test_format_buffers_through_a_32_bit_table(gpu):
    body = """
        %b = load <4 x i32>, ptr addrspace(6) %table
        %r = call <4 x float> @llvm.amdgcn.struct.buffer.load.format(
            <4 x i32> %b, i32 %i, i32 0, i32 0, i32 0)
    """
    records = np.arange(-60, 60, dtype=np.int16).reshape(-1, 2) * 500
    table = sim.Table([sim.Buffer(records, 4, "rg16_snorm")], bits=32)
    source = pixel_shader("ptr addrspace(6) inreg %table, i32 %i", body)
    found = shade(gpu, source, [LANE], sgprs=[table]).exports["mrt0"]
    assert np.allclose(found[:, :2], np.pad(records / 32767, ((0, 12), (0, 0))))
    assert (found[:60, 2:] == [0, 1]).all()


@pytest.mark.parametrize(
    ("gpu", "code"), [(GFX900, 9 | 0 << 4), (GFX1030, 50), (GFX1100, 36), (GFX1200, 36)], ids=str
)
def test_typed_buffers_number_their_formats_by_generation(gpu, code):
    call = f"raw.tbuffer.load(<4 x i32> %b, i32 %at, i32 0, i32 {code}, i32 0)"
    source = pixel_shader(
        "<4 x i32> inreg %b, i32 %at", f"%r = call <4 x float> @llvm.amdgcn.{call}"
    )
    sgprs = [sim.Buffer(np.uint32([1023 | 341 << 20 | 2 << 30]))]
    found = shade(gpu, source, [np.int32(0)], sgprs=sgprs).exports["mrt0"]
    assert np.allclose(found, [1, 0, 1 / 3, 2 / 3])


def test_pairs_of_halves_are_unpacked(gpu):
    end = (
        "call void @llvm.amdgcn.exp.compr(i32 1, i32 15, <2 x half> %a, <2 x half> %b, i1 1, i1 1)"
    )
    if gpu not in (GFX900, GFX1030):
        end = """%f = bitcast <2 x half> %a to float
            %g = bitcast <2 x half> %b to float
            call void @llvm.amdgcn.exp(i32 1, i32 3, float %f, float %g, float 0.0, float 0.0,
                                       i1 true, i1 true)"""
    halves = np.ascontiguousarray(RANDOM.T, np.float16)
    source = pixel_shader("<2 x half> %a, <2 x half> %b", "", end)
    shaded = shade(gpu, source, list(halves.view(np.uint32).T), packed=["mrt1"])
    assert np.array_equal(shaded.exports["mrt1"], halves)


def test_other_stages_send_messages_and_return_values(gpu):
    message = 4 if gpu == GFX900 else 9
    source = f"""define amdgpu_gs {{i32, float}} @main(i32 inreg %n, float %x) {{
        call void @llvm.amdgcn.s.sendmsg(i32 {message}, i32 %n)
        call void @llvm.amdgcn.exp(i32 12, i32 1, float %x, float poison, float poison,
                                   float poison, i1 true, i1 false)
        %m = add i32 %n, 1
        %y = fmul float %x, 2.0
        %first = insertvalue {{i32, float}} poison, i32 %m, 0
        %both = insertvalue {{i32, float}} %first, float %y, 1
        ret {{i32, float}} %both
    }}"""
    shaded = shade(gpu, source, [RANDOM[0]], BARE, sgprs=[41], returns=True)
    waves = -(-PIXELS // gpu.wave_size)
    assert shaded.messages == [(wave, message, 41) for wave in range(waves)]
    assert np.array_equal(shaded.exports["pos0"][:, 0], RANDOM[0])
    assert np.array_equal(shaded.vgprs[0].view(np.float32), 2 * RANDOM[0])
    assert shaded.sgprs[:, 0].tolist() == [42] * waves


PAL_3 = """
!amdgpu.pal.metadata.msgpack = !{!0}
!0 = !{!"\\81\\AEamdpal.version\\92\\03\\00"}
"""


@pytest.mark.parametrize(("triple", "metadata"), [(MESA, ""), (PAL, PAL_3)], ids=["mesa", "pal3"])
def test_a_compute_shaders_waves_share_lds_and_constants(gpu, triple, metadata):
    source = """
        @shared = external addrspace(3) global [72 x i32]
        @factors = internal addrspace(4) constant [2 x i32] [i32 3, i32 5]
        define amdgpu_cs void @main(ptr addrspace(1) inreg %out, i32 %lane) {
            %parity = and i32 %lane, 1
            %at = getelementptr i32, ptr addrspace(4) @factors, i32 %parity
            %factor = load i32, ptr addrspace(4) %at
            %value = mul i32 %lane, %factor
            %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
            store i32 %value, ptr addrspace(3) %mine
            fence syncscope("workgroup") release
            call void @llvm.amdgcn.s.barrier()
            fence syncscope("workgroup") acquire
            %mirror = sub i32 71, %lane
            %other = getelementptr i32, ptr addrspace(3) @shared, i32 %mirror
            %found = load i32, ptr addrspace(3) %other
            %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane
            store i32 %found, ptr addrspace(1) %own
            ret void
        }"""
    out = np.zeros(PIXELS, np.int32)
    shade(gpu, source + metadata, [LANE], triple, sgprs=[out], workgroup_size=128)
    assert np.array_equal(out[::-1], LANE * (3 + LANE % 2 * 2))


# For gfx900 LLVM picks v_interp_p2_legacy_f16, which the instruction tables lack.
@pytest.mark.parametrize("gpu", [GFX1030, GFX1100_W64, GFX1200], ids=str)
def test_16_bit_attributes(gpu):
    body = """
        %p = call float @llvm.amdgcn.lds.param.load(i32 3, i32 0, i32 0)
        %h = call float @llvm.amdgcn.interp.inreg.p10.f16(float %p, float %i, float %p, i1 true)
        %v = call half @llvm.amdgcn.interp.inreg.p2.f16(float %p, float %j, float %h, i1 true)
    """
    if gpu == GFX1030:
        body = """
            %h = call float @llvm.amdgcn.interp.p1.f16(float %i, i32 3, i32 0, i1 true, i32 0)
            %v = call half @llvm.amdgcn.interp.p2.f16(float %h, float %j, i32 3, i32 0, i1 1, i32 0)
        """
    body += "%f = fpext half %v to float\n%r = insertelement <4 x float> poison, float %f, i32 0"
    (i, j), vertices = RANDOM[:2], np.arange(24, dtype=np.float16).reshape(1, 3, 4, 2)
    shaded = shade(gpu, pixel_shader("float %i, float %j", body), [i, j], attributes=vertices)
    assert np.allclose(shaded.exports["mrt0"][:, 0], 7 + 8 * i + 16 * j, rtol=1e-3)


def test_samples_of_a_pixel_and_the_level_of_a_quad(gpu):
    image, x, sample = texels(2, 3, 4), LANE % 3, LANE % 4
    call = f"image.load.2dmsaa(i32 15, i32 %x, i32 1, i32 %n, {TEXTURE})"
    sgprs = [sim.Texture(image, "2dmsaa")]
    found = colours(gpu, "<8 x i32> inreg %t, i32 %x, i32 %n", call, [x, sample], sgprs)
    assert np.array_equal(found, image[1, x, sample])
    levels, sgprs = np.arange(PIXELS // 4) - 3.0, [numbered_levels(), sim.Sampler()]
    call = f"image.getlod.2d(i32 15, float %x, float %y, {SAMPLER})"
    found = colours(gpu, f"{IMAGE}, float %x, float %y", call, quad_coordinates(levels), sgprs)
    assert np.allclose(found[::4, :2].T, [levels.clip(0, 4), levels])


def test_an_export_reads_its_registers_late(gpu):
    later = """%y = call float asm sideeffect "v_mov_b32 $0, 1.0", "={v0}"()"""
    source = pixel_shader("<4 x float> %r", "", EXPORT + later)
    wait = "s_wait_expcnt 0" if gpu == GFX1200 else "s_waitcnt expcnt(0)"
    assert np.array_equal(shade(gpu, source, list(RANDOM)).exports["mrt0"], RANDOM.T)
    binary = llc(gpu, source).replace(*encodings(gpu, [wait, "s_nop 0"]))
    with pytest.raises(sim.SimulationError, match="v0 is overwritten before the export"):
        sim.shade(binary, wave_size=gpu.wave_size)


SAMPLING = pixel_shader(
    f"{IMAGE}, float %x, float %y",
    f"%r = call <4 x float> @llvm.amdgcn.image.sample.2d(i32 15, float %x, float %y, {SAMPLER})",
)


def test_a_sample_must_be_waited_for(gpu):
    wait = "s_wait_samplecnt 0" if gpu == GFX1200 else "s_waitcnt vmcnt(0)"
    binary = llc(gpu, SAMPLING).replace(*encodings(gpu, [wait, "s_nop 0"]))
    sgprs = [numbered_levels(), sim.Sampler()]
    with pytest.raises(sim.SimulationError, match="needs (samplecnt|vmcnt)"):
        sim.shade(binary, wave_size=gpu.wave_size, sgprs=sgprs)


def test_wild_descriptors_and_coordinates_stay_inside_the_textures():
    wild = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-40, 0, 2**31] * 4)
    sampler = sim.Sampler("linear", "linear", "mirror")
    found = shade(GFX1100, SAMPLING, [wild, np.roll(wild, 3)], sgprs=[numbered_levels(), sampler])
    assert ((found.exports["mrt0"] >= 0) & (found.exports["mrt0"] <= 4)).all()
    with pytest.raises(sim.SimulationError, match="not the descriptor of a Texture"):
        shade(GFX1100, SAMPLING, sgprs=[b"\xff" * 32, sampler])
    with pytest.raises(sim.SimulationError, match="not the descriptor of a Sampler"):
        shade(GFX1100, SAMPLING, sgprs=[numbered_levels()])


def test_random_instructions_give_an_error_or_a_result(gpu):
    """Each has the top bits of a format of memory, images, exports or packed arithmetic."""
    binary, random = llc(gpu, SAMPLING, BARE), np.random.default_rng(11)
    start = binary.index(section(binary, ".text"))
    resources = [numbered_levels(), sim.Sampler(), sim.Buffer(texels(4), 16, "rgba32_float")]
    end = b"".join(encodings(gpu, ["s_nop 0", "s_endpgm"]))
    options = {"sgprs": resources, "attributes": texels(2, 3), "needs_export": False}
    outcomes = set()
    for _ in range(150):
        words = np.bitwise_and.reduce(random.integers(1 << 32, size=(2, 2), dtype=np.uint32))
        words[0] = words[0] % (1 << 26) | random.integers(0x30, 0x40) << 26
        words[1] &= 0xE063030F  # the first registers, which hold the resources
        code = binary[:start] + words.tobytes() + end + binary[start + 16 :]
        try:
            sim.shade(code, wave_size=gpu.wave_size, **options)
            outcomes.add(None)
        except sim.SimulationError as error:
            outcomes.add(type(error))
    assert outcomes == {None, sim.SimulationError}


def test_a_damaged_object_gives_an_error_or_a_result():
    binary, random = llc(GFX1100, SAMPLING, MESA), np.random.default_rng(5)
    outcomes = set()
    for _ in range(300):
        damaged = np.frombuffer(binary, np.uint8).copy()
        damaged[random.integers(len(binary), size=3)] = random.integers(256, size=3)
        try:
            sgprs = [numbered_levels(), sim.Sampler()]
            sim.shade(damaged.tobytes(), wave_size=32, sgprs=sgprs, step_limit=1000)
            outcomes.add(None)
        except (ValueError, sim.SimulationError) as error:
            outcomes.add(type(error))
    assert outcomes == {None, ValueError, sim.SimulationError}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shader": "other"}, "no shader 'other'"),
        ({"wave_size": 16}, "32 or 64"),
        ({"vgprs": [np.zeros(4)]}, "32 or 16 bits, not float64"),
        ({"vgprs": [RANDOM[0]], "coverage": [True] * 4}, r"shape \(72,\), for 4 pixels"),
        ({"attributes": np.zeros((3, 4))}, "attributes must have the shape"),
        ({"sgprs": [0.5]}, "pass a numpy scalar"),
        ({"sgprs": [0] * 200}, "number of SGPRs"),
        ({"sgprs": [sim.Texture(np.zeros((4, 4), np.float32))]}, "height, width, channels"),
        ({"sgprs": [sim.Texture(np.zeros((4, 4, 3), np.uint8))]}, "which no format has"),
        ({"sgprs": [sim.Texture([texels(4, 4), texels(4, 4)])]}, r"level 1 .* \(2, 2, 4\)"),
        ({"sgprs": [sim.Sampler(wrap="tile")]}, "wrap must be one of"),
        ({"sgprs": [sim.Buffer(LANE, format="r8_float")]}, "no buffers of this format"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sim.shade(llc(GFX1100, SAMPLING), **options)


def test_the_example_renders_as_llvms_code_does():
    path = Path(__file__).parents[2] / "examples" / "foliage.py"
    render, source = runpy.run_path(str(path))["render"], path.with_suffix(".ll")
    picture = render(gcnback.compile(source, "gfx1100").binary)
    assert np.array_equal(picture, render(llc(GFX1100, source.read_text())))
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 1000
