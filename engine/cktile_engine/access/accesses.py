"""What the hardware does for a transfer: the address of every lane in every instruction.

An *issue* is one instruction of one thread. It is not CK's *access*, since a long vector takes
several issues, and the compiler can merge several accesses into one. Here two lanes each load a row
of eight floats as one vector, which takes two issues of 16 bytes:

>>> from cktile_engine import Encoding, Layout, Settings
>>> rows = Encoding([], [[2], [8]], [[1]], [[0]], [2], [0])
>>> loads = Layout(rows, Settings("fp32", strides=(32, 1), vector_length=8)).loads
>>> loads.addresses[0, :, :2].tolist(), loads.registers.tolist()
([[0, 128], [16, 144]], [[0, 1, 2, 3], [4, 5, 6, 7]])
"""

from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cktile_engine.access.transfer import Transfer
from cktile_engine.hardware.memory_instructions import (
    FAR_PAIR_STEP,
    MAX_PAIR_OFFSET,
    LdsPairing,
    Operation,
    Space,
    Support,
    mnemonic,
    moved_by,
)
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, Target
from cktile_engine.hardware.transposing_reads import transposing_read
from cktile_engine.tile.digits import Ints, Mask, inverse_permutation
from cktile_engine.tile.transforms import Xor

_ISSUES_TO_PAIR = 64


class Kinds(NamedTuple):
    """Issues grouped by address pattern: those that differ only by whole periods are one kind."""

    addresses: Ints  # [wave][kind][lane]
    active: Mask  # in the same shape
    of_issue: Ints  # [issue]: its kind

    @property
    def repeats(self) -> Ints:
        return np.bincount(self.of_issue)


