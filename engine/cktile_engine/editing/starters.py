"""Documents to start from: a coalesced load, one of CK's 2D patterns, or a warp GEMM's operand."""

from collections.abc import Sequence
from math import gcd, prod

from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import locate_warp_gemm
from cktile_engine.codegen.encoding import dim_names, spell_alias
from cktile_engine.document import Document
from cktile_engine.editing.formulas import axis_names, write_with_formulas
from cktile_engine.findings import InputError, Severity
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Settings
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.digits import divisors, memory_order
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.validation import check_encoding, require_tile
from cktile_engine.wording import a_or_an, one_of, shape


def new_layout(
    lengths: Sequence[int],
    dtype: str,
    threads: int | None,
    target: str,
    contiguous_dim: int | None = None,
) -> Document:
    """A coalesced layout: vectors, then lanes, run along memory, and spare threads hold copies.

    Without `threads`, it takes the most usual block size that gives the widest vector.
    """
    require_tile(lengths)
    chip = get_target(target)
    blocks = [*map(chip.lanes_and_waves, chip.block_sizes if threads is None else [threads])]
    along = len(lengths) - 1 if contiguous_dim is None else contiguous_dim
    if not 0 <= along < len(lengths):
        raise InputError(f"the contiguous dim must lie in 0 to {len(lengths) - 1}, not {along}")
    vectors = [vector for vector in _vector_lengths(dtype) if lengths[along] % vector == 0]
    if not vectors:
        raise InputError(
            f"a length of {lengths[along]} along X{along} is not whole packs of {dtype}"
        )
    # Copies waste whole loads, so a narrower vector is the lesser evil.
    encoding = min(
        (_coalesced(lengths, along, vector, *block) for vector in vectors for block in blocks),
        key=lambda each: prod(each.rs),
    )
    threads = encoding.num_threads
    _require_sound(encoding, threads)
    remark = "Lanes take neighbouring vectors."
    if (copies := prod(encoding.rs)) > 1:
        remark += (
            f"\n{threads} threads do not divide the tile,\nso each element has {copies} owners."
        )
    source, parameters = write_with_formulas(encoding, axis_names(len(lengths)), along, remark)
    contiguous = None if along == len(lengths) - 1 else along
    settings = Settings(get_dtype(dtype).name, target, contiguous_dim=contiguous)
    return Document(source, parameters, settings)


def pattern_layout(
    raking: Raking | str,
    lengths: Sequence[int],
    dtype: str,
    threads: int,
    target: str,
    shuffled: bool = False,
) -> Document:
    """One of CK's 2D patterns, spelled out with the widest vector that fits.

    With `shuffled`, the tile is transposed.
    """
    raking = one_of(Raking, raking)
    require_tile(lengths)
    lanes, _ = get_target(target).lanes_and_waves(threads)
    if len(lengths) != 2:
        raise InputError(f"a pattern covers a tile of 2 X dims, not {len(lengths)}")
    refusals = []
    for vector in _vector_lengths(dtype):
        pattern = Pattern2D(raking, threads, lengths[0], lengths[1], vector, wave_size=lanes)
        try:
            encoding = pattern.encoding(shuffled=shuffled)
            break
        except InputError as refusal:
            refusals.append(refusal)
    else:
        tile = a_or_an(f"{shape(lengths)} tile")
        raise InputError(f"the pattern does not fit {tile}: {refusals[0]}")
    _require_sound(encoding, threads)
    remark = f"CK's {raking} pattern, shuffled." if shuffled else f"CK's {raking} pattern."
    axes = ["N", "M"] if shuffled else ["M", "N"]
    source, parameters = write_with_formulas(encoding, axes, axes.index("N"), remark)
    return Document(source, parameters, Settings(get_dtype(dtype).name, target))


def catalogue_layout(name: str, operand: str, target: str) -> Document:
    """A warp GEMM's operand. If `target` lacks the instruction, a target that has it is used."""
    gemm, target = locate_warp_gemm(name, get_target(target).name)
    encoding = gemm.operand(operand)
    names = dim_names(encoding)
    width = max(map(len, names.values()))
    lines = [f"// Operand {operand} of", f"// {name}."]
    lines += (
        f"constexpr index_t {each:<{width}} = {encoding.length_of(dim)};"
        for dim, each in names.items()
    )
    source = "\n".join([*lines, "", spell_alias(encoding, f"{operand}Warp", names, wraps=True)])
    dtype = gemm.types["ABC".index(operand)]
    return Document(source, settings=Settings(dtype, target))


def _vector_lengths(dtype: str) -> list[int]:
    """The widest first."""
    found = get_dtype(dtype)
    return [each for each in divisors(found.widest_vector)[::-1] if each >= found.packed_size]


def _coalesced(lengths: Sequence[int], along: int, vector: int, lanes: int, waves: int) -> Encoding:
    """Each X is repeat, wave, lane and vector, without the digits that it does not need."""
    outward = memory_order(len(lengths), along)[::-1]
    left = [length // (vector if x == along else 1) for x, length in enumerate(lengths)]
    digits: list[dict[str, int]] = [{} for _ in range(len(lengths) + 1)]  # by major, fastest first
    digits[along + 1]["vector"] = vector
    for role, spare in (("lane", lanes), ("wave", waves)):
        for x in outward:
            if (share := gcd(left[x], spare)) > 1:
                digits[x + 1][role] = share
                left[x], spare = left[x] // share, spare // share
        if spare > 1:
            digits[0][role] = spare
    for x, repeats in enumerate(left):
        # The slowest X always repeats, so that there is a length to follow the tile's.
        if repeats > 1 or x == outward[-1]:
            digits[x + 1]["repeat"] = repeats
        elif not digits[x + 1]:
            digits[x + 1]["nobody"] = 1

    def having(role: str) -> list[DimId]:
        majors = [0, *(x + 1 for x in reversed(outward))]
        return [DimId(m, [*digits[m]][::-1].index(role)) for m in majors if role in digits[m]]

    return assemble(
        [[*row.values()][::-1] for row in digits],
        [parts for parts in (having("wave"), having("lane")) if parts],
        having("repeat") + having("vector"),
    )


def _require_sound(encoding: Encoding, threads: int) -> None:
    for finding in check_encoding(encoding):
        if finding.severity is Severity.ERROR:
            raise InputError(
                f"{threads} threads cannot cover {a_or_an(shape(encoding.x_lengths))} tile. "
                f"{finding.message}"
            )
