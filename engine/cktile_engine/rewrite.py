"""Writing a transformed encoding into a document's source. Nothing that is there is changed."""

import re
from itertools import count
from textwrap import indent, wrap

import msgspec

from cktile_engine.cpp.reader import Entry
from cktile_engine.document import Choice, Document, Resolution
from cktile_engine.exports.ck import alias_for, dim_names, export_ck, spell_alias
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import DimId, Encoding, sourced
from cktile_engine.transform import Transformed

_COMMENT_WIDTH = 56


def result_alias(entry: Entry, result: Transformed) -> str:
    return alias_for(entry.name) + result.suffix


def commentary(entry: Entry, result: Transformed) -> str:
    sentences = [f"{entry.name} {result.summary}."]
    sentences += (f"{finding.message}. {finding.fix}" for finding in result.findings)
    return "".join(f"// {line}\n" for text in sentences for line in wrap(text, _COMMENT_WIDTH))


def add_to_source(resolution: Resolution, result: Transformed) -> Document:
    return plan_addition(resolution, result)[0]


def plan_addition(resolution: Resolution, result: Transformed) -> tuple[Document, str]:
    """The document with the result in it and chosen, and the text that was added.

    It goes beside the original with the original's expressions, so that it follows the same
    parameters. Where that does not read back as the result, it goes at the end, in numbers.
    """
    document, entry = resolution.document, resolution.entry
    assert entry is not None
    source, stem = document.source, result_alias(entry, result)
    alias = _unused_name(stem, source)
    remark = commentary(entry, result)
    beside = remark + _spell_beside(source, result.encoding, alias)
    alone = f"namespace {alias.lower()} {{\n{remark}{export_ck(result.encoding, alias)}}}\n"
    attempts = [_beside(source, entry, beside), (len(source), f"\n{alone}"), (0, f"{alone}\n")]
    for at, lines in attempts:
        text = lines.replace("\n", "\r\n") if "\r\n" in source else lines
        changed = msgspec.structs.replace(document, source=source[:at] + text + source[at:])
        entries = changed.read().entries
        new = [each for each in entries if at <= each.span.start < at + len(text)]
        kept = [(each.live, each.encoding) for each in entries if each not in new]
        is_harmless = kept == [(each.live, each.encoding) for each in resolution.reading.entries]
        if is_harmless and [each.encoding for each in new] == [result.encoding]:
            return _showing(changed, new[0], resolution), text
    raise InputError("the result cannot be written into this text")


def _unused_name(stem: str, source: str) -> str:
    joint = "_" * stem[-1:].isdigit()
    names = (f"{stem}{joint}{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not re.search(rf"\b{name}\b", source))


def _spell_beside(source: str, encoding: Encoding, alias: str) -> str:
    """A dim from the catalogue has a name but no expression, so it gets a constant."""
    lengths, constants = _expressions(source, encoding), {}
    for dim, name in dim_names(encoding).items():
        if dim not in lengths:
            lengths[dim] = _unused_name(name, source)
            constants[lengths[dim]] = encoding.length_of(dim)
    declarations = "".join(
        f"static constexpr index_t {name} = {length};\n" for name, length in constants.items()
    )
    return declarations + spell_alias(encoding, alias, lengths, wraps=True)


def _expressions(source: str, encoding: Encoding) -> dict[DimId, str]:
    spans = {
        DimId(major, minor): sourced(length).span
        for major, lengths in enumerate(encoding.rhs)
        for minor, length in enumerate(lengths)
    }
    return {dim: source[span.start : span.end] for dim, span in spans.items() if span}


def _beside(source: str, entry: Entry, text: str) -> tuple[int, str]:
    start, end = entry.statement
    line_start = source.rfind("\n", 0, start) + 1
    line = source[line_start:start]
    text = indent(text, line[: len(line) - len(line.lstrip())])
    if "return" in line:
        return line_start, text + "\n"
    rest_of_line = source[end:].partition("\n")[0].removesuffix("\r")
    return end + len(rest_of_line), "\n\n" + text.rstrip("\n")


def _showing(document: Document, entry: Entry, before: Resolution) -> Document:
    settings, old = document.settings, before.entry.encoding if before.entry else None
    if old and entry.encoding and len(old.hs) != len(entry.encoding.hs):
        settings = settings.without_tensor()
    choice = Choice(entry.name, entry.ordinal)
    return msgspec.structs.replace(document, encoding=choice, settings=settings)
