"""Turns FILE and the options into the one layout that a command works on."""

import re
from collections.abc import Iterable

import msgspec

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document import Choice, Document, PathResolution, Resolution, resolve
from cktile_engine.document.model import ChoiceByLine
from cktile_engine.document.resolution import candidates
from cktile_engine.document.stages import encoding_holder, stage_document
from cktile_engine.findings import Finding, InputError, has_errors, warning
from cktile_engine.layout import Settings
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_viz.cli.options import LayoutOptions, TripOptions
from cktile_viz.sources import launches_a_kernel, open_document, split_line


def load_document(spec: str, options: LayoutOptions) -> tuple[Document, Reading]:
    """Loads FILE and applies the options. For a data path, it reads the selected stage's source."""
    name, line = split_line(spec)
    document = options.apply(open_document(name))
    if document.stages:
        if line is not None:
            raise InputError(f"{name} is a data path; choose a stage with --stage, not a line")
        return document, stage_document(document, document.spec().name).read()
    reading = document.read()
    if line is None:
        return document, reading
    entry = next((entry for entry in reading.entries if entry.line == line), None)
    if entry is None:
        raise InputError(f"no encoding starts on line {line}{_menu(name, reading.entries)}")
    return msgspec.structs.replace(document, encoding=Choice.of(entry)), reading


def load_chosen(
    spec: str, options: LayoutOptions, lds: TripOptions | None = None
) -> tuple[Document, Reading]:
    """Refuses a file in which it is not clear which encoding is meant."""
    document, reading = load_document(spec, options)
    if document.stages:
        return document, reading
    if options.stage and (lds or TripOptions()) == TripOptions():
        raise InputError(f"--stage needs a data path, but {spec} holds one layout")
    if not reading.entries and not reading.findings:
        hint = f"; to compile its kernel, run: cktile-viz capture {spec}"
        is_kernel = launches_a_kernel(document.source)
        raise InputError(f"{spec} has no tile_distribution_encoding{hint * is_kernel}")
    if document.encoding is None and len(possible := candidates(reading)) > 1:
        raise InputError(f"{spec} has several encodings; choose one{_menu(spec, possible)}")
    return document, reading


def load(
    spec: str, options: LayoutOptions, lds_descriptor: str | None = None, *, quiet: bool = False
) -> Resolution:
    """`quiet` omits the warning about an unused `--set`, which may be meant for another file."""
    document, reading = load_chosen(spec, options)
    return resolve_loaded(spec, document, reading, options, lds_descriptor, quiet=quiet)


def resolve_loaded(
    spec: str,
    document: Document,
    reading: Reading,
    options: LayoutOptions,
    lds_descriptor: str | None = None,
    *,
    quiet: bool = False,
) -> Resolution:
    if document.stages:
        document = stage_document(document, document.spec().name)
    document = with_lds_descriptor(by_line(spec, document), lds_descriptor, options)
    resolution = resolve(document, reading)
    # A bad option is a usage error, not a finding about the layout.
    for finding in resolution.findings:
        if finding.code == "settings" or (finding.code == "lds-descriptor" and lds_descriptor):
            raise InputError(finding.message)
    return resolution if quiet else with_unused(resolution, options)


def by_line(spec: str, document: Document) -> Document:
    """`FILE:LINE` means that very encoding, even in a dead branch."""
    if document.encoding is None or split_line(spec)[1] is None:
        return document
    choice = ChoiceByLine(document.encoding.name, document.encoding.ordinal)
    return msgspec.structs.replace(document, encoding=choice)


def with_unused(own: Resolution, options: LayoutOptions, *others: Resolution) -> Resolution:
    """Warns of `--set` values that no file uses, unless reading stopped before they were needed."""
    if any(each.layout is None for each in (own, *others)):
        return own
    readings = own.lds_reading, *(each.reading for each in (own, *others))
    unused = unused_parameters(options, *filter(None, readings))
    unused += [] if own.document.role else _stray_keys(own.document, own.reading, options)
    return resolve(own.document, own.reading, remarks=unused) if unused else own


