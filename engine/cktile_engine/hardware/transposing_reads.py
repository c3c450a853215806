"""The LDS reads that exchange their data between lanes, by target and element width.

Every lane supplies an address and fetches a *run* of neighbouring elements. Each 16 lanes then deal
them out, so that a lane gets the same element of several lanes' runs. On gfx950, with 16 bits:

    lane 0 gets element 0 of lanes 0, 4, 8 and 12
    lane 5 gets element 1 of lanes 1, 5, 9 and 13

>>> read = transposing_read("gfx950", 16)
>>> read.source_lanes[5].tolist(), 5 % read.run
([1, 5, 9, 13], 1)
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DataType

EXCHANGING_LANES = 16


@dataclass(frozen=True)
class TransposingRead:
    """The 16 lanes fetch a block of `run` rows and 16 columns, and lane i gets column i."""

    mnemonic: str
    bits: int  # of an element
    n_bytes: int  # that each lane fetches
    rows: tuple[int, ...]  # the digits into which the row is split among the lanes
    rows_before_runs: int  # how many of them change more slowly than the run within the row
    groups: tuple[int, ...]  # the numbers of columns that CK's traits try, in their order
    doubt: str | None = None

    @property
    def run(self) -> int:
        return 8 * self.n_bytes // self.bits

    @cached_property
    def source_lanes(self) -> NDArray[np.int64]:
        """`[lane][slot]`, among 16 lanes. Lane i gets element `i % run` of that lane's run."""
        at, runs = self.rows_before_runs, EXCHANGING_LANES // self.run
        lanes = np.arange(EXCHANGING_LANES).reshape(*self.rows[:at], runs, *self.rows[at:])
        return np.moveaxis(lanes, at, 0).reshape(runs, self.run).repeat(self.run, axis=0)


def _of_gfx950(bits: int, doubt: str | None = None) -> TransposingRead:
    return TransposingRead(
        f"ds_read_b64_tr_b{bits}", bits, 8, (64 // bits,), 1, (64, 32, 16), doubt
    )


TRANSPOSING_READS = {
    "gfx950": (
        _of_gfx950(16),
        _of_gfx950(8),
        _of_gfx950(4, "that the 4-bit exchange is as CK has it, and not as AMD's emulator does"),
    ),
    "gfx1250": (
        TransposingRead("ds_load_tr16_b128", 16, 16, (8,), 0, (16,)),
        TransposingRead("ds_load_tr8_b64", 8, 8, (2, 4), 1, (16,)),
    ),
}


def transposing_read(target: str, bits: int) -> TransposingRead:
    """The target's transposing read. If it has none, CK's traits use that of gfx950."""
    reads = TRANSPOSING_READS.get(target, TRANSPOSING_READS["gfx950"])
    if found := next((each for each in reads if each.bits == bits), None):
        return found
    widths = ", ".join(str(each.bits) for each in reads[:-1]) + f" or {reads[-1].bits}"
    raise InputError(f"CK's transposing read takes elements of {widths} bits, not of {bits}")


def transposing_read_of(target: str, dtype: DataType) -> TransposingRead:
    if dtype.is_high_first:
        raise InputError(f"CK has no transposing read of {dtype.name}, whose nibbles are reversed")
    return transposing_read(target, dtype.bits)
