"""Buffer intrinsics and fat pointers, run on every family."""

import re

import numpy as np
import pytest

import gcnback
from gcnback.sim import Buffer
from tests.support import GFX942, GFX1100, Snippet
from tests.support.buffers import LANES, RAW, RESOURCE, kernel, results, words
from tests.support.gpus import GFX900, GFX1030, GFX1200

STRUCT = "@llvm.amdgcn.struct.ptr.buffer"


def lines(gpu, source, pattern):
    return re.findall(rf"^\s*({pattern}.*?)\s*(?:;.*)?$", gpu.compile(source).asm, re.MULTILINE)


@pytest.mark.parametrize(
    ("type_", "size"),
    [
        *(("i8", 1), ("half", 2), ("float", 4), ("<3 x i16>", 6), ("ptr addrspace(1)", 8)),
        *(("<3 x i32>", 12), ("<8 x bfloat>", 16), ("<7 x float>", 28)),
    ],
)
def test_a_copy_reads_zeros_and_writes_nothing_out_of_range(every_gpu, type_, size):
    stride = 32
    source = kernel(
        f"<4 x i32> %from, {RESOURCE} %to",
        f"""%offset = mul i32 %lane, {stride}
        %v = call {type_} @llvm.amdgcn.raw.buffer.load(<4 x i32> %from, i32 %offset, i32 0, i32 0)
        call void {RAW}.store({type_} %v, {RESOURCE} %to, i32 %offset, i32 0, i32 0)""",
    )
    given, copy = words(8 * 64).view(np.uint8), np.full((64, stride), 7, np.uint8)
    results(every_gpu, source, Buffer(given[: 20 * stride]), Buffer(copy[:40]))
    expected = np.full_like(copy, 7)
    expected[:20, :size], expected[20:40, :size] = given.reshape(64, -1)[:20, :size], 0
    np.testing.assert_array_equal(copy, expected)


@pytest.mark.parametrize(("type_", "dtype"), [("i8", np.int8), ("i16", np.int16)])
@pytest.mark.parametrize("extension", ["sext", "zext"])
def test_a_short_load_extends_by_itself(gpu, type_, dtype, extension):
    source = kernel(
        f"{RESOURCE} %b",
        f"""%v = call {type_} {RAW}.load({RESOURCE} %b, i32 %at, i32 0, i32 0)
        %r = {extension} {type_} %v to i32""",
    )
    data = words(64)
    narrow = data.astype(dtype if extension == "sext" else f"u{dtype().itemsize}")
    np.testing.assert_array_equal(results(gpu, source, Buffer(data)), narrow.astype(np.uint32))
    assert not lines(gpu, source, r"v_bfe_i32|v_and_b32.*0xff\b|v_and_b32.*0xffff")


def test_the_high_half_is_stored_without_a_shift(every_gpu):
    source = kernel(
        f"{RESOURCE} %b",
        f"""%v = call <2 x i16> {RAW}.load({RESOURCE} %b, i32 %at, i32 0, i32 0)
        %high = extractelement <2 x i16> %v, i32 1
        call void {RAW}.store(i16 %high, {RESOURCE} %b, i32 %at, i32 0, i32 0)""",
    )
    data = words(64)
    expected = data >> 16 << 16 | data >> 16
    results(every_gpu, source, Buffer(data))
    np.testing.assert_array_equal(data, expected)
    assert len(lines(every_gpu, source, r"buffer_store\w+d16_hi")) == (every_gpu.generation >= 9)


@pytest.mark.parametrize("offset", ["0", "8", "%word"])
def test_a_struct_load_checks_its_index(every_gpu, offset):
    source = kernel(
        f"{RESOURCE} %b, i32 %word",
        f"%r = call i32 {STRUCT}.load({RESOURCE} %b, i32 %lane, i32 {offset}, i32 0, i32 0)",
    )
    data = words(4 * 64).reshape(64, 4)
    found = results(every_gpu, source, Buffer(data[:50], stride=16), np.int32(4))
    column = {"0": 0, "%word": 1, "8": 2}[offset]
    np.testing.assert_array_equal(found, np.where(LANES < 50, data[:, column], 0))