def unused_in_path(
    resolved: PathResolution, options: LayoutOptions, of_reader: Iterable[str] = ()
) -> list[Finding]:
    """Like `with_unused`, for a data path. A stage with its own value ignores the shared one."""
    if any(stage.layout is None for stage in resolved.path):
        return []
    asked, shared = dict[str, set[str]](), set[str]()
    for spec in resolved.document.stages:
        own = resolved.stage(spec.name)
        readings = filter(None, (own.reading, own.lds_reading))
        keys = {key for reading in readings for key in _asked_keys(reading)} | {
            spec.warp_gemm or ""
        }
        asked[spec.name] = set(map(normal_name, keys))
        overridden = spec.parameters | encoding_holder(resolved.document, spec.name).parameters
        shared |= asked[spec.name] - set(() if options.stage else map(normal_name, overridden))
    flags = {
        "--set": (options.parameters(), shared),
        "--reader-set": (of_reader, asked.get("read", ())),
    }
    return [
        warning("unused-parameter", f"{flag} {name} has no effect: no stage asks for that value")
        for flag, (names, used) in flags.items()
        for name in names
        if normal_name(name) not in used
    ]


def with_lds_descriptor(
    document: Document, spec: str | None, options: LayoutOptions, any_values: bool = False
) -> Document:
    """Applies --lds-descriptor, which replaces any LDS buffer that the document has."""
    if not spec:
        return document
    options.refuse_lds_strides()
    holder, entry = choose_descriptor(spec, options, document.settings, any_values)
    settings = msgspec.structs.replace(document.settings, lds_strides=None)
    choice = (Choice if any_values else ChoiceByLine)(entry.name, entry.ordinal)
    return msgspec.structs.replace(document, settings=settings, lds=choice, lds_from=holder)


def read_descriptor(
    spec: str, options: LayoutOptions, settings: Settings
) -> TensorDescriptor | None:
    return choose_descriptor(spec, options, settings)[1].descriptor


def choose_descriptor(
    spec: str, options: LayoutOptions, settings: Settings, any_values: bool = False
) -> tuple[Document, Entry]:
    """Picks the descriptor that `spec` names. With `any_values`, it need not evaluate yet."""
    name, line = split_line(spec)
    document = options.beside(settings).apply(open_document(name))
    document = stage_document(document, document.spec().name) if document.stages else document
    entries = document.read().descriptors
    ends = [entry for entry in entries if not entry.is_part and entry.live is not False]
    chosen = ends if line is None else [entry for entry in entries if entry.line == line]
    if len(chosen) != 1:
        raise InputError(f"{spec} does not name one descriptor{_menu(name, ends)}")
    (entry,) = chosen
    if not any_values and (entry.descriptor is None or has_errors(entry.findings)):
        reasons = "; ".join(finding.message for finding in entry.findings) or "its branch is dead"
        raise InputError(f"the descriptor in {spec} cannot be used: {reasons}")
    return document, entry


def unused_parameters(options: LayoutOptions, *readings: Reading) -> list[Finding]:
    if not options.assignments:
        return []
    used = {normal_name(key) for reading in readings for key in _asked_keys(reading)}
    return [
        warning(
            "unused-parameter",
            f"--set {name} has no effect: it is not an open name that the source asks for",
        )
        for name in options.parameters()
        if normal_name(name) not in used
    ]


def _stray_keys(document: Document, reading: Reading, options: LayoutOptions) -> list[Finding]:
    """Warns of saved parameters that the source never mentions, not even in a dead branch."""
    others = [name for name in document.parameters if name not in options.parameters()]
    text = " ".join([document.source, *map(str, document.parameters.values())]) if others else ""
    words = set(re.findall(r"\w+", text))
    absent = [name for name in others if not words.issuperset(re.findall(r"\b[^\W\d]\w*", name))]
    asked = _asked_keys(reading) if absent else ()
    return [
        warning(
            "unused-parameter",
            f"{name} in [parameters] has no effect: the source never mentions it",
        )
        for name in absent
        if name not in asked
    ]


def _asked_keys(reading: Reading) -> set[str]:
    entries = (*reading.entries, *reading.descriptors)
    asked = [*reading.macros, *(each for entry in entries for each in entry.parameters)]
    return {parameter.key for parameter in asked if parameter.key}


def _menu(name: str, entries: Iterable[Entry]) -> str:
    lines = [f"\n  {name}:{entry.line}  {entry.title}" for entry in entries]
    return ":" + "".join(lines) if lines else ""
