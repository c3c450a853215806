"""An encoding as C++: an alias, or two functions that make its distribution and its window."""

import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent, wrap

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import memory_order
from cktile_engine.tile.encoding import FIELD_TITLES, DimId, Encoding, sourced
from cktile_engine.tile.validation import structural_errors
from cktile_engine.wording import count, shape

_COMMENT_WIDTH = 56
DEFAULT_ALIAS = "Encoding"
EDITOR_COLUMNS = 55
_INDENT = "    "


def export_ck(encoding: Encoding, alias: str = DEFAULT_ALIAS, *, numbers: bool = False) -> str:
    """
    >>> print(export_ck(Encoding([], [[64, 4]], [[1]], [[0]], [1], [1]), "Row"), end="")
    // Tile 256: 1 wave of 64 lanes, 4 elements per thread.
    using Row = tile_distribution_encoding<
        sequence<>,             // R lengths
        tuple<sequence<64, 4>>, // H lengths
        tuple<sequence<1>>,     // P major
        tuple<sequence<0>>,     // P minor
        sequence<1>,            // Y major
        sequence<1>>;           // Y minor
    """
    names = {} if numbers else dim_names(encoding)
    if not re.fullmatch(r"[A-Za-z_]\w*", alias) or alias in names.values():
        alias = DEFAULT_ALIAS
    lines = declare_lengths(encoding, names) + ([""] if names else [])
    text = "".join(f"{line}\n" for line in lines) + spell_alias(encoding, alias, names, titled=True)
    if encoding.is_wave_level and not encoding.has_lane_dim:
        call = f"make_static_tile_distribution({alias}{{}}, bool_constant<true>{{}})"
        text += f"constexpr auto k{alias}ByWaves =\n{_INDENT}{call};\n"
    return text


def declare_lengths(encoding: Encoding, names: Mapping[DimId, str]) -> list[str]:
    """A line on the tile, and a constant for each name."""
    lines, roles = [], {}
    if not structural_errors(encoding):
        lanes, each = f" of {count(encoding.num_lanes, 'lane')}", "thread"
        if encoding.is_wave_level and not encoding.has_lane_dim:
            lanes, each = "", "wave"
        lines.append(
            f"// Tile {shape(encoding.x_lengths).replace('×', 'x')}: "
            f"{count(encoding.num_waves, 'wave')}{lanes}, "
            f"{count(encoding.thread_buffer_size, 'element')} per {each}."
        )
        roles = {name: encoding.dims[dim].role.value for dim, name in names.items()}
    constants = {name: encoding.length_of(dim) for dim, name in names.items()}
    width = max(map(len, constants), default=0)
    return lines + _commented(
        (f"constexpr index_t {name:<{width}} = {value};", roles.get(name, ""))
        for name, value in constants.items()
    )


def spell_alias(
    encoding: Encoding,
    alias: str,
    lengths: Mapping[DimId, str],
    *,
    titled: bool = False,
    wraps: bool = False,
) -> str:
    """`lengths` has the text for some of the R and H dims; the others are numbers."""
    rs, *hs = (
        spell_sequence(lengths.get(DimId(major, minor), length) for minor, length in enumerate(row))
        for major, row in enumerate(encoding.rhs)
    )
    ps = (_tuple(map(spell_sequence, each)) for each in (encoding.ps_major, encoding.ps_minor))
    ys = map(spell_sequence, (encoding.ys_major, encoding.ys_minor))
    return spell_arguments(alias, [rs, _tuple(hs), *ps, *ys], titled=titled, wraps=wraps)


def spell_arguments(
    alias: str, arguments: Sequence[str], *, titled: bool = False, wraps: bool = False
) -> str:
    """The encoding's template arguments. With `wraps`, a wide tuple gets one line per sequence."""
    texts = [*(f"{each}," for each in arguments[:-1]), f"{arguments[-1]}>;"]
    lines = (f"    {_wrapped(each) if wraps else each}" for each in texts)
    rows = _commented(zip(lines, (title * titled for title in FIELD_TITLES), strict=True))
    return "\n".join([f"using {alias} = tile_distribution_encoding<", *rows, ""])


def alias_for(name: str) -> str:
    """Derive a type alias from the name of the function or variable that holds an encoding.

    >>> alias_for("ATile"), alias_for("MakeADramTileDistribution"), alias_for("a_block")
    ('ATile', 'ADramTileEncoding', 'ABlock')
    """
    camel = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    return re.sub(r"^Make(?=[A-Z])(.*?)(Distribution)?(Encod(e|ing))?$", r"\1Encoding", camel)


