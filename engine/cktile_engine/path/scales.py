"""Whether each scale of an f8f6f4 multiply meets the 32 elements that it belongs to.

A scale tile is rows × K/32. The instruction applies a lane's scale to 32 fixed places along K, and
for fp8 those lie in two lanes. So with scales, A and B can no longer choose their order of k:

    lanes                      0-15      16-31
    first 16 registers hold    k 0-15    k 32-47     (fp8 in runs of 32, as in CK's default)
    lane 0's scale goes to     these 32 elements, but is the scale of k 0-31
"""

from collections.abc import Iterator

import numpy as np

from cktile_engine.catalogue.matrix_instructions import SCALE_BLOCK, Instruction, Matrix
from cktile_engine.findings import Finding, error
from cktile_engine.hardware.dtypes import SCALE_DTYPES
from cktile_engine.path.arrival import Arrival
from cktile_engine.path.multiply import (
    instruction_of,
    ks_by_place,
    operand_extent,
    register_of,
    values_along,
    why_no_operand,
    wrong_register,
)
from cktile_engine.path.stage import Stage
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.wording import listing, runs, shape, unless_confirmed


def check_scales(
    operands: list[Stage], scales: list[Stage], c: Stage
) -> tuple[Arrival | None, list[Finding]]:
    """Check the scales of operands that fit the instruction. The arrival describes any fault."""
    assert c.warp_gemm
    assert c.layout
    instruction = instruction_of(c.warp_gemm, c.layout.target.name)
    if not (instruction and instruction.has_scales):
        message = f"{c.name} is given scales, but only the f8f6f4 instructions take any"
        return None, [error("link-misfit", message, fix="Choose an f8f6f4 or fp4 warp GEMM.")]
    pairs = list(zip("AB", operands, scales, strict=True))
    if misfits := [each for pair in pairs for each in _misfits(*pair, instruction)]:
        return None, misfits
    faults = list(filter(None, (_fault(*pair, instruction) for pair in pairs)))
    return faults[0][0] if faults else None, [finding for _, finding in faults]


def _misfits(which: str, data: Stage, scale: Stage, instruction: Instruction) -> Iterator[Finding]:
    assert scale.layout
    who, (rows, k) = f"The scale of {which}, from {scale.name},", operand_extent(data)
    (wanted,) = instruction.scales.encodings(Matrix.A)
    threads = [each.held.encoding.num_threads for each in (scale, data)]
    if (dtype := scale.layout.dtype.name) not in SCALE_DTYPES:
        yield error("operand-type", f"{who} is {dtype}, but must be {listing(SCALE_DTYPES, 'or')}")
    elif why := why_no_operand(scale.held.encoding, wanted, has_k=True):
        message = f"{who} is not laid out as {instruction.scaled_name} takes it: {why}"
        lanes = "Let a lane hold one row, and let the lanes beyond the rows take further blocks."
        yield error("not-an-operand", message, fix=lanes if not wanted.rs[0] > 1 else None)
    elif operand_extent(scale) != (rows, k // SCALE_BLOCK):
        yield error(
            "link-misfit",
            f"{who} is {shape(operand_extent(scale))}, but the {shape((rows, k))} operand needs "
            f"{shape((rows, k // SCALE_BLOCK))}: one for every {SCALE_BLOCK} elements along K",
        )
    elif threads[0] != threads[1]:
        yield error("link-misfit", f"{who} has {threads[0]} threads, but {which} has {threads[1]}")
    elif values_along(scale, 0).shape != values_along(data, 0).shape:
        yield error(
            "link-misfit", f"{who} gives a lane a different number of rows than {which} does"
        )


def _fault(
    which: str, data: Stage, scale: Stage, instruction: Instruction
) -> tuple[Arrival, Finding] | None:
    lanes = instruction.lanes
    blocks = TileDistribution(instruction.scales.encodings(Matrix.A)[0]).coords[..., 1]
    # [thread][nth scale along K][32]: the k of the elements that the instruction applies it to
    ks = ks_by_place(data, instruction)
    ks = ks.reshape(*ks.shape[:2], -1, SCALE_BLOCK)[:, :, blocks].swapaxes(1, 2)
    ks = ks.reshape(len(ks) * lanes, -1, SCALE_BLOCK)
    own_rows, rows, own_blocks = (
        values_along(scale, 0),
        values_along(data, 0),
        values_along(scale, 1),
    )
    if own_blocks.shape != ks.shape[:2]:
        own_blocks = np.take(own_blocks, range(ks.shape[1]), axis=1, mode="wrap")
    is_astray = (ks // SCALE_BLOCK != own_blocks[..., None]).any(axis=-1)
    if not (differs := (own_rows != rows)[:, :, None] | is_astray[:, None]).any():
        return None
    thread, nth_row, nth = map(int, np.unravel_index(differs.argmax(), differs.shape))
    row, block, met = int(own_rows[thread, nth_row]), int(own_blocks[thread, nth]), ks[thread, nth]
    wanted = (
        int(rows[thread, nth_row]),
        int(met[(met // SCALE_BLOCK != block).argmax()]) // SCALE_BLOCK,
    )
    register = register_of(scale, thread, 1, nth)
    arrival = wrong_register(scale, int(differs.sum()), thread, register, wanted, (row, block))
    wave, lane = divmod(thread, lanes)
    fix = f"Split the scale's rows and K as those of {which} are, with the waves in the same order."
    if np.ptp(met // SCALE_BLOCK):
        fix = (
            f"Lay out {which} as the instruction has it. For fp8 and bf8, a lane's K is in runs of "
            "16, which is WGAttrNumAccessEnum::Double for an MFMA."
        )
    return arrival, error(
        "scale-mismatch",
        f"In wave {wave}, lane {lane} holds the scale for k = {block * SCALE_BLOCK}–"
        f"{(block + 1) * SCALE_BLOCK - 1} of row {row} of {which}, but the instruction applies it "
        f"to k = {runs(met)} of row {wanted[0]}{unless_confirmed(instruction.is_k_order_known)}",
        fix=fix,
    )
