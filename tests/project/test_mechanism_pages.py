"""The listings in the pages on each mechanism are what the compiler gives."""

import re
import shlex
from pathlib import Path

import pytest

from gcnback._command import main
from tests.support.manual import PAGES, blocks


def shapes(listing):
    """Each line, without the numbers of its registers and values."""
    return [re.sub(r"(%|\b[sv])\d+", r"\1", line.strip()) for line in listing.splitlines()]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console") and blocks(page, "llvm")]
)
def test_listings(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("k.ll").write_text(blocks(page, "llvm")[0], encoding="utf-8")
    for block in blocks(page, "console"):
        command, _, shown = block.partition("\n")
        assert main(shlex.split(command)[2:]) == 0
        remaining = iter(shapes(capfd.readouterr().out))
        assert all(line in remaining for line in shapes(shown)), command
