"""CK's 2D copy patterns. Lanes always cover whole rows; they differ in which rows a thread takes.

>>> Pattern2D(Raking.BLOCK, threads=256, rows=64, columns=128, vector=4).encoding().hs
((8, 4, 2), (32, 4))
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from cktile_engine.findings import InputError
from cktile_engine.tile.algebra import from_roles
from cktile_engine.tile.encoding import Encoding, SourceInt

PATTERN_TEMPLATE = "tile_distribution_encoding_pattern_2d"
RAKING_ARGUMENT = 4  # its place among the template's arguments, after the four sizes


class Raking(StrEnum):
    THREAD = "thread_raked"  # a thread takes adjacent rows
    WARP = "warp_raked"  # a wave takes adjacent rows
    BLOCK = "block_raked"  # the block takes adjacent rows


_ROW_DIGITS = {
    Raking.THREAD: ("wave", "lane", "step"),
    Raking.WARP: ("wave", "step", "lane"),
    Raking.BLOCK: ("step", "wave", "lane"),
}


@dataclass(frozen=True)
class Pattern2D:
    raking: Raking
    threads: int
    rows: int
    columns: int
    vector: int
    wave_groups: int = 1  # only a thread-raked pattern has any use for them
    wave_size: int = 64

    @cached_property
    def lengths(self) -> dict[str, int]:
        """The H lengths under CK's names: Y0 to Y2 down the rows, X0 to X2 along them."""
        if min(self.threads, self.rows, self.columns, self.vector, self.wave_groups) < 1:
            raise InputError("all of a pattern's sizes must be positive")
        _exactly(self.columns, "columns", self.vector, "the vector")
        waves = _exactly(self.threads, "threads", self.wave_size, "the wave")
        if self.raking is Raking.THREAD:
            waves = _exactly(waves, "waves", self.wave_groups, "the number of wave groups")
        vector = min(self.vector, self.rows * self.columns // self.threads)
        across = _exactly(self.columns, "columns", vector, "a thread's share")
        repeats = 1
        if across > self.wave_size:
            repeats = _exactly(across, "vectors in a row", self.wave_size, "the wave")
            across = self.wave_size
        down = _exactly(self.wave_size, "lanes", across, "the number of vectors in a row")
        steps = _exactly(self.rows, "rows", waves * down, "what the waves cover at once")
        digits = {"wave": waves, "lane": down, "step": steps}
        named = {f"Y{i}": digits[role] for i, role in enumerate(_ROW_DIGITS[self.raking])}
        return named | {"X0": across, "X1": vector, "X2": repeats}

    @property
    def is_wide(self) -> bool:
        """Whether a row has more vectors than a wave has lanes, which CK allows since mid-2026."""
        return self.lengths["X2"] > 1

    def encoding(self, *, shuffled: bool = False) -> Encoding:
        """The pattern's encoding.

        The shuffled one transposes the tile; threads keep their elements.
        """
        name_of = {role: f"Y{i}" for i, role in enumerate(_ROW_DIGITS[self.raking])}
        copies, rows, columns = ["R"], ["Y0", "Y1", "Y2"], ["X0", "X1"]
        if self.raking is Raking.THREAD and self.wave_groups > 1:
            copies, rows = rows[:1], rows[1:]
        registers, turn = [name_of["step"], "X1"], -1 if shuffled else 1
        if self.is_wide:
            columns.append("X2")
            registers.insert(1, "X2")
        return from_roles(
            {"R": 1} | {name: SourceInt(length, name) for name, length in self.lengths.items()},
            [copies, *[rows, columns][::turn]],
            [[name_of["wave"]], [name_of["lane"], "X0"]],
            registers[::turn],
        )


def _exactly(total: int, what: str, part: int, of_what: str) -> int:
    if part < 1 or total % part:
        raise InputError(f"{total} {what} are not a multiple of {of_what}, {part}")
    return total // part
