"""One reading of a source: its parser, its budget of steps, and what its encodings share."""

from cktile_engine import limits
from cktile_engine.cpp.library import TEMPLATES
from cktile_engine.cpp.sharing import Shared
from cktile_engine.cpp.specializations import Index
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.parser import Parser, Trees
from cktile_engine.cpp.syntax.stream import Code, Stream
from cktile_engine.cpp.syntax.tree import Declaration
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.values import SCALARS
from cktile_engine.targets import Target

_STEPS_PER_TOKEN = 20


class Program:
    """An outline made ready for evaluation, with the steps that it may take in all.

    The outline and the trees may be shared between threads; a program belongs to one.
    """

    def __init__(self, outline: Outline, target: Target, trees: Trees | None = None) -> None:
        self.stream: Stream = outline.stream
        self.target: Target = target
        self.outline: Outline = outline
        self.parser: Parser = Parser(outline, TEMPLATES, SCALARS, trees or Trees())
        self.shared: dict[Declaration, Shared | None] = {}  # None while it is being worked out
        self.indexes: dict[Declaration, Index] = {}  # by a template's first specialization
        self.steps = 0
        self.step_limit = limits.MAX_EVALUATION_STEPS
        self._most_steps = limits.MAX_EVALUATION_STEPS + _STEPS_PER_TOKEN * self.stream.size

    @property
    def is_exhausted(self) -> bool:
        return self.steps > self.step_limit

    def renew_steps(self) -> None:
        """Each encoding has the same budget, so a long text gives an endless loop no longer."""
        if not self.is_exhausted:
            self.step_limit = min(self.steps + limits.MAX_EVALUATION_STEPS, self._most_steps)

    @property
    def is_on_last_steps(self) -> bool:
        """Whether what others have spent leaves less than a whole budget."""
        return self.step_limit == self._most_steps

    def over_the_limit(self, code: Code) -> CppError:
        is_total = self.is_on_last_steps
        limit = f"the limit of {self._most_steps if is_total else limits.MAX_EVALUATION_STEPS}"
        whole = " for the whole source" if is_total else ""
        return CppError("limit", f"Evaluation is over {limit} steps{whole}", self.stream.span(code))
