"""IR text to object code, in this process: gcnback beside LLVM, and then pass by pass."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from statistics import median

import llvmlite.binding as llvm
import pytest

import gcnback
from benchmarks.workloads import WORKLOADS

PROCESSOR = "gfx1100"
each_workload = pytest.mark.parametrize("name", WORKLOADS)


@pytest.fixture(scope="module")
def machine():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("amdgcn-amd-amdhsa")
    return target.create_target_machine(PROCESSOR, opt=2, reloc="pic", codemodel="default")


def compile_with_llvm(machine, source):
    """What a JIT does: the -O2 passes on the IR, then code generation. Linking is left out."""
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module)


@each_workload
def test_gcnback(benchmark, name):
    benchmark.group = name
    assert benchmark(gcnback.compile, WORKLOADS[name], PROCESSOR).binary.startswith(b"\x7fELF")


@each_workload
def test_llvm(benchmark, machine, name):
    benchmark.group = name
    assert benchmark(compile_with_llvm, machine, WORKLOADS[name]).startswith(b"\x7fELF")


def test_each_pass(capsys):
    columns = []
    for source in WORKLOADS.values():
        runs = [gcnback.compile(source, PROCESSOR, measure=True).passes for _ in range(31)]
        columns.append([1e6 * median(r.seconds for r in row) for row in zip(*runs, strict=True)])
    names = [entry.name for entry in gcnback.passes()]
    rows = [*zip(names, *columns, strict=True), ("total", *map(sum, columns))]
    with capsys.disabled():
        print(f"\n{'median microseconds':20}", *(f"{name:>12}" for name in WORKLOADS))
        for name, *times in rows:
            print(f"{name:20}", *(f"{time:12.1f}" for time in times))
    assert all(total > 0 for total in rows[-1][1:])


@each_workload
def test_gcnback_with_cold_caches(benchmark, machine, name):
    """As in a JIT, where other work runs between two compiles."""

    def evict():
        compile_with_llvm(machine, WORKLOADS["matmul"])

    benchmark.group = name
    compile_it = partial(gcnback.compile, WORKLOADS[name], PROCESSOR)
    assert benchmark.pedantic(compile_it, setup=evict, rounds=20).binary.startswith(b"\x7fELF")


@pytest.mark.parametrize("threads", [1, 2])
def test_throughput(benchmark, threads):
    sources = list(WORKLOADS.values()) * 20
    benchmark.group = "threads"
    with ThreadPoolExecutor(threads) as pool:
        results = benchmark(lambda: list(pool.map(gcnback.compile, sources, repeat(PROCESSOR))))
    assert results[-1].binary.startswith(b"\x7fELF")
