"""A data path as cards and wires on a grid, from left to right.

Each stage stands just before the first one that uses it, and level with the middle of its inputs:

    column    0        1        2         3         4
    row 0    A load ─ A write ─ A read ╮
    row ½                              ├ multiply ─ store
    row 1                       B load ╯
"""

from collections.abc import Iterator
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from cktile_engine.document import PathResolution
from cktile_engine.findings import Finding, Severity, Tone
from cktile_engine.layout import Layout, Settings
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.reports.answers import Answer, buffer_kind, headline, path_answers, work_text
from cktile_engine.reports.kernel import is_in_loop, resource_phrases, what_ifs
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import count, size
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.views import OwnerPicture

_THUMBNAIL_CELLS = 32  # along each side, at most


class Place(NamedTuple):
    column: int
    row: float


class Wire(NamedTuple):
    source: str
    through: tuple[Place, ...]  # the places that it keeps free, if it spans several columns


class Card(NamedTuple):
    """What is drawn for one stage and the link into it. Equal cards look the same."""

    name: str
    answer: Answer
    work: str
    encoding: Encoding | None
    place: Place
    wires: tuple[Wire, ...]
    lacks_input: bool
    buffer: tuple[str, ...]  # the size and kind of the one that it reads
    link_findings: tuple[Finding, ...]
    in_loop: bool = False
    is_what_if: bool = False  # edited since it was captured
    is_unchecked: bool = False

    @property
    def link_tone(self) -> Tone:
        severities = {finding.severity for finding in self.link_findings}
        if Severity.ERROR in severities:
            return Tone.WRONG
        return Tone.SLOW if Severity.WARNING in severities else Tone.PLAIN


class PathPicture(NamedTuple):
    cards: tuple[Card, ...]
    summary: tuple[Answer, ...]
    about: str = ""  # a captured kernel

    @staticmethod
    def of(resolved: PathResolution) -> "PathPicture":
        path = resolved.path
        capture, edited = resolved.document.capture, what_ifs(resolved)
        places, wires = _arrange(_links_of(path))
        answers = {
            stage.name: headline(path, stage.name, resolved.own_findings(stage.name))
            for stage in path
        }
        cards = (
            Card(
                stage.name,
                answers[stage.name],
                work_text(path, stage.name),
                stage.layout.encoding if stage.layout else None,
                places[stage.name],
                wires[stage.name],
                len(wires[stage.name]) < max(stage.role.num_inputs, len(stage.inputs)),
                _buffer_read(path, stage),
                path.link_findings(stage.name),
                is_in_loop(resolved, stage.name),
                stage.name in edited,
                bool(stage.unchecked),
            )
            for stage in path
        )
        summary = tuple(path_answers(path, answers))
        if capture is None:
            return PathPicture(tuple(cards), summary)
        unread = Answer(
            "Unread", f"{count(len(capture.unread), 'access', 'accesses')} not read", Tone.SLOW
        )
        summary = *[unread] * bool(capture.unread), *summary[: None if edited else 2]
        return PathPicture(
            tuple(cards), summary, " · ".join([capture.kernel, *resource_phrases(resolved)])
        )

    @property
    def num_rows(self) -> float:
        places = (place for card in self.cards for wire in card.wires for place in wire.through)
        return 1 + max(place.row for place in (*places, *(card.place for card in self.cards)))

    def neighbour(self, name: str, down: int, across: int) -> str:
        """The nearest stage in that direction, or else the stage itself."""
        column, row = next(card.place for card in self.cards if card.name == name)
        ahead = [
            (abs(card.place.column - column), abs(card.place.row - row), index)
            for index, card in enumerate(self.cards)
            if (card.place.column - column) * across + (card.place.row - row) * down > 0
        ]
        return self.cards[min(ahead)[-1]].name if ahead else name


@lru_cache(maxsize=128)
def thumbnail_of(encoding: Encoding) -> Colours:
    """A downsampled Owner view."""
    colours = OwnerPicture(Layout(encoding, Settings())).colours
    down, across = (-(-side // _THUMBNAIL_CELLS) for side in colours.shape)
    return colours[::down, ::across].copy()


def _buffer_read(path: DataPath, stage: Stage) -> tuple[str, ...]:
    writer = path.lds_trip(stage.name)[0] if stage.role.reads_lds else None
    return (size(writer.buffer.n_bytes), buffer_kind(writer)) if writer and writer.buffer else ()


class _Node(NamedTuple):
    name: str
    sources: tuple[str, ...]
    follows: tuple[str, ...]  # its sources, or the stage that it is put after for lack of any


def _links_of(path: DataPath) -> tuple[_Node, ...]:
    """A chain with an open link stays in one row."""
    used = {name for stage in path for name in stage.inputs}
    nodes: list[_Node] = []
    loose_end: tuple[str, ...] = ()
    for stage in path:
        sources = tuple(source.name for source in path.sources(stage.name))
        nodes.append(_Node(stage.name, sources, sources or loose_end[: stage.role.num_inputs]))
        is_loose = stage.name not in used and stage.role is not StageRole.GLOBAL_STORE
        loose_end = (stage.name,) if is_loose else ()
    return tuple(nodes)


@lru_cache(maxsize=8)
def _arrange(nodes: tuple[_Node, ...]) -> tuple[dict[str, Place], dict[str, tuple[Wire, ...]]]:
    columns = _columns(nodes)
    starts = list(_starts(nodes))
    # A wire that passes a column takes a place there as a card does, under its source's name.
    rows: dict[tuple[str, int], float] = {}
    for column in range(max(columns.values()) + 1):
        wanted: dict[str, float] = {}
        for name, _, follows in nodes:
            if columns[name] == column and follows:
                wanted[name] = fmean(rows[source, column - 1] for source in follows)
            elif columns[name] == column:
                wanted[name] = starts.index(name)
            else:
                passing = (each for each in follows if columns[each] < column < columns[name])
                wanted |= {source: rows[source, column - 1] for source in passing}
        free = 0.0
        for name in sorted(wanted, key=wanted.__getitem__):
            rows[name, column] = max(wanted[name], free)
            free = rows[name, column] + 1

    def wire(source: str, name: str) -> Wire:
        between = range(columns[source] + 1, columns[name])
        return Wire(source, tuple(Place(column, rows[source, column]) for column in between))

    places = {name: Place(column, rows[name, column]) for name, column in columns.items()}
    return places, {name: tuple(wire(each, name) for each in sources) for name, sources, _ in nodes}


def _columns(nodes: tuple[_Node, ...]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for node in nodes:
        columns[node.name] = max((columns[each] + 1 for each in node.follows), default=0)
    for node in reversed(nodes):
        latest = (columns[user.name] - 1 for user in nodes if node.name in user.follows)
        columns[node.name] = min(latest, default=columns[node.name])
    return columns


def _starts(nodes: tuple[_Node, ...]) -> Iterator[str]:
    """The stages that follow none, with those that lead to an A before those that lead to its B."""
    unseen = {node.name: node.follows for node in nodes}
    used = {name for node in nodes for name in node.follows}
    stack = [node.name for node in reversed(nodes) if node.name not in used]
    while stack:
        if (follows := unseen.pop(name := stack.pop(), None)) == ():
            yield name
        stack += reversed(follows or ())
