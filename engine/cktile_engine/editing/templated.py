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
from collections.abc import Iterable, Iterator
from textwrap import wrap

from msgspec.structs import replace

from cktile_engine.codegen.encoding import (
    DEFAULT_ALIAS,
    alias_for,
    declare_lengths,
    export_ck,
    function_of,
    spell_arguments,
)
from cktile_engine.codegen.lds_descriptor import TileLengths
from cktile_engine.cpp.ck.tile_distribution import PATTERN_CALLS, SPELLED
from cktile_engine.cpp.parameters import TILE_DTYPE, Wanted
from cktile_engine.cpp.reader import Entry
from cktile_engine.document import Resolution
from cktile_engine.document.model import parameter_text
from cktile_engine.editing.additions import unused_identifier
from cktile_engine.editing.excerpts import Excerpt, formal_name, formals_at
from cktile_engine.editing.formulas import whole_lengths
from cktile_engine.editing.lengths import statement_start
from cktile_engine.editing.sequences import parse_list
from cktile_engine.editing.text import Text
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import FIELDS, Dim, Encoding, sourced
from cktile_engine.wording import listing

_COLUMNS = 96
_LONGEST_TITLED = 72  # characters of a sequence that still has room for its comment
_IN_NUMBERS = (
    "These are numbers, because the formulas cannot be put into one scope: two of their constants "
    "have the same name, or some of them come from another function."
)
_KINDS = {Wanted.NUMBER: "index_t", Wanted.BOOL: "bool"}
_IN_DETAIL = re.compile(r"(?<![\w:])make_(embed|reduce)_tile_distribution_encoding\b")
_ABOUT_THE_BLOCK = re.compile(r"(?i)thread|block_?size|wave|warp(?!_?size)")


def export_formulas(resolution: Resolution, *, function: bool = False) -> str:
    """Export the encoding with its formulas. With `function`, as a template over the open names.

    What the copy takes for granted, such as the branch of an `if constexpr`, is asserted in it.
    """
    entry = resolution.entry
    if entry is None or entry.encoding is None:
        raise InputError("there is no encoding to export until the source reads without an error")
    excerpt = Excerpt(resolution.document.source, resolution.reading, entry)
    alias = alias if (alias := alias_for(entry.name)).isidentifier() else DEFAULT_ALIAS
    name = f"Make{alias.removesuffix('Encoding')}Distribution"
    statements = list(_statements(excerpt))
    alias = unused_identifier(alias, " ".join([*excerpt.free_names, *statements]))
    statements += _guards(excerpt, entry.encoding)
    code = "\n".join([*statements, *[""] * bool(statements), _as_alias(excerpt, entry, alias)])
    code, head = _IN_DETAIL.sub(r"detail::\g<0>", code), ""
    if excerpt.has_a_name_twice or not _reads_back(code, resolution, entry):
        lines = [*_as_comment(_IN_NUMBERS), *export_ck(entry.encoding, alias).splitlines()]
    else:
        remarks = _as_comment(" ".join(_remarks(resolution, entry, excerpt)))
        lines = [*declare_lengths(entry.encoding, {}), *remarks, *code.splitlines()]
        head = _template_over(resolution, entry, excerpt)
    if not function:
        return "".join(f"{line}\n" for line in lines)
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
    formals = formals_at(text, statement_start(text, body.start))
    given = ", ".join(formal_name(text, each) for each in formals)
    made = f"{entry.name}<{given}>()" if formals else f"{entry.name}()"
    if {"make_static_tile_distribution", *PATTERN_CALLS}.isdisjoint(text.words_in(body)):
        made = f"make_static_tile_distribution({made})"
    head = _template_head(map(text.spelling, formals)).strip()
    yield TileLengths.taken_from(made, len(entry.encoding.hs), head)


def _statements(excerpt: Excerpt) -> Iterator[str]:
    for each in excerpt.definitions:
        yield re.sub(r"^((static|inline) )+", "", excerpt.written(each))
    yield from map(excerpt.written, excerpt.assertions)
    for condition, holds in excerpt.conditions.items():
        test = excerpt.written(condition) if holds else f"!({excerpt.written(condition)})"
        yield f'static_assert({test}, "the source takes another branch for this");'


