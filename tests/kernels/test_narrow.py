"""Bytes and halves are read in place, computed in pairs, and moved by permutations."""

import pytest

from tests.support import Snippet

PACKED = {
    "add": "v_pk_add_u16",
    "sub": "v_pk_sub_u16",
    "mul": "v_pk_mul_lo_u16",
    "smin": "v_pk_min_i16",
    "smax": "v_pk_max_i16",
    "umin": "v_pk_min_u16",
    "umax": "v_pk_max_u16",
    "uadd.sat": "v_pk_add_u16",
    "usub.sat": "v_pk_sub_u16",
    "sadd.sat": "v_pk_add_i16",
    "ssub.sat": "v_pk_sub_i16",
}


def binary(name, type_):
    if name in ("add", "sub", "mul", "and", "or", "xor"):
        return f"%r = {name} {type_} %a, %b"
    suffix = type_.strip("<>").replace(" x ", "").replace("half", "f16")
    return f"%r = call {type_} @llvm.{name}.v{suffix}({type_} %a, {type_} %b)"


def count(gpu, snippet, *prefixes):
    return sum(n for name, n in gpu.mnemonics(snippet).items() if name.startswith(prefixes))


@pytest.mark.parametrize("name", PACKED)
def test_pairs_of_shorts_take_one_instruction(every_gpu, name):
    type_ = "<5 x i16>"
    snippet = Snippet(binary(name, type_), type_, a=type_, b=type_)
    every_gpu.check(snippet)
    assert count(every_gpu, snippet, PACKED[name]) == (2 if every_gpu.generation >= 9 else 0)


@pytest.mark.parametrize("shift", ["shl", "lshr", "ashr"])
def test_a_chain_of_shorts_stays_packed(every_gpu, shift):
    type_ = "<2 x i16>"
    body = f"""%x = {shift} {type_} %a, <i16 3, i16 15>
    %y = xor {type_} %x, %b
    %z = add {type_} %y, <i16 -1, i16 1>
    %r = call {type_} @llvm.abs.v2i16({type_} %z, i1 false)"""
    snippet = Snippet(body, type_, a=type_, b=f"uniform {type_}")
    every_gpu.check(snippet)
    if every_gpu.generation >= 9:
        assert count(every_gpu, snippet, "v_pk_") == 4
        assert count(every_gpu, snippet, "v_perm", "v_bfe") == 0


@pytest.mark.parametrize("name", ["minnum", "maxnum"])
def test_bounds_of_halves_are_packed(every_gpu, name):
    type_ = "<2 x half>"
    snippet = Snippet(binary(name, type_), type_, a=type_, b=type_)
    numbers = [0x3C00_C000, 0x7C00_0001, 0x7E00_4100, 0xFC00_7E00]
    every_gpu.check(snippet, a=numbers, b=numbers)
    if every_gpu.generation >= 9:
        assert count(every_gpu, snippet, "v_pk_m")
        assert count(every_gpu, snippet, "v_pack", "v_perm") == 0


@pytest.mark.parametrize("name", [*PACKED, "and", "or", "xor"])
def test_vectors_of_bytes(every_gpu, name):
    type_ = "<4 x i8>"
    snippet = Snippet(binary(name, type_), type_, a=type_, b=type_)
    every_gpu.check(snippet)
    if name in ("and", "or", "xor"):
        assert count(every_gpu, snippet, "v_perm", "v_bfe") == 0


@pytest.mark.parametrize("extension", ["zext", "sext"])
@pytest.mark.parametrize(("bits", "offset"), [(8, 0), (8, 8), (8, 24), (16, 0), (16, 16), (8, 4)])
def test_a_field_is_read_in_place(every_gpu, extension, bits, offset):
    body = f"""%shifted = lshr i32 %a, {offset}
    %field = trunc i32 %shifted to i{bits}
    %wide = {extension} i{bits} %field to i32
    %r = sub i32 %b, %wide"""
    snippet = Snippet(body, "i32", a="i32", b="i32")
    every_gpu.check(snippet)
    has_sdwa = 8 <= every_gpu.generation <= 10
    assert ("_sdwa" in every_gpu.compile(snippet).asm) == (has_sdwa and offset % 8 == 0)


def test_a_high_half_keeps_its_sign_modifiers(every_gpu):
    body = """%low = extractelement <2 x half> %a, i32 0
    %high = extractelement <2 x half> %a, i32 1
    %size = call half @llvm.fabs.f16(half %high)
    %difference = fsub half %low, %size
    %negated = fneg half %high
    %r = fmul half %difference, %negated"""
    every_gpu.check(Snippet(body, "half", a="<2 x half>"))


def test_an_fma_widens_its_halves(every_gpu):
    body = """%wide = fpext <2 x half> %a to <2 x float>
    %low = extractelement <2 x float> %wide, i32 0
    %high = extractelement <2 x float> %wide, i32 1
    %size = call float @llvm.fabs.f32(float %low)
    %negated = fneg float %high
    %r = call float @llvm.fma.f32(float %size, float %b, float %negated)"""
    snippet = Snippet(body, "float", a="<2 x half>", b="float")
    every_gpu.check(snippet)
    has_mix = every_gpu.generation >= 9 and every_gpu.processor != "gfx900"
    assert count(every_gpu, snippet, "v_fma_mix") == has_mix


@pytest.mark.parametrize("picks", [(3, 0, 2, 1), (0, 4, 1, 5), (7, 7, 2, 4), (1, 6, 0, 3)])
def test_a_shuffle_of_bytes_keeps_their_order(every_gpu, picks):
    mask = ", ".join(f"i32 {pick}" for pick in picks)
    body = f"%r = shufflevector <4 x i8> %a, <4 x i8> %b, <4 x i32> <{mask}>"
    snippet = Snippet(body, "<4 x i8>", a="<4 x i8>", b="<4 x i8>")
    every_gpu.check(snippet)


def test_interleaved_bytes_are_one_permutation(every_gpu):
    body = "%r = shufflevector <4 x i8> %a, <4 x i8> %b, <4 x i32> <i32 0, i32 4, i32 1, i32 5>"
    snippet = Snippet(body, "<4 x i8>", a="<4 x i8>", b="<4 x i8>")
    assert count(every_gpu, snippet, "v_perm") == (every_gpu.generation >= 8)
