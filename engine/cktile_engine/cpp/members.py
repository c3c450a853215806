"""What follows `::`, `.` and `[`."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING

from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_engine.cpp import encodings, library, names
from cktile_engine.cpp.errors import CppError, Unsupported
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.stream import Code
from cktile_engine.cpp.syntax import Name
from cktile_engine.cpp.uses import Use
from cktile_engine.cpp.values import (
    Int,
    Members,
    Native,
    Open,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    describe,
    open_name,
)
from cktile_engine.findings import Span
from cktile_engine.tile.encoding import Encoding, sourced
from cktile_engine.wording import count

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator

_ENCODING_FIELDS = {
    "rs": ("RsLengths", "rs_lengths_", "NDimR"),
    "hs": ("HsLengthss", "hs_lengthss_", "NDimX"),
    "ps_major": ("Ps2RHssMajor", "ps_to_rhss_major_", "NDimP"),
    "ps_minor": ("Ps2RHssMinor", "ps_to_rhss_minor_"),
    "ys_major": ("Ys2RHsMajor", "ys_to_rhs_major_", "NDimY"),
    "ys_minor": ("Ys2RHsMinor", "ys_to_rhs_minor_"),
}


def member(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value:
    span = evaluator.span(name)
    assert name.owner is not None
    suffix = evaluator.stream.spelling(Code(name.owner.code.end, name.code.end)).lstrip(")")
    if isinstance(owner, Open):
        return _member_of_open(evaluator, owner, owner.extended(suffix, span), name, frame)
    found: Value | None = None
    match owner:
        case Members(name=library.NAMESPACE):
            # The file may itself be in namespace ck_tile.
            bare = Name(Code(name.at, name.code.end), None, name.text, name.at, name.arguments)
            found = names.find_in(evaluator, frame.outward()[-1], bare, frame, before=name.at)
            found = found or library.look_up(evaluator, bare, frame)
            return found or open_name(evaluator.stream.spelling(name.code), span)
        case Members():
            found = owner.find(name.text)
            if isinstance(found, Encoding) and name.text in encodings.PATTERN_CALLS:
                return encodings.from_pattern(Use(evaluator, name, (), span), found)
        case Scope():
            found = names.find_in(evaluator, owner.frame, name, frame)
            if found is None and owner.frame.block.name == "detail":
                found = library.look_up(evaluator, name, frame)
            # A namespace goes on in other files, a struct in its bases, and a paste may be cut off.
            return found or open_name(evaluator.stream.spelling(name.code), span)
        case Int() if name.text == "value":
            found = owner
        case Seq() | Tup():
            found = _container_member(evaluator, owner, name, frame)
        case Encoding():
            found = _encoding_member(owner, name.text)
    if found is None:
        raise Unsupported(f"the member {name.text} of {describe(owner)}", span)
    return found


def _member_of_open(
    evaluator: Evaluator, owner: Open, extended: Open, name: Name, frame: Frame
) -> Value:
    if evaluator.parameters.is_given(extended) or not evaluator.parameters.is_given(owner):
        return extended
    # Its field is named as its members are, so `WarpGemm` and not what that is an alias of.
    shown = replace(owner, name=owner.prefix, aliases=(owner.name, *owner.aliases))
    given = evaluator.settled(shown, Wanted.TYPE)
    if isinstance(given, Tag):
        close = get_close_matches(given.name, WARP_GEMM_NAMES, 1)
        message = f"{owner.prefix} is {given.name}, which is not in the catalogue"
        raise CppError(
            "bad-parameter", message, owner.span, f"Did you mean {close[0]}?" if close else None
        )
    try:
        return member(evaluator, given, name, frame)
    except Unsupported:
        return extended  # the catalogue lacks it, so it is asked for by itself


def item(evaluator: Evaluator, owner: Value, index: Lazy, span: Span) -> Value:
    if isinstance(owner, Open) and not evaluator.parameters.is_given(owner):
        return owner.extended(f"[{evaluator.stream.spelling(index.node.code)}]", span)
    owner = evaluator.settled(owner, Wanted.SEQUENCE)
    if not isinstance(owner, Seq | Tup):
        raise Unsupported(f"an index into {describe(owner)}", span)
    position = evaluator.number(index).value
    if not 0 <= position < len(owner.items):
        size = count(len(owner.items), "entry", "entries")
        raise CppError("index-out-of-range", f"Index {position} is outside a list of {size}", span)
    found = owner.items[position]
    return Int(int(found), cause=sourced(found).cause) if isinstance(found, int) else found


def _container_member(
    evaluator: Evaluator, owner: Seq | Tup, name: Name, frame: Frame
) -> Value | None:
    def at(arguments: tuple[Lazy, ...], span: Span) -> Value:
        indices = (*(Lazy(node, frame) for node in name.arguments or ()), *arguments)
        if len(indices) != 1:
            raise CppError("arguments", f"{name.text} takes one index, not {len(indices)}", span)
        return item(evaluator, owner, indices[0], span)

    if name.text == "size":
        return Native(lambda arguments, span: Int(len(owner.items)))
    return Native(at) if name.text in ("at", "get") else None


def _encoding_member(encoding: Encoding, name: str) -> Value | None:
    # `make_static_tile_distribution` gives its encoding back, so a distribution's members are here.
    if name == "DstrEncode":
        return encoding
    if name == "get_static_tile_distribution_encoding":
        return Native(lambda arguments, span: encoding)
    for field, spellings in _ENCODING_FIELDS.items():
        if name in spellings:
            items = getattr(encoding, field)
            if name.startswith("NDim"):
                return Int(len(items))
            return (
                Seq(items)
                if field in ("rs", "ys_major", "ys_minor")
                else Tup(tuple(map(Seq, items)))
            )
    return None
