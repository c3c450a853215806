"""One stage of a data path: a layout, and what the kernel does with it there."""

import zlib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lowering import as_compiled, lower
from cktile_engine.access.transfer import Buffer, DirectTransfer, Transfer, covering_origins
from cktile_engine.analysis.banks import LdsCost, lds_cost
from cktile_engine.analysis.coalescing import Coalescing, coalescing
from cktile_engine.catalogue.warp_gemms import WarpGemm
from cktile_engine.hardware.memory_instructions import Operation, Space
from cktile_engine.hardware.transposing_reads import TransposingRead, transposing_read_of
from cktile_engine.layout import Layout
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.transposing import delivered_by_transposing_read
from cktile_engine.wording import one_of

_FINGERPRINTED_ELEMENTS = 512


class StageRole(StrEnum):
    GLOBAL_LOAD = "global-load"
    LDS_WRITE = "lds-write"
    DIRECT_TO_LDS = "direct-to-lds"
    LDS_READ = "lds-read"
    TRANSPOSING_READ = "transposing-read"
    REGISTERS = "registers"  # a shuffle, a cast or a slice within each thread
    MULTIPLY = "multiply"
    GLOBAL_STORE = "global-store"

    @property
    def label(self) -> str:
        return _FACTS[self].label

    @property
    def op(self) -> str:
        """The name of CK's function for this role."""
        return _FACTS[self].op

    @property
    def num_inputs(self) -> int:
        return _FACTS[self].num_inputs

    def takes(self, inputs: int) -> bool:
        """Whether the role accepts this many inputs. A multiply may also take two scales."""
        return inputs == self.num_inputs or (self is StageRole.MULTIPLY and inputs == 4)

    @property
    def writes_lds(self) -> bool:
        return self in (StageRole.LDS_WRITE, StageRole.DIRECT_TO_LDS)

    @property
    def reads_lds(self) -> bool:
        return self in (StageRole.LDS_READ, StageRole.TRANSPOSING_READ)

    @property
    def in_lds(self) -> bool:
        return self.writes_lds or self.reads_lds

    @property
    def in_global_memory(self) -> bool:
        return self.num_inputs == 0 or self is StageRole.GLOBAL_STORE

    @property
    def fills_registers(self) -> bool:
        return not (self.writes_lds or self is StageRole.GLOBAL_STORE)

    def can_feed(self, role: "StageRole") -> bool:
        return self.writes_lds if role.reads_lds else self.fills_registers


class _Facts(NamedTuple):
    label: str
    op: str
    num_inputs: int


_FACTS = {
    StageRole.GLOBAL_LOAD: _Facts("global load", Operation.LOAD, 0),
    StageRole.LDS_WRITE: _Facts("LDS write", Operation.STORE, 1),
    StageRole.DIRECT_TO_LDS: _Facts("direct-to-LDS load", Operation.ASYNC_LOAD, 0),
    StageRole.LDS_READ: _Facts("LDS read", Operation.LOAD, 1),
    StageRole.TRANSPOSING_READ: _Facts("transposing read", Operation.LOAD_TRANSPOSE, 1),
    StageRole.REGISTERS: _Facts("step in registers", "shuffle_tile", 1),
    StageRole.MULTIPLY: _Facts("multiply", "warp_gemm", 2),
    StageRole.GLOBAL_STORE: _Facts("global store", Operation.STORE, 1),
}


class Compiled(NamedTuple):
    fingerprint: str  # of the stage that was compiled
    instruction: str | None
    vgprs: int = 0  # of the whole kernel


