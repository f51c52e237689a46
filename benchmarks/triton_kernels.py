"""Triton kernels of the usual kinds, each with its tiles and a small problem to check it on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice

from gcnback import sim

_TYPES = {"float16": "fp16", "float32": "fp32", "int8": "i8", "int32": "i32"}
_RANDOM = np.random.default_rng(0)


@triton.jit
def gemm(c, a, b, depth, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """C = A @ B, all in row-major order."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    left = a + rows[:, None] * depth + tl.arange(0, K)[None, :]
    right = b + tl.arange(0, K)[:, None] * width + columns[None, :]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(0, depth, K):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += K
        right += K * width
    tl.store(c + rows[:, None] * width + columns[None, :], total.to(tl.float16))


@triton.jit
def linear(y, x, weights, scales, depth, width, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """Y = X @ transposed(weights * scales), for 8-bit weights and a scale for each K of them."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        k = start + tl.arange(0, K)
        scale = tl.load(scales + start // K * width + columns)
        stored = tl.load(weights + columns[None, :] * depth + k[:, None])
        inputs = tl.load(x + rows[:, None] * depth + k[None, :])
        total = tl.dot(inputs, stored.to(tl.float16) * scale[None, :], total)
    tl.store(y + rows[:, None] * width + columns[None, :], total.to(tl.float16))


@triton.jit
def attention(
    out, q, k, v, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr, CAUSAL: tl.constexpr
):
    """Softmax(Q @ transposed(K)) @ V in one pass over the keys, with 2 as the base."""
    rows, head = tl.program_id(0) * M + tl.arange(0, M), tl.arange(0, D)[None, :]
    queries = tl.load(q + rows[:, None] * D + head)
    peak, total = tl.full((M,), float("-inf"), tl.float32), tl.zeros((M,), tl.float32)
    mixed = tl.zeros((M, D), tl.float32)
    for start in range(0, length, N):
        keys = start + tl.arange(0, N)
        scores = tl.dot(queries, tl.trans(tl.load(k + keys[:, None] * D + head)))
        if CAUSAL:
            scores = tl.where(keys[None, :] <= rows[:, None], scores, float("-inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        peak, total = higher, total * decay + tl.sum(weights, 1)
        values = tl.load(v + keys[:, None] * D + head)
        mixed = tl.dot(weights.to(tl.float16), values, mixed * decay[:, None])
    tl.store(out + rows[:, None] * D + head, (mixed / total[:, None]).to(tl.float16))


@triton.jit
def attention_backward(
    gradients, q, k, v, d_out, logs, dots, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr
):
    """The gradients of N keys and of their values, side by side. For each query, `logs` has the
    logarithm of its softmax's divisor, and `dots` its output times that output's gradient."""
    own, head = (tl.program_id(0) * N + tl.arange(0, N))[:, None], tl.arange(0, D)[None, :]
    keys, values = tl.load(k + own * D + head), tl.load(v + own * D + head)
    d_keys, d_values = tl.zeros((N, D), tl.float32), tl.zeros((N, D), tl.float32)
    for start in range(0, length, M):
        rows = start + tl.arange(0, M)
        tile = rows[:, None] * D + head
        queries, d_rows = tl.load(q + tile), tl.load(d_out + tile)
        weights = tl.exp2(tl.dot(keys, tl.trans(queries)) - tl.load(logs + rows)[None, :])
        d_values = tl.dot(weights.to(tl.float16), d_rows, d_values)
        d_scores = weights * (tl.dot(values, tl.trans(d_rows)) - tl.load(dots + rows)[None, :])
        d_keys = tl.dot(d_scores.to(tl.float16), queries, d_keys)
    tl.store(gradients + own * 2 * D + head, d_keys.to(tl.float16))
    tl.store(gradients + own * 2 * D + D + head, d_values.to(tl.float16))


@triton.jit
def softmax(out, x, width, N: tl.constexpr):
    columns = tl.arange(0, N)
    at, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + at, inside, other=float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), inside)


@triton.jit
def normalize(out, x, gains, width, N: tl.constexpr):
    columns = tl.arange(0, N)
    at, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + at, inside, other=0).to(tl.float32)
    unit = row * tl.rsqrt(tl.sum(row * row) / width)
    tl.store(out + at, (unit * tl.load(gains + columns, inside)).to(tl.float16), inside)


@triton.jit
def gelu(out, x, count, N: tl.constexpr):
    """This one calls the device libraries."""
    at = tl.program_id(0) * N + tl.arange(0, N)
    value = tl.load(x + at, at < count).to(tl.float32)
    inner = 0.79788456 * (value + 0.044715 * value * value * value)
    tl.store(out + at, (0.5 * value * (1 + libdevice.tanh(inner))).to(tl.float16), at < count)


@dataclass(frozen=True)
class Case:
    """One workgroup solves the problem. The first of its arguments should become `expected`."""

    function: Any
    problem: Callable[..., tuple[list[Any], Any]]
    constants: dict[str, int]
    options: dict[str, int] = field(default_factory=dict)

    def compiler(self, arch: str) -> Callable[[], Any]:
        arguments, _ = self.problem(**self.constants)
        types = ["*" * bool(each.ndim) + _TYPES[each.dtype.name] for each in arguments]
        kinds = types + ["constexpr"] * len(self.constants)
        # This is what Triton learns at a launch, of aligned tensors under 2 GB.
        aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
        facts = {(i,): [aligned] + [small] * bool(x.ndim) for i, x in enumerate(arguments)}
        signature = dict(zip(self.function.arg_names, kinds, strict=True))
        source = triton.compiler.ASTSource(self.function, signature, self.constants, facts)
        target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
        return partial(triton.compile, source, target, {"enable_fp_fusion": True, **self.options})

    def run(self, kernel: Any) -> Any:
        """Checks the values on the simulator, and gives its counters."""
        arguments, expected = self.problem(**self.constants)
        facts, scratch = kernel.metadata, [None, None]  # Triton appends two pointers.
        shape = (1,), (facts.num_warps * facts.warp_size,)
        code = kernel.asm["hsaco"]
        counters = sim.launch(code, facts.name, *shape, arguments + scratch, facts.shared)
        np.testing.assert_allclose(arguments[0], expected, atol=4e-3 * np.abs(expected).max())
        return counters


def _halves(*shape: int) -> Any:
    return _RANDOM.uniform(-1, 1, shape).astype(np.float16)


def _gemm(M: int, N: int, K: int) -> tuple[list[Any], Any]:
    a, b = _halves(M, 4 * K), _halves(4 * K, N)
    return [_halves(M, N), a, b, np.int32(4 * K), np.int32(N)], a.astype(float) @ b


def _linear(M: int, N: int, K: int) -> tuple[list[Any], Any]:
    x, scales = _halves(M, 4 * K), _halves(4, N)
    weights = _RANDOM.integers(-128, 128, (N, 4 * K), np.int8)
    expected = x.astype(float) @ (weights.T * scales.repeat(K, 0))
    return [_halves(M, N), x, weights, scales, np.int32(4 * K), np.int32(N)], expected


def _attention(M: int, N: int, D: int, CAUSAL: int) -> tuple[list[Any], Any]:
    q, k, v = _halves(M, D), _halves(3 * N, D), _halves(3 * N, D)
    weights = np.exp2(q.astype(float) @ k.T)
    weights = np.tril(weights) if CAUSAL else weights
    return [_halves(M, D), q, k, v, np.int32(3 * N)], weights / weights.sum(1)[:, None] @ v


def _backward(M: int, N: int, D: int) -> tuple[list[Any], Any]:
    q, d_out, k, v = _halves(3 * M, D), _halves(3 * M, D), _halves(N, D), _halves(N, D)
    powers = np.exp2(k.astype(float) @ q.T)
    weights = powers / powers.sum(0)
    logs, dots = np.log2(powers.sum(0)), (weights.T @ v * d_out).sum(1)
    d_scores = weights * (v.astype(float) @ d_out.T - dots)
    statistics = [logs.astype(np.float32), dots.astype(np.float32)]
    arguments = [_halves(N, 2 * D), q, k, v, d_out, *statistics, np.int32(3 * M)]
    return arguments, np.hstack([d_scores @ q, weights @ d_out])


def _softmax(N: int) -> tuple[list[Any], Any]:
    x = _halves(N - 16).astype(np.float32)
    return [np.zeros_like(x), x, np.int32(x.size)], np.exp(x) / np.exp(x).sum()


def _normalize(N: int) -> tuple[list[Any], Any]:
    x, gains = _halves(N - 16), _halves(N - 16)
    unit = x / np.sqrt(np.mean(x.astype(float) ** 2))
    return [np.zeros_like(x), x, gains, np.int32(x.size)], unit * gains


def _gelu(N: int) -> tuple[list[Any], Any]:
    x = 4 * _halves(N - 16)
    inner = np.sqrt(2 / np.pi) * (x + 0.044715 * x.astype(float) ** 3)
    return [np.zeros_like(x), x, np.int32(x.size)], 0.5 * x * (1 + np.tanh(inner))


_ONE_STAGE = {"num_stages": 1}
MATRIX_CASES = {
    "GEMM 64x64": Case(gemm, _gemm, {"M": 64, "N": 64, "K": 64}),
    "GEMM 128x128": Case(gemm, _gemm, {"M": 128, "N": 128, "K": 32}),
    "GEMM 256x128": Case(gemm, _gemm, {"M": 256, "N": 128, "K": 64}, {"num_warps": 8}),
    "GEMM, 8-bit weights": Case(linear, _linear, {"M": 64, "N": 128, "K": 64}),
    "attention": Case(attention, _attention, {"M": 128, "N": 64, "D": 64, "CAUSAL": 0}, _ONE_STAGE),
    "causal attention": Case(attention, _attention, {"M": 64, "N": 32, "D": 128, "CAUSAL": 1}),
    "attention, backward": Case(
        attention_backward, _backward, {"M": 32, "N": 64, "D": 64}, _ONE_STAGE
    ),
}
CASES = MATRIX_CASES | {
    "softmax": Case(softmax, _softmax, {"N": 4096}),
    "RMS norm": Case(normalize, _normalize, {"N": 4096}),
    "GELU": Case(gelu, _gelu, {"N": 2048}),
}
