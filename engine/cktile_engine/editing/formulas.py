"""An encoding as a CK author writes it: a few chosen lengths, or the user's own, and formulas."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count

from cktile_engine.codegen.encoding import spell_alias
from cktile_engine.document import Resolution
from cktile_engine.document.model import parameter_text
from cktile_engine.editing.additions import Formulas
from cktile_engine.tile.encoding import Dim, DimId, Encoding, sourced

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


def adopted_formulas(resolution: Resolution, encoding: Encoding, along: int) -> Iterator[Formulas]:
    """Candidate formulas for the lengths, those that follow the source's names best first.

    The caller must read the C++ back to confirm one.
    """
    own, source = resolution.entry and resolution.entry.encoding, resolution.document.source
    if not own or own.x_lengths != encoding.x_lengths:
        return
    axes = _axes(own)
    stems = {dim: dim_name(dim, axes) for dim in encoding.dims}
    words = set(re.findall(r"\w+", source))
    endings = chain(("", "s"), (f"s{number}" for number in count(2)))
    ending = next(e for e in endings if words.isdisjoint(stem + e for stem in stems.values()))
    names = {dim: stem + ending for dim, stem in stems.items()}
    for *tile, threads in whole_lengths(resolution, encoding):
        lengths = derive_lengths(encoding, names, along, tile, threads)
        yield {dim: (names[dim], formula) for dim, formula in lengths.items()}


def whole_lengths(resolution: Resolution, encoding: Encoding) -> list[tuple[str, ...]]:
    """Ways to write this tile's lengths and then its block size in the source, the best first."""
    assert resolution.entry and resolution.entry.encoding
    own, source = resolution.entry.encoding, resolution.document.source
    axes = _axes(own)
    known = {n: v for n, v in _known(resolution).items() if n not in own.names.values()}

    def named(pattern: str, value: int) -> str | None:
        return next((n for n, v in known.items() if v == value and re.search(pattern, n)), None)

    numbers = [*map(str, (*encoding.x_lengths, encoding.num_threads))]
    products = [_product(source, own.h_dims(x)) for x in range(len(axes))]
    products.append(_product(source, (own.dims[dim] for parts in own.ps for dim in parts)))
    if own.num_threads != encoding.num_threads:
        products[-1] = numbers[-1]
    patterns = [rf"(^k?|::k?){axis}(PerBlock|PerTile|\d)?$" for axis in axes]
    wholes = map(named, [*patterns, r"(?i)block_?size|threads"], map(int, numbers))
    best = [whole or product for whole, product in zip(wholes, products, strict=True)]
    return list(dict.fromkeys(map(tuple, (best, products, numbers))))


def _axes(encoding: Encoding) -> list[str]:
    """The letter that each X's names start with, as M for M0, M1 and MLane."""
    names = ([name for n in row if (name := sourced(n).name)] for row in encoding.hs)
    starts = ({name.removeprefix("k")[:1] for name in row} for row in names)
    letters = [a for each in starts if len(each) == 1 for a in each if a.isupper() and a != "R"]
    return letters if len(set(letters)) == len(encoding.hs) else axis_names(len(encoding.hs))


def _known(resolution: Resolution) -> dict[str, int]:
    """The constants that the encoding used, the nearest first, and then its parameters."""
    document, entry = resolution.document, resolution.entry
    assert entry is not None
    known: dict[str, int] = {}
    for span in sorted(entry.constants, reverse=True):
        is_near = not entry.function or entry.function.start <= span.start
        name = re.search(r"(\w+)\s*=\s*$", document.source[max(span.start - 100, 0) : span.start])
        if is_near and span.start < entry.span.start and name:
            known.setdefault(name[1], entry.constants[span])
    for each in entry.parameters:
        if (text := parameter_text(document.parameters.get(each.key or "", ""))).isdecimal():
            known.setdefault(each.name, int(text))
    return known


def _product(source: str, dims: Iterable[Dim]) -> str:
    texts = [source[slice(*dim.span)] if dim.span else str(dim.length) for dim in dims]
    return " * ".join(t if re.fullmatch(r"[\w:]+", t) else f"({t})" for t in texts) or "1"
