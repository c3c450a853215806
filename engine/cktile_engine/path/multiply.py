"""Whether a warp GEMM, given these A and B, leaves their product where the accumulator says.

The instruction knows no indices. It multiplies the nth value of some lanes of A with the nth value
of some lanes of B, and puts the sum in a fixed lane and register. So any order of k will do that A
and B share, and any order of rows that the accumulator follows. With two lane groups along K:

    lanes       0-31      32-63
    A holds    k 0-7      k 8-15
    B holds    k 0-3, 8-11   k 4-7, 12-15       the fifth values pair k = 4 with k = 8

An f8f6f4 instruction lays out 8-bit types in another way than narrower ones. If A and B differ so,
it is their places in the instruction that are paired, and not their nth values.

As in CK, A is M × K, B is N × K and the accumulator M × N. A thread's values along one of these
are taken in the order of its registers.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from math import prod

import numpy as np

from cktile_engine.analysis.matrix_operands import Axis, Plane, first_break
from cktile_engine.catalogue.matrix_instructions import Instruction, Matrix, instructions_of
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, Family, WarpGemm, find_warp_gemm
from cktile_engine.findings import Finding, InputError, error
from cktile_engine.hardware.targets import FAMILIES
from cktile_engine.path.arrival import Arrival, Verdict, WrongRegister
from cktile_engine.path.stage import Stage
from cktile_engine.tile.digits import Ints, Mask, weighted_digits
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import count, point, shape, unless_confirmed

_ROWS, _K = 0, 1


@lru_cache(maxsize=64)
def instruction_of(gemm: WarpGemm, target: str) -> Instruction | None:
    a, b, c = gemm.types
    a, b = (b, a) if gemm.transposed else (a, b)
    fitting = (
        each
        for each in instructions_of(target)
        if (each.side, each.k, each.c_type) == (gemm.side, gemm.instruction_k, c)
        if a in each.a_types and b in each.b_types and each.lanes == gemm.c.num_lanes
        if each.blocks == max(gemm.m, gemm.n) // gemm.side
    )
    return next(fitting, None)


def gemm_title(gemm: WarpGemm) -> str:
    kind = "MFMA" if gemm.family is Family.MFMA else "WMMA"
    return f"{kind} {gemm.m}×{gemm.n}×{gemm.instruction_k}"


def instructions_per_wave(a: Stage, b: Stage, c: Stage) -> int:
    """The instructions per wave for one step along K, whose length is the shorter operand's."""
    assert c.warp_gemm
    fragments = c.held.encoding.thread_buffer_size // c.warp_gemm.c.thread_buffer_size
    per_lane: int = min(values_along(each, _K).shape[1] for each in (a, b))
    return fragments * per_lane * c.warp_gemm.k_lanes // c.warp_gemm.instruction_k


def check_multiply(a: Stage, b: Stage, c: Stage) -> tuple[Arrival | None, list[Finding]]:
    """Check a multiply.

    There is no arrival unless A, B and C fit the instruction and each other.
    """
    assert c.warp_gemm
    if misfits := list(_instruction_misfits(a, b, c, c.warp_gemm)) or list(_shape_misfits(a, b, c)):
        return None, misfits
    faults = [_k_fault(a, b, c), _accumulator_fault(a, b, c)]
    found = [fault for fault in faults if fault]
    return found[0][0] if found else Arrival(Verdict.SAME, 0, None), [each for _, each in found]


def operand_rows(operand: Stage) -> Ints:
    """`[window][thread][register]`: its element's row, counted over all that is multiplied."""
    corners = operand.held_origins[:, _ROWS] % operand_extent(operand)[_ROWS]
    return np.add.outer(corners, operand.held.coords[..., _ROWS])


def rows_multiplied(operand: Stage, c: Stage, x: int) -> Ints:
    """`[thread][register]` of the accumulator: the row of A (X0) or B (X1) that it gets."""
    claimed = values_along(c, x)
    order = np.argsort(claimed[0])
    nths = order[np.searchsorted(claimed[0], c.held.coords[0, :, x], sorter=order)]
    return _computed(operand, x, claimed, c)[:, nths]


