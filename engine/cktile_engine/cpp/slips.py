"""Which known name an unknown one may be a slip for."""

from difflib import get_close_matches
from itertools import islice

from cktile_engine.cpp import library
from cktile_engine.cpp.syntax.outline import Outline

_MOST_NAMES = 2000
_MOST_COMPARISONS = 5000  # for a whole source: one with more than that is not short of hints


class Slips:
    def __init__(self, outline: Outline) -> None:
        self._variables = outline.variables
        self._answers: dict[str, str | None] = {}
        self._comparisons = 0

    def meant_by(self, word: str) -> str | None:
        if not word.isidentifier() or word in self._variables or word in library.NAMES:
            return None
        if word not in self._answers and self._comparisons < _MOST_COMPARISONS:
            known = (*library.NAMES, *islice(self._variables, _MOST_NAMES))
            # Comparing is slow, and a slip leaves one end of the name as it was.
            alike = [each for each in known if each[:2] == word[:2] or each[-2:] == word[-2:]]
            self._comparisons += len(alike) + 1
            self._answers[word] = next(iter(get_close_matches(word, alike, 1, cutoff=0.85)), None)
        return self._answers.get(word)
