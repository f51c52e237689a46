"""What the command prints: lists, summaries and JSON."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from gcnback._command.failures import Status, cause, status_of
from gcnback._compile import Result
from gcnback._errors import printable
from gcnback._passes import passes
from gcnback._processors import processors
from gcnback._summary import loop_summary, summary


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


def statistics(result: Result, flags: Namespace) -> list[str]:
    lines = _times(result) if flags.time_passes else []
    lines += _changes(result) if flags.stats else []
    return lines + (_resources(result) if flags.stats or flags.summary else [])


def _times(result: Result) -> list[str]:
    rows = [(report.seconds, report.name) for report in result.passes]
    total = sum(seconds for seconds, _ in rows)
    return [f"{'microseconds':>12} {'share':>6}  pass"] + [
        f"{seconds * 1e6:12.1f} {seconds / (total or 1):6.1%}  {name}"
        for seconds, name in [*rows, (total, "total")]
    ]


def _changes(result: Result) -> list[str]:
    counts = [f"{report.changes:12}  {report.name}" for report in result.passes if report.changes]
    return [f"{'changes':>12}  pass", *counts]


def _resources(result: Result) -> list[str]:
    """Each loop is indented under its function, or under the loop around it."""
    lines = {k.name: [f"{printable(k.name)}: {summary(k)}"] for k in result.kernels}
    for loop in result.loops:
        heading = [f"{printable(loop.function)}:"]
        lines.setdefault(loop.function, heading).append("  " * loop.depth + loop_summary(loop))
    return [line for each in lines.values() for line in each]


def as_json(flags: Namespace, outputs: list[str | None], outcomes: list[Result | Exception]) -> str:
    records = list(map(_record, flags.files, outputs, outcomes))
    for record, outcome in zip(records, outcomes, strict=True) if flags.summary else ():
        record["loops"] = list(map(asdict, outcome.loops)) if isinstance(outcome, Result) else []
    return json.dumps(records, indent=2)


def _record(file: str, output: str | None, outcome: Result | Exception) -> dict[str, Any]:
    """One input's entry in the JSON."""
    entry: dict[str, Any] = {"input": file, "output": None, "status": "ok", "error": None}
    if isinstance(outcome, Result):
        kernels, reports = map(asdict, outcome.kernels), map(asdict, outcome.passes)
        return entry | {"output": output, "kernels": list(kernels), "passes": list(reports)}
    place = {name: getattr(outcome, name, None) for name in ("line", "column")}
    error = {"message": cause(outcome, file), **place}
    status = status_of(outcome)
    name = "error" if status == Status.USAGE else status.name.lower()
    return entry | {"status": name, "error": error, "kernels": [], "passes": []}
