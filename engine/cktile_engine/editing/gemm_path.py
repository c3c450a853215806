"""A whole GEMM as a data path: A and B through LDS into the multiply, and the epilogue back out."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.catalogue.warp_gemms import WarpGemm
from cktile_engine.cpp.parameters import TILE_DTYPE, read_warp_gemm
from cktile_engine.document import Choice, Document, StageSettings, StageSpec, resolve_path
from cktile_engine.document.model import Values
from cktile_engine.document.stages import with_source
from cktile_engine.editing import path_texts as texts
from cktile_engine.editing.gemm_operands import (
    Route,
    Stages,
    TensorOrder,
    transposed_run,
    warp_encoding,
    with_operand,
    with_scales,
)
from cktile_engine.editing.path_texts import WaveGrid
from cktile_engine.findings import InputError, Severity
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Settings
from cktile_engine.path.multiply import instruction_of
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import one_of, shape


def gemm_path(
    tile: Sequence[int],
    waves: Sequence[int],
    warp_gemm: str,
    target: str = "gfx942",
    dtype: str | None = None,
    raking: Raking | str = Raking.WARP,
    *,
    orders: Sequence[TensorOrder | str] = (TensorOrder.ROW_MAJOR, TensorOrder.COLUMN_MAJOR),
    direct: bool = False,
    scales: bool | None = None,
    epilogue: bool = True,
) -> Document:
    """Build a GEMM's data path.

    `tile` is M, N and K, and `waves` are along M and N. `dtype` defaults to the warp GEMM's.

    `orders` are those of the tensors A and B. `direct` loads go straight to LDS. By default there
    are `scales` if a type is narrower than 8 bits. Without an `epilogue`, the accumulator is stored
    as it is, and not by rows through LDS.

    >>> document = gemm_path((128, 128, 32), (2, 2), "WarpGemmMfmaF16F16F32M32N32K16")
    >>> resolve_path(document).path.verdict.value, document.parameters["kK"]
    ('same', 32)
    """
    if (len(tile), len(waves)) != (3, 2) or min(*tile, *waves) < 1:
        raise InputError("a GEMM needs a tile M × N × K and waves M × N, all of at least 1")
    if (raking := one_of(Raking, raking)) is Raking.BLOCK:
        raise InputError("the loads of a GEMM path are warp-raked or thread-raked")
    if dtype and warp_gemm.endswith("f8f6f4"):
        warp_gemm += "<{0}, {0}>".format(get_dtype(dtype).ck_names[0])
    gemm = read_warp_gemm(warp_gemm, get_target(target), get_dtype(dtype or Settings().dtype))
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
            each = (
                f"each of the {count} waves along it takes" if count > 1 else "the warp GEMM takes"
            )
            raise InputError(
                f"{letter} = {length} is not a multiple of {count * side}: {each} {side}"
            )
    grid = WaveGrid()
    parameters: Values = dict(zip(("kM", "kN", "kK", *grid.waves), (*tile, *waves), strict=True))
    document = Document(
        "",
        parameters | {grid.gemm: warp_gemm, "DataType": TILE_DTYPE},
        Settings(of_a, target),
        title=f"GEMM {shape(tile)}",
    )
    instruction = instruction_of(gemm, target)
    is_narrow = any(get_dtype(each).bits < 8 for each in (of_a, of_b))
    scales = is_narrow if scales is None else scales
    if scales and not (instruction and instruction.has_scales):
        raise InputError(
            f"{warp_gemm} takes no scales on {target}; only the f8f6f4 instructions do"
        )
    stages, inputs = list[StageSpec](), list[str]()
    for which, rows, order, kind in zip("AB", ("kM", "kN"), orders, (of_a, of_b), strict=True):
        is_along_k, warp = _route(which, gemm, target, one_of(TensorOrder, order))
        route = Route(raking, is_along_k, direct, warp)
        document, branch = with_operand(document, which, which, (rows, "kK"), grid, route, kind)
        stages, inputs = [*stages, *branch], [*inputs, branch[-1].name]
    for which, rows in zip("AB", ("kM", "kN"), strict=True) if scales else ():
        assert instruction
        document, load = with_scales(
            document, f"{which} scale", which, (rows, "kK"), grid, instruction
        )
        stages, inputs = [*stages, load], [*inputs, load.name]
    document, of_c = with_source(document, texts.accumulator("kM", "kN", grid), "C")
    product = StageSpec(
        "multiply", StageRole.MULTIPLY, tuple(inputs), of_c, Choice("CTile"), warp_gemm=grid.gemm
    )
    as_it_is = StageSettings(gemm.types[2])
    ending: Stages = (
        StageSpec("C store", StageRole.GLOBAL_STORE, (product.name,), settings=as_it_is),
    )
    if epilogue:
        document, of_epilogue = with_source(document, texts.epilogue(grid, raking), "epilogue")
        cut, *rest = epilogue_stages("C", product.name, of_epilogue)
        ending = replace(cut, settings=StageSettings("bf16")) if is_narrow else cut, *rest
    document = replace(document, stages=(*stages, product, *ending))
    _require_sound(document)
    return document


def _route(
    which: str, gemm: WarpGemm, target: str, order: TensorOrder
) -> tuple[bool, Encoding | None]:
    """Whether the tensor is contiguous along K, and the operand's encoding if it needs its own."""
    dtype, is_along_k = gemm.types["AB".index(which)], order.is_along_k(which)
    vector = 0 if is_along_k else transposed_run(target, get_dtype(dtype))
    # Only the instruction's own order of k is also right with scales, or with a narrower partner.
    if (instruction := instruction_of(gemm, target)) and instruction.has_scales:
        return is_along_k, warp_encoding(gemm, instruction.for_type(dtype).k_runs, vector)
    k_runs = 1 if gemm.b_accesses else gemm.accesses
    return is_along_k, warp_encoding(gemm, k_runs, vector) if vector else None


def epilogue_stages(tile: str, multiply: str, source: str) -> tuple[StageSpec, ...]:
    """The stages for a text that contains `path_texts.epilogue`. Their names start with `tile`."""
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
