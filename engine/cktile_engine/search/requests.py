"""The input of `suggest`, and its validation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cktile_engine.access.transfer import covering_origins
from cktile_engine.catalogue.warp_gemms import locate_warp_gemm
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import require_tile
from cktile_engine.wording import a_or_an, count, shape

_AXES = {"A": "MK", "B": "NK", "C": "MN"}


class Operand(NamedTuple):
    gemm: str  # a name in the catalogue
    which: str  # "A", "B" or "C"

    @property
    def axes(self) -> str:
        return _AXES[self.which]


@dataclass(frozen=True)
class Request:
    """What to search for.

    `settings` gives the type, target and tensor. Impossible input is refused.
    """

    tile: tuple[int, ...]
    threads: int | None  # None to search over the block size too
    settings: Settings = Settings()  # noqa: RUF009 (frozen)
    operand: Operand | None = None
    partner: Layout | None = None  # the layout at the other end of LDS; by default it is the reader
    partner_writes: bool = False
    lds: TensorDescriptor | None = field(default=None, hash=False)  # else a buffer is chosen
    reduce: int | None = None  # the X dim along which the kernel will reduce the tile

    @staticmethod
    def of(layout: Layout) -> "Request":
        encoding = layout.encoding
        return Request(encoding.x_lengths, encoding.num_threads, layout.settings, lds=layout.lds)

    def __post_init__(self) -> None:
        tile = self.tile
        require_tile(tile)
        if self.threads is not None:
            get_target(self.settings.target).lanes_and_waves(self.threads)
        if self.reduce is not None and not 0 <= self.reduce < len(tile):
            raise InputError(
                f"there is no X{self.reduce}; the tile has {count(len(tile), 'X dim')}"
            )
        _ = self.sample, self.warp
        if self.partner:
            covering_origins(tile, self.partner.encoding)
            if self.partner_writes and (part := self.partner.encoding.x_lengths) != tile:
                raise InputError(f"the writer's {shape(part)} tile does not fill {shape(tile)}")

    @property
    def block_sizes(self) -> list[int]:
        """The block sizes to try, the most common first.

        A partner with several waves fixes the size.
        """
        if self.threads is not None:
            return [self.threads]
        sizes, partner = get_target(self.settings.target).block_sizes, self.partner
        if partner and partner.encoding.num_waves > 1 and partner.encoding.num_threads in sizes:
            return [partner.encoding.num_threads]
        return sizes

    @cached_property
    def sample(self) -> Layout:
        """A layout of one thread and one row, used to derive the tensor and the widest vector."""
        along, last = self.settings.contiguous_dim, len(self.tile) - 1
        along = last if along is None else min(max(along, 0), last)  # the layout refuses others
        row = Encoding([], [[length] for length in self.tile], [], [], [along + 1], [0])
        return Layout(row, self.settings, self.lds)

    @cached_property
    def warp(self) -> Encoding | None:
        """The operand's encoding for one wave."""
        if self.operand is None:
            return None
        (name, which), target = self.operand, self.settings.target
        gemm, able = locate_warp_gemm(name, target)
        if able != target:
            raise InputError(f"{target} does not have {name}; {able} does")
        warp = gemm.operand(which)
        tile, parts = self.tile, warp.x_lengths
        if len(tile) != len(parts) or any(n % p for n, p in zip(tile, parts, strict=True)):
            raise InputError(
                f"{a_or_an(shape(tile))} tile is not whole {shape(parts)} tiles of operand {which}"
            )
        return warp
