"""What the command does with one input."""

from argparse import Namespace
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from gcnback._command import text
from gcnback._command.streams import read_input, write_output
from gcnback._compile import Result
from gcnback._core.python.driver import Request
from gcnback._errors import CompileError, InternalError, printable
from gcnback._inspect import mir_passes
from gcnback._libraries import Library, device_libraries
from gcnback._output import write
from gcnback._passes import PassConfig, pass_set, passes

Say = Callable[[str], None]


class Task:
    """The flags, checked once. Raises ValueError for a wrong name."""

    def __init__(self, flags: Namespace) -> None:
        self.flags = flags
        self.config = PassConfig(
            disable=flags.disable,
            options=dict(map(_setting, flags.pass_option)),
            verify=flags.verify_each,
        )
        self.printed = pass_set(flags.print_after, passes())
        # The passes of -run-pass or -stop-after. The IR after the last is the output.
        self.rows = mir_passes(flags.run_pass) | pass_set(flags.stop_after, passes())

    @cached_property
    def _libraries(self) -> list[Library]:
        """They are read with the first input, so that a fault in one is reported as any other."""
        named = [Library(Path(file)) for file in self.flags.library]
        return [*named, *device_libraries()] if self.flags.device_libraries else named

    def attempt(self, file: str, destination: Path | None, say: Say) -> Result | Exception:
        try:
            return self._run(file, destination, say)
        except BrokenPipeError as error:
            return error
        except (CompileError, InternalError, MemoryError, OSError) as error:
            say(text.complaint(error, file))
            return error

    def _run(self, file: str, destination: Path | None, say: Say) -> Result:
        flags = self.flags
        request = self._request(file)
        result, content = self._compile(request, say)
        lines = text.times(result) if flags.time_passes else []
        lines += text.changes(result) if flags.stats else []
        lines += text.resources(result) if flags.stats or flags.summary else []
        if lines:
            say("\n".join([f"{printable(file)}:", *lines] if len(flags.files) > 1 else lines))
        if flags.report is not None:
            from gcnback._page import report_on

            report_on(request).save(flags.report)
        if flags.filetype == "null":
            return result
        if destination is None:
            write_output(content)
        else:
            write(destination, content)
        return result

    def _request(self, file: str) -> Request:
        flags = self.flags
        source = read_input() if file == "-" else Path(file)
        features, level = ",".join(flags.mattr), min(flags.level, 2)
        contracts, libraries = flags.fp_contract == "fast", self._libraries
        request = Request(
            source, flags.mcpu, features, level, self.config, contracts, flags.mtriple, libraries
        )
        request.filename = request.filename or "<stdin>"
        return request

    def _compile(self, request: Request, say: Say) -> tuple[Result, bytes]:
        flags = self.flags
        enabled = self.rows if flags.run_pass else request.enabled
        printed = self.printed | (enabled if flags.print_after_all else set())
        last = max(self.rows, default=-1)
        texts = []

        def observe(row: int, function: str, shown: str, contents: object) -> None:
            if row in printed:
                say(f"; *** {printable(function)} after {passes()[row].name} ***\n{shown}")
            if row == last:
                texts.append(shown)

        outcome = request.run(
            is_mir=bool(flags.run_pass),
            measure=flags.time_passes or flags.stats,
            listing=flags.filetype == "asm",
            only=enabled,
            stop=last + 1 if self.rows else None,
            observed=printed | {last},
            observer=observe,
        )
        result = Result(request, outcome)
        if self.rows:
            return result, "\n".join(texts).encode()
        return result, result.asm.encode() if flags.filetype == "asm" else result.binary


def _setting(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if not value.isdecimal():
        raise ValueError(f"-pass-option takes NAME=N, not {text!r}")
    return name, int(value)
