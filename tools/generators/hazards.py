"""Turns code/hazards/hazards.table into the tests that the hazard recognizer runs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .exports import find_export
from .isa import read_constants
from .isa_tables import read_rows

NOTICE = "# Generated from code/hazards/hazards.table."
# The first and the last Format of each union.
UNIONS = {
    "any": ("pseudo", "mimg"),
    "salu": ("sop1", "sopp"),
    "valu": ("vop1", "vintrp"),
    "vmem": ("flat_memory", "mimg"),
    "memory": ("ds", "mimg"),
}


class Hazard(NamedTuple):
    name: str
    feature: str
    trigger: str
    among: int
    victim: str
    cure: str

    @property
    def is_present(self) -> str:
        return f"has(target, Feature.{self.feature.upper()})"


def class_bits(text: str, core: Path) -> int:
    """The bits are those that `classes_of` in code/hazards/state.pxd gives."""
    header = core / "target/isa/opcode.pxd"
    known = read_constants([header, core / "code/hazards/state.pxd"])
    formats = header.read_text("utf-8").partition("enum Format:")[2].partition("\n\n")[0].lower()
    bits = 0
    for word in text.split(","):
        name = word.removeprefix("-")
        if name in UNIONS or name in re.findall(r"\w+", formats):
            first, last = (known[end] for end in UNIONS.get(name, (name, name)))
            named = (2 << last) - (1 << first) << known["format_classes"]
        else:
            named = 1 << known[f"{name}_class"] if f"{name}_class" in known else known[name]
        bits = bits | named if name == word else bits & ~named
    return bits


def read_hazards(core: Path) -> dict[str, list[Hazard]]:
    """The rows under each heading."""
    text = re.sub(r"#.*", "", (core / "code/hazards/hazards.table").read_text("utf-8"))
    sections: dict[str, list[Hazard]] = {}
    for heading, body in re.findall(r"^\[(.*)\]([^[]*)", text, re.MULTILINE):
        rows = sections[heading] = []
        for words in filter(None, map(str.split, body.replace("\n ", " ").splitlines())):
            if heading == "wait states":
                name, feature, trigger, among, victim, cure = words
            else:
                name, feature, among, trigger, victim, cure = words
            rows.append(Hazard(name, feature, trigger, class_bits(among, core), victim, cure))
    return sections


def longest(cure: str, passes: int) -> int:
    terms = re.findall(r"[+-]?\w+", cure.replace("passes", str(passes)).replace("deep", "1"))
    return sum(map(int, terms))


def wait_states(rows: list[Hazard], most_passes: int) -> Iterator[str]:
    yield "from gcnback._core.target.isa.opcode cimport matrix_passes"
    triggers: dict[str, list[Hazard]] = {}
    for row in rows:
        triggers.setdefault(row.trigger.upper(), []).append(row)
    yield f"cdef enum:\n    {', '.join(triggers)}"

    yield "cdef inline uint32_t reach(uint32_t trigger) noexcept nogil:"
    for index, (trigger, group) in enumerate(triggers.items()):
        yield f"    {'elif' if index else 'if'} trigger == {trigger}:"
        yield f"        return {max(longest(row.cure, most_passes) for row in group)}"
    yield "    return 0"

    yield "cdef uint32_t triggers_for(const Target* target, uint64_t classes) noexcept nogil:"
    yield "    cdef uint32_t triggers = 0"
    for row in rows:
        yield f"    if classes & {row.among:#x}ULL and {row.is_present}:"
        yield f"        triggers |= 1 << {row.trigger.upper()}"
    yield "    return triggers"

    parameters = "const Target* target, const PendingHazard* it, const View* view, uint64_t classes"
    yield f"cdef inline uint32_t distance({parameters}) noexcept nogil:"
    yield "    cdef uint32_t most = 0, passes, deep"
    for index, (trigger, group) in enumerate(triggers.items()):
        yield f"    {'elif' if index else 'if'} it.kind == {trigger}:"
        if any("passes" in row.cure for row in group):
            yield "        passes = matrix_passes(target, it.op)"
            yield "        deep = has(target, Feature.DEEP_MATRIX_PIPELINE)"
        for row in group:
            test = f"classes & {row.among:#x}ULL and {row.is_present}"
            yield f"        if {test} and {row.victim}(target, it, view):"
            yield f"            most = max(most, <uint32_t>({row.cure}))  # {row.name}"
    yield "    return most"


def dependencies(before: list[Hazard], after: list[Hazard], core: Path) -> Iterator[str]:
    rows = before + after
    yield "from gcnback._core.target.isa.depctr cimport *"
    for function in (name for row in rows for name in (row.trigger, row.victim) if name != "-"):
        yield find_export(core, function).cimport

    yield "cdef void watch_rows(Recognizer* r) noexcept nogil:"
    yield "    target = r.tables.target"
    for number, row in enumerate(rows):
        yield f"    if {row.is_present}:"
        yield f"        r.watched |= {row.among:#x}ULL"
        yield f"        r.rows |= 1ULL << {number}"

    def applies(row: Hazard) -> str:
        return f"    if r.rows >> {rows.index(row)} & 1 and classes & {row.among:#x}ULL:"

    def check(row: Hazard) -> Iterator[str]:
        yield applies(row)
        yield f"        found = {1 if row.victim == '-' else f'{row.victim}(r, view)'}"

    def cure(row: Hazard) -> str:
        return f"{row.cure.replace('(', '(r, <Inst*>view.inst, ')}  # {row.name}"

    parameters = "Recognizer* r, const View* view, uint64_t classes"
    yield f"cdef inline void cure_before({parameters}) noexcept nogil:"
    yield "    cdef uint32_t found"
    for row in before:
        yield from check(row)
        yield f"        if found: {cure(row)}"

    yield f"cdef inline void note_and_cure_after({parameters}) noexcept nogil:"
    yield "    cdef uint32_t found"
    for row in rows:
        if row in after:
            yield from check(row)
            yield f"        {row.trigger}(r, view)"
            yield f"        if found: {cure(row)}"
        elif row.trigger != "-":
            yield f"{applies(row)} {row.trigger}(r, view)"


def generate(core: Path) -> dict[str, str]:
    sections = read_hazards(core)
    most_passes = max(count for row in read_rows(core) for count in row.passes)
    before, after = sections["cured before the victim"], sections["cured after the victim"]
    files = {
        "wait_state_rows.pxi": wait_states(sections["wait states"], most_passes),
        "dependency_rows.pxi": dependencies(before, after, core),
    }
    return {name: "\n".join([NOTICE, *lines, ""]) for name, lines in files.items()}