def _instruction_misfits(a: Stage, b: Stage, c: Stage, gemm: WarpGemm) -> Iterator[Finding]:
    assert c.layout
    title, target = gemm_title(gemm), c.layout.target.name
    able = [name for name in FAMILIES if instruction_of(gemm, name)]
    if able and not instruction_of(gemm, target):
        yield error(
            "no-such-instruction",
            f"{target} has no {title} for {gemm.types[0]}",
            fix=f"Choose another warp GEMM, or a target such as {able[0]}.",
        )
        return
    for stage, which, dtype in zip((a, b, c), "ABC", gemm.types, strict=True):
        assert stage.layout
        who = "The accumulator" if stage is c else f"{which}, from {stage.name},"
        if stage.layout.dtype.name != dtype:
            message = f"{who} is {stage.layout.dtype.name}, but this {title} takes {dtype}"
            twin = stage is not c and _twin_for(gemm, stage.layout.dtype.name, target)
            fix = f"Cast it, or choose another warp GEMM{f', such as {twin}' if twin else ''}."
            yield error("operand-type", message, fix=fix)
        if why := why_no_operand(stage.held.encoding, gemm.operand(which), has_k=stage is not c):
            yield error(
                "not-an-operand",
                f"{who} is not laid out as {title} has {which}: {why}",
                fix=f"Embed the warp GEMM's {which}WarpDstrEncoding in it.",
            )


@lru_cache(maxsize=64)
def _twin_for(gemm: WarpGemm, dtype: str, target: str) -> str | None:
    """The name of the most similar warp GEMM that takes this type on the target."""
    twins = []
    for name in WARP_GEMM_NAMES:
        with suppress(InputError):
            twin = find_warp_gemm(name, target)
            if twin and twin.types[:2] == (dtype, dtype) and instruction_of(twin, target):
                differences = twin.m != gemm.m, twin.transposed != gemm.transposed, twin.k != gemm.k
                twins.append((*differences, twin.swizzle != gemm.swizzle, "Smfmac" in name, name))
    return min(twins)[-1] if twins else None


def why_no_operand(encoding: Encoding, operand: Encoding, *, has_k: bool) -> str | None:
    if len(encoding.hs) != len(operand.hs):
        return f"it has {count(len(encoding.hs), 'X dim')}, not 2"
    if encoding.num_lanes != operand.num_lanes:
        return f"it has {count(encoding.num_lanes, 'lane')}, not {operand.num_lanes}"
    held, wanted = Plane.of(encoding), Plane.of(operand)
    if all(map(Axis.tiles_in_some_order, held, wanted)):
        return None
    if all(map(Axis.tiles_in_some_order, held.transposed, wanted)):
        return "its two X dims would have to be swapped"
    for mine, theirs in zip(held, wanted, strict=True):
        if mine.leaders == theirs.leaders and not mine.tiles_in_some_order(theirs):
            return (
                f"a lane holds {count(len(mine.offsets), 'element')} along X{mine.x}, "
                f"and the warp GEMM takes {len(theirs.offsets)} at a time"
            )
    found = first_break(held, wanted, has_k=has_k)
    instead = f" instead of {point(found.wanted)}" if found.wanted else ""
    return f"lane {found.lane} starts at {point(found.held)}{instead}"


def _shape_misfits(a: Stage, b: Stage, c: Stage) -> Iterator[Finding]:
    (m, k_of_a), (n, k_of_b), made = operand_extent(a), operand_extent(b), c.held.encoding
    if (m, n) != made.x_lengths or max(k_of_a, k_of_b) % min(k_of_a, k_of_b):
        yield error(
            "link-misfit",
            f"A is {shape(operand_extent(a))} and B is {shape(operand_extent(b))}, "
            f"which do not multiply to the {shape(made.x_lengths)} accumulator",
            fix="A must be M × K, B must be N × K, and the accumulator M × N.",
        )
    for operand in (a, b):
        # A window of one wave is read by every wave, each at its own place.
        if (threads := operand.held.encoding.num_threads) not in (made.num_threads, made.num_lanes):
            message = f"{operand.name} has {threads} threads, but the multiply {made.num_threads}"
            yield error("link-misfit", message)


def operand_extent(operand: Stage) -> tuple[int, ...]:
    """The extent multiplied at once: all the windows of a read, but only one slice of registers."""
    return operand.covered if operand.role.reads_lds else operand.held.encoding.x_lengths


