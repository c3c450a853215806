"""An encoding for a templated policy: as its source writes it, with the constants that it needs.

>>> from cktile_engine.document import Document, resolve
>>> source = '''
... constexpr index_t kUnused = 3;
... constexpr index_t N0 = kN / get_warp_size();
... using Row = tile_distribution_encoding<sequence<>, tuple<sequence<N0, get_warp_size()>>,
...     tuple<sequence<1>>, tuple<sequence<1>>, sequence<1>, sequence<0>>;'''
>>> print(*export_formulas(resolve(Document(source, {"kN": 256}))).splitlines()[:6], sep="\\n")
// Tile 256: 1 wave of 64 lanes, 4 elements per thread.
// That is on gfx942, with kN = 256.
constexpr index_t N0 = kN / get_warp_size();
<BLANKLINE>
using Row = tile_distribution_encoding<
    sequence<>,                           // R lengths
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from textwrap import wrap

from msgspec.structs import replace

from cktile_engine.codegen.encoding import (
    DEFAULT_ALIAS,
    alias_for,
    as_comment,
    declare_lengths,
    export_ck,
    export_function,
    function_of,
    spell_arguments,
)
from cktile_engine.codegen.lds_descriptor import TileLengths
from cktile_engine.cpp.ck.tile_distribution import PATTERN_CALLS, SPELLED
from cktile_engine.cpp.parameters import TILE_DTYPE, Wanted
from cktile_engine.cpp.reader import Entry
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.document import Resolution
from cktile_engine.document.model import parameter_text
from cktile_engine.editing.additions import unused_identifier
from cktile_engine.editing.formulas import whole_lengths
from cktile_engine.editing.lengths import scope_of, statement_start
from cktile_engine.editing.sequences import parse_list
from cktile_engine.editing.text import Text
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import FIELDS, sourced
from cktile_engine.wording import listing

_DECLARERS = {"constexpr", "const", "static", "inline", "using"}
_COLUMNS = 96
_IN_NUMBERS = as_comment("The formulas depend on their place in the source, so these are numbers.")
_KINDS = {Wanted.NUMBER: "index_t", Wanted.BOOL: "bool"}


def export_formulas(resolution: Resolution, *, function: bool = False) -> str:
    """Export the encoding with its formulas. With `function`, as a template over the open names."""
    entry = resolution.entry
    if entry is None or entry.encoding is None:
        raise InputError("there is no encoding to export until the source reads without an error")
    alias = alias_for(entry.name)
    found = _excerpt(resolution, entry, alias)
    if found is None:
        layout = resolution.layout if function else None
        numbers = export_function(layout, alias) if layout else export_ck(entry.encoding, alias)
        return _IN_NUMBERS + numbers
    alias, code = found
    lines = [*declare_lengths(entry.encoding, {}), *_example(resolution, entry), *code.splitlines()]
    if not function:
        return "".join(f"{line}\n" for line in lines)
    name = f"Make{alias_for(entry.name).removesuffix('Encoding')}Distribution"
    head = _template_over(entry, [*resolution.document.parameters], code)
    head += f"CK_TILE_HOST_DEVICE static constexpr auto {name}()"
    return function_of(head, [*lines, f"return make_static_tile_distribution({alias}{{}});"])


def tile_lengths(resolution: Resolution) -> Iterator[TileLengths]:
    """Ways for a function beside the chosen encoding to follow its tile, the best first."""
    entry = resolution.entry
    if entry is None or entry.encoding is None:
        return
    if entry.function is None:
        for *lengths, _ in whole_lengths(resolution, entry.encoding):
            if not all(map(str.isdecimal, lengths)):
                yield TileLengths("", tuple(lengths))
        return
    text = Text(resolution.document.source)
    body = text.tokens_in(entry.function)
    head = template_head(text, statement_start(text, body.start))
    formals = parse_list(text, head.start, {}) if head else None
    given = ", ".join(_formal_name(text, each) for each in formals.items) if formals else ""
    made = f"{entry.name}<{given}>()" if head else f"{entry.name}()"
    if {"make_static_tile_distribution", *PATTERN_CALLS}.isdisjoint(text.words_in(body)):
        made = f"make_static_tile_distribution({made})"
    yield TileLengths.taken_from(made, len(entry.encoding.hs), text.spelling(head))


def template_head(text: Text, first: int) -> range:
    """The `template <...>` at this token, or nothing."""
    formals = parse_list(text, first, {}) if text.word(first) == "template" else None
    return range(first, formals.closer + 1 if formals else first)


def _formal_name(text: Text, formal: range) -> str:
    words = text.words_in(formal)
    return words[words.index("=") - 1] if "=" in words else words[-1]


def _excerpt(resolution: Resolution, entry: Entry, alias: str) -> tuple[str, str] | None:
    """The alias and its code, provided that the code reads back as the same encoding."""
    text = Text(resolution.document.source)
    expression = text.tokens_in(entry.expression or entry.span)
    statements = _needed_statements(text, expression, resolution)
    declared = [text.word(at - 1) for each in statements for at in each if text.word(at) == "="]
    if len(set(declared)) < len(declared):  # one hides another, which one scope cannot hold
        return None
    lines = [_declaration(text, each) for each in statements]
    alias = alias if alias.isidentifier() else DEFAULT_ALIAS
    alias = unused_identifier(alias, " ".join([*lines, text.spelling(expression)]))
    code = "\n".join([*lines, *[""] * bool(lines), _as_alias(text, entry, expression, alias)])
    source, at = text.source, entry.statement.start
    scope = "" if entry.function else "static constexpr void Copied()"
    # In its own place, the code can still call the functions of its policy.
    for trial in (code, f"{source[:at]}{scope}{{\n{code}}}\n{source[at:]}"):
        entries = replace(resolution.document, source=trial).read().entries
        end = trial.index(code) + len(code)
        copies = [each for each in entries if end - len(code) <= each.span.start < end]
        if copies and any(each.encoding == entry.encoding for each in copies[-2:]):
            return alias, code
    return None


def _needed_statements(text: Text, expression: range, resolution: Resolution) -> list[range]:
    """The definitions of the names in the expression, and of the names in those."""
    dead = resolution.reading.dead_spans
    found, pending = set[range](), [*expression]
    while pending:
        use = pending.pop()
        before = text.word(use - 1 - (text.word(use - 1) == "template"))
        if text.tokens[use].kind is not TokenKind.NAME or before in ("::", ".", "->"):
            continue
        visible = [
            at
            for at in text.occurrences[text.word(use)]
            if text.word(at + 1) == "="
            and text.word(statement_start(text, at)) in _DECLARERS
            and use in scope_of(text, at)
            and not any(span.start <= text.tokens[at].start < span.end for span in dead)
        ]
        # A struct's member may be defined below the function that uses it.
        if at := max(visible, key=lambda at: (at <= use, at), default=None):
            statement = range(statement_start(text, at), text.words.index(";", at) + 1)
            if statement not in found and expression.start not in statement:
                found.add(statement)
                pending += statement
    return sorted(found, key=lambda each: (-len(scope_of(text, each.start)), each.start))


def _declaration(text: Text, statement: range) -> str:
    return re.sub(r"^((static|inline) )+", "", _in_lines(text, statement))


def _in_lines(text: Text, tokens: range) -> str:
    """The code without comments, keeping the source's line breaks."""
    starts = [tokens.start, *(at for at in tokens[1:] if text.tokens[at].starts_line), tokens.stop]
    return "\n    ".join(text.spelling(range(*line)) for line in pairwise(starts))


