"""What the source does with an encoding: the windows that take it, and whether waves own it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from cktile_engine.cpp.ck.tile_distribution import recast
from cktile_engine.cpp.entries import Entry, Occurrence, find_occurrences
from cktile_engine.cpp.evaluation import conditions
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.program import Program
from cktile_engine.cpp.evaluation.values import Frame, Lazy, Seq, Tup
from cktile_engine.cpp.syntax.stream import TokenRange, TokenStream
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Finding, Span, error, note, warning
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import structural_errors
from cktile_engine.wording import count, listing, shape

_WINDOWS = {"make_tile_window", "make_tile_window_linear", "make_tile_window_raw"}
_DISTRIBUTION = "make_static_tile_distribution"
_LONGEST_CHAIN = 4  # of windows that are made from one another


class Use(NamedTuple):
    encoding: Encoding
    change: Callable[[Entry], Entry]

    def applied(self, entry: Entry) -> Entry:
        ours, theirs = self.encoding, entry.encoding
        return (
            self.change(entry) if theirs and (theirs, theirs.span) == (ours, ours.span) else entry
        )


def find_uses(program: Program, start: Callable[[], Evaluator]) -> Iterator[Use]:
    for place in find_occurrences(program, {*_WINDOWS, _DISTRIBUTION}):
        arguments = _arguments(program.stream, place.at)
        is_window = program.stream.texts[place.at] in _WINDOWS
        if len(arguments) < 2 or program.is_exhausted:
            continue
        # A use that cannot be read says nothing about the encoding.
        with suppress(CppError, Undecided):
            yield from (_window if is_window else _wave_level)(start(), place, arguments)


def _arguments(stream: TokenStream, name: int) -> list[TokenRange]:
    return stream.split(stream.inside(name + 1))


def _encoding(
    evaluator: Evaluator, place: Occurrence, code: TokenRange, frame: Frame
) -> Encoding | None:
    value = evaluator.force(Lazy(evaluator.parser.parse(code), frame))
    if not isinstance(value, Encoding) or structural_errors(value):
        return None
    return None if conditions.why_dead(evaluator, frame, place.at) else recast(value)


def _with(entry: Entry, evaluator: Evaluator, *findings: Finding) -> Entry:
    known = {each.name for each in entry.parameters}
    asked = (each for each in evaluator.parameters.asked.values() if each.name not in known)
    added = tuple(
        each for each in asked if each.key or any(f.code == "open-name" for f in findings)
    )
    return replace(
        entry, findings=(*entry.findings, *findings), parameters=entry.parameters + added
    )


def _window(evaluator: Evaluator, place: Occurrence, arguments: list[TokenRange]) -> Iterator[Use]:
    frame = evaluator.generic_frame(place.block)
    if (code := _window_lengths(evaluator.stream, arguments, frame)) is None:
        return
    if (encoding := _encoding(evaluator, place, arguments[-1], frame)) is None:
        return
    written = Lazy(evaluator.parser.parse(code), frame)
    if isinstance(whole := evaluator.resolve(written, Wanted.SEQUENCE), Seq | Tup):
        lengths = tuple(each.value for each in evaluator.numbers(written.holding(whole.items)))
        found = _compared(lengths, encoding.x_lengths, evaluator.stream.span(code))
        yield Use(encoding, lambda entry: _with(entry, evaluator, *found))


def _window_lengths(
    stream: TokenStream, arguments: list[TokenRange], frame: Frame
) -> TokenRange | None:
    """A window is made of a view, lengths and an origin, or else of another window."""
    for _ in range(_LONGEST_CHAIN):
        if len(arguments) == 4:
            if not stream.spelling(arguments[1]).endswith(".get_window_lengths()"):
                return arguments[1]
            arguments = [TokenRange(arguments[1].start, arguments[1].end - 4)]
        name, at = stream.spelling(arguments[0]), arguments[0].start
        home = frame.declaring(name, at)
        declared = home.declared(name, at) if home else []
        made = declared[-1].value if declared else arguments[0]
        start = made and next(
            (i for i in range(*made) if stream.texts[i] not in ("ck_tile", "::")), None
        )
        if start is None or stream.texts[start] not in _WINDOWS or stream.texts[start + 1] != "(":
            return None
        arguments = _arguments(stream, start)
        # Of three arguments, the second is the lengths if the third is an origin in braces.
        if len(arguments) == 3 and stream.texts[arguments[2].start] == "{":
            return arguments[1]
    return None


def _compared(window: tuple[int, ...], tile: tuple[int, ...], span: Span) -> list[Finding]:
    if window == tile:
        return []
    message = f"The window is {shape(window)}, but its distribution covers {shape(tile)}"
    if len(window) == len(tile):
        nouns = (
            ("rows", "columns") if len(tile) == 2 else [f"X{x} indices" for x in range(len(tile))]
        )
        effects = (
            f"{noun} {min(a, b)} to {max(a, b) - 1} are "
            + ("not loaded" if a > b else "loaded from beyond the window")
            for noun, a, b in zip(nouns, window, tile, strict=True)
            if a != b
        )
        message += f", so {listing(effects)}"
    fix = "CK moves what the distribution covers, whatever the window's lengths. Make them agree."
    return [warning("window-lengths-differ", message, span, fix)]


def _wave_level(
    evaluator: Evaluator, place: Occurrence, arguments: list[TokenRange]
) -> Iterator[Use]:
    frame, span = evaluator.generic_frame(place.block), evaluator.stream.span(arguments[-1])
    # Commas between angle brackets may have split the encoding, if it holds a comparison.
    code = TokenRange(arguments[0].start, arguments[-2].end)
    if (encoding := _encoding(evaluator, place, code, frame)) is None or len(encoding.ps) != 1:
        return
    try:
        is_wave_level = evaluator.holds(evaluator.parser.parse(arguments[-1]), frame)
    except Undecided as undecided:
        names = listing(evaluator.parameters.asked[each].name for each in sorted(undecided.names))
        need = error("open-name", f"{names} needs a value (bool)", span)
        yield Use(encoding, lambda entry: replace(_with(entry, evaluator, need), encoding=None))
        return
    if not is_wave_level:
        yield Use(encoding, lambda entry: _with(entry, evaluator))
        return
    remark = note(
        "wave-level",
        f"The one P dim is the wave: {count(encoding.num_threads, 'wave')} of "
        f"{shape(encoding.y_lengths)}, and all lanes of a wave have the same coordinates",
        span,
        "The figures for vectors, lines and banks are those of load_tile, and not of a TDM load.",
    )
    by_waves = replace(encoding, is_wave_level=True)
    yield Use(encoding, lambda entry: replace(_with(entry, evaluator, remark), encoding=by_waves))
