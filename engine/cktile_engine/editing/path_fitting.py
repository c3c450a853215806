"""What a new stage takes over from the path before it: lengths, waves and the warp GEMM."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine.analysis.matrix_operands import Fit, Plane, fit_of
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, WarpGemm
from cktile_engine.cpp.parameters import read_warp_gemm
from cktile_engine.document import Document, PathResolution, resolve_path
from cktile_engine.document.model import Values, parameter_text
from cktile_engine.editing.path_texts import WaveGrid
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, get_target
from cktile_engine.path.multiply import instruction_of
from cktile_engine.path.stage import Stage


class Waves(NamedTuple):
    """A `WaveGrid` in numbers."""

    counts: tuple[int, int]
    runs: tuple[int, int] = (1, 1)
    m_is_fastest: bool = False


def whole_stage(found: PathResolution, name: str) -> Stage:
    if (stage := found.path[name]).layout is None:
        raise InputError(f"{name} has no tile yet; its findings say why")
    return stage


def tile_formulas(found: PathResolution, name: str) -> list[str]:
    """Each length of the stage's tile as the parameter that it follows, or else as a number."""
    lengths = whole_stage(found, name).covered
    formulas = list(map(str, lengths))
    for key, value in found.document.parameters.items():
        for x in (x for x, length in enumerate(lengths) if str(length) == parameter_text(value)):
            if any(_length_with(found, name, x, key, n) == n for n in _neighbours(lengths[x])):
                formulas[x] = key
    return formulas