def _guards(excerpt: Excerpt, encoding: Encoding) -> Iterator[str]:
    """Assertions against the two ways in which formulas go wrong without an error from CK."""
    text, dims = excerpt.text, encoding.dims

    def formula(dim: Dim) -> str | None:
        tokens = text.tokens_in(dim.span) if dim.span else range(0)
        is_here = tokens and tokens.start in excerpt.expression
        spelled = text.spelling(tokens) if is_here else None
        return f"({spelled})" if spelled and len(tokens) > 1 else spelled

    for dim in dims.values():
        if dim.length == 1 and dim.x is not None and not dim.owner and (formula(dim) or "1") != "1":
            yield f'static_assert({formula(dim)} == 1, "no thread or register steps along it");'
    threads = [formula(dims[dim]) for parts in encoding.ps for dim in parts]
    pieces = excerpt.expression, *excerpt.definitions
    follows_the_block = _ABOUT_THE_BLOCK.search(" ".join(map(text.spelling, pieces)))
    if encoding.num_waves > 1 and all(threads) and excerpt.definitions and not follows_the_block:
        product = " * ".join(filter(None, threads))
        yield f'static_assert({product} == {encoding.num_threads}, "the block size");'


def _reads_back(code: str, resolution: Resolution, entry: Entry) -> bool:
    source, at = resolution.document.source, entry.statement.start
    scope = "" if entry.function else "static constexpr void Copied()"
    # In its own place, the code can still call the functions of its policy.
    for trial in (code, f"{source[:at]}{scope}{{\n{code}}}\n{source[at:]}"):
        entries = replace(resolution.document, source=trial).read().entries
        end = trial.index(code) + len(code)
        copies = [each for each in entries if end - len(code) <= each.span.start < end]
        if any(each.encoding == entry.encoding for each in copies[-2:]):
            return True
    return False


def _as_alias(excerpt: Excerpt, entry: Entry, alias: str) -> str:
    assert entry.encoding
    text, expression = excerpt.text, excerpt.expression
    spans = (sourced(length).span for row in entry.encoding.rhs for length in row)
    numbers = {at.start: at.stop for span in spans if span and (at := text.tokens_in(span))}
    found = parse_list(text, expression.start, numbers)
    if found and text.word(found.head[-1]) == SPELLED and len(found.items) == len(FIELDS):
        arguments = [*map(text.spelling, found.items)]
        is_long = max(map(len, arguments)) > _LONGEST_TITLED
        return spell_arguments(alias, arguments, titled=not is_long, wraps=is_long)
    made = excerpt.written(expression)
    if not set(PATTERN_CALLS).isdisjoint(text.words_in(expression)):
        made += "\n    .get_static_tile_distribution_encoding()"
    kind = f"remove_cvref_t<decltype({made})>" if made.endswith(")") else made
    return f"using {alias} = {kind};\n"


def _remarks(resolution: Resolution, entry: Entry, excerpt: Excerpt) -> Iterator[str]:
    document, settings = resolution.document, resolution.document.settings
    texts = {p.name: parameter_text(document.parameters[p.key]) for p in entry.parameters if p.key}
    values = [f"{n} = {settings.dtype if t == TILE_DTYPE else t}" for n, t in texts.items()]
    if values:
        yield f"That is on {settings.target}, with {listing(values)}."
    if excerpt.crosses_a_directive:
        yield f"The source has an #if, and this is only the branch that {settings.target} takes."
    body = excerpt.text.tokens_in(entry.function) if entry.function else range(0)
    ifs = (at for at in excerpt.text.occurrences["if"] if excerpt.text.word(at - 1) != "#")
    if sum(at in body for at in ifs) > len(excerpt.conditions):
        yield "Other values may take another branch of the source, which is not here."


def _as_comment(text: str) -> list[str]:
    return [f"// {line}" for line in wrap(text, _COLUMNS, break_long_words=False)]


def _template_over(resolution: Resolution, entry: Entry, excerpt: Excerpt) -> str:
    """The source's own template parameters that the copy uses, and then its other open names."""
    text, order = excerpt.text, [*resolution.document.parameters]
    formals = {formal_name(text, each): text.spelling(each) for each in excerpt.formals_around()}
    for each in sorted(entry.parameters, key=lambda each: [*order, each.key].index(each.key)):
        if each.name.isidentifier():
            formals.setdefault(each.name, f"{_KINDS.get(each.kind, 'typename')} {each.name}")
    # A pasted function body may use `Problem::kM` without the template that declares `Problem`.
    classes = (name for name in sorted(excerpt.free_names) if re.fullmatch(r"[A-Z]\w*", name))
    for name in classes:
        is_declared = re.search(rf"\b(struct|class|namespace)\s+{name}\b", text.source)
        if re.search(rf"(?<![\w:]){name}::", text.source) and not is_declared:
            formals.setdefault(name, f"typename {name}")
    return _template_head(formals[name] for name in formals if name in excerpt.free_names)


def _template_head(formals: Iterable[str]) -> str:
    return f"template <{listed}>\n" if (listed := ", ".join(formals)) else ""
