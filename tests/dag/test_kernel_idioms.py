"""What tinygrad's and Triton's kernels need: pairs, dot products, descriptors and shuffles."""

import re

import numpy as np
import pytest

from gcnback.sim import Buffer
from tests.support import GFX942, GFX1100
from tests.support.buffers import LANES, RAW, RESOURCE, kernel, results, words

GLOBAL = "ptr addrspace(1)"


def loaded(name, type_, count):
    """%name0 and so on, from the lane's vector in %name."""
    vector = f"<{count} x {type_}>"
    return (
        "\n".join(
            [
                f"%{name}.at = getelementptr {vector}, {GLOBAL} %{name}, i32 %lane",
                f"%{name}.all = load {vector}, {GLOBAL} %{name}.at",
                *(
                    f"%{name}{i} = extractelement {vector} %{name}.all, i32 {i}"
                    for i in range(count)
                ),
            ]
        )
        + "\n"
    )


def each(count, text):
    return "".join(text.format(i=i, next=i + 1) + "\n" for i in range(count))


STEPS = {
    "%n{i} = uitofp i32 %lane to float\n%t{i} = fsub float %a{i}, %n{i}": (
        lambda a, b, s: a - LANES[:, None]
    ),
    "%t{i} = fsub float %a{i}, %b{i}": lambda a, b, s: a - b,
    "%t{i} = fsub float %b0, %a{i}": lambda a, b, s: b[:, :1] - a,
    "%t{i} = fsub float %a{i}, %b3": lambda a, b, s: a - b[:, 3:],
    "%t{i} = fsub float %s, %a{i}": lambda a, b, s: s - a,
    "%t{i} = fmul float %a{i}, -2.5": lambda a, b, s: a * -2.5,
    "%t{i} = fadd float %a{i}, 4.0": lambda a, b, s: a + 4,
    "%n{i} = fneg float %b{i}\n%t{i} = fsub float %a{i}, %n{i}": lambda a, b, s: a + b,
    "%n{i} = fneg float %a{i}\n"
    "%t{i} = call float @llvm.fma.f32(float %n{i}, float %b{i}, float %s)": (
        lambda a, b, s: s - a * b
    ),
}


@pytest.mark.parametrize("step", STEPS)
def test_arithmetic_that_ends_in_a_reduction_is_packed(step):
    body = loaded("a", "float", 4) + loaded("b", "float", 4) + each(4, step)
    body += each(4, "%q{i} = fmul float %t{i}, %t{i}\n%u{i} = fadd float %q{i}, %t{i}")
    body += "%k0 = add i32 0, 0\n" + each(
        4,
        "%w{i} = fptosi float %u{i} to i32\n%m{i} = mul i32 %k{i}, 1000003\n"
        "%k{next} = add i32 %m{i}, %w{i}",
    )
    source = kernel(f"{GLOBAL} %a, {GLOBAL} %b, float %s", body + "%r = add i32 %k4, 0")
    a, b = np.random.default_rng(0).integers(-30, 30, (2, 64, 4)).astype(np.float32)
    t = STEPS[step](a, b, 7)
    expected = (t * t + t).astype(np.int64) @ np.array([1000003**i % 2**32 for i in (3, 2, 1, 0)])
    assert (results(GFX942, source, a, b, np.float32(7)) == expected.astype(np.uint32)).all()
    assert sum(n for name, n in GFX942.mnemonics(source).items() if "v_pk_" in name) >= 4


@pytest.mark.parametrize(
    "order", [(0, 1, 2, 3, 4, 5, 6), (3, 1, 0, 2, 7, 4, 4), (5, 0, 7, 2, 1, 1, 6)]
)
@pytest.mark.parametrize("extensions", ["sext sext", "zext zext", "sext zext", "zext sext"])
def test_products_of_bytes(every_gpu, order, extensions):
    left, right = extensions.split()
    body = loaded("a", "i8", 8) + loaded("b", "i8", 8) + "%s0 = add i32 %lane, 5\n"
    for i, j in enumerate(order):
        body += f"""%x{i} = {left} i8 %a{i} to i32
        %y{i} = {right} i8 %b{j} to i32
        %p{i} = mul i32 %x{i}, %y{i}
        %s{i + 1} = add i32 %s{i}, %p{i}\n"""
    source = kernel(f"{GLOBAL} %a, {GLOBAL} %b", body + "%r = add i32 %s7, 0")
    a, b = words(256).view(np.uint8).reshape(2, 64, 8)
    x, y = (
        (v.view(np.int8) if how == "sext" else v).astype(np.int64)
        for v, how in ((a, left), (b, right))
    )
    expected = (x[:, :7] * y[:, order]).sum(1) + LANES + 5
    assert (results(every_gpu, source, a, b) == expected.astype(np.uint32)).all()
    if every_gpu.processor == "gfx1100" or (every_gpu.processor == "gfx942" and left == right):
        assert "v_dot4" in every_gpu.compile(source).asm


