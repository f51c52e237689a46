"""Compiles many inputs at once."""

from __future__ import annotations

import os
from collections.abc import Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING

from gcnback._compile import Result
from gcnback._job import Job

if TYPE_CHECKING:
    from gcnback._job import Source
    from gcnback._passes import PassConfig


def compile_many(
    sources: Iterable[Source],
    target: str,
    features: str = "",
    opt_level: int = 2,
    *,
    config: PassConfig | None = None,
    fp_contract: bool = False,
    triple: str | None = None,
    executor: Executor | None = None,
) -> list[Result | Exception]:
    """Compile each source as `compile` does, and give its result or its exception, in order.

    The work goes to `executor`, which is left open; by default, to a thread for each CPU. Files are
    read by the caller, so the workers need not see them.
    """
    if isinstance(sources, (str, bytes, bytearray, memoryview, os.PathLike)):
        raise TypeError("sources must be a collection of sources; for one, use compile")
    settings = target, features, opt_level, config, fp_contract, triple
    Job("", *settings)  # wrong settings are the caller's mistake, not every input's
    with ExitStack() as cleanup:
        if executor is None:
            executor = cleanup.enter_context(ThreadPoolExecutor(os.cpu_count()))
        pending: list[Future[Result | Exception] | Exception] = []
        cleanup.callback(_cancel, pending)
        for source in sources:
            try:
                job = Job(source, *settings)
            except (OSError, TypeError) as error:
                pending.append(error)
            else:
                pending.append(executor.submit(_attempt, job))
        return [_collect(entry) for entry in pending]


def _attempt(job: Job) -> Result | Exception:
    """A failure is a value here, since a cluster logs or retries a task that raises."""
    try:
        return Result(job, job.run())
    except Exception as error:
        return error


def _collect(entry: Future[Result | Exception] | Exception) -> Result | Exception:
    try:
        return entry if isinstance(entry, Exception) else entry.result()
    except Exception as error:  # of the executor: a worker died, say
        return error


def _cancel(pending: list[Future[Result | Exception] | Exception]) -> None:
    """After Ctrl-C, what has not started need not."""
    for entry in pending:
        if not isinstance(entry, Exception):
            entry.cancel()
