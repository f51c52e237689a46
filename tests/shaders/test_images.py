"""Image intrinsics: against numpy, and in every variant against LLVM's code."""

import itertools
import re

import numpy as np
import pytest

import gcnback
from gcnback.sim import Buffer, Sampler, Texture
from tests.support.gpus import GFX900, GFX942, GFX1010, GFX1030, GFX1100_W64, GFX1200

LANES = np.arange(64)
IMAGE = "@llvm.amdgcn.image"
# The shape of each kind of texture, and the counts of its coordinates and of those with gradients.
DIMS = {
    "1d": ((8,), 1, 1),
    "2d": ((8, 8), 2, 2),
    "3d": ((4, 8, 8), 3, 3),
    "cube": ((6, 8, 8), 3, 2),
    "1darray": ((4, 8), 2, 1),
    "2darray": ((4, 8, 8), 3, 2),
    "2dmsaa": ((8, 8, 4), 3, 2),
    "2darraymsaa": ((4, 8, 8, 4), 4, 2),
}


@pytest.fixture(params=[GFX900, GFX1010, GFX1030, GFX1100_W64, GFX1200], ids=str)
def gpu(request):
    return request.param


def kernel(body, rows=0):
    """%x and %y are the lane's place in a square of eight. It has `rows` inputs, as %in0."""
    inputs = "".join(
        f"""%in{i}.at = getelementptr [64 x float], ptr addrspace(1) %in, i32 {i}, i32 %lane
        %in{i} = load float, ptr addrspace(1) %in{i}.at
        %half{i} = fptrunc float %in{i} to half
        """
        for i in range(rows)
    )
    return f"""define amdgpu_kernel void @k(
        ptr addrspace(1) %out, ptr addrspace(1) %in, <8 x i32> %t, <8 x i32> %u, <4 x i32> %s) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %x = and i32 %lane, 7
      %y = lshr i32 %lane, 3
      %z = and i32 %y, 3
      {inputs}{body}
      ret void
    }}"""


def output(value, type_="<4 x float>", row=0):
    """Into the 16 bytes of `out[row, lane]`."""
    return f"""
    %out{row} = getelementptr [64 x <4 x float>], ptr addrspace(1) %out, i32 {row}, i32 %lane
    store {type_} {value}, ptr addrspace(1) %out{row}
    """


def texels(dim, seed=0, channels=4):
    return np.random.default_rng(seed).random((*DIMS[dim][0], channels), np.float32)


def run(binary, texture, other=None, inputs=None, rows=1):
    out = np.zeros((rows, 64, 4), np.float32)
    inputs = np.zeros(1, np.float32) if inputs is None else inputs
    args = [out, inputs, texture, other or texture, Sampler("linear", "linear")]
    gcnback.sim.launch(binary, "k", (1,), (64,), args)
    return out