def values_along(stage: Stage, x: int) -> Ints:
    """`[thread][nth]`: the indices along one dim, window after window."""
    encoding = stage.held.encoding
    dims = [encoding.dims[dim] for dim in encoding.ys]
    windows = operand_extent(stage)[x] // encoding.x_lengths[x], encoding.x_lengths[x]
    nth = weighted_digits([windows, *((dim.length, dim.step) for dim in dims if dim.x == x)])
    return np.add.outer(stage.held.parts([x == 0, x == 1])[0], nth)


def _of_lanes(values: Ints, lanes: Ints, c: Stage) -> Ints:
    """`[thread]...[nth]`: for each thread of the multiply, what these lanes of its wave have."""
    encoding = c.held.encoding
    by_wave = values.reshape(-1, encoding.num_lanes, values.shape[-1])
    chosen = by_wave[np.arange(encoding.num_waves) % len(by_wave)][:, lanes]
    return np.asarray(chosen.reshape(encoding.num_threads, *chosen.shape[2:]))


def _lane_with(axis: Axis, indices: Ints) -> Ints:
    """The first lane that starts at each of the indices."""
    starts, lanes = np.unique(axis.lanes, return_index=True)
    return np.asarray(lanes[np.searchsorted(starts, indices)])


def _k_of_slots(operand: Stage, instruction: Instruction) -> Ints:
    """`[lane][slot]`: its place along the instruction's own K."""
    assert operand.layout
    (encoding,) = instruction.for_type(operand.layout.dtype.name).encodings(Matrix.A)
    return TileDistribution(encoding).coords[..., _K]


