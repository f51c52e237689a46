"""The examples run, and the manual names all that is public."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import gcnback
from gcnback._command import _parser, main

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_example_shows_its_result(capsys):
    runpy.run_path(str(ROOT / "examples" / "saxpy.py"))
    assert "397. 399.]" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["README.md", "docs/api.md"])
def test_python_examples_run(checkout, name):
    exec("\n".join(blocks(name, "python")), {})


def test_command_examples_run(checkout, capfd):
    for line in "".join(blocks("docs/command.md", "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "gcnback" and main(arguments) == 0, line


def test_the_manual_names_all_that_is_public():
    options = [option.name for entry in gcnback.passes() for option in entry.options]
    names = [*gcnback.__all__, *gcnback.views.__all__, *options]
    assert not [name for name in names if f"`{name}" not in page("docs/api.md")]
    flags = [action.option_strings[0] for action in _parser()._actions if action.option_strings]
    assert not [flag for flag in flags if f"`{flag}" not in page("docs/command.md")]


def test_the_readme_lists_every_page():
    pages = [f"(docs/{path.name})" for path in (ROOT / "docs").glob("*.md")]
    assert pages and not [link for link in pages if link not in page("README.md")]
