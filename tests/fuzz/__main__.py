"""Fuzzes one target for a while, or runs it on saved inputs."""

import argparse
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

from tests.fuzz import engine
from tests.fuzz.targets import TARGETS


def prepare(name, folder):
    from tests.fuzz.seeds import dictionary, seeds

    (folder / "findings").mkdir(parents=True, exist_ok=True)
    (folder / "dictionary").write_text(dictionary(name), "utf-8")
    if not (folder / "corpus").exists():
        (folder / "corpus").mkdir()
        for index, seed in enumerate(seeds(name)):
            (folder / "corpus" / f"seed-{index}").write_bytes(seed)


def campaign(name, folder, seconds):
    """A crash ends libFuzzer's process, so it is started again. Gives the count of executions."""
    findings, deadline, executions = folder / "findings", time.monotonic() + seconds, 0
    while (left := round(deadline - time.monotonic())) > 0:
        flags = f"-max_total_time={left} -max_len={TARGETS[name].longest} -timeout=25"
        flags += " -rss_limit_mb=3000 -print_final_stats=1 -print_funcs=0 -len_control=0"
        command = [sys.executable, "-m", engine.__name__, name, findings, *flags.split()]
        command += [f"-dict={folder / 'dictionary'}", f"-artifact_prefix={findings}/"]
        with open(folder / "log", "w") as log:
            subprocess.run([*command, folder / "corpus"], stderr=log)
        output = (folder / "log").read_text("utf-8", "replace")
        executions += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", output)))
        if saved := re.search(r"Test unit written to (.*)", output):
            Path(f"{saved[1]}.txt").write_text(output[-20000:], "utf-8")
        if "INITED" not in output:
            sys.exit(f"the fuzzer did not get through its corpus: see {folder / 'log'}")
    return executions


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("inputs", nargs="*", type=Path, help="run these once, and do not fuzz")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"))
    arguments = parser.parse_args()
    for path in arguments.inputs:
        TARGETS[arguments.target].run(path.read_bytes())
    if arguments.inputs:
        return 0
    if not engine.is_available():
        parser.error("fuzzing needs the sanitized-python that tests/fuzz/build makes")
    folder = arguments.folder / arguments.target
    prepare(arguments.target, folder)
    executions = campaign(arguments.target, folder, 60 * arguments.minutes)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    reports = sorted((folder / "findings").glob("*.txt"))
    print(f"{executions} executions in {usage.ru_utime + usage.ru_stime:.0f} s of CPU time")
    print(f"{len(reports)} findings", *reports, sep="\n")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
