"""Documents to start from: a coalesced load, one of CK's 2D patterns, or a warp GEMM's operand."""

import re
from collections.abc import Sequence
from math import gcd, prod

from cktile_engine import limits
from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.document import Document
from cktile_engine.dtypes import get_dtype
from cktile_engine.editing.formulas import axis_names, write_with_formulas
from cktile_engine.exports.ck import dim_names, spell_alias
from cktile_engine.findings import InputError, Severity
from cktile_engine.layout import Settings, memory_order
from cktile_engine.targets import MAX_BLOCK_THREADS, WIDEST_ACCESS_BYTES, get_target
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import one_of, shape

_TYPE_WORD = re.compile(r"bf16|bf8|fp?8|fp4|f16|f32|i32|i8", re.IGNORECASE)
# A packed fp4 has no type of its own here, and a byte is the nearest.
_DTYPE_OF_WORD = {"f16": "fp16", "f32": "fp32", "f8": "fp8", "fp4": "fp8"}
_DTYPE_OF_WORD |= {"i8": "int8", "i32": "int32"}
_NEEDS_GFX950 = re.compile(r"32x32x64|16x16x128|M16N16K32SwizzleB")


def new_layout(
    lengths: Sequence[int], dtype: str, threads: int, target: str, contiguous_dim: int | None = None
) -> Document:
    """Vectors and then lanes run along memory. Threads that the tile cannot feed hold copies."""
    lanes, waves = _lanes_and_waves(lengths, threads, target)
    along = len(lengths) - 1 if contiguous_dim is None else contiguous_dim
    if not 0 <= along < len(lengths):
        raise InputError(f"the contiguous dim must lie in 0 to {len(lengths) - 1}, not {along}")
    vectors = [vector for vector in _vector_lengths(dtype) if lengths[along] % vector == 0]
    # Copies waste whole loads, so a narrower vector is the lesser evil.
    encoding = min(
        (_coalesced(lengths, along, vector, lanes, waves) for vector in vectors),
        key=lambda each: prod(each.rs),
    )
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
    """Spelled out, with the widest vector that fits. Shuffled, the tile is the transposed one."""
    raking = one_of(Raking, raking)
    lanes, _ = _lanes_and_waves(lengths, threads, target)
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
        raise InputError(f"the pattern does not fit a {shape(lengths)} tile: {refusals[0]}")
    _require_sound(encoding, threads)
    remark = f"CK's {raking} pattern{', shuffled' * shuffled}."
    axes = ["N", "M"] if shuffled else ["M", "N"]
    source, parameters = write_with_formulas(encoding, axes, axes.index("N"), remark)
    return Document(source, parameters, Settings(get_dtype(dtype).name, target))


def catalogue_layout(name: str, operand: str, target: str) -> Document:
    """If `target` lacks the instruction, the document gets one that has it."""
    if operand not in ("A", "B", "C"):
        raise InputError(f"a warp GEMM has the operands A, B and C, not {operand!r}")
    words = [word.lower() for word in _TYPE_WORD.findall(name)]
    types = [_DTYPE_OF_WORD.get(word, word) for word in words]
    if "_" in name and types:  # these names give C's type first, and fp4's only one other
        types = [*types[1:2], types[-1], types[0]]
    target = _target_with(name, types[0] if types else "", get_target(target).name)
    gemm = find_warp_gemm(name, target)
    if gemm is None or len(types) != 3:
        raise InputError(f"{name[:80]!r} is not one of CK's warp GEMMs")
    encoding = {"A": gemm.a, "B": gemm.b, "C": gemm.c}[operand]
    names = dim_names(encoding)
    width = max(map(len, names.values()))
    lines = [f"// Operand {operand} of", f"// {name}."]
    lines += (
        f"constexpr index_t {each:<{width}} = {encoding.length_of(dim)};"
        for dim, each in names.items()
    )
    source = "\n".join([*lines, "", spell_alias(encoding, f"{operand}Warp", names, wraps=True)])
    return Document(source, settings=Settings(types["ABC".index(operand)], target))


def _target_with(name: str, dtype: str, wanted: str) -> str:
    is_8_bit_float = dtype in ("fp8", "bf8")
    if "Wmma" not in name:
        able = [
            "gfx942",
            "gfx950",
            *([] if is_8_bit_float or dtype == "int8" else ["gfx90a", "gfx908"]),
        ]
        able = ["gfx950"] if _NEEDS_GFX950.search(name) else able
    elif "_gfx11" in name:
        able = ["gfx1100"]
    else:
        able = ["gfx1201", *([] if is_8_bit_float or "_gfx12" in name else ["gfx1100"])]
    return wanted if wanted in able else able[0]


def _lanes_and_waves(lengths: Sequence[int], threads: int, target: str) -> tuple[int, int]:
    if not 1 <= len(lengths) <= limits.MAX_X_DIMS or min(lengths) < 1:
        raise InputError(f"a tile is 1 to {limits.MAX_X_DIMS} lengths, each at least 1")
    if prod(lengths) > limits.MAX_ELEMENTS:
        raise InputError(f"{shape(lengths)} elements are over the limit of 2^22")
    lanes = get_target(target).wave_size
    if not 0 < threads <= MAX_BLOCK_THREADS or threads % lanes:
        raise InputError(
            f"a block on {target} is whole waves of {lanes}, up to {MAX_BLOCK_THREADS} threads, "
            f"not {threads}"
        )
    return lanes, threads // lanes


def _vector_lengths(dtype: str) -> list[int]:
    """The widest first."""
    widest = WIDEST_ACCESS_BYTES // get_dtype(dtype).size
    return [widest >> halvings for halvings in range(widest.bit_length())]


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
                f"{threads} threads cannot cover a {shape(encoding.x_lengths)} tile. "
                f"{finding.message}"
            )
