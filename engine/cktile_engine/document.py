"""A document is source text, parameters and settings; resolving it gives everything else."""

import re
from dataclasses import dataclass, replace

import msgspec

from cktile_engine.analysis.checks import check_layout
from cktile_engine.analysis.conflicts import check_lds_write
from cktile_engine.cpp.parameters import Parameter, with_warp_gemms_merged
from cktile_engine.cpp.reader import Entry, Reading, read_source
from cktile_engine.findings import Finding, InputError, error, worst_first
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.validation import blocking_errors
from cktile_engine.wording import sentence


class Choice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Which encoding or descriptor is meant. Unlike a line number, it survives edits."""

    name: str
    ordinal: int = 0

    @staticmethod
    def of(entry: Entry) -> "Choice":
        return Choice(entry.name, entry.ordinal)


class Run(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A GPU report that the document keeps."""

    report: str  # as `verify --json` or `bench --json` prints it
    pinned: bool = False  # the next run does not replace it


class Document(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    parameters: dict[str, str | int | bool] = {}
    settings: Settings = Settings()
    encoding: Choice | None = None
    lds: Choice | None = None  # the descriptor that is the layout's LDS buffer
    title: str = ""
    about: str = ""
    runs: tuple[Run, ...] = ()

    def read(self) -> Reading:
        given = {name: parameter_text(value) for name, value in self.parameters.items()}
        return read_source(self.source, given, self.settings.target, self.settings.dtype)


class JsonDocument(Document, frozen=True):
    """Its source was written from JSON, so places in it are not places in the user's file."""


@dataclass(frozen=True)
class Resolution:
    """All that follows from a document. There is a `layout` whenever a tile can be computed."""

    document: Document
    reading: Reading
    entry: Entry | None
    layout: Layout | None
    findings: tuple[Finding, ...]
    lds_entry: Entry | None = None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        entries = (entry for entry in (self.entry, self.lds_entry) if entry)
        asked = [parameter for entry in entries for parameter in entry.parameters]
        return with_warp_gemms_merged([*self.reading.macros, *asked])


def parameter_text(value: str | int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def candidates(reading: Reading) -> list[Entry]:
    """The encodings that could be meant when none is chosen."""
    whole = [entry for entry in reading.entries if not (entry.is_part or entry.is_discarded)]
    if live := [entry for entry in whole if entry.live]:
        return live
    # Undecided branches of one function all wait for the same names, so the first speaks for all.
    undecided = [entry for entry in whole if entry.live is None]
    return list({entry.name: entry for entry in reversed(undecided)}.values())[::-1]


def default_entry(reading: Reading) -> Entry | None:
    """Of several, the first load from global memory, even if its branch is still undecided."""
    possible = candidates(reading)
    loads = [
        entry
        for entry in reading.entries
        if entry.live is not False and not (entry.is_part or entry.is_discarded)
        if re.search("(?i)dram|global", entry.name)
    ]
    if len(possible) > 1 and loads:
        return min((e for e in loads if e.name == loads[0].name), key=lambda e: not e.live)
    return next(iter(possible), None)


def resolve(document: Document, reading: Reading | None = None) -> Resolution:
    """Never raises for what a user can type: every problem becomes a finding."""
    try:
        reading = reading or document.read()
    except InputError as refusal:
        return Resolution(document, Reading(()), None, None, (_as_finding("input", refusal),))
    entry, layout = _chosen(document.encoding, reading), None
    findings = list(reading.findings)
    if entry is None:
        if not findings:
            what = "live " if reading.entries else ""
            findings.append(error("no-encoding", f"There is no {what}tile_distribution_encoding"))
    elif entry.encoding and not blocking_errors(entry.encoding):
        try:
            layout = Layout(entry.encoding, document.settings)
            findings += check_layout(layout, outer=entry.is_outer)
        except InputError as refusal:
            findings.append(_as_finding("settings", refusal))
    elif entry.live is False:
        why = f", as {entry.why_dead}" * bool(entry.why_dead)
        findings.append(error("dead-branch", f"This encoding is in a dead branch{why}", entry.span))
    findings += entry.findings if entry else ()
    buffer = _chosen_descriptor(document.lds, reading) if document.lds else None
    if document.lds and layout:
        layout, doubts = _with_buffer(layout, document.lds, buffer)
        if layout.lds:  # it takes the place of the strides
            findings = [each for each in findings if each.code != "lds-conflict"]
        findings += doubts
    return Resolution(document, reading, entry, layout, worst_first(findings), buffer)


def resolve_live(document: Document, reading: Reading | None = None) -> Resolution:
    """As `resolve`, but a choice in a dead `if constexpr` branch moves to its function's live one.

    The resolution's document then holds the new choice.
    """
    resolution = resolve(document, reading)
    if (entry := resolution.entry) is None:
        return resolution
    # Under another `#if` a function may have fewer encodings, so that the choice names none.
    name = document.encoding.name if document.encoding else entry.name
    rivals = [e for e in resolution.reading.entries if e.name == name and e.live is not False]
    if entry in rivals or not rivals:
        return resolution
    heir = min(rivals, key=lambda e: (not e.live, e.is_part, e.is_discarded))
    return resolve(msgspec.structs.replace(document, encoding=Choice.of(heir)), resolution.reading)


def _chosen(choice: Choice | None, reading: Reading) -> Entry | None:
    for entry in reading.entries:
        if choice == Choice.of(entry):
            return entry
    return default_entry(reading)


def _chosen_descriptor(choice: Choice, reading: Reading) -> Entry | None:
    """Or, if its branch is dead, the one that its function makes instead."""
    rivals = [e for e in reading.descriptors if e.name == choice.name and e.live is not False]
    ranked = sorted(rivals, key=lambda entry: (entry.is_part, entry.ordinal != choice.ordinal))
    return next(iter(ranked), None)


def _with_buffer(
    layout: Layout, choice: Choice, buffer: Entry | None
) -> tuple[Layout, list[Finding]]:
    """A buffer that cannot be used takes nothing from the rest of the layout."""
    if buffer is None:
        return layout, [error("lds-descriptor", f"{choice.name} makes no LDS descriptor")]
    if buffer.descriptor is None:
        return layout, list(buffer.findings)
    try:
        layout = replace(layout, lds=buffer.descriptor)
        return layout, [*buffer.findings, *check_lds_write(layout)]
    except InputError as refusal:
        return layout, [replace(_as_finding("lds-descriptor", refusal), span=buffer.span)]


def _as_finding(code: str, refusal: InputError) -> Finding:
    return error(code, sentence(str(refusal)))
