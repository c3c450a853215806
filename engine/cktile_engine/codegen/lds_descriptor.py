"""An LDS buffer as the C++ function that makes its descriptor."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import prod
from textwrap import indent
from typing import NamedTuple

from cktile_engine.access.lds_schemes import LdsBuffer, Padding, XorSwizzle
from cktile_engine.codegen.encoding import (
    alias_for,
    as_comment,
    make_tuple,
    spell_dims,
    spell_number,
    spell_numbers,
)
from cktile_engine.tile.digits import packed_strides
from cktile_engine.wording import shape, size

Length = int | str  # a number, or C++ for one


def descriptor_name(encoding_name: str = "Tile") -> str:
    """
    >>> descriptor_name("MakeADramTileDistribution"), descriptor_name("KTile")
    ('MakeALdsBlockDescriptor', 'MakeKLdsBlockDescriptor')
    >>> descriptor_name("LdsTile"), descriptor_name("MakeALdsStoreDistribution")
    ('MakeLdsBlockDescriptor', 'MakeAStoreLdsBlockDescriptor')
    """
    stem = re.sub(r"(Lds|LDS)(Block)?(Desc(riptor)?)?(?![a-z])", "", alias_for(encoding_name))
    stem = re.sub(r"(Dram)?(Tile)?(Encoding)?$|\W", "", stem, flags=re.ASCII)
    return f"Make{stem}LdsBlockDescriptor"


class TileLengths(NamedTuple):
    """C++ for a tile's lengths, with which a descriptor follows the parameters of a template."""

    head: str  # `template <...>`, if the function needs one
    formulas: tuple[str, ...]  # by X dim
    preamble: str = ""

    @staticmethod
    def taken_from(made: str, rank: int, head: str) -> "TileLengths":
        """`made` is C++ for a distribution or a descriptor of the same tile."""
        formulas = tuple(f"tile[{spell_number(x)}]" for x in range(rank))
        return TileLengths(head, formulas, f"constexpr auto tile =\n    {made}.get_lengths();\n")


def export_lds_descriptor(
    buffer: LdsBuffer, name: str = "MakeLdsBlockDescriptor", lengths: TileLengths | None = None
) -> str:
    """C++ for a function that makes the buffer's descriptor.

    It compiles in CK's namespace or in a policy. Without `lengths`, all lengths are literals.
    """
    tile = f"{shape(buffer.tile).replace('×', 'x')} {buffer.dtype.name}"
    remark = f"{tile} in {size(buffer.n_bytes)} of LDS: {buffer.summary}."
    head, body = f"CK_TILE_HOST_DEVICE static constexpr auto\n{name}()", ""
    stored: list[Length] = [*buffer.stored_lengths]
    if lengths:
        remark += " Other lengths give a valid buffer too, but it may have conflicts."
        head = f"{lengths.head}\n{head}".lstrip()
        names = (
            ["kRows", "kColumns"] if len(stored) == 2 else [f"kDim{x}" for x in range(len(stored))]
        )
        named = {
            formula
            if re.fullmatch(r"[A-Za-z_]\w*", formula) and lengths.formulas.count(formula) == 1
            else name: formula
            for name, formula in zip(names, lengths.formulas, strict=True)
        }
        stored = [list(named)[x] for x in buffer.stored]
        body = lengths.preamble + _constants({n: f for n, f in named.items() if n != f})
    if buffer.strides:
        body += _strided(buffer, stored)
    elif isinstance(buffer.scheme, Padding):
        body += _padded(buffer, buffer.scheme, stored)
    else:
        assert buffer.scheme is not None
        body += _swizzled(buffer, buffer.scheme, stored)
    return f"{as_comment(remark)}{head}\n{{\n{indent(body, '    ')}}}\n"