def ks_by_place(operand: Stage, instruction: Instruction, values: Ints | None = None) -> Ints:
    """`[wave][instruction][place along its K]`: the operand's k that it is given there."""
    places = _k_of_slots(operand, instruction)
    values = values_along(operand, _K) if values is None else values
    lanes, slots = places.shape
    by_instruction = values.reshape(-1, lanes, values.shape[1] // slots, slots).swapaxes(1, 2)
    by_slot = by_instruction.reshape(len(by_instruction), -1, places.size)
    return np.asarray(by_slot[..., np.unique(places, return_index=True)[1]])


def _mixed(c: Stage) -> Instruction | None:
    """The multiply's instruction, if it lays out A and B differently."""
    assert c.warp_gemm
    assert c.layout
    found = instruction_of(c.warp_gemm, c.layout.target.name)
    is_mixed = found and found.for_type(c.warp_gemm.types[0]) != found.for_type(
        c.warp_gemm.types[1]
    )
    return found if is_mixed else None


def _ks_multiplied(a: Stage, b: Stage, c: Stage) -> tuple[Ints, Ints]:
    """`[thread][nth]`, twice: the k of A and the k of B that meet."""
    assert c.warp_gemm
    gemm, every_lane = c.warp_gemm, np.arange(c.held.encoding.num_lanes)
    group_of_a, group_of_b = (
        np.unique(Axis(e, _K).lanes, return_inverse=True)[1] for e in (gemm.a, gemm.b)
    )
    mixed = _mixed(c)
    partners = every_lane if mixed else np.unique(group_of_a, return_index=True)[1][group_of_b]
    of_a, of_b = (
        _of_lanes(values_along(a, _K), partners, c),
        _of_lanes(values_along(b, _K), every_lane, c),
    )
    # The shorter operand comes again for each further step along K.
    step, longest = (
        min(operand_extent(a)[_K], operand_extent(b)[_K]),
        max(of_a.shape[1], of_b.shape[1]),
    )
    of_a, of_b = (
        each[:, nth % each.shape[1]] + nth // each.shape[1] * step
        for each in (of_a, of_b)
        for nth in [np.arange(longest)]
    )
    if mixed:
        met = ks_by_place(a, mixed, of_a)[:, :, _k_of_slots(b, mixed)]
        of_a = met.swapaxes(1, 2).reshape(of_b.shape)
    return of_a, of_b


def _k_fault(a: Stage, b: Stage, c: Stage) -> tuple[Arrival, Finding] | None:
    of_a, of_b = _ks_multiplied(a, b, c)
    if not (differs := of_a != of_b).any():
        return None
    thread, nth = map(int, np.unravel_index(differs.argmax(), differs.shape))
    register, row = register_of(b, thread, _K, nth), int(_first_values(b, thread)[_ROWS])
    wanted, got = int(of_a[thread, nth]), int(of_b[thread, nth])
    rows = values_along(b, _ROWS).shape[1]
    arrival = wrong_register(
        c, int(differs.sum()) * rows, thread, register, (row, wanted), (row, got)
    )
    assert arrival.first
    fix = "Split K in the same way in both, with the same H dims in lanes and in registers."
    doubt = ""
    if mixed := _mixed(c):
        doubt = unless_confirmed(mixed.is_k_order_known)
        fix = (
            "With different widths, each operand must follow the instruction: a lane's K is in "
            "runs of 16 for fp8 and bf8, and in runs of 32 for the narrower types."
        )
    return arrival, error(
        "k-mismatch",
        f"A and B do not pair the same k: in wave {arrival.first.wave}, register {register} of "
        f"lane {arrival.first.lane} holds k = {got} of B, and is multiplied with k = {wanted} of A"
        + doubt,
        fix=fix,
    )


def _accumulator_fault(a: Stage, b: Stage, c: Stage) -> tuple[Arrival, Finding] | None:
    claimed = [values_along(c, x) for x in (0, 1)]
    computed = [_computed(operand, x, claimed[x], c) for x, operand in enumerate((a, b))]
    rows, columns = (mine != theirs for mine, theirs in zip(claimed, computed, strict=True))
    if not (rows.any() or columns.any()):
        return None
    differs: Mask = rows[:, :, None] | columns[:, None, :]
    thread, *nths = map(int, np.unravel_index(differs.argmax(), differs.shape))
    wanted, got = (
        tuple(int(values[thread, nth]) for values, nth in zip(both, nths, strict=True))
        for both in (claimed, computed)
    )
    register = int((c.held.coords[thread] == wanted).all(axis=-1).argmax())
    arrival = wrong_register(c, int(differs.sum()), thread, register, wanted, got)
    assert arrival.first
    return arrival, error(
        "accumulator-mismatch",
        f"The accumulator does not follow {'A' if wanted[0] != got[0] else 'B'}: in wave "
        f"{arrival.first.wave}, register {register} of lane {arrival.first.lane} should hold "
        f"{point(wanted)}, but gets the product for {point(got)}",
        fix="Split M as A does and N as B does, with the waves in the same order.",
    )


def _computed(operand: Stage, x: int, claimed: Ints, c: Stage) -> Ints:
    """`[thread][nth]`: the operand's row that the accumulator's value really comes from."""
    assert c.warp_gemm
    given, made = Axis(c.warp_gemm.operand("AB"[x]), _ROWS), Axis(c.warp_gemm.c, x)
    suppliers = _lane_with(given, np.add.outer(made.lanes, made.offsets))
    supplied = _of_lanes(values_along(operand, _ROWS), suppliers, c).swapaxes(1, 2)
    supplied = supplied.reshape(len(claimed), -1)
    rows = supplied[:, np.arange(claimed.shape[1]) % supplied.shape[1]]
    if operand.held.encoding.num_threads == c.held.encoding.num_threads:
        return np.asarray(rows)
    # Each wave puts its window wherever lane 0 needs it.
    lanes, length = c.held.encoding.num_lanes, operand.held.encoding.x_lengths[_ROWS]
    per_fragment = len(made.offsets)
    firsts = claimed[::lanes, ::per_fragment].repeat(lanes, axis=0).repeat(per_fragment, axis=1)
    return np.asarray(rows % length + firsts // length * length)


def _first_values(stage: Stage, thread: int) -> Ints:
    return np.asarray(stage.held.coords[thread % stage.held.encoding.num_threads, 0])


def register_of(stage: Stage, thread: int, x: int, nth: int) -> int:
    """The first that holds the thread's nth value along the dim, in whichever window."""
    encoding = stage.held.encoding
    thread %= encoding.num_threads
    per_window = prod(encoding.dims[dim].length for dim in encoding.ys if encoding.dims[dim].x == x)
    value = values_along(stage, x)[thread, nth % per_window]
    return int((stage.held.coords[thread, :, x] == value).argmax())


def wrong_register(
    c: Stage, wrong: int, thread: int, register: int, wanted: tuple[int, ...], got: tuple[int, ...]
) -> Arrival:
    wave, lane = divmod(thread, c.held.encoding.num_lanes)
    first = WrongRegister(thread, wave, lane, register, wanted, got, (0, 0))
    return Arrival(Verdict.WRONG, wrong, first)
