"""The public exceptions, and how a byte offset becomes a line with a caret."""

from __future__ import annotations

_EXCERPT_COLUMNS = 120


class CompileError(Exception):
    """The input is wrong. `line` and `column` count from 1, and are None if it has no one place."""

    __module__ = "gcnback"

    def __init__(
        self,
        message: str,
        line: int | None = None,
        column: int | None = None,
        *,
        filename: str | None = None,
        excerpt: str = "",
    ) -> None:
        super().__init__(message, line, column)
        self.message = message
        self.line = line
        self.column = column
        self.filename = filename
        self._excerpt = excerpt

    def __str__(self) -> str:
        return self._describe("")

    def _describe(self, severity: str) -> str:
        place = ":".join(str(part) for part in (self.filename, self.line, self.column) if part)
        heading = ": ".join(part for part in (place, severity, self.message) if part)
        return printable(heading) + self._excerpt


class Unsupported(CompileError):
    """The input is valid, but gcnback cannot compile it. A JIT can fall back on LLVM."""

    __module__ = "gcnback"


class InternalError(RuntimeError):
    """A fault in gcnback itself. The process is unharmed, and the next compile works."""

    __module__ = "gcnback"


class FallbackWarning(RuntimeWarning):
    """An adapter gave a kernel to LLVM, as it was asked to."""

    __module__ = "gcnback"


def announce_fallback(error: Unsupported) -> None:
    import warnings

    message = f"gcnback falls back on LLVM: {printable(error.message)}"
    warnings.warn(message, FallbackWarning, stacklevel=2)


def printable(text: str) -> str:
    """Keeps control characters in the input from reaching a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def error_at(
    kind: type[CompileError], message: str, text: bytes, position: int, filename: str | None
) -> CompileError:
    """`position` is one more than a byte offset into `text`, or 0 for none."""
    if not position:
        return kind(message, filename=filename)
    offset = min(position - 1, len(text))
    start = text.rfind(b"\n", 0, offset) + 1
    before = text[start:offset].decode("utf-8-sig", "replace")
    after = text[offset : offset + 4 * _EXCERPT_COLUMNS].partition(b"\n")[0]
    lead = printable(before[-_EXCERPT_COLUMNS * 2 // 3 :])
    shown = (lead + printable(after.decode(errors="replace")))[:_EXCERPT_COLUMNS].rstrip()
    line = text.count(b"\n", 0, start) + 1
    excerpt = f"\n{shown}\n{' ' * len(lead)}^"
    return kind(message, line, len(before) + 1, filename=filename, excerpt=excerpt)


def internal_error(
    cause: str, row: int, is_verifying: bool, function: str | None, target: str
) -> InternalError:
    from gcnback import __version__, passes

    verb = "left broken IR" if is_verifying else "failed"
    place = "" if function is None else f" on {function!r}"
    return InternalError(
        f"pass '{passes()[row].name}' {verb}{place}: {cause}\nThis is a bug in gcnback "
        f"{__version__}. Please report it, with the input, the target ({target}) and the options."
    )
