"""The `gcnback` command.

A small kernel compiles in less time than most modules take to import. So what only some flags need
is imported where they are served, and a test keeps it so.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from gcnback._command.failures import Status, complaint, status_of
from gcnback._command.files import destinations, find_clash
from gcnback._command.flags import make_parser
from gcnback._command.streams import STDERR, STDOUT, say, show
from gcnback._command.task import Task
from gcnback._compile import Result
from gcnback._errors import printable

_INTERRUPTED = 130
# Of many inputs, the one that counts is the first of these that occurs.
_BY_GRAVITY = [Status.INTERNAL_ERROR, Status.USAGE, Status.ERROR, Status.UNSUPPORTED]


def run() -> None:
    """The installed command. It leaves nothing in a buffer, so it skips the interpreter's teardown,
    which takes a tenth of its time."""
    os._exit(main())


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _main(make_parser(), arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return Status.ERROR
    except OSError as error:
        say(complaint(error, "-"))
        return Status.ERROR


def _main(parser: ArgumentParser, arguments: Sequence[str] | None) -> int:
    flags = parser.parse_intermixed_args(arguments)
    files = flags.files or ["-"]
    # With -link, the first file stands for the task, and names its output.
    flags.files, flags.linked = (files[:1], files[1:]) if flags.link else (files, [])
    if flags.list_passes or flags.list_processors or flags.mcpu == "help":
        from gcnback._command import text

        show("\n".join(text.list_passes() if flags.list_passes else text.list_processors()) + "\n")
        return 0
    if flags.cflags or flags.libs or flags.prefix:
        from gcnback._command.c_library import build_flags

        show(build_flags(flags) + "\n")
        return 0
    try:
        task = Task(flags)
        outputs = destinations(flags, is_ir=bool(task.rows))
        _check_usage(flags, bool(task.rows), outputs)
    except ValueError as error:
        parser.error(str(error))
    return _run(task, outputs)


def _check_usage(flags: Namespace, is_ir: bool, outputs: list[str | None]) -> None:
    are_many = len(flags.files) > 1
    has_report = flags.report is not None
    uses_stdout = None in outputs and flags.filetype != "null"
    is_binary = flags.filetype == "obj" and not is_ir
    mistakes = {
        "-run-pass and -stop-after exclude each other": flags.run_pass and flags.stop_after,
        "-report shows a whole compile, without -run-pass or -stop-after": has_report and is_ir,
        "-report, -run-pass and -stop-after take one input": are_many and (has_report or is_ir),
        "many inputs cannot use standard input or output": (
            are_many and "-" in [*flags.files, flags.output]
        ),
        "with -link, only the first input can be standard input": "-" in flags.linked,
        "-json takes standard output: give -o FILE or -filetype=null": flags.json and uses_stdout,
        "a code object is not for a terminal: give -o FILE, or -S for assembly": (
            is_binary and uses_stdout and os.isatty(STDOUT)
        ),
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise ValueError(message)


def _run(task: Task, outputs: list[str | None]) -> int:
    flags = task.flags
    written = [None if flags.filetype == "null" else path for path in outputs]
    pages = [] if flags.report is None else [flags.report]
    if clash := find_clash(
        [*flags.files, *flags.linked, *flags.library], [*filter(None, written), *pages]
    ):
        say(f"gcnback: error: {printable(clash)}")
        return Status.ERROR
    if flags.output is not None and written[0] not in (None, flags.output):
        os.makedirs(flags.output, exist_ok=True)

    if len(flags.files) == 1:
        outcomes = [task.attempt(flags.files[0], outputs[0], say)]
    else:
        outcomes = _run_many(task, outputs)

    if flags.json:
        from gcnback._command.text import as_json

        show(as_json(flags, written, outcomes) + "\n")
    statuses = {status_of(error) for error in outcomes if isinstance(error, Exception)}
    return next((status for status in _BY_GRAVITY if status in statuses), Status.OK)


def _run_many(task: Task, outputs: list[str | None]) -> list[Result | Exception]:
    """What is said of each input comes whole, and in the order of the inputs."""
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import ExitStack

    def attempt(file: str, output: str | None) -> tuple[Result | Exception, list[str]]:
        said: list[str] = []
        return task.attempt(file, output, said.append), said

    outcomes = []
    with ExitStack() as cleanup:
        pool = ThreadPoolExecutor(task.flags.threads or os.cpu_count())
        cleanup.callback(pool.shutdown, cancel_futures=True)
        bar = None
        if os.isatty(STDERR):
            from tqdm import tqdm

            bar = cleanup.enter_context(tqdm(total=len(outputs), unit="file", leave=False))
        for outcome, said in pool.map(attempt, task.flags.files, outputs):
            outcomes.append(outcome)
            if said and bar is not None:
                bar.write("\n".join(said), file=sys.stderr)
            elif said:
                say("\n".join(said))
            if bar is not None:
                bar.update()
    return outcomes