@dataclass(frozen=True)
class Stage:
    """One stage of a path. The `DataPath` fills in any field that is left as `None`.

    The layout of a multiply is its accumulator's, and that of a transposing read is its window's.
    """

    name: str
    role: StageRole
    layout: Layout | None  # None while its source gives none
    inputs: tuple[str, ...] = ()  # earlier stages; for a multiply A, B and perhaps their scales
    descriptor: TensorDescriptor | None = field(default=None, hash=False)
    """The LDS descriptor. It defaults to the layout's, and for a read to the writer's."""
    base: int | None = None  # of the LDS buffer, in bytes
    warp_gemm: WarpGemm | None = None
    area: tuple[int, ...] | None = None  # that a smaller window or slice is moved over
    unchecked: str = ""  # why its elements are not followed from its inputs
    reuses: bool = False  # a write takes its memory only after the earlier buffers have been read
    compiled: Compiled | None = None

    def __post_init__(self) -> None:
        vars(self).update(role=one_of(StageRole, self.role), inputs=tuple(self.inputs))

    @cached_property
    def buffer(self) -> Buffer | None:
        if self.layout is None or self.descriptor is None:
            return None
        return Buffer(Space.LDS, self.descriptor, self.layout.dtype, self.base or 0)

    @cached_property
    def origins(self) -> Ints:
        """`[window][x]`: the origin of each window position."""
        assert self.layout
        return covering_origins(self.area or self.layout.encoding.x_lengths, self.layout.encoding)

    @cached_property
    def accesses(self) -> Accesses | None:
        """The stage's accesses; the LDS side for a direct load.

        None without memory or a usable buffer.
        """
        layout, role = self.layout, self.role
        if layout and role.in_global_memory and not role.in_lds:
            return layout.loads if role is StageRole.GLOBAL_LOAD else layout.stores
        if layout is None or self.buffer is None:
            return None
        fields = Operation(role.op), layout.distribution, self.buffer, self.origins
        if role is StageRole.DIRECT_TO_LDS:
            direct = DirectTransfer(*fields, load=layout.global_transfer, elements=self.elements)
            return lower(direct, layout.target)
        predicted = lower(Transfer(*fields, layout.settings.order), layout.target)
        return as_compiled(predicted, self.real_instruction)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides the instructions.

        Documents store it, so it must stay stable.
        """
        if (layout := self.layout) is None:
            return ""
        facts = [self.role.value, layout.dtype.name, layout.target.name, layout.encoding.to_dict()]
        if self.role.in_global_memory:
            facts += [str(layout.tensor.contiguous_dim), str(layout.traversal.scalar_per_vector)]
        facts += [str(layout.settings.swizzle)] if layout.swizzle else []
        total = zlib.crc32(str(facts).encode())
        if descriptor := self.descriptor:
            # Steps of a large prime visit rows and columns all over the buffer.
            samples = np.arange(_FINGERPRINTED_ELEMENTS) * 7919 % prod(descriptor.lengths)
            offsets = descriptor.calculate_offset(
                np.transpose(np.unravel_index(samples, descriptor.lengths))
            )
            total = zlib.crc32(
                np.append(offsets, descriptor.guarantees).astype("<i8").tobytes(), total
            )
        return f"{total:08x}"

    @property
    def is_as_compiled(self) -> bool:
        """Whether a compiler has seen the stage, and it has not been edited since."""
        return self.compiled is not None and self.compiled.fingerprint == self.fingerprint

    @property
    def real_instruction(self) -> str | None:
        return self.compiled.instruction if self.compiled and self.is_as_compiled else None

    @cached_property
    def lds_cost(self) -> LdsCost | None:
        return lds_cost(self.accesses) if self.role.in_lds and self.accesses else None

    @cached_property
    def coalescing(self) -> Coalescing | None:
        if self.layout is None or not self.role.in_global_memory:
            return None
        return coalescing(self.layout, store=self.role is StageRole.GLOBAL_STORE)

    @cached_property
    def held(self) -> TileDistribution:
        """How the registers hold the tile. Only a transposing read changes that from its layout."""
        assert self.layout
        if self.role is not StageRole.TRANSPOSING_READ:
            return self.layout.distribution
        return TileDistribution(delivered_by_transposing_read(self.layout.encoding, self.exchange))

    @property
    def exchange(self) -> TransposingRead:
        """The lane exchange of a transposing read."""
        assert self.layout
        return transposing_read_of(self.layout.target.name, self.layout.dtype)

    @property
    def elements(self) -> Ints:
        """The element in each register: those of `held`, after any direct load's swizzle."""
        assert self.layout
        is_direct = self.role is StageRole.DIRECT_TO_LDS
        return self.layout.fetched_elements if is_direct else self.held.elements

    @property
    def held_origins(self) -> Ints:
        """`origins`, along the dims of `held`."""
        return self.origins[:, ::-1] if self.role is StageRole.TRANSPOSING_READ else self.origins

    @property
    def held_area(self) -> tuple[int, ...]:
        """`area`, along the dims of `held`."""
        assert self.layout
        area = self.area or self.layout.encoding.x_lengths
        return area[::-1] if self.role is StageRole.TRANSPOSING_READ else area

    @property
    def covered(self) -> tuple[int, ...]:
        """The part of `held_area` that whole windows cover."""
        lengths = np.array(self.held.encoding.x_lengths)
        return tuple((self.held_area // lengths * lengths).tolist())

    def elements_in(self, registers: Mask) -> Mask:
        """Convert a `[window][thread][register]` mask of `held` to the layout's tile shape."""
        marked = np.zeros(self.held.encoding.x_lengths, bool)
        marked.flat[self.held.elements[registers.any(axis=0)]] = True
        return marked.T if self.role is StageRole.TRANSPOSING_READ else marked