def dim_names(encoding: Encoding) -> dict[DimId, str]:
    """The dim names that can be declared as constants. A name with two values keeps the first."""
    names: dict[DimId, str] = {}
    constants: dict[str, int] = {}
    for major, lengths in enumerate(encoding.rhs):
        for minor, length in enumerate(lengths):
            name = sourced(length).name
            # A macro's name could not be declared again where that macro is defined.
            is_usable = name and name != "warpSize" and not (name.isupper() and "_" in name)
            if name and is_usable and constants.setdefault(name, int(length)) == length:
                names[DimId(major, minor)] = name
    return names


def _commented(rows: Iterable[tuple[str, str]]) -> list[str]:
    rows = list(rows)
    width = max((len(code) for code, _ in rows), default=0)
    return [f"{code:<{width}} // {comment}" if comment else code for code, comment in rows]


def _wrapped(argument: str) -> str:
    fits = len(f"    {argument}") <= EDITOR_COLUMNS
    return argument if fits else argument.replace(", sequence<", f",\n{'':10}sequence<")


def spell_sequence(items: Iterable[object]) -> str:
    return f"sequence<{', '.join(map(str, items))}>"


def _tuple(items: Iterable[str]) -> str:
    return f"tuple<{', '.join(items)}>"


def as_comment(text: str) -> str:
    return "".join(f"// {line}\n" for line in wrap(text, _COMMENT_WIDTH, break_long_words=False))


def export_function(layout: Layout, stem: str = "Tile", *, numbers: bool = False) -> str:
    """`stem` goes between `Make` and `Distribution` or `Window`."""
    return "\n".join(spell_functions(layout, stem, numbers=numbers))


def spell_functions(
    layout: Layout, stem: str = "Tile", *, numbers: bool = False
) -> tuple[str, str]:
    """The distribution's function, and the window's, which calls it."""
    if layout.settings.linear_dims:
        raise InputError("the export makes a plain window, and cannot make a linear one")
    if layout.swizzle:
        raise InputError("the export makes a plain view; --format kernel writes the swizzled one")
    stem = stem.removesuffix("Encoding").removesuffix("Tile") + "Tile"
    distribution = function_of(
        f"CK_TILE_HOST_DEVICE static constexpr auto Make{stem}Distribution()",
        _distribution_lines(layout, numbers),
    )
    window = function_of(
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
        f"const auto lengths = {make_tuple(f'number<{length}>{{}}' for length in tile)};",
        "const auto stored  = make_naive_tensor_view<address_space_enum::global>(",
        f"{_INDENT}data, {make_tuple(lengths)}, {make_tuple(tensor.strides[x] for x in stored)}, "
        f"number<{tensor.vector_length}>{{}}, number<{tensor.vector_stride}>{{}});",
    ]
    view = "stored"
    if stored != sorted(stored):
        view = "turned"
        passes = (f"make_pass_through_transform({length})" for length in lengths)
        lines += [
            "const auto turned = transform_tensor_view(",
            f"{_INDENT}stored,",
            f"{_INDENT}{make_tuple(passes)},",
            f"{_INDENT}{make_tuple(f'sequence<{x}>{{}}' for x in sorted(stored))},",
            f"{_INDENT}{make_tuple(f'sequence<{x}>{{}}' for x in stored)});",
        ]
    if tensor.pad:
        flags = ", ".join("1" * len(tile))
        lines.append(
            f"const auto padded = pad_tensor_view({view}, lengths, sequence<{flags}>{{}});"
        )
        view = "padded"
    origin = ", ".join(map(str, tensor.origin))
    return [*lines, f"return make_tile_window({view}, lengths, {{{origin}}}, {distribution});"]


def function_of(head: str, lines: list[str]) -> str:
    body = indent("\n".join(lines), _INDENT, lambda line: line[0] not in "#\n")
    return f"{head}\n{{\n{body}\n}}\n"


def make_tuple(items: Iterable[object], joint: str = ", ") -> str:
    return f"make_tuple({joint.join(map(str, items))})"


def spell_number(value: object) -> str:
    return f"number<{value}>{{}}"


def spell_numbers(values: Iterable[object]) -> str:
    return make_tuple(map(spell_number, values))


def spell_dims(groups: Iterable[Iterable[int]]) -> str:
    """The lower or upper dims of a descriptor's transforms."""
    return make_tuple(f"{spell_sequence(dims)}{{}}" for dims in groups)