@pytest.mark.parametrize("scalar", ["4", "400", "%s"])
def test_the_scalar_offset_is_added(every_gpu, scalar):
    source = kernel(
        f"{RESOURCE} %b, i32 %s",
        f"%r = call i32 {RAW}.load({RESOURCE} %b, i32 %at, i32 {scalar}, i32 0)",
    )
    data, first = words(256), 3 if scalar == "%s" else int(scalar) // 4
    found = results(every_gpu, source, Buffer(data), np.int32(12))
    np.testing.assert_array_equal(found, data[first : first + 64])


def test_a_descriptor_is_made_from_a_pointer(every_gpu):
    flags = 0x27000 if every_gpu.processor.startswith("gfx9") else 0x31016FAC
    source = kernel(
        "ptr addrspace(1) %p, i64 %size",
        f"""%b = call {RESOURCE} @llvm.amdgcn.make.buffer.rsrc.p8.p1(
            ptr addrspace(1) %p, i16 0, i64 %size, i32 {flags})
        %r = call i32 {RAW}.load({RESOURCE} %b, i32 %at, i32 0, i32 0)""",
    )
    data = words(64)
    found = results(every_gpu, source, data, np.int64(100))
    np.testing.assert_array_equal(found, np.where(LANES < 25, data, 0))


