"""Writes a file without harm to what was there."""

import os
import stat


def is_special(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def write(path: str, content: bytes) -> None:
    """Replaces a regular file in one step, so that no failure leaves half of it."""
    if is_special(path):
        _write_through(path, content)
        return
    real = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(real), f".gcnback-{os.urandom(8).hex()}")
    try:
        try:
            _write_through(draft, content)
            if os.path.exists(real):
                os.chmod(draft, stat.S_IMODE(os.stat(real).st_mode))
            os.replace(draft, real)
        finally:
            if os.path.exists(draft):
                os.unlink(draft)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _write_through(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)
