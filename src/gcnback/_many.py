"""Compiles many inputs at once."""

from __future__ import annotations

import os
from collections.abc import Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from gcnback._compile import Result
from gcnback._core.python.driver import Request, as_libraries
from gcnback._errors import CompileError

if TYPE_CHECKING:
    from gcnback._core.python.driver import Libraries, Outcome, Sources
    from gcnback._passes import PassConfig

    Pending = tuple[Request, Future[Outcome | Exception]] | Exception


def compile_many(
    sources: Iterable[Sources],
    target: str,
    features: str = "",
    opt_level: int = 2,
    *,
    config: PassConfig | None = None,
    fp_contract: bool = False,
    triple: str | None = None,
    libraries: Libraries = (),
    relocatable: bool = False,
    code_object_version: int | None = None,
    executor: Executor | None = None,
) -> list[Result | Exception]:
    """Compile each source as `compile` does, and give its result or its exception, in order.

    The work goes to `executor`, which is left open; by default, to a thread for each CPU. Files are
    read by the caller, so the workers need not see them.
    """
    if isinstance(sources, (str, bytes, bytearray, memoryview, os.PathLike)):
        raise TypeError("sources must be a collection of sources; for one, use compile")
    linking = as_libraries(libraries), relocatable, code_object_version
    settings = target, features, opt_level, config, fp_contract, triple, *linking
    probe = Request("", *settings)  # Wrong settings are the caller's mistake, not every input's.
    with suppress(CompileError):
        probe.run(stop=0)
    with ExitStack() as cleanup:
        if executor is None:
            executor = cleanup.enter_context(ThreadPoolExecutor(os.cpu_count()))
        pending: list[Pending] = []
        cleanup.callback(_cancel, pending)
        for source in sources:
            try:
                request = Request(source, *settings)
            except (OSError, TypeError, ValueError) as error:
                pending.append(error)
            else:
                pending.append((request, executor.submit(_attempt, request)))
        return [_collect(entry) for entry in pending]


def _attempt(request: Request) -> Outcome | Exception:
    """A failure is a value here, since a cluster logs or retries a task that raises."""
    try:
        return request.run()
    except Exception as error:
        return error


def _collect(entry: Pending) -> Result | Exception:
    if isinstance(entry, Exception):
        return entry
    request, future = entry
    try:
        outcome = future.result()
    except Exception as error:  # of the executor: a worker died, say
        return error
    return outcome if isinstance(outcome, Exception) else Result(request, outcome)


def _cancel(pending: list[Pending]) -> None:
    """After Ctrl-C, what has not started need not."""
    for entry in pending:
        if not isinstance(entry, Exception):
            entry[1].cancel()
