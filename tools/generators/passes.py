"""Turns pipeline/passes.table into constant rows, and a switch that runs each."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from .exports import Export, find_export

# What a function is given, by the type of its parameter.
_ARGUMENTS = {
    "Job": "job",
    "Module": "&job.module",
    "Program": "&job.program",
    "Dag": "job.dag",
    "Function": "job.function",
    "Routine": "job.routine",
}
_UNITS, _OUTPUTS = ("function", "module"), ("dag", "mir", "code")
_SECTION = re.compile(r"\[each (function|module) -> (dag|mir|code)(?:, verified by (\S+))?\]")
_OPTION = re.compile(r" +(\w+) = (\d+), up to (\d+): (.+)")
_REPEAT = re.compile(r"repeat from (\S+) while (\S+) changes anything")
_FIRST_RUN = re.compile(r"(\S+) +O(\d) +(\S+) +(.+)")
_LATER_RUN = re.compile(r"(\S+)(?: +by (\S+))?(?: +if (\S+) changed anything)?")


@dataclass
class _Pass:
    name: str
    level: int
    function: Export
    description: str
    options: list[tuple[str, ...]] = field(default_factory=list)


@dataclass(eq=False)
class _Row:
    run_of: _Pass
    function: Export
    trigger: int
    unit: int
    output: int
    verifier: Export | None
    lap: tuple[int, int] = (0, 0)


def generate(core: Path) -> dict[str, str]:
    rows = _read_rows(core)
    passes = {row.run_of.name: row.run_of for row in rows}.values()
    options = [(entry.name, *option) for entry in passes for option in entry.options]
    return {
        "pass_counts.pxi": _counts(rows, options),
        "passes.hpp": _constant_rows(rows, options),
        "passes.pxi": _switches(rows),
        "pass_options.pxi": _option_switch([name for _, name, *_ in options]),
    }


def _read_rows(core: Path) -> list[_Row]:
    rows: list[_Row] = []
    passes: dict[str, _Pass] = {}
    text = (core / "pipeline/passes.table").read_text(encoding="utf-8")
    for line in filter(None, re.sub(r" *#.*", "", text).splitlines()):
        if found := _SECTION.fullmatch(line):
            verifier = find_export(core, found[3]) if found[3] else None
            section = _UNITS.index(found[1]), _OUTPUTS.index(found[2]), verifier
        elif found := _OPTION.fullmatch(line):
            rows[-1].run_of.options.append(found.groups())
        elif found := _REPEAT.fullmatch(line):
            rows[-1].lap = _trigger(rows, found[1]), _trigger(rows, found[2])
        elif found := _FIRST_RUN.fullmatch(line):
            entry = _Pass(found[1], int(found[2]), find_export(core, found[3]), found[4])
            passes[entry.name] = entry
            rows.append(_Row(entry, entry.function, 0, *section))
        elif (found := _LATER_RUN.fullmatch(line)) and found[1] in passes:
            entry = passes[found[1]]
            function = find_export(core, found[2]) if found[2] else entry.function
            rows.append(_Row(entry, function, _trigger(rows, found[3]), *section))
        else:
            raise SystemExit(f"error: passes.table: cannot read {line!r}")
    return rows


def _trigger(rows: list[_Row], name: str | None) -> int:
    return max(i for i, row in enumerate(rows) if row.run_of.name == name) if name else 0


def _counts(rows: list[_Row], options: list[tuple[str, ...]]) -> str:
    """Each pass has a constant such as INFER_SPACES_ROW, for its first run."""
    numbers = {"PASS_COUNT": len(rows), "OPTION_COUNT": len(options)}
    for index, row in enumerate(rows):
        numbers.setdefault(f"{row.run_of.name.upper().replace('-', '_')}_ROW", index)
    return "cdef enum:\n" + "".join(f"    {name} = {n}\n" for name, n in numbers.items())


def _label(rows: list[_Row], row: _Row) -> str:
    runs = [other for other in rows if other.run_of is row.run_of]
    return row.run_of.name + (f".{runs.index(row) + 1}" if len(runs) > 1 else "")


def _initializers(rows: list[tuple[str | int, ...]]) -> str:
    return "".join(f"  {{{', '.join(map(json.dumps, row))}}},\n" for row in rows)


def _constant_rows(rows: list[_Row], options: list[tuple[str, ...]]) -> str:
    steps = _initializers([(r.run_of.level, r.trigger, r.unit, r.output, *r.lap) for r in rows])
    names = _initializers([(r.run_of.name, _label(rows, r), r.run_of.description) for r in rows])
    tunables = _initializers([(p, n, text, int(d), int(m)) for p, n, d, m, text in options])
    return (
        "#pragma once\n"
        "struct PassRow {\n"
        "  unsigned short level, trigger, is_on_module, output, lap_start, lap_trigger;\n"
        "};\n"
        "struct PassName { const char *name, *label, *description; };\n"
        "struct OptionRow { const char *owner, *name, *description; unsigned initial, most; };\n"
        f"static const PassRow PASS_ROWS[] = {{\n{steps}}};\n"
        f"static const PassName PASS_NAMES[] = {{\n{names}}};\n"
        f"static const OptionRow OPTION_ROWS[] = {{\n{tunables}}};\n"
    )


def _switch(header: str, subject: str, statements: list[str]) -> list[str]:
    cases: dict[str, list[int]] = {}
    for index, statement in enumerate(statements):
        cases.setdefault(statement, []).append(index)
    lines = [f"cdef {header} noexcept nogil:"]
    for index, (statement, members) in enumerate(cases.items()):
        lines += [f"    {'el' * bool(index)}if {subject} in {(*members,)}:", f"        {statement}"]
    return lines


def _call(function: Export | None) -> str:
    return f"{function.name}({_ARGUMENTS[function.first_parameter_type]})" if function else "pass"


def _switches(rows: list[_Row]) -> str:
    functions = {f for row in rows for f in (row.function, row.verifier) if f}
    runs = [f"return {_call(row.function)}" for row in rows]
    checks = [_call(row.verifier) for row in rows]
    lines = [
        *sorted(function.cimport for function in functions),
        *_switch("int run_row(Job* job, uint32_t row)", "row", runs),
        *_switch("void verify_row(Job* job, uint32_t row)", "row", checks),
    ]
    return "\n".join(lines) + "\n"


def _option_switch(options: list[str]) -> str:
    header = "uint32_t* option_field(Options* options, uint32_t index)"
    return "\n".join(_switch(header, "index", [f"return &options.{o}" for o in options])) + "\n"
