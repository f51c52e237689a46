"""The first inputs of each target, and its dictionary, all from the project's own files."""

import ast
import random
import re
from contextlib import suppress
from pathlib import Path

import gcnback
from tests.fuzz.targets import MIR_PASSES, TARGETS, code_probe, header
from tests.llvm import test_bitcode
from tests.llvm import test_intrinsics as intrinsics
from tests.random_programs import check
from tests.random_programs.pixels import check as pixels
from tests.random_programs.render import render
from tests.support import EVERY_GPU, bitcode
from tests.support.instruction_lines import candidates

ROOT = Path(__file__).parents[2]
_CORE = ROOT / "src/gcnback/_core"
_WORD_SOURCES = {
    "ir": ("llvm/**/*.table", "llvm/text/parse_attributes.pyx"),
    "mir": ("target/isa/tables/*.table", "mir/syntax.pyx", "mir/parser.pyx"),
    "assembler": ("target/isa/tables/*.table", "target/asm/parse*.pyx"),
}


def _modules(count):
    """Pairs of a processor and IR: the examples, the tests' literals, and generated programs."""
    texts = [path.read_text("utf-8") for path in sorted(ROOT.glob("examples/*.ll"))]
    for path in sorted(ROOT.glob("tests/*/test_*.py")):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        literals = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        texts += [text for text in literals if "define " in text and "}" in text]
    texts += [intrinsics.caller(name, row[1]) for name, row in intrinsics.ROWS.items()]
    rng = random.Random(0)
    for text in rng.sample(texts, min(4 * count, len(texts))):
        yield rng.choice(EVERY_GPU), re.sub(r"\n +", "\n", text)
    for seed in range(count):
        program, settings = check.case(seed)
        yield settings.device, render(program)
        region, settings = pixels.case(seed)
        yield settings.device, pixels.source_of(region, settings)


def _small_modules(count):
    return ((gpu, text) for gpu, text in _modules(count) if len(text) < TARGETS["ir"].longest)


def _ir(count):
    return (header(gpu) + text.encode(errors="replace") for gpu, text in _small_modules(count))


def _sound_modules(count):
    """LLVM aborts on some of the tests' literals, and as it upgrades these intrinsics."""
    rng = random.Random(0)
    names = [name for name in intrinsics.ROWS if not re.search(r"amdgcn\.atomic\.|dbg\.", name)]
    texts = [intrinsics.caller(name, intrinsics.ROWS[name][1]) for name in rng.sample(names, count)]
    for text in [*test_bitcode.SOURCES.values(), *texts]:
        yield rng.choice(EVERY_GPU), text
    for seed in range(count):
        program, settings = check.case(seed)
        yield settings.device, render(program)


def _bitcode(count):
    """Each also comes without abbreviations and with a changed record, which bytes seldom give."""
    rng = random.Random(0)
    for gpu, text in _sound_modules(count):
        with suppress(RuntimeError):  # Some intrinsics are too new for llvmlite.
            data = bitcode.assemble(text)
            file = bitcode.take_apart(data)
            bitcode.mutate_records(rng, file)
            yield from (header(gpu) + data, header(gpu) + bitcode.put_together(file))


def _mir(count):
    for index, (gpu, text) in enumerate(_small_modules(count)):
        variant = index % len(MIR_PASSES)
        before = ("structurize", *MIR_PASSES)[variant]
        with suppress(gcnback.CompileError):
            for snapshot in gcnback.inspect(text, gpu.processor, gpu.features, after=before):
                yield header(gpu, variant) + snapshot.text.encode()


def _lines(count):
    rng = random.Random(0)
    for gpu in EVERY_GPU[: max(count // 4, 1)]:
        lines = [line for is_valid, line in candidates(gpu) if is_valid]
        yield from ((gpu, line) for line in rng.sample(lines, min(3 * count, len(lines))))


def _assembler(count):
    return (header(gpu) + line.encode() for gpu, line in _lines(count))


def _decoder(count):
    for index, (gpu, line) in enumerate(_lines(count)):
        with suppress(ValueError):
            yield header(gpu, index % 64) + code_probe(gpu).assemble(line)


def _loader(count):
    for gpu, text in _small_modules(count // 2):
        with suppress(gcnback.CompileError):
            result = gcnback.compile(text, gpu.processor, gpu.features)
            yield header(gpu, any(kernel.shader for kernel in result.kernels)) + result.binary


_SEEDS = {
    "ir": _ir,
    "bitcode": _bitcode,
    "mir": _mir,
    "assembler": _assembler,
    "decoder": _decoder,
    "loader": _loader,
}


def seeds(name, count=150):
    """Their number is a few times `count`."""
    return [seed for seed in _SEEDS[name](count) if len(seed) <= TARGETS[name].longest]


def dictionary(name):
    """In libFuzzer's format."""
    words = {"addrspace(", "!{", "#0"}
    for path in (path for pattern in _WORD_SOURCES.get(name, ()) for path in _CORE.glob(pattern)):
        is_table = path.suffix == ".table"
        pattern = r"(?<!\S)([a-z][\w.]{1,50})(?![\w.(])" if is_table else r'"([-\w.:]{2,50})"'
        words.update(re.findall(pattern, re.sub("#.*", "", path.read_text("utf-8"))))
    return "".join(f'"{word}"\n' for word in sorted(words))
