"""Checks random programs for as long as wanted, and shrinks those that fail.

python -m tests.random_programs --count 20000
python -m tests.random_programs --pixels --count 20000
python -m tests.random_programs failure.ll
"""

import argparse
import multiprocessing
import sys
import time
from collections import defaultdict
from pathlib import Path

from tests.random_programs import check as checks
from tests.random_programs.pixels import check as pixels
from tests.random_programs.render import render
from tests.random_programs.shrink import shrink


def _check(subject, settings, compiler):
    """The subject is a kernel's text, or a pixel shader's Region."""
    kind = checks if isinstance(subject, str) else pixels
    compile_ = kind.compile_with_llc if compiler == "llc" else checks.compile_with_gcnback
    return kind.check(subject, settings, compile_)


def _serve(connection, compiler):
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    while True:
        request = connection.recv()
        try:
            connection.send(_check(*request, compiler))
        except Exception as error:
            connection.send(checks.Failure(type(error).__name__, str(error)))


class Worker:
    """Checks in another process, so that a crash or a hang is one more failure."""

    def __init__(self, compiler, timeout):
        self.compiler, self.timeout, self.process = compiler, timeout, None

    def check(self, subject, settings):
        if self.process is None:
            self.connection, theirs = multiprocessing.Pipe()
            arguments = theirs, self.compiler
            self.process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
            self.process.start()
            theirs.close()
        self.connection.send((subject, settings))
        has_hung = not self.connection.poll(self.timeout)
        if has_hung:
            self.process.kill()
        else:
            try:
                return self.connection.recv()
            except EOFError:
                pass
        self.process.join()
        status, self.process = self.process.exitcode, None
        if has_hung:
            return checks.Failure("hang", f"no answer in {self.timeout} s")
        return checks.Failure("crash", f"exit status {status}")


def _case(seed, options):
    """The subject, its settings and its text."""
    if options.pixels:
        region, settings = pixels.case(seed, options.processor)
        return region, settings, pixels.source_of(region, settings)
    program, settings = checks.case(seed, options.processor)
    source = render(program)
    return source, settings, source


def _shrunk(worker, seed, cause, options):
    deadline = time.monotonic() + options.shrink_seconds

    def fails(subject, settings):
        failure = time.monotonic() < deadline and worker.check(subject, settings)
        return bool(failure) and failure.cause == cause

    if options.pixels:
        subject, settings = pixels.shrink(*pixels.case(seed, options.processor), fails)
        source = pixels.source_of(subject, settings)
    else:
        program, settings = shrink(*checks.case(seed, options.processor), fails)
        subject = source = render(program)
    failure = worker.check(subject, settings) or checks.Failure(cause, "it does not always fail")
    return checks.save(source, settings, failure)


def _options():
    parser = argparse.ArgumentParser(
        prog="python -m tests.random_programs", description=__doc__.partition("\n")[0]
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="check these saved kernels again instead")
    add("--pixels", action="store_true", help="check pixel shaders, not kernels")
    add("--processor", action="append", default=[], help="draw only from these; may be repeated")
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=1000, help="how many programs; Ctrl-C ends the run early")
    add("--keep", type=int, default=1, help="how many failures of each cause to shrink and save")
    add("--folder", type=Path, default=Path("build/failures"), help="where to save them")
    add("--shrink-seconds", type=float, default=60, help="the most time to spend on each")
    add("--timeout", type=float, default=20, help="the seconds after which a program has hung")
    add("--compiler", choices=("gcnback", "llc"), default="gcnback", help="llc checks the tests")
    add("--show", action="store_true", help="print the first program, and exit")
    return parser.parse_args()


def _replay(worker, paths):
    failures = [worker.check(*checks.restore(path.read_text())) for path in paths]
    for path, failure in zip(paths, failures, strict=True):
        print(f"{path}: {': '.join(failure) if failure else 'passes'}")
    return any(failures)


def _explore(worker, options):
    seeds, done, start = defaultdict(list), 0, time.monotonic()
    try:
        for seed in range(options.first, options.first + options.count):
            subject, settings, source = _case(seed, options)
            if failure := worker.check(subject, settings):
                seeds[failure.cause].append((len(source), seed))
            done += 1
    except KeyboardInterrupt:
        worker.process = None
    failed = sum(map(len, seeds.values()))
    print(f"{done} programs in {time.monotonic() - start:.0f} s, {failed} failed", flush=True)
    for cause, found in sorted(seeds.items(), key=lambda item: -len(item[1])):
        smallest = [seed for _, seed in sorted(found)]
        print(f"{len(found):6}  {cause}  (seeds {' '.join(map(str, smallest[:6]))})", flush=True)
        for seed in smallest[: options.keep]:
            options.folder.mkdir(parents=True, exist_ok=True)
            path = options.folder / f"{seed}.ll"
            path.write_text(_shrunk(worker, seed, cause, options))
            print(f"{'':8}{path}", flush=True)
    return failed > 0


def main():
    options = _options()
    if options.show:
        _, settings, source = _case(options.first, options)
        print(f"; gcnback {settings.flags}\n{source}", end="")
        return False
    worker = Worker(options.compiler, options.timeout)
    return _replay(worker, options.files) if options.files else _explore(worker, options)


if __name__ == "__main__":
    sys.exit(main())
