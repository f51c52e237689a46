"""A random program, before it is IR: mutable variables, expression trees and any CFG.

Whatever keeps a program defined and finite is inside one Operation or one Guard. So any expression
can be replaced by another of its type, and any statement dropped, which is how failures shrink.
Only barriers depend on more, and the oracle tells when a change has made one divergent.
"""

from typing import NamedTuple

from tests.random_programs.values import Type

# What a work-item may write: its own regions in each address space, and its own output slots.
REGION_BYTES = 64
SLOT_BYTES = 32
SLOTS = 30
ITEM_BYTES = REGION_BYTES + SLOTS * SLOT_BYTES
MAX_BLOCK = 128
SHARED_WORDS = 16  # for each workgroup
KERNEL_PARAMETERS = (  # %alias is %out again
    "ptr addrspace(1) %out, ptr addrspace(1) %alias, ptr addrspace(1) %shared, "
    "ptr addrspace(1) %table1, ptr addrspace(4) %table4, "
    "i8 %arg8, i16 %arg16, i32 %arg32, i64 %arg64, i32 %items"
)


class Traits(NamedTuple):
    """What a kernel and its functions have in common."""

    wave_size: int
    is_rdna: bool
    has_dpp: bool  # and permutes
    has_flat: bool  # pointers to LDS and the stack
    mask: Type  # of ballots
    communicates: bool  # lanes see one another, so every CFG is reducible
    synchronizes: bool  # there are barriers
    has_fast_math: bool
    has_pointers: bool  # as values
    bias: int  # how far from the start of its region each of them points


class Variable(NamedTuple):
    type: Type
    name: str
    is_uniform: bool  # it is computed from uniform values; control flow may still make it differ


class Literal(NamedTuple):
    """A constant, or a value that the kernel's prologue defines."""

    type: Type
    text: str


class Operation(NamedTuple):
    """Instructions between semicolons. $0 is an operand, $r the result, $a a temporary."""

    type: Type | None
    template: str
    operands: tuple = ()


class Assign(NamedTuple):
    """The other kind of statement is an Operation with no type."""

    variable: Variable
    value: object


class Branch(NamedTuple):
    """One target jumps, and two go by a condition; with `cases` it is a switch.

    With no target it returns: from a function, its operand or else zero.
    """

    targets: tuple[int, ...] = ()
    operands: tuple = ()
    cases: tuple[int, ...] = ()  # for the targets after the first, which is the default


class Guard(NamedTuple):
    """Counts, and stays (the first target) only below a small limit. Every cycle has one."""

    targets: tuple[int, int]
    operands: tuple  # the limit, of which three bits count, and perhaps a further condition
    counter: Variable


class Block(NamedTuple):
    statements: tuple
    terminator: Branch | Guard


class Signature(NamedTuple):
    """Of a function. It also takes all of the kernel's parameters, and so sees the same memory."""

    name: str
    result: Type
    parameters: tuple[Type, ...]
    extension: str  # of narrow integers: zeroext, signext or nothing
    attributes: str
    synchronizes: bool  # It has barriers, so a whole workgroup must call it.

    def spelled(self, type_):
        is_narrow = type_.count == 1 and type_.bits < 32 and not type_.is_float
        return f"{type_} {self.extension}".strip() if is_narrow else str(type_)


class Program(NamedTuple):
    """The kernel, or with a signature one of its functions."""

    initial: tuple[Assign, ...]  # for every variable, from no variable
    blocks: tuple[Block, ...]
    in_memory: frozenset[Variable]  # kept in allocas; the rest become SSA values and phis
    has_flat_allocas: bool  # as some JITs write them
    has_dynamic_stack: bool
    signature: Signature | None = None
    callees: tuple["Program", ...] = ()  # each may call those before it


def variables_in(expression, found):
    if type(expression) is Variable:
        found.add(expression)
    elif type(expression) is not Literal:
        for operand in expression.operands:
            variables_in(operand, found)
    return found
