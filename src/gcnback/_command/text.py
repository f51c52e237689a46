"""What the command prints: lists, summaries, failures and JSON."""

from dataclasses import asdict
from enum import IntEnum
from typing import Any

from gcnback._compile import Result
from gcnback._errors import CompileError, InternalError, Unsupported, printable
from gcnback._passes import passes
from gcnback._processors import processors
from gcnback._summary import summary


class Status(IntEnum):
    OK = 0
    ERROR = 1
    UNSUPPORTED = 3
    INTERNAL_ERROR = 4


def list_passes() -> list[str]:
    lines = [
        f"{entry.name:<23} {f'-O{entry.opt_level}' if entry.optional else 'always':<7} "
        f"{entry.description}"
        for entry in passes()
    ]
    options = dict.fromkeys(option for entry in passes() for option in entry.options)
    described = [f"{f'{o.name}={o.default}':<27} {o.description}" for o in options]
    return [*lines, "", "options:", *described]


def list_processors() -> list[str]:
    rows = [("processor", "architecture", "wave sizes", "features")]
    rows += [
        (p.name, p.architecture, ", ".join(map(str, p.wave_sizes)), ", ".join(p.features))
        for p in processors()
    ]
    return ["{:<10} {:<13} {:<11} {}".format(*row).rstrip() for row in rows]


def times(result: Result) -> list[str]:
    rows = [(report.seconds, report.name) for report in result.passes]
    total = sum(seconds for seconds, _ in rows)
    return [f"{'microseconds':>12} {'share':>6}  pass"] + [
        f"{seconds * 1e6:12.1f} {seconds / (total or 1):6.1%}  {name}"
        for seconds, name in [*rows, (total, "total")]
    ]


def changes(result: Result) -> list[str]:
    counts = [f"{report.changes:12}  {report.name}" for report in result.passes if report.changes]
    return [f"{'changes':>12}  pass", *counts]


def resources(result: Result) -> list[str]:
    return [f"{printable(kernel.name)}: {summary(kernel)}" for kernel in result.kernels]


def status_of(error: Exception | None) -> Status:
    if isinstance(error, Unsupported):
        return Status.UNSUPPORTED
    if isinstance(error, InternalError):
        return Status.INTERNAL_ERROR
    return Status.OK if error is None else Status.ERROR


def _cause(error: Exception, file: str) -> str:
    if isinstance(error, CompileError):
        return error.message
    if isinstance(error, OSError):
        return f"{error.filename or '-'}: {error.strerror}"
    return f"{file}: {'out of memory' if isinstance(error, MemoryError) else error}"


def complaint(error: Exception, file: str) -> str:
    if isinstance(error, CompileError):
        return error._describe("error")
    if isinstance(error, InternalError):
        return f"gcnback: internal error: {printable(file)}: {error}"
    return f"gcnback: error: {printable(_cause(error, file))}"


def record(file: str, output: str | None, outcome: Result | Exception) -> dict[str, Any]:
    """One input's entry in the JSON."""
    entry: dict[str, Any] = {"input": file, "output": None, "status": "ok", "error": None}
    if isinstance(outcome, Result):
        kernels, reports = map(asdict, outcome.kernels), map(asdict, outcome.passes)
        return entry | {"output": output, "kernels": list(kernels), "passes": list(reports)}
    place = {name: getattr(outcome, name, None) for name in ("line", "column")}
    error = {"message": _cause(outcome, file), **place}
    status = status_of(outcome).name.lower()
    return entry | {"status": status, "error": error, "kernels": [], "passes": []}
