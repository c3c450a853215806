"""Open names: names that the source uses but does not define, so the user gives their values."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from cktile_engine import limits
from cktile_engine.cpp.evaluation.arithmetic import Int, Scalar
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.values import (
    Frame,
    LibraryType,
    Open,
    Tag,
    Value,
    bare,
    open_name,
)
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Name, identifier
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span

LAYOUT_TAGS = ("RowMajor", "ColumnMajor")
_REMOVE_CVREF = re.compile(r"\bremove_cvref_t<((?:[^<>]|<(?:[^<>]|<[^<>]*+>)*+>)*+)>")
_UNQUALIFIED = re.compile(r"(?<![\w:.])[^\W\d]\w*+(?!<)")
_DEEPEST_ALIAS = 8
_LONGEST_NAME = 400
_REMOVED_CVREF = re.compile(r"(?<=[<,])remove_cvref_t<([\w:]+)>")
_ANY_SPELLING = "~"  # before a name that was looked for in its canonical form


class Wanted(StrEnum):
    NUMBER = "number"
    BOOL = "bool"
    TYPE = "type"
    SEQUENCE = "sequence"
    ENCODING = "encoding"
    WARP_GEMM = "warp GEMM"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Wanted
    span: Span | None
    key: str | None = None  # the name under which the user gave it a value
    default: str | None = None  # the template's own
    reason: str | None = None  # what the reader could not follow, if the source does define it
    choices: tuple[str, ...] = ()  # the enumerators or layout tags that it is compared with

    @property
    def is_missing(self) -> bool:
        return self.key is None and self.default is None


@lru_cache(maxsize=4096)
def normal_name(name: str) -> str:
    """
    >>> normal_name("typename Policy::template Get<A, 2>()")
    'Policy::Get<A,2>()'
    """
    return re.sub(r"\b(typename|template)\b|\bck_tile\s*::|\s+", "", name)


class Aliases:
    """Reduces every spelling of a name to a canonical one, using the source's unambiguous aliases.

    >>> aliases = Aliases("using As = remove_cvref_t<typename P::As>; using A = get_t<I0, As>;")
    >>> {aliases.canonical(x) for x in ("A::k", "std::get_t<number<0>{},remove_cvref_t<P::As>>::k")}
    {'get_t<0,P::As>::k'}
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._known: dict[str, str] = {}

    @cached_property
    def _meanings(self) -> dict[str, set[str]]:
        parameters = set(
            re.findall(r"\b(?:typename|class|struct)\s+(\w++)\s*+[,>={:](?!:)", self._source)
        )
        meanings = defaultdict(set)
        for alias, value in re.findall(r"\busing\s+(\w+)\s*=([^;]{1,200});", self._source):
            if alias not in parameters:
                meanings[alias].add(normal_name(value))
        return meanings

    def canonical(self, name: str, depth: int = 0) -> str:
        if name not in self._known:
            self._known[name] = name  # for an alias that leads back to itself
            plain = re.sub(r"\bstd::|\bnumber<(\d+)>\{\}|\bI(\d)\b", r"\1\2", name)
            while (shorter := _REMOVE_CVREF.sub(r"\1", plain)) != plain:
                plain = shorter
            if depth < _DEEPEST_ALIAS and len(plain) < _LONGEST_NAME:
                plain = _UNQUALIFIED.sub(lambda word: self._meaning(word[0], depth + 1), plain)
            self._known[name] = plain if len(plain) < _LONGEST_NAME else name
        return self._known[name]

    def _meaning(self, word: str, depth: int) -> str:
        written = islice(self._meanings.get(word, ()), _DEEPEST_ALIAS + 1)
        meanings = {self.canonical(each, depth) for each in written}
        is_sole = len(meanings) == 1 and len(self._meanings[word]) <= _DEEPEST_ALIAS
        return meanings.pop() if is_sole else word


Consulted = dict[str, tuple[str, str] | None]
"""Each spelling that was looked for, with the key and the text that were found."""


