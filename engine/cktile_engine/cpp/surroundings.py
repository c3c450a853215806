"""What the scopes around an encoding say of it: failed assertions, and which branches won."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from cktile_engine.cpp import statements
from cktile_engine.cpp.evaluator import Evaluator
from cktile_engine.cpp.parameters import Parameter
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.tree import Binary, Block, BlockKind, Name, Node, Unary
from cktile_engine.cpp.text.errors import CppError, Undecided
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.cpp.trace import Trace
from cktile_engine.findings import Finding, Span, error

_CROWD = 32
_MOST_FAILURES = 32  # in one scope, since every encoding there repeats them
_Task = Callable[[Evaluator, Frame], list[Finding]]


class Survey(NamedTuple):
    findings: list[Finding]
    used: dict[str, Parameter]  # an assertion asks for nothing, but may use a given value
    constants: Mapping[Span, int]
    branches: Mapping[Span, bool]


class _Shared(NamedTuple):
    findings: list[Finding]
    used: dict[str, Parameter]
    trace: Trace


class Surroundings:
    """A crowded scope is gone through once, and not again for each of its encodings."""

    def __init__(self) -> None:
        self._shared: dict[tuple[Block, _Task], _Shared] = {}

    def survey(self, evaluator: Evaluator, frame: Frame, *, is_live: bool) -> Survey:
        scopes = [] if evaluator.program.is_exhausted else frame.outward()
        findings: list[Finding] = []
        shared: list[_Shared] = []

        def run(task: _Task, scope: Frame, size: int) -> None:
            if size > _CROWD:
                shared.append(self._once(task, evaluator, scope.block))
                findings.extend(shared[-1].findings)
            else:
                findings.extend(task(evaluator, scope))

        for scope in scopes if is_live else ():
            run(_check_assertions, scope, len(scope.block.assertions))
        used = _used(evaluator) if is_live else {}
        for each in shared:
            used = each.used | used
        for scope in scopes:
            if scope.block.kind is BlockKind.FUNCTION:
                run(_decide_branches, scope, len(scope.block.statements))
        trace = evaluator.trace
        trace.constants.others += (each.trace.constants for each in shared)
        branches = ChainMap(trace.branches, *(each.trace.branches for each in shared))
        return Survey(findings, used, trace.constants, branches)

    def _once(self, task: _Task, asker: Evaluator, block: Block) -> _Shared:
        asker.parameters.is_recorded = False
        if (block, task) not in self._shared:
            asker.program.renew_steps()
            own = asker.afresh()
            findings = task(own, own.generic_frame(block))
            self._shared[block, task] = _Shared(findings, _used(own), own.trace)
        return self._shared[block, task]


def _used(evaluator: Evaluator) -> dict[str, Parameter]:
    return {name: each for name, each in evaluator.parameters.asked.items() if each.key}


def _decide_branches(evaluator: Evaluator, scope: Frame) -> list[Finding]:
    statements.decide_branches(evaluator, scope)
    return []


def _check_assertions(evaluator: Evaluator, scope: Frame) -> list[Finding]:
    return list(islice(_failed_assertions(evaluator, scope), _MOST_FAILURES))


def _failed_assertions(evaluator: Evaluator, scope: Frame) -> Iterator[Finding]:
    stream = evaluator.stream
    for code in scope.block.assertions:
        evaluator.program.renew_steps()
        # An assertion that cannot be decided says nothing about the layout.
        with suppress(CppError, Undecided):
            evaluator.spend(code.end - code.start, code)
            condition = evaluator.program.parser.parse_first(code)
            if evaluator.holds(condition, scope):
                continue
            span = evaluator.span(condition)
            values = ", ".join(dict.fromkeys(_values_in(evaluator, condition, scope)))
            words = stream.tokens[condition.code.end : code.end]
            remark = "".join(word.text.strip('"') for word in words if word.kind is TokenKind.TEXT)
            written = stream.written(condition.code)
            message = f"static_assert({written}) fails" + (f" with {values}" if values else "")
            yield error("static-assert", message, span, remark or None)


def _values_in(evaluator: Evaluator, node: Node, frame: Frame) -> Iterator[str]:
    pending = [node]
    while pending:
        match pending.pop():
            case Binary(left=left, right=right):
                pending += (right, left)
            case Unary(operator=operator, operand=operand) if not operator.startswith("sizeof"):
                pending.append(operand)
            case Name() as name:
                with suppress(CppError, Undecided):
                    number = evaluator.number(Lazy(name, frame))
                    yield f"{evaluator.stream.spelling(name.code)} = {number.value}"
