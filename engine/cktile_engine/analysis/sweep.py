"""One policy under every combination of some parameters, types and targets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import msgspec

from cktile_engine.analysis.sweep_axes import SETTING_AXES, SweepAxis, count_cases
from cktile_engine.cpp.parameters import normal_name
from cktile_engine.document import Choice, Document, Resolution, candidates, resolve
from cktile_engine.findings import Finding, Severity, error, warning
from cktile_engine.type_parameters import given_dtypes, named_dtype
from cktile_engine.wording import shape

COLUMNS = ("line", "tile", "threads", "vector", "vector bytes", "registers", "findings")


@dataclass(frozen=True)
class SweepRow:
    """It keeps no arrays, so a whole table is small. Figures are None if there is no layout."""

    values: Mapping[str, str]  # by the axes' names
    document: Document  # opens this case, with its live branch chosen
    findings: tuple[Finding, ...]  # worst first
    line: int | None = None  # of the encoding that is live
    tile: tuple[int, ...] | None = None
    threads: int | None = None
    vector: int | None = None  # elements
    vector_bytes: int | None = None
    elements_per_thread: int | None = None
    registers: int | None = None  # of 32 bits
    asked: frozenset[str] = frozenset()  # the given names that the encoding used

    @property
    def severity(self) -> Severity | None:
        return self.findings[0].severity if self.findings else None

    def fails(self, *, strict: bool = False) -> bool:
        return self.severity is Severity.ERROR or (strict and self.severity is Severity.WARNING)

    @property
    def cells(self) -> tuple[str, ...]:
        """The values, and then a text for each of `COLUMNS`."""
        tile = self.tile and shape(self.tile)
        figures = (self.line, tile, self.threads, self.vector, self.vector_bytes, self.registers)
        found = (f"{finding.severity} {finding.code}" for finding in self.findings)
        texts = ("" if figure is None else str(figure) for figure in figures)
        return (*self.values.values(), *texts, ", ".join(dict.fromkeys(found)))


@dataclass(frozen=True)
class Sweep:
    """Iterating works out one row at a time, the last axis fastest; to cancel, stop.

    `len` gives the number of cases. Making one costs nothing, and refuses too many.
    """

    document: Document
    axes: Sequence[SweepAxis]

    def __post_init__(self) -> None:
        count_cases(self.axes)

    def __len__(self) -> int:
        return count_cases(self.axes)

    @property
    def header(self) -> tuple[str, ...]:
        return (*(axis.name for axis in self.axes), *COLUMNS)

    def documents(self) -> Iterator[tuple[dict[str, str], Document]]:
        """Each case's values and its document, not yet read."""
        types = given_dtypes(resolve(self.document))
        for combination in product(*(axis.values for axis in self.axes)):
            values = {axis.name: v for axis, v in zip(self.axes, combination, strict=True)}
            yield values, _with_values(self.document, _with_types(values, types))

    def __iter__(self) -> Iterator[SweepRow]:
        shown = resolve(self.document)
        choice = self.document.encoding or _live_choice(shown)
        # A file's only layout may go by another name under another `#if`.
        is_only = self.document.encoding is None and len(candidates(shown.reading)) <= 1
        for values, document in self.documents():
            case = msgspec.structs.replace(document, encoding=choice)
            resolution = resolve(case)
            entry = resolution.entry
            if choice and entry and entry.name != choice.name and not is_only:
                gone = error("dead-branch", f"In this case {choice.name} makes no encoding")
                yield SweepRow(values, case, (gone,))
                continue
            choice = choice or _live_choice(resolution)
            yield _row(values, resolution)

    def unused_axes(self, rows: Sequence[SweepRow]) -> list[Finding]:
        """A warning for each name that none of the rows asked for, since it may be misspelt."""
        asked = {*SETTING_AXES}.union(*(row.asked for row in rows))
        return [
            warning("unused-parameter", f"{axis.name} has no effect: no case asks for that name")
            for axis in self.axes
            if normal_name(axis.name) not in asked
        ]


def _live_choice(resolution: Resolution) -> Choice | None:
    entry = resolution.entry
    return Choice.of(entry) if entry and entry.live and entry.encoding else None


def _with_types(values: dict[str, str], types: Mapping[str, str]) -> dict[str, str]:
    """Where the parameters name one data type it is the tile's, so the two vary together."""
    if len(set(types.values())) > 1:
        return values
    swept = {normal_name(name): value for name, value in values.items()}
    if "dtype" in values:
        return values | {key: values["dtype"] for key in types if normal_name(key) not in swept}
    # With none given yet, the sweep itself supplies the type parameter.
    names = map(normal_name, types) if types else swept
    named = {dtype for name in names if (dtype := named_dtype(swept.get(name, "")))}
    return values | {"dtype": named.pop()} if len(named) == 1 else values


def _with_values(document: Document, values: Mapping[str, str]) -> Document:
    chosen = {name: value for name, value in values.items() if name in SETTING_AXES}
    given = {name: value for name, value in values.items() if name not in SETTING_AXES}
    swept = set(map(normal_name, given))
    kept = {key: old for key, old in document.parameters.items() if normal_name(key) not in swept}
    settings = msgspec.structs.replace(document.settings, **chosen)
    return msgspec.structs.replace(document, parameters=kept | given, settings=settings)


def _row(values: Mapping[str, str], resolution: Resolution) -> SweepRow:
    entry, layout = resolution.entry, resolution.layout
    row = SweepRow(
        values,
        resolution.document,
        tuple(replace(finding, elements=None) for finding in resolution.findings),
        line=entry.line if entry else None,
        asked=frozenset(normal_name(each.key) for each in resolution.parameters if each.key),
    )
    if layout is None:
        return row
    return replace(
        row,
        tile=layout.encoding.x_lengths,
        threads=layout.encoding.num_threads,
        vector=layout.traversal.scalar_per_vector,
        vector_bytes=layout.vector_bytes,
        elements_per_thread=layout.encoding.thread_buffer_size,
        registers=layout.num_vgprs,
    )