def _strided(buffer: LdsBuffer, lengths: list[Length]) -> str:
    stored, scheme = buffer.stored, buffer.scheme
    packed = packed_strides(buffer.stored_lengths)
    strides: list[Length] = [1]
    for dim in reversed(range(1, len(stored))):
        stride = _product([lengths[dim], strides[0]])
        if isinstance(scheme, Padding) and packed[dim - 1] == scheme.run != packed[dim]:
            stride = stride + scheme.gap if isinstance(stride, int) else f"{stride} + {scheme.gap}"
        strides.insert(0, stride)
    naive = _naive(buffer, lengths, strides)
    if stored == sorted(stored):
        return f"return {naive}"
    passes = [f"make_pass_through_transform({spell_number(length)})" for length in lengths]
    turned = _transform("stored", passes, [[x] for x in sorted(stored)], [[x] for x in stored])
    return f"constexpr auto stored = {naive}return {turned}"


def _padded(buffer: LdsBuffer, padding: Padding, tile: list[Length]) -> str:
    return (
        _in_runs(tile, padding.run, {"kRun": padding.run, "kGap": padding.gap})
        + f"constexpr auto padded = {_naive(buffer, ['kRuns', 'kRun'], ['kRun + kGap', 1])}"
        + _as_tile(buffer, "padded", ["kRuns", "kRun"], tile)
    )


def _swizzled(buffer: LdsBuffer, swizzle: XorSwizzle, tile: list[Length]) -> str:
    groups = swizzle.run // (swizzle.packs * swizzle.pack)
    lengths = ["kRuns", "kGroups", "kPacks", "kPack"]
    strides = ["kGroups * kPacks * kPack", "kPacks * kPack", "kPack", "1"]
    transforms = [
        f"make_xor_transform({spell_numbers(['kRuns', 'kPacks'])})",
        *(f"make_pass_through_transform({spell_number(name)})" for name in ("kGroups", "kPack")),
    ]
    places = [[0, 2], [1], [3]]
    return (
        _in_runs(
            tile, swizzle.run, {"kGroups": groups, "kPacks": swizzle.packs, "kPack": swizzle.pack}
        )
        + f"constexpr auto stored = {_naive(buffer, lengths, strides)}"
        + f"constexpr auto swizzled = {_transform('stored', transforms, places, places)}"
        + _as_tile(buffer, "swizzled", lengths, tile)
    )


def _in_runs(tile: list[Length], run: int, others: Mapping[str, Length]) -> str:
    """The constants of a buffer that cuts the tile into runs of this many elements."""
    total = _product(tile)
    if isinstance(total, int):
        return _constants({"kRuns": total // run, **others}) + "\n"
    check = f'static_assert({total} % {run} == 0, "whole runs");\n\n'
    return _constants({"kRuns": f"{total} / {run}", **others}) + check


def _product(factors: list[Length]) -> Length:
    if all(isinstance(each, int) for each in factors):
        return prod(map(int, factors))
    return " * ".join(
        f"({each})" if "+" in str(each) else str(each) for each in factors if each != 1
    )


def _as_tile(buffer: LdsBuffer, name: str, lengths: list[str], tile: list[Length]) -> str:
    merge = f"make_merge_transform_v3_division_mod(\n{'':8}{spell_numbers(lengths)})"
    unmerge = f"make_unmerge_transform({spell_numbers(tile)})"
    return (
        f"constexpr auto flat = {_transform(name, [merge], [range(len(lengths))], [[0]])}"
        f"return {_transform('flat', [unmerge], [[0]], [buffer.stored])}"
    )


def _constants(values: Mapping[str, Length]) -> str:
    width = max(map(len, values), default=0)
    return "".join(f"constexpr index_t {n:<{width}} = {v};\n" for n, v in values.items())


def _naive(buffer: LdsBuffer, lengths: Iterable[object], strides: Iterable[object]) -> str:
    guarantees = f"{spell_number(buffer.vector_length)}, {spell_number(1)}"
    return _call(
        "make_naive_tensor_descriptor", spell_numbers(lengths), spell_numbers(strides), guarantees
    )


def _transform(
    descriptor: str,
    transforms: list[str],
    lower: Sequence[Iterable[int]],
    upper: Sequence[Iterable[int]],
) -> str:
    listed = make_tuple(transforms, joint=f",\n{'':15}")
    return _call(
        "transform_tensor_descriptor", descriptor, listed, spell_dims(lower), spell_dims(upper)
    )


def _call(function: str, *arguments: str) -> str:
    return f"{function}(\n    " + ",\n    ".join(arguments) + ");\n"
