"""Resolving a document gives its layout and findings, for the window and the command line alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from cktile_engine.analysis.checks import check_layout
from cktile_engine.cpp.parameters import Parameter, with_warp_gemms_merged
from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document.model import Choice, ChoiceByLine, Document
from cktile_engine.findings import Finding, InputError, error, worst_first
from cktile_engine.layout import Layout
from cktile_engine.tile.validation import blocking_errors
from cktile_engine.wording import sentence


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


def resolve(
    document: Document, reading: Reading | None = None, *, remarks: Sequence[Finding] = ()
) -> Resolution:
    """Never raises for what a user can type: every problem becomes a finding.

    A choice in a dead `if constexpr` branch moves to its function's live one, and the resolution's
    document then holds the new choice. `remarks` are findings about how the document was made,
    such as a flag without effect. They join those of a layout.
    """
    try:
        reading = reading or document.read()
        descriptors = (document.lds_from.read() if document.lds_from else reading).descriptors
    except InputError as refusal:
        return Resolution(document, Reading(()), None, None, (_as_finding("input", refusal),))
    entry, layout = _chosen(document.encoding, reading), None
    if entry and (heir := _live_heir(entry, document.encoding, reading)):
        entry, document = heir, msgspec.structs.replace(document, encoding=Choice.of(heir))
    buffer = _chosen_descriptor(document.lds, descriptors) if document.lds else None
    findings, of_buffer = list(reading.findings), list[Finding]()
    if entry is None:
        if not findings:
            what = "live " if reading.entries else ""
            findings.append(error("no-encoding", f"There is no {what}tile_distribution_encoding"))
    elif entry.encoding and not blocking_errors(entry.encoding):
        try:
            layout, of_buffer = _in_buffer(
                Layout(entry.encoding, document.settings), document, buffer
            )
            findings += (*check_layout(layout, outer=entry.is_outer), *remarks)
        except InputError as refusal:
            findings.append(_as_finding("settings", refusal))
    elif entry.live is False:
        why = f", as {entry.why_dead}" if entry.why_dead else ""
        findings.append(error("dead-branch", f"This encoding is in a dead branch{why}", entry.span))
    findings += entry.findings if entry else ()
    if document.lds_from and document.lds_from.source != document.source:
        of_buffer = [replace(finding, span=None) for finding in of_buffer]
    return Resolution(document, reading, entry, layout, worst_first(findings + of_buffer), buffer)


def _chosen(choice: Choice | None, reading: Reading) -> Entry | None:
    named = (entry for entry in reading.entries if choice and choice.names(entry))
    return next(named, None) or default_entry(reading)


def _live_heir(entry: Entry, choice: Choice | None, reading: Reading) -> Entry | None:
    """The encoding that the chosen function makes instead, if the choice is dead or gone."""
    name = choice.name if choice else entry.name
    rivals = [each for each in reading.entries if each.name == name and each.live is not False]
    if entry in rivals or isinstance(choice, ChoiceByLine):
        return None
    return min(rivals, key=lambda e: (not e.live, e.is_part, e.is_discarded), default=None)


def _chosen_descriptor(choice: Choice, descriptors: Sequence[Entry]) -> Entry | None:
    """Or, if its branch is dead, the one that its function makes instead."""
    if isinstance(choice, ChoiceByLine):
        return next(filter(choice.names, descriptors), None)
    rivals = [each for each in descriptors if each.name == choice.name and each.live is not False]
    return min(rivals, key=lambda each: (each.is_part, not choice.names(each)), default=None)


def _in_buffer(
    layout: Layout, document: Document, buffer: Entry | None
) -> tuple[Layout, list[Finding]]:
    """A buffer that cannot be used takes nothing from the rest of the layout."""
    if document.lds is None:
        return layout, []
    if buffer is None:
        return layout, [error("lds-descriptor", f"{document.lds.name} makes no LDS descriptor")]
    try:
        return replace(layout, lds=buffer.descriptor), list(buffer.findings)
    except InputError as refusal:
        return layout, [replace(_as_finding("lds-descriptor", refusal), span=buffer.span)]


def _as_finding(code: str, refusal: InputError) -> Finding:
    return error(code, sentence(str(refusal)))
