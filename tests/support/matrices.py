"""Models of matrix instructions and of narrow floats, and a kernel that calls one intrinsic.

A layout is written as the axes that a matrix is cut into, then their order over lanes and items.
"""

import numpy as np

from gcnback import sim
from tests.support import GFX942

# Small integers are exact in every element type: these are the patterns of 0, 1, 2 and 3.
BYTE_FLOATS = {
    ("fp8", False): [0, 0x40, 0x48, 0x4C],
    ("bf8", False): [0, 0x40, 0x44, 0x46],
    ("fp8", True): [0, 0x38, 0x40, 0x44],
    ("bf8", True): [0, 0x3C, 0x40, 0x42],
}
DTYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "i8": "i1", "i32": "i4"}


def encode(values, element, gpu):
    values = np.ascontiguousarray(values)
    if element == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    if element == "i4":
        return (values[:, ::2] & 15 | values[:, 1::2] << 4).astype("u1")
    if element in ("fp8", "bf8"):
        return (
            np.uint8(BYTE_FLOATS[element, gpu != GFX942])[abs(values)] | np.uint8(values < 0) << 7
        )
    return values.astype(DTYPES[element])


def spread(matrix, cuts, order, lanes):
    return matrix.reshape(cuts).transpose(order).reshape(lanes, -1)


def matrices(blocks, size, depth):
    """A, B transposed, and C."""
    random = np.random.default_rng(size * depth)
    shapes = (blocks, size, depth), (blocks, size, depth), (blocks, size, size)
    return [random.integers(-3, 4, shape) for shape in shapes]


def mfma_operand(matrix):
    blocks, size, _ = matrix.shape
    return spread(matrix, (blocks, size, 64 // (size * blocks), -1), (2, 0, 1, 3), 64)


def mfma_result(matrix, element):
    blocks, size, _ = matrix.shape
    if size == 4:
        return spread(matrix, (blocks, 4, 4), (1, 0, 2) if element == "f64" else (0, 2, 1), 64)
    height = 1 if element == "f64" else 4
    return spread(matrix, (-1, 64 // size, height, size), (1, 3, 0, 2), 64)


IR_TYPES = {"f16": "half", "bf16": "i16", "f32": "float", "f64": "double", "i32": "i32"}


def product(a, b, c):
    return a @ b.swapaxes(1, 2) + c


def execute(gpu, call, types, *operands, by="llc", before=""):
    """Each lane loads its row of the operands as %a, %b and so on, and stores the call's result
    over the last. `by` is the compiler."""
    names = "abcde"[: len(operands)]
    loads = "".join(
        f"""%{n}.offset = mul i32 %lane, {x[0].nbytes}
        %{n}.at = getelementptr i8, ptr addrspace(1) %{n}.all, i32 %{n}.offset
        %{n} = load {t}, ptr addrspace(1) %{n}.at, align {min(4, x[0].nbytes)}
        """
        for n, t, x in zip(names, types, operands, strict=True)
    )
    parameters = ", ".join(f"ptr addrspace(1) %{n}.all" for n in names)
    source = f"""@tile = addrspace(3) global [1024 x i8] poison, align 16
    define amdgpu_kernel void @k({parameters}) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        {loads}
        {before}
        %result = call {types[-1]} @llvm.amdgcn.{call}
        store {types[-1]} %result, ptr addrspace(1) %{names[-1]}.at, align 2
        ret void
    }}"""
    arrays = [np.ascontiguousarray(operand).copy() for operand in operands]
    binary = gpu.llc(source) if by == "llc" else gpu.compile(source).binary
    counters = sim.launch(binary, "k", block=(len(arrays[0]),), args=arrays)
    return arrays[-1], counters


# The bits of exponent and of fraction, and how many of the magnitudes are finite.
NARROW_FLOATS = {
    "fp8": (4, 3, 127),
    "bf8": (5, 2, 124),
    "fp6": (2, 3, 32),
    "bf6": (3, 2, 32),
    "fp4": (2, 1, 8),
    "f16": (5, 10, 0x7C00),
    "bf16": (8, 7, 0x7F80),
}


def width(element):
    return 32 if element == "f32" else 1 + sum(NARROW_FLOATS[element][:2])


def magnitudes(element):
    """The finite values from zero up, by their patterns."""
    exponent_bits, fraction_bits, count = NARROW_FLOATS[element]
    exponent, fraction = np.divmod(np.arange(count), 2**fraction_bits)
    significand = (exponent > 0) + fraction / 2**fraction_bits
    return significand * 2.0 ** (np.maximum(exponent, 1) - 2 ** (exponent_bits - 1) + 1)


def patterns_of(values, element):
    """The values must be exact in that format."""
    if element == "f32":
        return values.astype("f4").view("u4")
    found = np.searchsorted(magnitudes(element), abs(values))
    assert np.array_equal(magnitudes(element)[found], abs(values))
    return found | np.signbit(values).astype(int) << width(element) - 1


def pack(patterns, bits):
    """The bytes of each row, whose first item is in the lowest bits."""
    single_bits = (patterns.astype("u8")[..., None] >> np.arange(bits, dtype="u8") & 1).astype("u1")
    return np.packbits(single_bits.reshape(len(patterns), -1), axis=1, bitorder="little")


def dwords_type(array):
    count = array[0].nbytes // 4
    return f"<{count} x i32>" if count > 1 else "i32"
