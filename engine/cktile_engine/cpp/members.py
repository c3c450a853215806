"""What follows `::`, `.` and `[`."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING

from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_engine.cpp import containers, descriptors, encodings, library, names, packs
from cktile_engine.cpp.parameters import Wanted, warp_gemm_of
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.spelling import extend, unknown
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import CppError, NoMember, Unsupported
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
)
from cktile_engine.findings import Span
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import blocking_errors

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
_COUNTS = {
    f"get_num_of_dimension_{letter}": field
    for letter, field in zip("xpyr", ("hs", "ps_major", "ys_major", "rs"), strict=True)
}


def member(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value:
    if not isinstance(owner, Open):
        return of_known(evaluator, owner, name, frame)
    assert name.owner is not None
    suffix = Code(name.owner.code.end, name.code.end)
    extended = extend(evaluator, owner, suffix, frame, evaluator.span(name))
    return _member_of_open(evaluator, owner, extended, name, frame)


def of_known(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value:
    if isinstance(owner, Members) and owner.name == library.NAMESPACE:
        # The file may itself be in namespace ck_tile.
        bare = Name(Code(name.at, name.code.end), None, name.text, name.at, name.arguments)
        is_std = evaluator.stream.texts[name.at - 2] == "std"
        found = library.look_up(evaluator, bare, frame) if is_std else None
        found = found or names.find_in(evaluator, evaluator.file, bare, frame, before=name.at)
        found = found or library.look_up(evaluator, bare, frame)
        return found or unknown(evaluator, name.code, frame)
    if isinstance(owner, Scope):
        found = names.find_in(evaluator, owner.frame, name, frame)
        if found is None and owner.frame.block.name in library.NAMESPACES:
            found = library.look_up(evaluator, name, frame)
        # A namespace goes on in other files, a struct in its bases, and a paste may be cut off.
        return found or replace(
            unknown(evaluator, name.code, frame),
            is_absent=names.is_complete(evaluator, owner.frame),
        )
    if (found := built_in(evaluator, owner, name, frame)) is None:
        raise NoMember(f"the member {name.text} of {describe(owner)}", evaluator.span(name))
    return found


def built_in(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value | None:
    """A member of one of the library's types."""
    use = Use(evaluator, name, (), evaluator.span(name))
    match owner:
        case Members():
            found = owner.find(name.text)
            if isinstance(found, Encoding) and name.text in encodings.PATTERN_CALLS:
                return encodings.from_pattern(use, found)
            return found
        case Int() if name.text in ("value", "type"):
            return replace(owner, is_constant=name.text == "type")
        case Seq() | Tup():
            explicit = packs.spread(evaluator, name.arguments, frame)
            return containers.member(owner, use.given(explicit))
        case Encoding():
            return _encoding_member(owner, name.text)
        case TensorDescriptor():
            return descriptors.member(owner, use)
    return None


def _member_of_open(
    evaluator: Evaluator, owner: Open, extended: Open, name: Name, frame: Frame
) -> Value:
    if evaluator.parameters.is_given(extended) or not evaluator.parameters.is_given(owner):
        return extended
    # Its field is named as its members are, so `WarpGemm` and not what that is an alias of.
    shown = replace(owner, name=owner.prefix, aliases=(owner.name, *owner.aliases))
    given = evaluator.settled(shown, Wanted.TYPE)
    if isinstance(given, Tag):
        if not (given.name.startswith("WarpGemm") or warp_gemm_of(extended.name)):
            return extended  # a type from another file
        close = get_close_matches(given.name, WARP_GEMM_NAMES, 1)
        message = f"{owner.prefix} is {given.name}, which is not in the catalogue"
        raise CppError(
            "bad-parameter", message, owner.span, f"Did you mean {close[0]}?" if close else None
        )
    try:
        return of_known(evaluator, given, name, frame)
    except NoMember:
        return extended  # the catalogue lacks it, so it is asked for by itself


def item(evaluator: Evaluator, owner: Value, index: Lazy, span: Span) -> Value:
    if isinstance(owner, Open) and not evaluator.parameters.is_given(owner):
        brackets = Code(index.node.code.start - 1, index.node.code.end + 1)
        return extend(evaluator, owner, brackets, index.frame, span)
    owner = evaluator.settled(owner, Wanted.SEQUENCE)
    if not isinstance(owner, Seq | Tup):
        raise Unsupported(f"an index into {describe(owner)}", span)
    return containers.at(evaluator, owner, index, span)


def _encoding_member(encoding: Encoding, name: str) -> Value | None:
    # `make_static_tile_distribution` gives its encoding back, so a distribution's members are here.
    if name == "DstrEncode":
        return encoding
    if name == "get_static_tile_distribution_encoding":
        return Native(lambda arguments, span: encoding)
    if name == "get_lengths" and not blocking_errors(encoding):
        return Tup(tuple(map(Int, encoding.x_lengths)))
    if name in _COUNTS:
        return Int(len(getattr(encoding, _COUNTS[name])))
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
