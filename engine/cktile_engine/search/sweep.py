"""One policy under every combination of some parameters, types and targets."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import msgspec

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.document import (
    Choice,
    Document,
    PathResolution,
    Resolution,
    resolve,
    resolve_path,
)
from cktile_engine.document.model import MAIN_SOURCE
from cktile_engine.document.resolution import candidates
from cktile_engine.document.type_parameters import given_dtypes, named_dtype
from cktile_engine.findings import Finding, InputError, Severity, error, warning, worst_first
from cktile_engine.hardware.dtypes import DTYPES, get_dtype
from cktile_engine.hardware.targets import FAMILIES, get_target
from cktile_engine.path.arrival import Verdict
from cktile_engine.path.stage import Stage
from cktile_engine.wording import shape

MAX_CASES = 4096
SETTING_AXES = {"dtype": tuple(DTYPES), "target": tuple(FAMILIES)}
_RANGE = re.compile(r"(-?[0-9]{1,10})\s*\.\.\s*(-?[0-9]{1,10})(?:\s*\+\s*([0-9]{1,10}))?")


@dataclass(frozen=True)
class SweepAxis:
    name: str  # `dtype`, `target`, or an open name
    values: tuple[str, ...]


def parse_axis(text: str) -> SweepAxis:
    name, equals, values = text.partition("=")
    if not (name.strip() and equals):
        raise InputError(f"a sweep must have the form NAME=VALUE,VALUE, not {text[:60]!r}")
    return make_axis(name, values)


def make_axis(name: str, values_text: str) -> SweepAxis:
    """`32..256` doubles, `32..256+32` counts in steps, and `all` is every type or target."""
    name = name.strip()
    values: list[str] = []
    for item in _items(name, values_text):
        if item == "all" and name in SETTING_AXES:
            values += SETTING_AXES[name]
        elif name in SETTING_AXES:
            values.append((get_dtype(item) if name == "dtype" else get_target(item)).name)
        else:
            values += map(str, _range(item)) if ".." in item else [item]
        _check_cases([len(values)])
    return SweepAxis(name, tuple(dict.fromkeys(values)))


def _check_cases(lengths: Sequence[int]) -> None:
    if prod(lengths) > MAX_CASES:
        raise InputError(f"{shape(lengths)} cases are over the limit of {MAX_CASES}")


def _items(name: str, text: str) -> Iterator[str]:
    closers: list[str] = []
    cuts = [-1]
    for mark in re.finditer(r"<<|[<>()\[\]{},]", text):
        # Within parentheses, as in C++, < and > compare.
        if mark[0] in "([{" or (mark[0] == "<" and ")" not in closers[-1:]):
            closers.append({"(": ")", "[": "]", "{": "}", "<": ">"}[mark[0]])
        elif [mark[0]] == closers[-1:]:
            closers.pop()
        elif mark[0] == "," and not closers:
            cuts.append(mark.start())
    if closers:
        raise InputError(f"the values of {name} lack a closing {closers[-1]}")
    for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True):
        if not (item := text[start + 1 : end].strip()):
            raise InputError(f"{name} has an empty value")
        yield item


def _range(text: str) -> Sequence[int]:
    if not (match := _RANGE.fullmatch(text)):
        raise InputError(f"a range is FIRST..LAST or FIRST..LAST+STEP, not {text[:60]!r}")
    first, last = int(match[1]), int(match[2])
    if first > last:
        raise InputError(f"the range {text} runs backwards")
    if match[3] is None:
        if first < 1:
            raise InputError(f"{text} doubles, so it starts at 1 or more; {text}+1 counts by ones")
        return [first << doublings for doublings in range((last // first).bit_length())]
    if int(match[3]) == 0:
        raise InputError(f"the range {text} has a step of 0")
    numbers = range(first, last + 1, int(match[3]))
    _check_cases([len(numbers)])
    return numbers


COLUMNS = ("line", "tile", "threads", "vector", "vector bytes", "registers", "findings")
_PATH_COLUMNS = ("arrival", "write", "read", "LDS bytes")


@dataclass(frozen=True)
class PathFigures:
    """The figures of a data path.

    Conflict ways are the worst stage's, or None if any is unknown.
    """

    arrival: Verdict | None  # `TRANSPOSED` if some stage gets its tile so, and none a wrong one
    write_ways: int | None
    read_ways: int | None
    lds_bytes: int


@dataclass(frozen=True)
class SweepRow:
    """One case of a sweep, without arrays so that tables stay small.

    No layout gives None figures.
    """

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
    unchecked: tuple[Finding, ...] = ()  # the assertions that wait for names it was not given
    path: PathFigures | None = None  # if the document has stages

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
        texts = ["" if figure is None else str(figure) for figure in figures]
        if path := self.path:
            ways = (
                f"{n}-way" if n and n > 1 else "free" if n else ""
                for n in (path.write_ways, path.read_ways)
            )
            texts += [path.arrival or "", *ways, str(path.lds_bytes)]
        return (*self.values.values(), *texts, ", ".join(dict.fromkeys(found)))


@dataclass(frozen=True)
class Sweep:
    """Evaluates the cases lazily, one row per iteration, with the last axis changing fastest.

    `len` gives the number of cases. Making one costs nothing, and refuses too many.
    """

    document: Document
    axes: Sequence[SweepAxis]

    def __post_init__(self) -> None:
        names = [normal_name(axis.name) for axis in self.axes]
        for axis, name in zip(self.axes, names, strict=True):
            if names.count(name) > 1:
                raise InputError(f"{axis.name} is swept twice; give all its values in one list")
        _check_cases([len(axis.values) for axis in self.axes])

    def __len__(self) -> int:
        return prod(len(axis.values) for axis in self.axes)

    @property
    def header(self) -> tuple[str, ...]:
        of_path = _PATH_COLUMNS if self.document.stages else ()
        return (*(axis.name for axis in self.axes), *COLUMNS[:-1], *of_path, COLUMNS[-1])

    def documents(self) -> Iterator[tuple[dict[str, str], Document]]:
        """Each case's values and its document, not yet read."""
        types = given_dtypes(resolve(self.document))
        for combination in product(*(axis.values for axis in self.axes)):
            values = {axis.name: v for axis, v in zip(self.axes, combination, strict=True)}
            yield values, _with_values(self.document, _with_types(values, types))

    def __iter__(self) -> Iterator[SweepRow]:
        return self._path_rows() if self.document.stages else self._layout_rows()

    def _path_rows(self) -> Iterator[SweepRow]:
        resolved = None
        for values, document in self.documents():
            resolved = resolve_path(document, resolved and resolved.without_history())
            yield _path_row(values, resolved)

    def _layout_rows(self) -> Iterator[SweepRow]:
        shown = resolve(self.document)
        choice = self.document.encoding or _live_choice(shown)
        # A file's only layout may go by another name under another `#if`.
        is_only = self.document.encoding is None and len(candidates(shown.reading)) <= 1
        for values, document in self.documents():
            case = msgspec.structs.replace(document, encoding=choice)
            resolution = resolve(case)
            is_gone = resolution.entry is None and bool(resolution.reading.entries)
            if is_gone and is_only:
                resolution = resolve(document, resolution.reading)
            elif is_gone and choice and shown.entry:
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
    default = None if "dtype" in chosen else document.default_dtype
    return msgspec.structs.replace(
        document, parameters=kept | given, settings=settings, default_dtype=default
    )


