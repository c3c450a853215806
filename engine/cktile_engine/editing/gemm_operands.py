"""The stages that bring an operand of a GEMM, or its scales, from the tensor to the multiply.

The instruction wants each lane to hold a run along K. If the tensor is contiguous along K, the tile
goes through LDS as it is. If not, it is turned on the way: by the transposing read where the target
has one, and elsewhere by a write whose vectors run down the tile.
"""

from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine.catalogue.matrix_instructions import Instruction, Matrix
from cktile_engine.catalogue.patterns import Raking
from cktile_engine.catalogue.warp_gemms import WarpGemm
from cktile_engine.document import Choice, Document, StageSettings, StageSpec
from cktile_engine.document.stages import with_source
from cktile_engine.editing import path_texts as texts
from cktile_engine.editing.path_texts import Axis, WaveGrid
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DataType, get_dtype
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, get_target
from cktile_engine.hardware.transposing_reads import TRANSPOSING_READS, transposing_read_of
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.algebra import from_roles
from cktile_engine.tile.encoding import Encoding

Stages = tuple[StageSpec, ...]


class TensorOrder(StrEnum):
    """The storage order of A as M × K or B as K × N, as in CK's tensor layouts."""

    ROW_MAJOR = "row"
    COLUMN_MAJOR = "column"

    def is_along_k(self, which: str) -> bool:
        return (self is TensorOrder.ROW_MAJOR) == (which == "A")


class Route(NamedTuple):
    raking: Raking = Raking.WARP
    is_along_k: bool = True  # whether the tensor is contiguous along K
    is_direct: bool = False
    warp: Encoding | None = None  # in place of the warp GEMM's own encoding of the operand


def with_operand(
    document: Document,
    which: str,
    tile: str,
    lengths: tuple[str, str],
    grid: WaveGrid,
    route: Route = Route(),  # noqa: B008 (a tuple)
    dtype: str | None = None,
) -> tuple[Document, Stages]:
    """The document with the texts of operand `which`, and stages whose names start with `tile`.

    Each stage has a text of its own, so that a keystroke in one leaves the others read.
    """
    target, kind = get_target(document.settings.target), get_dtype(dtype or document.settings.dtype)
    is_transposing = not route.is_along_k and transposed_run(target.name, kind) > 0
    is_written_across = not (route.is_along_k or is_transposing)
    if is_written_across and (route.is_direct or kind.packed_size > 1):
        why = "a direct-to-LDS load" if route.is_direct else f"a write of {kind.name}"
        raise InputError(
            f"{which} is not contiguous along K. {target.name} has no transposing read of "
            f"{kind.name}, and {why} cannot transpose the tile either"
        )
    axes = Axis("MN"["AB".index(which)], lengths[0]), Axis("K", lengths[1])
    rows, columns = axes if route.is_along_k else axes[::-1]
    raking = (
        Raking.THREAD if is_written_across else Raking.WARP if route.is_direct else route.raking
    )
    widest = max(target.direct_to_lds_bytes, default=4) if route.is_direct else WIDEST_ACCESS_BYTES
    names = [f"{tile} {step}" for step in ("load", "write", "read")]
    text = texts.coalesced(
        f"{which}Load", rows, columns, grid.num_waves, raking, widest, kind.packed_size > 1
    )
    buffer = f"Make{which}Lds"
    if route.is_direct:
        text = texts.joined(text, texts.wave_blocks(buffer, rows, columns))
    document, of_load = with_source(
        document if document.source else replace(document, source=text), text, names[0]
    )
    own = StageSettings(dtype=None if dtype == document.settings.dtype else dtype)
    load = StageSpec(
        names[0], StageRole.GLOBAL_LOAD, (), of_load, Choice(f"{which}Load"), settings=own
    )
    way_in = [load, StageSpec(names[1], StageRole.LDS_WRITE, (load.name,))]
    way_in = (
        [replace(load, role=StageRole.DIRECT_TO_LDS, lds=Choice(buffer), lds_source=of_load)]
        if route.is_direct
        else way_in
    )
    read = StageSpec(names[2], StageRole.LDS_READ, (way_in[-1].name,))
    if kind.size != 12 and not route.is_direct:
        text = texts.swizzled_buffer(
            buffer, *(axes if is_written_across else (rows, columns)), kind.packed_size > 1
        )
        view = f"Make{which}LdsByK" if is_written_across else buffer
        text = (
            texts.joined(text, texts.transposed_view(view, f"{buffer}()"))
            if is_written_across
            else text
        )
        document, source = with_source(document, text, f"{tile} LDS")
        way_in[-1] = replace(way_in[-1], lds=Choice(view), lds_source=source)
        read = replace(read, lds=Choice(buffer), lds_source=source) if is_written_across else read
    text, alias = texts.operand(which, *lengths, grid, route.warp), f"{which}Read"
    if is_transposing:
        text, alias = texts.joined(text, texts.transposing_window("Window", alias)), "Window"
        read = replace(read, role=StageRole.TRANSPOSING_READ)
    document, of_read = with_source(document, text, read.name)
    return document, (*way_in, replace(read, source=of_read, encoding=Choice(alias)))


def with_scales(
    document: Document,
    name: str,
    which: str,
    lengths: tuple[str, str],
    grid: WaveGrid,
    instruction: Instruction,
) -> tuple[Document, StageSpec]:
    """Add a load of scales. They are few, so each lane loads its own directly from the tensor."""
    (warp,) = instruction.scales.encodings(Matrix.A)
    text = texts.operand(which, *lengths, grid, warp, "Scale")
    document, source = with_source(document, text, name)
    choice, settings = Choice(f"{which}Scale"), StageSettings("e8m0")
    return document, StageSpec(name, StageRole.GLOBAL_LOAD, (), source, choice, settings=settings)


def transposed_run(target: str, dtype: DataType) -> int:
    """The elements that the target's transposing read gives a lane, or 0 if it has none."""
    with suppress(InputError):
        return transposing_read_of(target, dtype).run * (target in TRANSPOSING_READS)
    return 0


def warp_encoding(gemm: WarpGemm, k_runs: int, vector: int) -> Encoding:
    """An operand whose lanes take turns along K `k_runs` times, and whose last Y is `vector`."""
    run = gemm.k // (gemm.k_lanes * k_runs)
    if gemm.swizzle or gemm.m != gemm.n or run % (vector := vector or run):
        raise InputError("the operands of this warp GEMM cannot come from a transposing read")
    lengths = {
        "row": gemm.side,
        "turn": k_runs,
        "lane": gemm.k_lanes,
        "piece": run // vector,
        "k": vector,
    }
    ks = [name for name in ("turn", "lane", "piece", "k") if lengths[name] > 1]
    return from_roles(lengths, [[], ["row"], ks], [["lane", "row"]], [k for k in ks if k != "lane"])
