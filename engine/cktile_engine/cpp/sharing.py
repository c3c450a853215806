"""A number that is defined outside all templates is worked out once for all encodings.

Each encoding has an evaluator of its own, to learn what it alone asks for. So such a constant gets
one too, and whoever uses the constant takes over that evaluator's questions and trace.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from cktile_engine.cpp.conversions import scalar_named
from cktile_engine.cpp.parameters import Parameters
from cktile_engine.cpp.scopes import Frame
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Declaration
from cktile_engine.cpp.text.errors import CppError, Undecided, cycle
from cktile_engine.cpp.trace import Trace
from cktile_engine.cpp.values import Value

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


_Work = Callable[["Evaluator", Declaration, Frame], Value]


class Shared(NamedTuple):
    outcome: Value | CppError | Undecided
    parameters: Parameters
    trace: Trace


def value(evaluator: Evaluator, declaration: Declaration, scope: Frame, work: _Work) -> Value:
    """What `work` gives for this declaration."""
    if not _is_shared(evaluator, declaration, scope):
        return work(evaluator, declaration, scope)
    outcome, parameters, trace = _shared(evaluator, declaration, scope, work)
    evaluator.spend(
        len(parameters.asked) + len(trace.findings), Code(declaration.at, declaration.at)
    )
    evaluator.parameters.absorb(parameters)
    if isinstance(outcome, Undecided) and outcome.names & evaluator.parameters.answered:
        return work(evaluator, declaration, scope)  # this one knows the name by an alias
    evaluator.trace.absorb(trace)
    if isinstance(outcome, Undecided):
        raise Undecided(outcome.names)
    if isinstance(outcome, CppError):
        raise outcome.with_traceback(None)
    return outcome


def _is_shared(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> bool:
    """Other values may hold frames, which belong to the evaluator that made them."""
    if not (declaration.type and declaration.value) or declaration.extent:
        return False
    return scalar_named(evaluator, declaration.type) is not None and not any(
        each.block.template or each.block.parameters or each.variables is not None
        for each in scope.outward()
    )


def _shared(evaluator: Evaluator, declaration: Declaration, scope: Frame, work: _Work) -> Shared:
    kept = evaluator.program.shared
    if declaration in kept:
        if (found := kept[declaration]) is None:
            raise cycle(evaluator.stream.source, evaluator.stream.span_at(declaration.at))
        return found
    own, kept[declaration] = evaluator.afresh(), None
    outcome: Value | CppError | Undecided
    try:
        outcome = work(own, declaration, own.generic_frame(scope.block))
    except (CppError, Undecided) as failure:
        outcome = failure.with_traceback(None)
    finally:
        del kept[declaration]
    found = Shared(outcome, own.parameters, own.trace)
    # Whether a limit is reached depends on who asks.
    if not (isinstance(outcome, CppError) and outcome.finding.code == "limit"):
        kept[declaration] = found
    return found
