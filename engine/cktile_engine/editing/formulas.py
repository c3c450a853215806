"""A new encoding as a CK author writes it: a few chosen lengths, and the others derived."""

from collections.abc import Mapping, Sequence

from cktile_engine.codegen.encoding import spell_alias
from cktile_engine.tile.encoding import DimId, Encoding

WAVE_SIZE = "get_warp_size()"


def write_with_formulas(
    encoding: Encoding, axes: Sequence[str], along: int, remark: str
) -> tuple[str, dict[str, str | int | bool]]:
    """The source and its parameters. `along` is the X dim whose last H is the vector."""
    names = {dim: dim_name(dim, axes) for dim in encoding.dims}
    lengths = derive_lengths(encoding, names, along, [f"k{axis}" for axis in axes], "kThreads")
    names = {dim: names[dim] for dim in lengths}  # an unused R stays a number
    lines = [f"// {line}" for line in remark.splitlines()]
    lines += (f"constexpr index_t {names[dim]} = {value};" for dim, value in lengths.items())
    source = "\n".join([*lines, "", spell_alias(encoding, "Tile", names, wraps=True)])
    parameters: dict[str, str | int | bool] = {
        f"k{axis}": length for axis, length in zip(axes, encoding.x_lengths, strict=True)
    }
    if "kThreads" in source:
        parameters["kThreads"] = encoding.num_threads
    return source, parameters


def derive_lengths(
    encoding: Encoding, names: Mapping[DimId, str], along: int, tile: Sequence[str], block: str
) -> dict[DimId, str]:
    """Each dim's value, given C++ for the tile's lengths and the block's threads.

    Lengths are settled from the vector through the lanes and waves to the repeats. The last of an
    X takes what is left of the tile, and otherwise the last of a P what is left of the threads.
    """
    vector = DimId(along + 1, len(encoding.hs[along]) - 1)
    threads = [dim for parts in encoding.ps for dim in parts][::-1]
    idle = [dim for dim in encoding.dims if dim.major]
    order = list(dict.fromkeys([vector, *threads, *encoding.ys, *idle]))
    totals = [(whole, [dim for dim in order if dim.major == x + 1]) for x, whole in enumerate(tile)]
    owners = zip((WAVE_SIZE, f"{block} / {WAVE_SIZE}"), reversed(encoding.ps), strict=False)
    totals += [(total, list(reversed(parts))) for total, parts in owners]
    formulas: dict[DimId, str] = {}
    for total, (*others, last) in totals:
        divisor = " * ".join(names[dim] for dim in reversed(others))
        divisor = f"({divisor})" if len(others) > 1 else divisor
        formulas.setdefault(last, f"{total} / {divisor}" if others else total)
    return {dim: formulas.get(dim, str(encoding.length_of(dim))) for dim in order}


def axis_names(rank: int) -> list[str]:
    return [*"BMN"[-rank:]] if rank <= 3 else [f"X{x}" for x in range(rank)]


def dim_name(dim: DimId, axes: Sequence[str]) -> str:
    axis = axes[dim.major - 1] if dim.major else "R"
    return f"{axis}h{dim.minor}" if axis[-1].isdigit() else f"{axis}{dim.minor}"
