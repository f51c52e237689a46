"""What the command says of a failure, and its exit status."""

from enum import IntEnum

from gcnback._errors import CompileError, InternalError, Unsupported, printable


class Status(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    UNSUPPORTED = 3
    INTERNAL_ERROR = 4


def status_of(error: Exception | None) -> Status:
    if isinstance(error, Unsupported):
        return Status.UNSUPPORTED
    if isinstance(error, InternalError):
        return Status.INTERNAL_ERROR
    if isinstance(error, ValueError):
        return Status.USAGE
    return Status.OK if error is None else Status.ERROR


def cause(error: Exception, file: str) -> str:
    if isinstance(error, CompileError):
        return error.message
    if isinstance(error, OSError):
        return f"{error.filename or '-'}: {error.strerror}"
    if isinstance(error, ValueError):  # The other flags have been checked.
        return f"{file}: {error}, as in -mcpu=gfx1100; -list-processors shows all"
    return f"{file}: {'out of memory' if isinstance(error, MemoryError) else error}"


def complaint(error: Exception, file: str) -> str:
    if isinstance(error, CompileError):
        return error._describe("error")
    if isinstance(error, InternalError):
        return f"gcnback: internal error: {printable(file)}: {error}"
    return f"gcnback: error: {printable(cause(error, file))}"
