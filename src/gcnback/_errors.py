"""The public exceptions."""

from __future__ import annotations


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
