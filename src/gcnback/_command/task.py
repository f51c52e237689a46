"""What the command does with one input."""

from argparse import Namespace
from collections.abc import Callable
from functools import cached_property

import gcnback
from gcnback._command.failures import complaint
from gcnback._command.streams import read_input, write_output
from gcnback._compile import Result
from gcnback._core.python.driver import Request
from gcnback._core.python.libraries import Library
from gcnback._errors import CompileError, InternalError, printable
from gcnback._output import write

Say = Callable[[str], None]


class _File:
    """A path object, without the import of pathlib."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __fspath__(self) -> str:
        return self._name


class Task:
    """The flags, checked once. Raises ValueError for a wrong name."""

    def __init__(self, flags: Namespace) -> None:
        self.flags = flags
        self.config = None
        self.printed: frozenset[int] = frozenset()
        # The passes of -run-pass or -stop-after. The IR after the last is the output.
        self.rows: frozenset[int] = frozenset()
        if flags.disable or flags.pass_option or flags.verify_each:
            options = dict(map(_setting, flags.pass_option))
            self.config = gcnback.PassConfig(
                disable=flags.disable, options=options, verify=flags.verify_each
            )
        if flags.print_after or flags.run_pass or flags.stop_after:
            from gcnback._inspect import mir_passes
            from gcnback._passes import pass_set, passes

            self.printed = pass_set(flags.print_after, passes())
            self.rows = mir_passes(flags.run_pass) | pass_set(flags.stop_after, passes())

    @cached_property
    def _libraries(self) -> list[Library]:
        """They are read with the first input, so that a fault in one is reported as any other."""
        named = [Library(_File(file)) for file in self.flags.library]
        return [*named, *gcnback.device_libraries()] if self.flags.device_libraries else named

    def attempt(self, file: str, destination: str | None, say: Say) -> Result | Exception:
        try:
            return self._run(file, destination, say)
        except BrokenPipeError as error:
            return error
        except (CompileError, InternalError, MemoryError, OSError, ValueError) as error:
            say(complaint(error, file))
            return error

    def _run(self, file: str, destination: str | None, say: Say) -> Result:
        flags = self.flags
        request = self._request(file)
        result, content = self._compile(request, say)
        if flags.time_passes or flags.stats or flags.summary:
            from gcnback._command.text import statistics

            if lines := statistics(result, flags):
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
        source = read_input() if file == "-" else _File(file)
        features, level = ",".join(flags.mattr), min(flags.level, 2)
        settings = flags.mcpu, features, level, self.config, flags.fp_contract == "fast"
        output = flags.mtriple, self._libraries, flags.relocatable, flags.object_version
        request = Request([source, *map(_File, flags.linked)], *settings, *output)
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
                name = gcnback.passes()[row].name
                say(f"; *** {printable(function)} after {name} ***\n{shown}")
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
