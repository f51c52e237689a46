"""Links modules as C++ does: `python link.py a/b.cpp ...` edits what Cython wrote into a.b.cpp.

Cython makes a Python module of each file, and calls from one to another through pointers that it
fills in on import. Most of the core never touches Python. Such a *plain* module loses its set-up
code and its tracebacks here, and its functions get external linkage. Calls are then direct, the
linker can inline them, and there is nothing to import.
"""

import re
import sys
from pathlib import Path

PLAIN = re.compile(r"(?!sim\.|emit\.probe$|support\.errors$)\w+\.\w+")
# Every module may call it, so _core/__init__.py imports it.
ERRORS = "support.errors"

DECLARATIONS = re.compile(r'Module declarations from "gcnback\._core\.(.+)" \*/(?:\n.+)*')
POINTER = re.compile(r"^static (.*?)\(\*(__pyx_f_\w+)\)", re.M)
EXPORTS = re.compile(r"__pyx_export_pointers\[\]\)\(void\) = \{(.*)\}")
IMPORT = re.compile(r'\n  \{\n.*ImportModule\("gcnback\._core\.(.+?)"\).*(?:\n.+)*?\n  \}')
STATEMENTS = re.compile(r"/\*--- Execution code ---\*/(.*?)/\*--- Wrapped vars", re.S)
COMMENT = re.compile(r"/\*.*?\*/|^ *#line .*?$", re.S | re.M)

TRACEBACK = re.compile(r"^ *(__pyx_gilstate_save =|__Pyx_(AddTraceback|PyGILState_Rel)).*", re.M)
NEEDS_PYTHON = re.compile(r"__pyx_mstate|PyObject|PyErr|PyGILState_Ensure|WriteUnraisable")


def is_linked(module: str) -> bool:
    return module == ERRORS or PLAIN.fullmatch(module) is not None


def section(code: str, name: str) -> int:
    return code.index(f"/* #### Code section: {name} ### */")


def prototypes(module: str, declarations: str) -> str:
    attribute = "GCN_COLD " if module == ERRORS else ""
    return POINTER.sub(rf"{attribute}\1\2", declarations) if is_linked(module) else declarations


def with_direct_calls(code: str) -> str:
    code = DECLARATIONS.sub(lambda found: prototypes(found[1], found[0]), code)
    return IMPORT.sub(lambda found: "" if is_linked(found[1]) else found[0], code)


def with_external_linkage(code: str) -> str:
    names = "|".join(re.findall(r"__pyx_f_\w+", "".join(EXPORTS.findall(code))))
    return re.sub(rf"^ *static (?=[^(\n]*\b(?:{names})\()", "", code, flags=re.M) if names else code


def without_python(module: str, code: str) -> str:
    start, end = section(code, "module_code"), section(code, "module_exttypes")
    functions = TRACEBACK.sub("", code[start:end])
    statements = COMMENT.sub("", "".join(STATEMENTS.findall(code))).strip()
    if statements or IMPORT.search(code) or NEEDS_PYTHON.search(COMMENT.sub("", functions)):
        raise SystemExit(f"error: {module} is never imported, so it can neither use Python nor "
                         "have statements outside its functions")  # fmt: skip
    return code[:start] + functions + code[section(code, "main_method") :]


def link(module: str, code: str) -> str:
    code = f'#include "gcnback/_core/support/hints.hpp"\n{with_direct_calls(code)}'
    if is_linked(module):
        code = with_external_linkage(code)
    if PLAIN.fullmatch(module):
        return without_python(module, code)
    # All are in one library, where _core/__init__.py finds them by their whole names.
    return f"#define PyInit_{module.split('.')[-1]} PyInit_{module.replace('.', '_')}\n{code}"


def main(files: list[str]) -> None:
    """An unchanged unit is left untouched, so that it is not compiled again."""
    for source in map(Path, files):
        unit = source.parents[1] / f"{source.parent.name}.{source.name}"
        code = link(unit.stem.removeprefix("_core."), source.read_text("utf-8"))
        if not unit.exists() or unit.read_text("utf-8") != code:
            unit.write_text(code, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
