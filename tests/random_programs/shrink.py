"""Makes a failing program smaller for as long as it fails in the same way."""

from tests.random_programs.memory import table_load
from tests.random_programs.program import Assign, Branch, Guard, Literal, Operation
from tests.random_programs.render import render
from tests.random_programs.values import I32


def _replaced(items, index, *new):
    return (*items[:index], *new, *items[index + 1 :])


def _descendants(expression):
    for operand in getattr(expression, "operands", ()):
        yield operand
        yield from _descendants(operand)


def _simpler_expressions(expression):
    type_ = expression.type
    if type(expression) is Literal:
        return
    if not type_.is_pointer:
        yield Literal(type_, type_.literal(0))
    yield from (inner for inner in _descendants(expression) if inner.type == type_)
    if not type_.is_pointer:
        yield Literal(type_, type_.literal(1))
        yield from (table_load(type_, Literal(I32, index), 0) for index in ("%group", "%lane"))
    if type(expression) is Operation:
        yield from _with_simpler_operands(expression)


def _with_simpler_operands(node):
    for index, operand in enumerate(node.operands):
        for simpler in _simpler_expressions(operand):
            yield node._replace(operands=_replaced(node.operands, index, simpler))


def _simpler_statements(statement):
    if type(statement) is Assign:
        return (statement._replace(value=v) for v in _simpler_expressions(statement.value))
    return _with_simpler_operands(statement)


def _simpler_terminators(end):
    if type(end) is Guard:
        yield Branch(end.targets[1:])
        yield end._replace(operands=end.operands[:1])
    elif len(end.targets) > 1:
        yield from (Branch((target,)) for target in dict.fromkeys(end.targets))
        for case in range(len(end.cases) if len(end.cases) > 1 else 0):
            targets, cases = _replaced(end.targets, case + 1), _replaced(end.cases, case)
            yield end._replace(targets=targets, cases=cases)
    yield Branch()


def _with_block(program, index, **changes):
    block = program.blocks[index]._replace(**changes)
    return program._replace(blocks=_replaced(program.blocks, index, block))


def _bypassed(program, index):
    """The program without an empty block."""
    statements, end = program.blocks[index]
    if statements or len(end.targets) != 1:
        return program
    for other, (_, last) in enumerate(program.blocks):
        targets = tuple(end.targets[0] if t == index else t for t in last.targets)
        program = _with_block(program, other, terminator=last._replace(targets=targets))
    return program


def _coarse_steps(program):
    yield program._replace(in_memory=frozenset())
    yield program._replace(has_flat_allocas=False, has_dynamic_stack=False)
    for index, (statements, end) in enumerate(program.blocks):
        yield from (_with_block(program, index, terminator=t) for t in _simpler_terminators(end))
        yield _with_block(program, index, statements=())
        for place in range(len(statements)):
            yield _with_block(program, index, statements=_replaced(statements, place))
        yield _bypassed(program, index)


def _fine_steps(program):
    for index, (statements, end) in enumerate(program.blocks):
        yield from (_with_block(program, index, terminator=t) for t in _with_simpler_operands(end))
        for place, statement in enumerate(statements):
            for new in _simpler_statements(statement):
                yield _with_block(program, index, statements=_replaced(statements, place, new))
    for place, first in enumerate(program.initial):
        for new in _simpler_statements(first):
            yield program._replace(initial=_replaced(program.initial, place, new))
    for variable in sorted(program.in_memory):
        yield program._replace(in_memory=program.in_memory - {variable})


def _everywhere(steps, program):
    yield from steps(program)
    for index, callee in enumerate(program.callees):
        for simpler in steps(callee):
            yield program._replace(callees=_replaced(program.callees, index, simpler))


def _plainer_settings(settings):
    yield settings._replace(disable=(), options=(), opt_level=2)
    yield settings._replace(opt_level=2)
    yield settings._replace(disable=())
    for field in ("disable", "options"):
        items = getattr(settings, field)
        yield from (settings._replace(**{field: _replaced(items, i)}) for i in range(len(items)))


def _size(source):
    return source.count("\n"), source.count("%"), len(source)


def _descend(program, steps, fails):
    """One sweep, which goes on from where it was after each success."""
    source, tried, position = render(program), set(), 0
    candidates = list(_everywhere(steps, program))
    while position < len(candidates):
        candidate = candidates[position]
        text = source if candidate == program else render(candidate)
        if _size(text) < _size(source) and text not in tried and fails(text):
            program, source, candidates = candidate, text, list(_everywhere(steps, candidate))
        else:
            tried.add(text)
            position += 1
    return program


def shrink(program, settings, fails):
    """`fails(source, settings)` says whether a smaller case will do."""
    before = None
    while before != (program, settings):
        before = program, settings
        for steps in (_coarse_steps, _fine_steps):
            program = _descend(program, steps, lambda text, how=settings: fails(text, how))
        source = render(program)
        while plainer := next(
            (s for s in _plainer_settings(settings) if s != settings and fails(source, s)), None
        ):
            settings = plainer
    return program, settings
