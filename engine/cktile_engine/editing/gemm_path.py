"""A whole GEMM as a data path: A and B through LDS into the multiply, and the epilogue back out."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.cpp.parameters import TILE_DTYPE, read_warp_gemm
from cktile_engine.document import Choice, Document, StageSettings, StageSpec, resolve_path
from cktile_engine.document.model import MAIN_SOURCE, Values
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
        operand_text("A", "kM", "kK", grid, raking),
        parameters | {grid.gemm: warp_gemm, "DataType": TILE_DTYPE},
        Settings(of_a, target),
        title=f"GEMM {shape(tile)}",
        sources={
            "B": operand_text("B", "kN", "kK", grid, raking),
            "C": texts.joined(
                texts.accumulator("kM", "kN", grid), texts.epilogue(grid, raking, has_runs=True)
            ),
        },
        stages=(
            *operand_stages("A", "A", MAIN_SOURCE),
            *operand_stages("B", "B", "B", None if of_b == of_a else of_b),
            StageSpec(
                "multiply",
                StageRole.MULTIPLY,
                ("A read", "B read"),
                "C",
                Choice("CTile"),
                warp_gemm=grid.gemm,
            ),
            *epilogue_stages("C", "multiply", "C"),
        ),
    )
    _require_sound(document)
    return document


def operand_text(
    which: str, rows: str, k: str, grid: WaveGrid, raking: Raking = Raking.WARP
) -> str:
    axes = Axis("MN"["AB".index(which)], rows), Axis("K", k)
    return texts.joined(
        texts.coalesced(f"{which}Load", *axes, grid.num_waves, raking),
        texts.swizzled_buffer(f"Make{which}Lds", *axes),
        texts.operand(which, rows, k, grid),
    )


def operand_stages(
    which: str, tile: str, source: str, dtype: str | None = None
) -> tuple[StageSpec, ...]:
    """For an `operand_text`. Their names start with `tile`."""
    load, write, read = (f"{tile} {step}" for step in ("load", "write", "read"))
    first = StageSpec(load, StageRole.GLOBAL_LOAD, (), source, Choice(f"{which}Load"))
    return (
        replace(first, settings=StageSettings(dtype=dtype)) if dtype else first,
        StageSpec(write, StageRole.LDS_WRITE, (load,), lds=Choice(f"Make{which}Lds")),
        StageSpec(read, StageRole.LDS_READ, (write,), source, Choice(f"{which}Read")),
    )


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
