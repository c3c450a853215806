"""An `#if` that depends on an unknown macro, and the encodings that it may affect."""

import re
from typing import NamedTuple

from cktile_engine.cpp.ck import library
from cktile_engine.cpp.evaluation.open_names import Parameter, Wanted
from cktile_engine.cpp.evaluation.program import Trace
from cktile_engine.cpp.evaluation.values import Frame
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.tree import Block
from cktile_engine.cpp.text.macros import is_of_a_toolchain
from cktile_engine.cpp.text.preprocessor import UNDEFINED, Guess
from cktile_engine.findings import Finding, Span, error, note

_DEFINITION = re.compile(
    r"\b(?:struct|class|namespace)\s+(\w+)|\b(\w++)(?:<[^;{}=]{0,200}>)?\s*+[=({\[]"
)
_CHANGES_THE_REST = re.compile(r"#\s*(?:define|undef)\b|\busing\s+namespace\b")


class MacroDoubt(NamedTuple):
    finding: Finding
    parameter: Parameter
    group: Span  # from the `#if` to its `#endif`
    function: Block | None  # the one that it stands in
    defined: frozenset[str] | None  # what its arms may define; None if that may be anything

    def concerns(self, entry: Span, frame: Frame, trace: Trace) -> bool:
        if self.defined is None or self.group.start <= entry.start < self.group.end:
            return True
        if self.function:
            return any(
                each.block is self.function for each in (*frame.enclosing(), *trace.instances)
            )
        return trace.has_looked_up(self.defined)


def macro_doubt(guess: Guess, outline: Outline) -> MacroDoubt:
    """Report an unknown macro. A project's counts as undefined; a toolchain's must be given."""
    (macro, group), stream = guess, outline.stream
    name = macro.text.partition("(")[0]
    line = group.line_in(stream.source)
    fix = f"Give {name} a value, or set it to {UNDEFINED}."
    if is_of_a_toolchain(name):
        reason = f"The reader cannot follow the #if on line {line}"
        message = f"{reason}, since {macro.text[:80]} depends on the toolchain"
        finding = error("unsupported", message, macro.span, fix)
        parameter = Parameter(name, Wanted.NUMBER, macro.span, reason=reason)
    else:
        message = f"The #if on line {line} depends on {name}, which is treated as undefined"
        finding = note(
            "unknown-macro",
            message,
            macro.span,
            f"If your build defines it, give {name} its value.",
        )
        parameter = Parameter(name, Wanted.NUMBER, macro.span, default=UNDEFINED)
    around = (
        each
        for each in outline.functions
        if stream.tokens[each.start].start < group.start < stream.tokens[each.end - 1].end
    )
    text = stream.source[slice(*group)]
    defined = frozenset("".join(found) for found in _DEFINITION.findall(text)) - {*library.NAMES}
    return MacroDoubt(
        finding,
        parameter,
        group,
        next(around, None),
        None if _CHANGES_THE_REST.search(text) else defined,
    )
