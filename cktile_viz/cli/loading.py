"""From FILE and the options to the one layout that a command works on."""

import re
from collections.abc import Iterable
from dataclasses import replace

import msgspec

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document import Choice, Document, JsonDocument, Resolution, candidates, resolve
from cktile_engine.findings import Finding, InputError, has_errors, warning
from cktile_engine.layout import Settings
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_viz.cli.options import LayoutOptions
from cktile_viz.sources import open_document, split_line


def load_document(spec: str, options: LayoutOptions) -> tuple[Document, Reading]:
    name, line = split_line(spec)
    document = options.apply(open_document(name))
    reading = document.read()
    if line is None:
        return document, reading
    entry = next((entry for entry in reading.entries if entry.line == line), None)
    if entry is None:
        raise InputError(f"no encoding starts on line {line}{_menu(name, reading.entries)}")
    return msgspec.structs.replace(document, encoding=Choice.of(entry)), reading


def load_chosen(spec: str, options: LayoutOptions) -> tuple[Document, Reading]:
    """Refuses a file in which it is not clear which encoding is meant."""
    document, reading = load_document(spec, options)
    if not reading.entries and not reading.findings:
        raise InputError(f"{spec} has no tile_distribution_encoding")
    if document.encoding is None and len(possible := candidates(reading)) > 1:
        raise InputError(f"{spec} has several encodings; choose one{_menu(spec, possible)}")
    return document, reading


def load(spec: str, options: LayoutOptions, *, quiet: bool = False) -> Resolution:
    """`quiet` is for one of several files, where a `--set` may be meant for another."""
    document, reading = load_chosen(spec, options)
    resolution = resolve(document, reading)
    for finding in resolution.findings:
        if finding.code == "settings":
            raise InputError(finding.message)
    if isinstance(document, JsonDocument):
        unplaced = tuple(replace(finding, span=None) for finding in resolution.findings)
        resolution = replace(resolution, findings=unplaced)
    if resolution.layout is None or quiet:
        return resolution
    unused = [*unused_parameters(options, reading), *_stray_keys(resolution, options)]
    return replace(resolution, findings=(*resolution.findings, *unused))


def load_with_lds(
    spec: str,
    options: LayoutOptions,
    reader: str | None,
    lds_descriptor: str | None,
    *,
    quiet: bool = False,
) -> tuple[Resolution, list[Resolution]]:
    """The layout in its LDS buffer, and its reader if one is named."""
    resolution = load(spec, options, quiet=quiet or bool(reader or lds_descriptor))
    settings = resolution.document.settings
    if lds_descriptor and resolution.layout:
        buffer = load_lds_buffer(lds_descriptor, options, settings)
        resolution = replace(resolution, layout=replace(resolution.layout, lds=buffer))
    return resolution, [load(reader, options.beside(settings), quiet=True)] if reader else []


def load_lds_buffer(spec: str, options: LayoutOptions, settings: Settings) -> TensorDescriptor:
    if options.lds_strides:
        raise InputError("give --lds-strides or --lds-descriptor, not both")
    return read_descriptor(spec, options, settings)


def read_descriptor(spec: str, options: LayoutOptions, settings: Settings) -> TensorDescriptor:
    """`settings` are those of the layout that it is for."""
    name, line = split_line(spec)
    entries = options.beside(settings).apply(open_document(name)).read().descriptors
    ends = [entry for entry in entries if not entry.is_part and entry.live is not False]
    chosen = ends if line is None else [entry for entry in entries if entry.line == line]
    if len(chosen) != 1:
        raise InputError(f"{spec} does not name one descriptor{_menu(name, ends)}")
    (entry,) = chosen
    if entry.descriptor is None or has_errors(entry.findings):
        reasons = "; ".join(finding.message for finding in entry.findings) or "its branch is dead"
        raise InputError(f"the descriptor in {spec} cannot be used: {reasons}")
    return entry.descriptor


def unused_parameters(options: LayoutOptions, reading: Reading) -> list[Finding]:
    entries = (*reading.entries, *reading.descriptors) if options.assignments else ()
    asked = [*reading.macros, *(each for entry in entries for each in entry.parameters)]
    used = {normal_name(parameter.key) for parameter in asked if parameter.key}
    return [
        warning(
            "unused-parameter",
            f"--set {name} has no effect: it is not an open name that the source asks for",
        )
        for name in options.parameters()
        if normal_name(name) not in used
    ]


def _stray_keys(resolution: Resolution, options: LayoutOptions) -> list[Finding]:
    """A document may keep values for other branches, but not for names that it never mentions."""
    document = resolution.document
    known = {*options.parameters(), *(parameter.key for parameter in resolution.parameters)}
    others = [name for name in document.parameters if name not in known]
    text = " ".join([document.source, *map(str, document.parameters.values())]) if others else ""
    words = set(re.findall(r"\w+", text))
    return [
        warning("unused-parameter", f"{name} in [parameters] has no effect: the source lacks it")
        for name in others
        if not words.issuperset(re.findall(r"\b[^\W\d]\w*", name))
    ]


def _menu(name: str, entries: Iterable[Entry]) -> str:
    lines = [f"\n  {name}:{entry.line}  {entry.title}" for entry in entries]
    return ":" + "".join(lines) if lines else ""
