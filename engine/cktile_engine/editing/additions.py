"""Writing a new encoding or LDS descriptor into a document. Nothing that is there is changed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from textwrap import indent

from msgspec.structs import replace

from cktile_engine.access.lds_schemes import LdsBuffer
from cktile_engine.codegen.encoding import alias_for, as_comment, dim_names, export_ck, spell_alias
from cktile_engine.codegen.lds_descriptor import TileLengths, descriptor_name, export_lds_descriptor
from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document import Choice, Document, Resolution, resolve
from cktile_engine.editing.transformations import Transformed
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import DimId, Encoding

_MISFITS = {"settings", "window-overrun", "overlapping-strides"}  # codes of findings
Formulas = Mapping[DimId, tuple[str, str]]
"""A new constant and its value for each dim, in the order of their declarations."""
_CK_NAME = re.compile(
    r"(?<![\w:])(?:index_t\b|(?:sequence|tuple|number|tile_distribution_encoding)(?=<)"
    r"|(?:make_\w+|transform_tensor_descriptor|get_warp_size)(?=\())"
)


def result_alias(entry: Entry, result: Transformed) -> str:
    return alias_for(entry.name) + result.suffix


def commentary(entry: Entry, result: Transformed) -> str:
    sentences = [f"{entry.name} {result.summary}."]
    sentences += (f"{finding.message}. {finding.fix}" for finding in result.findings)
    return "".join(map(as_comment, sentences))


def add_to_source(
    resolution: Resolution, result: Transformed, formulas: Iterable[Formulas] = ()
) -> Document:
    return plan_addition(resolution, result, formulas)[0]


def plan_addition(
    resolution: Resolution, result: Transformed, formulas: Iterable[Formulas] = ()
) -> tuple[Document, str]:
    """Add and select a new encoding. Returns the document and the added text.

    It goes beside the original, with one of `formulas` or the original's expressions, so that it
    follows the same parameters. Where that does not read back, it goes at the end, in numbers.
    """
    document, entry = resolution.document, resolution.entry
    assert entry is not None
    source, stem = document.source, result_alias(entry, result)
    alias = unused_identifier(stem, source)
    remark = commentary(entry, result)
    spellings = (
        _spell_beside(source, entry, result.encoding, alias, each) for each in (*formulas, {})
    )
    alone = f"namespace {alias.lower()} {{\n{remark}{export_ck(result.encoding, alias)}}}\n"
    alone = at_file_scope(source, alone)
    attempts = [_beside(source, entry, remark + each) for each in spellings]
    attempts += [(len(source), f"\n{alone}"), (0, f"{alone}\n")]
    for at, lines in attempts:
        text = with_line_breaks_of(source, lines)
        changed = replace(document, source=source[:at] + text + source[at:])
        reading = changed.read()
        entries = reading.entries
        new = [each for each in entries if at <= each.span.start < at + len(text)]
        kept = [(each.live, each.encoding) for each in entries if each not in new]
        is_harmless = kept == [(each.live, each.encoding) for each in resolution.reading.entries]
        if is_harmless and [each.encoding for each in new] == [result.encoding]:
            chosen = replace(changed, encoding=Choice.of(new[0]))
            return with_fitting_tensor(chosen, reading, result.encoding, resolution), text
    raise InputError("the result cannot be written into this text")


def with_fitting_tensor(
    document: Document, reading: Reading, encoding: Encoding, before: Resolution
) -> Document:
    """Reset the tensor or LDS buffer if the tile of the new `encoding` no longer fits it."""
    old, settings = before.entry and before.entry.encoding, document.settings
    if not old or old.x_lengths == encoding.x_lengths:
        return document
    plain = settings.without_tensor()
    if len(old.hs) != len(encoding.hs):
        return replace(document, settings=plain, lds=None)
    plain = replace(plain, contiguous_dim=settings.contiguous_dim)
    if settings == plain and document.lds is None:
        return document
    new = {finding.code for finding in resolve(document, reading).findings}
    new -= {finding.code for finding in before.findings}
    return replace(
        document,
        settings=plain if new & _MISFITS else settings,
        lds=None if "lds-descriptor" in new else document.lds,
    )


def unused_identifier(stem: str, source: str) -> str:
    joint = "_" if stem[-1:].isdigit() else ""
    names = (f"{stem}{joint}{number}" if number > 1 else stem for number in count(1))
    return first_unused(names, source)


def _spell_beside(
    source: str, entry: Entry, encoding: Encoding, alias: str, formulas: Formulas
) -> str:
    """A dim from the catalogue has a name but no expression, so it gets a constant."""
    lengths = {dim.id: source[slice(*dim.span)] for dim in encoding.dims.values() if dim.span}
    lengths |= {dim: name for dim, (name, _) in formulas.items()}
    constants = dict(formulas.values())
    for dim, name in dim_names(encoding).items():
        if dim not in lengths:
            lengths[dim] = unused_identifier(name, source)
            constants[lengths[dim]] = str(encoding.length_of(dim))
    # A struct needs `static`, and before C++23 a constexpr function refuses it.
    specifiers = "constexpr" if entry.function else "static constexpr"
    code = "".join(f"{specifiers} index_t {name} = {value};\n" for name, value in constants.items())
    code += spell_alias(encoding, alias, lengths, wraps=True)
    return qualified_like(source, entry.span.start, code)


def _beside(source: str, entry: Entry, text: str) -> tuple[int, str]:
    start, end = entry.statement
    line_start, text = source.rfind("\n", 0, start) + 1, indented_like(source, start, text)
    if "return" in source[line_start : start + len("return")]:
        return line_start, text + "\n"
    return below(source, end, text)


def descriptor_name_in(resolution: Resolution, use: str = "") -> str:
    """The name that `with_lds_buffer` uses: derived from the chosen encoding, and not yet taken."""
    stem = descriptor_name(resolution.entry.name if resolution.entry else "Tile")
    stem = stem.replace("Lds", f"{use}Lds") if use not in stem else stem
    names = (stem.replace("Lds", f"{n}Lds") if n > 1 else stem for n in count(1))
    return first_unused(names, resolution.document.source)


def with_lds_buffer(
    document: Document,
    buffer: LdsBuffer,
    name: str | None = None,
    lengths: TileLengths | None = None,
) -> Document:
    """The document with the buffer's function beside its encoding's, and chosen as its LDS."""
    resolution = resolve(document)
    source, name = document.source, name or descriptor_name_in(resolution)
    for text in placed_beside(
        source, resolution.entry, export_lds_descriptor(buffer, name, lengths)
    ):
        changed = replace(document, source=text)
        for entry in changed.read().descriptors:
            made = entry.descriptor if entry.live and not entry.is_part else None
            if made and entry.name == name and made.lengths == buffer.tile:
                settings = replace(document.settings, lds_strides=None)
                return replace(changed, lds=Choice.of(entry), lds_from=None, settings=settings)
    raise InputError("the descriptor cannot be written into this text")


def placed_beside(source: str, entry: Entry | None, code: str) -> Iterator[str]:
    """Candidate sources with the code inserted, starting with the place nearest to the entry."""
    for at, lines in _places(source, entry, code):
        yield source[:at] + with_line_breaks_of(source, lines) + source[at:]


def _places(source: str, entry: Entry | None, code: str) -> Iterator[tuple[int, str]]:
    if entry:
        code = qualified_like(source, entry.span.start, code)
        # The closing brace of its function, or else the start of its own statement.
        anchor = entry.function.end - 1 if entry.function else entry.statement.start
        if not entry.function or source[anchor] == "}":
            end = anchor if entry.function else entry.statement.end
            yield below(source, end, indented_like(source, anchor, code))
    # A paste that is cut off inside a comment or a dead branch would swallow what follows it.
    alone = at_file_scope(source, code)
    yield len(source), ("\n" if source.endswith("\n") else "\n\n") + alone
    yield 0, alone + "\n"


def first_unused(names: Iterable[str], source: str) -> str:
    return next(name for name in names if not re.search(rf"\b{name}\b", source))


def qualified_like(source: str, at: int, code: str) -> str:
    """Prefix CK's names with `ck_tile::` if the source does so at this position."""
    is_qualified = source.endswith(("ck_tile::", "ck_tile::detail::"), 0, at)
    return _CK_NAME.sub(r"ck_tile::\g<0>", code) if is_qualified else code


def at_file_scope(source: str, code: str) -> str:
    """Qualify code for file scope.

    A paste that never names `ck_tile` is assumed to be inside it.
    """
    is_outside = re.search(r"\bnamespace\s+ck_tile\b|\bck_tile::", source)
    return f"namespace ck_tile {{\n{code}}} // namespace ck_tile\n" if is_outside else code


def indented_like(source: str, at: int, code: str) -> str:
    line = source[source.rfind("\n", 0, at) + 1 : at]
    return indent(code, line[: len(line) - len(line.lstrip())])


def below(source: str, at: int, code: str) -> tuple[int, str]:
    """The position and text that insert the code below this line, after a blank line."""
    rest_of_line = source[at:].partition("\n")[0].removesuffix("\r")
    return at + len(rest_of_line), "\n\n" + code.rstrip("\n")


def with_line_breaks_of(source: str, code: str) -> str:
    return code.replace("\n", "\r\n") if "\r\n" in source else code
