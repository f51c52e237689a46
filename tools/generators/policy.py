"""Reads llvm/build/policy.table, for the reader's vocabulary and for the manual."""

from dataclasses import dataclass, field
from pathlib import Path

VERDICTS = ("honoured", "ignored", "refused")


@dataclass
class Rule:
    kind: str
    verdict: str
    reason: str
    names: list[str] = field(default_factory=list)


def read_policy(core: Path) -> list[Rule]:
    rules: list[Rule] = []
    kind = ""
    for line in (core / "llvm/build/policy.table").read_text("utf-8").splitlines():
        first, _, rest = line.partition(" ")
        if line.startswith("["):
            kind = line.strip("[]")
        elif first in VERDICTS:
            rules.append(Rule(kind, first, rest.strip()))
        elif first == "+":
            rules[-1].reason += f" {rest.strip()}"
        elif line.startswith(" "):
            rules[-1].names += line.split()
        else:
            assert not line or line.startswith("#"), f"policy.table: {line}"
    return rules


def add_verdicts(rules: list[Rule], enums: dict[str, dict[str, dict[str, str]]]) -> None:
    """Each kind becomes a role. What is ignored is passed over, so it needs no member."""
    for rule in rules:
        if rule.verdict != "ignored" or rule.kind == "global_variable":
            enum, words = enum_and_words(rule)
            role = enums[enum].setdefault(rule.kind, {})
            role |= dict.fromkeys(words, f"Verdict.{rule.verdict.upper()}")


def enum_and_words(rule: Rule) -> tuple[str, list[str]]:
    """The enum of its names, and their spellings in vocabulary.table."""
    if rule.kind == "keyword_attribute":
        return "Attribute", rule.names
    return "Key", [f'"{name}"' for name in rule.names]


def manual_table(rules: list[Rule], kind: str) -> str:
    rows = [
        f"| {' '.join(f'`{name}`' for name in rule.names)} | {rule.verdict} | {rule.reason} |"
        for rule in rules
        if rule.kind == kind
    ]
    return "\n".join(["| Names | Verdict | How, or why |", "| --- | --- | --- |", *rows, ""])
