"""The `gcnback` command."""

import subprocess
import sys
from pathlib import Path

import pytest

import gcnback
from gcnback._command import main
from tests.test_api import SAXPY, UNDEFINED_VALUE

CPU = "-mcpu=gfx1100"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.ll").write_text(SAXPY)
    Path("bad.ll").write_text(UNDEFINED_VALUE)


@pytest.fixture
def command(capfd):
    """Gives the exit status, standard output and standard error."""

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def test_it_is_a_filter_by_default():
    arguments = [sys.executable, "-m", "gcnback", CPU]
    done = subprocess.run(arguments, input=SAXPY.encode(), capture_output=True, check=True)
    assert done.stdout == gcnback.compile(SAXPY, "gfx1100").binary


def test_llcs_flags(command):
    flags = ["-mtriple=amdgcn-amd-amdhsa", "--mcpu", "gfx1100", "-O1", "-filetype=obj", "-o", "o"]
    assert command("k.ll", *flags, "-mattr=+cumode", "-mattr=+wavefrontsize64") == (0, "", "")
    wanted = gcnback.compile(SAXPY, "gfx1100", "+cumode,+wavefrontsize64", 1)
    assert Path("o").read_bytes() == wanted.binary


def test_the_output_is_named_after_the_input(command):
    for flags in ([], ["-S"], ["-filetype=null"]):
        assert command("k.ll", CPU, *flags) == (0, "", "")
    assert sorted(path.name for path in Path().iterdir()) == ["bad.ll", "k.hsaco", "k.ll", "k.s"]
    assert Path("k.s").read_text() == gcnback.compile(SAXPY, "gfx1100").asm


def test_a_failed_compile_leaves_the_output_alone(command):
    Path("o").write_text("precious")
    status, _, errors = command("bad.ll", CPU, "-o", "o")
    assert status == 1 and errors.startswith("bad.ll:2:16: error: ") and errors.endswith(" ^\n")
    assert Path("o").read_text() == "precious"


def test_the_input_is_never_overwritten(command):
    assert command("k.ll", CPU, "-o", "./k.ll")[0] == 1
    assert Path("k.ll").read_text() == SAXPY


def test_it_writes_through_a_link(command):
    Path("real").write_text("old")
    Path("link").symlink_to("real")
    assert command("k.ll", CPU, "-o", "link")[0] == 0
    assert Path("link").is_symlink() and Path("real").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["missing.ll", CPU], 1, "missing.ll: No such file"),
        (["k.ll", CPU, "-o", "nowhere/o"], 1, "o: No such file"),
        (["k.ll"], 2, "name the processor"),
        (["k.ll", CPU, "-mtriple=x86_64-linux-gnu"], 2, "amdgcn-amd-amdhsa"),
        (["k.ll", CPU, "-print-after=isel"], 2, "choose from read, inline"),
        (["k.ll", CPU, "-disable=select"], 2, "not an optional pass"),
        (["k.ll", CPU, "-pass-option=vgpr_limit"], 2, "NAME=N"),
        (["k.ll", CPU, "-run-pass=spill"], 1, "k.ll:"),
        (["k.ll", "-mcpu=gfx600"], 3, "gfx600"),
    ],
)
def test_failures_have_a_status_and_a_message(command, arguments, status, words):
    got, output, errors = command(*arguments)
    assert (got, output) == (status, "") and words in errors and "Traceback" not in errors


def test_print_after(command):
    status, _, errors = command("k.ll", CPU, "-print-after=select,legalize", "-verify-each")
    snapshots = gcnback.inspect(SAXPY, "gfx1100", after=["legalize", "select"])
    assert errors == "".join(f"; *** saxpy after {s.after} ***\n{s}\n" for s in snapshots)
    assert status == 0 and Path("k.hsaco").read_bytes() == gcnback.compile(SAXPY, "gfx1100").binary


def test_stop_after_feeds_run_pass(command):
    assert command("k.ll", CPU, "-stop-after=structurize", "-o", "k.mir") == (0, "", "")
    folded = gcnback.run_pass(Path("k.mir"), "gfx1100", name="fold-operands").text
    assert command("k.mir", CPU, "-run-pass=fold-operands") == (0, folded, "")
    assert folded != Path("k.mir").read_text()


def test_times_and_statistics(command):
    _, _, errors = command("k.ll", CPU, "-time-passes", "-stats", "-disable=schedule")
    assert "%  fold-operands\n" in errors and "100.0%  total\n" in errors
    assert "schedule" not in errors and "saxpy: " in errors and " VGPRs, " in errors


def test_list_passes_and_version(command):
    listed = [line.split()[0] for line in command("-list-passes")[1].split("\n") if line]
    assert {entry.name for entry in gcnback.passes()} | {"literal_uses=1"} <= set(listed)
    assert command("--version") == (0, f"gcnback {gcnback.__version__}\n", "")
