"""An LDS buffer as the C++ function that makes its descriptor, and that function in a document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import prod
from textwrap import indent

import msgspec

from cktile_engine.analysis.buffers import LdsBuffer, Padding, XorSwizzle
from cktile_engine.cpp.reader import Entry
from cktile_engine.document import Choice, Document, Resolution, resolve
from cktile_engine.exports.ck import alias_for
from cktile_engine.exports.insertion import (
    as_comment,
    at_file_scope,
    below,
    first_unused,
    indented_like,
    qualified_like,
    with_line_breaks_of,
)
from cktile_engine.findings import InputError
from cktile_engine.wording import shape, size


def descriptor_name(encoding_name: str = "Tile") -> str:
    """
    >>> descriptor_name("MakeADramTileDistribution"), descriptor_name("KTile")
    ('MakeALdsBlockDescriptor', 'MakeKLdsBlockDescriptor')
    """
    stem = re.sub(r"(Dram)?(Tile)?(Encoding)?$|\W", "", alias_for(encoding_name), flags=re.ASCII)
    return f"Make{stem}LdsBlockDescriptor"


def export_lds_descriptor(buffer: LdsBuffer, name: str = "MakeLdsBlockDescriptor") -> str:
    """It stands alone in CK's namespace, or in a policy."""
    tile = f"{shape(buffer.tile).replace('×', 'x')} {buffer.dtype.name}"
    remark = f"{tile} in {size(buffer.n_bytes)} of LDS: {buffer.summary}."
    if strides := buffer.strides:
        body = _strided(buffer, strides)
    elif isinstance(buffer.scheme, Padding):
        body = _padded(buffer, buffer.scheme)
    else:
        assert buffer.scheme is not None
        body = _swizzled(buffer, buffer.scheme)
    head = f"CK_TILE_HOST_DEVICE static constexpr auto\n{name}()"
    return f"{as_comment(remark)}{head}\n{{\n{indent(body, '    ')}}}\n"


def descriptor_name_in(resolution: Resolution) -> str:
    """The name that `with_lds_buffer` writes: after the chosen encoding, and free in the source."""
    stem = descriptor_name(resolution.entry.name if resolution.entry else "Tile")
    names = (stem.replace("Lds", f"{n}Lds") if n > 1 else stem for n in count(1))
    return first_unused(names, resolution.document.source)


def with_lds_buffer(document: Document, buffer: LdsBuffer) -> Document:
    """The document with the buffer's function beside its encoding's, and chosen as its LDS."""
    resolution = resolve(document)
    source, name = document.source, descriptor_name_in(resolution)
    for at, lines in _places(source, resolution.entry, export_lds_descriptor(buffer, name)):
        text = source[:at] + with_line_breaks_of(source, lines) + source[at:]
        changed = msgspec.structs.replace(document, source=text)
        for entry in changed.read().descriptors:
            made = entry.descriptor if entry.live and not entry.is_part else None
            if made and entry.name == name and made.lengths == buffer.tile:
                settings = msgspec.structs.replace(document.settings, lds_strides=None)
                return msgspec.structs.replace(changed, lds=Choice.of(entry), settings=settings)
    raise InputError("the descriptor cannot be written into this text")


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
    yield len(source), "\n" * (2 - source.endswith("\n")) + alone
    yield 0, alone + "\n"


def _strided(buffer: LdsBuffer, strides: tuple[int, ...]) -> str:
    lengths, stored = buffer.stored_lengths, buffer.stored
    naive = _naive(buffer, lengths, [strides[x] for x in stored])
    if stored == sorted(stored):
        return f"return {naive}"
    passes = [f"make_pass_through_transform({_number(length)})" for length in lengths]
    turned = _transform("stored", passes, [[x] for x in sorted(stored)], [[x] for x in stored])
    return f"constexpr auto stored = {naive}return {turned}"


def _padded(buffer: LdsBuffer, padding: Padding) -> str:
    runs = prod(buffer.tile) // padding.run
    return (
        _constants(kRuns=runs, kRun=padding.run, kGap=padding.gap)
        + f"constexpr auto padded = {_naive(buffer, ['kRuns', 'kRun'], ['kRun + kGap', 1])}"
        + _as_tile(buffer, "padded", ["kRuns", "kRun"])
    )


def _swizzled(buffer: LdsBuffer, swizzle: XorSwizzle) -> str:
    runs, groups = prod(buffer.tile) // swizzle.run, swizzle.run // (swizzle.packs * swizzle.pack)
    lengths = ["kRuns", "kGroups", "kPacks", "kPack"]
    strides = ["kGroups * kPacks * kPack", "kPacks * kPack", "kPack", "1"]
    transforms = [
        f"make_xor_transform({_numbers(['kRuns', 'kPacks'])})",
        *(f"make_pass_through_transform({_number(name)})" for name in ("kGroups", "kPack")),
    ]
    places = [[0, 2], [1], [3]]
    return (
        _constants(kRuns=runs, kGroups=groups, kPacks=swizzle.packs, kPack=swizzle.pack)
        + f"constexpr auto stored = {_naive(buffer, lengths, strides)}"
        + f"constexpr auto swizzled = {_transform('stored', transforms, places, places)}"
        + _as_tile(buffer, "swizzled", lengths)
    )


def _as_tile(buffer: LdsBuffer, name: str, lengths: list[str]) -> str:
    merge = f"make_merge_transform_v3_division_mod(\n{'':8}{_numbers(lengths)})"
    unmerge = f"make_unmerge_transform({_numbers(buffer.stored_lengths)})"
    return (
        f"constexpr auto flat = {_transform(name, [merge], [range(len(lengths))], [[0]])}"
        f"return {_transform('flat', [unmerge], [[0]], [buffer.stored])}"
    )


def _constants(**values: int) -> str:
    width = max(map(len, values))
    return "".join(f"constexpr index_t {n:<{width}} = {v};\n" for n, v in values.items()) + "\n"


def _naive(buffer: LdsBuffer, lengths: Iterable[object], strides: Iterable[object]) -> str:
    guarantees = f"{_number(buffer.vector_length)}, {_number(1)}"
    return _call("make_naive_tensor_descriptor", _numbers(lengths), _numbers(strides), guarantees)


def _transform(
    descriptor: str,
    transforms: list[str],
    lower: Sequence[Iterable[int]],
    upper: Sequence[Iterable[int]],
) -> str:
    sequences = (
        _tuple(f"sequence<{', '.join(map(str, dims))}>{{}}" for dims in side)
        for side in (lower, upper)
    )
    listed = _tuple(transforms, joint=f",\n{'':15}")
    return _call("transform_tensor_descriptor", descriptor, listed, *sequences)


def _call(function: str, *arguments: str) -> str:
    return f"{function}(\n    " + ",\n    ".join(arguments) + ");\n"


def _numbers(values: Iterable[object]) -> str:
    return _tuple(map(_number, values))


def _number(value: object) -> str:
    return f"number<{value}>{{}}"


def _tuple(items: Iterable[str], joint: str = ", ") -> str:
    return f"make_tuple({joint.join(items)})"
