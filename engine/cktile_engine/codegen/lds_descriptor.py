"""An LDS buffer as the C++ function that makes its descriptor."""

import re
from collections.abc import Iterable, Sequence
from math import prod
from textwrap import indent

from cktile_engine.access.lds_schemes import LdsBuffer, Padding, XorSwizzle
from cktile_engine.codegen.encoding import alias_for, as_comment, make_tuple
from cktile_engine.wording import shape, size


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
        make_tuple(f"sequence<{', '.join(map(str, dims))}>{{}}" for dims in side)
        for side in (lower, upper)
    )
    listed = make_tuple(transforms, joint=f",\n{'':15}")
    return _call("transform_tensor_descriptor", descriptor, listed, *sequences)


def _call(function: str, *arguments: str) -> str:
    return f"{function}(\n    " + ",\n    ".join(arguments) + ");\n"


def _numbers(values: Iterable[object]) -> str:
    return make_tuple(map(_number, values))


def _number(value: object) -> str:
    return f"number<{value}>{{}}"
