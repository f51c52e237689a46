"""Reads IR as `render` spells it: an instruction to a line, and every value named."""

import re
import struct
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from tests.random_programs.values import BFLOAT, DOUBLE, FLOAT, HALF, POINTERS, Type, integer

_NAME = re.compile(r"%[\w.]+")
_TYPE = (
    r"<\d+ x \w+>|\[\d+ x [^\]]+\]|\{[^}]*\}|ptr addrspace\(\d\)"
    r"|(?:ptr|i\d+|half|bfloat|float|double)\b"
)
_VALUE = r"%|@(?!llvm)\w+|<[^>]*>|-?\d\w*|true|false|null|zeroinitializer"
_TOKEN = re.compile(rf'({_TYPE})|({_VALUE})|(align \d+|\w+\(["\w]+\)|[@\w.]+)')
_INTRINSIC = re.compile(r"@llvm\.(?:amdgcn\.)?(.*?)(?:\.(?:v\d+)?(?:i|f|bf|p)\d+)*$")
_FUNCTION = re.compile(r"^define [^@]*(@\w+)(.*)\n((?s:.*?))\n\}", re.MULTILINE)
_VARIABLE = re.compile(rf"^(@\w+) = .*?addrspace\((\d)\) \w+ ({_TYPE}) (.*)", re.MULTILINE)
_INITIAL = re.compile(r"(@\w+), i64 (\d+)|i(\d+) (-?\d+)")
_NAMED = {t.name: t for t in (HALF, BFLOAT, FLOAT, DOUBLE, *POINTERS.values())}
_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0}


class Aggregate(NamedTuple):
    """A struct, or `count` times its one field."""

    fields: tuple
    count: int = 1


class Instruction(NamedTuple):
    opcode: str  # or the name of an intrinsic, without its prefix and suffixes
    words: tuple[str, ...]  # flags, predicates and so on
    types: tuple  # as they are written, so a call's result comes first
    operands: tuple  # constants, the names of globals, and None for each local name


class Block(NamedTuple):
    phis: dict  # for each predecessor, the pairs of a phi and its operand
    body: list  # triples of a result's name, an Instruction and its operands
    targets: list[str]
    exports: list[str]  # the results that are read after the block has ended


class Function(NamedTuple):
    parameters: list[str]
    blocks: dict[str, Block]


@cache
def _type(text):
    if text[0] == "{":
        return Aggregate(tuple(map(_type, text[1:-1].split(", "))))
    if text[0] in "<[":
        count, element = text[1:-1].split(" x ", 1)
        if text[0] == "<":
            return _type(element).times(int(count))
        return Aggregate((_type(element),), int(count))
    return _NAMED.get(text) or integer(int(text[1:]))


def _pattern(type_, text):
    pattern = _WORDS[text] if text in _WORDS else int(re.sub("[HR]", "", text), 0)
    if type_.name == "float":  # It is written as a double.
        [value] = struct.unpack("<d", pattern.to_bytes(8, "little"))
        return int.from_bytes(struct.pack("<f", value), "little")
    return pattern % (1 << type_.bits)


@lru_cache(1 << 14)
def _constant(type_, text):
    if type(type_) is not Type:  # An aggregate is a dictionary, in which zeros are left out.
        return {} if text == "zeroinitializer" else np.array([int(text)], np.uint64)
    items = [item.split()[1] for item in text[1:-1].split(", ")] if text[0] == "<" else [text]
    patterns = np.array([_pattern(type_, x) for x in items], object if type_.bits > 64 else "u8")
    return np.resize(patterns, (type_.count, 1)) if type_.count > 1 else patterns


@lru_cache(1 << 14)
def _instruction(text):
    """The local names are blanked, so that most lines have been seen before."""
    words, types, operands = [], [], []
    for type_, value, word in _TOKEN.findall(text):
        if type_:
            types.append(_type(type_))
        elif word:
            words.append(word)
        elif value[0] in "%@":
            operands.append(None if value == "%" else value)
        else:
            is_path = words[0] in ("insertvalue", "extractvalue") and len(operands) >= len(types)
            operands.append(int(value) if is_path else _constant(types[-1], value))
    intrinsic = _INTRINSIC.match(words[-1])
    opcode = intrinsic[1].replace("trunc", "llvm.trunc") if intrinsic else words[0]  # not the cast
    return Instruction(opcode, tuple(words[1:]), tuple(types), tuple(operands))


def _line(text):
    names = _NAME.findall(text)
    result = names.pop(0) if text[0] == "%" else None
    instruction = _instruction(_NAME.sub("%", text).removeprefix("% = "))
    return result, instruction, [names.pop(0) if x is None else x for x in instruction.operands]


def _function(heading, text):
    blocks, homes, reads = {}, {}, []
    for line in text.split("\n"):
        if line[-1] == ":":
            block = blocks["%" + line[:-1]] = Block({}, [], [], [])
            continue
        result, instruction, operands = _line(line.lstrip())
        if instruction.opcode == "phi":
            for operand, predecessor in zip(operands[::2], operands[1::2], strict=True):
                block.phis.setdefault(predecessor, []).append((result, operand))
            reads.append((None, operands))
            continue
        if instruction.opcode in ("br", "switch"):
            is_switch = instruction.opcode == "switch"
            block.targets.extend(operands[1::2] if is_switch else operands[-2:])
            operands = operands[::2] if is_switch else operands[:-2]
        block.body.append((result, instruction, operands))
        homes[result] = block
        reads.append((block, operands))
    escaping = {
        x for block, xs in reads for x in xs if type(x) is str and homes.get(x, block) is not block
    }
    for name in escaping:
        homes[name].exports.append(name)
    return Function(_NAME.findall(heading), blocks)


def functions(source):
    return {name: _function(heading, body) for name, heading, body in _FUNCTION.findall(source)}


def variables(source):
    """Each one's name, address space and type, and its scalars as (type, global or "", addend)."""
    for name, space, type_, initializer in _VARIABLE.findall(source):
        scalars = [
            (integer(int(bits or 64)), base, int(offset or value))
            for base, offset, bits, value in _INITIAL.findall(initializer)
        ]
        yield name, int(space), _type(type_), scalars
