"""Writes a file without harm to what was there."""

import os
import shutil
from pathlib import Path


def is_special(path: Path) -> bool:
    return os.path.exists(path) and not path.is_file()


def write(path: Path, content: bytes) -> None:
    """Replaces a regular file in one step, so that no failure leaves half of it."""
    if is_special(path):
        path.write_bytes(content)
        return
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".gcnback-{os.urandom(8).hex()}")
    try:
        try:
            draft.write_bytes(content)
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
