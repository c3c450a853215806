"""The `if constexpr` and `static_assert` around an encoding: whether it is live, and what fails."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile

from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Parameter
from cktile_engine.cpp.evaluation.program import CheckedScope
from cktile_engine.cpp.evaluation.values import Frame, Lazy
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.findings import Finding, error

_CROWDED = 32  # statements or assertions, above which a scope is checked once for all its encodings
_MOST_FAILURES = 32  # in one scope, since every encoding there repeats them
_Check = Callable[[Evaluator, Frame], list[Finding]]


def check_scopes(evaluator: Evaluator, frame: Frame, *, is_live: bool) -> CheckedScope:
    """Checks the assertions of the enclosing scopes, and decides their branches."""
    program, trace = evaluator.program, evaluator.trace
    scopes = [] if program.is_exhausted else frame.enclosing()
    findings: list[Finding] = []
    shared: list[CheckedScope] = []

    def run(check: _Check, scope: Frame, size: int) -> None:
        if size > _CROWDED:
            shared.append(_check_once(check, evaluator, scope.block))
        findings.extend(shared[-1].findings if size > _CROWDED else check(evaluator, scope))

    for scope in scopes if is_live else ():
        run(_check_assertions, scope, len(scope.block.assertions))
    used = _used(evaluator) if is_live else {}
    for each in shared:
        used = each.used | used
    for scope in scopes:
        if scope.block.kind is BlockKind.FUNCTION:
            run(_decide_branches, scope, len(scope.block.statements))
    trace.constants.others += (each.constants for each in shared)
    branches = ChainMap(trace.branches, *(each.branches for each in shared))
    return CheckedScope(findings, used, trace.constants, branches)


def _check_once(check: _Check, asker: Evaluator, block: Block) -> CheckedScope:
    asker.parameters.is_recorded = False
    kept = asker.program.checked_scopes
    if (block, check) not in kept:
        asker.program.renew_steps()
        own = asker.fork()
        fails, trace = check(own, own.generic_frame(block)), own.trace
        kept[block, check] = CheckedScope(fails, _used(own), trace.constants, trace.branches)
    return kept[block, check]


def _used(evaluator: Evaluator) -> dict[str, Parameter]:
    return {name: each for name, each in evaluator.parameters.asked.items() if each.key}


def why_dead(evaluator: Evaluator, frame: Frame, at: int) -> str:
    """The condition that keeps this token from being reached, or nothing if it is reached."""
    stream = evaluator.stream
    for scope in reversed(frame.enclosing()):
        if (branch := scope.block.guard) and scope.parent:
            taken = evaluator.taken_arm(branch, scope.parent)
            if taken is not scope.block:
                return f"{stream.written(branch.condition)} is {str(taken is branch.then).lower()}"
        for branch in scope.block.early_returns:
            if (branch.otherwise or branch.then).end > at:
                break
            if _is_sure_to_return(evaluator, branch, scope):
                return f"if constexpr({stream.written(branch.condition)}) returns before it"
    return ""


@stack.recursive
def _is_sure_to_return(evaluator: Evaluator, statement: tree.Statement, frame: Frame) -> bool:
    evaluator.spend(1, TokenRange(frame.block.start, frame.block.start))
    if isinstance(statement, Block):
        inner = frame.inner(statement)
        return any(_is_sure_to_return(evaluator, each, inner) for each in statement.statements)
    if isinstance(statement, tree.If) and statement.is_constexpr and tree.may_return(statement):
        arm = evaluator.taken_arm(statement, frame)
        return arm is not None and _is_sure_to_return(evaluator, arm, frame)
    return isinstance(statement, tree.Return)


@stack.recursive
def _decide_branches(evaluator: Evaluator, frame: Frame) -> list[Finding]:
    """Notes the winner of every `if constexpr` here that the values at hand decide."""
    for statement in frame.block.statements:
        if isinstance(statement, Block):
            _decide_branches(evaluator, frame.inner(statement))
        elif isinstance(statement, tree.If) and statement.is_constexpr:
            with suppress(CppError, Undecided):
                if arm := evaluator.taken_arm(statement, frame):
                    _decide_branches(evaluator, frame.inner(arm))
    return []


def _check_assertions(evaluator: Evaluator, scope: Frame) -> list[Finding]:
    stream, failures = evaluator.stream, list[Finding]()
    for code in takewhile(lambda _: len(failures) < _MOST_FAILURES, scope.block.assertions):
        evaluator.program.renew_steps()
        # An assertion that cannot be decided says nothing about the layout.
        with suppress(CppError, Undecided):
            evaluator.spend(code.end - code.start, code)
            condition = evaluator.parser.parse_first(code)
            if evaluator.holds(condition, scope):
                continue
            span = evaluator.span(condition)
            values = ", ".join(dict.fromkeys(_values_in(evaluator, condition, scope)))
            words = stream.tokens[condition.code.end : code.end]
            remark = "".join(word.text.strip('"') for word in words if word.kind is TokenKind.TEXT)
            written = stream.written(condition.code)
            message = f"static_assert({written}) fails" + (f" with {values}" if values else "")
            failures.append(error("static-assert", message, span, remark or None))
    return failures


def _values_in(evaluator: Evaluator, node: Node, frame: Frame) -> Iterator[str]:
    pending = [node]
    while pending:
        match pending.pop():
            case tree.Binary(left=left, right=right):
                pending += (right, left)
            case tree.Unary(operator=mark, operand=operand) if not mark.startswith("sizeof"):
                pending.append(operand)
            case Name() as name:
                with suppress(CppError, Undecided):
                    number = evaluator.number(Lazy(name, frame))
                    yield f"{evaluator.stream.spelling(name.code)} = {number.value}"
