"""Which matrix instructions can take a layout as their A, B or C, or why none can.

An element's index along an X is a part from the lane plus a part from the register, so each axis
can be judged alone, on one wave. An instruction does not know which k it is given, only which lanes
share one. So an axis that differs from the instruction's still fits if it groups the lanes alike:

    lane            0-31    32-63
    instruction    k 0-3    k 4-7
    layout         k 0-7    k 8-15     two fragments, in another order

>>> from cktile_engine.tile.encoding import Encoding
>>> rows = Encoding([], [[32], [2, 4]], [[2, 1]], [[0, 0]], [2], [1])
>>> matrix_operands(Layout(rows)).sentence
'A or B of v_mfma_f32_32x32x8_f16, exactly'
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from itertools import product, takewhile
from math import prod
from typing import NamedTuple

import numpy as np

from cktile_engine.catalogue.matrix_instructions import Instruction, Matrix, instructions_of
from cktile_engine.hardware.dtypes import DTYPES, SCALE_DTYPES
from cktile_engine.hardware.targets import FAMILIES, REGISTER_BYTES, TARGETS
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints, weighted_digits
from cktile_engine.tile.encoding import Encoding, Role
from cktile_engine.wording import a_or_an, count, listing, point, unless_confirmed

_MOST_NAMES = 2  # in one sentence


class Fit(StrEnum):
    EXACT = "exact"
    K_ORDER = "k-order"  # valid if A and B have K in the same order
    ROW_ORDER = "row-order"  # valid if C has its rows or columns in the order of A and B


_FITS = {
    Fit.EXACT: "exactly",
    Fit.K_ORDER: "up to a k order that A and B must share",
    Fit.ROW_ORDER: "only with rows or columns reordered, which the other operands must match",
}


@dataclass(frozen=True, eq=False)
class Axis:
    """One X dim, as one wave holds it."""

    encoding: Encoding
    x: int

    @cached_property
    def lanes(self) -> tuple[int, ...]:
        """Each lane's first index."""
        return tuple(weighted_digits(self._digits(Role.LANE)).tolist())

    @cached_property
    def leaders(self) -> tuple[int, ...]:
        """For each lane, the first lane that holds the same indices."""
        return tuple(map(self.lanes.index, self.lanes))

    @cached_property
    def offsets(self) -> Ints:
        """What the registers add to a lane's first index, ascending and each once."""
        digits = (digit for digit in self._digits(Role.REGISTER) if digit[1])
        return weighted_digits(sorted(digits, key=lambda digit: -digit[1]))

    @cached_property
    def registers(self) -> Ints:
        """What each register adds, in the registers' order."""
        return weighted_digits(self._digits(Role.REGISTER))

    @cached_property
    def run(self) -> int:
        """How many registers in a row differ along this axis only."""
        digits = (digit for digit in reversed(self._digits(Role.REGISTER)) if digit[0] > 1)
        return prod(length for length, _ in takewhile(lambda digit: digit[1], digits))

    def tiles(self, wanted: "Axis") -> bool:
        if self.lanes != wanted.lanes or len(self.offsets) % len(wanted.offsets):
            return False
        side = wanted.encoding.x_lengths[wanted.x]
        fragments = self.offsets.reshape(-1, len(wanted.offsets))
        return bool((fragments - fragments[:, :1] // side * side == wanted.offsets).all())

    def tiles_in_some_order(self, wanted: "Axis") -> bool:
        return self.leaders == wanted.leaders and len(self.offsets) % len(wanted.offsets) == 0

    def _digits(self, role: Role) -> list[tuple[int, int]]:
        dims = ((i, self.encoding.dims[claim.dim]) for i, claim in enumerate(self.encoding.claims))
        return [
            (dim.length, dim.step if dim.x == self.x and dim.claim == index else 0)
            for index, dim in dims
            if self.encoding.claims[index].role is role
        ]


class Plane(NamedTuple):
    """Two axes of an operand: rows and K for A or B, rows and columns for C."""

    rows: Axis
    columns: Axis

    @staticmethod
    def of(encoding: Encoding) -> "Plane":
        """The last two X dims; any before them are batches."""
        return Plane(*(Axis(encoding, x) for x in range(len(encoding.hs))[-2:]))

    @property
    def transposed(self) -> "Plane":
        return Plane(self.columns, self.rows)


class Break(NamedTuple):
    lane: int
    held: tuple[int, int]  # the lane's first element, in the plane's order
    # the element expected there; None if the lane's registers are at fault
    wanted: tuple[int, int] | None
    lanes_right: int


def fit_of(held: Plane, wanted: Plane, *, has_k: bool) -> tuple[Fit, bool] | None:
    """How the layout fits, and whether each fragment's registers are consecutive and in order."""
    pairs = list(zip(held, wanted, strict=True))
    if not all(mine.tiles_in_some_order(theirs) for mine, theirs in pairs):
        return None
    # Lanes may be permuted, as CK's swizzles do. Spreading them out is valid too, but then so many
    # plain loads would be operands that the answer would say nothing.
    mine, theirs = pairs[0 if has_k else 1]
    if set(mine.lanes) != set(theirs.lanes):
        return None
    rows_fit, columns_fit = (mine.tiles(theirs) for mine, theirs in pairs)
    size = len(wanted.rows.registers)
    is_in_a_row = (held.columns if has_k else held.rows).run % size == 0
    if rows_fit and columns_fit:
        if all(np.array_equal(mine.registers[:size], theirs.registers) for mine, theirs in pairs):
            return Fit.EXACT, True
        return (Fit.K_ORDER, True) if has_k and is_in_a_row else (Fit.EXACT, False)
    return Fit.K_ORDER if rows_fit and has_k else Fit.ROW_ORDER, is_in_a_row


def first_break(held: Plane, wanted: Plane, *, has_k: bool) -> Break:
    """The first lane that differs, for a plane that fits neither exactly nor up to the k order."""
    columns = wanted.columns.lanes
    if has_k:
        # Any k will do that is shared with the right lanes.
        groups = zip(held.columns.leaders, wanted.columns.leaders, strict=True)
        columns = tuple(
            held.columns.lanes[theirs] if mine == theirs or theirs < lane else columns[lane]
            for lane, (mine, theirs) in enumerate(groups)
        )
    starts = list(zip(held.rows.lanes, held.columns.lanes, strict=True))
    right = list(zip(wanted.rows.lanes, columns, strict=True))
    wrong = [lane for lane, start in enumerate(starts) if start != right[lane]]
    if not wrong:
        return Break(0, starts[0], None, len(starts))
    return Break(wrong[0], starts[wrong[0]], right[wrong[0]], len(starts) - len(wrong))


@dataclass(frozen=True)
class OperandMatch:
    instruction: str
    operand: Matrix
    fit: Fit
    transposed: bool  # K runs down the rows; for a C, A and B have changed places
    converted: bool  # a C in the inputs' type, not the accumulator's
    registers_in_order: bool
    confirmed: bool

    @property
    def is_scale(self) -> bool:
        """Whether it holds the scales of that operand, one for each 32 elements along K."""
        return "_scale_" in self.instruction

    @property
    def is_valid(self) -> bool:
        """Whether the product comes out with its rows and columns in their places."""
        return self.fit is not Fit.ROW_ORDER


@dataclass(frozen=True)
class OperandMismatch:
    """The first lane of wave 0 that does not match the closest instruction."""

    instruction: str
    operand: Matrix
    lane: int
    held: tuple[int, ...]  # the lane's first element
    # the element expected there; None if the lane has the wrong registers
    wanted: tuple[int, ...] | None
    confirmed: bool
    sentence: str


@dataclass(frozen=True)
class MatrixOperands:
    matches: tuple[OperandMatch, ...]  # the best first
    mismatch: OperandMismatch | None  # unless some match is exact or up to the k order
    sentences: tuple[str, ...]  # the answer, and then one for each further kind of match or hint

    @property
    def sentence(self) -> str:
        return self.sentences[0]

    @property
    def is_valid(self) -> bool:
        return any(match.is_valid for match in self.matches)


class _Form(NamedTuple):
    instruction: Instruction
    operand: Matrix
    plane: Plane
    transposed: bool
    converted: bool


def matrix_operands(layout: Layout) -> MatrixOperands:
    encoding, target, dtype = layout.encoding, layout.target.name, layout.dtype.name
    if obstacle := _obstacle_in(encoding):
        return MatrixOperands((), None, (f"Not a matrix operand: {obstacle}",))
    plane = Plane.of(encoding)
    matches, mismatch = _matches(plane, target, dtype), None
    sentences = list(_describe(matches, encoding))
    if any(match.is_valid for match in matches):
        return MatrixOperands(matches, None, tuple(sentences))
    if not instructions_of(target):
        sentences.append(f"{target} has no MFMA or WMMA, and its own instructions are not modelled")
    elif encoding.num_lanes != layout.target.wave_size:
        sentences.append(
            f"Not a matrix operand: the lane dim is {encoding.num_lanes}, "
            f"but {a_or_an(target)} wave has {layout.target.wave_size} lanes"
        )
    elif mismatch := _nearest(plane, target, dtype):
        sentences.append(mismatch.sentence)
    else:
        sentences.append(f"No matrix instruction of {target} takes {dtype}")
    if not matches:
        sentences += _elsewhere(plane, target, dtype)
    return MatrixOperands(matches, mismatch, tuple(sentences))


def operand_matches(layout: Layout) -> tuple[OperandMatch, ...]:
    """The instructions that take the layout, without searching for the closest mismatch."""
    if _obstacle_in(layout.encoding):
        return ()
    return _matches(Plane.of(layout.encoding), layout.target.name, layout.dtype.name)


def is_matrix_operand(layout: Layout) -> bool:
    """Whether an instruction takes the layout. A transposed C looks like an A or a B."""
    return any(match.is_valid for match in operand_matches(layout))


def _obstacle_in(encoding: Encoding) -> str | None:
    if len(encoding.hs) < 2:
        return "the tile has only one X dim"
    for dim in encoding.dims.values():
        is_batch = dim.x is not None and dim.x < len(encoding.hs) - 2
        if is_batch and dim.role is Role.LANE and dim.length > 1:
            return f"the lanes run along {dim.label}, which is not in the last two X dims"
    return None


@cache
def _plane_of(encoding: Encoding) -> Plane:
    return Plane.of(encoding)


@cache
def _forms(target: str, dtype: str) -> tuple[_Form, ...]:
    forms = []
    known = [each.for_type(dtype) for each in instructions_of(target)]
    known += [each.scales for each in known if each.has_scales]
    for instruction, operand in product(known, Matrix):
        is_plain, converted = instruction.blocks == 1, dtype not in instruction.types_of(operand)
        # A kernel casts its result to the type of its inputs, and keeps the layout.
        is_cast = is_plain and operand is Matrix.C and dtype in instruction.a_types
        if converted and not (is_cast and DTYPES[dtype].packed_size == 1):
            continue
        if operand is Matrix.C and "_scale_" in instruction.name:
            continue
        for encoding in instruction.encodings(operand):
            for transposed in (False, True) if is_plain or operand is Matrix.C else (False,):
                forms.append(
                    _Form(instruction, operand, _plane_of(encoding), transposed, converted)
                )
    return tuple(forms)


def _matches(plane: Plane, target: str, dtype: str) -> tuple[OperandMatch, ...]:
    if plane.rows.encoding.num_lanes != TARGETS[target].wave_size:
        return ()
    judge = cache(fit_of)  # many instructions share a layout
    single: list[OperandMatch] = []
    several: list[OperandMatch] = []
    for instruction, operand, wanted, transposed, converted in _forms(target, dtype):
        held = plane.transposed if transposed else plane
        if (found := judge(held, wanted, has_k=operand is not Matrix.C)) is None:
            continue
        fit, in_order = found
        if fit is Fit.EXACT and operand is not Matrix.C and not instruction.is_k_order_known:
            fit = Fit.K_ORDER
        match = OperandMatch(
            instruction.name, operand, fit, transposed, converted, in_order, instruction.confirmed
        )
        if instruction.blocks == 1:
            single.append(match)
        elif match.is_valid:
            several.append(match)
    # Blocks ask so little of a layout that they are worth naming only when nothing else fits.
    is_enough = any(match.is_valid for match in single)
    found_once = dict.fromkeys(single if is_enough else single + several)
    return tuple(sorted(found_once, key=lambda match: _rank(match, dtype)))


def _rank(match: OperandMatch, dtype: str) -> tuple[int, ...]:
    """Sort key, most likely match first: CK has K last, and accumulates in 32 bits or more."""
    is_c = match.operand is Matrix.C
    return (
        not match.is_valid,
        match.transposed and not is_c,
        is_c and DTYPES[dtype].size < REGISTER_BYTES,
        match.converted,
        match.fit is Fit.K_ORDER,
        not match.registers_in_order,
        match.transposed,
    )


def _describe(matches: Sequence[OperandMatch], encoding: Encoding) -> Iterator[str]:
    kinds: dict[str, dict[str, list[Matrix]]] = {}
    for match in matches:
        if match.is_valid or not matches[0].is_valid:
            operands = kinds.setdefault(_manner(match, encoding), {})
            operands.setdefault(match.instruction, []).append(match.operand)
    for manner, operands in kinds.items():
        roles = {name: listing(dict.fromkeys(each), "or") for name, each in operands.items()}
        for role in dict.fromkeys(roles.values()):
            names = [name for name in roles if roles[name] == role]
            if len(names) > _MOST_NAMES + 1:
                names[_MOST_NAMES:] = [count(len(names) - _MOST_NAMES, "other")]
            whose = "The scales of " if "_scale_" in names[0] else ""
            yield f"{whose}{role} of {listing(names)}, {manner}"


def _manner(match: OperandMatch, encoding: Encoding) -> str:
    parts = [_FITS[match.fit]]
    if match.fit is Fit.K_ORDER and match.is_scale:
        parts = ["if their operand has its blocks of 32 in the same order"]
    elif match.fit is Fit.K_ORDER and match.instruction.endswith("f8f6f4"):
        parts.append("which is not enough with scales, or with A and B of different widths")
    if match.transposed:
        is_c, rows = match.operand is Matrix.C, len(encoding.hs) - 2
        parts.append("transposed, with A and B exchanged" if is_c else f"with K along X{rows}")
    if match.converted:
        parts.append("converted from the accumulator's type")
    if not match.registers_in_order:
        parts.append("once each thread reorders its registers")
    return ", ".join(parts) + unless_confirmed(match.confirmed)


def _nearest(plane: Plane, target: str, dtype: str) -> OperandMismatch | None:
    judge = cache(first_break)
    breaks = [
        (form, judge(_turned(plane, form), form.plane, has_k=form.operand is not Matrix.C))
        for form in _forms(target, dtype)
        if form.instruction.blocks == 1
    ]

    def closeness(pair: tuple[_Form, Break]) -> tuple[int, ...]:
        form, found = pair
        reach = found.lane if found.wanted else found.lanes_right
        return reach, not form.transposed, not form.converted, found.lanes_right

    return _mismatch(plane, *max(breaks, key=closeness)) if breaks else None


def _turned(plane: Plane, form: _Form) -> Plane:
    return plane.transposed if form.transposed else plane


def _mismatch(plane: Plane, form: _Form, found: Break) -> OperandMismatch:
    batches = (0,) * plane.rows.x

    def element(indices: tuple[int, int]) -> tuple[int, ...]:
        return batches + indices[:: -1 if form.transposed else 1]

    instruction, held = form.instruction, element(found.held)
    wanted = found.wanted and element(found.wanted)
    if wanted:
        why = f"lane {found.lane} starts at {point(held)} instead of {point(wanted)}"
    else:
        why = _wrong_registers(_turned(plane, form), form)
    sentence = (
        f"The nearest is {'the transposed ' if form.transposed else ''}{form.operand} of "
        f"{instruction.name}{unless_confirmed(instruction.confirmed)}, but {why}"
    )
    return OperandMismatch(
        instruction.name, form.operand, found.lane, held, wanted, instruction.confirmed, sentence
    )


def _wrong_registers(held: Plane, form: _Form) -> str:
    is_c = form.operand is Matrix.C
    mine, theirs = (plane.rows if is_c else plane.columns for plane in (held, form.plane))
    if len(mine.offsets) % len(theirs.offsets):
        return (
            f"lane 0 holds {count(len(mine.offsets), 'element')} along X{mine.x}, "
            f"and it takes {len(theirs.offsets)} at a time"
        )
    shown = [", ".join(map(str, axis.offsets[: len(theirs.offsets)])) for axis in (mine, theirs)]
    return f"along X{mine.x} lane 0 holds {shown[0]} instead of {shown[1]}"


def _elsewhere(plane: Plane, target: str, dtype: str) -> list[str]:
    """A hint if the layout would be an operand with another data type or on another target."""
    near = (name for name, each in DTYPES.items() if each.bits <= 8 * DTYPES[dtype].bits)
    types = (name for name in near if name not in (dtype, *SCALE_DTYPES))
    others = [(f"As {other}", target, other) for other in types]
    by_likelihood = sorted(FAMILIES, key=lambda name: name != "gfx942")
    others += ((f"On {other}", other, dtype) for other in by_likelihood if other != target)
    for where, other_target, other_dtype in others:
        found = _matches(plane, other_target, other_dtype)
        if found and found[0].is_valid:
            return [f"{where} it would be {next(_describe(found, plane.rows.encoding))}"]
    return []
