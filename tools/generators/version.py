"""Gives the C library the package's version."""

import re
from pathlib import Path


def generate(core: Path) -> dict[str, str]:
    package = (core.parent / "__init__.py").read_text(encoding="utf-8")
    [version] = re.findall(r'^__version__ = (".*")$', package, re.MULTILINE)
    return {"version.hpp": f"#pragma once\n#define GCNBACK_RELEASE {version}\n"}
