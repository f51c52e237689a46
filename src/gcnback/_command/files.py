"""Where the command's output goes."""

import os
from argparse import Namespace
from collections.abc import Hashable
from pathlib import Path

from gcnback._output import is_special


def destinations(flags: Namespace, is_ir: bool) -> list[Path | None]:
    """One for each input. None is standard output."""
    if len(flags.files) > 1:
        named = [_named_after(file, flags) for file in flags.files]
        return [path if flags.output is None else Path(flags.output, path.name) for path in named]
    [file] = flags.files
    if flags.output is None:
        return [None if file == "-" or is_ir else _named_after(file, flags)]
    if flags.output == "-":
        return [None]
    if file != "-" and not is_ir and (os.path.isdir(flags.output) or flags.output.endswith("/")):
        return [Path(flags.output, _named_after(file, flags).name)]  # a glob that matched once
    return [Path(flags.output)]


def _named_after(file: str, flags: Namespace) -> Path:
    stem = file[:-3] if file.endswith((".ll", ".bc")) else file
    return Path(stem + (".s" if flags.filetype == "asm" else ".hsaco"))


def find_clash(inputs: list[str], outputs: list[Path]) -> str | None:
    """Says which output would destroy an input or another output."""
    roles = {_identity(Path(file)): "is also the input" for file in inputs if file != "-"}
    for path in outputs:
        if is_special(path):
            continue
        if (identity := _identity(path)) in roles:
            return f"{path} {roles[identity]}"
        roles[identity] = "would be written twice"
    return None


def _identity(path: Path) -> Hashable:
    if not os.path.exists(path):
        return os.path.normcase(os.path.realpath(path))
    status = path.stat()
    return status.st_dev, status.st_ino