def _neighbours(length: int) -> list[int]:
    return [2 * length, length // 2]


def _length_with(found: PathResolution, name: str, x: int, key: str, value: int) -> int | None:
    changed = replace(found.document, parameters=found.document.parameters | {key: value})
    stage = resolve_path(changed, found.without_history()).path[name]
    return stage.covered[x] if stage.layout and x < len(stage.covered) else None


def block_waves(found: PathResolution, name: str) -> int:
    """The most waves in this stage or any before it, since a window may cover only one wave."""
    own = stage.held.encoding.num_waves if (stage := found.path[name]).layout else 1
    return max([own, *(block_waves(found, each.name) for each in found.path.sources(name))])


def waves_of(
    along_m: tuple[Stage, int] | None, along_n: tuple[Stage, int] | None, total: int, gemm: WarpGemm
) -> Waves:
    """Infer the wave grid from (stage, X dim) pairs for M and N.

    Spare waves go to the other axis.
    """
    m, n = (
        _wave_starts(*each, total, side) if each else []
        for each, side in ((along_m, gemm.m), (along_n, gemm.n))
    )
    m_count = len(set(m)) or total // (len(set(n)) or 1)
    counts = m_count, len(set(n)) or max(total // m_count, 1)
    m_run, n_run = (
        max(min(set(starts) - {0}, default=0) // side, 1)
        for starts, side in ((m, gemm.m), (n, gemm.n))
    )
    m_is_fastest = min(counts) > 1 and (m[1] != m[0] if m else n[1] == n[0])
    return Waves(counts, (m_run, n_run), m_is_fastest)


def _wave_starts(stage: Stage, x: int, total: int, side: int) -> list[int]:
    """Where each wave's first warp tile starts. Empty if the stage lacks the block's waves."""
    encoding = stage.held.encoding
    if encoding.num_waves != total:
        return []
    return [int(at) // side * side for at in stage.held.coords[:: encoding.num_lanes, 0, x]]


def named_grid(document: Document, warp_gemm: str, waves: Waves) -> tuple[WaveGrid, Values]:
    """The names that a generated text is to use, with their values."""
    holders = (key for key, value in document.parameters.items() if value == warp_gemm)
    gemm = next(filter(str.isidentifier, holders), None)
    gemm = gemm or free_names(document, {WaveGrid().gemm: warp_gemm})[0]
    m, n = free_names(document, dict(zip(WaveGrid().waves, waves.counts, strict=True)))
    values: Values = {gemm: warp_gemm, m: waves.counts[0], n: waves.counts[1]}
    return WaveGrid(gemm, (m, n), waves.runs, waves.m_is_fastest), values


def free_names(document: Document, wanted: Values, taken: Sequence[str] = ()) -> list[str]:
    """Add the lowest numeric suffix with which no name clashes with an existing value."""

    def is_free(name: str, value: str | int | bool) -> bool:
        given = document.parameters.get(name, value)
        return name not in taken and parameter_text(given) == parameter_text(value)

    numbered = ([f"{name}{number or ''}" for name in wanted] for number in count())
    return next(names for names in numbered if all(map(is_free, names, wanted.values())))


def warp_gemm_in(document: Document, text: str) -> WarpGemm:
    settings = document.settings
    return read_warp_gemm(text, get_target(settings.target), get_dtype(settings.dtype))


def warp_gemms_for(dtype: str, target: str) -> list[str]:
    """The warp GEMMs that the target can run with this type as A, the most common first."""

    def usable() -> Iterator[tuple[tuple[int, ...], str]]:
        for name in WARP_GEMM_NAMES:
            if name.endswith("f8f6f4") and dtype != "fp8":
                name += "<{0}, {0}>".format(get_dtype(dtype).ck_names[0])
            with suppress(InputError):
                gemm = read_warp_gemm(name, get_target(target), get_dtype(dtype))
                if gemm.types[0] == dtype and "Smfmac" not in name and instruction_of(gemm, target):
                    is_long = (
                        get_dtype(dtype).bytes_of(gemm.k // gemm.k_lanes) > WIDEST_ACCESS_BYTES
                    )
                    is_mixed = gemm.types[1] != dtype
                    yield (
                        (
                            is_mixed,
                            "f8f6f4" in name,
                            gemm.transposed,
                            gemm.swizzle,
                            is_long,
                            -gemm.side,
                            -gemm.k,
                        ),
                        name,
                    )

    return [name for _, name in sorted(usable())]


def likely_warp_gemm(found: PathResolution, name: str) -> str:
    """Guess a warp GEMM: one in the path, else one that takes the stage, else one that fits."""
    document, stage = found.document, found.path[name]
    dtype = found.stage(name).document.settings.dtype
    dtype = document.settings.dtype if stage.warp_gemm else dtype
    asked = [each.key for each in found.stage(name).parameters if each.key]
    given = found.stage(name).document.parameters
    for key in (*asked, *given):
        with suppress(InputError):
            if (
                dtype
                in warp_gemm_in(document, text := parameter_text(given.get(key, ""))).types[:2]
            ):
                return text
    names = warp_gemms_for(dtype, document.settings.target)
    if stage.layout and len(stage.covered) == 2:
        held, (rows, k) = Plane.of(stage.held.encoding), stage.covered

        def misfits(text: str) -> tuple[bool, bool]:
            gemm = warp_gemm_in(document, text)
            fits = (fit_of(held, Plane.of(each), has_k=True) for each in (gemm.a, gemm.b))
            return (Fit.EXACT, True) not in fits, bool(rows % gemm.m or k % gemm.k)

        names.sort(key=misfits)
    return next(iter(names), WARP_GEMM_NAMES[0])


def likely_waves(
    found: PathResolution, name: str, which: str, rows: int, gemm: WarpGemm
) -> tuple[int, int]:
    """Guess the wave grid for an operand: the path's own, or else the squarest split that fits."""
    total, x = block_waves(found, name), "AB".index(which)
    given = [parameter_text(found.document.parameters.get(key, "")) for key in WaveGrid().waves]

    def misfit(waves: tuple[int, int]) -> tuple[bool, bool, int]:
        is_given = list(map(str, waves)) == given
        return bool(rows % (waves[x] * (gemm.m, gemm.n)[x])), not is_given, abs(waves[0] - waves[1])

    return min(((m, total // m) for m in range(total, 0, -1) if total % m == 0), key=misfit)