def _path_row(values: Mapping[str, str], resolved: PathResolution) -> SweepRow:
    """A row with the figures of the selected stage and the findings of all stages."""
    path, document = resolved.path, resolved.document
    rows = {stage.name: _row(values, resolved.stage(stage.name)) for stage in path}

    def of_all(findings_of: Callable[[str], Sequence[Finding]]) -> tuple[Finding, ...]:
        return worst_first(
            replace(each, message=f"{name}: {each.message}", span=span, elements=None)
            for name in rows
            for each in findings_of(name)
            for span in [each.span if resolved.source_of(name) == MAIN_SOURCE else None]
        )

    def ways(stages: Iterable[Stage]) -> int | None:
        found = [stage.lds_cost.ways if stage.lds_cost else 0 for stage in stages]
        return max(found) if found and all(found) else None

    gemms = (normal_name(spec.warp_gemm) for spec in document.stages if spec.warp_gemm)
    return replace(
        rows[document.spec().name],
        document=document,
        findings=of_all(resolved.own_findings),
        asked=frozenset(gemms).union(*(row.asked for row in rows.values())),
        unchecked=of_all(lambda name: rows[name].unchecked),
        path=PathFigures(
            path.verdict,
            ways(stage for stage in path if stage.role.writes_lds),
            ways(stage for stage in path if stage.role.reads_lds),
            path.lds_bytes,
        ),
    )


def _row(values: Mapping[str, str], resolution: Resolution) -> SweepRow:
    entry, layout = resolution.entry, resolution.layout
    row = SweepRow(
        values,
        resolution.document,
        tuple(replace(finding, elements=None) for finding in resolution.findings),
        line=entry.line if entry else None,
        asked=frozenset(normal_name(each.key) for each in resolution.parameters if each.key),
        unchecked=entry.unchecked if entry else (),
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