class Parameters:
    """The user's values, and a record of what one encoding has asked of them."""

    def __init__(
        self, given: Mapping[str, str], read_value: Callable[[str], Value], aliases: Aliases
    ) -> None:
        self._given, self._aliases = given, aliases
        self._keys = {normal_name(key): key for key in given}
        self._read_value = read_value
        self.asked: dict[str, Parameter] = {}
        self.values: dict[str, Value] = {}
        self.consulted: Consulted = {}
        self._found: dict[tuple[str, ...], str | None] = {}
        self.is_recorded = True  # whether `consulted` has all that the result depends on

    def fork(self) -> "Parameters":
        return Parameters(self._given, self._read_value, self._aliases)

    def absorb(self, other: "Parameters") -> None:
        """Merge in what another evaluation with the same values has asked for."""
        for name, theirs in other.asked.items():
            if not (theirs.key or name in self.asked):
                self._make_room(theirs.span)
            ours = self.asked.get(name, theirs)
            choices = tuple(dict.fromkeys((*ours.choices, *theirs.choices)))
            self.asked[name] = replace(ours, key=ours.key or theirs.key, choices=choices)
        self.values |= other.values
        self.consulted |= other.consulted

    @property
    def answered(self) -> set[str]:
        """The names asked for that have a value, under whichever spelling."""
        return {name for name, each in self.asked.items() if each.key}

    def agrees_with(self, consulted: Consulted) -> bool:
        """Whether an earlier evaluation would get the same answers from these values."""
        return all(self._answer(name) == answer for name, answer in consulted.items())

    def key_for(self, *spellings: str) -> str | None:
        """The key under which the user gave a value. The most complete spelling comes first."""
        if spellings not in self._found:
            names = (*map(normal_name, spellings), _ANY_SPELLING + normal_name(spellings[0]))
            for name in names:
                if answer := self.consulted.setdefault(name, self._answer(name)):
                    break
            self._found[spellings] = answer[0] if answer else None
        return self._found[spellings]

    def _answer(self, name: str) -> tuple[str, str] | None:
        key = self._keys.get(name)
        if name[:1] == _ANY_SPELLING and self._keys:
            key = self._canonical_keys.get(self._aliases.canonical(name[1:]))
        return None if key is None else (key, self._given[key])

    @cached_property
    def _canonical_keys(self) -> dict[str, str]:
        return {self._aliases.canonical(name): key for name, key in self._keys.items()}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        """The pairs of keys that spell one name, and give it different values."""
        first: dict[str, str] = {}
        for name, key in self._keys.items():
            other = first.setdefault(self._aliases.canonical(name), key)
            if normal_name(self._given[other]) != normal_name(self._given[key]):
                yield other, key

    def is_given(self, name: Open) -> bool:
        return self.key_for(name.resolved, name.name, *name.aliases) is not None

    def lacks(self, value: Value) -> bool:
        """Whether this is an open name that has no value yet."""
        return isinstance(value, Open) and not self.is_given(value)

    def value_of(self, name: Open, kind: Wanted, choice: str | None = None) -> Value:
        key = self.key_for(name.resolved, name.name, *name.aliases)
        earlier = self.asked.get(name.resolved)
        if earlier and not key:
            key = earlier.key  # given under another spelling of the same name
        if not (key or earlier):
            self._make_room(name.span)
        shown = earlier.name if earlier else normal_name(name.name)
        if not earlier and any(other.name == shown for other in self.asked.values()):
            shown = normal_name(name.resolved)  # one spelling has two meanings here
        if name.is_filled and shown != normal_name(name.name):
            key = self.key_for(name.resolved, shown)  # the other meaning's value is not this one's
        default = earlier.default if earlier else None
        offered = LAYOUT_TAGS if choice in LAYOUT_TAGS else filter(None, [choice])
        choices = dict.fromkeys((*(earlier.choices if earlier else ()), *offered))
        span = earlier.span if earlier else name.span
        self.asked[name.resolved] = Parameter(
            shown, kind, span, key, default, name.reason, tuple(choices)
        )
        if key is None:
            raise Undecided(frozenset([name.resolved]))
        try:
            value = self._read_value(self._given[key])
        except CppError as failure:
            message = f"The value of {shown}, {self._given[key][:60]!r}, cannot be read. {failure}"
            raise CppError("bad-parameter", message, name.span) from None
        self.values[shown] = bare(value)
        if isinstance(value, LibraryType):
            self.asked[name.resolved] = replace(self.asked[name.resolved], kind=Wanted.WARP_GEMM)
        return value

    def _make_room(self, span: Span | None) -> None:
        if len(self.asked) >= limits.MAX_OPEN_NAMES:
            limit = f"the limit of {limits.MAX_OPEN_NAMES}"
            raise CppError("limit", f"The open names are over {limit}", span)

    def offer(self, name: Open, kind: Wanted, default: str) -> None:
        """Notes a template parameter that has a default, which the user may still replace."""
        self.asked.setdefault(name.resolved, Parameter(name.name, kind, name.span, None, default))


