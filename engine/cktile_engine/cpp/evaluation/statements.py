"""Runs the body of a function: its branches, loops and assignments."""

from msgspec import structs

from cktile_engine.cpp.evaluation import arithmetic, objects, sameness, variables
from cktile_engine.cpp.evaluation.arithmetic import Int
from cktile_engine.cpp.evaluation.conversions import converted, type_of
from cktile_engine.cpp.evaluation.errors import (
    Undecided,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    REFERENCES,
    VOID,
    Container,
    Frame,
    Known,
    Lazy,
    Seq,
    Tup,
    Value,
    bare,
    qualifiers_of,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import UNSURE, Block, BlockKind, Declaration, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported

_Exit = Value | tree.Jump | None  # how a statement ends: by a return, by a jump, or normally
_STEPS_PER_STATEMENT = 20  # so that an endless loop is refused as quickly as an endless call
_ITEMS_PER_STEP = 200  # that an assignment copies


def execute(evaluator: Evaluator, frame: Frame) -> Value | None:
    """Runs a function's body, and gives what it returns.

    Most functions only branch and return, and their constants stay lazy. One that loops or
    assigns runs in order, and nothing that it evaluates is remembered.
    """
    if frame.block.is_imperative:
        frame.variables = {}
    result = _statements(evaluator, frame, frame.block.statements)
    return None if isinstance(result, tree.Jump) else result


def _statements(evaluator: Evaluator, frame: Frame, statements: list[tree.Statement]) -> _Exit:
    for statement in statements:
        if (result := _statement(evaluator, statement, frame)) is not None:
            return result
    return None


@stack.recursive
def _block(evaluator: Evaluator, block: Block, frame: Frame) -> _Exit:
    steps = 1 if frame.variables is None else _STEPS_PER_STATEMENT * (1 + len(block.statements))
    evaluator.spend(steps, TokenRange(block.start, block.start))
    return _statements(evaluator, frame.inner(block), block.statements)


def _statement(evaluator: Evaluator, statement: tree.Statement, frame: Frame) -> _Exit:
    match statement:
        case tree.Return(value=code):
            if code.is_empty:
                return VOID
            node, inner = evaluator.parsed(code, frame)
            blocks = (scope.block for scope in frame.enclosing())
            function = next(each for each in blocks if each.kind is BlockKind.FUNCTION)
            return objects.initialized(evaluator, node, function.returns, inner)
        case tree.If():
            arm = evaluator.taken_arm(statement, frame)
            return _block(evaluator, arm, frame) if arm else None
        case Block():
            return _block(evaluator, statement, frame)
        case Declaration() if frame.variables is not None:
            # A variable that cannot be worked out matters only if it is used.
            try:
                frame.variables[statement.name] = variables.variable(evaluator, statement, frame)
            except (CppError, Undecided) as failure:
                variables.forget(evaluator, statement.value or TokenRange(0, 0), frame)
                frame.variables[statement.name] = failure
        case tree.ExprStatement():
            run_statement(evaluator, statement.code, frame)
        case tree.Unmodelled():
            raise Unsupported(statement.what, evaluator.stream.span_at(statement.at))
        case tree.Loop():
            return _loop(evaluator, statement, frame)
        case tree.RangeLoop():
            return _range_loop(evaluator, statement, frame)
        case tree.Switch():
            return _switch(evaluator, statement, frame)
        case tree.Jump():
            return statement
    return None


def run_statement(evaluator: Evaluator, code: TokenRange, frame: Frame) -> None:
    evaluator.spend(code.end - code.start, code)
    if code.is_empty or evaluator.stream.texts[code.start] == "assert":
        return
    try:
        effect = evaluator.parsed(code, frame)
    except CppError:
        raise evaluator.unknown_statement(code) from None
    if isinstance(effect.node, Name):  # a macro from another file, which may do anything
        raise evaluator.unknown_statement(code)
    evaluator.discard(effect)


def _loop(evaluator: Evaluator, loop: tree.Loop, frame: Frame) -> Value | None:
    is_tested = loop.tests_first and not loop.condition.is_empty
    while not is_tested or evaluator.holds(*evaluator.parsed(loop.condition, frame)):
        result = _block(evaluator, loop.body, frame)
        if result not in (None, tree.Jump.CONTINUE):
            return None if isinstance(result, tree.Jump) else result
        run_statement(evaluator, loop.step, frame)
        is_tested = not loop.condition.is_empty
    return None


def _range_loop(evaluator: Evaluator, loop: tree.RangeLoop, frame: Frame) -> Value | None:
    items, variable = evaluator.parsed(loop.items, frame), loop.variable
    whole, span = evaluator.resolve(items, Wanted.SEQUENCE), evaluator.span(items.node)
    if frame.variables is None or not isinstance(whole, Tup):
        raise Unsupported("a loop over this", span)
    for place in range(len(whole.items)):
        if isinstance(items.node, Name):  # the loop's body may have changed it
            whole = evaluator.expect(
                evaluator.parsed(loop.items, frame), Wanted.SEQUENCE, Tup, "a list"
            )
        item = bare(whole.items[place])
        frame.variables[variable.name] = objects.as_declared(evaluator, item, variable.type, frame)
        result = _block(evaluator, loop.body, frame)
        if result not in (None, tree.Jump.CONTINUE):
            return None if isinstance(result, tree.Jump) else result
    return None


def _switch(evaluator: Evaluator, switch: tree.Switch, frame: Frame) -> _Exit:
    value, statements = evaluator.parsed(switch.value, frame), switch.body.statements
    labels = [(i, each.value) for i, each in enumerate(statements) if isinstance(each, tree.Label)]
    for start, code in sorted(labels, key=lambda label: label[1] is None):
        case = code and evaluator.parsed(code, frame)
        if case is None or sameness.same(evaluator, value, case, Wanted.NUMBER):
            result = _statements(evaluator, frame.inner(switch.body), statements[start:])
            return None if result is tree.Jump.BREAK else result
    return None


def assign(evaluator: Evaluator, node: tree.Assignment, frame: Frame) -> Value:
    span = evaluator.span(node)
    if isinstance(node.target, Name) and node.target.text == "ignore" and node.value:
        return objects.cast(evaluator, VOID, Lazy(node.value, frame), span)
    # C++ evaluates the right side first, and the target once.
    right = Lazy(node.value or Known(node.code, 1), frame)
    value, target = evaluator.force(right), _settled(evaluator, node.target, frame)
    if node.operator == "=":
        return _store(evaluator, target, value, frame)
    old, operand = evaluator.numbers([Lazy(target, frame), right])
    new = arithmetic.binary(node.operator[:-1], old, operand, span)
    stored = _store(evaluator, target, arithmetic.convert(new, old.type), frame)
    return old if node.gives_old else stored


def _settled(evaluator: Evaluator, target: Node, frame: Frame) -> Node:
    """An assignment's target, with its indices evaluated."""
    if isinstance(target, tree.Call) and target.callee and len(target.arguments) == 1:
        owner = target.callee  # `a(i)` and `a.at(i)` are `a[i]`
        owner = (
            owner.owner if isinstance(owner, Name) and owner.owner and owner.text == "at" else owner
        )
        if isinstance(evaluator.evaluate(owner, frame), Tup):
            target = tree.Subscript(target.code, owner, target.arguments[0])
    if not isinstance(target, tree.Subscript):
        return target
    owner, index = (
        _settled(evaluator, target.owner, frame),
        evaluator.number(Lazy(target.index, frame)),
    )
    return tree.Subscript(target.code, owner, Known(target.index.code, index))


def _store(
    evaluator: Evaluator, target: Node, value: Value, frame: Frame, *, is_part: bool = False
) -> Value:
    span = evaluator.span(target)
    if isinstance(target, tree.Subscript):
        whole, index = evaluator.evaluate(target.owner, frame), Lazy(target.index, frame)
        old = bare(evaluator.subscript(whole, index, span))
        if isinstance(whole, Tup) and not isinstance(old, Seq):
            evaluator.spend(len(whole.items) // _ITEMS_PER_STEP, target.code)
            items = list(whole.items)
            items[evaluator.number(index).value] = value = converted(value, type_of(old), span)
            _store(
                evaluator,
                target.owner,
                structs.replace(whole, items=tuple(items)),
                frame,
                is_part=True,
            )
            return value
    for scope in frame.enclosing() if isinstance(target, Name) and not target.owner else ():
        assert isinstance(target, Name)
        declared = scope.declared(target.text, target.at)
        if variable := declared[-1] if declared else scope.formal(target.text):
            inner = frame.enclosing()[: frame.enclosing().index(scope)]
            written = (
                evaluator.stream.texts[f.type.end - 1] for s in inner for f in s.block.parameters
            )
            may_be_aliased = not REFERENCES.isdisjoint(written)  # by a lambda's parameter
            if scope.variables is None or scope.block.kind is BlockKind.STRUCT or may_be_aliased:
                break
            # What a reference stands for is not tracked, and an array is passed as a pointer.
            kind = evaluator.parser.parse_type(variable.type or TokenRange(0, 0))
            old = Int(0) if kind.type else evaluator.typed(target, frame)
            marks = qualifiers_of(evaluator.typed(kind, scope)) if kind.type else kind.qualifiers
            is_pointer = isinstance(value, Tup) and value.kind is Container.C_ARRAY and not declared
            if marks & {UNSURE, *REFERENCES} or is_pointer:
                break
            if not is_part:
                value = value if kind.type else converted(value, type_of(bare(old)), span)
                value = bare(objects.as_declared(evaluator, value, variable.type, scope))
            scope.variables[target.text] = value
            return value
    raise Unsupported(f"the assignment to {evaluator.stream.spelling(target.code)[:60]}", span)
