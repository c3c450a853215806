"""Shuffle, embed, reduce, slice and transpose as a user asks for them, from typed text."""

from collections.abc import Sequence
from dataclasses import dataclass

from cktile_engine.findings import Finding, InputError, note
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.transposing_reads import TRANSPOSING_READS, transposing_read_of
from cktile_engine.layout import Settings
from cktile_engine.tile import algebra, transposing
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.slicing import TO_THE_END, TileSlice, slice_distribution_from_x
from cktile_engine.wording import count, listing, whole_number, whole_numbers


@dataclass(frozen=True)
class Transformed:
    encoding: Encoding
    suffix: str  # for the name of the result
    summary: str  # what was done, to follow the name of the original
    findings: tuple[Finding, ...] = ()  # where CK's own operation would differ
    slice: TileSlice | None = None


def shuffled(encoding: Encoding, order_text: str) -> Transformed:
    order = whole_numbers("the new order", order_text)
    if sorted(order) != list(range(len(encoding.ys))):
        raise InputError(f"the new order must name each Y from 0 to {len(encoding.ys) - 1} once")
    result = algebra.tile_distribution_encoding_shuffle(encoding, order)
    return Transformed(result, "Shuffled", f"with its Ys in the order {order_text.strip()}")


def reduced(encoding: Encoding, dims_text: str) -> Transformed:
    dims = whole_numbers("the dims to reduce", dims_text)
    result = algebra.reduce_dims(encoding, dims)
    if not result.hs:
        raise InputError("at least one X dim must be left")
    summary = f"reduced over {listing(f'X{x}' for x in dims)}"
    return Transformed(result, "Reduced", summary, algebra.check_reduce(encoding))


def embedded(outer: Encoding, inner: Encoding, summary: str) -> Transformed:
    result = algebra.make_embed_tile_distribution_encoding(outer, inner)
    return Transformed(result, "Embedded", summary)


def repeated(encoding: Encoding, repeats_text: str, waves_text: str) -> Transformed:
    """Embed the layout in the usual grid: along each X, register repeats outside the waves."""
    rank = len(encoding.hs)
    repeats, waves = (
        whole_numbers(what, text) if text.strip() else (1,) * rank
        for what, text in (("the repeats", repeats_text), ("the waves", waves_text))
    )
    if not len(repeats) == len(waves) == rank or min(*repeats, *waves) < 1:
        raise InputError(f"the repeats and the waves must each be {count(rank, 'positive number')}")
    majors, has_waves = range(1, rank + 1), max(waves) > 1
    if has_waves and len(encoding.ps) > 1:
        raise InputError("this layout already has waves, so it can only be repeated")
    grid = algebra.assemble(
        [[], *(pair[: 1 + has_waves] for pair in zip(repeats, waves, strict=True))],
        [[DimId(major, 1) for major in majors]] if has_waves else [],
        [DimId(major, 0) for major in majors],
    )
    over = f" over {_by(waves)} waves" if has_waves else ""
    return embedded(grid, encoding, f"repeated {_by(repeats)} times{over}")


def sliced(encoding: Encoding, ranges_text: str) -> Transformed:
    """`0:64, 32:` has one range per X dim. An end that is left out, or -1, is the tile's."""
    begins, ends = [], []
    for text in ranges_text.split(","):
        begin, colon, end = (part.strip() for part in text.partition(":"))
        if not colon:
            raise InputError(f"a range is BEGIN:END, not {text.strip()!r}")
        begins.append(whole_number("a range's begin", begin) if begin else 0)
        ends.append(whole_number("a range's end", end) if end else TO_THE_END)
    part = slice_distribution_from_x(encoding, begins, ends)
    stops = (begin + length for begin, length in zip(begins, part.encoding.x_lengths, strict=True))
    summary = f"sliced to [{ranges(begins, list(stops))}]"
    return Transformed(part.encoding, "Slice", summary, part.findings, part)


def transposed_by_load(encoding: Encoding, settings: Settings, *, is_window: bool) -> Transformed:
    """From a window to what `load_tile_transpose` delivers, or from that back to the window."""
    dtype = get_dtype(settings.dtype)
    read = transposing_read_of(settings.target, dtype)
    message = f"{settings.target} has no transposing read, so this is for gfx950"
    notes = (note("no-such-instruction", message),) * (settings.target not in TRANSPOSING_READS)
    if is_window:
        result = transposing.delivered_by_transposing_read(encoding, read)
        summary = f"as load_tile_transpose delivers it, for {dtype.name}"
        return Transformed(result, "Transposed", summary, notes)
    result = transposing.window_for_transposing_read(encoding, read)
    summary = f"comes from this window by load_tile_transpose, for {dtype.name}"
    return Transformed(result, "Window", summary, notes)


def refitted(misfit: transposing.Misfit) -> Transformed | None:
    """The closest encoding that CK's transposing-read traits accept."""
    summary = "with the last digits that CK's transposing read demands"
    return Transformed(misfit.nearest, "Refitted", summary) if misfit.nearest else None


def ranges(begins: Sequence[int], ends: Sequence[int]) -> str:
    return ", ".join(f"{begin}:{end}" for begin, end in zip(begins, ends, strict=True))


def _by(numbers: Sequence[int]) -> str:
    return " x ".join(map(str, numbers))
