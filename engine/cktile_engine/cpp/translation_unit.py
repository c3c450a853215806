"""A source after preprocessing and outlining, which is kept for the next reading of that text.

Threads share it. Only finished results are added to it, so a race at worst repeats some work.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from cktile_engine.cpp.entries import Entry
from cktile_engine.cpp.evaluation.arithmetic import Int
from cktile_engine.cpp.evaluation.open_names import Consulted, Parameter, Wanted
from cktile_engine.cpp.evaluation.program import BuiltFrom
from cktile_engine.cpp.parameters import evaluate_alone
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.parser import ParseCache
from cktile_engine.cpp.syntax.stream import TokenStream
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.text.paste import blank_non_code
from cktile_engine.cpp.text.preprocessor import DeadRegion, Preprocessor
from cktile_engine.cpp.text.tokens import Token, refuse_floods, tokenize
from cktile_engine.findings import Finding
from cktile_engine.hardware.targets import Target

_Values = frozenset[tuple[str, str]]
_SOURCES_KEPT = 4
_DIRECTIVE = re.compile(r"#(?:\\[ \t]*\r?\n|.)*+")


class CachedEntry(NamedTuple):
    consulted: Consulted
    entry: Entry
    built_from: BuiltFrom
    exhausts: bool  # it ran past the limit on steps


@dataclass(frozen=True)
class TranslationUnit:
    outline: Outline
    dead: list[DeadRegion]
    findings: tuple[Finding, ...]
    macros: tuple[Parameter, ...]  # the given values that an `#if` used
    cache: ParseCache = field(default_factory=ParseCache)
    entries: dict[tuple[int, str], CachedEntry] = field(default_factory=dict)
    """The latest for each occurrence and data type."""


def translation_unit(source: str, target: Target, given: Mapping[str, str]) -> TranslationUnit:
    words = _words_in_directives(source)
    values = frozenset(each for each in given.items() if each[0] in words)
    if isinstance(unit := _unit_or_refusal(source, target, values), Finding):
        raise CppError(unit.code, unit.message, unit.span, unit.fix)
    return unit


@lru_cache(maxsize=_SOURCES_KEPT)
def _words_in_directives(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(_DIRECTIVE.findall(source))))


@lru_cache(maxsize=_SOURCES_KEPT)
def _unit_or_refusal(source: str, target: Target, values: _Values) -> TranslationUnit | Finding:
    """A refusal is kept too, so that a sweep does not work it out again for every case."""
    try:
        return _preprocess(source, target, values)
    except CppError as failure:
        return failure.finding


def _preprocess(source: str, target: Target, values: _Values) -> TranslationUnit:
    refuse_floods(source)
    given, findings, macros = dict(values), [], {}

    def given_macro(name: str) -> str | None:
        if name in given:
            macros[name] = Parameter(name, Wanted.NUMBER, None, key=name)
        return given.get(name)

    def is_true(condition: list[Token], directive: Token) -> bool:
        try:
            return evaluate_alone(condition, source, target) != Int(0)
        except CppError as failure:
            message = f"This #{directive.text} cannot be evaluated. {failure}"
            findings.append(CppError("preprocessor", message, directive.span).finding)
            return False

    preprocessor = Preprocessor(target.macros, given_macro, is_true)
    live, dead = preprocessor.run(tokenize(blank_non_code(source)))
    outline = Outline(TokenStream(live, source))
    return TranslationUnit(outline, dead, tuple(findings), tuple(macros.values()))
