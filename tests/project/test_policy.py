"""policy.table against the manual, the vocabulary and the reader's code."""

import re

import pytest

from tests.support.manual import ROOT, page
from tools.generators.policy import manual_table, read_policy

CORE = ROOT / "src/gcnback/_core"
RULES = read_policy(CORE)
VOCABULARY = (CORE / "llvm/build/vocabulary.table").read_text("utf-8")


def names(kind):
    return [name for rule in RULES if rule.kind == kind for name in rule.names]


@pytest.mark.parametrize("kind", sorted({rule.kind for rule in RULES}))
def test_the_manual_shows_each_name_once(kind):
    assert f"\n\n{manual_table(RULES, kind)}" in page("docs/using/attributes.md")
    assert len(names(kind)) == len(set(names(kind)))


def test_every_keyword_attribute_has_a_verdict():
    words = re.search(r"\[any_attribute\]\n(.*?)\n\n", VOCABULARY, re.S)[1].split()
    assert sorted(names("keyword_attribute")) == sorted(words)


def test_the_reader_looks_at_all_that_is_called_honoured():
    code = "".join(path.read_text("utf-8") for path in (CORE / "llvm").rglob("*.p[xy][dx]"))
    used = set(re.findall(r"\b(?:Key|Attribute|Token)\.(\w+)", code))
    unused = {
        name
        for rule in RULES
        if rule.verdict == "honoured"
        for name in rule.names
        if re.sub(r"\W", "_", name).upper() not in used and f'"{name}"' not in VOCABULARY
    }
    assert not unused