class Speller(NamedTuple):
    """Spells an open name so that the user can set it under any of its spellings."""

    outline: Outline
    spend: Callable[[int, TokenRange], None]
    evaluate: Callable[[Name, Frame], Value]  # for the identifiers among a name's arguments

    def spell(self, code: TokenRange, frame: Frame, reason: str | None) -> Open:
        """The open name that this code spells."""
        stream = self.outline.stream
        span = stream.span(code)
        first = open_name(stream.spelling(TokenRange(code.start, code.start + 1)), span, reason)
        if code.end - code.start <= 1:
            return first
        return self.extend(first, TokenRange(code.start + 1, code.end), frame, span)

    def extend(self, owner: Open, suffix: TokenRange, frame: Frame, span: Span) -> Open:
        """`Outside<N>` is another name in each instantiation, so N's value is put into it."""
        stream = self.outline.stream
        texts, spelling = stream.texts, stream.spelling(suffix).lstrip(")")
        if frame.is_generic:
            return self._unaliased(owner.extended(spelling, span), suffix, frame)
        filled = (
            self._filled_in(at, frame) if stream.is_name(at) else texts[at]
            for at in range(*suffix)
            if texts[at] not in ("typename", "template")
        )
        arguments = "".join(filled).lstrip(")")
        self.spend(len(arguments) // 10, suffix)  # recursion can double it each time
        return self._unaliased(owner.extended(spelling, span, arguments), suffix, frame)

    def _unaliased(self, name: Open, suffix: TokenRange, frame: Frame) -> Open:
        """`F<Alias>` and `F<remove_cvref_t<Problem::T>>` both resolve to `F<Problem::T>`."""
        texts = self.outline.stream.texts
        if name.is_filled or "<" not in texts[slice(*suffix)]:
            return name
        resolved = plain = normal_name(name.resolved)
        for at in range(*suffix):
            text = texts[at]
            if texts[at - 1] not in ("<", ",", "typename") or not self.outline.stream.is_name(at):
                continue
            last = next((ds[-1] for s in frame.enclosing() if (ds := s.declared(text, at))), None)
            is_alias = last and not last.type and last.template is None
            if last and is_alias and last.value and last.value.end <= at:
                with suppress(CppError, Undecided):
                    meant = self.evaluate(identifier(text, at), frame)
                    if isinstance(meant, Open):
                        target = normal_name(meant.resolved).replace("\\", "\\\\")
                        resolved = re.sub(rf"(?<=[<,]){re.escape(text)}\b", target, resolved)
                        self.spend(len(resolved) // 10, suffix)
        resolved = (
            _REMOVED_CVREF.sub(r"\1", resolved) if "remove_cvref_t<" in resolved else resolved
        )
        if resolved == plain:
            return name
        return structs.replace(name, resolved=resolved, aliases=(*name.aliases, name.resolved))

    def _filled_in(self, at: int, frame: Frame) -> str:
        texts = self.outline.stream.texts
        text = texts[at]
        if texts[at - 1] in ("::", ".", "template") or texts[at + 1] in ("<", "("):
            return text
        home = frame.declaring(text, at)
        if home is None or home.is_generic:
            return text
        is_formal = not home.declared(text, at)
        if not is_formal and home.variables is None:
            value_code = home.declared(text, at)[-1].value or TokenRange(0, 0)
            if self.outline.variables.isdisjoint(texts[slice(*value_code)]):
                return text  # the same in every instantiation, as `I0 = number<0>{}` is
        with suppress(CppError, Undecided):
            match self.evaluate(identifier(text, at), frame):
                case Int(value=number):
                    return str(number)
                case Scalar(name=name) | Tag(name=name):
                    return name
                case Open(resolved=name) if is_formal:
                    return name
        return text
