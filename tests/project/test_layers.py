"""Cython builds modules that cimport each other without a word, so the layers are checked here."""

import re
from collections import Counter
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "src" / "gcnback" / "_core"
SOURCES = sorted(path for kind in ("pxd", "pyx", "rules") for path in CORE.rglob(f"*.{kind}"))
PLAIN = [path for path in SOURCES if path.suffix != ".rules" and path.parent.name != "python"]

# What each folder may use, besides the folders that it is in. `a/*` stands for a and all within it.
COMMON = "support target/* module"
ALLOWED = {
    "support": "",
    "target": "support",
    "target/isa": "support",
    "target/abi": "support target/isa",
    "target/asm": "support target/isa",
    "target/model": "support target/isa",
    "module": "support target/*",
    "llvm/build": f"{COMMON} dag llvm/build/*",
    "llvm/build/abi": f"{COMMON} dag llvm/build/body",
    "llvm/build/body": f"{COMMON} dag llvm/build/abi llvm/build/link llvm/intrinsics/*",
    "llvm/build/link": f"{COMMON} dag",
    "llvm/intrinsics": f"{COMMON} dag llvm/build/* llvm/intrinsics/*",
    "llvm/intrinsics/generic": f"{COMMON} dag llvm/build/*",
    "llvm/intrinsics/amdgcn": f"{COMMON} dag llvm/build/*",
    "llvm/text": f"{COMMON} dag llvm/build/*",
    "llvm/bitcode": f"{COMMON} dag llvm/build/*",
    "dag": COMMON,
    "dag/analysis": COMMON,
    "dag/ipo": f"{COMMON} dag/analysis",
    "dag/opt/cfg": f"{COMMON} dag/analysis dag/combine",
    "dag/opt/values": f"{COMMON} dag/analysis",
    "dag/opt/loops": f"{COMMON} dag/analysis dag/opt/memory",
    "dag/opt/memory": f"{COMMON} dag/analysis",
    "dag/prepare": f"{COMMON} dag/analysis",
    "dag/combine": COMMON,
    "dag/legalize": f"{COMMON} dag/combine",
    "mir": COMMON,
    "mir/select": f"{COMMON} dag mir/select/abi",
    "mir/select/abi": f"{COMMON} dag",
    "mir/masks": COMMON,
    "mir/peephole": COMMON,
    "mir/schedule": f"{COMMON} mir/regalloc",
    "mir/regalloc": COMMON,
    "mir/regalloc/spill": COMMON,
    "mir/regalloc/assign": COMMON,
    "code": COMMON,
    "code/expand": f"{COMMON} mir",
    "code/estimate": COMMON,
    "code/hazards": COMMON,
    "code/late": COMMON,
    "code/object": f"{COMMON} code/object/dwarf",
    "code/object/dwarf": COMMON,
    "pipeline": f"{COMMON} llvm/* dag/* mir/* code/*",
    "interface": f"{COMMON} llvm/bitcode code code/estimate code/object pipeline",
    "sim": "support target/* sim/*",
    "sim/arithmetic": "support target/*",
    "sim/memory": "support target/* sim/arithmetic",
    "python": f"{COMMON} dag llvm/bitcode llvm/build mir code/* pipeline interface sim/*",
}


def folder_of(path):
    return path.parent.relative_to(CORE).as_posix()


def folders_used(text):
    modules = re.findall(r"^(?:from gcnback\._core\.|use )(\w+(?:\.\w+)+)", text, re.M)
    return {module.rpartition(".")[0].replace(".", "/") for module in modules}


def may_use(user, used):
    return f"{user}/".startswith(f"{used}/") or any(
        f"{used}/".startswith(entry[:-1]) if entry.endswith("*") else used == entry
        for entry in ALLOWED[user].split()
    )


def offenders(paths, pattern):
    return [
        f"{path.relative_to(CORE)}: {found[0]}"
        for path in paths
        for found in re.finditer(pattern, code_of(path), re.M)
    ]


def code_of(path):
    return re.sub(r'""".*?"""|"[^"\n]*"|#[^\n]*', "", path.read_text("utf-8"), flags=re.S)


def test_each_folder_uses_only_what_it_may():
    wrong = {
        (str(path.relative_to(CORE)), used)
        for path in SOURCES
        for used in folders_used(path.read_text("utf-8"))
        if not may_use(folder_of(path), used)
    }
    assert len(SOURCES) > len(ALLOWED) and not wrong


@pytest.mark.parametrize(("user", "used"), [("mir/regalloc", "llvm/text"), ("dag", "dag/combine")])
def test_an_edge_that_is_not_listed_is_wrong(user, used):
    assert folders_used(f"from gcnback._core.{used.replace('/', '.')}.x cimport y") == {used}
    assert not may_use(user, used)


def test_dags_are_built_without_the_text():
    """Any other front end builds with the same functions."""
    users = [f for f in ALLOWED if f.startswith(("llvm/build", "llvm/intrinsics"))]
    assert users and not [user for user in users if may_use(user, "llvm/text")]


def test_no_other_spelling_of_a_cimport_escapes_the_check():
    assert not offenders(SOURCES, r"^\s*(from \.|cimport gcnback|from gcnback\._core cimport)")


def test_a_folder_can_be_taken_in_at_a_glance():
    modules = [path for path in SOURCES if path.suffix == ".pxd" and path.stem != "__init__"]
    assert not [item for item in Counter(map(folder_of, modules)).items() if item[1] > 17]


def test_plain_modules_need_no_python():
    """Nothing imports them, so a statement outside a function would never run."""
    statement = r"^(?!cdef |ctypedef |from \S+ cimport |include |\))\S.*|^cdef [^(:\n]* = .*"
    assert not offenders(PLAIN, statement)
    assert not offenders(PLAIN, r"\bwith gil\b|\bexcept\b|\bassert\b|\braise\b")
    assert not offenders(PLAIN, r"^(cdef (?!extern from).*)?\)(?! noexcept nogil).*:$")


def test_what_plain_modules_share_has_external_linkage():
    """Cython would call any other function through a pointer that only an import sets."""
    declarations = [path for path in PLAIN if path.suffix == ".pxd"]
    assert not offenders(declarations, r"^cdef (?!extern |inline )[^:\n]*\(")


def test_no_test_module_imports_another():
    tests = Path(__file__).parents[1]
    pattern = re.compile(r"^from tests\.\S*test_\w+ import", re.M)
    assert not [p for p in tests.rglob("test_*.py") if pattern.search(p.read_text("utf-8"))]


def test_only_the_layouts_of_instructions_depend_on_the_family():
    """Passes ask for features and opcodes, so that a new processor is only rows of tables."""
    may_ask = ("target/isa/", "target/asm/", "target/processor.")
    passes = [p for p in SOURCES if not p.relative_to(CORE).as_posix().startswith(may_ask)]
    assert not offenders(passes, r"\bFamily\b|\.family\b")
    assert not offenders([p for p in passes if p in PLAIN], r"target\.generation\b")