@pytest.mark.parametrize("bits", [8, 16])
def test_a_load_extends_its_own_sign(every_gpu, bits):
    source = kernel(
        f"{GLOBAL} %a",
        f"""%p = getelementptr i{bits}, {GLOBAL} %a, i32 %lane
        %v = load i{bits}, {GLOBAL} %p
        %r = sext i{bits} %v to i32""",
    )
    a = words(64).astype(f"int{bits}")
    assert (results(every_gpu, source, a) == a.astype(np.uint32)).all()
    assert not every_gpu.mnemonics(source)["v_bfe_i32"]


def test_descriptors_share_their_constants(every_gpu):
    flags = 0x27000 if every_gpu.processor.startswith("gfx9") else 0x31027000
    body = "".join(
        f"""%d{name} = call {RESOURCE} @llvm.amdgcn.make.buffer.rsrc.p8.p1(
            {GLOBAL} %{name}, i16 0, i64 200, i32 {flags})
        %v{name} = call i32 {RAW}.load.i32({RESOURCE} %d{name}, i32 %at, i32 0, i32 0)\n"""
        for name in "abc"
    )
    source = kernel(
        f"{GLOBAL} %a, {GLOBAL} %b, {GLOBAL} %c",
        body + "%t = sub i32 %va, %vb\n%r = xor i32 %t, %vc",
    )
    a, b, c = (words(64, seed) for seed in range(3))
    assert (results(every_gpu, source, a, b, c) == np.where(LANES < 50, a - b ^ c, 0)).all()
    assert every_gpu.compile(source).asm.count(hex(flags)) == 1


def test_independent_shuffles_are_in_flight_together():
    """The wide load leaves registers to spare."""
    body = (
        loaded("a", "i32", 8)
        + """%x0 = call i32 @llvm.vector.reduce.add(<8 x i32> %a.all)
    %y0 = mul i32 %x0, 77
    %from = xor i32 %at, 4\n"""
    )
    for name in "xy":
        body += each(
            3,
            f"""%{name}s{{i}} = call i32 @llvm.amdgcn.ds.bpermute(
            i32 %from, i32 %{name}{{i}})
        %{name}{{next}} = sub i32 %{name}s{{i}}, %lane""",
        )
    source = kernel(f"{GLOBAL} %a", body + "%r = xor i32 %x3, %y3")
    a = words(512).reshape(64, 8)
    x = a.sum(1, dtype=np.uint32)
    y = x * 77
    for _ in range(3):
        x, y = x[LANES ^ 1] - LANES, y[LANES ^ 1] - LANES
    assert (results(GFX1100, source, a) == x ^ y).all()
    assert re.findall("ds_bpermute|v_sub", GFX1100.compile(source).asm)[:2] == ["ds_bpermute"] * 2


@pytest.mark.parametrize(
    ("distances", "stores"), [((0, 4, 8, 12), 1), ((8, 4, 0), 1), ((0, 4, 0), 2), ((0, 8, 4), 2)]
)
def test_neighbouring_buffer_stores_are_joined(every_gpu, distances, stores):
    body = "%base = shl i32 %lane, 4\n" + "".join(
        f"""%o{i} = add i32 %base, {distance}
        %v{i} = add i32 %lane, {1000 * i + 1}
        call void {RAW}.store.i32(i32 %v{i}, {RESOURCE} %to, i32 %o{i}, i32 0, i32 0)\n"""
        for i, distance in enumerate(distances)
    )
    source = kernel(f"{RESOURCE} %to", body)
    found, expected = np.zeros(256, np.uint32), np.zeros(256, np.uint32)
    for i, distance in enumerate(distances):
        expected[distance // 4 :: 4] = LANES + 1000 * i + 1
    expected[201:] = 0
    results(every_gpu, source, Buffer(found[:201]))
    assert (found == expected).all()
    least = 2 if every_gpu.generation == 6 else 1  # GCN 1 has no store of three dwords.
    assert every_gpu.compile(source).asm.count("buffer_store") == max(stores, least)


def test_a_scalar_buffer_load_leaves_its_loop(every_gpu):
    load = "call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %b"
    source = kernel(
        "<4 x i32> %b, i32 %n",
        f"""br label %loop
        loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %sum = phi i32 [%lane, %entry], [%r, %loop]
        %fixed = {load}, i32 64, i32 0)
        %moving = {load}, i32 %i, i32 0)
        %product = mul i32 %sum, %fixed
        %r = add i32 %product, %moving
        %next = add i32 %i, 4
        %more = icmp ult i32 %next, %n
        br i1 %more, label %loop, label %done
        done:""",
    )
    data, expected = words(32), LANES
    for i in range(3):
        expected = expected * data[16] + data[i]
    assert (results(every_gpu, source, Buffer(data), np.int32(12)) == expected).all()
    before_loop = re.split(r"^\.?L\w+:", every_gpu.compile(source).asm, flags=re.MULTILINE)[0]
    assert before_loop.count("s_buffer_load") == 1
