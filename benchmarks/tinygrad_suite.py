"""Runs tinygrad's own tests on its mock GPU with gcnback and with LLVM, and compares them.

    python benchmarks/tinygrad_suite.py CHECKOUT LOGS [--compiler gcnback|llvm] [--count]

Each outcome is logged as it comes, and a second run goes on where the first stopped. This file is
also the pytest plug-in that does the logging. It needs pytest 9, pytest-timeout, hypothesis,
torch and clang (or $CC), with which the mock GPU compiles its emulation of each instruction.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

FILES = ["test_dtype.py", "test_dtype_alu.py", "test_ops.py"]
COMPILERS = ["gcnback", "llvm"]


def outcomes(log: Path) -> dict[str, str]:
    """A test has a line for its start, its end and each subtest that fails. A failure stands."""
    found: dict[str, str] = {}
    for entry in map(json.loads, log.read_text().splitlines() if log.exists() else []):
        if found.get(entry["test"]) not in ("failed", "timed out"):
            found[entry["test"]] = entry["outcome"]
    return found


def record(test: str, outcome: str, **details: object) -> None:
    with open(os.environ["SUITE_LOG"], "a") as log:
        print(json.dumps({"test": test, "outcome": outcome, **details}), file=log)


def pytest_configure() -> None:
    if Path(os.environ["SUITE_LOG"]).stem == "gcnback":
        import gcnback.tinygrad

        gcnback.tinygrad.install()
        # The cache cannot tell two builds of one version apart. The emulator needs it on.
        gcnback.tinygrad.Compiler.compile_cached = gcnback.tinygrad.Compiler.compile


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    done = outcomes(Path(os.environ["SUITE_LOG"]))
    items[:] = [item for item in items if item.nodeid not in done]


def pytest_runtest_logstart(nodeid: str) -> None:
    record(nodeid, "crashed")  # stands if the process dies


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    is_verdict = report.when == "call" or report.skipped
    if report.failed or (is_verdict and not isinstance(report, pytest.SubtestReport)):
        why = report.longreprtext[-2000:] if report.failed else ""
        outcome = "timed out" if "Timeout (>" in why else report.outcome
        record(report.nodeid, outcome, seconds=round(report.duration, 2), why=why)


def run(checkout: Path, log: Path, limit: int) -> None:
    here = str(Path(__file__).resolve().parent)
    settings = {
        "DEV": "MOCK+AMD:LLVM:gfx1100",
        "PARALLEL": "0",
        "TEST_TIMEOUT": str(limit + 30),  # tinygrad's own watchdog, which ends the process
        "SUITE_LOG": str(log),
        "PYTHONPATH": os.pathsep.join([str(checkout), here, os.environ.get("PYTHONPATH", "")]),
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "tinygrad_suite"]
    command += ["-p", "no:cacheprovider", f"--timeout={limit}", "--hypothesis-seed=0"]
    command += [str(checkout / "test" / "backend" / name) for name in FILES]
    while True:
        before = len(outcomes(log))
        subprocess.run(command, cwd=log.parent, env=os.environ | settings)
        if len(outcomes(log)) == before:
            return


def count(logs: Path) -> int:
    ours, theirs = (outcomes(logs / f"{compiler}.jsonl") for compiler in COMPILERS)
    for name in FILES:
        for compiler, tests in zip(COMPILERS, (ours, theirs), strict=True):
            tally = Counter(outcome for test, outcome in tests.items() if f"{name}::" in test)
            print(f"{name:<18} {compiler:<8} {dict(sorted(tally.items()))}")
    lost = [test for test in ours if theirs.get(test) == "passed" != ours[test]]
    for test in lost:
        print(f"only LLVM passes {test}: {ours[test]}")
    return 1 if lost else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path, help="a git checkout of tinygrad")
    parser.add_argument("logs", type=Path, help="a folder for the outcomes")
    parser.add_argument("--compiler", choices=COMPILERS, help="run only this one")
    parser.add_argument("--limit", type=int, default=300, help="seconds for each test")
    parser.add_argument("--count", action="store_true", help="only compare what is logged")
    flags = parser.parse_args()
    flags.logs.mkdir(parents=True, exist_ok=True)
    for compiler in [] if flags.count else [flags.compiler] if flags.compiler else COMPILERS:
        run(flags.checkout.resolve(), flags.logs.resolve() / f"{compiler}.jsonl", flags.limit)
    return count(flags.logs)


if __name__ == "__main__":
    sys.exit(main())
