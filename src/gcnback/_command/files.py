"""Where the command's output goes."""

import os
from argparse import Namespace
from collections.abc import Hashable

from gcnback._output import is_special


def destinations(flags: Namespace, is_ir: bool) -> list[str | None]:
    """One for each input. None is standard output."""
    if len(flags.files) > 1:
        return [_named_after(file, flags) for file in flags.files]
    [file] = flags.files
    if flags.output is None:
        return [None if file == "-" or is_ir else _named_after(file, flags)]
    if flags.output == "-":
        return [None]
    if file != "-" and not is_ir and (os.path.isdir(flags.output) or flags.output.endswith("/")):
        return [_named_after(file, flags)]  # a glob that matched once
    return [flags.output]


def _named_after(file: str, flags: Namespace) -> str:
    """It is beside the input, or in the folder that -o names."""
    stem = file[:-3] if file.endswith((".ll", ".bc")) else file
    if flags.output is not None:
        stem = os.path.join(flags.output, os.path.basename(stem))
    return stem + (".s" if flags.filetype == "asm" else ".o" if flags.relocatable else ".hsaco")


def find_clash(inputs: list[str], outputs: list[str]) -> str | None:
    """Says which output would destroy an input or another output."""
    roles = {_identity(file): "is also the input" for file in inputs if file != "-"}
    for path in outputs:
        if is_special(path):
            continue
        if (identity := _identity(path)) in roles:
            return f"{path} {roles[identity]}"
        roles[identity] = "would be written twice"
    return None


def _identity(path: str) -> Hashable:
    if not os.path.exists(path):
        return os.path.normcase(os.path.realpath(path))
    status = os.stat(path)
    return status.st_dev, status.st_ino