@pytest.mark.parametrize(("flag", "is_folded"), [("nuw", True), ("", False)])
def test_a_constant_is_folded_only_if_the_sum_cannot_wrap(gpu, flag, is_folded):
    source = kernel(
        f"{RESOURCE} %b, i32 %shift",
        f"""%base = add i32 %at, %shift
        %offset = add {flag} i32 %base, 40
        %r = call i32 {RAW}.load({RESOURCE} %b, i32 %offset, i32 0, i32 0)""",
    )
    data, shift = words(128), 0 if is_folded else -40
    found = results(gpu, source, Buffer(data), np.int32(shift))
    np.testing.assert_array_equal(found, data[10 + shift // 4 :][:64])
    assert ("offset:40" in lines(gpu, source, "buffer_load")[0]) == is_folded


@pytest.mark.parametrize("shift", [0, -4])
def test_neighbours_share_the_part_of_a_constant_that_may_wrap(gpu, shift):
    source = kernel(
        f"{RESOURCE} %b, i32 %shift",
        f"""%index = add i32 %lane, %shift
        %base = shl i32 %index, 4
        %first = add i32 %base, 68
        %second = add i32 %base, 76
        %x = call i32 {RAW}.load({RESOURCE} %b, i32 %first, i32 0, i32 0)
        %y = call i32 {RAW}.load({RESOURCE} %b, i32 %second, i32 0, i32 0)
        %r = xor i32 %x, %y""",
    )
    data, first = words(512), 4 * (LANES.astype(int) + shift) + 17
    found = results(gpu, source, Buffer(data), np.int32(shift))
    np.testing.assert_array_equal(found, data[first] ^ data[first + 2])
    loads = lines(gpu, source, "buffer_load")
    assert sorted(load.split("offset:")[1] for load in loads) == ["12", "4"]


# Atomics


def signed(x):
    return x.view(x.dtype.str.replace("u", "i"))


UPDATES = {
    "swap": lambda old, v: v,
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "umin": np.minimum,
    "umax": np.maximum,
    "smin": lambda old, v: np.where(signed(old) < signed(v), old, v),
    "smax": lambda old, v: np.where(signed(old) > signed(v), old, v),
    "inc": lambda old, v: np.where(old >= v, 0, old + 1),
    "dec": lambda old, v: np.where((old == 0) | (old > v), v, old - 1),
}


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("is_used", [True, False])
def test_every_integer_atomic(every_gpu, bits, is_used):
    type_, body = f"i{bits}", ""
    for row, name in enumerate([*UPDATES, "cmpswap"]):
        expected = f"{type_} %e{row}, " * (name == "cmpswap")
        place = f"{RESOURCE} %b, i32 %lane, i32 {row * bits // 8}, i32 0, i32 0"
        body += f"""%v{row} = call {type_} {STRUCT}.load({place.replace("%b", "%v")})
        %e{row} = and {type_} %v{row}, 1
        %old{row} = call {type_} {STRUCT}.atomic.{name}({type_} %v{row}, {expected}{place})
        """
        if is_used:
            body += f"call void {STRUCT}.store({type_} %old{row}, {place.replace('%b', '%v')})\n"
    memory, values = (words(13 * 2 * bits, k).view(f"u{bits // 8}").reshape(64, 13) for k in (1, 2))
    memory[:, 12] &= 1
    old, given = memory.copy(), values.copy()
    buffers = (Buffer(array, stride=13 * bits // 8) for array in (memory, values))
    results(every_gpu, kernel(f"{RESOURCE} %b, {RESOURCE} %v", body), *buffers)
    updates = [*UPDATES.values(), lambda old, v: np.where(old == v & 1, v, old)]
    for row, update in enumerate(updates):
        np.testing.assert_array_equal(memory[:, row], update(old[:, row], given[:, row]))
    np.testing.assert_array_equal(values, old if is_used else given)


@pytest.mark.parametrize(
    ("gpu", "type_", "dtype"),
    [
        *((GFX1100, "float", np.float32), (GFX942, "double", np.float64)),
        *((GFX942, "<2 x half>", np.float16), (GFX1200, "<2 x half>", np.float16)),
    ],
    ids=str,
)
def test_float_atomics_add(gpu, type_, dtype):
    one = "splat (half 1.0)" if "half" in type_ else "1.0"
    body = f"call {type_} {RAW}.atomic.fadd({type_} {one}, {RESOURCE} %b, i32 0, i32 0, i32 0)"
    total = np.zeros(2 if "half" in type_ else 1, dtype)
    results(gpu, kernel(f"{RESOURCE} %b", body), Buffer(total))
    assert (total == 64).all()


# Formats


@pytest.mark.parametrize(("element", "dtype"), [("float", np.float32), ("half", np.float16)])
@pytest.mark.parametrize("count", [1, 3, 4])
def test_formats_are_converted(every_gpu, element, dtype, count):
    type_ = f"<{count} x {element}>" if count > 1 else element
    address = "i32 %lane, i32 0, i32 0, i32 0"
    source = kernel(
        f"{RESOURCE} %from, {RESOURCE} %to",
        f"""%v = call {type_} {STRUCT}.load.format({RESOURCE} %from, {address})
        call void {STRUCT}.store.format({type_} %v, {RESOURCE} %to, {address})""",
    )
    if element == "half" and every_gpu.generation < 9:
        with pytest.raises(gcnback.Unsupported, match="formatted data of 16 bits"):
            every_gpu.compile(source)
        return
    given, copy = words(64).view(np.uint8).reshape(64, 4), np.zeros((64, 4), np.float32)
    buffers = Buffer(given, 4, "rgba8_uscaled"), Buffer(copy, 16, "rgba32_float")
    results(every_gpu, source, *buffers)
    np.testing.assert_array_equal(copy[:, :count], given[:, :count].astype(dtype))


@pytest.mark.parametrize(("gpu", "rgba8_uint"), [(GFX900, 74), (GFX1030, 60), (GFX1200, 46)])
def test_a_typed_access_brings_its_format(gpu, rgba8_uint):
    source = kernel(
        "<4 x i32> %b",
        f"""%v = call <4 x i32> @llvm.amdgcn.raw.tbuffer.load.v4i32(
            <4 x i32> %b, i32 %at, i32 0, i32 {rgba8_uint}, i32 0)
        %turned = shufflevector <4 x i32> %v, <4 x i32> %v, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
        call void @llvm.amdgcn.raw.tbuffer.store.v4i32(
            <4 x i32> %turned, <4 x i32> %b, i32 %at, i32 0, i32 {rgba8_uint}, i32 0)""",
    )
    data = words(64)
    expected = data.byteswap()
    results(gpu, source, Buffer(data))
    np.testing.assert_array_equal(data, expected)


# Scalar loads


def scalar_sum(start, distances, flag="nuw"):
    """Of the dwords at those distances from `start`, each times its place in the list."""
    body = f"{start}\n%sum0 = add i32 0, 0\n"
    for i, distance in enumerate(distances, 1):
        body += f"""%o{i} = add {flag} i32 %start, {distance}
        %v{i} = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %b, i32 %o{i}, i32 0)
        %m{i} = mul i32 %v{i}, {i}
        %sum{i} = add i32 %sum{i - 1}, %m{i}
        """
    return kernel("<4 x i32> %b, i32 %s", body + f"%r = add i32 %sum{len(distances)}, 0")


@pytest.mark.parametrize(
    ("start", "first", "loads"),
    [("add i32 16, 0", 4, 2), ("add i32 %s, 0", 3, 2), ("shl i32 %lane, 2", LANES, 3)],
)
def test_neighbouring_scalar_loads_are_joined(every_gpu, start, first, loads):
    distances = [4, 0, 12, 8, 8, 28, 24, 20, 16, 100, 104, 108]
    source = scalar_sum(f"%start = {start}", distances)
    data = words(128)
    padded = np.where(np.arange(128) < 30, data, 0)
    terms = [padded[first + d // 4] * np.uint64(i) for i, d in enumerate(distances, 1)]
    found = results(every_gpu, source, Buffer(data[:30]), np.int32(12))
    assert (found == sum(terms).astype(np.uint32)).all()
    loads += "lane" in start and every_gpu.generation == 6  # It has no load of three dwords.
    assert len(lines(every_gpu, source, "(?:s_)?buffer_load")) == loads


def test_scalar_loads_are_joined_across_padding(every_gpu):
    distances = [16 * row + 4 * column for row in range(4) for column in range(3)]
    source, data = scalar_sum("%start = add i32 16, 0", distances), words(19)
    terms = [data[4 + d // 4] * np.uint64(i) for i, d in enumerate(distances, 1)]
    found = results(every_gpu, source, Buffer(data), np.int32(0))
    assert (found == sum(terms).astype(np.uint32)).all()
    assert len(lines(every_gpu, source, "s_buffer_load")) == 1


@pytest.mark.parametrize("start", ["add i32 %s, 0", "sub i32 %s, %at"])
def test_loads_whose_offsets_may_wrap_stay_apart(gpu, start):
    source = scalar_sum(f"%start = {start}", [0, 4], flag="")
    assert results(gpu, source, Buffer(np.array([5, 6], np.uint32)), np.int32(-4))[0] == 10


@pytest.mark.parametrize("count", [3, 6, 16])
@pytest.mark.parametrize("offset", ["8", "%at"])
def test_a_wide_scalar_load(every_gpu, count, offset):
    type_ = f"<{count} x i32>"
    source = kernel(
        "<4 x i32> %b",
        f"""%v = call {type_} @llvm.amdgcn.s.buffer.load(<4 x i32> %b, i32 {offset}, i32 0)
        %r = call i32 @llvm.vector.reduce.xor({type_} %v)""",
    )
    data, first = words(96), LANES if offset == "%at" else np.full(64, 2)
    expected = [np.bitwise_xor.reduce(data[i : i + count]) for i in first]
    np.testing.assert_array_equal(results(every_gpu, source, Buffer(data)), expected)


def test_a_short_scalar_load(every_gpu):
    source = kernel(
        "<4 x i32> %b",
        """%v = call i16 @llvm.amdgcn.s.buffer.load.i16(<4 x i32> %b, i32 6, i32 0)
        %r = zext i16 %v to i32""",
    )
    assert (
        results(every_gpu, source, Buffer(np.arange(8, dtype=np.uint16) + 50000)) == 50003
    ).all()


@pytest.mark.parametrize("policy", [3, 4, 17, -(1 << 31)])
def test_cache_bits_are_those_of_llvm(every_gpu, policy):
    if policy & 20 and every_gpu.processor.startswith("gfx9") == bool(policy & 4):
        policy &= 3  # the family has no such bit
    if every_gpu == GFX900:
        policy &= ~16
    address = f"{RESOURCE} %b, i32 %at, i32 0, i32 {policy}"
    source = kernel(
        f"{RESOURCE} %b",
        f"""%v = call i32 {RAW}.load.i32({address})
        call void {RAW}.store.i32(i32 %v, {address})""",
    )

    def bits(code):
        return [
            rest.split() for rest in re.findall(r"buffer_(?:load|store).* offen([^;\n]*)", code)
        ]

    assert bits(every_gpu.compile(source).asm) == bits(every_gpu.llc_asm(source)) != []


@pytest.mark.parametrize("scope", [16, 24], ids=["device", "system"])
def test_a_store_at_system_scope_waits_for_earlier_ones_as_llvms_does(scope):
    stores = (
        f"call void {RAW}.store.i32(i32 %lane, {RESOURCE} %b, i32 %at, i32 0, i32 {policy})"
        for policy in (0, scope)
    )
    source = kernel(f"{RESOURCE} %b", "\n".join(stores))

    def events(code):
        return re.findall(r"buffer_store|s_wait_storecnt", code)

    assert events(GFX1200.compile(source).asm) == events(GFX1200.llc_asm(source))


# Waterfalls

PICK = f"""%which = urem i32 %lane, 3
    %is_a = icmp eq i32 %which, 0
    %is_b = icmp eq i32 %which, 1
    %other = select i1 %is_b, {RESOURCE} %b, {RESOURCE} %c
    %picked = select i1 %is_a, {RESOURCE} %a, {RESOURCE} %other
"""
THREE = f"{RESOURCE} %a, {RESOURCE} %b, {RESOURCE} %c"


@pytest.mark.parametrize("opt_level", [0, 2])
def test_a_divergent_descriptor_and_scalar_offset(every_gpu, opt_level):
    source = kernel(
        THREE,
        f"""{PICK}
        %shift = and i32 %at, 12
        %r = call i32 {RAW}.load({RESOURCE} %picked, i32 %at, i32 %shift, i32 0)
        call void {RAW}.store(i32 %lane, {RESOURCE} %picked, i32 %at, i32 512, i32 0)""",
    )
    data = words(3 * 192).reshape(3, 192)
    expected = data.copy()
    expected[LANES % 3, LANES + 128] = LANES
    found = results(every_gpu, source, *map(Buffer, data), opt_level=opt_level)
    np.testing.assert_array_equal(found, expected[LANES % 3, LANES + LANES % 4])
    np.testing.assert_array_equal(data, expected)


def test_a_waterfall_in_a_divergent_loop(every_gpu):
    source = kernel(
        THREE,
        f"""{PICK}
        br label %loop
        loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %next = add i32 %i, 1
        %r = call i32 {RAW}.atomic.cmpswap(
            i32 %next, i32 %i, {RESOURCE} %picked, i32 %at, i32 0, i32 0)
        %most = and i32 %lane, 7
        %again = icmp ult i32 %i, %most
        br i1 %again, label %loop, label %done
        done:""",
    )
    data, expected = np.zeros((2, 3, 64), np.uint32)
    expected[LANES % 3, LANES] = LANES % 8 + 1
    np.testing.assert_array_equal(results(every_gpu, source, *map(Buffer, data)), LANES % 8)
    np.testing.assert_array_equal(data, expected)


def test_a_scalar_load_with_a_divergent_descriptor(gpu):
    source = kernel(
        THREE.replace(RESOURCE, "<4 x i32>"),
        PICK.replace(RESOURCE, "<4 x i32>")
        + "%r = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %picked, i32 4, i32 0)",
    )
    data = words(6).reshape(3, 2)
    np.testing.assert_array_equal(results(gpu, source, *map(Buffer, data)), data[LANES % 3, 1])


def across_lanes(gpu, call, values, selectors):
    source = kernel(
        "ptr addrspace(1) %values, ptr addrspace(1) %selectors",
        f"""%v.at = getelementptr i32, ptr addrspace(1) %values, i32 %lane
        %s.at = getelementptr i32, ptr addrspace(1) %selectors, i32 %lane
        %v = load i32, ptr addrspace(1) %v.at
        %s = load i32, ptr addrspace(1) %s.at
        %r = call i32 @llvm.amdgcn.{call}""",
    )
    return results(gpu, source, values, selectors)


def test_each_lane_reads_the_lane_that_it_names(every_gpu):
    values, named = words(64), words(64, 1) % every_gpu.wave_size
    found = across_lanes(every_gpu, "readlane(i32 %v, i32 %s)", values, named)
    np.testing.assert_array_equal(found, values[LANES - LANES % every_gpu.wave_size + named])


def test_each_lane_sees_the_write_that_it_names(every_gpu):
    values, named = words(64), (LANES + words(64, 1) % 2) % every_gpu.wave_size
    found = across_lanes(every_gpu, "writelane(i32 %v, i32 %s, i32 %lane)", values, named)
    is_named = named == LANES % every_gpu.wave_size
    np.testing.assert_array_equal(found, np.where(is_named, values, LANES))


@pytest.mark.parametrize(("name", "flip"), [("permlane16", 0), ("permlanex16", 16)])
def test_each_lane_permutes_by_its_own_selectors(name, flip):
    values, selectors = words(64), words(64, 1)
    call = f"{name}(i32 0, i32 %v, i32 %s, i32 %s, i1 false, i1 false)"
    sources = (LANES & 48 ^ flip) + (selectors >> LANES % 8 * 4 & 15)
    np.testing.assert_array_equal(across_lanes(GFX1100, call, values, selectors), values[sources])


def test_a_uniform_lane_needs_no_loop(gpu):
    body = "%r = call i32 @llvm.amdgcn.readlane(i32 %a, i32 %b)"
    assert not gpu.mnemonics(Snippet(body, "i32", a="i32", b="uniform i32"))["s_cbranch_execnz"]


# Beside plain accesses to the same bytes

BOTH = f"ptr addrspace(1) %p, {RESOURCE} %b"
LOAD = f"call i32 {RAW}.load({RESOURCE} %b, i32 0, i32 0, i32 0)"
STORE_NINE = f"call void {RAW}.store(i32 9, {RESOURCE} %b, i32 0, i32 0, i32 0)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            f"store i32 5, ptr addrspace(1) %p\n%r = {LOAD}\nstore i32 6, ptr addrspace(1) %p",
            5,
        ),
        (
            f"""%q = getelementptr i32, ptr addrspace(1) %p, i32 1
            store i32 5, ptr addrspace(1) %p\n%r = {LOAD}\nstore i32 6, ptr addrspace(1) %q""",
            5,
        ),
        (f"store i32 5, ptr addrspace(1) %p\n{STORE_NINE}\n%r = load i32, ptr addrspace(1) %p", 9),
        (f"{STORE_NINE}\n%r = load i32, ptr addrspace(1) %p", 9),
        (
            f"""%a = call i32 {RAW}.load({RESOURCE} %b, i32 4, i32 0, i32 0)
            store i32 5, ptr addrspace(1) %p\n%c = {LOAD}\n%r = add i32 %a, %c""",
            7,
        ),
    ],
    ids=["dead store", "merged stores", "forwarding", "scalar cache", "merged loads"],
)
def test_a_buffer_may_alias_any_pointer(gpu, body, expected):
    data, out = np.array([1, 2], np.uint32), np.zeros(1, np.uint32)
    gpu.run(kernel(BOTH, body), [out, data, Buffer(data)], block=1)
    assert out[0] == expected


# Fat pointers

FAT = f"""%fat = addrspacecast {RESOURCE} %b to ptr addrspace(7)
    %p = getelementptr [2 x i32], ptr addrspace(7) %fat, i32 %lane
    %q = getelementptr inbounds nuw i32, ptr addrspace(7) %p, i32 1
"""


def test_loads_and_stores_through_a_fat_pointer(every_gpu):
    body = "%r = load i32, ptr addrspace(7) %q\nstore i32 %lane, ptr addrspace(7) %p"
    data = words(128).reshape(64, 2)
    old = data.copy()
    found = results(every_gpu, kernel(f"{RESOURCE} %b", FAT + body), Buffer(data[:40]))
    np.testing.assert_array_equal(found, np.where(LANES < 40, old[:, 1], 0))
    np.testing.assert_array_equal(data[:, 0], np.where(LANES < 40, LANES, old[:, 0]))


@pytest.mark.parametrize(
    ("body", "update"),
    [
        ("%r = atomicrmw sub ptr addrspace(7) %q, i32 3 seq_cst", lambda old: old - 3),
        ("%r = atomicrmw nand ptr addrspace(7) %q, i32 6 monotonic", lambda old: ~(old & 6)),
        (
            """%pair = cmpxchg ptr addrspace(7) %q, i32 3, i32 77 acq_rel acquire
            %r = extractvalue {i32, i1} %pair, 0""",
            lambda old: np.where(old == 3, 77, old),
        ),
        (
            """%f = atomicrmw fadd ptr addrspace(7) %q, float 1.0 monotonic
            %r = bitcast float %f to i32""",
            lambda old: (old.view(np.float32) + 1).view(np.uint32),
        ),
        ("%r = atomicrmw umin ptr addrspace(7) %q, i32 9 seq_cst", lambda old: np.minimum(old, 9)),
    ],
    ids=["sub", "nand", "cmpxchg", "fadd", "umin"],
)
def test_atomics_through_a_fat_pointer(gpu, body, update):
    data = np.arange(128, dtype=np.uint32).reshape(64, 2)
    old = data[:, 1].copy()
    found = results(gpu, kernel(f"{RESOURCE} %b", FAT + body), Buffer(data))
    np.testing.assert_array_equal(found, old)
    np.testing.assert_array_equal(data[:, 1], update(old))


@pytest.mark.parametrize("hint", ["", ", !amdgpu.no.remote.memory !{}"], ids=["plain", "hinted"])
@pytest.mark.parametrize("scope", ["", 'syncscope("agent")'], ids=["system", "agent"])
def test_a_fat_atomic_is_a_loop_where_llvm_distrusts_the_bus(gpu, scope, hint):
    body = f"{FAT}%r = atomicrmw or ptr addrspace(7) %q, i32 %lane {scope} monotonic{hint}"
    source = kernel(f"{RESOURCE} %b", body)
    assert ("cmpswap" in gpu.compile(source).asm) == ("cmpswap" in gpu.llc_asm(source))


# Loads into LDS

INTO = "ptr addrspace(3) @lds, i32 4"
FROM_BUFFER = f"({RESOURCE} %b, {INTO}, i32 %at, i32 0, i32 8, i32 0)"
MARKED = "\ncall void @llvm.amdgcn.asyncmark()\ncall void @llvm.amdgcn.wait.asyncmark(i16 0)"


@pytest.mark.parametrize(
    ("gpu", "call"),
    [
        *((gpu, f"{RAW}.load.lds{FROM_BUFFER}") for gpu in (GFX900, GFX942, GFX1030)),
        (GFX942, f"{RAW}.load.async.lds{FROM_BUFFER}{MARKED}"),
        (GFX942, f"@llvm.amdgcn.global.load.lds(ptr addrspace(1) %mine, {INTO}, i32 8, i32 0)"),
        (GFX1030, f"@llvm.amdgcn.load.to.lds.p1(ptr addrspace(1) %mine, {INTO}, i32 8, i32 0)"),
        (GFX900, f"@llvm.amdgcn.load.to.lds.p7(ptr addrspace(7) %moved, {INTO}, i32 8, i32 0)"),
    ],
    ids=lambda value: str(value).partition("(")[0],
)
def test_a_load_into_lds(gpu, call):
    source = "@lds = addrspace(3) global [80 x i32] poison\n" + kernel(
        BOTH,
        f"""%mine = getelementptr i32, ptr addrspace(1) %p, i32 %lane
        %fat = addrspacecast {RESOURCE} %b to ptr addrspace(7)
        %moved = getelementptr i32, ptr addrspace(7) %fat, i32 %lane
        call void {call}
        %row = getelementptr i32, ptr addrspace(3) @lds, i32 %lane
        %from = getelementptr i32, ptr addrspace(3) %row, i32 2
        %r = load i32, ptr addrspace(3) %from""",
    )
    data, count = words(80), gpu.wave_size
    found = results(gpu, source, data, Buffer(data), block=count)
    np.testing.assert_array_equal(found[:count], data[2 : 2 + count])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            f"float {RAW}.atomic.fadd.f32(float 1.0, {RESOURCE} %b, i32 0, i32 0, i32 0)",
            "gfx900 lacks the intrinsic 'llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32'",
        ),
        (f"i32 {RAW}.atomic.mul.i32(i32 1, {RESOURCE} %b, i32 0, i32 0, i32 0)", "is unknown"),
        (f"i32 {RAW}.load.quickly({RESOURCE} %b, i32 0, i32 0, i32 0)", "is unknown"),
        (f"i32 {RAW}.load({RESOURCE} %b, i32 0, i32 0)", "takes more than 3 operands"),
        (f"i32 {RAW}.load({RESOURCE} %b, i32 0, i32 0, i32 0, i32 0)", "takes 4 operands, not 5"),
        (f"i32 {RAW}.load({RESOURCE} %b, i32 0, i32 0, i32 %lane)", "must be a constant"),
        (f"i32 {RAW}.load(ptr null, i32 0, i32 0, i32 0)", "operand 1 of .* cannot be of type ptr"),
        (f"{{<8 x i32>, i32}} {RAW}.load({RESOURCE} %b, i32 0, i32 0, i32 0)", "does not return"),
        (f"void {RAW}.load({RESOURCE} %b, i32 0, i32 0, i32 0)", "does not return void"),
        (f"<5 x float> {RAW}.load.format({RESOURCE} %b, i32 0, i32 0, i32 0)", "does not return"),
    ],
)
def test_a_bad_call_is_refused(call, message):
    with pytest.raises(gcnback.CompileError, match=message):
        GFX900.compile(kernel(f"{RESOURCE} %b", f"call {call}"))