def mipmapped(dim):
    layers = DIMS[dim][0][:1] * (dim == "cube" or "array" in dim)
    shapes = [layers + tuple(n >> i for n in DIMS[dim][0][len(layers) :]) for i in range(3)]
    random = np.random.default_rng(1)
    return Texture([random.random((*shape, 4), np.float32) for shape in shapes], dim)


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("width", ["i32", "i16"])
def test_a_copy_in_every_dimension(gpu, dim, width):
    names = {"1darray": "xz", "2darraymsaa": "xyzz"}.get(dim, "xyz"[: DIMS[dim][1]])
    address = ", ".join(f"{width} %{name}.{width}" for name in names)
    body = "".join(
        f"%{n}.i16 = trunc i32 %{n} to i16\n%{n}.i32 = add i32 %{n}, 0\n" for n in "xyz"
    ) + (
        f"""%v = call <4 x float> {IMAGE}.load.{dim}(i32 15, {address}, <8 x i32> %t, i32 0, i32 0)
        call void {IMAGE}.store.{dim}(
            <4 x float> %v, i32 15, {address}, <8 x i32> %u, i32 0, i32 0)"""
    )
    given = texels(dim)
    copy, expected = np.zeros((2, *given.shape), np.float32)
    run(gpu.compile(kernel(body)).binary, Texture(given, dim), Texture(copy, dim))
    axes = {"2dmsaa": "yxz", "2darraymsaa": "zyxz"}.get(dim, names[::-1])
    places = tuple({"x": LANES % 8, "y": LANES // 8, "z": LANES // 8 % 4}[axis] for axis in axes)
    expected[places] = given[places]
    np.testing.assert_array_equal(copy, expected)


def sample_call(name, dim, coordinate="float", gradient="float", result="<4 x float>"):
    parts = name.split(".")
    kinds = [coordinate] * ("b" in parts) + ["float"] * ("c" in parts)
    kinds += [gradient] * (2 * DIMS[dim][2] * ("d" in parts))
    kinds += [coordinate] * (DIMS[dim][1] + ("l" in parts or "cl" in parts))
    operands = ["i32 257"] * ("o" in parts)
    operands += [f"{k} %{'in' if k == 'float' else k}{i}" for i, k in enumerate(kinds)]
    if "c" in parts:
        operands[("o" in parts) + ("b" in parts)] = "float 0.125"
    channels = 2 if parts[0] == "gather4" else 15
    return (
        f"call {result} {IMAGE}.{name}.{dim}(i32 {channels}, {', '.join(operands)}, "
        "<8 x i32> %t, <4 x i32> %s, i1 false, i32 0, i32 0)"
    )


def assert_as_llvm(gpu, dim, calls, type_="<4 x float>"):
    body = "".join(f"%v{i} = {c}{output(f'%v{i}', type_, i)}" for i, c in enumerate(calls))
    source = kernel(body, rows=12)
    inputs = np.random.default_rng(2).random((12, 64), np.float32) * 0.4 + 1
    inputs[::2] -= 1
    ours, theirs = (
        run(binary, mipmapped(dim), inputs=inputs, rows=len(calls)).view(np.uint32)
        for binary in (gpu.compile(source).binary, gpu.llc(source))
    )
    assert ours.any(axis=(1, 2)).all()
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dim", ["1d", "2d", "3d", "cube", "1darray", "2darray"])
def test_every_sample_gives_what_llvm_gives(gpu, dim):
    levels = ["", ".cl", ".b", ".b.cl", ".l", ".lz", ".d", ".d.cl"]
    names = ["sample" + "".join(p) for p in itertools.product(["", ".c"], levels, ["", ".o"])]
    if dim in ("2d", "cube", "2darray"):
        names += ["gather4" + "".join(p) for p in itertools.product(["", ".c"], levels[:6])]
    assert_as_llvm(gpu, dim, [sample_call(name, dim) for name in [*names, "getlod"]])


@pytest.mark.parametrize("dim", ["1d", "2d", "3d"])
def test_half_addresses_give_what_llvm_gives(gpu, dim):
    names = ["sample", "sample.c.b.cl.o", "sample.l", "sample.d", "sample.c.d.cl"]
    calls = [sample_call(name, dim, "half", "half") for name in names]
    if gpu != GFX900:
        calls += [sample_call("sample.d.cl", dim, "float", "half")]
        calls += [sample_call("sample.d.cl", dim, "half", "float")]
    assert_as_llvm(gpu, dim, calls)


def test_half_results_give_what_llvm_gives(gpu):
    calls = [sample_call(name, "2d", result="<4 x half>") for name in ("sample.l", "gather4.lz")]
    assert_as_llvm(gpu, "2d", calls, "<4 x half>")


@pytest.mark.parametrize("element", ["float", "half"])
@pytest.mark.parametrize(
    ("asked", "used", "kept"), [(15, [2], 4), (15, [0, 3], 9), (13, [1, 2], 12), (6, [0, 1], 6)]
)
def test_only_the_channels_that_are_used_are_read(gpu, element, asked, used, kept):
    body = f"""%v = call <4 x {element}> {IMAGE}.load.2d(
        i32 {asked}, i32 %x, i32 %y, <8 x i32> %t, i32 0, i32 0)"""
    for row, index in enumerate(used):
        body += f"\n%c{row} = extractelement <4 x {element}> %v, i32 {index}"
        body += output(f"%c{row}", element, row)
    result, given = gpu.compile(kernel(body)), texels("2d")
    dtype = np.float32 if element == "float" else np.float16
    found = run(result.binary, Texture(given), rows=len(used)).view(dtype)[..., 0]
    channels = [channel for channel in range(4) if kept >> channel & 1]
    np.testing.assert_allclose(found, given.reshape(64, 4).T[channels], atol=1e-3)
    assert f"dmask:{kept:#x}" in result.asm


@pytest.mark.parametrize("element", ["float", "half"])
def test_a_load_gives_its_status(gpu, element):
    pair = f"{{<4 x {element}>, i32}}"
    body = f"""%v = call {pair} {IMAGE}.load.2d(i32 15, i32 %x, i32 %y, <8 x i32> %t, i32 1, i32 0)
    %texel = extractvalue {pair} %v, 0
    %blue = extractelement <4 x {element}> %texel, i32 2
    %status = extractvalue {pair} %v, 1
    %flipped = xor i32 %status, 5"""
    body += output("%blue", element) + output("%flipped", "i32", 1)
    result, given = gpu.compile(kernel(body)), texels("2d")
    blue, status = run(result.binary, Texture(given), rows=2)
    dtype = np.float32 if element == "float" else np.float16
    np.testing.assert_allclose(blue.view(dtype)[:, 0], given[..., 2].ravel(), atol=1e-3)
    assert (status.view(np.uint32)[:, 0] == 5).all()
    assert re.search("dmask:0x4.* tfe", result.asm)


@pytest.mark.parametrize("level", [0, 1])
def test_mip_levels_and_sizes(gpu, level):
    tail = f"i32 {level}, <8 x i32> %t, i32 0, i32 0"
    body = f"""%v = call <4 x float> {IMAGE}.load.mip.2d(i32 15, i32 %z, i32 1, {tail})
    %size = call <2 x float> {IMAGE}.getresinfo.2d(i32 3, {tail})"""
    result = gpu.compile(kernel(body + output("%v") + output("%size", "<2 x float>", 1)))
    texture = mipmapped("2d")
    found, size = run(result.binary, texture, rows=2)
    np.testing.assert_array_equal(found, texture.levels[level][1, LANES // 8 % 4])
    assert (size.view(np.uint32)[:, :2] == 8 >> level).all()
    assert ("image_load_mip" in result.asm) == bool(level)


@pytest.mark.parametrize(
    ("name", "update"),
    [
        *(("add", np.add), ("umin", np.minimum), ("xor", np.bitwise_xor)),
        ("cmpswap", lambda old, lane: np.where(old == 3, lane, old)),
    ],
)
@pytest.mark.parametrize("is_used", [True, False])
def test_atomics(gpu, name, update, is_used):
    data = "i32 %lane, i32 3" if name == "cmpswap" else "i32 %lane"
    body = f"""%old = call i32 {IMAGE}.atomic.{name}.2d(
        {data}, i32 %x, i32 %y, <8 x i32> %t, i32 0, i32 0)"""
    old = (LANES * 7 % 10).astype(np.uint32)
    memory = old.reshape(8, 8, 1).copy()
    found = run(gpu.compile(kernel(body + output("%old", "i32") * is_used)).binary, Texture(memory))
    np.testing.assert_array_equal(memory.ravel(), update(old, LANES))
    np.testing.assert_array_equal(found.view(np.uint32)[0, :, 0], old * is_used)


def test_a_divergent_descriptor_keeps_the_derivatives_of_the_quad(gpu):
    call = sample_call("sample", "2d")
    body = f"""%is_odd = trunc i32 %lane to i1
    %picked = select i1 %is_odd, <8 x i32> %u, <8 x i32> %t
    %v = {call.replace("%t", "%picked")}{output("%v")}"""
    binary, plain = (gpu.compile(kernel(b, 2)).binary for b in (body, f"%v = {call}{output('%v')}"))
    inputs = np.random.default_rng(3).random((2, 64), np.float32) * 0.4
    even = mipmapped("2d")
    odd = Texture([1 - level for level in even.levels])
    expected = np.where(LANES[:, None] % 2, *(run(plain, t, inputs=inputs) for t in (odd, even)))
    np.testing.assert_array_equal(run(binary, even, odd, inputs), expected)


def test_a_sample_with_no_result_is_kept():
    call = sample_call("sample.lz", "2d", result="void").replace(".2d", ".2d.nortn")
    assert "image_sample_lz" in GFX1200.compile(kernel(call, 2)).asm


def test_scattered_addresses_need_no_copies():
    body = f"""%v = call <4 x float> {IMAGE}.load.3d(
        i32 15, i32 %x, i32 %lane, i32 %x, <8 x i32> %t, i32 0, i32 0){output("%v")}"""
    assert re.search(r"image_load v\S+, \[(v\d+), v\d+, \1\]", GFX1030.compile(kernel(body)).asm)


@pytest.mark.parametrize(
    ("gpu", "call", "message"),
    [
        (GFX942, sample_call("sample", "2d"), "gfx942 lacks the intrinsic 'llvm.amdgcn.image.sam"),
        (GFX900, sample_call("sample.d", "2d", gradient="half"), "gfx900 lacks"),
        (GFX1200, sample_call("gather4.l.o", "2d"), "gfx1200 lacks"),
        (GFX1030, sample_call("gather4", "3d"), "is unknown"),
        (GFX1030, sample_call("sample", "2d", result="<2 x float>"), "does not return"),
        (GFX1030, sample_call("sample", "2d").replace("float %in1", "half %half1"), "operand 3"),
        (GFX1030, sample_call("gather4", "2d").replace("i32 2,", "i32 3,"), "one bit"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_call_is_refused(gpu, call, message):
    with pytest.raises(gcnback.CompileError, match=message):
        gpu.compile(kernel(f"%v = {call}", rows=6))


def test_helper_lanes_load_and_sample_but_do_not_store(gpu):
    load = "call float @llvm.amdgcn.s.buffer.load.f32(<4 x i32> %b"
    store = "call void @llvm.amdgcn.raw.buffer.store.f32(float"
    source = f"""define amdgpu_ps void @main(
        <8 x i32> inreg %t, <4 x i32> inreg %s, <4 x i32> inreg %b, <4 x i32> inreg %o, i32 %n) {{
      %at = shl i32 %n, 3
      {store} 0.0, <4 x i32> %o, i32 %at, i32 0, i32 0)
      %first = {load}, i32 %at, i32 0)
      {store} %first, <4 x i32> %o, i32 %at, i32 0, i32 0)
      %next = or i32 %at, 4
      %u = {load}, i32 %next, i32 0)
      %v = call float {IMAGE}.sample.1d(
          i32 1, float %u, <8 x i32> %t, <4 x i32> %s, i1 false, i32 0, i32 0)
      {store} %v, <4 x i32> %o, i32 %next, i32 0, i32 0)
      ret void
    }}"""
    binary = gcnback.compile(source, gpu.processor, gpu.features, triple="amdgcn--").binary
    lanes, inputs = LANES[:32].astype(np.uint32), np.random.default_rng(4).random(64, np.float32)

    def shade(coverage):
        out = np.zeros((32, 2), np.float32)
        sgprs = [mipmapped("1d"), Sampler("linear", "linear"), Buffer(inputs), Buffer(out)]
        arguments = [lanes], coverage, gpu.wave_size
        gcnback.sim.shade(binary, "main", *arguments, sgprs=sgprs, needs_export=False)
        return out

    is_first = lanes % 4 == 0
    np.testing.assert_array_equal(shade(is_first), shade(lanes < 32) * is_first[:, None])
