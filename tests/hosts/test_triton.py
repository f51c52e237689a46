"""Real Triton kernels, compiled without a GPU and run on the simulator."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gcnback

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")

from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.language.extra import libdevice  # noqa: E402

ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]
TYPES = {"float16": "fp16", "float32": "fp32", "int32": "i32"}
RANDOM = np.random.default_rng(0)


@triton.jit
def multiply_add(out, a, b, c, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    product = tl.load(a + at, inside) * tl.load(b + at, inside)
    tl.store(out + at, product + tl.load(c + at, inside), inside)


@triton.jit
def softmax(out, x, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, other=float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), column < width)


@triton.jit
def matmul(out, a, b, depth, BLOCK: tl.constexpr):
    row, column = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, depth, BLOCK):
        left = tl.load(a + row * depth + k + column)
        total = tl.dot(left, tl.load(b + (k + row) * BLOCK + column), total)
    tl.store(out + row * BLOCK + column, total)


@triton.jit
def attention(out, q, k, v, length, BLOCK: tl.constexpr):
    tile = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    queries = tl.load(q + tile)
    peak = tl.full((BLOCK,), -1e30, tl.float32)  # printed as a decimal that no float equals
    total, mixed = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, length * BLOCK, BLOCK * BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + start + tile)))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        peak, total = higher, total * decay + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(tl.float16), tl.load(v + start + tile), mixed * decay[:, None])
    tl.store(out + tile, mixed / total[:, None])


@triton.jit
def waves(out, x, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    value = tl.load(x + at)
    tl.store(out + at, libdevice.sin(value) + libdevice.tanh(value))


@tl.core.extern
def mine_triple(x, _semantic=None):
    known = {(tl.float32,): ("mine_triple", tl.float32)}
    return tl.core.extern_elementwise("", "", [x], known, is_pure=True, _semantic=_semantic)


@triton.jit
def tripled(out, x, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, mine_triple(tl.load(x + at)).to(tl.float16))


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
    gcnback.triton.install()


def build(function, arch, arguments, block, fuses=True, **options):
    types = [("*" if value.ndim else "") + TYPES[value.dtype.name] for value in arguments]
    signature = dict(zip(function.arg_names, [*types, "constexpr"], strict=True))
    # What Triton learns of small tensors at a launch. It then uses buffer instructions.
    small = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    facts = {(i,): small for i, value in enumerate(arguments) if value.ndim}
    source = triton.compiler.ASTSource(function, signature, {"BLOCK": block}, facts)
    target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    return triton.compile(source, target, {"num_warps": 2, "enable_fp_fusion": fuses, **options})


def launch(kernel, groups, arguments):
    facts = kernel.metadata
    block = facts.num_warps * facts.warp_size
    scratch = [None, None]  # Triton appends two pointers
    binary = kernel.asm["hsaco"]
    gcnback.sim.launch(binary, facts.name, (groups,), (block,), arguments + scratch, facts.shared)


def is_ours(kernel):
    source, target = kernel.asm["llir"], (kernel.metadata.arch, "+real-true16")
    libraries = gcnback.device_libraries(Path(triton.__file__).parent / "backends/amd/lib")
    result = gcnback.compile(source, *target, fp_contract=True, libraries=libraries)
    return (kernel.asm["amdgcn"], kernel.asm["hsaco"]) == (result.asm, result.binary)


def cancelling():
    """a * a + c is 2**-24 if it is fused, and 0 if the product is rounded."""
    a, c = np.full(200, 1 + 2**-12, np.float32), np.full(200, -1 - 2**-11, np.float32)
    return [np.full(200, 7, np.float32), a, a.copy(), c, np.int32(150)]


@pytest.mark.parametrize("fuses", [False, True])
@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_fusion_is_passed_on(arch, fuses):
    arguments = cancelling()
    launch(build(multiply_add, arch, arguments, 128, fuses), 2, arguments)
    assert list(arguments[0]) == [2**-24 if fuses else 0] * 150 + [7] * 50


@pytest.mark.parametrize("arch", ARCHS)
def test_softmax(arch):
    x = RANDOM.standard_normal((3, 200), np.float32)
    arguments = [np.zeros_like(x), x, np.int32(200)]
    kernel = build(softmax, arch, arguments, 256)
    launch(kernel, 3, arguments)
    np.testing.assert_allclose(arguments[0], np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)
    assert is_ours(kernel) and kernel.metadata.name == "softmax"


@pytest.mark.parametrize("arch", ARCHS)
def test_matmul_on_the_matrix_cores(arch):
    a, b = (RANDOM.integers(-4, 5, shape).astype(np.float16) for shape in [(32, 96), (96, 32)])
    arguments = [np.zeros((32, 32), np.float32), a, b, np.int32(96)]
    kernel = build(matmul, arch, arguments, 32)
    launch(kernel, 1, arguments)
    assert np.array_equal(arguments[0], a.astype(np.float32) @ b.astype(np.float32))
    assert is_ours(kernel) and ("v_mfma" if "gfx9" in arch else "v_wmma") in kernel.asm["amdgcn"]


@pytest.mark.parametrize("arch", ARCHS)
def test_attention(arch):
    q, k, v = (RANDOM.uniform(-1, 1, (rows, 32)).astype(np.float16) for rows in (32, 96, 96))
    arguments = [np.zeros((32, 32), np.float32), q, k, v, np.int32(96)]
    launch(build(attention, arch, arguments, 32), 1, arguments)
    weights = np.exp(q.astype(float) @ k.astype(float).T)
    np.testing.assert_allclose(arguments[0], weights / weights.sum(1, keepdims=True) @ v, atol=1e-3)


def angles():
    x = np.linspace(-20, 20, 128, dtype=np.float32)
    return [np.zeros_like(x), x]


def check_waves(kernel):
    out, x = arguments = angles()
    launch(kernel, 1, arguments)
    np.testing.assert_allclose(out, np.sin(x) + np.tanh(x), atol=1e-6)


def is_unlinked(kernel):
    return bool(re.search("^declare .*@__ocml_tanh_f32", kernel.asm["llir"], re.M))


@pytest.mark.parametrize("arch", ARCHS)
def test_gcnback_links_the_device_libraries(arch):
    kernel = build(waves, arch, angles(), 128)
    check_waves(kernel)
    assert is_ours(kernel) and is_unlinked(kernel)
    assert "tail call" not in kernel.asm["llir"]  # LLVM's optimizer adds that.


def test_a_library_of_the_user_is_linked(tmp_path):
    (path := tmp_path / "mine.ll").write_text(
        "define float @mine_triple(float %x) {\n%y = fmul float %x, 3.0\nret float %y\n}"
    )
    arguments = [np.zeros(256, np.float16), np.arange(256, dtype=np.float32)]
    launch(build(tripled, "gfx1201", arguments, 256, extern_libs={"mine": str(path)}), 1, arguments)
    assert list(arguments[0]) == list(range(0, 768, 3))


def test_threads_compile_at_once_and_llvm_is_left_as_it_was():
    with ThreadPoolExecutor(4) as pool:
        kernels = list(pool.map(lambda arch: build(waves, arch, angles(), 128), ARCHS))
    gcnback.triton.uninstall()
    kernels.append(build(waves, "gfx942", angles(), 128))
    for kernel in kernels:
        check_waves(kernel)
    assert list(map(is_unlinked, kernels)) == [True] * len(ARCHS) + [False]


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100", "gfx1201"])
def test_edited_assembly_goes_to_the_assembler_of_triton(arch):
    def edit(*arguments):
        if arguments:
            make_assembly = arguments[1]["amdgcn"]
            arguments[1]["amdgcn"] = lambda *given: make_assembly(*given) + "; edited\n"
        return "user", "1"

    triton.knobs.runtime.add_stages_inspection_hook = edit
    gcnback.triton.install()
    arguments = [np.zeros(512, np.float16), np.linspace(0, 1, 512, dtype=np.float32)]
    launch(build(waves, arch, arguments, 512), 1, arguments)
    np.testing.assert_allclose(arguments[0], np.sin(arguments[1]) + np.tanh(arguments[1]), 1e-3)


def test_the_cache_keeps_the_compilers_apart():
    ours = build(multiply_add, "gfx942", cancelling(), 128)
    gcnback.triton.uninstall()
    theirs = build(multiply_add, "gfx942", cancelling(), 128)
    assert is_ours(ours) and not is_ours(theirs) and ours.hash != theirs.hash


def add_what_only_llvm_compiles(*arguments):
    """A hook of the user's, set before gcnback's."""
    if arguments:
        stages = arguments[1]
        make_ir = stages["llir"]
        extra = "define void @f(ptr %p) {\n  store fp128 zeroinitializer, ptr %p\n  ret void\n}\n"
        stages["llir"] = lambda *given: make_ir(*given) + extra
    return "user", "1"


def test_it_falls_back_when_asked_and_says_so():
    triton.knobs.runtime.add_stages_inspection_hook = add_what_only_llvm_compiles
    arguments = cancelling()
    gcnback.triton.install()
    with pytest.raises(gcnback.Unsupported, match="fp128"):
        build(multiply_add, "gfx942", arguments, 128)

    gcnback.triton.install(fallback=True)
    with pytest.warns(gcnback.FallbackWarning, match="LLVM.*fp128"):
        kernel = build(multiply_add, "gfx942", arguments, 128, fuses=False)
    launch(kernel, 2, arguments)
    assert list(arguments[0]) == [0] * 150 + [7] * 50

    key, _ = triton.knobs.runtime.add_stages_inspection_hook()
    assert key == f"gcnback-{gcnback.__version__}-or-llvmuser"
    gcnback.triton.uninstall()
    assert triton.knobs.runtime.add_stages_inspection_hook is add_what_only_llvm_compiles


def test_a_fallback_gives_llvm_the_ir_that_it_would_have_had():
    triton.knobs.runtime.add_stages_inspection_hook = add_what_only_llvm_compiles
    theirs = build(waves, "gfx1201", angles(), 128)
    gcnback.triton.install(fallback=True)
    with pytest.warns(gcnback.FallbackWarning):
        kernel = build(waves, "gfx1201", angles(), 128)
    check_waves(kernel)
    assert kernel.asm["hsaco"] == theirs.asm["hsaco"] and kernel.hash != theirs.hash


def test_a_fallback_needs_no_other_hook(monkeypatch):
    gcnback.triton.install(fallback=True)
    monkeypatch.setattr(gcnback.triton, "_features", lambda options: "+tgsplit")
    with pytest.warns(gcnback.FallbackWarning, match="tgsplit"):
        check_waves(build(waves, "gfx942", angles(), 128))
