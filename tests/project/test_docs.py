"""The examples run, and the manual names all that is public."""

import ctypes
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import gcnback
from gcnback._command import main
from gcnback._command.flags import make_parser
from tests.support import GFX1100, run_tool
from tests.support.manual import PAGES, ROOT, blocks, page


def pages_with(language):
    return [name for name in PAGES if blocks(name, language)]


class SimulatedHip:
    """What the manual's example needs of HIP's library. The device's memory is numpy's."""

    def __init__(self):
        self.memory = {}

    def hipModuleLoadData(self, module, image):
        self.image = image

    def hipModuleGetFunction(self, function, module, name):
        self.kernel = name.decode()

    def hipMalloc(self, pointer, size):
        array = np.empty(size.value, np.uint8)
        pointer._obj.value = array.ctypes.data
        self.memory[array.ctypes.data] = array

    def hipMemcpyHtoD(self, to, source, size):
        ctypes.memmove(to, source, size)

    hipMemcpyDtoH = hipMemcpyHtoD

    def hipModuleLaunchKernel(self, function, x, y, z, width, height, depth, lds, _, values, extra):
        [saxpy] = gcnback.compile(ROOT / "examples" / "saxpy.ll", "gfx1100").kernels
        sizes = [argument.size for argument in saxpy.arguments]
        raw = map(ctypes.string_at, values, sizes)
        arguments = [self.memory.get(int.from_bytes(value, "little"), value) for value in raw]
        gcnback.sim.launch(
            self.image, self.kernel, (x, y, z), (width, height, depth), arguments, lds
        )


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    load = ctypes.CDLL

    def load_or_simulate(name, *arguments, **keywords):
        return SimulatedHip() if name == "libamdhip64.so" else load(name, *arguments, **keywords)

    monkeypatch.setattr(ctypes, "CDLL", load_or_simulate)


def test_the_example_shows_its_result(capsys):
    runpy.run_path(str(ROOT / "examples" / "saxpy.py"))
    assert "397. 399.]" in capsys.readouterr().out


@pytest.mark.parametrize("name", pages_with("python"))
def test_python_examples_run(checkout, name):
    """A page's examples share their names. A test among them runs too."""
    names, absent = {}, []
    for block in blocks(name, "python"):
        hosts = re.findall(r"^(?:import gcnback\.|from )(tinygrad|triton|distributed)", block, re.M)
        if missing := [host for host in hosts if not find_spec(host)]:
            absent += missing
        elif ".install(" in block:  # it changes its host for good
            subprocess.run([sys.executable, "-c", block], check=True)
        else:
            exec(block, names)
    for test in [value for key, value in names.items() if key.startswith("test_")]:
        test(GFX1100)
    if absent:
        pytest.skip(f"some examples need {', '.join(absent)}")


def hip_headers():
    triton = find_spec("triton") or pytest.skip("HIP's headers come from Triton")
    return "--hip-version=7.1", f"--hip-path={Path(triton.origin).parent / 'backends/amd'}"


@pytest.mark.parametrize("name", pages_with("sh"))
def test_command_examples_run(checkout, capfd, name):
    for line in "".join(blocks(name, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "gcnback":
            assert main(arguments) == 0, line
        elif program == "clang":
            run_tool("clang", *arguments, *hip_headers())
        elif program == "cp":
            shutil.copy(*arguments)
        elif program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert "pip install" in line, line  # .ci/run does that


def test_the_manual_names_all_that_is_public():
    options = [option.name for entry in gcnback.passes() for option in entry.options]
    names = [*gcnback.__all__, *gcnback.views.__all__, *options]
    assert not [name for name in names if f"`{name}" not in page("docs/using/api.md")]
    actions = make_parser()._actions
    flags = [action.option_strings[0] for action in actions if action.option_strings]
    assert not [flag for flag in flags if f"`{flag}" not in page("docs/using/command.md")]


def test_the_readme_lists_every_page():
    assert not [name for name in PAGES[1:] if f"({name})" not in page("README.md")]


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page(name), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / name).parent / file if file else ROOT / name
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", page(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
