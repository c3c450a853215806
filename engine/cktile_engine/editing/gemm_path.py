"""A whole GEMM as a data path: A and B through LDS into the multiply, and the epilogue back out."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.cpp.parameters import TILE_DTYPE, read_warp_gemm
from cktile_engine.document import Choice, Document, StageSettings, StageSpec, resolve_path
from cktile_engine.document.model import Values
from cktile_engine.document.stages import with_source
from cktile_engine.editing import path_texts as texts
from cktile_engine.editing.path_texts import Axis, WaveGrid
from cktile_engine.findings import InputError, Severity
from cktile_engine.hardware.dtypes import DTYPES, get_dtype
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Settings
from cktile_engine.path.stage import StageRole
from cktile_engine.wording import listing, one_of, shape


def gemm_path(
    tile: Sequence[int],
    waves: Sequence[int],
    warp_gemm: str,
    target: str = "gfx942",
    dtype: str | None = None,
    raking: Raking | str = Raking.WARP,
) -> Document:
    """`tile` is M, N and K, and `waves` are along M and N. `dtype` is the warp GEMM's by default.

    >>> document = gemm_path((128, 128, 32), (2, 2), "WarpGemmMfmaF16F16F32M32N32K16")
    >>> resolve_path(document).path.verdict.value, document.parameters["kK"]
    ('same', 32)
    """
    if (len(tile), len(waves)) != (3, 2) or min(*tile, *waves) < 1:
        raise InputError("a GEMM needs a tile M × N × K and waves M × N, all of at least 1")
    if (raking := one_of(Raking, raking)) is Raking.BLOCK:
        raise InputError("the loads of a GEMM path are warp-raked or thread-raked")
    gemm = read_warp_gemm(warp_gemm, get_target(target), get_dtype(dtype or Settings().dtype))
    if unknown := set(gemm.types) - set(DTYPES):
        raise InputError(f"{warp_gemm} takes {listing(sorted(unknown))}, which no tile can have")
    if "Smfmac" in warp_gemm:
        raise InputError(f"{warp_gemm} takes a sparse A, and a GEMM path has a dense one")
    get_target(target).lanes_and_waves(waves[0] * waves[1] * gemm.c.num_lanes)
    of_a, of_b, _ = gemm.types
    if dtype and get_dtype(dtype).name != of_a:
        raise InputError(f"{warp_gemm} multiplies {of_a}, not {dtype}")
    for letter, length, count, side in zip(
        "MNK", tile, (*waves, 1), (gemm.m, gemm.n, gemm.k), strict=True
    ):
        if length % (count * side):
            each = f"each of the {count} waves along it takes" if count > 1 else "a step takes"
            raise InputError(f"{letter} = {length} is no multiple of {count * side}: {each} {side}")
    grid = WaveGrid()
    parameters: Values = dict(zip(("kM", "kN", "kK", *grid.waves), (*tile, *waves), strict=True))
    document = Document(
        _load_text("A", "kM", "kK", grid, raking),
        parameters | {grid.gemm: warp_gemm, "DataType": TILE_DTYPE},
        Settings(of_a, target),
        title=f"GEMM {shape(tile)}",
    )
    document, a = with_operand(document, "A", "A", ("kM", "kK"), grid, raking)
    document, b = with_operand(document, "B", "B", ("kN", "kK"), grid, raking, of_b)
    document, of_c = with_source(document, texts.accumulator("kM", "kN", grid), "C")
    document, of_epilogue = with_source(document, texts.epilogue(grid, raking), "epilogue")
    operands = a[-1].name, b[-1].name
    product = StageSpec(
        "multiply", StageRole.MULTIPLY, operands, of_c, Choice("CTile"), warp_gemm=grid.gemm
    )
    stages = *a, *b, product, *epilogue_stages("C", product.name, of_epilogue)
    document = replace(document, stages=stages)
    _require_sound(document)
    return document


def with_operand(
    document: Document,
    which: str,
    tile: str,
    lengths: tuple[str, str],
    grid: WaveGrid,
    raking: Raking = Raking.WARP,
    dtype: str | None = None,
) -> tuple[Document, tuple[StageSpec, ...]]:
    """The document with the texts of operand `which`, and stages whose names start with `tile`.

    Each stage has a text of its own, so that a keystroke in one leaves the others read.
    """
    load, write, read = (f"{tile} {step}" for step in ("load", "write", "read"))
    buffer = texts.swizzled_buffer(f"Make{which}Lds", *_axes(which, *lengths))
    document, of_load = with_source(document, _load_text(which, *lengths, grid, raking), load)
    document, of_buffer = with_source(document, buffer, f"{tile} LDS")
    document, of_read = with_source(document, texts.operand(which, *lengths, grid), read)
    own = StageSettings(dtype=None if dtype == document.settings.dtype else dtype)
    descriptor = Choice(f"Make{which}Lds")
    return document, (
        StageSpec(load, StageRole.GLOBAL_LOAD, (), of_load, Choice(f"{which}Load"), settings=own),
        StageSpec(write, StageRole.LDS_WRITE, (load,), lds=descriptor, lds_source=of_buffer),
        StageSpec(read, StageRole.LDS_READ, (write,), of_read, Choice(f"{which}Read")),
    )


def _axes(which: str, rows: str, k: str) -> tuple[Axis, Axis]:
    return Axis("MN"["AB".index(which)], rows), Axis("K", k)


def _load_text(which: str, rows: str, k: str, grid: WaveGrid, raking: Raking) -> str:
    return texts.coalesced(f"{which}Load", *_axes(which, rows, k), grid.num_waves, raking)


def epilogue_stages(tile: str, multiply: str, source: str) -> tuple[StageSpec, ...]:
    """For a text with `path_texts.epilogue`. Their names start with `tile`."""
    cut, write, read, store = (f"{tile} {step}" for step in ("slice", "write", "read", "store"))
    in_text = partial(StageSpec, source=source)
    return (
        in_text(cut, StageRole.REGISTERS, (multiply,), encoding=Choice("CSlice")),
        StageSpec(write, StageRole.LDS_WRITE, (cut,)),
        in_text(read, StageRole.LDS_READ, (write,), encoding=Choice("CRows")),
        StageSpec(store, StageRole.GLOBAL_STORE, (read,)),
    )


def _require_sound(document: Document) -> None:
    found = resolve_path(document)
    for stage in found.path:
        for finding in found.own_findings(stage.name):
            if finding.severity is Severity.ERROR or finding.code == "lds-too-large":
                why = ". ".join(filter(None, (finding.message, finding.fix))).rstrip(".")
                raise InputError(f"{stage.name} cannot work. {why}")
