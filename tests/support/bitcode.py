"""Makes bitcode with llvmlite, and takes it apart into blocks and records that a test can edit."""

import string
from dataclasses import dataclass

import llvmlite.binding as llvm

MAGIC = b"BC\xc0\xde"
_CHAR6 = (string.ascii_letters + string.digits + "._").encode()
_LITERAL, _FIXED, _VBR, _ARRAY, _CHARACTER, _BLOB = range(6)
_WIDTH = 16  # of an abbreviation's number, in what is written here


@dataclass
class Record:
    code: int
    operands: list
    blob: bytes | None = None


@dataclass
class Block:
    number: int
    items: list

    def blocks(self):
        """Itself, and all within it."""
        yield self
        for item in self.items:
            if isinstance(item, Block):
                yield from item.blocks()

    def block(self, number):
        return next(block for block in self.blocks() if block.number == number)

    def records(self):
        return [item for item in self.items if isinstance(item, Record)]

    def record(self, number, code):
        """The first with this code in any block of this number."""
        blocks = (block for block in self.blocks() if block.number == number)
        return next(r for block in blocks for r in block.records() if r.code == code)


def assemble(text):
    """Raises RuntimeError if LLVM refuses the text."""
    module = llvm.parse_assembly(text, llvm.create_context())
    module.verify()
    return module.as_bitcode()


class _Reader:
    def __init__(self, data):
        self.data, self.bit, self.shared = data, 8 * len(MAGIC), {}

    def fixed(self, width):
        start, shift = divmod(self.bit, 8)
        self.bit += width
        return int.from_bytes(self.data[start : start + 8], "little") >> shift & (1 << width) - 1

    def vbr(self, width):
        more, value = divmod(self.fixed(width), 1 << width - 1)
        return value | self.vbr(width) << width - 1 if more else value

    def align(self):
        self.bit += -self.bit % 32

    def field(self):
        if self.fixed(1):
            return _LITERAL, self.vbr(8)
        encoding = self.fixed(3)
        return encoding, self.vbr(5) if encoding in (_FIXED, _VBR) else None

    def scalar(self, encoding, number):
        if encoding == _CHARACTER:
            return _CHAR6[self.fixed(6)]
        return number if encoding == _LITERAL else (self.fixed, self.vbr)[encoding == _VBR](number)

    def record(self, fields):
        values, blob = [], None
        for encoding, number in fields:
            if encoding == _ARRAY:
                values += [self.scalar(*fields[-1]) for _ in range(self.vbr(6))]
                break
            if encoding == _BLOB:
                length = self.vbr(6)
                self.align()
                blob = bytes(self.fixed(8) for _ in range(length))
                self.align()
            else:
                values.append(self.scalar(encoding, number))
        return Record(values[0], values[1:], blob)

    def block(self):
        block, width = Block(self.vbr(8), []), self.vbr(4)
        self.align()
        self.fixed(32)
        layouts = [[(_VBR, 6), (_ARRAY, None), (_VBR, 6)], *self.shared.get(block.number, [])]
        while number := self.fixed(width):
            if number == 1:
                block.items.append(self.block())
            elif number > 2:
                block.items.append(self.record(layouts[number - 3]))
            else:
                fields = [self.field() for _ in range(self.vbr(5))]
                if block.number == 0:
                    self.shared.setdefault(block.items[-1].operands[0], []).append(fields)
                else:
                    layouts.append(fields)
        self.align()
        return block


def take_apart(data):
    """Gives the file as a block without a number."""
    reader, blocks = _Reader(data), []
    while reader.fixed(2):
        blocks.append(reader.block())
    return Block(None, blocks)


class _Writer:
    def __init__(self):
        self.data, self.pending, self.count = bytearray(), 0, 0

    def fixed(self, value, width):
        self.pending, self.count = self.pending | value << self.count, self.count + width
        while self.count >= 32:
            self.data += (self.pending & 0xFFFFFFFF).to_bytes(4, "little")
            self.pending, self.count = self.pending >> 32, self.count - 32

    def vbr(self, value, width):
        more = 1 << width - 1
        while value >= more:
            self.fixed(value % more | more, width)
            value //= more
        self.fixed(value, width)

    def raw(self, data):
        """It begins and ends on a word."""
        self.fixed(0, -self.count % 32)
        self.data += data + bytes(-len(data) % 4)

    def record(self, record):
        self.fixed(3, _WIDTH)
        for value in (record.code, len(record.operands), *record.operands):
            self.vbr(value, 6)

    def record_with_blob(self, record, abbreviation):
        """Only an abbreviation can have a blob, so this defines one, of literals."""
        self.fixed(2, _WIDTH)
        self.vbr(len(record.operands) + 2, 5)
        for value in (record.code, *record.operands):
            self.fixed(1, 1)
            self.vbr(value, 8)
        self.fixed(_BLOB << 1, 4)
        self.fixed(abbreviation, _WIDTH)
        self.vbr(len(record.blob), 6)
        self.raw(record.blob)

    def block(self, block, outer_width):
        inner, abbreviation = _Writer(), 4
        for item in block.items:
            if isinstance(item, Block):
                inner.block(item, _WIDTH)
            elif item.blob is None:
                inner.record(item)
            else:
                inner.record_with_blob(item, abbreviation)
                abbreviation += 1
        inner.fixed(0, _WIDTH)
        inner.raw(b"")
        self.fixed(1, outer_width)
        self.vbr(block.number, 8)
        self.vbr(_WIDTH, 4)
        self.raw((len(inner.data) // 4).to_bytes(4, "little") + inner.data)


def put_together(file):
    writer = _Writer()
    for block in file.items:
        writer.block(block, 2)
    return MAGIC + bytes(writer.data)


_EDGES = [2**bits + step for bits in (0, 3, 5, 6, 7, 15, 16, 31, 32, 63) for step in (-1, 0)]
_UNREAD_BLOCKS = (None, 0, 13, 21, 22, 25)  # Nearly all changes to these would go unnoticed.


def mutate_records(rng, file):
    """Unlike most changes to bits, these leave the bitstream whole, and so reach the builder."""
    blocks = [b for b in file.blocks() if b.number not in _UNREAD_BLOCKS and b.records()]
    [block] = rng.choices(blocks, [len(block.items) for block in blocks])
    record, other, choice = rng.choice(block.records()), rng.choice(block.records()), rng.random()
    operands, at = record.operands, rng.randrange(len(record.operands) or 1)
    if choice < 0.7:
        near = (sum(operands[at : at + 1]) + rng.randint(-3, 3)) % 2**64
        operands[at : at + 1] = [rng.choice([near, near, rng.randrange(40), rng.choice(_EDGES)])]
    elif choice < 0.76:
        del operands[at:]
    elif choice < 0.82:
        operands.insert(at, rng.randrange(8))
    elif choice < 0.9:
        record.code = rng.choice([other.code, rng.randrange(67)])
    elif choice < 0.95:
        block.items.remove(record)
    else:
        block.items.insert(rng.randrange(len(block.items)), Record(other.code, other.operands[:]))