@dataclass(frozen=True, eq=False)
class Accesses:
    """The addresses of a transfer.

    Issues are numbered across windows; arrays are computed lazily.
    """

    transfer: Transfer
    target: Target
    bytes_per_lane: int
    merged_ys: tuple[int, ...] = ()  # that an issue runs along, slowest first, if it spans accesses
    support: Support = Support.MOVES
    with_newer_clang: "Accesses | None" = None  # if clang 22 chooses another width than clang 19
    doubt: str | None = None  # why the width is uncertain, if compilers follow no known rule here
    compiled: str | None = None  # the mnemonic that a compiler really chose

    @property
    def elements_per_lane(self) -> int:
        dtype = self.transfer.buffer.dtype
        if self.transfer.traversal.scalar_per_vector % dtype.packed_size:
            return 1
        return 8 * self.bytes_per_lane // dtype.bits

    @property
    def num_waves(self) -> int:
        return -(-self.transfer.distribution.encoding.num_threads // self.target.wave_size)

    @property
    def issues_per_window(self) -> int:
        return self.transfer.distribution.encoding.thread_buffer_size // self.elements_per_lane

    @cached_property
    def instruction(self) -> str | None:
        """The mnemonic, unless CK refuses the vector or emits nothing for it."""
        if self.compiled or self.support is not Support.MOVES:
            return self.compiled
        space, operation = self.transfer.buffer.space, self.transfer.operation
        if operation is Operation.LOAD_TRANSPOSE:
            return transposing_read(self.target.name, self.transfer.buffer.dtype.bits).mnemonic
        return mnemonic(self.target.isa, space, operation, self.bytes_per_lane, self._pairing)

    @property
    def instructions_per_thread(self) -> int:
        """Less than the number of issues if the compiler pairs two into one instruction."""
        moved = moved_by(self.compiled) if self.compiled else None
        together = moved.accesses if moved else 2 if self._pairing else 1
        return len(self.transfer.origins) * -(-self.issues_per_window // together)

    @cached_property
    def registers(self) -> Ints:
        """`[issue of one window][element]`: the register that each element is moved to or from."""
        traversal = self.transfer.traversal
        if not self.merged_ys:
            return traversal.registers.reshape(-1, self.elements_per_lane)
        by_y = np.arange(traversal.registers.size).reshape(traversal.y_lengths)
        runs = np.moveaxis(by_y, self.merged_ys, range(-len(self.merged_ys), 0))
        runs = runs.reshape(-1, self.elements_per_lane)
        return np.asarray(runs[traversal.access_of_register[runs].min(axis=1).argsort()])

    @cached_property
    def issue_of_register(self) -> Ints:
        return self._turn_of_register // self.elements_per_lane

    @cached_property
    def byte_of_register(self) -> Ints:
        """`[register]`: how far its element lies from its issue's address."""
        return self.bit_of_register // 8

    @cached_property
    def bit_of_register(self) -> Ints:
        return self.transfer.buffer.dtype.bit_of(self._turn_of_register % self.elements_per_lane)

    @property
    def issues_of_access(self) -> Ints:
        """`[access][piece]`. Accesses that were merged share their issue."""
        return self.issue_of_register[
            self.transfer.traversal.registers[:, :: self.elements_per_lane]
        ]

    @property
    def addresses(self) -> Ints:
        """`[wave][issue][lane]`, in bytes. A wave is the target's, whatever the lane dim is."""
        return self._every_issue.addresses

    @property
    def active(self) -> Mask:
        """`[wave][issue][lane]`: false for a lane that is masked, or past the last thread."""
        return self._every_issue.active

    @cached_property
    def of_registers(self) -> tuple[Ints, Mask]:
        """`[window][thread][register]`: its element's address, and whether it is accessed."""
        windows = len(self.transfer.origins)
        starts, active = (
            self.by_thread(each).reshape(-1, windows, self.issues_per_window).swapaxes(0, 1)
            for each in (self.addresses, self.active)
        )
        issues = self.issue_of_register
        return starts[..., issues] + self.byte_of_register, active[..., issues]

    @cached_property
    def bits_of_registers(self) -> Ints:
        """The addresses of `of_registers` in bits, so that the elements of a pack are distinct."""
        return 8 * self.of_registers[0] + self.bit_of_register % 8

    @cached_property
    def alignment(self) -> int:
        """The largest power of two, up to 16, that divides every active lane's address."""
        addresses, active, _ = self.kinds(WIDEST_ACCESS_BYTES)
        return gcd(int(np.bitwise_or.reduce(addresses * active, None)), WIDEST_ACCESS_BYTES)

    @property
    def is_misaligned(self) -> bool:
        return self.alignment < self.bytes_per_lane

    def kinds(self, period: int) -> Kinds:
        """Group the issues by address modulo a period, to count lines or conflicts per group."""
        if self._parts is None:
            return self._every_issue
        residues = self._parts[1] % period
        is_present = np.bincount(residues) > 0
        return self._shifted(np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[residues])

    def sample(self, waves: Ints, issues: Ints) -> tuple[Ints, Mask]:
        """`addresses[waves, issues]` and `active[waves, issues]`, without working out the rest."""
        if self._parts is None:
            return self.addresses[waves, issues], self.active[waves, issues]
        lanes, active = self._lanes
        addresses = lanes[waves, 0] + self._parts[1][issues][..., None]
        return addresses, np.broadcast_to(active[waves, 0], addresses.shape)

    def by_thread(self, of_lanes: NDArray[Any]) -> NDArray[Any]:
        """Rearrange `[wave][anything][lane]` to `[thread][anything]`."""
        threads = self.transfer.distribution.encoding.num_threads
        return of_lanes.swapaxes(1, 2).reshape(-1, of_lanes.shape[1])[:threads]

    @cached_property
    def _turn_of_register(self) -> Ints:
        return inverse_permutation(self.registers)

    @cached_property
    def vector_starts(self) -> tuple[Ints, Ints]:
        """`[issue]`, twice: the access that it starts in, and how many elements into its vector.

        CK adds those elements to the vector's address, whatever the descriptor says about them.
        """
        traversal = self.transfer.traversal
        if self.merged_ys:
            accesses = traversal.access_of_register[self.registers[:, 0]]
            return accesses, np.zeros_like(accesses)
        firsts = np.arange(self.issues_per_window) * self.elements_per_lane
        return np.divmod(firsts, traversal.scalar_per_vector)

    @cached_property
    def _parts(self) -> tuple[Ints, Ints] | None:
        """With strides and no mask, an address is a thread's part plus an issue's part."""
        transfer, (accesses, elements) = self.transfer, self.vector_starts
        buffer = transfer.buffer
        if not transfer.is_strided:
            return None
        of_threads, of_registers = transfer.distribution.parts(transfer.strides)
        of_issues = of_registers[transfer.traversal.registers[accesses, 0]] + elements
        corner = buffer.descriptor.offset_at([0] * len(transfer.strides))
        of_issues = np.add.outer(corner + transfer.origins @ transfer.strides, of_issues)
        return buffer.dtype.bytes_of(of_threads), buffer.addresses(of_issues.ravel())

    @cached_property
    def _every_issue(self) -> Kinds:
        transfer, (accesses, elements) = self.transfer, self.vector_starts
        own_kinds = np.arange(len(transfer.origins) * self.issues_per_window)
        if self._parts is not None:
            return self._shifted(self._parts[1], own_kinds)
        offsets, valid = transfer.vectors()
        if self.merged_ys:
            merged = transfer.traversal.access_of_register[self.registers]
            offsets, valid = offsets[:, accesses], np.asarray(valid[:, merged].any(axis=2))
        elif len(accesses) > offsets.shape[1]:
            offsets, valid = offsets[:, accesses] + elements[:, None], valid[:, accesses]
        addresses = transfer.buffer.addresses(offsets).reshape(len(own_kinds), -1)
        return Kinds(*self._in_waves(addresses, valid.reshape(addresses.shape)), own_kinds)

    @cached_property
    def _lanes(self) -> tuple[Ints, Mask]:
        """The per-thread part of the addresses, shaped as a single issue."""
        assert self._parts is not None
        return self._in_waves(self._parts[0][None], np.ones((1, len(self._parts[0])), bool))

    def _shifted(self, shifts: Ints, of_issue: Ints) -> Kinds:
        lanes, active = self._lanes
        return Kinds(lanes + shifts[:, None], active.repeat(len(shifts), axis=1), of_issue)

    def _in_waves(self, addresses: Ints, valid: Mask) -> tuple[Ints, Mask]:
        """Split `[issue][thread]` into waves, padding the last wave with inactive lanes."""
        issues, threads = addresses.shape
        if spare := -threads % self.target.wave_size:
            filler = (0, 0), (0, spare)
            addresses, valid = np.pad(addresses, filler), np.pad(valid, filler)
        shape = issues, -1, self.target.wave_size
        active = valid & False if self.support is Support.DROPS else valid
        return addresses.reshape(shape).swapaxes(0, 1), active.reshape(shape).swapaxes(0, 1)

    @cached_property
    def _pairing(self) -> LdsPairing | None:
        is_lds, width = self.transfer.buffer.space is Space.LDS, self.bytes_per_lane
        is_lds &= self.transfer.operation in (Operation.LOAD, Operation.STORE)
        can_pair = is_lds and self.target.is_amd and width in (4, 8) and self.issues_per_window > 1
        if not can_pair or self.transfer.buffer.descriptor.has(Xor):
            return None
        # The compiler pairs the nearest two, if it sees that they are as far apart in every lane.
        issues = np.arange(min(self.issues_per_window, _ISSUES_TO_PAIR))
        addresses, active = self.sample(np.zeros_like(issues), issues)
        distances = np.diff(np.sort(addresses[:, active.all(axis=0)], axis=0)[:2], axis=0)
        if len(distances := np.unique(distances)) != 1 or distances[0] % width:
            return None
        far, near = divmod(steps := int(distances[0]) // width, FAR_PAIR_STEP)
        if near == 0 and far <= MAX_PAIR_OFFSET:
            return LdsPairing.FAR
        return LdsPairing.NEAR if steps <= MAX_PAIR_OFFSET else None
