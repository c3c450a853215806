"""A layout as two C++ functions: its distribution, and the view and window that go with it."""

from collections.abc import Iterable
from textwrap import indent

from cktile_engine.codegen.encoding import declare_lengths, dim_names, spell_alias
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import memory_order
from cktile_engine.tile.encoding import DimId

_INDENT = "    "


def export_function(layout: Layout, stem: str = "Tile", *, numbers: bool = False) -> str:
    """`stem` goes between `Make` and `Distribution` or `Window`."""
    return "\n".join(spell_functions(layout, stem, numbers=numbers))


def spell_functions(
    layout: Layout, stem: str = "Tile", *, numbers: bool = False
) -> tuple[str, str]:
    """The distribution's function, and the window's, which calls it."""
    if layout.settings.linear_dims:
        raise InputError("the export makes a plain window, and cannot make a linear one")
    stem = stem.removesuffix("Encoding").removesuffix("Tile") + "Tile"
    distribution = _function(
        f"CK_TILE_HOST_DEVICE static constexpr auto Make{stem}Distribution()",
        _distribution_lines(layout, numbers),
    )
    window = _function(
        f"CK_TILE_DEVICE static auto Make{stem}Window({layout.dtype.ck_names[0]}* data)",
        _window_lines(layout, f"Make{stem}Distribution()"),
    )
    return distribution, window


def _distribution_lines(layout: Layout, numbers: bool) -> list[str]:
    encoding = layout.encoding
    names = {} if numbers else dim_names(encoding)

    def product(dims: Iterable[DimId]) -> str:
        return " * ".join(names.get(dim, str(encoding.length_of(dim))) for dim in dims) or "1"

    lines = declare_lengths(encoding, names)
    for x, length in enumerate(encoding.x_lengths):
        factors = product(dim.id for dim in encoding.h_dims(x))
        lines.append(f'static_assert({factors} == {length}, "X{x} must match the window");')
    if encoding.ps and encoding.num_lanes == layout.target.wave_size:
        lines += [
            "#if defined(__HIP_DEVICE_COMPILE__) // on the host, CK's wave is always 64",
            f'static_assert({product(encoding.ps[-1])} == get_warp_size(), "one wave");',
            "#endif",
        ]
    alias = spell_alias(encoding, "TileEncoding", names, titled=True)
    return [
        *lines,
        "",
        *alias.splitlines(),
        "return make_static_tile_distribution(TileEncoding{});",
    ]


def _window_lines(layout: Layout, distribution: str) -> list[str]:
    tensor, tile = layout.tensor, layout.encoding.x_lengths
    stored = memory_order(len(tile), tensor.contiguous_dim)
    lengths = [tensor.lengths[x] for x in stored]
    lines = [
        f"const auto lengths = {_made(f'number<{length}>{{}}' for length in tile)};",
        "const auto stored  = make_naive_tensor_view<address_space_enum::global>(",
        f"{_INDENT}data, {_made(lengths)}, {_made(tensor.strides[x] for x in stored)}, "
        f"number<{tensor.vector_length}>{{}}, number<{tensor.vector_stride}>{{}});",
    ]
    view = "stored"
    if stored != sorted(stored):
        view = "turned"
        lines += [
            "const auto turned = transform_tensor_view(",
            f"{_INDENT}stored,",
            f"{_INDENT}{_made(f'make_pass_through_transform({length})' for length in lengths)},",
            f"{_INDENT}{_made(f'sequence<{x}>{{}}' for x in sorted(stored))},",
            f"{_INDENT}{_made(f'sequence<{x}>{{}}' for x in stored)});",
        ]
    if tensor.pad:
        flags = ", ".join("1" * len(tile))
        lines.append(
            f"const auto padded = pad_tensor_view({view}, lengths, sequence<{flags}>{{}});"
        )
        view = "padded"
    origin = ", ".join(map(str, tensor.origin))
    return [*lines, f"return make_tile_window({view}, lengths, {{{origin}}}, {distribution});"]


def _function(head: str, lines: list[str]) -> str:
    body = indent("\n".join(lines), _INDENT, lambda line: line[0] not in "#\n")
    return f"{head}\n{{\n{body}\n}}\n"


def _made(items: Iterable[object]) -> str:
    return f"make_tuple({', '.join(map(str, items))})"