def _as_alias(text: Text, entry: Entry, expression: range, alias: str) -> str:
    assert entry.encoding
    spans = (sourced(length).span for row in entry.encoding.rhs for length in row)
    numbers = {at.start: at.stop for span in spans if span and (at := text.tokens_in(span))}
    found = parse_list(text, expression.start, numbers)
    if found and text.word(found.head[-1]) == SPELLED and len(found.items) == len(FIELDS):
        return spell_arguments(alias, [*map(text.spelling, found.items)], titled=True)
    made = _in_lines(text, expression)
    if not set(PATTERN_CALLS).isdisjoint(text.words_in(expression)):
        made += "\n    .get_static_tile_distribution_encoding()"
    kind = f"remove_cvref_t<decltype({made})>" if made.endswith(")") else made
    return f"using {alias} = {kind};\n"


def _example(resolution: Resolution, entry: Entry) -> list[str]:
    """A comment that lists the parameter values for which the tile's description holds."""
    document = resolution.document
    texts = {p.name: parameter_text(document.parameters[p.key]) for p in entry.parameters if p.key}
    dtype = document.settings.dtype
    values = [f"{name} = {dtype if text == TILE_DTYPE else text}" for name, text in texts.items()]
    remark = f"That is on {document.settings.target}, with {listing(values)}." if values else ""
    if any(span.start <= entry.span.start < span.end for span in entry.branches):
        remark += " Other values may take another branch of the source, which is not here."
    return [f"// {line}" for line in wrap(remark.strip(), _COLUMNS, break_long_words=False)]


def _template_over(entry: Entry, order: list[str], code: str) -> str:
    """A parameter for each open name in the code, and for each class that such a name is in."""
    formals = {}
    for each in sorted(entry.parameters, key=lambda each: [*order, each.key].index(each.key)):
        if each.name.isidentifier():
            formals[each.name] = _KINDS.get(each.kind, "typename")
        formals |= dict.fromkeys(
            re.findall(r"(?<![\w:])([A-Z]\w*)(?=::|[,>])", each.name), "typename"
        )
    used = (
        f"{kind} {name}"
        for name, kind in formals.items()
        if re.search(rf"(?<![\w:]){name}\b", code) and not re.search(rf"\b{name} = ", code)
    )
    return f"template <{listed}>\n" if (listed := ", ".join(used)) else ""
