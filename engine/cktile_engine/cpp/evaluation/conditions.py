"""The `if constexpr` and `static_assert` around an encoding: whether it is live, and what fails."""

from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress

from cktile_engine.cpp.evaluation import templates
from cktile_engine.cpp.evaluation.assertions import Checker
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Parameter
from cktile_engine.cpp.evaluation.program import CheckedScope
from cktile_engine.cpp.evaluation.values import Frame
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, BlockKind
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError

_CROWDED = 32  # a scope with more to go through is checked once for all its encodings
_Check = Callable[[Checker, Frame], None]


def check_scopes(
    evaluator: Evaluator, frame: Frame, *, is_live: bool, has_value: bool
) -> CheckedScope:
    """Checks the enclosing scopes and all that was instantiated, and decides their branches."""
    program, trace = evaluator.program, evaluator.trace
    scopes = [] if program.is_exhausted else frame.enclosing()
    scopes = [each for each in scopes if each.block.kind is not BlockKind.BODY]
    checker, shared = Checker(evaluator, is_thorough=has_value), list[CheckedScope]()

    def run(check: _Check, scope: Frame) -> None:
        if scope.block.size > _CROWDED:
            shared.append(_check_once(check, evaluator, scope.block))
        else:
            check(checker, scope)

    if is_live and scopes:
        for scope in scopes:
            run(Checker.check_scope, scope)
        program.renew_steps()
        checker.check_instances()
    used = _used(evaluator) if is_live else {}
    for each in shared:
        used = each.used | used
    for scope in scopes:
        if scope.block.kind is BlockKind.FUNCTION:
            run(_decide_branches, scope)
    trace.constants.others += (each.constants for each in shared)
    branches = ChainMap(trace.branches, *(each.branches for each in shared))
    findings = checker.findings + [finding for each in shared for finding in each.findings]
    unchecked = checker.unchecked + [finding for each in shared for finding in each.unchecked]
    return CheckedScope(findings, unchecked, used, trace.constants, branches)


def _check_once(check: _Check, asker: Evaluator, block: Block) -> CheckedScope:
    asker.parameters.is_recorded = False
    kept = asker.program.checked_scopes
    if (block, check) not in kept:
        asker.program.renew_steps()
        own = asker.fork()
        checker, trace = Checker(own, is_thorough=True), own.trace
        check(checker, own.generic_frame(block))
        if check is Checker.check_scope:
            checker.check_instances()
        kept[block, check] = CheckedScope(
            checker.findings, checker.unchecked, _used(own), trace.constants, trace.branches
        )
    return kept[block, check]


def _used(evaluator: Evaluator) -> dict[str, Parameter]:
    return {name: each for name, each in evaluator.parameters.asked.items() if each.key}


def why_dead(evaluator: Evaluator, frame: Frame, at: int) -> str:
    """The condition that keeps this token from being reached, or nothing if it is reached."""
    stream = evaluator.stream
    for scope in reversed(frame.enclosing()):
        with suppress(CppError, Undecided):  # no name is asked for on a constraint's account
            if unmet := templates.unmet_constraint(evaluator, scope):
                return f"its constraint {stream.written(unmet)} is false"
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
def _decide_branches(checker: Checker, frame: Frame) -> None:
    """Record which arm is taken in each `if constexpr` that the known values decide."""
    for statement in frame.block.statements:
        if isinstance(statement, Block):
            _decide_branches(checker, frame.inner(statement))
        elif isinstance(statement, tree.If) and statement.is_constexpr:
            with suppress(CppError, Undecided):
                if arm := checker.evaluator.taken_arm(statement, frame):
                    _decide_branches(checker, frame.inner(arm))
